"""Camunda's REST job API, with a bare client."""

import base64
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import pytest

from inturn._server.camunda.jobs import ACTIVATIONS_PER_KEY, job_key
from inturn._server.limits import MIB, SHARED_BYTES
from tests.http.server import problem
from tests.support.processes import wait_until
from tests.zeebe.rest import ALL, TOKENS, RestServer
from tests.zeebe.served import PATIENCE_S, wait_for_state

pytestmark = pytest.mark.databases("sqlite")
UNKNOWN = f"/v2/jobs/{job_key(999_999, 1)}"


def refusal(response, status):
    assert response.json()["instance"] == response.request.url.raw_path.decode()
    return problem(response, status)


def test_a_job_as_a_worker_sees_it(rest):
    rest.rig.declare("1:mail", "to:{to}", version=2, max_attempts=3, priority=4)
    earlier = rest.add()
    assert rest.command(rest.activate()[0], "completion").status_code == 204
    payload = '{"to": "ann", "cents": 0.10000000000000000001}'
    [job_id] = rest.rig.insert(
        f'{{"format": "1:mail", "version": 2, "payload": {payload}, "metadata": {{"a":1}},'
        f' "time": 1800000000000, "group": "é", "depends_on": [{earlier}, "empty"]}}'
    )
    request = rest.activation(type="1:mail", worker="w", tenantIds=["<default>"], newField=1)
    answer = rest.post("/v2/jobs/activation", json=request)

    assert payload in answer.text
    [job], stored = answer.json()["jobs"], rest.rig.job(job_id)
    assert job.pop("customHeaders") == {
        "version": "2",
        "objects": '["to:ann"]',
        "token": f"{stored.turn:019}-0000000001",
        "attempt": "1",
        "max_attempts": "3",
        "metadata": '{"a":1}',
        "time": "1800000000000",
        "group": "é",
        "depends_on": f'[{earlier},"empty"]',
    }
    assert job == {
        "jobKey": str(job_key(job_id, 1)),
        "type": "1:mail",
        "elementId": "1:mail",
        "processInstanceKey": str(job_id),
        "elementInstanceKey": str(job_id),
        "processDefinitionId": "_1_mail",
        "processDefinitionKey": "0",
        "processDefinitionVersion": 2,
        "retries": 3,
        "deadline": stored.wake_at,
        "priority": 4,
        "worker": "w",
        "tenantId": "<default>",
        "physicalTenantId": "default",
        "tags": [],
        "kind": "BPMN_ELEMENT",
        "listenerEventType": "UNSPECIFIED",
        **dict.fromkeys(["userTask", "rootProcessInstanceKey", "businessId", "jobLeaseToken"]),
        "variables": json.loads(payload),
    }


def test_a_poll_waits_and_an_abandoned_one_takes_nothing(rest):
    assert rest.activate(requestTimeout=-1) == rest.activate(requestTimeout=50) == []
    rest.job_type = "late"  # The warning about an undeclared type shows that the poll is open.
    body = json.dumps(rest.activation())
    head = f"POST /v2/jobs/activation HTTP/1.1\r\nContent-Length: {len(body)}\r\n"
    with socket.create_connection(("127.0.0.1", rest.port)) as connection:
        connection.sendall(f"{head}Authorization: Bearer {TOKENS['work']}\r\n\r\n{body}".encode())
        rest.process.wait_for_log("'late', which nobody has declared", PATIENCE_S)
    assert rest.activate(requestTimeout=-1) == []
    rest.rig.declare("late")
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(rest.activate, fetchVariable=["b"])
        job_id = rest.add(payload={"a": 1, "b": 2})
        assert [job["variables"] for job in waiting.result()] == [{"b": 2}]
    assert (rest.rig.job(job_id).activation, rest.rig.job(job_id).worker) == (1, "tester@127.0.0.1")


