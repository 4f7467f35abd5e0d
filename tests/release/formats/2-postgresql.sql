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

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (1, 1798692986572, 1798692986591, 1, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798692986574, NULL, NULL, NULL, 'completed', 'a', 'tester', NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "dedupe_key": "k"}', '12345678901234567890.5', NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2, 1798692986609, 1798692986611, 0, 0, 1, 0, -1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 1, 'duplicate', 'a', NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "dedupe_key": "k"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'duplicate', 1798692986611);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (3, 1798692986615, 1798692986619, 2, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798692986616, NULL, NULL, NULL, 'failed', 'b', 'tester', 'it broke', NULL, '{"format": "b", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'failed', 1798692986619);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (4, 1798692986623, 1798692986630, 3, 1, 1, 0, 0, 1, 0, 0, NULL, NULL, 1798692986625, NULL, NULL, NULL, 'held', 'a', 'tester', 'boom', '["o:x"]', '{"format": "a", "objects": [], "payload": {"keys": ["x"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'held', 1798692986630);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (5, 1798692986635, 1798692986640, 4, 1, 1, 0, 0, 1, 0, 0, NULL, NULL, 1798692986636, 1798696586640, NULL, NULL, 'retrying', 'a', 'tester', 'boom', '["o:y"]', '{"format": "a", "objects": [], "payload": {"keys": ["y"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, 'backoff', NULL, 0, NULL, NULL, NULL, NULL, NULL, 'retrying', 1798692986640);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (6, 1798692986646, 1798692986649, 5, 1, 1, 0, 0, 1, 0, 0, NULL, 77, 1798692986649, NULL, NULL, NULL, 'active', 'a', 'tester', NULL, '["o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (7, 1798692986656, 1798692986657, 6, 0, 1, 0, 3, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'a', NULL, NULL, '["o:x","o:y","o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["x", "y", "z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798692986657);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (8, 1798692986664, 1798692986666, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798700186664, NULL, NULL, 'scheduled', 'a', NULL, NULL, '["o:z"]', '{"format": "a", "objects": [], "payload": {"keys": ["z"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "delay_ms": 7200000}', NULL, 'due', NULL, 0, NULL, NULL, NULL, NULL, NULL, 'scheduled', 1798692986666);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (9, 1798692986670, 0, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'parked', 'c', NULL, NULL, NULL, '{"format": "c", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'parked', 0);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (10, 1798692986683, 1798692986684, 7, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693046684, NULL, NULL, 'waiting', 'a', NULL, NULL, '["o:p"]', '{"format": "a", "objects": [], "payload": {"keys": ["p"], "text": "gr\u00fc\u00dfe \ud83d\ude00"}}', NULL, 'throttle', 'pause', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798692986684);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (11, 1798692986692, 1798692986693, 8, 0, 2, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'a', NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": [], "text": "gr\u00fc\u00dfe \ud83d\ude00"}, "version": 2}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'ready', 1798692986693);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (12, 1798692986697, 1798692986698, 0, 0, 1, 0, -1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'cancelled', 'b', NULL, 'Cancelled on request.', NULL, '{"format": "b", "objects": []}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'cancelled', 1798692986698);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (1025, 1798692986712, 1798692986713, 9, 0, 1, -5, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'move', NULL, NULL, NULL, '{"format": "move", "objects": [], "payload": {"name": "middling"}, "priority": 5}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'ready', 1798692986713);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (1027, 1798692986723, 1798692986724, 11, 0, 1, -9, 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'move', NULL, NULL, '["track"]', '{"format": "move", "objects": ["track"], "payload": {"name": "urgent"}, "priority": 9}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798692986724);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (1026, 1798692986717, 1798692986718, 10, 0, 1, -9, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'move', NULL, NULL, '["track"]', '{"format": "move", "objects": ["track"], "payload": {"name": "in the way"}}', NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, 'ready', 1798692986718);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2052, 1798692986754, 1798692986787, 15, 1, 1, 0, 1, 1, 0, 0, NULL, 77, 1798692986787, NULL, NULL, NULL, 'active', 'post', 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 4"}}', NULL, NULL, NULL, 0, NULL, 2051, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2049, 1798692986738, 1798692986779, 12, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798692986771, NULL, NULL, NULL, 'completed', 'post', 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 1"}}', '7', NULL, NULL, 0, NULL, 2049, NULL, '[2050]', NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2050, 1798692986744, 1798692986779, 13, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798692986771, NULL, NULL, NULL, 'completed', 'post', 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 2"}}', '7', NULL, NULL, 0, NULL, 2049, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2051, 1798692986748, 1798692986787, 14, 1, 1, 0, 0, 1, 0, 0, NULL, 77, 1798692986787, NULL, NULL, NULL, 'active', 'post', 'tester', NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 3"}}', NULL, NULL, NULL, 0, NULL, 2051, NULL, '[2052]', NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2053, 1798692986760, 1798692986761, 16, 0, 1, 0, 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'post', NULL, NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 5"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798692986761);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2054, 1798692986765, 1798692986766, 17, 0, 1, 0, 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'post', NULL, NULL, '["ledger"]', '{"format": "post", "objects": ["ledger"], "payload": {"name": "post 6"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798692986766);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2056, 1798692986803, 1798692986826, 19, 1, 1, 0, 1, 0, 0, 0, NULL, NULL, 1798692986820, NULL, NULL, NULL, 'waiting', 'load', 'tester', NULL, '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 2"}}', NULL, NULL, 'lock', 0, NULL, 2055, 2, NULL, NULL, 'waiting', 1798692986826);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2057, 1798692986809, 1798692986826, 20, 1, 1, 0, 1, 0, 0, 0, NULL, NULL, 1798692986820, NULL, NULL, NULL, 'waiting', 'load', 'tester', NULL, '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 3"}}', NULL, NULL, 'lock', 0, NULL, 2055, 2, NULL, NULL, 'waiting', 1798692986826);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2058, 1798692986815, 1798692986826, 21, 1, 1, 0, 1, 0, 0, 0, NULL, NULL, 1798692986820, NULL, NULL, NULL, 'waiting', 'load', 'tester', NULL, '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 4"}}', NULL, NULL, 'lock', 0, NULL, 2055, 2, NULL, NULL, 'waiting', 1798692986826);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2055, 1798692986797, 1798692986826, 18, 1, 1, 0, 0, 0, 0, 0, NULL, NULL, 1798692986820, 1798692988026, NULL, NULL, 'retrying', 'load', 'tester', 'Its batch of 4 jobs failed: too heavy', '["truck"]', '{"format": "load", "objects": ["truck"], "payload": {"name": "load 1"}}', NULL, 'backoff', NULL, 0, NULL, 2055, 2, '[2056, 2057, 2058]', NULL, 'retrying', 1798692986826);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2059, 1798692986836, 1798692986836, 22, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'ack', NULL, NULL, '["service:db/ssh","service:web/tls"]', '{"format": "ack", "objects": [], "payload": {"name": "ack both", "of": [{"host": "db", "name": "ssh"}, {"host": "web", "name": "tls"}]}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'ready', 1798692986836);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2060, 1798692986848, 1798692986849, 23, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'hook', NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "big 1", "shop": "big"}}', NULL, NULL, NULL, 8902883068419856009, NULL, NULL, NULL, NULL, NULL, 'ready', 1798692986849);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2061, 1798692986855, 1798692986856, 24, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'hook', NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "big 2", "shop": "big"}}', NULL, NULL, NULL, 8902883068419856009, NULL, NULL, NULL, NULL, NULL, 'ready', 1798692986856);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2062, 1798692986859, 1798692986860, 25, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'hook', NULL, NULL, NULL, '{"format": "hook", "objects": [], "payload": {"name": "small 1", "shop": "small"}}', NULL, NULL, NULL, 3526133109083737667, NULL, NULL, NULL, NULL, NULL, 'ready', 1798692986860);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2063, 1798692986873, 1798692986891, 26, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798692986887, NULL, NULL, NULL, 'failed', 'part', 'tester', 'no data', NULL, '{"format": "part", "objects": [], "payload": {"name": "broken part"}, "group": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'failed', 1798692986891);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2064, 1798692986895, 1798692986896, 0, 0, 1, 0, -1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'cancelled', 'sum', NULL, 'Job 2063 of the group ''report'', which it depends on, has failed.', NULL, '{"format": "sum", "objects": [], "payload": {"name": "early callback"}, "depends_on": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'cancelled', 1798692986896);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2065, 1798692986903, 1798692986904, 27, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'part', NULL, NULL, NULL, '{"format": "part", "objects": [], "payload": {"name": "last part"}, "group": "report"}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'ready', 1798692986904);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2071, 1798692986989, 1798692987002, 29, 1, 1, 0, 0, 1, 0, 0, NULL, NULL, 1798692986997, 1798693051891, 1798696586997, NULL, 'retrying', 'call', 'tester', 'no answer', NULL, '{"format": "call", "objects": [], "payload": {"name": "call"}}', NULL, 'backoff', NULL, 0, NULL, NULL, NULL, NULL, NULL, 'retrying', 1798692987002);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2072, 1798692987011, 1798692987032, 30, 2, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798692987026, NULL, NULL, NULL, 'cancelled', 'export', 'tester', 'Cancelled on request.', NULL, '{"format": "export", "objects": [], "payload": {"name": "forced out"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'cancelled', 1798692987032);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2073, 1798692987020, 1798692987141, 31, 1, 1, 0, 0, 1, 0, 0, NULL, 77, 1798692987141, NULL, NULL, NULL, 'active', 'export', 'tester', NULL, NULL, '{"format": "export", "objects": [], "payload": {"name": "export"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2074, 1798692987169, 1798692987195, 32, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798692987189, NULL, NULL, NULL, 'completed', 'ping', 'tester', NULL, '["host"]', '{"format": "ping", "objects": ["host"], "payload": {"name": "ping 1"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2075, 1798692987178, 1798692987195, 33, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693047089, NULL, NULL, 'waiting', 'ping', NULL, NULL, '["host"]', '{"format": "ping", "objects": ["host"], "payload": {"name": "ping 2"}}', NULL, 'throttle', 'rate', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798692987195);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2066, 1798692986907, 1798692986908, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693586908, NULL, NULL, 'scheduled', 'sum', NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "next step"}, "depends_on": 2065}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL, 'scheduled', 1798692986908);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2067, 1798692986915, 1798692986916, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693586916, NULL, NULL, 'scheduled', 'sum', NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "callback"}, "depends_on": "report", "even_if_failed": true}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL, 'scheduled', 1798692986916);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2069, 1798692986943, 1798692986944, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693486943, NULL, NULL, 'scheduled', 'index', NULL, NULL, NULL, '{"format": "index", "objects": [], "payload": {"name": "edit 2"}, "debounce_key": "notes", "delay_ms": 500000}', NULL, 'due', NULL, 0, NULL, NULL, NULL, NULL, 2068, 'scheduled', 1798692986944);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2068, 1798692986927, 1798692986944, 0, 0, 1, 0, -1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, 2069, 'duplicate', 'index', NULL, 'Replaced by a later job with its debounce key.', NULL, '{"format": "index", "objects": [], "payload": {"name": "edit 1"}, "debounce_key": "notes", "delay_ms": 500000}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 2068, 'duplicate', 1798692986944);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2070, 1798692986959, 1798692986974, 28, 1, 1, 0, -1, 1, 0, 0, NULL, NULL, 1798692986969, NULL, NULL, NULL, 'completed', 'pay', 'tester', NULL, NULL, '{"format": "pay", "objects": [], "payload": {"name": "payment"}, "dedupe_key": "invoice"}', '"paid"', NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2076, 1798692987210, 1798692987212, 34, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'ready', 'later', NULL, NULL, '["door"]', '{"format": "later", "objects": ["door"], "payload": {"name": "undeclared"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'ready', 1798692987212);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (2077, 1798692987220, 1798692987222, 35, 0, 1, 0, 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'known', NULL, NULL, '["door"]', '{"format": "known", "objects": ["door"], "payload": {"name": "behind the undeclared"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798692987222);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (68609, 1798692987230, 1798692987231, 36, 0, 1, 0, 1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'waiting', 'known', NULL, NULL, '["door"]', '{"format": "known", "objects": ["door"], "payload": {"name": "far ahead"}}', NULL, NULL, 'lock', 0, NULL, NULL, NULL, NULL, NULL, 'waiting', 1798692987231);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (68611, 1798692987249, 1798692987251, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, 1798693587251, NULL, NULL, 'scheduled', 'sum', NULL, NULL, NULL, '{"format": "sum", "objects": [], "payload": {"name": "not told yet"}, "depends_on": 68610}', NULL, 'due', 'jobs', 0, NULL, NULL, NULL, NULL, NULL, 'scheduled', 1798692987251);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (68610, 1798692987244, 1798692987257, 37, 0, 1, 0, -1, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'cancelled', 'part', NULL, 'Cancelled on request.', NULL, '{"format": "part", "objects": [], "payload": {"name": "called off"}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, 'cancelled', 1798692987257);

