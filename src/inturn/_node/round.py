"""One round: the store reads and locks, the core decides, and the store writes."""

from random import Random

from msgspec.structs import replace

from inturn._core import backlog, batching, hints, leases
from inturn._core.backlog import ReadyPlan
from inturn._core.budget import Budget
from inturn._core.catalog import Catalog, TypeVersion
from inturn._core.lines import Lines, Place
from inturn._core.pace import FAST_ROUND_STARTS
from inturn._core.round import (
    admit,
    arrivals,
    batches,
    debounce,
    limits,
    priorities,
    settle,
    start,
    survey,
)
from inturn._core.round.changes import Changes, Effects, Settlement, Starts
from inturn._core.round.conclude import conclude
from inturn._core.round.facts import Control, Inflow, Request, Workers
from inturn._core.round.failure_jobs import asking_for_one, envelopes_for
from inturn._core.round.journal import Journal
from inturn._logs import log
from inturn._node import dependents
from inturn._stores.contract import RoundTx


def run_round(tx: RoundTx, request: Request, rng: Random) -> Effects:
    """Do everything but commit. Nothing may act on the effects before the caller has."""
    abandoned = _find_abandoned(tx, request) if request.tick else leases.Abandoned()
    agenda = survey.draw_up_agenda(request, abandoned.reports)
    opening = tx.open(request, agenda)
    if request.commands:
        opening = survey.in_order_of_commands(request, opening)
        if firsts := survey.firsts_of_forced(request, opening):
            agenda, opening = survey.with_firsts(agenda, opening, firsts, tx.read_jobs(firsts))
    inflow, woken = dependents.wake(tx, request, opening.inflow) if opening.inflow else (None, None)
    examined = _examine(tx, inflow, request) if inflow else None
    taken = survey.choose_jobs(request, agenda, opening, examined)
    tx.load_objects(taken)
    tx.load_members(survey.needing_members(taken))
    if request.commands:
        dependents.link_commanded(tx, request, taken)
    plan = _plan_reads(tx, request, opening.inflow.catalog if opening.inflow else request.catalog)
    surveyed = survey.take_survey(request, agenda, opening, examined, taken, plan)
    held = tx.lock(surveyed.needs)

    journal = Journal(held.control.now, Lines(held.locks))
    settlement = settle.settle(journal, request, surveyed, held, rng)
    if examined and examined.debounce_keys:
        debounce.replace_pending(journal, examined, held)
    departures = journal.lines.take_departures()
    heirs = journal.lines.hand_over(tx.first_in_line(departures))
    seen_turn = request.workers.memory.last_turn if request.workers else 0
    if examined and held.control.last_turn < seen_turn:
        log.warning("The count of turns was set back from %d, and is raised again.", seen_turn)
    arriving = dependents.look(tx, request.node, journal, examined, held.control, woken)
    final = admit.admit(journal, examined, held, seen_turn, arriving)
    admit.inherit(journal, heirs, tx.lock_heirs(heirs, meanwhile=final))
    if request.budget.alone:
        start.postpone_heirs(journal, heirs)
    unranked = _inherit_priorities(tx, journal, request, held.catalog, final, departures)
    if request.workers:
        plan = plan if plan.catalog is held.catalog else _plan_reads(tx, request, held.catalog)
        workers = start.after_settling(request, request.workers, settlement)
        starts = _start(tx, journal, request, workers, settlement, plan)
        starts = priorities.remember(starts, unranked, journal.now)
        if examined and len(starts.deliveries) >= FAST_ROUND_STARTS:
            starts = _look_out(tx, examined, held.catalog, starts, workers.node_time)
        starts = admit.remember_turn(starts, seen_turn, held, final)
    else:
        starts = start.leave_to_others(journal, request.node)

    if held.catalog.with_failure_job:
        _enqueue_failure_jobs(tx, journal.changes, final, held.catalog)
    dependents.conclude(tx, request, journal, final, held.control, arriving or woken)
    effects = conclude(journal, request.node, agenda, abandoned, examined, held, settlement, starts)
    tx.apply(journal.changes)
    return effects


def _find_abandoned(tx: RoundTx, request: Request) -> leases.Abandoned:
    """The active jobs are read only if a node has died, or for an audit."""
    node, contact = request.node, request.contact
    if not request.audit and not leases.dead_nodes(tx.node_leases(), node, contact, tx.now()):
        return leases.Abandoned()
    jobs, nodes = tx.job_leases()
    return leases.find_abandoned(jobs, nodes, node, request.pushed, contact, tx.now())


def _examine(tx: RoundTx, inflow: Inflow, request: Request) -> arrivals.Examined:
    jobs, overflowed = arrivals.choose_arrivals(inflow, request.admit, request.budget)
    request.tally.take("arrivals", jobs, overflowed=overflowed)
    tx.load(jobs)
    examined = arrivals.examine(inflow, jobs, request.admit, request.budget)
    if examined.reused:  # This must come before the dedupe keys are read.
        tx.apply(Changes(stale_attempts=examined.reused, stale_keys=examined.reused))
    if examined.debounce_keys:
        _find_pending(tx, examined, inflow.control, request.budget)
    if len(examined.arrivals) < len(jobs):
        request.tally.take("arrivals", jobs[: len(examined.arrivals)], overflowed=True)
    return examined


def _find_pending(
    tx: RoundTx, examined: arrivals.Examined, control: Control, budget: Budget
) -> None:
    examined.runs = {run.digest: run for run in tx.read_debounce_runs(examined.debounce_keys)}
    lasts = tx.read_jobs({run.last_id for run in examined.runs.values()})
    tx.load_objects(debounce.choose_pending(examined, lasts, control, budget))
    debounce.limit_places(examined, control, budget)


