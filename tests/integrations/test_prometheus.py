"""Metrics in an application's own registry, and the alert rules."""

import asyncio
import subprocess

import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

import inturn
from inturn._api.registry import registry_of
from inturn._core.reports import Kind
from inturn._inspect.line_causes import lines_by_cause
from inturn._server.monitoring import metrics
from inturn.metrics import QueueCollector, WorkerCollector
from tests.support import operations
from tests.support.processes import ROOT, wait_until

COMPLETED = "inturn_attempts_ended_total", {"type": "greet", "outcome": "completed"}
ONE_OF_MANY_PROCESSES = """
import asyncio, sys
import inturn, inturn.metrics
app = inturn.App(sys.argv[1])
greet = app.job("greet")(lambda: None)
inturn.metrics.WorkerCollector(app)
async def main():
    async with app.worker():
        await (await greet.aenqueue()).aresult(timeout=60)
asyncio.run(main())
"""


@pytest.fixture
def app(tmp_path):
    app = inturn.App(f"sqlite:///{tmp_path}/jobs.db")
    yield app
    app.close()


def test_the_collectors_follow_every_worker_of_the_app(app, tmp_path):
    greet, registry = app.job("greet")(lambda: None), CollectorRegistry(auto_describe=True)
    registry.register(WorkerCollector(app))
    registry.register(QueueCollector(app))
    assert not (tmp_path / "jobs.db").exists()
    for collector in WorkerCollector, QueueCollector:
        with pytest.raises(ValueError, match="Duplicated"):
            registry.register(collector(app))
    value = registry.get_sample_value
    app.migrate()
    assert (value("inturn_queue_readable"), value("inturn_node_ready")) == (1, None)

    async def work():
        async with app.worker(concurrency=2):
            await (await greet.aenqueue()).aresult(timeout=60)
        assert (value(*COMPLETED), value("inturn_node_slots")) == (1, 0)
        async with app.worker(concurrency=3), app.worker(concurrency=4):
            late = CollectorRegistry()
            late.register(WorkerCollector(app))
            await (await greet.aenqueue()).aresult(timeout=60)
            await asyncio.to_thread(wait_until, lambda: value("inturn_node_slots") == 7, 60)
            await asyncio.to_thread(wait_until, lambda: value("inturn_node_ready") == 1, 60)
        assert (value(*COMPLETED), late.get_sample_value(*COMPLETED)) == (2, 1)

    asyncio.run(work())
    assert value("inturn_attempts_ended_total", {"type": "greet", "outcome": "lost"}) == 0
    assert value("inturn_node_ready") is None


def test_a_scrape_succeeds_without_the_database(tmp_path):
    registry = CollectorRegistry()
    registry.register(QueueCollector(inturn.App(f"sqlite:///{tmp_path}/missing/jobs.db")))
    assert generate_latest(registry).endswith(b"\ninturn_queue_readable 0.0\n")


def test_a_workers_own_page_has_each_metric_once(app, monkeypatch):
    app.job("greet")(lambda: None)
    app.migrate()
    monkeypatch.setattr(metrics, "REGISTRY", default := CollectorRegistry())
    default.register(WorkerCollector(app))
    default.register(QueueCollector(app))

    def types(page):
        return [line for line in page.decode().splitlines() if line.startswith("# TYPE")]

    async def work():
        async with app.worker():
            [node] = registry_of(app).running.nodes
            return types(metrics.Metrics(node).render()), types(generate_latest(default))

    own, applications = asyncio.run(work())
    assert own == applications and len(set(own)) == len(own) > 15


def test_counters_add_up_in_multiprocess_mode(app, tmp_path, run):
    app.migrate()
    (folder := tmp_path / "metrics").mkdir()
    env = {"PROMETHEUS_MULTIPROC_DIR": str(folder)}
    scrape = """
from prometheus_client import CollectorRegistry, generate_latest, multiprocess
multiprocess.MultiProcessCollector(registry := CollectorRegistry())
registry.register(inturn.metrics.QueueCollector(app))
print(generate_latest(registry).decode())"""
    url = f"sqlite:///{tmp_path}/jobs.db"
    run("-c", ONE_OF_MANY_PROCESSES, url, env=env)
    page = run("-c", ONE_OF_MANY_PROCESSES + scrape, url, env=env)
    samples = [s[:3] for family in text_string_to_metric_families(page) for s in family.samples]
    assert (*COMPLETED, 2) in samples
    assert ("inturn_run_seconds_count", {"type": "greet"}, 2) in samples
    assert ("inturn_queue_readable", {}, 1) in samples


def test_long_lines_are_sorted_by_what_holds_them_up(rig, node):
    rig.declare("t", backoff=60)
    for objects, count in (["dead", "its twin"], 6), (["busy"], 4), (["paused"], 3), (["slow"], 2):
        rig.insert(*[{"format": "t", "objects": objects}] * count)
    rig.insert(*[{"format": "t", "objects": ["dead", "behind the dead"]}] * 2)
    operations.pause_object(rig.store, "paused", paused=True)
    stream = node.open("t")
    node.round()
    assert lines_by_cause(rig.store) == {"failing": [], "paused": [2], "other": [7, 3, 1]}

    node.fail(stream.take()[0])
    expected = {"failing": [7], "paused": [2], "other": [3, 1]}
    assert lines_by_cause(rig.store) == expected
    rig.advance(100)
    node.round()
    assert rig.states(1) == ["active"] and lines_by_cause(rig.store) == expected


def test_a_line_whose_jobs_each_fail_their_only_attempt_is_failing(rig, node):
    for name in "paid", "shipped":
        rig.declare(name, max_attempts=1)
    rig.insert(*[{"format": name, "objects": ["dead"]} for name in ("paid", "shipped") * 4])
    rig.insert(*[{"format": "paid", "objects": ["hanging"]}] * 3)
    stream = node.open("paid", "shipped")
    node.round()
    for waiting in 6, 5:
        rig.advance(30)  # The request times out.
        node.round()
        node.fail(min(stream.take(), key=lambda job: job.id))
        node.round()
        rig.advance(20)
        assert lines_by_cause(rig.store) == {"failing": [waiting], "paused": [], "other": [2]}

    rig.advance(60)
    node.round()
    node.complete(stream.take()[0])  # The endpoint is back, but slow.
    node.round()
    assert lines_by_cause(rig.store) == {"failing": [], "paused": [], "other": [4, 2]}


@pytest.mark.databases("sqlite")
def test_a_job_that_asks_to_wait_is_failing_also_while_it_runs(rig, node):
    rig.declare("t")
    rig.insert(*[{"format": "t", "objects": ["throttled"]}] * 3)
    stream = node.open("t")
    node.round()
    node.report(stream.take()[0], Kind.YIELD, delay_ms=1000)
    rig.advance(2)
    node.round()
    assert rig.states(1) == ["active"] and lines_by_cause(rig.store)["failing"] == [2]


def test_the_alert_rules_pass_their_tests():
    command = ["promtool", "test", "rules", "alerts_test.yml"]
    done = subprocess.run(command, cwd=ROOT / "examples/prometheus", capture_output=True, text=True)
    assert done.returncode == 0 and "SUCCESS" in done.stdout, done.stdout + done.stderr
