"""Sorts the longest lines by what holds them up, for alerts."""

import heapq
from functools import cached_property
from itertools import islice

from inturn._core.job import Job
from inturn._inspect.reasons import why_paused
from inturn._inspect.view import View, look
from inturn._inspect.why import roots_of
from inturn._stores.contract import ReadOnlyStore
from inturn._stores.records import Shelf

CAUSES = ("failing", "paused", "other")
_LINES = 20
_FAILED_JOBS, _FAILED_TYPES = 200, 100


def lines_by_cause(store: ReadOnlyStore) -> dict[str, list[int]]:
    """How many jobs wait in each of the longest lines, the longest first.

    Lines that one job holds up count as one, with the length of the longest.
    """
    found: dict[str, list[int]] = {cause: [] for cause in CAUSES}
    with look(store) as view:
        locks = sorted(view.reader.longest_lines(_LINES).values(), key=lambda lock: -lock.waiting)
        holders = view.jobs({lock.holder for lock in locks})
        seen, cause_of = set(), _Causes(view).of
        for lock in locks:
            if holder := holders.pop(lock.holder, None):
                causes = {job.id: cause_of(job) for job in roots_of(view, holder) or [holder]}
                root = min(causes, key=lambda root: CAUSES.index(causes[root]))
                if root not in seen:
                    seen.add(root)
                    found[causes[root]].append(lock.waiting)
    return found


class _Causes:
    def __init__(self, view: View) -> None:
        self._view = view

    def of(self, root: Job) -> str:
        if why_paused(self._view, root):
            return "paused"
        return "failing" if _has_failed(root) or self._follows_a_failure(root) else "other"

    def _follows_a_failure(self, root: Job) -> bool:
        """Whether the job before it in line has failed, as each does that has only one attempt.

        No index leads to that job. One that failed on the same object stands for it, if it ran for
        longer than the time between its end and the root's turn.
        """
        turn_at = root.changed_at if root.node is None else root.started_at or 0
        for failed in self._last_failed:
            ran_ms = failed.changed_at - (failed.started_at or failed.changed_at)
            if 0 <= turn_at - failed.changed_at <= ran_ms:
                self._view.reader.load_objects([failed])
                if not set(failed.digests()).isdisjoint(root.digests()):
                    return True
        return False

    @cached_property
    def _last_failed(self) -> list[Job]:
        reader = self._view.reader
        shelves = [Shelf("failed", t) for t in islice(reader.types_in("failed"), _FAILED_TYPES)]
        marks = (mark for shelf in shelves for mark in reader.newest(shelf, None, _FAILED_JOBS))
        ids = [mark.id for mark in heapq.nlargest(_FAILED_JOBS, marks)]
        return list(reader.lean_jobs(ids).values())


def _has_failed(root: Job) -> bool:
    if root.state in ("retrying", "held", "failed"):
        return True
    # A job that fails again and again is ready or active between its back-offs. A run that ends
    # in RetryLater uses no attempt, so a running job's activations are counted.
    return root.attempt > 0 if root.node is None else root.activation > 1
