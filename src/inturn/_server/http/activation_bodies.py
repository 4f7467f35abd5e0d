"""How a worker asks for jobs, and how a job or a batch looks to it."""

from typing import Annotated

import msgspec
from msgspec import Meta, Raw

from inturn._core.limits import MAX_BATCH_SIZE, MAX_DURATION_MS, MAX_INT32, attempts_limit
from inturn._node.streams import Activation
from inturn._server.http.endpoints import MAX_WAIT_MS
from inturn._server.http.problems import BadRequest
from inturn._server.http.report_bodies import Key
from inturn._server.limits import STREAM_TYPES
from inturn._server.remote import MAX_CAPACITY, Demand, fetch

_Version = Annotated[int, Meta(ge=1, le=MAX_INT32)]
_Versions = Annotated[list[_Version], Meta(min_length=1, max_length=100)]
_BatchSize = Annotated[int, Meta(ge=1, le=MAX_BATCH_SIZE)]


class TypeRequest(msgspec.Struct, forbid_unknown_fields=True):
    """An entry of `types` with `versions` or a `batch` of its own."""

    type: str
    versions: _Versions | None = None
    batch: _BatchSize | None = None


class StreamRequest(msgspec.Struct, forbid_unknown_fields=True):
    """Which jobs a worker takes, how many at once, and for how long. It has `type` or `types`."""

    type: str | None = None
    types: (
        Annotated[list[str | TypeRequest], Meta(min_length=1, max_length=STREAM_TYPES)] | None
    ) = None
    versions: _Versions | None = None
    batch: _BatchSize | None = None
    worker: str | None = None
    capacity: Annotated[int, Meta(ge=1, le=MAX_CAPACITY)] = 1
    timeout_ms: Annotated[int, Meta(ge=1, le=MAX_DURATION_MS)] = 60_000
    fetch: frozenset[str] | None = None

    def demands(self) -> list[Demand]:
        if (self.type is None) == (self.types is None):
            raise BadRequest("Give either `type`, which is one job type, or a list of `types`.")
        given = self.types or [self.type or ""]
        entries = (TypeRequest(each) if isinstance(each, str) else each for each in given)
        return [Demand(e.type, e.versions or self.versions, e.batch or self.batch) for e in entries]


class PollRequest(StreamRequest, forbid_unknown_fields=True):
    """As for a stream, and how long to wait if no job is ready."""

    wait_ms: Annotated[int, Meta(ge=0, le=MAX_WAIT_MS)] = 20_000


class BatchJob(msgspec.Struct, kw_only=True, gc=False):
    """What a worker is told of each job. `max_attempts` is null if they are unlimited."""

    id: int
    type: str
    version: int
    payload: Raw
    metadata: Raw
    objects: list[str]
    attempt: int
    max_attempts: int | None
    time: Raw
    group: str | None
    depends_on: list[int | str]


class ActivationAnswer(BatchJob, gc=False):
    """A job that is leased to this worker until `deadline`, in epoch milliseconds."""

    key: str
    token: str
    deadline: int


ActivationAnswer.__name__ = "Activation"  # This is its name in the OpenAPI document.


class BatchActivation(msgspec.Struct, gc=False):
    """Jobs in turn that are leased and reported together. `tokens` has one for each object."""

    key: str
    type: str
    version: int
    jobs: list[BatchJob]
    tokens: dict[str, str]
    deadline: int


AnyActivation = ActivationAnswer | BatchActivation


def answer_for(first: Activation, keys: frozenset[str] | None) -> AnyActivation:
    """The job, or the batch that it begins, with only these keys of each payload."""
    assert first.deadline is not None  # Every remote stream has a timeout.
    if first.others is None:
        key, fields = str(Key(first.id, first.number)), msgspec.structs.asdict(_job(first, keys))
        return ActivationAnswer(key, first.token, first.deadline, **fields)
    jobs = [_job(each, keys) for each in first.members]
    key = str(Key(first.id, first.number, len(jobs)))
    return BatchActivation(key, first.type, first.version, jobs, first.tokens(), first.deadline)


def _job(job: Activation, keys: frozenset[str] | None) -> BatchJob:
    envelope = job.envelope
    return BatchJob(
        id=job.id,
        type=job.type,
        version=job.version,
        payload=fetch(envelope.payload, keys),
        metadata=envelope.metadata,
        objects=job.objects,
        attempt=job.attempt,
        max_attempts=attempts_limit(job.max_attempts),
        time=envelope.time,
        group=envelope.group,
        depends_on=envelope.dependencies(),
    )
