"""The routes that list, count, retry and cancel the jobs of a selection."""

import asyncio
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from starlette.responses import StreamingResponse

from inturn._core.errors import Error
from inturn._logs import log
from inturn._server.http import scans
from inturn._server.http.activations import NDJSON
from inturn._server.http.bodies import decode
from inturn._server.http.endpoints import HEADERS, MAX_WAIT_MS, Call, Endpoint
from inturn._server.http.problems import ShuttingDown, problem_of
from inturn._service import bulk, pages, tally
from inturn._service.select import CRITERIA, Selection
from inturn._stores.contract import Store

Limit = Annotated[int, Meta(ge=1, le=pages.MAX_PAGE)]
_LIMIT, _AFTER = ("limit", Limit, pages.DEFAULT_PAGE), ("after", str | None, None)
_WITHIN = "within_ms", Annotated[int, Meta(ge=0, le=MAX_WAIT_MS)] | None, None
_PROGRESS_S = 0.2


def _with_criteria(name: str, *fields: tuple[str, Any, Any], **types: Any) -> type[msgspec.Struct]:
    """This makes no subclass of `Selection`, as msgspec would reword the errors of its checks."""
    criteria = [(field.name, types.get(field.name, field.type), None) for field in CRITERIA]
    return msgspec.defstruct(name, [*criteria, *fields], forbid_unknown_fields=True)


class _HistoryQuery(msgspec.Struct, forbid_unknown_fields=True):
    object: str
    limit: Limit = pages.DEFAULT_PAGE
    after: str | None = None


_Time = int | str | None
_BulkRequest = _with_criteria(
    "BulkRequest", ("dry_run", bool, False), ("force", bool, False), since=_Time, until=_Time
)
_BULK_REQUEST = msgspec.json.Decoder(_BulkRequest)


def read_endpoints(store: Store) -> list[Endpoint]:
    def read(
        name: str,
        path: str,
        summary: str,
        function: Callable[..., object],
        answer: Any,
        *fields: tuple[str, Any, Any],
    ) -> Endpoint:
        def handler(store: Store, call: Call) -> object:
            selection, others = _split(call.query)
            return function(store, selection, **others)

        query = _with_criteria(f"{name}_query", *fields)
        return Endpoint(
            name,
            f"GET {path}",
            "read",
            summary,
            scans.scanning(store, handler),
            answer,
            query=query,
        )

    def history(store: Store, call: Call) -> pages.JobPage:
        query = call.query
        return pages.object_history(store, query.object, limit=query.limit, after=query.after)

    return [
        read(
            "list_jobs",
            "/v1/jobs",
            "A page of jobs. Pass its `next` as `after` for the following one.",
            pages.list_jobs,
            pages.JobPage,
            *(_LIMIT, _AFTER),
        ),
        read(
            "count_jobs",
            "/v1/count",
            "The number of selected jobs, by state. With within_ms, of those found by then.",
            tally.count_jobs,
            tally.JobCount,
            *(_WITHIN, _AFTER),
        ),
        read(
            "list_errors",
            "/v1/errors",
            "The selected jobs' errors, grouped by kind. With within_ms, those found by then.",
            tally.list_errors,
            tally.ErrorPage,
            *(_LIMIT, _WITHIN, _AFTER),
        ),
        Endpoint(
            "object_history",
            "GET /v1/history",
            "read",
            "A page of the jobs that have had a turn on an object, the last turn first.",
            scans.scanning(store, history),
            pages.JobPage,
            query=_HistoryQuery,
        ),
    ]


def operate_endpoints(store: Store, must_stop: Callable[[], bool]) -> list[Endpoint]:
    summaries: dict[bulk.Verb, str] = {
        "retry": "Run the selected jobs again, in the order of their ids.",
        "cancel": "Cancel the selected jobs, from the back of each line.",
    }
    return [
        Endpoint(
            f"{verb}_jobs",
            f"POST /v1/{verb}",
            "operate",
            f"{summary} With `Accept: {NDJSON}`, lines of progress come before the answer.",
            partial(_change, store, must_stop, verb),
            bulk.BulkResult,
            _BulkRequest,
        )
        for verb, summary in summaries.items()
    ]


def _split(given: msgspec.Struct) -> tuple[Selection, dict[str, Any]]:
    others = msgspec.structs.asdict(given)
    criteria = {field.name: others.pop(field.name) for field in CRITERIA}
    return Selection(**{name: str(v) for name, v in criteria.items() if v is not None}), others


async def _change(
    store: Store, must_stop: Callable[[], bool], verb: bulk.Verb, call: Call
) -> object:
    selection, others = _split(decode(call.body, _BULK_REQUEST))
    # A refusal must come before the work, as a stream could not give it a status.
    bulk.states_for(verb, selection, force=others["force"])
    latest: dict[str, int] = {}

    def check() -> None:
        if must_stop():
            some = "{done:,} of the {total:,}".format(**latest) if latest else "none of the"
            raise ShuttingDown(
                f"This server is shutting down, and has dealt with {some} jobs. "
                f"Send the request again to {verb} the rest."
            )

    def progress(done: int, total: int) -> None:
        latest.update(done=done, total=total)
        if done < total:
            check()

    def change(store: Store) -> bulk.BulkResult:
        return bulk.change_many(store, call.who, verb, selection, progress=progress, **others)

    work = scans.start(store, change, check)
    if NDJSON not in call.request.headers.get("accept", ""):
        return await work
    work.add_done_callback(_log_failure)

    async def lines() -> AsyncIterator[bytes]:
        while not (await asyncio.wait([work], timeout=_PROGRESS_S))[0]:
            if latest:
                yield msgspec.json.encode(dict(latest)) + b"\n"
        try:
            yield msgspec.json.encode(work.result()) + b"\n"
        except Exception as error:
            yield bytes(problem_of(error, call.request.scope["path"]).body) + b"\n"

    return StreamingResponse(lines(), 200, {**HEADERS, "X-Accel-Buffering": "no"}, NDJSON)


def _log_failure(work: asyncio.Future[bulk.BulkResult]) -> None:
    """The work goes on if its client leaves, and then nobody else learns how it has ended."""
    if not work.cancelled() and (error := work.exception()):
        trace = None if isinstance(error, Error) else error
        log.error("Could not change all the selected jobs: %s", error, exc_info=trace)
