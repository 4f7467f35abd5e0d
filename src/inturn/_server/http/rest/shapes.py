"""The JSON of Camunda's REST API.

Requests may have fields that are not listed, as newer clients add some, and null for any field
that is optional. Answers have every field on which some client insists.
"""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw

from inturn._core.envelope import EMPTY_OBJECT, NULL
from inturn._core.limits import MAX_INT32
from inturn._server.camunda.refusals import TENANT

_Int32 = Annotated[int, Meta(ge=-MAX_INT32 - 1, le=MAX_INT32)]
_Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
_NOT_IN_ID = re.compile(r"[^\w.-]")


class _Shape(msgspec.Struct, rename="camel", kw_only=True, gc=False):
    pass


class ActivationRequest(_Shape):
    type: str
    timeout: _Int64
    max_jobs_to_activate: _Int32
    worker: str | None = None
    fetch_variable: list[str] | None = None
    request_timeout: _Int64 | None = None
    tenant_ids: list[str] | None = None
    with_lease: bool | None = None


class JobCommand(_Shape, kw_only=True):
    job_lease_token: str | None = None


class Completion(JobCommand):
    variables: Raw = NULL


class Failure(JobCommand):
    retries: _Int32 | None = None
    error_message: str | None = None
    retry_back_off: _Int64 | None = None


class ThrownError(JobCommand):
    error_code: str
    error_message: str | None = None


class Changeset(_Shape):
    retries: _Int32 | None = None
    timeout: _Int64 | None = None
    priority: _Int32 | None = None


class Update(JobCommand):
    changeset: Changeset


class CreationRequest(_Shape):
    process_definition_id: str | None = None
    process_definition_key: str | int | None = None
    process_definition_version: _Int32 | None = None
    variables: Raw = NULL
    tenant_id: str | None = None
    await_completion: bool | None = None
    fetch_variables: Raw = NULL
    request_timeout: _Int64 | None = None
    start_instructions: Raw = NULL


class ActivatedJob(_Shape, kw_only=True):
    job_key: str
    type: str
    process_instance_key: str
    process_definition_id: str
    process_definition_version: int
    element_id: str
    element_instance_key: str
    custom_headers: dict[str, str]
    worker: str
    retries: int
    deadline: int | None
    variables: Raw
    priority: int
    job_lease_token: str | None
    process_definition_key: str = "0"
    tenant_id: str = TENANT
    physical_tenant_id: str = "default"
    kind: str = "BPMN_ELEMENT"
    listener_event_type: str = "UNSPECIFIED"
    tags: tuple[()] = ()
    user_task: None = None
    root_process_instance_key: None = None
    business_id: None = None


class CreatedInstance(_Shape):
    process_definition_id: str
    process_definition_version: int
    process_instance_key: str
    variables: Raw = EMPTY_OBJECT
    process_definition_key: str = "0"
    tenant_id: str = TENANT
    tags: tuple[()] = ()
    business_id: None = None


def definition_id(job_type: str) -> str:
    """The job type in the characters of a BPMN id. Clients discard an answer that has others."""
    name = _NOT_IN_ID.sub("_", job_type)
    return name if name[0].isalpha() or name[0] == "_" else f"_{name}"


def topology(host: str, port: int, version: str, *, healthy: bool) -> dict[str, Any]:
    health = "healthy" if healthy else "unhealthy"
    partition = {"partitionId": 1, "role": "leader", "health": health, "state": "active"}
    broker = {"nodeId": 0, "brokerId": "0", "host": host, "port": port, "version": version}
    return {
        "brokers": [broker | {"partitions": [partition]}],
        "clusterId": "inturn",
        "clusterSize": 1,
        "partitionsCount": 1,
        "replicationFactor": 1,
        "gatewayVersion": version,
        "lastCompletedChangeId": "-1",
    }
