"""What `app.job` makes of a handler: a job type that can be enqueued."""

import asyncio
import copy
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, Sized
from datetime import datetime
from typing import Any, Generic, NamedTuple, ParamSpec, Self, TypeVar

import msgspec

from inturn._api.group import Dependency
from inturn._api.handle import Job
from inturn._api.options import EnqueueOptions
from inturn._api.registry import Definition, Registry
from inturn._api.scheduling import Key, key_text, schedule_of, timing_of
from inturn._core.envelope import check_key
from inturn._core.errors import InvalidJob
from inturn._core.keyed_schedules import NewSchedule, Timing
from inturn._core.losses import loss_between
from inturn._core.values import Duration, to_json
from inturn._logs import log
from inturn._service.enqueue import EnvelopeWriter, astore_jobs, store_jobs
from inturn._service.schedule import (
    aremove_schedule,
    asave_schedule,
    remove_schedule,
    save_schedule,
)
from inturn._stores.contract import Store
from inturn._worker import tracing

P = ParamSpec("P")
R = TypeVar("R")  # This is the type of the job's result.
C = TypeVar("C")  # A direct call returns this, which is the result or a coroutine.
T = TypeVar("T")
_Encode = Callable[[EnvelopeWriter, T], list[bytes]]
_NO_MORE = object()
_WORTH_A_READ = 100  # Listing the objects of this many jobs costs more than asking whether to.


class _Many(NamedTuple):
    payloads: Iterable[Mapping[str, object]]
    dedupe_keys: Iterable[str | None] | None


