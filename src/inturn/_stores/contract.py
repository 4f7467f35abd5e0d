"""What the rest of inturn may ask of a database. No SQL and no row gets past these protocols.

Every method may raise a `DatabaseError`. Times are epoch milliseconds on the database's clock.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Literal, Protocol

from inturn._core.backlog import ReadyBatch, ReadyRead
from inturn._core.batching import LineRead
from inturn._core.blocks import Summary
from inturn._core.catalog import Catalog, Declaration, Limits, TypeVersion
from inturn._core.dispatch import Position
from inturn._core.job import Attempt, Job
from inturn._core.keyed_schedules import KeyedSchedule, Look, NewSchedule
from inturn._core.leases import JobLease, JobStatus, NodeLease
from inturn._core.limits import MAX_ID
from inturn._core.lines import Lock, Place, WaitRow
from inturn._core.links import LinkReader
from inturn._core.lookout import Found, Search
from inturn._core.progress import JobProgress, Update
from inturn._core.round.changes import Changes
from inturn._core.round.facts import (
    Agenda,
    Control,
    DebounceRun,
    Held,
    Needs,
    ObjectQuery,
    ObjectUsage,
    Opening,
    Request,
    TenantRead,
    TypeUsage,
)
from inturn._core.slots import Wanted
from inturn._stores.records import (
    Action,
    Candidate,
    JobHistory,
    Mark,
    NodeRecord,
    OpenTransactions,
    Pending,
    Period,
    Probe,
    Risk,
    Share,
    Shelf,
    Sieve,
    Standing,
    StoredSchedule,
    Waiter,
    WakeUps,
    WriteAheadLog,
)
from inturn._stores.urls import Address

FORMAT = 2  # This release uses this format of the tables, which is the number of migrations.

Batches = Sequence[Sequence[bytes]]  # These are envelopes, as `batches.batched` groups them.


class RoundTx(Protocol):
    """The transaction of one round. Each step takes what was decided from the step before.

    A store may send its statements early or late, as long as each answer is as described.
    """

    @property
    def links(self) -> LinkReader:
        """It sees what the round has applied so far."""

    def now(self) -> int:
        """The time at which the transaction began."""

    def node_leases(self) -> list[NodeLease]: ...

    def job_leases(self) -> tuple[list[JobLease], list[NodeLease]]:
        """The leases of all active jobs, and those of the nodes as they were afterwards."""

    def open(self, request: Request, agenda: Agenda) -> Opening:
        """Complete the agenda's completions, and read what is needed to find the objects."""

    def load(self, jobs: Collection[Job]) -> None:
        """Fill in the envelopes and objects that reads have left out to stay within the budget.

        An envelope past the limit stays out.
        """

    def load_objects(self, jobs: Collection[Job]) -> None: ...

    def load_members(self, firsts: Sequence[Job]) -> None:
        """Set `others` for the first jobs of running batches, as far as the budget goes."""

    def find_ready(self, wanted: Wanted, catalog: Catalog) -> dict[TypeVersion, Position]:
        """The first ready job of each wanted type and version that has one. It locks nothing."""

    def search_envelopes(self, search: Search) -> Found:
        """It locks nothing, and reads no further than the first job that it finds."""

    def read_debounce_runs(self, keys: Collection[str]) -> list[DebounceRun]:
        """The latest run of each key that has one. The admission lock guards them."""

    def lock(self, needs: Needs) -> Held:
        """Lock the objects, and then those of the jobs that no other transaction has locked."""

    def lock_objects(self, digests: Collection[int]) -> dict[int, Lock]:
        """A transaction that mends calls this first, in place of `open` and `lock`."""

    def first_in_line(self, departures: Sequence[Place]) -> Sequence[WaitRow]:
        """Take the departures out of their lines, and find the first in each of `Needs.lines`."""

    def lock_heirs(self, ids: Collection[int], meanwhile: Changes) -> Mapping[int, Job]:
        """Lock the jobs that are handed a lock, and apply `meanwhile`.

        A job that is in `Held.jobs` is returned as that same object.
        """

    def read_jobs(self, ids: Collection[int]) -> list[Job]:
        """Those of the jobs that exist. It locks nothing."""

    def try_lock_jobs(self, ids: Collection[int]) -> list[Job]:
        """Lock the jobs, skipping any that another transaction has locked."""

    def read_lines(self, reads: Collection[LineRead]) -> Sequence[WaitRow]:
        """The places that were asked for, in any order. It locks nothing."""

    def best_ranks(self, holders: Collection[Place]) -> Mapping[int, int]:
        """The best rank that waits behind each of these places, by the digest of the object.

        It counts the jobs that have joined a line while some type had `inherit_priority`.
        """

    def lock_ready(self, reads: Sequence[ReadyRead]) -> dict[TypeVersion, ReadyBatch]:
        """Lock ready jobs, skipping any that another transaction has locked."""

    def lock_ready_by_tenant(
        self, reads: Sequence[TenantRead]
    ) -> dict[TypeVersion, ReadyBatch]: ...

    def lock_types(self, limits: Mapping[str, Limits]) -> dict[str, TypeUsage]:
        """Keep other nodes from starting jobs of these types until the commit."""

    def lock_object_limits(self, query: ObjectQuery) -> ObjectUsage:
        """The objects that are found to be paused stay so until the commit."""

    def most_envelope_bytes(self) -> int:
        """The size of the largest envelope that `apply` is sure to be able to enqueue."""

    def apply(self, changes: Changes) -> None: ...

    def commit(self) -> None: ...


