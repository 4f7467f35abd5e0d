"""Streams, long polls and reports, on one server."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.http.server import problem
from tests.support.processes import wait_until

pytestmark = pytest.mark.databases("sqlite")


def streams_of(db, job_type):
    """How many streams the server's heartbeat lists for the type."""
    infos = [json.loads(info) for (info,) in db.rows("SELECT info FROM inturn_nodes")]
    return sum(s["streams"] for i in infos for s in i["streams"] if job_type in s["types"])


def test_stream_gets_backlog_and_new_jobs_in_one_order_within_its_capacity(server, db, job_type):
    backlog = server.enqueue(job_type, {}, {}, {})
    stream = server.stream(job_type, capacity=2)
    first, second = stream.job(), stream.job()
    [late], [urgent] = server.enqueue(job_type), server.enqueue(job_type, priority=5)
    wait_until(lambda: db.states(backlog[2], late, urgent) == ["ready"] * 3)

    order, job = [first["id"], second["id"]], first
    for _ in range(3):
        assert server.report(job).status_code == 204
        order.append((job := stream.job())["id"])

    assert order == [backlog[0], backlog[1], urgent, backlog[2], late]


def test_jobs_on_one_object_are_pushed_in_turn_with_rising_tokens(server, db, job_type):
    ids = server.enqueue(job_type, {"on": "a"}, {"on": "a"}, {"on": "b"}, metadata={"trace": "t"})
    stream = server.stream(job_type, capacity=10, worker="w\0" + "é" * 300)
    first, other = stream.job(), stream.job()
    assert (other["id"], db.states(ids[1])) == (ids[2], ["waiting"])

    server.report(first, result={"done": True})
    second = stream.job()

    assert second.pop("token") > first["token"]
    assert second.pop("deadline") == db.job(ids[1]).started_at + 60_000
    assert second.pop("key") != first["key"]
    assert second == {
        "id": ids[1],
        "type": job_type,
        "version": 1,
        "payload": {"on": "a"},
        "metadata": {"trace": "t"},
        "objects": [f"{job_type}:a"],
        "attempt": 1,
        "max_attempts": 5,
        "time": None,
        "group": None,
        "depends_on": [],
    }
    assert server.show(ids[0])["result"] == {"done": True}


def test_pretty_payload_is_one_line_and_fetch_keeps_every_digit(server, job_type):
    number = "123456789012345678901234567890.10"
    payload = f'{{\r\n "n": {{\r\n  "x": {number}\r\n }},\r\n "text": "a\\nb", "secret": 1\r\n}}'
    body = f'\ufeff\r\n{{"format": "{job_type}",\r\n"payload": {payload}}}\r\n'
    [job_id] = server.post("/v1/jobs", content=body.encode()).json()["ids"]

    line = server.stream(job_type, fetch=["n", "text", "absent"]).line()
    job = json.loads(line, parse_float=str)
    assert job["payload"] == {"n": {"x": number}, "text": "a\nb"}

    server.post(f"/v1/activations/{job['key']}/complete", content=f'{{"result": {number}}}')
    assert f'"result":{number}' in server.get(f"/v1/jobs/{job_id}").text


def test_poll_takes_only_its_versions_and_an_empty_fetch_sends_no_keys(server, job_type):
    server.enqueue(job_type)
    [second] = server.enqueue(job_type, {"a": 1}, version=2)
    [job] = server.poll(job_type, versions=[2], capacity=5, fetch=[])
    assert (job["id"], job["payload"]) == (second, {})


def test_poll_without_waiting_gets_the_backlog_up_to_its_capacity(server, db, job_type):
    assert server.poll(job_type, wait_ms=0) == []
    ids = server.enqueue(job_type, {}, {}, {})
    wait_until(lambda: db.states(*ids) == ["ready"] * 3)
    assert [job["id"] for job in server.poll(job_type, wait_ms=0, capacity=2)] == ids[:2]
    assert db.states(ids[2]) == ["ready"]


def test_abandoned_stream_and_poll_get_nothing_and_a_delivered_job_stays_leased(
    server, db, job_type
):
    [delivered] = server.enqueue(job_type)
    stream = server.stream(job_type, capacity=5)
    job = stream.job()
    body = json.dumps({"type": job_type, "wait_ms": 600_000})
    with socket.create_connection(("127.0.0.1", server.port)) as poller:
        head = f"POST /v1/activations HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
        poller.sendall(f"{head}\r\n\r\n{body}".encode())
        wait_until(lambda: streams_of(db, job_type) == 2, 30)
        stream.close()
    wait_until(lambda: streams_of(db, job_type) == 0, 30)

    [later] = server.enqueue(job_type)
    wait_until(lambda: db.states(delivered, later) == ["active", "ready"])
    assert db.job(later).activation == 0
    assert server.report(job).status_code == 204


def test_fail_yield_and_final_fail(server, db, job_type):
    [job_id] = server.enqueue(job_type)
    stream = server.stream(job_type)
    assert server.post(f"/v1/activations/{stream.job()['key']}/yield").status_code == 204
    job = stream.job()
    assert job["attempt"] == 1

    server.report(job, "fail", error="busy", retry_after_ms=0)
    job = stream.job()
    assert job["attempt"] == 2

    cut = r'{"error": "nul \u0000, half \ud83d, whole \ud83d\ude00, text \\ud83d", "final": true}'
    assert server.post(f"/v1/activations/{job['key']}/fail", content=cut).status_code == 204
    shown = server.show(job_id)
    assert shown["state"] == "failed"
    assert shown["error"] == "nul \\x00, half \ufffd, whole 😀, text \\ud83d"


