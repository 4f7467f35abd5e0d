"""`inturn worker --processes`: children that die, and children that cannot start.

The lease is a day long, so a job that runs again was taken back by the supervisor.
"""

import os
import signal
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from tests.faults.cluster import PATIENCE_S
from tests.support.databases import connect, query

SQLITE = pytest.mark.databases("sqlite")
LINUX = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets it adopt orphans.")


@LINUX
def test_a_dead_childs_job_runs_again_without_waiting_for_its_lease(site):
    job, follower = site.enqueue("hangs"), site.enqueue("hangs")
    supervisor = site.supervisor("--processes", "1")
    victim = site.kill_first_run()

    assert follower.result(PATIENCE_S) == job.result(0) != victim
    assert query(site.url, "SELECT attempt, lost FROM inturn_jobs ORDER BY id") == [(1, 1), (1, 0)]
    supervisor.wait_for_log(f"Took back job {job.id}: worker process {victim} died.")


@LINUX
@SQLITE
def test_what_its_handlers_started_is_ended_first(site):
    job = site.enqueue("spawns")
    site.supervisor("--processes", "1")
    site.pids("spawned", 4)
    site.kill_first_run()
    assert job.result(PATIENCE_S) == []


@LINUX
@SQLITE
def test_the_process_of_its_isolated_handler_is_dead_first(site):
    (site.folder / "isolating").touch()
    job = site.enqueue("isolated")
    site.supervisor("--processes", "1")
    site.pids("runs", 1)
    os.kill(site.pids("starts")[0], signal.SIGKILL)
    assert job.result(PATIENCE_S) is False


@LINUX
@SQLITE
@pytest.mark.parametrize("how", ["session", "environment"])
def test_a_process_that_detached_or_lost_its_mark_is_waited_for(site, how):
    job = site.enqueue("detaches", f'{{"how": "{how}"}}')
    supervisor = site.supervisor("--processes", "1")
    [orphan] = site.pids("spawned", 1)
    site.kill_first_run()
    supervisor.wait_for_log(f"may have started process {orphan}, which still runs", PATIENCE_S)
    assert job.state() == "active"

    (site.folder / "release").touch()
    assert job.result(PATIENCE_S) is True


@LINUX
@pytest.mark.databases("postgresql")
def test_a_row_that_is_locked_at_first_is_taken_back_later(site):
    job = site.enqueue("hangs")
    supervisor = site.supervisor("--processes", "1")
    site.pids("runs", 1)
    [(node,)] = query(site.url, "SELECT id FROM inturn_nodes")
    with closing(connect(site.url)) as in_flight:
        in_flight.cursor().execute("SELECT 1 FROM inturn_jobs FOR UPDATE")
        site.kill_first_run()
        supervisor.wait_for(lambda: supervisor.log.count("Worker ready") == 2, PATIENCE_S)
        gone = f"SELECT 1 FROM inturn_nodes WHERE id = {node}"
        supervisor.wait_for(lambda: not query(site.url, gone), PATIENCE_S)
        assert job.state() == "active"
    supervisor.wait_for_log(f"Took back job {job.id}: worker process", PATIENCE_S)


@LINUX
@pytest.mark.databases("postgresql")
def test_a_silent_database_holds_up_only_the_taking_back(site, proxy):
    job = site.enqueue("hangs")
    site.supervisor("--processes", "1", url=proxy.url)
    site.pids("runs", 1)
    proxy.blackhole()
    site.kill_first_run()
    site.pids("starts", 2)
    assert job.state() == "active"

    proxy.cut()
    proxy.restore()
    job.result(PATIENCE_S)


@LINUX
@SQLITE
def test_a_handler_that_exits_with_0_has_not_drained_the_queue(site):
    job = site.enqueue("exits")
    assert site.supervisor("--processes", "1", "--drain").wait(PATIENCE_S) == 0
    assert job.state() == "completed"


@SQLITE
def test_a_child_that_is_stopped_from_outside_has_not_drained_the_queue(site):
    first, second = site.enqueue("hangs"), site.enqueue("hangs")
    supervisor = site.supervisor("--processes", "1", "--drain", "--grace", "0")
    os.kill(victim := site.pids("runs", 1)[0], signal.SIGTERM)
    assert supervisor.wait(PATIENCE_S) == 0
    assert first.result(0) == second.result(0) != victim


