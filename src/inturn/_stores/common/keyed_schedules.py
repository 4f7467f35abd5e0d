"""Reads and writes the schedules that are made at run time.

A node locks the rows that are due, and skips those that another node or a producer has locked. So
ticks need no admission lock, nodes share the work, and a producer's open transaction delays only
the schedules that it has changed.
"""

from collections.abc import Callable, Sequence
from typing import Any

from inturn._core.keyed_schedules import KeyedSchedule, Look, NewSchedule
from inturn._core.limits import MAX_JSON_BYTES
from inturn._stores.batches import batched
from inturn._stores.contract import Reader
from inturn._stores.session import Rows, Session

_MOST_BYTES = 2 * MAX_JSON_BYTES  # A transaction reads about this much of its schedules' jobs.
_ROW = len(KeyedSchedule._fields)

Insert = Callable[[Session, Sequence[bytes]], list[int]]


class SqlKeyedSchedules:
    """A `KeyedSchedules`."""

    def __init__(self, session: Session, reader: Reader, insert: Insert) -> None:
        self._session, self._sql, self._insert = session, session.sql.SCHEDULES, insert
        self.reader = reader

    def save(self, schedule: NewSchedule) -> None:
        self._session.rows(self._sql.save, *parameters_to_save(schedule))

    def delete(self, job_type: str, key: str) -> bool:
        return self._delete(self._sql.delete, job_type, key) > 0

    def delete_some(self, job_type: str, limit: int) -> int:
        return self._delete(self._sql.delete_some, job_type, limit)

    def require_room(self, envelope: bytes) -> None:
        self._session.require_room(envelope)

    def tick(
        self, now: int, limit: int, decide: Callable[[list[KeyedSchedule]], list[Look]]
    ) -> int:
        session = self._session
        session.begin()
        locked = self._lock_due(now, limit)
        if locked:
            schedules = [_schedule(row) for row in locked]
            looks = decide(schedules)
            batches = batched(look.envelope for look in looks if look.envelope)
            ids = iter([job_id for batch in batches for job_id in self._insert(session, batch)])
            written = []
            for row, schedule, look in zip(locked, schedules, looks, strict=True):
                last_job_id = next(ids) if look.envelope else schedule.last_job_id
                written.append((look.next_at, look.wake_at, last_job_id, look.error, *row[_ROW:]))
            session.write(self._sql.write, written)
        session.commit()
        return len(locked)

    def _delete(self, statement: str, *parameters: object) -> int:
        answer = self._session.query(statement, *parameters)
        if self._sql.count_deleted is None:
            return len(answer())
        return int(self._session.value(self._sql.count_deleted))

    def _lock_due(self, now: int, limit: int) -> Rows:
        skipped = 0
        while found := self._session.rows(self._sql.find_due, now, limit, skipped):
            handles, room = [], _MOST_BYTES
            for size, *handle in found:
                handles.append(tuple(handle))
                room -= min(size, MAX_JSON_BYTES)
                if room <= 0:
                    break
            if locked := self._session.rows(self._sql.try_lock, handles, now):
                return locked
            skipped += len(handles)
        return []


def parameters_to_save(schedule: NewSchedule) -> tuple[str, str, str, str]:
    return schedule.job, schedule.type, schedule.key, schedule.timing


def read_page(
    session: Session, start: tuple[str, str], limit: int, *, one_type: bool, largest_job: int
) -> list[KeyedSchedule]:
    # These are two statements, because MariaDB makes no index range of (a, b) >= (?, ?).
    sql = session.sql.SCHEDULES
    found = session.rows(sql.read_from_key, largest_job, *start, limit)
    if not one_type and len(found) < limit:
        found = found + session.rows(sql.read_after_type, largest_job, start[0], limit - len(found))
    return [_schedule(row) for row in found]


def _schedule(row: tuple[Any, ...]) -> KeyedSchedule:
    return KeyedSchedule(_text(row[0]), _text(row[1]), *row[2:_ROW])


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="backslashreplace")
