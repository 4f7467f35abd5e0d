"""One process's metrics, in Prometheus's text format."""

from collections.abc import Iterable
from contextvars import ContextVar

from prometheus_client import REGISTRY, CollectorRegistry, generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from inturn._node.node import Node
from inturn._server.monitoring.node_metrics import NodeMetrics
from inturn._server.monitoring.queue_metrics import QueueMetrics

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_rendering = ContextVar("inturn_rendering_metrics", default=False)


class Metrics:
    def __init__(self, node: Node, *, of_queue: bool = True) -> None:
        self._registry = CollectorRegistry()
        own = NodeMetrics(lambda: [node])
        own.follow(node)
        self._registry.register(own)
        if of_queue:
            self._registry.register(QueueMetrics(lambda: node.store))

    def render(self) -> bytes:
        """Include the default registry, which has the process's metrics and the handlers' own."""
        token = _rendering.set(True)
        try:
            return generate_latest(self._registry) + generate_latest(REGISTRY)
        finally:
            _rendering.reset(token)


def unless_served(collector: Collector) -> Iterable[Metric]:
    """Collect for an application's registry, but not for a page that has these metrics already."""
    return () if _rendering.get() else collector.collect()
