"""Lets a plain Django view hand its request to an ASGI application, under WSGI or ASGI.

All requests of a process share one event loop. `async_to_sync` would make a loop for each, and the
application could then neither share anything between requests nor go on working after one.
"""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import Future
from functools import cache
from queue import SimpleQueue

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from starlette.types import ASGIApp, Message, Scope

from inturn._core.errors import ConfigurationError

_starting = threading.Lock()


def call_mounted(
    application: ASGIApp,
    request: HttpRequest,
    rest: str,
    extra: Mapping[str, object],
    host: str | None = None,
) -> HttpResponseBase:
    """The application is mounted at the request's path less `rest`. Its scope also gets `extra`."""
    headers = {name.lower(): value for name, value in request.headers.items()}
    headers["host"] = host or request.get_host()  # That follows USE_X_FORWARDED_HOST.
    scope = {
        "type": "http",
        "asgi": {"version": "3.0"},
        "http_version": "1.1",
        "method": request.method,
        "scheme": request.scheme,
        "path": request.path,
        "root_path": request.path.removesuffix(f"/{rest}"),
        "query_string": request.GET.urlencode().encode(),
        "headers": [(_latin_1(name), _latin_1(str(value))) for name, value in headers.items()],
        **extra,
    }
    sent = _exchange(application, scope, request.body)
    start = next(sent)
    fields = {"status": start["status"], "headers": dict(start["headers"])}
    parts = (message.get("body", b"") for message in sent)
    if b"content-length" in fields["headers"] or start["status"] in (204, 304):
        return HttpResponse(b"".join(parts), **fields)
    # Each kind of server would read the other kind of iterator to its end before sending any of it.
    is_async = isinstance(request, ASGIRequest)
    return StreamingHttpResponse(_from_thread(parts) if is_async else parts, **fields)


def current_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _loop_of(os.getpid())


@cache
def _loop_of(pid: int) -> asyncio.AbstractEventLoop:
    """A forked process needs a loop of its own, since no thread survives the fork."""
    started: Future[asyncio.AbstractEventLoop] = Future()
    callers_thread = threading.get_native_id()

    def run() -> None:
        # A loop on a green thread would make Django refuse every later query of the process.
        if threading.get_native_id() == callers_thread:
            text = "The dashboard needs real threads, which gevent and eventlet have replaced."
            started.set_exception(ConfigurationError(f"{text} Run `manage.py inturn serve`."))
            return
        loop = asyncio.new_event_loop()
        started.set_result(loop)
        loop.run_forever()

    threading.Thread(target=run, name="inturn-dashboard", daemon=True).start()
    return started.result()


def _exchange(application: ASGIApp, scope: Scope, body: bytes) -> Iterator[Message]:
    """Yield what the application sends, and in the end raise what it has raised."""
    sent: SimpleQueue[Message | None] = SimpleQueue()

    async def send(message: Message) -> None:
        sent.put(message)

    async def run() -> None:
        received: asyncio.Queue[Message] = asyncio.Queue()
        received.put_nowait({"type": "http.request", "body": body})
        await application(scope, received.get, send)

    running = asyncio.run_coroutine_threadsafe(run(), current_loop())
    running.add_done_callback(lambda _: sent.put(None))
    yield from iter(sent.get, None)
    running.result()


async def _from_thread(parts: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (part := await asyncio.to_thread(next, parts, None)) is not None:
        yield part


def _latin_1(text: str) -> bytes:
    return text.encode("latin-1", "replace")
