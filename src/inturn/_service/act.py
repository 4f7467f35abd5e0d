"""Retries, cancels and pauses. Each commits together with the record of who did it."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from random import Random
from typing import Literal, NamedTuple

from inturn._core.commands import Command, CommandResult
from inturn._core.errors import ConfigurationError, Conflict, DatabaseBusy, job_not_found
from inturn._core.job import State
from inturn._core.limits import MAX_ID, MAX_OBJECT_BYTES, storable, type_name_fault
from inturn._core.reserve import HOLD_IN_ALL_S, HOLD_S
from inturn._core.round.facts import Request
from inturn._core.words import counted
from inturn._inspect.jobs import object_key
from inturn._node.admin import PATIENCE_S, PAUSE_S, administer
from inturn._node.round import run_round
from inturn._stores.contract import AdminTx, Store

KEPT = 10_000  # Only this many of the latest actions stay on record.
FORCE_WARNING = (
    "An active job is taken back at once, though its worker may still be running it. That run can "
    "overlap the next one on the job's objects, and its report will be refused."
)
_MAX_ACTOR_CHARS = 255


class Record(NamedTuple):
    """Who did what to what."""

    actor: str
    action: str
    target: str
    job_id: int | None = None

    def as_stored(self) -> tuple[str, str, str]:
        """The actor, the action and the target, cut to what the table takes."""
        target = storable(self.target, 2 * MAX_OBJECT_BYTES)
        return storable(self.actor, _MAX_ACTOR_CHARS), self.action, target


@dataclass
class SharedRecord:
    """The one record of an action on many jobs. Each of its transactions brings it up to date."""

    actor: str
    action: str
    criteria: str
    total: int  # The action is meant for this many jobs,
    done: int = 0  # and has changed this many.
    id: int = 0  # This is valid once a change has been committed.

    def after(self, done: int) -> Record:
        """What is on record once this many jobs have been changed."""
        some = "" if done == self.total else f"{done:,} of "
        target = f"{some}{counted(self.total, 'job')} with {self.criteria}"
        return Record(self.actor, self.action, target)

    def write(self, tx: AdminTx, before: int, after: int) -> None:
        """Note that the transaction raises the number of changed jobs from `before` to `after`."""
        if before:
            tx.amend_record(self.id, self.after(after).as_stored()[-1])
            return
        _write_record(tx, self.after(after))
        # The transaction has the admission lock, so nobody else has written a record meanwhile.
        self.id = tx.reader.actions(job_id=None, before=MAX_ID, limit=1)[0].id


def cancel_job(store: Store, actor: str, job_id: int, *, force: bool = False) -> State:
    """Returns the job's state, which is still 'active' if its worker has been asked to stop."""
    command = Command("cancel", force=force)
    return state_after(job_id, command, command_job(store, actor, job_id, command))


def retry_job(store: Store, actor: str, job_id: int, *, force: bool = False) -> State:
    """Returns the job's state: 'ready' or 'waiting' in its place, or 'scheduled' at the back."""
    command = Command("retry", force=force)
    return state_after(job_id, command, command_job(store, actor, job_id, command))


def state_after(job_id: int, command: Command, result: CommandResult) -> State:
    """The state in which a cancel or a retry has left the job. It raises if that did not apply."""
    applied, job = result
    if job is None:
        raise job_not_found(job_id)
    if applied:
        return job.state
    why = "It has ended already."
    if command.verb == "retry":
        why = "Only a retrying, held, failed or cancelled job can be retried."
        why += " To take it back from its worker, force the retry." * (job.state == "active")
    raise Conflict(f"Job {job_id} is {job.state}. {why}")


def action_of(command: Command) -> str:
    """The word under which the command goes on record."""
    return f"force-{command.verb}" if command.force else command.verb


def command_job(store: Store, actor: str, job_id: int, command: Command) -> CommandResult:
    return command_each(store, actor, [job_id], command)[job_id]


def command_each(
    store: Store, actor: str, ids: Collection[int], command: Command
) -> dict[int, CommandResult]:
    """Apply a command to a few jobs, in their order, with a record for each that it changes."""

    def write_records(tx: AdminTx, changed: list[int], _: int) -> None:
        for job_id in changed:
            _write_record(tx, Record(actor, action_of(command), f"job {job_id}", job_id))

    return _command(store, ids, command, write_records)


