"""The dashboard in Django's admin, behind a real WSGI server and a real ASGI server."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import quote

import httpx
import pytest
from playwright.sync_api import expect

from tests.dashboard.conftest import browser, page
from tests.dashboard.pages import button, link
from tests.integrations.test_django import probe
from tests.support.databases import query
from tests.support.processes import ROOT, Processes

__all__ = ["browser", "page"]

pytestmark = pytest.mark.databases("sqlite")

HOME = "/admin/inturn/queue/"
SERVERS = {
    "wsgi": (
        *("gunicorn", "--bind=127.0.0.1:0", "--preload", "--workers=2", "--threads=4"),
        *("--no-control-socket", "django.core.wsgi:get_wsgi_application()"),
    ),
    "asgi": (
        *("uvicorn", "--host=127.0.0.1", "--port=0", "--no-access-log", "--lifespan=off"),
        *("--factory", "django.core.asgi:get_asgi_application"),
    ),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The database's URL, and the options with which a process runs in the project."""
    folder = tmp_path_factory.mktemp("admin") / "bank"
    shutil.copytree(ROOT / "examples/django_bank", folder, ignore=shutil.ignore_patterns("*.db*"))
    url = f"sqlite:///{folder}/site.db"
    env = probe(url, "sqlite") | {"DJANGO_SETTINGS_MODULE": "admin_settings"}
    options = {"cwd": folder, "env": env}
    with Processes() as processes:
        setup = processes.python("-m", "probe.admin_setup", **options)
        assert setup.wait(120) == 0, setup.log
    return url, options


@pytest.fixture(scope="module", params=SERVERS)
def site(request, project):
    with Processes() as processes:
        server = processes.python("-m", *SERVERS[request.param], **project[1])
        yield server.wait_for(lambda: re.search(r"(http://127\.0\.0\.1:\d+) ", server.log), 60)[1]
        assert "Traceback" not in server.log


@pytest.fixture
def visit(site):
    """Makes a client that has signed in as a user, and sends Origin as a browser would."""
    with ExitStack() as stack:

        def visit(name=None):
            client = httpx.Client(base_url=site, trust_env=False, timeout=60, follow_redirects=True)
            stack.enter_context(client).headers["Origin"] = site
            if name:
                login = client.get(HOME).url
                form = {"username": name, "password": "secret"}
                client.post(login, data=form | {"csrfmiddlewaretoken": client.cookies["csrftoken"]})
            return client

        yield visit


def pause(client, name, home=HOME, **options):
    return client.post(f"{home}v1/pause", json={"object": name}, **options)


def actors(project, name):
    sql = "SELECT actor FROM inturn_actions WHERE target = ?"
    return query(project[0], sql, [f"object {name}"])


def test_whoever_is_not_staff_goes_to_the_login_page(visit, site, project):
    for client in visit(), visit("customer"):
        answers = [client.get(HOME + rest) for rest in ("", "ui/data/status", "v1/jobs/1")]
        for answer in [*answers, pause(client, "stranger")]:
            assert answer.url == f"{site}/admin/login/?next={HOME}"
    assert actors(project, "stranger") == []


def test_staff_need_a_permission_to_look_and_another_to_operate(visit, project):
    clerk, reader = visit("clerk"), visit("reader")
    assert HOME not in clerk.get("/admin/").text
    assert {clerk.get(HOME + rest).status_code for rest in ("", "v1/jobs/1")} == {403}
    assert pause(clerk, "forbidden").status_code == 403

    assert f'href="{HOME}"' in reader.get("/admin/").text
    assert reader.get(f"{HOME}v1/jobs/1").json()["payload"]["source"] == "ann"
    assert reader.get(f"{HOME}ui/data/session").json()["may_operate"] is False
    refused = pause(reader, "forbidden")
    assert refused.status_code == 403 and "inturn.operate_queue" in refused.json()["detail"]
    assert actors(project, "forbidden") == []