def _inherit_priorities(
    tx: RoundTx,
    journal: Journal,
    request: Request,
    catalog: Catalog,
    final: Changes,
    departures: list[Place],
) -> set[int]:
    """Returns the ids of the jobs that were locked elsewhere, or did not fit the budget."""
    if not catalog.inheriting:
        return set()
    earlier = request.workers.memory.unranked if request.workers else frozenset()
    affected = priorities.affected_holders(journal, final, departures, earlier)
    first = priorities.first_holders(affected, request.budget)
    wanted = priorities.needing_locks(tx.read_jobs(first), affected, catalog)
    holders = tx.try_lock_jobs(wanted)
    jobs, left = priorities.choose(start.newly_ready(journal) + holders, catalog, request.budget)
    tx.load_objects(jobs)
    priorities.rank(journal, jobs, tx.best_ranks(priorities.lines_behind(journal, jobs)))
    start.announce_untouched(journal, request.node, holders)
    return left.union(affected.keys() - first, wanted - {job.id for job in holders})


def _enqueue_failure_jobs(tx: RoundTx, changes: Changes, final: Changes, catalog: Catalog) -> None:
    failed = asking_for_one([*changes.failed, *final.failed], catalog)
    tx.load(failed)
    if envelopes := envelopes_for(failed, catalog, tx.most_envelope_bytes()):
        changes.enqueued += envelopes
        changes.hints.add(hints.NEW)


def _look_out(
    tx: RoundTx, examined: arrivals.Examined, catalog: Catalog, starts: Starts, now: float
) -> Starts:
    """The worker is so fast that admission would be slowed. Find out whom that would delay."""
    if not examined.more:
        return starts
    if examined.leaves_urgent or not examined.new_ids:  # No search finds parked or due jobs.
        return replace(starts, urgent=True)
    lookout = starts.memory.lookout.moved_to(examined.new_ids[-1], catalog)
    if search := lookout.search(now):
        lookout = lookout.learn(search, tx.search_envelopes(search), now)
    memory = replace(starts.memory, lookout=lookout)
    return replace(starts, memory=memory, urgent=not lookout.is_clear(now))


def _plan_reads(tx: RoundTx, request: Request, catalog: Catalog) -> ReadyPlan:
    """Look for ready jobs of the types that the node is unsure of, and choose which to read."""
    if not (workers := request.workers):
        return ReadyPlan(catalog, backlog.Backlog())
    memory, wanted = workers.memory, workers.slots.streams.wanted()
    unknown = memory.backlog.unknown(wanted, catalog)
    found = backlog.assume_ready(unknown, wanted, catalog)
    if found is None:
        found = tx.find_ready(unknown, catalog)
    known = memory.backlog.learn(wanted, unknown, catalog, found, memory.rotation)
    return backlog.plan_reads(
        known, workers.slots, catalog, request.budget, trusts_heads=workers.hears_hints
    )


def _start(
    tx: RoundTx,
    journal: Journal,
    request: Request,
    workers: Workers,
    settlement: Settlement,
    plan: ReadyPlan,
) -> Starts:
    catalog, fresh, stored = plan.catalog, start.newly_ready(journal), tx.lock_ready(plan.plain)
    usage = tx.lock_types(start.limited_types(workers, plan, fresh))
    allowances = limits.allowances(journal, catalog, usage, settlement)
    if plan.dependent:
        plain, by_tenant = start.dependent_reads(workers, plan, allowances)
        stored |= tx.lock_ready(plain) | tx.lock_ready_by_tenant(by_tenant)
    jobs = start.gather(journal, fresh, stored)
    candidates = start.Candidates(jobs, plan, stored, usage, allowances)
    tx.load_objects(start.needing_objects(workers, candidates, request.budget))
    objects = tx.lock_object_limits(limits.object_query(catalog, jobs))
    startable = start.sift(journal, candidates, objects, request.budget)
    if orders := batches.orders(startable.jobs, workers, catalog, allowances, request.budget):
        orders = start.cut_down(orders, workers, candidates, startable, journal.now)
        known = batching.Known(journal.now, request.budget, catalog.paused_objects)
        start.put_in_batches(startable, _form_batches(tx, journal, orders, known), journal.now)
    starts = start.start(journal, request, workers, settlement, candidates, objects, startable)
    tx.load(journal.changes.started.values())
    return starts


def _form_batches(
    tx: RoundTx,
    journal: Journal,
    orders: dict[TypeVersion, batching.Order],
    known: batching.Known,
) -> dict[TypeVersion, batching.Formed]:
    """Each look reads the lines and locks the waiters that the batches so far could use."""
    moved, is_empty = journal.changes.moved, journal.lines.is_known_empty
    for looks_left in reversed(range(batching.MOST_LOOKS + 1)):
        formed = {key: batching.form(order, known) for key, order in orders.items()}
        reads = list({read.digest: read for f in formed.values() for read in f.lines}.values())
        ids = {job_id for each in formed.values() for job_id in each.jobs}
        unknown = [read for read in reads if not is_empty(read.digest)]
        if not (looks_left and (unknown or ids)):
            break
        known.learn_lines(reads, tx.read_lines(unknown))
        waiters = [
            *tx.try_lock_jobs(ids - moved.keys()),
            *map(moved.__getitem__, ids & moved.keys()),
        ]
        tx.load_objects(known.learn_jobs(ids, waiters))
    return formed
