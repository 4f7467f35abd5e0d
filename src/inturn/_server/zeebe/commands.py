"""The calls with a single response. Each only translates its messages."""

import asyncio
from typing import Any

from inturn._node.node import Node
from inturn._server.camunda.instances import PROTOCOL_VERSION, Creation, Instance, Instances
from inturn._server.camunda.refusals import TENANT
from inturn._server.camunda.reports import Reports, Target
from inturn._server.zeebe.calls import GrpcCall
from inturn._server.zeebe.messages import CLASSES, Message


class Commands:
    def __init__(self, node: Node, closing: asyncio.Event, host: str, port: int) -> None:
        self._reports, self._instances = Reports(node), Instances(node, closing)
        self._broker = {"host": host, "port": port, "version": PROTOCOL_VERSION}

    async def topology(self, request: Message, call: GrpcCall) -> Message:
        partition = {"partitionId": 1, "health": 0 if self._instances.reaches_database() else 1}
        return CLASSES["TopologyResponse"](
            brokers=[self._broker | {"partitions": [partition]}],
            clusterSize=1,
            partitionsCount=1,
            replicationFactor=1,
            gatewayVersion=PROTOCOL_VERSION,
        )

    async def complete(self, request: Message, call: GrpcCall) -> None:
        await self._reports.complete(Target(call, request.jobKey), request.variables.encode())

    async def fail(self, request: Message, call: GrpcCall) -> None:
        await self._reports.fail(
            Target(call, request.jobKey),
            request.retries,
            request.errorMessage,
            request.retryBackOff,
        )

    async def throw_error(self, request: Message, call: GrpcCall) -> None:
        target = Target(call, request.jobKey)
        await self._reports.throw_error(target, request.errorCode, request.errorMessage)

    async def update_timeout(self, request: Message, call: GrpcCall) -> None:
        await self._reports.update(Target(call, request.jobKey), timeout_ms=request.timeout)

    async def update_retries(self, request: Message, call: GrpcCall) -> None:
        await self._reports.update(Target(call, request.jobKey), retries=request.retries)

    async def create(self, request: Message, call: GrpcCall) -> Message:
        instance = await self._instances.create(_creation(request))
        return CLASSES["CreateProcessInstanceResponse"](**_described(instance))

    async def create_with_result(self, request: Message, call: GrpcCall) -> Message:
        instance = await self._instances.create_with_result(
            _creation(request.request), call, request.requestTimeout, request.fetchVariables
        )
        return CLASSES["CreateProcessInstanceWithResultResponse"](
            **_described(instance), variables=instance.variables.decode()
        )

    async def cancel(self, request: Message, call: GrpcCall) -> None:
        await self._instances.cancel(request.processInstanceKey, call)


def _creation(request: Message) -> Creation:
    return Creation(
        "bpmnProcessId",
        request.bpmnProcessId,
        request.version,
        request.variables.encode(),
        request.tenantId,
        has_definition_key=request.processDefinitionKey > 0,
        has_start_instructions=bool(request.startInstructions),
        size=request.ByteSize(),
    )


def _described(instance: Instance) -> dict[str, Any]:
    return {
        "bpmnProcessId": instance.job_type,
        "version": instance.version,
        "processInstanceKey": instance.job_id,
        "tenantId": TENANT,
    }
