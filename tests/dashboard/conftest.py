import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.pages import PATIENCE_MS, mounted, program
from tests.http.conftest import own_db, serve

__all__ = ["own_db", "serve"]

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Not for the session: while Playwright runs, it has this thread's event loop.
@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def site(own_db):
    """The address of the dashboard, at which the user ann may do everything."""
    with mounted(own_db.url) as address:
        yield address


@pytest.fixture
def page(browser):
    """A tab, in which a script's error or a breach of the content policy fails the test."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield page
    page.close()
    assert faults == []
