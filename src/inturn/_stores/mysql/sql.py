"""The statements for MySQL and MariaDB. A batch arrives as one JSON array.

A locking read by state, or by a list or range of ids, can wait for a producer's uncommitted insert.
So ids are found with plain reads, and each row is then reached through its primary key alone:
`JSON_TABLE(…) STRAIGHT_JOIN t FORCE INDEX (PRIMARY)`, which also locks in the batch's order.
"""

from inturn._stores.link_sql import CONTROL_FIELDS, NEXT_CHECK
from inturn._stores.mysql.links import MysqlLinkSql
from inturn._stores.mysql.schedules import SCHEDULE_SQL
from inturn._stores.sql import (
    ADMITTED,
    CHANGED,
    COMPLETED,
    JOB_FIELDS,
    OWN_ADMITTED,
    OWN_CHANGED,
    SMALL_ENVELOPE_BYTES,
    TEXT_COLUMNS,
    Sql,
    assignments,
    shared,
)

_TEXT = "MEDIUMTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
_TEXTS = TEXT_COLUMNS | {"outcome", "traceback", "key_digest", "members"}


def _batch(*columns: str) -> str:
    """The table `b` of a batch of rows."""
    paths = ", ".join(
        f"{name} {_TEXT if name in _TEXTS else 'BIGINT'} PATH '$[{n}]'"
        for n, name in enumerate(columns)
    )
    return f"JSON_TABLE(?, '$[*]' COLUMNS ({paths})) b"


_KEYS = "JSON_TABLE(?, '$[*]' COLUMNS (k BIGINT PATH '$')) b"
_NOW = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000"
_NEXT_WAKE = "(SELECT min(wake_at) FROM inturn_jobs)"
_SMALL = f"IF(length(j.envelope) <= {SMALL_ENVELOPE_BYTES}, CAST(j.envelope AS BINARY), NULL)"
_NEW_JOB = f"j.id, j.created_at, length(j.envelope), {_SMALL}"
JOB = f"{_NEW_JOB}, {JOB_FIELDS}"
# The driver takes long over each column, so a round reads the fields of `Job` as one.
PACKED_JOB = f"JSON_ARRAY(j.id, j.created_at, length(j.envelope), NULL, {JOB_FIELDS}), {_SMALL}"
_JOBS = "STRAIGHT_JOIN inturn_jobs j FORCE INDEX (PRIMARY)"
_JOBS_BY_ID = f"{_KEYS} {_JOBS} ON j.id = b.k"
# MySQL refuses to lock a JSON_TABLE, so it is told which table to lock. MariaDB has no OF, and
# skips a comment that names a version of MySQL.
_FOR_UPDATE = "FOR UPDATE /*!80001 OF {} */".format
_BY_STATE = "FORCE INDEX (inturn_jobs_by_state)"
_KEYS_BY_DIGEST = """
    JSON_TABLE(
        ?, '$[*]' COLUMNS (k VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin PATH '$')
    ) b
    STRAIGHT_JOIN inturn_dedupe_keys d FORCE INDEX (inturn_dedupe_keys_by_digest) ON d.digest = b.k
"""
_ATTEMPT = (
    *("job_id", "activation", "attempt", "outcome", "worker"),
    *("started_at", "ended_at", "error", "traceback"),
)


def jobs_of_batch(*columns: str) -> str:
    """Joins each row `b` of a batch, which has an id and then these columns, to its job `j`."""
    return f"{_batch('id', *columns)} {_JOBS} ON j.id = b.id"


def _write_jobs(columns: tuple[str, ...], own: tuple[str, ...]) -> str:
    """The statement takes a batch of `own`, and then a value for each other column."""
    values = dict.fromkeys(shared(columns, own), "?") | {name: f"b.{name}" for name in own}
    jobs = _JOBS_BY_ID if len(own) == 1 else jobs_of_batch(*own[1:])
    return f"UPDATE {jobs} SET {assignments(values, 'j.')}"


