"""Sessions on MySQL or MariaDB. Queued statements travel together, as one multi-statement query."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import msgspec
import pymysql

from inturn._core.errors import (
    AccessDenied,
    ConfigurationError,
    DatabaseBusy,
    DatabaseError,
    DatabaseUnavailable,
    DatabaseUnwritable,
    Error,
    SchemaError,
)
from inturn._stores.mysql import inserts, packets
from inturn._stores.mysql.connection import connect
from inturn._stores.mysql.sql import MysqlSql
from inturn._stores.session import (
    IDLE_TRANSACTION_S,
    LOCK_TIMEOUT_S,
    Later,
    Rows,
    Session,
)
from inturn._stores.urls import Address

LONGEST_JOINED = 2**23  # `group_concat` cuts its text at this, or at max_allowed_packet.
_SQL = MysqlSql()
_unpack = msgspec.json.Decoder(Rows).decode
_BUSY = (1205, 1213)  # These are the codes of a lock wait timeout and of a deadlock.
_CANNOT_LOG = 1665  # The binary log takes only statements, and InnoDB needs it to take rows.
_DENIED = (1142, 1143)  # The user lacks a privilege on a table, or on a column.
# With these codes the server lacks disk or memory, its storage has failed, or it is read-only.
_UNWRITABLE = (3, 1021, 1026, 1030, 1037, 1038, 1041, 1114, 1290, 1792, 1836)
# With these it has too many connections, is stopping or is cut off from its Galera cluster, or it
# has dropped the connection or cannot say how a commit ended.
_UNAVAILABLE = (1040, 1047, 1053, 1180, 1927, 4031)
# The last three undo the settings with which a server guards against careless people.
_CONFIGURE = f"""
    SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION',
        innodb_lock_wait_timeout = {LOCK_TIMEOUT_S}, net_write_timeout = {IDLE_TRANSACTION_S},
        net_read_timeout = {IDLE_TRANSACTION_S},
        sql_safe_updates = 0, sql_big_selects = 1, sql_select_limit = {2**64 - 1}
"""
# Unlike a SELECT, this leaves out a variable that the server does not have.
_READ_SETTINGS = """
    SHOW SESSION VARIABLES WHERE variable_name IN
        ('max_allowed_packet', 'log_bin', 'sql_log_bin', 'binlog_format', 'wsrep_on')
"""
# This writes nothing, but the server first decides whether it could log the statement.
_TRY_TO_WRITE = "INSERT INTO inturn_jobs (envelope) SELECT '' FROM DUAL WHERE false"
# Older servers leave a string's escapes in place (MDEV-27412) or refuse a null (MySQL bug 99557).
_TRY_JSON_TABLE = """
    SELECT * FROM JSON_TABLE(?, '$' COLUMNS (t TEXT PATH '$[0]', n BIGINT PATH '$[1]')) b
