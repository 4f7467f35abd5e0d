"""The same scenarios through every transport. docs/http.md has the same table for users."""

import re
from contextlib import closing
from itertools import count

import pytest

from inturn._service import act
from tests.http.server import Server
from tests.support.processes import Processes, wait_until
from tests.support.rig import Rig
from tests.transports.workers import FACTS, CamundaRest, HttpPoll, HttpStream, Python, ZeebeGrpc

pytestmark = pytest.mark.databases("sqlite")

TRANSPORTS = Python, HttpStream, HttpPoll, ZeebeGrpc, CamundaRest
CAMUNDA = ZeebeGrpc, CamundaRest
HOUR_S = 3600
_numbers = count(1)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('transports')}/inturn.db"
    with Processes() as processes, closing(Rig(url)) as rig:
        with closing(Server(processes, url, "--grpc", "127.0.0.1:0")) as server:
            server.grpc_address = re.search(r"gateway on (\S+)\n", server.process.log)[1]
            yield server, rig
        assert "Traceback" not in server.process.log


def line(worker, length, **settings):
    """Declare the scenario's type, and enqueue so many jobs on one object."""
    worker.declare(worker.name, [worker.name], **settings)
    return worker.server.enqueue(worker.name, *[{}] * length)


def reaches(worker, job_id, state):
    wait_until(lambda: worker.rig.states(job_id) == [state], 60, what=f"job {job_id} {state}")
    return worker.server.show(job_id)


def ids(batch):
    return [job["id"] for job in batch.jobs]


def knows_its_job(worker):
    name = worker.name
    worker.declare(name, [name + ":{to[*].host}/{to[*].port}"], max_attempts=7)
    [earlier] = worker.server.enqueue(name, {"to": []})
    given = {"metadata": {"a": [1]}, "time": "noon", "group": "é", "depends_on": [earlier, name]}
    payload = {"to": [{"host": "a", "port": 1}, {"host": "b", "port": 2}]}
    [job_id] = worker.server.enqueue(name, payload, **given)
    worker.complete(worker.take())
    run = worker.take()
    assert {fact: getattr(run, fact) for fact in (*FACTS, "payload", "depends_on")} == given | {
        "id": job_id,
        "payload": payload,
        "objects": [f"{name}:a/1", f"{name}:b/2"],
        "attempt": 1,
        "max_attempts": 7,
    }


def knows_the_tick_of_its_schedule(worker):
    worker.declare(worker.name, [], max_attempts="unlimited")
    schedule = {"type": worker.name, "key": "k"}
    worker.server.post("/v1/schedules", json=schedule | {"every_ms": 100}).raise_for_status()
    run = worker.take()
    worker.server.post("/v1/unschedule", json=schedule).raise_for_status()
    assert run.max_attempts is None
    assert f'"time":{run.time}' in worker.rig.job(run.id).envelope.decode()
    assert type(run.time) is int


def completes_in_turn_with_rising_tokens(worker):
    jobs, runs = line(worker, 3), []
    for job_id in jobs:
        runs.append(worker.take())
        worker.complete(runs[-1], {"id": job_id})
    assert [run.id for run in runs] == jobs
    assert runs[0].token < runs[1].token < runs[2].token
    assert [worker.server.ended(i)["result"] for i in jobs] == [{"id": i} for i in jobs]


def fails_an_attempt_and_names_the_wait(worker):
    job_id, behind = line(worker, 2, max_attempts=2)
    worker.fail(worker.take(), "503", HOUR_S)
    shown = reaches(worker, job_id, "retrying")
    assert (shown["error"], shown["due_at"] - shown["changed_at"]) == ("503", HOUR_S * 1000)
    act.retry_job(worker.rig.store, "tester", job_id)
    worker.fail(run := worker.take(), "504", HOUR_S)
    assert (run.attempt, reaches(worker, job_id, "failed")["error"]) == (2, "504")
    assert worker.take().id == behind


