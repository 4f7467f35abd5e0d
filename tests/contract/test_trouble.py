"""No job and no row stops a node: budgets, and rounds that keep failing."""

import json
import tracemalloc
from contextlib import ExitStack, suppress

import pytest

from inturn import DatabaseError
from inturn._core.budget import FULL
from inturn._core.reports import Kind, Report
from inturn._core.trouble import MOST_IN_A_ROW
from inturn._node import engine
from inturn._node.pruning import prune
from inturn._stores.common.connection import SqlConnection
from tests.support import operations

TRIGGERS = {
    "sqlite": [
        "CREATE TRIGGER refuse BEFORE UPDATE ON inturn_jobs WHEN {}"
        " BEGIN SELECT RAISE(ABORT, 'not this one'); END"
    ],
    "postgresql": [
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN RAISE ''not this one''; END'",
        "CREATE TRIGGER refuse BEFORE UPDATE ON inturn_jobs FOR EACH ROW WHEN ({})"
        " EXECUTE FUNCTION refuse()",
    ],
    "mysql": [
        "CREATE TRIGGER refuse BEFORE UPDATE ON inturn_jobs FOR EACH ROW"
        " IF {} THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'not this one'; END IF"
    ],
}


def refuse_updates(rig, condition):
    for statement in TRIGGERS[rig.store.address.kind]:
        rig.rows(statement.format(condition))


def work(node, stream, until, rounds=400):
    """Complete whatever is pushed, whether rounds fail or not. Returns the ids in that order."""
    ran = []
    for _ in range(rounds):
        with suppress(DatabaseError):
            node.round()
        for job in stream.take():
            ran.append(job.id)
            node.engine.inbox.submit(Report(job.id, job.number, Kind.COMPLETE))
        if until():
            return ran
    raise AssertionError(f"Only {ran} ran.")


@pytest.mark.parametrize(
    "refused",
    [
        "<> 'failed' AND NEW.state <> OLD.state",
        "IN ('ready', 'active')",
        "= 'active'",
        "= 'completed'",
    ],
)
def test_the_job_whose_rounds_keep_failing_fails_alone_with_the_reason(rig, node, refused, caplog):
    rig.declare("t")
    ids = [rig.enqueue("t", name) for name in "xxxyy"]
    refuse_updates(rig, f"NEW.id = {ids[1]} AND NEW.state {refused}")
    ended = ["completed", "failed", "completed", "completed", "completed"]
    ran = work(node, node.open("t"), lambda: rig.states(*ids) == ended)
    assert [job_id for job_id in ran if job_id in (ids[0], ids[2])] == [ids[0], ids[2]]
    assert len(ran) == len(set(ran))
    assert "not this one" in rig.job(ids[1]).error
    assert f"Job {ids[1]} has failed for good" in caplog.text

    node.round(30)  # The rounds grow again.
    stream = node.open("t", capacity=300)
    rig.insert(*[{"format": "t"}] * 400)
    node.round()
    assert len(stream.jobs) == 300


def test_such_a_job_is_held_if_its_type_says_so(rig, node):
    rig.declare("t", on_failure="hold")
    first, second, other = (rig.enqueue("t", name) for name in "xxy")
    refuse_updates(rig, f"NEW.id = {first} AND NEW.state = 'active'")
    expected = ["held", "waiting", "completed"]
    work(node, node.open("t"), lambda: rig.states(first, second, other) == expected)


@pytest.mark.databases("postgresql", "mysql")
@pytest.mark.parametrize("cause", ["the database", "the node"])
def test_a_trial_does_not_find_the_locks_of_the_round_that_failed(
    rig, node, monkeypatch, caplog, cause
):
    rig.declare("t")
    job_id = rig.enqueue("t")
    node.round()
    if cause == "the database":
        refuse_updates(rig, "NEW.state = 'active'")
    else:
        prepare = engine.prepare_pushes

        def refuse(effects, start_by):
            if effects.starts.deliveries:
                raise DatabaseError("not this one")
            return prepare(effects, start_by)

        monkeypatch.setattr(engine, "prepare_pushes", refuse)
    # A busy server notices a closed connection late. This one does not until the test has ended.
    with ExitStack() as later:
        monkeypatch.setattr(SqlConnection, "close", lambda c: later.callback(c.session.close))
        work(node, node.open("t"), lambda: rig.states(job_id) == ["failed"], rounds=40)
    monkeypatch.undo()
    assert "left alone" not in caplog.text


