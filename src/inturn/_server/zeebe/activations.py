"""StreamActivatedJobs and ActivateJobs: the two ways in which jobs reach a Zeebe worker."""

import asyncio
import math
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import msgspec
from grpc import StatusCode

from inturn._core.dispatch import Capacity
from inturn._node.streams import Activation
from inturn._server.camunda.activations import PollTimes, Streams
from inturn._server.camunda.jobs import (
    MAX_RESPONSE_BYTES,
    custom_headers,
    job_key,
    retries_of,
    variables_of,
)
from inturn._server.camunda.refusals import TENANT, InvalidRequest, check_tenants
from inturn._server.fetching import room_for
from inturn._server.remote import RemoteStream
from inturn._server.zeebe.calls import GrpcCall, Refusal
from inturn._server.zeebe.messages import CLASSES, Message

# A stream whose leases keep running out gets no jobs for one lease, within these bounds.
_PAUSE_S = 1.0, 60.0
_PYZEEBE = "grpc-python-asyncio"  # This is how its user agent begins.
_PYZEEBE_SLEEP_S = 5.0
_CHECK_S = 0.01
_JAVA = "grpc-java"  # The user agent of every client on the JVM has this.


@dataclass(eq=False)
class _Worker(Capacity):
    """The slots that one worker's streams and polls of one job type share."""

    streamed: int = 0  # This is the sum of the capacities of its open streams.
    polled: int = 0  # This is how many jobs its open polls ask for.
    # This is what `used` was after a poll that left pyzeebe with a single free slot.
    used_when_nearly_full: int | None = None

    @contextmanager
    def asking(self, *, streamed: int = 0, polled: int = 0) -> Iterator[None]:
        self._resize(streamed, polled)
        try:
            yield
        finally:
            self._resize(-streamed, -polled)

    def _resize(self, streamed: int, polled: int) -> None:
        self.streamed += streamed
        self.polled += polled
        # A worker that only polls says itself how many more jobs it can take.
        self.size = self.streamed or self.used + self.polled


