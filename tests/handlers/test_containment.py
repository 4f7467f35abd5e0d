"""What a handler starts on the loop, on an executor or in a fork stays within its job."""

import asyncio
import functools
import logging
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import uvloop

import inturn
from tests.api.conftest import WAIT, working
from tests.api.test_handlers import failure

LOOPS = pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])


async def error_of(job):
    with pytest.raises(inturn.JobFailed) as caught:
        await job.aresult(WAIT)
    return caught.value.error


@LOOPS
def test_a_handler_that_cancels_itself_uses_its_attempts(local_app, run):
    attempts = []

    @local_app.job("t", max_attempts=2, backoff=0)
    async def t():
        attempts.append(inturn.current_job().attempt)
        asyncio.get_running_loop().call_later(0.001, asyncio.current_task().cancel)
        await asyncio.sleep(WAIT)

    async def main():
        async with local_app.worker():
            return await error_of(t.enqueue())

    assert "CancelledError" in run(main())
    assert attempts == [1, 2]


@LOOPS
def test_an_application_that_cancels_all_tasks_uses_no_attempt(local_app, run):
    started = []

    @local_app.job("t", max_attempts=1)
    async def t():
        started.append(inturn.current_job().attempt)
        await asyncio.sleep(WAIT if len(started) == 1 else 0)

    async def main():
        async with local_app.worker():
            job = t.enqueue()
            while not started:
                await asyncio.sleep(0.001)
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
            await job.aresult(WAIT)

    run(main())
    assert started == [1, 1]


@LOOPS
@pytest.mark.parametrize("exception", [SystemExit, KeyboardInterrupt])
def test_an_exit_in_a_task_or_a_callback_fails_its_job_alone(local_app, run, exception):
    def leave(*_):
        raise exception(2)

    async def part():
        await asyncio.sleep(0)
        leave()

    async def in_a_group():
        async with asyncio.TaskGroup() as group:
            group.create_task(part())

    ways = {
        "gather": lambda loop: asyncio.gather(part()),
        "wait_for": lambda loop: asyncio.wait_for(part(), WAIT),
        "group": lambda loop: in_a_group(),
        "task": lambda loop: asyncio.Task(part()),
        "thread": lambda loop: asyncio.gather(asyncio.to_thread(leave)),
        "soon": lambda loop: loop.call_soon(leave) and asyncio.sleep(WAIT),
        "later": lambda loop: loop.call_later(0.001, leave) and asyncio.sleep(WAIT),
        "at": lambda loop: loop.call_at(loop.time(), leave) and asyncio.sleep(WAIT),
        "done": lambda loop: (
            loop.create_task(asyncio.sleep(0)).add_done_callback(leave) or asyncio.sleep(WAIT)
        ),
    }

    @local_app.job("t", max_attempts=1)
    async def t(way: str):
        await ways[way](asyncio.get_running_loop())

    async def main():
        async with local_app.worker():
            return {way: await error_of(t.enqueue(way)) for way in ways}

    assert run(main()) == dict.fromkeys(ways, f"{exception.__name__}: 2")


@LOOPS
def test_the_applications_own_exit_still_ends_its_loop_which_is_left_as_it_was(local_app, run):
    local_app.job("t")(lambda: None)

    async def main():
        loop = asyncio.get_running_loop()
        async with local_app.worker(), local_app.worker():
            pass
        assert "call_soon" not in vars(loop)
        async with local_app.worker():
            loop.call_soon(sys.exit, 3)
            await asyncio.sleep(WAIT)

    with pytest.raises(SystemExit, match="3"):
        run(main())


class OwnExecutor(ThreadPoolExecutor): ...


@LOOPS
@pytest.mark.parametrize("way", ["to_thread", "default", "own", "own timeout"])
def test_the_locks_stay_until_the_work_on_an_executor_has_ended(local_app, run, way):
    events, may_end, left = [], threading.Event(), asyncio.Event()

    def write():
        may_end.wait(WAIT)
        events.append("written")

    @local_app.job("first", objects=["o"], max_attempts=1, timeout=0.05 if " " not in way else None)
    async def first():
        try:
            if way == "to_thread":
                await asyncio.to_thread(write)
            elif way == "own timeout":
                with suppress(TimeoutError):
                    await asyncio.wait_for(asyncio.to_thread(write), 0.05)
            else:
                executor = OwnExecutor() if way == "own" else None
                await asyncio.get_running_loop().run_in_executor(executor, write)
        finally:
            left.set()

    second = local_app.job("second", objects=["o"])(lambda: events.append("second"))
    other = local_app.job("other")(lambda: None)

    async def main():
        async with local_app.worker():
            jobs = first.enqueue(), second.enqueue()
            await left.wait()
            await other.enqueue().aresult(WAIT)  # Any earlier report has been recorded by then.
            states = [job.state() for job in jobs]
            may_end.set()
            await jobs[1].aresult(WAIT)
            return states, jobs[0].state()

    assert run(main()) == (["active", "waiting"], "completed" if " " in way else "failed")
    assert events == ["written", "second"]


def test_a_cancelled_part_of_a_gathered_batch_is_tried_again(local_app):
    @local_app.batch("t", backoff=0)
    async def t(items: list[dict]):
        part = asyncio.ensure_future(asyncio.sleep(0, "done"))
        if inturn.current_batch().jobs[0].attempt == 1:
            part.cancel()
        return await asyncio.gather(part, return_exceptions=True)

    async def main():
        async with local_app.worker():
            return await t.enqueue({}).aresult(WAIT)

    assert asyncio.run(main()) == "done"


