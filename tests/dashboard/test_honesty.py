"""The pages say what is so, and a button does what it said when it was clicked."""

import json
import re

import pytest
from playwright.sync_api import expect
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, RedirectResponse
from starlette.routing import Route

from inturn._core.schedule import Schedule
from inturn._node.schedules import enqueue_due
from tests.dashboard.pages import (
    DESKTOP,
    PHONE,
    button,
    card,
    check_it_fits,
    endpoint,
    fail_all,
    link,
    mounted,
)
from tests.support import operations

LONG_TYPE = "billing.invoices." + "send_reminder_" * 12


def actions(rig):
    return rig.rows("SELECT action, target FROM inturn_actions WHERE actor = 'ann' ORDER BY id")


def click_twice(page, target):
    """The second click lands on whatever has taken the button's place."""
    box = target.bounding_box()
    target.click()
    page.wait_for_timeout(350)
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator("button[aria-disabled]")).to_have_count(0)


@pytest.mark.databases("postgresql")
def test_live_is_shown_only_while_the_data_is_fresh(page, rig, proxy):
    with mounted(proxy.url) as site:
        page.goto(f"{site}/#/actions")
        expect(button(page, "Live")).to_be_visible()
        proxy.blackhole()
        expect(page.locator(".live")).to_have_text(re.compile(r"^\d+ s old$"))
        proxy.restore()
        proxy.cut()
        expect(button(page, "Live")).to_be_visible()

        def cached(route):
            response = route.fetch()
            route.fulfill(response=response, headers=response.headers | {"age": "600"})

        page.route("**/ui/data/status", cached)
        link(page, "Overview").click()
        expect(page.locator(".live")).to_have_text("10 min old")
        page.unroute_all(behavior="ignoreErrors")


def test_one_slow_read_does_not_end_a_pages_updates(page, site):
    page.goto(f"{site}/#/actions")
    rests = page.evaluate("""async () => {
        const { scan } = await import("./ui/scan.js");
        const [memory, rests] = [{}, []];
        let time = 0;
        Date.now = () => time;
        for (const tookMs of [10, 9000, 9000, 10]) {
            const { againAt } = await scan(memory, "it", () => ({ readAt: (time += tookMs) }));
            rests.push(againAt - time);
            time = againAt;
        }
        return rests;
    }""")
    assert rests == [600, 600, 540_000, 600]


def test_a_second_click_does_nothing(page, site, own_db):
    own_db.declare("work", on_failure="hold")
    first, _ = own_db.enqueue("work", "a"), own_db.enqueue("work", "b")
    waiter = own_db.enqueue("work", "a", "b")
    fail_all(own_db, "work")

    page.goto(f"{site}/#/job?id={waiter}")
    click_twice(page, button(page, f"Retry job {first}"))
    link(page, "Overview").click()
    click_twice(page, button(page, "Pause"))
    expect(button(page, "Resume")).to_be_visible()
    assert actions(own_db) == [("retry", f"job {first}"), ("pause", "type work")]


def test_stuck_lines_are_counted_and_long_names_are_told_apart(page, site, own_db):
    own_db.declare(LONG_TYPE, on_failure="hold")
    own_db.declare("healthy")
    own_db.declare("resting")
    for customer in range(3):
        own_db.insert(*[{"format": LONG_TYPE, "objects": [endpoint(customer)]}] * (2 + customer))
    for customer in range(10, 20):
        own_db.insert(*[{"format": "healthy", "objects": [endpoint(customer)]}] * 9)
    own_db.insert(*[{"format": "resting"}] * 7)
    error = "ConnectionError: " + "the other side hung up, " * 40
    fail_all(own_db, LONG_TYPE, lambda job: error)
    operations.pause_type(own_db.store, "resting", paused=True)

    page.goto(site)
    expect(page.locator(".notice").first).to_contain_text("3 lines are stuck")
    expect(page.locator(".notice").nth(1)).to_have_text("resting is paused, with 7 jobs waiting.")
    check_it_fits(page)
    page.set_viewport_size(PHONE)
    expect(card(page, "Job types").get_by_role("link", name="3 held")).to_be_visible()

    link(page, "See them").click()
    for title, customers in (
        ("Stuck lines", [2, 1, 0]),
        ("Longest lines", [*range(10, 20), 2, 1, 0]),
    ):
        names = card(page, title).locator(".object")
        expect(names).to_have_text([re.compile(f"^endpoint:.*…/?.*-{n}/.*…") for n in customers])
    check_it_fits(page)

    page.goto(f"{site}/#/jobs?state=held")
    expect(page.locator(".error")).to_have_count(3)
    check_it_fits(page)
    assert page.locator(".error").first.bounding_box()["width"] > 0.7 * DESKTOP["width"]

    page.locator("tbody .id").first.click()
    page.get_by_role("button", name="Cancel job").click()
    expect(page.get_by_role("dialog")).to_contain_text("3 jobs in line will then run")
    check_it_fits(page)
    button(page, "Keep it").click()

    operations.pause_type(own_db.store, LONG_TYPE, paused=True)
    own_db.enqueue(LONG_TYPE)
    own_db.node().round()
    page.goto(f"{site}/#/job?id={own_db.rows('SELECT max(id) FROM inturn_jobs')[0][0]}")
    resume = page.get_by_role("button", name="Resume billing")
    expect(resume).to_be_visible()
    page.set_viewport_size(PHONE)
    assert resume.evaluate("button => button.scrollWidth <= button.clientWidth")


