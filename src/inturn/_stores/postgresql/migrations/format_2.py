"""Format 2 on PostgreSQL.

PostgreSQL writes every index again for an update that changes any indexed column. So `state` and
`changed_at` are indexed only through the copies `shelf` and `shelved_at`, which are null for new,
active and completed jobs. Completing a job then writes no index. Active and completed jobs are
found through `inturn_runs`, which gets one row for each job type in a round.
"""

# Release 1 works on beside these. Each is skipped if the first column, table or index that it
# makes is there already, and any other kind of statement must be safe to repeat.
ADDITIONS = (
    """ALTER TABLE inturn_jobs
    ADD COLUMN timer text COLLATE "C",
    ADD COLUMN waits_for text COLLATE "C",
    ADD COLUMN tenant bigint NOT NULL DEFAULT 0,
    ADD COLUMN own_rank integer,
    ADD COLUMN batch bigint,
    ADD COLUMN batch_limit integer,
    ADD COLUMN members text,
    ADD COLUMN debounce_run bigint,
    ADD COLUMN shelf text COLLATE "C",
    ADD COLUMN shelved_at bigint,
    SET (fillfactor = 40)""",
    # Admission gives a job either a type or an error. The sum keeps plans off the primary key.
    "CREATE INDEX inturn_jobs_new ON inturn_jobs ((id + 0)) WHERE type = '' AND error IS NULL",
    """CREATE INDEX inturn_jobs_shelves ON inturn_jobs (shelf, type, shelved_at, id)
WHERE shelf IS NOT NULL""",
    """CREATE INDEX inturn_jobs_to_start ON inturn_jobs (type, version, sort_rank, tenant, turn)
WHERE shelf = 'ready'""",
    """CREATE TABLE inturn_runs (
    state      text COLLATE "C" NOT NULL,
    type       text COLLATE "C" NOT NULL,
    changed_at bigint NOT NULL,
    number     bigint GENERATED ALWAYS AS IDENTITY,
    ids        bigint[] NOT NULL,
    PRIMARY KEY (state, type, changed_at, number)
)""",
    # While some job type has `inherit_priority`, this has a row for each row of `inturn_waits`.
    """CREATE TABLE inturn_ranks (
    digest    bigint NOT NULL,
    turn      bigint NOT NULL,
    sort_rank integer NOT NULL,
    PRIMARY KEY (digest, turn)
)""",
    "CREATE INDEX inturn_ranks_best ON inturn_ranks (digest, sort_rank, turn)",
    # A row with a `last_id` is no dedupe key, but a run of jobs with one debounce key.
    """ALTER TABLE inturn_dedupe_keys
    ADD COLUMN payload_digest bigint,
    ADD COLUMN last_id bigint,
    ADD COLUMN due_by bigint""",
    # This is apart from the job's row, which the handler's own transaction may have read.
    """CREATE TABLE inturn_progress (
    job_id     bigint PRIMARY KEY,
    activation bigint NOT NULL,
    progress   text NOT NULL
)""",
    # Schedules that are made at run time. A `wake_at` of 0 has a node look at the row at once.
    """CREATE TABLE inturn_keyed_schedules (
    type         text COLLATE "C" NOT NULL,
    schedule_key text COLLATE "C" NOT NULL,
    timing       text NOT NULL,
    created_at   bigint NOT NULL DEFAULT (date_part('epoch', clock_timestamp()) * 1000)::bigint,
    wake_at      bigint NOT NULL DEFAULT 0,
    next_at      bigint,
    last_job_id  bigint,
    error        text,
    job          text NOT NULL,
    PRIMARY KEY (type, schedule_key)
)""",
    "CREATE INDEX inturn_keyed_schedules_timers ON inturn_keyed_schedules (wake_at)",
    # A link says that a job belongs to a group, depends on a job or depends on a group.
    """CREATE TABLE inturn_links (
    target bigint NOT NULL,
    job_id bigint NOT NULL,
    kind   smallint NOT NULL,
    PRIMARY KEY (kind, target, job_id)
)""",
    "CREATE INDEX inturn_links_by_job ON inturn_links ((job_id + 0))",
    # A job that depends on others awaits one of them at a time.
    """CREATE TABLE inturn_awaits (
    awaited_id bigint NOT NULL,
    job_id     bigint NOT NULL,
    PRIMARY KEY (awaited_id, job_id)
)""",
    """CREATE TABLE inturn_checks (
    due_at   bigint NOT NULL,
    job_id   bigint NOT NULL,
    pause_ms bigint NOT NULL,
    PRIMARY KEY (due_at, job_id, pause_ms)
)""",
    """CREATE TABLE inturn_groups (
    digest       bigint NOT NULL PRIMARY KEY,
    ended_until  bigint NOT NULL,
    first_failed bigint
)""",
    # Each row sums up which objects the jobs in a block of ids have.
    """CREATE TABLE inturn_blocks (
    block       bigint PRIMARY KEY,
    changes     bigint NOT NULL DEFAULT 1,
    last_turn   bigint NOT NULL DEFAULT 0,
    last_change bigint,
    objects     text COLLATE "C"
)""",
    "ALTER TABLE inturn_nodes ADD COLUMN node_release integer NOT NULL DEFAULT 1",
    """ALTER TABLE inturn_control
    ADD COLUMN last_id bigint NOT NULL DEFAULT 0,
    ADD COLUMN last_id_at bigint NOT NULL DEFAULT 0,
    ADD COLUMN first_awaited bigint,
    ADD COLUMN last_awaited bigint,
    ADD COLUMN conversion text,
    ADD COLUMN migrations integer NOT NULL DEFAULT 1,
    ADD COLUMN oldest_release integer NOT NULL DEFAULT 1""",
)
# Every round, command and heartbeat of release 1 names one of these columns, but no producer does.
FENCE = (
    "ALTER TABLE inturn_control RENAME COLUMN revision TO catalog_revision",
    "ALTER TABLE inturn_nodes RENAME COLUMN started_at TO joined_at",
)
CLEAN_UP = ("DROP INDEX inturn_jobs_by_state", "DROP INDEX inturn_jobs_ready")