def test_a_job_that_cannot_be_written_at_all_is_set_aside(rig, node, caplog):
    rig.declare("t")
    stuck, *others = (rig.enqueue("t") for _ in range(4))
    node.round()
    refuse_updates(rig, f"NEW.id = {stuck}")
    work(node, node.open("t", capacity=1), lambda: set(rig.states(*others)) == {"completed"})
    assert rig.states(stuck) == ["ready"]
    assert f"Job {stuck} is left alone" in caplog.text


@pytest.mark.databases("sqlite")
def test_a_fault_that_every_job_meets_fails_only_a_few(rig, node):
    rig.declare("t")
    ids = rig.insert(*[{"format": "t"}] * 30)
    refuse_updates(rig, "NEW.state = 'active'")
    with pytest.raises(AssertionError, match=r"Only \[\] ran"):
        work(node, node.open("t"), lambda: False, rounds=600)
    assert rig.states(*ids).count("failed") == MOST_IN_A_ROW


def test_a_round_starts_no_more_bytes_than_its_budget(rig, node):
    rig.declare("t")
    ids = rig.insert(*[{"format": "t", "payload": {"text": "x" * 1_000_000}}] * 10)
    node.round(4)
    stream, sizes = node.open("t"), []
    while len(stream.jobs) < len(ids):
        before = len(stream.jobs)
        node.round()
        sizes.append(len(stream.jobs) - before)
        assert sizes[-1]
    assert stream.ids == ids and max(sizes) == FULL.bytes // 1_000_000


def test_due_jobs_with_many_objects_are_not_all_read_at_once(rig, node):
    rig.declare("t")
    names = [f"{n:0200}" for n in range(2000)]
    ids = [rig.enqueue("t", *names, delay_ms=60_000) for _ in range(25)]
    while "new" in rig.states(ids[-1]):
        node.round()
    rig.advance(61)
    tracemalloc.start()
    node.round()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert rig.states(ids[0], ids[-1]) == ["ready", "scheduled"]
    assert peak < len(ids) * len(json.dumps(names)) / 2


def test_a_job_whose_objects_were_left_out_still_waits_for_a_paused_one(rig, node):
    rig.declare("t")
    names = [f"{n:0200}" for n in range(100)]
    paused, free = rig.enqueue("t", *names), rig.enqueue("t", *(f"other {n}" for n in names))
    node.round()
    operations.pause_object(rig.store, names[-1], paused=True)
    stream = node.open("t")
    node.round(2)
    assert (stream.ids, len(stream.jobs[0].objects)) == ([free], 100)
    assert (rig.job(paused).state, rig.job(paused).waits_for) == ("waiting", "pause")


def test_other_jobs_go_on_while_one_waits_to_run_alone_beside_a_long_job(rig, node):
    rig.declare("t")
    stream = node.open("t", capacity=2)
    long_job = rig.enqueue("t")
    node.round()
    rig.advance(5)
    operations.pause_type(rig.store, "t", paused=True)
    lonely, other = rig.enqueue("t"), rig.enqueue("t")
    node.round()
    rig.rows("UPDATE inturn_jobs SET lost = 2 WHERE id = ?", lonely)
    operations.pause_type(rig.store, "t", paused=False)
    node.round(2)
    assert stream.ids == [long_job, other]
    for job in stream.take():
        node.complete(job)
    assert stream.ids == [lonely]


@pytest.mark.parametrize("count", [3, 30])
def test_versions_that_nobody_declared_are_forgotten_with_their_last_job(rig, node, count):
    rig.declare("t")
    *cancelled, kept = rig.insert(*({"format": "t", "version": 2 + n} for n in range(count)))
    node.round()
    for job_id in cancelled:
        operations.cancel(rig.store, job_id)
    list(prune(rig.store))
    with rig.store.read() as reader:
        assert reader.catalog().versions == {"t": {1, 1 + count}}

    operations.retry(rig.store, cancelled[0])
    node.round()
    stream = node.open("t")
    node.round()
    assert stream.ids == [kept, cancelled[0]]
