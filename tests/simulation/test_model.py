"""The engine does exactly what the reference model does, on every database."""

import json
from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from inturn._core import hints
from inturn._core.errors import Conflict
from inturn._core.keyed_schedules import Timing
from inturn._core.progress import JobProgress
from inturn._core.reports import Kind, Part, Report
from inturn._node.progress import ProgressWriter
from inturn._node.schedules import enqueue_due
from inturn._service import act
from inturn._service.schedule import new_schedule, remove_schedule, save_schedule
from inturn._stores import tables
from tests.simulation.model import (
    BACKOFF_S,
    CAPACITY,
    ENDED,
    GIVE_UP_S,
    IN_LINE,
    MAX_ATTEMPTS,
    MAX_DEBOUNCE_S,
    MAX_SIZE,
    TENANT_CAP,
    Model,
)
from tests.simulation.timetable import When
from tests.support import operations

TYPES = {
    "go on": {"inherit_priority": True, "strict_dedupe": True, "give_up_after": None},
    "hold": {"on_failure": "hold"},
    "fair": {"tenant": "{shop}", "tenant_max_active": TENANT_CAP}
    | {"max_attempts": "unlimited", "max_backoff": BACKOFF_S, "failure_job": None},
    "batch": {"max_size": MAX_SIZE},
}
RULES = {"max_attempts": MAX_ATTEMPTS, "backoff": BACKOFF_S, "give_up_after": GIVE_UP_S}
RULES |= {"max_debounce": MAX_DEBOUNCE_S, "failure_job": "alert"}  # Nobody declares that type.
# The clock also runs by itself, so no delay ends near a step, and a back-off ends within one.
STEP_S, DELAYS_S = 6000, (3600, 10_800)
# Nor does a tick come near a step, except those that are 35 s late at one and 70 s at the next.
TIMINGS = [When(2_900_000), When(9_100_000), When(5_965_000, catch_up=False)]
DRIFT_MS = 100_000
REPORTS = {
    "complete": (Kind.COMPLETE, {}),
    "fail": (Kind.FAIL, {}),
    "give up": (Kind.FAIL, {"final": True}),
    "yield": (Kind.YIELD, {}),
    "later": (Kind.YIELD, {"delay_ms": BACKOFF_S * 1000}),
}

jobs = st.tuples(
    st.sampled_from([*TYPES, "fair", "go on", "batch", "batch"]),
    st.sampled_from("aabc"),
    st.frozensets(st.sampled_from("wxyz"), max_size=3),
    st.sampled_from([0, 0, 1, -1]),
    st.sampled_from([None, None, None, None, "k", "l", "K", "K"]),
    st.sampled_from([0, 0, 0, 0, *DELAYS_S]),
    # Of two runs that reach max_debounce in one step, the real clock would decide which is first.
).map(lambda job: (*job[:5], 0) if job[4] == "K" and job[0] != "fair" else job)
# Every example begins with these, so that chance has a busy tenant and a batch to play on.
BUSY = [("fair", shop, frozenset(), 0, None, 0) for shop in "aaaab"]
BUSY += [("batch", "a", frozenset(on), 0, None, 0) for on in ("v", "u", "uv", "v", "u", "v")]
BUSY += [("fair", "c", frozenset("t"), 0, "K", DELAYS_S[1])] * 2
BUSY += [("go on", shop, frozenset(), 0, "m", 0) for shop in "aab"]
picks = st.integers(0, 30)
batches = st.lists(jobs, min_size=1, max_size=4)
reports = st.lists(st.tuples(picks, st.sampled_from(list(REPORTS))), min_size=1, max_size=3)
names = st.tuples(st.sampled_from(["go on", "hold"]), st.sampled_from("kl"))
schedules = st.tuples(names, st.sampled_from([None, *TIMINGS, *TIMINGS]), st.sampled_from("pq"))
actions = st.one_of(
    st.tuples(st.just("enqueue"), batches),
    st.tuples(st.just("report"), reports),
    st.tuples(st.just("report_and_round"), reports),
    st.tuples(st.sampled_from(["cancel", "retry"]), picks),
    st.tuples(st.sampled_from(["round", "advance"])),
)
# These are put in between the actions, at the given places.
asides = st.tuples(
    st.integers(0, 40),
    st.one_of(
        st.tuples(st.just("say"), st.integers(0, 8)), schedules.map(lambda s: ("schedule", *s))
    ),
)
forced = st.tuples(
    st.integers(0, 40), st.tuples(st.just("force"), st.sampled_from(["retry", "cancel"]), picks)
)
OPENING = [
    ("schedule", ("hold", "k"), TIMINGS[0], "p"),
    ("schedule", ("go on", "k"), TIMINGS[2], "q"),
]


