"""The routes on which workers say what became of their activations."""

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, NamedTuple

import msgspec
from starlette.responses import Response

from inturn._core.errors import InvalidJob, LeaseLost, job_not_found
from inturn._core.limits import MAX_JSON_BYTES
from inturn._core.progress import JobProgress, Update, checked_progress
from inturn._core.reports import Outcome, Report, Verdict
from inturn._node.node import Node
from inturn._server.http.bodies import (
    BATCH_BYTES,
    Parsing,
    decode,
    mend_surrogates,
    split_array,
    too_large,
)
from inturn._server.http.endpoints import Call, Endpoint
from inturn._server.http.problems import BadRequest, TooLarge
from inturn._server.http.report_bodies import AnyReport, Complete, Extend, Fail, Key, Yield
from inturn._server.remote import report, report_all

STOPPING_HEADER = "Inturn-Stopping"

_REPORT_BYTES = 2 * MAX_JSON_BYTES  # Only the results of a batch may have more.
_MOST_RESULTS = 100_000  # This is for all the batches in one request.

_OutcomeName = Literal["accepted", "repeated", "stale", "unknown", "invalid"]
_OUTCOME_NAMES: dict[Outcome, _OutcomeName] = {
    Outcome.ACCEPTED: "accepted",
    Outcome.REPEATED: "repeated",
    Outcome.STALE: "stale",
    Outcome.UNKNOWN: "unknown",
}
_ANY_REPORT: msgspec.json.Decoder[AnyReport] = msgspec.json.Decoder(AnyReport)


class ReportOutcome(msgspec.Struct, omit_defaults=True, gc=False):
    """What became of one report. `detail` says why it was invalid."""

    outcome: _OutcomeName
    stopping: bool = False
    detail: str | None = None


class _Received(NamedTuple):
    report: Report
    progress: JobProgress | None


def endpoints(node: Node, parsing: Parsing) -> list[Endpoint]:
    stopping = {STOPPING_HEADER: "`true` if the job was cancelled or its type's timeout ran out."}
    singles = [
        Endpoint(
            action,
            f"POST /v1/activations/{{key}}/{action}",
            "work",
            f"{shape.__doc__} 409 if the job was taken back.",
            partial(_report_one, node, parsing, msgspec.json.Decoder(shape)),
            body=shape,
            status=204,
            max_bytes=BATCH_BYTES if shape is Complete else _REPORT_BYTES,
            answer_headers=stopping if shape is Extend else {},
        )
        for shape in (Complete, Fail, Extend, Yield)
        for action in [shape.__name__.lower()]
    ]
    many = Endpoint(
        "report",
        "POST /v1/reports",
        "work",
        "Send many reports. Each gets its own outcome, in the same order.",
        partial(_report_many, node, parsing),
        answer=list[ReportOutcome],
        body=list[AnyReport],
        max_bytes=BATCH_BYTES,
    )
    return [many, *singles]


async def _report_one(
    node: Node, parsing: Parsing, decoder: msgspec.json.Decoder[Any], call: Call
) -> Response:
    key, body = Key.parse(call.request.path_params["key"]), call.body
    if key.size is None and len(body) > _REPORT_BYTES:
        raise too_large(_REPORT_BYTES)
    received = await parsing.run(
        body, lambda: _receive(decode(mend_surrogates(body), decoder), key)
    )
    verdict = await report(node, received.report)
    if received.progress:
        await _save_progress(node, [(received, verdict)])
    if verdict.outcome is Outcome.UNKNOWN:
        raise job_not_found(key.id)
    if verdict.outcome is Outcome.STALE:
        what = f"The batch that begins with job {key.id}" if key.size else f"Job {key.id}"
        raise LeaseLost(
            f"{what} was taken back, so this report changed nothing. Stop working on it. "
            "If the worker was only slow, raise timeout_ms or extend the lease in time."
        )
    return Response(None, 204, {STOPPING_HEADER: "true"} if verdict.stopping else None)


async def _report_many(node: Node, parsing: Parsing, call: Call) -> list[ReportOutcome]:
    items = await parsing.run(call.body, partial(_read_reports, call.body))
    valid = [item for item in items if isinstance(item, _Received)]
    verdicts = await report_all(node, [item.report for item in valid])
    await _save_progress(node, zip(valid, verdicts, strict=True))
    outcomes = map(_outcome, verdicts)
    return [next(outcomes) if isinstance(item, _Received) else item for item in items]


def _receive(body: Complete | Fail | Extend | Yield, key: Key) -> _Received:
    given = body.progress if isinstance(body, Extend) else None
    progress = checked_progress(given.done, given.total, given.note) if given else None
    return _Received(body.report(key), progress)


async def _save_progress(node: Node, answered: Iterable[tuple[_Received, Verdict]]) -> None:
    """This comes before the answer, since the worker's next report may go to another server."""
    updates = [
        Update(one.id, one.activation, progress)
        for (one, progress), verdict in answered
        if progress and verdict.outcome is Outcome.ACCEPTED
    ]
    if updates:
        await asyncio.to_thread(node.progress.write_now, updates)


def _read_reports(body: bytes) -> list[_Received | ReportOutcome]:
    items, results = list[_Received | ReportOutcome](), 0
    for text in split_array(mend_surrogates(body), "reports"):
        items.append(item := _read_report(text))
        results += len(item.report.parts) if isinstance(item, _Received) else 0
        if results > _MOST_RESULTS:
            raise TooLarge(f"The reports have too many results; the limit is {_MOST_RESULTS:,}.")
    return items


def _read_report(text: bytes) -> _Received | ReportOutcome:
    try:
        item = decode(text, _ANY_REPORT, "report")
        return _receive(item, Key.parse(item.key))
    except (BadRequest, InvalidJob, TooLarge) as error:  # The other reports must still count.
        return ReportOutcome("invalid", detail=str(error)[:500])


def _outcome(verdict: Verdict) -> ReportOutcome:
    stopping = verdict.stopping and verdict.outcome is Outcome.ACCEPTED
    return ReportOutcome(_OUTCOME_NAMES[verdict.outcome], stopping)
