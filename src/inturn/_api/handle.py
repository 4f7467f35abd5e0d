"""The job as its producer sees it."""

import asyncio
import math
import os
import socket
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec

from inturn._api.info import JobInfo, info_of
from inturn._api.wait_guard import WaitGuard
from inturn._core.errors import JobFailed, JobNotFound
from inturn._core.values import Duration, duration_ms
from inturn._inspect.jobs import show_job
from inturn._inspect.why import Why, why_job
from inturn._service import act
from inturn._service.wait import OutcomeWait, standing_of
from inturn._stores.contract import Store
from inturn._stores.records import Standing

R_co = TypeVar("R_co", covariant=True)


class Job(Generic[R_co]):
    """A stored job. Each method asks the database."""

    __slots__ = ("_decode", "_store", "id")

    def __init__(self, id: int, store: Store, decode: Callable[[str | None], R_co]) -> None:
        if not isinstance(id, int):
            raise JobNotFound(f"A job's id is an int, not a {type(id).__qualname__}.")
        self.id, self._store, self._decode = id, store, decode

    def state(self) -> str:
        return standing_of(self._store, self.id).state

    async def astate(self) -> str:
        return await asyncio.to_thread(self.state)

    def info(self) -> JobInfo:
        """All that is known of the job now."""
        return info_of(show_job(self._store, self.id))

    async def ainfo(self) -> JobInfo:
        return await asyncio.to_thread(self.info)

    def result(self, timeout: Duration | None = None) -> R_co:
        """Wait for what the handler returned. Raises `JobFailed`, or `TimeoutError`."""
        standing = self._wait(timeout, is_async=False).run()
        if standing is None:
            raise self._timeout_error(self.state())
        return self._outcome(standing)

    async def aresult(self, timeout: Duration | None = None) -> R_co:
        standing = await self._wait(timeout, is_async=True).arun()
        if standing is None:
            raise self._timeout_error(await self.astate())
        return self._outcome(standing)

    def cancel(self, *, force: bool = False) -> None:
        """Cancel the job; if it is running, ask it to stop. Raises `Conflict` if it has ended.

        With `force` a running job is cancelled at once, though its worker may still be running it.
        """
        act.cancel_job(self._store, actor(), self.id, force=force)

    async def acancel(self, *, force: bool = False) -> None:
        await asyncio.to_thread(self.cancel, force=force)

    def retry(self, *, force: bool = False) -> None:
        """Run a held or retrying job in its place, a failed or cancelled one from the back.

        With `force` a running job goes back at once, though its worker may still be running it.
        """
        act.retry_job(self._store, actor(), self.id, force=force)

    async def aretry(self, *, force: bool = False) -> None:
        await asyncio.to_thread(self.retry, force=force)

    def why(self) -> Why:
        """Why the job is not running, followed to the job at the root."""
        return why_job(self._store, self.id)

    async def awhy(self) -> Why:
        return await asyncio.to_thread(self.why)

    def __repr__(self) -> str:
        return f"<Job {self.id}>"

    def _wait(self, timeout: Duration | None, *, is_async: bool) -> OutcomeWait:
        limit_s = math.inf if timeout is None else duration_ms("timeout", timeout) / 1000
        guard = WaitGuard(self._store, self.id, is_async=is_async)
        return OutcomeWait(self._store, self.id, limit_s, guard.check)

    def _outcome(self, standing: Standing) -> R_co:
        if standing.outcome in ("completed", "duplicate"):
            return self._decode(standing.result)
        raise JobFailed(self.id, standing.outcome, standing.error)

    def _timeout_error(self, state: str) -> TimeoutError:
        hint = " Is a worker running?" if state in ("new", "parked", "ready") else ""
        return TimeoutError(f"Job {self.id} is still {state}.{hint} See `inturn why {self.id}`.")


def actor() -> str:
    """Return the name under which this program's actions are recorded."""
    return f"python {socket.gethostname()}:{os.getpid()}"


def plain_result(text: str | None) -> Any:
    return None if text is None else msgspec.json.decode(text)
