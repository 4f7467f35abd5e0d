"""Each part of the upgrade, on the database that release 1 stored."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import inturn as api
from inturn._core import conversion
from inturn._service.repair import repair
from inturn._stores import open_store
from tests.api.conftest import WAIT, working
from tests.release.release_1 import SEPARATOR, restore, run_script
from tests.support.databases import connect, query, scratch_database
from tests.support.edits import damage
from tests.support.effort import effort
from tests.support.processes import wait_until
from tests.support.rig import Rig
from tests.support.servers import PgBouncer

INSERT = """INSERT INTO inturn_jobs (envelope) VALUES ('{"format": "a"}')"""
ENDED = 20_000
ON_SERVERS = pytest.mark.databases("postgresql", "mysql")


def migrate(url):
    with closing(open_store(url)) as store:
        return store.migrate()


def parts(url):
    """The names of the tables, indexes and columns."""
    with closing(open_store(url)) as store, closing(store.open_session()) as session:
        return sorted(session.rows(store.upgrade_class.READ_PARTS))


def is_converted(url):
    return query(url, "SELECT oldest_release FROM inturn_control") == [(2,)]


@pytest.fixture
def fresh_parts(url, kind, tmp_path):
    if kind == "sqlite":
        migrate(other := f"sqlite:///{tmp_path}/fresh.db")
        return parts(other)
    with scratch_database(url) as other:
        migrate(other)
        return parts(other)


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_upgraded_database_has_the_parts_of_a_fresh_one(url, kind, fresh_parts, inturn, by_hand):
    restore(url)
    if by_hand:
        script = inturn("migrate", "--sql", "--from", "1").out
        run_script(url, script.rstrip(";\n").split(SEPARATOR))
        assert not is_converted(url)
    assert inturn("migrate", "--json").json == {
        "format": 2,
        "applied": 1 - by_hand,
        "pending": None,
    }
    assert parts(url) == fresh_parts
    if kind == "postgresql":
        functions = "SELECT proname FROM pg_proc WHERE starts_with(proname, 'inturn')"
        assert query(url, functions) == [("inturn_before_insert",)]


def test_timers_and_waits_get_their_kinds(url):
    restore(url)
    handler_completed = "UPDATE inturn_jobs SET node = 77, wake_at = 5 WHERE id = 1"
    expires = f"UPDATE inturn_jobs SET expires_at = {2**60}, wake_at = {2**60} WHERE id = 11"
    run_script(url, [handler_completed, expires, "UPDATE inturn_jobs SET turn = 9 WHERE id = 9"])
    migrate(url)
    kinds = "SELECT id, timer, waits_for FROM inturn_jobs WHERE coalesce(timer, waits_for) > ''"
    assert sorted(query(url, kinds)) == [
        (1, "release", None),
        (5, "backoff", None),
        (7, None, "lock"),
        (8, "due", None),
        (10, "throttle", "pause"),
        (11, "expiry", None),
    ]
    assert query(url, "SELECT turn FROM inturn_jobs WHERE id = 9") == [(0,)]
    assert query(url, "SELECT activation FROM inturn_jobs WHERE id = 6") == [(2,)]


def test_the_conversion_does_not_read_the_ended_jobs(url, kind):
    restore(url, node_alive=True)
    ended = ", ".join(f"('{{}}', '{s}', 'a', 5)" for s in ["completed", "failed"] * (ENDED // 2))
    query(url, f"INSERT INTO inturn_jobs (envelope, state, type, changed_at) VALUES {ended}")
    migrate(url)
    query(url, "DELETE FROM inturn_nodes")
    efforts = []
    with closing(open_store(url)) as store, closing(store.upgrade()) as upgrade:
        upgrade._fence()
        while not is_converted(url):
            efforts.append(effort(kind, upgrade._session, upgrade._conversion().convert_batch))
    assert sum(efforts) < ENDED // 2


def test_long_lists_of_objects_are_read_only_where_they_matter(url, monkeypatch):
    restore(url)
    names = json.dumps([*(f"other:{n}" for n in range(1000)), "o:p"])
    query(url, "UPDATE inturn_jobs SET objects = ? WHERE id IN (7, 9, 10, 11)", [names])
    read = []

    def convert(job, paused):
        read.extend([job.id] * (job.objects == names))
        return conversion.convert(job, paused)

    monkeypatch.setattr("inturn._stores.common.conversion.convert", convert)
    migrate(url)
    assert sorted(read) == [9, 10]
    kept = "SELECT id, waits_for FROM inturn_jobs WHERE objects = ? ORDER BY id"
    assert query(url, kept, [names]) == [(7, "lock"), (9, None), (10, "pause"), (11, None)]


def test_the_conversion_records_the_last_job_that_was_admitted(url):
    restore(url)
    migrate(url)
    [(last_id, at)] = query(url, "SELECT last_id, last_id_at FROM inturn_control")
    assert last_id == 12  # Job 13 is still new.
    query(url, INSERT)
    assert 0 <= query(url, "SELECT created_at FROM inturn_jobs WHERE id = 14")[0][0] - at < 600_000


def test_every_job_is_found_after_many_batches(url, inturn, monkeypatch):
    for name in ("common.conversion.BATCH", "postgresql.conversion.BATCH"):
        monkeypatch.setattr(f"inturn._stores.{name}", 4)
    monkeypatch.setattr("inturn._stores.postgresql.conversion.ENDED_BATCH", 7)
    restore(url)
    states = ("retrying", "completed", "failed")
    rows = [
        f"('{{}}', '{state}', '{name}', {n // 5 + 1}, {2**60 if state == 'retrying' else 'NULL'})"
        for n in range(11)
        for state in states
        for name in "xy"
    ]
    columns = "envelope, state, type, changed_at, wake_at"
    query(url, f"INSERT INTO inturn_jobs ({columns}) VALUES {', '.join(rows)}")
    migrate(url)
    counts = {entry["type"]: entry["counts"] for entry in inturn("status", "--json").json["types"]}
    assert counts["x"] == counts["y"] == dict.fromkeys(states, 11)
    assert query(url, "SELECT count(*) FROM inturn_jobs WHERE timer = 'backoff'") == [(23,)]


@pytest.mark.databases("mysql")
def test_no_text_depends_on_the_character_set_of_the_database(url, monkeypatch):
    monkeypatch.setattr("inturn._stores.common.conversion.BATCH", 1)
    query(url, "ALTER DATABASE CHARACTER SET latin1")
    restore(url)
    query(url, "UPDATE inturn_jobs SET type = ? WHERE id = 5", ["счёт 🧾"])
    migrate(url)
    assert is_converted(url)
    collations = """
        SELECT DISTINCT collation_name FROM information_schema.columns
        WHERE table_schema = DATABASE() AND collation_name IS NOT NULL
    """
    assert query(url, collations) == [("utf8mb4_bin",)]


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("upgraded", [False, True])
def test_the_views_and_triggers_of_the_application_are_no_obstacle(url, upgraded):
    if upgraded:
        restore(url)
    # The virtual table stands for one of an extension that only the application loads.
    own = [
        "CREATE TABLE notes (text)",
        "CREATE VIEW stale AS SELECT * FROM dropped",
        "PRAGMA writable_schema = ON",
        "INSERT INTO sqlite_master VALUES "
        "('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec0(a)')",
        "PRAGMA writable_schema = RESET",
        "CREATE TRIGGER embed AFTER INSERT ON notes BEGIN INSERT INTO vectors VALUES (1); END",
    ]
    run_script(url, own)
    schema = "SELECT sql FROM sqlite_master WHERE name IN ('notes', 'stale', 'vectors', 'embed')"
    before = query(url, schema)
    migrate(url)
    assert is_converted(url) and ("inturn_nodes.joined_at",) in parts(url)
    assert query(url, schema) == before and len(before) == 4


@pytest.mark.parametrize("migrated", [False, True])
def test_until_the_conversion_it_enqueues_and_reads_and_says_what_is_pending(url, inturn, migrated):
    restore(url, node_alive=migrated)
    if migrated:
        migrate(url)
    before = parts(url)
    with closing(api.App(url)) as app:
        job = app.job("b")(lambda: None).enqueue()
        assert (job.state(), app.get(2).result(0)) == ("new", 12345678901234567890.5)
        with pytest.raises(api.SchemaError, match="inturn migrate"):
            app.why(1)
    assert inturn("enqueue", "-", "--json", stdin=b'{"format": "b"}').json == {"ids": [15]}
    looks = [["status"], ["jobs"], ["show", 1], ["why", 7], ["schedules"], ["doctor"]]
    looks.append(["cancel", "--state", "ready", "--dry-run"])
    writes = [["cancel", 11], ["pause", "a"], ["declare", "a"], ["declare", "a", "--tenant", "{t}"]]
    for command in looks + writes * migrated:
        assert ("node-77" if migrated else "release 1's tables") in inturn(*command).refusal
    assert parts(url) == before


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize(
    "command", [["cancel", "--state", "ready"], ["retry", 3], ["declare", "c"]]
)
def test_on_sqlite_a_command_that_writes_upgrades(url, inturn, command):
    restore(url)
    assert inturn(*command).code == 0
    assert is_converted(url)


@ON_SERVERS
def test_a_node_needs_the_migration(url):
    restore(url)
    with closing(api.App(url)) as app:
        app.job("b")(lambda: None)
        with pytest.raises(api.SchemaError, match="inturn migrate"), working(app):
            pass


def test_a_worker_declares_only_once_it_has_stood_by(url, caplog):
    restore(url, node_alive=True)
    migrate(url)
    declared = "SELECT count(*) FROM inturn_types WHERE type = 'd'"
    with closing(api.App(url)) as app:
        job = app.job("d")(lambda: 7).enqueue()
        with working(app):  # It can leave while it stands by.
            pass
        with working(app):
            assert query(url, declared) == [(0,)]
            assert query(url, "SELECT id FROM inturn_nodes") == [(77,)]
            query(url, "DELETE FROM inturn_nodes")
            assert job.result(WAIT) == 7
            wait_until(lambda: query(url, "SELECT conversion FROM inturn_control") == [(None,)])
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_a_lease_that_is_renewed_late_keeps_the_conversion_off(url):
    restore(url, node_alive=True)
    migrate(url)
    with closing(open_store(url)) as store, closing(store.upgrade()) as upgrade:
        query(url, "UPDATE inturn_nodes SET expires_at = 1")
        assert "may yet be renewed" in upgrade.advance().why
        query(url, f"UPDATE inturn_nodes SET expires_at = {2**62}")
        assert upgrade.advance().for_nodes
    assert query(url, "SELECT count(revision) FROM inturn_control") == [(1,)]


def test_only_an_unbroken_run_of_writes_ends_a_lease():
    watch = conversion.Watch()
    times = (0, 0.9, 1.8, 4, 4.9, 5.8, 6.4, 6.5)
    assert [now for now in times if watch.wrote(now)] == [6.5]


def test_a_node_that_joins_during_the_fence_keeps_its_jobs(url, kind, monkeypatch):
    restore(url, node_alive=True)
    migrate(url)
    [node] = query(url, "SELECT * FROM inturn_nodes")
    query(url, "DELETE FROM inturn_nodes")
    with closing(open_store(url)) as store, closing(store.upgrade()) as upgrade:
        fence = upgrade._fence

        def join_then_fence():
            query(url, f"INSERT INTO inturn_nodes VALUES ({', '.join('?' * len(node))})", node)
            fence()

        monkeypatch.setattr(upgrade, "_fence", join_then_fence)
        assert upgrade.advance().for_nodes
    assert query(url, "SELECT activation FROM inturn_jobs WHERE id = 6") == [(1,)]
    assert (("inturn_control.revision",) in parts(url)) == (kind != "mysql")


@ON_SERVERS
def test_producers_get_past_a_migration_that_waits_for_a_transaction(url, caplog):
    restore(url)
    with ThreadPoolExecutor() as threads, closing(connect(url)) as application:
        application.cursor().execute(INSERT)
        migration = threads.submit(migrate, url)
        while "waits for another transaction" not in caplog.text:
            threads.submit(query, url, INSERT).result(WAIT)
            assert not migration.done()
            time.sleep(0.05)
        application.commit()
        assert migration.result(WAIT) == 1
    assert is_converted(url)


@ON_SERVERS
def test_old_indexes_that_cannot_be_dropped_yet_linger_and_doctor_says_so(url, inturn):
    restore(url, node_alive=True)
    migrate(url)
    query(url, "DELETE FROM inturn_nodes")
    with closing(connect(url)) as application:
        application.cursor().execute(INSERT)
        assert inturn("migrate", "--json").json["pending"] is None
        [schema, *_] = inturn("doctor", "--json").json["checks"]
        assert schema["status"] == "warning" and "inturn_jobs_ready" in schema["text"]
    assert "up to date" in inturn("migrate").out
    assert inturn("doctor", "--json").json["checks"][0]["status"] == "ok"


@pytest.mark.databases("postgresql")
def test_an_index_that_was_half_built_is_built_again(url, fresh_parts):
    restore(url)
    with pytest.raises(Exception, match="could not create"):
        query(url, "CREATE UNIQUE INDEX CONCURRENTLY inturn_jobs_new ON inturn_jobs (type)")
    migrate(url)
    assert parts(url) == fresh_parts


@pytest.mark.databases("postgresql")
def test_another_queue_on_the_search_path_keeps_its_indexes(url, fresh_parts):
    migrate(url)
    query(url, "CREATE SCHEMA old")
    restore(f"{url}?options=-csearch_path%3Dold")
    migrate(f"{url}?currentSchema=old,public")
    assert parts(f"{url}?schema=old") == parts(url) == fresh_parts


def test_several_migrations_at_once_convert_each_job_once(url):
    restore(url)
    with ThreadPoolExecutor(3) as threads:
        assert max(threads.map(migrate, [url] * 3)) == 1
    assert query(url, "SELECT activation FROM inturn_jobs WHERE id = 6") == [(2,)]
    with closing(Rig(url)) as rig:
        assert rig.store.doctor().missing_parts() == rig.store.doctor().leftovers() == set()


@pytest.mark.databases("postgresql")
def test_several_migrations_behind_pgbouncer(url, fresh_parts):
    restore(url)
    with PgBouncer(url, pool_size=2) as pooler, ThreadPoolExecutor(3) as threads:
        assert sorted(threads.map(migrate, [pooler.url] * 3)) == [0, 0, 1]
        assert {query(pooler.url, "SHOW lock_timeout")[0] for _ in range(4)} == {("0",)}
    assert parts(url) == fresh_parts


def test_later_migrations_are_no_obstacle_until_they_shut_this_release_out(rig, url, inturn):
    query(url, "UPDATE inturn_control SET migrations = 3")
    assert inturn("migrate", "--json").json["applied"] == inturn("pause", "a").code == 0
    query(url, "UPDATE inturn_control SET oldest_release = 3")
    assert "Upgrade inturn" in inturn("resume", "a").refusal
    assert inturn("enqueue", "-", stdin=json.dumps({"format": "a"}).encode()).code == 0


def test_from_goes_with_sql(inturn):
    assert "--sql" in inturn("migrate", "--from", "1").refusal


def test_converted_jobs_are_no_damage_and_their_lines_heal(url):
    restore(url)
    migrate(url)
    everything = (
        "SELECT * FROM inturn_jobs ORDER BY id",
        "SELECT * FROM inturn_locks ORDER BY digest",
    )
    with closing(Rig(url)) as rig:
        before = list(map(rig.rows, everything))
        assert (damage(rig), repair(rig.store)) == (None, (0, 0, True))
        rig.rows("DELETE FROM inturn_locks")
        assert repair(rig.store).objects == len(before[1]) > 0
        assert list(map(rig.rows, everything)) == before
