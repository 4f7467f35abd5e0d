"""What a node knows about stored ready jobs, and which of them a round reads.

The node remembers the types and versions that have a ready job. So a round costs the same however
many types there are: it reads only those that come first, and only as many jobs as fit.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from inturn._core.budget import Budget
from inturn._core.catalog import NO_LIMITS, Catalog, TypeVersion
from inturn._core.dispatch import FIRST_POSITION, READY_ORDER, Capacity, Position
from inturn._core.job import Job
from inturn._core.rotation import Rotation
from inturn._core.slots import Slots, Wanted

FEW = 3  # So few types and versions are each read in full, and without a look beforehand.
MANY_TYPES = 16  # Looking for the ready jobs of more types than this costs too much to do often.


class Head(NamedTuple):
    """No ready job of the type and version stands before this. Heads sort as jobs start."""

    sort_rank: int
    served: int  # This is the type's number in the rotation.
    turn: int
    tenant: int
    key: TypeVersion
    passed_over: int = 0  # The last round could not start so many of the first jobs.
    held_back: bool = False  # When last read, it had no job of this rank that its limits let start.

    @property
    def position(self) -> Position:
        return self.sort_rank, self.tenant, self.turn


class ReadyRead(msgspec.Struct, frozen=True, gc=False):
    """Asks for the first `limit` ready jobs of one type and version."""

    key: TypeVersion
    limit: int
    start: Position  # A store may rely on there being no ready job before this.
    passed_over: int = 0  # The limit includes these.
    per_slot: int = 1  # This many ready jobs may go into one batch.


class ReadyBatch(msgspec.Struct, frozen=True):
    """The answer to a `ReadyRead`. The jobs are locked, and in the order of their starts."""

    jobs: list[Job]
    more: bool  # Jobs that could start may have been left unread.
    rest: Position | None  # No unread job stands before this. None means that there is none.


class ReadyPlan(NamedTuple):
    """Which ready jobs a round is going to read."""

    catalog: Catalog  # The plan goes by this one, which may turn out to be outdated.
    backlog: "Backlog"
    plain: Sequence[ReadyRead] = ()
    # These depend on the type's usage of its limits or on its tenants, so they are read later.
    dependent: Sequence[ReadyRead] = ()
    unread: Sequence[Head] = ()  # These get no read, but must not be overtaken.

    def turns_of_types(self) -> dict[str, int]:
        """The turns by which the types with tenants were chosen, which no next job need have."""
        keys = (read.key for read in reversed(self.dependent))
        with_tenants, heads = self.catalog.with_tenants, self.backlog.heads
        return {key[0]: heads[key].turn for key in keys if key[0] in with_tenants}


class Backlog(msgspec.Struct, frozen=True):
    heads: Mapping[TypeVersion, Head] = {}
    known: Wanted = {}  # `heads` is complete for these types and versions,
    revision: int = -1  # as of this revision of the catalog.
    covers: Wanted | None = None  # All of this is known, which saves comparing them again.

    def doubting(self, job_types: Collection[str] | None = None) -> "Backlog":
        """Jobs of these types, or without any of all types, may have become ready elsewhere."""
        if job_types is None:  # What could not start is worth remembering.
            heads = {
                k: head for k, head in self.heads.items() if head.passed_over or head.held_back
            }
            return Backlog(heads, {}, self.revision)
        known = dict(self.known)
        for job_type in job_types:
            known.pop(job_type, None)
        return Backlog(self.heads, known, self.revision)

    def unknown(self, wanted: Wanted, catalog: Catalog) -> Wanted:
        if catalog.revision != self.revision:
            return wanted
        return {} if wanted is self.covers else dict(wanted.items() - self.known.items())

    def learn(
        self,
        wanted: Wanted,
        looked: Wanted,
        catalog: Catalog,
        found: Mapping[TypeVersion, Position],
        rotation: Rotation,
    ) -> "Backlog":
        """The round has `looked` at all that was unknown, and `found` these first ready jobs."""
        old = self if catalog.revision == self.revision else Backlog()
        if not looked:
            return Backlog(old.heads, old.known, catalog.revision, wanted)
        heads = {key: head for key, head in old.heads.items() if key[0] not in looked}
        for key, position in found.items():
            heads[key] = _head(key, position, rotation, self.heads.get(key))
        return Backlog(heads, {**old.known, **looked}, catalog.revision, wanted)

    def after(
        self,
        batches: Mapping[TypeVersion, ReadyBatch],
        left: Iterable[Job],
        passed_over: Counter[TypeVersion],
        rotation: Rotation,
    ) -> "Backlog":
        """Move each head past what was read, but not past a job that is still ready."""
        firsts = {key: batch.rest for key, batch in batches.items()}
        for job in left:
            key, position = (job.type, job.version), READY_ORDER(job)
            if key not in firsts and job.type in self.known:
                firsts[key] = self.heads[key].position if key in self.heads else None
            if key in firsts and position <= (firsts[key] or position):
                firsts[key] = position
        if not firsts:
            return self
        heads = dict(self.heads)
        for key, first in firsts.items():
            heads.pop(key, None)  # It goes to the back, which keeps the heads nearly sorted.
            if first is not None:
                head = _head(key, first, rotation, self.heads.get(key))
                count = passed_over.get(key, 0)
                heads[key] = head if count == head.passed_over else head._replace(passed_over=count)
        return Backlog(heads, self.known, self.revision, self.covers)

    def noting_limits(
        self, reads: Iterable[ReadyRead], started: Iterable[Job], allowed: Iterable[Job]
    ) -> "Backlog":
        """Note which of the reads were in vain. `allowed` are the jobs that lacked only a slot."""
        served = {job.type for job in started}
        ranks = {(job.type, job.version, job.sort_rank) for job in allowed}
        changed = {}
        for head in filter(None, (self.heads.get(read.key) for read in reads)):
            held_back = head.key[0] not in served and (*head.key, head.sort_rank) not in ranks
            if held_back != head.held_back:
                changed[head.key] = head._replace(held_back=held_back)
        if not changed:
            return self
        return Backlog({**self.heads, **changed}, self.known, self.revision, self.covers)


def keys_of(wanted: Wanted, catalog: Catalog, job_types: Iterable[str]) -> list[TypeVersion]:
    """The wanted versions of those of the types that are wanted, and may start."""
    return [
        (job_type, version)
        for job_type in job_types
        if job_type in wanted
        for version in (wanted[job_type] or catalog.versions.get(job_type) or ())
        if not catalog.leaves_to_others(job_type, version)
    ]


def assume_ready(
    unknown: Wanted, wanted: Wanted, catalog: Catalog
) -> dict[TypeVersion, Position] | None:
    """Reading a few types costs no more than looking whether they have jobs. None means: look."""
    if not unknown:
        return {}
    keys = keys_of(wanted, catalog, wanted) if len(wanted) <= FEW else None
    if keys is None or len(keys) > FEW or any(is_dependent(catalog, key) for key in keys):
        return None
    return {key: FIRST_POSITION for key in keys if key[0] in unknown}


def is_dependent(catalog: Catalog, key: TypeVersion) -> bool:
    return key[0] in catalog.with_tenants or catalog.limits.get(key[0], NO_LIMITS).shared


def plan_reads(
    backlog: Backlog, slots: Slots, catalog: Catalog, budget: Budget, *, trusts_heads: bool
) -> ReadyPlan:
    """Choose the heads that come first, at most one for each slot, and share the slots out.

    A head that is counted on must either start a job or be changed by the round. Otherwise the
    slots would be kept for the unread heads, and the next round would make the same plan.
    """
    if not backlog.heads:
        return ReadyPlan(catalog, backlog)
    chosen: list[tuple[Head, int]] = []
    unread: list[Head] = []
    rooms: dict[Capacity, int] = {}
    with_tenants: set[str] = set()
    total = sure_starts = spares = 0
    for head in sorted(backlog.heads.values()) if budget.starts else ():
        key = head.key
        if key[0] in catalog.paused_types or catalog.leaves_to_others(*key):
            continue
        room = slots.room_for(key, budget.starts)
        for capacity, count in room.items():
            if count > rooms.get(capacity, 0):
                total += count - rooms.get(capacity, 0)
                rooms[capacity] = count
        # Any version of a type may have the tenant whose turn it is.
        if room and (sure_starts < max(FEW, min(total, budget.starts)) or key[0] in with_tenants):
            chosen.append((head, min(sum(room.values()), budget.starts)))
            if key[0] in catalog.with_tenants:
                with_tenants.add(key[0])
            # For each type at its limit another is read, so a few rounds get past any number.
            if head.held_back:
                spares += 1
            elif spares and catalog.limits.get(key[0], NO_LIMITS).shared:
                spares -= 1
            elif not head.passed_over:
                sure_starts += 1
            continue
        if room:
            unread.append(head)
        if len(slots.streams.capacities) == 1 and (room or not slots.free()):
            break

    plain, dependent = list[ReadyRead](), list[ReadyRead]()
    peers = Counter(head.sort_rank for head, _ in chosen)
    total = min(total, budget.starts)
    for head, most in chosen:
        sharers = peers[head.sort_rank] if len(peers) <= FEW else len(chosen)
        count = most if len(chosen) <= FEW else min(most, -(-total // sharers))
        start = head.position if trusts_heads else FIRST_POSITION
        per_slot = 1
        if head.key[0] in slots.streams.batched:
            per_slot = _ready_jobs_per_slot(head.key, slots, catalog, budget)
            count = min(count * per_slot, max(budget.starts, per_slot))
        read = ReadyRead(head.key, count + head.passed_over, start, head.passed_over, per_slot)
        (dependent if is_dependent(catalog, head.key) else plain).append(read)
    return ReadyPlan(catalog, backlog, plain, dependent, unread)


def _ready_jobs_per_slot(key: TypeVersion, slots: Slots, catalog: Catalog, budget: Budget) -> int:
    size = min(slots.batch_size(key), budget.batch_size, catalog.largest_batch(*key))
    if not size or ((rules := catalog.rules(*key)).same_objects and rules.objects):
        return 1  # No two ready jobs have the same object.
    return size


def _head(key: TypeVersion, first: Position, rotation: Rotation, old: Head | None) -> Head:
    sort_rank, tenant, turn = first
    served = rotation.served.get(key[0], 0)
    if old is None:
        return Head(sort_rank, served, turn, tenant, key)
    return Head(sort_rank, served, turn, tenant, key, old.passed_over, old.held_back)
