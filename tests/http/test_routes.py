"""Every route, with its real requests and answers checked against the OpenAPI document."""

import asyncio
import json

import httpx
import jsonschema
import openapi_spec_validator
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from inturn._core.schedule import Schedule
from inturn._server.access import Access
from inturn._server.http.app import bearer, build_app
from inturn._server.http.queue import QueueRoutes
from tests.support.operations import set_schedules
from tests.support.processes import wait_until

pytestmark = pytest.mark.databases("sqlite")


class CheckedClient:
    def __init__(self, server):
        self._server = server
        self.document = server.get("/v1/openapi.json").json()
        self.unused = {(m, path) for path, item in self.document["paths"].items() for m in item}

    def __call__(self, route, body=None, *, query=None, status=None, **in_path):
        method, path = route.lower().split()
        operation = self.document["paths"][path][method]
        assert {*(query or ()), *in_path} <= {p["name"] for p in operation["parameters"]}
        if body is not None:
            self._check(body, operation["requestBody"]["content"]["application/json"])
        url = path.format(**in_path)
        with self._server.client.stream(method, url, json=body, params=query) as response:
            described = operation["responses"]["default" if status else str(response.status_code)]
            assert response.status_code == (status or response.status_code)
            self.unused.discard((method, path))
            if "content" not in described:
                assert response.read() == b""
                return None
            answer = json.loads(next(filter(None, response.iter_lines())))
            self._check(answer, described["content"][response.headers["content-type"]])
            return answer

    def _check(self, value, content):
        schema = content["schema"] | {"components": self.document["components"]}
        jsonschema.Draft202012Validator(schema).validate(value)


