"""Says of every table whether it holds jobs, for whoever has to empty the queue.

A test fails if a migration creates a table that is in none of the lists.
"""

from inturn._stores.sql import Sql

# These hold jobs and what else is made at run time, in an order in which they can be emptied.
EMPTIED = (
    "inturn_locks",
    "inturn_waits",
    "inturn_ranks",
    "inturn_awaits",
    "inturn_checks",
    "inturn_groups",
    "inturn_links",
    "inturn_blocks",
    "inturn_jobs",
    "inturn_attempts",
    "inturn_dedupe_keys",
    "inturn_actions",
    "inturn_object_rates",
    "inturn_paused_objects",
    "inturn_progress",
    "inturn_keyed_schedules",
)
# These keep their rows, because a worker that is running wrote them only once, at its start.
KEPT = ("inturn_control", "inturn_types", "inturn_flows", "inturn_schedules", "inturn_nodes")
# Only PostgreSQL has this one. It lists jobs by id, and whoever reads it skips those that are gone.
INDEXES = ("inturn_runs",)

EMPTY_QUEUE = (
    Sql.RAISE_REVISION,
    # TRUNCATE would be quicker, but it would let MySQL give a new job an old id.
    *(f"DELETE FROM {table}" for table in EMPTIED),
    "UPDATE inturn_flows SET paused = 0, next_start_us = 0",
    "UPDATE inturn_control SET first_awaited = NULL, last_awaited = NULL",
)
