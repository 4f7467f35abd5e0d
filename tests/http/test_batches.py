"""Batches over HTTP, and streams of several job types."""

import pytest

from tests.http.server import problem
from tests.support.processes import wait_until


def ids(batch):
    return [job["id"] for job in batch["jobs"]]


def declare(rig, job_type, **settings):
    rig.declare(job_type, job_type + ":{on}", backoff=0, **settings)


def line(server, job_type, length):
    return server.enqueue(job_type, *[{"on": "a"}] * length)


def test_another_server_matches_results_to_jobs_by_turn(serve, rig):
    first, other = serve(rig.url), serve(rig.url)
    declare(rig, "post", max_size=3)
    [late] = first.enqueue("post", {"on": "a"}, delay_ms=3_600_000)
    early = first.enqueue("post", {"on": "a"}, {"on": "b", "secret": 1}, time=5, group="g")
    [callback] = first.enqueue("post", {"on": "c"}, depends_on=late)
    wait_until(lambda: rig.states(late, callback) == ["scheduled"] * 2)
    rig.advance(3601)
    wait_until(lambda: rig.states(late) == ["waiting"])
    stream = first.stream("post", batch=500, fetch=["on"], timeout_ms=600_000)
    batch = stream.job()

    assert ids(batch) == [*early, late]
    assert batch["jobs"][1] == {
        "id": early[1],
        "type": "post",
        "version": 1,
        "payload": {"on": "b"},
        "metadata": {},
        "objects": ["post:b"],
        "attempt": 1,
        "max_attempts": 5,
        "time": 5,
        "group": "g",
        "depends_on": [],
    }
    assert batch["deadline"] == rig.job(early[0]).wake_at
    with rig.store.read() as reader:  # No node may count on being the one that ends these.
        assert {job.keeper for job in reader.links.states(ids(batch)).values()} == {None}
    assert "3 jobs" in problem(other.report(batch, results=[{}]), 400)
    results = [{"result": 1}, {"error": "no"}, {"result": [3]}]
    for _ in range(2):
        assert other.report(batch, results=results).status_code == 204

    shown = [(j["state"], j["result"], j["error"]) for j in map(first.show, ids(batch))]
    assert shown == [("completed", 1, None), ("failed", None, "no"), ("completed", [3], None)]
    assert ids(stream.job()) == [callback]


def test_tokens_rise_over_batches_and_single_jobs(server, db, job_type):
    declare(db, job_type, max_size=3)
    jobs, name = line(server, job_type, 6), f"{job_type}:a"
    [first] = server.poll(job_type, batch=500)
    server.post("/v1/reports", json=[{"key": first["key"], "action": "complete"}])
    [single] = server.poll(job_type)
    server.report(single)
    [last] = server.poll(job_type, batch=500)

    assert (ids(first), single["id"], ids(last)) == (jobs[:3], jobs[3], jobs[4:])
    assert db.states(*jobs[:4]) == ["completed"] * 4
    assert first["tokens"][name] < single["token"] < last["tokens"][name]


@pytest.mark.parametrize("how", ["fail", "hold"])
def test_halving_finds_the_job_at_fault_and_costs_the_others_nothing(server, db, job_type, how):
    declare(db, job_type, max_size=4, on_failure="hold" if how == "hold" else "continue")
    jobs, sizes = line(server, job_type, 4), []
    stream = server.stream(job_type, batch=4)
    while db.states(jobs[2]) not in (["failed"], ["held"]):
        sizes.append(len(ids(batch := stream.job())))
        assert {job["attempt"] for job in batch["jobs"]} == {1}
        if how == "fail" and jobs[2] in ids(batch):
            server.report(batch, "fail", error="bad", final=True)
        else:
            server.report(
                batch, results=[{"error": "bad"} if i == jobs[2] else {} for i in ids(batch)]
            )

    assert sizes == [4, 2, 2, 1]
    assert db.job(jobs[2]).error == "bad"
    rest = ["held", "waiting"] if how == "hold" else ["failed", "active"]
    assert db.states(*jobs) == ["completed", "completed", *rest]


