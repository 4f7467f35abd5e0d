"""The schedules, and when they tick next."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Meta, Raw

from inturn._core.envelope import NULL, parse_envelope
from inturn._core.errors import ConfigurationError, InvalidJob
from inturn._core.job import IN_LINE, Job
from inturn._core.keyed_schedules import KeyedSchedule, check_names, envelope_of, read_timing
from inturn._core.limits import MAX_JSON_BYTES
from inturn._core.schedule import Schedule
from inturn._core.templates import digest
from inturn._inspect.view import View, look
from inturn._stores.contract import ReadOnlyStore
from inturn._stores.records import StoredSchedule

DEFAULT_PAGE, MAX_PAGE = 100, 1000
_RUNS = 3
_LISTED_BYTES = 8192  # A larger job is read only for a schedule that is asked for by its key.


class ScheduleStatus(msgspec.Struct):
    type: str
    key: str | None  # This is None for the schedule that the type declares.
    version: int | None  # This is None, as the payload is, if the job is too large for a list.
    cron: str | None
    timezone: str
    every_ms: int | None
    catch_up: bool
    next_runs: list[int]  # The first is in the past while no node runs.
    last_job_id: int | None
    payload: Raw
    error: str | None = None  # This says why the schedule cannot tick.
    last_job_state: str | None = None  # Every tick is skipped until that job has ended.
    stopped: str | None = None  # This says why nothing will run until somebody acts.


class Schedules(msgspec.Struct):
    now: int
    schedules: list[ScheduleStatus]
    next: str | None  # This is the `after` of the next page.


class ScheduleQuery(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The declared schedules all come first, and `limit` counts those that have a key."""

    type: str | None = None
    key: str | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = DEFAULT_PAGE
    after: str | None = None


_FIRST_PAGE = ScheduleQuery()


def list_schedules(store: ReadOnlyStore, query: ScheduleQuery = _FIRST_PAGE) -> Schedules:
    _check(query)
    with look(store) as view:
        declared = {} if query.after or query.key else view.reader.schedules()
        rows = _read_keyed(view, query)
        found = [
            _of_declared(view, entry)
            for name, entry in sorted(declared.items())
            if query.type in (None, name)
        ]
        found += [_of_keyed(view, row) for row in rows[: query.limit]]
        last_jobs = view.jobs({entry.last_job_id for entry in found if entry.last_job_id})
        for entry in found:
            job = last_jobs.get(entry.last_job_id or 0)
            entry.last_job_state = job.state if job else None
            entry.stopped = _why_stopped(view, entry.type, job)
    return Schedules(view.now, found, _cursor(rows[-1]) if len(rows) > query.limit else None)


def _check(query: ScheduleQuery) -> None:
    if not 1 <= query.limit <= MAX_PAGE:
        raise ConfigurationError(f"The limit is {query.limit}; it must be from 1 to {MAX_PAGE:,}.")
    if query.type is not None:
        check_names(query.type, query.key)
    elif query.key is not None:
        raise ConfigurationError("A schedule's key goes with its type. Give that too.")


def _read_keyed(view: View, query: ScheduleQuery) -> list[KeyedSchedule]:
    read = view.reader.keyed_schedules
    if query.type is not None and query.key is not None:
        rows = read((query.type, query.key), 1, one_type=True, largest_job=MAX_JSON_BYTES)
        return [row for row in rows if row.key == query.key]
    start = _start_of(query.after, query.type) if query.after else (query.type or "", "")
    return read(start, query.limit + 1, one_type=query.type is not None, largest_job=_LISTED_BYTES)


def _of_declared(view: View, entry: StoredSchedule) -> ScheduleStatus:
    plan = entry.schedule
    # Only a later release knows the later runs of a schedule that this one cannot read.
    runs = [entry.next_at] if plan.unknown else _runs(plan, entry.next_at, view.now)
    when = plan.cron, plan.timezone, plan.every_ms, plan.catch_up
    return ScheduleStatus(
        plan.type, None, plan.version, *when, runs, entry.last_job_id, Raw(plan.payload)
    )


def _of_keyed(view: View, row: KeyedSchedule) -> ScheduleStatus:
    plan, runs, error = Schedule(row.type), list[int](), row.error
    version, payload = None, NULL
    try:
        plan = read_timing(row.timing)
        if row.job is not None:
            envelope = parse_envelope(envelope_of(row.type, row.job, 0))
            version, payload = envelope.version or 1, envelope.payload
    except (ConfigurationError, InvalidJob) as fault:
        error = str(fault)
    if error is None:
        runs = _runs(plan, row.first_due_at(plan, view.control.clock_offset_ms), view.now)
    when = plan.cron, plan.timezone, plan.every_ms, plan.catch_up
    return ScheduleStatus(row.type, row.key, version, *when, runs, row.last_job_id, payload, error)


def _why_stopped(view: View, job_type: str, last_job: Job | None) -> str | None:
    if last_job and last_job.state in ("held", "parked"):
        return f"Its last job is {last_job.state}."
    if job_type in view.catalog.paused_types:
        return "Its type is paused."
    if last_job and last_job.state in IN_LINE - {"active"}:
        names = last_job.object_names()
        if any(digest(name) in view.catalog.paused_objects for name in names):
            return "Its last job is on a paused object."
    return None


def _runs(plan: Schedule, first: int, now: int) -> list[int]:
    runs = [first]
    while len(runs) < _RUNS:
        runs.append(plan.next_after(max(now, runs[-1]), runs[-1]))
    return runs


def _cursor(first_of_next_page: KeyedSchedule) -> str:
    return urlsafe_b64encode(msgspec.json.encode(first_of_next_page[:2])).decode()


def _start_of(cursor: str, job_type: str | None) -> tuple[str, str]:
    with suppress(ValueError, msgspec.MsgspecError):
        start = msgspec.json.decode(urlsafe_b64decode(cursor), type=tuple[str, str])
        if job_type in (None, start[0]) and "\0" not in "".join(start):
            return start
    raise ConfigurationError(
        f"{cursor[:40]!r} is not a cursor of this list. Pass the `next` of the page before."
    )