class BlockReader(Protocol):
    """Reads for the index of objects. The summaries are by the numbers of their blocks."""

    def stored(self, first: int, before: int) -> dict[int, Summary]:
        """Each has '' in place of its hashes, unless it is stale."""

    def for_object(self, name: str, last: int) -> dict[int, Summary]:
        """All up to a block that are not stale. One that is without the object has '' for them."""

    def sum_up(self, block: int) -> Summary:
        """Make a summary from the block's jobs."""


class Reader(Protocol):
    """Looks at the queue and takes no lock. Each read follows an index, unless it says so."""

    @property
    def links(self) -> LinkReader: ...

    @property
    def blocks(self) -> BlockReader: ...

    def control(self) -> Control: ...

    def catalog(self) -> Catalog: ...

    def nodes(self) -> list[NodeRecord]:
        """Every node that has not left, whether its lease has run out or not."""

    def paused_objects(self) -> list[str]: ...

    def schedules(self) -> dict[str, StoredSchedule]: ...

    def next_ticks(self) -> tuple[int | None, int | None]:
        """When the first of the declared schedules is due, and the first of those with a key."""

    def keyed_schedules(
        self, start: tuple[str, str], limit: int, *, one_type: bool, largest_job: int
    ) -> list[KeyedSchedule]:
        """The first by type and key, from `start` on. A job of more bytes is left out."""

    def progress(self, activations: Mapping[int, int]) -> dict[int, JobProgress]:
        """What each of the jobs has said in the given activation. Both are by the job's id."""

    def type_usage(self, job_type: str) -> TypeUsage: ...

    def actions(self, *, job_id: int | None, before: int, limit: int) -> list[Action]:
        """The newest actions whose ids are below `before`, on one job or on anything."""

    def jobs(self, ids: Collection[int]) -> list[Job]:
        """Those of the jobs that exist, without their large envelopes."""

    def declared_versions(self) -> list[TypeVersion]:
        """This reads only `inturn_types`, in any format."""

    def lean_jobs(self, ids: Collection[int]) -> dict[int, Job]:
        """Those of the jobs that exist, by id, with only short envelopes and lists of objects."""

    def misfiled(self, ids: Collection[int]) -> set[int]:
        """Those of the jobs that would not be found under their state, which was set by hand."""

    def load_objects(self, jobs: Iterable[Job]) -> None: ...

    def load_envelopes(self, jobs: Iterable[Job]) -> None: ...

    def standing(self, job_id: int) -> Standing | None: ...

    def attempts(self, job_id: int, limit: int) -> list[Attempt]:
        """The job's attempts that ended badly, the last first."""

    def history(self, job_id: int) -> JobHistory | None: ...

    def last_ids(self, before: int, limit: int) -> list[int]:
        """The highest job ids below `before`, the highest first."""

    def id_range(self) -> tuple[int, int]:
        """The lowest job id and the highest. Both are 0 without a job."""

    def sift(
        self, sieve: Sieve, ids: Sequence[int], limit: int, *, only_doubtful: bool
    ) -> list[Candidate]:
        """The last of these jobs that may pass the sieve. This may read every one of them."""

    def count_sifted(self, sieve: Sieve, ids: Sequence[int]) -> tuple[Counter[str], int]:
        """Count those that surely pass by their states, and then those that are doubtful."""

    def types_in(self, state: str) -> Iterator[str]:
        """The types that have a job in the state. The first is always '', even without a job."""

    def count(self, shelves: Iterable[Shelf], cap: int) -> dict[Shelf, int]:
        """Count each shelf's jobs, up to `cap`."""

    def shares(self, shelf: Shelf, limit: int, *, newest: bool) -> dict[int, Share]:
        """Count the `limit` oldest or newest of a shelf's jobs by their tenants' digests."""

    def oldest(self, shelves: Iterable[Shelf], limit: int) -> dict[Shelf, list[Mark]]: ...

    def newest(self, shelf: Shelf, before: Mark | None, limit: int) -> list[Mark]:
        """The jobs that entered the state last, or last before the mark. The newest is first."""

    def has_due_job(self, now: int) -> bool:
        """Whether a scheduled job is due for admission."""

    def find_job(self, states: Sequence[str], key: TypeVersion) -> int | None:
        """Some job of the type and version that is in one of the states at one moment."""

    def find_ready(self, wanted: Wanted, catalog: Catalog) -> dict[TypeVersion, Position]: ...

    def versions_in_line(self, job_type: str) -> set[int]:
        """The versions that the type's jobs in line have at one moment. This reads all of those."""

    def in_line(self, key: TypeVersion, after_turn: int, limit: int) -> list[int]:
        """Some jobs in line that have the type and version, by turn. This reads all of the type."""

    def periods(
        self, shelf: Shelf | None, start: int, end: int, *, step_ms: int, limit: int, forward: bool
    ) -> list[Period]:
        """Count the jobs that entered the shelf from `start` until before `end`, step by step.

        Without a shelf, it counts the attempts that failed or were lost. It stops after `limit`
        rows, going from the start if `forward` and else from the end.
        """

    def samples(self, spans: Iterable[tuple[Shelf, int, int]], limit: int) -> list[list[int]]:
        """For each shelf, the ids of the first jobs that entered it between two times."""

    def locks(self, digests: Collection[int]) -> dict[int, Lock]: ...

    def locks_from(self, digest: int | None, limit: int) -> dict[int, Lock]:
        """The first locks in the order of their digests, from that one or from the lowest."""

    def longest_lines(self, limit: int) -> dict[int, Lock]:
        """The locks with the most waiters, the longest line first. This reads every lock."""

    def places(self, keys: Collection[Place]) -> dict[Place, int]:
        """The id of the job in each of those places that exist."""

    def places_after(self, place: Place | None, limit: int) -> list[WaitRow]:
        """The next places of all lines, by digest and turn, after that one or from the first."""

    def line_lengths(self, first: int, last: int, limit: int = MAX_ID) -> dict[int, int]:
        """Count the lines between two digests, and stop after `limit` places."""

    def line(self, digest: int, after_turn: int, limit: int) -> list[Waiter]: ...