def test_cancelling_one_job_stops_the_batch_and_the_others_go_back(server, db, job_type):
    jobs = line(server, job_type, 4)
    [batch] = server.poll(job_type, batch=10)
    assert "Inturn-Stopping" not in server.report(batch, "extend", timeout_ms=900_000).headers
    assert db.job(jobs[0]).wake_at > batch["deadline"]
    server.post(f"/v1/jobs/{jobs[1]}/cancel")
    assert server.report(batch, "extend", timeout_ms=900_000).headers["Inturn-Stopping"] == "true"
    server.report(batch, "fail")

    assert db.states(*jobs) == ["ready", "cancelled", "waiting", "waiting"]
    [batch] = server.poll(job_type, batch=10)
    assert ids(batch) == [jobs[0], *jobs[2:]]
    server.report(batch, "yield", retry_after_ms=3_600_000)
    assert (db.states(*ids(batch)), db.job(jobs[0]).attempt) == (
        ["retrying", "waiting", "waiting"],
        0,
    )


def test_after_a_lost_lease_the_jobs_run_singly_and_the_old_key_is_refused(server, db, job_type):
    jobs = line(server, job_type, 2)
    [lost] = server.poll(job_type, batch=10, timeout_ms=1)
    for job_id in jobs:
        [batch] = server.poll(job_type, batch=10)
        assert (ids(batch), batch["jobs"][0]["attempt"], db.job(job_id).lost) == ([job_id], 1, 0)
        assert "batch" in problem(server.report(lost), 409)
        server.report(batch, results=[{"result": job_id}])
    assert [server.show(job_id)["result"] for job_id in jobs] == jobs


@pytest.mark.parametrize("why", ["object_rate", "undeclared version"])
def test_jobs_that_cannot_go_together_come_in_batches_of_one(server, db, job_type, why):
    declare(db, job_type, object_rate="1000/s" if why == "object_rate" else None)
    version = 1 if why == "object_rate" else 2
    jobs = server.enqueue(job_type, {"on": "a"}, {"on": "a"}, version=version)
    [batch] = server.poll(job_type, batch=10)
    server.report(batch, results=[{"error": ""}])
    assert (ids(batch), db.job(jobs[0]).error) == (jobs[:1], "The worker gave no reason.")


def test_results_that_no_longer_match_the_jobs_are_not_guessed_at(server, db, job_type):
    jobs = server.enqueue(job_type, {}, {}, {})
    [batch] = server.poll(job_type, batch=10)
    db.rows("DELETE FROM inturn_jobs WHERE id = ?", jobs[1])
    server.report(batch, results=[{"result": n} for n in jobs])
    assert db.states(jobs[0], jobs[2]) == ["ready", "ready"]


def test_a_selection_of_active_jobs_is_retried_by_force(server, db, job_type):
    jobs, selection = line(server, job_type, 2), {"type": job_type, "state": "active"}
    [batch] = server.poll(job_type, batch=2)
    assert "force" in problem(server.post("/v1/retry", json=selection), 400)
    assert server.post("/v1/retry", json=selection | {"force": True}).json()["changed"] == 2
    assert (db.states(*jobs), server.report(batch).status_code) == (["ready", "waiting"], 409)


def test_types_share_a_stream_and_take_turns(server, db, job_type):
    declare(db, other := f"{job_type} other", version=2)
    singles = server.enqueue(job_type, {}, {})
    line(server, other, 1)  # The stream does not take this version.
    batched = server.enqueue(other, *[{"on": "b"}] * 3, version=2)
    stream = server.stream(None, types=[job_type, {"type": other, "versions": [2], "batch": 2}])
    seen = []
    for _ in range(4):
        seen.append(ids(job) if "jobs" in (job := stream.job()) else job["id"])
        server.report(job)
    assert seen == [singles[0], batched[:2], singles[1], batched[2:]]
