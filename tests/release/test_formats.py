"""What a release stored opens, whole, in this one."""

from contextlib import closing
from importlib import import_module

import pytest

from inturn._core.job import STATES
from inturn._inspect.jobs import show_job
from inturn._service.pages import list_jobs, object_history
from inturn._service.select import Selection
from inturn._stores.contract import FORMAT
from inturn._stores.migrate import steps_after
from tests.release.release_1 import (
    FIRST_OF_THE_DATA,
    RELEASED,
    frozen_statements,
    restore,
    set_clock,
)
from tests.support import operations
from tests.support.databases import query
from tests.support.rig import Rig

STORED = (
    *("completed", "duplicate", "failed", "held", "retrying", "active", "waiting"),
    *("scheduled", "parked", "waiting", "ready", "cancelled", "new"),
)


@pytest.mark.parametrize("number", RELEASED)
def test_no_released_migration_was_edited(kind, number):
    migrations = import_module(f"inturn._stores.{kind}.migrations").MIGRATIONS
    assert len(migrations) == FORMAT
    frozen = frozen_statements(number, kind)
    assert steps_after(migrations[:number], 0) == frozen[: frozen.index(FIRST_OF_THE_DATA)]


@pytest.mark.parametrize("number", RELEASED)
def test_a_stored_database_opens_and_its_jobs_finish(url, number):
    restore(url, number)
    with closing(Rig(url)) as rig:
        [(last,)] = query(url, "SELECT max(id) FROM inturn_jobs")
        assert rig.states(*range(1, 13), last) == list(STORED) and set(STORED) == set(STATES)
        assert rig.standing(2).result == "12345678901234567890.5"
        assert [attempt.traceback for attempt in show_job(rig.store, 3).attempts] == ["Traceback"]
        with rig.store.read() as reader:
            assert reader.schedules()["b"].schedule.cron == "30 2 * * *"

        found = list_jobs(rig.store, Selection(search="grüße", error="it broke")).jobs
        assert [job.id for job in found] == [3]
        assert [job.id for job in object_history(rig.store, "o:x").jobs] == [7, 4]

        set_clock(url, seconds_after_storing=2 * 86_400)
        rig.declare("c")
        operations.retry(rig.store, 4)
        operations.pause_object(rig.store, "o:p", paused=False)
        duplicate = rig.enqueue("a", payload={"keys": []}, dedupe_key="k")
        node = rig.node()
        stream, ran = node.open("a", "b", "c"), []
        node.round(3)
        while stream.jobs:
            ran.append(job := stream.jobs.pop(0))
            node.complete(job)

        order = [job.id for job in ran]
        assert sorted(order) == [4, 5, 6, 7, 8, 9, 10, 11, last]
        assert [id for id in order if id in (6, 7, 8, last)][:2] == [6, 7]
        assert order.index(7) > max(order.index(4), order.index(5))
        assert b"gr\\u00fc\\u00dfe" in bytes(ran[order.index(7)].envelope.payload)
        assert (duplicate, rig.states(duplicate)) == (last + 1, ["duplicate"])
        # The jobs between are those of `stored_features.py`, which have a test of their own.
        assert all(12 < id < last for (id,) in rig.rows("SELECT job_id FROM inturn_locks"))
