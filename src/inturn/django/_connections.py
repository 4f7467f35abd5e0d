"""Looks after Django's database connections around each job, as Django does around a request."""

import asyncio
import os
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from django.db import connections

from inturn._core.errors import Error
from inturn._worker.running import running_attempt

_thread = threading.local()


class ConnectionCleanup:
    """The context in which every job runs. It closes the connections that are of no more use."""

    def __init__(self, job: object) -> None:
        self._own_thread: Any = ThreadSensitiveContext()

    def __enter__(self) -> None:
        _tidy()

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        _end_job(_tidy, error)

    async def __aenter__(self) -> None:
        # As under ASGI, each job's ORM calls get a thread, and so a connection, that end with it.
        await self._own_thread.__aenter__()

    async def __aexit__(self, *exception: Any) -> None:
        try:
            await uninterrupted(_end_job, _close, exception[1])
        finally:
            await self._own_thread.__aexit__(*exception)


async def uninterrupted(function: Callable[..., None], *args: object) -> None:
    """Call `function` on the job's thread. A request to stop comes too late to change the job."""
    call = asyncio.ensure_future(sync_to_async(function)(*args))
    while not call.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([call])
    call.result()


def roll_back_open_blocks(error: BaseException | None) -> None:
    """Later jobs on this thread would join a transaction that is left open, and never commit.

    This raises if there was one, unless the handler has raised an `error` of its own.
    """
    left_open = [c for c in connections.all(initialized_only=True) if c.in_atomic_block]
    if running_attempt.get().is_alone:  # A test queue runs jobs inside the test's transaction.
        left_open = []
    for connection in left_open:
        del connections[connection.alias]
        connection.close()
    if left_open and error is None:
        raise Error(
            f"The handler left an atomic() block open on the database {left_open[0].alias!r}, "
            "so its writes there were rolled back."
        )


def _end_job(clean_up: Callable[[], None], error: BaseException | None) -> None:
    try:
        roll_back_open_blocks(error)
    finally:
        clean_up()


def _tidy() -> None:
    for connection in _outside_transactions():
        connection.close_if_unusable_or_obsolete()
        if connection.connection is not None:
            _close_with_thread(connection)


def _close() -> None:
    for connection in _outside_transactions():
        connection.close()


def _outside_transactions() -> list[Any]:
    """This thread's connections with their query logs cleared, except those of a TestCase."""
    found = [c for c in connections.all(initialized_only=True) if not c.in_atomic_block]
    for connection in found:
        connection.queries_log.clear()
    return found


def _close_with_thread(connection: Any) -> None:
    """Django would leave the connection of a worker's thread open after the worker has ended."""
    kept = vars(_thread).setdefault("kept", set())  # This set is freed when its thread ends.
    if connection not in kept:
        kept.add(connection)
        weakref.finalize(kept, _close_orphan, connection, os.getpid()).atexit = False


def _close_orphan(connection: Any, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # In a forked child, closing would end the parent's connection.
        connection.inc_thread_sharing()
        connection.close()
