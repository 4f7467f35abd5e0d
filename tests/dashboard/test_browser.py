"""The dashboard in headless Chromium."""

import json
import re
import signal
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.dashboard.pages import HOSTILE, button, card, link, mounted
from tests.support import operations

DIGITS = "123456789012345678901234567890", "9007199254740993", "0.10000000000000000000001", "1.50"


def stuck_line(rig, job_type="work", name="a"):
    """A held job, and one that waits for it."""
    rig.declare(job_type, on_failure="hold")
    ids = [rig.enqueue(job_type, name), rig.enqueue(job_type, name)]
    node = rig.node()
    stream = node.open(job_type)
    node.round()
    node.fail(*stream.take(), error=HOSTILE, traceback=f"Traceback {HOSTILE}", final=True)
    node.die()
    return ids


def test_the_root_of_the_demos_stuck_line_is_found_and_retried_and_the_line_drains(page, processes):
    demo = processes.python("-m", "inturn", "demo", "--dashboard", "--http", "127.0.0.1:0")
    page.goto(demo.wait_for(lambda: re.search(r"http://\S+/", demo.log), 60)[0])
    expect(page.get_by_text("account:ann is stuck")).to_contain_text("12 jobs in line")
    expect(card(page, "Throughput").locator(".bar").first).to_be_attached()
    expect(card(page, "Failures").locator(".bar").first).to_be_attached()

    card(page, "Throughput").get_by_role("img").press("ArrowLeft")
    expect(card(page, "Throughput").locator(".legend")).to_have_text(re.compile(r"\d in \d"))

    page.evaluate("() => { location.hash = '#/lines' }")  # while the chart has the focus
    link(page, "All lines").wait_for(state="detached")
    link(page, "account:flo").click()
    chain = page.get_by_role("list", name="Chain of blockers")
    expect(chain.locator(".object")).to_have_text(["account:cy", "account:bo", "account:ann"])
    expect(chain.locator(".root")).to_contain_text("held")
    expect(page.locator(".verdict")).to_contain_text("the other bank hung up")
    expect(card(page, "The line, in turn").locator("tbody .id")).to_have_count(6)

    page.get_by_role("button", name="Retry job").click()
    expect(page.get_by_text("The line is empty")).to_be_visible()
    page.reload()  # A history that was slow to read is not read again by itself.
    expect(card(page, "History").locator(".badge")).to_have_text(["completed"] * 6)
    link(page, "Actions").click()
    expect(page.locator("tbody tr")).to_contain_text(["anonymousRetry#"])
    link(page, "Schedules").click()
    expect(page.locator("tbody tr")).to_contain_text(["refresh_pricesevery 30 s"])
    link(page, "Nodes").click()
    expect(page.locator("tbody tr")).to_contain_text(["of 24"])

    demo.send(signal.SIGINT)
    assert demo.wait(60) == 0
    assert "Traceback" not in demo.log
    expect(page.get_by_role("button", name="Offline")).to_be_visible()
    expect(page.locator("tbody tr")).to_contain_text(["of 24"])


def test_users_text_stays_text_and_numbers_keep_their_digits(page, serve, own_db):
    root, waiter = stuck_line(own_db, "<b>type</b>", HOSTILE)
    value = f'{{"n": [{", ".join(DIGITS)}], "text": {json.dumps(HOSTILE)}}}'
    own_db.declare("numbers")
    [numbers, invalid] = own_db.insert(
        f'{{"format": "numbers", "payload": {value}, "metadata": {value}}}', HOSTILE
    )
    server = serve(own_db.url)
    [job] = server.poll("numbers")
    server.post(f"/v1/activations/{job['key']}/complete", content=f'{{"result": {value}}}')

    page.goto(f"{server.url}/#/job?id={numbers}")
    for title in ("Payload", "Metadata", "Result"):
        shown = json.loads(
            card(page, title).locator("pre").inner_text(), parse_int=str, parse_float=str
        )
        assert shown == {"n": list(DIGITS), "text": HOSTILE}

    page.set_viewport_size({"width": 360, "height": 700})
    pages = [f"job?id={job_id}" for job_id in (root, waiter, invalid)]
    for path in ("", "jobs", "lines", f"object?{urlencode({'name': HOSTILE})}", *pages):
        page.goto("about:blank")  # or the page before might be the one that is checked
        page.goto(f"{server.url}/#/{path}")
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360, path

    link(page, "Lines").click()
    card(page, "Stuck lines").get_by_role("link", name=HOSTILE).click()
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()
    assert server.get("/v1/status").json()["paused_objects"] == [HOSTILE]


def test_a_groups_page_shows_its_progress_and_leads_to_its_callback(page, serve, own_db):
    own_db.declare("work")
    own_db.insert(*[{"format": "work", "group": HOSTILE}] * 3)
    callback = own_db.enqueue("work", depends_on=HOSTILE)
    server = serve(own_db.url)
    server.post(f"/v1/activations/{server.poll('work')[0]['key']}/complete")

    page.goto(f"{server.url}/#/job?id={callback}")
    expect(page.get_by_role("list", name="Chain of blockers")).to_contain_text("depends on")
    card(page, "Details").get_by_role("link", name=HOSTILE).click()
    expect(card(page, "Progress")).to_contain_text("1 of 3 jobs ended (33%)")
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "1")
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    page.get_by_role("link", name="Ready").click()
    expect(page.locator("tbody .badge")).to_have_text(["ready"] * 2)
    link(page, f"#{callback}").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"Job {callback}")


