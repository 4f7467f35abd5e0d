"""Reads that take no lock. Each walk follows an index, so its cost does not grow with the queue."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec

from inturn._core.catalog import Catalog, TypeVersion
from inturn._core.dispatch import Position
from inturn._core.job import IN_LINE, Attempt, Job
from inturn._core.keyed_schedules import KeyedSchedule
from inturn._core.limits import MAX_ID
from inturn._core.lines import Lock, Place, WaitRow
from inturn._core.progress import JobProgress
from inturn._core.releases import schedule_from_stored
from inturn._core.round.facts import Control, TypeUsage
from inturn._core.slots import Wanted
from inturn._core.transitions import REPLACED
from inturn._stores.common import rows
from inturn._stores.common.blocks import SqlBlocks
from inturn._stores.common.history import READ_LAST_REPLACEMENT, read_history
from inturn._stores.common.keyed_schedules import read_page
from inturn._stores.common.links import SqlLinks
from inturn._stores.common.progress import read_progress
from inturn._stores.common.ready import ReadyJobs
from inturn._stores.common.sieve import SieveSql, SqlSieve
from inturn._stores.records import (
    Action,
    Candidate,
    JobHistory,
    Mark,
    NodeInfo,
    NodeRecord,
    Period,
    Share,
    Shelf,
    Sieve,
    Standing,
    StoredSchedule,
    Waiter,
)
from inturn._stores.session import Later, Rows, Session

_EXACT_COUNT = 2000  # A higher count may include completed jobs that were deleted by hand.
_LEAN_BYTES = 512
_MANY_MARKS = 10_000
_LOWEST_DIGEST = -(2**63)  # Digests are signed.

_READ_DECLARED = "SELECT type, version FROM inturn_types WHERE declaration IS NOT NULL"
_READ_NODES = """
    SELECT id, name, info, lease_ms, joined_at, expires_at, node_release FROM inturn_nodes
"""
_READ_SCHEDULES = "SELECT type, schedule, next_at, last_job_id FROM inturn_schedules"
_READ_NEXT_TICKS = """
    SELECT (SELECT min(next_at) FROM inturn_schedules),
           (SELECT min(wake_at) FROM inturn_keyed_schedules)
"""
_READ_NEXT_START = "SELECT next_start_us FROM inturn_flows WHERE type = ?"
_READ_ACTIONS = """
    SELECT id, done_at, actor, action, target, job_id FROM inturn_actions
    WHERE id < ? ORDER BY id DESC LIMIT ?
"""
_READ_ACTIONS_OF_JOB = """
    SELECT id, done_at, actor, action, target, job_id FROM inturn_actions
    WHERE job_id = ? AND id < ? ORDER BY id DESC LIMIT ?
"""
_READ_OUTCOME = "SELECT state, error, result, duplicate_of FROM inturn_jobs WHERE id = ?"
# This is one statement, because the last replacement may itself be replaced between two.
_READ_LAST_OUTCOME = f"""
    SELECT state, error, result, id FROM inturn_jobs WHERE id = ({READ_LAST_REPLACEMENT})
"""
_READ_PRUNED_OUTCOME = """
    SELECT state, error, result FROM inturn_dedupe_keys WHERE job_id = ? AND state IS NOT NULL
"""
_READ_ATTEMPTS = """
    SELECT job_id, activation, attempt, outcome, worker, started_at, ended_at, error, traceback
    FROM inturn_attempts WHERE job_id = ? ORDER BY activation DESC LIMIT ?
"""
_READ_LAST_IDS = "SELECT id FROM inturn_jobs WHERE id < ? ORDER BY id DESC LIMIT ?"
_READ_ID_RANGE = "SELECT (SELECT min(id) FROM inturn_jobs), (SELECT max(id) FROM inturn_jobs)"
_COUNT_PERIODS = """
    SELECT count(*), min(t), max(t) FROM (
        SELECT {time} AS t FROM {rows} AND {time} >= ? AND {time} < ?
        ORDER BY {time} {direction} LIMIT ?
    ) counted GROUP BY t {divided_by} {step_ms:d}
