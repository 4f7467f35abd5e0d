"""PostgreSQL's statements. A batch arrives as one array for each of its columns.

Queue tables swing between empty and huge, so statistics are always wrong and every plan is pinned:
`SETTINGS` rules out scans, sorts and hashes, and each read has an ORDER BY that only one index
gives. A write joins its batch with BETWEEN, because with `=` the planner may make the table the
outer side of the join, and scan a whole index.
"""

from collections.abc import Sequence

from inturn._core.limits import MAX_ID
from inturn._stores.link_sql import CONTROL_FIELDS, NEXT_CHECK
from inturn._stores.postgresql.links import PostgresqlLinkSql
from inturn._stores.postgresql.schedules import SCHEDULE_SQL
from inturn._stores.session import IDLE_TRANSACTION_S, LOCK_TIMEOUT_S
from inturn._stores.sql import (
    ADMITTED,
    CHANGED,
    COMPLETED,
    JOB_FIELDS,
    OWN_ADMITTED,
    OWN_CHANGED,
    SMALL_ENVELOPE_BYTES,
    TAKES_A_SLOT,
    TEXT_COLUMNS,
    Sql,
    assignments,
    shared,
)

SETTINGS = {
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_sort": "off",
    "enable_incremental_sort": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_memoize": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "plan_cache_mode": "force_generic_plan",
    "lock_timeout": f"{LOCK_TIMEOUT_S}s",
    "idle_in_transaction_session_timeout": f"{IDLE_TRANSACTION_S}s",
}
APPLICATION_NAME = "inturn"

_NOW = "(date_part('epoch', clock_timestamp()) * 1000)::bigint"
_NEXT_WAKE = "(SELECT wake_at FROM inturn_jobs WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT 1)"
# The table's oid tells apart two queues in two schemas of one database.
_QUEUE = "'inturn_jobs'::regclass::oid"
_ADMISSION_LOCK = f"1768846453, {_QUEUE}::int4"  # The first key spells 'intu'.
_NEW_JOB = f"""
    j.id, j.created_at, octet_length(j.envelope),
    CASE WHEN octet_length(j.envelope) <= {SMALL_ENVELOPE_BYTES} THEN textsend(j.envelope) END
"""
JOB = f"{_NEW_JOB}, {JOB_FIELDS}"
_JOBS_BY_ID = "inturn_jobs j WHERE j.id = ANY (?::bigint[]) ORDER BY j.id"
# This matches the index `inturn_jobs_new`, which a statement must order by `id + 0` to use.
IS_NEW = "type = '' AND error IS NULL AND state = 'new'"
# This finds the job `j` with the id `i.id`, if it is still in the state of its run `r`.
RUN_JOB = """LATERAL (
    SELECT * FROM inturn_jobs WHERE id = i.id AND state = r.state AND changed_at = r.changed_at
    OFFSET 0
) j"""
_ACTIVE = f"inturn_runs r, unnest(r.ids) AS i (id), {RUN_JOB} WHERE r.state = 'active'"
# This finds the lock of `k.digest`. While an old snapshot is open, every past version of it stays
# in the index. The current one is then the last, so a backward scan meets it first.
_LOCK = """
    FROM inturn_locks WHERE digest >= k.digest AND digest <= k.digest ORDER BY digest DESC LIMIT 1
"""


def _write_jobs(columns: tuple[str, ...], own: tuple[str, ...]) -> str:
    """The statement takes an array for each of `own`, and then a value for each other column."""

    def parameter(n: int, name: str) -> str:
        return f"${n}::{'text' if name in TEXT_COLUMNS else 'bigint'}"

    arrays = (f"unnest({parameter(n, name)}[]) AS {name}" for n, name in enumerate(own, 1))
    values = {name: f"b.{name}" for name in own}
    values |= {
        name: parameter(n, name) for n, name in enumerate(shared(columns, own), len(own) + 1)
    }
    shelved = f"CASE WHEN {values['state']} NOT IN ('new', 'active', 'completed') THEN {{}} END"
    values["shelf"] = shelved.format(values["state"])
    values["shelved_at"] = shelved.format(values["changed_at"])
    return f"""
        UPDATE inturn_jobs j SET {assignments(values)} FROM (SELECT {", ".join(arrays)}) b
        WHERE j.id BETWEEN b.id AND b.id
    """


