"""One HTTP connection: uvicorn's protocol, with bounds on what a client can make it hold.

uvicorn limits neither the size of a request's head nor the time that it takes, and it queues every
pipelined request that it reads. It also loses the body of a request that offers an upgrade.
"""

import asyncio
import enum
import math
import time
from contextlib import suppress
from typing import Any, Protocol
from urllib.parse import unquote

import httptools
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from inturn._server import limits
from inturn._server.http.problems import BadRequest, HeadTooLarge, TooSlow, problem_of

# Reads are small, as the event loop reads from every connection before it runs any request.
# They grow with a body, whose bytes by then count against the memory for all bodies.
_MIN_READ_BYTES = 4 * limits.KIB
MAX_READ_BYTES = 64 * limits.KIB
WRITE_BUFFER_BYTES = 4 * limits.KIB
_FIELD_BYTES = 128  # Python needs this much for a header field, besides its text.
_BLANK_LINE = b"\r\n\r\n"


class Owner(Protocol):
    """What a connection needs from the listener that accepted it."""

    read_buffer: memoryview

    def opened(self, connection: "HttpConnection") -> None:
        """Note that the connection can be written to, which with TLS follows the handshake."""

    def closed(self, connection: "HttpConnection") -> None:
        """Forget the connection."""

    def set_waiting(self, connection: "HttpConnection", waiting: bool) -> None:
        """Note whether the connection waits for a request, and so could be closed to make room."""

    def set_head_bytes(self, connection: "HttpConnection", size: int) -> None:
        """Note how much memory the connection holds for its request's head and trailer."""


class _Reading(enum.Enum):
    NOTHING = enum.auto()
    HEAD = enum.auto()
    BODY = enum.auto()
    REFUSED = enum.auto()  # Whatever else arrives is thrown away.


class _Flow(FlowControl):
    """Lets a connection keep reading paused, although uvicorn resumes it for every request."""

    held = False

    def resume_reading(self) -> None:
        if not self.held:
            super().resume_reading()


