"""The routes that hand jobs to workers: streams and long polls."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from inturn._node.node import Node
from inturn._node.streams import Activation
from inturn._server.fetching import room_for
from inturn._server.http.activation_bodies import (
    AnyActivation,
    PollRequest,
    StreamRequest,
    answer_for,
)
from inturn._server.http.bodies import BATCH_BYTES, decode
from inturn._server.http.endpoints import HEADERS, Call, Endpoint
from inturn._server.http.problems import ShuttingDown
from inturn._server.remote import RemoteStream, poll

NDJSON = "application/x-ndjson"
_KEEP_ALIVE_S = 10.0
# A write is kept small, because only jobs that were not yet written can be given back.
_WRITE_BYTES = 256 * 1024

_STREAM_REQUEST = msgspec.json.Decoder(StreamRequest)
_POLL_REQUEST = msgspec.json.Decoder(PollRequest)
_encode = msgspec.json.Encoder().encode


class ActivationRoutes:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._open: set[RemoteStream] = set()
        self._closed = False

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint(
                "stream",
                "POST /v1/streams",
                "work",
                "Receive jobs: one activation per line, and blank lines as keep-alive.",
                self._stream,
                answer=AnyActivation,
                body=StreamRequest,
                media_type=NDJSON,
            ),
            Endpoint(
                "poll",
                "POST /v1/activations",
                "work",
                "Wait for jobs. The array is empty if none came in time.",
                self._poll,
                answer=list[AnyActivation],
                body=PollRequest,
            ),
        ]

    def close(self) -> None:
        """End every stream and long poll, and refuse new ones."""
        self._closed = True
        for stream in self._open:
            stream.close()

    async def _stream(self, call: Call) -> Response:
        request = decode(call.body, _STREAM_REQUEST)
        return _StreamResponse(
            self, call, self._new_stream(call, request, once=False), request.fetch
        )

    async def _poll(self, call: Call) -> list[AnyActivation]:
        request = decode(call.body, _POLL_REQUEST)
        stream = self._new_stream(call, request, once=True)
        with room_for(request.fetch), self.tracking(call, stream):
            jobs = await poll(stream, request.wait_ms / 1000, BATCH_BYTES)
        return [answer_for(job, request.fetch) for job in jobs]

    @contextmanager
    def tracking(self, call: Call, stream: RemoteStream) -> Iterator[None]:
        """Close the stream as soon as its worker leaves or the server stops."""
        self._open.add(stream)
        try:
            with call.on_disconnect(stream.close):
                yield
        finally:
            self._open.discard(stream)

    def _new_stream(self, call: Call, request: StreamRequest, *, once: bool) -> RemoteStream:
        if self._closed:
            raise ShuttingDown("This server is shutting down. Connect again.")
        return RemoteStream(
            self._node,
            request.demands(),
            worker=request.worker or call.client_name,
            capacity=request.capacity,
            timeout_ms=request.timeout_ms,
            once=once,
        )


class _StreamResponse(Response):
    """Writes one activation on each line, until the stream closes."""

    def __init__(
        self, owner: ActivationRoutes, call: Call, stream: RemoteStream, keys: frozenset[str] | None
    ) -> None:
        self._owner, self._call, self._stream, self._keys = owner, call, stream, keys
        self.init_headers({**HEADERS, "Content-Type": NDJSON, "X-Accel-Buffering": "no"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(text: bytes, *, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": text, "more_body": more})

        with (
            room_for(self._keys),
            self._owner.tracking(self._call, self._stream),
            self._stream as stream,
        ):
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            while await stream.wait(_KEEP_ALIVE_S):
                await write(
                    b"\n".join(map(self._line, stream.take(max_bytes=_WRITE_BYTES))) + b"\n"
                )
                # This sends nothing, but it waits for a slow reader before more jobs are taken.
                await write(b"")
        await write(b"", more=False)

    def _line(self, job: Activation) -> bytes:
        # In JSON a bare line break can only be white space, as in a pretty-printed payload.
        return _encode(answer_for(job, self._keys)).translate(None, b"\r\n")