def test_reports_and_updates(rest):
    job_id = rest.add()
    [job] = rest.activate()
    assert rest.update(job, timeout=86_400_000, retries=7).status_code == 204
    stored = rest.rig.job(job_id)
    assert stored.max_attempts == 7 and stored.wake_at > job["deadline"]
    cut = b'{"retries": 2, "errorMessage": "cut \\ud83d", "retryBackOff": null, "variables": {}}'
    assert rest.post(f"/v2/jobs/{job['jobKey']}/failure", content=cut).status_code == 204
    assert rest.rig.job(job_id).error == "cut \ufffd"

    [job] = rest.activate()
    assert job["retries"] == 2
    assert rest.command(job, "error", errorCode="NO", errorMessage="never").status_code == 204
    assert (rest.rig.job(job_id).state, rest.rig.job(job_id).error) == ("failed", "NO: never")
    assert "is failed" in refusal(rest.command(job, "completion"), 409)
    assert rest.update(job, retries=1).status_code == 204

    [job] = rest.activate()
    exact = '{"n": 12345678901234567890.10}'
    rest.post(f"/v2/jobs/{job['jobKey']}/completion", content=f'\ufeff{{"variables": {exact}}}\r\n')
    assert rest.rig.standing(job_id).result == exact
    assert "reported already" in refusal(rest.command(job, "failure"), 404)


def test_a_failure_without_retries_is_final_as_in_camunda(rest):
    job_id = rest.add()
    assert rest.command(rest.activate()[0], "failure").status_code == 204
    assert rest.rig.states(job_id) == ["failed"]


def test_a_lease_token_fences_even_where_the_key_repeats(rest):
    job_id = rest.add()
    [old] = rest.activate(withLease=True)
    rest.update(old, timeout=0)
    wait_for_state(rest.rig, "ready", job_id)
    rest.rig.rows(f"UPDATE inturn_jobs SET activation = {ACTIVATIONS_PER_KEY} WHERE id = {job_id}")
    [new] = rest.activate(withLease=True)
    stale, current = old["jobLeaseToken"], new["jobLeaseToken"]
    assert new["jobKey"] == old["jobKey"] and stale != current

    for action in ("completion", "failure", "error"):
        late = rest.command(old, action, jobLeaseToken=stale, errorCode="X")
        assert "taken back" in refusal(late, 404)
    for change in ({"timeout": 1}, {"retries": 1}):
        assert "taken back" in refusal(rest.update(old, stale, **change), 404)
    for token in ("nonsense", f"{job_id + 1}-1", f"{job_id}-2"):
        assert "lease token" in refusal(rest.command(new, "completion", jobLeaseToken=token), 409)
    assert rest.command(new, "completion", jobLeaseToken=current).status_code == 204


def test_instances_are_created_awaited_and_cancelled(rest):
    job_id = int(rest.create(variables={"n": 1}).json()["processInstanceKey"])
    assert rest.post(f"/v2/process-instances/{job_id}/cancellation").status_code == 204
    assert "ended" in refusal(rest.post(f"/v2/process-instances/{job_id}/cancellation"), 404)

    with ThreadPoolExecutor(1) as threads:
        awaited = {"variables": {"n": 1, "m": 2}, "awaitCompletion": True, "requestTimeout": 30_000}
        answer = threads.submit(rest.create, **awaited, fetchVariables=["n", "twice"])
        rest.command(rest.activate()[0], "completion", variables={"twice": 2})
        assert answer.result().json()["variables"] == {"n": 1, "twice": 2}
        answer = threads.submit(rest.create, **awaited)
        rest.command(rest.activate()[0], "error", errorCode="NO")
        assert "is failed: NO" in refusal(answer.result(), 409)
    late = rest.create(awaitCompletion=True, requestTimeout=200)
    assert "stays in the queue" in refusal(late, 504)
    assert late.json()["title"] == "DEADLINE_EXCEEDED"


def test_calls_that_wait_for_results_leave_memory_for_the_reports(rest):
    calls, large = SHARED_BYTES // MIB + 3, {"text": "x" * 1_000_000}
    with ThreadPoolExecutor(calls) as threads:
        fields = {"awaitCompletion": True, "requestTimeout": 50_000, "fetchVariables": ["none"]}
        answers = [threads.submit(rest.create, variables=large, **fields) for _ in range(calls)]
        jobs = []
        while len(jobs) < calls:
            jobs += (polled := rest.activate(fetchVariable=["none"]))
            assert 0 < len(polled) <= 4  # An answer stays under 4 MiB.
        for job in jobs:
            assert rest.command(job, "completion", variables={"a": "x" * 9000}).status_code == 204
        assert {answer.result().status_code for answer in answers} == {200}