class HttpConnection(HttpToolsProtocol, asyncio.BufferedProtocol):
    """The listener calls `expire` once `deadline_at` has passed."""

    flow: _Flow

    def __init__(self, owner: Owner, **options: Any) -> None:
        super().__init__(**options)
        self._owner, self.url = owner, b""
        self._reading = _Reading.NOTHING
        self._answering: RequestResponseCycle | None = None
        self._unparsed = b""  # This follows a pipelined request that has not yet started.
        self._head_to_repeat = b""  # This is a head without its offer of an upgrade.
        self._head_bytes = self._body_bytes = 0
        self._framing_bytes = 0  # These were parsed since the last head or byte of a body.
        self.deadline_at = time.monotonic() + limits.HEAD_S

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _Flow(transport)
        transport.set_write_buffer_limits(WRITE_BUFFER_BYTES)
        self._owner.opened(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._abandon_requests()
        self._unset_keepalive_if_required()
        super().connection_lost(exc)
        self._owner.closed(self)

    def expire(self) -> bool:
        """Begin to end the connection. Returns False if nothing is left but to drop it."""
        if self._reading is _Reading.REFUSED or self.transport is None:
            return False
        if self._reading is _Reading.HEAD:
            self.refuse(TooSlow(f"The headers did not arrive within {limits.HEAD_S:g} s."))
        else:
            self._stop_parsing()
            self._close()
        return True

    def refuse(self, error: Exception) -> None:
        """Answer with the error if no other answer is under way, and end the connection."""
        if self._reading is _Reading.REFUSED:
            return
        answered = self._reading is _Reading.BODY and self.cycle.response_started
        busy = self._whole_request() is not None
        path = unquote(self.url.partition(b"?")[0].decode("latin-1"))
        self._stop_parsing()
        if answered or busy or self.transport.is_closing():
            self._close()
            return
        response = problem_of(error, path)
        fields = [*response.raw_headers, (b"connection", b"close")]
        head = STATUS_LINE[response.status_code] + b"".join(b"%s: %s\r\n" % f for f in fields)
        self.transport.write(head + b"\r\n" + response.body)
        # Closing while the client still sends would reset the connection, and lose the answer.
        self.flow.resume_reading()
        if self.transport.can_write_eof():
            with suppress(OSError):
                self.transport.write_eof()

    def _whole_request(self) -> RequestResponseCycle | None:
        """The request that is being answered, if all of it has arrived."""
        is_arriving = self._reading is _Reading.BODY and self._answering is self.cycle
        return None if is_arriving else self._answering

    def _close(self) -> None:
        if not self.transport.is_closing():  # Closing twice breaks asyncio's TLS transport.
            self.transport.close()

    def _stop_parsing(self) -> None:
        self._reading, self._unparsed, self.flow.held = _Reading.REFUSED, b"", False
        self.deadline_at = time.monotonic() + limits.LINGER_S
        self._abandon_requests()
        self.parser, self.url, self.headers = None, b"", []  # type: ignore[assignment]
        self._owner.set_head_bytes(self, self._head_bytes)

    def _abandon_requests(self) -> None:
        # uvicorn tells only the latest request, which need not be the one that it is answering.
        for cycle in (self._answering, self.cycle):
            if cycle is not None and not cycle.response_complete:
                cycle.disconnected = True
                cycle.message_event.set()

    def get_buffer(self, sizehint: int) -> memoryview:
        if self._reading is _Reading.REFUSED:
            return self._owner.read_buffer
        return self._owner.read_buffer[: max(_MIN_READ_BYTES, self._body_bytes // 4)]

    def buffer_updated(self, nbytes: int) -> None:
        if self._reading is not _Reading.REFUSED:
            self._parse(self._unparsed + self._owner.read_buffer[:nbytes])

    def _parse(self, data: bytes) -> None:
        """Give the parser at most one head at a time, and stop at a request that must wait."""
        start = 0
        while start < len(data) and not self.pipeline and not self.transport.is_closing():
            blank = data.find(_BLANK_LINE, start)
            end = len(data) if blank < 0 else blank + len(_BLANK_LINE)
            self._framing_bytes += end - start
            self.data_received(data[start:end])
            self._check_head_size()
            if self._reading is _Reading.REFUSED:
                return
            start = end
        # Reading goes on while little is kept, so that a client's leaving is noticed at once.
        self._unparsed = data[start:]
        self.flow.held = len(self._unparsed) >= _MIN_READ_BYTES
        if self.flow.held or (self._answering and len(self.cycle.body) > 2 * _MIN_READ_BYTES):
            self.flow.pause_reading()

    def data_received(self, data: bytes) -> None:
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            # Stray bytes, as after too low a Content-Length, must not cost a request its answer.
            if request := self._whole_request():
                request.keep_alive = False
                return
            self.logger.warning("Invalid HTTP request received.")
            self.refuse(BadRequest("This is not a valid HTTP request."))
        except httptools.HttpParserUpgrade as upgrade:
            if head := self._head_to_repeat:
                self._head_to_repeat, self.parser = b"", httptools.HttpRequestParser(self)
                self.data_received(head + data[upgrade.args[0] :])

    def _head_without_upgrade(self) -> bytes:
        """The parser skips the body after an offer, such as Java's client makes of HTTP/2."""
        version = self.parser.get_http_version().encode()
        line = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)
        fields = (b"%s: %s" % field for field in self.headers if field[0] != b"upgrade")
        return b"\r\n".join([line, *fields]) + _BLANK_LINE

    def _check_head_size(self) -> None:
        """A chunk's size line and a trailer are held to the same limit as a head."""
        fields = len(self.headers or ())
        if self._framing_bytes > limits.HEAD_BYTES or fields > limits.HEAD_FIELDS:
            self.refuse(_head_too_large())
        elif self._reading is not _Reading.REFUSED:
            size = self._head_bytes + self._framing_bytes + fields * _FIELD_BYTES
            self._owner.set_head_bytes(self, size)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        if self._reading is not _Reading.REFUSED:
            self._head_bytes = 0
            self._start_reading(_Reading.HEAD)

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._reading is _Reading.HEAD:  # The fields of a trailer must not pass for headers.
            super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._check_head_size()
        if self._reading is _Reading.REFUSED:
            return
        if self.parser.should_upgrade() and b"upgrade" in dict(self.headers):
            self._head_to_repeat = self._head_without_upgrade()
            return
        super().on_headers_complete()
        self._head_bytes, self._framing_bytes = self._framing_bytes, 0
        if self._answering is None:
            self._answering = self.cycle
            self._owner.set_waiting(self, False)
        self._start_reading(_Reading.BODY)

    def on_body(self, body: bytes) -> None:
        if self._reading is _Reading.BODY:
            self._framing_bytes = 0
            self._body_bytes += len(body)
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._reading is _Reading.BODY:
            super().on_message_complete()
            self._framing_bytes = self._body_bytes = 0
            self._start_reading(_Reading.NOTHING)

    def on_response_complete(self) -> None:
        if self._answering is not None:
            self._answering.body = bytearray()  # The route may not have read it.
        self._answering = self.pipeline[-1][0] if self.pipeline else None
        super().on_response_complete()
        self._unset_keepalive_if_required()  # The deadline takes the place of uvicorn's timer.
        if self._reading is _Reading.REFUSED:
            return
        self._start_reading(self._reading)
        if self._answering is None:
            self._owner.set_waiting(self, True)
        if self._unparsed:
            self._parse(self._unparsed)
            self.flow.resume_reading()

    def _start_reading(self, reading: _Reading) -> None:
        """Set the deadline. A request has none while an earlier one is being answered."""
        self._reading = reading
        if self._answering is None:  # The rest of a body that was answered early has little time.
            seconds = limits.IDLE_S if reading is _Reading.NOTHING else limits.HEAD_S
        elif reading is _Reading.BODY and self._answering is self.cycle:
            seconds = limits.BODY_S + limits.LINGER_S  # A route that reads it answers 408 first.
        else:
            seconds = math.inf
        self.deadline_at = time.monotonic() + seconds


def _head_too_large() -> HeadTooLarge:
    return HeadTooLarge(
        f"The headers are too large; the limit is {limits.size_text(limits.HEAD_BYTES)} with the "
        f"request line, and {limits.HEAD_FIELDS} fields. In a browser, clear this host's cookies."
    )