def test_every_route_answers_as_the_document_says(server, db, job_type):
    call, name = CheckedClient(server), f"{job_type}:a"
    openapi_spec_validator.validate(call.document)
    envelope = {"format": job_type, "payload": {"on": "a"}, "run_at": "2001-01-01T00:00:00Z"}
    [first] = call("POST /v1/jobs", envelope)["ids"]
    job = call("POST /v1/streams", {"type": job_type, "fetch": ["on"], "versions": [1]})
    [second] = call("POST /v1/jobs", [envelope | {"run_at": 1}])["ids"]
    wait_until(lambda: db.states(second) == ["waiting"])

    assert call("GET /v1/jobs/{id}/why", id=second)["root"]["id"] == first
    assert call("GET /v1/why", query={"object": name})["root"]["id"] == first
    page = call("GET /v1/jobs", query={"object": name, "limit": 1})
    rest = call("GET /v1/jobs", query={"object": name, "after": page["next"], "state": ""})
    assert [j["id"] for j in page["jobs"] + rest["jobs"]] == [first, second]
    assert call("GET /v1/group", query={"name": name, "wait_ms": 1})["ended"]
    [counts] = [t["counts"] for t in call("GET /v1/status")["types"] if t["type"] == job_type]
    assert counts == {"active": 1, "waiting": 1}

    assert call("POST /v1/pause", {"type": job_type}) == {"changed": True}
    assert call("POST /v1/pause", {"type": job_type}) == {"changed": False}
    extension = {"timeout_ms": 90_000, "progress": {"done": 1, "total": 2.5}}
    call("POST /v1/activations/{key}/extend", extension, key=job["key"])
    assert call("GET /v1/jobs/{id}", id=first)["progress"]["total"] == 2.5
    call("POST /v1/activations/{key}/yield", key=job["key"])
    assert call("POST /v1/activations", {"type": job_type, "wait_ms": 0}) == []
    assert call("POST /v1/resume", {"type": job_type}) == {"changed": True}
    [job] = call("POST /v1/activations", {"type": job_type})
    call("POST /v1/activations/{key}/fail", {"error": "no"}, key=job["key"])
    [error] = call("GET /v1/errors", query={"type": job_type, "within_ms": 500})["errors"]
    assert call("GET /v1/count", query={"object": name, "since": "1h"})["count"] == 2
    history = call("GET /v1/history", query={"object": name})["jobs"]
    assert [j["id"] for j in history] == [second, first]
    chosen = {"type": job_type, "error_kind": error["kind"], "since": 0, "dry_run": True}
    assert call("POST /v1/retry", chosen)["states"] == {"retrying": 1}
    assert call("POST /v1/cancel", {}, status=400)["code"] == "bad_request"
    assert call("POST /v1/jobs/{id}/retry", id=first) == {"id": first, "state": "ready"}
    assert call("POST /v1/jobs/{id}/cancel", id=second) == {"id": second, "state": "cancelled"}
    assert call("POST /v1/jobs/{id}/cancel", id=second, status=409)["code"] == "conflict"
    [job] = call("POST /v1/activations", {"type": job_type})
    call("POST /v1/activations/{key}/complete", {"result": [1]}, key=job["key"])
    repeated = [{"key": job["key"], "action": "complete", "result": 2}]
    assert call("POST /v1/reports", repeated) == [{"outcome": "repeated"}]
    shown = call("GET /v1/jobs/{id}", id=first, query={"wait_ms": 1000})
    assert (shown["state"], shown["result"], shown["attempt"]) == ("completed", [1], 2)

    [action] = call("GET /v1/actions", query={"job_id": first})["actions"]
    assert (action["actor"], action["action"]) == ("anonymous", "retry")
    set_schedules(db.store, {job_type: Schedule(job_type, cron="0 0 29 2 *")})
    [schedule] = call("GET /v1/schedules")["schedules"]
    assert (schedule["type"], schedule["cron"]) == (job_type, "0 0 29 2 *")
    named = {"type": job_type, "key": "k"}
    call("POST /v1/schedules", named | {"cron": "0 0 29 2 *", "payload": {"on": "b"}})
    [schedule] = call("GET /v1/schedules", query=named)["schedules"]
    assert (schedule["key"], schedule["payload"]) == ("k", {"on": "b"})
    assert call("POST /v1/unschedule", named) == {"changed": True}
    db.declare(name, max_size=2)
    call("POST /v1/jobs", [{"format": name, "depends_on": first}] * 2)
    [lost] = call("POST /v1/activations", wanted := {"types": [{"type": name, "batch": 5}]})
    retried = call("POST /v1/jobs/{id}/retry", query={"force": True}, id=lost["jobs"][1]["id"])
    assert retried["state"] == "ready"
    [batch] = call("POST /v1/activations", wanted)
    page = call("GET /v1/jobs/{id}/depends_on", id=batch["jobs"][1]["id"])
    assert [each["result"] for each in page["jobs"]] == [[1]]
    results = {"results": [{"result": 1}, {"error": "no"}]}
    call("POST /v1/activations/{key}/complete", results, key=batch["key"])
    assert call("GET /v1/openapi.json") == call.document
    assert call.unused == set()


@pytest.mark.parametrize("body", [b'{"reason": "x"}', b"a=b", b"\xff" * 99_000], ids=len)
def test_the_body_of_a_single_retry_or_cancel_is_ignored(server, job_type, body):
    [job_id] = server.enqueue(job_type)
    for verb, state in ("cancel", "cancelled"), ("retry", "scheduled"):
        answer = server.post(f"/v1/jobs/{job_id}/{verb}", content=body)
        assert answer.json() == {"id": job_id, "state": state}


def test_read_routes_can_be_mounted_under_a_prefix_without_a_node(own_db):
    job_id = own_db.enqueue("report")
    inner = build_app(QueueRoutes(own_db.store).read_endpoints(), bearer(Access()), hosts=None)
    transport = httpx.ASGITransport(Starlette(routes=[Mount("/admin/queue", inner)]))

    async def ask():
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            shown = await client.get(f"/admin/queue/v1/jobs/{job_id}")
            document = await client.get("/admin/queue/v1/openapi.json")
            cancelled = await client.post(f"/admin/queue/v1/jobs/{job_id}/cancel")
        return shown.json()["state"], document.json()["servers"], cancelled.status_code

    assert asyncio.run(ask()) == ("new", [{"url": "/admin/queue"}], 404)
