"""Whether workers have room for another job."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

from inturn._inspect.view import View
from inturn._stores.records import Shelf, StreamInfo

_MAX_JOBS = 10_000  # No more active jobs than this are read.


def all_busy(view: View, streams: Sequence[StreamInfo]) -> bool:
    """A node lists its slots only with each heartbeat, so the active jobs are counted too."""
    with_room = {stream.worker for stream in streams if stream.used < stream.capacity}
    slots: Counter[str] = Counter()
    types: defaultdict[str | None, set[str]] = defaultdict(set)
    for stream in streams:
        if stream.worker in with_room:
            slots[stream.worker] += stream.capacity
            types[stream.worker].update(stream.types)
    if not slots:
        return True
    taken = set().union(*types.values())
    shelves = [Shelf("active", name) for name in view.reader.types_in("active") if name in taken]
    ids = (m.id for marks in view.reader.oldest(shelves, _MAX_JOBS).values() for m in marks)
    jobs = view.jobs(islice(ids, _MAX_JOBS)).values()
    # The jobs of a batch share one slot.
    held = {(job.worker, job.batch or job.id) for job in jobs if job.type in types[job.worker]}
    used = Counter(worker for worker, _ in held)
    return all(used[worker] >= count for worker, count in slots.items())