class MysqlSql(Sql):
    LINKS = MysqlLinkSql()
    READ_CONTROL_COLUMNS = """
        SELECT column_name FROM information_schema.columns
        WHERE table_schema = DATABASE() AND table_name = 'inturn_control'
    """
    READ_NOW = f"SELECT {_NOW} + clock_offset_ms FROM inturn_control"

    TRY_ADMISSION = "SELECT id FROM inturn_control WHERE id = 1 FOR UPDATE SKIP LOCKED"
    AWAIT_ADMISSION = "SELECT id FROM inturn_control WHERE id = 1 FOR UPDATE"
    READ_CONTROL = f"""
        SELECT {_NOW} + clock_offset_ms, clock_offset_ms, catalog_revision, last_turn,
               unpark_after, {_NEXT_WAKE}, oldest_release, last_id, last_id_at, {CONTROL_FIELDS}
        FROM inturn_control
    """

    READ_NEW = f"""
        SELECT {_NEW_JOB} FROM inturn_jobs j {_BY_STATE}
        WHERE state = 'new' AND type = '' AND changed_at = 0 ORDER BY id LIMIT ?
    """
    READ_PARKED = f"""
        SELECT {JOB} FROM inturn_jobs j {_BY_STATE}
        WHERE state = 'parked' AND type = ? AND changed_at = 0 AND id > ? ORDER BY id LIMIT ?
    """
    READ_TIMERS = f"""
        SELECT {JOB} FROM inturn_jobs j FORCE INDEX (inturn_jobs_timers)
        WHERE wake_at <= ? ORDER BY wake_at, id LIMIT ?
    """
    READ_JOBS = f"SELECT {JOB} FROM {_JOBS_BY_ID}"
    READ_ENVELOPES = f"SELECT j.id, CAST(j.envelope AS BINARY) FROM {_JOBS_BY_ID}"
    READ_OBJECTS = f"SELECT j.id, j.objects FROM {_JOBS_BY_ID}"
    READ_MEMBERS = f"SELECT j.id, j.members FROM {_JOBS_BY_ID}"
    OBJECTS_SIZE = "length(j.objects)"
    ENVELOPE_SIZE = "length(j.envelope)"
    ENVELOPE_HAS = "instr(CAST(j.envelope AS BINARY), CAST(? AS BINARY)) > 0"
    READ_ACTIVATIONS = f"SELECT j.id, j.activation, j.node, j.cancelling FROM {_JOBS_BY_ID}"
    READ_DEDUPE_KEYS = f"""
        SELECT d.digest, d.job_id,
               CASE WHEN j.id IS NULL THEN coalesce(d.ended_at, 0)
                    WHEN j.state IN ('completed', 'failed', 'cancelled') THEN j.changed_at END,
               d.payload_digest
        FROM {_KEYS_BY_DIGEST}
        LEFT JOIN inturn_jobs j FORCE INDEX (PRIMARY) ON j.id = d.job_id AND j.type = d.type
        ORDER BY d.job_id
    """
    READ_DEBOUNCE_RUNS = f"""
        SELECT d.job_id, d.digest, d.type, d.last_id, d.due_by, d.ended_at FROM {_KEYS_BY_DIGEST}
    """
    # MySQL reads a whole line for a subquery that refers to the batch. So each line gets a SELECT
    # of its own, and the transaction joins them with UNION ALL.
    READ_LINE = """(
        SELECT digest, turn, job_id FROM inturn_waits
        WHERE digest = {:d} AND turn > {:d} ORDER BY turn LIMIT {:d}
    )"""
    READ_BEST_RANKS = """(
        SELECT digest, sort_rank FROM inturn_ranks FORCE INDEX (inturn_ranks_best)
        WHERE digest = {:d} AND turn + 0 > {:d} ORDER BY sort_rank LIMIT 1
    )"""
    READ_LEASES = f"""
        SELECT id, activation, node, wake_at, batch FROM inturn_jobs {_BY_STATE}
        WHERE state = 'active'
    """

    LOCK_OBJECTS = f"""
        SELECT l.digest, l.job_id, l.waiting
        FROM {_KEYS} STRAIGHT_JOIN inturn_locks l FORCE INDEX (PRIMARY) ON l.digest = b.k
        {_FOR_UPDATE("l")}
    """
    LOCK_JOBS = f"SELECT {PACKED_JOB} FROM {_JOBS_BY_ID} {_FOR_UPDATE('j')}"
    TRY_LOCK_JOBS = f"SELECT {PACKED_JOB} FROM {_JOBS_BY_ID} {_FOR_UPDATE('j')} SKIP LOCKED"
    TRY_LOCK_ACTIVE = f"""
        SELECT j.id FROM {_batch("id", "activation")} {_JOBS} ON j.id = b.id
        WHERE j.activation = b.activation AND j.state = 'active' {_FOR_UPDATE("j")} SKIP LOCKED
    """
    LOCK_FLOW = "SELECT next_start_us FROM inturn_flows WHERE type = ? FOR UPDATE"
    LOCK_PAUSED_OBJECTS = f"""
        SELECT p.digest
        FROM {_KEYS} STRAIGHT_JOIN inturn_paused_objects p FORCE INDEX (PRIMARY) ON p.digest = b.k
        /*!80001 FOR SHARE OF p */ /*M! LOCK IN SHARE MODE */
    """
    READ_OBJECT_RATES = f"""
        SELECT r.digest, r.next_start_us
        FROM {_KEYS} STRAIGHT_JOIN inturn_object_rates r FORCE INDEX (PRIMARY) ON r.digest = b.k
    """

    WRITE_CHANGED = _write_jobs(CHANGED, CHANGED)
    WRITE_ADMITTED = _write_jobs(ADMITTED, ADMITTED)
    WRITE_CHANGED_GROUP = _write_jobs(CHANGED, OWN_CHANGED)
    WRITE_ADMITTED_GROUP = _write_jobs(ADMITTED, OWN_ADMITTED)
    WRITE_COMPLETED = f"""
        UPDATE {_batch("id", "result")} {_JOBS} ON j.id = b.id
        SET {assignments({**COMPLETED, "result": "b.result", "changed_at": "?"}, "j.")}
    """
    WRITE_MEMBERS = f"UPDATE {jobs_of_batch('members')} SET j.members = b.members"
    INSERT_LOCKS = f"""
        INSERT INTO inturn_locks (digest, job_id, waiting)
        SELECT * FROM {_batch("digest", "job_id", "waiting")}
    """
    UPDATE_LOCKS = f"""
        UPDATE {_batch("digest", "job_id", "waiting")}
        STRAIGHT_JOIN inturn_locks l FORCE INDEX (PRIMARY) ON l.digest = b.digest
        SET l.job_id = b.job_id, l.waiting = b.waiting
    """
    DELETE_LOCKS = f"""
        DELETE l FROM {_KEYS} STRAIGHT_JOIN inturn_locks l FORCE INDEX (PRIMARY) ON l.digest = b.k
    """
    INSERT_WAITS = f"""
        INSERT INTO inturn_waits (digest, turn, job_id)
        SELECT * FROM {_batch("digest", "turn", "job_id")}
    """
    DELETE_WAITS = f"""
        DELETE w FROM {_batch("digest", "turn")}
        STRAIGHT_JOIN inturn_waits w FORCE INDEX (PRIMARY)
            ON w.digest = b.digest AND w.turn = b.turn
    """
    MARK_BLOCKS = f"""
        INSERT INTO inturn_blocks (block) SELECT b.k FROM {_KEYS}
        ON DUPLICATE KEY UPDATE objects = NULL, changes = changes + 1
    """
    SAVE_BLOCK = """
        INSERT INTO inturn_blocks (block, objects, last_turn, last_change, changes)
        SELECT * FROM (SELECT ? AS k, ? AS hashes, ? AS turn, ? AS changed_at, ? AS seen) b
        ON DUPLICATE KEY UPDATE objects = IF(changes = b.seen, b.hashes, objects),
            last_turn = IF(changes = b.seen, b.turn, last_turn),
            last_change = IF(changes = b.seen, b.changed_at, last_change)
    """
    INSERT_RANKS = f"""
        INSERT INTO inturn_ranks (digest, turn, sort_rank)
        SELECT * FROM {_batch("digest", "turn", "sort_rank")}
    """
    DELETE_RANKS = f"""
        DELETE r FROM {_batch("digest", "turn")}
        STRAIGHT_JOIN inturn_ranks r FORCE INDEX (PRIMARY)
            ON r.digest = b.digest AND r.turn = b.turn
    """
    INSERT_ATTEMPTS = f"""
        INSERT INTO inturn_attempts ({", ".join(_ATTEMPT)}) SELECT * FROM {_batch(*_ATTEMPT)}
        ON DUPLICATE KEY UPDATE job_id = b.job_id
    """
    INSERT_DEDUPE_KEYS = f"""
        INSERT IGNORE INTO inturn_dedupe_keys (digest, job_id, type, payload_digest)
        SELECT * FROM {_batch("key_digest", "job_id", "type", "payload_digest")}
    """
    SAVE_DEBOUNCE_RUNS = f"""
        INSERT INTO inturn_dedupe_keys (job_id, digest, type, last_id, due_by, ended_at)
        SELECT * FROM {_batch("first_id", "key_digest", "type", "last_id", "due_by", "ended_at")}
        ON DUPLICATE KEY UPDATE digest = b.key_digest, type = b.type, last_id = b.last_id,
            due_by = b.due_by, ended_at = b.ended_at
    """
    SAVE_OBJECT_RATES = f"""
        INSERT INTO inturn_object_rates (digest, next_start_us) SELECT * FROM {_batch("k", "us")}
        ON DUPLICATE KEY UPDATE next_start_us = b.us
    """

    _PROGRESS = f"{_KEYS} STRAIGHT_JOIN inturn_progress p FORCE INDEX (PRIMARY) ON p.job_id = b.k"
    READ_PROGRESS = f"SELECT p.job_id, p.activation, p.progress FROM {_PROGRESS}"
    SAVE_PROGRESS = f"""
        INSERT INTO inturn_progress (job_id, activation, progress)
        SELECT * FROM {_batch("id", "number", "result")}
        ON DUPLICATE KEY UPDATE progress = IF(activation <= b.number, b.result, progress),
                                activation = greatest(activation, b.number)
    """
    DELETE_PROGRESS = f"DELETE p FROM {_PROGRESS}"
    SCHEDULES = SCHEDULE_SQL

    RENEW_NODE = """
        INSERT INTO inturn_nodes (id, name, info, lease_ms, joined_at, expires_at, node_release)
        VALUES (?, ?, ?, ?, ?, ?, ?)
        ON DUPLICATE KEY UPDATE info = VALUES(info), expires_at = VALUES(expires_at)
    """
    DELETE_DEAD_NODE = "DELETE FROM inturn_nodes WHERE id = ? AND expires_at < ?"
    PROBE = f"""
        SELECT catalog_revision,
               (SELECT 1 FROM inturn_jobs {_BY_STATE} WHERE state = 'new' LIMIT 1),
               {_NEXT_WAKE}, {NEXT_CHECK}
        FROM inturn_control
    """

    TRY_LOCK_STATES = f"""
        SELECT j.id, j.state, j.changed_at FROM {_JOBS_BY_ID} {_FOR_UPDATE("j")} SKIP LOCKED
    """
    KEEP_OUTCOMES = f"""
        UPDATE {_KEYS}
        STRAIGHT_JOIN inturn_dedupe_keys d FORCE INDEX (PRIMARY) ON d.job_id = b.k
        {_JOBS} ON j.id = d.job_id
        SET d.ended_at = j.changed_at, d.state = j.state, d.error = j.error, d.result = j.result
        WHERE d.last_id IS NULL
    """
    DELETE_ATTEMPTS = f"""
        DELETE a FROM {_KEYS}
        STRAIGHT_JOIN inturn_attempts a FORCE INDEX (PRIMARY) ON a.job_id = b.k
    """
    DELETE_JOBS = f"DELETE j FROM {_JOBS_BY_ID}"
    DELETE_DEDUPE_KEYS = f"""
        DELETE d FROM {_KEYS}
        STRAIGHT_JOIN inturn_dedupe_keys d FORCE INDEX (PRIMARY) ON d.job_id = b.k
    """
    DELETE_OBJECT_RATES = f"""
        DELETE r FROM {_batch("digest", "us")}
        STRAIGHT_JOIN inturn_object_rates r FORCE INDEX (PRIMARY)
            ON r.digest = b.digest AND r.next_start_us = b.us
    """
