"""The promises hold under seeded faults, and the simulation notices when they are broken."""

import logging
import os
from collections import Counter

import pytest

from inturn._core import batching
from inturn._core.leases import Contact
from inturn._core.lines import Lines
from inturn._core.rates import Rate
from inturn._core.reports import Outcome
from inturn._core.round import admit, attempts, batches, debounce, failure_jobs, giving_up, settle
from inturn._core.trouble import Trouble
from inturn._node import patrol
from inturn._stores.sqlite.sql import SqliteSql
from tests.simulation import forcing, policy, progress, schedules
from tests.simulation.promises import Broken
from tests.simulation.world import World

pytestmark = pytest.mark.databases("sqlite")
SEEDS, SEEDS_A_TEST = int(os.environ.get("INTURN_TEST_SEEDS", "100")), 50
SITUATIONS = {
    *("parked", "scheduled", "waiting", "retrying", "held"),
    *("completed", "failed", "cancelled", "duplicate"),
    *("ACCEPTED", "REPEATED", "STALE", "taken back", "failed push", "given back unpushed"),
    *("max_active reached", "rate reached", "object_rate reached"),
    *("tenant_max_active reached", "inherited"),
    *("hint", "healed", "healed lost rows", "failed alone"),
    *("a waiter joined a batch", "stepped back", "batch taken back"),
    "batch committed by its handler",
    *("cancelled as a dependent", "callback after a member that was reported"),
    *forcing.SITUATIONS,
    *policy.SITUATIONS,
    *progress.SITUATIONS,
    *schedules.SITUATIONS,
}


@pytest.fixture(autouse=True)
def quiet(caplog):
    caplog.set_level(logging.CRITICAL, "inturn")


def run(seeds):
    seen = Counter()
    for seed in seeds:
        try:
            seen += World(seed).run().promises.seen
        except Exception as error:
            error.add_note(f"Replay it with: python -m tests.simulation.world {seed}")
            raise
    return seen


@pytest.mark.parametrize("first", range(0, SEEDS, SEEDS_A_TEST))
def test_the_promises_hold_and_everything_finishes(first):
    assert set(run(range(first, first + SEEDS_A_TEST))) >= SITUATIONS


def test_a_seed_replays_exactly_in_another_process(processes):
    child = processes.python("-m", "tests.simulation.world", "7", env={"PYTHONHASHSEED": "1"})
    trace = [" ".join(map(str, event)) for event in World(7).run().trace]
    assert child.wait(120) == 0
    assert len(trace) > 50
    assert child.log.splitlines() == trace


def unfenced(job, report):
    return Outcome.REPEATED if job.node is None else Outcome.ACCEPTED


def ready_at_the_first_lock(journal, heirs, jobs):
    for job in {job_id: jobs[job_id] for job_id in heirs}.values():
        job.missing, job.state = 0, "waiting"
        journal.move(job, "lock")


def rewritten(name, old, new):
    statement = getattr(SqliteSql, name)
    assert old in statement
    return SqliteSql, name, statement.replace(old, new)


def joins_by_one_line(batch, job, lines):
    return may_join(batch, job, job.missing)


def ends_but_for_one(journal, jobs, *rest):
    return apply_to_batch(journal, jobs[:-1] or jobs, *rest)


def taken_back_unfenced(settler, *arguments):
    activations = [(job, job.activation) for job in settler._held.jobs.values()]
    others = take_back(settler, *arguments)
    for job, activation in activations:
        job.activation = activation
    return others


take_back = settle._Settler.take_back
hand_over, may_join = Lines.hand_over, batching._Batch._may_join
apply_to_batch = batches.apply_report
SABOTAGE = {
    "the last in line inherits": (
        rewritten("READ_FIRST_WAITERS", "min(", "max("),
        "hand|one|in turn",
    ),
    "nobody inherits": ((Lines, "hand_over", lambda self, _: hand_over(self, [])), "hand-over"),
    "one lock is enough": ((admit, "inherit", ready_at_the_first_lock), "one at|in turn"),
    "reports are not fenced": ((attempts, "judge", unfenced), "fenced"),
    "a handler's commit is not fenced": (
        rewritten("COMPLETE_IN_HANDLER", "activation = ?", "activation >= ?"),
        "fenced",
    ),
    "no grace after an outage": ((Contact, "grace_until", lambda *_: 0), "a live lease"),
    "active jobs are not counted": (rewritten("COUNT_ACTIVE", "count(*)", "count(*) / 2"), "max_"),
    "tenants are not counted": (rewritten("READ_ACTIVE_TENANTS", "tenant", "0"), "tenant_max_"),
    "the lowest priority is inherited": (
        rewritten("READ_BEST_RANKS", "BY sort_rank", "BY sort_rank DESC"),
        "priority",
    ),
    "nothing is mended": ((patrol, "sweep", lambda _: iter(())), "everything finishes"),
    "no job is blamed": ((Trouble, "failed", lambda *_: None), "everything finishes"),
    "starts are free": ((Rate, "spend", lambda *_: 0), "rate|object_rate"),
    "one line is enough to join a batch": (
        (batching._Batch, "_may_join", joins_by_one_line),
        "one at|in turn",
    ),
    "a batch's report misses a job": ((batches, "apply_report", ends_but_for_one), "a batch ends"),
    "a job that has started is replaced": (
        (debounce, "_is_pending", lambda job, run: job and job.state in ("ready", "waiting")),
        "a job that has started",
    ),
    "a key is put off for ever": ((debounce, "_may_go_on", lambda *_: True), "max_debounce"),
    "no job gives up": ((giving_up, "is_too_late", lambda *_: False), "give_up_after"),
    "failure jobs make others": (
        (failure_jobs, "_is_failure_job", lambda _: False),
        "one failure job",
    ),
    "a forced command fences nothing": (
        (settle._Settler, "take_back", taken_back_unfenced),
        "forced: fenced",
    ),
    "pauses are not read": (rewritten("READ_FLOWS", "paused", "0"), "pause"),
}
# Few seeds show these, so one that did is tried first. That only saves time.
LIKELY_SEEDS = {
    "no grace after an outage": 17,
    "active jobs are not counted": 26,
    "tenants are not counted": 4,
    "nothing is mended": 4,
    "no job is blamed": 6,
    "one line is enough to join a batch": 6,
    "a job that has started is replaced": 52,
    "a key is put off for ever": 3,
    "no job gives up": 5,
    "a forced command fences nothing": 8,
}


@pytest.mark.parametrize("name", SABOTAGE)
def test_it_notices_when(name, monkeypatch):
    patch, promise = SABOTAGE[name]
    monkeypatch.setattr(*patch)
    with pytest.raises(Broken, match=f"^({promise})"):
        run(sorted(range(200), key=lambda seed: seed != LIKELY_SEEDS.get(name)))