class Activations:
    def __init__(self, streams: Streams, capacity: int) -> None:
        self._streams, self._capacity, self._closing = streams, capacity, streams.closing
        # An entry lives while a call or, through its stream, an unfinished job refers to it.
        self._workers = weakref.WeakValueDictionary[tuple[str, str, str], _Worker]()

    async def stream(self, request: Message, call: GrpcCall) -> None:
        """Ends just before its deadline, and otherwise only at shutdown, with an error.

        The JS SDK never reopens a stream. Java's client reopens one only after an error, whereas
        pyzeebe quits after ten errors. So only Java's is given an error at its deadline.
        """
        check_tenants(*request.tenantIds)
        names = frozenset(request.fetchVariable)
        ends_at, worker = call.answer_by(), self._worker(request, call)
        stream = self._new_stream(request, worker)
        with room_for(request.fetchVariable), worker.asking(streamed=self._capacity):
            await call.accept()
            while not self._closing.is_set():
                pause_s = await self._send_jobs(stream, request, names, call, ends_at)
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(pause_s, ends_at - time.monotonic())):
                        await self._closing.wait()
                if time.monotonic() >= ends_at:
                    if _JAVA in call.user_agent:
                        reason = "The stream has reached its deadline. Open it again."
                        raise Refusal(StatusCode.DEADLINE_EXCEEDED, reason)
                    return
                stream = self._new_stream(request, worker)
        raise Refusal(StatusCode.UNAVAILABLE, "The server is shutting down. Open the stream again.")

    async def poll(self, request: Message, call: GrpcCall) -> None:
        check_tenants(*request.tenantIds)
        if not request.worker.strip():
            raise InvalidRequest("The worker's name is blank. Give it one.")
        names = frozenset(request.fetchVariable)
        asked, times = request.maxJobsToActivate, PollTimes.of(request.requestTimeout, call)

        # pyzeebe sleeps for seconds whenever a poll fills its last slot, so one is left free.
        worker = self._worker(request, call)
        leaves_one = call.user_agent.startswith(_PYZEEBE) and asked > 1
        stream = self._new_stream(request, worker, once=asked - leaves_one)
        used_before, worker.used_when_nearly_full = worker.used_when_nearly_full, None
        if asked == 1 and used_before and await self._frees_a_slot(worker, used_before, times):
            return  # A slot has come free, so pyzeebe will ask again, for more than one job.

        with room_for(request.fetchVariable), worker.asking(polled=asked):
            jobs = await self._streams.poll(stream, times)
        if not jobs:
            return
        encode = partial(_activated_job, request.worker, names)
        messages = self._streams.fitting(jobs, encode, lambda message: message.ByteSize())
        if leaves_one and len(messages) == asked - 1 and not worker.streamed:
            worker.used_when_nearly_full = worker.used
        await call.send(CLASSES["ActivateJobsResponse"](jobs=messages))

    async def _send_jobs(
        self,
        stream: RemoteStream,
        request: Message,
        names: frozenset[str],
        call: GrpcCall,
        ends_at: float,
    ) -> float:
        """Send jobs until `ends_at`, or until the stream closes. Returns how long to pause."""
        with self._streams.tracking(stream), stream:
            while (left_s := ends_at - time.monotonic()) > 0:
                if jobs := stream.take(1):
                    await call.send(_activated_job(request.worker, names, jobs[0]))
                    if stream.closed:  # The worker had stopped reading, and reads again.
                        break
                elif not await stream.wait(None if left_s == math.inf else left_s):
                    # Its leases keep running out, so other workers get their chance.
                    return min(max(float(request.timeout) / 1000, _PAUSE_S[0]), _PAUSE_S[1])
        return 0

    async def _frees_a_slot(self, worker: _Worker, used_before: int, times: PollTimes) -> bool:
        """Whether one of the worker's jobs ends before pyzeebe would wake from its sleep."""
        ends_at = min(times.ends_at, time.monotonic() + _PYZEEBE_SLEEP_S)
        while time.monotonic() < ends_at and not self._closing.is_set():
            freed = worker.used < used_before
            # The pause also lets the answer to the job's report reach the worker first.
            await asyncio.sleep(_CHECK_S)
            if freed:
                return True
        return False

    def _worker(self, request: Message, call: GrpcCall) -> _Worker:
        # The name alone is not enough: pyzeebe's is the host's, and zbctl's is always the same.
        key = call.peer, request.worker, request.type
        return self._workers.setdefault(key, _Worker(0))

    def _new_stream(
        self, request: Message, worker: _Worker, once: int | None = None
    ) -> RemoteStream:
        stream = self._streams.new(
            request.type,
            request.worker if request.worker.strip() else "zeebe",
            request.timeout,
            self._capacity if once is None else once,
            once=once is not None,
        )
        stream.capacity = worker
        return stream


def _activated_job(worker: str, names: frozenset[str], job: Activation) -> Message:
    """The job as a message, which always fits one response."""
    headers = custom_headers(job)
    message = CLASSES["ActivatedJob"](
        key=job_key(job.id, job.number),
        type=job.type,
        processInstanceKey=job.id,
        bpmnProcessId=job.type,
        processDefinitionVersion=job.version,
        elementId=job.type,
        elementInstanceKey=job.id,
        customHeaders=msgspec.json.encode(headers).decode(),
        worker=worker,
        retries=retries_of(job),
        deadline=job.deadline,
        variables=str(variables_of(job, names), "utf-8"),
        tenantId=TENANT,
    )
    # The names of the objects are escaped twice, which can make their 2 MiB much longer.
    if message.ByteSize() > MAX_RESPONSE_BYTES:
        del headers["objects"]
        message.customHeaders = msgspec.json.encode(headers).decode()
    return message