def test_repeated_report_changes_nothing(server, job_type):
    [job_id] = server.enqueue(job_type)
    [job] = server.poll(job_type)
    assert server.report(job, result=1).status_code == 204
    assert server.report(job, result=2).status_code == 204
    assert server.report(job, "fail").status_code == 204
    assert (server.show(job_id)["state"], server.show(job_id)["result"]) == ("completed", 1)


def test_job_that_was_taken_back_refuses_the_old_key(server, job_type):
    server.enqueue(job_type)
    [old] = server.poll(job_type, timeout_ms=1)
    [new] = server.poll(job_type)

    assert (new["id"], new["attempt"]) == (old["id"], 1)
    assert "taken back" in problem(server.report(old), 409)
    assert "taken back" in problem(server.report(old, "extend", timeout_ms=1000), 409)
    assert server.report(new).status_code == 204


def test_extend_moves_the_deadline_and_tells_of_a_cancel(server, db, job_type):
    [job_id] = server.enqueue(job_type)
    [job] = server.poll(job_type)
    response = server.report(job, "extend", timeout_ms=600_000)
    assert (response.status_code, response.headers.get("inturn-stopping")) == (204, None)
    assert db.job(job_id).wake_at >= job["deadline"] + 540_000

    assert server.post(f"/v1/jobs/{job_id}/cancel").json() == {"id": job_id, "state": "active"}
    assert server.report(job, "extend", timeout_ms=60_000).headers["inturn-stopping"] == "true"
    batch = [{"key": job["key"], "action": "extend", "timeout_ms": 60_000}]
    assert server.post("/v1/reports", json=batch).json() == [
        {"outcome": "accepted", "stopping": True}
    ]
    server.report(job, "yield")
    assert db.states(job_id) == ["cancelled"]


def test_each_report_of_a_batch_has_its_own_outcome(server, db, job_type):
    ids = server.enqueue(job_type, {}, {}, {})
    wait_until(lambda: db.states(*ids) == ["ready"] * 3)
    a, b, c = (job["key"] for job in server.poll(job_type, capacity=3))
    outcomes = server.post(
        "/v1/reports",
        json=[
            {"key": a, "action": "complete", "result": [1]},
            {"key": c, "action": "complete", "result": "x" * 2**20},
            {"key": a, "action": "complete"},
            {"key": c, "action": "finish"},
            {"key": b, "action": "fail", "error": "no"},
            {"key": f"{ids[2]}-9", "action": "yield"},
            {"key": "999999999-1", "action": "yield"},
            {"key": c, "action": "complete", "reslt": 1},
        ],
    ).json()

    assert [o["outcome"] for o in outcomes] == [
        *("accepted", "invalid", "repeated", "invalid"),
        *("accepted", "stale", "unknown", "invalid"),
    ]
    assert "1 MiB" in outcomes[1]["detail"]
    assert "finish" in outcomes[3]["detail"]
    assert "reslt" in outcomes[7]["detail"]
    assert db.states(*ids) == ["completed", "retrying", "active"]
    assert server.post("/v1/reports", json=[]).json() == []


def test_show_waits_for_the_end(server, job_type):
    [job_id] = server.enqueue(job_type)
    [job] = server.poll(job_type)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.ended, job_id)
        assert server.show(job_id, wait_ms=100)["state"] == "active"
        server.report(job, result="done")
        assert waiting.result()["result"] == "done"


def test_stream_of_an_undeclared_type_stays_open_and_the_log_names_the_fix(server, db):
    streams = [server.stream("not yet"), server.stream("not yet")]
    [job_id] = server.enqueue("not yet")
    wait_until(lambda: db.states(job_id) == ["parked"])
    server.process.wait_for_log("inturn declare 'not yet'")
    assert "inturn declare 'not yet'" in server.get("/v1/status").text
    streams[1].close()
    wait_until(lambda: streams_of(db, "not yet") == 1, 30)

    db.declare("not yet")

    assert streams[0].job()["id"] == job_id
    assert server.process.log.count("inturn declare 'not yet'") == 1


def test_worker_that_stops_reading_loses_only_what_was_written(server, db, job_type):
    ids = server.enqueue(job_type, *[{"fill": "x" * 1_000_000}] * 14)
    wait_until(lambda: db.states(ids[-1]) == ["ready"], 60)
    stalled = server.stream(job_type, capacity=14, timeout_ms=8000, receive_buffer=4096)
    server.process.wait_for_log("it has stopped reading")

    other = server.stream(job_type, capacity=14, fetch=[])
    while other.job()["id"] != ids[-1]:
        pass
    written = [job["id"] for job in stalled.rest()]

    assert written == ids[: len(written)]
    assert len(written) < len(ids)
    last = db.job(ids[-1])
    assert (last.attempt, last.lost, last.activation) == (1, 0, 2)


def test_stream_that_only_loses_leases_ends_before_its_job_fails(server, db, job_type):
    [job_id] = server.enqueue(job_type)

    server.stream(job_type, timeout_ms=300).rest()

    wait_until(lambda: db.states(job_id) == ["ready"])
    assert db.job(job_id).lost >= 2
