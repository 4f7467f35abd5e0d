"""The gRPC server: routes Zeebe's methods, checks their scopes, and maps errors to statuses."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeAlias

import grpc
from google.protobuf.message import DecodeError

from inturn._core.errors import ConfigurationError
from inturn._core.limits import MAX_JSON_BYTES, too_large
from inturn._node.node import Node
from inturn._server import limits
from inturn._server.access import SCOPES, Access, Scope, TlsFiles
from inturn._server.camunda.activations import Streams
from inturn._server.camunda.refusals import InvalidRequest
from inturn._server.remote import MAX_CAPACITY
from inturn._server.zeebe.activations import Activations
from inturn._server.zeebe.calls import GrpcCall, Hangup, Refusal, status_of
from inturn._server.zeebe.commands import Commands
from inturn._server.zeebe.message_reader import MessageReader
from inturn._server.zeebe.messages import METHODS, SERVICE, Message

_SHUTDOWN_S = 5.0
_METADATA_BYTES = 16 * limits.KIB
_WINDOW_BYTES = 16 * limits.KIB  # A client may send this much of a call before it is read.
# A parsed message can be many times its size, so each method takes only what it can use.
_SMALL_BYTES = 128 * limits.KIB
_WITH_VARIABLES = ("CompleteJob", "CreateProcessInstance", "CreateProcessInstanceWithResult")
_WITH_ERROR = ("FailJob", "ThrowError")  # The text may have any length, as it is cut to fit.
_INSTEAD = {
    "DeployResource": " Declare a job type with `inturn declare` instead.",
    "DeployProcess": " Declare a job type with `inturn declare` instead.",
    "ResolveIncident": " UpdateJobRetries alone runs a failed job again.",
}

Handler = Callable[[Message, GrpcCall], Awaitable[Message]]
Context: TypeAlias = "grpc.aio.ServicerContext[Any, Any]"


@asynccontextmanager
async def gateway(
    node: Node,
    access: Access,
    host: str,
    port: int,
    tls: TlsFiles | None,
    capacity: int = 32,
    max_calls: int = limits.CONNECTIONS,
) -> AsyncIterator[int]:
    """Serve on a started node, and yield the bound port. `capacity` is that of each stream."""
    if not 1 <= capacity <= MAX_CAPACITY:
        raise ConfigurationError(f"The gRPC capacity is {capacity}; give 1 to {MAX_CAPACITY:,}.")
    server = grpc.aio.server(options=_options(max_calls))
    router = _Router(node, access, capacity, max_calls, host, _bind(server, host, port, tls))
    server.add_generic_rpc_handlers([router])
    await server.start()
    try:
        yield router.port
    finally:
        router.close()
        await server.stop(_SHUTDOWN_S)


def _options(max_calls: int) -> list[tuple[str, int]]:
    return [
        ("grpc.so_reuseport", 0),  # Otherwise a second server would silently share the port.
        # A connection can take twice the memory of a call, and most carry several calls.
        ("grpc.max_allowed_incoming_connections", math.ceil(max_calls / 2)),
        ("grpc.server_handshake_timeout_ms", round(limits.HEAD_S * 1000)),
        ("grpc.max_connection_idle_ms", round(limits.IDLE_S * 1000)),
        ("grpc.max_metadata_size", _METADATA_BYTES),
        ("grpc.absolute_max_metadata_size", _METADATA_BYTES),
        # This also holds for a compressed message once it is expanded.
        ("grpc.max_receive_message_length", limits.BODY_BYTES),
        # By default the window grows to megabytes, which any call could then fill unread.
        ("grpc.http2.bdp_probe", 0),
        ("grpc.http2.lookahead_bytes", _WINDOW_BYTES),
        # By default a quiet connection is closed for its client's pings, after some minutes.
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.min_ping_interval_without_data_ms", 1000),
        ("grpc.http2.max_ping_strikes", 0),
        # The server's own pings find the workers that have vanished.
        ("grpc.keepalive_time_ms", 60_000),
        ("grpc.keepalive_timeout_ms", 60_000),
        ("grpc.http2.max_pings_without_data", 0),
    ]


def _bind(server: grpc.aio.Server, host: str, port: int, tls: TlsFiles | None) -> int:
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        if tls is None:
            return server.add_insecure_port(address)
        tls.check()
        pair = tls.key.read_bytes(), tls.cert.read_bytes()
        return server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
    except RuntimeError:
        raise ConfigurationError(
            f"Cannot listen on {address}: the port is in use, or the address is not this "
            "machine's. Give --grpc another."
        ) from None


class _Router(grpc.GenericRpcHandler):
    def __init__(
        self, node: Node, access: Access, capacity: int, max_calls: int, host: str, port: int
    ) -> None:
        self._messages, self._calls, self._max_calls = MessageReader(), 0, max_calls
        self._access, self.port, self._streams = access, port, Streams(node)
        activations = Activations(self._streams, capacity)
        commands = Commands(node, self._streams.closing, host, port)
        # Any one of a method's scopes admits the call. Its handler may ask for more.
        self._routes: dict[str, tuple[Handler, tuple[Scope, ...]]] = {
            "Topology": (commands.topology, SCOPES),
            "ActivateJobs": (activations.poll, ("work",)),
            "StreamActivatedJobs": (activations.stream, ("work",)),
            "CompleteJob": (commands.complete, ("work",)),
            "FailJob": (commands.fail, ("work",)),
            "ThrowError": (commands.throw_error, ("work",)),
            "UpdateJobTimeout": (commands.update_timeout, ("work",)),
            "UpdateJobRetries": (commands.update_retries, ("operate", "work")),
            "CreateProcessInstance": (commands.create, ("enqueue",)),
            "CreateProcessInstanceWithResult": (commands.create_with_result, ("enqueue",)),
            "CancelProcessInstance": (commands.cancel, ("operate",)),
        }
        self._handlers = {f"/{SERVICE}/{name}": self._handler(name) for name in self._routes}

    def close(self) -> None:
        self._streams.close()

    def service(self, details: grpc.HandlerCallDetails) -> Any:
        service, _, name = details.method[1:].partition("/")
        return self._handlers.get(details.method) or (
            self._handler(name) if service == SERVICE else None
        )

    def _handler(self, name: str) -> Any:
        # grpcio inspects this for every call, which takes many times as long for a `partial`.
        async def serve(requests: object, context: Context) -> bytes | None:
            return await self._serve(name, context)

        # Each method is registered as taking a stream of requests, which looks the same on the
        # wire. Otherwise grpcio would read the whole message before the token could be checked.
        if name in METHODS and METHODS[name].streams:
            return grpc.stream_stream_rpc_method_handler(serve)
        return grpc.stream_unary_rpc_method_handler(serve)

    async def _serve(self, name: str, context: Context) -> bytes | None:
        call = GrpcCall(context, self._access)
        self._calls += 1
        try:
            response = await self._dispatch(name, call)
        except Hangup:
            return None
        except Exception as error:
            code, details = status_of(name, error)
        else:
            return b"" if response is None else response.SerializeToString()
        finally:
            self._calls -= 1
            call.release_message()
        try:
            return await context.abort(code, details)
        except grpc.aio.InternalError:
            # The call has ended already. grpcio logs a traceback for any other exception.
            raise asyncio.CancelledError from None

    async def _dispatch(self, name: str, call: GrpcCall) -> Message:
        handler, scopes = self._routes.get(name, (None, SCOPES))
        if not any(map(call.allows, scopes)):
            call.require(scopes[0])
        if handler is None:
            reason = f"inturn runs no BPMN, so it has no {name[:80]}.{_INSTEAD.get(name, '')}"
            raise Refusal(grpc.StatusCode.UNIMPLEMENTED, reason)
        if self._calls > self._max_calls:
            reason = f"The server has its limit of {self._max_calls:,} open calls. Try again."
            raise Refusal(grpc.StatusCode.RESOURCE_EXHAUSTED, reason)
        if name == "Topology":  # Its request is empty, and a health check should never wait.
            return await handler(None, call)
        request = _parse(name, await self._messages.read(call))
        if name not in _WITH_VARIABLES and name not in _WITH_ERROR:
            call.release_message()  # Otherwise a stream would hold its share for ever.
        return await handler(request, call)


def _parse(name: str, message: bytes) -> Message:
    """Parse a request here, as grpcio would answer UNKNOWN to one that it cannot decode."""
    if name in _WITH_VARIABLES:
        if len(message) > 2 * MAX_JSON_BYTES:
            raise too_large("request", len(message))
    elif name not in _WITH_ERROR and len(message) > _SMALL_BYTES:
        limit = limits.size_text(_SMALL_BYTES)
        reason = f"The {name} request has {len(message):,} bytes; the limit is {limit}."
        raise InvalidRequest(reason)
    try:
        return METHODS[name].request.FromString(message)
    except DecodeError:
        reason = f"The {name} request is malformed, or has text not in UTF-8."
        raise InvalidRequest(reason) from None