"""


class MysqlSession(Session):
    sql = _SQL

    def __init__(self, address: Address, timeout_s: float) -> None:
        self._address = address
        self.packet = packets.SURE_BYTES  # This becomes the server's max_allowed_packet.
        self.in_transaction = False
        self._queued: list[tuple[str, list[Rows]]] = []
        self._queued_bytes = 0
        self._used_at = time.monotonic()
        self._connection = connect(address, timeout_s)
        self._cursor = self._connection.cursor()
        try:
            self._configure()
        except BaseException:
            self.close()
            raise

    def query(self, statement: str, *parameters: object) -> Later[Rows]:
        answers = [self._queue(part) for part in packets.fitted(statement, parameters, self.packet)]

        def result() -> Rows:
            if not answers[-1]:
                self._exchange()
            if len(answers) == 1:
                return answers[0][0]
            return [row for answer in answers for row in answer[0]]

        return result

    def many_rows(self, statement: str, columns: int, *parameters: object) -> Rows:
        """The server packs them into one JSON text, because PyMySQL is slow to read each row."""
        names = ", ".join(f"c{n}" for n in range(columns))
        packed = f"""
            WITH answer ({names}) AS ({statement})
            SELECT count(*), group_concat(json_array({names})) FROM answer
        """
        self.allow_long_joins()
        parts = self.rows(packed, *parameters)
        with suppress(msgspec.DecodeError):
            rows = [row for _, text in parts for row in _unpack(f"[{text or ''}]")]
            if len(rows) == sum(count for count, _ in parts):
                return rows
        return self.rows(statement, *parameters)  # The text was cut short.

    def allow_long_joins(self) -> None:
        self.query(f"SET SESSION group_concat_max_len = {LONGEST_JOINED}")

    def require_room(self, envelope: bytes) -> None:
        inserts.require_room(envelope, self.packet)

    def write_group(self, statement: str, rows: Sequence[object], *values: object) -> None:
        super().write_group(statement, list(rows), *values)

    def begin(self) -> None:
        # MySQL has no timeout for an idle transaction, only one for an idle session.
        self.query(f"SET SESSION wait_timeout = {IDLE_TRANSACTION_S}")
        self.query("BEGIN")
        self.in_transaction = True

    def commit(self) -> None:
        self._end("COMMIT")

    def rollback(self) -> None:
        self._end("ROLLBACK")

    def close(self) -> None:
        with suppress(pymysql.MySQLError):
            self._connection.close()

    def usable(self) -> bool:
        try:
            return time.monotonic() - self._used_at < 0.5 or bool(self.rows("SELECT 1"))
        except DatabaseError:
            return False

    def _configure(self) -> None:
        self.query(_CONFIGURE)
        self.query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        settings: dict[str, str] = dict(self.rows(_READ_SETTINGS))
        self.packet = int(settings["max_allowed_packet"])
        if settings.get("wsrep_on") == "ON":
            self._catch_up()
        logs = settings["log_bin"] == settings["sql_log_bin"] == "ON"
        if logs and settings.get("binlog_format") == "STATEMENT":
            # A filter may keep this database out of the binary log, so only a write can tell. If
            # there is no table to try it on, the migration's first write gives the same error.
            self._try(_TRY_TO_WRITE)
        if not self._reads_batches():
            raise ConfigurationError(
                f"The server at {self._address} is too old: its JSON_TABLE would corrupt jobs. "
                "inturn needs MySQL 8.0.21, or MariaDB 10.6.20, 10.11.10 or 11.4.4, or a later "
                "release."
            )

    def _catch_up(self) -> None:
        """Wait until this Galera node has applied all that an earlier writer committed."""
        self.query("SET SESSION wsrep_sync_wait = 1")
        self.query("BEGIN")
        self.query("ROLLBACK")
        self.rows("SET SESSION wsrep_sync_wait = DEFAULT")

    def _reads_batches(self) -> bool:
        return self._try(_TRY_JSON_TABLE, ['"', None]) == [('"', None)]

    def _try(self, statement: str, *parameters: object) -> Rows | None:
        try:
            return self.rows(statement, *parameters)
        except DatabaseUnavailable:
            raise
        except DatabaseError:
            return None

    def _end(self, statement: str) -> None:
        self.in_transaction = False
        self.query(statement)
        self.rows("SET SESSION wait_timeout = DEFAULT")

    def _queue(self, statement: packets.Statement) -> list[Rows]:
        """Returns a list, to which the statement's answer is added when it comes."""
        text = statement.text
        if statement.parameters:
            text = self._cursor.mogrify(_with_percent_s(text), statement.parameters)
        size = len(text if text.isascii() else text.encode()) + len(";")
        if self._queued_bytes + size > packets.batch_room(self.packet):
            self._exchange()
        answer: list[Rows] = []
        self._queued.append((text, answer))
        self._queued_bytes += size
        return answer

    def _exchange(self) -> None:
        queued, self._queued, self._queued_bytes = self._queued, [], 0
        try:
            for n, (_, answer) in enumerate(queued):
                if n:
                    self._cursor.nextset()
                else:
                    self._cursor.execute(";".join(statement for statement, _ in queued))
                answer.append(list(self._cursor.fetchall()))
        except (pymysql.MySQLError, OSError) as error:
            raise self._translate(error) from None
        self._used_at = time.monotonic()

    def _translate(self, error: Exception) -> Error:
        code = error.args[0] if error.args and isinstance(error.args[0], int) else 0
        text = " ".join(str(error.args[-1] if error.args else "").split()) or "it is closed"
        if code in _BUSY:
            return DatabaseBusy(f"{self._address} says: {text}")
        if code in _UNWRITABLE:
            return DatabaseUnwritable(f"{self._address} says: {text}")
        if code < 1000 or 2000 <= code < 3000:
            return DatabaseUnavailable(f"Lost the connection to {self._address}: {text}")
        if code in _UNAVAILABLE:
            return DatabaseUnavailable(f"{self._address} says: {text}")
        if code == _CANNOT_LOG:
            return ConfigurationError(
                f"The server at {self._address} has binlog_format = STATEMENT, with which InnoDB "
                "refuses to write at READ COMMITTED, the isolation level that inturn needs. "
                "Set binlog_format to ROW or MIXED on the server."
            )
        if code == 1146:
            return SchemaError(f"{self._address} says: {text}. Run `inturn migrate`.")
        return (AccessDenied if code in _DENIED else DatabaseError)(f"{self._address} says: {text}")


@lru_cache(maxsize=256)
def _with_percent_s(statement: str) -> str:
    return statement.replace("%", "%%").replace("?", "%s")
