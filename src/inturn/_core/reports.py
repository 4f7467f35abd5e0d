"""What a worker says about an activation, and what it is told in return."""

import enum
from collections.abc import Callable, Sequence

import msgspec


class Kind(enum.Enum):
    COMPLETE = enum.auto()
    COMMITTED = enum.auto()  # The handler has completed the job in its own transaction.
    FAIL = enum.auto()
    YIELD = enum.auto()  # The job goes back in its place and uses no attempt. See `delay_ms`.
    EXTEND = enum.auto()  # The lease now ends `delay_ms` from now.
    LOSE = enum.auto()  # A node reports this in place of a worker whose lease has run out.


class Outcome(enum.Enum):
    ACCEPTED = enum.auto()
    REPEATED = enum.auto()  # This activation has been reported already, so nothing has changed.
    STALE = enum.auto()  # The job was taken back.
    UNKNOWN = enum.auto()  # There is no such job.


class Verdict(msgspec.Struct, frozen=True, gc=False):
    """The answer to a report, with the job as the report left it."""

    outcome: Outcome
    state: str | None = None
    activation: int = 0
    stopping: bool = False  # The job was cancelled, or its timeout has run out.


class Part(msgspec.Struct, array_like=True, gc=False):
    """How one job of a batch has ended. It has failed for good if it has an error."""

    id: int
    activation: int
    result: str | None = None
    error: str | None = None


class Report(msgspec.Struct, eq=False, gc=False):
    """A batch is reported as a whole, under the id and the activation of its first job."""

    id: int
    activation: int
    kind: Kind
    result: str | None = None  # This is JSON text that has been checked against the limits.
    error: str | None = None
    traceback: str | None = None
    delay_ms: int | None = None  # After a failure or a yield, the job waits this long.
    final: bool = False  # The failure is for good, whatever attempts are left.
    retries: int | None = None  # The worker says that this many attempts are left.
    unstarted: bool = False  # The job that goes back was only reserved.
    parts: Sequence[Part] = ()  # A completed batch has these. A job without one goes back.
    # The report may come through a node that does not know the batch's ids. Its parts are then in
    # the order of the jobs' turns, and having none completes every job without a result.
    by_position: bool = False
    # The engine calls this after the commit, on its own thread, so it must not block.
    reply: Callable[[Verdict], None] | None = None
