"""The simulation notices when a promise about schedules or progress is broken."""

import logging
from contextlib import suppress

import pytest

from inturn._core import keyed_schedules, ticks
from inturn._core.errors import DatabaseError
from inturn._node import schedules
from inturn._node.progress import ProgressWriter
from inturn._stores.common import progress, reader
from inturn._stores.common.keyed_schedules import SqlKeyedSchedules
from inturn._stores.sqlite.sql import SqliteSql
from tests.simulation.promises import Broken
from tests.simulation.world import World

pytestmark = pytest.mark.databases("sqlite")
tick, plan_tick, write = SqlKeyedSchedules.tick, ticks.plan_tick, ProgressWriter.write


def rewritten(name, old, new):
    statement = getattr(SqliteSql.SCHEDULES, name)
    assert old in statement
    return (
        SqliteSql,
        "SCHEDULES",
        SqliteSql.SCHEDULES._replace(**{name: statement.replace(old, new)}),
    )


def decides_before_it_locks(self, now, limit, decide):
    rows = self._lock_due(now, limit)
    self._lock_due = lambda *_: rows
    return tick(self, now, limit, decide)


def commits_the_jobs_first(self, now, limit, decide):
    def insert(session, batch, insert=self._insert):
        ids = insert(session, batch)
        session.commit()
        session.begin()
        return ids

    self._insert = insert
    return tick(self, now, limit, decide)


def planning(plan):
    return keyed_schedules, "plan_tick", plan


def runs_every_missed_tick(schedule, due_at, now, *, busy):
    return plan_tick(schedule, due_at, min(due_at, now), busy=busy)


def shows_any_activation(session, activations):
    rows = session.rows("SELECT job_id, activation FROM inturn_progress")
    return progress.read_progress(session, {i: number for i, number in rows if i in activations})


def forgets_what_failed(self):
    try:
        write(self)
    except DatabaseError:
        self._pending.clear()
        raise


def tries_remote_progress_later(self, updates):
    with suppress(DatabaseError):
        self._store.save_progress(updates)
        return
    for update in updates:
        self.post(*update)


def keeps_the_first(self, job_id, activation, value):
    self._pending.setdefault((job_id, activation), value)


ONE_JOB = "one job for a tick"
OF_SCHEDULES = {
    "a node decides before it locks": (
        (SqlKeyedSchedules, "tick", decides_before_it_locks),
        ONE_JOB,
    ),
    "a tick takes two commits": ((SqlKeyedSchedules, "tick", commits_the_jobs_first), ONE_JOB),
    "ticks pile up": (planning(lambda *facts, busy: plan_tick(*facts, busy=False)), ONE_JOB),
    "every missed tick runs": (planning(runs_every_missed_tick), f"the next tick|{ONE_JOB}"),
    "no tick is too late": ((ticks, "LATE_MS", 10**9), ONE_JOB),
    "a replaced timing keeps its tick": (
        rewritten("save", "THEN s.next_at END", "THEN s.next_at ELSE s.next_at END"),
        f"the next tick|{ONE_JOB}|on time",
    ),
    "the same timing starts anew": (
        rewritten("save", "s.timing = excluded.timing", "0"),
        f"the next tick|{ONE_JOB}",
    ),
    "a new payload is ignored": (
        rewritten("save", ", job = excluded.job", ""),
        "the latest payload",
    ),
    "a schedule outlasts its removal": (
        rewritten(
            "delete",
            "DELETE FROM inturn_keyed_schedules",
            "UPDATE inturn_keyed_schedules SET error = NULL",
        ),
        "unschedule",
    ),
    "a node oversleeps": ((schedules, "_LOCKED_MS", 5000), "on time"),
}
OF_PROGRESS = {
    "any activation's is shown": ((reader, "read_progress", shows_any_activation), "the latest"),
    "a late write replaces a newer activation's": (
        (SqliteSql, "SAVE_PROGRESS", SqliteSql.SAVE_PROGRESS.partition("WHERE")[0]),
        "the latest",
    ),
    "the first value is kept": ((ProgressWriter, "post", keeps_the_first), "the latest"),
    "a failed write is forgotten": (
        (ProgressWriter, "write", forgets_what_failed),
        "no progress is lost|the latest",
    ),
    "a remote worker's is tried again": (
        (ProgressWriter, "write_now", tries_remote_progress_later),
        "progress never goes back|the latest",
    ),
}
# Few seeds show these, so one that did is tried first. That only saves time.
LIKELY_SEEDS = {
    "a node oversleeps": 14,
    "a late write replaces a newer activation's": 77,
    "a remote worker's is tried again": 47,
}


@pytest.mark.parametrize("name", OF_SCHEDULES | OF_PROGRESS)
def test_it_notices_when(name, monkeypatch, caplog):
    caplog.set_level(logging.CRITICAL, "inturn")
    patch, promise = (OF_SCHEDULES | OF_PROGRESS)[name]
    monkeypatch.setattr(*patch)
    seeds = range(4 if name in OF_SCHEDULES else 2, 200, 5)
    with pytest.raises(Broken, match=f"^({promise})"):
        for seed in sorted(seeds, key=lambda seed: seed != LIKELY_SEEDS.get(name)):
            World(seed).run()
