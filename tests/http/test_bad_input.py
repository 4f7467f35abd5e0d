"""Requests as people get them wrong."""

import http.client
import json

import pytest

from tests.http.server import problem

pytestmark = pytest.mark.databases("sqlite")

DEEP = b"[" * 20_000 + b"]" * 20_000
COMPLETE = "/v1/activations/999999999-1/complete"
COMPLETE_TWO = "/v1/activations/999999999-1-2/complete"
REFUSED = {
    "empty": ("/v1/jobs", b" \r\n", 400, "empty"),
    "cut": ("/v1/jobs", b'{"format": "a"', 400, "not valid JSON"),
    "form": ("/v1/jobs", b"format=a", 400, "not valid JSON"),
    "typo": ("/v1/jobs", b'{"format": "a", "paylod": {}}', 400, "Did you mean 'payload'"),
    "nan": ("/v1/jobs", b'{"format": "a", "payload": {"x": NaN}}', 400, "NaN"),
    "latin-1": ("/v1/jobs", '{"format": "é"}'.encode("latin-1"), 400, "UTF-8"),
    "utf-16": ("/v1/jobs", '{"format": "a"}'.encode("utf-16"), 400, "UTF-8"),
    "json lines": ("/v1/jobs", b'{"format": "a"}\n{"format": "b"}\n', 400, "array"),
    "deep": ("/v1/jobs", DEEP, 400, "100 levels"),
    "large": ("/v1/jobs", b'{"format": "a", "time": "%s"}' % (b"x" * 2**20), 400, "1 MiB"),
    "many": ("/v1/jobs", b"[%s0]" % (b"0," * 10_000), 413, "10,000"),
    "no type": ("/v1/streams", b"", 400, "`type`"),
    "both": ("/v1/streams", b'{"type": "a", "types": ["b"]}', 400, "either"),
    "no types": ("/v1/streams", b'{"types": []}', 400, "types"),
    "type twice": ("/v1/streams", b'{"types": ["a", {"type": "a"}]}', 400, "twice"),
    "empty batch": ("/v1/streams", b'{"type": "a", "batch": 0}', 400, "batch"),
    "one job": (COMPLETE, b'{"results": [{}]}', 400, "not `results`"),
    "large report": (COMPLETE, b'{"result": "%s"}' % (b"x" * 2**21), 413, "2 MiB"),
    "one result": (COMPLETE_TWO, b'{"result": [1, 2]}', 400, "give `results`"),
    "few results": (COMPLETE_TWO, b'{"results": [{}]}', 400, "the batch has 2 jobs"),
    "results by id": (COMPLETE_TWO, b'{"results": {"1": {}}}', 400, "must be an array"),
    "bare results": (COMPLETE_TWO, b'{"results": [{}, 7]}', 400, "results[1]"),
    "either": (COMPLETE_TWO, b'{"results": [{}, {"result": 1, "error": ""}]}', 400, "both"),
    "deep results": (COMPLETE_TWO, b'{"results": [{}, {"result": %s}]}' % DEEP, 400, "100 levels"),
    "many results": (COMPLETE_TWO, b'{"results": [%s{}]}' % (b"{}," * 10_000), 413, "10,000"),
    "empty type": ("/v1/streams", b'{"type": ""}', 400, "empty"),
    "control": ("/v1/streams", b'{"type": "a\\u0000"}', 400, "control character"),
    "capacity": ("/v1/streams", b'{"type": "a", "capacity": 0}', 400, "capacity"),
    "huge capacity": ("/v1/streams", b'{"type": "a", "capacity": 1001}', 400, "1000"),
    "unknown": ("/v1/streams", b'{"type": "a", "timeout": 5}', 400, "timeout_ms"),
    "wait": ("/v1/activations", b'{"type": "a", "wait_ms": -1}', 400, "wait_ms"),
    "id as key": ("/v1/activations/7/complete", b"", 400, "not its `id`"),
    "no job": (COMPLETE, b"", 404, "no job 999999999"),
    "deep result": (COMPLETE, b'{"result": %s}' % DEEP, 400, "100 levels"),
    "nan result": (COMPLETE, b'{"result": NaN}', 400, "NaN"),
    "no timeout": ("/v1/activations/1-1/extend", b"{}", 400, "timeout_ms"),
    "no array": ("/v1/reports", b"{}", 400, "array"),
    "no target": ("/v1/pause", b"{}", 400, "either"),
    "no route": ("/v1/job", b"{}", 404, "/v1/openapi.json"),
    "method": ("/v1/status", b"", 405, "POST /v1/status"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_body_is_refused_with_its_cause(server, case):
    path, body, status, cause = REFUSED[case]
    assert cause in problem(server.post(path, content=body), status)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/v1/jobs/seven", 400, "whole number"),
        ("/v1/jobs/0", 404, "no job 0"),
        ("/v1/jobs/9999999999999999999", 404, "no job"),
        ("/v1/jobs/9999999999999999999/why", 404, "no job"),
        ("/v1/jobs/1?wait=5", 400, "wait_ms"),
        ("/v1/jobs?limit=0", 400, "limit"),
        ("/v1/jobs?state=done", 400, "completed"),
        ("/v1/jobs?state=ready&state=active", 400, "repeats"),
        ("/v1/jobs?after=x", 400, "cursor"),
        ("/v1/why", 400, "object"),
    ],
)
def test_bad_path_or_query_is_refused_with_its_cause(server, path, status, cause):
    assert cause in problem(server.get(path), status)


def test_array_with_a_bad_envelope_enqueues_nothing(server, db):
    db.declare("strict", "account:{owner}")
    server.poll("strict", wait_ms=0)  # a round, so that the server knows the declaration
    envelopes = [{"format": "strict", "payload": {"owner": "ann"}}, {"format": "strict"}]
    before = db.rows("SELECT count(*) FROM inturn_jobs")

    detail = problem(server.post("/v1/jobs", json=envelopes), 400)

    assert "index 1" in detail
    assert "owner" in detail
    assert db.rows("SELECT count(*) FROM inturn_jobs") == before
    assert server.post("/v1/jobs", json=[]).json() == {"ids": []}


def test_oversized_body_is_refused_before_it_is_sent(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    connection.request("POST", "/v1/jobs", headers={"Content-Length": str(10**10)})
    response = connection.getresponse()
    assert response.status == 413
    assert "16 MiB" in json.load(response)["detail"]
    connection.close()


def test_oversized_body_of_unstated_length_is_refused(server):
    assert "64 KiB" in problem(server.post("/v1/streams", content=iter([b" " * 40_000] * 2)), 413)


def test_compressed_body_is_named(server):
    response = server.post("/v1/jobs", content=b"\x1f\x8b", headers={"Content-Encoding": "gzip"})
    assert "gzip" in problem(response, 400)
