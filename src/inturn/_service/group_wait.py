"""Waits until every member of a group has ended, by looking less and less often."""

import time
from collections.abc import Callable
from contextlib import suppress

from inturn._core.errors import DatabaseUnavailable
from inturn._core.links import GroupMark
from inturn._inspect.groups import GroupStatus, group_status, new_members, unended_member
from inturn._service.wait import Wait, next_pause_s
from inturn._stores.contract import ReadOnlyStore


class GroupWait(Wait[GroupStatus]):
    """One wait for the members whose ids are below `before`. It always looks at least once.

    `give_up` is called before each pause with a job that is waited for, if one is known, and never
    on the event loop. It ends the wait by returning True or by raising.
    """

    def __init__(
        self,
        store: ReadOnlyStore,
        name: str,
        before: int,
        limit_s: float,
        give_up: Callable[[int | None], object],
    ) -> None:
        self._store, self._name, self._before = store, name, before
        self._limit_s, self._give_up = limit_s, give_up
        self._marks: dict[int, GroupMark] = {}
        self._started_at = time.monotonic()
        self.awaited: int | None = None

    def _look(self) -> GroupStatus | float | None:
        name, before, looked_at = self._name, self._before, time.monotonic()
        with suppress(DatabaseUnavailable), self._store.snapshot() as reader:
            self.awaited = unended_member(reader, name, before, self._marks)
            self.awaited = self.awaited or next(new_members(reader, name, before), None)
            if self.awaited is None:
                self._marks.clear()  # A member that they have passed may have been retried.
                if (status := group_status(reader, name, before, self._marks)).ended:
                    return status
        now = time.monotonic()
        waited_s = now - self._started_at
        if waited_s >= self._limit_s or self._give_up(self.awaited):
            return None
        return min(max(next_pause_s(waited_s), now - looked_at), self._limit_s - waited_s)
