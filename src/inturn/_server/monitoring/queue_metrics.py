"""Gauges of the whole queue, read from the database."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from inturn._core.errors import Error
from inturn._core.job import STATES
from inturn._inspect.line_causes import lines_by_cause
from inturn._inspect.status import AS_PARKED, Status, read_status
from inturn._server.cache import Cached
from inturn._stores.contract import Store

_FRESH_S = 5.0
# The wait is short, so that in an outage a scrape still delivers the node's own metrics.
_READ_TIMEOUT_S = 3.0


class _Reading(NamedTuple):
    status: Status
    lines: dict[str, list[int]]


class QueueMetrics(Collector):
    def __init__(self, store: Callable[[], Store]) -> None:
        self._reading = Cached(lambda: _read(store()), _FRESH_S)

    def describe(self) -> Iterator[Metric]:
        """Without this, registering the collector would read the database."""
        yield _readable(False)

    def collect(self) -> Iterator[Metric]:
        try:
            status, lines = self._reading.get().result(_READ_TIMEOUT_S)
        except (TimeoutError, Error):
            yield _readable(False)
            return
        yield _readable(True)
        yield from _by_type(status)
        longest = max((line.waiting for line in status.lines), default=0)
        yield _gauge("longest_line", "Jobs that wait for the busiest object.", longest)
        yield _by_cause(lines)
        yield _gauge("paused_objects", "Objects that are paused.", len(status.paused_objects))
        yield _gauge("nodes", "Live nodes.", len(status.nodes))


def _read(store: Store) -> _Reading:
    return _Reading(read_status(store, with_tenants=False), lines_by_cause(store))


def _readable(value: bool) -> Metric:
    return _gauge("readable", "1 if the other queue gauges could be read.", int(value))


def _by_cause(lines: dict[str, list[int]]) -> Metric:
    gauge = _gauge("line_jobs", "Jobs that wait in the longest lines.", None, "cause", "rank")
    for cause, lengths in lines.items():
        for rank, length in enumerate(lengths or [0], 1):
            gauge.add_metric([cause, str(rank)], length)
    return gauge


def _by_type(status: Status) -> Iterator[Metric]:
    counts: Counter[tuple[str, str]] = Counter()
    capped: set[tuple[str, str]] = set()
    oldest = _gauge("oldest_ready_seconds", "How long a job has waited for a worker.", None, "type")
    paused = _gauge("paused", "1 if the job type is paused.", None, "type")
    slots = _gauge("slots", "Slots of the live workers that take the job type.", None, "type")
    streams = [stream for node in status.nodes for stream in node.streams]
    for entry in status.types:
        # Undeclared types share one label, as a producer can invent any number of them.
        name = entry.type if entry.versions else ""
        for state in STATES:
            # One gauge has every job that waits for its type to be declared, for alerts to watch.
            label = "parked" if not name and state in AS_PARKED else state
            counts[name, state] += 0
            counts[name, label] += entry.counts.get(state, 0)
            if state in entry.capped:
                capped.add((name, label))
        if entry.versions:
            oldest.add_metric([name], (entry.oldest_ready_ms or 0) / 1000)
            paused.add_metric([name], entry.paused)
            slots.add_metric([name], sum(s.capacity for s in streams if name in s.types))
    jobs = _gauge("jobs", "Stored jobs, up to a cap.", None, "type", "state")
    caps = _gauge("jobs_capped", "1 where there are more jobs than counted.", None, "type", "state")
    for pair, count in counts.items():
        jobs.add_metric(pair, count)
        if pair in capped:
            caps.add_metric(pair, 1)
    yield from (jobs, caps, oldest, paused, slots)


def _gauge(name: str, meaning: str, value: float | None, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"inturn_queue_{name}", meaning, value, labels or None)
