"""Order holds while types and versions come and go, and after the ids were set back."""

import asyncio
import json
import shlex
from contextlib import closing

import pytest

import inturn
from inturn._api.registry import registry_of
from inturn._cli.main import main
from inturn._core.limits import MAX_JSON_BYTES
from inturn._core.reports import Kind
from inturn._inspect.doctor import diagnose
from inturn._inspect.drain import drained
from inturn._inspect.status import read_status
from inturn._inspect.why import why_job
from inturn._node.schedules import enqueue_due
from inturn._server.monitoring.queue_metrics import QueueMetrics
from inturn._service import declared, revise
from inturn._service.bulk import change_many
from inturn._service.pages import list_jobs
from inturn._service.select import Selection
from tests.support import operations
from tests.support.edits import damage, run_all, set_ids_back, singly, truncate
from tests.support.rig import Rig

ACCOUNT = "account:{who}"


@pytest.fixture
def app(rig):
    with closing(inturn.App(rig.url)) as app:
        yield app


def handler(who: str, note: str = ""): ...


def enqueue(rig, job_type, version=1, **payload):
    """This is what a producer in plain SQL does."""
    return rig.insert({"format": job_type, "version": version, "payload": payload})[0]


@pytest.mark.parametrize("old_objects", [(), ("user:{name}",)], ids=["none", "unreadable"])
def test_a_python_job_keeps_its_turn_on_the_objects_of_a_later_version(rig, node, app, old_objects):
    rig.declare("pay", *old_objects), rig.declare("close", ACCOUNT)
    pay = app.job("pay", version=2, objects=[ACCOUNT])(handler)
    ids = [*(pay.enqueue("ann").id for _ in range(4)), enqueue(rig, "close", who="ann")]
    node.open("pay", "close", versions=[1])
    node.round()
    assert rig.states(*ids) == ["ready"] + ["waiting"] * 4
    registry_of(app).declare()
    assert run_all(node, node.open("pay", versions=[2])) == singly(*ids[:4])
    assert rig.states(ids[4]) == ["active"]


@pytest.mark.parametrize("batch", [200, 3])
def test_any_other_job_gets_the_objects_of_its_version_before_it_runs(
    rig, node, batch, monkeypatch
):
    monkeypatch.setattr(revise, "BATCH", batch)
    rig.declare("pay")
    ids = [enqueue(rig, "pay", 2, who="ann") for _ in range(4)]
    unreadable = enqueue(rig, "pay", 2)
    node.round()
    assert set(rig.states(*ids)) == {"ready"}
    ids.append(enqueue(rig, "pay", 2, who="ann"))
    rig.declare("pay", ACCOUNT, version=2)
    stream = node.open("pay")
    node.round(2)
    assert [job.objects for job in stream.jobs] == [["account:ann"]]
    assert run_all(node, stream) == singly(*ids)
    assert "payload.who is missing" in rig.job(unreadable).error


def test_a_job_that_gains_an_object_leaves_all_its_lines_and_so_cannot_deadlock(rig, node):
    rig.declare("pay", "order:{order}"), rig.declare("close", "order:{order}", "account:{who?}")
    gains, same = enqueue(rig, "pay", 2, order=1, who="ann"), enqueue(rig, "pay", 2, order=2)
    crossing, behind = enqueue(rig, "close", order=1, who="ann"), enqueue(rig, "close", order=2)
    node.round()
    rig.declare("pay", "order:{order}", "account:{who?}", version=2)
    assert damage(rig) is None
    assert run_all(node, node.open("pay", "close")) == [[same, crossing], [gains, behind]]


@pytest.mark.parametrize("state", ["active", "retrying", "held"])
def test_a_job_that_has_run_before_its_declaration_gets_its_objects_for_the_next_attempt(
    rig, node, state
):
    rig.declare("pay", "order", on_failure="hold")
    stream, job_id = node.open("pay"), enqueue(rig, "pay", 2, who="ann")
    behind = enqueue(rig, "pay")
    node.round()
    [first] = stream.take()
    if state != "active":
        node.fail(first, final=state == "held", delay_ms=600_000)
    rig.declare("pay", "order", ACCOUNT, version=2)
    node.round(2)
    assert rig.states(job_id, behind) == [state, "waiting"]
    if state == "active":
        node.report(first, Kind.FAIL, delay_ms=600_000)
    operations.retry(rig.store, job_id)
    node.round()
    node.complete(*stream.take())
    [second] = stream.take()
    assert (second.id, second.objects) == (job_id, ["order", "account:ann"])
    assert second.token > first.token and damage(rig) is None


