"""Runs the requests that may go through all the jobs, so that they hold up no other request."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar, cast

from starlette.requests import ClientDisconnect

from inturn._server.http.endpoints import Call
from inturn._stores.contract import Reader, Store

T = TypeVar("T")

_THREADS = 8  # The event loop's own are left to enqueues and to the other short requests.


class _Stoppable:
    """A store that calls `check` before each snapshot. Every step of a scan begins with one."""

    def __init__(self, store: Store, check: Callable[[], None]) -> None:
        self._store, self._check = store, check

    def snapshot(self) -> AbstractContextManager[Reader]:
        self._check()
        return self._store.snapshot()

    def __getattr__(self, name: str) -> object:
        return getattr(self._store, name)


def start(store: Store, work: Callable[[Store], T], check: Callable[[], None]) -> asyncio.Future[T]:
    """Begin the work. `check` comes before each step of its scans, and may end it by raising."""
    stoppable = cast(Store, _Stoppable(store, check))
    return asyncio.wrap_future(_threads_of(os.getpid()).submit(work, stoppable))


def scanning(
    store: Store, read: Callable[[Store, Call], object]
) -> Callable[[Call], Awaitable[object]]:
    """Make a handler of a function that only reads. Its scans end when the client leaves."""

    async def handler(call: Call) -> object:
        left = threading.Event()

        def check() -> None:
            if left.is_set():
                raise ClientDisconnect

        with call.on_disconnect(left.set):
            return await start(store, lambda stoppable: read(stoppable, call), check)

    return handler


@cache
def _threads_of(pid: int) -> ThreadPoolExecutor:
    """A forked process needs its own, since no thread survives the fork."""
    return ThreadPoolExecutor(_THREADS, "inturn-scan")
