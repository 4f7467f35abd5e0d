"""This release beside a later one, which the tests stand in for by writing what it would store."""

import json
from contextlib import closing

import pytest

import inturn as api
from inturn._core.catalog import Declaration
from inturn._core.limits import RELEASE
from inturn._core.releases import require_known
from inturn._core.schedule import Schedule
from inturn._inspect.drain import drained
from inturn._node.pruning import prune
from inturn._node.schedules import enqueue_due
from tests.api.conftest import WAIT, working
from tests.support import operations
from tests.support.databases import query

COLUMNS = {"types": "declaration", "flows": "limits", "schedules": "schedule"}
LATER = {
    "setting": ("types", {"region": "north"}),
    "word": ("types", {"on_failure": "quarantine"}),
    "kind of value": ("types", {"max_attempts": {"each_day": 3}}),
    "limit": ("flows", {"region_max_active": 2}),
    "part of a limit": ("flows", {"rate": {"text": "1/s", "interval_us": 1, "burst": 5}}),
}
EACH_KIND = pytest.mark.parametrize(("table", "fields"), LATER.values(), ids=LATER)
NO_SQL_OF_ITS_OWN = pytest.mark.databases("sqlite")


def stored(url, table):
    [(text,)] = query(url, f"SELECT {COLUMNS[table]} FROM inturn_{table} WHERE type = 'a'")[:1]
    return json.loads(text)


def declare_later(url, table, fields):
    text = json.dumps(stored(url, table) | fields)
    query(url, f"UPDATE inturn_{table} SET {COLUMNS[table]} = ? WHERE type = 'a'", [text])
    query(url, "UPDATE inturn_control SET catalog_revision = catalog_revision + 1")


@EACH_KIND
def test_a_node_admits_in_turn_what_it_does_not_know_and_starts_none(rig, url, table, fields):
    rig.declare("a", "o:{key}", max_active=9)
    rig.declare("b", "o:{key}")
    node = rig.node()
    stream = node.open("a", "b")
    declare_later(url, table, fields)
    jobs = ("b", 1, 1), ("a", 1, 1), ("b", 1, 1), ("a", 2, 1), ("a", 3, 7), ("b", 4, 1)
    ids = [rig.enqueue(name, payload={"key": key}, version=v) for name, key, v in jobs]
    node.round(2)
    assert stream.ids == [ids[0], ids[5]]
    for job in stream.take():
        node.complete(job)
    node.round(2)

    assert rig.states(*ids) == ["completed", "ready", "waiting", "ready", "ready", "completed"]
    assert stream.ids == []
    status = node.engine.status
    assert not node.engine.connect().probe(status.worth_polling(), status.catalog).ready
    assert drained(rig.store, [("a", 1), ("b", 1)])

    rig.declare("a", "o:{key}", force=True)
    node.round(2)
    assert sorted(stream.ids) == [ids[1], ids[3], ids[4]]


@NO_SQL_OF_ITS_OWN
def test_the_other_versions_of_the_type_still_start(rig, url):
    rig.declare("a")
    declare_later(url, "types", {"region": "north"})
    rig.declare("a", version=2)
    node = rig.node()
    stream = node.open("a")
    _, known = rig.enqueue("a"), rig.enqueue("a", version=2)
    node.round(2)
    assert stream.ids == [known]


@EACH_KIND
@NO_SQL_OF_ITS_OWN
def test_a_declaration_keeps_what_it_does_not_know(rig, url, inturn, caplog, table, fields):
    rig.declare("a", max_active=9)
    declare_later(url, table, fields)
    [name] = fields
    flags = "--priority", 3, "--max-active", 4, "--on-failure", "hold", "--rate", "5/s", "--json"
    assert inturn("declare", "a", *flags).json["changed"]
    assert stored(url, table)[name] == fields[name]
    assert (stored(url, "types")["priority"], stored(url, "flows")["max_active"]) == (3, 4)
    assert f"does not know: {name}." in caplog.text
    assert not inturn("declare", "a", *flags).json["changed"]
    assert inturn("declare", "a").code == 0
    assert stored(url, table)[name] == fields[name]

    assert inturn("declare", "a", "--force", "--json").json["removed"] == [name]
    assert name not in stored(url, table)


