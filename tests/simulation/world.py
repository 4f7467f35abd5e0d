"""Several nodes, producers, workers and an operator, all played from one seed.

`python -m tests.simulation.world SEED` replays a seed and prints what happened.
"""

import json
import logging
import sqlite3
import sys
from collections import Counter
from contextlib import nullcontext, suppress
from itertools import product
from random import Random

import msgspec

from inturn._core import hints
from inturn._core.errors import Conflict, DatabaseError
from inturn._core.reports import Kind, Part, Report
from inturn._service.repair import repair
from inturn._stores.sqlite.borrowed import DIALECT
from tests.simulation import policy
from tests.simulation.dependents import Dependents
from tests.simulation.forcing import Forcing
from tests.simulation.nodes import BATCH_SIZE, REMOTE_LEASE_MS, Node
from tests.simulation.progress import Progress
from tests.simulation.promises import FINAL, Order, Promises, require
from tests.simulation.schedules import Schedules
from tests.simulation.store import Database, SimulatedStore
from tests.support import operations
from tests.support.operations import declaration_of, limits_of

LIMITS = {
    "plain": {},
    "holding": {},
    "late": {},  # declared halfway through
    "few": {"max_active": 2},
    "paced": {"rate": "2/s"},
    "gentle": {"object_rate": "0.5/s"},
    "fair": {"tenant_max_active": 1},
    "inheriting": {},
    "batched": {},
    "filling batches": {},
    "capped batches": {"max_active": 2, "tenant_max_active": 1},
    "paced batches": {"rate": "3/s"},
    "impatient": {},
    "impatient batches": {},
    policy.ALERT: {},  # No producer enqueues these.
}
SETTINGS = {
    "holding": {"on_failure": "hold"},
    "fair": {"tenant": "{shop}"},
    "inheriting": {"inherit_priority": True},
    "batched": {"max_size": BATCH_SIZE},
    "filling batches": {
        "max_size": BATCH_SIZE,
        "max_wait": 0.8,
        "same_objects": True,
        "on_failure": "hold",
    },
    "capped batches": {"max_size": BATCH_SIZE, "max_wait": 0.3, "tenant": "{shop}"},
    "paced batches": {"max_size": BATCH_SIZE},
    "impatient batches": {"max_size": BATCH_SIZE},
}
TYPES = list(LIMITS)
WORDS = ["complete"] * 4 + ["commit", "commit", "fail", "fail", "yield", "other"]
NODES, JOBS, STEPS = 3, 36, 120
PATIENCE_MS = 300_000


