"""MySQL and MariaDB with a small packet, guards against careless people, and a binary log."""

import json
from contextlib import closing, contextmanager
from random import Random
from urllib.parse import urlsplit

import pymysql
import pytest

import inturn
from inturn._core.keyed_schedules import Timing
from inturn._core.schedule import Schedule
from inturn._node.schedules import enqueue_due
from inturn._service.schedule import new_schedule, save_schedule
from inturn._stores import borrowed, open_store
from tests.api.conftest import WAIT, working
from tests.support import operations
from tests.support.databases import connect, query, scratch_database
from tests.support.rig import Rig
from tests.support.servers import MySQLServer

pytestmark = pytest.mark.databases("mysql")

KIB, MIB = 1024, 1024 * 1024
QUOTES = '"' * (MIB // 2 - 1)  # As JSON this is the largest result, and it doubles twice more.
UNLOGGED = "unlogged"


@pytest.fixture(scope="module")
def server():
    with MySQLServer(max_allowed_packet="4M", log_bin="log", binlog_ignore_db=UNLOGGED) as server:
        yield server


@pytest.fixture
def url(server):
    with scratch_database(server.admin_url) as url:
        yield url


@pytest.fixture
def app(url):
    with closing(inturn.App(url)) as app:
        app.migrate()
        yield app


@contextmanager
def setting(server, **values):
    """New connections get these settings."""
    with closing(connect(server.admin_url)) as admin, admin.cursor() as cursor:
        cursor.execute("SELECT " + ", ".join(f"@@GLOBAL.{name}" for name in values))
        before = cursor.fetchone()
        change = "SET " + ", ".join(f"GLOBAL {name} = %s" for name in values)
        cursor.execute(change, list(values.values()))
        try:
            yield
        finally:
            cursor.execute(change, before)


def stored(url):
    rows = query(url, "SELECT id, envelope FROM inturn_jobs ORDER BY id")
    return [(job_id, json.loads(envelope)["payload"]["text"]) for job_id, envelope in rows]


def echo_on(app):
    @app.job("echo")
    def echo(text: str) -> str:
        return text

    return echo


def test_a_failure_job_leaves_out_a_payload_that_might_not_fit_the_packet(server, url):
    with setting(server, max_allowed_packet=64 * KIB), closing(Rig(url)) as rig:
        rig.declare("a", "{missing}", failure_job="b")
        payloads = [{"text": '"' * 15_000}] * 3 + [{"text": "x" * 60_000}]
        for payload in payloads:
            rig.enqueue("a", payload=payload)
        rig.node().round()
        made = rig.rows("SELECT envelope FROM inturn_jobs WHERE id > 4 ORDER BY id")
    assert [json.loads(text)["payload"]["payload"] for (text,) in made] == [*payloads[:3], None]


def test_a_schedule_whose_job_cannot_fit_the_packet_holds_up_no_other(server, url, caplog):
    with closing(Rig(url)) as rig:
        for name, size in ("large", 70_000), ("small", 1):
            payload = {"text": "x" * size}
            declared = Schedule(name, every_ms=1000, payload=json.dumps(payload))
            operations.set_schedules(rig.store, {name: declared})
            keyed = new_schedule("keyed", name, Timing(every_ms=1000), {"payload": payload})
            save_schedule(rig.store, keyed)
        # This one could be stored with the small packet, but its envelope is a little longer.
        job = {"payload": {"text": "x" * (64 * KIB - 30)}}
        save_schedule(rig.store, new_schedule("keyed", "near", Timing(every_ms=1000), job))
        rig.advance(2)
    with setting(server, max_allowed_packet=64 * KIB), closing(Rig(url)) as rig:
        enqueue_due(rig.store)
    assert [text for _, text in stored(url)] == ["x", "x"]
    errors = dict(query(url, "SELECT schedule_key, error FROM inturn_keyed_schedules"))
    assert errors["large"] and errors["small"] is None
    assert "max_allowed_packet is 65,536" in errors["near"]
    assert "The schedule of 'large' cannot tick: The job's envelope has 70," in caplog.text


def test_the_largest_results_of_quotes_are_stored(app):
    quote = app.job("quote")(lambda: QUOTES)
    jobs = [quote.enqueue() for _ in range(3)]
    with working(app):
        assert [job.result(WAIT) == QUOTES for job in jobs] == [True] * 3


@pytest.mark.parametrize("borrows", [False, True])
@pytest.mark.parametrize("size", [300, 500_000])
def test_a_bulk_enqueue_of_quotes_is_stored_in_order(app, url, size, borrows):
    texts = [f"{n}" + '"' * size for n in range(3 * MIB // size)]
    with closing(connect(url)) as db:
        echo = echo_on(app).using(connection=db) if borrows else echo_on(app)
        jobs = echo.enqueue_many([{"text": text} for text in texts])
        db.commit()
    assert stored(url) == [(job.id, text) for job, text in zip(jobs, texts, strict=True)]


@pytest.mark.parametrize("borrows", [False, True])
def test_an_enqueue_in_several_statements_stores_all_or_nothing(server, url, borrows):
    with setting(server, max_allowed_packet=64 * KIB), closing(inturn.App(url)) as app:
        app.migrate()
        query(url, "ALTER TABLE inturn_jobs ADD CHECK (envelope NOT LIKE '%refused%')")
        with closing(connect(url, autocommit=True)) as db:
            echo = echo_on(app).using(connection=db) if borrows else echo_on(app)
            fitting = [{"text": "x" * 40_000}] * 3
            with pytest.raises(Exception, match=r"(?i)constraint"):
                echo.enqueue_many([*fitting, {"text": "refused"}])
            with pytest.raises(inturn.InvalidJob, match="max_allowed_packet is 65,536"):
                echo.enqueue_many([*fitting, {"text": "x" * 70_000}])
    assert stored(url) == []


@pytest.mark.parametrize("seed", range(3))
def test_texts_of_any_size_near_the_packet_come_back_unchanged(server, url, seed):
    rng = Random(seed)
    alphabets = ["x", "'", '"\\', "é🙂", "?%s;\n", "x'\"\\é🙂?%"]
    texts = []
    for alphabet in rng.choices(alphabets, k=30):
        sample = "".join(rng.choices(alphabet, k=100))
        # The text is escaped twice in the batch that holds it, which must be within the packet.
        most = 63 * KIB // len(json.dumps(json.dumps(sample, ensure_ascii=False)).encode())
        texts.append(sample * rng.choice([1, most // 2, rng.randrange(most), most]))
    with setting(server, max_allowed_packet=64 * KIB), closing(inturn.App(url)) as app:
        app.migrate()
        jobs = echo_on(app).enqueue_many([{"text": text} for text in texts])
        with working(app):
            assert [job.result(WAIT) for job in jobs] == texts


@pytest.mark.parametrize("part", ["result", "objects"])
def test_a_job_that_cannot_fit_fails_alone_and_names_the_setting(server, url, part):
    with setting(server, max_allowed_packet=64 * KIB), closing(inturn.App(url)) as app:
        app.migrate()
        repeat = app.job("repeat", objects=["line"])(lambda times: "x" * times)
        first = repeat.enqueue(1)
        if part == "result":
            too_large = repeat.enqueue(70_000)
        else:
            too_large = repeat.using(objects=[f"{n}" + '"' * 2000 for n in range(10)]).enqueue(1)
        last = repeat.enqueue(2)
        with working(app):
            assert (first.result(WAIT), last.result(WAIT)) == ("x", "xx")
            with pytest.raises(inturn.JobFailed, match="max_allowed_packet is 65,536"):
                too_large.result(WAIT)


def test_a_handlers_own_connection_takes_what_fits_and_refuses_the_rest(server, url):
    with setting(server, max_allowed_packet=64 * KIB), closing(inturn.App(url)) as app:
        app.migrate()

        @app.job("complete", max_attempts=1)
        def complete(text: str, times: int) -> None:
            with closing(connect(url)) as db:
                inturn.current_job().complete(db, text * times)
                db.commit()

        text = "'" * 60_000
        with closing(connect(url, autocommit=True)) as db:
            fits, too_large = (complete.using(connection=db).enqueue(text, n) for n in (1, 2))
        with working(app):
            assert fits.result(WAIT) == text
            with pytest.raises(inturn.JobFailed, match="max_allowed_packet is 65,536"):
                too_large.result(WAIT)


def test_ids_are_right_if_their_distance_changes_after_the_insert(server, rig, url):
    """Galera changes it in every session when a node joins or leaves."""

    class Shrinking(pymysql.cursors.Cursor):
        def execute(self, statement, parameters=None):
            changed = super().execute(statement, parameters)
            if statement.startswith("INSERT") and server.is_mariadb:
                self.connection.query("SET SESSION auto_increment_increment = 2")
            return changed

    with closing(connect(url, autocommit=True)) as db:
        db.query("SET SESSION auto_increment_increment = 3")
        db.cursor = lambda *_: Shrinking(db)
        ids = borrowed.insert(rig.store, db, [[b"{}"] * 3])
    assert ids == [job_id for (job_id,) in query(url, "SELECT id FROM inturn_jobs ORDER BY id")]
    assert ids == [1, 4, 7]


def test_jobs_run_under_the_guards_against_careless_people(server, url):
    guards = {"sql_safe_updates": 1, "sql_select_limit": 1, "max_join_size": 1}
    with setting(server, **guards), closing(Rig(url)) as rig:
        rig.declare("a")
        node = rig.node()
        stream = node.open("a")
        ids = [rig.enqueue("a", "shared", f"own:{n}", dedupe_key=f"{n}") for n in range(3)]
        node.round()
        for _ in ids:
            [job] = stream.take()
            node.complete(job)
        assert rig.states(*ids) == ["completed"] * 3


def test_the_applications_connection_migrates_and_completes_under_safe_updates(server, url):
    with setting(server, sql_safe_updates=1), closing(inturn.App(url)) as app:
        with closing(connect(url, autocommit=True)) as db, closing(open_store(url)) as store:
            borrowed.run(store, db, borrowed.creation_steps(store))

        @app.job("complete", max_attempts=1)
        def complete() -> None:
            with closing(connect(url)) as db:
                inturn.current_job().complete(db, "done")
                db.commit()

        with working(app):
            assert complete.enqueue().result(WAIT) == "done"


def test_a_log_of_statements_is_refused_at_the_start(server, app, url, processes, tmp_path):
    (tmp_path / "jobs.py").write_text("import inturn\napp = inturn.App()\napp.job('a')(lambda: 1)")
    with setting(server, binlog_format="STATEMENT"):
        command = "-m", "inturn", "worker", "jobs:app"
        worker = processes.python(*command, cwd=tmp_path, env={"INTURN_DATABASE": url})
        assert worker.wait(WAIT) != 0
    assert "binlog_format = STATEMENT" in worker.log and "ROW or MIXED" in worker.log
    assert "Worker ready" not in worker.log and "Traceback" not in worker.log


def test_a_first_migration_names_a_log_of_statements_too(server, url):
    refused = pytest.raises(inturn.Error, match=r"binlog_format = STATEMENT.*ROW or MIXED")
    with setting(server, binlog_format="STATEMENT"), closing(inturn.App(url)) as app, refused:
        app.migrate()
    with closing(inturn.App(url)) as app:
        app.migrate()
        assert echo_on(app).enqueue("text").state() == "new"


@pytest.mark.parametrize(("name", "binlog_format"), [("mixed", "MIXED"), (UNLOGGED, "STATEMENT")])
def test_a_log_that_lets_inturn_write_is_accepted(server, name, binlog_format):
    query(server.admin_url, f"CREATE DATABASE {name}")
    url = urlsplit(server.admin_url)._replace(path=f"/{name}").geturl()
    with setting(server, binlog_format=binlog_format), closing(inturn.App(url)) as app:
        app.migrate()
        job = echo_on(app).enqueue("text")
        with working(app):
            assert job.result(WAIT) == "text"
    assert stored(url) == [(job.id, "text")]
