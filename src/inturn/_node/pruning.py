"""Deletes what has been kept long enough, in small transactions."""

import heapq
import time
from collections.abc import Callable, Iterator
from functools import partial

from inturn._core.job import FINAL, IN_LINE
from inturn._core.limits import MAX_ID
from inturn._node.admin import administer
from inturn._stores.contract import AdminTx, Pruner, Reader, Store
from inturn._stores.records import Mark, Shelf

BATCH = 500
PASS_S = 30.0  # This is the pause after a pass.
_RATE_KEEP_MS = 60_000
_FEW_VERSIONS = 10
_MOST_NEEDED = 100_000  # A pass looks again at this many of the jobs that others depend on.
_REST_IN_VAIN = 50  # A node reads jobs that must be kept for about one part in this of its time.


class Pruning:
    """A node's passes, one step at a time.

    Old jobs that others depend on are read in vain by every thorough pass, perhaps for weeks. So
    the longer that takes, the more of the passes stop at them.
    """

    def __init__(self, store: Store, clock: Callable[[], float] = time.monotonic) -> None:
        self._store, self._clock = store, clock
        self._steps: Iterator[int] | None = None
        self._is_thorough = False
        self._thorough_at = clock()

    def step(self) -> float:
        """Returns the seconds to pause."""
        started = self._clock()
        # A pass that raises is over, so it is kept only once its step has succeeded.
        steps, self._steps = self._steps, None
        if steps is None:
            self._is_thorough = self._thorough_at <= started
            self._thorough_at = max(self._thorough_at, started)
            steps = prune(self._store, thorough=self._is_thorough)
        if (deleted := next(steps, None)) is None:
            return PASS_S
        self._steps, took_s = steps, self._clock() - started
        if self._is_thorough and not deleted:
            self._thorough_at += _REST_IN_VAIN * took_s
        return took_s  # Half of the time is left to the rounds.

    def end(self) -> None:
        self._steps = None


def prune(store: Store, *, thorough: bool = True) -> Iterator[int]:
    """Yield the size of each batch after its commit, so that the caller can pause or stop.

    Unless it is `thorough`, it does not look behind a batch of jobs that must all be kept.
    """
    yield from _forget_versions(store)
    with store.pruner() as pruner:
        now, catalog = pruner.reader.control().now, pruner.reader.catalog()
        cutoffs = {
            Shelf(state, job_type): now - catalog.rules(job_type).keep_ms(state)
            for state in sorted(FINAL)
            for job_type in pruner.reader.types_in(state)
            if job_type not in catalog.partly_unknown  # A later release may keep them longer.
        }
        yield from _prune_jobs(pruner, cutoffs, thorough=thorough)
        for job_type in sorted(catalog.declared.keys() - catalog.partly_unknown):
            # A key outlasts its window by as long as a duplicate is kept, which needs its outcome.
            rules = catalog.rules(job_type)
            cutoff = now - rules.keep_dedupe_keys_ms - rules.keep_ms("duplicate")
            while deleted := pruner.delete_dedupe_keys(job_type, cutoff, BATCH):
                yield deleted
        while deleted := pruner.delete_stray_progress(BATCH):
            yield deleted
        while deleted := pruner.delete_object_rates(now - _RATE_KEEP_MS, BATCH):
            yield deleted
        while not catalog.inheriting and (deleted := pruner.delete_ranks(BATCH)):
            yield deleted


def _prune_jobs(pruner: Pruner, cutoffs: dict[Shelf, int], *, thorough: bool) -> Iterator[int]:
    """A job stays for as long as one that depends on it does, so a chain goes from its end."""
    needed: list[tuple[int, tuple[str, int]]] = []  # This is a heap of the highest ids.
    total = 0
    for shelf, cutoff in cutoffs.items():
        while deleted := pruner.delete_jobs(shelf, cutoff, BATCH):
            total += deleted
            yield deleted
            if deleted < BATCH // 2:  # They are all gone, or the oldest are needed.
                break
        before, rule = Mark(cutoff, MAX_ID), (shelf.state, cutoff)
        while marks := pruner.reader.newest(shelf, before, BATCH):
            ids, before = [mark.id for mark in marks], marks[-1]
            gone = pruner.delete_ended(dict.fromkeys(ids, rule))
            total += len(gone)
            for job_id in set(ids).difference(gone):
                push = heapq.heappush if len(needed) < _MOST_NEEDED else heapq.heappushpop
                push(needed, (job_id, rule))
            yield len(gone)
            if not (gone or thorough):
                break
    needed.sort(reverse=True)
    for start in range(0, len(needed) if total else 0, BATCH):
        yield len(pruner.delete_ended(dict(needed[start : start + BATCH])))


def _forget_versions(store: Store) -> Iterator[int]:
    """Forget each version that nobody has declared, once no job in line has it."""

    def unused(reader: Reader, job_type: str, versions: set[int]) -> set[int]:
        if len(versions) > _FEW_VERSIONS:
            return versions - reader.versions_in_line(job_type)
        return {v for v in versions if reader.find_job(sorted(IN_LINE), (job_type, v)) is None}

    def forget(job_type: str, versions: set[int], tx: AdminTx) -> None:
        # Only the admission lock keeps a job of such a version from joining a line meanwhile.
        tx.forget_versions(job_type, unused(tx.reader, job_type, versions))

    with store.read() as reader:
        catalog = reader.catalog()
        undeclared = {
            t: v.difference(catalog.declared.get(t, ())) for t, v in catalog.versions.items()
        }
        found = {name: unused(reader, name, versions) for name, versions in undeclared.items()}
    for job_type, versions in found.items():
        if versions:
            administer(store, partial(forget, job_type, versions))
            yield len(versions)
