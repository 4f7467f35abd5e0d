"""The order of ready jobs: by priority, then type by type, then tenant by tenant, then by turn."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from inturn._core.catalog import TypeVersion
from inturn._core.dispatch import READY_ORDER, Delivery
from inturn._core.job import LOSSES_BEFORE_ALONE, Job
from inturn._core.limits import MAX_INT32
from inturn._core.slots import Slots

# A worker is emptied for a job that must run alone only while its own jobs are younger than this,
# or than this share of the time for which that job has waited. So the job does get its turn in
# the end, even among long ones.
_YOUNG_MS, _YOUNG_SHARE = 1000, 4
_MAX_TENANT_TURNS = 4096  # Producers can invent any number of priorities.
# A marker has one of these as its count of lost leases.
_UNREAD_REST, _UNREAD_TYPE, _UNREAD_BEHIND_BATCH = -1, -2, -3
_TENANT, _RANK = attrgetter("tenant"), attrgetter("sort_rank")


class Allowance(msgspec.Struct):
    """How many more jobs of one type may start, in all and for each tenant."""

    jobs: int
    tenant_cap: int | None = None
    active: Counter[int] = msgspec.field(default_factory=Counter)  # This is by tenant.
    by_rate: int = MAX_INT32  # A batch counts once against `jobs`, but all its jobs against this.

    def for_tenant(self, tenant: int) -> int:
        if self.tenant_cap is None:
            return self.jobs
        return min(self.jobs, max(0, self.tenant_cap - self.active[tenant]))

    def in_batches_of(self, size: int) -> "Allowance":
        """How many jobs that comes to, if they start in full batches."""
        if size == 1:
            return self
        active = Counter({tenant: count * size for tenant, count in self.active.items()})
        return Allowance(self.jobs * size, self.tenant_cap and self.tenant_cap * size, active)


@dataclass
class Assignment:
    deliveries: list[Delivery] = field(default_factory=list)
    passed_over: Counter[TypeVersion] = field(default_factory=Counter)  # These must run alone.
    needs_more: bool = False  # A slot was kept for a job that the round has not read.


def unread_after(job: Job) -> Job:
    """Stands for stored jobs that come after this one, and that the round has not read."""
    place = job.type, job.version, job.sort_rank, job.turn
    return Job(0, 0, 0, b"", "ready", *place, lost=_UNREAD_REST, tenant=job.tenant)


def behind_batch(marker: Job) -> Job:
    """The same marker, once the jobs before it may have gone into another tenant's batch."""
    return replace(marker, lost=_UNREAD_BEHIND_BATCH) if marker.lost == _UNREAD_REST else marker


def unread_from(key: TypeVersion, sort_rank: int, turn: int) -> Job:
    """Stands for a type and version that the round has not read, and for all that come later."""
    return Job(0, 0, 0, b"", "ready", *key, sort_rank, turn, lost=_UNREAD_TYPE)


