"""The routes that look at the queue and act on it. They need a store, but no node."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from inturn._core.errors import JobNotFound
from inturn._core.limits import MAX_ID
from inturn._inspect import actions, jobs, schedules, status, why
from inturn._server.http import selections
from inturn._server.http.bodies import decode
from inturn._server.http.endpoints import MAX_WAIT_MS, Call, Endpoint, Nothing, on_thread
from inturn._server.http.groups import group_endpoint
from inturn._server.http.problems import BadRequest
from inturn._service import act
from inturn._service.wait import OutcomeWait
from inturn._stores.contract import Store
from inturn._stores.records import Action

_Id = Annotated[int, Meta(ge=1, le=MAX_ID)]
# An action on many jobs goes on for this long after a signal, which leaves time for its answer.
_BULK_GRACE_S = 2.0


class _ShowQuery(msgspec.Struct, forbid_unknown_fields=True):
    wait_ms: Annotated[int, Meta(ge=0, le=MAX_WAIT_MS)] = 0


class _WhyQuery(msgspec.Struct, forbid_unknown_fields=True):
    object: str


class _ActionsQuery(msgspec.Struct, forbid_unknown_fields=True):
    job_id: _Id | None = None
    limit: selections.Limit = 50
    before: _Id = MAX_ID


class _ForceQuery(msgspec.Struct, forbid_unknown_fields=True):
    """This is no body, because release 1 took any body on these routes and ignored it."""

    force: bool = False


class Target(msgspec.Struct, forbid_unknown_fields=True):
    """Either a job type or an object."""

    type: str | None = None
    object: str | None = None


class JobState(msgspec.Struct):
    id: int
    state: str


class Changed(msgspec.Struct):
    """`changed` is false if it was so already."""

    changed: bool


class ActionPage(msgspec.Struct):
    actions: list[Action]


_TARGET = msgspec.json.Decoder(Target)


class QueueRoutes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._closed, self._bulk_ends_at = False, math.inf

    def close(self) -> None:
        """Make the requests that wait for a job's end answer at once, and bulk actions soon."""
        self._closed, self._bulk_ends_at = True, time.monotonic() + _BULK_GRACE_S

    def read_endpoints(self) -> list[Endpoint]:
        store = self._store

        def read(
            name: str,
            path: str,
            summary: str,
            function: Callable[[Call], object],
            answer: Any,
            query: type[msgspec.Struct] = Nothing,
        ) -> Endpoint:
            handler = on_thread(function)
            return Endpoint(name, f"GET {path}", "read", summary, handler, answer, query=query)

        return [
            Endpoint(
                "show_job",
                "GET /v1/jobs/{id}",
                "read",
                "One job. With wait_ms, as soon as it has ended or is held, or the time is up.",
                self._show,
                jobs.JobDetail,
                query=_ShowQuery,
            ),
            *selections.read_endpoints(store),
            group_endpoint(store, lambda: self._closed),
            read(
                "why_job",
                "/v1/jobs/{id}/why",
                "Why the job is not running, and the job at the root.",
                lambda call: why.why_job(store, job_id_of(call)),
                why.Why,
            ),
            read(
                "why_object",
                "/v1/why",
                "Which job holds the object, and what that job waits for.",
                lambda call: why.why_object(store, call.query.object),
                why.Why,
                _WhyQuery,
            ),
            read(
                "status",
                "/v1/status",
                "Counts by job type, the longest lines, the nodes, and what needs attention.",
                lambda call: status.read_status(store),
                status.Status,
            ),
            read(
                "list_schedules",
                "/v1/schedules",
                "A page of schedules with their next runs. Pass its `next` as `after` for more.",
                lambda call: schedules.list_schedules(store, call.query),
                schedules.Schedules,
                schedules.ScheduleQuery,
            ),
            read(
                "list_actions",
                "/v1/actions",
                "Who retried, cancelled, paused or resumed what, newest first.",
                lambda call: ActionPage(
                    actions.list_actions(store, **msgspec.structs.asdict(call.query))
                ),
                ActionPage,
                _ActionsQuery,
            ),
        ]

    def operate_endpoints(self) -> list[Endpoint]:
        def operate(
            name: str,
            path: str,
            summary: str,
            function: Callable[[Call], object],
            answer: Any,
            body: Any = None,
            query: type[msgspec.Struct] = Nothing,
        ) -> Endpoint:
            handler = on_thread(function)
            return Endpoint(name, f"POST {path}", "operate", summary, handler, answer, body, query)

        return [
            operate(
                "retry_job",
                "/v1/jobs/{id}/retry",
                "Run a retrying, held, failed or cancelled job again, or with force an active one.",
                partial(self._change_job, act.retry_job),
                JobState,
                query=_ForceQuery,
            ),
            operate(
                "cancel_job",
                "/v1/jobs/{id}/cancel",
                "Cancel a job. Without force, an active one stays so until its worker has stopped.",
                partial(self._change_job, act.cancel_job),
                JobState,
                query=_ForceQuery,
            ),
            *selections.operate_endpoints(
                self._store, lambda: time.monotonic() > self._bulk_ends_at
            ),
            operate(
                "pause",
                "/v1/pause",
                "Start no more jobs of a type, or on an object.",
                partial(self._set_paused, paused=True),
                Changed,
                Target,
            ),
            operate(
                "resume",
                "/v1/resume",
                "End a pause.",
                partial(self._set_paused, paused=False),
                Changed,
                Target,
            ),
        ]

    async def _show(self, call: Call) -> jobs.JobDetail:
        job_id = job_id_of(call)
        if call.query.wait_ms:
            left = asyncio.Event()
            wait = OutcomeWait(
                self._store,
                job_id,
                call.query.wait_ms / 1000,
                give_up=lambda: self._closed or left.is_set(),
            )
            # However the wait ends, the answer is what `show_job` then says.
            with call.on_disconnect(left.set), suppress(JobNotFound):
                await wait.arun()
        return await asyncio.to_thread(jobs.show_job, self._store, job_id)

    def _change_job(self, change: Callable[..., str], call: Call) -> JobState:
        job_id = job_id_of(call)
        return JobState(job_id, change(self._store, call.who, job_id, force=call.query.force))

    def _set_paused(self, call: Call, *, paused: bool) -> Changed:
        target = decode(call.body, _TARGET)
        if (target.type is None) == (target.object is None):
            raise BadRequest('Give either {"type": "JOB_TYPE"} or {"object": "NAME"}.')
        what: Literal["type", "object"] = "object" if target.type is None else "type"
        name = getattr(target, what)
        return Changed(act.set_paused(self._store, call.who, what, name, paused=paused))


def job_id_of(call: Call) -> int:
    text = call.request.path_params["id"]
    if not (text.isascii() and text.isdecimal() and len(text) < 20):
        raise BadRequest(f"{text[:80]!r} is not a job's id, which is a whole number.")
    return int(text)