class AdminTx(Protocol):
    """A transaction that holds the admission lock. All of it commits together, or none."""

    @property
    def reader(self) -> Reader:
        """This reads inside the transaction, and so sees its changes."""

    def round(self) -> RoundTx:
        """A round inside this transaction. It must not be committed by itself."""

    def save_declaration(self, declaration: Declaration) -> None:
        """Store the declaration, and have the parked jobs looked at again."""

    def forget_versions(self, job_type: str, versions: Iterable[int]) -> None:
        """Drop those of the versions that only jobs had, and that nobody has declared."""

    def save_last_turn(self, turn: int) -> None:
        """Have admission go on after this turn. No round of this transaction may admit."""

    def save_limits(self, job_type: str, limits: Limits) -> None: ...

    def set_type_paused(self, job_type: str, *, paused: bool) -> None: ...

    def set_object_paused(self, digest: int, name: str, *, paused: bool) -> None: ...

    def save_schedule(self, job_type: str, schedule: StoredSchedule | None) -> None: ...

    def save_tick(self, job_type: str, next_at: int, last_job_id: int | None) -> None: ...

    def enqueue(self, envelope: bytes) -> int: ...

    def record(self, actor: str, action: str, target: str, job_id: int | None, keep: int) -> None:
        """Record an action, and forget all but the last `keep`."""

    def amend_record(self, action_id: int, target: str) -> None: ...

    def shift_clock(self, milliseconds: int) -> None:
        """Move the clock of every node, for tests. The nodes' own leases move with it."""