def fails_for_good(worker):
    job_id, behind = line(worker, 2, on_failure="hold")
    worker.fail_for_good(worker.take(), "never")
    assert reaches(worker, job_id, "held")["error"] == "never"
    assert worker.rig.states(behind) == ["waiting"]


def leaves_a_traceback(worker):
    [job_id] = line(worker, 1, max_attempts=1)
    worker.fail(worker.take(), "oops", 0)
    [attempt] = reaches(worker, job_id, "failed")["attempts"]
    assert re.fullmatch(r"Traceback.*oops\s*", attempt["traceback"], re.DOTALL)


def waits_without_using_an_attempt(worker):
    job_id, _ = line(worker, 2, max_attempts=1)
    worker.retry_later(worker.take(), HOUR_S)
    shown = reaches(worker, job_id, "retrying")
    assert shown["due_at"] - shown["changed_at"] == HOUR_S * 1000
    # Camunda's workers wait by failing the job and granting it another attempt.
    failures = int(isinstance(worker, CAMUNDA))
    assert len(shown["attempts"]) == failures
    act.retry_job(worker.rig.store, "tester", job_id)
    run = worker.take()
    assert (run.id, run.attempt, run.max_attempts) == (job_id, 1 + failures, 1 + failures)


def hears_of_a_cancel(worker):
    job_id, behind = line(worker, 2)
    run = worker.take()
    assert not worker.should_stop(run)
    assert act.cancel_job(worker.rig.store, "tester", job_id) == "active"
    wait_until(lambda: worker.should_stop(run))
    assert worker.rig.states(job_id, behind) == ["active", "waiting"]
    worker.fail(run, "stopped", 0)
    assert (worker.take().id, worker.rig.states(job_id)) == (behind, ["cancelled"])


def hears_of_its_timeout(worker):
    [job_id] = line(worker, 1, timeout=0.05, max_attempts=1)
    run = worker.take()
    wait_until(lambda: worker.should_stop(run))
    worker.fail(run, "stopped", 0)
    assert reaches(worker, job_id, "failed")["attempt"] == 1


def _is_fenced(worker, job_id, old):
    worker.complete(old, {"by": "old"})
    new = worker.take()
    assert (new.id, new.attempt, new.token > old.token) == (job_id, 1, True)
    worker.complete(new, {"by": "new"})
    assert worker.server.ended(job_id)["result"] == {"by": "new"}


def is_fenced_by_a_forced_retry(worker):
    job_id, _ = line(worker, 2, max_attempts=1)
    old = worker.take()
    assert act.retry_job(worker.rig.store, "tester", job_id, force=True) == "ready"
    _is_fenced(worker, job_id, old)


def is_fenced_when_its_lease_runs_out(worker):
    job_id, _ = line(worker, 2, max_attempts=1)
    worker.shorten_lease(old := worker.take())
    wait_until(lambda: worker.rig.job(job_id).lost)
    _is_fenced(worker, job_id, old)


def loses_its_locks_to_a_forced_cancel(worker):
    job_id, behind = line(worker, 2)
    run = worker.take()
    assert act.cancel_job(worker.rig.store, "tester", job_id, force=True) == "cancelled"
    assert worker.rig.states(behind) in (["ready"], ["active"])
    wait_until(lambda: worker.should_stop(run))
    worker.complete(run)
    assert (worker.take().id, worker.rig.states(job_id)) == (behind, ["cancelled"])


def shows_its_progress(worker):
    [job_id], progress = line(worker, 1), {"done": 2, "total": 5, "note": "rows"}
    worker.progress(worker.take(), **progress)
    wait_until(lambda: worker.server.show(job_id)["progress"] == progress)


def reads_the_results_that_it_depends_on(worker):
    [named] = line(worker, 1)
    worker.server.enqueue(worker.name, {}, {}, group=worker.name)
    worker.server.enqueue(worker.name, depends_on=[worker.name, named])
    for result in "abc":
        worker.complete(worker.take(), result)
    assert worker.results_of_others(worker.take()) == ["b", "c", "a"]


