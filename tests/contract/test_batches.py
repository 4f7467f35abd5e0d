"""A batch holds a job only with every earlier job on its objects, and ends as a whole."""

from contextlib import closing

import pytest

from inturn._core import hints
from inturn._core.leases import Stop
from inturn._core.reports import Kind, Outcome, Part, Report
from inturn._stores import borrowed
from inturn._stores.sqlite.round import SqliteRound
from tests.support import operations
from tests.support.databases import connect
from tests.support.races import Races


@pytest.fixture(autouse=True)
def declared(rig):
    rig.declare("post", max_size=10_000)
    rig.declare("other")


def enqueue(rig, *jobs, **fields):
    """Each job is a string, with one letter for each object."""
    return rig.insert(*({"format": "post", "objects": list(on), **fields} for on in jobs))


def open_batches(node, size=100, capacity=1, **properties):
    stream = node.open("post", capacity=capacity, **properties)
    stream.batch_sizes = {("post", 1): size}
    return stream


def ids(batch):
    return [job.id for job in batch.members]


def taken(node, stream):
    node.round()
    return list(map(ids, stream.take()))


def parts(batch, failing=()):
    return [
        Part(job.id, job.number, error="no") if job.id in failing else Part(job.id, job.number, "1")
        for job in batch.members
    ]


def complete(node, batch, failing=()):
    return node.report(batch, Kind.COMPLETE, parts=parts(batch, failing))


def complete_in_handler(rig, batch, failing=()):
    with closing(connect(rig.url)) as connection:
        steps = borrowed.complete_batch_steps(rig.store, batch.id, parts(batch, failing))
        done = borrowed.run(rig.store, connection, steps)
        connection.commit()
    return done


@pytest.mark.parametrize("stored", [True, False])
def test_a_line_of_500_is_one_batch(rig, node, stored):
    jobs = enqueue(rig, *"x" * 502)
    node.round(stored)
    stream = open_batches(node, 500)
    node.round()
    [batch] = stream.take()
    assert ids(batch) == jobs[:500]
    complete(node, batch)
    [batch] = stream.take()
    assert ids(batch) == jobs[500:]
    complete(node, batch)
    assert rig.rows("SELECT DISTINCT state, result FROM inturn_jobs") == [("completed", "1")]
    assert rig.rows("SELECT * FROM inturn_locks") == rig.rows("SELECT * FROM inturn_waits") == []


def test_500_transfers_with_one_fee_account_are_one_batch(rig, node):
    on = [["fee", f"a{n * 7 % 90}", f"a{(n * n + 1) % 300}"] for n in range(600)]
    jobs = enqueue(rig, *on)
    assert taken(node, open_batches(node, 500, capacity=4)) == [jobs[:500]]


def test_a_waiter_joins_once_the_batch_has_all_its_lines(rig, node):
    assert [enqueue(rig, "x", "y", "xy", "", "yz")] == taken(node, open_batches(node))


def test_busy_objects_go_to_different_slots(rig, node):
    jobs = enqueue(rig, *"xy" * 10)
    assert taken(node, open_batches(node, 10, capacity=3)) == [jobs[::2], jobs[1::2]]


@pytest.mark.parametrize("obstacle", ["type", "version", "paused", "elsewhere"])
def test_a_job_that_cannot_join_ends_the_run_on_its_objects_alone(rig, node, obstacle):
    rig.declare("post", version=2, max_size=100)
    rig.enqueue("other", "busy")
    operations.pause_object(rig.store, "paused", paused=True)
    before = enqueue(rig, "x", "y")
    fields = {
        "type": {"format": "other"},
        "version": {"version": 2},
        "paused": {"objects": ["x", "paused"]},
        "elsewhere": {"objects": ["x", "busy"]},
    }
    enqueue(rig, "x", **fields[obstacle])
    _, free, _, _ = enqueue(rig, "x", "y", "xy", "y")
    assert taken(node, open_batches(node, versions=[1])) == [[*before, free]]


def test_same_objects(rig, node):
    rig.declare("post", max_size=100, same_objects=True)
    a, b, c, d, _, _ = enqueue(rig, "x", "y", "x", "y", "xz", "x")
    assert taken(node, open_batches(node, capacity=5)) == [[a, c], [b, d]]


