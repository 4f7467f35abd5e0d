"""Turns a worker's request for jobs into a stream, and runs long polls."""

import asyncio
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, Self, TypeVar

from inturn._core.errors import DatabaseUnavailable
from inturn._node.node import Node
from inturn._node.streams import Activation
from inturn._server.camunda.callers import Caller
from inturn._server.camunda.jobs import MAX_RESPONSE_BYTES
from inturn._server.camunda.refusals import InvalidRequest
from inturn._server.remote import OUTAGE_WAIT_S, RemoteStream, give_back, poll

T = TypeVar("T")

_DEFAULT_POLL_S = 10.0
_POLL_OVERRUN_S = 0.75  # The JS SDK abandons a poll a second after its requestTimeout.
_EMPTY_POLL_S = 0.05  # An empty poll lasts this long, as some clients poll again without a pause.
_MAX_WORKER_CHARS = 1000


class PollTimes(NamedTuple):
    """These are monotonic times."""

    started: float
    ends_at: float  # It waits this long for jobs.
    gives_up_at: float  # It waits this long for a database that does not answer.

    @classmethod
    def of(cls, request_timeout_ms: int, caller: Caller) -> Self:
        """A timeout of 0 means the default, and a negative one means not to wait for jobs."""
        wait_s = max(0, request_timeout_ms / 1000 or _DEFAULT_POLL_S)
        patience_s = wait_s + _POLL_OVERRUN_S if wait_s else OUTAGE_WAIT_S
        return cls(time.monotonic(), caller.answer_by(wait_s), caller.answer_by(patience_s))


class Streams:
    """The streams and polls of one transport, which all end when the server stops."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._open: set[RemoteStream] = set()
        self.closing = asyncio.Event()

    def close(self) -> None:
        self.closing.set()
        for stream in self._open:
            stream.close()

    def new(
        self, job_type: str, worker: str, timeout_ms: int, capacity: int, *, once: bool
    ) -> RemoteStream:
        if len(worker) > _MAX_WORKER_CHARS:
            limit = f"{_MAX_WORKER_CHARS:,} characters"
            raise InvalidRequest(f"The worker's name is longer than {limit}.")
        if capacity < 1:
            raise InvalidRequest(f"maxJobsToActivate is {capacity}; it must be at least 1.")
        return RemoteStream(
            self._node,
            job_type,
            worker=worker.strip(),
            capacity=capacity,
            timeout_ms=timeout_ms,
            once=once,
        )

    @contextmanager
    def tracking(self, stream: RemoteStream) -> Iterator[None]:
        self._open.add(stream)
        try:
            yield
        finally:
            self._open.discard(stream)

    async def poll(self, stream: RemoteStream, times: PollTimes) -> list[Activation]:
        """Having no jobs is not an error, and neither is a database that does not answer."""
        jobs: list[Activation] = []
        with self.tracking(stream), suppress(TimeoutError, DatabaseUnavailable):
            async with asyncio.timeout(times.gives_up_at - time.monotonic()):
                if not self.closing.is_set():
                    jobs = await poll(stream, times.ends_at - time.monotonic(), MAX_RESPONSE_BYTES)
        if not jobs:
            answer_at = min(times.started + _EMPTY_POLL_S, times.gives_up_at)
            await asyncio.sleep(answer_at - time.monotonic())
        return jobs

    def fitting(
        self, jobs: list[Activation], encode: Callable[[Activation], T], size: Callable[[T], int]
    ) -> Collection[T]:
        """Encode as many of the jobs as fit one response, and give the others back."""
        encoded: list[T] = []
        total = 0
        for message in map(encode, jobs):
            total += size(message)
            if encoded and total > MAX_RESPONSE_BYTES:
                break
            encoded.append(message)
        give_back(self._node, jobs[len(encoded) :])
        return encoded
