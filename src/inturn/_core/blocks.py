"""The index that leads from an object to its old jobs, at the grain of blocks of consecutive ids.

A block's summary has a short hash of each object that any of its jobs has. It only tells a scan
which blocks it can skip, so a block without a summary is merely slower to look through.

A node sums up a block once admission has left it far behind, outside any round. The rare round that
admits a job so far back, or takes one there to or past admission on a command, marks its block as
stale. So a summary can lack only new jobs, and a scan for those uses none from the first one on.
"""

import struct
from collections.abc import Collection, Iterable
from typing import NamedTuple
from zlib import crc32

from inturn._core.job import Job

SIZE = 1024  # A block has this many ids. Stored summaries depend on it,
LAG = 65_536  # and on this, which is how far behind admission a block must be to have one.
ANY_OBJECT = "*"  # This stands in place of the hashes if some job's objects are not known.
_MOST_OBJECTS = 20_000


class Summary(NamedTuple):
    objects: str | None  # This is None while the block is stale.
    last_turn: int
    last_change: int | None  # This is None if a job has yet to end, and so may change again.
    changes: int = 0  # The block has been marked as stale this many times.

    @property
    def is_final(self) -> bool:
        """Whether summing the block up again would tell no more."""
        return self.objects is not None and self.last_change is not None


def block_of(job_id: int) -> int:
    return job_id // SIZE


def ids_in(block: int) -> range:
    return range(block * SIZE, (block + 1) * SIZE)


def summed_up_before(last_id: int) -> int:
    """Only the blocks below this one may have a summary when admission has reached that id."""
    return max(0, block_of(last_id - LAG))


def made_stale(admitted: Iterable[Job], commanded: Iterable[Job], last_id: int) -> set[int]:
    """The blocks whose summaries may be wrong now that a round has changed these jobs."""
    if not (before := summed_up_before(last_id) * SIZE):
        return set()
    # A retry revives a job that had ended, and the objects of one without a place may be unknown.
    placeless = (job for job in commanded if job.state in ("scheduled", "parked") or not job.turn)
    old = [job for job in (*admitted, *placeless) if job.id < before]
    return {block_of(job.id) for job in old if job.objects or not job.turn or job.state == "parked"}


def hashes(names: Collection[str] | None) -> str:
    """The text of a summary. That of one name is a part of that of any names with it."""
    if names is None or len(names) > _MOST_OBJECTS:
        return ANY_OBJECT
    return struct.pack(f"<{len(names)}I", *map(crc32, map(str.encode, names))).hex()
