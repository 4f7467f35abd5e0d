"""The transaction of a round: the order in which it locks, and when it sends each statement.

Rounds on any number of nodes cannot deadlock, because each takes its locks in this order:

1. the admission lock;
2. the jobs that this node pushed and now completes, for which no other round waits;
3. the rows in `inturn_locks` of all objects that it touches, in one sorted pass;
4. other reported, commanded, due and debounced jobs, then ready ones, skipping any that are locked;
5. the jobs that inherit a lock, by id;
6. the jobs that may inherit a priority, skipping any that are locked;
7. the rows of limited job types, by name;
8. the waiting jobs that may join a batch, skipping any that are locked;
9. the rows in `inturn_blocks` that it makes stale, in order.

Each statement is queued as early as it can be, and its answer is fetched as late as it can be.
That way many statements share one exchange, and the server works while the round decides.
"""

import enum
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence, Set
from functools import cached_property
from operator import attrgetter

from inturn._core.backlog import ReadyBatch, ReadyRead
from inturn._core.batching import LineRead
from inturn._core.budget import FULL
from inturn._core.catalog import Catalog, Limits, TypeVersion
from inturn._core.dispatch import Position
from inturn._core.errors import SchemaError
from inturn._core.job import Job
from inturn._core.leases import JobLease, JobStatus, NodeLease
from inturn._core.limits import MAX_JSON_BYTES, RELEASE
from inturn._core.lines import Lock, LockRow, Place, WaitRow
from inturn._core.lookout import Found, Search
from inturn._core.round.changes import Changes, Progress
from inturn._core.round.facts import (
    Agenda,
    Control,
    DebounceRun,
    DedupeKey,
    Held,
    Inflow,
    Needs,
    ObjectQuery,
    ObjectUsage,
    Opening,
    Request,
    TenantRead,
    TypeUsage,
)
from inturn._core.slots import Wanted
from inturn._stores.batches import batched
from inturn._stores.common import batches, rows
from inturn._stores.common.links import SqlLinks
from inturn._stores.common.ready import ReadyJobs
from inturn._stores.common.rows import as_jobs, by_keys
from inturn._stores.common.writes import write_changes, write_ranks
from inturn._stores.session import Later, Rows, Session
from inturn._stores.sql import inline_bytes

CompletionRow = tuple[int, int, str | None]  # These are a job's id, its activation and its result.
_NO_CATALOG = Catalog()


class AdmissionLock(enum.Enum):
    """What a transaction does about the admission lock."""

    LEAVE = enum.auto()
    TRY = enum.auto()
    AWAIT = enum.auto()


def begin(session: Session, lock: AdmissionLock) -> Later[Rows]:
    """Begin a transaction. The answer has a true value if it holds the admission lock."""
    session.begin()
    if lock is AdmissionLock.LEAVE:
        return list
    sql = session.sql
    return session.query(sql.TRY_ADMISSION if lock is AdmissionLock.TRY else sql.AWAIT_ADMISSION)


