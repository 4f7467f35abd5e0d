"""The figures of the charts, on every database."""

import pytest

from inturn._core.reports import Kind, Report
from inturn._inspect import activity
from inturn._inspect.activity import Activity
from tests.support import operations

DAY_S = 86_400
STEP_S = DAY_S // activity.STEPS


@pytest.fixture
def run(rig, node):
    """Runs jobs in one round, after which the clock is past the charts' lag."""
    rig.declare("a", backoff=DAY_S * 9)
    rig.declare("b", on_failure="hold")
    stream = node.open("a", "b")

    def run(job_type, count, kind=Kind.COMPLETE, waited_s=0, delay_ms=0, **fields):
        rig.insert(*[{"format": job_type, "delay_ms": delay_ms}] * count)
        if waited_s:
            rig.rows(
                "UPDATE inturn_jobs SET created_at = created_at - ? WHERE state = 'new'",
                waited_s * 1000,
            )
        node.round(2)
        for job in stream.take():
            node.engine.inbox.submit(Report(job.id, job.number, kind, **fields))
        node.round()
        rig.advance(2)

    return run


def totals(steps):
    fields = "completed", "failed_attempts", "failed_jobs"
    return [sum(getattr(step, field) for step in steps) for field in fields]


def test_each_end_is_counted_once_in_its_step(rig, run):
    day = Activity(rig.store, DAY_S)
    run("a", 3)
    rig.advance(STEP_S)
    run("b", 4)
    run("a", 2, Kind.FAIL)
    steps = day.read()
    assert [step.completed for step in steps if step.completed] == [3, 4]
    assert totals(steps) == [7, 2, 0]

    run("a", 1, Kind.FAIL, final=True)
    run("b", 5, Kind.FAIL, final=True)
    run("a", 10)
    assert totals(day.read()) == totals(day.read()) == [17, 8, 6]
    assert not any(step.partial for step in day.read())

    rig.advance(DAY_S)
    assert totals(day.read()) == [0, 0, 0]


def test_a_read_keeps_to_its_budget_says_so_and_later_reads_catch_up(rig, run, monkeypatch):
    monkeypatch.setattr(activity, "OLD_ROWS", 4)
    monkeypatch.setattr(activity, "NEW_ROWS", 4)
    day = Activity(rig.store, DAY_S)
    for _ in range(5):
        run("a", 3)
    reads = [day.read() for _ in range(3)]
    assert [totals(steps)[0] for steps in reads] == [6, 12, 15]
    assert [steps[0].partial for steps in reads] == [True, True, False]

    for _ in range(3):
        run("a", 3)
    reads = [day.read() for _ in range(2)]
    assert [totals(steps)[0] for steps in reads] == [21, 24]
    assert [steps[-1].partial for steps in reads] == [True, False]


def test_waiting_time_counts_from_when_a_job_was_due(rig, run):
    run("a", 5, waited_s=7000, delay_ms=6_000_000)
    [step] = [step for step in Activity(rig.store, DAY_S).read() if step.completed]
    assert 1_000_000 <= step.median_wait_ms <= step.longest_wait_ms < 1_200_000


@pytest.mark.parametrize("budget", [100, 3])
def test_a_retry_takes_a_failed_job_out_of_every_window_and_is_no_wait(
    rig, run, monkeypatch, budget
):
    monkeypatch.setattr(activity, "OLD_ROWS", budget)
    day = Activity(rig.store, DAY_S)
    for _ in range(3):
        run("a", 2, Kind.FAIL, final=True)
    assert [totals(day.read()) for _ in range(4)][-1] == [0, 6, 6]
    rig.advance(100)
    for job_id in (1, 2, 3, 4):
        operations.retry(rig.store, job_id)
    run("a", 0)
    for window in (day, Activity(rig.store, 3600)):
        steps = [window.read() for _ in range(6)][-1]
        assert totals(steps) == [4, 6, 2]
        assert {step.longest_wait_ms for step in steps} == {None}


def test_a_busy_type_leaves_the_others_their_share_of_the_budget(rig, run, monkeypatch):
    monkeypatch.setattr(activity, "OLD_ROWS", 8)
    for _ in range(5):
        run("a", 2)
    rig.advance(2 * STEP_S)
    run("b", 1)
    steps = Activity(rig.store, DAY_S).read()
    assert totals(steps)[0] == 5
    assert (steps[0].partial, steps[-1].partial) == (True, False)
