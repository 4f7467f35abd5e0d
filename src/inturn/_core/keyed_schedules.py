"""Schedules that are made at run time, of which a job type has one for each key.

A producer stores only when to tick and what to enqueue, and may do so with plain SQL. Nodes work
out the ticks, so nothing that is stored can be trusted to be valid.
"""

from collections.abc import Callable, Container, Iterable
from functools import lru_cache
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Raw

from inturn._core.envelope import parse_envelope
from inturn._core.errors import ConfigurationError, InvalidJob
from inturn._core.limits import MAX_DURATION_MS, MAX_ERROR_CHARS, storable, type_name_fault
from inturn._core.schedule import Schedule
from inturn._core.ticks import plan_tick

MAX_TIMING_BYTES = 1024
# A schedule that cannot be read is tried again, perhaps by a node that knows its time zone.
_RETRY_MS = 60_000
JOB_FIELDS = ("version", "payload", "objects", "priority", "metadata")


class Timing(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    cron: str | None = None
    timezone: str | None = None
    every_ms: Annotated[int, Meta(le=MAX_DURATION_MS)] | None = None
    catch_up: bool | None = None


class NewSchedule(NamedTuple):
    """What a producer stores. `job` has some of an envelope's fields, as JSON, like `timing`."""

    type: str
    key: str
    timing: str
    job: str


class KeyedSchedule(NamedTuple):
    """A row of `inturn_keyed_schedules`. A text that was too large to be read is None."""

    type: str
    key: str
    timing: bytes | None
    job: bytes | None
    created_at: int  # It got its timing then. As for a job, this lacks the clock's offset.
    next_at: int | None  # This is None until a node has looked at it.
    last_job_id: int | None
    error: str | None

    def first_due_at(self, schedule: Schedule, clock_offset_ms: int) -> int:
        if self.next_at is not None:
            return self.next_at
        return schedule.next_after(self.created_at + clock_offset_ms)


class Look(NamedTuple):
    """What a node makes of a schedule whose `wake_at` has come."""

    next_at: int | None
    wake_at: int
    envelope: bytes | None = None  # This job is to be enqueued.
    error: str | None = None


_decode_timing = msgspec.json.Decoder(Timing).decode
_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_UNREADABLE = (msgspec.MsgspecError, UnicodeError, RecursionError)


def look_at(
    rows: Iterable[KeyedSchedule],
    now: int,
    clock_offset_ms: int,
    unfinished: Container[int | None],
    require_room: Callable[[bytes], None],
) -> list[Look]:
    """`unfinished` has the ids of those of the schedules' last jobs that have not ended.

    `require_room` raises `InvalidJob` for an envelope that is too large for the database.
    """
    plan = lru_cache(maxsize=None)(plan_tick)  # Schedules that are due together are often alike.
    looks = []
    for row in rows:
        try:
            schedule = read_timing(row.timing)
            due_at = row.first_due_at(schedule, clock_offset_ms)
            envelope = envelope_of(row.type, row.job, due_at)
            require_room(envelope)
            if due_at > now:
                looks.append(Look(due_at, due_at))
                continue
            run_for, next_at = plan(schedule, due_at, now, busy=row.last_job_id in unfinished)
            if run_for is not None and run_for != due_at:
                envelope = envelope_of(row.type, row.job, run_for)
            looks.append(Look(next_at, next_at, None if run_for is None else envelope))
        except (ConfigurationError, InvalidJob) as error:
            reason = storable(str(error), MAX_ERROR_CHARS)
            looks.append(Look(row.next_at, now + _RETRY_MS, error=reason))
    return looks


@lru_cache(maxsize=4096)
def read_timing(text: bytes | None) -> Schedule:
    """The answer says only when to tick, and names no job type."""
    if text is None or len(text) > MAX_TIMING_BYTES:
        raise ConfigurationError(f"The schedule's timing has over {MAX_TIMING_BYTES:,} bytes.")
    try:
        timing = _decode_timing(text)
    except _UNREADABLE as error:
        raise ConfigurationError(f"The schedule's timing cannot be read: {error}.") from None
    if (timing.cron is None) == (timing.every_ms is None):
        raise ConfigurationError("A schedule needs either cron or every, and not both.")
    if timing.timezone is not None and timing.cron is None:
        raise ConfigurationError("timezone goes with cron, as in cron='30 2 * * *'.")
    zone = "UTC" if timing.timezone is None else timing.timezone
    schedule = Schedule("", 1, timing.cron, zone, timing.every_ms, timing.catch_up is not False)
    schedule.check()
    return schedule


def envelope_of(job_type: str, job: bytes | None, tick: int) -> bytes:
    """The job of one tick, if that is a valid envelope. Its `time` is the tick's."""
    if job is None:
        raise InvalidJob("The schedule's job has over 1 MiB.")
    try:
        fields = _decode_fields(job)
    except _UNREADABLE as error:
        raise InvalidJob(f"The schedule's job is not a JSON object: {error}.") from None
    refuse_other_fields(fields)
    envelope = msgspec.json.encode({"format": job_type, **fields, "time": tick})
    parse_envelope(envelope)
    return envelope


def refuse_other_fields(names: Iterable[str]) -> None:
    for name in names:
        if name not in JOB_FIELDS:
            raise InvalidJob(
                f"A schedule's job cannot have {name[:80]!r}, but only: {', '.join(JOB_FIELDS)}."
            )


def check_names(job_type: str, key: str | None) -> None:
    """A key follows the rules of a type's name, by which every database compares it alike."""
    if fault := type_name_fault(job_type):
        raise ConfigurationError(fault)
    if key is not None and (fault := type_name_fault(key)):
        raise ConfigurationError(fault.replace("The job type", "The schedule's key", 1))