class World:
    def __init__(self, seed):
        self.rng = rng = Random(seed)
        self.database = Database(rng)
        self.store = SimulatedStore(self.database)
        self.promises = Promises(self.database, LIMITS, self._may_be_taken_back)
        self.dependents = self.promises.dependents = Dependents(self.promises, seed)
        self.schedules = self.promises.schedules = Schedules(self, seed)
        self.progress = self.promises.progress = Progress(self, seed)
        self.forcing = self.promises.forcing = Forcing(self, seed)
        self.database.on_commit = self._committed
        self.trace = []
        self.running = []  # (worker, activation)
        self.reported = []  # activations, of which a report may arrive again
        self.effects = Counter()  # by job: writes committed together with its completion
        self.all_nodes, self.nodes = {}, []
        self.up_at, self.is_calm = 0, False
        self.declared = set()
        # Seeds differ in kind too: few or many objects, some types and faults left out.
        self.objects = [f"o{n}" for n in range(rng.choice([2, 5, 12]))]
        enqueued = [name for name in TYPES if name != policy.ALERT]
        self.types = rng.sample(enqueued, rng.randint(1, len(enqueued)))
        self.debouncing = rng.choice([0, 0.1, 0.5])
        if seed % 3 == 0:  # Only a long run of one type makes a batch.
            self.types += [rng.choice([name for name in TYPES if "batch" in name])] * 20
        self.hint_loss = rng.choice([0.1, 0.5, 1])
        self.database.contention = rng.choice([0, 0.2])
        faults = [self.crash, self.freeze, self.outage, self.break_connection, self.lose_commit]
        faults += [self.break_push, self.repeat_report, self.cancel, self.retry, self.pause]
        self.faults = rng.sample(faults, rng.randint(3, len(faults)))
        # With hints, nodes get the real ones and rely on them, as they do on PostgreSQL.
        self.has_hints = seed % 2 == 1
        self.faults += [[], [], [self.edit_by_hand], [self.poison]][seed // 2 % 4]

    def run(self):
        try:
            for job_type in TYPES:
                if job_type != "late":
                    self.declare(job_type)
            for _ in range(NODES):
                self.start_node()
            for step in range(STEPS):
                if step >= STEPS // 2 and "late" not in self.declared and not self.database.down:
                    self.declare("late")
                if self.rng.random() < 0.15 and not self.database.down:
                    self.enqueue()
                if self.rng.random() < 0.3:
                    self.rng.choice(self.faults)()
                self.step(eagerness=0.25)
            self.finish()
        finally:
            self.database.connection.close()
        return self

    def finish(self):
        """Without further faults, every job must end and everything must be given back."""
        self.database.contention, self.up_at, self.database.down = 0, 0, False
        self.declare("late")
        self.schedules.close()
        self.is_calm = True
        for name in sorted(self.promises.paused):
            self.pause(name)
        deadline = self.database.now + PATIENCE_MS
        while left := self._unfinished() + ["the lines"] * self.promises.damaged:
            require(self.database.now < deadline, "everything finishes", left)
            for row in self.promises.rows.values():
                if row.state == "held":
                    self.rng.choice([self.cancel, self.retry])(row.id)
            self._repair_what_no_node_finds()
            self.step(eagerness=1)

    def _repair_what_no_node_finds(self):
        """A running job that was ended by hand, and whose worker died, may be named in no row."""
        rows = (self.promises.rows.get(job_id) for job_id in sorted(self.promises.edited))
        for row in rows:
            if row and row.state in FINAL and row.node and not self.all_nodes[row.node].alive:
                locks = self.database.rows("SELECT 1 FROM inturn_locks WHERE job_id = ?", row.id)
                if not locks:
                    repair(self.store)

    def step(self, eagerness):
        rng, database = self.rng, self.database
        database.now += rng.choice([1, 20, 100, 250, 500])
        database.down = database.now < self.up_at
        for node in rng.sample(self.nodes, len(self.nodes)):
            if node.awake:
                node.beat()
                if rng.random() < 0.8:
                    node.step()
        for run in list(self.running):
            if (run[0].remote or run[0].node.awake) and rng.random() < eagerness:
                self.work(*run)
        self.schedules.step()
        self.progress.step()
        self.forcing.step()

    def note(self, *event):
        self.trace.append((self.database.now % 10**9, *event))

    # Producers and workers

    def declare(self, job_type):
        settings = {"objects": ["{on[*]}"], "max_attempts": 2, "backoff": 0.3}
        settings |= {"strict_dedupe": job_type in policy.STRICT}
        settings |= SETTINGS.get(job_type, {}) | policy.SETTINGS.get(job_type, {})
        declaration = declaration_of(
            job_type, max_debounce=policy.MAX_DEBOUNCE_MS / 1000, **settings
        )
        limits = dict.fromkeys(("max_active", "rate", "object_rate")) | LIMITS[job_type]
        operations.declare(self.store, [declaration], {job_type: limits_of(**limits)})
        self.declared.add(job_type)

    def enqueue(self):
        rng, now = self.rng, self.database.now
        for _ in range(min(rng.randint(1, 6), JOBS - len(self.promises.orders))):
            job_type = rng.choice(self.types)
            objects = rng.sample(self.objects, min(rng.choice([0, 1, 1, 2, 3]), len(self.objects)))
            delay_ms = rng.randint(1, 4000) if rng.random() < 0.1 else 0
            expires_at = now + rng.randint(1, 4000) if rng.random() < 0.1 else None
            key = rng.choice("ab") if rng.random() < 0.1 else None
            shop, priority = rng.choice("ssst"), rng.choice([0, 0, 1, -1])
            envelope = {"format": job_type, "payload": {"on": objects, "shop": shop}}
            envelope |= {"delay_ms": delay_ms, "expires_at": expires_at}
            envelope |= {"dedupe_key": key, "priority": priority}
            if key is None and rng.random() < self.debouncing:
                envelope["debounce_key"] = rng.choice("aab")
            envelope |= self.dependents.fields(envelope)
            with self.store.session() as session:
                [job_id] = self.store.insert(session, [json.dumps(envelope).encode()])
            order = Order(job_type, tuple(objects), now + delay_ms, expires_at, key, shop, priority)
            self.promises.orders[job_id] = order
            if "debounce_key" in envelope:
                self.promises.policy.debounced[job_id] = envelope["debounce_key"], now
            if delay_ms or job_type not in self.declared:
                self.promises.joins_later.add(job_id)
            self.dependents.note(job_id, envelope)
            self.note("enqueue", job_id, envelope)
        self._committed([hints.NEW])

    def work(self, worker, job, word=None):
        rng = self.rng
        node = rng.choice(self.nodes) if worker.remote else worker.node
        word = word or rng.choice(WORDS)
        if not node.awake or (word == "commit" and self.database.down):
            return
        if word == "other":
            if worker.remote and rng.random() < 0.5:
                self.extend(node, job)
            elif worker.remote:  # it dies without a word
                self.running.remove((worker, job))
                self.reported.append(job)
            return
        self.running.remove((worker, job))
        self.reported.append(job)
        self._say(job, "halve" if word == "fail" and job.others else word)
        if word == "complete":
            self._submit_completion(node, job)
        elif word == "fail":
            self._submit(node, job, Kind.FAIL, error="boom", final=rng.random() < 0.3)
        elif word == "yield":
            self._submit(node, job, Kind.YIELD, delay_ms=rng.choice([None, policy.LONGEST_WAIT_MS]))
        else:
            self._complete_in_handler(job)
            self._submit(node, job, Kind.COMMITTED)

    def extend(self, node, job):
        self._submit(node, job, Kind.EXTEND, delay_ms=REMOTE_LEASE_MS)

    # Faults, and the operator

    def start_node(self):
        node = Node(self, len(self.all_nodes) + 1, TYPES)
        self.all_nodes[node.id] = node
        self.nodes.append(node)

    def crash(self):
        node = self._victim("crash")
        if node.awake and self.rng.random() < 0.5:  # between a commit and its pushes
            node.store.next_commit = "unanswered"
            node.step()
        self.replace(node)

    def replace(self, node):
        node.alive = False
        self.nodes.remove(node)
        self.running = [run for run in self.running if run[0] is not node.local]
        self.start_node()

    def freeze(self):
        node = self._victim("freeze")
        node.frozen_until = self.database.now + self.rng.randint(100, 8000)
        node.was_frozen = True

    def outage(self):
        if self.rng.random() < 0.3:
            self.up_at = self.database.now + self.rng.randint(100, 5000)
            self.note("outage until", self.up_at % 10**9)

    def downtime(self, ms):
        """Every node stands still for so long."""
        self.note("downtime", ms)
        self.database.now += ms
        for node in self.nodes:
            node.was_frozen = True

    def break_connection(self):
        self._victim("break connection").store.statements_left = self.rng.randint(0, 12)

    def lose_commit(self):
        self._victim("lose commit").store.next_commit = self.rng.choice(["lost", "unanswered"])

    def break_push(self):
        if worker := self._victim("break push").remote:
            worker.broken = True

    def repeat_report(self):
        """A worker that has spoken, or was thought dead, says that it has completed its job."""
        if self.reported:
            active = {row.id for row in self.promises.rows.values() if row.state == "active"}
            running_again = [job for job in self.reported if job.id in active]
            job = self.rng.choice(running_again + self.reported[-8:])
            self._say(job, "complete")
            if not self.database.down and self.rng.random() < 0.5:
                self._complete_in_handler(job)
            self._submit_completion(self.rng.choice(self.nodes), job)

    def cancel(self, job_id=None):
        if job_id := job_id or self._some_job(lambda state: state not in FINAL):
            self.note("cancel", job_id)
            self.promises.cancelled.add(job_id)
            with self.unless_poisoned():
                operations.cancel(self.store, job_id)

    def retry(self, job_id=None):
        if job_id := job_id or self._some_job(lambda state: state not in ("completed", "waiting")):
            self.note("retry", job_id)
            if self.promises.rows[job_id].state in ("failed", "cancelled"):
                self.promises.joins_later.add(job_id)
                self.promises.orders[job_id] = self.promises.orders[job_id]._replace(due_at=0)
            with suppress(Conflict), self.unless_poisoned():
                operations.retry(self.store, job_id)

    def pause(self, name=None):
        """Pause a type or an object, or resume it."""
        if not self.database.down:
            paused = self.promises.paused
            name = name or self.rng.choice(sorted(paused) * 4 + self.types[:12] + self.objects[:3])
            paused ^= {name}
            self.note("pause" if name in paused else "resume", name)
            change = operations.pause_type if name in TYPES else operations.pause_object
            with self.unless_poisoned():
                change(self.store, name, paused=name in paused)

    def edit_by_hand(self):
        rng, promises = self.rng, self.promises
        job_id = self._some_job(lambda state: state not in ("new", "completed", "duplicate"))
        if not job_id or job_id in promises.edited:
            return
        what = rng.choice(["job", "job", "state", "state", "locks", "waits"])
        if what == "job":
            statement = f"DELETE FROM inturn_jobs WHERE id = {job_id}"
            promises.deleted.add(job_id)
        elif what == "state":
            state = rng.choice(["new", "ready", "ready", "active", "cancelled", "completed"])
            statement = f"UPDATE inturn_jobs SET state = '{state}' WHERE id = {job_id}"
            promises.edited.add(job_id)
            promises.joins_later.add(job_id)
        else:
            statement = f"DELETE FROM inturn_{what}" + rng.choice(["", f" WHERE job_id = {job_id}"])
        self.note("edit", statement)
        promises.note_edit(unlocks=what in ("locks", "waits"))
        self.database.connection.execute(statement)
        self._committed()

    def poison(self):
        """From now on, every transaction that gives some job a certain state fails."""
        if self.promises.poisoned or not (job_id := self._some_job(lambda s: s not in FINAL)):
            return
        states = self.rng.choice(["'active'", "'ready', 'active'", "'completed'"])
        self.note("poison", job_id, states)
        self.promises.poisoned.add(job_id)
        self.database.connection.execute(
            f"CREATE TRIGGER poison BEFORE UPDATE ON inturn_jobs WHEN NEW.id = {job_id}"
            f" AND NEW.state IN ({states}) AND NEW.state <> OLD.state"
            " BEGIN SELECT RAISE(ABORT, 'not this one'); END"
        )

    def unless_poisoned(self):
        return suppress(DatabaseError) if self.promises.poisoned else nullcontext()

    def _say(self, job, word):
        for member in job.members:
            self.promises.said[member.id].append((member.number, word))

    def _parts(self, job):
        """Some jobs of a batch fail alone, unless their type holds them."""
        parts = []
        for member in job.members if job.others is not None else ():
            if not job.holds and self.rng.random() < 0.15:
                self.promises.said[member.id].append((member.number, "fail"))
                parts.append(Part(member.id, member.number, error="no"))
            else:
                parts.append(Part(member.id, member.number, str(member.number)))
        return parts

    def _submit_completion(self, node, job):
        self._submit(node, job, Kind.COMPLETE, result=str(job.number), parts=self._parts(job))

    def _complete_in_handler(self, job):
        statement, values = (
            self.store.sql.COMPLETE_IN_HANDLER,
            (str(job.number), job.id, job.number),
        )
        if parts := self._parts(job):
            statement, values = DIALECT.COMPLETE_BATCH, (msgspec.json.encode(parts).decode(),)
        connection = self.database.connection
        connection.execute("BEGIN")
        try:
            is_whole = connection.execute(statement, values).rowcount == len(job.members)
        except sqlite3.IntegrityError:  # A job is poisoned, so this attempt fails.
            is_whole = False
        if not is_whole:
            connection.rollback()
            self._say(job, "fail")
            return
        connection.commit()
        failed = {part.id for part in parts if part.error}
        for member in job.members:
            self.effects[member.id] += member.id not in failed
            require(self.effects[member.id] <= 1, "exactly once", member.id)
        self.promises.seen["batch committed by its handler"] += bool(job.others)
        self._committed()

    def _victim(self, fault):
        node = self.rng.choice(self.nodes)
        self.note(fault, node.id)
        return node

    def _some_job(self, fits):
        ids = [row.id for row in self.promises.rows.values() if fits(row.state)]
        return self.rng.choice(ids) if ids and not self.database.down else None

    def _submit(self, node, job, kind, **fields):
        def reply(verdict):
            node.verdicts.append((job, kind, verdict))

        self.note("report", node.id, job.id, job.number, kind.name)
        node.engine.inbox.submit(Report(job.id, job.number, kind, reply=reply, **fields))

    def _committed(self, sent=()):
        has_written = self.promises.check_commit()
        if self.has_hints:
            for node, hint in product(self.nodes, sent):
                node.engine.inbox.hint(hint)
                self.promises.seen["hint"] += 1
        elif has_written:
            for node in self.nodes:
                if self.rng.random() >= self.hint_loss:
                    hint = self.rng.choice([hints.NEW, hints.READY, f"{hints.WATCH} {node.id}"])
                    node.engine.inbox.hint(hint)

    def _may_be_taken_back(self, row):
        """Only from a node that stalled or died, never for an outage alone, and never early."""
        node = self.all_nodes[row.node]
        ran_out = node.engine.inbox.lease.until <= self.database.seconds()
        return ran_out and (node.was_frozen or not node.alive or self.promises.poisoned)

    def _unfinished(self):
        jobs = [r for r in self.promises.rows.values() if r.state not in FINAL or r.node]
        workers = [w for node in self.nodes for w in (node.local, node.remote) if w]
        return jobs + [f"a slot on node {w.node.id}" for w in workers if w.capacity.used]


if __name__ == "__main__":
    logging.disable()
    world = World(int(sys.argv[1]))
    try:
        world.run()
    finally:
        for event in world.trace:
            print(*event)
