"""Fills a node's free slots with ready jobs, within every limit."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from copy import deepcopy

import msgspec
from msgspec.structs import replace

from inturn._core import hints
from inturn._core.backlog import ReadyBatch, ReadyPlan, ReadyRead
from inturn._core.batching import Formed, Order
from inturn._core.budget import Budget, count_fitting
from inturn._core.catalog import NO_LIMITS, Limits, TypeVersion
from inturn._core.dispatch import ended_by
from inturn._core.job import LOSSES_BEFORE_ALONE, Job
from inturn._core.reserve import Reserved, reserve
from inturn._core.rotation import Allowance, behind_batch, unread_after, unread_from
from inturn._core.round import batches, limits
from inturn._core.round.changes import Settlement, Starts
from inturn._core.round.facts import Memory, ObjectUsage, Request, TenantRead, TypeUsage, Workers
from inturn._core.round.journal import Journal
from inturn._core.slots import Slots

_MOST_PASSED_OVER = 1000


class Candidates(msgspec.Struct, frozen=True):
    """The jobs that could start, and what limits them."""

    jobs: list[Job]  # These are the ones that this round made ready, and the stored ones.
    plan: ReadyPlan
    batches: Mapping[TypeVersion, ReadyBatch]  # This is how the stored ones were found.
    usage: Mapping[str, TypeUsage]
    allowances: Mapping[str, Allowance]  # Each type with a limit over all nodes has one.


def after_settling(request: Request, workers: Workers, settlement: Settlement) -> Workers:
    """Count the slots again if reports were deferred, because those free none."""
    if not settlement.deferred:
        return workers
    streams, ahead = workers.slots.streams, workers.slots.ahead
    slots = Slots(streams, request.pushed, ended_by(settlement.settled), ahead)
    return replace(workers, slots=slots)


def newly_ready(journal: Journal) -> list[Job]:
    changes = journal.changes
    return [j for j in (*changes.moved.values(), *changes.admitted.values()) if j.state == "ready"]


def postpone_heirs(journal: Journal, heirs: Sequence[int]) -> None:
    """Let the heirs become ready in rounds of their own, in which a failure is surely theirs."""
    for job in map(journal.changes.moved.get, heirs):
        if job and job.state == "ready":
            journal.throttle(job, "lock", journal.now)


def limited_types(workers: Workers, plan: ReadyPlan, fresh: Sequence[Job]) -> dict[str, Limits]:
    """The types with a limit over all nodes that have both a ready job and a free slot."""
    catalog = plan.catalog
    if not catalog.limits:
        return {}
    wanted = {read.key[0] for read in plan.dependent}
    wanted.update(filter(workers.slots.wants, {job.type for job in fresh}))
    found = ((name, catalog.limits.get(name, NO_LIMITS)) for name in wanted - catalog.paused_types)
    return {name: limit for name, limit in found if limit.shared}


def dependent_reads(
    workers: Workers, plan: ReadyPlan, allowances: Mapping[str, Allowance]
) -> tuple[list[ReadyRead], list[TenantRead]]:
    """The reads of the types with limits or tenants, now that their allowances are known."""
    plain, by_tenant = list[ReadyRead](), list[TenantRead]()
    last_tenants = workers.memory.rotation.last_tenants
    for planned in plan.dependent:
        job_type, read = planned.key[0], planned
        allowance = allowances.get(job_type)
        if allowance:
            most = allowance.jobs * read.per_slot + read.passed_over
            read = replace(read, limit=min(read.limit, most))
        if allowance and not allowance.jobs:
            continue
        if job_type in plan.catalog.with_tenants:
            in_jobs = allowance.in_batches_of(read.per_slot) if allowance else Allowance(read.limit)
            by_tenant.append(TenantRead(read, last_tenants, in_jobs))
        else:
            plain.append(read)
    return plain, by_tenant


def gather(
    journal: Journal, fresh: list[Job], batches: Mapping[TypeVersion, ReadyBatch]
) -> list[Job]:
    """Add the stored jobs to the fresh ones, except where this round has changed the job."""
    moved, ended = journal.changes.moved, journal.changes.ended
    jobs = fresh + [
        j for batch in batches.values() for j in batch.jobs if not (j.id in moved or j.id in ended)
    ]
    # Any other job was made ready by hand, and must not start before that has been mended.
    sound = [job for job in jobs if job.turn and not job.missing and job.node is None]
    journal.lines.damaged |= len(sound) < len(jobs)
    return sound


def needing_objects(workers: Workers, candidates: Candidates, budget: Budget) -> list[Job]:
    """The first jobs whose objects must be loaded, for pauses, for rates or for batches."""
    catalog, batched = candidates.plan.catalog, workers.slots.streams.batched
    wanted = {
        job.id
        for job in (candidates.jobs if catalog.paused_objects or catalog.limits or batched else ())
        if (limits.lacks_objects(catalog, job) or (job.type in batched and job.objects_left_out()))
        and workers.slots.wants(job.type)
    }
    if not wanted:
        return []
    # No job may pass one that lacks its objects, so they are loaded in the order of the starts.
    lacking = [job for job in workers.memory.rotation.order(candidates.jobs) if job.id in wanted]
    return lacking[: count_fitting(lacking, budget, envelopes=False)]


class Startable(msgspec.Struct):
    """The candidates that may start now. A batch is there as the job with which it was begun."""

    jobs: list[Job]  # These include markers for the stored jobs that were not read.
    passed_over: Counter[TypeVersion]  # This counts the ready jobs that may not.
    again_at: list[int]
    batches: dict[int, list[Job]] = {}


def cut_down(
    orders: dict[TypeVersion, Order],
    workers: Workers,
    candidates: Candidates,
    startable: Startable,
    now: int,
) -> dict[TypeVersion, Order]:
    """Order no batches that could not start, since their worker is kept for a job that runs alone.

    That can last for many rounds, each of which would read the same lines in vain.
    """
    if all(job.lost < LOSSES_BEFORE_ALONE for job in startable.jobs):
        return orders
    slots, allowances = workers.slots.unused(), deepcopy(candidates.allowances)
    turns = candidates.plan.turns_of_types()
    trial = workers.memory.rotation.assign(startable.jobs, slots, allowances, now, turns)
    ordinary = [job for job, _ in trial.deliveries if job.lost < LOSSES_BEFORE_ALONE]
    met_one = trial.passed_over or len(ordinary) < len(trial.deliveries)
    if not met_one or any((job.type, job.version) in orders for job in ordinary):
        return orders
    return {
        key: order._replace(ready=[job for job in order.ready if job.lost >= LOSSES_BEFORE_ALONE])
        for key, order in orders.items()
    }


def put_in_batches(startable: Startable, formed: Mapping[TypeVersion, Formed], now: int) -> None:
    waiting = {key for key, each in formed.items() if each.waiting}
    # No slot is kept for the jobs behind a batch that waits to be filled.
    startable.jobs = [
        behind_batch(job) if (job.type, job.version) in formed else job
        for job in startable.jobs
        if (job.type, job.version) not in (formed if job.id else waiting)
    ]
    for key, each in formed.items():
        # A job must come before the marker for those after it, since both sort alike.
        startable.jobs[:0] = [batch[0] for batch in each.batches]
        startable.batches |= {batch[0].id: batch for batch in each.batches}
        startable.passed_over[key] += min(len(each.waiting), _MOST_PASSED_OVER)
        startable.again_at += each.waiting
        if each.postponed:
            startable.jobs.append(behind_batch(unread_after(each.postponed)))
            startable.again_at.append(now)


def start(
    journal: Journal,
    request: Request,
    workers: Workers,
    settlement: Settlement,
    candidates: Candidates,
    objects: ObjectUsage,
    startable: Startable,
) -> Starts:
    """Start as many candidates as slots, limits and budget allow. This uses up the slots."""
    now, memory = journal.now, workers.memory
    plan, allowances, budget = candidates.plan, candidates.allowances, request.budget
    catalog, turns = plan.catalog, plan.turns_of_types()
    blocked = {name for name, allowance in allowances.items() if not allowance.jobs}
    assignment = memory.rotation.assign(startable.jobs, workers.slots, allowances, now, turns)
    passed_over = startable.passed_over + assignment.passed_over

    started = [job for job, _ in assignment.deliveries]
    fitting = min(count_fitting(started, budget), budget.starts)
    overflowed, deliveries = fitting < len(started), assignment.deliveries[:fitting]
    if startable.batches:
        deliveries = batches.fill(deliveries, startable.batches)
    reserved = Reserved(deliveries, [], memory.most_ahead)
    if free := workers.slots.free_without_reserve():
        reserved = reserve(deliveries, free, catalog, memory.most_ahead)
    deliveries = reserved.deliveries
    firsts = started = [job for job, _ in deliveries]
    if startable.batches:
        started = [job for first in firsts for job in (first, *(first.others or ()))]
    request.tally.take("starts", started, overflowed=overflowed and fitting < budget.starts)
    for job, stream in deliveries:
        deadline = None if stream.timeout_ms is None else now + stream.timeout_ms
        journal.start(job, request.node, stream.worker, deadline)
    for job in reserved.jobs:
        job.waits_for = "slot"

    all_started = len(started) == len(candidates.jobs) and not startable.batches
    left = [] if all_started else [job for job in candidates.jobs if job.state == "ready"]
    rotation = memory.rotation.after(started)
    backlog = plan.backlog.after(candidates.batches, left, passed_over, rotation)
    if plan.dependent:
        backlog = backlog.noting_limits(plan.dependent, firsts, limits.within(allowances, left))
    # Another round at once helps only if this one has changed what that round will read.
    needs_more = assignment.needs_more and (bool(started) or backlog.heads != plan.backlog.heads)
    was_cut = len(started) < sum(map(len, startable.batches.values())) and workers.slots.free()
    again_at = [now] if needs_more or ((overflowed or was_cut) and started) else []
    again_at += startable.again_at

    capped = {key[0] for key, batch in candidates.batches.items() if batch.rest and not batch.more}
    stalled = {job.type for job in left} | blocked
    # Another node may have skipped a job that this round locked, so it has to hear of it again.
    for_others = set() if all_started else stalled - catalog.paused_types
    if catalog.limits:
        again_at += limits.spend(journal, catalog, started, candidates.usage, objects)
        for_others |= limits.types_with_room(catalog, settlement, firsts)
    backlogged = {key[0] for key, batch in candidates.batches.items() if batch.more}
    announced, announcer = memory.announcer.choose(workers.node_time, for_others, backlogged)
    announce(journal, request.node, announced)

    stalled, ahead, lookout = stalled | capped, reserved.most_ahead, memory.lookout
    memory = Memory(backlog, rotation, announcer, stalled, most_ahead=ahead, lookout=lookout)
    return Starts(deliveries, memory, len(left), min(again_at, default=None))


def leave_to_others(journal: Journal, node: int) -> Starts:
    """Start nothing, and tell the nodes about the jobs that have become ready."""
    announce(journal, node, {job.type for job in newly_ready(journal)})
    return Starts()


def announce(journal: Journal, node: int, job_types: Set[str]) -> None:
    journal.changes.hints.update(hints.ready(job_type, node) for job_type in job_types)


def announce_untouched(journal: Journal, node: int, locked: Iterable[Job]) -> None:
    """Another node may have skipped a ready job that this round locked and only looked at."""
    untouched = (job for job in locked if not journal.changes.touches(job.id))
    announce(journal, node, {job.type for job in untouched if job.state == "ready"})


def sift(
    journal: Journal, candidates: Candidates, objects: ObjectUsage, budget: Budget
) -> Startable:
    """Make the jobs on paused or throttled objects wait, and find those that may start."""
    catalog, now, passed_over = candidates.plan.catalog, journal.now, Counter[TypeVersion]()
    throttled = limits.throttle(journal, catalog, candidates.jobs, objects)
    jobs = [job for job in candidates.jobs if job.state == "ready" and job.type in catalog.declared]
    if catalog.paused_types or catalog.not_all_startable:
        paused, is_left = catalog.paused_types, catalog.leaves_to_others
        jobs = [j for j in jobs if j.type not in paused and not is_left(j.type, j.version)]
    aside = budget.set_aside
    unfit = [j for j in jobs if j.id in aside or (j.expires_at is not None and j.expires_at <= now)]
    if unfit:
        passed_over.update((job.type, job.version) for job in unfit)
        ids = {job.id for job in unfit}
        jobs = [job for job in jobs if job.id not in ids]
    if catalog.paused_objects or catalog.limits:
        jobs = [unread_after(j) if limits.lacks_objects(catalog, j) else j for j in jobs]

    jobs += (unread_after(b.jobs[-1]) for b in candidates.batches.values() if b.more and b.jobs)
    jobs += (unread_from(head.key, head.sort_rank, head.turn) for head in candidates.plan.unread)
    return Startable(jobs, passed_over, [now] if throttled else [])