def test_a_python_job_of_a_type_that_nobody_has_declared_keeps_its_turn(rig, node, app):
    rig.declare("close", ACCOUNT)
    refund = app.job("refund", objects=[ACCOUNT], priority=7, tenant="{who}")(handler)
    ids = [refund.enqueue("ann").id, enqueue(rig, "close", who="ann")]
    stream = node.open("refund", "close")
    node.round(2)
    assert (stream.ids, rig.states(*ids)) == ([], ["ready", "waiting"])
    node.heartbeat.beat()
    why, [notice] = why_job(rig.store, ids[1]), read_status(rig.store).notices
    assert why.fix == notice.fix == "inturn worker MODULE:APP"
    assert drained(rig.store, [("close", 1)])

    registry_of(app).declare()
    assert rig.job(ids[0]).priority == 7 and rig.job(ids[0]).tenant
    assert run_all(node, stream) == singly(*ids)


def test_so_does_any_job_that_names_its_objects(rig, node):
    rig.declare("close")
    ids = [rig.enqueue("refund", "ann"), rig.enqueue("close", "ann")]
    stream = node.open("refund", "close")
    assert run_all(node, stream) == []
    rig.declare("refund")
    assert run_all(node, stream) == singly(*ids)


@pytest.mark.databases("sqlite")
def test_an_envelope_leaves_out_the_names_for_which_it_has_no_room(rig, node, app):
    pay = app.job("pay", objects=[ACCOUNT])(handler).using(objects=["extra"])
    note = "x" * (MAX_JSON_BYTES - 1500)
    _, large, _ = pay.enqueue_many([{"who": "a"}, {"who": "b" * 1000, "note": note}, {"who": "c"}])
    stored = [json.loads(e)["objects"] for (e,) in rig.rows("SELECT envelope FROM inturn_jobs")]
    assert stored == [["account:a", "extra"], ["extra"], ["account:c", "extra"]]
    registry_of(app).declare()
    node.round()
    assert rig.job(large.id).object_names() == [f"account:{'b' * 1000}", "extra"]


@pytest.mark.parametrize("later", [2, 6, 30])
@pytest.mark.parametrize("how", ["restart", "after pruning"])
def test_jobs_stay_in_order_when_the_ids_are_set_back(rig, node, how, later, caplog):
    rig.declare("t")
    stream = node.open("t")
    rig.insert(*[{"format": "t"}] * (4 if later < 30 else 25))
    run_all(node, stream)
    rig.advance(2)
    if how == "restart":
        truncate(rig)
    else:
        rig.rows("DELETE FROM inturn_jobs WHERE id > 1")
        set_ids_back(rig, 1)
    ids = rig.insert(*[{"format": "t", "objects": ["x"]}] * later)
    assert ids[0] <= 2
    assert run_all(node, stream, tick=False) == singly(*ids)
    assert caplog.text.count("set back") == 1


@pytest.mark.databases("postgresql")
def test_an_id_that_falls_into_an_old_gap_does_not_go_first(rig, node):
    rig.declare("t")
    stream = node.open("t")
    rig.insert(*[{"format": "t"}] * 2)
    set_ids_back(rig, 3)
    rig.insert(*[{"format": "t"}] * 30)
    node.round()
    rig.advance(2)
    truncate(rig)
    stream.take()
    ids = [rig.enqueue("t", "x") for _ in range(4)]
    assert run_all(node, stream, tick=False) == singly(*ids)


def test_the_tick_of_a_renamed_type_is_noticed_and_the_fix_frees_its_object(rig, node, caplog):
    for name in ("old report", "report"):
        with closing(inturn.App(rig.url)) as app:
            app.job(name, objects=["reports"], every=60)(lambda: None)
            registry_of(app).declare()
    stream = node.open("report")
    node.round()
    node.heartbeat.beat()
    for _ in range(2):
        rig.advance(60)
        enqueue_due(rig.store)
        run_all(node, stream)
    assert rig.rows("SELECT type FROM inturn_jobs WHERE state = 'waiting'") == [("report",)]
    rig.advance(30)

    [notice] = read_status(rig.store).notices
    assert "No worker takes old report" in notice.text and "holds reports" in notice.text
    assert [(c.text, c.fix) for c in diagnose(rig.store).checks if c.name == "nodes"] == [
        (notice.text, notice.fix)
    ]
    node.patrol(100)
    assert caplog.text.count(notice.text) == caplog.text.count(notice.fix) == 1

    for command in notice.fix.split(" && "):
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*shlex.split(command)[1:], "--database", rig.url])
    for _ in range(2):
        assert len(run_all(node, stream)) == 1
        rig.advance(60)
        enqueue_due(rig.store)
    assert read_status(rig.store).notices == []


def test_a_type_whose_workers_are_only_away_is_not_called_stranded(rig, node):
    rig.declare("away"), rig.declare("here")
    node.open("here")
    rig.enqueue("away", "own"), rig.enqueue("away", "own")
    node.round()
    node.heartbeat.beat()
    rig.advance(60)
    rig.enqueue("away", "shared"), rig.enqueue("here", "shared")
    node.round()
    rig.advance(20)
    assert read_status(rig.store).notices == []
    rig.advance(10)
    assert [notice.fix for notice in read_status(rig.store).notices] == [
        "inturn cancel --type away"
    ]


