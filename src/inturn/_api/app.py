"""The `App`: a database, and the job types that a program enqueues or works on."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, ParamSpec, Protocol, TypeVar, cast, overload

from inturn._api import by_name
from inturn._api.batch_type import BatchType
from inturn._api.group import Group
from inturn._api.handle import Job, actor, plain_result
from inturn._api.job_type import JobType
from inturn._api.jobs import Jobs, Moment, moment_text
from inturn._api.registry import Definition, HasRegistry, Registry
from inturn._core.errors import ConfigurationError, Fail, InvalidJob
from inturn._core.leases import DEFAULT_LEASE_S
from inturn._core.limits import MAX_BATCH_SIZE
from inturn._core.settings import check_whole
from inturn._core.values import Duration, duration_ms
from inturn._inspect.status import Status, read_status
from inturn._inspect.why import Why, why_job, why_object
from inturn._service.act import set_paused
from inturn._service.database import for_reading
from inturn._service.select import Selection
from inturn._service.settings import SETTINGS, read_settings
from inturn._worker import hooks
from inturn._worker.running import RunningJob
from inturn._worker.worker import DEFAULT_CONCURRENCY, DEFAULT_GRACE_S, Worker

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")
_Generator = Iterator[object] | AsyncIterator[object]
Lifespan = TypeVar("Lifespan", bound=Callable[[], _Generator])
AroundJob = TypeVar("AroundJob", bound=Callable[[RunningJob], _Generator])
_KILL_AFTER_S = 5


class _Decorator(Protocol):
    @overload
    def __call__(
        self, function: Callable[P, Coroutine[Any, Any, R]], /
    ) -> JobType[P, R, Coroutine[Any, Any, R]]: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> JobType[P, R, R]: ...


class _BatchDecorator(Protocol):
    @overload
    def __call__(
        self, function: Callable[[list[T]], Coroutine[Any, Any, None]], /
    ) -> BatchType[T, None, Coroutine[Any, Any, None]]: ...
    @overload
    def __call__(
        self, function: Callable[[list[T]], Coroutine[Any, Any, Sequence[R | Fail]]], /
    ) -> BatchType[T, R, Coroutine[Any, Any, Sequence[R | Fail]]]: ...
    @overload
    def __call__(self, function: Callable[[list[T]], None], /) -> BatchType[T, None, None]: ...
    @overload
    def __call__(
        self, function: Callable[[list[T]], Sequence[R | Fail]], /
    ) -> BatchType[T, R, Sequence[R | Fail]]: ...


class App(HasRegistry):
    """Safe to share between threads and to use after a fork. It connects when first used.

    `connection` returns the application's current connection, or None; every enqueue then joins
    its transaction. `listen_url` is for when `url` leads to a pooler. It is a PostgreSQL URL that
    is direct, or leads to a pool in session mode.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        connection: Callable[[], object] | None = None,
        listen_url: str | None = None,
    ) -> None:
        if connection is not None and (not callable(connection) or hasattr(connection, "cursor")):
            raise ConfigurationError(
                "App(connection=…) takes a function that returns the current connection. "
                "To use one connection for one job, call .using(connection=…)."
            )
        self._registry = Registry(url, connection, listen_url)

    def job(
        self,
        type: str,
        *,
        objects: Sequence[str] = (),
        version: int = 1,
        max_attempts: int | Literal["unlimited"] = 5,
        backoff: Duration = 1,
        max_backoff: Duration | None = None,
        give_up_after: Duration | None = None,
        failure_job: str | None = None,
        timeout: Duration | None = None,
        on_failure: Literal["continue", "hold"] = "continue",
        priority: int = 0,
        tenant: str | None = None,
        max_active: int | None = None,
        rate: str | None = None,
        object_rate: str | None = None,
        tenant_max_active: int | None = None,
        inherit_priority: bool = False,
        cron: str | None = None,
        timezone: str | None = None,
        every: Duration | None = None,
        catch_up: bool = True,
        max_debounce: Duration | None = None,
        strict_dedupe: bool = False,
        keep_completed: Duration | None = None,
        keep_failed: Duration | None = None,
        keep_dedupe_keys: Duration | None = None,
        isolated: bool = False,
        kill_after: Duration | None = None,
    ) -> _Decorator:
        """Make the decorated function the handler of a job type. `objects` are its templates."""
        define = self._definer("job", dict(locals()))
        return cast(_Decorator, lambda function: JobType(self._registry, define(function)))

    def batch(
        self,
        type: str,
        *,
        objects: Sequence[str] = (),
        max_size: int = 100,
        max_wait: Duration = 0,
        same_objects: bool = False,
        version: int = 1,
        max_attempts: int | Literal["unlimited"] = 5,
        backoff: Duration = 1,
        max_backoff: Duration | None = None,
        give_up_after: Duration | None = None,
        failure_job: str | None = None,
        timeout: Duration | None = None,
        on_failure: Literal["continue", "hold"] = "continue",
        priority: int = 0,
        tenant: str | None = None,
        max_active: int | None = None,
        rate: str | None = None,
        tenant_max_active: int | None = None,
        inherit_priority: bool = False,
        max_debounce: Duration | None = None,
        strict_dedupe: bool = False,
        keep_completed: Duration | None = None,
        keep_failed: Duration | None = None,
        keep_dedupe_keys: Duration | None = None,
        isolated: bool = False,
        kill_after: Duration | None = None,
    ) -> _BatchDecorator:
        """Make the decorated function a handler that takes the items of many jobs as one list."""
        check_whole("max_size", max_size, 1, MAX_BATCH_SIZE)
        define = self._definer("batch", dict(locals()))
        return cast(_BatchDecorator, lambda function: BatchType(self._registry, define(function)))

    def lifespan(self, function: Lifespan) -> Lifespan:
        """Have each worker run a generator: to its `yield` at start-up, the rest at shutdown."""
        hooks.check_generator("lifespan", function)
        self._registry.lifespans.append(function)
        return function

    def around_job(self, function: AroundJob) -> AroundJob:
        """Run a generator around each handler, which runs, and may raise, at its `yield`."""
        self._registry.around.append(hooks.around_of(function))
        return function

    def worker(
        self,
        *,
        concurrency: int = DEFAULT_CONCURRENCY,
        lease: Duration = DEFAULT_LEASE_S,
        grace: Duration = DEFAULT_GRACE_S,
        types: Sequence[str] | None = None,
        max_jobs: int | None = None,
        max_memory: int | None = None,
    ) -> Worker:
        """Make a worker for `async with`. On leaving the block, running jobs get `grace` to end.

        The child process of an isolated handler is replaced once it has run `max_jobs` jobs, or
        holds more than `max_memory` bytes after a job.
        """
        # A program that only enqueues need not load these.
        from inturn._node.node import Node
        from inturn._worker.isolation.children import Isolation
        from inturn._worker.runtime import Runtime

        check_whole("concurrency", concurrency, 1)
        for name, limit in ("max_jobs", max_jobs), ("max_memory", max_memory):
            if limit is not None and (type(limit) is not int or limit < 1):
                raise ConfigurationError(f"{name} is {limit!r}; it must be a whole number above 0.")
        registry = self._registry
        program = registry.program(registry.choose(types))
        isolation = None
        if program.isolated:
            from inturn._api import reloading

            if os.name != "posix":
                raise ConfigurationError(
                    f"The job type {min(program.isolated)[0]!r} is isolated, which needs the "
                    "process groups of Linux, macOS or another POSIX system. Leave it to another "
                    "worker, with types=[…]."
                )
            make_loader = partial(
                reloading.loader_of, registry, registry.store, list(program.isolated)
            )
            isolation = Isolation(make_loader, max_jobs, max_memory)
        runtime = Runtime(
            Node(registry.store, lease_s=duration_ms("lease", lease) / 1000),
            program,
            partial(registry.declare, types),
            concurrency=concurrency,
            grace_s=duration_ms("grace", grace) / 1000,
            isolation=isolation,
            listed_in=registry.running,
        )
        return Worker(runtime)

    def enqueue(
        self,
        type: str,
        payload: Mapping[str, object] | None = None,
        *,
        version: int | None = None,
        **options: Any,
    ) -> Job[Any]:
        """Store a job by its type's name, with any options of `using`. It needs no handler here.

        The version is the highest that this App defines, or else 1.
        """
        job_type, args, kwargs = by_name.prepare(self._registry, type, version, payload, options)
        return job_type.enqueue(*args, **kwargs)

    async def aenqueue(
        self,
        type: str,
        payload: Mapping[str, object] | None = None,
        *,
        version: int | None = None,
        **options: Any,
    ) -> Job[Any]:
        job_type, args, kwargs = by_name.prepare(self._registry, type, version, payload, options)
        return await job_type.aenqueue(*args, **kwargs)

    def get(self, id: int) -> Job[Any]:
        """The job with this id, of any type. Its result is plain JSON."""
        return Job(id, self._registry.store, plain_result)

    def group(self, name: str) -> Group:
        """The jobs that were enqueued with `using(group=name)`. A group needs no creating."""
        return Group(name, for_reading(self._registry.store))

    def jobs(
        self,
        *,
        type: str | None = None,
        state: str | None = None,
        object: str | None = None,
        group: str | None = None,
        tenant: str | None = None,
        error: str | None = None,
        error_kind: str | None = None,
        search: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> Jobs:
        """The jobs that meet all of the given criteria. Nothing is read until they are used.

        `error` is text in the last error, and `search` is text in the payload. `since` and `until`
        are about the job's last change, and a timedelta means so long ago.
        """
        times = moment_text("since", since), moment_text("until", until)
        texts = type, state, object, group, tenant, error, error_kind, search
        try:
            selection = Selection(*texts, *times)
        except InvalidJob as fault:  # A bad object name has this class for its code over HTTP.
            raise ConfigurationError(str(fault)) from None
        return Jobs(selection, for_reading(self._registry.store))

    def status(self) -> Status:
        """What `inturn status` shows: counts by job type, the longest lines and the nodes."""
        return read_status(for_reading(self._registry.store))

    async def astatus(self) -> Status:
        return await asyncio.to_thread(read_status, for_reading(self._registry.store))

    def why(self, id: int | None = None, *, object: str | None = None) -> Why:
        """Why a job is not running, or what holds up an object's line."""
        if id is not None and object is None:
            return why_job(self._registry.store, self.get(id).id)
        if id is None and object is not None:
            return why_object(self._registry.store, object)
        raise ConfigurationError(
            'Give a job\'s id or one object: why(7), why(object="account:bo").'
        )

    async def awhy(self, id: int | None = None, *, object: str | None = None) -> Why:
        return await asyncio.to_thread(self.why, id, object=object)

    def pause(self, type: str | None = None, *, object: str | None = None) -> bool:
        """Start no more jobs of a type, or on an object. Returns False if it was paused already."""
        return self._set_paused(type, object, paused=True)

    async def apause(self, type: str | None = None, *, object: str | None = None) -> bool:
        return await asyncio.to_thread(self.pause, type, object=object)

    def resume(self, type: str | None = None, *, object: str | None = None) -> bool:
        """Undo `pause`. Returns False if it was not paused."""
        return self._set_paused(type, object, paused=False)

    async def aresume(self, type: str | None = None, *, object: str | None = None) -> bool:
        return await asyncio.to_thread(self.resume, type, object=object)

    def migrate(self) -> None:
        """Create or upgrade inturn's tables. Any number of processes may call this at once."""
        self._registry.store.migrate()

    async def amigrate(self) -> None:
        await asyncio.to_thread(self.migrate)

    def close(self) -> None:
        """Close the idle connections. The App opens new ones if it is used again."""
        self._registry.close()

    def _definer(
        self, method: str, arguments: dict[str, Any]
    ) -> Callable[[Callable[..., Any]], Definition]:
        """Check the arguments of `job` or `batch`. Each setting is taken from them by its name."""
        if not isinstance(name := arguments["type"], str):
            raise ConfigurationError(
                f'app.{method} takes the name of a job type: @app.{method}("transfer").'
            )
        settings = read_settings(name, **{key: arguments.get(key) for key in SETTINGS})
        kill_after_s = _kill_after_s(arguments["isolated"], arguments["kill_after"])
        return lambda function: self._registry.define(settings, function, kill_after_s)

    def _set_paused(self, type: str | None, object: str | None, *, paused: bool) -> bool:
        if isinstance(type, str) and object is None:
            return set_paused(self._registry.store, actor(), "type", type, paused=paused)
        if type is None and isinstance(object, str):
            return set_paused(self._registry.store, actor(), "object", object, paused=paused)
        raise ConfigurationError(
            'Give the name of one job type or one object: "transfer", or object="account:bo".'
        )


def _kill_after_s(isolated: bool, kill_after: Duration | None) -> float | None:
    """Read the two settings that exist only in Python. The answer is None without isolation."""
    if isolated:
        return duration_ms("kill_after", _KILL_AFTER_S if kill_after is None else kill_after) / 1000
    if kill_after is not None:
        raise ConfigurationError("kill_after needs isolated=True: a thread cannot be killed.")
    return None
