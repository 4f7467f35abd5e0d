import pytest

from inturn import JobNotFound
from inturn._inspect import why
from inturn._inspect.why import why_job, why_object
from tests.support import operations


def reason(rig, job_id):
    return why_job(rig.store, job_id).reason


def serve(node, *types, **properties):
    stream = node.open(*types, **properties)
    node.round()
    node.heartbeat.beat()
    return stream


def test_the_chain_leads_to_the_held_job_and_not_to_the_running_one(rig, node):
    rig.declare("t", max_attempts=1, on_failure="hold")
    running, held = rig.enqueue("t", "cy"), rig.enqueue("t", "ann")
    middle, last = rig.enqueue("t", "ann", "bo"), rig.enqueue("t", "cy", "bo")
    node.fail(serve(node, "t").take()[1], "ConnectionError")

    answer = why_job(rig.store, last)

    assert [link.id for link in answer.chain] == [last, middle, held]
    assert (answer.root.id, answer.root.state, answer.reason) == (held, "held", "held")
    assert answer.fix == f"inturn retry {held}"
    assert answer.text == (
        f"Job {last} waits for bo, held by job {middle}, which waits for ann, held by job {held}. "
        f"Job {held} failed 1 time (ConnectionError) and is held. At least 2 jobs wait behind it."
    )
    assert why_object(rig.store, "bo").root.id == held
    assert why_object(rig.store, "cy").root.id == running
    assert why_object(rig.store, "nobody").reason == "free"
    for absent in (0, -1, 999, 2**70):
        with pytest.raises(JobNotFound):
            why_job(rig.store, absent)


def test_each_step_of_a_jobs_life_has_its_reason(rig):
    job = rig.enqueue("t", version=2, delay_ms=3_600_000)
    assert reason(rig, job) == "no_node"
    node = rig.node()
    assert reason(rig, job) in ("admitting", "overdue")
    node.round()
    assert why_job(rig.store, job).fix == "inturn declare t --version 2 --object 'NAME:{...}'"
    rig.declare("t", "it's", version=2, backoff=600, timeout=600)
    node.round(3)
    assert reason(rig, job) == "not_due"
    rig.advance(3700)
    assert reason(rig, job) == "overdue"
    node.round()
    assert reason(rig, job) == "no_worker"
    serve(node, "t", versions=[1])
    assert reason(rig, job) == "no_worker_for_version"

    operations.pause_type(rig.store, "t", paused=True)
    assert reason(rig, job) == "paused_type"
    operations.pause_object(rig.store, "it's", paused=True)
    operations.pause_type(rig.store, "t", paused=False)
    stream = serve(node, "t")
    assert rig.states(job) == ["waiting"]
    assert why_job(rig.store, job).fix == """inturn resume --object 'it'"'"'s'"""
    operations.pause_object(rig.store, "it's", paused=False)
    assert reason(rig, job) == "starting"

    node.engine.inbox.hint("ready")
    node.round()
    assert reason(rig, job) == "running"
    node.fail(stream.take()[0])
    assert reason(rig, job) == "backing_off"
    rig.advance(800)
    node.round()
    rig.advance(601)
    assert reason(rig, job) == "overdue"
    operations.cancel(rig.store, job)
    assert reason(rig, job) == "stopping"
    node.die()
    assert reason(rig, job) == "no_node"
    rig.node()
    assert reason(rig, job) == "worker_lost"
    node.complete(stream.take()[0])
    assert reason(rig, job) == "ended"


def test_each_limit_has_its_reason(rig, node):
    limits = {"max_active": 1, "rate": "1/h", "object_rate": "1/h"}
    for name, value in limits.items():
        rig.declare(name, **{name: value})
    rig.declare("workers_busy")
    second = {}
    for name in (*limits, "workers_busy"):
        objects = ["endpoint"] * (name == "object_rate")
        second[name] = [rig.enqueue(name, *objects) for _ in range(2)][1]
        stream = serve(node, name, capacity=1 if name == "workers_busy" else 9)
        if objects:
            node.complete(stream.take()[0])

    assert {name: reason(rig, job) for name, job in second.items()} == {n: n for n in second}


def test_a_long_chain_is_shortened_and_a_longer_one_is_followed_in_parts(rig, node, monkeypatch):
    rig.declare("t")
    ids = rig.insert(*({"format": "t", "objects": [f"o{n}", f"o{n + 1}"]} for n in range(50)))
    node.round()

    whole = why_job(rig.store, ids[-1])
    assert [link.id for link in whole.chain] == ids[:-11:-1] + ids[9::-1]
    assert (whole.omitted, whole.behind, whole.reason) == (30, 49, "no_worker")

    monkeypatch.setattr(why, "MAX_JOBS", 30)
    part = why_job(rig.store, ids[-1])
    assert (part.reason, part.fix) == ("long_chain", f"inturn why {ids[19]}")
