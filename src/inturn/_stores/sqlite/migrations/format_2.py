"""Format 2 in SQLite."""

# Release 1 works on beside these. Each is skipped if the first column, table or index that it
# makes is there already, and any other kind of statement must be safe to repeat.
ADDITIONS = (
    "ALTER TABLE inturn_jobs ADD COLUMN timer TEXT",
    "ALTER TABLE inturn_jobs ADD COLUMN waits_for TEXT",
    "ALTER TABLE inturn_jobs ADD COLUMN tenant INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE inturn_jobs ADD COLUMN own_rank INTEGER",
    "ALTER TABLE inturn_jobs ADD COLUMN batch INTEGER",
    "ALTER TABLE inturn_jobs ADD COLUMN batch_limit INTEGER",
    "ALTER TABLE inturn_jobs ADD COLUMN members TEXT",
    "ALTER TABLE inturn_jobs ADD COLUMN debounce_run INTEGER",
    """CREATE INDEX inturn_jobs_to_start ON inturn_jobs (type, version, sort_rank, tenant, turn)
WHERE state = 'ready'""",
    # While some job type has `inherit_priority`, this has a row for each row of `inturn_waits`.
    """CREATE TABLE inturn_ranks (
    digest    INTEGER NOT NULL,
    turn      INTEGER NOT NULL,
    sort_rank INTEGER NOT NULL,
    PRIMARY KEY (digest, turn)
) WITHOUT ROWID""",
    "CREATE INDEX inturn_ranks_best ON inturn_ranks (digest, sort_rank, turn)",
    "ALTER TABLE inturn_dedupe_keys ADD COLUMN payload_digest INTEGER",
    # A row with a `last_id` is no dedupe key, but a run of jobs with one debounce key.
    "ALTER TABLE inturn_dedupe_keys ADD COLUMN last_id INTEGER",
    "ALTER TABLE inturn_dedupe_keys ADD COLUMN due_by INTEGER",
    # This is apart from the job's row, which the handler's own transaction may have read.
    """CREATE TABLE inturn_progress (
    job_id     INTEGER PRIMARY KEY,
    activation INTEGER NOT NULL,
    progress   TEXT NOT NULL
)""",
    # Schedules that are made at run time. A `wake_at` of 0 has a node look at the row at once.
    """CREATE TABLE inturn_keyed_schedules (
    type         TEXT NOT NULL,
    schedule_key TEXT NOT NULL,
    timing       TEXT NOT NULL,
    created_at   INTEGER NOT NULL
                 DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
    wake_at      INTEGER NOT NULL DEFAULT 0,
    next_at      INTEGER,
    last_job_id  INTEGER,
    error        TEXT,
    job          TEXT NOT NULL,
    PRIMARY KEY (type, schedule_key)
)""",
    "CREATE INDEX inturn_keyed_schedules_timers ON inturn_keyed_schedules (wake_at)",
    # A link says that a job belongs to a group, depends on a job or depends on a group.
    """CREATE TABLE inturn_links (
    target INTEGER NOT NULL,
    job_id INTEGER NOT NULL,
    kind   INTEGER NOT NULL,
    PRIMARY KEY (kind, target, job_id)
) WITHOUT ROWID""",
    "CREATE INDEX inturn_links_by_job ON inturn_links (job_id)",
    # A job that depends on others awaits one of them at a time.
    """CREATE TABLE inturn_awaits (
    awaited_id INTEGER NOT NULL,
    job_id     INTEGER NOT NULL,
    PRIMARY KEY (awaited_id, job_id)
) WITHOUT ROWID""",
    """CREATE TABLE inturn_checks (
    due_at   INTEGER NOT NULL,
    job_id   INTEGER NOT NULL,
    pause_ms INTEGER NOT NULL,
    PRIMARY KEY (due_at, job_id, pause_ms)
) WITHOUT ROWID""",
    """CREATE TABLE inturn_groups (
    digest       INTEGER NOT NULL PRIMARY KEY,
    ended_until  INTEGER NOT NULL,
    first_failed INTEGER
) WITHOUT ROWID""",
    # Each row sums up which objects the jobs in a block of ids have.
    """CREATE TABLE inturn_blocks (
    block       INTEGER PRIMARY KEY,
    changes     INTEGER NOT NULL DEFAULT 1,
    last_turn   INTEGER NOT NULL DEFAULT 0,
    last_change INTEGER,
    objects     TEXT
)""",
    "ALTER TABLE inturn_nodes ADD COLUMN node_release INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE inturn_control ADD COLUMN last_id INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE inturn_control ADD COLUMN last_id_at INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE inturn_control ADD COLUMN first_awaited INTEGER",
    "ALTER TABLE inturn_control ADD COLUMN last_awaited INTEGER",
    "ALTER TABLE inturn_control ADD COLUMN oldest_release INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE inturn_control ADD COLUMN conversion TEXT",
    # Whoever finds this column reads the two before it as well.
    "ALTER TABLE inturn_control ADD COLUMN migrations INTEGER NOT NULL DEFAULT 1",
)
# Every round, command and heartbeat of release 1 names one of these columns, but no producer does.
FENCE = (
    "ALTER TABLE inturn_control RENAME COLUMN revision TO catalog_revision",
    "ALTER TABLE inturn_nodes RENAME COLUMN started_at TO joined_at",
)
# A rename checks all of the application's views and triggers, and fails if one names a table that
# is gone, or that needs an extension. From SQLite 3.38 on, this setting has it leave those alone.
LENIENT_FENCE = ("PRAGMA writable_schema = ON", *FENCE, "PRAGMA writable_schema = OFF")
CLEAN_UP = ("DROP INDEX inturn_jobs_ready",)
