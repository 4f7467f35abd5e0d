"""What reports, timers and commands do to jobs."""

from random import Random

import pytest

from inturn._core import hints
from inturn._core.commands import Command
from inturn._core.leases import REMOTE_GRACE_MS, Contact
from inturn._core.reports import Kind, Outcome
from inturn._core.round.attempts import MAX_BACKOFF_MS, backoff_ms
from inturn._core.templates import digest
from inturn._core.transitions import CANCELLED, EXPIRED, ROLLED_BACK
from tests.core.facts import (
    NODE,
    NOW,
    catalog_of,
    declared,
    held,
    lock,
    new,
    report,
    request,
    settle_jobs,
    stored,
)


def reported(job, kind, facts=None, **fields):
    """Settle one report, and return its verdict and the round's changes."""
    settlement, journal = settle_jobs(request(report(job, kind, **fields)), facts or held(job))
    [(_, verdict)] = settlement.verdicts
    return verdict, journal.changes


def fire(job, **asked):
    return settle_jobs(request(**asked), held(job), timers=[job])[1].changes


def command(job, verb, **fields):
    """Apply one command, and return whether it applied and the round's changes."""
    settlement, journal = settle_jobs(
        request(commands={job.id: Command(verb, **fields)}), held(job)
    )
    return settlement.commands[job.id].applied, journal.changes


# Reports


@pytest.mark.parametrize("by_the_store", [True, False])
def test_a_completion_ends_its_job_whether_or_not_the_store_has_written_it(by_the_store):
    pushed, row = (stored(1, "active", "x", error="It failed before.") for _ in range(2))
    locks = [lock("x", 1)]
    facts = held(completed=[1], locks=locks) if by_the_store else held(row, locks=locks)
    asked = request(report(pushed, Kind.COMPLETE, result="42"), pushed=[pushed])
    settlement, journal = settle_jobs(asked, facts)
    journal.lines.hand_over([])

    job = journal.changes.ended[1]
    assert (job.state, job.result, job.error, job.node) == ("completed", "42", None, None)
    assert journal.lines.changes().freed == [digest("x")]
    assert [verdict.outcome for _, verdict in settlement.verdicts] == [Outcome.ACCEPTED]
    assert [end.state for end in settlement.attempt_ends] == ["completed"]
    assert pushed.state == "active"  # The commit may yet fail, so the node's record is unchanged.


@pytest.mark.parametrize(
    ("before", "says", "fields", "state", "attempt", "history"),
    [
        ({}, Kind.FAIL, {}, "retrying", 1, ["failed"]),
        ({}, Kind.FAIL, {"delay_ms": 0}, "ready", 1, ["failed"]),
        ({}, Kind.FAIL, {"final": True}, "failed", 1, ["failed"]),
        ({}, Kind.FAIL, {"retries": 0}, "failed", 1, ["failed"]),
        ({"attempt": 2}, Kind.FAIL, {}, "failed", 2, ["failed"]),
        ({"attempt": 2}, Kind.FAIL, {"retries": 1}, "retrying", 2, ["failed"]),
        ({"type": "b"}, Kind.FAIL, {"final": True}, "held", 1, ["failed"]),
        ({}, Kind.YIELD, {}, "ready", 0, []),
        ({}, Kind.YIELD, {"delay_ms": 5}, "retrying", 0, []),
        ({}, Kind.LOSE, {}, "ready", 0, ["lost"]),
        ({"lost": 3}, Kind.LOSE, {}, "ready", 0, ["lost"]),
        ({"lost": 4}, Kind.LOSE, {}, "failed", 1, ["lost"]),
        ({"cancelling": 1}, Kind.COMPLETE, {}, "completed", 1, []),
        ({"cancelling": 1}, Kind.FAIL, {}, "cancelled", 1, ["cancelled"]),
        ({"cancelling": 1}, Kind.YIELD, {}, "cancelled", 1, ["cancelled"]),
        ({"cancelling": 1}, Kind.LOSE, {}, "cancelled", 1, ["lost"]),
    ],
)
def test_how_an_attempt_ends(before, says, fields, state, attempt, history):
    job = stored(1, "active", **before)
    verdict, changes = reported(job, says, **fields)
    assert (verdict.outcome, verdict.state) == (Outcome.ACCEPTED, state)
    assert (job.state, job.attempt) == (state, attempt)
    assert [(each.outcome, each.activation) for each in changes.attempts] == [
        (h, 1) for h in history
    ]
    assert job.activation == (2 if says is Kind.LOSE else 1)