class JobType(Generic[P, R, C]):
    """A handler with its declaration. Calling it runs the handler here and now, without a job."""

    def __init__(self, registry: Registry, definition: Definition) -> None:
        functools.update_wrapper(self, definition.function, updated=())
        self._registry, self._declaration = registry, definition.declaration
        self._function: Callable[P, C] = definition.function
        self._handler = definition.handler
        self._key = self._declaration.type, self._declaration.version
        self._options = EnqueueOptions()

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> C:
        return self._function(*args, **kwargs)

    def using(
        self,
        *,
        connection: object = None,
        priority: int | None = None,
        run_after: Duration | datetime | None = None,
        expires: Duration | datetime | None = None,
        dedupe_key: str | None = None,
        debounce_key: str | None = None,
        objects: Sequence[str] | None = None,
        metadata: Mapping[str, object] | None = None,
        group: str | None = None,
        depends_on: Dependency | Iterable[Dependency] | None = None,
        even_if_failed: bool | None = None,
    ) -> Self:
        """Return a copy that enqueues with these options, in the transaction of `connection`."""
        given = dict(locals())  # Each option is taken from here by its name.
        del given["self"]
        options = self._options.updated(self._declaration.type, given)
        if metadata is not None and options.metadata is not None:
            self._warn_of_loss(dict(metadata), options.metadata)
        other: Self = copy.copy(self)
        other._options = options
        return other

    def enqueue(self, /, *args: P.args, **kwargs: P.kwargs) -> Job[R]:
        """Store one job, with the handler's arguments as its payload."""
        return self._enqueue(_encode_one, self._handler.payloads.write(args, kwargs))[0]

    async def aenqueue(self, /, *args: P.args, **kwargs: P.kwargs) -> Job[R]:
        return (await self._aenqueue(_encode_one, self._handler.payloads.write(args, kwargs)))[0]

    def enqueue_many(
        self,
        payloads: Iterable[Mapping[str, object]],
        *,
        dedupe_keys: Iterable[str | None] | None = None,
    ) -> list[Job[R]]:
        """Store a job for each mapping of arguments, in order: all of them or none.

        `dedupe_keys` has a key, or None, for each job, in the same order.
        """
        if self._should_ask(payloads):
            self._registry.declared.ask()
        return self._enqueue(self._encode_many, _Many(payloads, dedupe_keys))

    async def aenqueue_many(
        self,
        payloads: Iterable[Mapping[str, object]],
        *,
        dedupe_keys: Iterable[str | None] | None = None,
    ) -> list[Job[R]]:
        if self._should_ask(payloads):
            await asyncio.to_thread(self._registry.declared.ask)
        return await self._aenqueue(self._encode_many, _Many(payloads, dedupe_keys))

    def schedule(
        self,
        key: Key,
        payload: object = None,
        *,
        cron: str | None = None,
        timezone: str | None = None,
        every: Duration | None = None,
        catch_up: bool = True,
    ) -> None:
        """Make or replace the type's schedule with this key, which stays until `unschedule`.

        Each tick enqueues `payload`: a mapping of the handler's arguments, or a batch's item.
        """
        new = self._new_schedule(key, payload, timing_of(cron, timezone, every, catch_up))
        save_schedule(self._registry.store, new, self._connection())

    async def aschedule(
        self,
        key: Key,
        payload: object = None,
        *,
        cron: str | None = None,
        timezone: str | None = None,
        every: Duration | None = None,
        catch_up: bool = True,
    ) -> None:
        new = self._new_schedule(key, payload, timing_of(cron, timezone, every, catch_up))
        await asave_schedule(self._registry.store, new, self._connection())

    def unschedule(self, key: Key) -> bool:
        """Remove the schedule, but none of its jobs. Returns False if there was none."""
        name = self._declaration.type, key_text(key)
        return remove_schedule(self._registry.store, *name, self._connection())

    async def aunschedule(self, key: Key) -> bool:
        name = self._declaration.type, key_text(key)
        return await aremove_schedule(self._registry.store, *name, self._connection())

    def get(self, id: int) -> Job[R]:
        """The job with this id, as `enqueue` returned it."""
        return Job(id, self._registry.store, self._handler.results.read)

    def __repr__(self) -> str:
        declaration = self._declaration
        return f"<{type(self).__name__} {declaration.type!r} version {declaration.version}>"

    def _warn_of_loss(self, metadata: dict[str, object], text: msgspec.Raw) -> None:
        if loss := loss_between(metadata, msgspec.json.decode(text), typed=False):
            self._warn_once(
                "The metadata of a %r job loses something in JSON: metadata%s %s. "
                "Convert it to strings, numbers, lists and dicts with string keys.",
                *(loss.where, loss.what),
            )

    def _warn_once(self, message: str, *details: str) -> None:
        job_type, warned = self._declaration.type, self._registry.warned
        if (job_type, message) not in warned:
            warned.add((job_type, message))
            log.warning(message, job_type, *details)

    def _should_ask(self, payloads: object) -> bool:
        """Whether to read if the version is declared. Only inturn's own connections are used."""
        registry = self._registry
        return (
            bool(self._declaration.objects)
            and (not isinstance(payloads, Sized) or len(payloads) >= _WORTH_A_READ)
            and self._options.connection is None
            and registry.connection is None
            and registry.declared.is_worth_asking(self._key)
        )

    def _encode_many(self, writer: EnvelopeWriter, many: _Many) -> list[bytes]:
        if isinstance(many.dedupe_keys, str | bytes | Set):
            raise InvalidJob("dedupe_keys must have one key for each payload, in the same order.")
        if many.dedupe_keys is not None and writer.envelope.debounce_key is not None:
            raise InvalidJob("A job cannot have both a debounce_key and one of the dedupe_keys.")
        keys = None if many.dedupe_keys is None else iter(many.dedupe_keys)
        payload_of, write = self._payload_of, writer.write
        texts: list[bytes] = []
        try:
            for values in many.payloads:
                if keys is not None:
                    writer.envelope.dedupe_key = _next_dedupe_key(keys)
                texts.append(write(payload_of(values)))
        except InvalidJob as error:
            raise InvalidJob(f"Nothing was enqueued. payloads[{len(texts)}]: {error}") from None
        if keys is not None and next(keys, _NO_MORE) is not _NO_MORE:
            raise InvalidJob("Nothing was enqueued. There are more dedupe_keys than payloads.")
        if keys is None and writer.envelope.dedupe_key is not None and len(texts) > 1:
            self._warn_once(
                "enqueue_many gave all its %r jobs the dedupe_key of using(), so all but the first "
                "end as duplicates. Give each its own with enqueue_many(…, dedupe_keys=[…])."
            )
        if writer.envelope.debounce_key is not None and len(texts) > 1:
            self._warn_once(
                "enqueue_many gave all its %r jobs the debounce_key of using(), so each replaces "
                "the one before it. To give each its own key, enqueue them one by one."
            )
        return texts

    def _payload_of(self, values: object) -> msgspec.Raw:
        if type(values) is not dict and not isinstance(values, Mapping):
            raise InvalidJob("Each payload must be a mapping of the handler's arguments.")
        return self._handler.payloads.write((), values)

    def _new_schedule(self, key: Key, payload: object, timing: Timing) -> NewSchedule:
        text = self._payload_of({} if payload is None else payload)
        return schedule_of(self._declaration, self._options, key, timing, text)

    def _enqueue(self, encode: _Encode[T], items: T) -> list[Job[R]]:
        if not tracing.configured():
            return self._insert(encode(self._writer(self._options), items))
        with tracing.sending(self._declaration.type) as span:
            jobs = self._insert(encode(self._writer(self._options.traced(span.carrier)), items))
            span.stored([job.id for job in jobs])
            return jobs

    async def _aenqueue(self, encode: _Encode[T], items: T) -> list[Job[R]]:
        if not tracing.configured():
            return await self._ainsert(encode(self._writer(self._options), items))
        with tracing.sending(self._declaration.type) as span:
            writer = self._writer(self._options.traced(span.carrier))
            jobs = await self._ainsert(encode(writer, items))
            span.stored([job.id for job in jobs])
            return jobs

    def _writer(self, options: EnqueueOptions) -> EnvelopeWriter:
        fields = options.envelope_fields(self._registry.clock_shift_ms)
        is_declared = self._registry.knows_declared(self._key)
        return EnvelopeWriter(self._declaration, fields, is_declared=is_declared)

    def _insert(self, envelopes: list[bytes]) -> list[Job[R]]:
        connection, store = self._connection(), self._registry.store
        return self._jobs(store, store_jobs(store, envelopes, connection))

    async def _ainsert(self, envelopes: list[bytes]) -> list[Job[R]]:
        connection, store = self._connection(), self._registry.store
        return self._jobs(store, await astore_jobs(store, envelopes, connection))

    def _connection(self) -> object:
        """Return the application's connection whose transaction the jobs join, or None."""
        given, current = self._options.connection, self._registry.connection
        return current() if current and given is None else given

    def _jobs(self, store: Store, ids: list[int]) -> list[Job[R]]:
        decode = self._handler.results.read
        return [Job(job_id, store, decode) for job_id in ids]


def name_of(job_type: JobType[..., Any, Any]) -> str:
    return job_type._declaration.type  # noqa: SLF001


def _encode_one(writer: EnvelopeWriter, payload: msgspec.Raw) -> list[bytes]:
    return [writer.write(payload)]


def _next_dedupe_key(keys: Iterator[object]) -> str | None:
    key = next(keys, _NO_MORE)
    if key is _NO_MORE:
        raise InvalidJob("There are fewer dedupe_keys than payloads.")
    if key is None:
        return None
    # As in `using`, anything that JSON holds as a string will do, such as a UUID.
    if type(key) is not str:
        key = msgspec.json.decode(to_json("dedupe key", key))
    if not isinstance(key, str):
        raise InvalidJob("A dedupe key must be a string, or None.")
    check_key("dedupe key", key)
    return key
