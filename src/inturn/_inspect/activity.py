"""What all nodes have done lately, in steps of time.

Each row is counted once: a read adds what has ended since the last one, and then goes further
into the past as far as its budget allows. So its cost does not grow with the window. Only the
failed and held jobs are counted over and over, because a retry takes them away again.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import islice
from random import Random

import msgspec

from inturn._inspect.view import View, look
from inturn._stores.contract import ReadOnlyStore
from inturn._stores.records import Period, Shelf

STEPS = 60
LAG_MS = 1500  # A round stamps its jobs with the time up to this long before it commits them.
# One read counts at most this many newer and older rows for each series.
NEW_ROWS, OLD_ROWS = 400_000, 100_000
# After this long without a read, counting starts afresh, so that the newest steps come first.
_IDLE_MS = 120_000
_SAMPLE = 10  # This many jobs are sampled from each period.
_PERIODS_SAMPLED = 120  # One read samples at most this many periods.
_SAMPLES_KEPT = 400  # Each step keeps at most this many sampled waits.
# Only this many types are read in each state, as a faulty producer can invent any number.
_MAX_TYPES = 500

Source = Shelf | None  # None stands for the attempts that failed or were lost.
_ATTEMPTS: Source = None


class Step(msgspec.Struct):
    start: int
    span_ms: int  # This is shorter in the last step, which is still going on.
    completed: int
    failed_attempts: int  # Lost leases are counted here too.
    failed_jobs: int  # These are still failed or held.
    partial: bool  # If this is set, the counts are lower bounds.
    # A wait lasts from when a job was due until its start. It is sampled from jobs that ran once.
    median_wait_ms: int | None
    longest_wait_ms: int | None


@dataclass
class _Tally:
    """Counts the rows of one source. It has all of them from `start` until before `end`."""

    start: int
    end: int
    counts: Counter[int] = field(default_factory=Counter)  # The keys are the numbers of the steps.


class Activity:
    """The activity within one window of time. Only one thread at a time may use it."""

    def __init__(self, store: ReadOnlyStore, window_s: int) -> None:
        self._store, self._step_ms = store, window_s * 1000 // STEPS
        self._rng = Random()
        self._read_until = 0
        self._tallies: dict[Source, _Tally] = {}
        self._recount: dict[Source, _Tally] = {}  # These replace the others once they are whole.
        # For each step, this has the sampled waits, each with the number of jobs that it stands
        # for.
        self._waits: defaultdict[int, list[tuple[int, float]]] = defaultdict(list)

    def read(self) -> list[Step]:
        with look(self._store) as view:
            end = view.now - LAG_MS
            first = (end - 1) // self._step_ms - STEPS + 1
            start = first * self._step_ms
            if not 0 <= end - self._read_until < _IDLE_MS:
                self._tallies.clear()
                self._recount.clear()
                self._waits.clear()
            self._read_until = 0  # If this read fails, the next one starts afresh.
            for step in [step for step in self._waits if step < first]:
                del self._waits[step]
            failed, completed = _sources(view, "failed", "held"), _sources(view, "completed")
            self._count(view, self._tallies, [_ATTEMPTS], start, end)
            self._count_again(view, failed, start, end)
            self._sample(view, self._count(view, self._tallies, completed, start, end))
        self._read_until = end
        return self._steps({_ATTEMPTS, *failed, *completed}, first, end)

    def _count_again(self, view: View, sources: list[Source], start: int, end: int) -> None:
        self._count(view, self._recount, sources, start, end)
        if any(self._recount[s].start > start or self._recount[s].end < end for s in sources):
            self._count(view, self._tallies, sources, start, end)
            return
        kept = {s: tally for s, tally in self._tallies.items() if not s or s.state == "completed"}
        self._tallies, self._recount = kept | {s: self._recount[s] for s in sources}, {}

    def _count(
        self, view: View, tallies: dict[Source, _Tally], sources: list[Source], start: int, end: int
    ) -> list[tuple[Source, Period]]:
        found = []
        new_rows, old_rows = NEW_ROWS, OLD_ROWS
        for source in sources:
            tallies.setdefault(source, _Tally(end, end))
        # Each gets an even share of what is left, so the quiet ones go first.
        for index, source in enumerate(sorted(sources, key=lambda s: tallies[s].counts.total())):
            tally, left = tallies[source], len(sources) - index
            new, tally.end = self._walk(
                view, source, tally.end, end, new_rows // left, forward=True
            )
            old, tally.start = self._walk(
                view, source, start, tally.start, old_rows // left, forward=False
            )
            new_rows -= sum(period.rows for period in new)
            old_rows -= sum(period.rows for period in old)
            for period in (*new, *old):
                tally.counts[period.first // self._step_ms] += period.rows
                found.append((source, period))
        return found

    def _walk(
        self, view: View, source: Source, start: int, end: int, most: int, *, forward: bool
    ) -> tuple[list[Period], int]:
        """Read up to `most` rows from one end of the span, and say how far in time that got."""
        if start >= end or most <= 0:
            return [], start if forward else end

        def read(start: int, end: int, most: int) -> list[Period]:
            return view.reader.periods(
                source, start, end, step_ms=self._step_ms, limit=most, forward=forward
            )

        found = read(start, end, most)
        if sum(period.rows for period in found) < most:
            return found, end if forward else start
        # The limit may have cut through the rows of one millisecond.
        cut = (max if forward else min)(found, key=lambda period: period.first)
        found.remove(cut)
        found += read(cut.first, cut.last + 1, cut.rows + NEW_ROWS)
        return found, cut.last + 1 if forward else cut.first

    def _sample(self, view: View, counted: list[tuple[Source, Period]]) -> None:
        # Every step gets its largest period sampled before any step gets its second.
        ranked, seen = [], Counter[int]()
        for source, period in sorted(counted, key=lambda pair: -pair[1].rows):
            seen[step := period.first // self._step_ms] += 1
            if source:
                ranked.append((seen[step], step, source, period))
        chosen = sorted(ranked)[:_PERIODS_SAMPLED]
        spans = [
            (shelf, first if rows <= _SAMPLE else self._rng.randint(first, last), last)
            for _, _, shelf, (rows, first, last) in chosen
        ]
        samples = view.reader.samples(spans, _SAMPLE)
        jobs = view.jobs([job_id for ids in samples for job_id in ids])
        for (_, step, _, period), ids in zip(chosen, samples, strict=True):
            waits = self._waits[step]
            for job in (jobs[job_id] for job_id in ids):
                # A large envelope has not been loaded, and is not worth a read of its own.
                envelope = job.envelope and view.envelope_of(job)
                # A retry by hand starts the attempts afresh, but not the activations.
                if job.activation == 1 and job.started_at:
                    due_at = envelope.due_at(job.created_at) if envelope else 0
                    wait_ms = max(0, job.started_at - max(job.created_at, due_at))
                    waits.append((wait_ms, period.rows / len(ids)))
            if len(waits) > _SAMPLES_KEPT:
                waits[:] = [(wait_ms, 2 * weight) for wait_ms, weight in waits[::2]]

    def _steps(self, current: set[Source], first: int, end: int) -> list[Step]:
        totals: defaultdict[str, Counter[int]] = defaultdict(Counter)
        whole_from, whole_until = 0, end
        for source, tally in list(self._tallies.items()):
            tally.counts = Counter({s: rows for s, rows in tally.counts.items() if s >= first})
            totals[source.state if source else "attempts"].update(tally.counts)
            if source in current:
                whole_from, whole_until = max(whole_from, tally.start), min(whole_until, tally.end)
            elif not tally.counts:
                del self._tallies[source]
        steps = []
        for step in range(first, first + STEPS):
            start, waits = step * self._step_ms, sorted(self._waits.get(step, ()))
            until = min(start + self._step_ms, end)
            steps.append(
                Step(
                    start=start,
                    span_ms=until - start,
                    completed=totals["completed"][step],
                    failed_attempts=totals["attempts"][step],
                    failed_jobs=totals["failed"][step] + totals["held"][step],
                    partial=start < whole_from or until > whole_until,
                    median_wait_ms=_median(waits),
                    longest_wait_ms=waits[-1][0] if waits else None,
                )
            )
        return steps


def _sources(view: View, *states: str) -> list[Source]:
    return [Shelf(s, name) for s in states for name in islice(view.reader.types_in(s), _MAX_TYPES)]


def _median(weighted: list[tuple[int, float]]) -> int | None:
    left = sum(weight for _, weight in weighted) / 2
    for value, weight in weighted:
        if (left := left - weight) <= 0:
            return value
    return None
