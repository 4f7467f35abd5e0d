"""What the rest of inturn may ask of a database. No SQL and no row gets past these protocols.

Every method may raise a `DatabaseError`. Times are epoch milliseconds on the database's clock.
The two longest protocols, `RoundTx` and `Reader`, have their own files. Import them from here.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Literal, Protocol

from inturn._core.blocks import Summary
from inturn._core.catalog import Catalog, Declaration, Limits
from inturn._core.keyed_schedules import KeyedSchedule, Look, NewSchedule
from inturn._core.leases import JobStatus
from inturn._core.progress import Update
from inturn._core.slots import Wanted
from inturn._stores.reader_contract import BlockReader as BlockReader
from inturn._stores.reader_contract import Reader as Reader
from inturn._stores.records import (
    NodeRecord,
    OpenTransactions,
    Pending,
    Probe,
    Risk,
    Shelf,
    StoredSchedule,
    WakeUps,
    WriteAheadLog,
)
from inturn._stores.round_contract import RoundTx as RoundTx
from inturn._stores.urls import Address

FORMAT = 2  # This release uses this format of the tables, which is the number of migrations.

Batches = Sequence[Sequence[bytes]]  # These are envelopes, as `batches.batched` groups them.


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

    def require_room(self, envelope: bytes) -> None:
        """Raise `InvalidJob` if a tick could not insert this job. It sends no statement."""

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

    def roll_back(self) -> None:
        """End a failed round. Its locks are free when this returns, which `close` cannot say."""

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
        """Wait for the admission lock, and commit when the block ends without an exception."""

    def pruner(self) -> AbstractContextManager[Pruner]: ...

    def keyed_schedules(self) -> AbstractContextManager[KeyedSchedules]: ...

    def save_progress(self, updates: Collection[Update]) -> None:
        """This neither writes nor locks a job's row."""

    def close(self) -> None:
        """Close the idle connections. The store opens new ones if it is used again."""
