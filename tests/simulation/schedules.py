"""The simulation's schedules: who makes and ticks them, and what is promised about their jobs."""

import json
from random import Random

from inturn._core.keyed_schedules import Timing
from inturn._node import schedules
from inturn._service.schedule import new_schedule, remove_schedule, save_schedule
from tests.simulation.promises import FINAL, Order, require
from tests.simulation.timetable import MINUTE_MS, Timetable, When
from tests.simulation.trouble import troubling

SITUATIONS = {
    *("ticked", "missed ticks were caught up", "only late ticks were dropped"),
    *("a tick met an unfinished job", "a schedule kept its timing", "a timing was replaced"),
    *("unscheduled while due", "a rival ticked first"),
    *(f"a tick's commit was {fault}" for fault in ("lost", "unanswered")),
}
_LONGEST_SLEEP_MS, _LOCKED_MS = 1000, 100


class Schedules:
    def __init__(self, world, seed):
        self._world, self._rng = world, Random(f"schedules {seed}")
        self._database, self._seen = world.database, world.promises.seen
        self.is_used = self._is_open = seed % 5 == 4
        self._table = Timetable()
        self._stored = {}  # This has each schedule's next tick, as of the last commit.
        self._looking_since = {}  # This has the time that each ticking node has read, by its store.
        self._tickers = {}  # This has the store that has dealt with each schedule and tick.
        self._changes = 0

    def step(self):
        if self._is_open and not self._database.down:
            if self._rng.random() < 0.15:
                self._change()
            if self._table and self._rng.random() < 0.03:
                self._world.downtime(MINUTE_MS + self._rng.choice([0, 1000, 5000]))
        for node in list(self._world.nodes) if self._table else ():
            is_due = node.tick_at <= self._database.now
            if is_due and node.awake and node.scheduler not in self._looking_since:
                self._tick(node)

    def close(self):
        self._is_open = False
        for name in sorted(self._table):
            self._unschedule(name)

    def _change(self):
        rng, world, table = self._rng, self._world, self._table
        types = [name for name in world.types if name != "late"][-2:] or ["plain"]
        name = job_type, key = rng.choice(types), rng.choice("kl")
        if name in table and rng.random() < 0.3:
            self._unschedule(name)
            return
        when = When(rng.choice([1000, 2000, 3000]), rng.random() < 0.3, rng.random() < 0.5)
        when = table[name].when if name in table and rng.random() < 0.5 else when
        self._changes += 1
        objects = rng.sample(world.objects, rng.randint(0, 2))
        job = {"payload": {"on": objects, "shop": "s", "key": key, "change": self._changes}}
        job["priority"] = rng.choice([0, 1])
        if when.is_cron:
            timing = Timing(cron=f"*/{when.period_ms // 1000} * * * * *", catch_up=when.catch_up)
        else:
            timing = Timing(every_ms=when.period_ms, catch_up=when.catch_up)
        world.note("schedule", *name, when)
        save_schedule(world.store, new_schedule(job_type, key, timing, job))
        self._seen[table.schedule(name, when, job, self._database.now)] += 1
        self._stored = self._read()

    def _unschedule(self, name):
        self._world.note("unschedule", *name)
        self._seen["unscheduled while due"] += self._table[name].next_at <= self._database.now
        require(remove_schedule(self._world.store, *name), "unschedule", name)
        self._table.unschedule(name)

    def _tick(self, node):
        store, now = node.scheduler, self._database.now
        due = {name: e.next_at for name, e in self._table.items() if e.next_at <= now}
        self._looking_since[store] = now
        with troubling(node, store, self._rng) as trouble:
            wait_ms = schedules.enqueue_due(store)
        del self._looking_since[store]
        self._seen["a rival ticked first"] += trouble.stalled and any(
            self._tickers.get(tick, store) is not store for tick in due.items()
        )
        if trouble.failed:
            self._seen[f"a tick's commit was {trouble.commit}"] += 1
        elif self._table and not trouble.stalled:
            node.tick_at = now + min(wait_ms or 0, _LONGEST_SLEEP_MS)
            next_at = min(entry.next_at for entry in self._table.values())
            # What another transaction has locked is tried again soon.
            latest = max(next_at, now + _LOCKED_MS) if self._database.contention else next_at
            require(wait_ms is not None and now + wait_ms <= latest, "on time", wait_ms, next_at)

    def check_commit(self):
        """A schedule whose next tick has moved has the job that is due to it, and no other has."""
        if not self.is_used:
            return
        promises, before, made = self._world.promises, self._stored, self._new_jobs()
        self._stored = self._read()
        require(self._stored.keys() == self._table.keys(), "unschedule", self._stored)
        for name, entry in self._table.items():
            if self._stored[name] == before[name]:
                continue
            self._tickers[name, entry.next_at] = self._database.committer
            last_job = promises.rows.get(entry.last_job_id)
            tick, situation = entry.look(
                self._looking_since[self._database.committer],
                busy=bool(last_job) and last_job.state not in FINAL,
            )
            jobs = made.pop(name, [])
            times = [envelope["time"] for _, envelope in jobs]
            require(times == ([tick] if tick else []), "one job for a tick", name, times, tick)
            require(self._stored[name] == entry.next_at, "the next tick", name, self._stored)
            self._seen[situation] += 1
            for entry.last_job_id, envelope in jobs:
                require(envelope.items() >= entry.job.items(), "the latest payload", envelope)
                objects, priority = tuple(envelope["payload"]["on"]), envelope["priority"]
                order = Order(name[0], objects, tick, None, None, "s", priority)
                promises.orders[entry.last_job_id] = order
                self._world.note("tick", *name, entry.last_job_id)
        require(not made, "one job for a tick", made)

    def _new_jobs(self):
        promises, made = self._world.promises, {}
        for job_id in sorted(promises.rows.keys() - promises.orders.keys()):
            [(text,)] = self._database.rows("SELECT envelope FROM inturn_jobs WHERE id = ?", job_id)
            if key := (envelope := json.loads(text))["payload"].get("key"):
                made.setdefault((envelope["format"], key), []).append((job_id, envelope))
        return made

    def _read(self):
        rows = self._database.rows("SELECT type, schedule_key, next_at FROM inturn_keyed_schedules")
        return {(job_type, key): next_at for job_type, key, next_at in rows}
