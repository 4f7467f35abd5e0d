DO $$
BEGIN
    IF current_setting('server_encoding') <> 'UTF8' THEN
        RAISE 'inturn needs a database whose encoding is UTF8, not %',
            current_setting('server_encoding');
    END IF;
END
$$;

CREATE TABLE inturn_jobs (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at   bigint NOT NULL DEFAULT (date_part('epoch', clock_timestamp()) * 1000)::bigint,
    changed_at   bigint NOT NULL DEFAULT 0,
    turn         bigint NOT NULL DEFAULT 0,
    activation   bigint NOT NULL DEFAULT 0,
    version      integer NOT NULL DEFAULT 1,
    sort_rank    integer NOT NULL DEFAULT 0,
    missing      integer NOT NULL DEFAULT 0,
    attempt      integer NOT NULL DEFAULT 0,
    lost         smallint NOT NULL DEFAULT 0,
    cancelling   smallint NOT NULL DEFAULT 0,
    max_attempts integer,
    node         bigint,
    started_at   bigint,
    wake_at      bigint,
    expires_at   bigint,
    duplicate_of bigint,
    state        text COLLATE "C" NOT NULL DEFAULT 'new',
    type         text COLLATE "C" NOT NULL DEFAULT '',
    worker       text,
    error        text,
    objects      text,
    envelope     text NOT NULL,
    result       text
) WITH (autovacuum_vacuum_scale_factor = 0.05);

CREATE INDEX inturn_jobs_by_state ON inturn_jobs (state, type, changed_at, id);

CREATE INDEX inturn_jobs_ready ON inturn_jobs (type, version, sort_rank, turn) WHERE state = 'ready';

CREATE INDEX inturn_jobs_timers ON inturn_jobs (wake_at, id) WHERE wake_at IS NOT NULL;

-- Taking a transaction id before any job id lets nodes tell when a gap in the ids is for good.
-- SET inturn.notify = off, for a session, a role or the database, leaves the nodes to poll.
CREATE FUNCTION inturn_before_insert() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    ignored text := pg_current_xact_id();
BEGIN
    IF coalesce(lower(current_setting('inturn.notify', true)), '') NOT IN ('off', 'false', '0') THEN
        ignored := pg_notify('inturn_' || TG_RELID, 'new');
    END IF;
    RETURN NULL;
END
$$;

CREATE TRIGGER inturn_before_insert BEFORE INSERT ON inturn_jobs
FOR EACH STATEMENT EXECUTE FUNCTION inturn_before_insert();

CREATE TABLE inturn_locks (
    digest  bigint PRIMARY KEY,
    job_id  bigint NOT NULL,
    waiting bigint NOT NULL
) WITH (fillfactor = 45);

CREATE TABLE inturn_waits (
    digest bigint NOT NULL,
    turn   bigint NOT NULL,
    job_id bigint NOT NULL,
    PRIMARY KEY (digest, turn)
);

CREATE TABLE inturn_attempts (
    job_id     bigint NOT NULL,
    activation bigint NOT NULL,
    attempt    integer NOT NULL,
    outcome    text NOT NULL,
    worker     text,
    started_at bigint,
    ended_at   bigint NOT NULL,
    error      text,
    traceback  text,
    PRIMARY KEY (job_id, activation)
);

CREATE INDEX inturn_attempts_by_end ON inturn_attempts (ended_at);

CREATE TABLE inturn_dedupe_keys (
    job_id   bigint PRIMARY KEY,
    digest   text COLLATE "C" NOT NULL,
    type     text COLLATE "C" NOT NULL,
    ended_at bigint,
    state    text,
    error    text,
    result   text
);

CREATE INDEX inturn_dedupe_keys_by_digest ON inturn_dedupe_keys (digest, job_id);

CREATE INDEX inturn_dedupe_keys_by_end ON inturn_dedupe_keys (type, ended_at)
WHERE ended_at IS NOT NULL;

CREATE TABLE inturn_types (
    type        text COLLATE "C" NOT NULL,
    version     integer NOT NULL,
    declaration text,
    PRIMARY KEY (type, version)
);

