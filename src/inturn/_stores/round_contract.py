"""The part of `contract` that says what a round may ask of a database."""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from inturn._core.backlog import ReadyBatch, ReadyRead
from inturn._core.batching import LineRead
from inturn._core.catalog import Catalog, Limits, TypeVersion
from inturn._core.dispatch import Position
from inturn._core.job import Job
from inturn._core.leases import JobLease, NodeLease
from inturn._core.lines import Lock, Place, WaitRow
from inturn._core.links import LinkReader
from inturn._core.lookout import Found, Search
from inturn._core.round.changes import Changes
from inturn._core.round.facts import (
    Agenda,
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