def test_an_operator_gets_the_pages_and_is_recorded(visit, site, project):
    client = visit("zoë")
    page = client.get(HOME.rstrip("/"))
    assert page.url.path == HOME and "script-src 'self'" in page.headers["content-security-policy"]
    script = client.get(f"{HOME}ui/main.js")
    assert script.headers["content-type"].startswith("text/javascript")
    again = client.get(script.url, headers={"If-None-Match": script.headers["etag"]})
    assert again.status_code == 304
    assert client.get(f"{HOME}ui/data/session").json()["may_operate"] is True
    assert client.get(f"{HOME}v1/nothing").json()["code"] == "no_route"

    name = f"é &?/ {site}"
    pause(client, name).raise_for_status()
    assert actors(project, name) == [("zoë",)]
    assert client.get(f"{HOME}ui/data/object", params={"name": name}).json()["paused"] is True
    with ThreadPoolExecutor(6) as threads:
        answers = threads.map(client.get, [f"{HOME}ui/data/status", f"{HOME}v1/jobs"] * 6)
        assert {answer.status_code for answer in answers} == {200}

    own = quote("/ops/é/inturn/queue/")
    assert pause(client, f"own {site}", own).status_code == 200
    assert client.get(own).headers["inturn-admin"] == own.removesuffix("inturn/queue/")
    assert client.get(f"{own}v1/openapi.json").json()["servers"][0]["url"].endswith("/inturn/queue")


def test_progress_arrives_while_the_action_still_runs(visit, site, project, tmp_path):
    client, envelope = visit("zoë"), json.dumps({"format": site})
    query(project[0], "INSERT INTO inturn_jobs (envelope) VALUES (?)", [envelope])
    request = {"json": {"type": site}, "headers": {"Accept": "application/x-ndjson"}}
    answer = client.post(f"{HOME}v1/cancel", **request)
    assert answer.headers["transfer-encoding"] == "chunked"
    assert json.loads(answer.text.splitlines()[-1])["changed"] == 1

    with client.stream("GET", "/two-lines/", params={"second-after": tmp_path / "go"}) as answer:
        lines = answer.iter_lines()
        assert next(lines) == "first"
        (tmp_path / "go").touch()
        assert list(lines) == ["second"]


def test_a_request_that_another_site_may_have_made_is_refused(visit, site, project):
    client = visit("zoë")
    del client.headers["Origin"]
    for headers in (
        {},
        {"Origin": "null"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"},
        {"Origin": site, "Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert pause(client, "forged", headers=headers).status_code == 403, headers
    assert actors(project, "forged") == []
    assert client.get(HOME, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200  # a link
    proxied = {"Origin": "http://public.example", "X-Forwarded-Host": "public.example"}
    assert pause(client, "behind a proxy", headers=proxied).status_code == 200


def test_a_trusted_origin_makes_up_for_a_port_that_a_proxy_has_dropped(visit):
    client = visit("zoë")

    def from_origin(origin, **more):
        headers = {"Origin": origin, "X-Forwarded-Host": "public.example", **more}
        return pause(client, "on another port", headers=headers)

    assert from_origin("http://public.example:8080").status_code == 200
    assert from_origin("http://public.example:8081").status_code == 403
    sibling = from_origin("http://public.example:8080", **{"Sec-Fetch-Site": "same-site"})
    assert sibling.status_code == 403
    refused = from_origin("http://other.example")
    assert refused.status_code == 403 and "USE_X_FORWARDED_HOST" in refused.json()["detail"]


def test_in_a_browser_an_expired_login_leads_back_to_the_same_place(page, site, project):
    def log_in(name):
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill("secret")
        button(page, "Log in").click()

    name = f"browsed {site}"
    envelope = json.dumps({"format": "transfer", "objects": [name]})
    query(project[0], "INSERT INTO inturn_jobs (envelope) VALUES (?)", [envelope])
    page.goto(f"{site}/admin/")
    log_in("zoë")
    link(page, "Job queue").click()
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.goto(place := f"{site}{HOME}#/object?name={quote(name)}")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_enabled()
    page.locator(".live").click()  # No update is to notice it first.
    query(project[0], "UPDATE django_session SET expire_date = '2000-01-01 00:00:00'")
    button(page, "Resume").click()
    log_in("reader")
    expect(page.get_by_text("read only")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{name}paused")
    assert page.url == place and button(page, "Resume").count() == 0
    link(page, "Admin").click()
    expect(page).to_have_url(f"{site}/admin/")
    assert actors(project, name) == [("zoë",)]


def test_the_admin_names_the_extra_that_the_dashboard_lacks(project, run):
    program = f"""import sys
sys.modules["starlette"] = None
import django.test
django.setup()
client = django.test.Client(headers={{"host": "127.0.0.1"}})
client.login(username="reader", password="secret")
print(client.get({HOME!r}, follow=True).content.decode())"""
    assert "inturn[server]" in run("-c", program, **project[1])
