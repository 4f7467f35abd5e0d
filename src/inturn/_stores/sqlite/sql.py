"""SQLite's statements. A transaction has the only write lock, so nothing here locks a row.

A batch is a JSON array, unless `Session.write` runs the statement once for each of its rows.
"""

from inturn._stores.link_sql import CONTROL_FIELDS, NEXT_CHECK
from inturn._stores.sql import (
    ADMITTED,
    CHANGED,
    COMPLETED,
    JOB_FIELDS,
    OWN_ADMITTED,
    OWN_CHANGED,
    SMALL_ENVELOPE_BYTES,
    Sql,
    assignments,
    shared,
)
from inturn._stores.sqlite.links import SqliteLinkSql
from inturn._stores.sqlite.schedules import SCHEDULE_SQL

_NOW = "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)"
_NEXT_WAKE = "(SELECT min(wake_at) FROM inturn_jobs WHERE wake_at IS NOT NULL)"
# The envelope is read as a blob, because SQLite lets a producer store text that is not UTF-8.
_BYTES = "CAST(j.envelope AS BLOB)"
_NEW_JOB = f"""
    j.id, j.created_at, length({_BYTES}),
    CASE WHEN length({_BYTES}) <= {SMALL_ENVELOPE_BYTES} THEN {_BYTES} END
"""
JOB = f"{_NEW_JOB}, {JOB_FIELDS}"
_JOBS_BY_ID = "json_each(?) k CROSS JOIN inturn_jobs j ON j.id = k.value"


def _column(n: int) -> str:
    return f"json_extract(b.value, '$[{n}]')"


def _write_jobs(columns: tuple[str, ...]) -> str:
    values = {name: f"?{n}" for n, name in enumerate(columns, 1)}
    return f"UPDATE inturn_jobs AS j SET {assignments(values)} WHERE id = ?1"


def _write_group(columns: tuple[str, ...], own: tuple[str, ...]) -> str:
    values = {name: f"?{n}" for n, name in enumerate(shared(columns, own), 2)}
    if len(own) == 1:
        where = "WHERE id IN (SELECT value FROM json_each(?1))"
    else:
        values |= {name: _column(n) for n, name in enumerate(own)}
        where = f"FROM json_each(?1) b WHERE j.id = {_column(0)}"
    return f"UPDATE inturn_jobs AS j SET {assignments(values)} {where}"


