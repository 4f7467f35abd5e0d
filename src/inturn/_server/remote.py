"""Passes jobs and reports between the node's thread and the event loop, for every transport."""

import asyncio
import math
import threading
import time
import weakref
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple, Self

import msgspec
from msgspec import Raw

from inturn._core.dispatch import ANY_VERSION, Capacity
from inturn._core.errors import ConfigurationError, DatabaseUnavailable
from inturn._core.leases import Stop
from inturn._core.limits import MAX_DURATION_MS, MAX_NAME_BYTES, storable, type_name_fault
from inturn._core.reports import Kind, Report, Verdict
from inturn._core.words import type_command
from inturn._logs import log
from inturn._node.node import Node
from inturn._node.streams import Activation, Stream

MAX_CAPACITY = 1000
OUTAGE_WAIT_S = 10.0  # A report waits this long for the database.
# A job may wait half its lease to be written to its stream, within these bounds.
_STALL_S = 1.0, 10.0
_MAX_TYPES_WARNED = 1000

_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_warned_types: weakref.WeakKeyDictionary[Node, set[str]] = weakref.WeakKeyDictionary()
# This holds the time at which each node last gave up waiting for a report to be recorded.
_gave_up_at: weakref.WeakKeyDictionary[Node, float] = weakref.WeakKeyDictionary()


class Demand(NamedTuple):
    """One job type that a worker takes."""

    type: str
    versions: Collection[int] | None = None  # None stands for all of them.
    batch: int | None = None  # It takes the jobs in batches of up to so many, or else one by one.


