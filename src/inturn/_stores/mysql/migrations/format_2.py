"""Format 2 on MySQL and MariaDB."""

# Release 1 works on beside these. Each is skipped if the first column, table or index that it
# makes is there already, and any other kind of statement must be safe to repeat.
ADDITIONS = (
    """ALTER TABLE inturn_jobs
    ADD COLUMN timer VARCHAR(12),
    ADD COLUMN waits_for VARCHAR(12),
    ADD COLUMN own_rank INT,
    ADD COLUMN batch BIGINT,
    ADD COLUMN batch_limit INT,
    ADD COLUMN members MEDIUMTEXT,
    ADD COLUMN debounce_run BIGINT,
    ADD COLUMN tenant BIGINT NOT NULL DEFAULT 0""",
    """ALTER TABLE inturn_jobs
    ADD KEY inturn_jobs_to_start (ready_type, ready_version, ready_rank, tenant, ready_turn)""",
    # While some job type has `inherit_priority`, this has a row for each row of `inturn_waits`.
    """CREATE TABLE inturn_ranks (
    digest    BIGINT NOT NULL,
    turn      BIGINT NOT NULL,
    sort_rank INT NOT NULL,
    PRIMARY KEY (digest, turn),
    KEY inturn_ranks_best (digest, sort_rank, turn)
) ENGINE = InnoDB""",
    # A row with a `last_id` is no dedupe key, but a run of jobs with one debounce key.
    """ALTER TABLE inturn_dedupe_keys
    ADD COLUMN payload_digest BIGINT,
    ADD COLUMN last_id BIGINT,
    ADD COLUMN due_by BIGINT""",
    # This is apart from the job's row, which the handler's own transaction may have read.
    """CREATE TABLE inturn_progress (
    job_id     BIGINT NOT NULL PRIMARY KEY,
    activation BIGINT NOT NULL,
    progress   TEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin""",
    # Schedules that are made at run time. A `wake_at` of 0 has a node look at the row at once.
    """CREATE TABLE inturn_keyed_schedules (
    type         VARCHAR(255) NOT NULL,
    schedule_key VARCHAR(255) NOT NULL,
    timing       TEXT NOT NULL,
    created_at   BIGINT NOT NULL
                 DEFAULT (TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000),
    wake_at      BIGINT NOT NULL DEFAULT 0,
    next_at      BIGINT,
    last_job_id  BIGINT,
    error        TEXT,
    job          MEDIUMTEXT NOT NULL,
    PRIMARY KEY (type, schedule_key),
    KEY inturn_keyed_schedules_timers (wake_at)
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin""",
    # A link says that a job belongs to a group, depends on a job or depends on a group.
    """CREATE TABLE inturn_links (
    target BIGINT NOT NULL,
    job_id BIGINT NOT NULL,
    kind   TINYINT NOT NULL,
    PRIMARY KEY (kind, target, job_id),
    KEY inturn_links_by_job (job_id)
) ENGINE = InnoDB""",
    # A job that depends on others awaits one of them at a time.
    """CREATE TABLE inturn_awaits (
    awaited_id BIGINT NOT NULL,
    job_id     BIGINT NOT NULL,
    PRIMARY KEY (awaited_id, job_id)
) ENGINE = InnoDB""",
    """CREATE TABLE inturn_checks (
    due_at   BIGINT NOT NULL,
    job_id   BIGINT NOT NULL,
    pause_ms BIGINT NOT NULL,
    PRIMARY KEY (due_at, job_id, pause_ms)
) ENGINE = InnoDB""",
    """CREATE TABLE inturn_groups (
    digest       BIGINT NOT NULL PRIMARY KEY,
    ended_until  BIGINT NOT NULL,
    first_failed BIGINT
) ENGINE = InnoDB""",
    # Each row sums up which objects the jobs in a block of ids have.
    """CREATE TABLE inturn_blocks (
    block       BIGINT NOT NULL PRIMARY KEY,
    changes     BIGINT NOT NULL DEFAULT 1,
    last_turn   BIGINT NOT NULL DEFAULT 0,
    last_change BIGINT,
    objects     MEDIUMTEXT
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin""",
    "ALTER TABLE inturn_nodes ADD COLUMN node_release INT NOT NULL DEFAULT 1",
    # This table has the database's own character set, and `conversion` holds a job type's name.
    """ALTER TABLE inturn_control
    ADD COLUMN last_id BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN last_id_at BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN first_awaited BIGINT,
    ADD COLUMN last_awaited BIGINT,
    ADD COLUMN conversion TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    ADD COLUMN migrations INT NOT NULL DEFAULT 1,
    ADD COLUMN oldest_release INT NOT NULL DEFAULT 1""",
)
# Every round, command and heartbeat of release 1 names one of these columns, but no producer does.
FENCE = (
    "ALTER TABLE inturn_control RENAME COLUMN revision TO catalog_revision",
    "ALTER TABLE inturn_nodes RENAME COLUMN started_at TO joined_at",
)
CLEAN_UP = ("ALTER TABLE inturn_jobs DROP KEY inturn_jobs_ready",)
