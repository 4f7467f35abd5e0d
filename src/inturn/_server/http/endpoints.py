"""One description of each route, from which both the router and the OpenAPI document are made."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from inturn._server import access
from inturn._server.http.bodies import SMALL_BYTES, read_body
from inturn._server.http.body_memory import BodyMemory
from inturn._server.http.problems import BadRequest

# It returns the name of who asks, or raises an error if they lack the scope.
Authorize = Callable[[Request, access.Scope], str | Awaitable[str]]

JSON = "application/json"
MAX_WAIT_MS = 600_000
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Nothing(msgspec.Struct, forbid_unknown_fields=True):
    """No fields."""


@dataclass(slots=True)
class Call:
    """A request that was authorized and read."""

    request: Request
    who: str
    query: Any
    body: bytes
    # A handler calls this before a long wait, so that its body no longer counts against others.
    release_body: Callable[[], None] = lambda: None

    @property
    def client_name(self) -> str:
        """What to call a worker that gives no name."""
        client = self.request.client
        return f"{self.who}@{client.host if client else 'http'}"

    @contextmanager
    def on_disconnect(self, callback: Callable[[], None]) -> Iterator[None]:
        async def watch() -> None:
            while (await self.request.receive())["type"] != "http.disconnect":
                pass
            callback()

        watcher = asyncio.create_task(watch())
        try:
            yield
        finally:
            watcher.cancel()


@dataclass(frozen=True)
class Endpoint:
    """`handler` returns an `answer`, or a whole response. It decodes the `body` itself."""

    name: str
    route: str  # An example is "GET /v1/jobs/{id}".
    scope: access.Scope | None
    summary: str
    handler: Callable[[Call], Awaitable[object]]
    answer: Any = None
    body: Any = None
    query: type[msgspec.Struct] = Nothing
    status: int = 200
    max_bytes: int = SMALL_BYTES
    media_type: str = JSON
    answer_headers: Mapping[str, str] = field(default_factory=dict)  # Each maps to its meaning.
    other_scopes: tuple[access.Scope, ...] = ()  # Each of these admits a request too.

    @property
    def method(self) -> str:
        return self.route.partition(" ")[0]

    @property
    def path(self) -> str:
        return self.route.partition(" ")[2]


def on_thread(function: Callable[[Call], object]) -> Callable[[Call], Awaitable[object]]:
    """Make a handler of a function that may block."""
    return lambda call: asyncio.to_thread(function, call)


async def who_asks(authorize: Authorize, request: Request, scope: access.Scope | None) -> str:
    who = authorize(request, scope) if scope else access.ANONYMOUS
    return who if isinstance(who, str) else await who


def routes_of(endpoints: Iterable[Endpoint], authorize: Authorize) -> list[Route]:
    by_path: dict[str, dict[str, Endpoint]] = {}
    for endpoint in endpoints:
        by_path.setdefault(endpoint.path, {})[endpoint.method] = endpoint
    memory = BodyMemory()
    return [
        Route(path, _Resource(by_method, authorize, memory), methods=list(by_method), name=path)
        for path, by_method in by_path.items()
    ]


class _Resource:
    """The endpoints of one path, as an ASGI application."""

    def __init__(
        self, by_method: Mapping[str, Endpoint], authorize: Authorize, memory: BodyMemory
    ) -> None:
        self._by_method, self._authorize, self._memory = by_method, authorize, memory

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        endpoint = self._by_method["GET" if request.method == "HEAD" else request.method]
        who = await self._who_asks(request, endpoint)
        query = _read_query(request, endpoint.query)
        answer = await self._handle(endpoint, Call(request, who, query, b""))
        if not isinstance(answer, Response):
            answer = Response(msgspec.json.encode(answer), endpoint.status, HEADERS, JSON)
        await answer(scope, receive, send)

    async def _who_asks(self, request: Request, endpoint: Endpoint) -> str:
        for scope in endpoint.other_scopes:
            with suppress(access.Forbidden):
                return await who_asks(self._authorize, request, scope)
        return await who_asks(self._authorize, request, endpoint.scope)

    async def _handle(self, endpoint: Endpoint, call: Call) -> object:
        if endpoint.body is not None:
            with ExitStack() as held:
                share, call.release_body = held.enter_context(self._memory.share()), held.close
                call.body = await read_body(call.request, endpoint.max_bytes, self._memory, share)
                # A route with small bodies may wait for minutes, so it holds no share meanwhile.
                if endpoint.max_bytes > SMALL_BYTES:
                    try:
                        return await endpoint.handler(call)
                    finally:
                        call.body = b""
        return await endpoint.handler(call)


def _read_query(request: Request, shape: type[msgspec.Struct]) -> object:
    if shape is Nothing and not request.scope["query_string"]:
        return None
    pairs = request.query_params.multi_items()
    if len(dict(pairs)) < len(pairs):
        raise BadRequest("The query repeats a parameter. Give each once.")
    try:
        return msgspec.convert({name: text for name, text in pairs if text}, shape, strict=False)
    except msgspec.ValidationError as error:
        known = ", ".join(shape.__struct_fields__) or "none"
        raise BadRequest(f"The query is wrong: {error}. Its parameters are: {known}.") from None