class Pruner(Protocol):
    """Each method deletes at most `limit` rows, in a transaction of its own, and counts them."""

    @property
    def reader(self) -> Reader: ...

    def delete_jobs(self, shelf: Shelf, ended_until: int, limit: int) -> int:
        """A job that has claimed a dedupe key leaves its outcome with the key.

        Of the `limit` oldest, those stay on which a job depends that is kept.
        """

    def delete_ended(self, jobs: Mapping[int, tuple[str, int]]) -> list[int]:
        """Do the same for these ids, each with a state and a time, and return those deleted."""

    def delete_dedupe_keys(self, job_type: str, ended_until: int, limit: int) -> int: ...

    def delete_stray_progress(self, limit: int) -> int:
        """Forget the progress under ids below every job's, such as of jobs deleted by hand."""

    def delete_ranks(self, limit: int) -> int:
        """Forget the ranks of waiting jobs, unless some type has `inherit_priority`."""

    def delete_object_rates(self, due_before: int, limit: int) -> int: ...

    def save_blocks(self, summaries: Mapping[int, Summary], empty: Collection[int]) -> None:
        """Store each summary unless its block has other `changes` by now, and drop the empty."""

    def forget_ended_attempts(self) -> None:
        """Keep the list of active jobs short. A node calls this about once a second."""


class KeyedSchedules(Protocol):
    """The schedules that are made at run time. Each method is a transaction of its own."""

    @property
    def reader(self) -> Reader: ...

    def save(self, schedule: NewSchedule) -> None:
        """One that has this timing already keeps its next tick."""

    def delete(self, job_type: str, key: str) -> bool: ...

    def delete_some(self, job_type: str, limit: int) -> int: ...

    def tick(
        self, now: int, limit: int, decide: Callable[[list[KeyedSchedule]], list[Look]]
    ) -> int:
        """Lock some that are due and not locked, do what `decide` says of each, and count them."""


class Doctor(Protocol):
    """Answers `inturn doctor`'s questions about the database itself."""

    def version(self) -> str: ...

    def missing_parts(self) -> set[str]:
        """The names of inturn's tables, indexes and triggers that are missing or disabled."""

    def leftovers(self) -> set[str]:
        """The names of the indexes that an upgrade has yet to drop."""

    def risks(self) -> list[Risk]: ...

    def wake_ups(self) -> WakeUps: ...

    def old_readers(self) -> OpenTransactions | WriteAheadLog: ...


class Connection(Protocol):
    """A connection that one of a node's threads keeps to itself. Close it after any error."""

    def begin_round(self, *, try_admission: bool) -> RoundTx: ...

    def now(self) -> int: ...

    def renew(self, node: NodeRecord) -> None: ...

    def resign(self, node: int) -> None: ...

    def end_frozen_rounds(self) -> None:
        """End the transactions of frozen nodes, where the server's own timeout can miss one."""

    def may_have_changed(self) -> bool:
        """Returns False only if nobody has committed anything since the last call."""

    def probe(self, wanted: Wanted, catalog: Catalog) -> Probe: ...

    def job_statuses(self, ids: Collection[int]) -> list[JobStatus]: ...

    def close(self) -> None: ...


