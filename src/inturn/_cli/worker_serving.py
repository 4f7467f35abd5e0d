"""A process that is a worker and nothing else: its signals, its orders and its end."""

import asyncio
import logging
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NoReturn

from inturn._cli.worker_limits import ProcessLimits
from inturn._cli.worker_link import HURRY, News, SupervisorLink
from inturn._core.errors import DatabaseUnavailable
from inturn._inspect.drain import drained
from inturn._logs import log
from inturn._worker.own_loop import reserve_loop
from inturn._worker.runtime import Runtime

_LOOK_S = 0.1
_HURRIED_START_S = 2.0  # A start gets at least this long to end once the worker is told to stop.


class Serving:
    def __init__(
        self,
        runtime: Runtime,
        types: list[tuple[str, int]],
        link: SupervisorLink | None,
        limits: ProcessLimits,
        *,
        drain: bool,
    ) -> None:
        self._runtime, self._types, self._link, self._drain = runtime, types, link, drain
        self._limits = limits
        self._why_retire: str | None = None
        self._stop = asyncio.Event()
        self._signals = 0
        self._is_starting = True
        self._exit_code: int | None = None  # This is set once the worker has stopped.
        # Handlers may fill the loop's executor, and a stop must not wait behind them.
        self._drain_thread = ThreadPoolExecutor(1, "inturn-drain")

    async def run(self) -> None:
        runtime, loop = self._runtime, asyncio.get_running_loop()
        runtime.owns_process = True
        reserve_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self._on_signal)
        if self._link:
            self._link.tell(News.NODE, runtime.node.id)
            loop.add_reader(self._link.orders, self._on_order, self._link.orders)
            if any(self._limits):
                runtime.on_finished = self._check_limits
        try:
            async with runtime:
                self._is_starting = False
                self._tell(News.READY)
                names = ", ".join(sorted({name for name, _ in self._types}))
                log.info("Worker ready on %s, for: %s.", runtime.node.store.address, names)
                ending = await self._until_done()
        finally:
            self._is_starting, self._exit_code = False, 1
            self._drain_thread.shutdown(wait=False)
            if runtime.running:  # Their jobs were handed back, so these handlers must not go on.
                _exit_at_once()
        self._exit_code = 0
        self._tell(ending)

    def _tell(self, news: News) -> None:
        if self._link:
            self._link.tell(news)

    def _on_signal(self) -> None:
        if self._exit_code is not None:  # Only what a handler has left on the loop still runs.
            _exit_at_once(self._exit_code)
        self._signals += 1
        if self._signals == 1 and self._link is None:
            log.info("Stopping once the running jobs have ended. Signal again to hand them back.")
        self._begin_to_stop(hurry=self._signals > 1)

    def _on_order(self, pipe: int) -> None:
        order = os.read(pipe, 16)
        if not order:
            asyncio.get_running_loop().remove_reader(pipe)
            log.warning("The supervisor is gone, so this worker stops.")
        self._begin_to_stop(hurry=HURRY in order)

    def _begin_to_stop(self, *, hurry: bool) -> None:
        if hurry:
            self._runtime.hurry()
        self._stop.set()
        if self._is_starting:
            patience_s = _HURRIED_START_S if hurry else max(self._runtime.grace_s, _HURRIED_START_S)
            asyncio.get_running_loop().call_later(patience_s, self._give_up_starting)

    def _give_up_starting(self) -> None:
        """A lifespan or an import may wait for ever, on a thread that nothing can interrupt."""
        if self._is_starting:
            log.warning("This worker has not finished starting, and exits without waiting for it.")
            _exit_at_once()

    def _check_limits(self, finished: int) -> None:
        """This runs on any thread when a job has finished, before its slot can take another."""
        if self._why_retire is None and (why := self._limits.reached(finished)):
            self._runtime.stop_intake()
            self._why_retire = why

    async def _until_done(self) -> News:
        if not (self._drain or any(self._limits)):
            await self._stop.wait()
        while not self._stop.is_set():
            if self._why_retire:
                return await self._retire()
            if self._drain and await self._is_drained():
                log.info("Drained: nothing is left to run.")
                self._tell(News.DRAINED)
                break
            await self._pause()
        return News.STOPPED

    async def _retire(self) -> News:
        """Wait for every job to end and be recorded. No grace period applies before a stop."""
        log.info("This process will be replaced once its jobs have ended: %s.", self._why_retire)
        runtime = self._runtime
        while (runtime.running or runtime.node.status.pushed) and not self._stop.is_set():
            await self._pause()
        return News.STOPPED if self._stop.is_set() else News.RETIRED

    async def _is_drained(self) -> bool:
        if self._runtime.node.standing_by:
            return False
        check = self._drain_thread.submit(drained, self._runtime.node.store, self._types)
        try:
            return await asyncio.wrap_future(check)
        except DatabaseUnavailable:  # The node reports an outage, and outlasts it.
            return False

    async def _pause(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOOK_S):
                await self._stop.wait()


def _exit_at_once(code: int = 0) -> NoReturn:
    logging.shutdown()
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    os._exit(code)
