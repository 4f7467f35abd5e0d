"""A worker's life: start a node, take jobs, and stop without losing any."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from typing import Self

from inturn._core.errors import ConfigurationError
from inturn._core.leases import Stop
from inturn._logs import log
from inturn._node.node import Node
from inturn._worker import forks
from inturn._worker.guard import Guard
from inturn._worker.hooks import enter_lifespans
from inturn._worker.isolation.children import Children, Isolation, refuse_a_worker_in_a_child
from inturn._worker.nodes import RunningNodes
from inturn._worker.pool import OnFinished, Pool
from inturn._worker.program import Program
from inturn._worker.records import label_log_records
from inturn._worker.runner import Runner

_STOP_S = 2.0  # Handlers get this long to end once they were asked to.
_FLUSH_S = 10.0


class Runtime:
    """What is behind a `Worker`, with the members that the command line needs.

    It enters the lifespans before it takes a job, and leaves them after its last job has ended.
    """

    def __init__(
        self,
        node: Node,
        program: Program,
        declare: Callable[[], object],
        *,
        concurrency: int,
        grace_s: float,
        isolation: Isolation | None,
        listed_in: RunningNodes,
    ) -> None:
        self._listed_in = listed_in
        self.node, self._program, self._declare = node, program, declare
        self._concurrency, self.grace_s, self._isolation = concurrency, grace_s, isolation
        # This is set if the process ends with the worker, and takes stuck handlers with it.
        self.owns_process = False
        self.on_finished: OnFinished | None = None  # Set this before the worker starts.
        self._pool: Pool | None = None
        self._hurried = self._intake_stopped = False

    @property
    def running(self) -> int:
        """How many handlers are running."""
        return len(self._pool.running) if self._pool else 0

    def stop_intake(self) -> None:
        """Take no more jobs. Any thread may call this."""
        self._intake_stopped = True
        if self._pool:
            self._pool.stop_intake()
            self.node.close(self._pool)

    def hurry(self) -> None:
        """End the grace period now."""
        self._hurried = True

    async def __aenter__(self) -> Self:
        refuse_a_worker_in_a_child()
        if self._pool is not None:
            raise ConfigurationError("A worker runs once. Call app.worker() for another.")
        async with AsyncExitStack() as lifespans, AsyncExitStack() as parts:
            lifespans.enter_context(forks.made_ordinary())
            await enter_lifespans(lifespans, self._program.lifespans)
            label_log_records()  # A lifespan may have set up logging.
            parts.enter_context(self._listed_in.including(self.node))
            await self._start(parts)
            self._lifespans, self._parts = lifespans.pop_all(), parts.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        try:
            async with self._parts:
                await self._stop()
        finally:
            # A process whose stuck handlers have lost their jobs must end at once.
            if not (self.owns_process and self.running):
                await self._lifespans.aclose()

    async def _start(self, parts: AsyncExitStack) -> None:
        for handler in self._program.handlers.values():
            handler.check()
        runner = Runner(self._concurrency)
        parts.callback(runner.close)
        children = self._isolation and Children(self._isolation, runner, self.node.progress.post)
        if children:
            parts.push_async_callback(self._close_children, children)
        pool = Pool(self.node, self._program, self._concurrency, runner, children, self.on_finished)
        self._pool, pool.accepting = pool, not self._intake_stopped
        guard = Guard(self.node, pool)
        try:
            if children:
                await _off_loop(children.start_first)
            await _off_loop(lambda: self.node.start(pool, declare=self._declare))
        except BaseException:
            pool.accepting = False
            self.node.stop(timeout_s=0)
            raise
        guard.start()
        self._guard = guard

    async def _stop(self) -> None:
        pool = self._pool
        assert pool
        pool.stop_intake()
        closed = asyncio.wrap_future(self.node.close(pool))
        deadline = time.monotonic() + self.grace_s

        def grace_is_over() -> bool:
            return self._hurried or time.monotonic() > deadline

        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(closed, 1)
            await self._wait(grace_is_over)
        finally:
            try:
                await self._stop_handlers(pool)
            finally:
                self._guard.end()
                await _off_loop(lambda: self._stop_node(grace_is_over))

    async def _stop_handlers(self, pool: Pool) -> None:
        if pool.running:
            log.warning("Stopping %d running jobs, to hand them back.", len(pool.running))
            pool.stop_all(Stop.SHUTDOWN)
            deadline = time.monotonic() + _STOP_S
            # An isolated handler is sure to end, since it is killed after its `kill_after`.
            await self._wait(lambda: time.monotonic() > deadline and not pool.runs_isolated())
        if pool.running and self.owns_process:
            pool.abandon()
        elif pool.running:
            # Giving their jobs back now would let them run twice at once.
            log.warning("Waiting for %d handlers that do not stop.", len(pool.running))
            await self._wait(lambda: False)

    def _stop_node(self, grace_is_over: Callable[[], bool]) -> None:
        """If the database is away, finished work waits for it for the rest of the grace period."""
        flushed = self.node.flush(_FLUSH_S)
        while not flushed and not grace_is_over():
            flushed = self.node.flush(0.1)
        if not self.node.stop(timeout_s=0):
            log.warning("Some outcomes could not be recorded. Their jobs will run again.")

    async def _close_children(self, children: Children) -> None:
        if not (self.owns_process and self.running):  # Otherwise they die with the process.
            await _off_loop(children.close)

    async def _wait(self, give_up: Callable[[], bool]) -> None:
        while self.running and not give_up():
            await asyncio.sleep(0.005)


async def _off_loop(function: Callable[[], object]) -> None:
    """Call the function on a new thread, since stuck handlers may fill the loop's executor."""
    thread = ThreadPoolExecutor(1, "inturn-worker")
    try:
        await asyncio.get_running_loop().run_in_executor(thread, function)
    finally:
        thread.shutdown(wait=False)
