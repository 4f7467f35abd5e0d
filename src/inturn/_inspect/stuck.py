"""The lines that will not move until somebody acts, however short they are."""

import heapq
from collections.abc import Iterator
from itertools import islice

import msgspec

from inturn._core.job import Job
from inturn._core.templates import digest
from inturn._inspect.status import Line
from inturn._inspect.view import View, chunks
from inturn._stores.records import Shelf

LISTED = 50
# One read looks at no more held jobs than this, and stops once it has this many objects.
MOST_JOBS, MOST_OBJECTS = 5000, 20_000
_MAX_TYPES = 500


class StuckLines(msgspec.Struct):
    """The lines in which jobs wait behind a held job, or on a paused object."""

    count: int
    capped: bool  # There may be more than were counted.
    lines: list[Line]  # Only the longest are listed.


def stuck_lines(view: View) -> StuckLines:
    names = {digest(name): name for name in view.reader.paused_objects()}
    capped = False
    for seen, job in enumerate(_held_jobs(view)):
        if capped := seen >= MOST_JOBS or len(names) >= MOST_OBJECTS:
            break
        view.reader.load_objects([job])
        names.update((digest(name), name) for name in job.object_names())
    locks = {key: lock for key, lock in view.locks(names).items() if lock.waiting}
    longest = heapq.nsmallest(LISTED, locks.items(), lambda e: (-e[1].waiting, e[1].holder))
    holders = view.reader.lean_jobs({lock.holder for _, lock in longest})
    lines = [
        Line(names[key], waiting, holder, holders[holder].state)
        for key, (holder, waiting) in longest
        if holder in holders
    ]
    return StuckLines(len(locks), capped, lines)


def lines_behind(view: View, job: Job) -> list[Line]:
    """The lines that the job holds and in which others wait, the longest first."""
    locks = view.locks(job.digests()) if job.holds_place else {}
    lines = [
        Line(name, lock.waiting, job.id, job.state)
        for name in job.object_names()
        if (lock := locks.get(digest(name))) and lock.holder == job.id and lock.waiting
    ]
    return sorted(lines, key=lambda line: -line.waiting)


def _held_jobs(view: View) -> Iterator[Job]:
    for name in islice(view.reader.types_in("held"), _MAX_TYPES):
        [marks] = view.reader.oldest([Shelf("held", name)], MOST_JOBS + 1).values()
        for ids in chunks((mark.id for mark in marks), 1000):
            yield from view.reader.lean_jobs(ids).values()