class SqlRound(ABC):
    """A `RoundTx` in a transaction that `begin` has begun."""

    def __init__(self, session: Session, admission: Later[Rows]) -> None:
        self._session, self._sql, self._admission = session, session.sql, admission
        # This is a statement of its own, so that it sees what the lock's last holder committed.
        self._control_rows = session.query(self._sql.READ_CONTROL)
        session.send_now()
        self._catalog = _NO_CATALOG
        self._completing: Set[int] = frozenset()
        self._complete: Later[set[int]] = set
        self._completed: set[int] = set()
        self._statuses: Later[list[JobStatus]] = list
        self._locked: dict[int, Job] = {}
        self._lines: Mapping[int, int] = {}
        self._locks: Later[Sequence[LockRow]] = list
        self._first_waiters: Later[Sequence[WaitRow]] = list
        self._budget = FULL
        # These reads of ready jobs are on their way already.
        self._begun: tuple[Sequence[ReadyRead], Later[dict[TypeVersion, ReadyBatch]]] = (), dict

    @cached_property
    def links(self) -> SqlLinks:
        return SqlLinks(self._session)

    def now(self) -> int:
        return self._control.now

    def node_leases(self) -> list[NodeLease]:
        return [NodeLease(*row) for row in self._session.rows(self._sql.READ_NODE_LEASES)]

    def job_leases(self) -> tuple[list[JobLease], list[NodeLease]]:
        # The nodes are read last, because one may have started and taken a job just now.
        jobs = self._session.query(self._sql.READ_LEASES)
        nodes = self.node_leases()
        return [JobLease(*row) for row in jobs()], nodes

    def open(self, request: Request, agenda: Agenda) -> Opening:
        self._catalog, self._budget = request.catalog, request.budget
        watched = {key[0] for key in agenda.watched}.union(agenda.watched_with)
        self._statuses = rows.job_statuses(self._session, watched)
        # New jobs are read before anything is written. PostgreSQL's cursor relies on that, because
        # the first write draws the transaction id that becomes its horizon: see `frontier.advance`.
        new = self._read_new(request.admit, thorough=request.thorough) if request.admit else list
        unknown = as_jobs(self._by_ids(self._sql.READ_JOBS, agenda.unknown))
        if agenda.completions:
            reports = [completion.report for completion in agenda.completions]
            self._completing = {report.id for report in reports}
            self._complete = self._complete_active(
                [(r.id, r.activation, r.result) for r in reports]
            )
        inflow = self._read_inflow(new) if request.admit and self._admits() else None
        return Opening(inflow, unknown())

    def load(self, jobs: Collection[Job]) -> None:
        rows.load_envelopes(self._session, jobs)
        rows.load_objects(self._session, jobs)

    def load_objects(self, jobs: Collection[Job]) -> None:
        rows.load_objects(self._session, jobs)

    def load_members(self, firsts: Sequence[Job]) -> None:
        batches.load_members(self._session, firsts, self._budget)

    def find_ready(self, wanted: Wanted, catalog: Catalog) -> dict[TypeVersion, Position]:
        return self._ready_jobs().find(wanted, catalog)

    def search_envelopes(self, search: Search) -> Found:
        statement = self._sql.search_envelopes(len(search.words))
        return Found(*self._session.rows(statement, search.after, search.until, *search.words)[0])

    def read_debounce_runs(self, keys: Collection[str]) -> list[DebounceRun]:
        found = by_keys(self._session, self._sql.READ_DEBOUNCE_RUNS, keys)
        return [DebounceRun(*row) for row in found()]

    def lock(self, needs: Needs) -> Held:
        session, sql = self._session, self._sql
        self._lines, self._locks = needs.lines, by_keys(session, sql.LOCK_OBJECTS, needs.objects)
        jobs = self._as_locked_jobs(self._by_ids(sql.TRY_LOCK_JOBS, needs.jobs, with_objects=True))
        self._first_waiters = self._read_first_waiters(self._lines, self._locks)
        keys = by_keys(session, sql.READ_DEDUPE_KEYS, needs.dedupe_keys)
        self._begun = needs.ready, self._ready_jobs().lock(needs.ready, self._budget.bytes)

        locks, locked = self._locks(), jobs()
        self._completed = self._complete()
        missed = self._completing - self._completed
        locked += self._as_locked_jobs(self._by_ids(sql.TRY_LOCK_JOBS, missed, with_objects=True))()
        # A job may have been read as active just before it was completed, if its lease's timer is
        # due. That row is out of date, and the round would take the job back and run it again.
        self._locked = {job.id: job for job in locked if job.id not in self._completed}
        unlocked = {*needs.jobs, *missed} - self._locked.keys() - self._completed
        busy = rows.job_statuses(session, unlocked)()
        return Held(
            control=self._control,
            catalog=self._current_catalog(),
            completed=self._completed,
            locks=locks,
            jobs=self._locked,
            dedupe_keys=[DedupeKey(*row) for row in keys()],
            statuses=self._statuses(),
            gone=unlocked.difference(status.job_id for status in busy),
        )

    def lock_objects(self, digests: Collection[int]) -> dict[int, Lock]:
        self._current_catalog()  # `apply` goes by it.
        locked = by_keys(self._session, self._sql.LOCK_OBJECTS, digests)()
        return {digest: Lock(holder, waiting) for digest, holder, waiting in locked}

    def first_in_line(self, departures: Sequence[Place]) -> Sequence[WaitRow]:
        if not departures:
            return self._first_waiters()
        # The first that was read for a line may be among those who have left it.
        self._session.write(self._sql.DELETE_WAITS, departures)
        if self._catalog.inheriting:
            self._session.write(self._sql.DELETE_RANKS, departures)
        return self._read_first_waiters(self._lines, self._locks)()

    def lock_heirs(self, ids: Collection[int], meanwhile: Changes) -> Mapping[int, Job]:
        # This waits for the rows, because another round may be handing an heir its other lock.
        unlocked = set(ids).difference(self._locked)
        heirs = self._as_locked_jobs(self._by_ids(self._sql.LOCK_JOBS, unlocked))
        self.apply(meanwhile)
        self._session.send_now()
        return self._locked | {job.id: job for job in heirs()}

    def read_jobs(self, ids: Collection[int]) -> list[Job]:
        return as_jobs(self._by_ids(self._sql.READ_JOBS, ids))()

    def try_lock_jobs(self, ids: Collection[int]) -> list[Job]:
        return self._as_locked_jobs(self._by_ids(self._sql.TRY_LOCK_JOBS, ids))()

    @abstractmethod
    def read_lines(self, reads: Collection[LineRead]) -> Sequence[WaitRow]: ...

    def best_ranks(self, holders: Collection[Place]) -> Mapping[int, int]:
        return dict(by_keys(self._session, self._sql.READ_BEST_RANKS, holders)())

    def lock_ready(self, reads: Sequence[ReadyRead]) -> dict[TypeVersion, ReadyBatch]:
        if reads is self._begun[0]:
            return self._begun[1]()
        return self._ready_jobs().lock(reads, self._budget.bytes)()

    def lock_ready_by_tenant(self, reads: Sequence[TenantRead]) -> dict[TypeVersion, ReadyBatch]:
        ready, share = self._ready_jobs(), self._budget.bytes // max(1, len(reads))
        return {each.read.key: ready.lock_by_tenant(each, share) for each in reads}

    def lock_types(self, limits: Mapping[str, Limits]) -> dict[str, TypeUsage]:
        sql, answers = self._sql, []
        for name, limit in sorted(limits.items()):
            flow = self._session.query(sql.LOCK_FLOW, name)
            count = self._read_active(sql.COUNT_ACTIVE, name) if limit.max_active else list
            capped = limit.tenant_max_active
            tenants = self._read_active(sql.READ_ACTIVE_TENANTS, name) if capped else list
            answers.append((name, flow, count, tenants))
        return {
            name: TypeUsage(flow()[0][0], sum(n for (n,) in count()), dict(tenants()))
            for name, flow, count, tenants in answers
        }

    def lock_object_limits(self, query: ObjectQuery) -> ObjectUsage:
        # A resume deletes the row of the pause, so it either waits for this round or is seen by it.
        paused = by_keys(self._session, self._sql.LOCK_PAUSED_OBJECTS, query.paused)
        # Only the holder of an object reads or writes its rate, so the rates need no lock.
        rates = by_keys(self._session, self._sql.READ_OBJECT_RATES, query.rates)
        return ObjectUsage({digest for (digest,) in paused()}, dict(rates()))

    def most_envelope_bytes(self) -> int:
        return MAX_JSON_BYTES

    def apply(self, changes: Changes) -> None:
        if changes.progress:
            self._save_progress(changes.progress)
        write_changes(self._session, changes, self._completed, self._control.now)
        batches.write_members(self._session, changes.started.values())
        if self._catalog.inheriting:
            write_ranks(self._session, changes)
        for envelopes in batched(changes.enqueued):
            self._insert(envelopes)

    def commit(self) -> None:
        self._session.commit()

    @abstractmethod
    def _read_new(self, limit: int, *, thorough: bool) -> Later[list[Job]]:
        """The first new jobs by id, if this transaction admits. `thorough` trusts no cursor."""

    @abstractmethod
    def _complete_active(self, completions: list[CompletionRow]) -> Later[set[int]]:
        """Complete those jobs that are still in the named activations, and return their ids."""

    @abstractmethod
    def _read_first_waiters(
        self, lines: Mapping[int, int], locks: Later[Sequence[LockRow]]
    ) -> Later[Sequence[WaitRow]]:
        """The first in the line of each of these objects, given the turn of its holder."""

    @abstractmethod
    def _insert(self, envelopes: Sequence[bytes]) -> None: ...

    @abstractmethod
    def _ready_jobs(self) -> ReadyJobs: ...

    def _lean(self, statement: str, jobs: int, *, with_objects: bool = False) -> str:
        """Keep a read of so many jobs within the budget."""
        inline = inline_bytes(self._budget.bytes, jobs)
        return self._sql.lean(statement, inline, with_objects=with_objects)

    def _by_ids(
        self, statement: str, ids: Collection[int], *, with_objects: bool = False
    ) -> Later[Rows]:
        if not ids:
            return list
        lean = self._lean(statement, len(ids), with_objects=with_objects)
        return by_keys(self._session, lean, ids)

    def _read_active(self, statement: str, job_type: str) -> Later[Rows]:
        return self._session.query(statement, job_type)

    def _as_locked_jobs(self, answer: Later[Rows]) -> Later[list[Job]]:
        return as_jobs(answer)

    def _save_progress(self, progress: Progress) -> None:
        values, old = (progress.last_turn, progress.unpark_after, *progress.last_id), self._control
        if values != (old.last_turn, old.unpark_after, old.last_id, old.last_id_at):
            self._session.query(self._sql.SAVE_CONTROL, *values)

    @cached_property
    def _control(self) -> Control:
        control = rows.as_control(self._control_rows())
        if control.oldest_release > RELEASE:
            raise SchemaError(
                f"The database has been upgraded for release {control.oldest_release} of inturn "
                f"and later ones, but this is release {RELEASE}. Upgrade inturn."
            )
        return control

    def _admits(self) -> bool:
        answer = self._admission()
        return bool(answer and answer[0][0])

    def _current_catalog(self) -> Catalog:
        if self._catalog.revision != self._control.revision:
            self._catalog = rows.read_catalog(self._session, self._control.revision)
        return self._catalog

    def _read_inflow(self, read_new: Later[list[Job]]) -> Inflow:
        session, control, catalog = self._session, self._control, self._current_catalog()
        timers: list[Job] = []
        if control.next_wake_at is not None and control.next_wake_at <= control.now:
            most = self._budget.timers_read
            answer = session.query(self._lean(self._sql.READ_TIMERS, most), control.now, most)
            timers = as_jobs(answer)()
        parked, most = list[Job](), max(1, self._budget.arrivals)
        for job_type in catalog.declared if control.unpark_after is not None else ():
            answer = session.query(
                self._lean(self._sql.READ_PARKED, most), job_type, control.unpark_after, most
            )
            parked = sorted(parked + as_jobs(answer)(), key=attrgetter("id"))[:most]
        new = read_new()
        for job in (*new, *parked, *timers) if control.clock_offset_ms else ():
            job.created_at += control.clock_offset_ms
        return Inflow(control, catalog, new, parked, timers)
