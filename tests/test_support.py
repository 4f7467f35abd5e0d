"""The fault tests mean something only if the servers and the proxy do what they claim."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from inturn._stores import tables
from tests.support.databases import connect, query
from tests.support.reused_databases import ReusedDatabases
from tests.support.rig import Rig
from tests.support.servers import PgBouncer, PostgresStandby

CONNECTION_LOST = "(?i)connect"


def create_table(url):
    query(url, "CREATE TABLE numbers (n INT)")
    query(url, "INSERT INTO numbers VALUES (?)", [1])


def numbers(url):
    return [n for (n,) in query(url, "SELECT n FROM numbers ORDER BY n")]


def test_database_takes_writes(url):
    create_table(url)
    assert numbers(url) == [1]


def test_killed_server_drops_its_sessions_and_keeps_its_commits(own_server):
    create_table(own_server.url)
    with closing(connect(own_server.url)) as connection:
        own_server.kill()
        with pytest.raises(connection.OperationalError):
            connection.cursor().execute("SELECT 1")
    own_server.start()
    assert numbers(own_server.url) == [1]


@pytest.mark.databases("postgresql")
def test_failover_url_follows_a_promotion(own_server):
    with PostgresStandby(own_server) as standby:
        create_table(standby.failover_url)
        own_server.kill()
        standby.promote()
        query(standby.failover_url, "INSERT INTO numbers VALUES (2)")
        assert numbers(standby.url) == [1, 2]


@pytest.mark.databases("postgresql")
def test_pgbouncer_shares_a_session_between_clients(url):
    with (
        PgBouncer(url, pool_size=1) as pool,
        connect(pool.url, autocommit=True) as first,
        connect(pool.url, autocommit=True) as second,
    ):
        session = "SELECT pg_backend_pid()"
        assert first.execute(session).fetchall() == second.execute(session).fetchall()


@pytest.mark.parametrize(("forward", "expected"), [(True, [1, 2, 3]), (False, [1, 2])])
def test_proxy_cuts_at_commit(url, proxy, forward, expected):
    create_table(url)
    with closing(connect(proxy.url)) as connection:
        was_cut = proxy.cut_at_commit(forward=forward, skip=1)
        connection.cursor().execute("INSERT INTO numbers VALUES (2)")
        connection.commit()
        connection.cursor().execute("INSERT INTO numbers VALUES (3)")
        with pytest.raises(connection.OperationalError, match=CONNECTION_LOST):
            connection.commit()
    assert was_cut.is_set()
    assert numbers(url) == expected


@pytest.mark.databases("postgresql")
def test_proxy_sees_a_prepared_commit(proxy):
    with closing(connect(proxy.url, autocommit=True)) as connection:
        proxy.cut_at_commit(forward=False, skip=1)
        connection.execute("COMMIT", prepare=True)
        with pytest.raises(connection.OperationalError, match=CONNECTION_LOST):
            connection.execute("COMMIT", prepare=True)


def test_proxy_cuts_open_connections_only(proxy):
    with closing(connect(proxy.url)) as connection:
        proxy.cut()
        with pytest.raises(connection.OperationalError):
            connection.cursor().execute("SELECT 1")
    assert query(proxy.url, "SELECT 1") == [(1,)]


def test_proxy_is_silent_until_restored(proxy):
    proxy.blackhole()
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(query, proxy.url, "SELECT 1")
        with pytest.raises(TimeoutError):
            answer.result(timeout=0.3)
        proxy.restore()
        assert answer.result(timeout=10) == [(1,)]


def test_proxy_adds_latency(proxy):
    with closing(connect(proxy.url, autocommit=True)) as connection:
        proxy.latency_s = 0.1
        start = time.monotonic()
        connection.cursor().execute("SELECT 1")
        assert time.monotonic() - start >= 0.1


@pytest.mark.databases("postgresql", "mysql")
def test_a_reused_database_is_as_new_or_is_replaced(url, kind):
    def contents(database):
        names = (*tables.EMPTIED, *tables.KEPT)
        return [query(database, f"SELECT * FROM {name}") for name in names]

    with closing(ReusedDatabases()) as databases:
        with databases.lend(url) as first, closing(Rig(first)) as rig:
            as_new = contents(first)
            rig.declare("t")
            assert [rig.enqueue("t", "a") for _ in range(2)] == [1, 2]
            rig.node().round()
            rig.advance(5)
            left_open = connect(first)
            left_open.cursor().execute("DELETE FROM inturn_locks")
        with closing(left_open), databases.lend(url) as second, closing(Rig(second)) as rig:
            assert (second, contents(second)) == (first, as_new)
            assert rig.enqueue("t") == 1

        used = {first}
        for change in (
            "DROP INDEX inturn_jobs_timers" + " ON inturn_jobs" * (kind == "mysql"),
            "ALTER TABLE inturn_jobs ADD CHECK (created_at < 0)",
            "CREATE TABLE other (n INTEGER)",
        ):
            with databases.lend(url) as changed:
                query(changed, change)
            with databases.lend(url) as fresh:
                assert fresh not in used
                used.add(fresh)
