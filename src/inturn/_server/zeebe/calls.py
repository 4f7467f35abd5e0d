"""What every call has in common: its caller, its deadline, and the status of its errors."""

import math
from collections.abc import Callable
from typing import Any

import grpc
from grpc import StatusCode

from inturn._core import errors
from inturn._core.limits import storable
from inturn._logs import log
from inturn._server.access import Access, Forbidden, Unauthenticated
from inturn._server.camunda import refusals
from inturn._server.camunda.callers import Caller
from inturn._server.zeebe.messages import Message

# Once percent-encoded, the details must fit the 8 KiB that clients allow for headers.
_MAX_DETAILS_BYTES = 2000
_DEADLINE_MARGIN_S = 2.0

# The first match counts. pyzeebe quits after ten UNAVAILABLE in its life, but does not count
# RESOURCE_EXHAUSTED, and its worker ends at the first UNKNOWN.
_STATUS: dict[type[Exception], StatusCode] = {
    Unauthenticated: StatusCode.UNAUTHENTICATED,
    Forbidden: StatusCode.PERMISSION_DENIED,
    refusals.InstanceFailed: StatusCode.ABORTED,
    refusals.MaybeStored: StatusCode.ABORTED,  # Clients repeat a call after other statuses.
    refusals.WaitInterrupted: StatusCode.ABORTED,
    refusals.StillRunning: StatusCode.DEADLINE_EXCEEDED,
    errors.ConfigurationError: StatusCode.INVALID_ARGUMENT,
    errors.InvalidJob: StatusCode.INVALID_ARGUMENT,
    errors.JobNotFound: StatusCode.NOT_FOUND,
    errors.Conflict: StatusCode.FAILED_PRECONDITION,
    errors.DatabaseUnavailable: StatusCode.RESOURCE_EXHAUSTED,
}


class Refusal(errors.Error):
    """Ends the call with this status."""

    def __init__(self, code: StatusCode, details: str) -> None:
        super().__init__(details)
        self.code = code


class Hangup(Exception):
    """The client is gone, so nobody reads the call's status."""


class GrpcCall(Caller):
    def __init__(self, context: "grpc.aio.ServicerContext[Any, Any]", access: Access) -> None:
        self._context = context
        self._headers = dict(context.invocation_metadata() or ())
        super().__init__(access, str(self._headers.get("authorization", "")))
        self._release: Callable[[], None] | None = None

    @property
    def peer(self) -> str:
        """The client's end of the connection, port included."""
        return self._context.peer()

    @property
    def user_agent(self) -> str:
        return str(self._headers.get("user-agent", ""))

    def answer_by(self, limit_s: float = math.inf) -> float:
        if (left_s := self._context.time_remaining()) is not None:
            limit_s = min(limit_s, left_s - min(left_s / 4, _DEADLINE_MARGIN_S))
        return super().answer_by(limit_s)

    async def receive(self) -> bytes:
        """The request's message. Until it is asked for, gRPC takes in only its first bytes."""
        message = await self._context.read()
        if not isinstance(message, bytes):  # gRPC may have refused it, and ended the call.
            raise refusals.InvalidRequest("The call has no request message.")
        return message

    def on_release(self, release: Callable[[], None]) -> None:
        self._release = release

    def release_message(self) -> None:
        release, self._release = self._release, None
        if release:
            release()

    async def accept(self) -> None:
        """Send the response headers, which tell the client that its stream is open."""
        try:
            await self._context.send_initial_metadata(())
        except grpc.aio.BaseError as error:
            raise Hangup from error

    async def send(self, message: Message) -> None:
        try:
            await self._context.write(message.SerializeToString())
        except grpc.aio.BaseError as error:
            raise Hangup from error


def status_of(method: str, error: Exception) -> tuple[StatusCode, str]:
    known = (code for kind, code in _STATUS.items() if isinstance(error, kind))
    code = error.code if isinstance(error, Refusal) else next(known, None)
    if code is None:
        log.error("The Zeebe call %s failed.", method, exc_info=error)
        return StatusCode.INTERNAL, f"{method} failed. The server's log has the cause."
    details = storable(str(error), _MAX_DETAILS_BYTES).encode()[:_MAX_DETAILS_BYTES]
    return code, details.decode(errors="ignore")
