"""Plain connections and scratch databases, on any server that a URL names."""

import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

KINDS = ("sqlite", "postgresql", "mysql")
_ALIASES = {"postgres": "postgresql", "mariadb": "mysql"}


def kind_of(url: str) -> str:
    scheme = url.partition(":")[0].partition("+")[0]
    return _ALIASES.get(scheme, scheme)


def connect(url: str, *, autocommit: bool = False) -> Any:
    """A DB-API connection from sqlite3, psycopg or PyMySQL."""
    match kind_of(url):
        case "sqlite":
            return sqlite3.connect(
                url.partition(":///")[2],
                timeout=30,
                isolation_level=None if autocommit else "IMMEDIATE",
                check_same_thread=False,
            )
        case "postgresql":
            import psycopg

            return psycopg.connect(url, autocommit=autocommit, connect_timeout=10)
        case "mysql":
            import pymysql

            # Otherwise PyMySQL loads the system's root certificates for each connection.
            return pymysql.connect(**mysql_arguments(url), autocommit=autocommit, ssl_disabled=True)
    raise ValueError(f"Not a URL of {', '.join(KINDS)}: {url}")


def mysql_arguments(url: str) -> dict[str, Any]:
    """Keyword arguments for the `connect` of PyMySQL or mysqlclient."""
    parts = urlsplit(url)
    arguments = {
        "host": parts.hostname,
        "port": parts.port or 3306,
        "user": unquote(parts.username or "root"),
        "password": unquote(parts.password or ""),
        "database": parts.path.lstrip("/"),
        "charset": "utf8mb4",
    }
    return {name: value for name, value in arguments.items() if value}


def placeholder(url: str) -> str:
    return "?" if kind_of(url) == "sqlite" else "%s"


def query(url: str, sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
    """Run and commit one statement on a new connection. Parameters are `?` on every kind."""
    with closing(connect(url, autocommit=True)) as connection:
        cursor = connection.cursor()
        if parameters:
            cursor.execute(sql.replace("?", placeholder(url)), parameters)
        else:
            cursor.execute(sql)
        return list(cursor.fetchall()) if cursor.description else []


def with_port(url: str, port: int) -> str:
    """The same user and database, at another port on loopback."""
    parts = urlsplit(url)
    user, at, _ = parts.netloc.rpartition("@")
    return parts._replace(netloc=f"{user}{at}127.0.0.1:{port}").geturl()


def create_database(server_url: str) -> str:
    """Create an empty database with a random name, and return its URL."""
    name = f"inturn_test_{secrets.token_hex(6)}"
    query(server_url, f"CREATE DATABASE {name}")
    return urlsplit(server_url)._replace(path=f"/{name}").geturl()


def process_list(connection: Any) -> str:
    """MySQL's older table cannot be read while any session runs a statement with an emoji."""
    is_mariadb = "MariaDB" in connection.get_server_info()
    return f"{'information' if is_mariadb else 'performance'}_schema.processlist"


def end_sessions(connection: Any, url: str) -> None:
    """End every other session that uses the database."""
    name, cursor = urlsplit(url).path.lstrip("/"), connection.cursor()
    if kind_of(url) == "postgresql":
        others = "datname = %s AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
        cursor.execute(
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}", [name]
        )
        return
    import pymysql

    others = "db = %s AND id <> CONNECTION_ID()"
    cursor.execute(f"SELECT id FROM {process_list(connection)} WHERE {others}", [name])
    for (session,) in cursor.fetchall():
        with suppress(pymysql.MySQLError):  # it has ended by itself
            cursor.execute(f"KILL {session}")


def drop_database(server_url: str, url: str) -> None:
    """Drop a database, ending the sessions that still use it."""
    name = urlsplit(url).path.lstrip("/")
    if kind_of(url) == "postgresql":
        query(server_url, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        return
    with connect(server_url, autocommit=True) as connection, connection.cursor() as cursor:
        end_sessions(connection, url)
        cursor.execute("SET SESSION lock_wait_timeout = 30")
        cursor.execute(f"DROP DATABASE IF EXISTS {name}")


@contextmanager
def scratch_database(server_url: str) -> Iterator[str]:
    url = create_database(server_url)
    try:
        yield url
    finally:
        drop_database(server_url, url)