@pytest.mark.parametrize("settings", [{"max_size": 1}, {"max_size": 5, "same_objects": True}])
def test_a_batch_may_begin_with_the_last_ready_job_that_was_read(rig, node, settings):
    rig.declare("post", "{on}", **settings)
    jobs = rig.insert(*({"format": "post", "payload": {"on": on}} for on in "xyz"))
    node.round()
    assert taken(node, open_batches(node, settings["max_size"])) == [jobs[:1]]


def test_a_batch_waits_to_fill_but_keeps_no_other_job_waiting(rig, node):
    rig.declare("post", max_size=3, max_wait=3600)
    stream, first = open_batches(node, 3, capacity=2), enqueue(rig, "x", "y")
    stream.types = {**stream.types, "other": None}
    other = rig.enqueue("other", priority=-1)
    assert taken(node, stream) == [[other]]
    rest = enqueue(rig, "x")
    node.round()
    [batch], [last] = stream.take(), enqueue(rig, "z")
    assert ids(batch) == first + rest
    complete(node, batch)
    assert stream.jobs == []
    rig.advance(3601)
    assert taken(node, stream) == [[last]]


def test_bytes_and_objects_bound_a_batch(rig, node):
    large = enqueue(rig, *"x" * 6, payload={"text": "a" * 1_000_000})
    stream = open_batches(node)
    node.round(3)
    [batch] = stream.take()
    assert 1 < len(ids(batch)) <= 4 and all(len(j.envelope.payload) > 10**6 for j in batch.members)
    operations.cancel_together(rig.store, large)
    complete(node, batch)
    enqueue(rig, *[["x", *(f"{n}-{k}" for k in range(5999))] for n in range(9)])
    node.engine.inbox.close(stream)
    node.round(10)
    [batch] = taken(node, open_batches(node))
    assert len(batch) == 8


def test_a_batch_counts_once_for_caps_but_spends_the_rate_of_all_its_jobs(rig, node):
    rig.declare("post", max_size=5, max_active=2)
    jobs, stream = enqueue(rig, *[""] * 30), open_batches(node, 5, capacity=9)
    node.round(2)
    one, two = stream.take()
    assert ids(one) + ids(two) == jobs[:10]
    rig.declare("post", max_size=5, rate="1/h")
    assert taken(node, stream) == [jobs[10:15]]
    rig.advance(4.5 * 3600)
    assert taken(node, stream) == []
    rig.advance(3600)
    assert taken(node, stream) == [jobs[15:20]]


def test_under_a_tenants_cap_a_batch_has_one_tenant(rig, node):
    rig.declare("post", max_size=3, tenant="{shop}", tenant_max_active=1)
    a, b = (enqueue(rig, *[""] * 7, payload={"shop": shop}) for shop in "ab")
    node.round()
    stream = open_batches(node, 3, capacity=9)
    node.round(2)
    assert sorted(map(ids, stream.take())) == [a[:3], b[:3]]


@pytest.mark.parametrize("in_handler", [True, False])
def test_one_job_fails_alone(rig, node, in_handler):
    jobs, stream = enqueue(rig, "x", "x", "x", "x"), open_batches(node, 3)
    node.round()
    [batch] = stream.take()
    if in_handler:
        assert complete_in_handler(rig, batch, jobs[1:2])
        assert not complete_in_handler(rig, batch)
        node.report(batch, Kind.COMMITTED)
    else:
        complete(node, batch, jobs[1:2])
    assert rig.states(*jobs) == ["completed", "failed", "completed", "active"]
    assert rig.job(jobs[1]).error == "no"


@pytest.mark.databases("postgresql")
def test_completing_in_the_handler_reads_only_the_jobs_of_the_batch(rig, node):
    stream, _ = open_batches(node), enqueue(rig, *"x" * 100)
    node.round()
    [batch] = stream.take()
    rig.insert(*[{"format": "other", "payload": {"text": "x" * 200}}] * 5000)
    with closing(connect(rig.url)) as connection:
        steps = borrowed.complete_batch_steps(rig.store, batch.id, parts(batch))
        assert borrowed.run(rig.store, connection, steps)
        read = connection.execute(
            "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables"
            " WHERE relid = 'inturn_jobs'::regclass"
        )
        assert read.fetchone()[0] <= 2 * len(batch.members)


