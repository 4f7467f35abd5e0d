"""One object, whose jobs a worker takes in batches over HTTP."""

import http.client
import json
import time
from collections.abc import Iterator
from contextlib import closing

from bench.scale.jobs import memory_mb
from bench.scale.remote import serve
from bench.scale.stage import Figure, Run, Stage, Stages, medians

BATCH, TARGET = 1000, 10_000


def http_batches(stages: Stages) -> Iterator[Figure]:
    for kind in stages.kinds:

        def measure(kind: str = kind) -> tuple[float, float]:
            with stages.new(kind) as stage:
                stage.enqueue([["one"]] * stages.jobs * 2)
                return _work(stage)

        [(rate, server_mb)] = medians(stages.repeats, measure)
        name = f"One object on {kind}, in batches of {BATCH:,} over HTTP"
        yield Figure(name, f"{rate:,.0f} jobs/s", f">= {TARGET:,}", rate >= TARGET)
        yield Figure(
            f"{name}: the server's memory", f"{server_mb:.0f} MB", "300 MB", server_mb < 300
        )


def _work(stage: Stage) -> tuple[float, float]:
    """The rate from the server's start to the last commit, and the server's peak memory.

    That includes the admission of the jobs, and a result for each.
    """
    server, port, _ = serve(stage)
    started, runs = time.monotonic(), list[Run]()
    with closing(_connect(port)) as streaming, closing(_connect(port)) as reporting:
        streaming.request("POST", "/v1/streams", json.dumps({"type": "bench", "batch": BATCH}))
        for line in filter(bytes.strip, streaming.getresponse()):
            batch, results = json.loads(line), []
            for job in batch["jobs"]:
                seq, now = job["payload"]["seq"], time.monotonic()
                runs.append((seq, now, now))
                results.append({"result": seq})
            path = f"/v1/activations/{batch['key']}/complete"
            reporting.request("POST", path, json.dumps({"results": results}))
            if problem := reporting.getresponse().read():
                raise AssertionError(f"A report was refused: {problem!r}")
            if len(runs) >= len(stage.keys):
                break
    rate = len(runs) / (time.monotonic() - started)
    stage.check(runs, complete=True)
    return rate, memory_mb(server.pid, "VmHWM")


def _connect(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port, timeout=60)
