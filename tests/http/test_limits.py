"""What clients can make a listener hold: heads, bodies, connections and unread answers."""

import json
import re
import select
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from inturn._server import limits
from inturn._server.monitoring.listener import _REQUEST_LINE
from tests.http.server import Server, inturn_with, peak_mb, problem
from tests.http.sockets import MIB, Sockets, answer, certificate, post, rest, send
from tests.support.processes import Processes, wait_until
from tests.support.rig import Rig

pytestmark = pytest.mark.databases("sqlite")

LIVE = b"GET /livez HTTP/1.1\r\nHost: localhost\r\n\r\n"
OPEN_HEAD = LIVE[:-2]
QUICK = {"HEAD_S": 1, "IDLE_S": 1, "BODY_S": 1, "UNREAD_S": 1}
HUGE_HEADS = {
    "value": lambda: OPEN_HEAD + b"X: " + b"x" * (64 * MIB) + b"\r\n\r\n",
    "name": lambda: OPEN_HEAD + b"x" * MIB,
    "path": lambda: b"GET /" + b"x" * MIB,
    "fields": lambda: OPEN_HEAD + b"a:\r\n" * MIB,
}


@pytest.fixture
def sockets():
    with Sockets() as sockets:
        yield sockets


@pytest.fixture(scope="module", params=["plain", "tls"])
def quick(request, tmp_path_factory):
    """A server with short timeouts, and a client's TLS context for it or None."""
    folder = tmp_path_factory.mktemp("limits")
    options, tls = certificate(folder) if request.param == "tls" else ((), None)
    url = f"sqlite:///{folder}/inturn.db"
    with Processes() as processes, closing(Rig(url)):
        server = Server(processes, url, *options, verify=tls or False, limits=QUICK)
        with closing(server):
            yield server, tls
        assert peak_mb(server.process) < 150
        assert "Traceback" not in server.process.log


def test_a_head_or_a_trailer_past_the_limit_gets_431(quick, sockets):
    server, tls = quick
    chunked = post("/v1/jobs", b"", "chunked")
    for text in (
        *(head() for head in HUGE_HEADS.values()),
        b"\r\n" * MIB,
        OPEN_HEAD + b"a:\r\n" * limits.HEAD_FIELDS + b"\r\n",
        chunked + b"1\r\n[\r\n0\r\nX: " + b"x" * MIB,
        chunked + b"1\r\n[\r\n0\r\n" + b"a:\r\n" * MIB,
        chunked + b"1;extension=" + b"x" * MIB,
    ):
        status, body = answer(sockets.open(server.port, text, tls))
        assert (status, json.loads(body)["code"]) == (431, "too_large"), text[:120]

    full = (OPEN_HEAD + b"Cookie: ").ljust(limits.HEAD_BYTES - 4, b"x")
    connection = sockets.open(server.port, tls=tls)
    for text, status in ((full, 200), (full, 200), (full + b"x", 431)):
        send(connection, text + b"\r\n\r\n")
        assert answer(connection)[0] == status


def test_a_request_that_stops_is_ended_but_a_long_poll_is_not(quick, sockets):
    server, tls = quick
    poll = post("/v1/activations", b'{"type": "none", "wait_ms": 2000}')
    polling = sockets.open(server.port, poll + LIVE, tls)
    unfinished = [
        b"GET /li",
        OPEN_HEAD,
        post("/v1/jobs", b"[", 2),
        post("/v1/jobs", b"", "chunked"),
    ]
    late = [sockets.open(server.port, text, tls) for text in unfinished]
    silent = [
        sockets.open(server.port),
        sockets.open(server.port, b"\x16\x03\x01" if tls else b"\r\n"),
        sockets.open(server.port, b"", tls),
    ]
    answered = [sockets.open(server.port, text, tls) for text in (LIVE, post("/none", b"[", 9))]
    dripping = sockets.open(server.port, OPEN_HEAD + b"X: ", tls)

    with ThreadPoolExecutor() as pool:
        marker = pool.submit(answer, sockets.open(server.port, OPEN_HEAD, tls))
        wait_until(lambda: send(dripping, b"x") or marker.done(), 60)
    send(dripping, b"\r\n\r\n")  # It is too late, although the bytes never stopped coming.

    assert [answer(connection)[0] for connection in (dripping, *late)] == [408] * 5
    assert [rest(connection) for connection in (*late, *silent)] == [b""] * 7
    assert [rest(connection)[9:12] for connection in answered] == [b"200", b"404"]
    assert re.findall(rb"\r\n\r\n(\[\]|ok)", rest(polling)) == [b"[]", b"ok"]


