"""The routes of Camunda's REST job API. Each only translates its JSON."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import msgspec
from msgspec import Raw
from starlette.responses import Response

from inturn._core.errors import Conflict
from inturn._core.limits import MAX_JSON_BYTES
from inturn._node.node import Node
from inturn._node.streams import Activation
from inturn._server.access import SCOPES, Access, Scope
from inturn._server.camunda.activations import PollTimes, Streams
from inturn._server.camunda.callers import Caller
from inturn._server.camunda.instances import PROTOCOL_VERSION, Creation, Instances
from inturn._server.camunda.jobs import JobKey, custom_headers, job_key, retries_of, variables_of
from inturn._server.camunda.refusals import check_tenants
from inturn._server.camunda.reports import Reports, Target
from inturn._server.fetching import room_for
from inturn._server.http.bodies import SMALL_BYTES, decode, mend_surrogates
from inturn._server.http.endpoints import MAX_WAIT_MS, Call, Endpoint
from inturn._server.http.problems import BadRequest, TooLarge
from inturn._server.http.rest import shapes

_KEY = re.compile(r"-?[0-9]{1,19}")
_LEASE_TOKEN = re.compile(r"([0-9]{1,18})-([1-9][0-9]{0,8})")
_NAMES = msgspec.json.Decoder[list[str] | None](list[str] | None)
_encode = msgspec.json.Encoder().encode


class _RestCall(Caller):
    def __init__(self, call: Call, access: Access) -> None:
        super().__init__(access, call.request.headers.get("authorization"))
        self.http = call

    def release_message(self) -> None:
        self.http.release_body()

    def leave(self) -> None:
        self.has_left = True

    def key(self) -> int:
        text = self.http.request.path_params["key"]
        if not _KEY.fullmatch(text) or abs(int(text)) >= 2**63:
            raise BadRequest(f"{text[:80]!r} is not a key. A key is a whole number of 64 bits.")
        return int(text)

    def target(self, request: shapes.JobCommand) -> Target:
        """The key alone names the activation, so a report needs no lease token."""
        key, token = self.key(), request.job_lease_token
        if not token:
            return Target(self, key)
        named, match = JobKey.parse(key), _LEASE_TOKEN.fullmatch(token)
        if not (named and match and int(match[1]) == named.id and named.names(int(match[2]))):
            raise Conflict(
                f"The lease token is not that of the job with key '{key}'. "
                "Send the jobLeaseToken that came with this jobKey."
            )
        return Target(self, key, int(match[2]))


class RestRoutes:
    def __init__(self, node: Node, access: Access) -> None:
        self._node, self._access, self._streams = node, access, Streams(node)
        self._reports, self._instances = Reports(node), Instances(node, self._streams.closing)

    def endpoints(self) -> list[Endpoint]:
        job, instances, route = "/v2/jobs/{key}", "/v2/process-instances", self._endpoint
        large = partial(route, max_bytes=2 * MAX_JSON_BYTES)
        return [
            route("POST /v2/jobs/activation", self._activate, shapes.ActivationRequest, "work"),
            large(f"POST {job}/completion", self._complete, shapes.Completion, "work"),
            large(f"POST {job}/failure", self._fail, shapes.Failure, "work"),
            large(f"POST {job}/error", self._throw_error, shapes.ThrownError, "work"),
            route(f"PATCH {job}", self._update, shapes.Update, "work", "operate"),
            large(f"POST {instances}", self._create, shapes.CreationRequest, "enqueue"),
            route(f"POST {instances}/{{key}}/cancellation", self._cancel, None, "operate"),
            route("GET /v2/topology", self._topology, None, *SCOPES),
        ]

    def close(self) -> None:
        """End every long poll, and every wait for a result."""
        self._streams.close()

    def _endpoint(
        self,
        route: str,
        handler: Callable[[Any, _RestCall], Awaitable[object]],
        shape: type[msgspec.Struct] | None,
        scope: Scope,
        *other_scopes: Scope,
        max_bytes: int = SMALL_BYTES,
    ) -> Endpoint:
        decoder = msgspec.json.Decoder(shape) if shape else None

        async def handle(call: Call) -> object:
            body = b"" if call.body == b"null" else mend_surrogates(call.body)
            request = decode(body, decoder) if decoder else None
            answer = await handler(request, _RestCall(call, self._access))
            return Response(None, 204) if answer is None else answer

        return Endpoint(
            *(route, route, scope, "", handle),
            body=shape,
            max_bytes=max_bytes,
            other_scopes=other_scopes,
        )

    async def _activate(self, request: shapes.ActivationRequest, call: _RestCall) -> object:
        check_tenants(*request.tenant_ids or ())
        names = frozenset(request.fetch_variable or ())
        worker = request.worker or ""
        times = PollTimes.of(min(request.request_timeout or 0, MAX_WAIT_MS), call)
        stream = self._streams.new(
            request.type,
            worker if worker.strip() else call.http.client_name,
            request.timeout,
            request.max_jobs_to_activate,
            once=True,
        )
        with room_for(request.fetch_variable), call.http.on_disconnect(stream.close):
            jobs = await self._streams.poll(stream, times)
        encode = partial(self._job, worker, names, bool(request.with_lease))
        return {"jobs": self._streams.fitting(jobs, encode, len)}

    def _job(self, worker: str, names: frozenset[str], leased: bool, job: Activation) -> Raw:
        if (priority := job.envelope.priority) is None:
            priority = self._node.status.catalog.rules(job.type, job.version).priority
        answer = shapes.ActivatedJob(
            job_key=str(job_key(job.id, job.number)),
            type=job.type,
            process_instance_key=str(job.id),
            process_definition_id=shapes.definition_id(job.type),
            process_definition_version=job.version,
            element_id=job.type,
            element_instance_key=str(job.id),
            custom_headers=custom_headers(job),
            worker=worker,
            retries=retries_of(job),
            deadline=job.deadline,
            variables=variables_of(job, names),
            priority=priority,
            job_lease_token=f"{job.id}-{job.number}" if leased else None,
        )
        return Raw(_encode(answer))

    async def _complete(self, request: shapes.Completion, call: _RestCall) -> None:
        await self._reports.complete(call.target(request), bytes(request.variables))

    async def _fail(self, request: shapes.Failure, call: _RestCall) -> None:
        await self._reports.fail(
            call.target(request),
            request.retries or 0,
            request.error_message or "",
            request.retry_back_off or 0,
        )

    async def _throw_error(self, request: shapes.ThrownError, call: _RestCall) -> None:
        message = request.error_message or ""
        await self._reports.throw_error(call.target(request), request.error_code, message)

    async def _update(self, request: shapes.Update, call: _RestCall) -> None:
        changes = request.changeset
        if changes.priority is not None:
            raise BadRequest("A job's priority cannot be changed. Leave it out of the changeset.")
        if changes.timeout is None and changes.retries is None:
            raise BadRequest("The changeset is empty. Give it retries, a timeout or both.")
        target = call.target(request)
        await self._reports.update(target, timeout_ms=changes.timeout, retries=changes.retries)

    async def _create(self, request: shapes.CreationRequest, call: _RestCall) -> object:
        # These two stay text so far, since a long array would take many times its size.
        if len(request.fetch_variables) + len(request.start_instructions) > SMALL_BYTES:
            raise TooLarge("fetchVariables and startInstructions may take 64 KiB together.")
        instructions = b"".join(bytes(request.start_instructions).split())
        creation = Creation(
            "processDefinitionId",
            request.process_definition_id or "",
            request.process_definition_version or -1,
            bytes(request.variables),
            request.tenant_id,
            has_definition_key=request.process_definition_key is not None,
            has_start_instructions=instructions not in (b"null", b"[]"),
            size=len(call.http.body),
        )
        if request.await_completion:
            names = decode(bytes(request.fetch_variables), _NAMES, "field fetchVariables")
            with call.http.on_disconnect(call.leave):
                instance = await self._instances.create_with_result(
                    creation, call, request.request_timeout or 0, names
                )
        else:
            instance = (await self._instances.create(creation))._replace(variables=b"{}")
        return shapes.CreatedInstance(
            process_definition_id=shapes.definition_id(instance.job_type),
            process_definition_version=instance.version,
            process_instance_key=str(instance.job_id),
            variables=Raw(instance.variables),
        )

    async def _cancel(self, request: None, call: _RestCall) -> None:
        await self._instances.cancel(call.key(), call)

    async def _topology(self, request: None, call: _RestCall) -> object:
        host, port = call.http.request.scope.get("server") or ("", 0)
        healthy = self._instances.reaches_database()
        return shapes.topology(host, port, PROTOCOL_VERSION, healthy=healthy)
