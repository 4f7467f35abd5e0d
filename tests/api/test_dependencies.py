"""Chains and groups as a Python program uses them."""

import asyncio
from contextlib import closing

import pytest

import inturn
from inturn.testing import Queue
from tests.api.conftest import WAIT, working
from tests.support.databases import connect


def test_a_handler_fans_out_in_its_transaction_and_the_callback_reads_the_results(app, url):
    @app.job("square")
    def square(n: int) -> list:
        return [n * n, inturn.current_job().group]

    @app.job("total")
    def total() -> list:
        parent, group = inturn.current_job().depends_on
        return [parent.result(), group.wait(), [info.result[0] for info in group]]

    @app.job("split")
    def split(count: int) -> None:
        job = inturn.current_job()
        with closing(connect(url)) as db:
            square.using(connection=db, group="run").enqueue_many({"n": n} for n in range(count))
            callback = total.using(connection=db, depends_on=[job, "run"], group="run").enqueue()
            job.complete(db, callback.id)
            db.commit()

    with working(app):
        callback_id = split.enqueue(4).result(WAIT)
        assert app.group("run").wait(WAIT) == {"completed": 5}
    assert total.get(callback_id).result(0) == [callback_id, {"completed": 4}, [9, 4, 1, 0]]
    assert [*app.group("run")][-1].result == [0, "run"]


@pytest.mark.parametrize("name", ["album-7", 'a/"b"\\ \x00 é😀 %_?'])
def test_a_group_has_its_new_members_and_no_others(app, name):
    work = app.job("work")(lambda note: None)
    group = app.group(name)
    assert (group.counts(), group.wait(0), list(group)) == ({}, {}, [])
    jobs = work.using(group=name).enqueue_many([{"note": "x" * size} for size in (1, 1, 20_000)])
    work.using(group=name + "0").enqueue({"group": name})
    work.enqueue({"group": name})
    jobs[1].cancel()
    assert group.counts() == {"new": 2, "cancelled": 1}
    assert [info.id for info in group] == [job.id for job in reversed(jobs)]
    with pytest.raises(TimeoutError, match=f"has not ended. See `inturn why {jobs[2].id}`"):
        group.wait(0.01)

    async def run():
        async with app.worker():
            return await group.await_(WAIT), await group.acounts(), await group.acount()

    counts = {"completed": 2, "cancelled": 1}
    assert asyncio.run(run()) == (counts, counts, 3)


def test_a_group_has_not_ended_while_the_job_behind_a_duplicate_has_not(local_app):
    work = local_app.job("work")(lambda: None)
    with Queue(local_app) as queue:
        work.using(dedupe_key="k", run_after=60).enqueue()
        work.using(dedupe_key="k", group="g").enqueue()
        queue.run()
        with pytest.raises(TimeoutError):
            local_app.group("g").wait(0)
        queue.advance(60)
        queue.run()
        assert local_app.group("g").wait(0) == {"duplicate": 1}


def test_a_test_queue_runs_a_chain_up_to_its_failure(local_app):
    ran = []

    @local_app.job("step")
    def step(n: int) -> None:
        ran.append(n)
        if n == 2:
            raise inturn.Fail("no")

    @local_app.batch("last")
    def last(items: list[dict]) -> None:
        ran.extend(other.state() for other in inturn.current_batch().jobs[0].depends_on)

    with Queue(local_app) as queue:
        job = None
        for n in range(6):
            job = step.using(depends_on=job, priority=n).enqueue(n)
        last.using(depends_on=job, even_if_failed=True).enqueue({})
        queue.run(raising=False)
        assert ran == [0, 1, 2, "cancelled"]
        with pytest.raises(inturn.JobFailed, match="Job 5, which it depends on, was cancelled"):
            job.result(0)
        assert (job.why().root.id, job.why().fix) == (3, "inturn retry 3")


@pytest.mark.parametrize("waits_for", ["job", "group"])
def test_a_handler_that_waits_for_its_own_dependent_is_told(local_app, waits_for):
    after = local_app.job("after")(lambda: None)

    @local_app.job("before", max_attempts=1)
    def before() -> None:
        job = after.using(depends_on=inturn.current_job(), group="g").enqueue()
        job.result() if waits_for == "job" else local_app.group("g").wait()

    with working(local_app), pytest.raises(inturn.JobFailed, match="which depends on job 1"):
        before.enqueue().result(WAIT)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": ""}, "group's name is empty"),
        ({"group": "é" * 128}, "group's name has 256 bytes"),
        ({"group": 7}, "group is 7; it must be a string"),
        ({"group": object()}, "group is <object .*; it must be a string"),
        ({"depends_on": ["a", ""]}, "name in depends_on is empty"),
        ({"depends_on": 0}, r"\$\.depends_on"),
        ({"depends_on": 2**63}, r"\$\.depends_on"),
        ({"depends_on": True}, "depends_on takes .* not a bool"),
        ({"depends_on": [[1]]}, "depends_on takes .* not a list"),
        ({"depends_on": b"g"}, "depends_on takes .* not a bytes"),
        ({"depends_on": range(1, 1002)}, "depends_on has 1,001 entries"),
        ({"even_if_failed": "yes"}, "even_if_failed is .* True or False"),
    ],
)
def test_a_bad_value_is_refused_by_name(local_app, options, message):
    with pytest.raises(inturn.InvalidJob, match=message):
        local_app.job("work")(lambda: None).using(**options)


@pytest.mark.parametrize("name", ["", 7, "x" * 256, "\ud800"])
def test_no_group_has_a_bad_name(local_app, name):
    with pytest.raises(inturn.ConfigurationError, match="group's name"):
        local_app.group(name)


@pytest.mark.databases("sqlite")
def test_why_says_that_a_cancelled_dependent_needs_a_retry_of_its_own(local_app):
    @local_app.job("step")
    def step():
        raise inturn.Fail("No.")

    with Queue(local_app) as queue:
        dependent = step.using(depends_on=step.enqueue()).enqueue()
        queue.run(raising=False)
        why = dependent.why()
    assert why.fix == "inturn retry 1"
    assert why.text.endswith(
        "If you retry job 1, also retry the jobs that it caused to be cancelled."
    )
