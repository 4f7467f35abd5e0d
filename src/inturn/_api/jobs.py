"""A selection of jobs as a program sees it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from datetime import date, datetime, timedelta

from inturn._api.handle import actor
from inturn._api.info import JobInfo, info_of
from inturn._core.errors import ConfigurationError
from inturn._core.limits import MAX_ID
from inturn._core.values import duration_ms
from inturn._service import bulk, pages, tally
from inturn._service.select import Selection
from inturn._service.tally import ErrorGroup
from inturn._stores.contract import Store
from inturn._worker.running import running_attempt

Moment = datetime | date | timedelta | int | str


class Jobs:
    """The jobs that meet some criteria. Each method and each loop asks the database anew."""

    __slots__ = ("_before", "_selection", "_store")

    def __init__(self, selection: Selection, store: Store, before: int = MAX_ID) -> None:
        self._selection, self._store, self._before = selection, store, before

    def __iter__(self) -> Iterator[JobInfo]:
        """The newest job is first. They are read as the loop goes, with nothing held open."""
        for some in self._steps():
            yield from some

    async def __aiter__(self) -> AsyncIterator[JobInfo]:
        steps = self._steps()
        while (some := await asyncio.to_thread(next, steps, None)) is not None:
            for info in some:
                yield info

    def count(self) -> int:
        return tally.count_jobs(self._store, self._selection, before=self._before).count

    async def acount(self) -> int:
        return await asyncio.to_thread(self.count)

    def errors(self) -> list[ErrorGroup]:
        """The last errors by kind, the largest group first.

        Without a state, this is about the jobs that are retrying, held or failed, as `retry` is.
        """
        store, selection = self._store, self._selection
        return tally.list_errors(store, selection, limit=pages.MAX_PAGE, before=self._before).errors

    async def aerrors(self) -> list[ErrorGroup]:
        return await asyncio.to_thread(self.errors)

    def retry(self, *, force: bool = False) -> int:
        """Retry the jobs in the order of their ids, and return how many that were.

        With `force`, running jobs are taken back too, though their workers may still run them.
        """
        return self._change("retry", force)

    async def aretry(self, *, force: bool = False) -> int:
        return await asyncio.to_thread(self.retry, force=force)

    def cancel(self, *, force: bool = False) -> int:
        """Cancel the jobs from the back of each line, and return how many that were.

        Running jobs are asked to stop, except those of a handler that makes this call. With `force`
        they are cancelled at once, though their workers may still run them.
        """
        return self._change("cancel", force)

    async def acancel(self, *, force: bool = False) -> int:
        return await asyncio.to_thread(self.cancel, force=force)

    def __repr__(self) -> str:
        return f"<Jobs with {self._selection.describe() or 'no criteria'}>"

    def _steps(self) -> Iterator[list[JobInfo]]:
        for some in pages.in_detail(self._store, self._selection, self._before):
            yield list(map(info_of, some))

    def _change(self, verb: bulk.Verb, force: bool) -> int:
        store, selection, attempt = self._store, self._selection, running_attempt.get(None)
        own = set[int]()
        if attempt and not attempt.ended and attempt.job.store.address == store.address:
            own = {member.id for member in attempt.job.activation.members}
        # A call that is refused must not upgrade the database.
        bulk.states_for(verb, selection, force=force)
        store.prepare_to_write()
        result = bulk.change_many(
            store, actor(), verb, selection, force=force, before=self._before, spared=own
        )
        return result.changed


def moment_text(name: str, value: Moment | None) -> str | None:
    """Write a moment as a `Selection` takes it. A timedelta counts back from the queue's time."""
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ConfigurationError(
                f"{name} has no time zone. Use an aware datetime: datetime.now(UTC)."
            )
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{duration_ms(name, value)} ms ago"
    return None if value is None else str(value)