def test_a_stopped_schedule_says_so_and_the_others_have_dates(page, site, own_db):
    names = "held", "paused", "well"
    for name in names:
        own_db.declare(name, on_failure="hold")
    operations.set_schedules(own_db.store, {n: Schedule(n, every_ms=3_600_000) for n in names})
    own_db.advance(3601)
    enqueue_due(own_db.store)
    fail_all(own_db, "held")
    operations.pause_type(own_db.store, "paused", paused=True)

    page.goto(f"{site}/#/schedules")
    expect(page.locator("tbody tr")).to_have_text(
        [
            re.compile(r"^heldevery 1 hstopped.*#\dheld$"),
            "Its last job is held.",
            re.compile(r"^pausedevery 1 hstopped.*#\dready$"),
            "Its type is paused.",
            re.compile(r"^wellevery 1 h\w+ \d+, 20\d\d, \d\d:\d\d:\d\d.*#\dready$"),
        ]
    )
    check_it_fits(page)


def test_a_retry_divides_the_attempts_and_a_payload_reads_in_order(page, site, own_db):
    own_db.declare("work", backoff=1, max_attempts=2)
    payload = {"שלום": 1, "עולם": "é😀", "name": "a\u202ebc", "path": "C:\\u0041"}
    job_id = own_db.enqueue("work", payload=payload)
    node = own_db.node()
    stream = node.open("work")
    for _ in range(2):
        own_db.advance(5)
        node.round()
        node.fail(*stream.take(), error="bad \u202e name")
    operations.retry(own_db.store, job_id)
    node.round()

    page.goto(f"{site}/#/job?id={job_id}")
    expect(page.locator(".attempts li")).to_contain_text(
        ["Attempt 1active", "Retried by tester", "Attempt 2", r"bad \u202e name"]
    )
    shown = card(page, "Payload").locator("pre")
    expect(shown.locator("bdi")).to_have_text(
        ['"שלום"', '"עולם"', '"é😀"', r'"a\u202ebc"', r'"C:\\u0041"']
    )
    assert json.loads(shown.inner_text()) == payload
    key, value = (shown.locator("bdi").nth(n).bounding_box() for n in (1, 2))
    assert key["x"] < value["x"]


def test_the_place_the_focus_and_a_name_with_a_space_are_kept(page, site, own_db):
    for name in "abc":
        own_db.declare(name)
    [first, *_] = own_db.insert(*[{"format": "a", "objects": [f"o{n}"]} for n in range(50)])
    own_db.node().round()

    page.goto(f"{site}/#/jobs")
    link(page, f"#{first}").scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link(page, f"#{first}").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"Job {first}")
    page.go_back()
    expect(link(page, f"#{first}")).to_be_in_viewport()
    assert page.evaluate("scrollY") == top > 0

    page.get_by_label("Job type").focus()
    for rows in (50, 0):
        page.keyboard.press("ArrowDown")
        every_state = page.get_by_role("link", name=re.compile("^All"))
        expect(every_state).to_have_attribute("href", re.compile("type"))
        expect(page.locator("tbody .id")).to_have_count(rows)
    expect(page.get_by_label("Job type")).to_be_focused()
    page.go_back()
    expect(page.get_by_label("Job type")).to_have_value("a")
    page.get_by_label("Object", exact=True).fill("o0 ")
    page.keyboard.press("Enter")
    expect(page.locator("tbody .id")).to_have_text([f"#{first}"])


def test_an_application_that_redirects_gets_its_login_page_and_a_reader_reads(page, own_db):
    def authorize(request, scope):
        if "user" not in request.cookies:
            raise HTTPException(307, headers={"Location": f"/login?next={request.url.path}"})
        if scope == "operate":
            raise HTTPException(403)
        return request.cookies["user"]

    def login(request):
        if request.method == "GET":
            form = f"<form method=post action='/login?{request.url.query}'><button>Log in</button>"
            return HTMLResponse(form)
        response = RedirectResponse(request.query_params["next"], 303)
        response.set_cookie("user", "bo")
        return response

    own_db.declare("work")
    job_id = own_db.enqueue("work")
    with mounted(own_db.url, authorize, [Route("/login", login, methods=["GET", "POST"])]) as site:
        page.set_viewport_size(PHONE)
        page.goto(f"{site}/#/job?id={job_id}")
        button(page, "Log in").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(f"Job {job_id}")
        expect(page.get_by_text("read only")).to_be_in_viewport(ratio=1)
        assert page.locator("main button").count() == 0
        check_it_fits(page)

        page.context.clear_cookies()
        expect(button(page, "Log in")).to_be_visible()
        page.goto(f"{site}/")  # It does not go round in circles.
        expect(link(page, "Sign in")).to_be_visible()
