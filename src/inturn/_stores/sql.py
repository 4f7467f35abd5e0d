"""The statements of rounds, heartbeats and pruning that every database must provide.

A statement with a text here is the same for all of them. Beside each of the others, a comment gives
its parameters and, after an arrow, the columns of its answer. Parentheses mean a batch of rows.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Protocol

from inturn._core.job import LEFT
from inturn._stores.link_sql import LinkSql
from inturn._stores.schedule_sql import ScheduleSql

SMALL_ENVELOPE_BYTES = 8192  # Larger envelopes are left out when many jobs are read.

# A round reads these columns after id, created_at, size and envelope, in the order of `Job`.
JOB_FIELDS = """
    j.state, j.type, j.version, j.sort_rank, j.turn, j.objects, j.expires_at, j.missing,
    j.attempt, j.max_attempts, j.activation, j.lost, j.cancelling, j.node, j.worker,
    j.started_at, j.changed_at, j.wake_at, j.error, j.timer, j.waits_for, j.tenant, j.own_rank,
    j.batch, j.batch_limit, j.debounce_run
"""

# A write of jobs sets these columns. Where its `result` is NULL, the stored one is kept.
CHANGED = (
    *("id", "state", "expires_at", "missing", "attempt", "max_attempts", "activation", "lost"),
    *("cancelling", "node", "worker", "started_at", "changed_at", "wake_at", "error", "result"),
    *("type", "timer", "waits_for", "batch", "batch_limit"),
)
ADMITTED = (
    *(*CHANGED, "version", "sort_rank", "own_rank"),
    *("duplicate_of", "turn", "objects", "tenant", "debounce_run"),
)
# Most jobs of a round differ in these alone, so the other values are sent once for all of them.
OWN_CHANGED, OWN_ADMITTED = ("id",), ("id", "turn", "objects", "tenant")
TEXT_COLUMNS = frozenset(
    {"state", "worker", "error", "result", "type", "objects", "timer", "waits_for"}
)
TAKES_A_SLOT = "(j.batch IS NULL OR j.batch = j.id)"  # A batch counts once against every limit.
_ACTIVE_OF_TYPE = f"inturn_jobs j WHERE state = 'active' AND type = ? AND {TAKES_A_SLOT}"


class Sql(Protocol):
    """The type checker refuses to create a subclass that lacks one of these."""

    LINKS: LinkSql

    # The schema

    READ_CONTROL_COLUMNS: str  # -> the name of each column of `inturn_control`, if it exists
    READ_NOW: str  # It works in every format.

    # The start of a round

    TRY_ADMISSION: str  # -> a true value if this transaction now holds the admission lock
    AWAIT_ADMISSION: str
    READ_CONTROL: str  # -> the fields of `Control`
    SAVE_CONTROL: str = (
        "UPDATE inturn_control SET last_turn = ?, unpark_after = ?, last_id = ?, last_id_at = ?"
    )
    RAISE_REVISION: str = "UPDATE inturn_control SET catalog_revision = catalog_revision + 1"

    READ_TYPES: str = "SELECT type, version, declaration FROM inturn_types"
    READ_FLOWS: str = "SELECT type, limits, paused FROM inturn_flows"
    READ_PAUSED_OBJECTS: str = "SELECT digest, name FROM inturn_paused_objects"

    # Finding work, without locks

    READ_NEW: str  # limit -> id, created_at, size, envelope
    READ_PARKED: str  # type, after id, limit -> jobs
    READ_TIMERS: str  # now, limit -> jobs
    READ_JOBS: str  # ids -> jobs
    READ_ENVELOPES: str  # ids -> id, envelope
    READ_OBJECTS: str  # ids -> id, objects
    READ_MEMBERS: str  # ids -> id, members
    READ_ACTIVATIONS: str  # ids -> id, activation, node, cancelling
    # A key whose job was deleted by hand has ended at the time 0, and so is free.
    READ_DEDUPE_KEYS: str  # digests -> digest, job_id, ended_at, payload_digest
    # A debounce run is a row among the dedupe keys, under the id of its first job.
    READ_DEBOUNCE_RUNS: str  # digests -> the fields of `DebounceRun`
    READ_BEST_RANKS: str  # (digest, the holder's turn) -> digest, sort_rank

    READ_NODE_LEASES: str = "SELECT id, lease_ms, expires_at FROM inturn_nodes"
    # This walks only the active jobs, which are at most as many as the workers have slots.
    READ_LEASES: str = """
        SELECT id, activation, node, wake_at, batch FROM inturn_jobs
        WHERE state = 'active' ORDER BY type, changed_at, id
    """
    COUNT_ACTIVE: str = f"SELECT count(*) FROM {_ACTIVE_OF_TYPE}"
    READ_ACTIVE_TENANTS: str = f"SELECT id, tenant FROM {_ACTIVE_OF_TYPE}"

    # Locking. A batch is sorted, and its rows are locked in that order.

    LOCK_OBJECTS: str  # digests -> digest, job_id, waiting
    LOCK_JOBS: str  # ids -> jobs
    TRY_LOCK_JOBS: str  # ids -> jobs, skipping those that another transaction has locked
    LOCK_FLOW: str  # type -> next_start_us
    LOCK_PAUSED_OBJECTS: str  # digests -> digest
    READ_OBJECT_RATES: str  # digests -> digest, next_start_us

    # Writing

    WRITE_CHANGED: str  # rows of CHANGED
    WRITE_ADMITTED: str  # rows of ADMITTED
    WRITE_CHANGED_GROUP: str  # ids, then a value for each other column of CHANGED
    WRITE_ADMITTED_GROUP: str  # rows of OWN_ADMITTED, then a value for each other column
    WRITE_MEMBERS: str  # (id, members)
    INSERT_LOCKS: str  # (digest, job_id, waiting)
    UPDATE_LOCKS: str
    DELETE_LOCKS: str  # digests
    INSERT_WAITS: str  # (digest, turn, job_id)
    DELETE_WAITS: str  # (digest, turn)
    INSERT_RANKS: str  # (digest, turn, sort_rank)
    DELETE_RANKS: str  # (digest, turn)
    INSERT_ATTEMPTS: str  # the fields of `Attempt`. One whose key is taken is left out.
    INSERT_DEDUPE_KEYS: str  # (digest, job_id, type, payload_digest)
    SAVE_DEBOUNCE_RUNS: str  # the fields of `DebounceRun`
    SAVE_OBJECT_RATES: str  # (digest, next_start_us)
    SAVE_FLOW: str = "UPDATE inturn_flows SET next_start_us = ? WHERE type = ?"
    INSERT_TYPE: str = "INSERT INTO inturn_types (declaration, type, version) VALUES (?, ?, ?)"

    # This matches the activation and not the worker, because a worker can get one job twice. It
    # reads no other table and no clock, since the handler's transaction may have an old snapshot.
    # The timer makes some node release the locks if this worker never reports.
    COMPLETE_IN_HANDLER: str = """
        UPDATE inturn_jobs
        SET state = 'completed', result = ?, error = NULL,
            wake_at = started_at + 1000, timer = 'release'
        WHERE id = ? AND activation = ? AND node IS NOT NULL AND state <> 'completed'
    """

    # Progress, and schedules that are made at run time

    READ_PROGRESS: str  # job ids -> job_id, activation, progress
    SAVE_PROGRESS: str  # (job_id, activation, progress). That of a later activation is kept.
    DELETE_PROGRESS: str  # job ids
    SCHEDULES: ScheduleSql

    # Heartbeats and polls

    RENEW_NODE: str  # the fields of `NodeRecord`
    DELETE_DEAD_NODE: str  # id, the time before which it must have expired
    END_FROZEN_ROUNDS: str | None = None  # It is for a server whose own timeout can miss one.
    CHANGE_COUNTER: str | None = None  # -> a value that changes when another session commits
    PROBE: str  # -> revision, whether a job is new, the next timer, the next check

    # The index of objects

    MARK_BLOCKS: str  # blocks. Each gets a row without `objects`, and with one more of `changes`.
    # This takes a block and the fields of `Summary`. A row with other `changes` stays as it is.
    SAVE_BLOCK: str = """
        INSERT INTO inturn_blocks (block, objects, last_turn, last_change, changes)
        VALUES (?, ?, ?, ?, ?) ON CONFLICT (block) DO UPDATE
        SET objects = excluded.objects, last_turn = excluded.last_turn,
            last_change = excluded.last_change
        WHERE inturn_blocks.changes = excluded.changes
    """

    # Pruning

    TRY_LOCK_STATES: str  # ids -> id, state, changed_at, skipping locked rows
    KEEP_OUTCOMES: str  # job ids. It copies each outcome to the job's dedupe key, but not to a run.
    DELETE_ATTEMPTS: str  # job ids
    DELETE_JOBS: str  # ids
    DELETE_DEDUPE_KEYS: str  # job ids
    DELETE_OBJECT_RATES: str  # (digest, next_start_us). A row that has changed is kept.

    OBJECTS_SIZE: str  # This is the number of bytes in `j.objects`.
    ENVELOPE_SIZE: str  # This is the same for `j.envelope`,
    ENVELOPE_HAS: str  # and this is true if that contains the text of a parameter.

    def search_envelopes(self, words: int) -> str:
        """after id, until id, each word -> the fields of `Found`"""
        return f"""
            SELECT (
                SELECT j.id FROM inturn_jobs j WHERE j.id > ? AND j.id <= ? AND CASE
                    WHEN {self.ENVELOPE_SIZE} > {SMALL_ENVELOPE_BYTES} THEN TRUE
                    ELSE {" OR ".join([self.ENVELOPE_HAS] * words)}
                END
                ORDER BY j.id LIMIT 1
            ), coalesce((SELECT id FROM inturn_jobs ORDER BY id DESC LIMIT 1), 0)
        """

    def lean(self, statement: str, inline: int, *, with_objects: bool = False) -> str:
        """Have a read of jobs leave out each value of more than `inline` bytes."""
        return _lean(statement, inline, None if with_objects else self.OBJECTS_SIZE)


def inline_bytes(most_bytes: int, jobs: int) -> int:
    """How large a value may be for a read of so many jobs to stay within `most_bytes`."""
    # Having few sizes keeps the number of prepared statements low.
    return next((n for n in (SMALL_ENVELOPE_BYTES, 2048, 512) if n * jobs <= most_bytes), 128)


@lru_cache(maxsize=256)
def _lean(statement: str, inline: int, size: str | None) -> str:
    statement = statement.replace(f"<= {SMALL_ENVELOPE_BYTES}", f"<= {inline}")
    if size is None:
        return statement
    objects = f"CASE WHEN {size} > {inline} THEN CAST({size} AS CHAR(10)) ELSE j.objects END"
    return statement.replace(" j.objects,", f" {objects},")


# A completion by one statement sets these columns, as `Journal.end` would.
COMPLETED = {
    "state": "'completed'",
    "missing": str(LEFT),
    "cancelling": "0",
    "node": "NULL",
    "wake_at": "NULL",
    "timer": "NULL",
    "waits_for": "NULL",
    "error": "NULL",
}


def assignments(values: Mapping[str, str], target: str = "") -> str:
    """The SET list that gives the columns of the job `j` these expressions."""
    values = {**values, "result": f"coalesce({values['result']}, j.result)"}
    return ", ".join(f"{target}{name} = {value}" for name, value in values.items() if name != "id")


def shared(columns: tuple[str, ...], own: tuple[str, ...]) -> tuple[str, ...]:
    """The columns in which a group of jobs has the same values."""
    return tuple(name for name in columns if name not in own)
