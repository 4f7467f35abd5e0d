"""What the core knows of a stream, and of a job that it gives to one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter

from inturn._core.job import ActivationKey, Job
from inturn._core.limits import MAX_INT32
from inturn._core.reports import Kind, Report

Position = tuple[int, int, int]  # Ready jobs are stored in the order of sort rank, tenant and turn.
FIRST_POSITION: Position = (-MAX_INT32, 0, 0)
READY_ORDER = attrgetter("sort_rank", "tenant", "turn")
ANY_VERSION = 0  # In `batch_sizes`, this stands for every version that the stream takes.


@dataclass(eq=False)
class Capacity:
    """How many jobs one worker runs at once. Several streams may share it."""

    size: int
    used: int = 0
    alone: bool = False  # The worker runs a job that must have it to itself.


@dataclass(eq=False)
class Subscription:
    """What a stream takes, and the properties with which its jobs are activated."""

    types: Mapping[str, frozenset[int] | None]  # Each has its versions, or None for all of them.
    capacity: Capacity
    worker: str
    timeout_ms: int | None = None  # This is each job's lease. None means the node's own lease.
    once: int | None = None  # A long poll gets a single push, of at most this many jobs.
    # It takes these types and versions in batches of up to so many jobs, each in one slot.
    batch_sizes: Mapping[tuple[str, int], int] = field(default_factory=dict)

    def batch_size(self, key: tuple[str, int]) -> int:
        """This is 0 if the stream takes such jobs one by one."""
        return self.batch_sizes.get(key) or self.batch_sizes.get((key[0], ANY_VERSION), 0)

    def ahead(self, now: float) -> int:
        """How many jobs it takes beyond its free slots. A remote worker is never asked."""
        return 0

    def is_quick(self, job_type: str) -> bool:
        """Whether jobs of the type may be among those."""
        return False


Delivery = tuple[Job, Subscription]  # This is a started job and the stream that gets it.


def ended_by(reports: Iterable[Report]) -> set[ActivationKey]:
    """The activations that are over once these reports are settled."""
    extend = Kind.EXTEND
    return {(report.id, report.activation) for report in reports if report.kind is not extend}
