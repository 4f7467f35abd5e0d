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

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (1, 'completed', 1798692984677, 1798692984682, 'a', 1, 0, 1, -1, 1, 1, 0, 0, NULL, NULL, 1798692984678, NULL, NULL, NULL, 'tester', NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "dedupe_key": "k"}', '12345678901234567890.5', NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2, 'duplicate', 1798692984686, 1798692984687, 'a', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "dedupe_key": "k"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (3, 'failed', 1798692984690, 1798692984694, 'b', 1, 0, 2, -1, 1, 1, 0, 0, NULL, NULL, 1798692984691, NULL, NULL, NULL, 'tester', 'it broke', NULL, '{"format": "b", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (4, 'held', 1798692984698, 1798692984706, 'a', 1, 0, 3, 0, 1, 1, 0, 0, NULL, NULL, 1798692984700, NULL, NULL, NULL, 'tester', 'boom', '["o:x"]', '{"format": "a", "objects": [], "payload": {"keys": ["x"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (5, 'retrying', 1798692984709, 1798692984714, 'a', 1, 0, 4, 0, 1, 1, 0, 0, NULL, NULL, 1798692984711, 1798696584714, NULL, NULL, 'tester', 'boom', '["o:y"]', '{"format": "a", "objects": [], "payload": {"keys": ["y"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, 'backoff', NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (6, 'active', 1798692984717, 1798692984719, 'a', 1, 0, 5, 0, 1, 1, 0, 0, NULL, 77, 1798692984719, NULL, NULL, NULL, 'tester', NULL, '["o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (7, 'waiting', 1798692984723, 1798692984724, 'a', 1, 0, 6, 3, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["o:x","o:y","o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["x", "y", "z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (8, 'scheduled', 1798692984727, 1798692984730, 'a', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798700184727, NULL, NULL, NULL, NULL, '["o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "delay_ms": 7200000}', NULL, 'due', NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (9, 'parked', 1798692984732, 0, 'c', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "c", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (10, 'waiting', 1798692984739, 1798692984741, 'a', 1, 0, 7, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693044741, NULL, NULL, NULL, NULL, '["o:p"]', '{"format": "a", "objects": [], "payload": {"keys": ["p"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, 'throttle', 'pause', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (11, 'ready', 1798692984745, 1798692984746, 'a', 2, 0, 8, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "version": 2}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (12, 'cancelled', 1798692984749, 1798692984750, 'b', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'Cancelled on request.', NULL, '{"format": "b", "objects": []}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (1025, 'ready', 1798692984757, 1798692984759, 'move', 1, -5, 9, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "move", "objects": [], "payload": {"name": "middling"}, "priority": 5}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (1026, 'ready', 1798692984761, 1798692984762, 'move', 1, -9, 10, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["track"]', '{"format": "move", "objects": ["track"], "payload": {"name": "in the way"}}', NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (1027, 'waiting', 1798692984765, 1798692984766, 'move', 1, -9, 11, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["track"]', '{"format": "move", "objects": ["track"], "payload": {"name": "urgent"}, "priority": 9}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2049, 'completed', 1798692984772, 1798692984797, 'post', 1, 0, 12, -1, 1, 1, 0, 0, NULL, NULL, 1798692984791, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 1"}}', '7', NULL, NULL, 0, NULL, 2049, NULL, '[2050]', NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2050, 'completed', 1798692984776, 1798692984797, 'post', 1, 0, 13, -1, 1, 1, 0, 0, NULL, NULL, 1798692984791, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 2"}}', '7', NULL, NULL, 0, NULL, 2049, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2051, 'active', 1798692984779, 1798692984800, 'post', 1, 0, 14, 0, 1, 1, 0, 0, NULL, 77, 1798692984800, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 3"}}', NULL, NULL, NULL, 0, NULL, 2051, NULL, '[2052]', NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2052, 'active', 1798692984783, 1798692984800, 'post', 1, 0, 15, 1, 1, 1, 0, 0, NULL, 77, 1798692984800, NULL, NULL, NULL, 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 4"}}', NULL, NULL, NULL, 0, NULL, 2051, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2053, 'waiting', 1798692984785, 1798692984785, 'post', 1, 0, 16, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 5"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2054, 'waiting', 1798692984787, 1798692984788, 'post', 1, 0, 17, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 6"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2055, 'retrying', 1798692984807, 1798692984825, 'load', 1, 0, 18, 0, 0, 1, 0, 0, NULL, NULL, 1798692984822, 1798692986025, NULL, NULL, 'tester', 'Its batch of 4 jobs failed: too heavy', '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 1"}}', NULL, 'backoff', NULL, 0, NULL, 2055, 2, '[2056, 2057, 2058]', NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2056, 'waiting', 1798692984811, 1798692984825, 'load', 1, 0, 19, 1, 0, 1, 0, 0, NULL, NULL, 1798692984822, NULL, NULL, NULL, 'tester', NULL, '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 2"}}', NULL, NULL, 'lock', 0, NULL, 2055, 2, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2057, 'waiting', 1798692984814, 1798692984825, 'load', 1, 0, 20, 1, 0, 1, 0, 0, NULL, NULL, 1798692984822, NULL, NULL, NULL, 'tester', NULL, '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 3"}}', NULL, NULL, 'lock', 0, NULL, 2055, 2, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2058, 'waiting', 1798692984817, 1798692984825, 'load', 1, 0, 21, 1, 0, 1, 0, 0, NULL, NULL, 1798692984822, NULL, NULL, NULL, 'tester', NULL, '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 4"}}', NULL, NULL, 'lock', 0, NULL, 2055, 2, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2059, 'ready', 1798692984829, 1798692984830, 'ack', 1, 0, 22, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["service:db/ssh","service:web/tls"]', '{"format": "ack", "objects": [], "payload": {"name": "ack both", "of": [{"host": "db", "name": "ssh"}, {"host": "web", "name": "tls"}]}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2060, 'ready', 1798692984837, 1798692984838, 'hook', 1, 0, 23, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "big 1", "shop": "big"}}', NULL, NULL, NULL, 8902883068419856009, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2061, 'ready', 1798692984842, 1798692984843, 'hook', 1, 0, 24, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "big 2", "shop": "big"}}', NULL, NULL, NULL, 8902883068419856009, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2062, 'ready', 1798692984846, 1798692984847, 'hook', 1, 0, 25, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "small 1", "shop": "small"}}', NULL, NULL, NULL, 3526133109083737667, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2063, 'failed', 1798692984851, 1798692984857, 'part', 1, 0, 26, -1, 1, 1, 0, 0, NULL, NULL, 1798692984855, NULL, NULL, NULL, 'tester', 'no data', NULL, '{"format": "part", "objects": [], "payload": {"name": "broken part"}, "group": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2064, 'cancelled', 1798692984859, 1798692984861, 'sum', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'Job 2063 of the group ''report'', which it depends on, has failed.', NULL, '{"format": "sum", "objects": [], "payload": {"name": "early callback"}, "depends_on": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2065, 'ready', 1798692984864, 1798692984865, 'part', 1, 0, 27, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "part", "objects": [], "payload": {"name": "last part"}, "group": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2066, 'scheduled', 1798692984867, 1798692984868, 'sum', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693584868, NULL, NULL, NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "next step"}, "depends_on": 2065}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2067, 'scheduled', 1798692984871, 1798692984872, 'sum', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693584872, NULL, NULL, NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "callback"}, "depends_on": "report", "even_if_failed": true}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2068, 'duplicate', 1798692984876, 1798692984880, 'index', 1, 0, 0, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 2069, NULL, 'Replaced by a later job with its debounce key.', NULL, '{"format": "index", "objects": [], "payload": {"name": "edit 1"}, "debounce_key": "notes", "delay_ms": 500000}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 2068);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2069, 'scheduled', 1798692984879, 1798692984880, 'index', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693484879, NULL, NULL, NULL, NULL, NULL, '{"format": "index", "objects": [], "payload": {"name": "edit 2"}, "debounce_key": "notes", "delay_ms": 500000}', NULL, 'due', NULL, 0, NULL, NULL, NULL, NULL, 2068);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2070, 'completed', 1798692984886, 1798692984893, 'pay', 1, 0, 28, -1, 1, 1, 0, 0, NULL, NULL, 1798692984891, NULL, NULL, NULL, 'tester', NULL, NULL, '{"format": "pay", "objects": [], "payload": {"name": "payment"}, "dedupe_key": "invoice"}', '"paid"', NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2071, 'retrying', 1798692984900, 1798692984906, 'call', 1, 0, 29, 0, 1, 1, 0, 0, NULL, NULL, 1798692984904, 1798693049795, 1798696584904, NULL, 'tester', 'no answer', NULL, '{"format": "call", "objects": [], "payload": {"name": "call"}}', NULL, 'backoff', NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2072, 'cancelled', 1798692984911, 1798692984919, 'export', 1, 0, 30, -1, 1, 2, 0, 0, NULL, NULL, 1798692984916, NULL, NULL, NULL, 'tester', 'Cancelled on request.', NULL, '{"format": "export", "objects": [], "payload": {"name": "forced out"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2073, 'active', 1798692984914, 1798692985023, 'export', 1, 0, 31, 0, 1, 1, 0, 0, NULL, 77, 1798692985023, NULL, NULL, NULL, 'tester', NULL, NULL, '{"format": "export", "objects": [], "payload": {"name": "export"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2074, 'completed', 1798692985033, 1798692985042, 'ping', 1, 0, 32, -1, 1, 1, 0, 0, NULL, NULL, 1798692985040, NULL, NULL, NULL, 'tester', NULL, '["host"]', '{"format": "ping", "objects": ["host"], "payload": {"name": "ping 1"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2075, 'waiting', 1798692985037, 1798692985042, 'ping', 1, 0, 33, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693044940, NULL, NULL, NULL, NULL, '["host"]', '{"format": "ping", "objects": ["host"], "payload": {"name": "ping 2"}}', NULL, 'throttle', 'rate', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2076, 'ready', 1798692985046, 1798692985047, 'later', 1, 0, 34, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["door"]', '{"format": "later", "objects": ["door"], "payload": {"name": "undeclared"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (2077, 'waiting', 1798692985050, 1798692985051, 'known', 1, 0, 35, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["door"]', '{"format": "known", "objects": ["door"], "payload": {"name": "behind the undeclared"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (68609, 'waiting', 1798692985054, 1798692985055, 'known', 1, 0, 36, 1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '["door"]', '{"format": "known", "objects": ["door"], "payload": {"name": "far ahead"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (68610, 'cancelled', 1798692985059, 1798692985067, 'part', 1, 0, 37, -1, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'Cancelled on request.', NULL, '{"format": "part", "objects": [], "payload": {"name": "called off"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (68611, 'scheduled', 1798692985063, 1798692985064, 'sum', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693585064, NULL, NULL, NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "not told yet"}, "depends_on": 68610}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, state, created_at, changed_at, type, version, sort_rank, turn, missing, attempt, activation, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run) VALUES (68612, 'new', 1798692985069, 0, '', 1, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": ["z"]}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL);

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

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (3, 1, 1, 'failed', 'tester', 1798692984691, 1798692984694, 'it broke', 'Traceback');

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (4, 1, 1, 'failed', 'tester', 1798692984700, 1798692984706, 'boom', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (5, 1, 1, 'failed', 'tester', 1798692984711, 1798692984714, 'boom', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (2063, 1, 1, 'failed', 'tester', 1798692984855, 1798692984857, 'no data', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (2071, 1, 1, 'failed', 'tester', 1798692984904, 1798692984906, 'no answer', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) VALUES (2072, 1, 1, 'cancelled', 'tester', 1798692984916, 1798692984919, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (1, '9a2a77afb0d50c76464e852f250f179997217d5e6d61f2630d825bbaca8039a4', 'a', NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (2068, '299c0c0974d95197b62c6bbda25de43ac73782f0b7e5b35278c7a8ae1c0cd7a9', 'index', 1798693584876, NULL, NULL, NULL, NULL, 2069, 1798693584876);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (2069, '', 'index', NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) VALUES (2070, '87bd25ef5901b6384749b882e21be68317e114785f246176c24185dd7f3e686b', 'pay', NULL, NULL, NULL, NULL, 4873756523423060971, NULL, NULL);

INSERT INTO inturn_types (type, version, declaration) VALUES ('a', 1, '{"type":"a","objects":["o:{keys[*]}"],"on_failure":"hold"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('b', 1, '{"type":"b"}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('a', 2, NULL);

INSERT INTO inturn_types (type, version, declaration) VALUES ('move', 1, '{"type":"move","inherit_priority":true}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('post', 1, '{"type":"post","max_size":2,"max_wait_ms":1000,"same_objects":true}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('load', 1, '{"type":"load","max_size":4}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('ack', 1, '{"type":"ack","objects":["service:{of[*].host}/{of[*].name}"]}');

INSERT INTO inturn_types (type, version, declaration) VALUES ('hook', 1, '{"type":"hook","tenant":"{shop}"}');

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

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('a', '{"max_active":50,"rate":{"text":"1000/s","interval_us":1000}}', 0, 1798692984620000);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('b', '{"object_rate":{"text":"1000/s","interval_us":1000}}', 0, 0);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('hook', '{"tenant_max_active":1}', 0, 0);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) VALUES ('ping', '{"object_rate":{"text":"1/m","interval_us":60000000}}', 0, 0);

INSERT INTO inturn_paused_objects (digest, name) VALUES (8040515478907545598, 'o:p');

INSERT INTO inturn_object_rates (digest, next_start_us) VALUES (1566305238322228570, 1798693044940000);

INSERT INTO inturn_schedules (type, schedule, next_at, last_job_id) VALUES ('b', '{"type":"b","cron":"30 2 * * *","timezone":"Europe/Berlin"}', 1798767000000, NULL);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (1, 1798692984737, 'operator', 'pause', 'object o:p', NULL);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (2, 1798692984752, 'operator', 'cancel', 'job 12', 12);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (3, 1798692984920, 'operator', 'force-cancel', 'job 2072', 2072);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) VALUES (4, 1798692985068, 'operator', 'cancel', 'job 68610', 68610);

INSERT INTO inturn_nodes (id, name, info, lease_ms, joined_at, expires_at, node_release) VALUES (77, 'node-77', '{"streams":[]}', 86400000, 1798692984676, 1798779384676, 2);

INSERT INTO inturn_control (id, format, catalog_revision, last_turn, unpark_after, clock_offset_ms, last_id, last_id_at, first_awaited, last_awaited, oldest_release, conversion, migrations) VALUES (1, 1, 20, 37, NULL, 0, 68611, 1798692985064, 2065, 68610, 2, NULL, 2);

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

INSERT INTO inturn_keyed_schedules (type, schedule_key, timing, created_at, wake_at, next_at, last_job_id, error, job) VALUES ('digest', 'ann', '{"cron":"0 7 * * *","timezone":"Asia/Tokyo"}', 1798692985029, 1798754400000, 1798754400000, NULL, NULL, '{"payload":{"name":"digest"}}');

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 2063, 1);

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 2064, 3);

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 2065, 1);

INSERT INTO inturn_links (target, job_id, kind) VALUES (2065, 2066, 2);

INSERT INTO inturn_links (target, job_id, kind) VALUES (-8212724483711845009, 2067, 3);

INSERT INTO inturn_links (target, job_id, kind) VALUES (68610, 68611, 2);

INSERT INTO inturn_awaits (awaited_id, job_id) VALUES (2065, 2066);

INSERT INTO inturn_awaits (awaited_id, job_id) VALUES (2065, 2067);

INSERT INTO inturn_awaits (awaited_id, job_id) VALUES (68610, 68611);

INSERT INTO inturn_checks (due_at, job_id, pause_ms) VALUES (1798692985067, 68610, 0);

INSERT INTO inturn_checks (due_at, job_id, pause_ms) VALUES (1798692985074, 68610, 10);

INSERT INTO inturn_groups (digest, ended_until, first_failed) VALUES (-8212724483711845009, 2063, 2063);

INSERT INTO inturn_blocks (block, changes, last_turn, last_change, objects) VALUES (0, 0, 8, NULL, '*');

INSERT INTO inturn_blocks (block, changes, last_turn, last_change, objects) VALUES (1, 0, 11, NULL, 'a6f8e3d6');

INSERT INTO inturn_blocks (block, changes, last_turn, last_change, objects) VALUES (2, 0, 35, NULL, '*');
