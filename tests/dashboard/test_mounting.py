"""`inturn.dashboard.create_app`, and what it shares among its pages."""

import threading
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import pytest
from starlette.exceptions import HTTPException
from starlette.testclient import TestClient

import inturn
from inturn._server.cache import Cached
from inturn._server.dashboard import data
from inturn.dashboard import create_app
from tests.http.server import problem

TOKENS = f"me read,operate {'s' * 16}"


@pytest.fixture
def app(own_db):
    with closing(inturn.App(own_db.url)) as app:
        yield app


@pytest.mark.parametrize(
    "access", [{}, {"tokens": ""}, {"tokens": TOKENS, "authorize": lambda request, scope: "me"}]
)
def test_access_must_be_decided(app, access):
    with pytest.raises(inturn.ConfigurationError, match="token"):
        create_app(app, **access)


def test_a_reader_cannot_operate_and_nobody_can_enqueue(app):
    reader = TestClient(create_app(app, authorize=lambda _, scope: scope == "read" and "ann"))
    assert reader.get("/ui/data/session").json()["may_operate"] is False
    assert "operate" in problem(reader.post("/v1/pause", json={"type": "a"}), 403)
    problem(reader.post("/v1/jobs", json={"format": "a"}), 405)


@pytest.mark.parametrize("error", [HTTPException(401), HTTPException(307), PermissionError()])
def test_whatever_is_raised_for_operate_leaves_a_reader(app, error, caplog):
    def authorize(request, scope):
        if scope == "operate":
            raise error
        return "ann"

    session = TestClient(create_app(app, authorize=authorize)).get("/ui/data/session").json()
    assert (session["name"], session["may_operate"]) == ("ann", False)
    assert ("PermissionError" in caplog.text) == isinstance(error, PermissionError)


def test_a_shared_answer_says_how_old_it_is(app, monkeypatch):
    clock = iter([100.0, 100.2, 107.5])
    monkeypatch.setattr(data, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(data, "Cached", partial(Cached, fresh_s=3600))
    client = TestClient(create_app(app, authorize=lambda request, scope: "ann"))
    assert [client.get("/ui/data/status").headers["age"] for _ in range(2)] == ["0", "7"]


def test_true_is_not_a_name(app):
    with pytest.raises(TypeError, match="name or None"):
        TestClient(create_app(app, authorize=lambda request, scope: True)).get("/v1/status")


def test_the_applications_own_challenge_reaches_the_browser(app):
    def authorize(request, scope):
        raise HTTPException(401, "Who are you?", {"WWW-Authenticate": "Basic"})

    response = TestClient(create_app(app, authorize=authorize)).get("/ui/data/session")
    assert problem(response, 401) == "Who are you?"
    assert response.headers["www-authenticate"] == "Basic"


def test_another_site_cannot_act_with_the_users_cookie_or_frame_the_page(app):
    client = TestClient(create_app(app, authorize=lambda request, scope: "ann"))
    for site in ("cross-site", "same-site"):
        headers = {"Origin": "https://other.example", "Sec-Fetch-Site": site}
        problem(client.post("/v1/pause", json={"type": "a"}, headers=headers), 403)
    assert client.get("/v1/actions").json() == {"actions": []}
    policy = client.get("/").headers["content-security-policy"]
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_readers_share_one_read_until_it_expires_and_an_error_is_not_kept():
    answers, go = iter([1, 0, 2]), threading.Event()
    cached = Cached(lambda: go.wait(60) and 2 // next(answers), fresh_s=3600)
    first, second = cached.get(), cached.get()
    assert not first.cancel()
    go.set()
    assert (first.result(60), second.result(60), cached.get().result(60)) == (2, 2, 2)

    cached.expire()
    assert isinstance(cached.get().exception(60), ZeroDivisionError)
    assert cached.get().result(60) == 1
