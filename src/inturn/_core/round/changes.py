"""What a round has decided: `Changes` for the store, and `Effects` for the node."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

import msgspec
from msgspec import field

from inturn._core.catalog import Catalog, TypeVersion
from inturn._core.commands import CommandResult
from inturn._core.dispatch import Delivery
from inturn._core.envelope import Envelope
from inturn._core.job import Attempt, Job, State
from inturn._core.leases import OutsideChange
from inturn._core.lines import LineChanges
from inturn._core.links import LinkChanges
from inturn._core.reports import Kind, Report, Verdict
from inturn._core.round.facts import DebounceRun, Memory


class Claim(msgspec.Struct, gc=False):
    """A job has become the first with its dedupe key."""

    digest: str
    job_id: int
    type: str
    payload_digest: int | None = None


class Progress(NamedTuple):
    """How far admission has come."""

    last_turn: int
    unpark_after: int | None
    new_ids: Sequence[int] | None  # These jobs are new no longer. None means that none was read.
    all_there_were: bool  # No other new job was visible.
    last_id: tuple[int, int] = 0, 0  # These are `last_id` and `last_id_at`, as in `Control`.


class Changes(msgspec.Struct):
    """What has happened to the queue. It is up to the store which rows and columns that takes.

    The jobs are listed by id, as the round has left them. One job can be in several lists: it may
    have been admitted and started, for example.
    """

    admitted: dict[int, Job] = {}  # Admission has looked at these.
    started: dict[int, Job] = {}
    ended: dict[int, Job] = {}  # These have reached a final state.
    moved: dict[int, Job] = {}  # These have changed in another way.
    reranked: dict[int, Job] = {}  # These have inherited a priority, or lost it again.
    failed: list[Job] = []  # These have become failed or held, and are in the lists above too.
    enqueued: list[bytes] = []  # These are the envelopes of new jobs.
    attempts: list[Attempt] = []
    lines: LineChanges | None = None
    progress: Progress | None = None
    claims: list[Claim] = []
    links: LinkChanges | None = None
    debounce_runs: list[DebounceRun] = []  # These are new, or have changed.
    # Earlier jobs with these ids may have left attempts, links or dedupe keys, which must go.
    stale_attempts: list[int] = []
    stale_keys: list[int] = []
    stale_blocks: Set[int] = frozenset()  # The summaries of these may be wrong now.
    new_versions: Set[TypeVersion] = frozenset()  # Jobs have these, but no declaration does.
    # These say when a type, or an object under its `limits.rate_key`, may next start a job.
    type_rates: dict[str, int] = {}
    object_rates: dict[int, int] = {}
    dead_nodes: Sequence[int] = ()
    hints: set[str] = set()

    def touches(self, job_id: int) -> bool:
        return job_id in self.moved or job_id in self.ended or job_id in self.started


class AttemptEnd(msgspec.Struct, gc=False):
    """An activation is over: this is how it was reported, and the state to which that led."""

    job: Job
    kind: Kind
    state: State
    is_first: bool = True  # The job ran alone, or was the first of its batch.


class Settlement(msgspec.Struct):
    """What became of the reports and commands."""

    settled: list[Report] = []  # These are done with, refused or not.
    refused: list[Report] = []
    deferred: list[Report] = []  # Their jobs could not be locked.
    verdicts: list[tuple[Report, Verdict]] = []
    attempt_ends: list[AttemptEnd] = []
    given_up: list[Job] = []  # Their `give_up_after` has run out, which no worker knows.
    # This counts, by type, the jobs that the store still takes for active.
    deactivated: Counter[str] = field(default_factory=Counter)
    # A command whose job could not be locked is left out.
    commands: dict[int, CommandResult] = {}


class Admitted(NamedTuple):
    jobs: Sequence[Job]
    envelopes: Mapping[int, Envelope]  # These were parsed on the way, and need not be again.
    more: bool  # New jobs or due timers may be left.
    set_back_from: int | None = None  # Ids had come this far, and are now being used again.


class Starts(msgspec.Struct):
    """The jobs that were started, and what is known about those that were not."""

    deliveries: Sequence[Delivery] = ()
    memory: Memory = field(default_factory=Memory)
    left_ready: int = 0
    again_at: int | None = None  # More jobs could start then, even if nothing else happens.
    urgent: bool = False  # A job that is still new might start before those that are ready.


class Effects(msgspec.Struct, frozen=True):
    """What the node acts on, once the round has committed."""

    now: int
    catalog: Catalog
    settlement: Settlement
    admitted: Admitted | None  # This is None unless the round held the admission lock.
    starts: Starts
    elsewhere: Sequence[OutsideChange]  # These have happened to the watched jobs.
    hints: Set[str]
    next_wake_at: int | None
    unparking: bool  # Parked jobs are waiting for another look.
    damaged: bool = False  # The round has met rows that disagree with each other.
    awaited: range = range(0)  # Other jobs may wait for the jobs with these ids.
    wakes_dependents: bool = False  # The next round has dependents to admit.
