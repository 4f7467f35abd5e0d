"""The upgrade on PostgreSQL.

Only a table's owner may change it, and a node's user need not be that. So the migration leaves two
functions that run with the owner's rights, for those who may write `inturn_locks`. One fences
release 1. The other cleans up, and drops them both.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from inturn._core.errors import DatabaseBusy
from inturn._stores.common.upgrade import SqlUpgrade
from inturn._stores.migrate import RECORD_ADDITIONS
from inturn._stores.postgresql.conversion import PostgresqlConversion
from inturn._stores.postgresql.migrations import format_2
from inturn._stores.postgresql.session import SQL, PostgresqlSession

_INDEX = re.compile(r"(CREATE (?:UNIQUE )?INDEX) (\w+)")
_ALTERED = re.compile(r"ALTER TABLE (\w+)")
_BRIEFLY = "500ms"
# Further along the search path, another queue may have an index of the same name.
_FIND_OWN_INDEX = """
    SELECT oid::regclass::text FROM pg_class WHERE relname = ?
    AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'inturn_jobs'::regclass)
"""
_USE_OWN_SCHEMA = """set_config('search_path', (
        SELECT relnamespace::regnamespace FROM pg_class WHERE oid = 'inturn_jobs'::regclass
    ) || ', pg_temp', true)"""
# These come last, since a transaction keeps its snapshot until the statement after a SELECT.
_STAY_IDLE = (
    "SET LOCAL application_name = 'inturn migrate'",  # Nodes end their own idle transactions.
    "SET LOCAL idle_in_transaction_session_timeout = 0",
)
_NO_TIMEOUTS = ("SET lock_timeout = 0", "SET statement_timeout = 0")


def _briefly(tables: Sequence[str], statements: Sequence[str]) -> list[str]:
    """The statements, within a transaction that gives up rather than keep anybody waiting.

    The first lock holds up no reader or writer. Waiting for it makes autovacuum give way.
    """
    locks = [f"LOCK TABLE {table} IN SHARE UPDATE EXCLUSIVE MODE" for table in tables]
    waits = "SET LOCAL lock_timeout = '{}'".format
    return [waits("5s"), *locks, waits(_BRIEFLY), *statements]


def _function(name: str, tables: Sequence[str], statements: Sequence[str]) -> str:
    body = "".join(f"        {statement};\n" for statement in _briefly(tables, statements))
    return f"""
    CREATE OR REPLACE FUNCTION {name} RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $body$ BEGIN
{body}    END $body$;"""


def _for_nodes() -> str:
    """Create the two functions, and give each new table the grants of `inturn_locks`."""
    functions = fence, clean_up = "inturn_fence()", "inturn_clean_up()"
    both, fenced = ", ".join(functions), _ALTERED.findall("\n".join(format_2.FENCE))
    definitions = _function(fence, fenced, format_2.FENCE) + _function(
        clean_up, ["inturn_jobs"], [*format_2.CLEAN_UP, f"DROP FUNCTION {both}"]
    )
    tables = ", ".join(re.findall(r"CREATE TABLE (\w+)", "\n".join(format_2.ADDITIONS)))
    return f"""DO $$
DECLARE
    privilege text;
    holder text;
BEGIN
    PERFORM {_USE_OWN_SCHEMA};{definitions}
    REVOKE ALL ON FUNCTION {both} FROM PUBLIC;
    FOR privilege, holder IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
        WHERE oid = 'inturn_locks'::regclass
    LOOP
        EXECUTE 'GRANT ' || privilege || ' ON {tables} TO ' || holder;
        IF privilege = 'UPDATE' THEN
            EXECUTE 'GRANT EXECUTE ON FUNCTION {both} TO ' || holder;
        END IF;
    END LOOP;
END
$$"""


def _concurrently(statement: str) -> str:
    return _INDEX.sub(r"\1 CONCURRENTLY \2", statement, count=1)


class PostgresqlUpgrade(SqlUpgrade):
    ADDITIONS = (*format_2.ADDITIONS, _for_nodes())
    FENCE, CLEAN_UP = format_2.FENCE, format_2.CLEAN_UP
    TRY_LOCK = "SELECT pg_try_advisory_xact_lock(1768846453, 0)"
    READ_PARTS = """
        SELECT unnest(relname::text || ARRAY(
            SELECT relname || '.' || attname FROM pg_attribute WHERE attrelid = c.oid
        ))
        FROM pg_class c LEFT JOIN pg_index i ON i.indexrelid = c.oid
        WHERE starts_with(relname, 'inturn_') AND coalesce(i.indisvalid, true)
          AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'inturn_jobs'::regclass)
    """

    @classmethod
    def script(cls) -> list[str]:
        statements, timeout = [], None
        for statement in (*cls.ADDITIONS, RECORD_ADDITIONS):
            if timeout != (needed := "0" if _INDEX.match(statement) else _BRIEFLY):
                timeout = needed
                statements.append(f"SET lock_timeout = '{timeout}'")
            statements.append(_concurrently(statement))
        return [*statements, "RESET lock_timeout"]

    @contextmanager
    def _as_only_migrator(self) -> Iterator[None]:
        # Behind a pooler a lock lasts only as long as a transaction, which needs its own session.
        with closing(self._open()) as holder:
            self._begin_as_only_migrator(holder)
            for statement in _STAY_IDLE:
                holder.rows(statement)
            yield

    def _alter(self, statement: str) -> None:
        session = self._session
        assert isinstance(session, PostgresqlSession)
        if index := _INDEX.match(statement):
            # A build that was interrupted has left an index that is not valid.
            leftovers = session.rows(_FIND_OWN_INDEX, index[2])
            drops = [f"DROP INDEX CONCURRENTLY {name}" for (name,) in leftovers]
            settings = () if session.pooled else _NO_TIMEOUTS
            for step in (*settings, *drops, _concurrently(statement)):
                session.run_alone(step)
            return
        session.begin()
        session.query(f"SELECT {_USE_OWN_SCHEMA}")
        for step in _briefly(_ALTERED.findall(statement.partition("\n")[0]), [statement]):
            session.query(step)
        session.commit()

    def _fence(self) -> None:
        session = self._session
        session.begin()
        try:
            session.rows("SELECT inturn_fence()::text")
        except DatabaseBusy:
            session.rollback()
            session.rows(SQL.END_FROZEN_ROUNDS)
            raise
        self._commit_unless_joined()

    def _clean_up(self) -> None:
        self._session.rows("SELECT inturn_clean_up()::text")

    def _conversion(self) -> PostgresqlConversion:
        return PostgresqlConversion(self._session)
