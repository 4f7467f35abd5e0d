"""The job, or the batch, as its handler sees it."""

from collections.abc import Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from inturn._core.errors import Error
from inturn._core.limits import attempts_limit
from inturn._core.progress import checked_progress
from inturn._node.streams import Activation
from inturn._worker.active_job import ActiveJob
from inturn._worker.handler import HandleOf

if TYPE_CHECKING:
    from inturn._worker.attempt import RunningAttempt


class BatchJob:
    """What a handler can know of each job, whether that runs in a batch or alone."""

    __slots__ = ("_activation", "_handle_of", "_job")

    def __init__(self, activation: Activation, job: ActiveJob, handle_of: HandleOf) -> None:
        self._activation, self._job, self._handle_of = activation, job, handle_of

    @property
    def id(self) -> int:
        return self._activation.id

    @property
    def type(self) -> str:
        return self._activation.type

    @property
    def attempt(self) -> int:
        """The number of this attempt, from 1. A lost lease or `RetryLater` does not raise it."""
        return self._activation.attempt

    @property
    def max_attempts(self) -> int | None:
        """The number of the last attempt that the job may have, or None if they are unlimited."""
        return attempts_limit(self._activation.max_attempts)

    @property
    def objects(self) -> list[str]:
        return list(self._activation.objects)

    @property
    def metadata(self) -> Any:
        """The envelope's `metadata`, which is `{}` if it has none."""
        metadata = msgspec.json.decode(self._activation.envelope.metadata)
        return {} if metadata is None or metadata == [] else metadata

    @property
    def time(self) -> Any:
        """The envelope's `time`, or None."""
        return msgspec.json.decode(self._activation.envelope.time)

    @property
    def group(self) -> str | None:
        return self._activation.envelope.group

    @property
    def depends_on(self) -> list[Any]:
        """A `Job` or a `Group` for each entry of the envelope's `depends_on`, in that order."""
        entries = self._activation.envelope.dependencies()
        return [self._handle_of(self._job.store, self.id, entry) for entry in entries]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} {self.type!r} attempt {self.attempt}>"


class RunningJob(BatchJob):
    """One attempt at a job. A handler gets it from `inturn.current_job()`."""

    __slots__ = ()

    def __init__(self, job: ActiveJob, handle_of: HandleOf) -> None:
        self._activation, self._job, self._handle_of = job.activation, job, handle_of

    @property
    def token(self) -> str:
        """This rises with every start on each object, so another system can refuse a stale one."""
        return self._alone().activation.token

    @property
    def stopping(self) -> bool:
        """Whether the handler should stop. Once it has seen this, returning is not completing."""
        return _is_stopping(self._job)

    def progress(self, done: float, total: float | None = None, note: str | None = None) -> None:
        """Say how far this attempt has got. It never waits, and shows within about a second."""
        job = self._activation
        self._job.post_progress(job.id, job.number, checked_progress(done, total, note))

    def complete(self, connection: object, result: object = None) -> None:
        """Complete the job in the connection's transaction, or raise `LeaseLost`.

        The job is then completed exactly if the handler's other writes are committed.
        """
        self._alone().complete(connection, result)

    async def acomplete(self, connection: object, result: object = None) -> None:
        await self._alone().acomplete(connection, result)

    def _alone(self) -> ActiveJob:
        """A hook around a batch is given its first job."""
        if self._job.batch:
            raise Error(f"Job {self.id} runs in a batch. Use inturn.current_batch() for this.")
        return self._job


class RunningBatch:
    """One call of a batch handler, which gets this from `inturn.current_batch()`."""

    def __init__(self, job: ActiveJob, given: Sequence[Activation], handle_of: HandleOf) -> None:
        self._job, self._given, self._handle_of = job, given, handle_of

    @cached_property
    def jobs(self) -> Sequence[BatchJob]:
        """The job of each of the handler's items, in the same order."""
        return [BatchJob(each, self._job, self._handle_of) for each in self._given]

    @property
    def stopping(self) -> bool:
        """Whether the handler should stop. Once it has seen this, returning is not completing."""
        return _is_stopping(self._job)

    def token(self, object: str) -> str:
        """This rises with every start on the object, so another system can refuse a stale one."""
        try:
            return self._tokens[object]
        except KeyError:
            raise Error(f"No job of this batch has the object {object!r}.") from None

    def complete(self, connection: object, results: Sequence[object] | None = None) -> None:
        """End all the jobs in the connection's transaction, or raise `LeaseLost`.

        `results` is what the handler would otherwise return.
        """
        self._job.complete(connection, results)

    async def acomplete(self, connection: object, results: Sequence[object] | None = None) -> None:
        await self._job.acomplete(connection, results)

    def __repr__(self) -> str:
        return f"<RunningBatch of {len(self._given)} {self._job.activation.type!r} jobs>"

    @cached_property
    def _tokens(self) -> dict[str, str]:
        """A job whose payload does not fit counts too, since a later handler may take it."""
        return self._job.activation.tokens()


# Tasks, callbacks and `to_thread` inherit these, so they tell whose code is running.
running_attempt: "ContextVar[RunningAttempt]" = ContextVar("inturn_attempt")
in_hook: ContextVar[bool] = ContextVar("inturn_in_hook", default=False)


def current_job() -> RunningJob:
    """The job that the calling handler is running."""
    attempt = running_attempt.get(None)
    if attempt is None:
        raise Error("current_job() works only inside a handler that a worker runs.")
    if attempt.job.batch and not in_hook.get():
        raise Error("A batch handler has many jobs. Use inturn.current_batch().")
    return attempt.running_job


def current_batch() -> RunningBatch:
    """The batch that the calling handler is running."""
    attempt = running_attempt.get(None)
    if attempt is None or attempt.job.batch is None:
        raise Error("current_batch() works only inside a batch handler that a worker runs.")
    if attempt.running_batch is None:
        handle_of = attempt.routine.handler.handle_of
        attempt.running_batch = RunningBatch(attempt.job, attempt.job.batch.given, handle_of)
    return attempt.running_batch


def _is_stopping(job: ActiveJob) -> bool:
    if job.stop is None:
        return False
    if not in_hook.get():  # What a hook sees does not cut the handler's work short.
        job.saw_stop = True
    return True