def test_the_limit_on_calls_that_wait_counts_fields_that_are_ignored(rest):
    calls = 64 * MIB // 2_000_000
    awaited = {"awaitCompletion": True, "requestTimeout": 50_000, "businessId": "x" * 2_000_000}
    with ThreadPoolExecutor(calls) as threads:
        answers = [threads.submit(rest.create, **awaited) for _ in range(calls)]
        jobs = []
        while len(jobs) < calls:
            jobs += rest.activate()
        refused = rest.create(**awaited | {"requestTimeout": 1})
        for job in jobs:
            rest.command(job, "completion")
        assert {answer.result().status_code for answer in answers} == {200}
    assert "Nothing was stored" in refusal(refused, 503)
    assert refused.json()["title"] == "RESOURCE_EXHAUSTED"
    assert rest.activate(requestTimeout=-1) == []


def test_bad_requests_name_their_cause(rest):
    activate, create, asks = (
        "POST /v2/jobs/activation",
        "POST /v2/process-instances",
        rest.activation,
    )
    own = {"processDefinitionId": rest.job_type}
    for route, body, status, cause in [
        (activate, {}, 400, "maxJobsToActivate"),
        (activate, asks(type=""), 400, "job type is empty"),
        (activate, asks(timeout=0), 400, "timeout is 0"),
        (activate, asks(timeout="1"), 400, "$.timeout"),
        (activate, asks(maxJobsToActivate=0), 400, "at least 1"),
        (activate, asks(tenantIds=["acme"]), 400, "no tenant 'acme'"),
        (activate, asks(worker="w" * 2000), 400, "name is longer"),
        (activate, asks(worker="w" * 70_000), 413, "64 KiB"),
        ("POST /v2/jobs/seven/completion", {}, 400, "not a key"),
        (f"POST /v2/jobs/{2**63}/completion", {}, 400, "64 bits"),
        ("POST /v2/jobs/7/completion", {}, 404, "no such job"),
        (f"POST {UNKNOWN}/completion", {}, 404, "no such job"),
        (f"POST {UNKNOWN}/completion", {"variables": [1]}, 400, "JSON object"),
        (f"POST {UNKNOWN}/completion", {"variables": {"a": "x" * MIB}}, 400, "1 MiB"),
        (f"POST {UNKNOWN}/failure", {"errorMessage": "x" * 2 * MIB}, 413, "2 MiB"),
        (f"POST {UNKNOWN}/failure", {"retryBackOff": 2**62}, 400, "100 years"),
        (f"POST {UNKNOWN}/error", {}, 400, "errorCode"),
        (f"PATCH {UNKNOWN}", {"changeset": {}}, 400, "is empty"),
        (f"PATCH {UNKNOWN}", {"changeset": {"priority": 1}}, 400, "priority"),
        (f"PATCH {UNKNOWN}", {"changeset": {"retries": 0, "timeout": 1}}, 400, "at least 1"),
        (create, {}, 400, "processDefinitionId"),
        (create, {"processDefinitionKey": "7"}, 400, "no definition keys"),
        (create, {"processDefinitionId": "nobodys"}, 400, "inturn declare nobodys"),
        (create, own | {"startInstructions": [{"elementId": "a"}]}, 400, "start instructions"),
        (create, own | {"awaitCompletion": True, "fetchVariables": 1}, 400, "fetchVariables"),
        (create, own | {"fetchVariables": ["a"] * 100_000}, 413, "64 KiB"),
        ("POST /v2/process-instances/999999/cancellation", {}, 404, "no job 999999"),
        ("POST /v2/deployments", {}, 404, "runs no BPMN"),
    ]:
        assert cause in refusal(rest.client.request(*route.split(), json=body), status), route
    assert rest.activate(requestTimeout=-1) == []


