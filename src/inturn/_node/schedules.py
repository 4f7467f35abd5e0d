"""Enqueues the ticks of schedules. Any node may, and a lock lets just one do each.

That is the admission lock for a declared schedule, and its own row's for one made at run time.
"""

from inturn._core.errors import InvalidJob
from inturn._core.job import FINAL
from inturn._core.keyed_schedules import KeyedSchedule, Look, look_at
from inturn._core.ticks import plan_tick
from inturn._logs import log
from inturn._node.admin import administer
from inturn._stores.contract import AdminTx, Store

BATCH = 500
_LOCKED_MS = 100  # A node waits this long if all that is due is locked by other transactions.


def enqueue_due(store: Store) -> int | None:
    """Enqueue the jobs of due schedules. Returns the ms until there is more to do, if ever."""
    with store.read() as reader:
        declared_at, keyed_at = reader.next_ticks()
        if declared_at is None and keyed_at is None:
            return None
        now = reader.control().now
        # That may be the tick of a schedule which is left to a later release.
        if declared_at is not None and declared_at <= now:
            known = [each for each in reader.schedules().values() if not each.schedule.unknown]
            declared_at = min((each.next_at for each in known), default=None)
    if declared_at is not None and declared_at <= now:
        administer(store, _tick)
        declared_at = now
    if keyed_at is not None and keyed_at <= now:
        keyed_at = now if _tick_keyed(store) else now + _LOCKED_MS
    return min((at - now for at in (declared_at, keyed_at) if at is not None), default=None)


def _tick(tx: AdminTx) -> None:
    now = tx.reader.control().now
    for job_type, (schedule, due_at, last_job_id) in tx.reader.schedules().items():
        if due_at > now or schedule.unknown:
            continue
        last_jobs = tx.reader.jobs([last_job_id] if last_job_id else [])
        tick = plan_tick(schedule, due_at, now, busy=any(j.state not in FINAL for j in last_jobs))
        if tick.run_for is not None:
            try:
                last_job_id = tx.enqueue(schedule.envelope(tick.run_for))
            except InvalidJob as error:  # It is too large for the database, and was not sent.
                log.warning("The schedule of %r cannot tick: %s", job_type, error)
        tx.save_tick(job_type, tick.next_at, last_job_id)


def _tick_keyed(store: Store) -> int:
    with store.keyed_schedules() as schedules:
        control = schedules.reader.control()

        def decide(rows: list[KeyedSchedule]) -> list[Look]:
            last_jobs = schedules.reader.lean_jobs({r.last_job_id for r in rows if r.last_job_id})
            unfinished = {job.id for job in last_jobs.values() if job.state not in FINAL}
            now, offset_ms = control.now, control.clock_offset_ms
            looks = look_at(rows, now, offset_ms, unfinished, schedules.require_room)
            _warn_of_errors(rows, looks)
            return looks

        return schedules.tick(control.now, BATCH, decide)


def _warn_of_errors(rows: list[KeyedSchedule], looks: list[Look]) -> None:
    pairs = zip(rows, looks, strict=True)
    if new := [(row, look.error) for row, look in pairs if look.error not in (None, row.error)]:
        (row, error), more = new[0], f", and {len(new) - 1} more," if new[1:] else ""
        log.warning("The schedule %r of %r%s cannot tick: %r", row.key, row.type, more, error)
