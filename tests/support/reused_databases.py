"""Migrated databases that serve one test after another.

On a server, creating, migrating and dropping a database costs more than most tests of rounds do.
So after a test the tables that it wrote are truncated, which gives them new files and new counters
of ids. A database whose schema or settings the test has changed is dropped instead.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from inturn._stores import open_store
from tests.support.databases import (
    connect,
    create_database,
    drop_database,
    end_sessions,
    kind_of,
)


class Statements(NamedTuple):
    prepare: str
    schema: tuple[str, ...]  # Their answers change with anything that truncating would not undo.
    tables: str  # -> each table, and whether it is known to have been written
    truncate: str


_OWN = "16384"  # PostgreSQL gives lower ids only to what it comes with.
_POSTGRESQL = Statements(
    prepare="SET lock_timeout = '30s'",
    schema=(
        f"""
        SELECT oid, concat(relname, reloptions, relacl, pg_stat_get_analyze_count(oid),
                           pg_stat_get_autoanalyze_count(oid))
        FROM pg_class WHERE oid >= {_OWN}
        UNION ALL SELECT attrelid, xmin::text FROM pg_attribute WHERE attrelid >= {_OWN}
        UNION ALL SELECT oid, xmin::text FROM pg_constraint WHERE oid >= {_OWN}
        UNION ALL SELECT oid, xmin::text FROM pg_trigger
        UNION ALL SELECT oid, xmin::text FROM pg_proc WHERE oid >= {_OWN}
        UNION ALL SELECT oid, xmin::text FROM pg_namespace
        UNION ALL SELECT d.oid, concat(d.xmin, s.xmin)
        FROM pg_database d LEFT JOIN pg_db_role_setting s ON s.setdatabase = d.oid
        WHERE d.datname = current_database()
        """,
    ),
    tables=f"""
        SELECT relname, pg_relation_size(t.oid) > 0 OR t.oid IN (
            SELECT refobjid FROM pg_sequence JOIN pg_depend ON objid = seqrelid
            WHERE pg_sequence_last_value(seqrelid) IS NOT NULL
        )
        FROM pg_class t WHERE oid >= {_OWN} AND relkind = 'r'
    """,
    truncate="TRUNCATE {} RESTART IDENTITY",
)
_HERE = "table_schema = DATABASE()"
_MYSQL = Statements(
    prepare="SET lock_wait_timeout = 30 /*!80000 , information_schema_stats_expiry = 0 */",
    schema=(
        f"""
        SELECT table_name, column_name, column_type, column_default
        FROM information_schema.columns WHERE {_HERE}
        """,
        f"""
        SELECT table_name, index_name, column_name
        FROM information_schema.statistics WHERE {_HERE}
        """,
        f"""
        SELECT table_name, constraint_name
        FROM information_schema.table_constraints WHERE {_HERE}
        """,
        "SHOW TRIGGERS",
        "SELECT routine_name FROM information_schema.routines WHERE routine_schema = DATABASE()",
    ),
    tables=f"""
        SELECT table_name, update_time IS NOT NULL OR auto_increment > 1
        FROM information_schema.tables WHERE {_HERE}
    """,
    truncate="TRUNCATE {}",
)


class Reused:
    def __init__(self, server_url: str) -> None:
        self._server_url, self.url = server_url, create_database(server_url)
        self._sql = _POSTGRESQL if kind_of(server_url) == "postgresql" else _MYSQL
        with closing(open_store(self.url)) as store:
            store.migrate()
        with closing(connect(self.url, autocommit=True)) as connection:
            self._schema = self._read_schema(connection)
            self._rows = {
                table: _rows(connection, f"SELECT * FROM {table}")
                for table in self._written(connection)
            }

    def reset(self) -> bool:
        """Returns False if it cannot be made as it was."""
        with closing(connect(self.url, autocommit=True)) as connection:
            end_sessions(connection, self.url)
            if self._read_schema(connection) != self._schema:
                return False
            cursor = connection.cursor()
            for table in self._written(connection):
                cursor.execute(self._sql.truncate.format(table))
                for row in self._rows.get(table, ()):
                    cursor.execute(
                        f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(row))})", row
                    )
        return True

    def drop(self) -> None:
        drop_database(self._server_url, self.url)

    def _written(self, connection: Any) -> set[str]:
        tables = dict(_rows(connection, self._sql.tables))
        if kind_of(self.url) == "mysql":  # It forgets `update_time` when its cache is full.
            looks = (f"(SELECT '{table}', 1 FROM {table} LIMIT 1)" for table in tables)
            tables.update(_rows(connection, " UNION ALL ".join(looks)))
        return {table for table, is_written in tables.items() if is_written}

    def _read_schema(self, connection: Any) -> list[list[str]]:
        connection.cursor().execute(self._sql.prepare)
        return [sorted(map(repr, _rows(connection, each))) for each in self._sql.schema]


class ReusedDatabases:
    """It keeps one for each server."""

    def __init__(self) -> None:
        self._idle: dict[str, Reused] = {}

    @contextmanager
    def lend(self, server_url: str) -> Iterator[str]:
        database, is_clean = self._idle.pop(server_url, None) or Reused(server_url), False
        try:
            yield database.url
            is_clean = database.reset()
        finally:
            if is_clean:
                self._idle[server_url] = database
            else:
                database.drop()

    def close(self) -> None:
        while self._idle:
            self._idle.popitem()[1].drop()


def _rows(connection: Any, statement: str) -> list[tuple[Any, ...]]:
    cursor = connection.cursor()
    cursor.execute(statement)
    return list(cursor.fetchall())