def test_no_value_in_any_field_fails_the_server(rest):
    values = [None, True, -1, 0, 2**31, 2**63, 10**400, 0.5, "", " ", "\0", "\ud800", "1-1", [], {}]
    values += [[None], ["\ud800"], {"\ud800": 1}, {"retries": 1}, {"timeout": 2**62}]
    rng, report = Random(1), {"errorCode": "X", "changeset": {"timeout": 1}}
    report |= dict.fromkeys(["variables", "retries", "retryBackOff", "errorMessage"])
    routes = {
        "POST /v2/jobs/activation": rest.activation(worker="", fetchVariable=[], tenantIds=[]),
        "POST /v2/process-instances": {"processDefinitionId": rest.job_type, "tenantId": None}
        | dict.fromkeys(["processDefinitionVersion", "variables", "startInstructions"]),
        f"PATCH {UNKNOWN}": report | {"jobLeaseToken": None},
        **{f"POST {UNKNOWN}/{action}": report for action in ("completion", "failure", "error")},
    }
    for route, good in routes.items():
        for _ in range(40):
            body = good | {rng.choice(list(good)): rng.choice(values), "requestTimeout": -1}
            answer = rest.client.request(*route.split(), content=json.dumps(body))
            assert answer.status_code in (200, 400, 404, 409), (route, body)


def test_every_route_needs_its_scope_as_a_bearer_token_or_a_password(rest):
    def statuses(method, path, body=None):
        def status(**how):
            return rest.client.request(method, path, json=body, **how).status_code

        assert status(auth=None) == status(auth=(TOKENS[ALL], "wrong")) == 401
        found = {grant: status(auth=("", token)) for grant, token in TOKENS.items()}
        bearer = {"Authorization": f"Bearer {TOKENS[ALL]}"}
        assert status(auth=None, headers=bearer) == found.pop(ALL) not in (401, 403)
        return {grant for grant, status in found.items() if status != 403}

    for path in ("/v2/jobs/activation", *(f"{UNKNOWN}/{a}" for a in ("completion", "failure"))):
        assert statuses("POST", path) == {"work"}
    assert statuses("POST", f"{UNKNOWN}/error") == {"work"}
    assert statuses("PATCH", UNKNOWN, {"changeset": {"timeout": 1}}) == {"work"}
    assert statuses("PATCH", UNKNOWN, {"changeset": {"retries": 1}}) == {"work", "operate"}
    assert statuses("PATCH", "/v2/jobs/999999", {"changeset": {"retries": 1}}) == {"operate"}
    assert statuses("POST", "/v2/process-instances") == {"enqueue"}
    assert statuses("POST", "/v2/process-instances", {"awaitCompletion": True}) == set()
    assert statuses("POST", "/v2/process-instances/999999/cancellation") == {"operate"}
    assert statuses("GET", "/v2/topology") == {"enqueue", "work", "read", "operate"}

    for text in ("é", base64.b64encode(TOKENS[ALL].replace(":", "").encode()).decode()):
        headers = {"Authorization": f"Basic {text}".encode()}
        answer = rest.client.get("/v2/topology", auth=None, headers=headers)
        assert "NAME:TOKEN" in refusal(answer, 401)
        # A challenge for Basic would make a browser ask for a password, and keep sending it.
        assert "Basic" not in answer.headers["www-authenticate"]
    foreign = rest.post(f"{UNKNOWN}/completion", headers={"Origin": "https://other.example"})
    assert "another origin" in refusal(foreign, 403)


def test_shutdown_ends_polls_empty_and_waits_with_the_jobs_id(processes, tmp_path):
    with closing(RestServer(processes, tmp_path)) as rest, ThreadPoolExecutor(2) as threads:
        rest.declare_another_type()
        poll = threads.submit(rest.activate, type="other")
        awaited = threads.submit(rest.create, awaitCompletion=True, requestTimeout=50_000)
        rest.process.wait_for_log("'other', which nobody has declared", PATIENCE_S)
        wait_until(lambda: rest.rig.job(1), PATIENCE_S)
        rest.process.terminate()
        assert poll.result() == []
        assert "Job 1 is stored" in refusal(awaited.result(), 504)
        assert rest.process.wait() == 0
