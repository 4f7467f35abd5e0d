"""Makes and removes schedules at run time, by itself or in the caller's transaction."""

import asyncio
from collections.abc import Mapping
from typing import Any

import msgspec

from inturn._core.catalog import Catalog
from inturn._core.errors import ConfigurationError
from inturn._core.keyed_schedules import (
    NewSchedule,
    Timing,
    check_names,
    envelope_of,
    read_timing,
)
from inturn._core.limits import MAX_TIME_MS
from inturn._service.enqueue import CheckedEnvelopes
from inturn._stores import borrowed
from inturn._stores.contract import Store

_BATCH = 500


def new_schedule(
    job_type: str,
    key: str,
    timing: Timing,
    job: Mapping[str, Any],
    catalog: Catalog | None = None,
) -> NewSchedule:
    """Refuse a schedule that could not tick, or whose jobs the catalog's templates would fail."""
    check_names(job_type, key)
    try:
        # A default is left out however it was given, so that equal timings are equal as text.
        zone = None if timing.cron and timing.timezone == "UTC" else timing.timezone
        catch_up = None if timing.catch_up in (None, True) else False
        when = msgspec.json.encode(Timing(timing.cron, zone, timing.every_ms, catch_up))
    except (TypeError, UnicodeError):
        raise ConfigurationError("cron and timezone must be strings of valid Unicode.") from None
    read_timing(when)
    fields = msgspec.json.encode({name: job[name] for name in sorted(job) if job[name] is not None})
    envelope = envelope_of(job_type, fields, MAX_TIME_MS)
    if catalog is not None:
        CheckedEnvelopes(catalog).add(envelope)
    return NewSchedule(job_type, key, when.decode(), fields.decode())


def save_schedule(store: Store, schedule: NewSchedule, connection: object = None) -> None:
    if connection is not None:
        borrowed.change_schedule(store, connection, schedule.type, schedule.key, schedule)
        return
    with store.keyed_schedules() as schedules:
        schedules.save(schedule)


async def asave_schedule(store: Store, schedule: NewSchedule, connection: object = None) -> None:
    if connection is None:
        await asyncio.to_thread(save_schedule, store, schedule)
    else:
        await borrowed.achange_schedule(store, connection, schedule.type, schedule.key, schedule)


def remove_schedule(store: Store, job_type: str, key: str, connection: object = None) -> bool:
    """Returns False if there was none."""
    check_names(job_type, key)
    if connection is not None:
        return borrowed.change_schedule(store, connection, job_type, key, None)
    with store.keyed_schedules() as schedules:
        return schedules.delete(job_type, key)


async def aremove_schedule(
    store: Store, job_type: str, key: str, connection: object = None
) -> bool:
    if connection is None:
        return await asyncio.to_thread(remove_schedule, store, job_type, key)
    check_names(job_type, key)
    return await borrowed.achange_schedule(store, connection, job_type, key, None)


def remove_schedules(store: Store, job_type: str) -> int:
    """Remove all of the type's, a few in each transaction, and count them."""
    check_names(job_type, None)
    removed = 0
    with store.keyed_schedules() as schedules:
        while deleted := schedules.delete_some(job_type, _BATCH):
            removed += deleted
    return removed
