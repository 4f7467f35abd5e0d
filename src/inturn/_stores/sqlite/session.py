"""Sessions on an SQLite file."""

import re
import sqlite3
import time
from collections.abc import Sequence
from typing import Any

import msgspec

from inturn._core.errors import (
    DatabaseBusy,
    DatabaseError,
    DatabaseUnavailable,
    DatabaseUnwritable,
    SchemaError,
)
from inturn._stores.session import Later, Rows, Session
from inturn._stores.sqlite.sql import SqliteSql
from inturn._stores.urls import Address

_SQL = SqliteSql()
_UNWRITABLE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY)
_BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


class SqliteSession(Session):
    sql = _SQL

    def __init__(self, address: Address, timeout_s: float) -> None:
        self._address, self._timeout_s = address, timeout_s
        if sqlite3.sqlite_version_info < (3, 35):
            raise DatabaseError(f"inturn needs SQLite 3.35 or later, not {sqlite3.sqlite_version}.")
        try:
            # `execute` does the waiting instead of SQLite's busy handler, whose pauses grow to
            # 100 ms, so that a busy node would starve the producers.
            self.connection = sqlite3.connect(
                address.database, timeout=0, isolation_level=None, check_same_thread=False
            )
        except sqlite3.Error as error:
            raise self._translate(error) from None
        self.connection.create_function("inturn_matches", 2, _matches, deterministic=True)
        try:
            self.execute("PRAGMA journal_mode = WAL")
            self.execute("PRAGMA synchronous = FULL")
            self.execute("PRAGMA fullfsync = ON")  # Without this, macOS does not flush to the disk.
            self.execute("PRAGMA cache_size = -16384")
        except DatabaseError:
            self.close()
            raise

    def execute(self, statement: str, parameters: Sequence[Any] = ()) -> sqlite3.Cursor:
        """Run a statement, waiting for the write lock if it needs that."""
        started = None
        while True:
            try:
                return self.connection.execute(statement, parameters)
            except sqlite3.Error as error:
                started = started or time.monotonic()
                waited = time.monotonic() - started
                if _code(error) not in _BUSY or waited > self._timeout_s:
                    raise self._translate(error) from None
                time.sleep(0.0002 if waited < 0.25 else 0.002)

    def query(self, statement: str, *parameters: object) -> Later[Rows]:
        bound = [msgspec.json.encode(p).decode() if type(p) is list else p for p in parameters]
        try:
            rows = self.execute(statement, bound).fetchall()
        except sqlite3.Error as error:
            raise self._translate(error) from None
        return lambda: rows

    def write(self, statement: str, rows: Sequence[Any]) -> None:
        if rows:
            try:
                self.connection.executemany(
                    statement, rows if type(rows[0]) is tuple else zip(rows)
                )
            except sqlite3.Error as error:
                raise self._translate(error) from None

    def begin(self) -> None:
        self.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self.execute("COMMIT")

    def rollback(self) -> None:
        if self.connection.in_transaction:
            self.execute("ROLLBACK")

    def close(self) -> None:
        self.connection.close()

    def _translate(self, error: sqlite3.Error) -> DatabaseError:
        where = self._address.database
        if _code(error) in _BUSY:
            return DatabaseBusy(
                f"Another connection has held the write lock of {where} for "
                f"{self._timeout_s:g} s. SQLite has one writer at a time: keep transactions short."
            )
        if _code(error) in _UNWRITABLE:
            return DatabaseUnwritable(f"Cannot use {where}: {error}.")
        if _code(error) == sqlite3.SQLITE_CANTOPEN:
            return DatabaseUnavailable(f"Cannot use {where}: {error}.")
        if str(error).startswith("no such table: inturn_"):
            return SchemaError(f"{where} has no inturn tables. Run `inturn migrate`.")
        return DatabaseError(f"Cannot use {where}: {error}.")


def _matches(text: bytes, pattern: bytes) -> bool:
    """SQLite has no regular expressions of its own."""
    return re.search(pattern, text) is not None


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