class SqliteSql(Sql):
    LINKS = SqliteLinkSql()
    READ_CONTROL_COLUMNS = "SELECT name FROM pragma_table_info('inturn_control')"
    READ_NOW = f"SELECT {_NOW} + clock_offset_ms FROM inturn_control"
    TRY_ADMISSION = AWAIT_ADMISSION = "SELECT 1"
    READ_CONTROL = f"""
        SELECT {_NOW} + clock_offset_ms, clock_offset_ms, catalog_revision, last_turn,
               unpark_after, {_NEXT_WAKE}, oldest_release, last_id, last_id_at, {CONTROL_FIELDS}
        FROM inturn_control
    """

    READ_NEW = f"""
        SELECT {_NEW_JOB} FROM inturn_jobs j INDEXED BY inturn_jobs_by_state
        WHERE state = 'new' AND type = '' AND changed_at = 0 ORDER BY id LIMIT ?
    """
    READ_PARKED = f"""
        SELECT {JOB} FROM inturn_jobs j INDEXED BY inturn_jobs_by_state
        WHERE state = 'parked' AND type = ? AND changed_at = 0 AND id > ? ORDER BY id LIMIT ?
    """
    READ_TIMERS = f"""
        SELECT {JOB} FROM inturn_jobs j INDEXED BY inturn_jobs_timers
        WHERE wake_at <= ? ORDER BY wake_at, id LIMIT ?
    """
    READ_JOBS = LOCK_JOBS = TRY_LOCK_JOBS = f"SELECT {JOB} FROM {_JOBS_BY_ID}"
    READ_ENVELOPES = f"SELECT j.id, {_BYTES} FROM {_JOBS_BY_ID}"
    READ_OBJECTS = f"SELECT j.id, j.objects FROM {_JOBS_BY_ID}"
    READ_MEMBERS = f"SELECT j.id, j.members FROM {_JOBS_BY_ID}"
    OBJECTS_SIZE = "length(j.objects)"
    ENVELOPE_SIZE = f"length({_BYTES})"
    ENVELOPE_HAS = f"instr({_BYTES}, CAST(? AS BLOB)) > 0"
    READ_ACTIVATIONS = f"SELECT j.id, j.activation, j.node, j.cancelling FROM {_JOBS_BY_ID}"
    READ_DEDUPE_KEYS = """
        SELECT d.digest, d.job_id,
               CASE WHEN j.id IS NULL THEN coalesce(d.ended_at, 0)
                    WHEN j.state IN ('completed', 'failed', 'cancelled') THEN j.changed_at END,
               d.payload_digest
        FROM json_each(?) k
        CROSS JOIN inturn_dedupe_keys d
            ON d.job_id = (SELECT max(job_id) FROM inturn_dedupe_keys WHERE digest = k.value)
        LEFT JOIN inturn_jobs j ON j.id = d.job_id AND +j.type = d.type
    """
    READ_DEBOUNCE_RUNS = """
        SELECT d.job_id, d.digest, d.type, d.last_id, d.due_by, d.ended_at
        FROM json_each(?) k CROSS JOIN inturn_dedupe_keys d ON d.digest = k.value
    """
    READ_FIRST_WAITERS = """
        SELECT w.digest, w.turn, w.job_id
        FROM json_each(?) k
        CROSS JOIN inturn_waits w
            ON w.digest = json_extract(k.value, '$[0]')
            AND w.turn = (
                SELECT min(turn) FROM inturn_waits WHERE digest = json_extract(k.value, '$[0]')
            )
    """
    READ_LINE = """
        SELECT digest, turn, job_id FROM inturn_waits WHERE digest = ? AND turn > ?
        ORDER BY turn LIMIT ?
    """
    READ_BEST_RANKS = f"""
        SELECT * FROM (
            SELECT {_column(0)}, (
                SELECT sort_rank FROM inturn_ranks INDEXED BY inturn_ranks_best
                WHERE digest = {_column(0)} AND turn > {_column(1)} ORDER BY sort_rank LIMIT 1
            ) AS best
            FROM json_each(?) b
        ) WHERE best IS NOT NULL
    """

    LOCK_OBJECTS = """
        SELECT l.digest, l.job_id, l.waiting
        FROM json_each(?) k CROSS JOIN inturn_locks l ON l.digest = k.value
    """
    TRY_LOCK_ACTIVE = f"""
        SELECT j.id FROM json_each(?) b CROSS JOIN inturn_jobs j ON j.id = {_column(0)}
        WHERE j.activation = {_column(1)} AND +j.state = 'active'
    """
    LOCK_FLOW = "SELECT next_start_us FROM inturn_flows WHERE type = ?"
    LOCK_PAUSED_OBJECTS = """
        SELECT p.digest FROM json_each(?) k CROSS JOIN inturn_paused_objects p ON p.digest = k.value
    """
    READ_OBJECT_RATES = """
        SELECT r.digest, r.next_start_us
        FROM json_each(?) k CROSS JOIN inturn_object_rates r ON r.digest = k.value
    """

    WRITE_CHANGED = _write_jobs(CHANGED)
    WRITE_ADMITTED = _write_jobs(ADMITTED)
    WRITE_CHANGED_GROUP = _write_group(CHANGED, OWN_CHANGED)
    WRITE_ADMITTED_GROUP = _write_group(ADMITTED, OWN_ADMITTED)
    WRITE_COMPLETED = f"""
        UPDATE inturn_jobs AS j
        SET {assignments({**COMPLETED, "result": _column(1), "changed_at": "?2"})}
        FROM json_each(?1) b WHERE j.id = {_column(0)}
    """
    WRITE_MEMBERS = "UPDATE inturn_jobs SET members = ?2 WHERE id = ?1"
    INSERT_LOCKS = "INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (?, ?, ?)"
    UPDATE_LOCKS = "UPDATE inturn_locks SET job_id = ?2, waiting = ?3 WHERE digest = ?1"
    DELETE_LOCKS = "DELETE FROM inturn_locks WHERE digest = ?"
    INSERT_WAITS = "INSERT INTO inturn_waits (digest, turn, job_id) VALUES (?, ?, ?)"
    DELETE_WAITS = "DELETE FROM inturn_waits WHERE digest = ? AND turn = ?"
    MARK_BLOCKS = """
        INSERT INTO inturn_blocks (block) VALUES (?)
        ON CONFLICT (block) DO UPDATE SET objects = NULL, changes = changes + 1
    """
    INSERT_RANKS = "INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (?, ?, ?)"
    DELETE_RANKS = "DELETE FROM inturn_ranks WHERE digest = ? AND turn = ?"
    INSERT_ATTEMPTS = """
        INSERT OR IGNORE INTO inturn_attempts
            (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    """
    INSERT_DEDUPE_KEYS = """
        INSERT OR IGNORE INTO inturn_dedupe_keys (digest, job_id, type, payload_digest)
        VALUES (?, ?, ?, ?)
    """
    SAVE_DEBOUNCE_RUNS = """
        REPLACE INTO inturn_dedupe_keys (job_id, digest, type, last_id, due_by, ended_at)
        VALUES (?, ?, ?, ?, ?, ?)
    """
    SAVE_OBJECT_RATES = "REPLACE INTO inturn_object_rates (digest, next_start_us) VALUES (?, ?)"

    READ_PROGRESS = """
        SELECT p.job_id, p.activation, p.progress
        FROM json_each(?) k CROSS JOIN inturn_progress p ON p.job_id = k.value
    """
    SAVE_PROGRESS = """
        INSERT INTO inturn_progress AS p (job_id, activation, progress) VALUES (?, ?, ?)
        ON CONFLICT (job_id) DO UPDATE
        SET activation = excluded.activation, progress = excluded.progress
        WHERE p.activation <= excluded.activation
    """
    DELETE_PROGRESS = "DELETE FROM inturn_progress WHERE job_id = ?"
    SCHEDULES = SCHEDULE_SQL

    RENEW_NODE = """
        REPLACE INTO inturn_nodes (id, name, info, lease_ms, joined_at, expires_at, node_release)
        VALUES (?, ?, ?, ?, ?, ?, ?)
    """
    DELETE_DEAD_NODE = "DELETE FROM inturn_nodes WHERE id = ? AND expires_at < ?"
    CHANGE_COUNTER = "PRAGMA data_version"
    PROBE = f"""
        SELECT catalog_revision, EXISTS (SELECT 1 FROM inturn_jobs WHERE state = 'new'),
               {_NEXT_WAKE}, {NEXT_CHECK}
        FROM inturn_control
    """

    TRY_LOCK_STATES = f"SELECT j.id, j.state, j.changed_at FROM {_JOBS_BY_ID}"
    KEEP_OUTCOMES = """
        UPDATE inturn_dedupe_keys
        SET (ended_at, state, error, result) =
            (SELECT changed_at, state, error, result FROM inturn_jobs WHERE id = ?1)
        WHERE job_id = ?1 AND last_id IS NULL
    """
    DELETE_ATTEMPTS = "DELETE FROM inturn_attempts WHERE job_id = ?"
    DELETE_JOBS = "DELETE FROM inturn_jobs WHERE id = ?"
    DELETE_DEDUPE_KEYS = "DELETE FROM inturn_dedupe_keys WHERE job_id = ?"
    DELETE_OBJECT_RATES = "DELETE FROM inturn_object_rates WHERE digest = ? AND next_start_us = ?"

    INSERT_JOB = "INSERT INTO inturn_jobs (envelope) VALUES (?)"
    # This runs under the only write lock, so the ids are consecutive and end at `lastrowid`.
    INSERT_JOBS = "INSERT INTO inturn_jobs (envelope) SELECT value FROM json_each(?) ORDER BY key"