"""
_COUNT_TENANTS = """
    SELECT tenant, count(*), max(id) FROM (SELECT id, tenant FROM {rows} {first}) counted
    GROUP BY tenant
"""
_WALK_LOCKS = """
    SELECT digest, job_id, waiting FROM inturn_locks WHERE digest >= ? ORDER BY digest LIMIT ?
"""
# This is the one read of a whole table. An index on `waiting` would cost every round a write.
_READ_LONGEST_LINES = """
    SELECT digest, job_id, waiting FROM inturn_locks WHERE waiting > 0
    ORDER BY waiting DESC, job_id LIMIT ?
"""
_WALK_PLACES = """
    SELECT digest, turn, job_id FROM inturn_waits WHERE digest >= ? ORDER BY digest, turn LIMIT ?
"""
_COUNT_PLACES = """
    SELECT digest, count(*) FROM (
        SELECT digest FROM inturn_waits WHERE digest BETWEEN ? AND ? ORDER BY digest, turn LIMIT ?
    ) counted GROUP BY digest
"""
_READ_LINE = """
    SELECT turn, job_id FROM inturn_waits WHERE digest = ? AND turn > ? ORDER BY turn LIMIT ?
"""


@dataclass(frozen=True)
class ShelfSql:
    """How the jobs in some state are found.

    `rows` follows a FROM and ends in a WHERE that takes the state and the type. It has the columns
    `id`, `changed_at`, `version`, `turn`, `node` and `tenant`.
    """

    rows: str
    next_type: str  # state, type -> the next higher type that may have a job in the state
    # Each of these two ends in a limit. It must give at least that many rows by `changed_at` and
    # `id`, but may give more, and in any order. The first is completed with a direction.
    first: str = "ORDER BY changed_at {0}, id {0} LIMIT ?"
    same_time: str = "AND changed_at = ? AND id < ? ORDER BY id DESC LIMIT ?"
    roughly: str | None = None  # These rows are quicker to count, but may include deleted jobs.


def indexed_shelves(jobs: str) -> Callable[[str], ShelfSql]:
    """Find jobs in every state through `inturn_jobs_by_state`, by which `jobs` reaches them."""
    sql = ShelfSql(
        rows=f"{jobs} WHERE state = ? AND type = ?",
        next_type=f"""
            SELECT type FROM {jobs} WHERE state = ? AND type > ?
            ORDER BY type, changed_at, id LIMIT 1
        """,
    )
    return lambda state: sql


@dataclass(frozen=True)
class ReaderSql:
    """The statements, and parts of statements, in which the databases differ.

    A comment with an arrow gives a statement's parameters, and then the columns of its answer.
    """

    begin_snapshot: tuple[str, ...]
    shelves: Callable[[str], ShelfSql]  # This is given a state.
    ready_jobs: Callable[[Session], ReadyJobs]
    sieve: SieveSql
    divided_by: str  # This is the operator for the division of whole numbers.
    read_locks: str  # digests -> digest, job_id, waiting
    find_due: str  # now -> a row if a scheduled job is due
    read_places: str  # (digest, turn) -> digest, turn, job_id
    read_misfiled: str | None = None  # ids -> id. It is for a store that copies the state.


class SqlReader:
    """Implements the contract's `Reader` on a session, for every database."""

    def __init__(self, session: Session, own: ReaderSql) -> None:
        self._session, self._sql, self._own = session, session.sql, own
        self.links, self.blocks = SqlLinks(session), SqlBlocks(session, own.sieve)

    def control(self) -> Control:
        return rows.as_control(self._session.rows(self._sql.READ_CONTROL))

    def catalog(self) -> Catalog:
        return rows.read_catalog(self._session)

    def nodes(self) -> list[NodeRecord]:
        return [
            NodeRecord(node, name, msgspec.json.decode(info, type=NodeInfo), *times)
            for node, name, info, *times in self._session.rows(_READ_NODES)
        ]

    def paused_objects(self) -> list[str]:
        return [name for _, name in self._session.rows(self._sql.READ_PAUSED_OBJECTS)]

    def schedules(self) -> dict[str, StoredSchedule]:
        return {
            name: StoredSchedule(schedule_from_stored(text), next_at, last_job_id)
            for name, text, next_at, last_job_id in self._session.rows(_READ_SCHEDULES)
        }

    def next_ticks(self) -> tuple[int | None, int | None]:
        [(declared_at, keyed_at)] = self._session.rows(_READ_NEXT_TICKS)
        return declared_at, keyed_at

    def keyed_schedules(
        self, start: tuple[str, str], limit: int, *, one_type: bool, largest_job: int
    ) -> list[KeyedSchedule]:
        return read_page(self._session, start, limit, one_type=one_type, largest_job=largest_job)

    def progress(self, activations: Mapping[int, int]) -> dict[int, JobProgress]:
        return read_progress(self._session, activations)

    def type_usage(self, job_type: str) -> TypeUsage:
        next_start_us = self._session.value(_READ_NEXT_START, job_type) or 0
        tenants = dict[int, int](self._session.rows(self._sql.READ_ACTIVE_TENANTS, job_type))
        return TypeUsage(next_start_us, len(tenants), tenants)

    def actions(self, *, job_id: int | None, before: int, limit: int) -> list[Action]:
        if job_id is None:
            found = self._session.rows(_READ_ACTIONS, before, limit)
        else:
            found = self._session.rows(_READ_ACTIONS_OF_JOB, job_id, before, limit)
        return [Action(*row) for row in found]

    def jobs(self, ids: Collection[int]) -> list[Job]:
        possible = [job_id for job_id in ids if 0 < job_id <= MAX_ID]
        return rows.as_jobs(rows.by_keys(self._session, self._sql.READ_JOBS, possible))()

    def declared_versions(self) -> list[TypeVersion]:
        return [(name, version) for name, version in self._session.rows(_READ_DECLARED)]

    def lean_jobs(self, ids: Collection[int]) -> dict[int, Job]:
        statement = self._sql.lean(self._sql.READ_JOBS, _LEAN_BYTES)
        return {job.id: job for job in rows.as_jobs(rows.by_keys(self._session, statement, ids))()}

    def misfiled(self, ids: Collection[int]) -> set[int]:
        statement = self._own.read_misfiled
        return {i for (i,) in rows.by_keys(self._session, statement, ids)()} if statement else set()

    def load_objects(self, jobs: Iterable[Job]) -> None:
        rows.load_objects(self._session, jobs)

    def load_envelopes(self, jobs: Iterable[Job]) -> None:
        rows.load_envelopes(self._session, jobs)

    def standing(self, job_id: int) -> Standing | None:
        read = self._session.rows
        found = read(_READ_OUTCOME, job_id) if 0 < job_id <= MAX_ID else []
        if not found:
            return None
        state, error, _, first_id = found[0]
        if state == "duplicate" and error == REPLACED:
            if last := read(_READ_LAST_OUTCOME, job_id):
                return Standing(state, *last[0])
            first_id = self._session.value(READ_LAST_REPLACEMENT, job_id) or first_id
        if first_id is not None:
            found = read(_READ_OUTCOME, first_id) or read(_READ_PRUNED_OUTCOME, first_id) or found
        outcome, error, result = found[0][:3]
        return Standing(state, outcome, error, result, first_id)

    def attempts(self, job_id: int, limit: int) -> list[Attempt]:
        return [Attempt(*row) for row in self._session.rows(_READ_ATTEMPTS, job_id, limit)]

    def history(self, job_id: int) -> JobHistory | None:
        return read_history(self._session.rows, job_id)

    def last_ids(self, before: int, limit: int) -> list[int]:
        return [job_id for (job_id,) in self._session.rows(_READ_LAST_IDS, before, limit)]

    def id_range(self) -> tuple[int, int]:
        [(first, last)] = self._session.rows(_READ_ID_RANGE)
        return first or 0, last or 0

    def sift(
        self, sieve: Sieve, ids: Sequence[int], limit: int, *, only_doubtful: bool
    ) -> list[Candidate]:
        sql = SqlSieve(self._session, self._own.sieve, sieve)
        return sql.read(ids, limit, only_doubtful=only_doubtful)

    def count_sifted(self, sieve: Sieve, ids: Sequence[int]) -> tuple[Counter[str], int]:
        return SqlSieve(self._session, self._own.sieve, sieve).count(ids)

    def types_in(self, state: str) -> Iterator[str]:
        job_type = ""
        while job_type is not None:
            yield job_type
            job_type = self._session.value(self._own.shelves(state).next_type, state, job_type)

    def count(self, shelves: Iterable[Shelf], cap: int) -> dict[Shelf, int]:
        answers = {}
        for shelf in shelves:
            exact = self._own.shelves(shelf.state).rows
            some = (
                f"{exact if cap <= _EXACT_COUNT else self._rough_rows(shelf)} {self._first(shelf)}"
            )
            # PostgreSQL finds a job twice if it was started twice within a millisecond.
            counted = "DISTINCT id" if shelf.state == "active" else "*"
            statement = f"SELECT count({counted}) FROM (SELECT id FROM {some}) t"
            answers[shelf] = self._session.query(statement, *shelf, cap)
        return {shelf: min(cap, answer()[0][0]) for shelf, answer in answers.items()}

    def shares(self, shelf: Shelf, limit: int, *, newest: bool) -> dict[int, Share]:
        first = self._first(shelf, "DESC" if newest else "ASC")
        statement = _COUNT_TENANTS.format(rows=self._own.shelves(shelf.state).rows, first=first)
        found = self._session.rows(statement, *shelf, limit)
        return {tenant: Share(jobs, last_id) for tenant, jobs, last_id in found}

    def oldest(self, shelves: Iterable[Shelf], limit: int) -> dict[Shelf, list[Mark]]:
        answers = {shelf: self._marks(shelf, self._first(shelf), limit) for shelf in shelves}
        return {shelf: answer()[:limit] for shelf, answer in answers.items()}

    def newest(self, shelf: Shelf, before: Mark | None, limit: int) -> list[Mark]:
        # These are two statements, because MariaDB makes no index range of (a, b) < (?, ?).
        same_time = self._own.shelves(shelf.state).same_time
        found = self._marks(shelf, same_time, *before, limit)() if before else []
        if (left := limit - len(found)) > 0:
            earlier = f"AND changed_at < ? {self._first(shelf, 'DESC')}"
            until = before.changed_at if before else MAX_ID
            found = self._marks(shelf, earlier, until, left)() + found
        return found[::-1][:limit]

    def ended_until(self, shelf: Shelf, until: int, limit: int) -> list[int]:
        """The first jobs that ended by then. One that has locks left to release has not."""
        ended = f"AND changed_at <= ? AND node IS NULL {self._first(shelf)}"
        return [mark.id for mark in self._marks(shelf, ended, until, limit)()[:limit]]

    def has_due_job(self, now: int) -> bool:
        return bool(self._session.rows(self._own.find_due, now))

    def find_job(self, states: Sequence[str], key: TypeVersion) -> int | None:
        # This is one statement, because a job can move from state to state between two.
        finds = (
            f"(SELECT id FROM {self._own.shelves(state).rows} AND version = ? "
            "ORDER BY changed_at LIMIT 1)"
            for state in states
        )
        statement = f"SELECT coalesce({', '.join(finds)}, NULL)"
        job_id: int | None = self._session.value(statement, *(v for s in states for v in (s, *key)))
        return job_id

    def find_ready(self, wanted: Wanted, catalog: Catalog) -> dict[TypeVersion, Position]:
        return self._own.ready_jobs(self._session).find(wanted, catalog)

    def versions_in_line(self, job_type: str) -> set[int]:
        # This is one statement, because a job can move from state to state between two.
        states = sorted(IN_LINE)
        selects = (f"SELECT DISTINCT version FROM {self._own.shelves(s).rows}" for s in states)
        parameters = (value for state in states for value in (state, job_type))
        return {version for (version,) in self._session.rows(" UNION ".join(selects), *parameters)}

    def in_line(self, key: TypeVersion, after_turn: int, limit: int) -> list[int]:
        # This is one statement, because a job can move from state to state between two.
        states = sorted(IN_LINE)
        selects = (
            f"SELECT turn, id FROM {self._own.shelves(state).rows} AND version = ? AND turn > ?"
            for state in states
        )
        parameters = (value for state in states for value in (state, *key, after_turn))
        found = self._session.rows(f"{' UNION ALL '.join(selects)} LIMIT ?", *parameters, limit)
        return [job_id for _, job_id in sorted(found)]

    def periods(
        self, shelf: Shelf | None, start: int, end: int, *, step_ms: int, limit: int, forward: bool
    ) -> list[Period]:
        statement = _COUNT_PERIODS.format(
            rows=self._rough_rows(shelf)
            if shelf
            else "inturn_attempts WHERE outcome <> 'cancelled'",
            time="changed_at" if shelf else "ended_at",
            direction="ASC" if forward else "DESC",
            divided_by=self._own.divided_by,
            step_ms=step_ms,
        )
        found = self._session.rows(statement, *shelf or (), start, end, limit)
        return [Period(*row) for row in found]

    def samples(self, spans: Iterable[tuple[Shelf, int, int]], limit: int) -> list[list[int]]:
        between = "AND changed_at >= ? AND changed_at <= ? "
        answers = [
            self._marks(shelf, between + self._first(shelf), first, last, limit)
            for shelf, first, last in spans
        ]
        return [[mark.id for mark in answer()[:limit]] for answer in answers]

    def locks(self, digests: Collection[int]) -> dict[int, Lock]:
        return _locks(rows.by_keys(self._session, self._own.read_locks, digests)())

    def locks_from(self, digest: int | None, limit: int) -> dict[int, Lock]:
        start = _LOWEST_DIGEST if digest is None else digest
        return _locks(self._session.rows(_WALK_LOCKS, start, limit)) if start <= MAX_ID else {}

    def longest_lines(self, limit: int) -> dict[int, Lock]:
        return _locks(self._session.rows(_READ_LONGEST_LINES, limit))

    def places(self, keys: Collection[Place]) -> dict[Place, int]:
        found = rows.by_keys(self._session, self._own.read_places, keys)()
        return {(digest, turn): job_id for digest, turn, job_id in found}

    def places_after(self, place: Place | None, limit: int) -> list[WaitRow]:
        # These are two statements, because MariaDB makes no index range of (a, b) > (?, ?).
        found = [(place[0], *waiter) for waiter in self.line(*place, limit)] if place else []
        start = place[0] + 1 if place else _LOWEST_DIGEST
        if len(found) < limit and start <= MAX_ID:
            found += self._session.rows(_WALK_PLACES, start, limit - len(found))
        return found

    def line_lengths(self, first: int, last: int, limit: int = MAX_ID) -> dict[int, int]:
        return dict(self._session.rows(_COUNT_PLACES, first, last, limit))

    def line(self, digest: int, after_turn: int, limit: int) -> list[Waiter]:
        return [Waiter(*row) for row in self._session.rows(_READ_LINE, digest, after_turn, limit)]

    def _marks(self, shelf: Shelf, clauses: str, *parameters: int) -> Later[list[Mark]]:
        """Read the shelf's jobs that the clauses select. They are returned the oldest first."""
        statement = f"SELECT changed_at, id FROM {self._own.shelves(shelf.state).rows} {clauses}"
        if parameters[-1] > _MANY_MARKS:  # Each of the clauses ends in its limit.
            many = self._session.many_rows(statement, len(Mark._fields), *shelf, *parameters)
            return lambda: sorted({Mark(*row) for row in many})
        answer = self._session.query(statement, *shelf, *parameters)
        return lambda: sorted({Mark(*row) for row in answer()})

    def _first(self, shelf: Shelf, direction: str = "ASC") -> str:
        return self._own.shelves(shelf.state).first.format(direction)

    def _rough_rows(self, shelf: Shelf) -> str:
        sql = self._own.shelves(shelf.state)
        return sql.roughly or sql.rows


def _locks(found: Rows) -> dict[int, Lock]:
    return {digest: Lock(holder, waiting) for digest, holder, waiting in found}
