"""What a worker can say about an activation, and the key that names one."""

import re
from typing import Annotated, NamedTuple, Self

import msgspec
from msgspec import Meta, Raw

from inturn._core.envelope import NULL
from inturn._core.limits import (
    MAX_BATCH_SIZE,
    MAX_DURATION_MS,
    MAX_ERROR_CHARS,
    MAX_TRACEBACK_CHARS,
    check_json,
    storable,
)
from inturn._core.progress import MAX_AMOUNT
from inturn._core.reports import Kind, Part, Report
from inturn._server.http.bodies import decode, split_array
from inturn._server.http.problems import BadRequest

_KEY = re.compile(r"([1-9][0-9]{0,17})-([1-9][0-9]{0,8})(?:-([1-9][0-9]{0,4}))?")
_Delay = Annotated[float, Meta(ge=0, le=MAX_DURATION_MS)]
_Amount = Annotated[int, Meta(ge=0, le=MAX_AMOUNT)] | Annotated[float, Meta(ge=0, le=MAX_AMOUNT)]


class Key(NamedTuple):
    """The key of a batch also has its size, so that any server can check the number of results."""

    id: int
    number: int
    size: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _KEY.fullmatch(text)):
            raise BadRequest(
                f"{text[:80]!r} is not an activation's key. Use its `key`, not its `id`."
            )
        return cls(int(match[1]), int(match[2]), int(match[3]) if match[3] else None)

    def __str__(self) -> str:
        return f"{self.id}-{self.number}-{self.size}" if self.size else f"{self.id}-{self.number}"


def _null() -> Raw:
    """A plain default would go into the OpenAPI document, which cannot hold raw JSON."""
    return NULL


class JobResult(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """How one job of a batch ends. With an `error` it fails for good."""

    result: Raw = msgspec.field(default_factory=_null)
    error: str | None = None


_JOB_RESULT = msgspec.json.Decoder(JobResult)
# The array stays text until its length has been checked, so its schema is given here.
_RESULTS_SCHEMA = {
    "type": ["array", "null"],
    "maxItems": MAX_BATCH_SIZE,
    "items": msgspec.json.schema(JobResult)["$defs"]["JobResult"],
}


class Complete(msgspec.Struct, forbid_unknown_fields=True):
    """Complete a job with any JSON value as its `result`, or a batch with its jobs' `results`."""

    result: Raw = msgspec.field(default_factory=_null)
    results: Annotated[Raw, Meta(extra_json_schema=_RESULTS_SCHEMA)] = msgspec.field(
        default_factory=_null
    )

    def report(self, key: Key) -> Report:
        if key.size is None:
            if self.results != NULL:
                raise BadRequest("This activation is one job, so give its `result`, not `results`.")
            return Report(key.id, key.number, Kind.COMPLETE, _result_text(self.result))
        if self.result != NULL:
            raise BadRequest("This activation is a batch, so give `results`, one for each job.")
        parts = () if self.results == NULL else _parts_of(bytes(self.results), key.size)
        return Report(key.id, key.number, Kind.COMPLETE, parts=parts, by_position=True)


class Fail(msgspec.Struct, forbid_unknown_fields=True):
    """Fail this attempt. The job is retried unless the failure is final or was its last attempt."""

    error: str | None = None
    traceback: str | None = None
    retry_after_ms: _Delay | None = None
    final: bool = False

    def report(self, key: Key) -> Report:
        error = self.error and storable(self.error, MAX_ERROR_CHARS)
        trace = storable(self.traceback, MAX_TRACEBACK_CHARS) if self.traceback else None
        delay_ms = _rounded(self.retry_after_ms)
        return Report(key.id, key.number, Kind.FAIL, None, error, trace, delay_ms, self.final)


class ReportedProgress(msgspec.Struct, forbid_unknown_fields=True):
    """How far the worker has got, in a unit of its choice."""

    done: _Amount
    total: _Amount | None = None
    note: str | None = None


class Extend(msgspec.Struct, forbid_unknown_fields=True):
    """Make the lease end `timeout_ms` from now, and perhaps say how far the job has got."""

    timeout_ms: Annotated[int, Meta(ge=1, le=MAX_DURATION_MS)]
    progress: ReportedProgress | None = None

    def report(self, key: Key) -> Report:
        return Report(key.id, key.number, Kind.EXTEND, delay_ms=self.timeout_ms)


class Yield(msgspec.Struct, forbid_unknown_fields=True):
    """Give the job back without using an attempt, to run at once or after `retry_after_ms`."""

    retry_after_ms: _Delay | None = None

    def report(self, key: Key) -> Report:
        return Report(key.id, key.number, Kind.YIELD, delay_ms=_rounded(self.retry_after_ms))


class CompleteReport(Complete, kw_only=True, tag_field="action", tag="complete"):
    key: str


class FailReport(Fail, kw_only=True, tag_field="action", tag="fail"):
    key: str


class ExtendReport(Extend, kw_only=True, tag_field="action", tag="extend"):
    key: str


class YieldReport(Yield, kw_only=True, tag_field="action", tag="yield"):
    key: str


AnyReport = CompleteReport | FailReport | ExtendReport | YieldReport


def _parts_of(results: bytes, size: int) -> list[Part]:
    if not results.startswith(b"["):
        raise BadRequest("`results` must be an array, with one entry for each job of the batch.")
    if len(entries := split_array(results, "results")) != size:
        raise BadRequest(
            f"`results` has {len(entries):,} entries, but the batch has {size:,} jobs."
        )
    return [_part_of(text, index) for index, text in enumerate(entries)]


def _part_of(text: bytes, index: int) -> Part:
    entry = decode(text, _JOB_RESULT, f"entry results[{index}]")
    if entry.error is None:
        return Part(0, 0, _result_text(entry.result, f"result in results[{index}]"))
    if entry.result != NULL:
        raise BadRequest(f"results[{index}] has both a result and an error. Give one of them.")
    return Part(0, 0, error=storable(entry.error, MAX_ERROR_CHARS) or "The worker gave no reason.")


def _result_text(result: Raw, what: str = "result") -> str | None:
    text = bytes(result)
    check_json(what, text)
    return None if text == b"null" else text.decode()


def _rounded(milliseconds: float | None) -> int | None:
    return None if milliseconds is None else round(milliseconds)
