CREATE TABLE inturn_jobs (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    state        TEXT NOT NULL DEFAULT 'new',
    created_at   INTEGER NOT NULL
                 DEFAULT (CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)),
    changed_at   INTEGER NOT NULL DEFAULT 0,
    type         TEXT NOT NULL DEFAULT '',
    version      INTEGER NOT NULL DEFAULT 1,
    sort_rank    INTEGER NOT NULL DEFAULT 0,
    turn         INTEGER NOT NULL DEFAULT 0,
    missing      INTEGER NOT NULL DEFAULT 0,
    attempt      INTEGER NOT NULL DEFAULT 0,
    activation   INTEGER NOT NULL DEFAULT 0,
    lost         INTEGER NOT NULL DEFAULT 0,
    cancelling   INTEGER NOT NULL DEFAULT 0,
    max_attempts INTEGER,
    node         INTEGER,
    started_at   INTEGER,
    wake_at      INTEGER,
    expires_at   INTEGER,
    duplicate_of INTEGER,
    worker       TEXT,
    error        TEXT,
    objects      TEXT,
    envelope     TEXT NOT NULL,
    result       TEXT
);

CREATE INDEX inturn_jobs_by_state ON inturn_jobs (state, type, changed_at);

CREATE INDEX inturn_jobs_ready ON inturn_jobs (type, version, sort_rank, turn) WHERE state = 'ready';

CREATE INDEX inturn_jobs_timers ON inturn_jobs (wake_at) WHERE wake_at IS NOT NULL;

CREATE TABLE inturn_locks (
    digest  INTEGER PRIMARY KEY,
    job_id  INTEGER NOT NULL,
    waiting INTEGER NOT NULL
);

CREATE TABLE inturn_waits (
    digest INTEGER NOT NULL,
    turn   INTEGER NOT NULL,
    job_id INTEGER NOT NULL,
    PRIMARY KEY (digest, turn)
) WITHOUT ROWID;

CREATE TABLE inturn_attempts (
    job_id     INTEGER NOT NULL,
    activation INTEGER NOT NULL,
    attempt    INTEGER NOT NULL,
    outcome    TEXT NOT NULL,
    worker     TEXT,
    started_at INTEGER,
    ended_at   INTEGER NOT NULL,
    error      TEXT,
    traceback  TEXT,
    PRIMARY KEY (job_id, activation)
);

CREATE INDEX inturn_attempts_by_end ON inturn_attempts (ended_at);

CREATE TABLE inturn_dedupe_keys (
    job_id   INTEGER PRIMARY KEY,
    digest   TEXT NOT NULL,
    type     TEXT NOT NULL,
    ended_at INTEGER,
    state    TEXT,
    error    TEXT,
    result   TEXT
);

CREATE INDEX inturn_dedupe_keys_by_digest ON inturn_dedupe_keys (digest);

CREATE INDEX inturn_dedupe_keys_by_end ON inturn_dedupe_keys (type, ended_at);

CREATE TABLE inturn_types (
    type        TEXT NOT NULL,
    version     INTEGER NOT NULL,
    declaration TEXT,
    PRIMARY KEY (type, version)
);

