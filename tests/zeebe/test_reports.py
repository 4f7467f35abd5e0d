"""Reports, with Zeebe's status codes."""

import json

import pytest

from inturn._server.camunda.jobs import ACTIVATIONS_PER_KEY, job_key
from tests.support import operations
from tests.zeebe.served import wait_for_state

pytestmark = pytest.mark.databases("sqlite")


def test_variables_become_the_result(rig, client):
    job_id = rig.enqueue("task")
    [job] = client.poll("task")
    for variables, cause in [
        ("[1]", "must be a JSON object"),
        ('{"a": ', "not valid JSON"),
        ('{"a": NaN}', "NaN"),
        ('{"a":' + "[" * 200 + "]" * 200 + "}", "nested too deeply"),
        ('{"a":"' + "x" * 5_000_000 + '"}', "limit is 1 MiB"),
    ]:
        code, text = client.refusal("CompleteJob", jobKey=job.key, variables=variables)
        assert code == "INVALID_ARGUMENT" and cause in text

    client.complete(job, '\ufeff{"n": 12345678901234567890.10}\r\n')
    assert rig.standing(job_id).result == '{"n": 12345678901234567890.10}'
    assert client.refusal("CompleteJob", jobKey=job.key)[0] == "NOT_FOUND"
    assert client.refusal("FailJob", jobKey=job.key)[0] == "NOT_FOUND"
    assert client.refusal("UpdateJobRetries", jobKey=job.key, retries=1)[0] == "NOT_FOUND"
    assert rig.states(job_id) == ["completed"]


def test_unknown_keys(rig, client):
    job_id = rig.enqueue("task")
    client.poll("task")
    for key in (0, -1, job_id, job_key(999, 1), 2**63 - 1):
        assert client.refusal("CompleteJob", jobKey=key)[0] == "NOT_FOUND"
    for key in (0, -1, 999, job_key(999, 1)):
        assert client.refusal("UpdateJobRetries", jobKey=key, retries=1)[0] == "NOT_FOUND"


def test_the_worker_chooses_retries_and_back_off(rig, client):
    job_id = rig.enqueue("task")
    [job] = client.poll("task")
    client.call("FailJob", jobKey=job.key, retries=9)
    assert rig.states(job_id) == ["ready"]

    [job] = client.poll("task")
    assert job.retries == 9
    client.call("FailJob", jobKey=job.key, retries=1, retryBackOff=3_600_000)
    stored = rig.job(job_id)
    assert (stored.state, stored.wake_at - stored.changed_at) == ("retrying", 3_600_000)

    rig.advance(3600)
    [job] = client.poll("task")
    assert job.retries == 1
    client.call("FailJob", jobKey=job.key, retries=0, errorMessage="no\0luck")
    assert (rig.job(job_id).state, rig.job(job_id).error) == ("failed", "no\\x00luck")
    for method in ("CompleteJob", "FailJob", "ThrowError"):
        assert client.refusal(method, jobKey=job.key)[0] == "FAILED_PRECONDITION"


def test_unchanged_retries_are_not_used_up_and_the_attempt_header_counts_the_runs(rig, client):
    """A worker that never lowers `retries` relies on that header to know when to stop."""
    rig.declare("task", max_attempts=1)
    first, second = rig.enqueue("task", "api"), rig.enqueue("task", "api")
    for attempt in ("1", "2", "3"):
        [job] = client.poll("task")
        wait_for_state(rig, "waiting", second)
        assert (job.processInstanceKey, job.retries) == (first, 1)
        assert json.loads(job.customHeaders)["attempt"] == attempt
        client.call("FailJob", jobKey=job.key, retries=1, retryBackOff=60_000, errorMessage="429")
        assert rig.states(first, second) == ["retrying", "waiting"]
        rig.advance(60)
    assert rig.rows("SELECT error FROM inturn_attempts") == [("429",)] * 3


def test_unlimited_attempts_stay_unlimited_as_a_worker_counts_down(rig, client):
    rig.declare("task", max_attempts="unlimited")
    rig.enqueue("task")
    for attempt in ("1", "2", "3"):
        [job] = client.poll("task")
        headers = json.loads(job.customHeaders)
        assert (headers["attempt"], headers["max_attempts"]) == (attempt, "unlimited")
        client.call("FailJob", jobKey=job.key, retries=job.retries - 1)


def test_a_thrown_error_is_final(rig, client):
    job_id = rig.enqueue("task")
    [job] = client.poll("task")
    client.call("ThrowError", jobKey=job.key, errorCode="NO_FUNDS", errorMessage="ann has 3")
    assert (rig.job(job_id).state, rig.job(job_id).error) == ("failed", "NO_FUNDS: ann has 3")


def test_updating_the_timeout(rig, client):
    job_id = rig.enqueue("task")
    [job] = client.poll("task")
    client.call("UpdateJobTimeout", jobKey=job.key, timeout=86_400_000)
    assert rig.job(job_id).wake_at - job.deadline >= 86_400_000 - 600_000
    assert client.refusal("UpdateJobTimeout", jobKey=job.key, timeout=-1)[0] == "INVALID_ARGUMENT"

    client.call("FailJob", jobKey=job.key, retries=1)
    code, _ = client.refusal("UpdateJobTimeout", jobKey=job.key, timeout=1)
    assert code == "FAILED_PRECONDITION"

    [job] = client.poll("task")
    operations.cancel(rig.store, job_id)
    code, text = client.refusal("UpdateJobTimeout", jobKey=job.key, timeout=600_000)
    assert code == "NOT_FOUND" and "cancelled" in text


@pytest.mark.databases("sqlite", "postgresql", "mysql")
@pytest.mark.parametrize(("on_failure", "state"), [("continue", "failed"), ("hold", "held")])
def test_new_retries_run_a_failed_job_again(rig, client, on_failure, state):
    rig.declare("task", on_failure=on_failure)
    job_id = rig.enqueue("task", "account:ann")
    [job] = client.poll("task")
    for retries, use_id in [(2, False), (7, True)]:
        client.call("FailJob", jobKey=job.key, retries=0)
        assert rig.states(job_id) == [state]
        client.call("UpdateJobRetries", jobKey=job_id if use_id else job.key, retries=retries)
        [job] = client.poll("task")
        assert (job.processInstanceKey, job.retries) == (job_id, retries)


def test_new_retries_for_a_running_or_a_waiting_job(rig, client):
    first, second = rig.enqueue("task", "a"), rig.enqueue("task", "a")
    [job] = client.poll("task")
    wait_for_state(rig, "waiting", second)
    assert client.refusal("UpdateJobRetries", jobKey=job.key, retries=0)[0] == "INVALID_ARGUMENT"
    client.call("UpdateJobRetries", jobKey=job.key, retries=8)
    client.call("UpdateJobRetries", jobKey=second, retries=2)
    assert (rig.job(first).state, rig.job(first).max_attempts) == ("active", 8)
    client.complete(job)
    assert client.poll("task")[0].retries == 2


def test_a_key_works_after_the_activation_number_wraps(rig, client):
    job_id = rig.enqueue("task")
    wait_for_state(rig, "ready", job_id)
    rig.rows("UPDATE inturn_jobs SET activation = ?", 3 * ACTIVATIONS_PER_KEY - 1)
    [job] = client.poll("task")
    assert client.refusal("CompleteJob", jobKey=job.key + 1)[0] == "NOT_FOUND"
    client.complete(job)
    assert rig.states(job_id) == ["completed"]