class Pair:
    """Does each action to the engine and to the model."""

    def __init__(self, rig, seen):
        for statement in tables.EMPTY_QUEUE:
            rig.rows(statement)
        self.rig, self.node, self.model, self.seen = rig, rig.node(), Model(), seen
        self.streams = {name: self.node.open(name, capacity=CAPACITY[name]) for name in TYPES}
        self.streams["batch"].batch_sizes = {("batch", 1): MAX_SIZE}
        self.running, self.started, self.said = [], [], 0
        self.writer = ProgressWriter(rig.store)
        with rig.store.read() as reader:
            self.began_at = reader.control().now
        self.node.engine.inbox.hears_hints = True  # So it relies on its cursors over ready jobs.

    def enqueue(self, batch):
        envelopes = [
            {"format": name, "payload": {"on": sorted(objects), "shop": shop}}
            | {"priority": priority, "delay_ms": delay * 1000}
            | {"debounce_key" if key == "K" else "dedupe_key": key}
            for name, shop, objects, priority, key, delay in batch
        ]
        for job_id, job in zip(self.rig.insert(*envelopes), batch, strict=True):
            self.model.enqueue(job_id, *job)

    def report(self, batch):
        for pick, word in batch[: len(self.running)]:
            jobs, activation = self.running.pop(pick % len(self.running))
            kind, fields = REPORTS[word]
            if activation.others is not None and word in ("complete", "give up"):
                parts = [Part(job.id, job.number) for job in activation.members]
                parts[:2][-1].error = "no" if word == "give up" else None
                kind, fields = Kind.COMPLETE, {"parts": parts}
            self.node.engine.inbox.submit(Report(activation.id, activation.number, kind, **fields))
            self.model.report(jobs, word)

    def report_and_round(self, batch):
        self.report(batch)
        self.round()

    def cancel(self, pick):
        self._command("cancel", self.model.jobs[pick % len(self.model.jobs)])

    def retry(self, pick):
        # The rounds keep its arrival apart from others in the same millisecond.
        self.round()
        stuck = [j for j in self.model.jobs if j.state in ("failed", "cancelled", "held")]
        candidates = stuck * 3 + self.model.jobs
        self._command("retry", candidates[pick % len(candidates)])
        self.round()

    def force(self, verb, pick):
        """The worker then says that it has completed its jobs, which must change nothing."""
        if not (active := [job for job in self.model.jobs if job.state == "active"]):
            return
        job = active[pick % len(active)]
        getattr(act, f"{verb}_job")(self.rig.store, operations.ACTOR, job.id, force=True)
        self.node.engine.inbox.hint(hints.READY)
        self.model.force(verb, job)
        for jobs, pushed in [run for run in self.running if job in run[0]]:
            self.running.remove((jobs, pushed))
            parts = [Part(each.id, each.number) for each in pushed.members]
            report = Report(pushed.id, pushed.number, Kind.COMPLETE, parts=parts)
            self.node.engine.inbox.submit(report)
        self._compare()

    def advance(self):
        self.rig.advance(STEP_S)
        self.model.now += STEP_S
        self._tick()

    def schedule(self, name, when, on):
        """Without a timing, it is removed."""
        model, store = self.model, self.rig.store
        if when is None:
            was_there = model.timetable.unschedule(name)
            assert remove_schedule(store, *name) == was_there
            model.seen |= {"unscheduled"} if was_there else set()
            return
        timing = Timing(every_ms=when.period_ms, catch_up=when.catch_up)
        payload = {"on": [on], "key": name[1]}
        save_schedule(store, new_schedule(*name, timing, {"payload": payload}))
        model.seen.add(model.timetable.schedule(name, when, payload, model.now * 1000))

    def say(self, pick):
        """Any worker that has ever had a job may speak, however late."""
        if self.started:
            job, start, activation = self.started[-1 - pick % len(self.started)]
            self.said += 1
            self.writer.post(job.id, activation, JobProgress(self.said))
            self.writer.write()
            self.model.say(job, start, self.said)

    def _tick(self):
        model, ticks = self.model, self.model.tick()
        enqueue_due(self.rig.store)
        statement = "SELECT id, envelope FROM inturn_jobs WHERE id > ? ORDER BY id"
        for job_id, text in self.rig.rows(statement, model.jobs[-1].id):
            if (envelope := json.loads(text))["format"] != "alert":
                name = envelope["format"], envelope["payload"]["key"]
                entry = model.timetable[name]
                assert 0 <= envelope["time"] - self.began_at - ticks.pop(name) < DRIFT_MS
                assert envelope["payload"] == entry.job
                model.enqueue(job_id, name[0], "", frozenset(entry.job["on"]), 0, None, 0)
                entry.last_job_id = job_id
        assert not ticks

    def round(self):
        self.node.round()
        ready = [job for job in self.model.jobs if job.state == "ready"]
        self.model.round()
        self._take_pushes()
        # A round may have read a job that gave up or was replaced in it. It then asks for another
        # round at once.
        if any(j.state in ("failed", "held", "duplicate") for j in ready) and self._could_start():
            assert self.node.engine.step() == 0
            self._take_pushes()
        assert not self._could_start()
        self._compare()

    def _could_start(self):
        return [job for name in TYPES for job in self.model.may_start(name).values()]

    def _take_pushes(self):
        for name, stream in self.streams.items():
            for pushed in stream.take():
                allowed = self.model.may_start(name)
                by_id = {job.id: job for job in self.model.jobs}
                jobs = [by_id[member.id] for member in pushed.members]
                if name == "batch":
                    self.model.start_batch(*allowed.values(), jobs)
                else:
                    assert pushed.id in allowed
                    self.model.start(*jobs)
                assert [each.attempt for each in pushed.members] == [job.attempt for job in jobs]
                self.running.append((jobs, pushed))
                if name != "batch":
                    self.started.append((jobs[0], jobs[0].starts, pushed.number))

    def _command(self, name, job):
        try:
            done = bool(getattr(operations, name)(self.rig.store, job.id))
        except Conflict:
            done = False
        self.node.engine.inbox.hint(hints.READY)
        assert done == getattr(self.model, name)(job)
        self._compare()

    def _compare(self):
        rows = self.rig.rows("SELECT id, state, activation FROM inturn_jobs")
        states = {job_id: state for job_id, state, _ in rows}
        made = self.rig.rows(
            "SELECT id, envelope FROM inturn_jobs WHERE envelope LIKE ?", "%alert%"
        )
        failed = [json.loads(text)["payload"]["id"] for _, text in made]
        assert sorted(failed) == sorted(self.model.failure_jobs)
        for job_id, _ in made:
            del states[job_id]
        assert states == {job.id: job.state for job in self.model.jobs}
        with self.rig.store.read() as reader:
            shown = reader.progress({job_id: activation for job_id, _, activation in rows})
        assert shown == {j.id: JobProgress(j.progress) for j in self.model.jobs if j.progress}
        self.seen.update([*states.values(), *self.model.seen])


