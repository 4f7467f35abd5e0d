"""A selection misses no job that has taken an unusual way, and a cancel lets none start."""

import pytest

from inturn._core import blocks
from inturn._inspect import scan
from inturn._node import indexing
from inturn._service import act, bulk, tally
from inturn._service.select import Selection
from tests.inspect.test_selection import listed


@pytest.fixture
def index(rig, monkeypatch):
    """A function that sums up all blocks of four ids but the last two."""
    monkeypatch.setattr(blocks, "SIZE", 4)
    monkeypatch.setattr(blocks, "LAG", 4)
    monkeypatch.setattr(scan, "FIRST_STEP", 4)

    def run():
        indexer = indexing.Indexer(rig.store)
        while indexer.step() not in (indexing.BUSY_S, indexing.IDLE_S):
            pass

    return run


def run_all(node, stream):
    node.round()
    while stream.jobs:
        node.complete(stream.jobs.pop(0))


@pytest.mark.databases("sqlite")
def test_jobs_that_were_cancelled_in_a_backlog_are_found_by_their_object(rig, node):
    rig.declare("t")
    rig.enqueue("t", "other")
    node.round()
    rig.enqueue("t", "other")
    ids = [rig.enqueue("t", "a") for _ in range(3)]
    assert bulk.change_many(rig.store, "ops", "cancel", Selection(object="a")).changed == 3
    assert sorted(listed(rig, object="a")) == ids
    cancelled = Selection(object="a", state="cancelled")
    assert bulk.change_many(rig.store, "ops", "retry", cancelled).changed == 3
    assert sorted(listed(rig, object="a", state="scheduled")) == ids


@pytest.mark.databases("sqlite")
def test_all_the_jobs_of_a_batch_are_active_on_their_object(rig, node):
    rig.declare("t", max_size=3)
    ids = [rig.enqueue("t", "a") for _ in range(5)]
    node.open("t", capacity=1).batch_sizes = {("t", 1): 3}
    node.round(2)
    assert rig.states(*ids) == ["active"] * 3 + ["waiting"] * 2
    assert listed(rig, limit=2, object="a", state="active") == ids[:3]


def test_an_old_job_is_found_as_soon_as_it_is_retried_or_gains_an_object(rig, node, index):
    rig.declare("t")
    rig.declare("u")
    stream, failed = node.open("t"), rig.enqueue("t", "a")
    node.round()
    node.fail(stream.take()[0], final=True)
    rig.advance(1)
    ids = [rig.enqueue("t", "a") for _ in range(4)]
    revised = rig.enqueue("u", version=2, payload={"on": "x"})
    ids += [rig.enqueue("t", "a") for _ in range(14)]
    run_all(node, stream)
    index()

    rig.advance(1)
    act.retry_job(rig.store, "ops", failed)
    assert listed(rig, limit=2, object="a") == [failed, *ids[::-1]]
    rig.declare("u", "o:{on}", version=2)
    assert rig.states(revised) == ["parked"]
    assert listed(rig, object="o:x") == [revised]


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("fate", ["new", "cancelled", "expired"])
def test_a_job_that_gets_an_id_far_back_is_found(rig, node, index, fate):
    rig.declare("t")
    ids = [rig.enqueue("t", "other") for _ in range(20)]
    run_all(node, node.open("t"))
    rig.rows("DELETE FROM inturn_jobs WHERE id = ?", late := ids[1])
    index()
    expiry = ', "expires_at": 1' * (fate == "expired")
    envelope = f'{{"format": "t", "objects": ["a"]{expiry}}}'
    rig.rows("INSERT INTO inturn_jobs (id, envelope) VALUES (?, ?)", late, envelope)
    if fate == "cancelled":
        act.cancel_job(rig.store, "ops", late)
    elif fate == "expired":
        node.round()
    counted = tally.count_jobs(rig.store, Selection(object="a"))
    assert counted.states == {"new" if fate == "new" else "cancelled": 1}


@pytest.mark.databases("sqlite")
def test_a_cancel_that_takes_several_rounds_still_goes_from_the_back(rig, node, monkeypatch):
    rig.declare("t")
    ids = [rig.enqueue("t", "a", *(f"{n}:{k}" for k in range(1000))) for n in range(25)]
    node.round(3)
    ready, administer = set(), act.administer

    def note_ready(store, attempt):
        ready.update(job_id for job_id in ids if rig.states(job_id) == ["ready"])
        return administer(store, attempt)

    monkeypatch.setattr(act, "administer", note_ready)
    assert bulk.change_many(rig.store, "ops", "cancel", Selection(object="a")).changed == 25
    assert ready == {ids[0]}


@pytest.mark.databases("mysql")
def test_errors_are_whole_if_mysql_divides_a_batch_or_cuts_packed_rows_short(rig, monkeypatch):
    errors = ['E: "quoted" \\ \x01\t\u2028 é😀', "[1, 2]", "null", "x" * 2000] * 10
    rig.declare("t")
    ids = [rig.enqueue("t", group="g") for _ in errors]
    node = rig.node()
    stream = node.open("t")
    node.round()
    for job, error in zip(stream.take(), errors, strict=True):
        node.fail(job, error, final=True)
    stored = sorted({rig.job(job_id).error for job_id in ids})

    def check():
        found = tally.list_errors(rig.store, Selection(group="g")).errors
        assert sorted((g.example_error, g.count) for g in found) == [(e, 10) for e in stored]
        assert tally.count_jobs(rig.store, Selection(group="g")).count == 40
        assert listed(rig, group="g") == ids[::-1]

    check()
    monkeypatch.setattr("inturn._stores.mysql.session.LONGEST_JOINED", 1000)
    check()
    monkeypatch.setattr("inturn._stores.mysql.packets._MOST_BATCH_BYTES", 60)
    check()


@pytest.mark.databases("sqlite")
def test_a_cancel_takes_a_retried_job_before_the_line_that_it_is_about_to_join(
    rig, node, monkeypatch
):
    monkeypatch.setattr(bulk, "BATCH", 1)
    rig.declare("t")
    retried, *_ = (rig.enqueue("t", "a") for _ in range(3))
    node.round()
    act.cancel_job(rig.store, "ops", retried)
    act.retry_job(rig.store, "ops", retried)
    states = set()

    def admit(done, total):
        node.round()
        states.update(rig.states(retried))

    bulk.change_many(rig.store, "ops", "cancel", Selection(object="a"), progress=admit)
    assert states == {"cancelled"}
