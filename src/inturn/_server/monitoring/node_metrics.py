"""The metrics of what a process's nodes have done, which every round updates."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from prometheus_client import Counter, Histogram
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from inturn._core.catalog import Catalog
from inturn._core.reports import Kind
from inturn._node.node import Node
from inturn._node.status import RoundSummary
from inturn._node.streams import Activation
from inturn._server.monitoring.health import why_not_ready

OUTCOMES = ("completed", "retried", "failed", "cancelled", "yielded", "lost")
_BOUNDS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600)
_SIZES = (1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000)


class NodeMetrics(Collector):
    """Counters and histograms are the library's own, so they work in its multiprocess mode too."""

    def __init__(self, running: Callable[[], Sequence[Node]]) -> None:
        self._running = running
        self._lock = threading.Lock()  # It keeps a scrape from seeing half of a round.
        self._catalog: Catalog | None = None
        self._started = _counter("started", "Jobs that this node pushed to workers.", "type")
        self._ended = _counter("ended", "Attempts whose end this node recorded.", "type", "outcome")
        self._waits = _histogram("wait", "From when a job was due to its first start.", "type")
        self._runs = _histogram("run", "From an attempt's start to its recorded end.", "type")
        self._rounds = _histogram("round", "How long rounds took.")
        self._batches = Histogram(
            "inturn_batch_jobs", "Jobs in each batch.", ["type"], buckets=_SIZES, registry=None
        )
        # Looking up a label costs nearly as much as an observation, so each is looked up once.
        self._waits_of, self._runs_of = cache(self._waits.labels), cache(self._runs.labels)
        self._counters_of = cache(self._new_counters)

    def follow(self, node: Node) -> None:
        node.observe(partial(self._observe, node))

    def _new_counters(self, job_type: str) -> dict[str, Counter]:
        """They all begin at zero, or increase() would miss each type's first failure."""
        ended = {outcome: self._ended.labels(job_type, outcome) for outcome in OUTCOMES}
        return {"started": self._started.labels(job_type), **ended}

    def _observe(self, node: Node, summary: RoundSummary) -> None:
        now = summary.now
        counts: defaultdict[tuple[str, str], int] = defaultdict(int)
        with self._lock:
            if (catalog := node.status.catalog) is not self._catalog:
                self._catalog = catalog
                for name in catalog.declared:
                    self._counters_of(name)
            self._rounds.observe(summary.seconds)
            for end in summary.ended:
                job = end.job
                outcome = end.state if end.state == "completed" else _outcome(end.kind, end.state)
                counts[job.type, outcome] += 1
                # A job that this same round started again has lost its earlier start.
                if job.started_at and job.state != "active":
                    self._runs_of(job.type).observe(max(0, now - job.started_at) / 1000)
            for first in summary.pushed:
                if first.others is not None:
                    self._batches.labels(first.type).observe(1 + len(first.others))
                for started in first.members:
                    counts[started.type, "started"] += 1
                    if started.number == 1:
                        self._waits_of(started.type).observe(_wait_ms(started, now) / 1000)
            for (name, event), count in counts.items():
                self._counters_of(name)[event].inc(count)

    def collect(self) -> Iterator[Metric]:
        kept = self._started, self._ended, self._waits, self._runs, self._rounds, self._batches
        with self._lock:
            families = [family for each in kept for family in each.collect()]
        for family in families:  # The library adds a series for the time of creation.
            family.samples = [s for s in family.samples if not s.name.endswith("_created")]
        yield from families
        yield from _gauges(self._running())


def _gauges(nodes: Sequence[Node]) -> Iterator[Metric]:
    streams = [stream for node in nodes for stream in node.status.streams]
    slots = {id(stream.capacity): stream.capacity for stream in streams}.values()
    ready = min((int(why_not_ready(node) is None) for node in nodes), default=None)
    age_s = time.monotonic() - min((node.status.round_at for node in nodes), default=-math.inf)
    for name, meaning, value in (
        ("ready", "1 if /readyz passes.", ready),
        ("streams", "Open streams and long polls.", len(streams)),
        ("slots", "Jobs that those can hold at once.", sum(slot.size for slot in slots)),
        ("slots_used", "Jobs that they hold.", sum(min(s.used, s.size) for s in slots)),
        (
            "round_age_seconds",
            "Since a round last committed.",
            None if age_s == math.inf else age_s,
        ),
    ):
        yield GaugeMetricFamily(f"inturn_node_{name}", meaning, value)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"inturn_attempts_{name}", meaning, labels, registry=None)


def _histogram(name: str, meaning: str, *labels: str) -> Histogram:
    return Histogram(f"inturn_{name}_seconds", meaning, labels, buckets=_BOUNDS_S, registry=None)


def _outcome(kind: Kind, state: str) -> str:
    if state in ("failed", "held"):
        return "failed"
    if state == "cancelled":
        return state
    return {Kind.YIELD: "yielded", Kind.LOSE: "lost"}.get(kind, "retried")


def _wait_ms(job: Activation, now: int) -> int:
    envelope, wait_ms = job.envelope, job.waited_ms
    if envelope.run_at is not None or envelope.delay_ms:
        wait_ms = min(wait_ms, now - envelope.due_at(now - wait_ms))
    return max(0, wait_ms)
