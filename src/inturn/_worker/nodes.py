"""The nodes of an App's running workers, for whoever reports on them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inturn._node.node import Node


class RunningNodes:
    def __init__(self) -> None:
        self.nodes: tuple[Node, ...] = ()
        self._watchers: list[Callable[[Node], None]] = []
        self._lock = threading.Lock()

    def watch(self, watcher: Callable[["Node"], None]) -> None:
        """Call `watcher` with each node that runs now, and with each later one as it starts."""
        with self._lock:
            self._watchers.append(watcher)
            for node in self.nodes:
                watcher(node)

    @contextmanager
    def including(self, node: "Node") -> Iterator[None]:
        with self._lock:
            self.nodes += (node,)
            for watcher in self._watchers:
                watcher(node)
        try:
            yield
        finally:
            with self._lock:
                self.nodes = tuple(each for each in self.nodes if each is not node)
