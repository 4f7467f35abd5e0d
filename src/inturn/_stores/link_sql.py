"""The statements about groups and dependents. The comments read as those in `sql.py` do."""

from typing import Protocol

# A job that was replaced stands for the last of its debounce run, and not for the next.
STANDS_FOR = """CASE WHEN j.state = 'duplicate' THEN coalesce(
    (SELECT last_id FROM inturn_dedupe_keys WHERE job_id = j.debounce_run), j.duplicate_of
) END"""
# Any node may end a remote worker's job, which has its deadline in `wake_at`. Only the first job of
# a batch shows that, so the others count as having no keeper.
_KEEPER = "CASE WHEN j.wake_at IS NULL AND coalesce(j.batch, j.id) = j.id THEN j.node END"
STATE_FIELDS = f"j.id, j.state, {STANDS_FOR}, {_KEEPER}, j.waits_for"
# While no job is awaited, a check has nobody to wake, and is not looked for.
NEXT_CHECK = """CASE WHEN first_awaited IS NOT NULL THEN (
    SELECT due_at FROM inturn_checks ORDER BY due_at LIMIT 1
) END"""
CONTROL_FIELDS = f"first_awaited, last_awaited, {NEXT_CHECK}"


class LinkSql(Protocol):
    KEYS: str  # This is the table `b` of a batch of numbers `k`.
    LINKS: str  # This is `inturn_links l`, as it is reached by its primary key,
    ITS_JOB: str  # and this joins the job `j` to it, or else nulls.

    READ_STATES: str  # ids -> STATE_FIELDS
    READ_KEPT_OUTCOMES: str  # job ids -> job_id, state
    READ_LINKS_OF: str  # job ids -> kind, target, job_id
    READ_MARKS: str  # digests -> digest, ended_until, first_failed
    READ_AWAITING: str  # awaited ids, limit -> awaited_id, job_id
    READ_AWAITS_FROM: str = """
        SELECT awaited_id, job_id FROM inturn_awaits WHERE awaited_id >= ?
        ORDER BY awaited_id, job_id LIMIT ?
    """
    READ_CHECKS: str = """
        SELECT due_at, job_id, pause_ms FROM inturn_checks WHERE due_at <= ?
        ORDER BY due_at, job_id LIMIT ?
    """

    # An insert leaves out a row that is there already.
    INSERT_LINKS: str  # (kind, target, job_id)
    DELETE_LINKS: str  # job ids
    SAVE_MARKS: str  # (digest, ended_until, first_failed)
    REWIND_MARKS: str  # (digest, id). A mark that has reached the id goes back to just before it.
    DELETE_MARKS: str  # (digest, id). A mark that is beyond the id stays.
    INSERT_AWAITS: str  # (awaited_id, job_id)
    DELETE_AWAITS: str
    INSERT_CHECKS: str  # (due_at, job_id, pause_ms)
    DELETE_CHECKS: str
    # Both parameters are a lower bound, which keeps the reads from walking over deleted rows.
    SAVE_AWAITED: str = """
        UPDATE inturn_control SET first_awaited = (
            SELECT awaited_id FROM inturn_awaits WHERE awaited_id >= ? ORDER BY awaited_id LIMIT 1
        ), last_awaited = (
            SELECT awaited_id FROM inturn_awaits WHERE awaited_id >= ?
            ORDER BY awaited_id DESC LIMIT 1
        )
    """
