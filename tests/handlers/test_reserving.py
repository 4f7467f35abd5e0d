"""A worker with quick handlers takes jobs ahead of its free slots, and gives them back unharmed."""

import asyncio
import threading
import time
from contextlib import asynccontextmanager

import pytest

import inturn
from inturn._core.leases import Stop
from inturn._core.reserve import Forecast
from inturn._node import engine
from inturn._worker import gate
from inturn._worker.worker import runtime_of
from tests.support.databases import query

SLOTS = 2
RESERVED = f"SELECT state, activation, attempt, started_at FROM inturn_jobs WHERE id > {SLOTS}"


@pytest.fixture(autouse=True)
def sure_forecast(monkeypatch):
    """How much a worker would reserve depends on the machine's speed, so here it is fixed."""

    class Sure(Forecast):
        given_back = False

        def forget(self):
            self.given_back = True

        def is_quick(self, job_type):
            return True

        def ahead(self, slots, stuck, now):
            return 0 if self.given_back else 20

    monkeypatch.setattr(gate, "Forecast", Sure)


@pytest.fixture
def app(url):
    app = inturn.App(url)
    app.migrate()
    yield app
    app.close()


@pytest.fixture
def long_hold(monkeypatch):
    """No reserved job goes back for being late, so one that does has another reason."""
    monkeypatch.setattr(engine, "HOLD_S", 600)
    monkeypatch.setattr(engine, "HOLD_IN_ALL_S", 600)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.002)


def blocking(app, **settings):
    started, go = [], threading.Event()

    @app.job("work", **settings)
    def work(n: int):
        started.append((n, inturn.current_job().attempt))
        go.wait(30)

    @asynccontextmanager
    async def working():
        async with app.worker(concurrency=SLOTS) as worker:
            try:
                await until(lambda: len(started) == SLOTS)
                yield runtime_of(worker)
            finally:
                go.set()

    return work, started, go, working


def test_no_more_handlers_run_than_there_are_slots(app):
    running, most, order = set(), [], []

    @app.job("plain", objects=["{n}"])
    def plain(n: int, seq: int):
        running.add(seq), most.append(len(running)), order.append((n, seq))
        time.sleep(0.0005)
        running.remove(seq)

    @app.job("async", objects=["{n}"])
    async def awaited(n: int, seq: int):
        running.add(seq), most.append(len(running)), order.append((n, seq))
        await asyncio.sleep(0.0005)
        running.remove(seq)

    async def work():
        async with app.worker(concurrency=SLOTS):
            await until(lambda: len(order) == 200)

    for start in range(0, 200, 25):
        jobs = ({"n": seq % 40, "seq": seq} for seq in range(start, start + 25))
        (plain if start % 2 else awaited).enqueue_many(jobs)
    asyncio.run(work())
    assert max(most) == SLOTS
    assert sorted(order, key=lambda job: job[0]) == sorted(order)


def test_what_has_not_started_in_time_goes_back_as_it_was(app, url):
    work, started, go, working = blocking(app, timeout=60)
    jobs = work.enqueue_many({"n": n} for n in range(6))

    async def main():
        async with working():
            await until(lambda: query(url, RESERVED) == [("ready", 1, 0, None)] * 4)
            go.set()
            await jobs[-1].aresult(30)

    asyncio.run(main())
    assert sorted(started) == [(n, 1) for n in range(6)]
    assert query(url, "SELECT * FROM inturn_attempts") == []


def test_a_worker_that_stops_gives_back_its_reserve_before_its_running_jobs_end(
    app, url, long_hold
):
    work, started, _, working = blocking(app)
    work.enqueue_many({"n": n} for n in range(6))

    async def main():
        async with working() as runtime:
            runtime.stop_intake()
            await until(lambda: query(url, RESERVED) == [("ready", 1, 0, None)] * 4)

    asyncio.run(main())
    assert len(started) == SLOTS


def test_so_does_one_that_began_to_stop_while_the_round_was_under_way(app, url):
    work, started, _, _ = blocking(app)

    async def main():
        async with app.worker(concurrency=SLOTS) as worker:
            runtime_of(worker)._pool.accepting = False  # The node has yet to hear of it.
            work.enqueue_many({"n": n} for n in range(6))
            await until(lambda: [row[:2] for row in query(url, RESERVED)] == [("ready", 1)] * 4)

    asyncio.run(main())
    assert (started, query(url, RESERVED)) == ([], [("ready", 1, 0, None)] * 4)


def test_no_job_starts_that_was_reserved_under_a_lease_that_is_lost(app, url, long_hold):
    work, started, go, working = blocking(app)
    *_, last = work.enqueue_many({"n": n} for n in range(3))

    async def main():
        async with working() as runtime:
            runtime._pool.stop_all(Stop.LEASE_LOST)
            go.set()
            await last.aresult(30)

    asyncio.run(main())
    assert [row[:3] for row in query(url, RESERVED)] == [("completed", 2, 1)]
    assert sorted(started) == [(n, 1) for n in range(3)]


def test_the_time_in_reserve_does_not_count_towards_the_timeout(app, url, long_hold):
    @app.job("work", timeout=0.05, max_attempts=1)
    def work(n: int):
        while n < SLOTS and not inturn.current_job().stopping:
            time.sleep(0.002)

    async def main():
        async with app.worker(concurrency=SLOTS):
            await last.aresult(30)

    *_, last = work.enqueue_many({"n": n} for n in range(3))
    asyncio.run(main())
    assert [row[:3] for row in query(url, RESERVED)] == [("completed", 1, 1)]


@pytest.mark.parametrize("how", ["cancel", "forced cancel", "pause"])
def test_a_reserved_job_does_not_start_after_a_cancel_or_a_pause(app, url, how):
    work, started, go, working = blocking(app)
    *_, last = work.enqueue_many({"n": n} for n in range(3))
    sql = f"SELECT state, activation FROM inturn_jobs WHERE id = {last.id}"
    outcomes = [("cancelled", 1), ("ready", 1)] + [("cancelled", 2)] * (how == "forced cancel")

    async def main():
        async with working():
            app.pause("work") if how == "pause" else last.cancel(force=how == "forced cancel")
            go.set()
            await until(lambda: query(url, sql)[0] in outcomes)

    asyncio.run(main())
    assert len(started) == SLOTS


@pytest.mark.parametrize(
    ("settings", "options"),
    [({"max_active": 50}, {}), ({"rate": "1000/s"}, {}), ({}, {"expires": 600})],
)
def test_some_jobs_are_never_reserved(app, url, settings, options):
    work, _, _, working = blocking(app, **settings)
    work.using(**options).enqueue_many({"n": n} for n in range(6))

    async def main():
        async with working():
            return query(url, "SELECT count(*) FROM inturn_jobs WHERE activation > 0")

    assert asyncio.run(main()) == [(SLOTS,)]
