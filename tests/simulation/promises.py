"""Checks the promises after every commit and every push, against what the simulation asked for."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

from tests.simulation.policy import Policy, has_given_up

FINAL = {"completed", "failed", "cancelled", "duplicate"}
HOLDS_EVERY_LOCK = {"ready", "active", "retrying", "held"}
BURST_MS = 100


class Broken(AssertionError):
    """A promise was broken. The message starts with its name."""


class Row(NamedTuple):
    id: int
    state: str
    turn: int
    missing: int
    attempt: int
    activation: int
    lost: int
    node: int | None
    wake_at: int | None
    result: str | None
    sort_rank: int
    batch: int | None
    error: str | None
    duplicate_of: int | None

    @property
    def slot(self):
        """The jobs of a batch share this for as long as a worker has them."""
        return self.batch if self.batch and self.node is not None else self.id


class Order(NamedTuple):
    """What a producer enqueued."""

    type: str
    objects: tuple[str, ...]
    due_at: int
    expires_at: int | None
    dedupe_key: str | None
    tenant: str
    priority: int


def require(condition, promise, *details):
    if not condition:
        raise Broken(f"{promise}: {details}")


class Promises:
    def __init__(self, database, limits, may_be_taken_back):
        self.database, self.limits, self.may_be_taken_back = database, limits, may_be_taken_back
        self.orders: dict[int, Order] = {}
        self.rows: dict[int, Row] = {}
        self.before: dict[int, Row] = {}  # as of the commit before the last
        self.joins_later = set()  # delayed, parked or retried
        self.cancelled = set()
        self.paused = set()  # types and objects
        self.said = defaultdict(list)  # by job: the (activation, word) of its workers' reports
        self.pushes = set()
        self.poisoned = set()  # A write that gives one of these jobs a certain state fails.
        self.edited, self.deleted = set(), set()  # by hand
        self.was_edited = False
        self.damaged = False  # The lines are not in order yet after an edit,
        self.unlocked = False  # and some of their rows were lost, so that jobs may overlap.
        self.seen = Counter()  # what happened, to show that the simulation reaches it
        self.policy = Policy(self, require)
        self._mates = {}  # This has, for each activation, the other jobs of its batch.
        self.dependents = None  # This checks the promises about groups and dependents.
        self.schedules = self.progress = self.forcing = None  # Likewise for these.
        self._tokens = {}
        self._starts = defaultdict(list)
        self._changes = 0

    def check_commit(self):
        """Returns whether anything was written."""
        self.before, changes = self.rows, self.database.connection.total_changes
        if changes == self._changes:
            return False
        self._changes = changes
        rows = self.database.rows(f"SELECT {', '.join(Row._fields)} FROM inturn_jobs ORDER BY id")
        self.rows = {row[0]: Row(*row) for row in rows}
        self.schedules.check_commit()
        self.progress.check_commit()
        self.policy.check_commit()
        require(self.rows.keys() == self.orders.keys() - self.deleted, "nothing is lost")
        self.dependents.check_wake_ups()
        if self.rows == self.before and not self.damaged:
            return False
        for row in self.rows.values():
            old = self.before.get(row.id)
            if old and old != row and row.id not in self.edited:
                self._check_change(old, row)
        self._check_batches()
        self.dependents.check_commit()
        if self.damaged:
            self._check_healing()
        else:
            self._check_lines()
        active = Counter(order.type for order in self._active())
        for job_type, count in active.items():
            most = self.limits[job_type].get("max_active", count + 1)
            require(count <= most, "max_active", job_type, count)
            self.seen["max_active reached"] += count == most
        self._check_tenants()
        return True

    def note_edit(self, *, unlocks=False):
        self.was_edited = self.damaged = True
        self.unlocked |= unlocks

    def _check_healing(self):
        running = [row for row in self.rows.values() if row.node is not None]
        users = {(name, row.slot) for row in running for name in self.orders[row.id].objects}
        objects = Counter(name for name, _ in users)
        require(self.unlocked or max(objects.values(), default=1) == 1, "one at a time", objects)
        with suppress(Broken):
            self._check_lines()
            self.seen["healed lost rows" if self.unlocked else "healed"] += 1
            self.damaged = self.unlocked = False

    def _active(self):
        """A batch is there once."""
        rows = (row for row in self.rows.values() if row.id not in self.edited)
        return [self.orders[row.id] for row in rows if row.state == "active" and row.slot == row.id]

    def _check_batches(self):
        batches = defaultdict(list)
        for old in self.before.values():
            if old.batch and old.node is not None:
                batches[old.batch].append(old)
        for first, jobs in batches.items():
            if self.is_tampered(first, *(old.id for old in jobs)):
                continue
            pairs = [(old, self.rows[old.id]) for old in jobs]
            going_on = {
                new.node is not None and new.activation == old.activation for old, new in pairs
            }
            done = {
                new.state in ("completed", "failed")
                for old, new in pairs
                if old.id not in self.cancelled and not has_given_up(new)
            }
            require(len(going_on) == 1 and len(done) <= 1, "a batch ends as a whole", pairs)

    def is_tampered(self, *ids):
        return not (self.edited | self.deleted).isdisjoint(ids)

    def _check_tenants(self):
        active = self._active()
        for (job_type, tenant), count in Counter((o.type, o.tenant) for o in active).items():
            most = self.limits[job_type].get("tenant_max_active", count + 1)
            require(count <= most, "tenant_max_active", job_type, tenant, count)
            self.seen["tenant_max_active reached"] += count == most

    def _check_priority(self, row, order):
        """A job that becomes ready has exactly the priority that is due to it."""
        due = order.priority
        for other in self.rows.values() if order.type == "inheriting" else ():
            waiter = self.orders[other.id]
            if other.state == "waiting" and set(order.objects).intersection(waiter.objects):
                due = max(due, waiter.priority)
        require(-row.sort_rank == due, "priority", row, due)
        self.seen["inherited"] += due != order.priority

    def check_push(self, first, batch_size):
        jobs = first.members
        orders, turns = [self.orders[job.id] for job in jobs], [job.turn for job in jobs]
        require((first.others is not None) == bool(batch_size), "what a stream takes", first)
        require(len(jobs) <= max(1, batch_size), "max_size", turns)
        require(turns == sorted(turns), "in turn", turns)
        kinds = {
            "filling batches": {frozenset(order.objects) for order in orders},
            "capped batches": {order.tenant for order in orders},
        }
        require({order.type for order in orders} == {first.type}, "one kind", orders)
        require(len(kinds.get(first.type, ())) <= 1, "one kind", orders)
        self.seen["a waiter joined a batch"] += any(self.rows[job.id].missing for job in jobs)
        # A batch's token for an object is that of its first job there.
        tokens = {name: job.token for job in reversed(jobs) for name in job.objects}
        for name, token in () if self.unlocked else tokens.items():
            require(token > self._tokens.get(name, ""), "tokens rise", name, first)
        self._tokens |= {} if self.unlocked else tokens
        for job in jobs:
            self._mates[job.id, job.number] = [other.id for other in jobs if other is not job]
            self._check_pushed(job)

    def _check_pushed(self, job):
        row = self.rows[job.id]
        require((row.state, row.activation) == ("active", job.number), "activated first", row)
        require((job.id, job.number) not in self.pushes, "pushed once", row)
        require(set(job.objects) == set(self.orders[job.id].objects), "objects", job.objects)
        self.pushes.add((job.id, job.number))

    def check_verdict(self, job, outcome):
        if job.id in self.deleted:
            require(outcome == "UNKNOWN", "fenced", job.id, outcome)
            return
        old = self.before[job.id]
        current = old.activation == job.number and old.node is not None
        require(current or outcome != "ACCEPTED", "fenced", job.number, old)
        require(not current or outcome != "STALE", "a late report counts", job.number, old)
        if (job.id, job.number) in self.forcing.taken:
            require(outcome == "STALE", "forced: fenced", job.number, old)
            self.seen["a report came after a forced command"] += 1
        self.seen[outcome] += 1

    def _check_change(self, old, new):
        order, now, said = self.orders[new.id], self.database.now, self.said[new.id]
        if old.state in FINAL and old.state != new.state:
            retried = old.state in ("failed", "cancelled") and new.id in self.joins_later
            require(retried, "an end is final", old, new)
        mates = (
            [row.id for row in self.before.values() if row.slot == old.slot] if old.batch else []
        )
        restarted = new.state == "active" and new.activation != old.activation
        is_forced = old.id in self.forcing.taking  # That has checks of its own.
        if is_forced or (old.batch and old.node and self.is_tampered(old.batch, *mates)):
            pass
        elif len(mates) > 1 and new.activation - restarted > old.activation:
            require(new.lost == old.lost, "a batch's loss is not counted", old, new)
            is_blamed = not self.poisoned.isdisjoint(mates)
            require(is_blamed or self._ran_out(self.before[old.slot]), "a live lease is kept", old)
            self.seen["batch taken back"] += 1
        elif new.lost > old.lost:
            require(self._ran_out(old), "a live lease is kept", old)
            self.seen["taken back"] += 1
        elif old.state == "active" and (new.state, new.activation) != ("active", old.activation):
            reported = any(number == old.activation for number, _ in said)
            delivered = (old.id, old.activation) in self.pushes
            require(reported or not delivered or old.id in self.poisoned, "fenced", old, new)
            self.seen["given back unpushed"] += not delivered
            self.seen["stepped back"] += bool(old.missing) and new.state == "waiting"
        if restarted:
            self._check_start(new, order)
        became_ready = old.state not in ("ready", new.state) and new.state in ("ready", "active")
        if became_ready and not self.was_edited:  # A mend passes on no priority.
            self._check_priority(new, order)
        if new.state == old.state:
            return
        self.seen[new.state] += 1
        if new.state in ("failed", "cancelled") and self.dependents.excuses(new):
            self.seen[f"{new.state} as a dependent"] += 1
        elif new.state == "completed":
            require(new.result == str(old.activation), "fenced", old, new)
        elif new.state == "cancelled":
            expired = order.expires_at is not None and order.expires_at <= now
            require(new.id in self.cancelled or expired, "nothing is lost", new)
        elif new.state in ("failed", "held"):
            has_failed = new.lost >= 5 or old.activation in self._failures(new.id)
            has_failed = self.policy.explains_failure(new) or has_failed
            require(has_failed or new.id in self.poisoned, "a bad job fails alone", new)
            self.seen["failed alone"] += not has_failed

    def _failures(self, job_id):
        """The activations that failed. A batch counts once hand edits have left only this job."""
        return [
            number
            for number, word in self.said[job_id]
            if word == "fail"
            or (word == "halve" and all(map(self.is_tampered, self._mates[job_id, number])))
        ]

    def _ran_out(self, row):
        if row.wake_at is None:
            return self.may_be_taken_back(row)
        return row.wake_at <= self.database.now

    def _check_start(self, row, order):
        require(order.due_at <= self.database.now, "not before it is due", row)
        require(self.paused.isdisjoint((order.type, *order.objects)), "pause", row, self.paused)
        failures = len(self._failures(row.id))
        require(1 <= row.attempt <= failures + 1, "only a failure uses an attempt", row)
        for other in () if self.unlocked else self.rows.values():
            if other.id < row.id and other.state not in FINAL and other.id not in self.joins_later:
                shared = set(order.objects).intersection(self.orders[other.id].objects)
                require(
                    not shared or (other.slot == row.slot and other.turn < row.turn),
                    "in turn",
                    row,
                    other,
                )
        limits = self.limits[order.type]
        if "rate" in limits and row.slot == row.id:
            self._check_rate("rate", order.type, limits["rate"])
            others = sum(other.slot == row.id for other in self.rows.values()) - 1
            self._starts[order.type] += [self.database.now] * others
        for name in order.objects if "object_rate" in limits else ():
            self._check_rate("object_rate", (order.type, name), limits["object_rate"])

    def _check_rate(self, promise, key, rate):
        interval_ms, starts = 1000 / float(rate.removesuffix("/s")), self._starts[key]
        for gaps, start in enumerate(reversed(starts), 1):
            spare_ms = self.database.now - start + BURST_MS - gaps * interval_ms
            require(spare_ms >= 0, promise, key, starts, self.database.now)
            self.seen[f"{promise} reached"] += spare_ms < interval_ms / 2
        starts.append(self.database.now)

    def _check_lines(self):
        """The lock tables must say what follows from the jobs' turns alone."""
        in_line = [
            row
            for row in self.rows.values()
            if row.state in HOLDS_EVERY_LOCK or row.state == "waiting" or row.node is not None
        ]
        lines = defaultdict(list)
        for row in sorted(in_line, key=lambda row: row.turn):
            objects = self.orders[row.id].objects
            is_released_later = row.state in FINAL and bool(self.rows.get(row.slot, row).wake_at)
            leased = row.state == "active" or is_released_later
            require(leased == (row.node is not None), "a lease goes with its state", row)
            ahead = sum(bool(lines[name]) for name in objects)
            slots = {self.rows[job_id].slot for name in objects for job_id in lines[name]}
            require(
                slots <= {row.slot} or row.state == "waiting", "one at a time", row, dict(lines)
            )
            require(row.missing == ahead, "hand-over", row, dict(lines))
            require(ahead or row.state != "waiting" or row.wake_at, "hand-over", row)
            for name in objects:
                lines[name].append(row.id)
        locks = self.database.rows("SELECT digest, job_id, waiting FROM inturn_locks")
        stored = {digest: [holder] for digest, holder, _ in locks}
        for digest, job_id in self.database.rows(
            "SELECT digest, job_id FROM inturn_waits ORDER BY digest, turn"
        ):
            stored.setdefault(digest, [None]).append(job_id)
        require(
            Counter(map(tuple, stored.values())) == Counter(map(tuple, lines.values())),
            "hand-over",
            stored,
            dict(lines),
        )
        require(all(len(stored[d]) == waiting + 1 for d, _, waiting in locks), "hand-over", locks)
