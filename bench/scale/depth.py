"""A million jobs in the way: waiting, blocked or paused, with stale statistics."""

import time
from collections.abc import Iterator

from bench.scale.dashboard import pages
from bench.scale.jobs import BLOCKED
from bench.scale.remote import serve
from bench.scale.stage import JOBS, Figure, Stage, Stages, memory, random_keys, ratio
from inturn._api.registry import registry_of
from inturn._inspect.doctor import diagnose
from inturn._inspect.jobs import show_job
from inturn._inspect.status import read_status
from inturn._inspect.why import why_job
from inturn._service.pages import list_jobs
from inturn._service.select import Selection
from tests.support.databases import connect, query

SAMPLE = 10_000  # jobs run, whatever the depth


def depth(stages: Stages) -> Iterator[Figure]:
    for shape, key in (("10 lines", lambda n: n % 10), ("distinct objects", lambda n: n)):
        rates = []
        for waiting in (JOBS, stages.depth):
            with stages.new() as stage:
                stage.freeze_statistics()
                stage.enqueue([f"k{key(n)}"] for n in range(waiting))
                seconds = stage.admit()
                query(stage.url, "CHECKPOINT")
                rate, peak_mb = stage.rate(SAMPLE)
                rates.append(rate)
                if waiting > JOBS and shape != "10 lines":
                    yield from _beside_a_paused_type(stages, stage)
                    yield _slowest_look(stage, shape)
        name = f"{stages.depth:,} waiting as {shape}"
        yield ratio(f"{name}; against 20,000", rates[1], rates[0], 0.8)
        yield memory(name, peak_mb)
        yield Figure(f"{name}: admission", f"{stages.depth / seconds:,.0f} jobs/s")


def blocked(stages: Stages) -> Iterator[Figure]:
    with stages.new() as stage:
        stage.freeze_statistics()
        idle_ms = stage.latency_ms()
        stage.enqueue([[BLOCKED]] * stages.depth)
        stage.admit()
        query(stage.url, "CHECKPOINT")
        ms = stage.latency_ms()
        name = f"A free object, with {stages.depth:,} behind a blocked one; against idle"
        measured = f"{ms:.2f} ms, {ms / idle_ms:.2f} x {idle_ms:.2f}"
        yield Figure(name, measured, "<= 1.5 x", ms / idle_ms <= 1.5)
        yield _slowest_look(stage, "one line")


def snapshot(stages: Stages) -> Iterator[Figure]:
    keys = random_keys(1000, jobs=stages.depth // 5)
    base = stages.rate(keys)
    with stages.new() as stage, connect(stage.url) as old:
        old.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        stage.keys.append(["late"])
        stage.types["bench"].using(connection=old).enqueue(seq=0, keys=["late"])
        stage.enqueue(keys)
        worker = stage.worker(goal=len(keys) + 1)
        while stage.completed() < len(keys):
            time.sleep(1)
        old.commit()
        result = worker.finish()
        stage.check(result["runs"], complete=True)
    rate = len(keys) / (result["runs"][-2][2] - result["started"])
    yield ratio(f"{len(keys):,} keyed jobs under an old snapshot; against none", rate, base, 0.7)
    yield memory("Under an old snapshot", result["peak_mb"])


def _beside_a_paused_type(stages: Stages, stage: Stage) -> Iterator[Figure]:
    keys = [[f"other-{key}"] for [key] in random_keys(1000)]
    stage.app.pause("bench")
    stage.enqueue(keys, "other")
    rate, _ = stage.rate(name="other")
    name = f"`keyed` beside a paused type with {stages.depth:,} ready; against alone"
    yield Figure(name, ratio(name, rate, stages.rate(keys), 0).measured)


def _slowest_look(stage: Stage, shape: str) -> Figure:
    store, last = registry_of(stage.app).store, len(stage.keys) // 2
    looks = {
        "status": lambda: read_status(store),
        "jobs": lambda: list_jobs(store),
        "jobs --state": lambda: list_jobs(store, Selection(state="waiting")),
        "jobs --object": lambda: list_jobs(store, Selection(object=f"key:{stage.keys[last][0]}")),
        "show": lambda: show_job(store, last),
        "why": lambda: why_job(store, last),
        "doctor": lambda: diagnose(store),
    }
    seconds = {}
    for name, look in looks.items():
        started = time.monotonic()
        look()
        seconds[name] = time.monotonic() - started
    server, port, _ = serve(stage)
    seconds |= pages(port, last, f"key:{stage.keys[last][0]}")
    server.terminate()
    name = max(seconds, key=seconds.__getitem__)
    label = f"The slowest of {len(seconds)} views, with {len(stage.keys):,} jobs as {shape}"
    return Figure(label, f"{seconds[name]:.2f} s ({name})", "1 s", seconds[name] < 1)
