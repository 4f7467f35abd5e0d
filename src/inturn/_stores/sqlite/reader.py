"""SQLite's part of the reads that take no lock."""

from inturn._stores.common.reader import ReaderSql, indexed_shelves
from inturn._stores.common.sieve import SieveSql
from inturn._stores.sqlite.ready import SqliteReadyJobs

_BY_STATE = "inturn_jobs INDEXED BY inturn_jobs_by_state"

READER_SQL = ReaderSql(
    begin_snapshot=("BEGIN DEFERRED",),
    shelves=indexed_shelves(_BY_STATE),
    ready_jobs=SqliteReadyJobs,
    sieve=SieveSql(
        in_range="inturn_jobs j WHERE j.id >= ? AND j.id < ?",
        in_batch="json_each(?) k CROSS JOIN inturn_jobs j WHERE j.id = k.value",
        envelope="CAST(j.envelope AS BLOB)",
        has="instr(CAST({} AS BLOB), CAST(? AS BLOB)) > 0",
        matches="inturn_matches(CAST(j.envelope AS BLOB), CAST(? AS BLOB))",
        joined="group_concat({})",
    ),
    divided_by="/",
    read_locks="""
        SELECT l.digest, l.job_id, l.waiting
        FROM json_each(?) k CROSS JOIN inturn_locks l ON l.digest = k.value
    """,
    find_due="""
        SELECT id FROM inturn_jobs INDEXED BY inturn_jobs_timers
        WHERE wake_at <= ? AND state = 'scheduled' LIMIT 1
    """,
    read_places="""
        SELECT w.digest, w.turn, w.job_id FROM json_each(?) k CROSS JOIN inturn_waits w
        ON w.digest = json_extract(k.value, '$[0]') AND w.turn = json_extract(k.value, '$[1]')
    """,
)
