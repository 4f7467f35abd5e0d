"""A running node: the engine and its helpers, each on a thread that outlives any outage."""

import os
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from random import Random, SystemRandom

from inturn._core import hints
from inturn._core.errors import ConfigurationError, DatabaseError, DatabaseUnavailable
from inturn._core.leases import DEFAULT_LEASE_S
from inturn._core.reports import Kind, Report
from inturn._logs import log
from inturn._node.engine import Engine
from inturn._node.heartbeat import Heartbeat
from inturn._node.indexing import Indexer
from inturn._node.mending import mend_last_turn
from inturn._node.patrol import Patrol
from inturn._node.progress import ProgressWriter
from inturn._node.pruning import Pruning
from inturn._node.schedules import enqueue_due
from inturn._node.standby import Standby, StandingBy, Tidier, stand_by
from inturn._node.status import NodeStatus, RoundSummary
from inturn._node.streams import Stream
from inturn._node.threads import Threads
from inturn._node.watcher import Watcher
from inturn._stores.contract import Store

_SCHEDULES_S = 1.0  # A node learns of a new schedule within this time.
_BETWEEN_TICKS_S = 0.005  # While many schedules are due, other writers get this long in between.
_GATHER_S, _GATHER_TIMES = 0.002, 10  # `_gather` pauses this long, and at most this often.
_CONNECTIONS = (
    "A node needs 4 connections: for its rounds, its heartbeat, its wake-ups and its housekeeping."
)


