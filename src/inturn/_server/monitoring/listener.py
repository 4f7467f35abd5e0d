"""A worker's metrics and health checks. They run on threads, so a blocked handler delays none."""

import re
import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any

from inturn._core.errors import ConfigurationError
from inturn._node.node import Node
from inturn._server import limits
from inturn._server.addresses import ListenAddress
from inturn._server.monitoring.health import readiness
from inturn._server.monitoring.metrics import MEDIA_TYPE, Metrics

_TEXT = "text/plain; charset=utf-8"
_END_OF_HEAD = re.compile(rb"\n\r?\n")
# Without `++`, a long path that does not match takes seconds, in which no other thread runs.
_REQUEST_LINE = re.compile(rb"\s*([A-Z]+) ([^\s?]++)\S* HTTP/1\.[01]\r?\n")


class _MetricsServer(socketserver.ThreadingTCPServer):
    """Answers one request on each connection, on a bounded number of threads.

    It is not `http.server`, which reads 6 MB of headers, and for as long as a client keeps sending.
    """

    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, address: ListenAddress, handler: Any) -> None:
        self.address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        self._free_threads = threading.Semaphore(limits.METRICS_CONNECTIONS)
        # These connections are waiting for their client, the oldest first.
        self._waiting: dict[socket.socket, None] = {}
        self._lock = threading.Lock()
        super().__init__(address, handler)

    @contextmanager
    def waiting_for_client(self, connection: socket.socket) -> Iterator[None]:
        with self._lock:
            self._waiting[connection] = None
        try:
            yield
        finally:
            with self._lock:
                self._waiting.pop(connection, None)

    def process_request(self, request: Any, client_address: Any) -> None:
        if self._free_threads.acquire(blocking=False) or self._make_room():
            super().process_request(request, client_address)
            return
        with suppress(OSError):
            request.sendall(b"".join(_answer(503, b"Too many connections. Try again.\n")))
        self.shutdown_request(request)

    def _make_room(self) -> bool:
        """End the connection that has waited longest, so that idle ones cannot keep a probe out."""
        with self._lock, suppress(OSError):
            if oldest := next(iter(self._waiting), None):
                del self._waiting[oldest]
                oldest.shutdown(socket.SHUT_RDWR)
        return self._free_threads.acquire(timeout=1 if oldest else 0)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._free_threads.release()


def bind(address: ListenAddress, handler: Any = socketserver.BaseRequestHandler) -> _MetricsServer:
    try:
        return _MetricsServer(address, handler)
    except OSError as error:
        raise ConfigurationError(
            f"Cannot listen on {address}: {error.strerror}. Choose another address with --metrics."
        ) from None


@contextmanager
def listening(node: Node, address: ListenAddress, *, of_queue: bool) -> Iterator[ListenAddress]:
    """Serve until the block ends, and yield the address that was bound."""
    metrics = Metrics(node, of_queue=of_queue)

    def answer(head: bytes) -> tuple[bytes, bytes]:
        if len(head) > limits.HEAD_BYTES:
            limit = limits.size_text(limits.HEAD_BYTES)
            return _answer(431, f"The headers are too large; the limit is {limit}.\n".encode())
        if not _END_OF_HEAD.search(head):
            return _answer(
                408, f"The request did not arrive within {limits.HEAD_S:g} s.\n".encode()
            )
        if not (line := _REQUEST_LINE.match(head)):
            return _answer(400, b"This is not an HTTP request.\n")
        if line[1] not in (b"GET", b"HEAD"):
            return _answer(501, b"A worker answers only GET and HEAD.\n")
        fields, body = page(line[2])
        return fields, body if line[1] == b"GET" else b""

    def page(path: bytes) -> tuple[bytes, bytes]:
        if path == b"/metrics":
            return _answer(200, metrics.render(), MEDIA_TYPE)
        if path in (b"/livez", b"/readyz"):
            status, text = (200, "ok\n") if path == b"/livez" else readiness(node)
            return _answer(status, text.encode())
        return _answer(404, b"A worker serves /metrics, /livez and /readyz.\n")

    def handle(connection: socket.socket, client: object, server: _MetricsServer) -> None:
        with suppress(OSError):
            with server.waiting_for_client(connection):
                head = _read_head(connection)
            if head:
                text = b"".join(answer(head))
                with server.waiting_for_client(connection):
                    _send_last(connection, text)

    with bind(address, handle) as server:
        threading.Thread(
            target=server.serve_forever, args=[0.2], name="inturn-metrics", daemon=True
        ).start()
        try:
            yield address._replace(port=server.server_address[1])
        finally:
            server.shutdown()


def _read_head(connection: socket.socket) -> bytes:
    """The request line and the headers, or as much as came until a limit was passed."""
    head = bytearray()
    for data in _received_within(connection, limits.HEAD_S):
        searched = max(0, len(head) - 2)
        head += data
        if end := _END_OF_HEAD.search(head, searched):
            return bytes(head[: end.end()])
        if len(head) > limits.HEAD_BYTES:
            break
    return bytes(head)


def _send_last(connection: socket.socket, text: bytes) -> None:
    connection.settimeout(limits.HEAD_S)
    connection.sendall(text)
    # Closing while the client still sends would reset the connection, and lose the answer.
    connection.shutdown(socket.SHUT_WR)
    for _ in _received_within(connection, limits.LINGER_S):
        pass


def _received_within(connection: socket.socket, seconds: float) -> Iterator[bytes]:
    ends_at = time.monotonic() + seconds
    with suppress(TimeoutError):
        while (left_s := ends_at - time.monotonic()) > 0:
            connection.settimeout(left_s)
            if not (data := connection.recv(limits.HEAD_BYTES)):
                return
            yield data


def _answer(status: int, body: bytes, media_type: str = _TEXT) -> tuple[bytes, bytes]:
    """The head and the body of an answer."""
    lines = [
        f"HTTP/1.0 {status} {HTTPStatus(status).phrase}",
        f"Content-Type: {media_type}",
        f"Content-Length: {len(body)}",
    ]
    return "\r\n".join([*lines, "", ""]).encode(), body
