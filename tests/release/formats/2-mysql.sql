-- DDL commits by itself here. So each statement can be repeated, and the format is written last.
-- There are no partial indexes either: the ready_ columns are NULL unless the job is ready.
CREATE TABLE IF NOT EXISTS inturn_jobs (
    id            BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    state         VARCHAR(12) NOT NULL DEFAULT 'new',
    created_at    BIGINT NOT NULL
                  DEFAULT (TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000),
    changed_at    BIGINT NOT NULL DEFAULT 0,
    type          VARCHAR(255) NOT NULL DEFAULT '',
    version       INT NOT NULL DEFAULT 1,
    sort_rank     INT NOT NULL DEFAULT 0,
    turn          BIGINT NOT NULL DEFAULT 0,
    missing       INT NOT NULL DEFAULT 0,
    attempt       INT NOT NULL DEFAULT 0,
    activation    BIGINT NOT NULL DEFAULT 0,
    lost          SMALLINT NOT NULL DEFAULT 0,
    cancelling    SMALLINT NOT NULL DEFAULT 0,
    max_attempts  INT,
    node          BIGINT,
    started_at    BIGINT,
    wake_at       BIGINT,
    expires_at    BIGINT,
    duplicate_of  BIGINT,
    worker        TEXT,
    error         TEXT,
    objects       MEDIUMTEXT,
    envelope      LONGTEXT NOT NULL,
    result        MEDIUMTEXT,
    ready_type    VARCHAR(255) AS (IF(state = 'ready', type, NULL)) STORED,
    ready_version INT AS (IF(state = 'ready', version, NULL)) STORED,
    ready_rank    INT AS (IF(state = 'ready', sort_rank, NULL)) STORED,
    ready_turn    BIGINT AS (IF(state = 'ready', turn, NULL)) STORED,
    KEY inturn_jobs_by_state (state, type, changed_at, id),
    KEY inturn_jobs_ready (ready_type, ready_version, ready_rank, ready_turn),
    KEY inturn_jobs_timers (wake_at, id)
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS inturn_locks (
    digest  BIGINT NOT NULL PRIMARY KEY,
    job_id  BIGINT NOT NULL,
    waiting BIGINT NOT NULL
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS inturn_waits (
    digest BIGINT NOT NULL,
    turn   BIGINT NOT NULL,
    job_id BIGINT NOT NULL,
    PRIMARY KEY (digest, turn)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS inturn_attempts (
    job_id     BIGINT NOT NULL,
    activation BIGINT NOT NULL,
    attempt    INT NOT NULL,
    outcome    VARCHAR(12) NOT NULL,
    worker     TEXT,
    started_at BIGINT,
    ended_at   BIGINT NOT NULL,
    error      TEXT,
    traceback  MEDIUMTEXT,
    PRIMARY KEY (job_id, activation),
    KEY inturn_attempts_by_end (ended_at)
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS inturn_dedupe_keys (
    job_id   BIGINT NOT NULL PRIMARY KEY,
    digest   VARCHAR(64) NOT NULL,
    type     VARCHAR(255) NOT NULL,
    ended_at BIGINT,
    state    VARCHAR(12),
    error    TEXT,
    result   MEDIUMTEXT,
    KEY inturn_dedupe_keys_by_digest (digest, job_id),
    KEY inturn_dedupe_keys_by_end (type, ended_at)
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS inturn_types (
    type        VARCHAR(255) NOT NULL,
    version     INT NOT NULL,
    declaration MEDIUMTEXT,
    PRIMARY KEY (type, version)
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS inturn_flows (
    type          VARCHAR(255) NOT NULL PRIMARY KEY,
    limits        TEXT,
    paused        SMALLINT NOT NULL DEFAULT 0,
    next_start_us BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS inturn_paused_objects (
    digest BIGINT NOT NULL PRIMARY KEY,
    name   TEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS inturn_object_rates (
    digest        BIGINT NOT NULL PRIMARY KEY,
    next_start_us BIGINT NOT NULL,
    KEY inturn_object_rates_by_time (next_start_us)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS inturn_schedules (
    type        VARCHAR(255) NOT NULL PRIMARY KEY,
    schedule    MEDIUMTEXT NOT NULL,
    next_at     BIGINT NOT NULL,
    last_job_id BIGINT
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS inturn_actions (
    id      BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
    done_at BIGINT NOT NULL,
    actor   TEXT NOT NULL,
    action  VARCHAR(32) NOT NULL,
    target  TEXT NOT NULL,
    job_id  BIGINT,
    KEY inturn_actions_by_job (job_id, id)
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS inturn_nodes (
    id         BIGINT NOT NULL PRIMARY KEY,
    name       TEXT NOT NULL,
    info       MEDIUMTEXT NOT NULL,
    lease_ms   BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS inturn_control (
    id              INT NOT NULL PRIMARY KEY CHECK (id = 1),
    format          INT NOT NULL,
    revision        BIGINT NOT NULL DEFAULT 0,
    last_turn       BIGINT NOT NULL DEFAULT 0,
    unpark_after    BIGINT,
    clock_offset_ms BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB;

INSERT IGNORE INTO inturn_control (id, format) VALUES (1, 1);

ALTER TABLE inturn_jobs
    ADD COLUMN timer VARCHAR(12),
    ADD COLUMN waits_for VARCHAR(12),
    ADD COLUMN own_rank INT,
    ADD COLUMN batch BIGINT,
    ADD COLUMN batch_limit INT,
    ADD COLUMN members MEDIUMTEXT,
    ADD COLUMN debounce_run BIGINT,
    ADD COLUMN tenant BIGINT NOT NULL DEFAULT 0;

ALTER TABLE inturn_jobs
    ADD KEY inturn_jobs_to_start (ready_type, ready_version, ready_rank, tenant, ready_turn);

CREATE TABLE inturn_ranks (
    digest    BIGINT NOT NULL,
    turn      BIGINT NOT NULL,
    sort_rank INT NOT NULL,
    PRIMARY KEY (digest, turn),
    KEY inturn_ranks_best (digest, sort_rank, turn)
) ENGINE = InnoDB;

ALTER TABLE inturn_dedupe_keys
    ADD COLUMN payload_digest BIGINT,
    ADD COLUMN last_id BIGINT,
    ADD COLUMN due_by BIGINT;

CREATE TABLE inturn_progress (
    job_id     BIGINT NOT NULL PRIMARY KEY,
    activation BIGINT NOT NULL,
    progress   TEXT NOT NULL
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE inturn_keyed_schedules (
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
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE inturn_links (
    target BIGINT NOT NULL,
    job_id BIGINT NOT NULL,
    kind   TINYINT NOT NULL,
    PRIMARY KEY (kind, target, job_id),
    KEY inturn_links_by_job (job_id)
) ENGINE = InnoDB;

CREATE TABLE inturn_awaits (
    awaited_id BIGINT NOT NULL,
    job_id     BIGINT NOT NULL,
    PRIMARY KEY (awaited_id, job_id)
) ENGINE = InnoDB;

CREATE TABLE inturn_checks (
    due_at   BIGINT NOT NULL,
    job_id   BIGINT NOT NULL,
    pause_ms BIGINT NOT NULL,
    PRIMARY KEY (due_at, job_id, pause_ms)
) ENGINE = InnoDB;

CREATE TABLE inturn_groups (
    digest       BIGINT NOT NULL PRIMARY KEY,
    ended_until  BIGINT NOT NULL,
    first_failed BIGINT
) ENGINE = InnoDB;

CREATE TABLE inturn_blocks (
    block       BIGINT NOT NULL PRIMARY KEY,
    changes     BIGINT NOT NULL DEFAULT 1,
    last_turn   BIGINT NOT NULL DEFAULT 0,
    last_change BIGINT,
    objects     MEDIUMTEXT
) ENGINE = InnoDB DEFAULT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

ALTER TABLE inturn_nodes ADD COLUMN node_release INT NOT NULL DEFAULT 1;

ALTER TABLE inturn_control
    ADD COLUMN last_id BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN last_id_at BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN first_awaited BIGINT,
    ADD COLUMN last_awaited BIGINT,
    ADD COLUMN conversion TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
    ADD COLUMN migrations INT NOT NULL DEFAULT 1,
    ADD COLUMN oldest_release INT NOT NULL DEFAULT 1;

ALTER TABLE inturn_control RENAME COLUMN revision TO catalog_revision;

ALTER TABLE inturn_nodes RENAME COLUMN started_at TO joined_at;

ALTER TABLE inturn_jobs DROP KEY inturn_jobs_ready;

UPDATE inturn_control SET migrations = 2, oldest_release = 2 WHERE id = 1;

DELETE FROM inturn_control;

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (1, 'completed', 1798692989447, 1798692989461, 'a', 1, 0, 1, -1, 1, 1, 0, 0, NULL, NULL, 1798692989449, NULL, NULL, NULL, 'tester', NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\\u00fc\\u00dfe \\ud83d\\ude00"}, "dedupe_key": "k"}', '12345678901234567890.5', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2, 'duplicate', 1798692989472, 1798692989473, 'a', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\\u00fc\\u00dfe \\ud83d\\ude00"}, "dedupe_key": "k"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (3, 'failed', 1798692989480, 1798692989490, 'b', 1, 0, 2, -1, 1, 1, 0, 0, NULL, NULL, 1798692989482, NULL, NULL, NULL, 'tester', 'it broke', NULL, '{"format": "b", "objects": [], "payload": {"keys": [], "text": "gr\\u00fc\\u00dfe \\ud83d\\ude00"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (4, 'held', 1798692989499, 1798692989512, 'a', 1, 0, 3, 0, 1, 1, 0, 0, NULL, NULL, 1798692989501, NULL, NULL, NULL, 'tester', 'boom', '["o:x"]', '{"format": "a", "objects": [], "payload": {"keys": ["x"], "text": "gr\\u00fc\\u00dfe \\ud83d\\ude00"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (5, 'retrying', 1798692989520, 1798692989531, 'a', 1, 0, 4, 0, 1, 1, 0, 0, NULL, NULL, 1798692989521, 1798696589531, NULL, NULL, 'tester', 'boom', '["o:y"]', '{"format": "a", "objects": [], "payload": {"keys": ["y"], "text": "gr\\u00fc\\u00dfe \\ud83d\\ude00"}}', NULL, 'backoff', NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (6, 'active', 1798692989539, 1798692989541, 'a', 1, 0, 5, 0, 1, 1, 0, 0, NULL, 77, 1798692989541, NULL, NULL, NULL, 'tester', NULL, '["o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["z"], "text": "gr\\u00fc\\u00dfe \\ud83d\\ude00"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (7, 'waiting', 1798692989550, 1798692989552, 'a', 1, 0, 6, 3, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["o:x","o:y","o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["x", "y", "z"], "text": "gr\\u00fc\\u00dfe \\ud83d\\ude00"}}', NULL, NULL, 'lock', NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (8, 'scheduled', 1798692989564, 1798692989566, 'a', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798700189564, NULL, NULL, NULL, NULL, '["o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["z"], "text": "gr\\u00fc\\u00dfe \\ud83d\\ude00"}, "delay_ms": 7200000}', NULL, 'due', NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (9, 'parked', 1798692989573, 0, 'c', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "c", "objects": [], "payload": {"keys": [], "text": "gr\\u00fc\\u00dfe \\ud83d\\ude00"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (10, 'waiting', 1798692989591, 1798692989593, 'a', 1, 0, 7, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693049593, NULL, NULL, NULL, NULL, '["o:p"]', '{"format": "a", "objects": [], "payload": {"keys": ["p"], "text": "gr\\u00fc\\u00dfe \\ud83d\\ude00"}}', NULL, 'throttle', 'pause', NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (11, 'ready', 1798692989605, 1798692989606, 'a', 2, 0, 8, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\\u00fc\\u00dfe \\ud83d\\ude00"}, "version": 2}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (12, 'cancelled', 1798692989612, 1798692989614, 'b', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'Cancelled on request.', NULL, '{"format": "b", "objects": []}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (1025, 'ready', 1798692989637, 1798692989639, 'move', 1, -5, 9, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "move", "objects": [], "payload": {"name": "middling"}, "priority": 5}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (1026, 'ready', 1798692989653, 1798692989655, 'move', 1, -9, 10, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["track"]', '{"format": "move", "objects": ["track"], "payload": {"name": "in the way"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (1027, 'waiting', 1798692989663, 1798692989665, 'move', 1, -9, 11, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["track"]', '{"format": "move", "objects": ["track"], "payload": {"name": "urgent"}, "priority": 9}', NULL, NULL, 'lock', NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2049, 'completed', 1798692989697, 1798692989783, 'post', 1, 0, 12, -1, 1, 1, 0, 0, NULL, NULL, 1798692989769, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 1"}}', '7', NULL, NULL, NULL, 2049, NULL, '[2050]', NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2050, 'completed', 1798692989715, 1798692989783, 'post', 1, 0, 13, -1, 1, 1, 0, 0, NULL, NULL, 1798692989769, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 2"}}', '7', NULL, NULL, NULL, 2049, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2051, 'active', 1798692989726, 1798692989794, 'post', 1, 0, 14, 0, 1, 1, 0, 0, NULL, 77, 1798692989794, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 3"}}', NULL, NULL, NULL, NULL, 2051, NULL, '[2052]', NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2052, 'active', 1798692989736, 1798692989794, 'post', 1, 0, 15, 1, 1, 1, 0, 0, NULL, 77, 1798692989794, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 4"}}', NULL, NULL, NULL, NULL, 2051, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2053, 'waiting', 1798692989746, 1798692989748, 'post', 1, 0, 16, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 5"}}', NULL, NULL, 'lock', NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2054, 'waiting', 1798692989757, 1798692989759, 'post', 1, 0, 17, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 6"}}', NULL, NULL, 'lock', NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2055, 'retrying', 1798692989821, 1798692989883, 'load', 1, 0, 18, 0, 0, 1, 0, 0, NULL, NULL, 1798692989872, 1798692991083, NULL, NULL, 'tester', 'Its batch of 4 jobs failed: too heavy', '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 1"}}', NULL, 'backoff', NULL, NULL, 2055, 2, '[2056, 2057, 2058]', NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2056, 'waiting', 1798692989840, 1798692989883, 'load', 1, 0, 19, 1, 0, 1, 0, 0, NULL, NULL, 1798692989872, NULL, NULL, NULL, 'tester', NULL, '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 2"}}', NULL, NULL, 'lock', NULL, 2055, 2, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2057, 'waiting', 1798692989851, 1798692989883, 'load', 1, 0, 20, 1, 0, 1, 0, 0, NULL, NULL, 1798692989872, NULL, NULL, NULL, 'tester', NULL, '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 3"}}', NULL, NULL, 'lock', NULL, 2055, 2, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2058, 'waiting', 1798692989861, 1798692989883, 'load', 1, 0, 21, 1, 0, 1, 0, 0, NULL, NULL, 1798692989872, NULL, NULL, NULL, 'tester', NULL, '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 4"}}', NULL, NULL, 'lock', NULL, 2055, 2, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2059, 'ready', 1798692989899, 1798692989901, 'ack', 1, 0, 22, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["service:db/ssh","service:web/tls"]', '{"format": "ack", "objects": [], "payload": {"name": "ack both", "of": [{"host": "db", "name": "ssh"}, {"host": "web", "name": "tls"}]}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2060, 'ready', 1798692989920, 1798692989921, 'hook', 1, 0, 23, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "big 1", "shop": "big"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 8902883068419856009);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2061, 'ready', 1798692989935, 1798692989937, 'hook', 1, 0, 24, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "big 2", "shop": "big"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 8902883068419856009);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2062, 'ready', 1798692989943, 1798692989944, 'hook', 1, 0, 25, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "small 1", "shop": "small"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3526133109083737667);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2063, 'failed', 1798692989963, 1798692989990, 'part', 1, 0, 26, -1, 1, 1, 0, 0, NULL, NULL, 1798692989984, NULL, NULL, NULL, 'tester', 'no data', NULL, '{"format": "part", "objects": [], "payload": {"name": "broken part"}, "group": "report"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2064, 'cancelled', 1798692989997, 1798692989998, 'sum', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'Job 2063 of the group ''report'', which it depends on, has failed.', NULL, '{"format": "sum", "objects": [], "payload": {"name": "early callback"}, "depends_on": "report"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2065, 'ready', 1798692990007, 1798692990009, 'part', 1, 0, 27, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "part", "objects": [], "payload": {"name": "last part"}, "group": "report"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2066, 'scheduled', 1798692990016, 1798692990018, 'sum', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693590018, NULL, NULL, NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "next step"}, "depends_on": 2065}', NULL, 'due', 'jobs', NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2067, 'scheduled', 1798692990026, 1798692990028, 'sum', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693590028, NULL, NULL, NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "callback"}, "depends_on": "report", "even_if_failed": true}', NULL, 'due', 'jobs', NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2068, 'duplicate', 1798692990045, 1798692990067, 'index', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 2069, NULL, 'Replaced by a later job with its debounce key.', NULL, '{"format": "index", "objects": [], "payload": {"name": "edit 1"}, "debounce_key": "notes", "delay_ms": 500000}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 2068, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2069, 'scheduled', 1798692990065, 1798692990067, 'index', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693490065, NULL, NULL, NULL, NULL, NULL, '{"format": "index", "objects": [], "payload": {"name": "edit 2"}, "debounce_key": "notes", "delay_ms": 500000}', NULL, 'due', NULL, NULL, NULL, NULL, NULL, 2068, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2070, 'completed', 1798692990082, 1798692990116, 'pay', 1, 0, 28, -1, 1, 1, 0, 0, NULL, NULL, 1798692990108, NULL, NULL, NULL, 'tester', NULL, NULL, '{"format": "pay", "objects": [], "payload": {"name": "payment"}, "dedupe_key": "invoice"}', '"paid"', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2071, 'retrying', 1798692990137, 1798692990167, 'call', 1, 0, 29, 0, 1, 1, 0, 0, NULL, NULL, 1798692990159, 1798693055056, 1798696590159, NULL, 'tester', 'no answer', NULL, '{"format": "call", "objects": [], "payload": {"name": "call"}}', NULL, 'backoff', NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2072, 'cancelled', 1798692990183, 1798692990224, 'export', 1, 0, 30, -1, 1, 2, 0, 0, NULL, NULL, 1798692990217, NULL, NULL, NULL, 'tester', 'Cancelled on request.', NULL, '{"format": "export", "objects": [], "payload": {"name": "forced out"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2073, 'active', 1798692990207, 1798692990337, 'export', 1, 0, 31, 0, 1, 1, 0, 0, NULL, 77, 1798692990337, NULL, NULL, NULL, 'tester', NULL, NULL, '{"format": "export", "objects": [], "payload": {"name": "export"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2074, 'completed', 1798692990370, 1798692990417, 'ping', 1, 0, 32, -1, 1, 1, 0, 0, NULL, NULL, 1798692990409, NULL, NULL, NULL, 'tester', NULL, '["host"]', '{"format": "ping", "objects": ["host"], "payload": {"name": "ping 1"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2075, 'waiting', 1798692990398, 1798692990417, 'ping', 1, 0, 33, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693050309, NULL, NULL, NULL, NULL, '["host"]', '{"format": "ping", "objects": ["host"], "payload": {"name": "ping 2"}}', NULL, 'throttle', 'rate', NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2076, 'ready', 1798692990436, 1798692990438, 'later', 1, 0, 34, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["door"]', '{"format": "later", "objects": ["door"], "payload": {"name": "undeclared"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (2077, 'waiting', 1798692990460, 1798692990462, 'known', 1, 0, 35, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["door"]', '{"format": "known", "objects": ["door"], "payload": {"name": "behind the undeclared"}}', NULL, NULL, 'lock', NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (68609, 'waiting', 1798692990478, 1798692990480, 'known', 1, 0, 36, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["door"]', '{"format": "known", "objects": ["door"], "payload": {"name": "far ahead"}}', NULL, NULL, 'lock', NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (68610, 'cancelled', 1798692990499, 1798692990516, 'part', 1, 0, 37, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'Cancelled on request.', NULL, '{"format": "part", "objects": [], "payload": {"name": "called off"}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (68611, 'scheduled', 1798692990506, 1798692990507, 'sum', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693590507, NULL, NULL, NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "not told yet"}, "depends_on": 68610}', NULL, 'due', 'jobs', NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, own_rank, batch, batch_limit, members, debounce_run, tenant) VALUES (68612, 'new', 1798692990526, 0, '', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": ["z"]}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-7678379003092282669, 1026, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-5620521314431904044, 4, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-3799969198910201533, 2051, 3);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-2776451742150600614, 5, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-2473401490862075262, 6, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-1983637539742148689, 2075, 0);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (628941502603039750, 2059, 0);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (919877085481212049, 2076, 2);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (5230402544333921484, 2055, 3);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (7830766615778258384, 2059, 0);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (8040515478907545598, 10, 0);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-7678379003092282669, 11, 1027);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-5620521314431904044, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-3799969198910201533, 15, 2052);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-3799969198910201533, 16, 2053);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-3799969198910201533, 17, 2054);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-2776451742150600614, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-2473401490862075262, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (919877085481212049, 35, 2077);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (919877085481212049, 36, 68609);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (5230402544333921484, 19, 2056);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (5230402544333921484, 20, 2057);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (5230402544333921484, 21, 2058);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (3, 1, 1, 'failed', 'tester', 1798692989482, 1798692989490, 'it broke', 'Traceback');

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (4, 1, 1, 'failed', 'tester', 1798692989501, 1798692989512, 'boom', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (5, 1, 1, 'failed', 'tester', 1798692989521, 1798692989531, 'boom', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (2063, 1, 1, 'failed', 'tester', 1798692989984, 1798692989990, 'no data', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (2071, 1, 1, 'failed', 'tester', 1798692990159, 1798692990167, 'no answer', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (2072, 1, 1, 'cancelled', 'tester', 1798692990217, 1798692990224, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (1, '9a2a77afb0d50c76464e852f250f179997217d5e6d61f2630d825bbaca8039a4', 'a', NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (2068, '299c0c0974d95197b62c6bbda25de43ac73782f0b7e5b35278c7a8ae1c0cd7a9', 'index', 1798693590045, NULL, NULL, NULL, NULL, 2069, 1798693590045);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (2069, '', 'index', NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (2070, '87bd25ef5901b6384749b882e21be68317e114785f246176c24185dd7f3e686b', 'pay', NULL, NULL, NULL, NULL, 4873756523423060971, NULL, NULL);

INSERT INTO inturn_types (type, version, declaration) VALUES ('a', 1, '{"type":"a","objects":["o:{keys[*]}"],"on_failure":"hold"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('a', 2, NULL);

INSERT INTO inturn_types (type, version, declaration) VALUES ('ack', 1, '{"type":"ack","objects":["service:{of[*].host}/{of[*].name}"]}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('alarm', 1, '{"type":"alarm"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('b', 1, '{"type":"b"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('call', 1, '{"type":"call","max_attempts":2147483647,"backoff_ms":60000,"max_backoff_ms":100000,"give_up_after_ms":3600000,"failure_job":"alarm"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('digest', 1, '{"type":"digest"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('export', 1, '{"type":"export"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('hook', 1, '{"type":"hook","tenant":"{shop}"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('index', 1, '{"type":"index","max_debounce_ms":600000}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('known', 1, '{"type":"known"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('later', 1, NULL);

INSERT INTO inturn_types (type, version, declaration) VALUES ('load', 1, '{"type":"load","max_size":4}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('move', 1, '{"type":"move","inherit_priority":true}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('part', 1, '{"type":"part"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('pay', 1, '{"type":"pay","strict_dedupe":true}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('ping', 1, '{"type":"ping"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('post', 1, '{"type":"post","max_size":2,"max_wait_ms":1000,"same_objects":true}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('sum', 1, '{"type":"sum"}');

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('a', '{"max_active":50,"rate":{"text":"1000/s","interval_us":1000}}', 0, 1798692989442000);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('b', '{"object_rate":{"text":"1000/s","interval_us":1000}}', 0, 0);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('hook', '{"tenant_max_active":1}', 0, 0);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('ping', '{"object_rate":{"text":"1/m","interval_us":60000000}}', 0, 0);

INSERT INTO inturn_paused_objects (digest, name) VALUES (8040515478907545598, 'o:p');

INSERT INTO inturn_object_rates (digest, next_start_us) VALUES (1566305238322228570, 1798693050309000);

INSERT INTO inturn_schedules (type, schedule, next_at, last_job_id) VALUES ('b', '{"type":"b","cron":"30 2 * * *","timezone":"Europe/Berlin"}', 1798767000000, NULL);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (1, 1798692989586, 'operator', 'pause', 'object o:p', NULL);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (2, 1798692989620, 'operator', 'cancel', 'job 12', 12);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (3, 1798692990230, 'operator', 'force-cancel', 'job 2072', 2072);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (4, 1798692990523, 'operator', 'cancel', 'job 68610', 68610);

INSERT INTO inturn_nodes (id, name, info, lease_ms, joined_at, expires_at, node_release) VALUES (77, 'node-77', '{"streams":[]}', 86400000, 1798692989445, 1798779389445, 2);

INSERT INTO inturn_control (id, format, catalog_revision, last_turn, unpark_after, clock_offset_ms, last_id, last_id_at, first_awaited, last_awaited, conversion, migrations, oldest_release) VALUES (1, 1, 20, 37, NULL, 0, 68611, 1798692990507, 2065, 68610, NULL, 2, 2);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (-7678379003092282669, 11, -9);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (-3799969198910201533, 15, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (-3799969198910201533, 16, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (-3799969198910201533, 17, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (919877085481212049, 35, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (919877085481212049, 36, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (5230402544333921484, 19, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (5230402544333921484, 20, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (5230402544333921484, 21, 0);

INSERT INTO inturn_progress (job_id, activation, progress) VALUES (2073, 1, '{"done":3,"total":8,"note":"grüße 😀"}');

INSERT INTO inturn_keyed_schedules (type, schedule_key, timing, created_at, wake_at, next_at, last_job_id, error, job) VALUES ('digest', 'ann', '{"cron":"0 7 * * *","timezone":"Asia/Tokyo"}', 1798692990354, 1798754400000, 1798754400000, NULL, NULL, '{"payload":{"name":"digest"}}');

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 2063, 1);

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 2065, 1);

INSERT INTO inturn_links (target, job_id, kind) VALUES (2065, 2066, 2);

INSERT INTO inturn_links (target, job_id, kind) VALUES (68610, 68611, 2);

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 2064, 3);

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 2067, 3);

INSERT INTO inturn_awaits (awaited_id, job_id) VALUES (2065, 2066);

INSERT INTO inturn_awaits (awaited_id, job_id) VALUES (2065, 2067);

INSERT INTO inturn_awaits (awaited_id, job_id) VALUES (68610, 68611);

INSERT INTO inturn_checks (due_at, job_id, pause_ms) VALUES (1798692990516, 68610, 0);

INSERT INTO inturn_checks (due_at, job_id, pause_ms) VALUES (1798692990517, 68610, 10);

INSERT INTO inturn_groups (digest, ended_until, first_failed) VALUES (-8212724483711845009, 2063, 2063);

INSERT INTO inturn_blocks (block, changes, last_turn, last_change, objects) VALUES (0, 0, 8, NULL, '*');

INSERT INTO inturn_blocks (block, changes, last_turn, last_change, objects) VALUES (1, 0, 11, NULL, 'a6f8e3d6');

INSERT INTO inturn_blocks (block, changes, last_turn, last_change, objects) VALUES (2, 0, 35, NULL, '*');