@pytest.mark.parametrize(("job_type", "keeps"), [("a", False), ("b", True)])
def test_a_job_that_fails_for_good_keeps_its_lock_only_if_its_type_holds(job_type, keeps):
    job = stored(1, "active", "x", type=job_type)
    asked = request(report(job, Kind.FAIL, final=True))
    _, journal = settle_jobs(asked, held(job, locks=[lock("x", 1)]))
    journal.lines.hand_over([])
    assert journal.lines.changes().freed == ([] if keeps else [digest("x")])


def test_an_error_is_stored_as_text_that_every_database_takes():
    job = stored(1, "active")
    _, changes = reported(job, Kind.FAIL, error="a\0b" + "c" * 5000, traceback="\ud800")
    assert job.error.startswith("a\\x00b") and len(job.error) < 2100
    assert changes.attempts[0].traceback == "\\ud800"


def test_the_back_off_doubles_up_to_an_hour_with_a_quarter_of_jitter():
    rng = Random(0)
    for backoff, attempt, least in [
        (1000, 1, 1000),
        (1000, 4, 8000),
        (1000, 10**6, MAX_BACKOFF_MS),
        (2 * MAX_BACKOFF_MS, 3, 2 * MAX_BACKOFF_MS),
    ]:
        waits = [backoff_ms(declared("a", backoff_ms=backoff), attempt, rng) for _ in range(50)]
        assert least <= min(waits) < max(waits) <= least * 1.25


def test_a_handlers_own_completion_counts_only_if_it_was_committed():
    committed, rolled_back = stored(1, "completed", node=NODE), stored(2, "active")
    assert list(reported(committed, Kind.COMMITTED)[1].ended) == [1]
    reported(rolled_back, Kind.COMMITTED)
    assert (rolled_back.state, rolled_back.error) == ("retrying", ROLLED_BACK)


def test_a_failure_after_the_handlers_commit_leaves_the_job_completed():
    job = stored(1, "completed", node=NODE)
    verdict, changes = reported(job, Kind.FAIL, error="It broke afterwards.")
    assert (verdict.state, job.error, changes.attempts) == ("completed", None, [])


def test_an_extension_moves_only_a_deadline_that_there_is():
    remote, local = stored(1, "active", wake_at=NOW - 1), stored(2, "active")
    for job in (remote, local):
        assert reported(job, Kind.EXTEND, delay_ms=500)[0].state == "active"
    assert (remote.wake_at, local.wake_at) == (NOW + 500, None)


@pytest.mark.parametrize(
    ("fields", "stopping"),
    [
        ({"started_at": NOW - 99}, False),
        ({"started_at": NOW - 100}, True),
        ({"cancelling": 1}, True),
    ],
)
def test_a_verdict_says_when_the_worker_should_stop(fields, stopping):
    job = stored(1, "active", **fields)
    facts = held(job, catalog=catalog_of(declared("a", timeout_ms=100)))
    assert reported(job, Kind.EXTEND, facts)[0].stopping is stopping


def test_a_report_that_is_stale_repeated_or_for_no_job_changes_nothing():
    active, settled = stored(1, "active", activation=3), stored(2, "retrying", activation=1)
    for (verdict, changes), outcome in [
        (reported(active, Kind.COMPLETE, activation=1), Outcome.STALE),
        (reported(settled, Kind.COMPLETE), Outcome.REPEATED),
        (reported(stored(3, "active"), Kind.COMPLETE, held()), Outcome.UNKNOWN),
    ]:
        assert verdict.outcome is outcome
        assert not any(map(changes.touches, (1, 2, 3)))


def test_what_concerns_a_job_that_is_locked_elsewhere_is_left_for_another_round():
    job, gone = stored(1, "active"), 2
    asked = request(report(job, Kind.FAIL), commands=dict.fromkeys([1, gone], Command("cancel")))
    settlement, _ = settle_jobs(asked, held(), locked_elsewhere=[job])
    assert (settlement.deferred, settlement.verdicts) == (list(asked.reports), [])
    assert settlement.commands == {gone: (False, None)}


def test_the_node_that_pushed_a_job_is_told_if_another_settles_it():
    assert reported(stored(1, "active", node=3), Kind.COMPLETE)[1].hints == {hints.watch(3)}
    assert reported(stored(1, "active"), Kind.COMPLETE)[1].hints == set()


# Timers


