"""Finds the rows of `inturn_links` that were deleted by hand, by reading the jobs' envelopes."""

from collections.abc import Iterator

from inturn._core.budget import FULL, count_fitting
from inturn._core.dependencies import links_of
from inturn._core.job import Job
from inturn._core.limits import MAX_ID
from inturn._core.links import Link
from inturn._stores.contract import Reader

PAGE = 500


def find_lost_links(reader: Reader, *, sample: int | None = None) -> Iterator[Link]:
    """The reader must be a snapshot. A sample is of the last jobs, and skips large envelopes."""
    before, left = MAX_ID, MAX_ID if sample is None else sample
    while left > 0 and (ids := reader.last_ids(before, PAGE)):
        before, left = ids[-1], left - len(ids)
        jobs = list(filter(_was_linked, reader.lean_jobs(ids).values()))
        while some := jobs[: count_fitting(jobs, FULL)]:
            del jobs[: len(some)]
            if sample is None:
                reader.load_envelopes(some)
            needed = {link for job in some if job.envelope for link in links_of(job)}
            yield from sorted(needed.difference(reader.links.links_of({i for *_, i in needed})))


def _was_linked(job: Job) -> bool:
    """A job that failed before it had a turn may never have been read, nor since its retry."""
    is_due = job.state == "scheduled" and (job.wake_at or 0) <= job.changed_at
    return job.state != "new" and (job.turn > 0 or not (job.state == "failed" or is_due))
