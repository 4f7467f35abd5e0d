"""The private routes behind the search box and the actions on a selection, on every database."""

from contextlib import closing

import pytest
from starlette.testclient import TestClient

import inturn
from inturn._inspect import names
from inturn.dashboard import create_app
from tests.http.server import problem


@pytest.fixture
def client(rig):
    def authorize(request, scope):
        name = request.headers.get("user", "ann")
        return None if (name, scope) == ("reader", "operate") else name

    with closing(inturn.App(rig.url)) as app:
        yield TestClient(create_app(app, authorize=authorize))


def test_names_are_matched_exactly_or_offered_as_near(rig, node, client, monkeypatch):
    def look_up(text):
        found = client.get("/ui/data/names", params={"text": text}).raise_for_status().json()
        near = [each["name"] for each in found["near"]]
        job = found["job"] and found["job"]["id"]
        return job, found["in_line"], found["is_group"], found["is_type"], near

    rig.declare("ship")
    for name in ("1", "1", "order:8812", "account:ann"):
        rig.enqueue("ship", name, group="spring")
    node.round()
    rig.enqueue("ship", "order:9", group="autumn")

    assert look_up("1") == (1, 2, False, False, ["order:8812"])
    assert look_up("ship") == (None, None, False, True, [])
    assert look_up("autumn") == (None, None, True, False, [])
    assert (
        look_up("Account:an")
        == look_up("acount:ann")
        == (None, None, False, False, ["account:ann"])
    )
    for odd in ("9" * 19, "9" * 400, "²", "%", "a\0b", "é" * 1000):
        assert look_up(odd) == (None, None, False, False, [])

    monkeypatch.setattr(names, "_SAMPLE", 1)
    assert look_up("8812")[-1] == ["order:8812"]
    assert look_up("spring")[2]


def test_the_parts_of_an_action_share_a_record_and_spare_what_has_changed(rig, node, client):
    rig.declare("a")
    ids = [rig.enqueue("a", "x") for _ in range(4)]
    node.round()
    request = {"verb": "cancel", "selection": {"object": "x", "state": "waiting"}}
    found = client.post("/ui/data/find", json=request).json()
    assert [abs(job_id) for _, job_id in sorted(found["keys"])] == ids[:0:-1]
    assert (found["states"], found["next"]) == ({"waiting": 3}, None)

    def change(*part, user="ann"):
        body = request | {"ids": part, "total": 3, "found_at": found["now"]}
        return client.post("/ui/data/change", json=body, headers={"user": user})

    problem(change(ids[3], user="reader"), 403)
    problem(client.post("/ui/data/find", json=request, headers={"user": "reader"}), 403)
    assert [change(job_id).json()["changed"] for job_id in (ids[3], ids[2], ids[0], -1)] == [
        1,
        1,
        0,
        0,
    ]
    change(ids[1], user="bo")
    assert rig.states(*ids) == ["ready", *["cancelled"] * 3]
    assert rig.rows("SELECT actor, target FROM inturn_actions ORDER BY id") == [
        (name, "3 jobs with state waiting, object x") for name in ("ann", "bo")
    ]
    for selection, cause in [({}, "Say which"), ({"colour": "red"}, "colour")]:
        refused = client.post("/ui/data/find", json=request | {"selection": selection})
        assert cause in problem(refused, 400)
