"""Runs inside Schemathesis. It cuts waits short, and leads some requests to jobs that exist.

Random names and keys would get little else than 404 and empty lists.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from random import Random

import httpx
import requests
import schemathesis
from schemathesis.specs.openapi.checks import response_schema_conformance

NDJSON = "application/x-ndjson"
# The least that each of these routes needs in its body, or else in its query, to succeed.
VALID = {
    "POST /v1/activations/{key}/extend": {"timeout_ms": 60_000},
    "POST /v1/streams": {"type": "polled"},
    "POST /v1/activations": {"type": "polled", "wait_ms": 1},
    "POST /v1/jobs": {"format": "mail", "payload": {"n": 1}},
    "POST /v1/schedules": {"type": "plain", "key": "k", "every_ms": 60_000},
    "POST /v1/unschedule": {"type": "plain", "key": "k"},
    "GET /v1/history": {"object": "user:1"},
    "GET /v1/group": {"name": "import"},
    "GET /v1/why": {"object": "user:1"},
    "POST /v1/retry": {"group": "import"},
    "POST /v1/cancel": {"object": "user:4"},
    "POST /v1/pause": {"object": "user:3"},
    "POST /v1/resume": {"object": "user:3"},
}
_JOBS = int(os.environ["FUZZED_JOBS"])

_random = Random(0)
_succeeded = {}  # This says for each route that was tried whether any request has succeeded.
_server = httpx.Client(base_url=os.environ["FUZZED_SERVER"], trust_env=False, timeout=60)


def _new_job(job_type="mail", **fields):
    envelope = {"format": job_type, "payload": {"n": _random.getrandbits(60)}, **fields}
    return _server.post("/v1/jobs", json=envelope).raise_for_status().json()["ids"][0]


def _activation(job_type, **fields):
    _new_job(job_type, **fields)
    request = {"type": job_type, "capacity": 1, "wait_ms": 30_000, "timeout_ms": 3_600_000}
    [job] = _server.post("/v1/activations", json=request).raise_for_status().json()
    return job


def _new_key():
    return _activation("taken")["key"]


def _running_dependent():
    return _activation("dependent", depends_on=[_cancelled_job()], even_if_failed=True)["id"]


def _cancelled_job():
    job = _new_job()
    _server.post(f"/v1/jobs/{job}/cancel").raise_for_status()
    return job


@schemathesis.hook
def before_call(context, case, kwargs):
    kwargs |= {"stream": True, "hooks": {"response": _keep_first_line}}
    if case.method.upper() == case.operation.method.upper():
        if not _succeeded.get(case.operation.label):
            _steer(case, fields_kept=0)
        elif _random.random() < 0.6:
            _steer(case, fields_kept=_random.choice([1, 1, 2, 5]))
    if case.path == "/v1/activations" and isinstance(case.body, dict):
        case.body.setdefault("wait_ms", 1)
    for fields in case.query, case.body:
        with suppress(TypeError, ValueError, LookupError, OverflowError):
            if 0 < float(fields["wait_ms"]) <= 600_000:
                fields["wait_ms"] = 1


def _steer(case, fields_kept):
    """Make the request a valid one, and keep only a few of its random fields."""

    def mixed(valid, random):
        if isinstance(valid, list):
            return [mixed(valid[0], random[0] if isinstance(random, list) and random else random)]
        fields = sorted(random.items(), key=lambda f: f[0]) if isinstance(random, dict) else []
        others = [field for field in fields if field[0] not in valid or _random.random() < 0.2]
        return valid | dict(_random.sample(others, min(fields_kept, len(others))))

    route = case.operation.label
    valid = VALID.get(route, {})
    if route == "POST /v1/reports":
        action = _random.choice(["complete", "fail", "yield"])
        valid = [{"key": _new_key(), "action": action}]
    elif route in ("POST /v1/streams", "POST /v1/activations"):
        _new_job("polled")
    if case.operation.body:
        case.body, case.media_type = mixed(valid, case.body), "application/json"
        case.query = {}
    else:
        case.query = mixed(valid, case.query)
    if "{key}" in route:
        case.path_parameters = {"key": _new_key()}
    elif "{id}" in route:
        makers = {"retry": _cancelled_job, "cancel": _new_job, "depends_on": _running_dependent}
        make = makers.get(route.rpartition("/")[2])
        is_new = make and (not fields_kept or _random.random() < 0.5)
        case.path_parameters = {"id": make() if is_new else _random.randint(1, _JOBS)}


def _keep_first_line(response, **_):
    """A stream never ends, so it is closed after its first job, or after a moment without one."""
    if response.headers.get("content-type") == NDJSON:
        response.raw.connection.sock.settimeout(0.05)
        line = b""
        with suppress(requests.ConnectionError):
            line = next(response.iter_lines(None), b"")
        response.close()
        response._content = line


@schemathesis.deserializer(NDJSON)
def _first_job(context, response):
    return json.loads(response.content)


@schemathesis.check
def answer_fits_its_schema(context, response, case):
    is_empty_stream = response.headers.get("content-type") == [NDJSON] and not response.content
    return None if is_empty_stream else response_schema_conformance(context, response, case)


@schemathesis.hook
def after_call(context, case, response):
    route = case.operation.label
    if not _succeeded.get(route):
        _succeeded[route] = response.status_code < 300
        Path("succeeded.json").write_text(json.dumps(_succeeded))