class RemoteStream(Stream):
    """The jobs pushed to one remote worker, queued until its transport takes them.

        with RemoteStream(node, "resize", worker="w", capacity=8, timeout_ms=30_000) as stream:
            while await stream.wait():
                await send(stream.take())

    A job that was taken may have been delivered, so it keeps its lease. Closing gives back the
    rest. The stream closes itself when its worker stops reading, or only ever loses leases.
    """

    def __init__(
        self,
        node: Node,
        wanted: str | Sequence[Demand],
        *,
        worker: str,
        capacity: int,
        timeout_ms: int,
        once: bool = False,
    ) -> None:
        demands = [Demand(wanted)] if isinstance(wanted, str) else wanted
        if not 0 < timeout_ms <= MAX_DURATION_MS:
            raise ConfigurationError(f"The timeout is {timeout_ms} ms; give 1 ms to 100 years.")
        size = min(capacity, MAX_CAPACITY)
        name = storable(worker, len(worker)).encode()[:MAX_NAME_BYTES].decode(errors="ignore")
        types = _types_of(demands)
        super().__init__(types, Capacity(size), name, timeout_ms, size if once else None)
        self.batch_sizes = {(each.type, ANY_VERSION): each.batch for each in demands if each.batch}
        self.closed = False
        self.node, self._lease_s = node, timeout_ms / 1000
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()
        self._served = asyncio.Event()
        self._stall_timer: asyncio.TimerHandle | None = None
        self._lock = threading.Lock()  # It guards `closed` and `_queued`.
        # Each job is kept under its id and activation number, with the time at which it was pushed.
        self._queued: dict[tuple[int, int], tuple[Activation, float]] = {}
        self._pushed = self._lost = 0
        # This holds how many jobs had been reported when a lease was lost, and when that was.
        self._first_loss: tuple[int, float] | None = None

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def open(self) -> None:
        self.node.open(self).add_done_callback(self._on_served)

    def close(self) -> None:
        """Give back the jobs that were not taken, and end `wait`. May be called again."""
        with self._lock:
            self.closed = True
            queued, self._queued = self._queued, {}
        if self._stall_timer:
            self._stall_timer.cancel()
        self.node.close(self)
        give_back(self.node, [job for job, _ in queued.values()])
        self._changed.set()
        self._served.set()

    async def served(self) -> None:
        """Wait until a round has offered the backlog to this stream, or it is closed."""
        await self._served.wait()

    async def wait(self, timeout_s: float | None = None) -> bool:
        """Wait for jobs, or for the timeout. Return False once the stream is closed."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while not self._queued and not self.closed:
                    self._changed.clear()
                    await self._changed.wait()
        return not self.closed

    def take(self, max_jobs: int = MAX_CAPACITY, max_bytes: int | None = None) -> list[Activation]:
        """Take the oldest jobs, which then count as delivered. The first may exceed `max_bytes`."""
        jobs: list[Activation] = []
        size = 0
        with self._lock:
            for job, _ in self._queued.values():
                size += sum(map(_bytes_of, job.members)) if job.others else _bytes_of(job)
                if len(jobs) == max_jobs or (jobs and max_bytes is not None and size > max_bytes):
                    break
                jobs.append(job)
            for job in jobs:
                del self._queued[job.id, job.number]
        return jobs

    def push(self, jobs: list[Activation]) -> None:
        now = time.monotonic()
        with self._lock:
            if self.closed:
                raise ConnectionError("The stream is closed.")
            self._queued.update(((job.id, job.number), (job, now)) for job in jobs)
        self._pushed += len(jobs)
        self._loop.call_soon_threadsafe(self._on_push)

    def stop(self, job_id: int, number: int, why: Stop) -> None:
        with self._lock:
            queued = self._queued.pop((job_id, number), None)
        if why is Stop.LEASE_LOST:
            self._count_loss()
        elif queued:  # The job was cancelled before it was sent, and giving it back ends it.
            give_back(self.node, [queued[0]])

    def _count_loss(self) -> None:
        # The kernel accepts writes to a frozen or vanished worker, so lost leases are the only
        # sign of one. The stream ends if it loses leases twice with no report in between.
        now, reported = time.monotonic(), self._pushed - self._lost - self.capacity.used
        self._lost += 1
        if self._first_loss is None or reported > self._first_loss[0]:
            self._first_loss = reported, now
        elif now - self._first_loss[1] > self._lease_s / 2 and not self.closed:
            with self._lock:
                # It is marked at once, since this round may be about to push to it.
                self.closed = True
            log.warning("Closed the stream of %r: its leases keep running out.", self.worker)
            with suppress(RuntimeError):  # The event loop may have ended.
                self._loop.call_soon_threadsafe(self.close)

    def _on_push(self) -> None:
        self._changed.set()
        if self._stall_timer is None:
            self._check_stall()

    def _check_stall(self) -> None:
        self._stall_timer = None
        with self._lock:
            oldest = next(iter(self._queued.values()), None)
        if oldest is None:
            return
        allowed_s = min(max(self._lease_s / 2, _STALL_S[0]), _STALL_S[1])
        if (left_s := oldest[1] + allowed_s - time.monotonic()) > 0:
            self._stall_timer = self._loop.call_later(left_s, self._check_stall)
        else:
            log.warning("Closed the stream of %r: it has stopped reading.", self.worker)
            self.close()

    def _on_served(self, _: Future[None]) -> None:
        for job_type in self.types:
            _warn_if_undeclared(self.node, job_type)
        with suppress(RuntimeError):  # The event loop may have ended.
            self._loop.call_soon_threadsafe(self._served.set)


async def poll(
    stream: RemoteStream, wait_s: float, max_bytes: int | None = None
) -> list[Activation]:
    """Wait for jobs on a new `once` stream. Cancelling this, or closing it, loses no job."""
    _refuse_if_standing_by(stream.node)
    with stream:
        ends_at = time.monotonic() + wait_s
        try:
            async with asyncio.timeout(max(wait_s, OUTAGE_WAIT_S)):
                await stream.served()
        except TimeoutError:
            raise DatabaseUnavailable("The server cannot reach its database. Try again.") from None
        await stream.wait(max(0, ends_at - time.monotonic()))
        return stream.take(max_bytes=max_bytes)


def give_back(node: Node, jobs: Iterable[Activation]) -> None:
    """Return jobs that certainly did not reach their worker. They use no attempt."""
    for job in jobs:
        node.submit(Report(job.id, job.number, Kind.YIELD))


async def report(node: Node, one: Report) -> Verdict:
    """Return the verdict once it is committed, or raise `DatabaseUnavailable` after a while."""
    return (await report_all(node, [one]))[0]


async def report_all(node: Node, reports: Sequence[Report]) -> list[Verdict]:
    """Do as `report` for each, in order. The event loop is woken only once for all of them."""
    outage = DatabaseUnavailable(
        "The server cannot reach its database. Send the report again: repeating one is harmless."
    )
    if not reports:
        return []
    _refuse_if_standing_by(node)
    # The engine keeps every report until the database is back, so a long outage must not add any.
    if node.status.round_at < _gave_up_at.get(node, -math.inf):
        raise outage
    loop, done = asyncio.get_running_loop(), asyncio.Event()
    verdicts: dict[int, Verdict] = {}

    def submit(index: int, one: Report) -> None:
        def reply(verdict: Verdict) -> None:
            verdicts[index] = verdict
            if len(verdicts) == count:
                loop.call_soon_threadsafe(done.set)

        node.submit(msgspec.structs.replace(one, reply=reply))

    count = len(reports)
    for index, one in enumerate(reports):
        submit(index, one)
    try:
        async with asyncio.timeout(OUTAGE_WAIT_S):
            await done.wait()
    except TimeoutError:
        _gave_up_at[node] = time.monotonic()
        raise outage from None
    return [verdicts[index] for index in range(count)]


def fetch(payload: Raw, keys: Collection[str] | None) -> Raw:
    """Keep only these top-level keys of the payload, or all for None. Values keep their text."""
    if keys is None:
        return payload
    try:
        fields = _decode_fields(payload)
    except msgspec.DecodeError:  # A key is not valid Unicode, so the worker gets the whole payload.
        return payload
    return Raw(msgspec.json.encode({key: text for key, text in fields.items() if key in keys}))


def _types_of(demands: Iterable[Demand]) -> dict[str, frozenset[int] | None]:
    types: dict[str, frozenset[int] | None] = {}
    for job_type, versions, _ in demands:
        if fault := type_name_fault(job_type):
            raise ConfigurationError(fault)
        if job_type in types:
            raise ConfigurationError(f"The job type {job_type!r} is named twice. Name it once.")
        types[job_type] = frozenset(versions) if versions else None
    return types


def _bytes_of(job: Activation) -> int:
    envelope = job.envelope
    return len(envelope.payload) + len(envelope.metadata) + len(envelope.time)


def _refuse_if_standing_by(node: Node) -> None:
    if standing_by := node.standing_by:
        raise DatabaseUnavailable(f"This server stands by, so try again. {standing_by.why}")


def _warn_if_undeclared(node: Node, job_type: str) -> None:
    if job_type in node.status.catalog.declared:
        return
    warned = _warned_types.setdefault(node, set())
    if job_type not in warned and len(warned) < _MAX_TYPES_WARNED:
        warned.add(job_type)
        log.warning(
            "A worker asks for the job type %r, which nobody has declared, so its jobs are parked. "
            "Run `%s`, with --object TEMPLATE for each object that a job touches.",
            job_type,
            type_command("declare", job_type),
        )
