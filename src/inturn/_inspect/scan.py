"""Goes through the jobs from the newest, in short steps, for those that pass a sieve.

Each step is a transaction of its own, so a scan holds nothing open however long it takes.
"""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Literal

import msgspec
from msgspec.structs import replace

from inturn._core import payload_text
from inturn._core.blocks import Summary, block_of, ids_in
from inturn._core.budget import FULL, count_fitting
from inturn._core.catalog import tenant_key
from inturn._core.error_kinds import kind_of, masked
from inturn._core.job import IN_LINE, Job
from inturn._core.limits import MAX_ID
from inturn._core.templates import digest
from inturn._inspect.groups import member_ids
from inturn._inspect.view import NEW_JOBS, View, look
from inturn._stores.contract import ReadOnlyStore
from inturn._stores.records import Band, Shelf, Sieve

FIRST_STEP, LONGEST_STEP = 2000, 32_000  # A step looks at this many ids.
_STEP_S = 0.05
MOST_READ = 2000  # A step ends early once the database has found this many jobs.
# Finding a job through an index costs as much as scanning this many, and takes memory.
INDEX_COST, _MOST_INDEXED = 8, 200_000
# While jobs are running, a search pauses so that it looks at no more than this many in a second.
# Whatever its speed, a pause is between these multiples of the step before it.
_SEARCHED_PER_S, _PAUSES = 135_000, (0.25, 12)
_CLOCK_SLACK_MS = 60_000  # A job with a higher id was not inserted longer than this before another.


class Looked(msgspec.Struct):
    """How far a scan has come."""

    share: float  # It has passed this share of the ids, from 0 to 1.
    back_to: int  # It has looked at the jobs that were created after this time.


