"""One job, in full or in brief."""

from collections.abc import Iterable

import msgspec
from msgspec import Raw

from inturn._core.envelope import NULL
from inturn._core.errors import ConfigurationError, job_not_found
from inturn._core.job import FINAL, Job
from inturn._core.limits import attempts_limit
from inturn._core.payload_text import preview
from inturn._core.progress import JobProgress
from inturn._core.templates import check_object_name, digest
from inturn._inspect.dependencies import is_awaiting
from inturn._inspect.progress import progress_in
from inturn._inspect.view import View, look
from inturn._stores.contract import ReadOnlyStore

_MAX_ATTEMPTS_SHOWN = 100
_MAX_OBJECTS_LISTED = 10
_MAX_TEXT_SHOWN = 8192


class AttemptDetail(msgspec.Struct):
    attempt: int
    outcome: str  # This is "failed", "lost", "cancelled", "completed" or "active".
    worker: str | None
    started_at: int | None
    ended_at: int | None
    error: str | None = None
    traceback: str | None = None


class _JobBasics(msgspec.Struct):
    id: int
    type: str  # This is '' if the envelope names no type.
    version: int
    state: str
    attempt: int
    priority: int
    objects: list[str]  # In a page of jobs, this has only the first ten.
    object_count: int
    error: str | None
    created_at: int
    changed_at: int  # The job entered its state then.
    progress: JobProgress | None  # This is what its latest attempt has said.
    turn: int | None  # Jobs on one object run in the order of these.
    started_at: int | None  # Its latest attempt began then.


class JobSummary(_JobBasics):
    preview: str  # This is the payload on one short line, or '' if the envelope is invalid.


class JobDetail(_JobBasics):
    result: Raw
    payload: Raw
    metadata: Raw
    max_attempts: int | None  # This is None if they are unlimited.
    tenant: str | None  # This is None too if the type's template has changed since admission.
    inherited_priority: int | None  # A ready job has this from a job that waits for it.
    batch: int | None  # The job last started in the batch that begins with this job.
    due_at: int | None  # Only a scheduled or retrying job has this.
    expires_at: int | None
    gives_up_at: int | None  # The job does not start again after this, by its `give_up_after`.
    dedupe_key: str | None
    debounce_key: str | None
    duplicate_of: int | None  # For a job that was replaced, this is the last replacement.
    group: str | None
    depends_on: list[int | str]  # These are the ids of jobs and the names of groups.
    even_if_failed: bool
    cancelling: bool
    attempts: list[AttemptDetail]  # These are the last hundred, with the oldest first.
    invalid_envelope: str | None  # If the envelope cannot be read, this is the start of its text.


def show_job(store: ReadOnlyStore, job_id: int) -> JobDetail:
    with look(store) as view:
        job = view.job(job_id)
        detail = job and details(view, [job])[0]
    if not detail:
        raise job_not_found(job_id)
    return detail


def object_key(name: str) -> int:
    check_object_name(name)
    try:
        return digest(name)
    except UnicodeEncodeError:
        raise ConfigurationError(f"The object name {name[:40]!a} is not UTF-8.") from None


def summaries(view: View, ids: Iterable[int], search: str | None = None) -> list[JobSummary]:
    """Sum up those of the jobs that exist. Each preview shows the text that was searched for."""
    found: list[JobSummary] = []
    for jobs in view.loaded(ids):
        progress = view.reader.progress({job.id: job.activation for job in jobs})
        for job in jobs:
            envelope = view.envelope_of(job)
            entry = JobSummary(
                **msgspec.structs.asdict(_basics(job, progress.get(job.id))),
                preview=preview(bytes(envelope.payload), search) if envelope else "",
            )
            entry.objects = entry.objects[:_MAX_OBJECTS_LISTED]
            found.append(entry)
    return found


def details(view: View, jobs: list[Job]) -> list[JobDetail]:
    progress = view.reader.progress({job.id: job.activation for job in jobs})
    return [_detail(view, job, progress.get(job.id)) for job in jobs]


def _basics(job: Job, progress: JobProgress | None) -> _JobBasics:
    names = job.object_names()
    return _JobBasics(
        id=job.id,
        type=job.type,
        version=job.version,
        state=job.state,
        attempt=job.attempt,
        priority=job.priority,
        objects=names,
        object_count=len(names),
        error=job.error,
        created_at=job.created_at,
        changed_at=job.changed_at or job.created_at,
        progress=progress,
        turn=job.turn or None,
        started_at=job.started_at,
    )


def _gives_up_at(job: Job, give_up_after_ms: int | None) -> int | None:
    if job.started_at is None or job.state in FINAL:
        return None
    if job.expires_at is None and job.state == "active" and give_up_after_ms:
        return job.started_at + give_up_after_ms  # This is stored only once an attempt has ended.
    return job.expires_at


def _detail(view: View, job: Job, progress: JobProgress | None) -> JobDetail:
    envelope, standing = view.envelope_of(job), view.reader.standing(job.id)
    assert standing is not None
    job.error = standing.error
    if standing.duplicate_of:  # It has the other job's progress, as it has its outcome.
        other = view.reader.lean_jobs([standing.duplicate_of]).get(standing.duplicate_of)
        progress = progress_in(view.reader, other) if other else None
    attempts = [
        AttemptDetail(
            a.attempt, a.outcome, a.worker, a.started_at, a.ended_at, a.error, a.traceback
        )
        for a in reversed(view.reader.attempts(job.id, _MAX_ATTEMPTS_SHOWN))
    ]
    # Only the attempts that ended badly are stored, so the last one is added from the job itself.
    if job.state in ("active", "completed"):
        ended_at = job.changed_at if job.state == "completed" else None
        attempts.append(AttemptDetail(job.attempt, job.state, job.worker, job.started_at, ended_at))
    due_at = job.wake_at if job.state in ("scheduled", "retrying") else None
    if envelope and job.state == "scheduled" and job.timer == "expiry":
        due_at = envelope.due_at(job.created_at)
    if is_awaiting(job):  # Its timer says only when it looks again by itself.
        due_at = envelope.due_at(job.created_at) if envelope and job.waits_for != "jobs" else None
    text = (job.envelope or b"")[:_MAX_TEXT_SHOWN].decode(errors="backslashreplace")
    rules = view.catalog.rules(job.type, job.version)
    inherits = job.state == "ready" and job.own_rank is not None
    return JobDetail(
        **msgspec.structs.asdict(_basics(job, progress)),
        result=Raw(standing.result) if standing.result else NULL,
        payload=envelope.payload if envelope else NULL,
        metadata=envelope.metadata if envelope else NULL,
        max_attempts=attempts_limit(job.max_attempts or rules.max_attempts),
        tenant=view.tenant_of(job),
        inherited_priority=-job.sort_rank if inherits else None,
        batch=job.batch,
        due_at=due_at,
        expires_at=job.expires_at if job.started_at is None else None,
        gives_up_at=_gives_up_at(job, rules.give_up_after_ms),
        dedupe_key=envelope.dedupe_key if envelope else None,
        debounce_key=envelope.debounce_key if envelope else None,
        duplicate_of=standing.duplicate_of,
        group=envelope.group if envelope else None,
        depends_on=envelope.dependencies() if envelope else [],
        even_if_failed=bool(envelope and envelope.even_if_failed),
        cancelling=bool(job.cancelling),
        attempts=attempts[-_MAX_ATTEMPTS_SHOWN:],
        invalid_envelope=None if envelope else text,
    )
