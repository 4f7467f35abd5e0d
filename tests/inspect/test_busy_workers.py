"""`why` knows that workers are busy before their next heartbeat says so."""

import asyncio
from contextlib import closing

import pytest

import inturn
from inturn._inspect.why import why_job


def test_slots_are_counted_from_the_active_jobs(rig, node):
    rig.declare("t")
    rig.declare("other")
    node.open("t", "other", capacity=10)
    node.round()
    node.heartbeat.beat()
    rig.insert(*[{"format": "other"}] * 9)
    node.round()
    admitting = rig.node()
    first, second = rig.insert(*[{"format": "t"}] * 2)
    admitting.round()
    assert why_job(rig.store, second).reason == "starting"

    node.engine.inbox.hint("ready")
    node.round()
    assert rig.states(first, second) == ["active", "ready"]
    assert why_job(rig.store, second).reason == "workers_busy"

    admitting.open("t", capacity=1)
    admitting.engine.read_inbox()
    admitting.heartbeat.beat()
    assert why_job(rig.store, second).reason == "starting"


@pytest.mark.databases("sqlite")
def test_a_batch_takes_one_slot(rig, node):
    rig.declare("t", max_size=10)
    rig.declare("single")
    node.open("t", "single", capacity=2).batch_sizes = {("t", 1): 10}
    node.round()
    node.heartbeat.beat()
    batch = rig.insert(*[{"format": "t"}] * 3)
    node.round()
    assert {rig.job(job).batch for job in batch} == {batch[0]}
    job = rig.enqueue("single")
    rig.node().round()
    assert why_job(rig.store, job).reason == "starting"


@pytest.mark.databases("sqlite")
def test_ten_of_ten_handlers_are_busy(url):
    async def main(app):
        started, release = asyncio.Queue(), asyncio.Event()

        @app.job("wait")
        async def wait() -> None:
            started.put_nowait(None)
            await release.wait()

        async with app.worker(concurrency=10), asyncio.timeout(60):
            jobs = await wait.aenqueue_many([{}] * 11)
            for _ in range(10):
                await started.get()
            while (answer := await app.awhy(jobs[-1].id)).reason == "admitting":
                await asyncio.sleep(0.02)
            release.set()
        return answer

    with closing(inturn.App(url)) as app:
        app.migrate()
        assert asyncio.run(main(app)).reason == "workers_busy"
