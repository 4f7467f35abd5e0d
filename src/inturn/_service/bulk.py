"""Retries or cancels many jobs, in batches small enough to hold up no node."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal

import msgspec

from inturn._core.commands import Command, CommandResult
from inturn._core.errors import ConfigurationError
from inturn._core.job import IN_LINE, STATES, Job
from inturn._core.limits import MAX_ID
from inturn._core.transitions import allows
from inturn._inspect.view import chunks, look
from inturn._service.act import SharedRecord, action_of, command_each, command_jobs
from inturn._service.select import CRITERIA, EVERY_JOB, Selection
from inturn._service.spool import Pair, sorted_pairs
from inturn._service.tally import IN_TROUBLE, in_order
from inturn._stores.contract import Store

BATCH = 200
Verb = Literal["retry", "cancel"]
_APPLIES_TO = {
    "retry": tuple(state for state in STATES if allows(state, "retry")),
    "cancel": tuple(state for state in STATES if allows(state, "cancel")),
}
_BY_DEFAULT = {"retry": IN_TROUBLE, "cancel": _APPLIES_TO["cancel"]}
_TAKE_BACK_CANCELLED = Command("cancel", only_if=lambda job: bool(job.cancelling), force=True)


class BulkResult(msgspec.Struct):
    matched: int
    changed: int  # This is lower if some of the jobs changed their state meanwhile.
    states: dict[str, int]  # This counts the jobs that matched, by their states before the change.
    dry_run: bool


def change_many(
    store: Store,
    actor: str,
    verb: Verb,
    selection: Selection,
    *,
    dry_run: bool = False,
    force: bool = False,
    progress: Callable[[int, int], object] = lambda done, total: None,
    before: int = MAX_ID,
    spared: Collection[int] = (),
) -> BulkResult:
    """Act on the jobs below an id that match now, each once, even if it fails again meanwhile."""
    states, counts = states_for(verb, selection, force=force), Counter[str]()
    error: str | None = None

    def keys() -> Iterator[Pair]:
        nonlocal error
        for job in selection.scan(store, states, before):
            if job.id not in spared:
                counts[job.state] += 1
                error = job.error
                yield sort_key(verb, job)

    with sorted_pairs(keys()) as ordered:
        result = BulkResult(counts.total(), 0, in_order(counts), dry_run)
        if not dry_run:
            parts, total = _in_parts(ordered), result.matched
            action = action_of(Command(verb, force=force))
            record = SharedRecord(actor, action, selection.describe(error), total)
            result.changed = change_in_order(
                store, verb, states, parts, record, lambda done: progress(done, total), force=force
            )
    return result


def change_each(
    store: Store, actor: str, verb: Verb, ids: Collection[int], *, force: bool = False
) -> Iterator[tuple[int, CommandResult]]:
    """Act on the jobs with these ids, and yield each one's result once that is committed."""
    store.prepare_to_write()
    with look(store) as view:
        jobs = view.reader.lean_jobs([job_id for job_id in ids if 0 < job_id <= MAX_ID])
    yield from ((job_id, CommandResult(False, None)) for job_id in ids if job_id not in jobs)
    ordered = sorted(jobs, key=lambda job_id: sort_key(verb, jobs[job_id]))
    parts = [[job_id] for job_id in ordered]
    if force:
        # Active jobs go last, since a round takes them back before it looks at any other job.
        # They go together, since a batch that is taken back for one would start again at once.
        active = [job_id for job_id in ordered if jobs[job_id].state == "active"]
        parts = [[job_id for job_id in ordered if jobs[job_id].state != "active"], active]
    for part in parts:
        results = command_each(store, actor, part, Command(verb, force=force))
        yield from ((job_id, results[job_id]) for job_id in part)


def sort_key(verb: Verb, job: Job) -> Pair:
    """Retried jobs rejoin their lines by id. Cancelling goes from the back of each line.

    From the front, it would hand the lock to a job of the next batch. Active jobs are retried last,
    by the time of their start.
    """
    if verb == "retry":
        return job.changed_at if job.state == "active" else 0, job.id
    # A job without a place goes first, whatever turn it had, since it would join at the back.
    return -(job.turn if job.state in IN_LINE else MAX_ID), -job.id


def _in_parts(keys: Iterable[Pair]) -> Iterator[list[int]]:
    """Jobs that started together are retried together, since they may be taken back as a whole."""
    ids, previous = list[int](), 0
    for rank, job_id in keys:
        if len(ids) >= BATCH and not 0 < rank == previous:
            yield ids
            ids = []
        ids.append(abs(job_id))
        previous = rank
    if ids:
        yield ids


def change_in_order(
    store: Store,
    verb: Verb,
    states: Collection[str],
    parts: Iterable[Collection[int]],
    record: SharedRecord,
    progress: Callable[[int], object] = lambda done: None,
    *,
    force: bool = False,
) -> int:
    """Act on those of the jobs that are still in one of the states, and count them."""
    command = Command(verb, only_if=lambda job: job.state in states)
    if force and verb == "retry":
        command = _forced_retry(store, states)
    done, changed, stopping = 0, 0, list[int]()
    for batch in parts:
        results = command_jobs(store, batch, command, record)
        changed += sum(applied for applied, _ in results.values())
        stopping += (j.id for applied, j in results.values() if applied and j and j.cancelling)
        progress(done := done + len(batch))
    # This comes last, since a batch that is taken back starts again with the jobs that it has left.
    for batch in chunks(stopping if force and verb == "cancel" else (), BATCH):
        command_jobs(store, batch, _TAKE_BACK_CANCELLED, None)
    return changed


def _forced_retry(store: Store, states: Collection[str]) -> Command:
    """It spares a job that has started meanwhile, since that run was not selected."""
    with store.read() as reader:
        now = reader.control().now

    def applies(job: Job) -> bool:
        return job.state in states and (job.state != "active" or job.changed_at <= now)

    return Command("retry", only_if=applies, force=True)


def states_for(verb: Verb, selection: Selection, *, force: bool = False) -> Collection[str]:
    """The states of the jobs to act on. It refuses a selection that the verb cannot take."""
    if selection == EVERY_JOB:
        *others, last = (field.name for field in CRITERIA)
        raise ConfigurationError(f"Say which jobs to {verb}: by {', '.join(others)} or {last}.")
    state = selection.state
    if verb == "retry" and force and state in (None, "active"):
        return (state,) if state else (*_BY_DEFAULT[verb], "active")
    if state is not None and state not in _APPLIES_TO[verb]:
        hint = " To take them back from their workers, force the retry." * (state == "active")
        raise ConfigurationError(
            f"Cannot {verb} {state} jobs, only those that are: {', '.join(_APPLIES_TO[verb])}."
            + hint
        )
    return (state,) if state else _BY_DEFAULT[verb]
