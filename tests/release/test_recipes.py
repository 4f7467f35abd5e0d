"""The recipes do what their page says, with the real libraries and no network."""

import json
import os
import subprocess
import sys
from contextlib import closing

import httpx
import pytest

import inturn
from inturn._inspect.jobs import show_job
from inturn.testing import Queue
from tests.release.test_docs import RECIPES, blocks, follow, shell
from tests.support.databases import query

WEBHOOKS, LEDGER, REINDEX, FAN_OUT, TIME_LIMIT, OLD_RELEASE, BY_CLASS, SENTRY, STRUCTLOG = blocks(
    RECIPES, "python"
)

# Each process that imports the recipe writes each of Sentry's events to a file of its own.
SENTRY_TO_A_FILE = """
import functools, json, sentry_sdk, sentry_sdk.transport

class Writing(sentry_sdk.transport.Transport):
    def capture_envelope(self, envelope):
        if event := envelope.get_event():
            with open(event["event_id"] + ".event", "w") as file:
                json.dump(event, file, default=str)

# Looking for frameworks to integrate with would take seconds in each process.
options = {"transport": Writing(), "auto_enabling_integrations": False}
sentry_sdk.init = functools.partial(sentry_sdk.init, **options)
"""
MORE_TYPES = """
import asyncio, os

@app.job("acharge", max_attempts=2, backoff=0)
async def acharge(card: str):
    await asyncio.sleep(0)
    charge(card)

app.job("isolated", max_attempts=2, backoff=0, isolated=True)(lambda card: charge(card))
app.job("crash", max_attempts=1, isolated=True)(lambda: os._exit(3))
"""


