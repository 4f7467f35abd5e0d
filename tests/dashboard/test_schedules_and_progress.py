"""Progress and schedules with keys, in headless Chromium."""

import re

from playwright.sync_api import expect

from tests.dashboard.pages import HOSTILE, card, link
from tests.flow.test_keyed_schedules import INSERT, insert_many
from tests.support.databases import query


def test_progress_moves_and_schedules_have_pages_and_both_stay_text(page, serve, own_db):
    own_db.declare("export")
    job_id = own_db.enqueue("export")
    insert_many(own_db.url, 101)
    query(own_db.url, f"{INSERT} ('zine', ?, '{{}}', '{{}}')", [HOSTILE])
    server = serve(own_db.url)
    [job] = server.poll("export")

    def extend(**progress):
        server.report(job, "extend", timeout_ms=600_000, progress=progress).raise_for_status()

    def check_text():
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360

    page.set_viewport_size({"width": 360, "height": 700})
    extend(done=7)
    page.goto(f"{server.url}/#/job?id={job_id}")
    expect(card(page, "Progress").locator(".progress")).to_have_text("7")
    extend(done=290, total=1000, note=HOSTILE)
    expect(card(page, "Progress")).to_contain_text("290 of 1,000 (29%)")
    check_text()
    link(page, "Jobs").click()
    expect(page.locator("tbody .meter rect")).to_have_attribute("width", "29%")
    check_text()

    link(page, "Schedules").click()
    expect(page.locator("tbody tr")).to_have_count(100)
    link(page, "Next page").click()
    expect(page.locator("tbody tr")).to_contain_text(
        ["k99", "stopped", "needs either cron or every"]
    )
    check_text()
    page.get_by_label("Job type").fill("digest")
    page.get_by_label("Key").fill("k7")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_text([re.compile("^digestk7every 1 h")])
