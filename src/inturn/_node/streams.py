"""The seam between the engine and workers. Every transport is a `Stream`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import msgspec

from inturn._core.dispatch import Subscription
from inturn._core.envelope import Envelope
from inturn._core.job import token
from inturn._core.leases import Stop


class Activation(msgspec.Struct, frozen=True, gc=False):
    """A job as it is pushed, after its activation and its locks were committed."""

    id: int
    number: int  # This is the job's `activation`, which every report must name.
    type: str
    version: int
    turn: int
    attempt: int
    max_attempts: int
    objects: list[str]
    envelope: Envelope
    deadline: int | None  # This is None if the job is under its node's lease.
    timeout_ms: int | None  # This is the job type's timeout.
    waited_ms: int  # This is the time since the job was enqueued.
    start_by: float | None = None  # A reserved job goes back after this time on the node's clock.
    # The first job of a batch has the rest of it here, in turn, and stands for it everywhere.
    others: "Sequence[Activation] | None" = None
    holds: bool = False  # A job of the batch that fails for good stops its lines.

    @property
    def token(self) -> str:
        return token(self.turn, self.number)

    @property
    def members(self) -> "list[Activation]":
        """This job, and the others of the batch that it begins."""
        return [self, *(self.others or ())]

    def tokens(self) -> dict[str, str]:
        """The token of a batch for each of its objects, which is that of its first job there."""
        firsts = {name: job for job in reversed(self.members) for name in job.objects}
        return {name: job.token for name, job in firsts.items()}


class Stream(Subscription, ABC):
    """The engine calls these on its own thread. Neither may block."""

    @abstractmethod
    def push(self, jobs: list[Activation]) -> None:
        """Take the jobs, each of which holds a slot until it is reported or taken back.

        Raising gives them all back and closes the stream. A job that proves undeliverable
        later is given back with a `YIELD` report.
        """

    def stop(self, job_id: int, number: int, why: Stop) -> None:
        """The activation was cancelled or taken back. This may be said more than once."""