class Rotation(msgspec.Struct, frozen=True):
    """Remembers who was served last. Nothing is kept for any one tenant."""

    served: Mapping[str, int] = {}  # A type with a higher number has had a job started later.
    starts: int = 0
    # Tenants go round in the order of their digests. This is the last for each type and rank, the
    # most recent at the end. Without an entry it is 0, which stands for the jobs without a tenant.
    last_tenants: Mapping[tuple[str, int], int] = {}

    def assign(
        self,
        ready: Iterable[Job],
        slots: Slots,
        allowances: Mapping[str, Allowance],
        now: int,
        turns: Mapping[str, int] = {},
    ) -> Assignment:
        """Pair jobs with streams, in the order of their starts. This uses up the `allowances`.

        Types that were never served go by their entries in `turns`, or by their next jobs' turns.
        """
        queues: dict[str, list[Job]] = {}
        for job in ready:
            queues.setdefault(job.type, []).append(job)
        queues = {name: self.in_order(jobs) for name, jobs in queues.items() if slots.wants(name)}
        if len(queues) == 1:
            [(job_type, queue)] = queues.items()
            if job_type not in allowances and (run := slots.reserve_run(job_type, queue)):
                return Assignment([(job, run[0]) for job in queue[: run[1]]])

        heap = []
        for job_type, queue in queues.items():
            queue.reverse()
            heap.append(_place(queue[-1], self.served.get(job_type, 0), turns))
        heapq.heapify(heap)
        assigner = _Assigner(slots, allowances, now)
        while heap:
            _, _, served, _, job_type = heap[0]
            queue = queues[job_type]
            if assigner.offer(queue.pop()):
                served = self.starts + len(assigner.assignment.deliveries)
            if queue:
                heapq.heapreplace(heap, _place(queue[-1], served, turns))
            else:
                heapq.heappop(heap)
        return assigner.assignment

    def order(self, ready: Iterable[Job]) -> list[Job]:
        """The order in which the jobs would start if there were room for all of them."""
        queues: dict[str, list[Job]] = {}
        for job in ready:
            queues.setdefault(job.type, []).append(job)
        places = {}
        for job_type, queue in queues.items():
            served = self.served.get(job_type, 0)
            for rank, jobs in groupby(self.in_order(queue), _RANK):
                for number, job in enumerate(jobs):
                    places[rank, number, _place(job, served, {})] = job
        return [places[place] for place in sorted(places)]

    def after(self, started: Sequence[Job]) -> "Rotation":
        if not started:
            return self
        served = {job.type: n for n, job in enumerate(started, self.starts + 1)}
        last_tenants = self.last_tenants
        if any(map(_TENANT, started)) or last_tenants:
            latest = {(job.type, job.sort_rank): job.tenant for job in started}
            last_tenants = dict(last_tenants)
            for key, tenant in latest.items():
                last_tenants.pop(key, None)
                if tenant:
                    last_tenants[key] = tenant
            for key in list(islice(last_tenants, max(0, len(last_tenants) - _MAX_TENANT_TURNS))):
                del last_tenants[key]
        return Rotation({**self.served, **served}, self.starts + len(started), last_tenants)

    def in_order(self, jobs: list[Job]) -> list[Job]:
        """Sort the jobs of one type. A marker of unread jobs stays behind the job it came after."""
        jobs.sort(key=READY_ORDER)
        if not any(map(_TENANT, jobs)):
            return jobs
        places, number, rank, tenant, last = [], 0, None, None, 0
        for n, job in enumerate(jobs):
            if job.sort_rank != rank:
                rank, tenant = job.sort_rank, None
                last = self.last_tenants.get((job.type, rank), 0)
            if job.tenant != tenant:
                # A marker that begins its rank stands for the jobs of any tenant.
                begins = not (job.id or job.tenant or job.lost == _UNREAD_BEHIND_BATCH)
                tenant, number = job.tenant, -1 if begins else 0
            elif job.id:
                number += 1
            places.append((rank, number, tenant <= last, n))
        return [jobs[place[-1]] for place in sorted(places)]


class _Assigner:
    def __init__(self, slots: Slots, allowances: Mapping[str, Allowance], now: int) -> None:
        self._slots, self._allowances, self._now = slots, allowances, now
        self._full: set[TypeVersion] = set()
        self._no_idle_worker: set[TypeVersion] = set()
        self.assignment = Assignment()

    def offer(self, job: Job) -> bool:
        """Give the job a slot, and return whether there was one."""
        key, allowance = (job.type, job.version), self._allowances.get(job.type)
        if key in self._full or (allowance and not allowance.jobs and job.lost != _UNREAD_TYPE):
            return False
        if not job.id:
            self.assignment.needs_more |= self._slots.keep_for(key)
            return False
        if allowance and not allowance.for_tenant(job.tenant):
            return False

        stream = None
        if job.lost < LOSSES_BEFORE_ALONE:
            if not (stream := self._slots.reserve(key)):
                self._full.add(key)
                return False
        elif key not in self._no_idle_worker:
            young_ms = max(_YOUNG_MS, (self._now - job.changed_at) // _YOUNG_SHARE)
            stream = self._slots.reserve_alone(key, self._now - young_ms)
        if not stream:
            self._no_idle_worker.add(key)
            self.assignment.passed_over[key] += 1
            return False

        self.assignment.deliveries.append((job, stream))
        if allowance:
            allowance.jobs -= 1
            allowance.active[job.tenant] += 1
        return True


def _place(job: Job, served: int, turns: Mapping[str, int]) -> tuple[int, bool, int, int, str]:
    turn = turns.get(job.type, job.turn)
    return job.sort_rank, job.lost < LOSSES_BEFORE_ALONE, served, turn, job.type