@pytest.mark.databases("sqlite")
def test_the_fix_for_a_stranded_type_works_if_its_name_looks_like_a_flag(rig, node):
    with closing(inturn.App(rig.url)) as app:
        old = app.job("-old", objects=["reports"], every=3600)(lambda: None)
        registry_of(app).declare()
        old.schedule("key", {}, every=3600)
    rig.declare("here")
    node.open("here")
    job, _ = rig.enqueue("-old"), rig.enqueue("here", "reports")
    node.round()
    node.heartbeat.beat()
    rig.advance(30)
    [notice] = read_status(rig.store).notices
    commands = notice.fix.split(" && ")
    assert len(commands) == 3
    for _, verb, *words in map(shlex.split, commands):
        with pytest.raises(SystemExit, match=r"^0$"):
            main([verb, "--database", rig.url, *words])
    assert rig.states(job) == ["cancelled"]


def test_jobs_that_were_cancelled_while_new_are_found_by_their_object(rig, node):
    rig.declare("pay"), rig.declare("pay", ACCOUNT, version=2)
    ids = [enqueue(rig, "pay", 2, who="ann", note="x" * size) for size in (0, 20_000)]
    enqueue(rig, "pay", 2, who="bo")
    assert change_many(rig.store, "me", "cancel", Selection(object="account:ann")).changed == 2
    cancelled = Selection(object="account:ann", state="cancelled")
    assert [job.version for job in list_jobs(rig.store, cancelled).jobs] == [2, 2]
    assert change_many(rig.store, "me", "retry", cancelled).changed == 2
    waves = run_all(node, node.open("pay", versions=[2]))
    assert waves == [[ids[0], ids[1] + 1], [ids[1]]]


def last_envelope(rig):
    return json.loads(rig.rows("SELECT envelope FROM inturn_jobs ORDER BY id DESC LIMIT 1")[0][0])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_bulk_enqueue_lists_objects_only_until_its_own_version_is_declared(
    rig, app, monkeypatch, is_async
):
    monkeypatch.setattr(declared, "ASK_AGAIN_S", 0)
    pay = app.job("pay", version=2, objects=[ACCOUNT])(handler)

    def listed():
        payloads = [{"who": "ann"}] * 100
        asyncio.run(pay.aenqueue_many(payloads)) if is_async else pay.enqueue_many(payloads)
        return last_envelope(rig).get("objects")

    assert listed() == ["account:ann"]
    rig.declare("pay", ACCOUNT)
    assert listed() == ["account:ann"]
    rig.declare("pay", ACCOUNT, version=2)
    assert listed() is None


@pytest.mark.databases("sqlite")
def test_what_an_app_has_declared_it_knows_for_that_database_alone(rig, app, tmp_path):
    pay, registry = app.job("pay", objects=[ACCOUNT])(handler), registry_of(app)
    registry.declare()
    pay.using(objects=["extra"]).enqueue("ann")
    assert last_envelope(rig)["objects"] == ["extra"]
    with pytest.raises(inturn.InvalidJob, match="10,001 objects"):
        pay.using(objects=list(map(str, range(10_000)))).enqueue("ann")
    with closing(Rig(f"sqlite:///{tmp_path}/other.db")) as other, closing(registry.store):
        registry.opened = other.store
        pay.enqueue("ann")
        assert last_envelope(other)["objects"] == ["account:ann"]


@pytest.mark.parametrize("delay_ms", [None, 600_000])
def test_an_undeclared_job_with_objects_is_reported_as_a_parked_one_is(rig, node, delay_ms):
    rig.declare("close")
    node.open("close")
    rig.enqueue("refund", "ann", version=3, delay_ms=delay_ms), rig.enqueue("close", "ann")
    node.round()
    node.heartbeat.beat()
    rig.advance(60)
    [notice] = read_status(rig.store).notices
    assert "until somebody declares" in notice.text and notice.fix == "inturn worker MODULE:APP"
    metrics = QueueMetrics(lambda: rig.store).collect()
    [jobs] = (each for each in metrics if each.name == "inturn_queue_jobs")
    counted = {s.labels["state"]: s.value for s in jobs.samples if s.value and not s.labels["type"]}
    assert counted == {"parked": 1}


def test_a_type_whose_worker_polls_is_not_called_stranded_between_polls(rig, node):
    rig.declare("polled"), rig.declare("here")
    node.open("here")
    poll = node.open("polled", capacity=1, once=True, timeout_ms=600_000)
    rig.enqueue("polled"), rig.enqueue("polled", "shared"), rig.enqueue("here", "shared")
    node.round(2)
    node.heartbeat.beat()
    rig.advance(60)
    assert read_status(rig.store).notices == []
    node.complete(*poll.take())
    rig.advance(20)
    assert read_status(rig.store).notices == []
    rig.advance(10)
    assert len(read_status(rig.store).notices) == 1
