"""The part of `contract` that says what may be read without a lock."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from inturn._core.blocks import Summary
from inturn._core.catalog import Catalog, TypeVersion
from inturn._core.dispatch import Position
from inturn._core.job import Attempt, Job
from inturn._core.keyed_schedules import KeyedSchedule
from inturn._core.limits import MAX_ID
from inturn._core.lines import Lock, Place, WaitRow
from inturn._core.links import LinkReader
from inturn._core.progress import JobProgress
from inturn._core.round.facts import (
    Control,
    TypeUsage,
)
from inturn._core.slots import Wanted
from inturn._stores.records import (
    Action,
    Candidate,
    JobHistory,
    Mark,
    NodeRecord,
    Period,
    Share,
    Shelf,
    Sieve,
    Standing,
    StoredSchedule,
    Waiter,
)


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
