"""Dependents in great numbers, behind backlogs, and with ids that are not in commit order."""

import itertools
import json

import pytest

from inturn._core.budget import Budget
from inturn._core.reports import Kind, Report
from inturn._core.trouble import Trouble
from inturn._node import pruning
from inturn._node.pruning import prune
from inturn._stores.common.links import SqlLinks


@pytest.fixture(autouse=True)
def declared(rig):
    rig.declare("step", max_attempts=1, keep_completed=1, keep_failed=1)
    rig.declare("next", max_attempts=1)


def settle(node, most=30):
    """Run the rounds that follow at once, and return how many they were."""
    for rounds in range(most):
        if node.engine.step():
            return rounds
    pytest.fail(f"The node is still busy after {most} rounds.")


def end_all(node, jobs, kind=Kind.COMPLETE):
    for job in jobs:
        node.engine.inbox.submit(Report(job.id, job.number, kind))
    return settle(node)


def unused_ids(rig, count):
    """These are as the ids of a transaction that has not committed."""
    ids = rig.insert(*[{"format": "step"}] * count)
    rig.rows("DELETE FROM inturn_jobs WHERE id >= ?", ids[0])
    return ids


def commit_late(rig, job_id, **envelope):
    override = "OVERRIDING SYSTEM VALUE" if rig.url.startswith("postgresql") else ""
    statement = f"INSERT INTO inturn_jobs (id, envelope) {override} VALUES (?, ?)"
    rig.rows(statement, job_id, json.dumps(envelope))


def stored_ids(rig):
    return [job_id for (job_id,) in rig.rows("SELECT id FROM inturn_jobs ORDER BY id")]


@pytest.mark.parametrize("appears", [False, True])
def test_many_jobs_that_await_an_unseen_id_hold_up_no_other(rig, node, monkeypatch, appears):
    monkeypatch.setattr(Trouble, "budget", lambda *_: Budget(arrivals=5))
    [unseen] = unused_ids(rig, 1)
    waiters = rig.insert(*[{"format": "next", "depends_on": unseen}] * 12)
    node.round(3)
    node.patrol()
    rig.advance(0.01)
    other = rig.enqueue("next")
    node.round(5)
    assert rig.states(other, *waiters) == ["ready"] + ["scheduled"] * 12

    if appears:
        commit_late(rig, unseen, format="step", expires_at=1)
    rig.advance(2 if appears else 60)
    node.round(5)
    assert rig.states(*waiters) == ["cancelled" if appears else "failed"] * 12


@pytest.mark.parametrize("width", [1, 3])
def test_a_failure_cancels_a_chain_of_groups_in_a_few_rounds(rig, node, width):
    stream = node.open("step")
    first = rig.enqueue("step", group="0")
    stages = [{"format": "next", "group": f"{n + 1}", "depends_on": f"{n}"} for n in range(60)]
    ids = rig.insert(*[stage for stage in stages for _ in range(width)])
    settle(node)
    assert end_all(node, stream.take(), Kind.FAIL) < 8
    assert rig.rows("SELECT count(*) FROM inturn_jobs WHERE state = 'cancelled'") == [(len(ids),)]
    assert rig.job(ids[0]).error.startswith(f"Job {first} of the group '0'")
    assert rig.job(ids[-1]).error.startswith(f"Job {ids[-2 * width]} of the group '59'")


def test_a_member_that_is_cancelled_with_its_chain_does_not_end_its_group(rig, node):
    stream = node.open("step")
    root = rig.enqueue("step")
    second = rig.enqueue("next", depends_on=root)
    slow = rig.enqueue("next", group="g")
    last = rig.enqueue("next", group="g", depends_on=second)
    callbacks = [rig.enqueue("next", depends_on="g", even_if_failed=b) for b in (False, True)]
    settle(node)
    end_all(node, stream.take(), Kind.FAIL)
    assert rig.states(slow, last, *callbacks) == ["ready", "cancelled", "scheduled", "scheduled"]
    stream = node.open("next")
    settle(node)
    end_all(node, stream.take())
    assert rig.states(*callbacks) == ["cancelled", "active"]