class Scan:
    def __init__(self, store: ReadOnlyStore, sieve: Sieve, before: int = MAX_ID) -> None:
        self._store, self._sieve = store, sieve
        self.before = before  # Every job from this id up has been looked at.
        self.done = not sieve.states
        self._size, self._steps = FIRST_STEP, 0
        self._indexed: list[int] | None = None  # Only these ids, in order, can pass.
        self._blocks: dict[int, Summary] = {}  # These say where the wanted object is not.

    def __iter__(self) -> Iterator[Job]:
        while not self.done:
            yield from self.next_jobs()

    def among(self, ids: Collection[int]) -> Iterator[Job]:
        """Scan to the end for the jobs with these ids, and pass over those between them."""
        wanted = set(ids)
        self._indexed = ordered = sorted(wanted)
        while not self.done and (left := bisect_left(ordered, self.before)):
            self.before = ordered[left - 1] + 1
            # A step in a group goes over its other members too.
            yield from (job for job in self.next_jobs() if job.id in wanted)

    def next_jobs(self, limit: int = MOST_READ) -> list[Job]:
        """Take a step. Each job is sure to have only its id, state, turn and `changed_at`."""
        with self._step() as (view, ids):
            return self._read(view, ids, min(limit, MOST_READ), only_doubtful=False) if ids else []

    def next_counts(self) -> Counter[str]:
        """Take a step, and count its jobs by state. The database does that where it can."""
        if self._sieve.search is not None or self._sieve.error_kind is not None:
            return Counter(job.state for job in self.next_jobs())
        with self._step() as (view, ids):
            counts, doubtful = view.reader.count_sifted(self._sieve, ids) if ids else (Counter(), 0)
            if doubtful:
                lowest = self.before
                jobs = self._read(view, ids, MOST_READ, only_doubtful=True)
                if self.before > lowest:  # The step has ended early, so the count went too far.
                    counts, _ = view.reader.count_sifted(
                        self._sieve, ids[bisect_left(ids, self.before) :]
                    )
                counts.update(job.state for job in jobs)
            return counts

    def highest(
        self, column: Literal["turn", "changed_at"], below: tuple[int, int], size: int
    ) -> list[tuple[int, int]]:
        """Scan to the end for the highest pairs of the column's value, if above 0, and the id."""
        best: list[tuple[int, int]] = []
        while not self.done:
            # Later jobs have higher values as a rule, so the database soon finds no more.
            lowest = best[-1][0] if len(best) == size else 1
            self._sieve = replace(self._sieve, band=Band(column, lowest, below[0]))
            pairs = ((getattr(job, column), job.id) for job in self.next_jobs())
            best = sorted([*best, *(pair for pair in pairs if pair < below)], reverse=True)[:size]
        return best

    def looked(self) -> Looked | None:
        """This is None at the end."""
        if self.done:
            return None
        with look(self._store) as view:
            first, last = view.reader.id_range()
            reached = view.jobs(view.reader.last_ids(self.before, 1))
        share = (last + 1 - self.before) / (last + 1 - first)
        back_to = next((job.created_at for job in reached.values()), 0)
        return Looked(round(min(1.0, max(0.0, share)), 4), back_to)

    @contextmanager
    def _step(self) -> Iterator[tuple[View, Sequence[int]]]:
        """Choose the next ids, in order, and move past them. The block may move back."""
        with look(self._store) as view:
            if not self._steps and self._sieve.object is not None and self._indexed is None:
                self._narrow_to(view, self._sieve.object)
            # Most scans end within their first step, and so are spared a look at the indexes.
            if self._steps == 1 and self._sieve.group is None and self._indexed is None:
                self._indexed = self._ids_by_index(view)
            self._steps += 1
            started, ids = time.monotonic(), self._next_ids(view)
            if ids:
                self.before = ids[0]
            yield view, ids
            took_s = time.monotonic() - started
            self.done = not ids or not view.reader.last_ids(self.before, 1)
            yields = self._sieve.search is not None and not self.done and _is_busy(view)
        if took_s > 2 * _STEP_S:
            self._size = max(1, self._size // 2)
        elif took_s < _STEP_S:
            self._size = min(LONGEST_STEP, self._size * 2)
        if yields:
            least, most = (took_s * times for times in _PAUSES)
            passed = len(ids) - bisect_left(ids, self.before)
            time.sleep(min(most, max(least, passed / _SEARCHED_PER_S - took_s)))

    def _next_ids(self, view: View) -> Sequence[int]:
        sieve, some = self._sieve, min(self._size, MOST_READ)
        if sieve.group is not None:
            members = member_ids(view.reader, sieve.group, self.before, sieve.states)
            return sorted(islice(members, some))
        if self._indexed is not None:
            end = bisect_left(self._indexed, self.before)
            return self._indexed[max(0, end - some) : end]
        while last_ids := view.reader.last_ids(self.before, 1):
            last, block = last_ids[0], block_of(last_ids[0])
            if not self._skips(block):
                first = max(1, last + 1 - self._size)
                skipped = filter(self._skips, range(block - 1, block_of(first) - 1, -1))
                return range(next((ids_in(each).stop for each in skipped), first), last + 1)
            while self._skips(block - 1):
                block -= 1
            self.before = ids_in(block).start
        return ()

    def _narrow_to(self, view: View, name: str) -> None:
        last = block_of(self.before)
        for first in view.reader.oldest([NEW_JOBS], 1)[NEW_JOBS]:
            if "new" in self._sieve.states:  # It may have committed late, or have a reused id.
                last = min(last, block_of(first.id) - 1)
            elif _ends_at(view, self._sieve, first.id):
                self.before = min(self.before, first.id)
        self._blocks = view.reader.blocks.for_object(name, last)

    def _skips(self, block: int) -> bool:
        summary, band = self._blocks.get(block), self._sieve.band
        if summary is None or not summary.objects:
            return summary is not None
        if band is None:
            return False
        highest = summary.last_turn if band.column == "turn" else summary.last_change
        return highest is not None and highest < band.lowest

    def _ids_by_index(self, view: View) -> list[int] | None:
        """The ids of all the jobs in the wanted states and of the wanted type, if they are few."""
        sieve, reader = self._sieve, view.reader
        # The summaries of blocks serve an object better than the largest shelves do.
        if "completed" in sieve.states and (self._blocks or sieve.type is None):
            return None
        left = min(_MOST_INDEXED, (self.before - reader.id_range()[0]) // INDEX_COST)
        ids, states = set[int](), sieve.states
        if sieve.object is not None and states & IN_LINE:
            key, states = digest(sieve.object), states - IN_LINE
            ids.update(lock.holder for lock in reader.locks([key]).values())
            ids.update(waiter.job_id for waiter in reader.line(key, 0, max(0, left) + 1))
            left -= len(ids)
        shelves = []
        for state in states:
            # A job that was never admitted is stored under the type ''.
            for name in reader.types_in(state) if sieve.type is None else ("", sieve.type):
                if left < 0:
                    return None
                if count := reader.count([Shelf(state, name)], left + 1)[Shelf(state, name)]:
                    shelves.append(Shelf(state, name))
                    left -= count
        if left < 0:
            return None
        ids.update(m.id for marks in reader.oldest(shelves, _MOST_INDEXED).values() for m in marks)
        return sorted(ids)

    def _read(
        self, view: View, ids: Sequence[int], limit: int, *, only_doubtful: bool
    ) -> list[Job]:
        found = view.reader.sift(self._sieve, ids, limit, only_doubtful=only_doubtful)
        if len(found) == limit:
            self.before = found[-1].job.id
        doubtful = [job for job, is_doubtful in found if is_doubtful]
        if (fitting := count_fitting(doubtful, FULL)) < len(doubtful):
            self.before = doubtful[fitting].id + 1
            del doubtful[fitting:]
        view.reader.load_objects(doubtful)
        view.reader.load_envelopes(doubtful)
        refused = {job.id for job in doubtful if not self._passes(view, job)}
        jobs = [job for job, _ in found if job.id >= self.before and job.id not in refused]
        kind = self._sieve.error_kind
        return [job for job in jobs if kind_of(*masked(job.error or "")) == kind] if kind else jobs

    def _passes(self, view: View, job: Job) -> bool:
        """Decide on a job about which the database is in doubt."""
        sieve = self._sieve
        if sieve.search is not None:
            payload = view.payload_of(job)
            if payload is None or not payload_text.contains(payload, sieve.search):
                return False
        if sieve.type is not None and view.filled(job).type != sieve.type:
            return False
        if sieve.object is not None and sieve.object not in view.filled(job).object_names():
            return False
        return sieve.tenant is None or view.tenant_key_of(job) == tenant_key(sieve.tenant)


def _ends_at(view: View, sieve: Sieve, first_id: int) -> bool:
    """Whether a sieve that lets no new job pass is sure to let none from the first new one on."""
    if not first_id > view.control.last_id > 0:
        return False
    if sieve.band is not None and sieve.band.column == "turn":
        return True
    # Only a cancel, and a retry after it, can have changed a job that admission has not reached.
    reader, states = view.reader, sieve.states & {"cancelled", "scheduled"}
    shelves = [Shelf(state, name) for state in states for name in reader.types_in(state)]
    latest = [mark.changed_at for shelf in shelves for mark in reader.newest(shelf, None, 1)]
    since = min((job.created_at for job in reader.jobs([first_id])), default=0) - _CLOCK_SLACK_MS
    return max(latest, default=0) < since


def _is_busy(view: View) -> bool:
    """Whether any worker has a job just now."""
    return bool(view.nodes) and any(view.reader.types_in("active"))
