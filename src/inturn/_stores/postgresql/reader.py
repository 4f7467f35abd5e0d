"""PostgreSQL's part of the reads that take no lock."""

from dataclasses import replace

from inturn._stores.common.reader import ReaderSql, ShelfSql
from inturn._stores.common.sieve import SieveSql
from inturn._stores.postgresql.ready import PostgresqlReadyJobs
from inturn._stores.postgresql.sql import IS_NEW, RUN_JOB

_SHELVED = ShelfSql(
    rows="""(
        SELECT id, shelved_at AS changed_at, version, turn, node, tenant, shelf, type
        FROM inturn_jobs
    ) s WHERE shelf = ? AND type = ?""",
    next_type="""
        SELECT type FROM inturn_jobs WHERE shelf = ? AND type > ?
        ORDER BY type, shelved_at, id LIMIT 1
    """,
    # With `changed_at = ?`, the primary key would give the order too, and might be chosen.
    same_time="""
        AND changed_at >= $3 AND (changed_at, id) < ($3, $4)
        ORDER BY changed_at DESC, id DESC LIMIT $5
    """,
)
_NEW = ShelfSql(
    rows=f"""(
        SELECT id + 0 AS id, 0::bigint AS changed_at, version, turn, node, tenant
        FROM inturn_jobs WHERE {IS_NEW}
    ) s WHERE ? = 'new' AND ? = ''""",
    next_type="SELECT NULL WHERE ?::text = ?",
    first="ORDER BY id {0} LIMIT ?",
    same_time="AND changed_at = ? AND id < ? ORDER BY id DESC LIMIT ?",
)
# The ids of a run are in no order, and one millisecond can have several runs.
_IN_RUNS = ShelfSql(
    rows=f"""(
        SELECT j.id, r.changed_at, j.version, j.turn, j.node, j.tenant, r.state, r.type
        FROM inturn_runs r, unnest(r.ids) AS i (id), {RUN_JOB}
    ) s WHERE state = ? AND type = ?""",
    next_type="SELECT type FROM inturn_runs WHERE state = ? AND type > ? ORDER BY type LIMIT 1",
    first="ORDER BY changed_at {0} FETCH FIRST (?) ROWS WITH TIES",
    same_time="AND changed_at = ? AND id < ? ORDER BY changed_at FETCH FIRST (?) ROWS WITH TIES",
)
_COMPLETED = replace(
    _IN_RUNS, roughly="inturn_runs, unnest(ids) AS i (id) WHERE state = ? AND type = ?"
)
_SHELVES = {"new": _NEW, "active": _IN_RUNS, "completed": _COMPLETED}

READER_SQL = ReaderSql(
    # Behind a pooler a session sends its settings first, and no query may come before the
    # isolation level is set. The empty transaction takes those settings instead.
    begin_snapshot=("BEGIN", "COMMIT", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"),
    shelves=lambda state: _SHELVES.get(state, _SHELVED),
    ready_jobs=PostgresqlReadyJobs,
    sieve=SieveSql(
        in_range="inturn_jobs j WHERE j.id >= ? AND j.id < ?",
        in_batch="inturn_jobs j WHERE j.id = ANY (?::bigint[])",
        envelope="textsend(j.envelope)",
        has='strpos({} COLLATE "C", ?) > 0',
        matches='j.envelope COLLATE "C" ~ ?',
        joined="string_agg({}, ',')",
    ),
    divided_by="/",
    read_locks="SELECT digest, job_id, waiting FROM inturn_locks WHERE digest = ANY (?::bigint[])",
    find_due="""
        SELECT id FROM inturn_jobs WHERE wake_at <= ? AND state = 'scheduled'
        ORDER BY wake_at, id LIMIT 1
    """,
    read_places="""
        SELECT w.* FROM unnest(?::bigint[], ?::bigint[]) AS k (digest, turn), LATERAL (
            SELECT digest, turn, job_id FROM inturn_waits
            WHERE digest = k.digest AND turn = k.turn OFFSET 0
        ) w
    """,
    # An ended job of release 1 has no shelf until the upgrade's clean-up has given it one.
    read_misfiled="""
        SELECT id FROM (
            SELECT id, state, shelf FROM inturn_jobs WHERE id = ANY (?::bigint[])
            ORDER BY id OFFSET 0
        ) j
        WHERE state <> shelf OR (
            shelf IS NULL
            AND state IN ('parked', 'scheduled', 'waiting', 'ready', 'retrying', 'held')
        )
    """,
)
