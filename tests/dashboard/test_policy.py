"""A job's page shows its debounce key and its retry policy."""

from playwright.sync_api import expect

from tests.dashboard.pages import HOSTILE, card


def test_a_replaced_job_leads_to_its_last_replacement(page, serve, own_db):
    own_db.declare("a", max_attempts="unlimited", give_up_after=7200, backoff=600)
    first, _, last = (own_db.enqueue("a", debounce_key=HOSTILE) for _ in range(3))
    server = serve(own_db.url)
    server.report(*server.poll("a"), "fail", error="503")

    page.goto(f"{server.url}/#/job?id={first}")
    details = card(page, "Details")
    expect(details.locator("[data-key='Debounce key'] dd")).to_have_text(HOSTILE)
    details.locator("[data-key='Replaced by'] a").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"Job {last}")
    expect(details).to_contain_text("1 of unlimited")
    expect(details.locator("[data-key='Gives up']")).to_be_visible()
    expect(page.locator(".verdict")).to_contain_text("It gives up in")
