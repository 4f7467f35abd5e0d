"""Code that acts on the whole process costs neither the worker nor another job anything."""

import asyncio
import errno
import os
import subprocess
from pathlib import Path

import pytest

from inturn._api.registry import registry_of
from inturn._service.database import store_at
from inturn._worker import processes as system
from tests.api.conftest import WAIT
from tests.handlers import disruptive_jobs as jobs


@pytest.fixture
def start_draining(processes, tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/jobs.db"
    monkeypatch.setattr(registry_of(jobs.app), "opened", store_at(url))

    def start(name, *flags):
        command = ("-m", "inturn", "worker", f"{jobs.__name__}:{name}", "--database", url)
        return processes.python(*command, "--drain", *flags, cwd=tmp_path)

    return start


@pytest.fixture
def drain(start_draining):
    def drain(name, *flags):
        worker = start_draining(name, *flags)
        assert worker.wait(WAIT) == 0
        assert "Drained" in worker.log
        return worker.log

    return drain


def test_a_handler_that_cancels_all_tasks_stops_no_worker_and_fails_no_job(drain):
    neighbour, tidy = jobs.neighbour.enqueue(), jobs.tidy.enqueue()
    isolated = jobs.isolated_tidy.enqueue()
    assert f"Job {tidy.id} has cancelled all tasks" in drain("app")
    assert (tidy.result(0), isolated.result(0)) == ("tidied", "tidied")
    assert neighbour.result(0) == [1, 1]


def test_handlers_that_cancel_each_other_come_to_an_end(drain):
    jobs.always_tidy.enqueue_many([{}] * 4)
    # Each sweep ends the job that began it, at the least.
    assert 4 <= drain("app", "--types", "always tidy").count("A run began.") <= 4 + 3 + 2 + 1


@pytest.mark.parametrize(("name", "code"), [("app", 0), ("ending_badly", 1)])
def test_a_signal_ends_a_stopped_worker_that_a_task_keeps_from_exiting(start_draining, name, code):
    job = jobs.leave_a_task.enqueue()
    worker = start_draining(name, "--types", "leave a task")
    worker.wait_for_log("The task goes on.", WAIT)
    worker.terminate()
    assert (worker.wait(WAIT), job.state()) == (code, "completed")


def test_a_full_executor_does_not_keep_a_draining_worker_from_stopping(start_draining):
    job = jobs.fill_the_executor.enqueue()
    worker = start_draining("app", "--types", "fill the executor", "--grace", "0")
    worker.wait_for_log("The executor is full.", WAIT)
    worker.terminate()
    assert (worker.wait(WAIT), job.state()) == (0, "ready")


def test_a_handler_that_a_sweep_of_tasks_spares_can_still_be_stopped(local_app):
    tasks = []

    @local_app.job("t", max_attempts=1)
    async def t():
        tasks.append(asyncio.current_task())
        await asyncio.sleep(WAIT if len(tasks) == 1 else 0)

    async def main():
        async with local_app.worker():
            job = t.enqueue()
            while not tasks:
                await asyncio.sleep(0.001)
            for task in asyncio.all_tasks() - {asyncio.current_task(), *tasks}:
                task.cancel()
            await job.aresult(WAIT)

    asyncio.run(main())
    assert len(tasks) == 2


def test_a_handler_cannot_end_its_workers_loop(drain):
    enqueued = [ender.enqueue() for ender in jobs.enders]
    log = drain("app")
    assert [job.result(0) for job in enqueued] == [1, 1]
    assert all(f"Ignoring loop.stop() in job {job.id}," in log for job in enqueued)


def test_an_isolated_handler_can_await_all_tasks(drain):
    job = jobs.await_all.enqueue()
    drain("app")
    assert job.result(0) == "awaited"


def test_a_fork_that_a_lifespan_makes_is_an_ordinary_process(drain):
    assert drain("with_a_pool").count("The sleeper ended with -15.") == 2


def test_a_handler_that_uses_up_the_file_descriptors_is_reported(drain):
    job = jobs.leak_files.enqueue()
    drain("app", "--types", "leak files")
    assert job.result(0) == "leaked"


@pytest.mark.parametrize("call", [(os, "listdir"), (Path, "read_bytes")], ids=["list", "read"])
def test_without_file_descriptors_a_living_group_is_not_taken_for_dead(call, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, process_group=0) as process:
        with monkeypatch.context() as exhausted:
            exhausted.setattr(*call, refuse)
            is_alive = system.group_is_alive(process.pid)
        assert is_alive
