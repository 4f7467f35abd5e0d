"""What a store returns outside a round. Times are epoch milliseconds on the database's clock."""

from collections.abc import Set
from typing import Literal, NamedTuple

import msgspec

from inturn._core.catalog import TypeVersion
from inturn._core.job import Job
from inturn._core.limits import RELEASE
from inturn._core.schedule import Schedule


class StreamInfo(msgspec.Struct):
    """A worker's streams for the same job types, taken together."""

    worker: str
    types: dict[str, list[int] | None]
    remote: bool
    capacity: int = 0
    used: int = 0
    streams: int = 0


class NodeInfo(msgspec.Struct):
    """What a node tells the others about itself. It is stored as JSON."""

    streams: list[StreamInfo] = []


class NodeRecord(msgspec.Struct):
    id: int
    name: str
    info: NodeInfo
    lease_ms: int
    started_at: int
    expires_at: int
    release: int = RELEASE


class Pending(NamedTuple):
    """What an upgrade has yet to do before nodes of this release can work."""

    why: str
    pause_s: float = 0  # The next step is worth taking after this long.
    for_nodes: bool = False  # It waits for nodes of release 1 that are alive.


class Probe(NamedTuple):
    """A cheap look at whether a round would find anything to do."""

    revision: int
    has_new_job: bool
    next_wake_at: int | None
    ready: Set[TypeVersion]


class Standing(NamedTuple):
    """A job's state and outcome.

    A duplicate's outcome is that of the first job with its dedupe key, or of its last replacement.
    """

    state: str
    outcome: str  # This is the state of the job from which the error and the result come.
    error: str | None
    result: str | None  # This is JSON text.
    duplicate_of: int | None = None

    @property
    def decided(self) -> bool:
        """Whether nothing more happens to the job unless somebody acts."""
        return self.outcome in ("completed", "failed", "cancelled", "held", "duplicate")


class JobStart(NamedTuple):
    """One time that a worker started a job, with the error if that attempt ended badly."""

    worker: str
    started_at: int
    error: str | None = None
    traceback: str | None = None


class JobHistory(msgspec.Struct):
    """A job with all of its starts, the earliest first. `envelope` and `result` are JSON text."""

    state: str
    envelope: str
    result: str | None
    error: str | None
    duplicate_of: int | None
    created_at: int
    changed_at: int
    starts: list[JobStart] = []


class Waiter(NamedTuple):
    turn: int
    job_id: int


class Shelf(NamedTuple):
    """The jobs of one type in one state. A job that was never admitted has the type ''."""

    state: str
    type: str


class Mark(NamedTuple):
    """Where a job stands on its shelf, on which jobs are ordered by when they entered the state."""

    changed_at: int
    id: int


class Band(NamedTuple):
    """The jobs whose values in a column are from one number to another."""

    column: Literal["turn", "changed_at"]
    lowest: int
    highest: int


class Sieve(msgspec.Struct, frozen=True, kw_only=True):
    """A selection as a scan applies it. A store heeds all but `group` and `error_kind`."""

    states: frozenset[str]
    type: str | None = None
    object: str | None = None
    group: str | None = None
    tenant: str | None = None
    error: str | None = None
    error_kind: str | None = None
    search: str | None = None
    since: int | None = None
    until: int | None = None
    clock_offset_ms: int = 0  # A job's `created_at` is stored without this.
    with_errors: bool = False  # Only the jobs that have an error pass, and it is read.
    band: Band | None = None


class Candidate(NamedTuple):
    """A job that a sieve has let through, with its id, state, turn and time of its last change."""

    job: Job
    # Only its envelope can tell whether it is selected. It then has what is needed to find out.
    doubtful: bool


class Share(NamedTuple):
    """One tenant has so many of the jobs that were looked at."""

    jobs: int
    last_id: int  # This is the highest of their ids.


class Period(NamedTuple):
    """So many rows have times from `first` to `last`."""

    rows: int
    first: int
    last: int


class StoredSchedule(NamedTuple):
    schedule: Schedule
    next_at: int
    last_job_id: int | None


class Action(msgspec.Struct):
    """The record of something that an operator or a program did to the queue."""

    id: int
    done_at: int
    actor: str
    action: str
    target: str
    job_id: int | None


class Risk(NamedTuple):
    """A setting of the database with which a crash can lose a commit."""

    text: str
    fix: str


class WakeUps(NamedTuple):
    """How idle nodes learn of new jobs.

    The database may have no notifications, so that they are `polled`. Otherwise a test
    notification is `heard` or `unheard`, unless the nodes are `pooled` or notifications are `off`.
    """

    how: Literal["polled", "pooled", "off", "heard", "unheard"]
    ms: int = 0  # This is the interval of the poll, or how long the test waited.


class OpenTransaction(NamedTuple):
    age_ms: int
    what: str
    fix: str  # This statement ends it.


class OpenTransactions(NamedTuple):
    oldest: OpenTransaction | None
    of_all_users: bool


class WriteAheadLog(NamedTuple):
    """SQLite cannot list its readers, but an old one shows in the size of its log."""

    size: int
    fix: str