def test_a_batch_that_its_handler_committed_is_released_without_a_report(rig, node):
    jobs, stream = enqueue(rig, "x", "xy", "y"), open_batches(node, 2)
    node.round()
    complete_in_handler(rig, stream.take()[0], jobs[:1])
    rig.advance(2)
    rig.node().round()
    assert rig.states(*jobs) == ["failed", "completed", "ready"]


@pytest.mark.parametrize("objects", ["x", ""])
def test_a_failing_batch_is_halved_until_the_job_at_fault_runs_alone(rig, node, objects):
    rig.declare("post", max_size=8, max_attempts=2)
    jobs, stream, sizes = enqueue(rig, *[objects] * 16), open_batches(node, 8), []
    while sizes.count(1) < 9 and not set(rig.states(*jobs)) <= {"completed", "failed"}:
        rig.advance(10)
        node.round()
        [batch] = stream.take()
        sizes.append(len(ids(batch)))
        assert {job.attempt for job in batch.members} == {1} or ids(batch) == jobs[2:3]
        node.engine.inbox.close(stream)
        node.fail(batch) if jobs[2] in ids(batch) else complete(node, batch)
        stream = open_batches(node, 8)
    assert sizes == [8, 4, 2, 2, 1, 1, 1, 4, 8]
    assert rig.rows("SELECT id, attempt FROM inturn_jobs WHERE state = 'failed'") == [(jobs[2], 2)]
    assert rig.rows("SELECT DISTINCT job_id FROM inturn_attempts") == [(jobs[2],)]


def test_retry_later_delays_the_whole_batch(rig, node):
    jobs, stream = enqueue(rig, "x", "y", "x"), open_batches(node)
    node.round()
    node.report(stream.take()[0], Kind.YIELD, delay_ms=60_000)
    assert rig.states(*jobs) == ["retrying", "retrying", "waiting"]
    rig.advance(61)
    assert taken(node, stream) == [jobs]


@pytest.mark.parametrize("remote", [True, False])
def test_after_a_lost_lease_the_jobs_run_singly_and_the_loss_is_not_counted(rig, node, remote):
    jobs = enqueue(rig, "x", "y", "x")
    stream = open_batches(node, timeout_ms=5000 if remote else None, once=1)
    node.round()
    [batch] = stream.take()
    rig.advance(60) if remote else node.die()
    other = rig.node()
    other.round()
    assert rig.states(*jobs) == ["ready", "ready", "waiting"]
    assert not complete_in_handler(rig, batch)
    assert complete(other, batch).outcome is Outcome.STALE
    assert taken(other, open_batches(other, capacity=5)) == [jobs[:1], jobs[1:2]]
    assert rig.rows("SELECT DISTINCT lost FROM inturn_jobs") == [(0,)]


def test_any_node_can_settle_a_batch(rig, node):
    jobs, stream = enqueue(rig, "x", "xy", "y", "y"), open_batches(node, 3, timeout_ms=60_000)
    node.round()
    assert complete(rig.node(), stream.take()[0]).outcome is Outcome.ACCEPTED
    assert rig.states(*jobs) == [*["completed"] * 3, "ready"]
    node.round(2)
    assert stream.ids == jobs[3:]


@pytest.mark.parametrize("place", [0, 1])
def test_cancelling_one_job_stops_the_batch_and_the_others_go_back(rig, node, place):
    jobs, stream = enqueue(rig, "x", "x", "x"), open_batches(node)
    node.round()
    [batch] = stream.take()
    operations.cancel(rig.store, cancelled := jobs.pop(place))
    node.round()
    assert set(stream.stops) == {(batch.id, Stop.CANCELLED)}
    node.report(batch, Kind.YIELD)
    [again] = stream.take()
    assert (ids(again), rig.states(cancelled)) == (jobs, ["cancelled"])
    assert again.token > batch.token and {job.attempt for job in again.members} == {1}