class Node:
    """Every method may be called from any thread. Only `start`, `flush` and `stop` block."""

    def __init__(self, store: Store, *, lease_s: float = DEFAULT_LEASE_S) -> None:
        if not 0.5 <= lease_s <= 86_400:
            raise ConfigurationError(f"The lease is {lease_s:g} s; it must be 0.5 s to a day.")
        self.store, self.lease_s = store, lease_s
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self._engine = Engine(store, SystemRandom().randrange(1, 2**53), Random(), time.monotonic)
        self._heartbeat = Heartbeat(store, self._engine, self.name, lease_s, time.monotonic)
        self._watcher = Watcher(store, self._engine)
        self.progress = ProgressWriter(store)
        self._threads = Threads(longest_retry_s=self._heartbeat.interval_s / 4)
        self._ignore_enqueues: Callable[[], None] = lambda: None
        self._declare: Callable[[], object] = lambda: None
        self._standby: Standby | None = None
        self._tidies = self._flushing = False
        self._flushed = threading.Event()
        # Handlers have completed this many jobs themselves since the last round.
        self._committed = 0

    @property
    def id(self) -> int:
        return self._engine.id

    @property
    def status(self) -> NodeStatus:
        return self._engine.status

    @property
    def standing_by(self) -> StandingBy | None:
        """Why the node runs no rounds yet, for as long as an upgrade is pending."""
        standby = self._standby
        return standby.state if standby else None

    def start(self, *streams: Stream, declare: Callable[[], object] = lambda: None) -> None:
        """Call `declare` and join the other nodes, or else stand by until that is possible.

        This raises if the database cannot be used now, but never later.
        """
        for stream in streams:
            self.open(stream)
        left = self.store.upgrade_left()
        self._declare, self._tidies = declare, left is not None
        self._standby = stand_by(self.store) if left == "conversion" else None
        if not self._standby:
            self._join()
        self._threads.spawn("engine", self._run_engine, self._end_engine)

    def flush(self, timeout_s: float) -> bool:
        """Record the outstanding reports and run no more rounds. Returns False on a timeout."""
        self._ignore_enqueues()
        self._flushing = True
        self._engine.inbox.arrived.set()
        return not self._threads.started or bool(self._standby) or self._flushed.wait(timeout_s)

    def stop(self, timeout_s: float = 10.0) -> bool:
        """Flush and leave. Returns False if time ran out before the reports were recorded."""
        flushed = self.flush(timeout_s)
        self._threads.stopped.set()
        self._engine.inbox.arrived.set()
        self.progress.wake()
        if flushed:
            self._threads.join()
        return flushed

    def submit(self, report: Report) -> None:
        if report.kind is Kind.COMMITTED:
            self._committed += 1
        self._engine.inbox.submit(report)

    def hint(self, hint: str = hints.NEW) -> None:
        self._engine.inbox.hint(hint)

    def open(self, stream: Stream) -> Future[None]:
        return self._engine.inbox.open(stream)

    def close(self, stream: Stream) -> Future[None]:
        return self._engine.inbox.close(stream)

    def observe(self, observer: Callable[[RoundSummary], None]) -> None:
        self._engine.observe(observer)

    def lease_left_s(self) -> float:
        """For how long no other node can take this one's jobs."""
        # With one writer, whatever else keeps it from renewing keeps the others out too.
        if self.store.single_writer and not self._heartbeat.gives_up:
            return self.lease_s
        return self._engine.inbox.lease.until - time.monotonic()

    def _join(self) -> None:
        """Declare, connect, and start every thread but the engine's."""
        self._declare()
        mend_last_turn(self.store)
        self._engine.read_inbox()  # The first heartbeat is to list the streams.
        self._connect()
        self._ignore_enqueues = self.store.on_enqueue(self.hint)
        spawn = self._threads.spawn
        spawn("heartbeat", self._beat, self._resign, delay_s=self._heartbeat.interval_s)
        # The watcher only reads, and ends within moments, so nobody has to wait for it.
        spawn("watcher", self._watcher.watch, self._watcher.disconnect, awaited=False)
        spawn("scheduler", self._tick_schedules, lambda: None)
        spawn("progress writer", self.progress.step, self._write_last_progress)
        pruning = Pruning(self.store)
        spawn("pruner", pruning.step, pruning.end, delay_s=1 + Random().random() * 4)
        spawn("indexer", Indexer(self.store).step, lambda: None, delay_s=1 + Random().random() * 4)
        spawn("patrol", Patrol(self.store, self._engine, time.monotonic).step, lambda: None)
        if self._tidies:
            spawn("clean-up", Tidier(self.store).step, lambda: None, awaited=False)

    def _connect(self) -> None:
        """Open the connections, the most needed first, since a database may allow only a few."""
        self._engine.connect()
        try:
            self._heartbeat.beat()
        except BaseException as error:
            self._engine.disconnect()
            if type(error) is DatabaseUnavailable:
                raise DatabaseUnavailable(f"{error} ({_CONNECTIONS} It got 1.)") from None
            raise
        try:
            with self.store.read():
                self._watcher.connect()
        except (DatabaseUnavailable, ConfigurationError) as error:
            text = "%s Without the last two, jobs start late and schedules may not tick. %s"
            log.warning(text, _CONNECTIONS, error)
        except DatabaseError:
            pass  # A node works without wake-ups. Its watcher tries again, and logs the cause.

    def _stand_by(self, standby: Standby) -> float:
        self._engine.read_inbox()  # Whoever closes a stream waits for this.
        if self._flushing:
            self._threads.stopped.wait()
        elif (pause_s := standby.step(self._join)) is not None:
            return pause_s
        else:
            self._standby = None
        return 0

    def _end_engine(self) -> None:
        self._engine.disconnect()
        if self._standby:
            self._standby.close()

    def _run_engine(self) -> float:
        if self._standby:
            return self._stand_by(self._standby)
        if self._committed:
            self._gather()
        arrived = self._engine.inbox.arrived
        arrived.clear()
        if self._flushing and not self._engine.unsettled:
            self._flushed.set()
            self._threads.stopped.wait()
        elif wait_s := self._engine.step():
            arrived.wait(wait_s)
        return 0

    def _gather(self) -> None:
        """Let handlers go first while they keep committing, so that their jobs share a round.

        Their outcomes are stored already, and on SQLite a round would take their write lock.
        The wait ends early once three quarters of the pushed jobs have been completed.
        """
        seen = 0
        for _ in range(_GATHER_TIMES):
            if seen == self._committed or self._committed * 4 >= len(self.status.pushed) * 3:
                break
            seen = self._committed
            time.sleep(_GATHER_S)
        self._committed = 0

    def _beat(self) -> float:
        started = time.monotonic()
        lapsed = self._engine.inbox.lease.until <= started
        self._heartbeat.beat()
        if lapsed:  # No job was started without a lease, so some may be waiting.
            self.hint(hints.READY)
        self._heartbeat.end_frozen_rounds()
        return started + self._heartbeat.interval_s - time.monotonic()

    def _resign(self) -> None:
        # Once it is flushed, the engine does nothing more, so this thread may ask it.
        if self._flushed.is_set() and not self._engine.has_local_jobs:
            self._heartbeat.resign()
        self._heartbeat.disconnect()

    def _tick_schedules(self) -> float:
        try:
            wait_ms = enqueue_due(self.store)
        finally:  # The two only share a thread, so neither may keep the other from being done.
            with self.store.pruner() as pruner:
                pruner.forget_ended_attempts()
        if wait_ms is None:
            return _SCHEDULES_S
        return min(wait_ms / 1000, _SCHEDULES_S) or _BETWEEN_TICKS_S

    def _write_last_progress(self) -> None:
        with suppress(DatabaseError):
            self.progress.write()
