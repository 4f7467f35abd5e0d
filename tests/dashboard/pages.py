"""What the browser tests share: ways to find things on a page, and a site that serves one."""

import shutil
import threading
from contextlib import closing, contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

import inturn
import inturn.dashboard
from inturn._core.reports import Kind, Report
from tests.support.processes import wait_until

HOSTILE = "<img src=x onerror=\"document.title='run'\"></pre><script>a&b#c?d=%41</script>"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 700}
PREFIX = "/admin/queue"
PATIENCE_MS = 60_000
TOO_WIDE = """[...document.querySelectorAll("html, .scroll, .card, .top, .sections, dialog")]
    .filter((box) => box.scrollWidth > box.clientWidth)
    .map((box) => `${box.tagName} ${box.className} ${box.scrollWidth}`)"""


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, f"These tests need {names[0]} on PATH."
    return path


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def card(page, title):
    return page.locator(".card").filter(has=page.get_by_role("heading", name=title, exact=True))


def search_for(page, text):
    page.get_by_label("Search", exact=True).fill(text)
    page.keyboard.press("Enter")


def endpoint(customer):
    """A name of 240 characters, which differs from its fellows only in the middle."""
    start = f"endpoint:https://hooks.example.com/{'services/' * 9}customer-{customer}/"
    return start.ljust(240, "x")


def check_it_fits(page):
    """On a desktop and on a phone, nothing is out of sight, and no user's text became markup."""
    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        assert page.evaluate(f"() => {TOO_WIDE}") == [], (size, page.url)
    assert page.locator("main img, main script").count() == 0


def fail_all(rig, job_type, error=lambda job: "boom", **fields):
    """Start the jobs of the type that can start, and fail each for good."""
    node = rig.node()
    stream = node.open(job_type, capacity=1000)
    node.round(3)
    for job in stream.take():
        report = Report(job.id, job.number, Kind.FAIL, error=error(job), final=True, **fields)
        node.engine.inbox.submit(report)
    node.engine.inbox.close(stream)
    node.round(2)
    node.die()


@contextmanager
def mounted(url, authorize=lambda request, scope: "ann", routes=()):
    """Serve a database's dashboard under a prefix, and yield its address."""
    with closing(inturn.App(url)) as app:
        dashboard = inturn.dashboard.create_app(app, authorize=authorize)
        site = Starlette(routes=[*routes, Mount(PREFIX, dashboard)])
        server = uvicorn.Server(uvicorn.Config(site, "127.0.0.1", 0, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}{PREFIX}"
        finally:
            server.should_exit = True
            thread.join(30)
