"""Real SQLite, in memory, under a simulated clock and with faults that a seed chooses."""

import weakref
from dataclasses import replace

from inturn._core.errors import DatabaseUnavailable
from inturn._stores.sqlite.round import SqliteRound
from inturn._stores.sqlite.session import SqliteSession
from inturn._stores.sqlite.sql import SqliteSql
from inturn._stores.sqlite.store import SqliteStore
from inturn._stores.urls import parse_url

ADDRESS = replace(parse_url("sqlite:///simulation.db"), database=":memory:")


class ContendedSql(SqliteSql):
    """On a server, these lose to other transactions. Here they lose by chance."""

    TRY_ADMISSION = "SELECT is_free()"
    TRY_LOCK_JOBS = f"SELECT * FROM ({SqliteSql.TRY_LOCK_JOBS}) WHERE is_free()"
    SCHEDULES = SqliteSql.SCHEDULES._replace(
        try_lock=f"SELECT * FROM ({SqliteSql.SCHEDULES.try_lock}) WHERE is_free()"
    )


class Database:
    """All sessions share one connection, since one simulated step runs at a time."""

    def __init__(self, rng):
        self.now = 1_800_000_000_000
        self.down = False
        self.contention = 0.0
        self.on_commit = lambda hints: None
        self.committer = None  # During `on_commit`, this is the store that has committed.
        self.session = SqliteSession(ADDRESS, 0)
        self.connection = self.session.connection
        self.connection.create_function("julianday", 1, lambda _: self.now / 864e5 + 2440587.5)
        self.connection.create_function("is_free", 0, lambda: rng.random() >= self.contention)
        SimulatedStore(self).migrate()
        assert self.session.value(SqliteSql.READ_CONTROL) == self.now, "the clock is not simulated"

    def seconds(self):
        return self.now / 1000

    def rows(self, statement, *parameters):
        return self.connection.execute(statement, parameters).fetchall()


class SimulatedStore(SqliteStore):
    """One process's way to the database."""

    def __init__(self, database, *, contended=False):
        super().__init__(ADDRESS)
        self.database, self.contended = database, contended
        self.statements_left = None  # before the connection breaks
        self.next_commit = None  # "lost", or "unanswered" if it happens all the same
        self.before_begin = None  # This is called once, as the next transaction is about to begin.

    def open_session(self, timeout_s=0):
        return SimulatedSession(self)

    def round_on(self, session, admission):
        return AnnouncingRound(session, admission)

    def announce(self, session, hints):
        session.hints += hints


class AnnouncingRound(SqliteRound):
    """Its commit sends hints, as one on PostgreSQL does."""

    def apply(self, changes):
        super().apply(changes)
        self._session.hints += sorted(changes.hints)


class SimulatedSession(SqliteSession):
    def __init__(self, store):
        vars(self).update(vars(store.database.session))
        self.store, self.began = weakref.proxy(store), False
        self.hints, self._owner = [], weakref.ref(store)
        if store.contended:
            self.sql = ContendedSql()

    def execute(self, statement, parameters=()):
        store = self.store
        if store.database.down:
            raise DatabaseUnavailable("The database is down.")
        if store.statements_left is not None:
            store.statements_left -= 1
            if store.statements_left < 0:
                store.statements_left = None
                raise DatabaseUnavailable("The connection broke.")
        return super().execute(statement, parameters)

    def begin(self):
        meanwhile, self.store.before_begin = self.store.before_begin, None
        if meanwhile:
            meanwhile()
        super().begin()
        self.began, self.hints = True, []

    def commit(self):
        fault, self.store.next_commit = self.store.next_commit, None
        if fault != "lost":
            super().commit()
            self.began = False
            database = self.store.database
            database.committer = self._owner()
            database.on_commit(self.hints)
            database.committer = None
        if fault:
            raise DatabaseUnavailable(f"The commit was {fault}.")

    def close(self):
        if self.began:  # the garbage collector may close an idle one during another's transaction
            self.began = False
            self.connection.rollback()