def test_buttons_follow_the_tokens_scopes_and_actions_carry_its_name(page, serve, own_db):
    root, waiter = stuck_line(own_db)
    tokens = f"viewer read {'v' * 16}; oncall read,operate {'o' * 16}; shop enqueue {'s' * 16}"
    server = serve(own_db.url, env={"INTURN_TOKENS": tokens})

    def sign_in(secret):
        page.get_by_label("Token").fill(secret)
        page.keyboard.press("Enter")

    page.goto(f"{server.url}/#/job?id={waiter}")
    sign_in("x" * 16)
    expect(page.get_by_text("does not know the bearer token")).to_be_visible()
    sign_in("s" * 16)
    expect(page.get_by_text("lacks the scope 'read'")).to_be_visible()
    sign_in(f" {'v' * 16} ")
    expect(page.get_by_text(f"inturn retry {root}")).to_be_visible()
    assert page.locator("main button").count() == 0

    button(page, "Sign out").click()
    sign_in("o" * 16)
    button(page, f"Cancel job {root}").click()
    button(page, "Keep it").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert own_db.states(root) == ["held"]
    button(page, f"Cancel job {root}").click()
    button(page, "Cancel the job").click()
    expect(page.locator("h1 .badge")).to_have_text("ready")

    page.keyboard.press("/")
    page.keyboard.type(f"#{root}\n")
    expect(card(page, "Actions").locator("tbody tr")).to_contain_text(["oncallCancel"])
    for path in ("session", "status", "lines", "activity", f"jobs/{root}", "object?name=a"):
        assert server.get(f"/ui/data/{path}").status_code == 401
    for path in ("sign-in", f"jobs/{root}/lines", "history?name=a", "names?text=a"):
        assert server.get(f"/ui/data/{path}").status_code == 401


def test_mounted_under_a_prefix_with_the_applications_own_users(page, own_db):
    async def authorize(request, scope):
        return request.cookies.get("user")

    with mounted(own_db.url, authorize) as site:
        page.goto(site)
        expect(page.get_by_text("Sign in to the application first")).to_be_visible()
        page.context.add_cookies([{"name": "user", "value": "ann", "url": f"{site}/"}])
        page.reload()
        expect(page.get_by_text("No job types yet")).to_be_visible()
        expect(page.get_by_text("No node is running")).to_be_visible()

        root, waiter = stuck_line(own_db)
        other = own_db.enqueue("work", "b")
        operations.pause_object(own_db.store, "b", paused=True)
        own_db.node().round()
        link(page, "Jobs").click()
        expect(page.locator("tbody .id")).to_have_text([f"#{n}" for n in (other, waiter, root)])
        page.get_by_label("Object", exact=True).fill("a")
        page.get_by_label("Job type").select_option("work")
        expect(page.locator("tbody .id")).to_have_text([f"#{root}", f"#{waiter}"])
        link(page, "Held").click()
        expect(page.locator("tbody .id")).to_have_text([f"#{root}"])

        page.goto(f"{site}/#/job?id={other}")
        button(page, "Resume b").click()
        expect(page.locator("h1 .badge")).to_have_text("ready")
        link(page, "Actions").click()
        expect(page.locator("tbody tr").first).to_contain_text("annResumeobject b")
        page.goto(f"{site}/#/job?id=999")
        expect(page.get_by_text("Not found")).to_be_visible()


def test_tenants_are_shown_as_text_and_get_no_label_in_the_metrics(page, serve, own_db):
    long = "x" * 4000
    own_db.declare("export", tenant="{shop}", tenant_max_active=1)
    *_, capped = own_db.insert(*[{"format": "export", "payload": {"shop": HOSTILE}}] * 3)
    for _ in range(2):
        own_db.enqueue("export", long, payload={"shop": long})
    node = own_db.node()
    node.open("export")
    node.round()
    node.heartbeat.beat()
    server = serve(own_db.url)

    page.goto(server.url)
    rows = card(page, "Busiest tenants").locator("tbody tr")
    expect(rows).to_contain_text([f"{HOSTILE}at its cap", "x…x"])
    expect(rows.locator(".object").last).to_have_attribute("title", long)
    for width in (1280, 360):  # No long name pushes a table's numbers out of sight.
        page.set_viewport_size({"width": width, "height": 700})
        for title in ("Busiest tenants", "Longest lines"):
            table = card(page, title).locator(".scroll")
            assert table.evaluate("table => table.scrollWidth - table.clientWidth") == 0
    assert page.locator("main img, main script").count() == 0
    page.goto(f"{server.url}/#/job?id={capped}")
    expect(page.locator(".verdict")).to_contain_text(f'its tenant "{HOSTILE}" is at its cap')
    expect(card(page, "Details")).to_contain_text(HOSTILE)
    assert page.locator("main img, main script").count() == 0
    metrics = server.get("/metrics").text
    assert 'type="export"' in metrics and "tenant" not in metrics and "onerror" not in metrics
