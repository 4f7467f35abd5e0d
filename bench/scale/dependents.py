"""Jobs that depend on others: a large group, a chain, and a failure at the head of a chain."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from statistics import median

import msgspec

from bench.scale.stage import Figure, Stage, Stages, medians, memory, random_keys, ratio
from inturn._api.registry import registry_of
from inturn._core.words import counted
from inturn._service.enqueue import store_jobs
from tests.support.databases import query

STEPS = 100


def group(stages: Stages) -> Iterator[Figure]:
    size = 5 * stages.jobs
    for kind in stages.kinds:
        for nodes in (1, 4):
            run = partial(_run_group, stages, kind, nodes, size)
            (grouped, peak_mb), (plain, _) = medians(
                stages.repeats, partial(run, "g"), partial(run, None)
            )
            name = f"A group of {size:,} with its callback on {kind}, {counted(nodes, 'node')}"
            yield ratio(f"{name}; against no group", grouped, plain, 0.8)
            yield memory(name, peak_mb)


def chain(stages: Stages) -> Iterator[Figure]:
    for kind in stages.kinds:
        with stages.new(kind) as stage:
            idle_ms, step_ms = stage.latency_ms(), _step_ms(stage)
        measured = f"{step_ms:.1f} ms, {step_ms / idle_ms:.2f} x {idle_ms:.1f}"
        name = f"From a job's end to its dependent's start on {kind}; against the idle latency"
        yield Figure(name, measured, "<= 2 x", step_ms <= 2 * idle_ms)


def failed_chain(stages: Stages) -> Iterator[Figure]:
    size = 5 * stages.jobs
    for kind in stages.kinds:
        with stages.new(kind) as stage:
            store = registry_of(stage.app).store
            # The payload of the first job does not fit its handler, so that job fails for good.
            head = {"format": "bench", "payload": {"seq": "first", "keys": []}}
            [first] = store_jobs(store, [msgspec.json.encode(head)])
            rest = [head | {"depends_on": first + n} for n in range(size - 1)]
            last = store_jobs(store, list(map(msgspec.json.encode, rest)))[-1]
            stage.admit()
            worker = stage.worker()
            _wait_for(stage, last, "cancelled")
            ended, result = time.monotonic(), worker.finish(stop=True)
            states = dict(
                query(stage.url, "SELECT state, count(*) FROM inturn_jobs GROUP BY state")
            )
        if states != {"failed": 1, "cancelled": size - 1}:
            raise AssertionError(f"The chain has ended as {states}.")
        name = f"A failure cancels a chain of {size:,} on {kind}"
        yield Figure(name, f"{ended - result['started']:.1f} s")
        yield memory(name, result["peak_mb"])


def _run_group(
    stages: Stages, kind: str, nodes: int, size: int, name: str | None
) -> tuple[float, float]:
    """Jobs a second from the first worker's start to the last job's end, and the most memory."""
    with stages.new(kind) as stage:
        stage.fill((("bench", "", keys) for keys in random_keys(1000, jobs=size)), group=name)
        stage.fill([("bench", "", [])], depends_on=name)
        [(last,)] = query(stage.url, "SELECT max(id) FROM inturn_jobs")
        stage.checkpoint()
        workers = [stage.worker(concurrency=1000 // nodes) for _ in range(nodes)]
        _wait_for(stage, last, "completed")
        stage.wait_until_done()
        results = [worker.finish(stop=True) for worker in workers]
        runs = sorted(run for result in results for run in result["runs"])
        stage.check(runs, complete=True)
    if name and runs[-1][1] < max(end for _, _, end in runs[:-1]):
        raise AssertionError("The callback started before every member had ended.")
    seconds = max(end for _, _, end in runs) - min(result["started"] for result in results)
    return len(runs) / seconds, max(result["peak_mb"] for result in results)


def _step_ms(stage: Stage) -> float:
    """Each handler takes as long as `latency_ms` pauses, so that the worker is as idle."""
    job = None
    for _ in range(STEPS):
        job = stage.types["bench"].using(depends_on=job).enqueue(len(stage.keys), [])
        stage.keys.append([])
    runs = sorted(stage.worker(concurrency=20, handler_s=0.02, goal=STEPS).finish()["runs"])
    stage.check(runs)
    pauses = [start - end for (_, _, end), (_, start, _) in pairwise(runs)]
    if min(pauses) < 0:
        raise AssertionError("A job started before the one that it depends on had ended.")
    return median(pauses) * 1000


def _wait_for(stage: Stage, job_id: int, state: str) -> None:
    deadline, job = time.monotonic() + 600, stage.app.get(job_id)
    while job.state() != state:
        if time.monotonic() > deadline:
            raise TimeoutError(f"Job {job_id} is not {state}.")
        time.sleep(0.05)
