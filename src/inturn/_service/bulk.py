"""Retries or cancels many jobs, in batches small enough to hold up no node."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal

import msgspec

from inturn._core.commands import Command
from inturn._core.errors import ConfigurationError
from inturn._core.job import STATES, Job
from inturn._core.limits import MAX_ID
from inturn._core.transitions import allows
from inturn._inspect.view import chunks
from inturn._inspect.words import counted
from inturn._service.act import Record, command_jobs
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
    progress: Callable[[int, int], object] = lambda done, total: None,
    before: int = MAX_ID,
    spared: Collection[int] = (),
) -> BulkResult:
    """Act on the jobs below an id that match now, each once, even if it fails again meanwhile."""
    states, counts = states_for(verb, selection), Counter[str]()

    def keys() -> Iterator[Pair]:
        for job in selection.scan(store, states, before):
            if job.id not in spared:
                counts[job.state] += 1
                yield sort_key(verb, job)

    with sorted_pairs(keys()) as ordered:
        result = BulkResult(counts.total(), 0, in_order(counts), dry_run)
        if not dry_run:
            ids, total = (abs(job_id) for _, job_id in ordered), result.matched
            record = record_of(actor, verb, total, selection)
            result.changed = change_in_order(
                store, verb, states, ids, record, lambda done: progress(done, total)
            )
    return result


def sort_key(verb: Verb, job: Job) -> Pair:
    """Retried jobs rejoin their lines by id. Cancelling goes from the back of each line.

    From the front, it would hand the lock to a job of the next batch.
    """
    return (0, job.id) if verb == "retry" else (-(job.turn or MAX_ID), -job.id)


def record_of(actor: str, verb: Verb, jobs: int, selection: Selection) -> Record:
    return Record(actor, verb, f"{counted(jobs, 'job')} with {selection.describe()}")


def change_in_order(
    store: Store,
    verb: Verb,
    states: Collection[str],
    ids: Iterable[int],
    record: Record | None,
    progress: Callable[[int], object] = lambda done: None,
) -> int:
    """Act on those of the jobs that are still in one of the states, and count them."""
    command = Command(verb, only_if=lambda job: job.state in states)
    done = changed = 0
    for batch in chunks(ids, BATCH):
        # The record commits with the first change, so that a run that is cut short has one too.
        results = command_jobs(store, batch, command, None if changed else record)
        changed += sum(applied for applied, _ in results.values())
        progress(done := done + len(batch))
    return changed


def states_for(verb: Verb, selection: Selection) -> Collection[str]:
    """The states of the jobs to act on. It refuses a selection that the verb cannot take."""
    if selection == EVERY_JOB:
        *others, last = (field.name for field in CRITERIA)
        raise ConfigurationError(f"Say which jobs to {verb}: by {', '.join(others)} or {last}.")
    state = selection.state
    if state is not None and state not in _APPLIES_TO[verb]:
        raise ConfigurationError(
            f"Cannot {verb} {state} jobs, only those that are: {', '.join(_APPLIES_TO[verb])}."
        )
    return (state,) if state else _BY_DEFAULT[verb]