@pytest.mark.parametrize("raised", [KeyboardInterrupt, SystemExit, StopIteration])
def test_any_exception_among_the_results_of_a_batch_fails_only_its_job(local_app, raised):
    @local_app.batch("t", backoff=0, max_attempts=2)
    async def t(items: list[dict]):
        return [raised("bad") if item else "done" for item in items]

    async def main():
        before, bad, after = t.enqueue_many([{}, {"bad": True}, {}])
        async with local_app.worker():
            assert await error_of(bad) == f"{raised.__name__}: bad"
            assert [await before.aresult(WAIT), await after.aresult(WAIT)] == ["done", "done"]

    asyncio.run(main())


def test_stop_iteration_on_an_executor_is_a_failed_attempt(local_app):
    @local_app.job("t", max_attempts=1)
    async def t():
        await asyncio.to_thread(next, iter([]))

    with working(local_app):
        assert "raised StopIteration" in failure(t.enqueue()).error


def test_work_that_is_cancelled_before_it_starts_holds_nothing(local_app):
    executor, may_end, ran = ThreadPoolExecutor(1), threading.Event(), []
    executor.submit(may_end.wait, WAIT)

    @local_app.job("t", timeout=0.01, max_attempts=1)
    async def t():
        await asyncio.get_running_loop().run_in_executor(executor, ran.append, 1)

    with executor, working(local_app):
        assert failure(t.enqueue()).error.startswith("Timed out")
        may_end.set()
    assert ran == []


@pytest.mark.parametrize("broken", ["factory", "filter"])
def test_a_failure_is_reported_under_any_logging_set_up(local_app, monkeypatch, broken):
    def factory(*arguments, **keywords):
        record = logging.LogRecord(*arguments, **keywords)
        record.job_id = None
        return record

    if broken == "factory":
        monkeypatch.setattr(logging, "_logRecordFactory", factory)
    else:
        monkeypatch.setattr(logging.getLogger("inturn"), "filters", [lambda record: 1 / 0])
    t = local_app.job("t", max_attempts=1)(lambda: {}["key"])
    with working(local_app):
        assert failure(t.enqueue()).error == "KeyError: 'key'"


def test_the_cause_of_a_fail_is_logged_with_its_traceback(local_app, caplog):
    @local_app.job("t")
    def t(caused: bool):
        try:
            {}["the cause"]
        except KeyError as error:
            raise inturn.Fail("x") from (error if caused else None)

    with working(local_app):
        failure(t.enqueue(False))
        assert "Traceback" not in caplog.text
        failure(t.enqueue(True))
    assert '{}["the cause"]' in caplog.text


@pytest.mark.parametrize("when", ["before", "after"])
def test_an_exit_in_a_decorator_is_a_failed_attempt(local_app, when):
    async def handler(): ...

    @local_app.job("t", max_attempts=1)
    @functools.wraps(handler)
    def t():
        async def leave_afterwards():
            await handler()
            sys.exit(when)

        return sys.exit(when) if when == "before" else leave_afterwards()

    with working(local_app):
        assert failure(t.enqueue()).error == f"SystemExit: {when}"


def test_a_hook_with_the_wrong_number_of_yields_is_named(local_app):
    @local_app.around_job
    def twice(job):
        yield
        yield

    t = local_app.job("t", max_attempts=1)(lambda: None)
    with working(local_app):
        assert "twice must yield exactly once" in failure(t.enqueue()).error


FORKING = """
import multiprocessing, os, signal, sys, time
import inturn

app = inturn.App()
context = multiprocessing.get_context("fork")


@app.around_job
def hook(job):
    try:
        yield
    finally:
        print("left", job.type, flush=True)


def use_pools():
    for _ in range(3):
        with context.Pool(2) as pool:
            pool.apply_async(time.sleep, [1000])
            squares = pool.map(abs, [-1, -2])
    sleeper, quick = context.Process(target=time.sleep, args=[1000]), context.Process()
    sleeper.start()
    sleeper.terminate()
    quick.start()
    sleeper.join(), quick.join()
    return [squares, sleeper.exitcode, quick.exitcode]


def fork():
    codes = []
    for end in (lambda: "the fork's", lambda: sys.exit(3), lambda: 1 / 0):
        if (pid := os.fork()) == 0:
            return end()
        codes.append(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    return codes


def awaited(function):
    async def handler():
        return function()

    return handler


for function in use_pools, fork:
    app.job(function.__name__)(function)
    app.job(f"async {function.__name__}")(awaited(function))
    app.job(f"isolated {function.__name__}", isolated=True)(function)
"""


def test_forks_are_ordinary_processes_and_never_report(local_app, processes, tmp_path):
    (tmp_path / "forking.py").write_text(FORKING)
    results = {"use_pools": [[1, 2], -15, 0], "fork": [0, 3, 1]}
    expected = {p + name: r for name, r in results.items() for p in ("", "async ", "isolated ")}
    jobs = {name: local_app.job(name)(lambda: None).enqueue() for name in expected}
    worker = processes.python(
        *("-m", "inturn", "worker", "forking", "--drain", "--concurrency", "1"),
        env={"INTURN_DATABASE": f"sqlite:///{tmp_path}/jobs.db"},
        cwd=tmp_path,
    )

    assert worker.wait(WAIT) == 0
    assert "Drained" in worker.log
    assert {name: local_app.get(job.id).result(0) for name, job in jobs.items()} == expected
    left = [line for line in worker.log.splitlines() if line.startswith("left ")]
    assert sorted(left) == sorted(f"left {name}" for name in expected)
