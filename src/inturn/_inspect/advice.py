"""Which setting would shorten the wait of a ready job, or of the job behind it."""

import heapq
from typing import NamedTuple

from inturn._core.job import Job
from inturn._core.templates import EACH
from inturn._core.words import counted
from inturn._inspect.reasons import Reason
from inturn._inspect.view import View
from inturn._stores.records import Shelf

# With these reasons, a ready job would start sooner if fewer jobs came before it.
_BEHIND_OTHERS = ("workers_busy", "starting", "max_active", "tenant_max_active", "rate")
BACKLOG = 10  # Fewer jobs than this in other lines are not worth a setting.
_HOLDERS, _OBJECTS_EACH, _LINES, _WAITERS_EACH = 100, 10, 20, 100  # These bound the reads.


class Advice(NamedTuple):
    setting: str
    text: str


def advise(view: View, job: Job, reason: Reason, waiter: Job | None) -> Advice | None:
    """`reason` holds the job up, and `waiter` waits for one of its objects."""
    if job.state != "ready" or reason.code not in _BEHIND_OTHERS:
        return None
    return (_inheritance(view, job, waiter) if waiter else None) or _tenants(view, job)


def _inheritance(view: View, holder: Job, waiter: Job) -> Advice | None:
    if waiter.sort_rank >= holder.sort_rank or view.catalog.inherits(holder):
        return None
    rivals = {name for stream in view.streams_of(holder.type) for name in stream.types}
    firsts = view.reader.find_ready(dict.fromkeys(rivals - view.catalog.paused_types), view.catalog)
    # The holder may be the first of its own type by turn, and still wait for other tenants.
    others = [rank for rank, _, turn in firsts.values() if turn != holder.turn]
    if holder.tenant:
        others += (job.sort_rank for job in _holders(view, holder, "ready"))
    if not any(rank <= holder.sort_rank for rank in others):
        return None
    return Advice(
        "inherit_priority",
        f"Job {waiter.id} has priority {-waiter.sort_rank}, but job {holder.id} has only "
        f"{-holder.sort_rank}, and other ready jobs go before it. With the setting "
        f"inherit_priority, a job of {holder.type} starts with the highest priority that waits "
        "for it.",
    )


def _tenants(view: View, job: Job) -> Advice | None:
    """Without tenants, each earlier job in another line goes first once it has become ready."""
    rules = view.catalog.rules(job.type, job.version)
    if rules.tenant:
        return None
    holders = [
        holder
        for holder in (*_holders(view, job, "active"), *_holders(view, job, "ready"))
        if holder.sort_rank == job.sort_rank
    ]
    locks = view.locks({key for holder in holders for key in holder.digests()[:_OBJECTS_EACH]})
    longest = heapq.nlargest(_LINES, locks, key=lambda key: locks[key].waiting)
    lines = [view.reader.line(key, 0, _WAITERS_EACH) for key in longest if locks[key].waiting]
    earlier = {waiter.job_id for line in lines for waiter in line if waiter.turn < job.turn}
    if len(earlier) < BACKLOG:
        return None
    template = next((text for text in rules.objects if "{" in text and EACH not in text), None)
    example = f", such as {template!r}," if template else ""
    return Advice(
        "tenant",
        f"At least {counted(len(earlier), 'earlier job')} in other objects' lines can go before "
        f"it. With the setting tenant{example} new jobs of {job.type} take turns with such "
        "backlogs.",
    )


def _holders(view: View, job: Job, state: str) -> list[Job]:
    """Some other jobs of the job's type that hold all their locks."""
    return [other for other in view.oldest(Shelf(state, job.type), _HOLDERS) if other.id != job.id]