@pytest.mark.parametrize("place", [0, 1])
def test_a_batch_ends_although_one_of_its_jobs_was_deleted(rig, node, place):
    jobs, stream = enqueue(rig, "x", "y", "z"), open_batches(node)
    node.round()
    rig.rows("DELETE FROM inturn_jobs WHERE id = ?", jobs.pop(place))
    complete(node, stream.take()[0])
    assert rig.states(*jobs) == ["completed"] * 2


@pytest.mark.databases("postgresql", "mysql")
def test_a_batch_is_settled_only_once_all_its_jobs_can_be_locked(rig, node):
    jobs, stream = enqueue(rig, "x", "x", "x"), open_batches(node)
    node.round()
    [batch] = stream.take()
    with closing(connect(rig.url)) as other:
        other.cursor().execute(f"SELECT 1 FROM inturn_jobs WHERE id = {jobs[1]} FOR UPDATE")
        node.engine.inbox.submit(Report(batch.id, batch.number, Kind.COMPLETE, parts=parts(batch)))
        node.round()
        assert rig.states(*jobs) == ["active"] * 3
        other.rollback()
    node.round()
    assert rig.states(*jobs) == ["completed"] * 3


@pytest.mark.databases("postgresql", "mysql")
def test_a_batch_forms_while_another_node_hands_a_waiter_its_other_lock(rig, monkeypatch):
    one, two = rig.node(), rig.node()
    others = one.open("other")

    def form():
        two.engine.inbox.hint(hints.READY)
        two.engine.round(tick=False)

    for n, race in enumerate(Races(rig, monkeypatch)):
        rig.enqueue("other", f"y{n}")
        jobs = enqueue(rig, [f"x{n}"], [f"x{n}", f"y{n}"], [f"y{n}"])
        one.round()
        [job] = others.take()
        one.engine.inbox.submit(Report(job.id, job.number, Kind.COMPLETE))
        stream, ran = open_batches(two), []
        race(lambda: one.engine.round(tick=False), form)
        two.round()
        while stream.jobs:
            ran += ids(batch := stream.jobs.pop())
            complete(two, batch)
        two.engine.inbox.close(stream)
        assert ran == jobs and rig.rows("SELECT * FROM inturn_locks") == []


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("alone_type", ["post", "other"])
def test_no_batch_is_put_together_while_the_worker_empties_for_a_job_that_runs_alone(
    rig, node, monkeypatch, alone_type
):
    stream = node.open("post", "other", capacity=3)
    stream.batch_sizes = {("post", 1): 100}
    rig.enqueue("other")
    node.round()
    [running] = stream.take()
    alone, line = rig.enqueue(alone_type, "a"), enqueue(rig, "x", "x", "x")
    rig.node().round()
    rig.rows("UPDATE inturn_jobs SET lost = 2 WHERE id = ?", alone)
    reads, read_lines = [], SqliteRound.read_lines
    monkeypatch.setattr(
        SqliteRound, "read_lines", lambda tx, lines: reads.extend(lines) or read_lines(tx, lines)
    )

    assert taken(node, stream) == []
    node.complete(running)
    [lonely] = stream.take()
    assert (ids(lonely), reads) == ([alone], [])
    assert (lonely.others is not None) == (alone_type == "post")

    complete(node, lonely) if alone_type == "post" else node.complete(lonely)
    assert list(map(ids, stream.take())) == [line] and reads


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize(("capacity", "lost"), [(1, 0), (2, 2)])
def test_unread_jobs_without_a_tenant_do_not_hold_up_a_tenants_batch(rig, node, capacity, lost):
    rig.declare("post", tenant="{team?}")
    [first] = enqueue(rig, "", payload={"team": "t"})
    others = enqueue(rig, *[""] * 50)
    node.round()
    rig.rows("UPDATE inturn_jobs SET lost = ? WHERE id = ?", lost, first)
    stream, done = open_batches(node, size=10, capacity=capacity), []
    for _ in range(20):
        node.round()
        for batch in stream.take():
            done += ids(batch)
            complete(node, batch)
    assert sorted(done) == [first, *others]