@pytest.mark.parametrize(
    ("state", "fields", "after"),
    [
        ("retrying", {}, "ready"),
        ("waiting", {}, "ready"),
        ("waiting", {"expires_at": NOW + 1}, "ready"),
        ("waiting", {"expires_at": NOW}, "cancelled"),
        ("ready", {"expires_at": NOW}, "cancelled"),
        ("parked", {"expires_at": NOW}, "cancelled"),
        ("active", {}, "ready"),
        ("completed", {"node": NODE}, "completed"),
    ],
)
def test_what_a_timer_means_follows_from_the_state(state, fields, after):
    early, job = (stored(1, state, wake_at=at, **fields) for at in (NOW + 1, NOW))
    assert not fire(early).touches(1)
    assert fire(job).touches(1)
    assert (job.state, job.node, job.lost) == (after, None, state == "active")
    assert job.error == (EXPIRED if after == "cancelled" else None)


def test_a_remote_worker_gets_time_to_renew_after_the_node_was_out_of_contact():
    job = stored(1, "active", wake_at=NOW)
    fire(job, contact=Contact(since=NOW - 1, until=NOW + 5000))
    assert (job.state, job.wake_at) == ("active", NOW - 1 + REMOTE_GRACE_MS)


def test_an_extension_beats_the_timer_that_is_due_in_the_same_round():
    job = stored(1, "active", wake_at=NOW)
    settle_jobs(request(report(job, Kind.EXTEND, delay_ms=500)), held(job), timers=[job])
    assert (job.state, job.wake_at) == ("active", NOW + 500)


# Commands


def test_a_cancel_ends_a_job_at_once_unless_a_worker_has_it():
    waiting, active, fresh = stored(1, "waiting"), stored(2, "active"), new(3, "b")
    assert command(waiting, "cancel")[0] and (waiting.state, waiting.error) == (
        "cancelled",
        CANCELLED,
    )
    assert command(fresh, "cancel")[0] and (fresh.state, fresh.type) == ("cancelled", "b")
    assert command(active, "cancel")[1].hints == {hints.watch(NODE)}
    assert (active.state, active.cancelling) == ("active", 1)


@pytest.mark.parametrize(
    ("state", "after", "attempt"),
    [("retrying", "ready", 2), ("held", "ready", 0), ("failed", "scheduled", 0)],
)
def test_a_retried_job_keeps_its_place_or_is_admitted_again(state, after, attempt):
    job = stored(1, state, attempt=2)
    applied, changes = command(job, "retry")
    assert (applied, job.state, job.attempt) == (True, after, attempt)
    assert (job.wake_at, changes.hints) == (
        (NOW, {hints.NEW}) if state == "failed" else (None, set())
    )


@pytest.mark.parametrize(
    ("state", "after", "most"),
    [("active", "active", 4), ("ready", "ready", 5), ("held", "ready", 3)],
)
def test_setting_retries_counts_the_running_attempt_and_revives_a_spent_job(state, after, most):
    job = stored(1, state, attempt=2)
    command(job, "set_retries", retries=3)
    assert (job.state, job.max_attempts) == (after, most)


def test_a_resume_wakes_a_job_that_has_all_its_locks():
    job = stored(1, "waiting", wake_at=NOW + 60_000)
    command(job, "resume")
    assert (job.state, job.wake_at) == ("ready", None)


@pytest.mark.parametrize(
    ("job", "verb", "fields"),
    [
        (stored(1, "completed"), "cancel", {}),
        (stored(1, "active"), "retry", {}),
        (stored(1, "duplicate"), "retry", {}),
        (stored(1, "waiting", missing=1), "resume", {}),
        (stored(1, "cancelled"), "set_retries", {}),
        (stored(1, "ready"), "cancel", {"only_if": lambda job: job.state == "waiting"}),
    ],
)
def test_a_command_that_does_not_apply_changes_nothing(job, verb, fields):
    applied, changes = command(job, verb, **fields)
    assert not applied and not changes.touches(1)


def test_a_cancel_of_many_spares_the_jobs_ahead_of_one_that_is_locked_until_it_can_be_had():
    """Job 4 would otherwise get its locks, and could start before the next try."""
    locked, apart = stored(4, "waiting", "x", missing=1), stored(3, "ready", "z")
    ahead, root = stored(2, "waiting", "x", "y", missing=1), stored(1, "ready", "y")
    facts = held(root, ahead, apart, locks=[lock("x", 2, 1), lock("y", 1, 1), lock("z", 3)])
    asked = request(commands=dict.fromkeys([4, 3, 2, 1], Command("cancel")))
    settlement, _ = settle_jobs(asked, facts, locked_elsewhere=[locked])
    assert list(settlement.commands) == [3]
    assert [job.state for job in (root, ahead, apart)] == ["ready", "waiting", "cancelled"]
