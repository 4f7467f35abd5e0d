"""Tests an App's jobs on the real engine, with no worker to start and no time to wait."""

import asyncio
import contextvars
import tempfile
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random, SystemRandom
from typing import Any, Self, TypeVar

import msgspec

from inturn._api.app import App
from inturn._api.job_type import JobType, name_of
from inturn._api.registry import Registry, registry_of
from inturn._core.dispatch import Capacity
from inturn._core.envelope import parse_envelope
from inturn._core.errors import Error, InvalidJob
from inturn._core.job import Job
from inturn._core.values import Duration, duration_ms
from inturn._node.manual import ManualNode
from inturn._node.schedules import enqueue_due
from inturn._node.streams import Activation, Stream
from inturn._service import act, pages
from inturn._stores import open_store
from inturn._stores.contract import Store
from inturn._stores.stand_in import StandInStore
from inturn._worker import endings, forks
from inturn._worker.attempt import CallResult, RunningAttempt
from inturn._worker.containment import containing
from inturn._worker.tasks import Tasks
from inturn._worker.trial import Trial, storing_completions

__all__ = ["Queue", "QueuedJob", "fixture"]

T = TypeVar("T")
_MAX_ATTEMPTS_A_RUN = 10_000


@dataclass(frozen=True)
class QueuedJob:
    """A job as `Queue.jobs` found it. `payload` and `metadata` are plain JSON."""

    id: int
    type: str
    payload: dict[str, Any]
    metadata: Any
    state: str
    error: str | None


class Queue:
    """Within its `with` block, the App's jobs go to a temporary database and wait for `run`.

    With a `url` they go to that database, and join the application's transactions there.
    """

    def __init__(self, app: App, url: str | None = None) -> None:
        self._registry, self._url = registry_of(app), url
        self._stack = ExitStack()
        self._entered: Store | None = None

    def __enter__(self) -> Self:
        registry = self._registry
        with ExitStack() as stack:
            if self._url is None:
                folder = stack.enter_context(tempfile.TemporaryDirectory())
                store: Store = StandInStore.in_folder(folder)
            else:
                store = open_store(self._url)
            stack.callback(store.close)
            store.migrate()
            stack.callback(self._leave, registry.opened, registry.clock_shift_ms)
            self._entered = registry.opened = store
            registry.clock_shift_ms = 0
            self._runner = asyncio.Runner()
            stack.callback(self._runner.close)
            self._declare()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def run(self, *, raising: bool = True) -> None:
        """Run jobs on this thread, one at a time, until none can start now.

        A handler's exception is recorded as a worker would. With `raising` it then ends the run.
        """
        with self._new_run(raising) as run:
            for trial in run:
                if not trial.attempt.routine.handler.is_async:
                    contextvars.copy_context().run(trial.attempt.run, self._finish)
                elif _loop_is_running():
                    run.give_back(trial)
                    raise Error(
                        "run() cannot run an async handler inside an event loop. "
                        "In an async test, use `await queue.arun()`."
                    )
                else:
                    self._run_loop(trial.on_loop())
                run.end(trial)

    async def arun(self, *, raising: bool = True) -> None:
        """Do as `run` does, with async handlers on the running loop and plain ones on a thread."""
        with self._new_run(raising) as run:
            for trial in run:
                await trial.on_loop(self._off_loop)
                run.end(trial)

    def advance(self, duration: Duration) -> None:
        """Move the queue's clock on: for delays, back-off, expiry, rates and schedules."""
        milliseconds = duration_ms("duration", duration)
        self._declare()
        act.shift_clock(self._store(), milliseconds)
        self._registry.clock_shift_ms += milliseconds

    def jobs(self, type: JobType[..., Any, Any] | str | None = None) -> list[QueuedJob]:
        """The jobs that were enqueued, of one type or all, oldest first and in any state."""
        name = name_of(type) if isinstance(type, JobType) else type
        found = map(_queued, pages.all_jobs(self._store()))
        return [job for job in found if name in (None, job.type)]

    def _new_run(self, raising: bool) -> "_Run":
        self._store()  # This refuses a call outside the block, before anything is declared.
        self._declare()
        return _Run(self._registry, self._store, raising)

    def _store(self) -> Store:
        """Return the store, rid of the jobs whose transactions the application has rolled back."""
        if self._entered is None:
            raise Error("A test queue works only inside its block: `with Queue(app) as queue:`.")
        if isinstance(self._entered, StandInStore):
            self._entered.drop_rolled_back()
        return self._entered

    def _leave(self, store: Store | None, clock_shift_ms: int) -> None:
        try:
            if self._url and self._registry.clock_shift_ms:
                act.shift_clock(self._store(), -self._registry.clock_shift_ms)
        finally:
            self._registry.opened, self._registry.clock_shift_ms = store, clock_shift_ms
            self._entered = None

    def _declare(self) -> None:
        self._registry.discover()
        if self._registry.definitions:
            self._registry.declare()

    def _finish(self, attempt: RunningAttempt, coroutine: Coroutine[Any, Any, Any]) -> CallResult:
        async def finish() -> CallResult:
            tasks = Tasks()
            with containing(tasks.loop):
                return await asyncio.wrap_future(tasks.finish(attempt, coroutine))

        return self._run_loop(finish())

    def _run_loop(self, coroutine: Coroutine[Any, Any, T]) -> T:
        results = []

        # The task has no result, since Python 3.11's runner calls `repr` on whatever it holds.
        async def wait() -> None:
            results.append(await coroutine)

        if self._registry.thread_sensitive:
            from asgiref.sync import async_to_sync

            async_to_sync(wait)()  # The ORM then stays on this thread, in its transaction.
        else:
            self._runner.run(wait(), context=contextvars.copy_context())
        return results[0]

    async def _off_loop(self, call: Callable[[], None]) -> None:
        if not self._registry.thread_sensitive:
            return await asyncio.to_thread(call)
        from asgiref.sync import sync_to_async

        return await sync_to_async(lambda: contextvars.copy_context().run(call))()


