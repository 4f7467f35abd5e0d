"""Lets a plain Django view hand its request to an ASGI application, under WSGI or ASGI.

All requests of a process share one event loop. `async_to_sync` would make a loop for each, and the
application could then neither share anything between requests nor go on working after one.
"""

import asyncio
import os
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from functools import cache

from django.http import HttpRequest, HttpResponse
from starlette.types import ASGIApp, Message, Scope

from inturn._core.errors import ConfigurationError

_starting = threading.Lock()


def call_mounted(
    application: ASGIApp, request: HttpRequest, rest: str, extra: Mapping[str, object]
) -> HttpResponse:
    """The application is mounted at the request's path less `rest`. Its scope also gets `extra`."""
    headers = {name.lower(): value for name, value in request.headers.items()}
    headers["host"] = request.get_host()  # This follows ALLOWED_HOSTS and USE_X_FORWARDED_HOST.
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
    exchange = _exchange(application, scope, request.body)
    start, *parts = asyncio.run_coroutine_threadsafe(exchange, current_loop()).result()
    return HttpResponse(
        b"".join(part.get("body", b"") for part in parts),
        status=start["status"],
        headers=dict(start["headers"]),
    )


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


async def _exchange(application: ASGIApp, scope: Scope, body: bytes) -> list[Message]:
    received: asyncio.Queue[Message] = asyncio.Queue()
    received.put_nowait({"type": "http.request", "body": body})
    sent: list[Message] = []

    async def send(message: Message) -> None:
        sent.append(message)

    await application(scope, received.get, send)
    return sent


def _latin_1(text: str) -> bytes:
    return text.encode("latin-1", "replace")