def test_the_engine_agrees_with_the_model(rig, kind, monkeypatch):
    monkeypatch.setattr(act, "HOLD_S", 0)  # No job is reserved here.
    for name, rules in TYPES.items():
        rig.declare(name, "{on[*]}", **RULES | rules)
    seen = Counter()

    @settings(
        max_examples=40 if kind == "sqlite" else 20,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(
        st.lists(jobs, min_size=8, max_size=20),
        st.lists(actions, min_size=25, max_size=40),
        st.lists(asides, min_size=15, max_size=20),
        st.lists(forced, min_size=3, max_size=3),
    )
    def agree(backlog, script, extras, commands):
        pair, script = Pair(rig, seen), list(script)
        for place, action in extras + commands:
            script.insert(place, action)
        try:
            for name, *arguments in [
                *OPENING,
                ("enqueue", BUSY + backlog),
                ("round",),
                *script,
                ("round",),
            ]:
                getattr(pair, name)(*arguments)
        finally:
            pair.node.close()

    agree()
    assert set(seen) >= {"scheduled", *IN_LINE, *ENDED}
    assert set(seen) >= {"inherited", "tenants took turns", "a tenant at its cap"}
    assert set(seen) >= {"joined a batch", "halved"}
    assert set(seen) >= {"forced retry", "forced cancel", "forced one job", "forced a batch"}
    assert "forced before a report" in seen
    assert set(seen) >= {"gave up", "gave up while it waited", "another payload"}
    assert set(seen) >= {f"replaced while {state}" for state in ("scheduled", "waiting", "ready")}
    assert set(seen) >= {"due at max_debounce", "too late to replace"}
    assert set(seen) >= {"progress", "progress of an earlier start", "a start cleared progress"}
    assert set(seen) >= {"ticked", "missed ticks were caught up", "a late tick was dropped"}
    assert set(seen) >= {"a tick met an unfinished job", "unscheduled"}
    assert set(seen) >= {"a schedule kept its timing", "a timing was replaced"}
