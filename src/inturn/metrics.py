"""Collectors for prometheus_client, to register in a program that serves its own metrics."""

from collections.abc import Iterable

try:
    from prometheus_client.core import Metric
    from prometheus_client.registry import Collector
except ImportError as error:
    raise ImportError(
        "inturn.metrics needs the extra 'metrics'. Install it with: pip install 'inturn[metrics]'"
    ) from error

from inturn._api.app import App
from inturn._api.registry import registry_of
from inturn._server.monitoring.metrics import unless_served
from inturn._server.monitoring.node_metrics import NodeMetrics
from inturn._server.monitoring.queue_metrics import QueueMetrics

__all__ = ["QueueCollector", "WorkerCollector"]


class WorkerCollector(Collector):
    """The metrics of the App's workers in this process, added up. It counts from now on."""

    def __init__(self, app: App) -> None:
        running = registry_of(app).running
        self._metrics = NodeMetrics(lambda: running.nodes)
        running.watch(self._metrics.follow)

    def describe(self) -> Iterable[Metric]:
        return self._metrics.collect()

    def collect(self) -> Iterable[Metric]:
        return unless_served(self._metrics)


class QueueCollector(Collector):
    """The gauges of the App's whole queue. A scrape reads them from the database."""

    def __init__(self, app: App) -> None:
        registry = registry_of(app)
        self._metrics = QueueMetrics(lambda: registry.store)

    def describe(self) -> Iterable[Metric]:
        return self._metrics.describe()

    def collect(self) -> Iterable[Metric]:
        return unless_served(self._metrics)
