"""What the pages read besides the public API. These routes may change with any release."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import islice
from typing import Annotated, Literal

import msgspec
from msgspec import Raw
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from inturn._core.limits import MAX_OBJECT_BYTES
from inturn._core.templates import digest
from inturn._inspect import actions, jobs, why
from inturn._inspect.activity import Activity
from inturn._inspect.names import look_up
from inturn._inspect.status import longest_lines, read_status
from inturn._inspect.stuck import lines_behind, stuck_lines
from inturn._inspect.view import look
from inturn._logs import log
from inturn._server.access import Forbidden
from inturn._server.cache import Cached
from inturn._server.dashboard import bulk
from inturn._server.http.endpoints import (
    HEADERS,
    JSON,
    Authorize,
    Call,
    Endpoint,
    Nothing,
    on_thread,
    who_asks,
)
from inturn._server.http.queue import job_id_of
from inturn._server.http.scans import scanning
from inturn._service.pages import DEFAULT_PAGE, object_history
from inturn._stores.contract import Store

_WINDOWS_S = {"5m": 300, "1h": 3600, "24h": 86_400}
_LINES = 50
_JOBS_IN_LINE = 6
# Longer text is not indented, as deep nesting can make it a hundred times as long.
_MAX_INDENTED_BYTES = 64 * 1024


class _ActivityQuery(msgspec.Struct, forbid_unknown_fields=True):
    window: Literal["5m", "1h", "24h"] = "5m"


class _ObjectQuery(msgspec.Struct, forbid_unknown_fields=True):
    name: str


class _HistoryQuery(_ObjectQuery):
    limit: int = DEFAULT_PAGE
    after: str | None = None


class _NamesQuery(msgspec.Struct, forbid_unknown_fields=True):
    text: Annotated[str, msgspec.Meta(max_length=MAX_OBJECT_BYTES)]


class _Shared:
    """A costly read that all pages share. The header `Age` says how old an answer is."""

    def __init__(self, read: Callable[[], object]) -> None:
        self._cached = Cached(lambda: (time.monotonic(), msgspec.json.encode(read())))
        self.expire = self._cached.expire

    async def answer(self, call: Call) -> Response:
        read_at, body = await asyncio.wrap_future(self._cached.get())
        return Response(body, 200, {**HEADERS, "Age": str(int(time.monotonic() - read_at))}, JSON)


class DashboardData:
    def __init__(self, store: Store, authorize: Authorize) -> None:
        self._store, self._authorize = store, authorize
        self._status = _Shared(self._read_status)
        self._lines = _Shared(self._read_lines)
        self._activity = {
            name: _Shared(Activity(store, window_s).read) for name, window_s in _WINDOWS_S.items()
        }

    def endpoints(self) -> list[Endpoint]:
        store = self._store

        def read(
            path: str,
            handler: Callable[[Call], Awaitable[object]],
            query: type[msgspec.Struct] = Nothing,
        ) -> Endpoint:
            return Endpoint(path, f"GET /ui/data/{path}", "read", "", handler, query=query)

        return [
            read("session", self._session),
            read("sign-in", _enter),
            read("status", self._status.answer),
            read("lines", self._lines.answer),
            read(
                "activity",
                lambda call: self._activity[call.query.window].answer(call),
                _ActivityQuery,
            ),
            read("jobs/{id}", on_thread(self._read_job)),
            read("jobs/{id}/lines", on_thread(self._read_lines_behind)),
            read("object", on_thread(self._read_object), _ObjectQuery),
            read("history", scanning(store, _read_history), _HistoryQuery),
            read("names", on_thread(lambda call: look_up(store, call.query.text)), _NamesQuery),
            bulk.find_endpoint(store),
            self.refreshing(bulk.change_endpoint(store)),
        ]

    def refreshing(self, endpoint: Endpoint) -> Endpoint:
        """Wrap an endpoint that changes the queue, so that the pages show its effect at once."""

        async def handler(call: Call) -> object:
            answer = await endpoint.handler(call)
            self._status.expire()
            self._lines.expire()
            return answer

        return replace(endpoint, handler=handler)

    async def _session(self, call: Call) -> object:
        try:
            await who_asks(self._authorize, call.request, "operate")
        except Exception as error:
            if not isinstance(error, Forbidden | HTTPException):
                log.exception("`authorize` raised an error for 'operate', so the user only reads.")
            may_operate = False
        else:
            may_operate = True
        now = await asyncio.to_thread(self._read_clock)
        return {"name": call.who, "may_operate": may_operate, "now": now}

    def _read_clock(self) -> object:
        with self._store.read() as reader:
            return reader.control().now

    def _read_status(self) -> object:
        status = msgspec.structs.asdict(read_status(self._store))
        with look(self._store) as view:
            return status | {"stuck": stuck_lines(view)}

    def _read_lines(self) -> object:
        with look(self._store) as view:
            lines, paused = longest_lines(view, _LINES), sorted(view.reader.paused_objects())
            return {"lines": lines, "stuck": stuck_lines(view), "paused": paused}

    def _read_lines_behind(self, call: Call) -> object:
        with look(self._store) as view:
            job = view.job(job_id_of(call))
            return lines_behind(view, job) if job else []

    def _read_job(self, call: Call) -> object:
        job_id = job_id_of(call)
        job = jobs.show_job(self._store, job_id)
        # These are sent as text, since JavaScript would round large numbers.
        texts = {name: _indented(getattr(job, name)) for name in ("payload", "metadata", "result")}
        return {
            "job": msgspec.structs.asdict(job) | texts,
            "why": self._with_pause(why.why_job(self._store, job_id)),
            "actions": actions.list_actions(self._store, job_id=job_id),
        }

    def _read_object(self, call: Call) -> object:
        explained = why.why_object(self._store, call.query.name)
        key = digest(call.query.name)
        with look(self._store) as view:
            lock, paused = view.locks([key]).get(key), key in view.catalog.paused_objects
            first = [job.id for job in islice(view.line(key, _JOBS_IN_LINE), _JOBS_IN_LINE)]
            found = {"line": jobs.summaries(view, first), "waiting": lock.waiting if lock else 0}
        return found | {"why": self._with_pause(explained), "paused": paused}

    def _with_pause(self, explained: why.Why) -> object:
        """Add the name of the paused object, if that is what the job at the root waits for."""
        paused = None
        if explained.root and explained.reason == "paused_object":
            with look(self._store) as view:
                root, keys = view.job(explained.root.id), view.catalog.paused_objects
            names = root.object_names() if root else []
            paused = next((name for name in names if digest(name) in keys), None)
        return msgspec.structs.asdict(explained) | {"paused_object": paused}


def _read_history(store: Store, call: Call) -> object:
    """It begins with the turn before that of the job which holds the object."""
    name, after = call.query.name, call.query.after
    with look(store) as view:
        if after is None and (holder := next(view.line(jobs.object_key(name), 1), None)):
            after = f"t{holder.turn}"
    return object_history(store, name, limit=call.query.limit, after=after)


async def _enter(call: Call) -> Response:
    """A page whose requests are redirected comes here, so that the login page can lead back."""
    return RedirectResponse("../../", 303, HEADERS)


def _indented(value: Raw) -> str:
    text = bytes(value)
    try:
        if len(text) <= _MAX_INDENTED_BYTES:
            text = msgspec.json.format(text, indent=2)
    except (msgspec.DecodeError, RecursionError):
        # Whatever a producer stored is shown, even if it cannot be indented.
        pass
    return text.decode(errors="backslashreplace")