def drain(folder, module, *jobs):
    """Run `inturn worker` until these jobs, each a type and a payload, have ended."""
    (folder / "jobs.py").write_text(module)
    env = {k: v for k, v in os.environ.items() if not k.startswith(("INTURN_", "SENTRY_"))}
    env["INTURN_DATABASE"] = f"sqlite:///{folder}/jobs.db"
    envelopes = json.dumps([{"format": name, "payload": payload} for name, payload in jobs])
    for command in ["enqueue", "-"], ["worker", "jobs:app", "--drain"]:
        done = subprocess.run(
            [sys.executable, "-m", "inturn", *command],
            input=envelopes,
            cwd=folder,
            env=env,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
    return done


def load(module):
    names = {}
    exec(module, names)
    return names


@pytest.mark.databases("sqlite")
def test_webhooks_arrive_in_order_and_a_dead_endpoint_stops_only_itself(monkeypatch, capsys):
    statuses, arrived = {"dead": 503, "busy": 429, "fine": 204}, []

    def answer(request):
        endpoint = request.url.path[1:]
        if statuses[endpoint] == 204:
            number = json.loads(request.content)["n"]
            arrived.append((endpoint, number, int(request.headers["Webhook-Id"])))
        return httpx.Response(statuses[endpoint])

    monkeypatch.setattr(httpx, "post", httpx.Client(transport=httpx.MockTransport(answer)).post)
    recipe = load(WEBHOOKS)
    with Queue(recipe["app"]) as queue:
        jobs = recipe["deliver"].enqueue_many(
            {"url": f"http://127.0.0.1/{name}", "event": {"n": n}}
            for name in statuses
            for n in (1, 2)
        )

        def arrivals_after(seconds):
            arrived.clear()
            queue.advance(seconds)
            queue.run(raising=False)
            return arrived

        assert arrivals_after(0) == [("fine", 1, 5), ("fine", 2, 6)]
        statuses["busy"] = 204
        assert arrivals_after(30) == [("busy", 1, 3), ("busy", 2, 4)]
        assert arrivals_after(23 * 3600) == []
        assert [job.state() for job in jobs[:2]] == ["retrying", "waiting"]
        assert arrivals_after(3600) == []
        assert [job.state() for job in jobs[:2]] == ["held", "waiting"]
        assert capsys.readouterr().out.count("Delivery 1 has stopped its endpoint. Gave up") == 1

        statuses["dead"] = 204
        jobs[0].retry()
        assert arrivals_after(0) == [("dead", 1, 1), ("dead", 2, 2)]


@pytest.mark.databases("postgresql")
def test_the_ledger_moves_money_once_for_each_request(url, monkeypatch):
    monkeypatch.setenv("INTURN_DATABASE", url)
    query(url, "CREATE TABLE accounts (name text PRIMARY KEY, cents bigint)")
    query(url, "INSERT INTO accounts VALUES ('ann', 500), ('bo', 0)")
    recipe = load(LEDGER)
    request = recipe["request_transfer"]
    with Queue(recipe["app"], url) as queue:
        first, repeated = (request("a", "ann", "bo", 200) for _ in range(2))
        refused = {
            "with another payload": request("a", "ann", "bo", 1),
            "ann cannot pay 301": request("b", "ann", "bo", 301),
            "ann cannot pay -1": request("c", "ann", "bo", -1),
            "needs two accounts": request("d", "ann", "nobody", 1),
        }
        queue.run(raising=False)
        assert (first.result(0), repeated.result(0), repeated.state()) == (300, 300, "duplicate")
        for error, job in refused.items():
            with pytest.raises(inturn.JobFailed, match=error):
                job.result(0)
    assert dict(query(url, "SELECT * FROM accounts")) == {"ann": 300, "bo": 200}


@pytest.mark.databases("sqlite")
def test_a_document_is_indexed_when_its_edits_pause_and_now_and_then_while_they_go_on():
    recipe = load(REINDEX)
    with Queue(recipe["app"]) as queue:

        def runs_after(seconds):
            queue.advance(seconds)
            queue.run()
            return [job.state for job in queue.jobs()].count("completed")

        runs = []
        for edit in range(18):
            recipe["save"](7, f"draft {edit}")
            runs.append(runs_after(20))
        assert runs == [0] * 14 + [1] * 4  # The fifteenth pause ends five minutes in.
        assert recipe["search_index"] == {7: ["draft", "14"]}
        assert runs_after(10) == 2
        assert recipe["search_index"] == {7: ["draft", "17"]}


@pytest.mark.databases("sqlite")
def test_the_callback_runs_once_with_the_photos_that_were_resized(tmp_path):
    (tmp_path / "jobs.py").write_text(FAN_OUT)
    enqueue = 'import_album.enqueue(["a.jpg", "notes.txt", "b.jpg"])'
    assert enqueue in RECIPES.read_text("utf-8")
    script = f"python -c 'from jobs import *; {enqueue}'; inturn worker jobs:app --drain"
    assert [shell(script, tmp_path)] == blocks(RECIPES, "text")


@pytest.mark.databases("sqlite")
def test_an_endless_match_is_killed_and_its_line_goes_on(tmp_path):
    endless = {"rule": 1, "pattern": "(a+)+b", "text": "a" * 50}
    drain(tmp_path, TIME_LIMIT, ("match", endless), ("match", {**endless, "text": "ab"}))
    with closing(inturn.App(f"sqlite:///{tmp_path}/jobs.db")) as app:
        with pytest.raises(inturn.JobFailed, match="Timed out after 1 s"):
            app.get(1).result(0)
        assert app.get(2).result(0) is True


@pytest.mark.databases("sqlite")
def test_a_new_type_keeps_its_turn_until_the_new_worker_starts(tmp_path, url, processes):
    (tmp_path / "old.py").write_text(OLD_RELEASE)
    (tmp_path / "new.py").write_text(OLD_RELEASE + blocks(RECIPES, "py")[0])
    options = {"cwd": tmp_path, "env": {"INTURN_DATABASE": url}}
    old = processes.python("-m", "inturn", "worker", "old:app", **options)
    old.wait_for_log("Worker ready", 60)
    follow(RECIPES, tmp_path, INTURN_DATABASE=url)
    assert "Shipped 8" in old.log
    assert "Shipped 7" not in old.log

    new = processes.python("-m", "inturn", "worker", "new:app", **options)
    new.wait_for_log("Wrapped 7", 60)
    old.terminate()
    assert old.wait() == 0
    new.wait_for(lambda: "Shipped 7" in old.log + new.log, 60)


@pytest.mark.databases("sqlite")
def test_only_the_listed_classes_are_retried():
    recipe = load(BY_CLASS)
    with Queue(recipe["app"]) as queue:
        jobs = [recipe["fetch"].enqueue(status) for status in (200, 404, 503, 429)]

        def after(seconds):
            queue.advance(seconds)
            queue.run(raising=False)
            return [show_job(job._store, job.id) for job in jobs]

        history = [[(job.state, job.attempt) for job in after(s)][2:] for s in (0, 60, 60, 120)]
        assert history == [
            [("retrying", 1), ("retrying", 1)],
            [("retrying", 2), ("retrying", 1)],
            [("failed", 3), ("retrying", 2)],
            [("failed", 3), ("failed", 3)],
        ]
        good, wrong, *_ = after(0)
        assert (good.state, wrong.state, wrong.attempt) == ("completed", "failed", 1)
        assert wrong.error == "ValueError: The answer was 404."
        assert "in fetch" in wrong.attempts[0].traceback


@pytest.mark.databases("sqlite")
def test_sentry_gets_one_event_for_each_job_that_fails_for_good(tmp_path):
    raising = [(name, {"card": name}) for name in ("charge", "acharge", "isolated")]
    others = [("charge", {"card": "stolen"}), ("charge", {"card": 7}), ("crash", {})]
    drain(tmp_path, SENTRY_TO_A_FILE + SENTRY + MORE_TYPES, *raising, *others)
    events = [json.loads(path.read_text()) for path in tmp_path.glob("*.event")]

    of_hook = [event for event in events if "job" in event["contexts"]]
    of_hook.sort(key=lambda event: event["contexts"]["job"]["id"])
    for job_id, (event, (name, _)) in enumerate(zip(of_hook, raising, strict=True), 1):
        assert event["contexts"]["job"] == {"id": job_id, "attempt": 2}
        assert event["tags"]["job_type"] == name
        assert event["exception"]["values"][-1]["type"] == "ConnectionError"
        crumbs = [crumb["message"] for crumb in event["breadcrumbs"]["values"]]
        assert crumbs == [f"Charging the card {name}."]
    of_log = [event["extra"]["job_id"] for event in events if event not in of_hook]
    assert sorted(of_log) == [4, 5, 6]


@pytest.mark.databases("sqlite")
def test_structlog_writes_every_record_with_its_job(tmp_path):
    done = drain(tmp_path, STRUCTLOG, *(("ship", {"order": order}) for order in (7, 8, 0)))
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    own = {line["order"]: line["job_id"] for line in lines if line["event"] == "shipping"}
    assert own == {7: 1, 8: 2, 0: 3}
    [error] = [line for line in lines if line["level"] == "error"]
    assert (error["job_id"], error["job_type"], error["job_attempt"]) == (3, "ship", 1)
    assert "There is no such order." in error["exception"]
