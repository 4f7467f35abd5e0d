"""A forced retry or cancel takes an active job back at once, and fences its old activation."""

from contextlib import closing

import pytest

from inturn._core.commands import Command
from inturn._core.errors import Conflict
from inturn._core.leases import Stop
from inturn._core.reports import Outcome
from inturn._inspect.actions import list_actions
from inturn._inspect.jobs import show_job
from inturn._service import act
from inturn._stores import borrowed
from tests.contract.test_batches import complete, complete_in_handler, enqueue, ids, open_batches
from tests.support import operations
from tests.support.databases import connect

TWO_HOURS_MS = 7_200_000


@pytest.fixture(autouse=True)
def declared(rig):
    rig.declare("post", max_size=100, max_attempts=1)


def force(rig, verb, *job_ids):
    results = act.command_each(rig.store, "tester", job_ids, Command(verb, force=True))
    return [results[job_id].job.state for job_id in job_ids if results[job_id].applied]


def test_a_remote_job_runs_again_in_its_place_and_then_is_cancelled(rig, node):
    first, second = enqueue(rig, "x", "x")
    [dependent] = enqueue(rig, "y", depends_on=first)
    stream = node.open("post", capacity=1, timeout_ms=TWO_HOURS_MS)
    node.round()
    with pytest.raises(Conflict, match="force"):
        operations.retry(rig.store, first)
    operations.cancel(rig.store, first)  # The worker never hears of this.

    assert force(rig, "retry", first) == ["ready"]
    node.round(2)
    old, new = stream.take()
    assert (new.id, new.attempt, rig.job(first).lost, new.token > old.token) == (first, 1, 0, True)
    assert node.complete(old).outcome is Outcome.STALE

    assert force(rig, "cancel", first) == ["cancelled"]
    assert node.complete(new).outcome is Outcome.STALE
    node.round()
    assert (stream.ids, rig.states(first, dependent)) == ([second], ["cancelled", "cancelled"])
    assert [each.outcome for each in show_job(rig.store, first).attempts] == ["lost", "cancelled"]
    actions = [each.action for each in list_actions(rig.store, job_id=first)]
    assert actions == ["force-cancel", "force-retry", "cancel"]


def test_a_python_handler_is_told_and_can_no_longer_complete(rig, node):
    [job_id] = enqueue(rig, "x")
    stream = node.open("post", capacity=1)
    node.round()
    [job] = stream.take()
    assert force(rig, "retry", job_id) == ["ready"]
    with closing(connect(rig.url)) as connection:
        steps = borrowed.complete_steps(rig.store, job.id, job.number, None)
        assert not borrowed.run(rig.store, connection, steps)
    node.round(2)
    assert (stream.stops[0], stream.jobs) == ((job_id, Stop.LEASE_LOST), [])  # It keeps its slot.
    assert node.complete(job).outcome is Outcome.STALE
    assert stream.ids == [job_id]


def test_any_job_of_a_batch_takes_all_of_it_back(rig, node):
    a, b, c, d = enqueue(rig, "x", "x", "y", "xy")
    stream = open_batches(node, timeout_ms=TWO_HOURS_MS)
    node.round()
    operations.cancel(rig.store, c)

    assert force(rig, "retry", d, b) == ["waiting", "waiting"]
    assert rig.states(a, c) == ["ready", "cancelled"]
    node.round(2)
    old, new = stream.take()
    assert (ids(new), {job.attempt for job in new.members}) == ([a, b, d], {1})

    assert force(rig, "cancel", b) == ["cancelled"]
    assert not complete_in_handler(rig, new)
    assert {complete(node, batch).outcome for batch in (old, new)} == {Outcome.STALE}
    node.round()
    [last] = stream.take()
    assert complete_in_handler(rig, last)
    assert (ids(last), force(rig, "cancel", a, d)) == ([a, d], [])


@pytest.mark.databases("sqlite")
def test_a_job_whose_batch_has_lost_its_first_job_is_taken_back_alone(rig, node):
    first, second, third = enqueue(rig, "", "", "")
    open_batches(node, timeout_ms=TWO_HOURS_MS)
    node.round()
    rig.rows("DELETE FROM inturn_jobs WHERE id = ?", first)
    assert (force(rig, "cancel", third), rig.states(second)) == (["cancelled"], ["active"])


@pytest.mark.databases("sqlite")
def test_a_first_job_that_was_taken_out_of_its_batch_is_not_taken_back_with_it(rig, node):
    first, second = enqueue(rig, "", "")
    open_batches(node, timeout_ms=TWO_HOURS_MS)
    node.round()
    rig.rows("UPDATE inturn_jobs SET batch = NULL WHERE id = ?", first)
    assert (force(rig, "retry", second), rig.states(first)) == (["ready"], ["active"])