class PostgresqlSql(Sql):
    LINKS = PostgresqlLinkSql()
    READ_CONTROL_COLUMNS = """
        SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass('inturn_control')
    """
    READ_NOW = f"SELECT {_NOW} + clock_offset_ms FROM inturn_control"

    # The answer is also kept in a setting, which lets the read of new jobs follow at once.
    TRY_ADMISSION = f"""
        SELECT set_config('inturn.admits', pg_try_advisory_xact_lock({_ADMISSION_LOCK})::text, true)
               ::boolean
    """
    AWAIT_ADMISSION = f"""
        SELECT set_config('inturn.admits', 'true', true)::boolean
        FROM pg_advisory_xact_lock({_ADMISSION_LOCK})
    """
    # The time is kept in a setting too, so that completions can follow at once and still get it.
    READ_CONTROL = f"""
        SELECT set_config('inturn.now', ({_NOW} + clock_offset_ms)::text, true)::bigint,
               clock_offset_ms, catalog_revision, last_turn,
               unpark_after, {_NEXT_WAKE}, oldest_release, last_id, last_id_at, {CONTROL_FIELDS},
               first_ids, last_ids, horizons, pg_snapshot_xmin(pg_current_snapshot())::text::bigint
        FROM inturn_control
    """
    # This transaction draws its id after it read the new jobs, so that id is a horizon for the
    # gaps which the read found: whoever drew the missing ids has a lower one.
    SAVE_CONTROL_AND_RANGES = f"""
        UPDATE inturn_control
        SET last_turn = ?, unpark_after = ?, last_id = ?, last_id_at = ?,
            first_ids = ?, last_ids = ?,
            horizons = array_replace(?::bigint[], {MAX_ID}, pg_current_xact_id()::text::bigint)
    """

    # This walks over the dead index entry of every job that was new since the oldest snapshot.
    READ_NEW = f"""
        SELECT {_NEW_JOB} FROM inturn_jobs j
        WHERE current_setting('inturn.admits')::boolean AND {IS_NEW}
        ORDER BY id + 0 LIMIT ?
    """
    # This walks over no dead entry. The ranges are in order, and a nested loop keeps that order.
    # The last range begins a little early, since a new job there shows that the ids were set back.
    READ_NEW_IN_RANGES = f"""
        SELECT n.*
        FROM unnest((SELECT first_ids FROM inturn_control), (SELECT last_ids FROM inturn_control))
                 WITH ORDINALITY AS r (first_id, last_id, n),
             LATERAL (
                 SELECT {_NEW_JOB} FROM inturn_jobs j
                 WHERE {IS_NEW} AND id + 0 <= r.last_id AND id + 0 >= CASE
                     WHEN r.last_id < {MAX_ID} THEN r.first_id
                     ELSE greatest(
                         r.first_id - 16, (SELECT last_ids FROM inturn_control)[r.n - 1] + 1
                     )
                 END
                 ORDER BY id + 0 LIMIT $1
             ) n
        WHERE current_setting('inturn.admits')::boolean
        LIMIT $1
    """
    READ_PARKED = f"""
        SELECT {JOB} FROM inturn_jobs j
        WHERE shelf = 'parked' AND type = ? AND (shelved_at, id) > (0, ?) AND state = shelf
        ORDER BY shelved_at, id LIMIT ?
    """
    READ_TIMERS = f"SELECT {JOB} FROM inturn_jobs j WHERE wake_at <= ? ORDER BY wake_at, id LIMIT ?"
    READ_JOBS = f"SELECT {JOB} FROM {_JOBS_BY_ID}"
    READ_ENVELOPES = f"SELECT j.id, textsend(j.envelope) FROM {_JOBS_BY_ID}"
    READ_OBJECTS = f"SELECT j.id, j.objects FROM {_JOBS_BY_ID}"
    READ_MEMBERS = f"SELECT j.id, j.members FROM {_JOBS_BY_ID}"
    OBJECTS_SIZE = "octet_length(j.objects)"
    ENVELOPE_SIZE = "octet_length(j.envelope)"
    ENVELOPE_HAS = 'strpos(j.envelope COLLATE "C", ?) > 0'
    READ_ACTIVATIONS = f"SELECT j.id, j.activation, j.node, j.cancelling FROM {_JOBS_BY_ID}"
    READ_DEDUPE_KEYS = """
        SELECT d.digest, d.job_id, coalesce(d.ended_at, nullif(coalesce((
            SELECT CASE
                WHEN type <> d.type THEN 0
                WHEN state IN ('completed', 'failed', 'cancelled') THEN changed_at ELSE -1
            END
            FROM inturn_jobs WHERE id = d.job_id
        ), 0), -1)), d.payload_digest
        FROM unnest(?::text[]) AS k (digest),
             LATERAL (
                 SELECT * FROM inturn_dedupe_keys WHERE digest >= k.digest AND digest <= k.digest
                 ORDER BY digest DESC, job_id DESC LIMIT 1
             ) d
    """
    READ_DEBOUNCE_RUNS = """
        SELECT d.job_id, d.digest, d.type, d.last_id, d.due_by, d.ended_at
        FROM unnest(?::text[]) AS k (digest),
             LATERAL (
                 SELECT * FROM inturn_dedupe_keys WHERE digest >= k.digest AND digest <= k.digest
                 ORDER BY digest DESC, job_id DESC LIMIT 1
             ) d
    """
    # Starting at the holder's turn skips the dead index entries of those who waited before.
    READ_FIRST_WAITERS = """
        SELECT w.digest, w.turn, w.job_id
        FROM unnest(?::bigint[], ?::bigint[]) AS k (digest, turn),
             LATERAL (
                 SELECT * FROM inturn_waits WHERE digest = k.digest AND turn > k.turn
                 ORDER BY turn LIMIT 1
             ) w
    """
    READ_LINES = """
        SELECT w.digest, w.turn, w.job_id
        FROM unnest(?::bigint[], ?::bigint[], ?::bigint[]) AS k (digest, turn, most),
             LATERAL (
                 SELECT * FROM inturn_waits WHERE digest = k.digest AND turn > k.turn
                 ORDER BY turn LIMIT k.most
             ) w
    """
    READ_BEST_RANKS = """
        SELECT r.digest, r.sort_rank
        FROM unnest(?::bigint[], ?::bigint[]) AS k (digest, turn),
             LATERAL (
                 SELECT * FROM inturn_ranks WHERE digest = k.digest AND turn > k.turn
                 ORDER BY sort_rank, turn LIMIT 1
             ) r
    """

    READ_LEASES = f"SELECT DISTINCT j.id, j.activation, j.node, j.wake_at, j.batch FROM {_ACTIVE}"
    COUNT_ACTIVE = f"SELECT count(DISTINCT j.id) FROM {_ACTIVE} AND r.type = ? AND {TAKES_A_SLOT}"
    READ_ACTIVE_TENANTS = f"SELECT j.id, j.tenant FROM {_ACTIVE} AND r.type = ? AND {TAKES_A_SLOT}"

    # The digests are sorted, and a nested loop locks them in that order.
    LOCK_OBJECTS = f"""
        SELECT l.* FROM unnest(?::bigint[]) AS k (digest),
             LATERAL (SELECT digest, job_id, waiting {_LOCK} FOR UPDATE) l
    """
    LOCK_JOBS = f"SELECT {JOB} FROM {_JOBS_BY_ID} FOR UPDATE"
    TRY_LOCK_JOBS = f"SELECT {JOB} FROM {_JOBS_BY_ID} FOR UPDATE SKIP LOCKED"
    LOCK_FLOW = "SELECT next_start_us FROM inturn_flows WHERE type = ? FOR UPDATE"
    LOCK_PAUSED_OBJECTS = """
        SELECT digest FROM inturn_paused_objects WHERE digest = ANY (?::bigint[]) FOR SHARE
    """
    READ_OBJECT_RATES = """
        SELECT digest, next_start_us FROM inturn_object_rates
        WHERE digest = ANY (?::bigint[]) ORDER BY digest
    """

    WRITE_CHANGED = _write_jobs(CHANGED, CHANGED)
    WRITE_ADMITTED = _write_jobs(ADMITTED, ADMITTED)
    WRITE_CHANGED_GROUP = _write_jobs(CHANGED, OWN_CHANGED)
    WRITE_ADMITTED_GROUP = _write_jobs(ADMITTED, OWN_ADMITTED)
    _ENDS_NOW = "(SELECT current_setting('inturn.now')::bigint)"
    # This checks and writes in one statement. The checks are spelt so that no index can serve
    # them, which keeps the plan on the primary key.
    COMPLETE_ACTIVE = f"""
        UPDATE inturn_jobs j
        SET {assignments({**COMPLETED, "result": "b.result", "changed_at": _ENDS_NOW})}
        FROM unnest(?::bigint[], ?::bigint[], ?::text[]) AS b (id, activation, result)
        WHERE j.id BETWEEN b.id AND b.id
          AND j.activation - b.activation = 0 AND j.state IS NOT DISTINCT FROM 'active'
        RETURNING j.id
    """
    WRITE_MEMBERS = """
        UPDATE inturn_jobs j SET members = b.members
        FROM unnest(?::bigint[], ?::text[]) AS b (id, members) WHERE j.id BETWEEN b.id AND b.id
    """
    INSERT_LOCKS = """
        INSERT INTO inturn_locks (digest, job_id, waiting)
        SELECT unnest(?::bigint[]), unnest(?::bigint[]), unnest(?::bigint[])
    """
    UPDATE_LOCKS = f"""
        UPDATE inturn_locks l SET job_id = k.job_id, waiting = k.waiting
        FROM unnest(?::bigint[], ?::bigint[], ?::bigint[]) AS k (digest, job_id, waiting)
        WHERE l.ctid = (SELECT ctid {_LOCK})
    """
    DELETE_LOCKS = f"""
        DELETE FROM inturn_locks WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid {_LOCK}) FROM unnest(?::bigint[]) AS k (digest)
        ))
    """
    INSERT_WAITS = """
        INSERT INTO inturn_waits (digest, turn, job_id)
        SELECT unnest(?::bigint[]), unnest(?::bigint[]), unnest(?::bigint[])
    """
    DELETE_WAITS = """
        DELETE FROM inturn_waits w USING unnest(?::bigint[], ?::bigint[]) AS b (digest, turn)
        WHERE w.digest = ANY (ARRAY[b.digest]) AND w.turn BETWEEN b.turn AND b.turn
    """
    MARK_BLOCKS = """
        INSERT INTO inturn_blocks (block) SELECT unnest(?::bigint[])
        ON CONFLICT (block) DO UPDATE SET objects = NULL, changes = inturn_blocks.changes + 1
    """
    INSERT_RANKS = """
        INSERT INTO inturn_ranks (digest, turn, sort_rank)
        SELECT unnest(?::bigint[]), unnest(?::bigint[]), unnest(?::bigint[])
    """
    # Only the primary key gives this order, and the other index would be read for a whole line.
    DELETE_RANKS = """
        DELETE FROM inturn_ranks WHERE ctid = ANY (ARRAY(
            SELECT r.ctid FROM unnest(?::bigint[], ?::bigint[]) AS b (digest, turn), LATERAL (
                SELECT ctid FROM inturn_ranks
                WHERE digest = b.digest AND turn BETWEEN b.turn AND b.turn ORDER BY turn LIMIT 1
            ) r
        ))
    """
    INSERT_ATTEMPTS = """
        INSERT INTO inturn_attempts
            (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback)
        SELECT * FROM unnest(
            ?::bigint[], ?::bigint[], ?::bigint[], ?::text[], ?::text[], ?::bigint[], ?::bigint[],
            ?::text[], ?::text[]
        ) ON CONFLICT DO NOTHING
    """
    INSERT_DEDUPE_KEYS = """
        INSERT INTO inturn_dedupe_keys (digest, job_id, type, payload_digest)
        SELECT * FROM unnest(?::text[], ?::bigint[], ?::text[], ?::bigint[]) ON CONFLICT DO NOTHING
    """
    SAVE_DEBOUNCE_RUNS = """
        INSERT INTO inturn_dedupe_keys (job_id, digest, type, last_id, due_by, ended_at)
        SELECT * FROM unnest(
            ?::bigint[], ?::text[], ?::text[], ?::bigint[], ?::bigint[], ?::bigint[]
        )
        ON CONFLICT (job_id) DO UPDATE
        SET (digest, type, last_id, due_by, ended_at) =
            (excluded.digest, excluded.type, excluded.last_id, excluded.due_by, excluded.ended_at)
    """
    SAVE_OBJECT_RATES = """
        INSERT INTO inturn_object_rates (digest, next_start_us)
        SELECT * FROM unnest(?::bigint[], ?::bigint[])
        ON CONFLICT (digest) DO UPDATE SET next_start_us = excluded.next_start_us
    """
    ANNOUNCE = f"SELECT pg_notify('inturn_' || {_QUEUE}, unnest(?::text[]))::text"
    CHANNEL = f"SELECT 'inturn_' || {_QUEUE}"

    READ_PROGRESS = """
        SELECT job_id, activation, progress FROM inturn_progress WHERE job_id = ANY (?::bigint[])
    """
    SAVE_PROGRESS = """
        INSERT INTO inturn_progress AS p (job_id, activation, progress)
        SELECT * FROM unnest(?::bigint[], ?::bigint[], ?::text[])
        ON CONFLICT (job_id) DO UPDATE
        SET activation = excluded.activation, progress = excluded.progress
        WHERE p.activation <= excluded.activation
    """
    DELETE_PROGRESS = "DELETE FROM inturn_progress WHERE job_id = ANY (?::bigint[])"
    SCHEDULES = SCHEDULE_SQL

    RENEW_NODE = """
        INSERT INTO inturn_nodes (id, name, info, lease_ms, joined_at, expires_at, node_release)
        VALUES (?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET info = excluded.info, expires_at = excluded.expires_at
    """
    DELETE_DEAD_NODE = """
        DELETE FROM inturn_nodes WHERE id = (
            SELECT id FROM inturn_nodes WHERE id = ? AND expires_at < ? FOR UPDATE SKIP LOCKED
        )
    """
    # The server's idle timeout does not run while it reads half a message or writes an answer.
    END_FROZEN_ROUNDS = f"""
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE application_name = '{APPLICATION_NAME}'
          AND datname = current_database() AND usename = session_user AND xact_start IS NOT NULL
          AND wait_event IN ('ClientRead', 'ClientWrite')
          AND state_change < clock_timestamp() - interval '{IDLE_TRANSACTION_S + 1} s'
    """
    PROBE = f"""
        SELECT catalog_revision, (
            SELECT n.id
            FROM unnest(first_ids, last_ids) AS r (first_id, last_id),
                 LATERAL (
                     SELECT id FROM inturn_jobs
                     WHERE {IS_NEW} AND id + 0 BETWEEN r.first_id AND r.last_id
                     ORDER BY id + 0 LIMIT 1
                 ) n
            LIMIT 1
        ), {_NEXT_WAKE}, {NEXT_CHECK}
        FROM inturn_control
    """

    TRY_LOCK_STATES = (
        f"SELECT j.id, j.state, j.changed_at FROM {_JOBS_BY_ID} FOR UPDATE SKIP LOCKED"
    )
    KEEP_OUTCOMES = """
        UPDATE inturn_dedupe_keys d
        SET (ended_at, state, error, result) =
            (SELECT changed_at, state, error, result FROM inturn_jobs WHERE id = d.job_id)
        WHERE job_id = ANY (?::bigint[]) AND last_id IS NULL
    """
    DELETE_ATTEMPTS = "DELETE FROM inturn_attempts WHERE job_id = ANY (?::bigint[])"
    DELETE_JOBS = "DELETE FROM inturn_jobs WHERE id = ANY (?::bigint[])"
    DELETE_DEDUPE_KEYS = "DELETE FROM inturn_dedupe_keys WHERE job_id = ANY (?::bigint[])"
    DELETE_OBJECT_RATES = """
        DELETE FROM inturn_object_rates r USING unnest(?::bigint[], ?::bigint[]) AS b (digest, us)
        WHERE r.digest BETWEEN b.digest AND b.digest AND r.next_start_us - b.us = 0
    """

    INSERT_JOB = "INSERT INTO inturn_jobs (envelope) VALUES (?) RETURNING id"
    # The envelopes travel as one text, which no driver has to escape as an array. Valid JSON
    # never contains the separator.
    INSERT_JOBS = """
        INSERT INTO inturn_jobs (envelope) SELECT string_to_table(?, chr(30)) RETURNING id
    """

    @classmethod
    def insert_statement(cls, envelopes: Sequence[bytes]) -> tuple[str, bytes]:
        if len(envelopes) == 1:
            return cls.INSERT_JOB, envelopes[0]
        return cls.INSERT_JOBS, b"\x1e".join(envelopes)
