"""The workers and the producer in examples/remote_workers."""

import time
from urllib.parse import unquote, urlsplit

import pytest

from tests.release.test_docs import blocks, shell
from tests.support.processes import ROOT, wait_until

EXAMPLES = ROOT / "examples" / "remote_workers"
NAMES = ["Ann", 'Zoë \\n 😀 "O\'Neil" $(x) %s', "Ann"]


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("command", ["sh worker.sh", "node worker.mjs"])
def test_worker_works_and_outlasts_its_server(serve, rig, processes, command):
    rig.declare("greet", "person:{name}", max_attempts=1)
    secret = "0123456789abcdef"
    server = serve(rig.url, env={"INTURN_TOKENS": f"all enqueue,read,work {secret}"})
    server.client.headers["Authorization"] = f"Bearer {secret}"
    *good, bad = server.enqueue("greet", *({"name": name} for name in [*NAMES, 7]))
    env = {"INTURN_URL": server.url, "INTURN_TOKEN": secret, "no_proxy": "*"}
    processes.start(command.split(), cwd=EXAMPLES, env=env)

    assert [server.ended(job_id)["result"] for job_id in good] == [f"Hello, {n}!" for n in NAMES]
    assert "must be a string" in server.ended(bad)["error"]

    server.process.kill()
    server = serve(rig.url, port=server.port)
    [job_id] = server.enqueue("greet", {"name": "Bo"})
    assert server.ended(job_id)["result"] == "Hello, Bo!"


@pytest.mark.databases("sqlite")
def test_node_worker_stops_a_cancelled_job_and_puts_another_off(server, db, processes):
    db.declare("greet", "person:{name}")
    [job_id] = server.enqueue("greet", {"name": "Ann", "pause_ms": 600_000})
    processes.start(["node", "worker.mjs"], cwd=EXAMPLES, env={"INTURN_URL": server.url})
    wait_until(lambda: db.states(job_id) == ["active"], 60)
    server.post(f"/v1/jobs/{job_id}/cancel")
    assert [attempt["outcome"] for attempt in server.ended(job_id)["attempts"]] == ["cancelled"]

    [job_id] = server.enqueue("greet", {"name": "Bo", "not_before": (time.time() + 3600) * 1000})
    wait_until(lambda: db.states(job_id) == ["retrying"], 60)
    assert db.job(job_id).attempt == 0


def test_batch_worker_fails_one_job_alone(server, db, processes):
    db.declare("book", "account:{account}")
    ids = server.enqueue("book", *({"account": "ann", "cents": n} for n in (300, -900, -100)))
    wait_until(lambda: db.states(ids[-1]) == ["waiting"])
    env = {"INTURN_URL": server.url}
    worker = processes.start(["node", "batch_worker.mjs"], cwd=EXAMPLES, env=env)
    worker.wait_for_log("Booked 3 in one batch.")
    outcomes = [(job["result"], job["error"]) for job in map(server.show, ids)]
    assert outcomes == [(300, None), (None, "ann has too little."), (200, None)]


def test_php_producer_enqueues_with_plain_sql(kind, rig, node, processes):
    parts = urlsplit(rig.url)
    place = f"host={parts.hostname};port={parts.port};dbname={parts.path[1:]}"
    dsn = {
        "sqlite": f"sqlite:{parts.path[1:]}",
        "postgresql": f"pgsql:{place}",
        "mysql": f"mysql:{place};charset=utf8mb4",
    }[kind]
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    env = {"PDO_DSN": dsn, "PDO_USER": user, "PDO_PASSWORD": password}
    assert processes.start(["php", EXAMPLES / "producer.php", *NAMES], env=env).wait(60) == 0

    rig.declare("greet", "person:{name}")
    stream = node.open("greet")
    node.round()
    assert [job.objects for job in stream.jobs] == [[f"person:{name}"] for name in NAMES[:2]]
    node.complete(stream.take()[0])
    assert [job.objects for job in stream.jobs] == [["person:Ann"]]


@pytest.mark.databases("sqlite")
def test_the_requests_in_the_docs_work_in_their_order(serve, rig, tmp_path):
    server = serve(rig.url)
    rig.declare("greet", "person:{name}")
    rig.declare("post", "account:{account}")
    requests = [b for b in blocks(ROOT / "docs" / "http.md", "sh") if b.startswith("curl")]
    curl = f"curl --fail-with-body --noproxy '*' {server.url}"
    shell("".join(requests).replace("curl localhost:8080", curl), tmp_path)
    assert [(job["result"], job["error"]) for job in map(server.show, (1, 2, 3))] == [
        ("Hello, Ann!", None),
        (300, None),
        (None, "Ann has too little."),
    ]
