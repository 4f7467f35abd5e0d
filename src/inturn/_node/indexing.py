"""Keeps the summaries of blocks, by which an object's old jobs are found, off the round's path."""

import time
from collections.abc import Callable

from inturn._core.blocks import block_of, ids_in, summed_up_before
from inturn._stores.contract import Pruner, Store

REVIEW_S = 600.0  # A node goes over all the blocks this often, for stale and empty ones.
BUSY_S, IDLE_S = 1.0, 10.0  # It looks for new blocks this often, while there are some or none.
_BLOCKS_AT_ONCE = 16
_PAUSES = 9  # After a step it pauses for this many times as long.


class Indexer:
    """A pass goes from the newest block down, to where the pass before it began or to the end."""

    def __init__(self, store: Store, clock: Callable[[], float] = time.monotonic) -> None:
        self._store, self._clock = store, clock
        self._review_at = clock()
        self._top = 0  # The latest pass began below this block.
        self._left = range(0)  # It has yet to look at these blocks.

    def step(self) -> float:
        """Returns the seconds to pause."""
        started = self._clock()
        with self._store.pruner() as pruner:
            if not self._left:
                top = summed_up_before(pruner.reader.control().last_id)
                reviews = started >= self._review_at
                self._left, self._top = range(0 if reviews else self._top, top), top
                if reviews:
                    self._review_at = started + REVIEW_S
                if not self._left:
                    return IDLE_S
            self._left = _index_last_of(pruner, self._left)
        return (self._clock() - started) * _PAUSES if self._left else BUSY_S


def _index_last_of(pruner: Pruner, blocks: range) -> range:
    """Bring the summaries of the last few blocks up to date, and return the others."""
    reader, used, before = pruner.reader, list[int](), blocks.stop
    while before > blocks.start and len(used) < _BLOCKS_AT_ONCE:
        last_ids = reader.last_ids(ids_in(before).start, 1)
        before = block_of(last_ids[0]) if last_ids else -1
        if before >= blocks.start:
            used.append(before)
    first = max(before, blocks.start)
    # These are read before the jobs are, so that a round that comes between is noticed.
    stored = reader.blocks.stored(first, blocks.stop)
    summaries = {}
    for block in used:
        if (old := stored.get(block)) is None or not old.is_final:
            summaries[block] = reader.blocks.sum_up(block)._replace(
                changes=old.changes if old else 0
            )
    if (empty := stored.keys() - used) or summaries:
        pruner.save_blocks(summaries, empty)
    return range(blocks.start, first)
