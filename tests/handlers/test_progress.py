"""What handlers say of their progress, and when it is written."""

from contextlib import closing
from decimal import Decimal

import numpy
import pytest

import inturn
from inturn import JobProgress
from inturn._api.registry import registry_of
from inturn._core.errors import DatabaseBusy
from inturn._core.progress import Update, checked_progress
from inturn._node.progress import ProgressWriter
from inturn._service.database import store_at
from inturn._worker.isolation import relay
from inturn.testing import Queue
from tests.api.conftest import WAIT, working
from tests.handlers import progress_jobs as jobs
from tests.support.databases import connect, query
from tests.support.processes import wait_until


def test_every_kind_of_handler_shows_its_latest_progress_and_keeps_its_last(tmp_path, monkeypatch):
    monkeypatch.setattr(registry_of(jobs.app), "opened", store_at(f"sqlite:///{tmp_path}/jobs.db"))
    started = [job_type.enqueue(str(tmp_path / "go")) for job_type in jobs.TYPES]
    assert [job.info().progress for job in started] == [None] * 3
    with working(jobs.app):
        half = JobProgress(jobs.ROWS, 2 * jobs.ROWS, "reading")
        wait_until(lambda: [job.info().progress for job in started] == [half] * 3, WAIT)
        assert 'and has done 5,000 of 10,000 (50%), "reading".' in started[0].why().text
        (tmp_path / "go").touch()
        for job in started:
            job.result(WAIT)
    assert [job.info().progress for job in started] == [JobProgress(10_000, 10_000)] * 3


@pytest.mark.databases("postgresql", "mysql")
def test_progress_leaves_the_jobs_row_alone_so_complete_works_at_repeatable_read(app, url, kind):
    query(url, "CREATE TABLE effects (n int)")
    row = f"SELECT *{', xmin::text, xmax::text' * (kind == 'postgresql')} FROM inturn_jobs"

    @app.job("export", max_attempts=1)
    def export() -> None:
        job = inturn.current_job()
        with closing(connect(url)) as db:
            cursor = db.cursor()
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            cursor.execute("SELECT count(*) FROM inturn_jobs")
            before = query(url, row)
            job.progress(1, 2)
            wait_until(lambda: app.get(job.id).info().progress == JobProgress(1, 2), WAIT)
            assert query(url, row) == before
            cursor.execute("INSERT INTO effects VALUES (1)")
            job.complete(db, "done")
            job.progress(2, 2)  # The job's row is locked now, and that holds nothing up.
            wait_until(lambda: app.get(job.id).info().progress == JobProgress(2, 2), WAIT)
            db.commit()

    with working(app):
        assert app.get(export.enqueue().id).result(WAIT) == "done"
    assert query(url, "SELECT n FROM effects") == [(1,)]


def test_under_a_test_queue_a_retry_starts_afresh_and_a_duplicate_follows_the_first(local_app):
    seen = []

    @local_app.job("export", max_attempts=3)
    def export() -> None:
        job = inturn.current_job()
        seen.append(local_app.get(job.id).info().progress)
        job.progress(job.attempt, note="row \0")
        job.progress(float("nan"))

    with Queue(local_app) as queue:
        job, again = (export.using(dedupe_key="k").enqueue() for _ in range(2))
        with pytest.raises(inturn.InvalidJob, match="done must be a number from 0"):
            queue.run()
        assert job.info().progress == again.info().progress == JobProgress(1, None, "row \\x00")
        queue.advance(10)
        queue.run(raising=False)
        assert (seen, job.info().progress.done) == ([None, None], 2)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (("7", None, None), "done must be a number, not of type str"),
        ((None, None, None), "done must be a number, not None"),
        ((-1, None, None), "done must be"),
        ((1, float("inf"), None), "total must be"),
        ((1, 10**5000, None), "total must be"),
        ((1, Decimal("sNaN"), None), "total must be"),
        ((1, 2, 3), "note must be a string"),
    ],
    ids=range(7),
)
def test_a_bad_value_is_refused_by_name(given, cause):
    with pytest.raises(inturn.InvalidJob, match=cause):
        checked_progress(*given)


def test_other_numbers_become_plain_ones_and_a_long_note_is_cut():
    progress = checked_progress(numpy.int64(3), Decimal("2.5"), "x" * 9000)
    assert [(type(n), n) for n in (progress.done, progress.total)] == [(int, 3), (float, 2.5)]
    assert len(progress.note) < 510


def test_a_loop_costs_one_write_and_a_failed_write_loses_nothing(rig, node, monkeypatch):
    rig.declare("t")
    ids, stream = [rig.enqueue("t") for _ in range(2)], node.open("t")
    node.round()
    writer, save, calls = ProgressWriter(rig.store), rig.store.save_progress, []

    def fail_at_first(updates):
        calls.append(len(updates))
        if len(calls) == 1:
            writer.post(ids[0], 1, JobProgress(7))
            raise DatabaseBusy("It is locked.")
        save(updates)

    monkeypatch.setattr(rig.store, "save_progress", fail_at_first)
    for done in range(1000):
        for job in stream.jobs:
            writer.post(job.id, job.number, JobProgress(done))
    with pytest.raises(DatabaseBusy):
        writer.step()
    writer.step()
    writer.write()
    with rig.store.read() as reader:
        stored = reader.progress(dict.fromkeys(ids, 1))
    assert (calls, stored) == ([2, 2], {ids[0]: JobProgress(7), ids[1]: JobProgress(999)})


def test_a_child_sends_the_first_of_a_burst_at_once_and_the_last_by_a_timer(monkeypatch):
    class Timers(list):
        def set(self, key, seconds, action):
            self.append(action)

    monkeypatch.setattr(relay, "_PAUSE_S", 3600)
    sent, timers = [], Timers()
    passing = relay.Relay(sent.append, timers)
    for done in range(100):
        passing.post(1, 1, JobProgress(done))
    assert sent == [Update(1, 1, JobProgress(0))]
    [fire] = timers
    fire()
    passing.flush()
    assert [update.progress.done for update in sent] == [0, 99]