CREATE TABLE inturn_flows (
    type          text COLLATE "C" PRIMARY KEY,
    limits        text,
    paused        smallint NOT NULL DEFAULT 0,
    next_start_us bigint NOT NULL DEFAULT 0
);

CREATE TABLE inturn_paused_objects (
    digest bigint PRIMARY KEY,
    name   text NOT NULL
);

CREATE TABLE inturn_object_rates (
    digest        bigint PRIMARY KEY,
    next_start_us bigint NOT NULL
);

CREATE INDEX inturn_object_rates_by_time ON inturn_object_rates (next_start_us);

CREATE TABLE inturn_schedules (
    type        text COLLATE "C" PRIMARY KEY,
    schedule    text NOT NULL,
    next_at     bigint NOT NULL,
    last_job_id bigint
);

CREATE TABLE inturn_actions (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    done_at bigint NOT NULL,
    actor   text NOT NULL,
    action  text NOT NULL,
    target  text NOT NULL,
    job_id  bigint
);

CREATE INDEX inturn_actions_by_job ON inturn_actions (job_id, id);

CREATE TABLE inturn_nodes (
    id         bigint PRIMARY KEY,
    name       text NOT NULL,
    info       text NOT NULL,
    lease_ms   bigint NOT NULL,
    started_at bigint NOT NULL,
    expires_at bigint NOT NULL
);

CREATE TABLE inturn_control (
    id              integer PRIMARY KEY CHECK (id = 1),
    format          integer NOT NULL,
    revision        bigint NOT NULL DEFAULT 0,
    last_turn       bigint NOT NULL DEFAULT 0,
    unpark_after    bigint,
    clock_offset_ms bigint NOT NULL DEFAULT 0,
    -- The ranges of ids that may hold a new job.
    first_ids       bigint[] NOT NULL DEFAULT '{1}',
    last_ids        bigint[] NOT NULL DEFAULT '{9223372036854775807}',
    horizons        bigint[] NOT NULL DEFAULT '{0}'
);

INSERT INTO inturn_control (id, format) VALUES (1, 1);

ALTER TABLE inturn_jobs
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
    SET (fillfactor = 40);

CREATE INDEX inturn_jobs_new ON inturn_jobs ((id + 0)) WHERE type = '' AND error IS NULL;

CREATE INDEX inturn_jobs_shelves ON inturn_jobs (shelf, type, shelved_at, id)
WHERE shelf IS NOT NULL;

CREATE INDEX inturn_jobs_to_start ON inturn_jobs (type, version, sort_rank, tenant, turn)
WHERE shelf = 'ready';

CREATE TABLE inturn_runs (
    state      text COLLATE "C" NOT NULL,
    type       text COLLATE "C" NOT NULL,
    changed_at bigint NOT NULL,
    number     bigint GENERATED ALWAYS AS IDENTITY,
    ids        bigint[] NOT NULL,
    PRIMARY KEY (state, type, changed_at, number)
);

CREATE TABLE inturn_ranks (
    digest    bigint NOT NULL,
    turn      bigint NOT NULL,
    sort_rank integer NOT NULL,
    PRIMARY KEY (digest, turn)
);

CREATE INDEX inturn_ranks_best ON inturn_ranks (digest, sort_rank, turn);

ALTER TABLE inturn_dedupe_keys
    ADD COLUMN payload_digest bigint,
    ADD COLUMN last_id bigint,
    ADD COLUMN due_by bigint;

CREATE TABLE inturn_progress (
    job_id     bigint PRIMARY KEY,
    activation bigint NOT NULL,
    progress   text NOT NULL
);

CREATE TABLE inturn_keyed_schedules (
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
);

CREATE INDEX inturn_keyed_schedules_timers ON inturn_keyed_schedules (wake_at);

CREATE TABLE inturn_links (
    target bigint NOT NULL,
    job_id bigint NOT NULL,
    kind   smallint NOT NULL,
    PRIMARY KEY (kind, target, job_id)
);

CREATE INDEX inturn_links_by_job ON inturn_links ((job_id + 0));

CREATE TABLE inturn_awaits (
    awaited_id bigint NOT NULL,
    job_id     bigint NOT NULL,
    PRIMARY KEY (awaited_id, job_id)
);

