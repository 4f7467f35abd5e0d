"""The workloads, the contenders with their settings, and inturn's targets."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

# A result counts each of these, and a correct queue has none.
FAULTS = ("lost", "duplicates", "order_violations", "overlaps")


@dataclass(frozen=True)
class Metric:
    key: str
    label: str
    target: float | None = None  # inturn's figure over the best peer's
    lower_is_better: bool = False


@dataclass(frozen=True)
class Workload:
    name: str
    metrics: tuple[Metric, ...]
    needs_keys: bool = False
    needs_worker: bool = True  # more than a notification
    with_peers: bool = True
    by_default: bool = True
    repeated: bool = True
    cap_s: float | None = None  # for every contender, slow or not


@dataclass(frozen=True)
class Contender:
    name: str
    adapter: str  # a module in adapters/, or a file in node/
    settings: Mapping[str, str] = field(default_factory=dict)
    settings_in: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by workload
    contends_in: tuple[str, ...] = ()  # elsewhere it is far behind: one run, with a short cap
    skips: tuple[str, ...] = ()  # too slow for the short cap: only with --thorough
    has_keys: bool = True
    is_queue: bool = True
    by_default: bool = True
    database: str = "postgresql"

    @property
    def is_inturn(self) -> bool:
        return self.adapter == "inturn"

    @property
    def is_peer(self) -> bool:
        return self.is_queue and not self.is_inturn

    @property
    def is_node(self) -> bool:
        return self.adapter.endswith(".mjs")

    def can_run(self, workload: Workload) -> bool:
        return (
            (self.has_keys or not workload.needs_keys)
            and (self.is_queue or not workload.needs_worker)
            and (self.is_inturn or workload.with_peers)
        )

    def settings_for(self, workload: Workload) -> dict[str, str]:
        return {**self.settings, **self.settings_in.get(workload.name, {})}


WORKLOADS = (
    Workload("drain", (Metric("jobs_per_s", "jobs/s", target=1.4),)),
    Workload("keyed", (Metric("jobs_per_s", "jobs/s", target=1.4),), needs_keys=True),
    Workload("keyed-bulk", (Metric("jobs_per_s", "jobs/s"),), needs_keys=True, repeated=False),
    Workload(
        "latency",
        (
            Metric("p50_ms", "median ms", target=0.8, lower_is_better=True),
            Metric("p95_ms", "p95 ms", lower_is_better=True),
        ),
        needs_worker=False,
    ),
    Workload(
        "enqueue",
        (Metric("single_per_s", "single/s", target=1), Metric("bulk_per_s", "bulk/s", target=2)),
        needs_worker=False,
    ),
    Workload("hot", (Metric("jobs_per_s", "jobs/s"),), needs_keys=True, by_default=False),
    Workload(
        "crash",
        (Metric("seconds", "seconds", lower_is_better=True),),
        by_default=False,
        repeated=False,
        cap_s=70,
    ),
)

_ALL = tuple(workload.name for workload in WORKLOADS)
_TUNED = {"concurrency": os.environ.get("INTURN_BENCH_CONCURRENCY", "1000")}
_FAST_POLL = {"mode": "fastpoll"}

CONTENDERS = (
    Contender("inturn", "inturn", _TUNED, contends_in=_ALL),
    Contender("inturn-default", "inturn"),
    Contender("inturn-sqlite", "inturn", _TUNED, {}, _ALL, by_default=False, database="sqlite"),
    Contender("inturn-mysql", "inturn", _TUNED, {}, _ALL, by_default=False, database="mysql"),
    Contender(
        "graphile",
        "graphile.mjs",
        {"mode": "batched"},
        {"keyed": _FAST_POLL, "keyed-bulk": _FAST_POLL, "hot": _FAST_POLL},
        contends_in=_ALL,
    ),
    Contender(
        "pgqueuer",
        "pgqueuer",
        {"batch": "1000"},
        contends_in=("drain", "latency", "enqueue"),
        skips=("keyed", "keyed-bulk", "hot"),
    ),
    Contender("pg-boss", "pgboss.mjs", {"batch": "500", "concurrency": "2"}),
    Contender("procrastinate", "procrastinate", {"concurrency": "24"}, skips=("keyed-bulk",)),
    Contender("oban", "oban", {"concurrency": "500"}, has_keys=False),
    Contender("floor", "floor", has_keys=False, is_queue=False),
)
