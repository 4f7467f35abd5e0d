"""A group as a program sees it, and the handles that stand for what a job depends on."""

import asyncio
import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from inturn._api.handle import Job, plain_result
from inturn._api.jobs import Jobs
from inturn._api.wait_guard import WaitGuard
from inturn._core.errors import InvalidJob
from inturn._core.limits import MAX_DEPENDENCIES, MAX_ID
from inturn._core.values import Duration, duration_ms
from inturn._inspect.groups import GroupStatus, check_group_name, read_group
from inturn._service.group_wait import GroupWait
from inturn._service.select import Selection
from inturn._stores.contract import Store
from inturn._worker.running import BatchJob


class Group(Jobs):
    """The jobs that were enqueued with one `group`, as long as they are kept.

    Each method asks the database. A group that a handler has from `depends_on` has only the
    members whose ids are lower than that job's.
    """

    __slots__ = ("name",)

    def __init__(self, name: str, store: Store, before: int = MAX_ID) -> None:
        check_group_name(name)
        super().__init__(Selection(group=name), store, before)
        self.name = name

    def counts(self) -> dict[str, int]:
        """The number of members in each state that any is in."""
        return read_group(self._store, self.name, self._before).counts

    async def acounts(self) -> dict[str, int]:
        return await asyncio.to_thread(self.counts)

    def wait(self, timeout: Duration | None = None) -> dict[str, int]:
        """Wait until every member has ended, and return `counts`. Raises `TimeoutError`."""
        wait = self._wait(timeout, is_async=False)
        return self._counts_of(wait.run(), wait)

    async def await_(self, timeout: Duration | None = None) -> dict[str, int]:
        wait = self._wait(timeout, is_async=True)
        return self._counts_of(await wait.arun(), wait)

    def __repr__(self) -> str:
        return f"<Group {self.name!r}>"

    def _wait(self, timeout: Duration | None, *, is_async: bool) -> GroupWait:
        limit_s = math.inf if timeout is None else duration_ms("timeout", timeout) / 1000
        guard = WaitGuard(self._store, 0, is_async=is_async)
        return GroupWait(self._store, self.name, self._before, limit_s, guard.check)

    def _counts_of(self, status: GroupStatus | None, wait: GroupWait) -> dict[str, int]:
        if status is None:
            hint = f" See `inturn why {wait.awaited}`." if wait.awaited else ""
            raise TimeoutError(f"The group {self.name!r} has not ended.{hint}")
        return status.counts


Dependency: TypeAlias = Job[Any] | Group | BatchJob | int | str


def handle_of(store: Store, job_id: int, dependency: int | str) -> Job[Any] | Group:
    """What the handler of that job gets for an entry of its envelope's `depends_on`."""
    if isinstance(dependency, str):
        return Group(dependency, store, job_id)
    return Job(dependency, store, plain_result)


def depends_on_field(value: object) -> dict[str, Any]:
    """Turn the option into the envelope's field."""
    if not isinstance(value, Iterable) or isinstance(value, str | bytes | Mapping | Jobs):
        return {"depends_on": _id_or_name(value)}
    entries = list(map(_id_or_name, value))
    if len(entries) > MAX_DEPENDENCIES:
        raise InvalidJob(
            f"depends_on has {len(entries):,} entries; the limit is {MAX_DEPENDENCIES:,}. "
            "Enqueue those jobs with a group, and depend on its name."
        )
    return {"depends_on": entries}


def _id_or_name(value: object) -> int | str:
    if isinstance(value, Job | BatchJob):
        return value.id
    if isinstance(value, Group):
        return value.name
    if isinstance(value, int | str) and not isinstance(value, bool):
        return value
    raise InvalidJob(
        "depends_on takes a job, a job's id, a group's name or a list of those, "
        f"not a {type(value).__qualname__}."
    )
