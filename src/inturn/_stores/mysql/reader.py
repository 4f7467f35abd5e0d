"""MySQL's part of the reads that take no lock."""

from inturn._stores.common.reader import ReaderSql, indexed_shelves
from inturn._stores.common.sieve import SieveSql
from inturn._stores.mysql.ready import MysqlReadyJobs

_BY_STATE = "inturn_jobs FORCE INDEX (inturn_jobs_by_state)"

READER_SQL = ReaderSql(
    begin_snapshot=(
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
    ),
    shelves=indexed_shelves(_BY_STATE),
    ready_jobs=MysqlReadyJobs,
    sieve=SieveSql(
        in_range="inturn_jobs j FORCE INDEX (PRIMARY) WHERE j.id >= ? AND j.id < ?",
        in_batch="""
            JSON_TABLE(?, '$[*]' COLUMNS (k BIGINT PATH '$')) b
            STRAIGHT_JOIN inturn_jobs j FORCE INDEX (PRIMARY) WHERE j.id = b.k
        """,
        envelope="CAST(j.envelope AS BINARY)",
        has="instr(CAST({} AS BINARY), CAST(? AS BINARY)) > 0",
        matches="j.envelope REGEXP ?",
        joined="group_concat({})",
    ),
    divided_by="DIV",
    read_locks="""
        SELECT l.digest, l.job_id, l.waiting
        FROM JSON_TABLE(?, '$[*]' COLUMNS (k BIGINT PATH '$')) b
        STRAIGHT_JOIN inturn_locks l FORCE INDEX (PRIMARY) ON l.digest = b.k
    """,
    find_due="""
        SELECT id FROM inturn_jobs FORCE INDEX (inturn_jobs_timers)
        WHERE wake_at <= ? AND state = 'scheduled' LIMIT 1
    """,
    read_places="""
        SELECT w.digest, w.turn, w.job_id
        FROM JSON_TABLE(?, '$[*]' COLUMNS (digest BIGINT PATH '$[0]', turn BIGINT PATH '$[1]')) b
        STRAIGHT_JOIN inturn_waits w FORCE INDEX (PRIMARY)
            ON w.digest = b.digest AND w.turn = b.turn
    """,
)
