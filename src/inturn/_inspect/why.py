"""Follows a job's blockers to the job at the root, and says what holds that one up."""

from itertools import pairwise
from typing import NamedTuple

import msgspec

from inturn._core.errors import job_not_found
from inturn._core.job import Job
from inturn._core.lines import blockers, is_blocked, longest_line_behind
from inturn._core.templates import digest
from inturn._core.words import command, counted, quoted
from inturn._inspect.advice import advise
from inturn._inspect.dependencies import cause_of
from inturn._inspect.jobs import object_key
from inturn._inspect.reasons import START_WORKER, STUCK, Reason, reason_of
from inturn._inspect.view import NEW_JOBS, View, look
from inturn._stores.contract import ReadOnlyStore

MAX_JOBS = 1000  # The search looks at no more jobs than this, along all its branches.
_MAX_OBJECTS = 100_000
_ENDS_SHOWN = 10  # A long chain is shown as this many links at each end.
_LINKS_DESCRIBED = 4
_WORST_FIRST = (*STUCK, "overdue", "stopping", "worker_lost", "backing_off")


class Link(msgspec.Struct):
    id: int
    type: str
    state: str
    waits_for: str | None  # The next link holds this object. Without one, this depends on that,
    group: str | None = None  # and perhaps as a member of this group.


class _Step(NamedTuple):
    """A job is held up by another one, for an object or as its dependent."""

    job: Job
    object: str | None
    group: str | None = None


class Why(msgspec.Struct):
    reason: str  # This code says what holds up the root.
    text: str
    fix: str | None  # This is a command that would help.
    root: Link | None  # This is None for an object that nobody holds.
    # It leads from the job that was asked about, or from the object's holder, to the root.
    chain: list[Link]
    omitted: int  # This many links are left out of the middle of the chain.
    behind: int  # At least this many jobs wait behind the root.
    setting: str | None = None  # This setting of the root's type would shorten such waits.


def why_job(store: ReadOnlyStore, job_id: int) -> Why:
    with look(store) as view:
        job = view.job(job_id)
        why = job and _explain(view, view.filled(job))
    if not why:
        raise job_not_found(job_id)
    return why


def why_object(store: ReadOnlyStore, name: str) -> Why:
    key = object_key(name)
    with look(store) as view:
        lock = view.locks([key]).get(key)
        if lock and (holder := view.job(lock.holder)):
            why = _explain(view, holder)
            line = f"with {counted(lock.waiting, 'job')} in line"
            why.text = f"{name} is held by job {holder.id}, {line}. {why.text}"
            return why
        if lock:
            text = f"{name} is held by job {lock.holder}, which does not exist."
            return Why("inconsistent", text, command("doctor"), None, [], 0, lock.waiting)
        text = f"No job holds {name} or waits for it."
        if key in view.catalog.paused_objects:
            fix = command("resume", "--object", name)
            return Why("paused_object", f"{text} It is paused.", fix, None, [], 0, 0)
        if not view.nodes and view.oldest(NEW_JOBS, 1):
            text += " No node is running, so new jobs have not joined their lines."
            return Why("free", text, START_WORKER, None, [], 0, 0)
        return Why("free", text, None, None, [], 0, 0)


def roots_of(view: View, job: Job) -> list[Job]:
    """The jobs that hold this one up and wait for no other. It may be its own root."""
    return _search(view, job)[0]


def _explain(view: View, start: Job) -> Why:
    roots, reached_from, unexplored = _search(view, start)
    if roots:
        root, reason = min(((job, reason_of(view, job)) for job in roots), key=_badness)
    elif unexplored:
        root = unexplored[0]
        reason = Reason("long_chain", "waits too: the chain goes on.", command("why", root.id))
    else:
        root = start
        reason = Reason("inconsistent", "waits for a lock that no job holds.", command("doctor"))

    chain = [Link(root.id, root.type, root.state, None)]
    while step := reached_from.get(chain[-1].id):
        chain.append(Link(step.job.id, step.job.type, step.job.state, step.object, step.group))
    chain.reverse()
    locks = view.locks(root.digests()) if root.holds_place else {}
    behind = max(
        sum(link.state != "cancelled" for link in chain[:-1]), longest_line_behind(root, locks)
    )

    text = f"{_describe(chain)}Job {root.id} {reason.text}"
    if behind:
        text += f" At least {counted(behind, 'job')} wait{'s' if behind == 1 else ''} behind it."
    if start.state == "cancelled" and root is not start:
        text += f" If you retry job {root.id}, also retry the jobs that it caused to be cancelled."
    last = reached_from.get(root.id)
    waiter = last.job if last and last.object is not None else None
    setting, advice = advise(view, root, reason, waiter) or (None, "")
    text = f"{text} {advice}" if advice else text
    omitted = max(0, len(chain) - 2 * _ENDS_SHOWN)
    del chain[_ENDS_SHOWN : _ENDS_SHOWN + omitted]
    return Why(reason.code, text, reason.fix, chain[-1], chain, omitted, behind, setting)


def _search(view: View, start: Job) -> tuple[list[Job], dict[int, _Step], list[Job]]:
    """Follow the job's blockers, breadth first.

    Returns the jobs that wait for no other job, then for each blocker the step that leads to it,
    and last the jobs that were not followed because of the limits.
    """
    roots: list[Job] = []
    reached_from: dict[int, _Step] = {}
    level, objects = [start], 0
    while True:
        causes = {job.id: cause for job in level if (cause := cause_of(view, job))}
        roots += [job for job in level if not (is_blocked(job) or job.id in causes)]
        level = [job for job in level if is_blocked(job) or job.id in causes]
        if not level or len(reached_from) >= MAX_JOBS or objects >= _MAX_OBJECTS:
            return roots, reached_from, level
        within_budget = []
        holders = []
        for job in level:
            if cause := causes.get(job.id):
                if cause.job.id != start.id and cause.job.id not in reached_from:
                    reached_from[cause.job.id] = _Step(job, None, cause.group)
                    holders.append(cause.job.id)
            elif objects < _MAX_OBJECTS:
                within_budget.append(job)
                objects += len(job.object_names())
        locks = view.locks({key for job in within_budget for key in job.digests()})
        for job in within_budget:
            held_by = blockers(job, locks)
            for name in job.object_names():
                holder = held_by.get(digest(name), start.id)
                if holder != start.id and holder not in reached_from:
                    reached_from[holder] = _Step(job, name)
                    holders.append(holder)
        level = list(map(view.filled, view.jobs(holders).values()))


def _badness(root: tuple[Job, Reason]) -> tuple[int, int]:
    job, reason = root
    return _WORST_FIRST.index(reason.code) if reason.code in _WORST_FIRST else 99, job.turn


def _describe(chain: list[Link]) -> str:
    told = chain[: _LINKS_DESCRIBED + 1]
    steps = [_describe_step(a, b) for a, b in pairwise(told)]
    if not steps:
        return ""
    text = f"Job {chain[0].id} {', which '.join(steps)}"
    if left := len(chain) - len(told):
        text += f", and so on for {counted(left, 'more link')} to job {chain[-1].id}"
    return f"{text}. "


def _describe_step(link: Link, other: Link) -> str:
    if link.waits_for is not None:
        return f"waits for {link.waits_for}, held by job {other.id}"
    verb = "was cancelled because of" if link.state == "cancelled" else "depends on"
    return f"{verb} job {other.id}" + (f" of the group {quoted(link.group)}" if link.group else "")
