"""Progress belongs to one activation of a job, and goes when the job does."""

import pytest

from inturn import JobProgress
from inturn._core.errors import DatabaseError
from inturn._core.progress import Update
from inturn._inspect.jobs import show_job
from inturn._node import progress as writing
from inturn._node.pruning import prune
from inturn._service.pages import list_jobs

NOTE = "🙂 \\ ' \" %s ? {a,b}\n"


def say(rig, job, *progress):
    rig.store.save_progress([Update(job.id, job.number, JobProgress(*progress))])


def test_a_worker_that_lost_its_job_cannot_replace_the_progress_of_the_next(rig, node):
    rig.declare("t")
    job_id, stream = rig.enqueue("t"), node.open("t", timeout_ms=5000)
    node.round()
    say(rig, stream.jobs[0], 2**53, 0.5, NOTE)
    assert show_job(rig.store, job_id).progress == JobProgress(2**53, 0.5, NOTE)
    rig.advance(6)
    node.round(2)
    old, new = stream.jobs
    assert show_job(rig.store, job_id).progress is None

    say(rig, new, 1)
    say(rig, old, 2)
    with rig.store.transaction() as session:  # This one was checked before the take-back.
        session.write(session.sql.SAVE_PROGRESS, [(old.id, old.number, '{"done": 3}')])
    node.fail(new, final=True)
    other = rig.enqueue("t")
    listed = {job.id: job.progress for job in list_jobs(rig.store).jobs}
    assert listed == {job_id: JobProgress(1), other: None}


def test_progress_is_pruned_with_its_job_and_after_one_that_was_deleted_by_hand(rig, node):
    rig.declare("t", keep_completed=60)
    ids, stream = [rig.enqueue("t") for _ in range(3)], node.open("t")
    node.round()
    deleted, running, completed = stream.jobs
    for job in stream.jobs:
        say(rig, job, 1)
    node.complete(deleted)
    node.complete(completed)
    list(prune(rig.store))
    assert sorted(rig.rows("SELECT job_id FROM inturn_progress")) == [(i,) for i in ids]

    rig.rows(f"DELETE FROM inturn_jobs WHERE id = {deleted.id}")
    rig.advance(61)
    list(prune(rig.store))
    say(rig, completed, 2)
    assert rig.rows("SELECT job_id FROM inturn_progress") == [(running.id,)]


@pytest.mark.databases("sqlite")
def test_only_the_newest_progress_is_kept_while_it_cannot_be_written(rig, node, monkeypatch):
    monkeypatch.setattr(writing, "_MOST_KEPT", 2)
    rig.declare("t")
    ids, stream = [rig.enqueue("t") for _ in range(4)], node.open("t")
    node.round()
    writer = writing.ProgressWriter(rig.store)
    rig.rows("ALTER TABLE inturn_progress RENAME TO away")
    for job in stream.jobs:
        writer.post(job.id, job.number, JobProgress(1))
        with pytest.raises(DatabaseError):
            writer.write()
    rig.rows("ALTER TABLE away RENAME TO inturn_progress")
    writer.write()
    assert sorted(rig.rows("SELECT job_id FROM inturn_progress")) == [(i,) for i in ids[2:]]


@pytest.mark.databases("sqlite")
def test_remote_progress_that_could_not_be_stored_never_replaces_newer(rig, node, caplog):
    rig.declare("t")
    job_id, stream = rig.enqueue("t"), node.open("t", timeout_ms=5000)
    node.round()
    [job], writer = stream.jobs, writing.ProgressWriter(rig.store)
    rig.rows("ALTER TABLE inturn_progress RENAME TO away")
    for done in (1, 2):
        writer.write_now([Update(job.id, job.number, JobProgress(done))])
    assert caplog.text.count("progress is dropped") == 1
    rig.rows("ALTER TABLE away RENAME TO inturn_progress")
    say(rig, job, 3)  # The worker has turned to another server.
    writer.write()
    assert show_job(rig.store, job_id).progress == JobProgress(3)