def fixture(app: App) -> Any:
    """A pytest fixture: a `Queue` for each test. In conftest.py: `queue = fixture(app)`."""
    import pytest

    def queue() -> Iterator[Queue]:
        with Queue(app) as entered:
            yield entered

    return pytest.fixture(queue)


class _Run(Stream):
    """A node without threads, and its only stream. Iterating gives the jobs as they start."""

    def __init__(self, registry: Registry, store: Callable[[], Store], raising: bool) -> None:
        self._store, self._raising = store, raising
        program = registry.program(registry.definitions)
        self._routines = program._replace(around=storing_completions(program.around)).routines()
        super().__init__(program.versions(), Capacity(1), "test")
        self.batch_sizes = program.batch_sizes()
        self._pushed: list[Activation] = []
        self._stack = ExitStack()
        self._node = ManualNode(store(), SystemRandom().randrange(1, 2**53), "test", Random(0))
        self._engine = self._node.engine

    def __enter__(self) -> Self:
        self._node.join()
        self._engine.inbox.open(self)
        self._stack.enter_context(forks.made_ordinary())
        if isinstance(store := self._store(), StandInStore):
            self._stack.enter_context(store.holding_clock())
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()
        self._node.leave()

    def __iter__(self) -> Iterator[Trial]:
        while enqueue_due(self._store()) == 0:
            pass
        for _ in range(_MAX_ATTEMPTS_A_RUN):
            store = self._store()
            self._engine.round()
            while not self._pushed and self._engine.step() == 0:
                pass
            if not self._pushed:
                return
            activation = self._pushed.pop()
            yield Trial(activation, self._routines[activation.type, activation.version], store)
        raise Error(
            f"The queue is not idle after {_MAX_ATTEMPTS_A_RUN:,} attempts. "
            "Does a job enqueue itself, or raise RetryLater(0)?"
        )

    def push(self, jobs: list[Activation]) -> None:
        self._pushed += jobs

    def end(self, trial: Trial) -> None:
        report, error = trial.ending()
        self._engine.inbox.submit(report)
        if error is not None and (self._raising or _ends_the_test(error)):
            self._record_and_stop()
            raise error

    def give_back(self, trial: Trial) -> None:
        """End the run without beginning this attempt."""
        self._engine.inbox.submit(endings.given_back(trial.attempt.job))
        self._record_and_stop()

    def _record_and_stop(self) -> None:
        self._engine.inbox.close(self)
        self._store()  # What the handler enqueued and rolled back must not be admitted.
        self._engine.round()


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _ends_the_test(error: BaseException) -> bool:
    """Whether this is Ctrl-C, or one of pytest's outcomes such as `skip` and `fail`."""
    modules = (base.__module__ for base in type(error).__mro__)
    return type(error) is KeyboardInterrupt or "_pytest.outcomes" in modules


def _queued(job: Job) -> QueuedJob:
    try:
        envelope = parse_envelope(job.envelope or b"")
    except InvalidJob:  # A plain INSERT can store anything.
        return QueuedJob(job.id, "", {}, {}, job.state, job.error)
    payload, metadata = map(msgspec.json.decode, (envelope.payload, envelope.metadata))
    return QueuedJob(job.id, envelope.format, payload, metadata, job.state, job.error)
