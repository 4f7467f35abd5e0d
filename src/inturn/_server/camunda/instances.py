"""A process instance is one job, whose type is the process id and whose id is the key."""

import asyncio
import math
import time
from collections.abc import Collection
from typing import NamedTuple

import msgspec

from inturn._core.envelope import Envelope
from inturn._core.errors import Conflict, DatabaseBusy, DatabaseUnavailable, JobNotFound
from inturn._core.limits import type_name_fault
from inturn._core.words import type_command
from inturn._node.node import Node
from inturn._server.camunda import refusals
from inturn._server.camunda.callers import Caller
from inturn._server.camunda.jobs import final_variables, read_variables
from inturn._server.fetching import room_for
from inturn._server.limits import MIB
from inturn._server.remote import OUTAGE_WAIT_S
from inturn._service import act
from inturn._service.declare import stored_catalog
from inturn._service.enqueue import CheckedEnvelopes, astore_jobs
from inturn._service.wait import OutcomeWait
from inturn._stores.records import Standing

PROTOCOL_VERSION = "8.8.0+inturn"
_DEFAULT_WAIT_S = 15.0
_MAX_WAITING_BYTES = 64 * MIB  # This is for the requests of all calls that wait for a result.


class Creation(NamedTuple):
    """A request for an instance. `id_field` is what its transport calls the process id."""

    id_field: str
    process_id: str
    version: int
    variables: bytes
    tenant: str | None
    has_definition_key: bool
    has_start_instructions: bool
    size: int  # These are the bytes of the whole request, which stays in memory during a wait.


class Instance(NamedTuple):
    job_id: int
    job_type: str
    version: int
    variables: bytes  # This is a JSON object.


class Instances:
    def __init__(self, node: Node, closing: asyncio.Event) -> None:
        self._node, self._closing = node, closing
        self._waiting_bytes = 0

    def reaches_database(self) -> bool:
        return self._node.status.round_at > time.monotonic() - OUTAGE_WAIT_S

    async def create(self, request: Creation) -> Instance:
        job_type = _job_type(request)
        payload = read_variables("payload", request.variables) or b"{}"
        catalog = self._node.status.catalog
        if job_type not in catalog.declared or not self.reaches_database():
            catalog = await asyncio.to_thread(stored_catalog, self._node.store)
        if job_type not in catalog.declared:
            raise refusals.NoSuchProcess(
                f"Nobody has declared the job type {job_type!r}. "
                f"Run `{type_command('declare', job_type)}`, "
                "with --object TEMPLATE for each object of its jobs."
            )
        version = request.version if request.version > 0 else max(catalog.declared[job_type])
        checked = CheckedEnvelopes(catalog)
        checked.add(msgspec.json.encode(Envelope(job_type, version, msgspec.Raw(payload))))
        try:
            [job_id] = await astore_jobs(self._node.store, checked.texts)
        except DatabaseBusy:
            raise
        except DatabaseUnavailable as error:
            reason = f"The job may or may not have been stored. {error}"
            raise refusals.MaybeStored(reason) from None
        return Instance(job_id, job_type, version, payload)

    async def create_with_result(
        self, request: Creation, caller: Caller, timeout_ms: int, fetch: Collection[str] | None
    ) -> Instance:
        caller.require("read")
        size = request.size
        ends_at = caller.answer_by(timeout_ms / 1000 if timeout_ms > 0 else _DEFAULT_WAIT_S)
        if self._waiting_bytes + size > _MAX_WAITING_BYTES:
            raise DatabaseBusy("Too many calls wait for a result. Nothing was stored. Try again.")
        self._waiting_bytes += size
        try:
            with room_for(fetch):
                instance = await self.create(request)
                # Calls that wait must not use up the memory for the reports that they wait for.
                caller.release_message()
                standing = await self._wait(instance.job_id, caller, ends_at)
        finally:
            self._waiting_bytes -= size
        if standing.outcome != "completed":
            reason = f"Job {instance.job_id} is {standing.outcome}: {standing.error}"
            raise refusals.InstanceFailed(reason)
        variables = final_variables(instance.variables, standing.result, frozenset(fetch or ()))
        return instance._replace(variables=variables)

    async def cancel(self, job_id: int, caller: Caller) -> None:
        who = caller.require("operate")
        try:
            await asyncio.to_thread(act.cancel_job, self._node.store, who, job_id)
        except Conflict as error:  # Zeebe forgets an instance when it ends.
            raise JobNotFound(str(error)) from None

    async def _wait(self, job_id: int, caller: Caller, ends_at: float) -> Standing:
        wait = OutcomeWait(
            self._node.store, job_id, math.inf, lambda: self._closing.is_set() or caller.has_left
        )
        try:
            # This limit also cuts short a look at a database that does not answer.
            async with asyncio.timeout(ends_at - time.monotonic()):
                standing = await wait.arun()
        except TimeoutError:
            reason = f"Job {job_id} has not ended yet, and stays in the queue."
            raise refusals.StillRunning(f"{reason} See `inturn why {job_id}`.") from None
        if standing is None:
            reason = f"The server is shutting down. Job {job_id} is stored, and will run."
            raise refusals.WaitInterrupted(reason)
        return standing


def _job_type(request: Creation) -> str:
    refusals.check_tenants(request.tenant)
    remedy = f"Give a job type as {request.id_field}."
    if request.has_start_instructions:
        raise refusals.InvalidRequest("inturn runs no BPMN, so it takes no start instructions.")
    if request.has_definition_key and not request.process_id:
        raise refusals.NoSuchProcess(f"inturn has no definition keys. {remedy}")
    if fault := type_name_fault(request.process_id):
        raise refusals.InvalidRequest(f"{fault} {remedy}")
    return request.process_id