INSERT INTO inturn_jobs (id, created_at, changed_at, turn, activation, version, sort_rank, missing, attempt, lost, cancelling, max_attempts, node, started_at, wake_at, expires_at, duplicate_of, state, type, worker, error, objects, envelope, result, timer, waits_for, tenant, own_rank, batch, batch_limit, members, debounce_run, shelf, shelved_at) OVERRIDING SYSTEM VALUE VALUES (68612, 1798692987264, 0, 0, 0, 1, 0, 0, 0, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 'new', '', NULL, NULL, NULL, '{"format": "a", "objects": [], "payload": {"keys": ["z"]}}', NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-5620521314431904044, 4, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-2776451742150600614, 5, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-2473401490862075262, 6, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (8040515478907545598, 10, 0);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-7678379003092282669, 1026, 1);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-3799969198910201533, 2051, 3);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (5230402544333921484, 2055, 3);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (7830766615778258384, 2059, 0);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (628941502603039750, 2059, 0);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (-1983637539742148689, 2075, 0);

INSERT INTO inturn_locks (digest, job_id, waiting) OVERRIDING SYSTEM VALUE VALUES (919877085481212049, 2076, 2);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-2776451742150600614, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-5620521314431904044, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-2473401490862075262, 6, 7);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-7678379003092282669, 11, 1027);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-3799969198910201533, 15, 2052);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-3799969198910201533, 16, 2053);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (-3799969198910201533, 17, 2054);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (5230402544333921484, 19, 2056);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (5230402544333921484, 20, 2057);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (5230402544333921484, 21, 2058);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (919877085481212049, 35, 2077);

