"""Writes a round's `Changes`. Only this module knows which rows and columns they come to."""

from collections import defaultdict
from collections.abc import Iterable, Set
from operator import attrgetter

from msgspec.structs import astuple

from inturn._core.job import Job
from inturn._core.lines import LineChanges
from inturn._core.round.changes import Changes
from inturn._stores.common.links import write_links
from inturn._stores.session import Session
from inturn._stores.sql import ADMITTED, CHANGED, OWN_ADMITTED, OWN_CHANGED, shared

_GROUP = 16  # This many jobs with the same values are worth a statement of their own.


class _Columns:
    """Takes a job's values for one kind of write: all, its own, and those that it may share."""

    def __init__(self, columns: tuple[str, ...], own: tuple[str, ...]) -> None:
        self.all, self.own = attrgetter(*columns), attrgetter(*own)
        self.shared = attrgetter(*shared(columns, own))


_CHANGED, _ADMITTED = _Columns(CHANGED, OWN_CHANGED), _Columns(ADMITTED, OWN_ADMITTED)


def write_changes(session: Session, changes: Changes, completed: Set[int], now: int) -> None:
    """Queue the writes. The jobs in `completed` were written when they were completed."""
    sql = session.sql
    # Only the write for admitted jobs sets a rank.
    whole = changes.admitted | changes.reranked if changes.reranked else changes.admitted
    if changes.lines:
        _write_lines(session, changes.lines)
    changed = changes.moved | changes.started | changes.ended
    if ids := changed.keys() - whole.keys() - completed:
        others = map(changed.__getitem__, ids)
        _write_jobs(session, others, _CHANGED, sql.WRITE_CHANGED, sql.WRITE_CHANGED_GROUP)
    if whole:
        jobs = whole.values()
        _write_jobs(session, jobs, _ADMITTED, sql.WRITE_ADMITTED, sql.WRITE_ADMITTED_GROUP)
    session.write(sql.DELETE_ATTEMPTS, changes.stale_attempts)
    session.write(sql.LINKS.DELETE_LINKS, changes.stale_attempts)
    if changes.links:
        write_links(session, changes.links)
    session.write(sql.MARK_BLOCKS, sorted(changes.stale_blocks))
    session.write(sql.DELETE_DEDUPE_KEYS, sorted(changes.stale_keys))
    session.write(sql.INSERT_ATTEMPTS, list(map(astuple, changes.attempts)))
    session.write(sql.INSERT_DEDUPE_KEYS, list(map(astuple, changes.claims)))
    session.write(sql.SAVE_DEBOUNCE_RUNS, sorted(map(astuple, changes.debounce_runs)))
    for job_type, version in changes.new_versions:
        session.query(sql.INSERT_TYPE, None, job_type, version)
        session.query(sql.RAISE_REVISION)
    for job_type, next_start_us in changes.type_rates.items():
        session.query(sql.SAVE_FLOW, next_start_us, job_type)
    session.write(sql.SAVE_OBJECT_RATES, sorted(changes.object_rates.items()))
    for node in changes.dead_nodes:
        session.query(sql.DELETE_DEAD_NODE, node, now)


def write_ranks(session: Session, changes: Changes) -> None:
    """Keep a row in `inturn_ranks` for each row in `inturn_waits`."""
    if lines := changes.lines:
        jobs = changes.admitted
        ranks = [(digest, turn, jobs[job_id].sort_rank) for digest, turn, job_id in lines.joined]
        session.write(session.sql.DELETE_RANKS, lines.left)
        session.write(session.sql.INSERT_RANKS, ranks)


def _write_lines(session: Session, lines: LineChanges) -> None:
    sql = session.sql
    session.write(sql.DELETE_WAITS, lines.left)
    session.write(sql.INSERT_WAITS, lines.joined)
    session.write(sql.DELETE_LOCKS, lines.freed)
    session.write(sql.UPDATE_LOCKS, lines.changed)
    session.write(sql.INSERT_LOCKS, lines.taken)


def _write_jobs(
    session: Session, jobs: Iterable[Job], columns: _Columns, singly: str, as_group: str
) -> None:
    """Most jobs of a round get the same values, which are then sent once for the whole group."""
    groups: defaultdict[tuple[object, ...], list[Job]] = defaultdict(list)
    values_of = columns.shared
    for job in jobs:
        groups[values_of(job)].append(job)
    others: list[Job] = []
    for values, group in groups.items():
        if len(group) >= _GROUP or len(groups) <= 2:
            session.write_group(as_group, list(map(columns.own, group)), *values)
        else:
            others += group
    session.write(singly, list(map(columns.all, others)))
