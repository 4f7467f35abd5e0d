"""Remote workers, by push and by long poll, over HTTP, Zeebe's gRPC and Camunda's REST API."""

import asyncio
import json
import re
import resource
import socket
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, closing
from statistics import median

import grpc
import uvloop

from bench.scale.jobs import memory_mb
from bench.scale.stage import Figure, Run, Stage, Stages, random_keys
from inturn._api.registry import registry_of
from inturn._server.zeebe.messages import METHODS, SERVICE
from tests.support.processes import Process

CAPACITY, PINGS, IDLE_STREAMS = 500, 100, 1000
Batch = list[tuple[object, int]]  # key, seq


class Http:
    """A client with no more of HTTP than it needs, so that the server is what is measured."""

    name, jobs, modes, goal = "HTTP, batched reports", 20_000, ("push", "poll"), 3000

    def __init__(self, port: int) -> None:
        self._port, self._idle = port, []

    async def push(self) -> AsyncIterator[Batch]:
        reader, _writer = await asyncio.open_connection("127.0.0.1", self._port, limit=2**24)
        _writer.write(request("/v1/streams", {"type": "bench", "capacity": CAPACITY}))
        await reader.readuntil(b"\r\n\r\n")
        while True:
            chunk = await reader.readexactly(int(await reader.readline(), 16) + 2)
            yield self._batch(json.loads(line) for line in chunk.splitlines() if line)

    async def poll(self) -> AsyncIterator[Batch]:
        while True:
            body = {"type": "bench", "capacity": CAPACITY // 2, "wait_ms": 1000}
            yield self._batch(await self._post("/v1/activations", body))

    async def complete(self, batch: Batch) -> None:
        await self._post("/v1/reports", [{"key": key, "action": "complete"} for key, _ in batch])

    def _batch(self, jobs) -> Batch:
        return [(job["key"], job["payload"]["seq"]) for job in jobs]

    async def _post(self, path: str, body: object):
        connection = self._idle.pop() if self._idle else None
        reader, writer = connection or await asyncio.open_connection("127.0.0.1", self._port)
        writer.write(request(path, body))
        head = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head)
        answer = await reader.readexactly(int(length[1])) if length else b"null"
        if not head.startswith(b"HTTP/1.1 20"):
            raise AssertionError(f"{path} was refused: {answer!r}")
        self._idle.append((reader, writer))
        return json.loads(answer)


class Rest(Http):
    name, jobs, modes, goal = "Camunda's REST API, a request for each report", 10_000, ("poll",), 0

    async def poll(self) -> AsyncIterator[Batch]:
        body = {"type": "bench", "timeout": 60_000, "maxJobsToActivate": CAPACITY // 2}
        while True:
            jobs = (await self._post("/v2/jobs/activation", body))["jobs"]
            yield [(job["jobKey"], job["variables"]["seq"]) for job in jobs]

    async def complete(self, batch: Batch) -> None:
        await asyncio.gather(*(self._post(f"/v2/jobs/{key}/completion", {}) for key, _ in batch))


class Zeebe:
    name, jobs, modes, goal = "Zeebe's gRPC, a call for each report", 5000, ("push", "poll"), 2000

    def __init__(self, port: int) -> None:
        channel = grpc.aio.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)])
        self._stubs = {
            name: (channel.unary_stream if method.streams else channel.unary_unary)(
                f"/{SERVICE}/{name}", method.request.SerializeToString, method.response.FromString
            )
            for name, method in METHODS.items()
        }
        self._wanted = {"type": "bench", "worker": "bench", "timeout": 60_000}

    async def push(self) -> AsyncIterator[Batch]:
        async for job in self._call("StreamActivatedJobs", **self._wanted):
            yield self._batch([job])

    async def poll(self) -> AsyncIterator[Batch]:
        while True:
            call = self._call("ActivateJobs", **self._wanted, maxJobsToActivate=CAPACITY // 2)
            async for response in call:
                yield self._batch(response.jobs)

    async def complete(self, batch: Batch) -> None:
        for call in [self._call("CompleteJob", jobKey=key) for key, _ in batch]:
            await call

    def _batch(self, jobs) -> Batch:
        return [(job.key, json.loads(job.variables)["seq"]) for job in jobs]

    def _call(self, name: str, **fields):
        return self._stubs[name](METHODS[name].request(**fields))


def request(path: str, body: object) -> bytes:
    text = json.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}"
    return f"{head}\r\n\r\n{text}".encode()


def serve(stage: Stage) -> tuple[Process, int, int]:
    """A server, with its HTTP and gRPC ports."""
    registry_of(stage.app).declare()
    addresses = "--http", "127.0.0.1:0", "--grpc", "127.0.0.1:0", "--grpc-capacity", str(CAPACITY)
    server = Process.python("-m", "inturn", "serve", "--database", stage.url, *addresses)
    stage.stack.enter_context(server).wait_for_log("Serving HTTP")
    grpc_port, http_port = re.findall(r"Serving (?:HTTP|the Zeebe).* on .*:(\d+)", server.log)
    return server, int(http_port), int(grpc_port)


def remote(stages: Stages) -> Iterator[Figure]:
    for client in (Http, Zeebe, Rest):
        for mode in client.modes:
            with stages.new() as stage:
                stage.enqueue(random_keys(1000, jobs=client.jobs))
                rate, ms = uvloop.run(_work(stage, client, mode))
            measured, name = f"{rate:,.0f} jobs/s, {ms:.1f} ms", f"{client.name}, {mode}"
            target = f"{client.goal:,} jobs/s, 10 ms" if client.goal else "10 ms"
            yield Figure(name, measured, target, rate >= client.goal and ms < 10)

    resource.setrlimit(
        resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    )
    with stages.new() as stage, ExitStack() as streams:
        server, port, _ = serve(stage)
        for _ in range(IDLE_STREAMS):
            stream = streams.enter_context(closing(socket.create_connection(("127.0.0.1", port))))
            stream.sendall(request("/v1/streams", {"type": "bench"}))
            if not stream.recv(100).startswith(b"HTTP/1.1 200"):
                raise AssertionError("A stream was refused.")
        mb = memory_mb(server.pid)
    yield Figure("A server with 1,000 idle HTTP streams", f"{mb:.0f} MB", "300 MB", mb < 300)


async def _work(stage: Stage, client_class: type[Http | Zeebe], mode: str) -> tuple[float, float]:
    """The rate through the backlog from the server's start, then the median latency when idle."""
    _, http_port, grpc_port = serve(stage)
    started = time.monotonic()
    client = client_class(grpc_port if client_class is Zeebe else http_port)
    runs: list[Run] = []

    async def work() -> None:
        async with asyncio.TaskGroup() as reports:
            async for batch in getattr(client, mode)():
                now = time.monotonic()
                runs.extend((seq, now, now) for _, seq in batch)
                if batch:
                    reports.create_task(client.complete(batch))

    async def caught_up() -> None:
        while len(runs) < len(stage.keys) and not worker.done():
            await asyncio.sleep(0.02)
        await asyncio.to_thread(stage.wait_until_done)

    worker = asyncio.create_task(work())
    await caught_up()
    rate, sent = len(runs) / (runs[-1][2] - started), {}
    for _ in range(PINGS):
        seq = len(stage.keys)
        stage.keys.append([])
        sent[seq] = time.monotonic()
        await stage.types["bench"].aenqueue(seq, [])
        await asyncio.sleep(0.02)
    await caught_up()
    worker.cancel()
    stage.check(runs, complete=True)
    return rate, median(start - sent[seq] for seq, start, _ in runs if seq in sent) * 1000
