"""Whose lease has run out, when its job may be taken back, and what a node tells its workers."""

import enum
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec

from inturn._core.job import ActivationKey
from inturn._core.reports import Kind, Report

DEFAULT_LEASE_S = 10.0
GRACE_MS = 10_000
REMOTE_GRACE_MS = 2_000


class Stop(enum.Enum):
    """Why a running handler is asked to stop."""

    CANCELLED = enum.auto()
    TIMED_OUT = enum.auto()
    LEASE_LOST = enum.auto()
    SHUTDOWN = enum.auto()


class Contact(NamedTuple):
    """A node's unbroken run of heartbeats, on the database's clock.

    A node takes a job back only once its worker has had the chance to renew the lease. Any time
    that the node did not see for itself may have been an outage, in which nobody could renew. So
    a new run begins when the node starts and when it stalls, as it does after an outage.
    """

    since: int
    until: int  # The run is broken unless there is another heartbeat by then.
    after_outage: bool = False

    def extended(self, now: int, max_gap_ms: int) -> "Contact":
        if self.since <= now <= self.until:
            return Contact(self.since, now + max_gap_ms, self.after_outage)
        return Contact(now, now + max_gap_ms)

    def grace_until(self, lease_ms: int, now: int) -> int:
        """The time before which no lease of this length may be ended."""
        if now > self.until:
            return now + min(lease_ms, GRACE_MS)
        return self.since + (GRACE_MS if self.after_outage else min(lease_ms, GRACE_MS))


NO_CONTACT = Contact(0, 0)


class NodeLease(msgspec.Struct, frozen=True):
    """The lease of a node. The jobs of its Python handlers have no other."""

    node: int
    lease_ms: int
    expires_at: int


class JobLease(msgspec.Struct, frozen=True, gc=False):
    """The lease of an active job. Only a remote worker's has a deadline of its own."""

    job_id: int
    activation: int
    node: int
    deadline: int | None
    batch: int | None = None


class JobStatus(msgspec.Struct, frozen=True, gc=False):
    """What a node needs to know of a job that it has pushed."""

    job_id: int
    activation: int
    node: int | None  # This is None once the activation's end has been settled.
    cancelling: int


class Abandoned(NamedTuple):
    reports: Sequence[Report] = ()  # These return active jobs that no worker has.
    dead_nodes: Sequence[int] = ()  # These nodes have no job left, and can be forgotten.


class OutsideChange(NamedTuple):
    """What has happened elsewhere to a job that this node pushed."""

    key: ActivationKey
    stop: Stop | None
    over: bool  # The activation has ended or was taken back.


def dead_nodes(nodes: Iterable[NodeLease], own: int, contact: Contact, now: int) -> set[int]:
    return {n.node for n in nodes if n.node != own and _has_run_out(n, contact, now)}


def find_abandoned(
    jobs: Sequence[JobLease],
    nodes: Sequence[NodeLease],
    own: int,
    pushed: Collection[ActivationKey],
    contact: Contact,
    now: int,
) -> Abandoned:
    """Take back the jobs of dead nodes, and give back those that the node `own` never pushed.

    A job is active without having been pushed if the answer to its round's commit was lost.
    """
    dead = dead_nodes(nodes, own, contact, now)
    alive = {lease.node for lease in nodes if lease.node not in dead} | {own}
    unlisted_are_dead = _has_run_out(NodeLease(0, GRACE_MS, 0), contact, now)
    reports, owners = [], set()
    for job in without_members(jobs, (job_id for job_id, _ in pushed)):
        if job.node == own and (job.job_id, job.activation) not in pushed:
            reports.append(Report(job.job_id, job.activation, Kind.YIELD))
        elif job.deadline is None and (
            job.node in dead or (unlisted_are_dead and job.node not in alive)
        ):
            reports.append(Report(job.job_id, job.activation, Kind.LOSE))
            owners.add(job.node)
    return Abandoned(reports, sorted(dead - owners))


def without_members(jobs: Sequence[JobLease], pushed: Iterable[int] = ()) -> list[JobLease]:
    """Leave out each job for which the first job of its batch stands."""
    firsts = {job.job_id for job in jobs if job.batch == job.job_id}.union(pushed)
    return [job for job in jobs if job.batch == job.job_id or job.batch not in firsts]


def changes_elsewhere(
    pushed: Iterable[ActivationKey], stored: Iterable[JobStatus]
) -> list[OutsideChange]:
    """Compare the activations that a node has pushed with what the database says of their jobs."""
    statuses = {status.job_id: status for status in stored}
    changes = []
    for key in pushed:
        status = statuses.get(key[0])
        if status is None or status.activation != key[1]:
            changes.append(OutsideChange(key, Stop.LEASE_LOST, over=True))
        elif status.cancelling or status.node is None:
            stop = Stop.CANCELLED if status.cancelling else None
            changes.append(OutsideChange(key, stop, over=status.node is None))
    return changes


def cancelled_batches(
    firsts: Mapping[int, ActivationKey], stored: Iterable[JobStatus]
) -> list[OutsideChange]:
    """A batch is asked to stop if any of its jobs is. `firsts` has the batch of each, by id."""
    keys = {firsts[each.job_id] for each in stored if each.cancelling and each.job_id in firsts}
    return [OutsideChange(key, Stop.CANCELLED, over=False) for key in sorted(keys)]


def _has_run_out(lease: NodeLease, contact: Contact, now: int) -> bool:
    return lease.expires_at < now and contact.grace_until(lease.lease_ms, now) <= now
