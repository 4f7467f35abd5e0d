"""How a round orders batches for its free slots, and how it ends one as a whole."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from random import Random

from inturn._core.batching import Order
from inturn._core.budget import Budget
from inturn._core.catalog import Catalog, Declaration, TypeVersion
from inturn._core.dispatch import Delivery
from inturn._core.job import Attempt, Job
from inturn._core.limits import storable
from inturn._core.reports import Kind, Part, Report
from inturn._core.rotation import Allowance
from inturn._core.round import attempts
from inturn._core.round.changes import AttemptEnd
from inturn._core.round.facts import Workers
from inturn._core.round.journal import Journal
from inturn._core.transitions import ROLLED_BACK

_ERROR_CHARS = 200  # So much of a batch's error is kept with each job that backs off.
_TURN = attrgetter("turn")


def orders(
    startable: Iterable[Job],
    workers: Workers,
    catalog: Catalog,
    allowances: Mapping[str, Allowance],
    budget: Budget,
) -> dict[TypeVersion, Order]:
    """An order for each type and version of which a stream with a free slot takes batches."""
    slots, ready = workers.slots, dict[TypeVersion, list[Job]]()
    for job in startable if slots.streams.batched else ():
        if job.id and job.type in slots.streams.batched:
            ready.setdefault((job.type, job.version), []).append(job)
    found = {}
    for key, jobs in ready.items():
        if size := min(slots.batch_size(key), budget.batch_size, catalog.largest_batch(*key)):
            room = sum(slots.room_for(key, budget.starts).values())
            allowance = allowances.get(key[0]) or Allowance(room)
            found[key] = Order(
                catalog.rules(*key),
                workers.memory.rotation.in_order(jobs),
                slots=min(room, allowance.jobs),
                size=size,
                most_jobs=min(budget.starts, allowance.by_rate),
                allowance=allowance,
            )
    return found


def fill(deliveries: Iterable[Delivery], batches: Mapping[int, list[Job]]) -> list[Delivery]:
    """Put its batch in the place of each first job, cut to the size that its stream takes."""
    filled = []
    for job, stream in deliveries:
        size = stream.batch_size((job.type, job.version)) if job.id in batches else 0
        first, *others = sorted(batches[job.id][:size], key=_TURN) if size else [job]
        first.others = others if size else None
        filled.append((first, stream))
    return filled


def apply_report(
    journal: Journal, jobs: Sequence[Job], report: Report, catalog: Catalog, rng: Random
) -> list[AttemptEnd]:
    """Apply an accepted report to all the jobs of its batch, which are in turn order."""
    first, rules = jobs[0], catalog.rules(jobs[0].type, jobs[0].version)
    is_committed = first.state in ("completed", "failed") and first.id == first.batch
    if report.by_position:
        report = _with_ids(report, jobs, rules)
    if is_committed or report.kind is Kind.COMPLETE:
        parts = {} if is_committed else {part.id: part for part in report.parts}
        kinds = [_end_part(journal, job, parts.get(job.id), rules, rng) for job in jobs]
    elif report.kind is Kind.EXTEND or len(jobs) == 1:
        attempts.apply_report(journal, first, report, catalog, rng)
        kinds = [report.kind] if first.node is None else []
    else:
        _send_back(journal, jobs, report, rules, rng)
        kinds = [report.kind] * len(jobs)
    return [AttemptEnd(j, kind, j.state, j is first) for j, kind in zip(jobs, kinds, strict=False)]


def _with_ids(report: Report, jobs: Sequence[Job], rules: Declaration) -> Report:
    """The report as a Python worker would have made it."""
    given = report.parts or [Part(0, 0)] * len(jobs)
    if len(given) != len(jobs):  # A job has left the batch, and nobody knows which part was its.
        return Report(report.id, report.activation, Kind.YIELD)
    # Later jobs must not pass one that is going to be held, so the batch fails as a whole.
    if rules.on_failure == "hold" and (error := next((p.error for p in given if p.error), None)):
        return Report(report.id, report.activation, Kind.FAIL, error=error, final=True)
    pairs = zip(sorted(jobs, key=_TURN), given, strict=True)
    parts = [Part(job.id, job.activation, part.result, part.error) for job, part in pairs]
    return Report(report.id, report.activation, Kind.COMPLETE, parts=parts)


def _end_part(
    journal: Journal, job: Job, part: Part | None, rules: Declaration, rng: Random
) -> Kind:
    if job.state == "failed":  # The handler has committed this, but not the job's history.
        times = job.started_at, journal.now
        attempt = Attempt(
            job.id, job.activation, job.attempt, "failed", job.worker, *times, job.error, None
        )
        journal.changes.attempts.append(attempt)
        journal.end(job, "fail")
        return Kind.FAIL
    if job.state != "completed":
        job.state = "active"  # A leased job is active, even if its state was edited by hand.
        if part is None or (part.error and rules.on_failure == "hold" and job.missing):
            # A job can be held only once it has all its locks.
            report = Report(job.id, job.activation, Kind.YIELD)
        elif part.error:
            report = Report(job.id, job.activation, Kind.FAIL, error=part.error, final=True)
        else:
            job.result, job.error, report = part.result, None, None
        if report:
            attempts.end_unfinished(journal, job, report, rules, rng)
            return report.kind
    journal.end(job, "complete")
    return Kind.COMPLETE


def _send_back(
    journal: Journal, jobs: Sequence[Job], report: Report, rules: Declaration, rng: Random
) -> None:
    """Nobody knows which job is at fault, so none uses an attempt, and the batch gets smaller."""
    delay_ms, limit, error = report.delay_ms, None, None
    if report.kind is Kind.LOSE:
        limit = 1
    # A remote worker that was asked to stop reports a failure, for which no job is to blame.
    elif report.kind is not Kind.YIELD and not any(job.cancelling for job in jobs):
        limit, cause = (len(jobs) + 1) // 2, ROLLED_BACK if report.kind is Kind.COMMITTED else None
        why = storable(cause or report.error or "The worker gave no reason.", _ERROR_CHARS)
        error = f"Its batch of {len(jobs):,} jobs failed: {why}"
        delay_ms = attempts.backoff_ms(rules, 1, rng) if delay_ms is None else delay_ms
    for job in jobs:
        if job.state == "completed":  # Its writes may have been committed, so it must not repeat.
            journal.end(job, "complete")
            continue
        job.state, job.batch_limit = "active", limit or job.batch_limit
        job.error = job.error if job.missing else error or job.error
        given_back = Report(job.id, job.activation, Kind.YIELD, delay_ms=delay_ms)
        attempts.end_unfinished(journal, job, given_back, rules, rng)
        job.activation += report.kind is Kind.LOSE  # The old worker's reports are refused now.
