"""Runs a task in a worker, and sends Django's signals about it."""

import inspect
import os
import socket
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from asgiref.sync import sync_to_async
from django import db
from django.core.exceptions import ImproperlyConfigured

from inturn._core.errors import DatabaseError, Error, Fail, InvalidJob
from inturn._core.values import to_result
from inturn._worker.running import RunningJob, running_attempt
from inturn.django import _results as results
from inturn.django._calls import as_json, local_time, read_call
from inturn.django._connections import roll_back_open_blocks, uninterrupted
from inturn.django._errors import path_of
from inturn.django._framework import base, signals, task_backends
from inturn.django._running import Ending, ending_of
from inturn.django._tables import StoredJob, read_job

_current: ContextVar["TaskAttempt"] = ContextVar("inturn_task_attempt")


def handler_of(task: Any) -> Callable[..., Any]:
    """The handler of a task's job type. It must run inside a `TaskAttempt`."""

    def run(**payload: Any) -> Any:
        attempt = _current.get()
        task, args, kwargs = attempt.start(payload)
        return attempt.returned(task.call(*args, **kwargs))

    async def arun(**payload: Any) -> Any:
        attempt = _current.get()
        task, args, kwargs = await sync_to_async(attempt.start)(payload)
        return attempt.returned(await task.acall(*args, **kwargs))

    handler = arun if inspect.iscoroutinefunction(task.func) else run
    handler.__qualname__ = task.module_path
    return handler


class TaskAttempt:
    """The context in which a task's job runs.

    It lies outside the application's `around_job` hooks, since they can change how the job ends.
    """

    def __init__(self, job: RunningJob, defined: Any, default_sender: type) -> None:
        self._job, self._defined, self._default_sender = job, defined, default_sender
        self._active = running_attempt.get().job
        self._result: Any = None  # This stays None until the task starts.
        self._value: object = None

    def __enter__(self) -> None:
        _current.set(self)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._finish(error)

    async def __aenter__(self) -> None:
        _current.set(self)

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        await uninterrupted(self._finish, error)

    def start(self, payload: dict[str, Any]) -> tuple[Any, list[Any], dict[str, Any]]:
        """Announce the start. Returns the task, and the arguments to call it with."""
        job, now = self._job, time.time()
        call = read_call(self._defined, payload, job.metadata)
        has_run_before = self._active.activation.number > 1
        stored = self._stored() if has_run_before or call.enqueued_at is None else None
        if stored is not None:
            result = results.stored_result(job.id, stored, self._defined)
        else:
            enqueued_at = call.enqueued_at or local_time(now)
            result = results.new_result(job.id, call._replace(enqueued_at=enqueued_at))
            for _ in range(job.attempt):
                results.record_start(result, f"{socket.gethostname()}:{os.getpid()}", now)
        self._result = result
        signals.task_started.send(self._sender(), task_result=result)
        context = [base.TaskContext(task_result=result)] if result.task.takes_context else []
        return result.task, [*context, *result.args], result.kwargs

    def returned(self, value: object) -> object:
        """The value as it will be stored. One that cannot be stored fails the task here."""
        value = as_json(value)
        try:
            to_result(value)
        except InvalidJob as error:
            raise Fail(str(error)) from None
        self._value = value
        return value

    def _finish(self, error: BaseException | None) -> None:
        try:
            roll_back_open_blocks(error)  # The signal must tell of this, and be sent outside them.
        except Error as failure:
            self._report(failure)
            raise
        self._report(error)

    def _report(self, error: BaseException | None) -> None:
        job, value = self._active, self._value
        # Only the database knows whether a call of `complete` was committed.
        stored = self._stored() if self._result is None or job.completed else None
        if stored is not None and stored.state == "completed":
            ending, value = Ending("SUCCESSFUL"), stored.result
        else:
            ending = ending_of(job, error, rolled_back=stored is not None and job.completed)
        # The task has no result yet if a hook kept it from starting.
        if self._result is None and stored is not None:
            self._result = results.stored_result(job.id, stored, self._defined)
        if self._result is None or ending.status is None:
            return
        for failure in ending.errors:
            trace = "".join(traceback.format_exception(failure))
            results.record_error(self._result, path_of(failure), trace)
        results.record_end(self._result, ending.status, time.time(), value)
        self._announce_end(ending.errors[0] if ending.errors else None)

    def _announce_end(self, error: BaseException | None) -> None:
        """Django's log and error trackers find a task's exception in `sys.exc_info()`."""
        send = partial(signals.task_finished.send_robust, self._sender(), task_result=self._result)
        if error is None:
            send()
            return
        frames = error.__traceback__
        try:
            raise error
        except BaseException:
            BaseException.with_traceback(error, frames)
            send()

    def _stored(self) -> StoredJob | None:
        # The job must not fail only because its history cannot be read.
        with suppress(db.Error, DatabaseError):
            return read_job(self._job.id)
        return None

    def _sender(self) -> type:
        with suppress(ImproperlyConfigured):  # The alias may have been removed from the settings.
            backend = task_backends[self._result.backend]
            if isinstance(backend, self._default_sender):
                return type(backend)
        return self._default_sender