def test_a_worker_starts_and_works_on_beside_what_it_does_not_know(rig, url):
    rig.declare("a")
    declare_later(url, "types", {"region": "north"})
    with closing(api.App(url)) as app:
        left, job = (app.job(name)(lambda: 7).enqueue() for name in "ab")
        with working(app):
            assert job.result(WAIT) == 7
        assert left.state() == "ready"
    assert stored(url, "types")["region"] == "north"


def test_why_and_status_name_the_setting_until_a_later_node_runs(rig, url, inturn):
    rig.declare("a")
    declare_later(url, "types", {"patience_ms": 5})
    node = rig.node()
    job = rig.enqueue("a")
    node.open("a")
    node.round()
    node.heartbeat.beat()
    why = inturn("why", job, "--json").json
    assert why["reason"] == "unknown_setting" and "for: patience." in why["text"]
    [notice] = inturn("status", "--json").json["notices"]
    assert "for: patience." in notice["text"]

    query(url, f"UPDATE inturn_nodes SET node_release = {RELEASE + 1}")
    assert inturn("why", job, "--json").json["reason"] == "starting"
    assert inturn("status", "--json").json["notices"] == []


@NO_SQL_OF_ITS_OWN
def test_jobs_that_a_later_release_may_keep_longer_are_not_pruned(rig, url):
    for name in "ab":
        rig.declare(name, keep_completed=1)
    node = rig.node()
    stream = node.open("a", "b")
    ids = [rig.enqueue(name) for name in "ab"]
    node.round()
    for job in stream.take():
        node.complete(job)
    declare_later(url, "types", {"keep_audited_ms": 5})
    rig.advance(2)
    list(prune(rig.store))
    assert [rig.job(job_id) is not None for job_id in ids] == [True, False]


@pytest.mark.parametrize(
    "fields",
    [{"jitter_ms": 5}, {"every_ms": None, "rule": "x"}, {"every_ms": None, "cron": "@sunrise"}],
)
@NO_SQL_OF_ITS_OWN
def test_a_schedule_that_it_does_not_know_is_left_whole(rig, url, inturn, fields):
    operations.set_schedules(rig.store, {name: Schedule(name, every_ms=60_000) for name in "ab"})
    declare_later(url, "schedules", fields)
    before = query(url, "SELECT * FROM inturn_schedules WHERE type = 'a'")
    rig.advance(61)
    assert enqueue_due(rig.store) == 0
    assert enqueue_due(rig.store) > 1000  # It waits for the tick of "b", and does not spin.
    [(envelope,)] = query(url, "SELECT envelope FROM inturn_jobs")
    assert json.loads(envelope)["format"] == "b"
    assert inturn("schedules").code == 0
    assert [n["text"][:7] for n in inturn("status", "--json").json["notices"]] == ["a waits"]

    for flags in ([], ["--every", 5]):
        assert inturn("declare", "a", *flags, "--json").json["removed"] == []
    assert query(url, "SELECT * FROM inturn_schedules WHERE type = 'a'") == before
    assert inturn("declare", "a", "--force", "--json").json["removed"] == ["schedule"]
    assert query(url, "SELECT type FROM inturn_schedules") == [("b",)]


def test_a_setting_that_affects_admission_waits_for_the_oldest_release(rig, url):
    require_known(Declaration("a", objects=("{t[*].a}", "{t[*].b}"), priority=3), oldest_release=1)
    with pytest.raises(api.Conflict, match=r"with several \[\*\] in one template"):
        require_known(Declaration("a", objects=("{t[*].a}/{t[*].b}",)), oldest_release=1)
    query(url, "UPDATE inturn_control SET oldest_release = 1")  # The store has seen a 2 before.
    with pytest.raises(api.Conflict, match="with tenant: nodes of release 1 may still run"):
        rig.declare("a", tenant="{shop}")
    query(url, "UPDATE inturn_control SET oldest_release = 2")
    rig.declare("a", tenant="{shop}")
    assert stored(url, "types")["tenant"] == "{shop}"


def test_a_running_node_starts_nothing_once_it_is_too_old(rig, url):
    rig.declare("a")
    node = rig.node()
    stream = node.open("a")
    node.round()
    assert query(url, "SELECT node_release FROM inturn_nodes") == [(RELEASE,)]
    job = rig.enqueue("a")
    query(url, f"UPDATE inturn_control SET oldest_release = {RELEASE + 1}")
    with pytest.raises(api.SchemaError, match="Upgrade inturn"):
        node.round()
    assert (stream.ids, rig.states(job)) == ([], ["new"])
