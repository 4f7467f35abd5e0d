"""Works statements over every transport. Arguments: HTTP_PORT,GRPC_PORT for each server.

A statement looks twice at how many transfers its account has seen, and that is its result. Only
the activation that held the job to the end can store one, so the result shows where in the line
the job really ran, however often it was tried. Now and then a worker waits as it would for a 429.
"""

import json
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException

import grpc
from database import execute, transaction

from inturn._server.zeebe.messages import METHODS, SERVICE

CAPACITY, LEASE_MS, WAIT_MS = 4, 2000, 50
HTTP_PORTS, GRPC_PORTS = zip(*(map(int, pair.split(",")) for pair in sys.argv[1:]), strict=True)
OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.max_reconnect_backoff_ms", 300)]
CHANNELS = [grpc.insecure_channel(f"127.0.0.1:{port}", OPTIONS) for port in GRPC_PORTS]
FAULTS = OSError, HTTPException, grpc.RpcError
REFUSED = grpc.StatusCode.NOT_FOUND, grpc.StatusCode.FAILED_PRECONDITION


def statements(payloads: list[dict]) -> list[dict] | None:
    """The result of each job, or None if they are to wait."""
    names = list({payload["of"] for payload in payloads})
    look = f"SELECT name, moves FROM accounts WHERE name IN ({', '.join('?' * len(names))})"
    try:
        with transaction() as db:
            before = dict(execute(db, look, *names))
        clocks = []
        for _ in payloads:
            start = time.monotonic()
            time.sleep(0.005 / len(payloads))
            clocks.append((start, time.monotonic()))
        with transaction() as db:
            after = dict(execute(db, look, *names))
    except Exception:  # the database is away
        return None
    if random.random() < 0.03:
        return None
    return [
        {**payload, "start": [before[payload["of"]], start], "end": [after[payload["of"]], end]}
        for payload, (start, end) in zip(payloads, clocks, strict=True)
    ]


def post(path: str, body: object, patience_s: float = 3) -> Iterator[dict]:
    """The lines of any server's answer."""
    port = random.choice(HTTP_PORTS)
    with closing(HTTPConnection("127.0.0.1", port, timeout=patience_s)) as connection:
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        response = connection.getresponse()
        if response.status >= 300 and response.status not in (404, 409):
            raise HTTPException(response.status, response.read())
        for line in response:
            if line.strip() and (line.endswith(b"\n") or response.length == 0):
                yield json.loads(line)


def call(name: str, deadline_s: float = 3, **fields):
    method, channel = METHODS[name], random.choice(CHANNELS)
    kind = channel.unary_stream if method.streams else channel.unary_unary
    stub = kind(f"/{SERVICE}/{name}", method.request.SerializeToString, method.response.FromString)
    return stub(method.request(**fields), timeout=deadline_s)


def insist(send: Callable[[], object]) -> None:
    for _ in range(10):  # then the lease runs out, and the job comes again
        try:
            send()
            return
        except FAULTS as error:
            if isinstance(error, grpc.RpcError) and error.code() in REFUSED:
                return
        time.sleep(0.1)


def report(path: str, **body) -> None:
    insist(lambda: list(post(path, body)))


def work_http(job: dict) -> None:
    path = f"/v1/activations/{job['key']}"
    if "token" in job and random.random() < 0.2:
        report(f"{path}/extend", timeout_ms=LEASE_MS, progress={"done": 1, "note": job["token"]})
    if not (results := statements([each["payload"] for each in job.get("jobs", [job])])):
        report(f"{path}/yield", retry_after_ms=WAIT_MS)
    elif "jobs" in job:
        report(f"{path}/complete", results=[{"result": each} for each in results])
    else:
        report(f"{path}/complete", result=results[0])


def work_rest(job: dict) -> None:
    path, lease = f"/v2/jobs/{job['jobKey']}", {"jobLeaseToken": job["jobLeaseToken"]}
    if results := statements([job["variables"]]):
        report(f"{path}/completion", variables=results[0], **lease)
    else:
        report(f"{path}/failure", retries=job["retries"], retryBackOff=WAIT_MS, **lease)


def work_grpc(job) -> None:
    if results := statements([json.loads(job.variables)]):
        insist(lambda: call("CompleteJob", jobKey=job.key, variables=json.dumps(results[0])))
    else:
        insist(lambda: call("FailJob", jobKey=job.key, retries=job.retries, retryBackOff=WAIT_MS))


def take_http(threads: ThreadPoolExecutor) -> None:
    types = ["statement.http", {"type": "statement.batch", "batch": 100}]
    stream = {"types": types, "capacity": CAPACITY, "timeout_ms": LEASE_MS}
    for job in post("/v1/streams", stream, 30):  # That is longer than between two keep-alives.
        threads.submit(work_http, job)


def take_rest(threads: ThreadPoolExecutor) -> None:
    wanted = {"type": "statement.rest", "timeout": LEASE_MS, "maxJobsToActivate": CAPACITY}
    for answer in post("/v2/jobs/activation", wanted | {"withLease": True}, 30):
        list(threads.map(work_rest, answer["jobs"]))


def take_grpc(threads: ThreadPoolExecutor) -> None:
    wanted = {"type": "statement.grpc", "worker": "chaos", "timeout": LEASE_MS}
    if random.random() < 0.1:
        for job in call("StreamActivatedJobs", 10, **wanted):
            threads.submit(work_grpc, job)
    else:
        for answer in call("ActivateJobs", 30, **wanted, maxJobsToActivate=CAPACITY):
            list(threads.map(work_grpc, answer.jobs))


def keep_taking(take: Callable[[ThreadPoolExecutor], None]) -> None:
    threads = ThreadPoolExecutor(CAPACITY)
    while True:
        try:
            take(threads)
        except FAULTS as error:
            print(f"{take.__name__} ended: {error!r:.200}")
            time.sleep(0.2)


if __name__ == "__main__":
    for take in (take_http, take_rest, take_grpc):
        threading.Thread(target=keep_taking, args=[take]).start()
    threading.Event().wait()  # Once the main thread has ended, a pool takes no more work.
