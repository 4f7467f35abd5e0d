"""Fills a queue with ended jobs by plain SQL, as workers would have left them."""

import time

from bench.scale.stage import Stage
from inturn._core.dependencies import group_key
from inturn._core.links import MEMBER
from tests.support.databases import kind_of, query

TYPE, GROUP = "deliver", "import"
BUSY_OBJECT, QUIET_OBJECT = "endpoint:0", "endpoint:7"
_CHUNK = 100_000

# One job in 25 has failed, with one of two kinds of error. One in ten is on the busy object and in
# the group, and one in ten has a name that is stored with escapes. Each other object has about ten.
_INSERT = """
    INSERT INTO inturn_jobs (
        state, error, type, created_at, started_at, changed_at, turn, missing, attempt, activation,
        worker, objects, envelope{shelf}
    )
    SELECT state, error, type, at - 20, at - 10, at, n, -1, 1, 1, 'host:1', {objects}, {envelope}
           {shelved}
    FROM (
        SELECT n, {since} + (n - n % 100) AS at,
               CASE WHEN n % 25 = 3 THEN 'failed' ELSE 'completed' END AS state,
               CASE WHEN n % 50 = 3 THEN {refused} WHEN n % 25 = 3 THEN {timed_out} END AS error,
               CASE WHEN n % 4 = 0 THEN 'mail' ELSE '{type}' END AS type,
               CASE WHEN n % 10 = 0 THEN 0 ELSE n % 50000 END AS endpoint,
               CASE WHEN n % 10 = 1 THEN {escaped} ELSE 'Ann Lee' END AS name
        FROM (SELECT {first} + a.n * 1000 + b.n AS n FROM numbers a, numbers b WHERE a.n < 100) s
        WHERE n <= {count}
    ) s ORDER BY n
"""
_INSERT_RUNS = """
    INSERT INTO inturn_runs (state, type, changed_at, ids)
    SELECT state, type, changed_at, array_agg(id) FROM inturn_jobs WHERE state = 'completed'
    GROUP BY state, type, changed_at
"""


def fill_ended(stage: Stage, count: int) -> None:
    """The queue must be empty. Job `n` has the id `n`, and `ord-n` in its payload."""
    kind = kind_of(stage.url)

    def text(*parts: str) -> str:
        """Join texts, and columns whose names begin with a colon."""
        terms = [part[1:] if part[0] == ":" else f"'{part}'" for part in parts]
        if kind == "mysql":
            return f"concat({', '.join(terms)})".replace("\\", "\\\\")
        return " || ".join(terms)

    on_shelf = "CASE WHEN state = 'failed' THEN {} END".format
    parts = {
        "shelf": ", shelf, shelved_at" * (kind == "postgresql"),
        "shelved": f", {on_shelf('state')}, {on_shelf('at')}" * (kind == "postgresql"),
        "objects": text('["endpoint:', ":endpoint", '"]'),
        "envelope": text(
            *('{"format":"', ":type", '","payload":{"endpoint":', ":endpoint", ',"order":"ord-'),
            *(":n", '","event":"order.paid","customer":"', ":name"),
            '","url":"https://shop.example/hooks/orders","amount":"19.90","currency":"EUR"}}',
        ),
        "refused": text("HTTPError: 503 for order ord-", ":n", " at endpoint ", ":(n % 50000)"),
        "timed_out": text("TimeoutError: no answer after ", ":(n % 977)", " ms"),
        "escaped": text("Zo\\u00eb M\\u00fcller"),
        "since": round(time.time() * 1000) - count,
        "type": TYPE,
        "count": count,
    }
    query(stage.url, "CREATE TABLE numbers (n INTEGER)")
    query(stage.url, f"INSERT INTO numbers VALUES {', '.join(f'({n})' for n in range(1000))}")
    for first in range(1, count + 1, _CHUNK):
        query(stage.url, _INSERT.format(first=first, **parts))
        if kind == "mysql":  # It reserves more ids than such an insert uses.
            query(stage.url, "ALTER TABLE inturn_jobs AUTO_INCREMENT = 1")
    query(stage.url, "DROP TABLE numbers")
    members = f"SELECT {MEMBER}, {group_key(GROUP)}, id FROM inturn_jobs WHERE id % 10 = 0"
    query(stage.url, f"INSERT INTO inturn_links (kind, target, job_id) {members}")
    query(stage.url, f"UPDATE inturn_control SET last_turn = {count}, last_id = {count}")
    if kind == "postgresql":
        query(stage.url, _INSERT_RUNS)
        query(stage.url, f"UPDATE inturn_control SET first_ids = '{{{count + 1}}}'")
        query(stage.url, "VACUUM")