@pytest.mark.parametrize("by_group", [False, True])
def test_a_duplicate_of_a_later_dependent_is_no_cycle(rig, node, by_group):
    """Two producers enqueue the same chain, and the one with the lower ids commits last."""
    stream = node.open("step", "next")
    twin, waiter = unused_ids(rig, 2)
    root = rig.enqueue("step")
    first = rig.enqueue("next", dedupe_key="k", depends_on=root)
    node.round()
    commit_late(rig, twin, format="next", dedupe_key="k", group="g")
    commit_late(rig, waiter, format="next", depends_on="g" if by_group else twin)
    node.round(3)
    assert rig.states(twin, waiter, first) == ["duplicate", "scheduled", "scheduled"]
    for job_id in (root, first, waiter):
        assert stream.ids == [job_id]
        end_all(node, stream.take())


@pytest.mark.parametrize("length", [0, 1, 3])
def test_a_cycle_through_a_duplicate_fails_and_is_pruned(rig, node, length):
    ids = unused_ids(rig, 2 + length)
    commit_late(rig, ids[-1], format="step", dedupe_key="k", depends_on=ids[-2])
    node.round()
    commit_late(rig, ids[0], format="step", dedupe_key="k")
    for job_id in ids[1:-1]:
        commit_late(rig, job_id, format="step", depends_on=job_id - 1)
    node.round(5)
    assert rig.states(*ids) == ["duplicate", "failed"] + ["cancelled"] * length
    assert "would make a cycle" in rig.job(ids[1]).error
    rig.advance(400 * 86_400)
    list(prune(rig.store))
    assert stored_ids(rig) == []


def test_members_are_kept_for_a_callback_that_is_still_behind_a_backlog(rig, node, monkeypatch):
    stream = node.open("step")
    old = rig.enqueue("step", group="earlier")
    node.round()
    end_all(node, stream.take())
    rig.advance(5)

    monkeypatch.setattr(Trouble, "budget", lambda *_: Budget(arrivals=2))
    members = rig.insert(*[{"format": "step", "group": "g"}] * 8)
    callback = rig.enqueue("next", depends_on="g")
    node.round()
    failing, completing = stream.take()
    node.fail(failing)
    node.complete(completing)
    assert rig.states(old, *members[:2], callback) == ["completed", "failed", "completed", "new"]
    rig.advance(5)
    list(prune(rig.store))
    assert stored_ids(rig) == [*members, callback]

    node.round(3)
    end_all(node, stream.take())
    assert rig.states(callback) == ["cancelled"]


def test_pruning_asks_nothing_about_each_job_where_none_has_a_link(rig, node, monkeypatch):
    stream = node.open("step")
    rig.enqueue("step")
    node.round()
    end_all(node, stream.take())
    rig.advance(5)
    monkeypatch.delattr(SqlLinks, "links_of")
    monkeypatch.delattr(SqlLinks, "dependents")
    list(prune(rig.store))
    assert stored_ids(rig) == []


@pytest.mark.databases("sqlite")
def test_jobs_that_must_be_kept_are_seldom_read_again_and_delay_no_pruning(rig, node, monkeypatch):
    monkeypatch.setattr(pruning, "BATCH", 2)
    stream = node.open("step")
    kept = rig.insert(*[{"format": "step", "group": "g"}] * 20)
    kept.append(rig.enqueue("next", depends_on="g"))
    node.round()
    end_all(node, stream.take())
    rig.advance(5)
    seconds = itertools.count()  # Each step takes one.
    passes = pruning.Pruning(rig.store, lambda: next(seconds))

    def steps_of_a_pass():
        return len(list(iter(passes.step, pruning.PASS_S)))

    assert [steps_of_a_pass(), steps_of_a_pass()] == [10, 1]
    rig.insert(*[{"format": "step"}] * 5)
    node.round()
    end_all(node, stream.take())
    rig.advance(5)
    steps_of_a_pass()
    assert stored_ids(rig) == kept

    seconds = itertools.count(1000)
    assert [steps_of_a_pass(), steps_of_a_pass()] == [10, 1]
