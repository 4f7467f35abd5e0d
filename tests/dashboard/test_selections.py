"""Finding jobs and acting on many, in headless Chromium."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from inturn._inspect import scan
from inturn._service import bulk_steps, pages
from tests.dashboard.pages import (
    HOSTILE,
    button,
    card,
    check_it_fits,
    endpoint,
    fail_all,
    link,
    search_for,
)


@pytest.fixture
def slowly(monkeypatch):
    """Each request looks at only 100 jobs, as if the queue were huge."""
    for name in ("FIRST_STEP", "LONGEST_STEP"):
        monkeypatch.setattr(scan, name, 100)
    monkeypatch.setattr(scan, "_STEP_S", 3600)
    for module in (pages, bulk_steps):
        monkeypatch.setattr(module, "PAGE_S", 0)


def hold_back(page, pattern, passing=0):
    """Lets some of these requests pass, and holds the next until the function is called."""
    seen = []

    def handle(route):
        seen.append(route)
        if len(seen) != passing + 1:
            route.fallback()

    def release():
        while len(seen) <= passing:
            page.wait_for_timeout(20)
        seen[passing].fallback()

    page.route(pattern, handle)
    return release


def ids(scope):
    return scope.locator("tbody .id")


def test_one_box_says_what_it_has_matched_and_goes_on_by_itself(page, site, own_db, slowly):
    own_db.declare("a")
    first = own_db.enqueue("a", "250", group="250", payload={"order": 250, "to": "Zoë 100%_"})
    own_db.insert(*[{"format": "a", "payload": {"to": "Zoe 1000"}}] * 298)
    last = own_db.enqueue("a", endpoint(7), payload={"note": HOSTILE * 9, "order": "250"})
    fail_all(own_db, "a")

    page.goto(f"{site}/#/actions")
    release = hold_back(page, re.compile("search=.*after="))
    page.locator(".live").click()  # A search also goes on while the updates are frozen.
    search_for(page, " 250 ")
    payloads = card(page, "Jobs with this text in their payload")
    expect(payloads).to_contain_text("Looked through 33% of the jobs, back to")
    expect(ids(payloads)).to_have_text([f"#{last}"])
    check_it_fits(page)
    release()
    expect(ids(payloads)).to_have_text([f"#{last}", f"#{first}"])
    expect(payloads.locator("mark")).to_have_text(["250", "250"])
    expect(ids(card(page, "The job with this id"))).to_have_text(["#250"])
    for kind in ("object", "group"):
        found = card(page, f"The {kind} with this name").get_by_role("link")
        expect(found).to_have_attribute("href", f"#/{kind}?name=250")

    # A search that has ended is not made again, not even on the way back to it.
    expect(button(page, "Look again")).to_be_visible()
    asked = []
    page.on("request", lambda request: "search=" in request.url and asked.append(request.url))
    link(page, f"#{first}").click()
    expect(card(page, "Payload")).to_contain_text("Zoë")
    page.go_back()
    expect(ids(payloads)).to_have_count(2)
    assert asked == []

    search_for(page, "ë 100%_")
    expect(payloads.locator(".preview")).to_have_text(['{"order": 250, "to": "Zoë 100%_"}'])
    for text in ("Customer-7", endpoint(8)):
        search_for(page, text)
        expect(page.get_by_role("heading", level=1)).to_contain_text(text)
        expect(page.get_by_text("Nothing matches")).to_be_visible()
        expect(card(page, "Similar names")).to_contain_text("customer-7")
    expect(card(page, "Similar names").get_by_role("link")).to_have_attribute("title", endpoint(7))
    check_it_fits(page)

    page.goto(f"{site}/#/object?name=2500")
    expect(page.get_by_text("No job has this object")).to_be_visible()
    expect(card(page, "Similar names").get_by_role("link")).to_have_text(["250", "250"])
    assert page.locator("main button").count() == 0


def test_every_filter_narrows_the_list(page, site, own_db):
    own_db.declare("a", tenant="{shop}")
    wanted = {"format": "a", "objects": [endpoint(1)], "group": "g"}
    wanted["payload"] = {"shop": "ann", "item": "tea"}
    others = [
        {"objects": [endpoint(2)]},
        {"group": "h"},
        {"payload": {"shop": "bo", "item": "tea"}},
        {"payload": {"shop": "ann", "item": "jam"}},
        {},
    ]
    *_, other_error, found = own_db.insert(*(wanted | other for other in others), wanted)
    for _ in others:
        fail_all(own_db, "a", lambda job: "404" if job.id == other_error else "503")

    page.goto(f"{site}/#/jobs")
    expect(ids(page)).to_have_count(6)
    assert page.get_by_role("button", name=" all").count() == 0
    page.get_by_text("More filters").click()
    filters = {"Object": endpoint(1), "Group": "g", "Tenant": "ann"}
    filters |= {"Text in the payload": "tea", "Text in the error": "503"}
    for left, (label, value) in zip(range(5, 0, -1), filters.items(), strict=True):
        page.get_by_label(label, exact=True).fill(f"{value} ")
        page.keyboard.press("Enter")
        expect(ids(page)).to_have_count(left)
    expect(ids(page)).to_have_text([f"#{found}"])
    check_it_fits(page)

    for label, value, shown in [
        ("Changed since", "soon", "'soon'"),
        ("Changed since", "2h", f"#{found}"),
        ("Changed until", "1h", "No jobs match"),
    ]:
        page.get_by_label(label, exact=True).fill(value)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(shown)


def test_one_kind_of_error_is_listed_and_retried(page, site, own_db, slowly):
    own_db.declare("a")
    jobs = own_db.insert(*[{"format": "a"}] * 300)
    errors = f"ValueError: {HOSTILE * 20}", "OSError: 503 for order {}", "OSError: 502 for order {}"
    fail_all(own_db, "a", lambda job: errors[job.id % 3].format(job.id))
    page.route(
        "**/v1/errors?*",
        lambda route: route.continue_(url=route.request.url.replace("ms=500", "ms=0")),
    )

    page.goto(f"{site}/#/errors")
    expect(page.locator(".amount")).to_have_text(["200", "100"])
    common = page.locator(".errors > li").first
    expect(common.locator(".pattern")).to_have_text("OSError: # for order #")
    expect(common.locator("dl > div")).to_have_text(
        [
            re.compile(p)
            for p in (r"^First.* 20\d\d", r"^Last.* 20\d\d", r"^Example #\d+OSError: 50")
        ]
    )
    check_it_fits(page)
    link(common, "List").click()
    expect(page.locator(".notes .error")).to_have_text([re.compile("^OSError")] * 50)
    page.go_back()

    button(common, "Retry").click()
    expect(page.get_by_role("dialog", name="Retry 200 jobs?")).to_contain_text("OSError: 50")
    check_it_fits(page)
    button(page, "Retry 200 jobs").click()
    expect(page.get_by_text("Retried 200 jobs.")).to_be_visible()
    expect(page.locator(".amount")).to_have_text(["100"])
    failed = own_db.rows("SELECT id FROM inturn_jobs WHERE state = 'failed' ORDER BY id")
    assert failed == [(job_id,) for job_id in jobs if job_id % 3 == 0]


def test_an_objects_history_and_cancelling_its_line(page, site, own_db):
    own_db.declare("a")
    name = endpoint(1)
    late = own_db.enqueue("a", name, delay_ms=60_000)
    early = own_db.enqueue("a", name, payload={"note": HOSTILE * 9})
    fail_all(own_db, "a", lambda job: HOSTILE * 9)
    own_db.advance(61)
    node = own_db.node()
    stream = node.open("a")
    node.round()
    node.complete(*stream.take())
    node.engine.inbox.close(stream)
    holder, *_ = own_db.insert(*[{"format": "a", "objects": [name]}] * 900)
    other = own_db.enqueue("a", endpoint(2))
    node.round(3)

    def unfinished():
        rows = own_db.rows("SELECT id FROM inturn_jobs WHERE state IN ('ready', 'waiting')")
        return sorted(job_id for (job_id,) in rows)

    page.goto(f"{site}/#/object?{urlencode({'name': name})}")
    history = page.get_by_role("list", name="History")
    expect(history.locator(".id")).to_have_text([f"#{late}", f"#{early}"])
    expect(history.locator(".badge")).to_have_text(["completed", "failed"])
    expect(ids(card(page, "The line, in turn")).first).to_have_text(f"#{holder}")
    check_it_fits(page)

    release = hold_back(page, "**/ui/data/change")
    button(page, "Cancel all").click()
    expect(page.get_by_role("dialog")).to_contain_text(name)
    button(page, "Cancel 900 jobs").click()
    button(page, "Stop").click()
    release()
    expect(page.get_by_text("Stopped. Cancelled 400 of 900 jobs.")).to_be_visible()
    assert unfinished() == [*range(holder, holder + 500), other]

    release = hold_back(page, "**/ui/data/change", passing=1)
    button(page, "Cancel all").click()
    button(page, "Cancel 500 jobs").click()
    expect(page.get_by_role("dialog")).to_contain_text("400 of 500")
    check_it_fits(page)
    release()
    expect(page.get_by_text("The line is empty")).to_be_visible()
    assert unfinished() == [other]
    expect(history.locator(".badge")).to_have_text(["cancelled"] * 50)

    link(page, "Actions").click()
    expect(page.locator("tbody tr")).to_have_text(
        [
            re.compile(f"^annCancel{count} jobs with object endpoint")
            for count in (500, "400 of 900")
        ]
    )
    check_it_fits(page)