INSERT INTO inturn_waits (digest, turn, job_id) OVERRIDING SYSTEM VALUE VALUES (919877085481212049, 36, 68609);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (3, 1, 1, 'failed', 'tester', 1798692986616, 1798692986619, 'it broke', 'Traceback');

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (4, 1, 1, 'failed', 'tester', 1798692986625, 1798692986630, 'boom', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (5, 1, 1, 'failed', 'tester', 1798692986636, 1798692986640, 'boom', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (2063, 1, 1, 'failed', 'tester', 1798692986887, 1798692986891, 'no data', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (2071, 1, 1, 'failed', 'tester', 1798692986997, 1798692987002, 'no answer', NULL);

INSERT INTO inturn_attempts (job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback) OVERRIDING SYSTEM VALUE VALUES (2072, 1, 1, 'cancelled', 'tester', 1798692987026, 1798692987032, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) OVERRIDING SYSTEM VALUE VALUES (1, '9a2a77afb0d50c76464e852f250f179997217d5e6d61f2630d825bbaca8039a4', 'a', NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) OVERRIDING SYSTEM VALUE VALUES (2069, '', 'index', NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) OVERRIDING SYSTEM VALUE VALUES (2068, '299c0c0974d95197b62c6bbda25de43ac73782f0b7e5b35278c7a8ae1c0cd7a9', 'index', 1798693586927, NULL, NULL, NULL, NULL, 2069, 1798693586927);

INSERT INTO inturn_dedupe_keys (job_id, digest, type, ended_at, state, error, result, payload_digest, last_id, due_by) OVERRIDING SYSTEM VALUE VALUES (2070, '87bd25ef5901b6384749b882e21be68317e114785f246176c24185dd7f3e686b', 'pay', NULL, NULL, NULL, NULL, 4873756523423060971, NULL, NULL);

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('a', 1, '{"type":"a","objects":["o:{keys[*]}"],"on_failure":"hold"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('b', 1, '{"type":"b"}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('a', 2, NULL);

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('move', 1, '{"type":"move","inherit_priority":true}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('post', 1, '{"type":"post","max_size":2,"max_wait_ms":1000,"same_objects":true}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('load', 1, '{"type":"load","max_size":4}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('ack', 1, '{"type":"ack","objects":["service:{of[*].host}/{of[*].name}"]}');

INSERT INTO inturn_types (type, version, declaration) OVERRIDING SYSTEM VALUE VALUES ('hook', 1, '{"type":"hook","tenant":"{shop}"}');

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

INSERT INTO inturn_flows (type, limits, paused, next_start_us) OVERRIDING SYSTEM VALUE VALUES ('a', '{"max_active":50,"rate":{"text":"1000/s","interval_us":1000}}', 0, 1798692986550000);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) OVERRIDING SYSTEM VALUE VALUES ('hook', '{"tenant_max_active":1}', 0, 0);

INSERT INTO inturn_flows (type, limits, paused, next_start_us) OVERRIDING SYSTEM VALUE VALUES ('ping', '{"object_rate":{"text":"1/m","interval_us":60000000}}', 0, 0);

INSERT INTO inturn_paused_objects (digest, name) OVERRIDING SYSTEM VALUE VALUES (8040515478907545598, 'o:p');

INSERT INTO inturn_object_rates (digest, next_start_us) OVERRIDING SYSTEM VALUE VALUES (1566305238322228570, 1798693047089000);

INSERT INTO inturn_schedules (type, schedule, next_at, last_job_id) OVERRIDING SYSTEM VALUE VALUES ('b', '{"type":"b","cron":"30 2 * * *","timezone":"Europe/Berlin"}', 1798767000000, NULL);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) OVERRIDING SYSTEM VALUE VALUES (1, 1798692986678, 'operator', 'pause', 'object o:p', NULL);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) OVERRIDING SYSTEM VALUE VALUES (2, 1798692986703, 'operator', 'cancel', 'job 12', 12);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) OVERRIDING SYSTEM VALUE VALUES (3, 1798692987035, 'operator', 'force-cancel', 'job 2072', 2072);

INSERT INTO inturn_actions (id, done_at, actor, action, target, job_id) OVERRIDING SYSTEM VALUE VALUES (4, 1798692987261, 'operator', 'cancel', 'job 68610', 68610);

INSERT INTO inturn_nodes (id, name, info, lease_ms, joined_at, expires_at, node_release) OVERRIDING SYSTEM VALUE VALUES (77, 'node-77', '{"streams":[]}', 86400000, 1798692986563, 1798779386563, 2);

INSERT INTO inturn_control (id, format, catalog_revision, last_turn, unpark_after, clock_offset_ms, first_ids, last_ids, horizons, last_id, last_id_at, first_awaited, last_awaited, conversion, migrations, oldest_release) OVERRIDING SYSTEM VALUE VALUES (1, 1, 20, 37, NULL, 0, '{68612}', '{9223372036854775807}', '{0}', 68611, 1798692987251, 2065, 68610, NULL, 2, 2);

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('completed', 'a', 1798692986591, 2, '{1}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'b', 1798692986616, 3, '{3}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'a', 1798692986649, 6, '{6}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'post', 1798692986771, 7, '{2049,2050}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('completed', 'post', 1798692986779, 8, '{2049,2050}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'post', 1798692986787, 9, '{2051,2052}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'load', 1798692986820, 10, '{2055,2056,2057,2058}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'part', 1798692986887, 11, '{2063}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'pay', 1798692986969, 12, '{2070}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('completed', 'pay', 1798692986974, 13, '{2070}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'call', 1798692986997, 14, '{2071}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'export', 1798692987026, 15, '{2072}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'export', 1798692987141, 16, '{2073}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('active', 'ping', 1798692987189, 17, '{2074}');

INSERT INTO inturn_runs (state, type, changed_at, number, ids) OVERRIDING SYSTEM VALUE VALUES ('completed', 'ping', 1798692987195, 18, '{2074}');

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (-7678379003092282669, 11, -9);

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (-3799969198910201533, 15, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (-3799969198910201533, 16, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (-3799969198910201533, 17, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (5230402544333921484, 19, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (5230402544333921484, 20, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (5230402544333921484, 21, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (919877085481212049, 35, 0);

INSERT INTO inturn_ranks (digest, turn, sort_rank) OVERRIDING SYSTEM VALUE VALUES (919877085481212049, 36, 0);

INSERT INTO inturn_progress (job_id, activation, progress) OVERRIDING SYSTEM VALUE VALUES (2073, 1, '{"done":3,"total":8,"note":"grüße 😀"}');

INSERT INTO inturn_keyed_schedules (type, schedule_key, timing, created_at, wake_at, next_at, last_job_id, error, job) OVERRIDING SYSTEM VALUE VALUES ('digest', 'ann', '{"cron":"0 7 * * *","timezone":"Asia/Tokyo"}', 1798692987154, 1798754400000, 1798754400000, NULL, NULL, '{"payload":{"name":"digest"}}');

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (-8212724483711845009, 2063, 1);

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (-8212724483711845009, 2064, 3);

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (-8212724483711845009, 2065, 1);

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (2065, 2066, 2);

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (-8212724483711845009, 2067, 3);

INSERT INTO inturn_links (target, job_id, kind) OVERRIDING SYSTEM VALUE VALUES (68610, 68611, 2);

INSERT INTO inturn_awaits (awaited_id, job_id) OVERRIDING SYSTEM VALUE VALUES (2065, 2066);

INSERT INTO inturn_awaits (awaited_id, job_id) OVERRIDING SYSTEM VALUE VALUES (2065, 2067);

INSERT INTO inturn_awaits (awaited_id, job_id) OVERRIDING SYSTEM VALUE VALUES (68610, 68611);

INSERT INTO inturn_checks (due_at, job_id, pause_ms) OVERRIDING SYSTEM VALUE VALUES (1798692987261, 68610, 10);

INSERT INTO inturn_checks (due_at, job_id, pause_ms) OVERRIDING SYSTEM VALUE VALUES (1798692987257, 68610, 0);

INSERT INTO inturn_groups (digest, ended_until, first_failed) OVERRIDING SYSTEM VALUE VALUES (-8212724483711845009, 2063, 2063);

INSERT INTO inturn_blocks (block, changes, last_turn, last_change, objects) OVERRIDING SYSTEM VALUE VALUES (0, 0, 8, NULL, '*');

INSERT INTO inturn_blocks (block, changes, last_turn, last_change, objects) OVERRIDING SYSTEM VALUE VALUES (1, 0, 11, NULL, 'a6f8e3d6');

INSERT INTO inturn_blocks (block, changes, last_turn, last_change, objects) OVERRIDING SYSTEM VALUE VALUES (2, 0, 35, NULL, '*');

SELECT setval(pg_get_serial_sequence('inturn_jobs', 'id'), max(id)) FROM inturn_jobs;

SELECT setval(pg_get_serial_sequence('inturn_actions', 'id'), max(id)) FROM inturn_actions;