class Listener(Protocol):
    """A connection that learns of changes without asking the tables."""

    def wait(self, timeout_s: float) -> list[str]:
        """Return the hints that have arrived, as soon as there are any."""

    def close(self) -> None: ...


class Upgrade(Protocol):
    """Finishes the upgrade from release 1 in short steps, which any process may take."""

    def advance(self) -> Pending | None:
        """Take the next step towards the conversion. Returns None once nodes can work."""

    def tidy(self) -> bool:
        """Take the next step of what is left after the conversion. Returns True at the end."""

    def obstacle(self) -> str | None:
        """Why this user will not be able to finish the upgrade, if that is known."""

    def close(self) -> None: ...


class ReadOnlyStore(Protocol):
    """The part of a store that changes nothing. Code that only looks at a queue takes this.

    While an upgrade is pending, all but `read_as_producer` raise `UpgradePending`.
    """

    address: Address

    def read(self) -> AbstractContextManager[Reader]:
        """Each read sees what was committed before it."""

    def read_as_producer(self) -> AbstractContextManager[Reader]:
        """Do as `read` does, in any format, but only for `standing`, `history` and `catalog`."""

    def snapshot(self) -> AbstractContextManager[Reader]:
        """All reads see the queue as it was at one moment."""

    def doctor(self) -> Doctor: ...


class Store(ReadOnlyStore, Protocol):
    """One queue in one database. It is safe between threads and across a fork."""

    listen_address: Address | None

    @property
    def single_writer(self) -> bool:
        """Whether one open write transaction keeps every other connection from writing."""

    @property
    def can_notify(self) -> bool:
        """Whether the database has notifications, so that `listen` is expected to work."""

    @property
    def poll_s(self) -> tuple[float, float]:
        """The pause between two polls while there is traffic, and that when there is none."""

    def check_schema(self) -> None:
        """Raise `SchemaError` unless a node of this release can start, if only to stand by."""

    def upgrade_left(self) -> Literal["conversion", "clean-up"] | None:
        """Do as `check_schema` does, and say what a node has to see to."""

    def upgrade(self) -> Upgrade: ...

    def prepare_to_write(self) -> None:
        """Upgrade a database that needs no `migrate`. Call this before reading what to change."""

    def pending(self) -> str | None:
        """What keeps this release from using the tables, as a sentence."""

    def would_create_queue(self) -> bool:
        """Whether using the store would quietly create an empty queue, as a new SQLite file."""

    def migrate(self) -> int:
        """Create or upgrade the tables, and return how many migrations this call applied.

        While a node of release 1 is alive it only adds, and leaves the rest to the new nodes.
        """

    def migration_statements(self, after: int = 0) -> list[str]:
        """What `migrate` would add to a database of the format `after`, for a person to run."""

    def enqueue(self, batches: Batches, stored: Callable[[int], object] | None = None) -> list[int]:
        """Store all of the envelopes or none, and return their ids in order.

        After each batch, `stored` is told how many envelopes have been sent so far.
        """

    async def aenqueue(self, batches: Batches) -> list[int]: ...

    def on_enqueue(self, wake: Callable[[], None]) -> Callable[[], None]:
        """Call `wake` after each enqueue through this store. Returns a function to stop that."""

    def connect(self, timeout_s: float | None = None) -> Connection:
        """A server that is silent for `timeout_s` counts as gone."""

    def listen(self) -> Listener | None:
        """Return None where changes have to be found by polling."""

    def administer(self) -> AbstractContextManager[AdminTx]:
        """WaitRow for the admission lock, and commit when the block ends without an exception."""

    def pruner(self) -> AbstractContextManager[Pruner]: ...

    def keyed_schedules(self) -> AbstractContextManager[KeyedSchedules]: ...

    def save_progress(self, updates: Collection[Update]) -> None:
        """This neither writes nor locks a job's row."""

    def close(self) -> None:
        """Close the idle connections. The store opens new ones if it is used again."""
