"""What clients can make the gateway hold: connections, calls, metadata and messages."""

import re
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest
from pyzeebe.proto import gateway_pb2 as pb

from inturn._server.zeebe.messages import SERVICE
from tests.http.server import inturn_with, peak_mb
from tests.http.sockets import MIB, Sockets, certificate, rest
from tests.support.processes import wait_until
from tests.zeebe.served import CHANNEL_OPTIONS, PATIENCE_S, Client

pytestmark = pytest.mark.databases("sqlite")

TOKEN = "0123456789abcdef"
DATA, HEADERS, RESET, SETTINGS, WINDOW_UPDATE = 0, 1, 3, 4, 8


class Gateway:
    """A real `inturn serve --grpc` process that needs a token."""

    def __init__(self, processes, sockets, url, options, limits):
        command = "serve", "--database", url, "--grpc", "127.0.0.1:0", *options
        env = {"INTURN_TOKENS": f"all enqueue,work,read {TOKEN}"}
        self.process = processes.python(*inturn_with(limits), *command, env=env)
        pattern = re.compile(r"gateway on 127\.0\.0\.1:(\d+)\n")
        self.port = int(self.process.wait_for(lambda: pattern.search(self.process.log), 60)[1])
        self._sockets = sockets

    def client(self, token=TOKEN, **options):
        channel = grpc.insecure_channel(f"127.0.0.1:{self.port}", CHANNEL_OPTIONS, **options)
        return Client(self._sockets.enter_context(closing(channel)), token)


class UnfinishedCall:
    """A call on a connection of its own, in bare HTTP/2, which sends 15 MiB of a 16 MiB message."""

    def __init__(self, connection, token):
        self._connection, self._reader = connection, connection.makefile("rb")
        self._windows = {0: 65_535, 1: 0}  # These are for the connection and for the call.
        self.trailer = b""
        fields = {
            ":method": "POST",
            ":scheme": "http",
            ":path": f"/{SERVICE}/FailJob",
            ":authority": "localhost",
            "content-type": "application/grpc",
            "te": "trailers",
            "authorization": f"Bearer {token}",
        }
        block = "".join(
            f"\0{len(name):c}{name}{len(text):c}{text}" for name, text in fields.items()
        )
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self._write(SETTINGS, 0, 0, b"")
        self._write(HEADERS, 4, 1, block.encode())

    def send(self):
        unsent, data = 15 * MIB, struct.pack(">BI", 0, 16 * MIB).ljust(16_384, b"\0")
        while unsent and not self.trailer:
            if size := min(unsent, len(data), *self._windows.values()):
                self._write(DATA, 0, 1, data[:size])
                self._windows = {stream: room - size for stream, room in self._windows.items()}
                unsent -= size
            else:
                self._read()
        return self

    def _write(self, kind, flags, stream, body):
        head = len(body).to_bytes(3) + struct.pack(">BBI", kind, flags, stream)
        self._connection.sendall(head + body)

    def _read(self):
        head = self._reader.read(9)
        kind, flags, stream = struct.unpack(">BBI", head[3:])
        body = self._reader.read(int.from_bytes(head[:3]))
        if kind == WINDOW_UPDATE:
            self._windows[stream] += int.from_bytes(body)
        elif kind == SETTINGS and not flags:
            self._windows[1] += dict(struct.iter_unpack(">HI", body)).get(4, 0)
            self._write(SETTINGS, 1, 0, b"")
        elif kind in (HEADERS, RESET):
            self.trailer = body


@pytest.fixture
def sockets():
    with Sockets() as sockets:
        yield sockets


@pytest.fixture
def start(processes, sockets, rig):
    rig.declare("task")
    started = []

    def start(*options, **limits):
        started.append(Gateway(processes, sockets, rig.url, options, limits))
        return started[-1]

    yield start
    for gateway in started:
        assert peak_mb(gateway.process) < 300
        assert "Traceback" not in gateway.process.log


def test_unfinished_messages_are_not_read_without_a_token_and_give_way_with_one(start, sockets):
    gateway = start(STALL_S=0.1)

    def send_40(token):
        calls = [UnfinishedCall(sockets.open(gateway.port), token) for _ in range(40)]
        with ThreadPoolExecutor(40) as pool:
            return [call.trailer for call in pool.map(UnfinishedCall.send, calls)]

    before = peak_mb(gateway.process)
    assert all(b"does not know the bearer token" in trailer for trailer in send_40("wrong"))
    assert peak_mb(gateway.process) < before + 15

    send_40(TOKEN)
    assert gateway.client().call("CreateProcessInstance", bpmnProcessId="task").processInstanceKey


def test_messages_that_would_be_large_once_expanded_or_parsed_are_refused(start):
    gateway = start()
    client, zipping = gateway.client(), gateway.client(compression=grpc.Compression.Gzip)

    def refusal(client, method, message):
        with pytest.raises(grpc.RpcError) as caught:
            send = client.channel.unary_unary(f"/{SERVICE}/{method}")
            send(message, timeout=PATIENCE_S, metadata=client.metadata)
        return caught.value.code().name

    assert refusal(zipping, "FailJob", bytes(200 * MIB)) == "RESOURCE_EXHAUSTED"
    assert refusal(client, "FailJob", bytes(100 * MIB)) == "RESOURCE_EXHAUSTED"
    assert peak_mb(gateway.process) < 150, "grpcio before 1.84 buffers a message of any size."
    empty_items = b"\x2a\x00" * (8 * MIB)  # In these methods, field 5 is a list.
    for method in ("ActivateJobs", "StreamActivatedJobs", "CreateProcessInstance"):
        assert refusal(client, method, empty_items) == "INVALID_ARGUMENT"
    zeros = '{"a": [%s0]}' % ("0," * (8 * MIB - 100))
    assert "1 MiB" in client.refusal("CompleteJob", jobKey=1, variables=zeros)[1]
    assert gateway.client("x" * 20_000).refusal("Topology")[0] == "RESOURCE_EXHAUSTED"
    assert zipping.call("CreateProcessInstance", bpmnProcessId="task", variables='{"a": 1}')


def test_a_thousand_streams_stay_open_and_the_next_call_is_refused(start):
    gateway = start("--max-connections", "1000")
    client = gateway.client()
    streams = [client.stream("task") for _ in range(1000)]
    status, reason = client.refusal("StreamActivatedJobs", type="task", timeout=1000)
    assert (status, "1,000 open calls" in reason) == ("RESOURCE_EXHAUSTED", True)

    assert not any(stream.done() for stream in streams)
    streams.pop().cancel()
    wait_until(lambda: client.refusal("CompleteJob", jobKey=1)[0] == "NOT_FOUND", PATIENCE_S)


def test_many_large_messages_at_once_all_succeed(start):
    client = start().client()
    request = pb.CreateProcessInstanceRequest(
        bpmnProcessId="task", variables='{"a": "%s"}' % ("x" * 1_000_000)
    )
    send = client.stub.CreateProcessInstance.future
    calls = [send(request, timeout=PATIENCE_S, metadata=client.metadata) for _ in range(40)]
    assert len({call.result().processInstanceKey for call in calls}) == 40


@pytest.mark.parametrize("secure", [False, True])
def test_connections_are_limited_and_silent_ones_are_closed(start, sockets, tmp_path, secure):
    options = certificate(tmp_path)[0] if secure else ()
    gateway = start(*options, "--max-connections", "10", HEAD_S=1)
    silent = [sockets.open(gateway.port) for _ in range(8)]
    received = [rest(connection) for connection in silent]
    if not secure:  # The server greets each connection that it keeps with its settings.
        assert sum(map(bool, received)) == 5
