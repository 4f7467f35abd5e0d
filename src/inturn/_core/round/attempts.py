"""What a worker's report does to its job."""

from random import Random

from msgspec.structs import replace

from inturn._core.catalog import Catalog, Declaration
from inturn._core.job import LOSSES_BEFORE_FAILURE, Attempt, Job
from inturn._core.limits import MAX_ERROR_CHARS, MAX_INT32, MAX_TRACEBACK_CHARS, storable
from inturn._core.reports import Kind, Outcome, Report
from inturn._core.round import giving_up
from inturn._core.round.journal import Journal
from inturn._core.transitions import CANCELLED, ROLLED_BACK

MAX_BACKOFF_MS = 3_600_000


def judge(job: Job, report: Report) -> Outcome:
    """Decide whether a report counts. This is the fence that keeps a stale worker out.

    It matches the activation and not the worker, because a worker can get one job twice. The
    deadline plays no part: a late report counts until the job has been taken back.
    """
    if job.activation != report.activation:
        return Outcome.STALE
    return Outcome.REPEATED if job.node is None else Outcome.ACCEPTED


def apply_report(journal: Journal, job: Job, report: Report, catalog: Catalog, rng: Random) -> None:
    """Apply a report that `judge` has accepted."""
    if job.state == "completed":  # The handler has completed it in its own transaction.
        journal.move(job, "complete")
        return
    job.state = "active"  # A leased job is active, even if somebody has edited its state by hand.
    if report.kind is Kind.COMPLETE:
        job.result, job.error = report.result, None
        journal.move(job, "complete")
    elif report.kind is Kind.EXTEND:
        if job.wake_at is not None:  # A job under its node's lease has no deadline to move.
            job.wake_at = journal.now + (report.delay_ms or 0)
        journal.amend(job)
    else:
        end_unfinished(journal, job, report, catalog.rules(job.type, job.version), rng)


def backoff_ms(rules: Declaration, attempt: int, rng: Random) -> int:
    """The wait doubles with each attempt, and has up to a quarter of jitter added.

    A declared cap includes the jitter. The default cap of an hour does not.
    """
    doubled, jitter = rules.backoff_ms << min(attempt - 1, 42), rng.uniform(1, 1.25)
    if rules.max_backoff_ms is not None:
        return min(round(doubled * jitter), rules.max_backoff_ms)
    return round(min(doubled, max(MAX_BACKOFF_MS, rules.backoff_ms)) * jitter)


def end_unfinished(
    journal: Journal, job: Job, report: Report, rules: Declaration, rng: Random
) -> None:
    """End an attempt that failed, gave its job back or lost its lease."""
    lost = report.kind is Kind.LOSE
    if report.retries is not None:
        job.max_attempts = min(job.attempt + max(0, report.retries), MAX_INT32)
    if report.unstarted:
        _undo_start(journal, job)
        return
    if report.kind is Kind.YIELD and not job.cancelling:
        job.attempt -= 1
        _run_again(journal, job, rules, report.delay_ms, job.error)
        return

    attempt = _attempt_of(job, report, journal.now)
    journal.changes.attempts.append(attempt)
    if lost:
        job.activation += 1  # From here on, the old worker's reports are refused.
        if job.waits_for == "slot":  # It may never have run. From now on it is not reserved.
            job.batch_limit = 1
        else:
            job.lost += 1
    if job.cancelling:
        job.error = CANCELLED
        journal.move(job, "cancel")
    elif lost and job.lost < LOSSES_BEFORE_FAILURE:
        job.attempt -= 1
        if job.waits_for == "slot":  # The time to give up does not count from such a start.
            rules = replace(rules, give_up_after_ms=None)
        _run_again(journal, job, rules, None, attempt.error)
    else:
        job.error = attempt.error or "The worker gave no reason."
        if lost or report.final or job.attempt >= (job.max_attempts or rules.max_attempts):
            journal.move(job, "hold" if rules.on_failure == "hold" else "fail")
        elif report.delay_ms is not None:
            _run_again(journal, job, rules, report.delay_ms, job.error)
        else:
            _run_again(journal, job, rules, backoff_ms(rules, job.attempt, rng), job.error)


def _undo_start(journal: Journal, job: Job) -> None:
    job.attempt -= 1
    if not job.attempt:
        job.started_at = job.worker = None
    job.error = CANCELLED if job.cancelling else job.error
    journal.move(job, "cancel" if job.cancelling else "give back")


def _attempt_of(job: Job, report: Report, now: int) -> Attempt:
    """The entry for the job's history."""
    error = ROLLED_BACK if report.kind is Kind.COMMITTED else report.error
    attempt = Attempt(
        job_id=job.id,
        activation=job.activation,
        attempt=job.attempt,
        outcome="cancelled" if job.cancelling else "failed",
        worker=job.worker,
        started_at=job.started_at,
        ended_at=now,
        error=None if error is None else storable(error, MAX_ERROR_CHARS),
        traceback=report.traceback and storable(report.traceback, MAX_TRACEBACK_CHARS),
    )
    if report.kind is Kind.LOSE:
        attempt.outcome, attempt.error = "lost", "The worker's lease ran out."
        if (losses := job.lost + 1) >= LOSSES_BEFORE_FAILURE:
            attempt.error = f"worker died: the job's lease was lost {losses} times."
    return attempt


def _run_again(
    journal: Journal, job: Job, rules: Declaration, delay_ms: int | None, last_error: str | None
) -> None:
    is_too_late = giving_up.is_too_late(job, rules, journal.now + (delay_ms or 0))
    if is_too_late and giving_up.give_up(journal, job, rules, last_error):
        return
    if job.missing > 0:  # It ran in a batch, behind other jobs.
        journal.move(job, "step back")
    elif delay_ms:
        journal.move(job, "back off", wake_at=journal.now + delay_ms)
    else:
        journal.move(job, "give back")
