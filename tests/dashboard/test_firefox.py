"""The main paths in headless Firefox, driven through Marionette."""

import gc

import pytest
from marionette_driver import By, Wait, errors
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.dashboard.pages import (
    DESKTOP,
    HOSTILE,
    PATIENCE_MS,
    PHONE,
    TOO_WIDE,
    endpoint,
    fail_all,
    program,
)

# Marionette's profile has no updates and no telemetry. Without DNS, nothing else finds a host.
QUIET = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "dom.ipc.processPrelaunch.enabled": False,
}
_PASSING = (errors.NoSuchElementException, errors.StaleElementException)


class Tab:
    def __init__(self, firefox):
        self.firefox = firefox
        self._wait = Wait(firefox, PATIENCE_MS / 1000, ignored_exceptions=_PASSING)

    def all(self, selector):
        return self.firefox.find_elements(By.CSS_SELECTOR, selector)

    def expect(self, selector, *texts):
        def is_so(_):
            return [element.text for element in self.all(selector)] == [*texts]

        self._wait.until(is_so, message=f"{selector} is not {texts}")

    def click(self, text):
        path = f"//*[self::a or self::button][not(@aria-disabled)][normalize-space() = '{text}']"
        self._wait.until(lambda _: self.firefox.find_element(By.XPATH, path).click() or True)

    def check_it_fits(self):
        for size in (PHONE, DESKTOP):
            self.firefox.set_window_rect(**size)
            assert self.firefox.execute_script(f"return {TOO_WIDE}") == [], size
        assert self.all("main img, main script") == []


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("firefox"))
    options = {"headless": True, "prefs": QUIET, "workspace": folder, "gecko_log": folder}
    firefox = Marionette("127.0.0.1", 0, "fxdesktop", program("firefox-esr", "firefox"), **options)
    try:
        firefox.start_session()
        yield Tab(firefox)
    finally:
        firefox.cleanup()
        gc.collect()  # The profile has a finaliser, which would fail while Python exits.


@pytest.fixture
def stuck(own_db):
    """Two lines of three jobs, each behind a held job."""
    own_db.declare("deliver", on_failure="hold")
    for order in range(6):
        payload = {"order": 8810 + order, "שלום": "עולם", "note": HOSTILE}
        own_db.enqueue("deliver", endpoint(order % 2), payload=payload)
    fail_all(own_db, "deliver", lambda job: f"OSError: 503 for job {job.id}")


def test_an_error_is_found_from_the_overview_and_retried(tab, site, own_db, stuck):
    tab.firefox.navigate(f"{site}/")
    tab.expect(".notice p > b", "2 lines are stuck.")
    tab.check_it_fits()
    tab.click("Errors")
    tab.expect(".pattern", "OSError: # for job #")
    tab.check_it_fits()
    tab.click("Retry")
    tab.click("Retry 2 jobs")
    tab.expect(".empty h3", "No errors")
    assert own_db.states(1, 2) == ["ready", "ready"]


def test_a_job_is_found_by_its_payload_and_its_line_is_cancelled(tab, site, own_db, stuck):
    tab.firefox.navigate(f"{site}/#/actions")
    tab.expect("h1", "Actions")
    tab.all("[name=search]")[0].send_keys("8812", Keys.ENTER)
    tab.expect("tbody .id", "#3")
    tab.check_it_fits()
    tab.click("#3")
    tab.expect("pre bdi:nth-child(-n + 2)", '"שלום"', '"עולם"')
    key, value, _ = tab.all("pre bdi")
    assert key.rect["x"] < value.rect["x"]
    tab.click(endpoint(0))
    tab.click("Cancel all")
    tab.click("Cancel 3 jobs")
    tab.expect(".timeline .id", "#5", "#3", "#1")
    tab.check_it_fits()
    assert own_db.states(1, 2, 3, 4) == ["cancelled", "held", "cancelled", "waiting"]
