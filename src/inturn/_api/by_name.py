"""Enqueues a job by the name of its type, which the program need not define."""

import asyncio
from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec

from inturn._api.group import handle_of
from inturn._api.handle import Job
from inturn._api.job_type import JobType
from inturn._api.registry import Definition, Registry
from inturn._core.errors import InvalidJob
from inturn._core.limits import type_name_fault
from inturn._core.values import to_json
from inturn._service.settings import read_settings
from inturn._worker.handler import Handler

_decode_raw = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class _ForeignType(JobType[..., Any, Any]):
    """A job type of another program. Only the stored declaration says what its payloads need."""

    def _insert(self, envelopes: list[bytes]) -> list[Job[Any]]:
        if self._may_ask():
            self._registry.declared.check(envelopes[0])
        return super()._insert(envelopes)

    async def _ainsert(self, envelopes: list[bytes]) -> list[Job[Any]]:
        if self._may_ask():
            await asyncio.to_thread(self._registry.declared.check, envelopes[0])
        return await super()._ainsert(envelopes)

    def _may_ask(self) -> bool:
        """A program that enqueues on its own connections may have no others to spare."""
        return self._options.connection is None and self._registry.connection is None


def prepare(
    registry: Registry, name: str, version: int | None, payload: object, options: Mapping[str, Any]
) -> tuple[JobType[..., Any, Any], list[object], Mapping[str, object]]:
    """Return the job type with its options, and the arguments and keywords for its `enqueue`."""
    if not isinstance(name, str):
        raise InvalidJob('enqueue takes the name of a job type: app.enqueue("resize", {"id": 7}).')
    if fault := type_name_fault(name):
        raise InvalidJob(fault)
    payload = {} if payload is None else payload
    if not isinstance(payload, Mapping) or not all(isinstance(key, str) for key in payload):
        raise InvalidJob('The payload must be a mapping of names to values, such as {"id": 7}.')
    if version is None:
        version = max((v for each, v in registry.definitions if each == name), default=1)
    if definition := registry.definitions.get((name, version)):
        job_type = JobType[..., Any, Any](registry, definition).using(**options)
        return (
            (job_type, [payload], {})
            if definition.declaration.max_size
            else (job_type, [], payload)
        )
    declaration = read_settings(name, version=version).declaration
    definition = Definition(declaration, _take_anything, _handler(), None)
    # Only the other program knows what the values will arrive as, so they are passed on as text.
    values = _decode_raw(to_json("payload", dict(payload)))
    return _ForeignType(registry, definition).using(**options), [], values


def _take_anything(**payload: msgspec.Raw) -> Any:
    raise NotImplementedError


@cache
def _handler() -> Handler:
    return Handler(_take_anything, (), 0, handle_of)
