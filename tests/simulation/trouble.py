"""What can befall a thread beside a node's rounds, such as its scheduler."""

from contextlib import contextmanager
from dataclasses import dataclass

from inturn._core.errors import DatabaseUnavailable


@dataclass
class Trouble:
    planned: bool = False
    stalled: bool = False  # The world went on between the thread's first reads and its transaction.
    failed: bool = False
    commit: str | None = None  # This is "lost" or "unanswered", if such a commit was reached.


@contextmanager
def troubling(node, store, rng, *, may_stall=True):
    """The block may stall, lose its connection or its commit, and have the node die of that."""
    world, trouble = node.world, Trouble()
    fault = rng.choice(["stall", "stall", "break", "lost", "unanswered", *[None] * 7])

    def stall():
        trouble.stalled = True
        for _ in range(rng.randint(1, 10)):
            world.step(eagerness=0.2)

    if fault == "stall" and may_stall and not world.is_calm:
        store.before_begin = stall
    elif fault not in (None, "stall") and not world.is_calm:
        trouble.planned = True
        if fault == "break":
            store.statements_left = rng.randint(0, 8)
        else:
            store.next_commit = fault
    commit = store.next_commit
    try:
        yield trouble
    except DatabaseUnavailable:
        trouble.failed = True
    trouble.commit = None if store.next_commit else commit
    store.before_begin = store.statements_left = store.next_commit = None
    if trouble.commit and rng.random() < 0.2:
        world.note("crash", node.id)
        world.replace(node)