CREATE TABLE inturn_flows (
    type          TEXT NOT NULL PRIMARY KEY,
    limits        TEXT,
    paused        INTEGER NOT NULL DEFAULT 0,
    next_start_us INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE inturn_paused_objects (
    digest INTEGER PRIMARY KEY,
    name   TEXT NOT NULL
);

CREATE TABLE inturn_object_rates (
    digest        INTEGER PRIMARY KEY,
    next_start_us INTEGER NOT NULL
);

CREATE INDEX inturn_object_rates_by_time ON inturn_object_rates (next_start_us);

CREATE TABLE inturn_schedules (
    type        TEXT NOT NULL PRIMARY KEY,
    schedule    TEXT NOT NULL,
    next_at     INTEGER NOT NULL,
    last_job_id INTEGER
);

CREATE TABLE inturn_actions (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    done_at INTEGER NOT NULL,
    actor   TEXT NOT NULL,
    action  TEXT NOT NULL,
    target  TEXT NOT NULL,
    job_id  INTEGER
);

CREATE INDEX inturn_actions_by_job ON inturn_actions (job_id);

CREATE TABLE inturn_nodes (
    id         INTEGER PRIMARY KEY,
    name       TEXT NOT NULL,
    info       TEXT NOT NULL,
    lease_ms   INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
);

CREATE TABLE inturn_control (
    id              INTEGER PRIMARY KEY CHECK (id = 1),
    format          INTEGER NOT NULL,
    revision        INTEGER NOT NULL DEFAULT 0,
    last_turn       INTEGER NOT NULL DEFAULT 0,
    unpark_after    INTEGER,
    clock_offset_ms INTEGER NOT NULL DEFAULT 0
);

INSERT INTO inturn_control (id, format) VALUES (1, 1);

ALTER TABLE inturn_jobs ADD COLUMN timer TEXT;

ALTER TABLE inturn_jobs ADD COLUMN waits_for TEXT;

ALTER TABLE inturn_jobs ADD COLUMN tenant INTEGER NOT NULL DEFAULT 0;

ALTER TABLE inturn_jobs ADD COLUMN own_rank INTEGER;

ALTER TABLE inturn_jobs ADD COLUMN batch INTEGER;

ALTER TABLE inturn_jobs ADD COLUMN batch_limit INTEGER;

ALTER TABLE inturn_jobs ADD COLUMN members TEXT;

ALTER TABLE inturn_jobs ADD COLUMN debounce_run INTEGER;

CREATE INDEX inturn_jobs_to_start ON inturn_jobs (type, version, sort_rank, tenant, turn)
WHERE state = 'ready';

CREATE TABLE inturn_ranks (
    digest    INTEGER NOT NULL,
    turn      INTEGER NOT NULL,
    sort_rank INTEGER NOT NULL,
    PRIMARY KEY (digest, turn)
) WITHOUT ROWID;

CREATE INDEX inturn_ranks_best ON inturn_ranks (digest, sort_rank, turn);

ALTER TABLE inturn_dedupe_keys ADD COLUMN payload_digest INTEGER;

ALTER TABLE inturn_dedupe_keys ADD COLUMN last_id INTEGER;

ALTER TABLE inturn_dedupe_keys ADD COLUMN due_by INTEGER;

CREATE TABLE inturn_progress (
    job_id     INTEGER PRIMARY KEY,
    activation INTEGER NOT NULL,
    progress   TEXT NOT NULL
);

CREATE TABLE inturn_keyed_schedules (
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
);

CREATE INDEX inturn_keyed_schedules_timers ON inturn_keyed_schedules (wake_at);

CREATE TABLE inturn_links (
    target INTEGER NOT NULL,
    job_id INTEGER NOT NULL,
    kind   INTEGER NOT NULL,
    PRIMARY KEY (kind, target, job_id)
) WITHOUT ROWID;

CREATE INDEX inturn_links_by_job ON inturn_links (job_id);

CREATE TABLE inturn_awaits (
    awaited_id INTEGER NOT NULL,
    job_id     INTEGER NOT NULL,
    PRIMARY KEY (awaited_id, job_id)
) WITHOUT ROWID;

CREATE TABLE inturn_checks (
    due_at   INTEGER NOT NULL,
    job_id   INTEGER NOT NULL,
    pause_ms INTEGER NOT NULL,
    PRIMARY KEY (due_at, job_id, pause_ms)
) WITHOUT ROWID;

CREATE TABLE inturn_groups (
    digest       INTEGER NOT NULL PRIMARY KEY,
    ended_until  INTEGER NOT NULL,
    first_failed INTEGER
) WITHOUT ROWID;

CREATE TABLE inturn_blocks (
    block       INTEGER PRIMARY KEY,
    changes     INTEGER NOT NULL DEFAULT 1,
    last_turn   INTEGER NOT NULL DEFAULT 0,
    last_change INTEGER,
    objects     TEXT
);

ALTER TABLE inturn_nodes ADD COLUMN node_release INTEGER NOT NULL DEFAULT 1;

ALTER TABLE inturn_control ADD COLUMN last_id INTEGER NOT NULL DEFAULT 0;

ALTER TABLE inturn_control ADD COLUMN last_id_at INTEGER NOT NULL DEFAULT 0;

ALTER TABLE inturn_control ADD COLUMN first_awaited INTEGER;

ALTER TABLE inturn_control ADD COLUMN last_awaited INTEGER;

ALTER TABLE inturn_control ADD COLUMN oldest_release INTEGER NOT NULL DEFAULT 1;

ALTER TABLE inturn_control ADD COLUMN conversion TEXT;

ALTER TABLE inturn_control ADD COLUMN migrations INTEGER NOT NULL DEFAULT 1;

PRAGMA writable_schema = ON;

ALTER TABLE inturn_control RENAME COLUMN revision TO catalog_revision;

ALTER TABLE inturn_nodes RENAME COLUMN started_at TO joined_at;

PRAGMA writable_schema = OFF;

DROP INDEX inturn_jobs_ready;

UPDATE inturn_control SET migrations = 2, oldest_release = 2 WHERE id = 1;

DELETE FROM inturn_control;

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (1, 'completed', 1798686656213, 1798686656218, 'a', 1, 0, 1, -1, 1, 1, 0, 0, NULL, NULL, 1798686656214, NULL, NULL, NULL, 'tester', NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "dedupe_key": "k"}', '12345678901234567890.5', NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2, 'duplicate', 1798686656224, 1798686656225, 'a', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "dedupe_key": "k"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (3, 'failed', 1798686656227, 1798686656229, 'b', 1, 0, 2, -1, 1, 1, 0, 0, NULL, NULL, 1798686656227, NULL, NULL, NULL, 'tester', 'it broke', NULL, '{"format": "b", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (4, 'held', 1798686656230, 1798686656233, 'a', 1, 0, 3, 0, 1, 1, 0, 0, NULL, NULL, 1798686656231, NULL, NULL, NULL, 'tester', 'boom', '["o:x"]', '{"format": "a", "objects": [], "payload": {"keys": ["x"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (5, 'retrying', 1798686656234, 1798686656236, 'a', 1, 0, 4, 0, 1, 1, 0, 0, NULL, NULL, 1798686656234, 1798690256236, NULL, NULL, 'tester', 'boom', '["o:y"]', '{"format": "a", "objects": [], "payload": {"keys": ["y"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, 'backoff', NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (6, 'active', 1798686656237, 1798686656237, 'a', 1, 0, 5, 0, 1, 1, 0, 0, NULL, 77, 1798686656237, NULL, NULL, NULL, 'tester', NULL, '["o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (7, 'waiting', 1798686656238, 1798686656239, 'a', 1, 0, 6, 3, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["o:x","o:y","o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["x", "y", "z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (8, 'scheduled', 1798686656240, 1798686656241, 'a', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693856240, NULL, NULL, NULL, NULL, '["o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "delay_ms": 7200000}', NULL, 'due', NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (9, 'parked', 1798686656242, 0, 'c', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "c", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (10, 'waiting', 1798686656246, 1798686656247, 'a', 1, 0, 7, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798686716247, NULL, NULL, NULL, NULL, '["o:p"]', '{"format": "a", "objects": [], "payload": {"keys": ["p"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, 'throttle', 'pause', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (11, 'ready', 1798686656250, 1798686656250, 'a', 2, 0, 8, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "version": 2}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (12, 'cancelled', 1798686656252, 1798686656253, 'b', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'Cancelled on request.', NULL, '{"format": "b", "objects": []}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (13, 'completed', 1798686656257, 1798686656274, 'post', 1, 0, 9, -1, 1, 1, 0, 0, NULL, NULL, 1798686656271, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 1"}}', '7', NULL, NULL, 0, NULL, 13, NULL, '[14]', NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (14, 'completed', 1798686656260, 1798686656274, 'post', 1, 0, 10, -1, 1, 1, 0, 0, NULL, NULL, 1798686656271, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 2"}}', '7', NULL, NULL, 0, NULL, 13, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (15, 'active', 1798686656262, 1798686656276, 'post', 1, 0, 11, 0, 1, 1, 0, 0, NULL, 77, 1798686656276, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 3"}}', NULL, NULL, NULL, 0, NULL, 15, NULL, '[16]', NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (16, 'active', 1798686656264, 1798686656276, 'post', 1, 0, 12, 1, 1, 1, 0, 0, NULL, 77, 1798686656276, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 4"}}', NULL, NULL, NULL, 0, NULL, 15, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (17, 'waiting', 1798686656266, 1798686656267, 'post', 1, 0, 13, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 5"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (18, 'waiting', 1798686656269, 1798686656269, 'post', 1, 0, 14, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 6"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (19, 'ready', 1798686656281, 1798686656281, 'hook', 1, 0, 15, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "big 1", "shop": "big"}}', NULL, NULL, NULL, 8902883068419856009, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (20, 'ready', 1798686656284, 1798686656284, 'hook', 1, 0, 16, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "big 2", "shop": "big"}}', NULL, NULL, NULL, 8902883068419856009, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (21, 'ready', 1798686656286, 1798686656287, 'hook', 1, 0, 17, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "small 1", "shop": "small"}}', NULL, NULL, NULL, 3526133109083737667, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (22, 'ready', 1798686656290, 1798686656290, 'move', 1, -5, 18, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "move", "objects": [], "payload": {"name": "middling"}, "priority": 5}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (23, 'ready', 1798686656292, 1798686656293, 'move', 1, -9, 19, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["track"]', '{"format": "move", "objects": ["track"], "payload": {"name": "in the way"}}', NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (24, 'waiting', 1798686656295, 1798686656295, 'move', 1, -9, 20, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["track"]', '{"format": "move", "objects": ["track"], "payload": {"name": "urgent"}, "priority": 9}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (25, 'failed', 1798686656301, 1798686656306, 'part', 1, 0, 21, -1, 1, 1, 0, 0, NULL, NULL, 1798686656304, NULL, NULL, NULL, 'tester', 'no data', NULL, '{"format": "part", "objects": [], "payload": {"name": "broken part"}, "group": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (26, 'cancelled', 1798686656308, 1798686656309, 'sum', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'Job 25 of the group ''report'', which it depends on, has failed.', NULL, '{"format": "sum", "objects": [], "payload": {"name": "early callback"}, "depends_on": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (27, 'ready', 1798686656312, 1798686656313, 'part', 1, 0, 22, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "part", "objects": [], "payload": {"name": "last part"}, "group": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (28, 'scheduled', 1798686656315, 1798686656315, 'sum', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798687256315, NULL, NULL, NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "next step"}, "depends_on": 27}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (29, 'scheduled', 1798686656318, 1798686656318, 'sum', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798687256318, NULL, NULL, NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "callback"}, "depends_on": "report", "even_if_failed": true}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (30, 'duplicate', 1798686656323, 1798686656327, 'index', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 31, NULL, 'Replaced by a later job with its debounce key.', NULL, '{"format": "index", "objects": [], "payload": {"name": "edit 1"}, "debounce_key": "notes", "delay_ms": 500000}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 30);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (31, 'scheduled', 1798686656326, 1798686656327, 'index', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798687156326, NULL, NULL, NULL, NULL, NULL, '{"format": "index", "objects": [], "payload": {"name": "edit 2"}, "debounce_key": "notes", "delay_ms": 500000}', NULL, 'due', NULL, 0, NULL, NULL, NULL, NULL, 30);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (32, 'completed', 1798686656331, 1798686656338, 'pay', 1, 0, 23, -1, 1, 1, 0, 0, NULL, NULL, 1798686656336, NULL, NULL, NULL, 'tester', NULL, NULL, '{"format": "pay", "objects": [], "payload": {"name": "payment"}, "dedupe_key": "invoice"}', '"paid"', NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (33, 'retrying', 1798686656344, 1798686656349, 'call', 1, 0, 24, 0, 1, 1, 0, 0, NULL, NULL, 1798686656347, 1798686728336, 1798690256347, NULL, 'tester', 'no answer', NULL, '{"format": "call", "objects": [], "payload": {"name": "call"}}', NULL, 'backoff', NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (34, 'cancelled', 1798686656351, 1798686656356, 'export', 1, 0, 25, -1, 1, 2, 0, 0, NULL, NULL, 1798686656355, NULL, NULL, NULL, 'tester', 'Cancelled on request.', NULL, '{"format": "export", "objects": [], "payload": {"name": "forced out"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (35, 'active', 1798686656353, 1798686656459, 'export', 1, 0, 26, 0, 1, 1, 0, 0, NULL, 77, 1798686656459, NULL, NULL, NULL, 'tester', NULL, NULL, '{"format": "export", "objects": [], "payload": {"name": "export"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (36, 'completed', 1798686656471, 1798686656480, 'ping', 1, 0, 27, -1, 1, 1, 0, 0, NULL, NULL, 1798686656477, NULL, NULL, NULL, 'tester', NULL, '["host"]', '{"format": "ping", "objects": ["host"], "payload": {"name": "ping 1"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (37, 'waiting', 1798686656475, 1798686656480, 'ping', 1, 0, 28, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798686716377, NULL, NULL, NULL, NULL, '["host"]', '{"format": "ping", "objects": ["host"], "payload": {"name": "ping 2"}}', NULL, 'throttle', 'rate', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (38, 'ready', 1798686656484, 1798686656484, 'later', 1, 0, 29, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["door"]', '{"format": "later", "objects": ["door"], "payload": {"name": "undeclared"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (39, 'waiting', 1798686656486, 1798686656487, 'known', 1, 0, 30, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["door"]', '{"format": "known", "objects": ["door"], "payload": {"name": "behind the undeclared"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (66561, 'waiting', 1798686656490, 1798686656490, 'known', 1, 0, 31, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["door"]', '{"format": "known", "objects": ["door"], "payload": {"name": "far ahead"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (66562, 'cancelled', 1798686656493, 1798686656498, 'part', 1, 0, 32, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'Cancelled on request.', NULL, '{"format": "part", "objects": [], "payload": {"name": "called off"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (66563, 'scheduled', 1798686656495, 1798686656496, 'sum', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798687256496, NULL, NULL, NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "not told yet"}, "depends_on": 66562}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (66564, 'new', 1798686656500, 0, '', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": ["z"]}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-7678379003092282669, 23, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-5620521314431904044, 4, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-3799969198910201533, 15, 3);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-2776451742150600614, 5, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-2473401490862075262, 6, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (-1983637539742148689, 37, 0);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (919877085481212049, 38, 2);

INSERT INTO inturn_locks (digest, job_id, waiting) VALUES (8040515478907545598, 10, 0);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-7678379003092282669, 20, 24);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-5620521314431904044, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-3799969198910201533, 12, 16);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-3799969198910201533, 13, 17);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-3799969198910201533, 14, 18);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-2776451742150600614, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (-2473401490862075262, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (919877085481212049, 30, 39);

INSERT INTO inturn_waits (digest, turn, job_id) VALUES (919877085481212049, 31, 66561);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (3, 1, 1, 'failed', 'tester', 1798686656227, 1798686656229, 'it broke', 'Traceback');

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (4, 1, 1, 'failed', 'tester', 1798686656231, 1798686656233, 'boom', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (5, 1, 1, 'failed', 'tester', 1798686656234, 1798686656236, 'boom', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (25, 1, 1, 'failed', 'tester', 1798686656304, 1798686656306, 'no data', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (33, 1, 1, 'failed', 'tester', 1798686656347, 1798686656349, 'no answer', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (34, 1, 1, 'cancelled', 'tester', 1798686656355, 1798686656356, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (1, '9a2a77afb0d50c76464e852f250f179997217d5e6d61f2630d825bbaca8039a4', 'a', NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (30, '299c0c0974d95197b62c6bbda25de43ac73782f0b7e5b35278c7a8ae1c0cd7a9', 'index', 1798687256323, NULL, NULL, NULL, NULL, 31, 1798687256323);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (31, '', 'index', NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (32, '87bd25ef5901b6384749b882e21be68317e114785f246176c24185dd7f3e686b', 'pay', NULL, NULL, NULL, NULL, 4873756523423060971, NULL, NULL);

INSERT INTO inturn_types (type, version, declaration) VALUES ('a', 1, '{"type":"a","objects":["o:{keys[*]}"],"on_failure":"hold"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('b', 1, '{"type":"b"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('a', 2, NULL);

INSERT INTO inturn_types (type, version, declaration) VALUES ('post', 1, '{"type":"post","max_size":2,"max_wait_ms":1000,"same_objects":true}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('hook', 1, '{"type":"hook","tenant":"{shop}"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('move', 1, '{"type":"move","inherit_priority":true}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('part', 1, '{"type":"part"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('sum', 1, '{"type":"sum"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('index', 1, '{"type":"index","max_debounce_ms":600000}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('pay', 1, '{"type":"pay","strict_dedupe":true}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('call', 1, '{"type":"call","max_attempts":2147483647,"backoff_ms":60000,"max_backoff_ms":100000,"give_up_after_ms":3600000,"failure_job":"alarm"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('alarm', 1, '{"type":"alarm"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('export', 1, '{"type":"export"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('digest', 1, '{"type":"digest"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('ping', 1, '{"type":"ping"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('known', 1, '{"type":"known"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('later', 1, NULL);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('a', '{"max_active":50,"rate":{"text":"1000/s","interval_us":1000}}', 0, 1798686656138000);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('b', '{"object_rate":{"text":"1000/s","interval_us":1000}}', 0, 0);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('hook', '{"tenant_max_active":1}', 0, 0);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('ping', '{"object_rate":{"text":"1/m","interval_us":60000000}}', 0, 0);

INSERT INTO inturn_paused_objects (digest, name) VALUES (8040515478907545598, 'o:p');

INSERT INTO inturn_object_rates (digest, next_start_us) VALUES (1566305238322228570, 1798686716377000);

INSERT INTO inturn_schedules (type, schedule, next_at, last_job_id) VALUES ('b', '{"type":"b","cron":"30 2 * * *","timezone":"Europe/Berlin"}', 1798767000000, NULL);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (1, 1798686656245, 'operator', 'pause', 'object o:p', NULL);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (2, 1798686656254, 'operator', 'cancel', 'job 12', 12);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (3, 1798686656357, 'operator', 'force-cancel', 'job 34', 34);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (4, 1798686656499, 'operator', 'cancel', 'job 66562', 66562);

INSERT INTO inturn_nodes (id, name, info, lease_ms, joined_at, expires_at, node_release) VALUES (77, 'node-77', '{"streams":[]}', 86400000, 1798686656212, 1798773056212, 2);

INSERT INTO inturn_control (id, format, catalog_revision, last_turn, unpark_after, clock_offset_ms, last_id, last_id_at, first_awaited, last_awaited, oldest_release, conversion, migrations) VALUES (1, 1, 18, 32, NULL, 0, 66563, 1798686656496, 27, 66562, 2, NULL, 2);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (-7678379003092282669, 20, -9);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (919877085481212049, 30, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) VALUES (919877085481212049, 31, 0);

INSERT INTO inturn_progress (job_id, activation, progress) VALUES (35, 1, '{"done":3,"total":8,"note":"grüße 😀"}');

INSERT INTO inturn_keyed_schedules (type, schedule_key, timing, created_at, wake_at, next_at, last_job_id, error, job) VALUES ('digest', 'ann', '{"cron":"0 7 * * *","timezone":"Asia/Tokyo"}', 1798686656467, 1798754400000, 1798754400000, NULL, NULL, '{"payload":{"name":"digest"}}');

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 25, 1);

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 26, 3);

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 27, 1);

INSERT INTO inturn_links (target, job_id, kind) VALUES (27, 28, 2);

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 29, 3);

INSERT INTO inturn_links (target, job_id, kind) VALUES (66562, 66563, 2);

INSERT INTO inturn_awaits (awaited_id, job_id) VALUES (27, 28);

INSERT INTO inturn_awaits (awaited_id, job_id) VALUES (27, 29);

INSERT INTO inturn_awaits (awaited_id, job_id) VALUES (66562, 66563);

INSERT INTO inturn_checks (due_at, job_id, pause_ms) VALUES (1798686656498, 66562, 0);

INSERT INTO inturn_checks (due_at, job_id, pause_ms) VALUES (1798686656506, 66562, 10);

INSERT INTO inturn_groups (digest, ended_until, first_failed) VALUES (-8212724483711845009, 25, 25);

INSERT INTO inturn_blocks (block, changes, last_turn, last_change, objects) VALUES (0, 0, 30, NULL, '*');