CREATE TABLE inturn_checks (
    due_at   bigint NOT NULL,
    job_id   bigint NOT NULL,
    pause_ms bigint NOT NULL,
    PRIMARY KEY (due_at, job_id, pause_ms)
);

CREATE TABLE inturn_groups (
    digest       bigint NOT NULL PRIMARY KEY,
    ended_until  bigint NOT NULL,
    first_failed bigint
);

CREATE TABLE inturn_blocks (
    block       bigint PRIMARY KEY,
    changes     bigint NOT NULL DEFAULT 1,
    last_turn   bigint NOT NULL DEFAULT 0,
    last_change bigint,
    objects     text COLLATE "C"
);

ALTER TABLE inturn_nodes ADD COLUMN node_release integer NOT NULL DEFAULT 1;

ALTER TABLE inturn_control
    ADD COLUMN last_id bigint NOT NULL DEFAULT 0,
    ADD COLUMN last_id_at bigint NOT NULL DEFAULT 0,
    ADD COLUMN first_awaited bigint,
    ADD COLUMN last_awaited bigint,
    ADD COLUMN conversion text,
    ADD COLUMN migrations integer NOT NULL DEFAULT 1,
    ADD COLUMN oldest_release integer NOT NULL DEFAULT 1;

ALTER TABLE inturn_control RENAME COLUMN revision TO catalog_revision;

ALTER TABLE inturn_nodes RENAME COLUMN started_at TO joined_at;

DROP INDEX inturn_jobs_by_state;

DROP INDEX inturn_jobs_ready;

UPDATE inturn_control SET migrations = 2, oldest_release = 2 WHERE id = 1;