def test_pipelined_requests_are_answered_in_order(quick, sockets):
    server, tls = quick
    pair = LIVE + post("/v1/reports", b"[\r\n\r\n]")
    last = OPEN_HEAD + b"Connection: close\r\n\r\n"
    answers = rest(sockets.open(server.port, pair * 200 + last, tls))
    assert re.findall(rb"\r\n\r\n(\[\]|ok)", answers) == [b"ok", b"[]"] * 200 + [b"ok"]


def test_a_request_with_stray_bytes_behind_it_is_answered(quick, sockets):
    server, tls = quick
    body = '{"format": "a", "payload": {"name": "é"}}'.encode()
    for text, status in (
        (post("/v1/jobs", body[:-1]) + body[-1:], 400),  # Its length counts characters, not bytes.
        (post("/v1/jobs", body) + b"\0", 201),
    ):
        connection = sockets.open(server.port, text, tls)
        assert answer(connection)[0] == status
        assert connection.recv(1) == b""


def test_a_request_that_offers_an_upgrade_is_answered_with_its_body_read(quick, sockets):
    server, tls = quick
    offer = "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAA"
    connection = sockets.open(server.port, tls=tls)
    for text in (
        post("/v1/reports", b"[]", None, *offer),
        post("/v1/reports", b"2\r\n[]\r\n0\r\n\r\n", "chunked", *offer),
        # The server reads 4 KiB at a time, which here ends within the blank line.
        post("/v1/reports", b"", 2, *offer, "X: ")[:-4].ljust(4094, b"x") + b"\r\n\r\n[]",
        post("/v1/reports", b"[]", None, *offer, "Connection: close"),
    ):
        send(connection, text)
        assert answer(connection) == (200, "[]")
    assert "upgrade" not in server.process.log


def test_other_spellings_of_a_plain_body_are_read(quick, sockets):
    server, tls = quick
    for length, encoding in (("0" * 5000 + "2", "identity"), (2, "Identity"), (2, "")):
        text = post("/v1/reports", b"[]", length, f"Content-Encoding: {encoding}")
        assert answer(sockets.open(server.port, text, tls)) == (200, "[]")


def test_clients_that_pipeline_and_never_read_are_dropped(quick, sockets):
    server, tls = quick
    requests = b"GET /v1/openapi.json HTTP/1.1\r\n\r\n" * 5000
    connections = [sockets.open(server.port, requests, tls, 4096) for _ in range(5)]

    def dropped(connection):
        try:
            connection.send(b"\r\n")
        except OSError:
            return True

    wait_until(lambda: all(map(dropped, connections)), 60, interval=0.2)
    assert peak_mb(server.process) < 150


def test_a_stream_ends_with_its_client_although_a_request_waits_behind_it(
    server, job_type, sockets
):
    def streams():
        return re.search(r"^inturn_node_streams (\d+)", server.get("/metrics").text, re.M)[1]

    request = json.dumps({"type": job_type}).encode()
    connection = sockets.open(server.port, post("/v1/streams", request) + LIVE)
    wait_until(lambda: streams() == "1", 30)
    connection.close()
    wait_until(lambda: streams() == "0", 30)


def test_a_trailer_is_not_taken_for_a_header(server, job_type, sockets):
    body = json.dumps({"format": job_type}).encode()
    chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in body) + b"0\r\nOrigin: null\r\n\r\n"
    assert answer(sockets.open(server.port, post("/v1/jobs", chunks, "chunked")))[0] == 201


def test_past_the_connection_limit_idle_ones_give_way_and_then_come_refusals(
    serve, own_db, sockets
):
    server = serve(own_db.url, "--max-connections", "3")
    idle = sockets.open(server.port, LIVE)
    assert answer(idle)[0] == 200
    server.stream("work"), server.stream("work")
    request = post("/v1/streams", b'{"type": "work"}')

    def opens_a_stream():
        connection = sockets.open(server.port, request)
        if not (opened := connection.recv(12).endswith(b"200")):
            connection.close()
        return opened

    wait_until(opens_a_stream, 30, interval=0.2)
    assert rest(idle) == b""
    status, body = answer(sockets.open(server.port, LIVE))
    assert (status, "limit of 3 connections" in body) == (503, True)
    assert "--max-connections" in server.process.log


