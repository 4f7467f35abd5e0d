"""The upgrade of an SQLite file. Each statement has the only write lock, and is over quickly."""

import time

from inturn._stores.common.conversion import Conversion
from inturn._stores.common.upgrade import SqlUpgrade
from inturn._stores.records import Pending
from inturn._stores.sqlite.migrations import format_2

# Writers do not queue for the lock, but try it every 2 ms. Without a gap after each step, one could
# miss it for as long as the steps go on.
_GAP_S = 0.005


class SqliteUpgrade(SqlUpgrade):
    ADDITIONS, FENCE, CLEAN_UP = format_2.ADDITIONS, format_2.FENCE, format_2.CLEAN_UP
    TRY_LOCK = "SELECT 1"
    READ_PARTS = """
        SELECT name FROM sqlite_master
        UNION ALL
        SELECT t.name || '.' || c.name FROM sqlite_master t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND t.name GLOB 'inturn_*'
    """

    def advance(self) -> Pending | None:
        if pending := super().advance():
            time.sleep(_GAP_S)
        return pending

    def _alter(self, statement: str) -> None:
        self._session.rows(statement)
        time.sleep(_GAP_S)

    def _fence(self) -> None:
        self._session.begin()
        for statement in format_2.LENIENT_FENCE:
            self._session.rows(statement)
        self._commit_unless_joined()

    def _conversion(self) -> Conversion:
        return Conversion(
            self._session,
            by_state="inturn_jobs INDEXED BY inturn_jobs_by_state",
            by_timer="inturn_jobs INDEXED BY inturn_jobs_timers",
        )