def command_jobs(
    store: Store, ids: Collection[int], command: Command, record: SharedRecord | None
) -> dict[int, CommandResult]:
    """Apply a command to a few jobs, in their order, and add those that change to the record."""

    def write_record(tx: AdminTx, changed: list[int], earlier: int) -> None:
        if record:
            record.write(tx, before := record.done + earlier, before + len(changed))

    results = _command(store, ids, command, write_record)
    if record:
        record.done += _count_applied(results)
    return results


def set_paused(
    store: Store, actor: str, what: Literal["type", "object"], name: str, *, paused: bool
) -> bool:
    """Pause or resume. Returns False, and records nothing, if it was so already."""
    record = Record(actor, "pause" if paused else "resume", f"{what} {name}")
    change = _set_type_paused if what == "type" else _set_object_paused
    changed = change(store, name, paused, record)
    if paused and _has_python_workers(store):
        time.sleep(HOLD_IN_ALL_S)  # After this, no job that was reserved before the pause starts.
    return changed


def unschedule(store: Store, actor: str, job_type: str) -> bool:
    """Remove the type's schedule. Returns False if it has none."""

    def write(tx: AdminTx) -> bool:
        if job_type not in tx.reader.schedules():
            return False
        tx.save_schedule(job_type, None)
        _write_record(tx, Record(actor, "unschedule", f"type {job_type}"))
        return True

    return administer(store, write)


def shift_clock(store: Store, milliseconds: int) -> None:
    """Move the clock of every node, for tests."""
    administer(store, lambda tx: tx.shift_clock(milliseconds))


def _command(
    store: Store,
    ids: Collection[int],
    command: Command,
    record: Callable[[AdminTx, list[int], int], None],
) -> dict[int, CommandResult]:
    """`record` gets each transaction, the jobs that it changes, and the count changed earlier."""
    results = {job_id: CommandResult(False, None) for job_id in ids if not 0 < job_id <= MAX_ID}

    def attempt(tx: AdminTx) -> dict[int, CommandResult]:
        request = Request(commands={job_id: command for job_id in ids if job_id not in results})
        answered = run_round(tx.round(), request, Random()).settlement.commands
        if changed := sorted(job_id for job_id, result in answered.items() if result.applied):
            record(tx, changed, _count_applied(results))
        return answered

    # A round skips a job that another transaction has locked, so it may take several.
    deadline = time.monotonic() + PATIENCE_S
    while left := set(ids).difference(results):
        if time.monotonic() > deadline:
            raise DatabaseBusy(f"Job {min(left)} stays locked by another transaction. Try again.")
        results |= (answered := administer(store, attempt))
        if not answered:
            time.sleep(PAUSE_S)
    # A job that was taken back no longer shows whether it was reserved.
    jobs = [job for applied, job in results.values() if job and applied]
    if any(
        (job.cancelling and job.waits_for == "slot") or (command.force and job.state == "cancelled")
        for job in jobs
    ):
        time.sleep(HOLD_S)  # After this, a reserved job has either started or will not.
    return results


def _set_type_paused(store: Store, job_type: str, paused: bool, record: Record) -> bool:
    if fault := type_name_fault(job_type):
        raise ConfigurationError(fault)

    def write(tx: AdminTx) -> bool:
        if (job_type in tx.reader.catalog().paused_types) == paused:
            return False
        tx.set_type_paused(job_type, paused=paused)
        _write_record(tx, record)
        return True

    return administer(store, write)


def _set_object_paused(store: Store, name: str, paused: bool, record: Record) -> bool:
    key = object_key(name)

    def write(tx: AdminTx) -> bool:
        if (key in tx.reader.catalog().paused_objects) == paused:
            return False
        tx.set_object_paused(key, storable(name, len(name)), paused=paused)
        _write_record(tx, record)
        return True

    changed = administer(store, write)
    if not paused:
        # This takes a second transaction, because a round locks an object before its pause.
        with store.read() as reader:
            holders = [lock.holder for lock in reader.locks([key]).values()]
        command_jobs(store, holders, Command("resume"), None)
    return changed


def _has_python_workers(store: Store) -> bool:
    with store.read() as reader:
        return any(not each.remote for node in reader.nodes() for each in node.info.streams)


def _count_applied(results: dict[int, CommandResult]) -> int:
    return sum(result.applied for result in results.values())


def _write_record(tx: AdminTx, record: Record) -> None:
    tx.record(*record.as_stored(), record.job_id, keep=KEPT)
