"""A simulated process: the real engine, heartbeat and patrol, with workers that the seed plays."""

from contextlib import suppress
from random import Random

from inturn._core.dispatch import Capacity
from inturn._core.errors import DatabaseError, DatabaseUnavailable
from inturn._core.reports import Kind, Outcome
from inturn._node.engine import Engine
from inturn._node.heartbeat import Heartbeat
from inturn._node.patrol import Patrol
from inturn._node.progress import ProgressWriter
from inturn._node.streams import Stream
from tests.simulation.promises import require
from tests.simulation.store import SimulatedStore

LEASE_S = 3
REMOTE_LEASE_MS = 2500
BATCH_SIZE = 5


class Worker(Stream):
    """A local one dies and freezes with its node. A remote one reports to any node."""

    def __init__(self, node, types, size, *, remote=False, once=None):
        timeout_ms = REMOTE_LEASE_MS if remote else None
        super().__init__(dict.fromkeys(types), Capacity(size), "simulated", timeout_ms, once)
        if not remote or node.world.rng.random() < 0.7:  # The others take such jobs one by one.
            self.batch_sizes = {
                (name, 1): 3 if remote else BATCH_SIZE for name in types if "batch" in name
            }
        self.node, self.remote = node, remote
        self.broken = self.closed = False

    def push(self, jobs):
        # The engine takes any exception for a failed push, so the checks come after the step.
        self.closed = self.broken or self.once is not None
        if self.broken:
            self.node.world.promises.seen["failed push"] += 1
            raise ConnectionError("The worker is gone.")
        self.node.pushed += [(self, job) for job in jobs]


class Node:
    def __init__(self, world, node_id, types):
        self.world, self.id, self.types = world, node_id, types
        database, rng = world.database, world.rng
        self.store = SimulatedStore(database, contended=True)
        self.engine = Engine(self.store, node_id, Random(rng.random()), database.seconds)
        self.heartbeat = Heartbeat(
            SimulatedStore(database), self.engine, f"node-{node_id}", LEASE_S, database.seconds
        )
        self.engine.inbox.hears_hints = world.has_hints
        self.patrol = Patrol(
            SimulatedStore(database, contended=True), self.engine, database.seconds
        )
        self.scheduler = SimulatedStore(database, contended=True)
        self.writer = SimulatedStore(database)
        self.progress = ProgressWriter(self.writer)
        self.beat_at = self.tick_at = self.frozen_until = 0
        self.alive, self.was_frozen = True, False
        self.pushed, self.verdicts = [], []
        self.local = Worker(self, types, rng.randint(1, 4))
        self.engine.inbox.open(self.local)
        self.remote = None

    @property
    def awake(self):
        return self.alive and self.frozen_until <= self.world.database.now

    def beat(self):
        if self.beat_at <= self.world.database.now:
            with suppress(DatabaseUnavailable):
                self.heartbeat.beat()
                self.beat_at = self.world.database.now + self.heartbeat.interval_s * 1000

    def step(self):
        world, rng = self.world, self.world.rng
        if self.remote is None or self.remote.closed:
            types, once = rng.sample(self.types, 2), rng.choice([None, 1, 2])
            if world.progress.is_used:  # Otherwise few jobs would be run remotely.
                types = sorted(set(world.types))
            self.remote = Worker(self, types, rng.randint(1, 2), remote=True, once=once)
            self.engine.inbox.open(self.remote)
        with suppress(DatabaseError if world.promises.poisoned else DatabaseUnavailable):
            self.engine.step()
        for job, kind, verdict in self.verdicts:
            world.promises.check_verdict(job, verdict.outcome.name)
            if kind is Kind.EXTEND and verdict.outcome is Outcome.ACCEPTED:
                world.progress.extended(self, job)
        for worker, job in self.pushed:
            world.promises.check_push(job, worker.batch_size((job.type, job.version)))
            world.running.append((worker, job))
            world.note("push", self.id, job.id, job.number)
        if self.pushed:
            running = sum(worker is self.local for worker, _ in world.running)
            require(running <= self.local.capacity.size, "capacity", self.id, running)
        self.pushed, self.verdicts[:] = [], []
        if not world.database.down:
            with world.unless_poisoned():
                self.patrol.step()
        require(world.promises.was_edited or not self.engine.damaged.is_set(), "no false alarm")
