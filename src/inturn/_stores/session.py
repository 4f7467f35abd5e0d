"""A connection as the rest of inturn uses it, and the timeouts that every store keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from inturn._stores.sql import Sql

T = TypeVar("T")
# Calling this waits for the answer, and for those of all earlier statements.
Later = Callable[[], T]
Rows = list[tuple[Any, ...]]

CONNECT_TIMEOUT_S = 5
SILENCE_TIMEOUT_S = 15  # A server that says nothing for this long counts as gone.
IDLE_TRANSACTION_S = 5  # The server ends the transaction of a node that is silent for this long.
LOCK_TIMEOUT_S = 8


class Session(ABC):
    """One connection, for one thread at a time, in autocommit unless `begin` was called.

    Statements are queued and sent together when a result is needed. Their placeholders are `?`.
    A list of values, or of tuples, is one parameter: a batch. Errors are `DatabaseError`s.
    """

    sql: Sql

    @abstractmethod
    def query(self, statement: str, *parameters: object) -> Later[Rows]: ...

    def send_now(self) -> None:  # noqa: B027
        """Let the server begin on what is queued, if the driver can do so without waiting."""

    def allow_long_joins(self) -> None:  # noqa: B027
        """Let the next statement join the texts of many rows, if the database limits that."""

    def require_room(self, envelope: bytes) -> None:  # noqa: B027
        """Raise `InvalidJob` if the server's settings keep it from taking this envelope."""

    def write(self, statement: str, rows: Sequence[object]) -> None:
        """Queue a statement whose only parameter is a batch, unless the batch is empty."""
        if rows:
            self.write_group(statement, rows)

    def write_group(self, statement: str, rows: Sequence[object], *values: object) -> None:
        """Do as `write` for a statement that also takes `values`, which all the rows share."""
        if rows:
            self.query(statement, rows, *values)

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def rollback(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def usable(self) -> bool:
        """Whether a session that lay idle is still connected."""
        return True

    def rows(self, statement: str, *parameters: object) -> Rows:
        return self.query(statement, *parameters)()

    def many_rows(self, statement: str, columns: int, *parameters: object) -> Rows:
        """Read thousands of rows, in any order, whose columns are integers or short texts."""
        return self.rows(statement, *parameters)

    def value(self, statement: str, *parameters: object) -> Any:
        """The first column of the first row, or None without one."""
        rows = self.rows(statement, *parameters)
        return rows[0][0] if rows else None