DELETE FROM inturn_control;

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (1, 1798686656959, 1798686656973, 1, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798686656960, NULL, NULL, NULL, 'completed', 'a', 'tester', NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "dedupe_key": "k"}', '12345678901234567890.5', NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2, 1798686656990, 1798686656991, 0, 0, 1, 0, -1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 1, 'duplicate', 'a', NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "dedupe_key": "k"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'duplicate', 1798686656991);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (3, 1798686656995, 1798686656999, 2, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798686656996, NULL, NULL, NULL, 'failed', 'b', 'tester', 'it broke', NULL, '{"format": "b", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'failed', 1798686656999);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (4, 1798686657003, 1798686657009, 3, 1, 1, 0, 0, 1, 0, 0, NULL, NULL, 1798686657004, NULL, NULL, NULL, 'held', 'a', 'tester', 'boom', '["o:x"]', '{"format": "a", "objects": [], "payload": {"keys": ["x"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'held', 1798686657009);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (5, 1798686657013, 1798686657018, 4, 1, 1, 0, 0, 1, 0, 0, NULL, NULL, 1798686657014, 1798690257018, NULL, NULL, 'retrying', 'a', 'tester', 'boom', '["o:y"]', '{"format": "a", "objects": [], "payload": {"keys": ["y"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, 'backoff', NULL, 0, NULL, NULL, NULL, NULL, NULL, 'retrying', 1798686657018);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (6, 1798686657021, 1798686657022, 5, 1, 1, 0, 0, 1, 0, 0, NULL, 77, 1798686657022, NULL, NULL, NULL, 'active', 'a', 'tester', NULL, '["o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (7, 1798686657026, 1798686657027, 6, 0, 1, 0, 3, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'a', NULL, NULL, '["o:x","o:y","o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["x", "y", "z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798686657027);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (8, 1798686657031, 1798686657032, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693857031, NULL, NULL, 'scheduled', 'a', NULL, NULL, '["o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "delay_ms": 7200000}', NULL, 'due', NULL, 0, NULL, NULL, NULL, NULL, NULL, 'scheduled', 1798686657032);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (9, 1798686657035, 0, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'parked', 'c', NULL, NULL, NULL, '{"format": "c", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'parked', 0);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (10, 1798686657046, 1798686657047, 7, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798686717047, NULL, NULL, 'waiting', 'a', NULL, NULL, '["o:p"]', '{"format": "a", "objects": [], "payload": {"keys": ["p"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, 'throttle', 'pause', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798686657047);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (11, 1798686657053, 1798686657053, 8, 0, 2, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'a', NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "version": 2}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'ready', 1798686657053);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (12, 1798686657055, 1798686657056, 0, 0, 1, 0, -1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'cancelled', 'b', NULL, 'Cancelled on request.', NULL, '{"format": "b", "objects": []}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'cancelled', 1798686657056);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (17, 1798686657080, 1798686657081, 13, 0, 1, 0, 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'post', NULL, NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 5"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798686657081);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (18, 1798686657083, 1798686657083, 14, 0, 1, 0, 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'post', NULL, NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 6"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798686657083);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (13, 1798686657066, 1798686657092, 9, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798686657085, NULL, NULL, NULL, 'completed', 'post', 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 1"}}', '7', NULL, NULL, 0, NULL, 13, NULL, '[14]', NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (14, 1798686657071, 1798686657092, 10, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798686657085, NULL, NULL, NULL, 'completed', 'post', 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 2"}}', '7', NULL, NULL, 0, NULL, 13, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (16, 1798686657077, 1798686657097, 12, 1, 1, 0, 1, 1, 0, 0, NULL, 77, 1798686657097, NULL, NULL, NULL, 'active', 'post', 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 4"}}', NULL, NULL, NULL, 0, NULL, 15, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (15, 1798686657074, 1798686657097, 11, 1, 1, 0, 0, 1, 0, 0, NULL, 77, 1798686657097, NULL, NULL, NULL, 'active', 'post', 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 3"}}', NULL, NULL, NULL, 0, NULL, 15, NULL, '[16]', NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (19, 1798686657104, 1798686657105, 15, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'hook', NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "big 1", "shop": "big"}}', NULL, NULL, NULL, 8902883068419856009, NULL, NULL, NULL, NULL, NULL, 'ready', 1798686657105);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (20, 1798686657109, 1798686657110, 16, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'hook', NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "big 2", "shop": "big"}}', NULL, NULL, NULL, 8902883068419856009, NULL, NULL, NULL, NULL, NULL, 'ready', 1798686657110);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (21, 1798686657112, 1798686657112, 17, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'hook', NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "small 1", "shop": "small"}}', NULL, NULL, NULL, 3526133109083737667, NULL, NULL, NULL, NULL, NULL, 'ready', 1798686657112);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (22, 1798686657118, 1798686657119, 18, 0, 1, -5, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'move', NULL, NULL, NULL, '{"format": "move", "objects": [], "payload": {"name": "middling"}, "priority": 5}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'ready', 1798686657119);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (24, 1798686657127, 1798686657128, 20, 0, 1, -9, 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'move', NULL, NULL, '["track"]', '{"format": "move", "objects": ["track"], "payload": {"name": "urgent"}, "priority": 9}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798686657128);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (23, 1798686657123, 1798686657124, 19, 0, 1, -9, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'move', NULL, NULL, '["track"]', '{"format": "move", "objects": ["track"], "payload": {"name": "in the way"}}', NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, 'ready', 1798686657124);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (25, 1798686657138, 1798686657145, 21, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798686657142, NULL, NULL, NULL, 'failed', 'part', 'tester', 'no data', NULL, '{"format": "part", "objects": [], "payload": {"name": "broken part"}, "group": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'failed', 1798686657145);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (26, 1798686657148, 1798686657148, 0, 0, 1, 0, -1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'cancelled', 'sum', NULL, 'Job 25 of the group ''report'', which it depends on, has failed.', NULL, '{"format": "sum", "objects": [], "payload": {"name": "early callback"}, "depends_on": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'cancelled', 1798686657148);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (27, 1798686657153, 1798686657154, 22, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'part', NULL, NULL, NULL, '{"format": "part", "objects": [], "payload": {"name": "last part"}, "group": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'ready', 1798686657154);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (28, 1798686657156, 1798686657157, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798687257157, NULL, NULL, 'scheduled', 'sum', NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "next step"}, "depends_on": 27}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL, 'scheduled', 1798686657157);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (29, 1798686657161, 1798686657162, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798687257162, NULL, NULL, 'scheduled', 'sum', NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "callback"}, "depends_on": "report", "even_if_failed": true}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL, 'scheduled', 1798686657162);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (31, 1798686657176, 1798686657177, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798687157176, NULL, NULL, 'scheduled', 'index', NULL, NULL, NULL, '{"format": "index", "objects": [], "payload": {"name": "edit 2"}, "debounce_key": "notes", "delay_ms": 500000}', NULL, 'due', NULL, 0, NULL, NULL, NULL, NULL, 30, 'scheduled', 1798686657177);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (30, 1798686657169, 1798686657177, 0, 0, 1, 0, -1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 31, 'duplicate', 'index', NULL, 'Replaced by a later job with its debounce key.', NULL, '{"format": "index", "objects": [], "payload": {"name": "edit 1"}, "debounce_key": "notes", "delay_ms": 500000}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 30, 'duplicate', 1798686657177);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (32, 1798686657186, 1798686657195, 23, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798686657192, NULL, NULL, NULL, 'completed', 'pay', 'tester', NULL, NULL, '{"format": "pay", "objects": [], "payload": {"name": "payment"}, "dedupe_key": "invoice"}', '"paid"', NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (33, 1798686657205, 1798686657213, 24, 1, 1, 0, 0, 1, 0, 0, NULL, NULL, 1798686657210, 1798686729200, 1798690257210, NULL, 'retrying', 'call', 'tester', 'no answer', NULL, '{"format": "call", "objects": [], "payload": {"name": "call"}}', NULL, 'backoff', NULL, 0, NULL, NULL, NULL, NULL, NULL, 'retrying', 1798686657213);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (34, 1798686657220, 1798686657231, 25, 2, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798686657228, NULL, NULL, NULL, 'cancelled', 'export', 'tester', 'Cancelled on request.', NULL, '{"format": "export", "objects": [], "payload": {"name": "forced out"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'cancelled', 1798686657231);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (35, 1798686657225, 1798686657339, 26, 1, 1, 0, 0, 1, 0, 0, NULL, 77, 1798686657339, NULL, NULL, NULL, 'active', 'export', 'tester', NULL, NULL, '{"format": "export", "objects": [], "payload": {"name": "export"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (36, 1798686657356, 1798686657371, 27, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798686657367, NULL, NULL, NULL, 'completed', 'ping', 'tester', NULL, '["host"]', '{"format": "ping", "objects": ["host"], "payload": {"name": "ping 1"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (37, 1798686657362, 1798686657371, 28, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798686717267, NULL, NULL, 'waiting', 'ping', NULL, NULL, '["host"]', '{"format": "ping", "objects": ["host"], "payload": {"name": "ping 2"}}', NULL, 'throttle', 'rate', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798686657371);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (38, 1798686657379, 1798686657380, 29, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'later', NULL, NULL, '["door"]', '{"format": "later", "objects": ["door"], "payload": {"name": "undeclared"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'ready', 1798686657380);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (39, 1798686657385, 1798686657386, 30, 0, 1, 0, 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'known', NULL, NULL, '["door"]', '{"format": "known", "objects": ["door"], "payload": {"name": "behind the undeclared"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798686657386);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (66561, 1798686657390, 1798686657391, 31, 0, 1, 0, 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'known', NULL, NULL, '["door"]', '{"format": "known", "objects": ["door"], "payload": {"name": "far ahead"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798686657391);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (66562, 1798686657397, 1798686657404, 32, 0, 1, 0, -1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'cancelled', 'part', NULL, 'Cancelled on request.', NULL, '{"format": "part", "objects": [], "payload": {"name": "called off"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'cancelled', 1798686657404);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (66563, 1798686657400, 1798686657401, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798687257401, NULL, NULL, 'scheduled', 'sum', NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "not told yet"}, "depends_on": 66562}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL, 'scheduled', 1798686657401);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (66564, 1798686657408, 0, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'new', '', NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": ["z"]}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-5620521314431904044, 4, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-2776451742150600614, 5, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-2473401490862075262, 6, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (8040515478907545598, 10, 0);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-3799969198910201533, 15, 3);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-7678379003092282669, 23, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-1983637539742148689, 37, 0);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (919877085481212049, 38, 2);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-2776451742150600614, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-5620521314431904044, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-2473401490862075262, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-3799969198910201533, 12, 16);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-3799969198910201533, 13, 17);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-3799969198910201533, 14, 18);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-7678379003092282669, 20, 24);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (919877085481212049, 30, 39);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (919877085481212049, 31, 66561);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (3, 1, 1, 'failed', 'tester', 1798686656996, 1798686656999, 'it broke', 'Traceback');

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (4, 1, 1, 'failed', 'tester', 1798686657004, 1798686657009, 'boom', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (5, 1, 1, 'failed', 'tester', 1798686657014, 1798686657018, 'boom', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (25, 1, 1, 'failed', 'tester', 1798686657142, 1798686657145, 'no data', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (33, 1, 1, 'failed', 'tester', 1798686657210, 1798686657213, 'no answer', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (34, 1, 1, 'cancelled', 'tester', 1798686657228, 1798686657231, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) OVERRIDING SYSTEM VALUE VALUES (1, '9a2a77afb0d50c76464e852f250f179997217d5e6d61f2630d825bbaca8039a4', 'a', NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) OVERRIDING SYSTEM VALUE VALUES (31, '', 'index', NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) OVERRIDING SYSTEM VALUE VALUES (30, '299c0c0974d95197b62c6bbda25de43ac73782f0b7e5b35278c7a8ae1c0cd7a9', 'index', 1798687257169, NULL, NULL, NULL, NULL, 31, 1798687257169);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) OVERRIDING SYSTEM VALUE VALUES (32, '87bd25ef5901b6384749b882e21be68317e114785f246176c24185dd7f3e686b', 'pay', NULL, NULL, NULL, NULL, 4873756523423060971, NULL, NULL);

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('a', 1, '{"type":"a","objects":["o:{keys[*]}"],"on_failure":"hold"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('b', 1, '{"type":"b"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('a', 2, NULL);

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('post', 1, '{"type":"post","max_size":2,"max_wait_ms":1000,"same_objects":true}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('hook', 1, '{"type":"hook","tenant":"{shop}"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('move', 1, '{"type":"move","inherit_priority":true}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('part', 1, '{"type":"part"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('sum', 1, '{"type":"sum"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('index', 1, '{"type":"index","max_debounce_ms":600000}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('pay', 1, '{"type":"pay","strict_dedupe":true}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('call', 1, '{"type":"call","max_attempts":2147483647,"backoff_ms":60000,"max_backoff_ms":100000,"give_up_after_ms":3600000,"failure_job":"alarm"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('alarm', 1, '{"type":"alarm"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('export', 1, '{"type":"export"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('digest', 1, '{"type":"digest"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('ping', 1, '{"type":"ping"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('known', 1, '{"type":"known"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('later', 1, NULL);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) OVERRIDING SYSTEM VALUE VALUES ('b', '{"object_rate":{"text":"1000/s","interval_us":1000}}', 0, 0);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) OVERRIDING SYSTEM VALUE VALUES ('a', '{"max_active":50,"rate":{"text":"1000/s","interval_us":1000}}', 0, 1798686656923000);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) OVERRIDING SYSTEM VALUE VALUES ('hook', '{"tenant_max_active":1}', 0, 0);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) OVERRIDING SYSTEM VALUE VALUES ('ping', '{"object_rate":{"text":"1/m","interval_us":60000000}}', 0, 0);

INSERT INTO inturn_paused_objects (digest, name) OVERRIDING SYSTEM VALUE VALUES (8040515478907545598, 'o:p');

INSERT INTO inturn_object_rates (digest, next_start_us) OVERRIDING SYSTEM VALUE VALUES (1566305238322228570, 1798686717267000);

INSERT INTO inturn_schedules (type, schedule, next_at, last_job_id) OVERRIDING SYSTEM VALUE VALUES ('b', '{"type":"b","cron":"30 2 * * *","timezone":"Europe/Berlin"}', 1798767000000, NULL);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) OVERRIDING SYSTEM VALUE VALUES (1, 1798686657042, 'operator', 'pause', 'object o:p', NULL);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) OVERRIDING SYSTEM VALUE VALUES (2, 1798686657060, 'operator', 'cancel', 'job 12', 12);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) OVERRIDING SYSTEM VALUE VALUES (3, 1798686657234, 'operator', 'force-cancel', 'job 34', 34);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) OVERRIDING SYSTEM VALUE VALUES (4, 1798686657407, 'operator', 'cancel', 'job 66562', 66562);

INSERT INTO inturn_nodes (id, name, info, lease_ms, joined_at, expires_at, node_release) OVERRIDING SYSTEM VALUE VALUES (77, 'node-77', '{"streams":[]}', 86400000, 1798686656955, 1798773056955, 2);

INSERT INTO inturn_control (id, format, catalog_revision, last_turn, unpark_after, clock_offset_ms, first_ids, last_ids, horizons, last_id, last_id_at, first_awaited, last_awaited, conversion, migrations, oldest_release) OVERRIDING SYSTEM VALUE VALUES (1, 1, 18, 32, NULL, 0, '{66564}', '{9223372036854775807}', '{0}', 66563, 1798686657401, 27, 66562, NULL, 2, 2);

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('completed', 'a', 1798686656973, 2, '{1}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'b', 1798686656996, 3, '{3}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'a', 1798686657022, 6, '{6}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'post', 1798686657085, 7, '{13,14}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('completed', 'post', 1798686657092, 8, '{13,14}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'post', 1798686657097, 9, '{15,16}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'part', 1798686657142, 10, '{25}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'pay', 1798686657192, 11, '{32}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('completed', 'pay', 1798686657195, 12, '{32}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'call', 1798686657210, 13, '{33}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'export', 1798686657228, 14, '{34}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'export', 1798686657339, 15, '{35}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'ping', 1798686657367, 16, '{36}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('completed', 'ping', 1798686657371, 17, '{36}');

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (-7678379003092282669, 20, -9);

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (919877085481212049, 30, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (919877085481212049, 31, 0);

INSERT INTO inturn_progress (job_id, activation, progress) OVERRIDING SYSTEM VALUE VALUES (35, 1, '{"done":3,"total":8,"note":"grüße 😀"}');

INSERT INTO inturn_keyed_schedules (type, schedule_key, timing, created_at, wake_at, next_at, last_job_id, error, job) OVERRIDING SYSTEM VALUE VALUES ('digest', 'ann', '{"cron":"0 7 * * *","timezone":"Asia/Tokyo"}', 1798686657348, 1798754400000, 1798754400000, NULL, NULL, '{"payload":{"name":"digest"}}');

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (-8212724483711845009, 25, 1);

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (-8212724483711845009, 26, 3);

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (-8212724483711845009, 27, 1);

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (27, 28, 2);

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (-8212724483711845009, 29, 3);

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (66562, 66563, 2);

INSERT INTO inturn_awaits (awaited_id, job_id) OVERRIDING SYSTEM VALUE VALUES (27, 28);

INSERT INTO inturn_awaits (awaited_id, job_id) OVERRIDING SYSTEM VALUE VALUES (27, 29);

INSERT INTO inturn_awaits (awaited_id, job_id) OVERRIDING SYSTEM VALUE VALUES (66562, 66563);

INSERT INTO inturn_checks (due_at, job_id, pause_ms) OVERRIDING SYSTEM VALUE VALUES (1798686657411, 66562, 10);

INSERT INTO inturn_checks (due_at, job_id, pause_ms) OVERRIDING SYSTEM VALUE VALUES (1798686657404, 66562, 0);

INSERT INTO inturn_groups (digest, ended_until, first_failed) OVERRIDING SYSTEM VALUE VALUES (-8212724483711845009, 25, 25);

INSERT INTO inturn_blocks (block, changes, last_turn, last_change, objects) OVERRIDING SYSTEM VALUE VALUES (0, 0, 30, NULL, '*');

SELECT setval(pg_get_serial_sequence('inturn_jobs', 'id'), max(id)) FROM inturn_jobs;

SELECT setval(pg_get_serial_sequence('inturn_actions', 'id'), max(id)) FROM inturn_actions;
