"""The private routes behind the search box and the actions on a selection, on every database."""

from contextlib import closing

import pytest
from starlette.testclient import TestClient

import inturn
from inturn._inspect import names, scan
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


@pytest.mark.databases("sqlite")
def test_a_text_that_is_too_long_for_an_object_can_still_be_looked_up(client):
    found = client.get("/ui/data/names", params={"text": "語" * 1400})
    assert found.raise_for_status().json()["may_be_object"] is False


def test_the_parts_of_an_action_keep_to_what_was_confirmed_and_share_a_record(rig, node, client):
    def change(*part, user="ann", **other):
        body = request | {"ids": part, "total": 3, "found_at": found["now"]} | other
        return client.post("/ui/data/change", json=body, headers={"user": user})

    def records():
        return rig.rows("SELECT actor, target FROM inturn_actions ORDER BY id")

    rig.declare("a")
    holder, *ids = (rig.enqueue("a", "x") for _ in range(4))
    _, elsewhere = (rig.enqueue("a", "y") for _ in range(2))
    node.round()
    request = {"verb": "cancel", "selection": {"object": "x", "state": "waiting"}}
    found = client.post("/ui/data/find", json=request).json()
    assert [abs(job_id) for _, job_id in sorted(found["keys"])] == ids[::-1]
    assert (found["states"], found["next"]) == ({"waiting": 3}, None)
    late = rig.enqueue("a", "x")
    node.round()

    problem(change(ids[2], user="reader"), 403)
    problem(client.post("/ui/data/find", json=request, headers={"user": "reader"}), 403)
    assert change(holder, elsewhere, 10**9).json() == {"changed": 0}
    assert "3 jobs" in problem(change(*ids, late), 409)
    assert records() == []
    target = "3 jobs with state waiting, object x"
    for job_id, amount in zip(ids[::-1], ("1 of ", "2 of ", ""), strict=True):
        assert change(job_id, holder).json() == {"changed": 1}
        assert records() == [("ann", amount + target)]
    problem(change(late), 409)
    assert rig.states(holder, elsewhere, late) == ["ready", "waiting", "waiting"]
    assert rig.states(*ids) == ["cancelled"] * 3

    change(late, user="bo")
    assert records() == [("ann", target), ("bo", f"1 of {target}")]
    for selection, cause in [({}, "Say which"), ({"colour": "red"}, "colour")]:
        refused = client.post("/ui/data/find", json=request | {"selection": selection})
        assert cause in problem(refused, 400)
        assert cause in problem(change(holder, selection=selection), 400)


@pytest.mark.databases("sqlite")
def test_a_part_is_checked_however_far_apart_its_jobs_are(rig, node, client, monkeypatch):
    monkeypatch.setattr(scan, "FIRST_STEP", 4)
    rig.declare("a")
    tea = {"format": "a", "group": "tea", "payload": {"item": "tea"}, "objects": ["tea"]}
    for name in ("group", "search", "object"):
        ids = rig.insert(*(tea if n % 7 < 2 else {"format": "a"} for n in range(30)))
        node.round()
        request = {"verb": "cancel", "selection": {name: "tea", "since": "1h"}}
        found = client.post("/ui/data/find", json=request).json()
        rig.advance(7200)  # The jobs that were confirmed are changed, however old they have grown.
        part = {"ids": ids, "total": len(found["keys"]), "found_at": found["now"]}
        assert client.post("/ui/data/change", json=request | part).json() == {"changed": 10}
        assert rig.states(*ids) == ["cancelled" if n % 7 < 2 else "ready" for n in range(30)]


@pytest.mark.databases("sqlite")
def test_jobs_that_are_far_apart_are_checked_in_one_step(rig, node, client, monkeypatch):
    steps, next_jobs = [], scan.Scan.next_jobs
    monkeypatch.setattr(scan, "FIRST_STEP", 4)
    monkeypatch.setattr(scan.Scan, "next_jobs", lambda *a: steps.append(1) or next_jobs(*a))
    rig.declare("a")
    ids = rig.insert(*[{"format": "a", "objects": ["tea"]}] * 40)
    node.round()
    part = {"ids": ids[::10], "total": 4, "found_at": 0}
    request = {"verb": "cancel", "selection": {"object": "tea"}} | part
    assert (client.post("/ui/data/change", json=request).json(), steps) == ({"changed": 4}, [1])
    assert [job_id for job_id in ids if rig.states(job_id) == ["cancelled"]] == ids[::10]