@SQLITE
@pytest.mark.parametrize("code", ["raise KeyError('bye')", "os._exit(0)"])
def test_a_shutdown_hook_that_fails_ends_a_drain(site, code):
    (site.folder / "at_end.py").write_text(code)
    supervisor = site.supervisor("--processes", "1", "--drain")
    assert supervisor.wait(PATIENCE_S) == 1
    assert "The queue was drained, but worker process" in supervisor.log.splitlines()[-1]
    assert len(site.pids("starts")) == 1


@SQLITE
@pytest.mark.parametrize("flags", [[], ["--processes", "1"]], ids=["alone", "supervised"])
@pytest.mark.parametrize("signals", [1, 2])
def test_a_start_that_hangs_can_be_stopped(site, flags, signals):
    site.at_start("wait_for_release()")
    command = site.supervisor("--grace", "0" if signals == 1 else "1000", *flags)
    site.pids("starts", 1)
    command.terminate()
    if signals == 2:
        command.wait_for_log("Signal again", PATIENCE_S)
        command.terminate()
    assert command.wait(PATIENCE_S) == 0
    assert "has not finished starting" in command.log


@SQLITE
def test_a_thread_that_a_handler_left_behind_does_not_hold_up_a_drain(site):
    (site.folder / "impatient").touch()
    job = site.enqueue("leaves a thread")
    assert site.supervisor("--processes", "1", "--drain").wait(PATIENCE_S) == 0
    assert job.state() == "completed"


@SQLITE
@pytest.mark.parametrize("flags", [["--drain"], []])
def test_a_bad_annotation_ends_the_command(site, flags):
    (site.folder / "bad_annotation").touch()
    supervisor = site.supervisor("--processes", "2", *flags)
    assert supervisor.wait(PATIENCE_S) == 1
    assert "The type of 'thing' in bad cannot be resolved" in supervisor.log
    assert supervisor.log.endswith("No worker process can start. Fix the error that they report.\n")


@SQLITE
@pytest.mark.parametrize(
    "code", ["raise KeyError('API_KEY')", "os._exit(0)", "raise ConnectionRefusedError"]
)
def test_a_start_that_keeps_failing_ends_a_drain(site, code):
    site.at_start(code)
    assert site.supervisor("--processes", "1", "--drain").wait(PATIENCE_S) == 1
    assert len(site.pids("starts")) == 2


@SQLITE
def test_another_server_that_is_away_is_outlasted_whatever_error_it_causes(site):
    site.at_start("raise RuntimeError('The cache cannot be reached.')")
    supervisor = site.supervisor("--processes", "1")
    site.pids("starts", 3)
    site.at_start("")
    supervisor.wait_for_log("Worker ready", PATIENCE_S)


@SQLITE
def test_a_child_that_works_is_kept_while_another_cannot_start(site):
    site.at_start(
        "try: open('only_one', 'x').close()\nexcept OSError: raise inturn.ConfigurationError"
    )
    supervisor = site.supervisor("--processes", "2")
    site.pids("starts", 4)
    (site.folder / "release").touch()
    assert site.enqueue("hangs").result(PATIENCE_S) in site.pids("starts")[:2]
    assert supervisor.alive


@pytest.mark.databases("postgresql")
def test_a_database_that_is_away_is_outlasted_whatever_error_it_causes(site):
    site.enqueue("hangs")
    supervisor = site.supervisor("--processes", "1", "--drain")
    supervisor.wait_for_log("Worker ready", PATIENCE_S)
    name = urlsplit(site.url).path[1:]
    admin = urlsplit(site.url)._replace(path="/postgres").geturl()
    query(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    try:
        site.at_start("raise RuntimeError('The pool of the application cannot connect.')")
        os.kill(site.pids("starts")[0], signal.SIGKILL)
        site.pids("starts", 4)
        site.at_start("")
        site.pids("starts", len(site.pids("starts")) + 3)
    finally:
        query(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    supervisor.wait_for(lambda: supervisor.log.count("Worker ready") == 2, PATIENCE_S)
