"""Completes a round's changes, and sums the round up for its node."""

from itertools import chain

from inturn._core.blocks import made_stale
from inturn._core.leases import Abandoned, cancelled_batches, changes_elsewhere
from inturn._core.round.arrivals import Examined
from inturn._core.round.changes import Admitted, Effects, Settlement, Starts
from inturn._core.round.facts import Agenda, Held
from inturn._core.round.journal import Journal
from inturn._core.round.start import announce_untouched


def conclude(
    journal: Journal,
    node: int,
    agenda: Agenda,
    abandoned: Abandoned,
    examined: Examined | None,
    held: Held,
    settlement: Settlement,
    starts: Starts,
) -> Effects:
    changes, control = journal.changes, held.control
    changes.dead_nodes = abandoned.dead_nodes
    announce_untouched(journal, node, held.jobs.values())

    admitted = None
    if examined:
        jobs = [arrival.job for arrival in examined.arrivals]
        admitted = Admitted(jobs, examined.envelopes, examined.more, examined.set_back_from)
    arrived = admitted.jobs if admitted else ()
    commanded = (job for applied, job in settlement.commands.values() if applied and job)
    changes.stale_blocks = made_stale(arrived, commanded, control.last_id)
    changed = chain(changes.moved.values(), changes.started.values(), arrived)
    timers = [job.wake_at for job in changed if job.wake_at]
    if control.next_wake_at is not None:
        timers.append(control.next_wake_at)
    if control.next_check_at is not None:
        timers.append(control.next_check_at)
    if links := changes.links:
        timers += (check.due_at for check in links.checks)
    return Effects(
        now=control.now,
        catalog=held.catalog,
        settlement=settlement,
        admitted=admitted,
        starts=starts,
        elsewhere=changes_elsewhere(agenda.watched, held.statuses)
        + cancelled_batches(agenda.watched_with, held.statuses),
        hints=changes.hints,
        next_wake_at=min(timers, default=None),
        unparking=control.unpark_after is not None,
        damaged=journal.lines.damaged,
        awaited=links.widened(control.awaited) if links else control.awaited,
        wakes_dependents=bool(links and links.wakes),
    )
