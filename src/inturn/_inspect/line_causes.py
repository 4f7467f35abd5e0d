"""Sorts the longest lines by what holds them up, for alerts."""

from inturn._core.job import Job
from inturn._inspect.reasons import why_paused
from inturn._inspect.view import View, look
from inturn._inspect.why import roots_of
from inturn._stores.contract import ReadOnlyStore

CAUSES = ("failing", "paused", "other")
_LINES = 20


def lines_by_cause(store: ReadOnlyStore) -> dict[str, list[int]]:
    """How many jobs wait in each of the longest lines, the longest first.

    Lines that one job holds up count as one, with the length of the longest.
    """
    found: dict[str, list[int]] = {cause: [] for cause in CAUSES}
    with look(store) as view:
        locks = sorted(view.reader.longest_lines(_LINES).values(), key=lambda lock: -lock.waiting)
        holders = view.jobs({lock.holder for lock in locks})
        seen = set()
        for lock in locks:
            if holder := holders.pop(lock.holder, None):
                causes = {job.id: _cause(view, job) for job in roots_of(view, holder) or [holder]}
                root = min(causes, key=lambda root: CAUSES.index(causes[root]))
                if root not in seen:
                    seen.add(root)
                    found[causes[root]].append(lock.waiting)
    return found


def _cause(view: View, root: Job) -> str:
    if why_paused(view, root):
        return "paused"
    # A job that fails again and again is ready or active between its back-offs.
    earlier_attempts = root.attempt - (root.state == "active")
    return "failing" if root.state in ("retrying", "held") or earlier_attempts > 0 else "other"