def takes_several_types_in_one_slot(worker):
    jobs = line(worker, 1)
    worker.declare(other := f"{worker.name} other", [worker.name])
    jobs += worker.server.enqueue(other) + worker.server.enqueue(worker.name)
    for job_id in jobs:
        worker.complete(run := worker.take())
        assert run.id == job_id


def ends_each_job_of_a_batch_its_own_way(worker):
    jobs = line(worker, 3, max_size=2)
    worker.complete_batch(first := worker.take(), [{"error": "no"}, {"result": 7}])
    second = worker.take()
    assert (ids(first), ids(second)) == (jobs[:2], jobs[2:])
    assert first.tokens[worker.name] < second.tokens[worker.name]
    shown = [(job["state"], job["result"], job["error"]) for job in map(worker.server.show, jobs)]
    assert shown[:2] == [("failed", None, "no"), ("completed", 7, None)]


def halves_a_batch_that_fails(worker):
    jobs, runs = line(worker, 4, max_size=4, max_attempts=1), []
    for _ in range(3):
        runs.append(worker.take())
        worker.fail(runs[-1], "bad", 0)
    assert list(map(ids, runs)) == [jobs, jobs[:2], jobs[:1]]
    assert reaches(worker, jobs[0], "failed")["error"] == "bad"
    assert {job["attempt"] for job in worker.take().jobs} == {1}


def gives_a_batch_back_when_one_job_is_cancelled(worker):
    jobs = line(worker, 4, max_size=4)
    run = worker.take()
    act.cancel_job(worker.rig.store, "tester", jobs[2])
    wait_until(lambda: worker.should_stop(run))
    worker.fail(run, "stopped", 0)
    assert ids(worker.take()) == [*jobs[:2], jobs[3]]


def gets_the_jobs_of_a_batched_type_singly(worker):
    for job_id in line(worker, 2, max_size=2):
        worker.complete(run := worker.take())
        assert run.id == job_id


NO_BATCHES = CAMUNDA, "A job is the largest thing that the protocol hands out."
# Each scenario has the transports that it does not fit, and the reason.
TABLE = {
    knows_its_job: None,
    knows_the_tick_of_its_schedule: None,
    completes_in_turn_with_rising_tokens: None,
    fails_an_attempt_and_names_the_wait: None,
    fails_for_good: None,
    waits_without_using_an_attempt: None,
    hears_of_a_cancel: None,
    hears_of_its_timeout: None,
    is_fenced_by_a_forced_retry: None,
    loses_its_locks_to_a_forced_cancel: None,
    is_fenced_when_its_lease_runs_out: ((Python,), "Its jobs have no lease but their node's."),
    leaves_a_traceback: (CAMUNDA, "A failure has only a message."),
    shows_its_progress: (CAMUNDA, "No call carries progress."),
    reads_the_results_that_it_depends_on: (CAMUNDA, "No call reads a job. The HTTP route does."),
    takes_several_types_in_one_slot: (CAMUNDA, "A request for jobs names one type."),
    ends_each_job_of_a_batch_its_own_way: NO_BATCHES,
    halves_a_batch_that_fails: NO_BATCHES,
    gives_a_batch_back_when_one_job_is_cancelled: NO_BATCHES,
    gets_the_jobs_of_a_batched_type_singly: (TRANSPORTS[:3], "These take batches."),
}
CASES = [
    pytest.param(transport, scenario, id=f"{transport.__name__} {scenario.__name__}")
    for scenario, misfit in TABLE.items()
    for transport in TRANSPORTS
    if not misfit or transport not in misfit[0]
]


@pytest.mark.parametrize(("transport", "scenario"), CASES)
def test_a_worker(site, transport, scenario):
    worker = transport(*site, f"type{next(_numbers)}")
    with worker.exits:
        scenario(worker)