@pytest.mark.parametrize(("secure", "count"), [(False, limits.CONNECTIONS + 100), (True, 500)])
def test_many_connections_with_large_heads_fit_in_memory(
    serve, own_db, sockets, tmp_path, secure, count
):
    options, tls = certificate(tmp_path) if secure else ((), None)
    server = serve(own_db.url, *options, verify=tls or False)
    for _ in range(count):
        sockets.open(server.port, OPEN_HEAD + b"X: " + b"x" * 60_000, tls)
    wait_until(lambda: server.get("/livez").status_code == 200, 60, interval=0.2)
    assert peak_mb(server.process) < 150


def test_bodies_that_would_be_large_once_parsed_fit_in_memory(serve, own_db):
    server = serve(own_db.url)
    zeros = b"[%s0]" % (b"0," * (8 * MIB - 2))
    for path in ("/v1/jobs", "/v1/reports"):
        assert "10,000" in problem(server.post(path, content=zeros), 413)
        assert "not valid JSON" in problem(server.post(path, content=zeros[:-1]), 400)
    escapes = b'[{"action": "fail", "key": "7-1", "error": "%s\\ud800"}]' % (b"\\\\" * 8_000_000)
    assert server.post("/v1/reports", content=escapes).json() == [{"outcome": "unknown"}]
    assert peak_mb(server.process) < 300


def bulk(count):
    """A body of the largest size, with this many envelopes."""
    envelope = json.dumps({"format": "a", "payload": {"a": "x" * (16_000_000 // count)}}).encode()
    return (b"[%s]" % b",".join([envelope] * count)).ljust(16 * MIB)


def test_unfinished_bodies_are_refused_and_leave_room_for_others(serve, own_db, sockets):
    server = serve(own_db.url, limits={"STALL_S": 0.3})
    start = b"ffffff\r\n" + b" " * (15 * MIB)
    texts = [post("/v1/jobs", start, length) for length in (16 * MIB, "chunked")] * 20
    with ThreadPoolExecutor(40) as pool:
        connections = list(pool.map(lambda text: sockets.open(server.port, text), texts))
    assert server.enqueue("small")

    # The bodies that still hold memory give way to this one.
    assert len(server.post("/v1/jobs", content=bulk(20)).json()["ids"]) == 20

    refused = select.select(connections, [], [], 0)[0]
    assert len(refused) >= 38
    assert {answer(connection)[0] for connection in refused} <= {408, 503}
    assert peak_mb(server.process) < 300


def test_bulk_enqueues_of_the_largest_size_succeed_side_by_side(serve, own_db):
    server, body = serve(own_db.url), bulk(10_000)
    with ThreadPoolExecutor(5) as pool:
        responses = list(pool.map(lambda _: server.post("/v1/jobs", content=body), range(5)))
    assert [response.status_code for response in responses] == [201] * 5
    assert own_db.rows("SELECT count(*) FROM inturn_jobs") == [(50_000,)]
    assert peak_mb(server.process) < 300


def test_a_long_request_line_is_refused_in_one_pass():
    """A match keeps every other thread of a worker waiting. One that goes back would take hours."""
    path = b"/" + b"x" * 5 * MIB
    assert _REQUEST_LINE.match(b"GET %s\r\n\r\n" % path) is None
    assert _REQUEST_LINE.match(b"GET %s?a=b HTTP/1.1\r\n\r\n" % path)[2] == path


def test_a_workers_metrics_listener_is_bounded(processes, own_db, sockets, tmp_path):
    (tmp_path / "jobs.py").write_text("import inturn\napp = inturn.App()\napp.job('a')(lambda: 1)")
    command = "worker", "jobs:app", "--database", own_db.url, "--metrics", "127.0.0.1:0"
    worker = processes.python(*inturn_with(QUICK), *command, cwd=tmp_path)
    port = int(worker.wait_for(lambda: re.search(r"on http://\S+:(\d+)\n", worker.log), 60)[1])

    for head in HUGE_HEADS.values():
        assert answer(sockets.open(port, head()))[0] == 431
    assert answer(sockets.open(port, b"\x16\x03\x01\r\n\r\n"))[0] == 400
    assert rest(sockets.open(port, b"HEAD /livez?x HTTP/1.0\n\n")).endswith(b"Length: 3\r\n\r\n")
    unfinished = [sockets.open(port, OPEN_HEAD + b"X: " + b"x" * 60_000) for _ in range(150)]
    assert answer(sockets.open(port, LIVE)) == (200, "ok\n")
    assert len(list(Path(f"/proc/{worker.pid}/task").iterdir())) < limits.METRICS_CONNECTIONS + 30
    assert answer(unfinished[-1])[0] == 408
    assert peak_mb(worker) < 150
    assert "Traceback" not in worker.log
