"""The engine runs a round whenever one is due, and after the commit pushes its jobs.

It has no thread and no clock of its own, so a test can drive it step by step. Its methods belong
to one thread. Other threads leave things in its `inbox` and read its `status`.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from random import Random
from typing import cast

from msgspec.structs import replace

from inturn._core import hints
from inturn._core.backlog import MANY_TYPES
from inturn._core.budget import Budget
from inturn._core.cadence import Cadence, Plan
from inturn._core.dispatch import ended_by
from inturn._core.errors import DatabaseBusy, Error
from inturn._core.pace import BATCH
from inturn._core.reports import Kind, Report
from inturn._core.reserve import HOLD_IN_ALL_S, HOLD_S
from inturn._core.round.changes import Effects, Settlement
from inturn._core.round.dependents import may_be_awaited
from inturn._core.round.facts import Memory, Request, Tally, Workers
from inturn._core.slots import Slots, Streams
from inturn._core.trouble import Trouble, hinders_all_nodes, is_lost
from inturn._logs import log
from inturn._node.deliveries import Deliveries, Pushes, prepare_pushes
from inturn._node.inbox import Inbox
from inturn._node.round import run_round
from inturn._node.status import NodeStatus, RoundSummary
from inturn._node.streams import Stream
from inturn._node.trials import hold_trial, tell
from inturn._stores.contract import Connection, RoundTx, Store

_QUICKLY_PARSED_BYTES = 1024 * 1024


class Engine:
    def __init__(self, store: Store, node: int, rng: Random, clock: Callable[[], float]) -> None:
        self._store, self.id, self._rng, self._clock = store, node, rng, clock
        self.inbox = Inbox()
        self.status = NodeStatus()
        self.damaged = threading.Event()  # This is set once rows were found to disagree.
        self._set_back_from: int | None = None
        self._connection: Connection | None = None
        self._cadence = Cadence()
        self._memory = Memory()
        self._awaited = range(0)  # Other jobs may wait for the jobs with these ids.
        self._trouble = Trouble()
        self._streams = Streams()
        self._deliveries = Deliveries()
        self._deferred: list[Report] = []  # The next round tries these again.
        self._unserved: list[Future[None]] = []  # These wait for a new stream's first round.
        self._observers: list[Callable[[RoundSummary], None]] = []

    def observe(self, observer: Callable[[RoundSummary], None]) -> None:
        """Have the observer told of each committed round. It must not block."""
        self._observers.append(observer)

    @property
    def unsettled(self) -> bool:
        return self.inbox.has_reports or bool(self._deferred)

    @property
    def has_local_jobs(self) -> bool:
        """Whether it has pushed a job that is under the node's own lease, and is not settled."""
        return any(job.wake_at is None for job, _ in self._deliveries.pushed.values())

    def step(self) -> float:
        """Run a round if one is due. Returns the seconds until the next, if nothing happens."""
        self.read_inbox()
        now = self._clock()
        wait_s = 0 if self.inbox.has_reports else self._cadence.wait_s(now)
        wait_s = max(wait_s, self._trouble.rests_until - now)
        if not wait_s:
            self.round(tick=self._cadence.tick_is_due(now))
        return wait_s

    def round(self, *, tick: bool = True) -> None:
        """Run one round. A `tick` relies on no hint. After an error, nothing is lost."""
        self.read_inbox()
        started = self._clock()
        hold_trial(self._store, self._trouble, started, self._rng)
        budget, tally, tx = self._trouble.budget(started), Tally(), None
        plan = self._cadence.plan(started, budget, tick=tick)
        reports, waiting = self.inbox.take_reports(self._deferred, budget)
        if not budget.alone and may_be_awaited(self._awaited, reports):
            plan = plan._replace(admit=True)  # The next job of a chain can start in this round.
        try:
            tx = self.connect().begin_round(try_admission=plan.admit)
            effects, pushes = self._transact(tx, self._request(plan, budget, tally, reports))
        except BaseException as error:
            self._deferred = reports + waiting  # Repeating a report is harmless after a commit.
            self._fail(error, tally if tx else None)
            raise
        # A take-back that was deferred is not kept, because the next tick decides afresh.
        own = set(reports) if effects.settlement.deferred else set()
        self._deferred = [r for r in effects.settlement.deferred if r in own] + waiting
        self._act(plan, tally, effects, pushes, started)

    def connect(self) -> Connection:
        """A round does this by itself. Calling it first shows early whether it can be done."""
        self._connection = self._connection or self._store.connect()
        return self._connection

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def read_inbox(self) -> None:
        """Take in the hints, and the streams that were opened or closed."""
        for stream, opens, done in self.inbox.take_stream_changes():
            if opens:
                self._streams.add(stream)
                self._unserved.append(done)
                self._cadence.hurry()
            else:
                self._streams.remove(stream)
                _resolve(done)
        self._publish_streams()
        ready = set()
        for word, node, job_type in map(hints.parse, self.inbox.take_hints()):
            is_own = node == str(self.id)
            if word == hints.READY:
                if not is_own:
                    ready.add(job_type)
            elif word != hints.WATCH or is_own:
                admit = word in (hints.NEW, hints.CATALOG)
                self._cadence.hurry(admit=admit, watch=word == hints.WATCH)
        if ready:
            self._hear_of_ready_jobs(ready)

    def _transact(self, tx: RoundTx, request: Request) -> tuple[Effects, Pushes]:
        effects = run_round(tx, request, self._rng)
        # The envelopes are parsed while the server works on the writes. Large ones are left until
        # after the commit, because the server ends a transaction that lies idle.
        quick = sum(job.size for job, _ in effects.starts.deliveries) < _QUICKLY_PARSED_BYTES
        began = request.workers.node_time if request.workers else 0
        start_by = min(self._clock() + HOLD_S, began + HOLD_IN_ALL_S)
        pushes = prepare_pushes(effects, start_by) if quick else None
        tx.commit()
        return effects, pushes or prepare_pushes(effects, start_by)

    def _fail(self, error: BaseException, tally: Tally | None) -> None:
        """There is no tally if the round could not even begin."""
        self._doubt(None)
        self._cadence.failed(may_have_committed=not isinstance(error, DatabaseBusy))
        if self._connection and isinstance(error, Exception) and not is_lost(error):
            # Otherwise what comes next could take this round's locks for somebody else's.
            with suppress(Error):
                self._connection.roll_back()
        self.disconnect()
        now, trouble = self._clock(), self._trouble
        if tally and isinstance(error, Exception):
            tell(trouble.failed(now, error, tally.ids()))
            self.status = replace(self.status, failing=trouble.is_shrunk, stuck=trouble.stuck)
        if hinders_all_nodes(error):
            self.status = replace(self.status, keeps_jobs_at=now)

    def _request(self, plan: Plan, budget: Budget, tally: Tally, reports: list[Report]) -> Request:
        lease, pushed, now = self.inbox.lease, self._deliveries.pushed, self._clock()
        hears_hints, pace = self.inbox.hears_hints, self._cadence.pace
        # A node that polls looks afresh in every round, unless it has many types to look at.
        few_types = len(self._streams.by_type) <= MANY_TYPES
        if plan.thorough or (not hears_hints and (plan.tick or few_types)):
            self._doubt(None)
        # Without a lease no job is started, since another node would take it back at once.
        streams = self._streams if now < lease.until else Streams()
        ahead = streams.ahead(now, self._memory.most_ahead)
        slots = Slots(streams, pushed, ended_by(reports), ahead)
        admit = pace.limit(now, slots.free()) if plan.admit and pace.is_slowed(now) else BATCH
        return Request(
            catalog=self.status.catalog,
            node=self.id,
            contact=lease.contact,
            pushed=pushed,
            reports=reports,
            workers=Workers(slots, self._memory, now, hears_hints),
            admit=max(1, min(admit, budget.arrivals)) if plan.admit else 0,
            budget=budget,
            tally=tally,
            tick=plan.tick,
            thorough=plan.thorough,
            audit=plan.audit,
            watch=plan.watch,
        )

    def _act(
        self, plan: Plan, tally: Tally, effects: Effects, pushes: Pushes, started: float
    ) -> None:
        """Carry out what a round has decided, now that it has committed."""
        now, cadence = self._clock(), self._cadence
        self._memory, self._awaited = effects.starts.memory, effects.awaited
        cadence.committed(now, plan, effects, now - started)
        self._note_damage(effects)
        self._trouble.committed(tally.counts(), tally.overflowed)
        if self._trouble.is_shrunk:
            cadence.hurry(admit=True)  # Small rounds leave work undone without knowing of it.
        if effects.wakes_dependents:
            cadence.hurry(admit=True)
        self._deliveries.update(pushes)
        if hints.watch(self.id) in effects.hints:
            cadence.hurry(watch=True)
        if hints.NEW in effects.hints:
            cadence.hurry(admit=True)
        self.status = NodeStatus(
            catalog=effects.catalog,
            streams=self.status.streams,
            wanted=self.status.wanted,
            backlog=self._memory.backlog,
            pushed=tuple(self._deliveries.pushed),
            round_at=now,
            round_s=now - started,
            worked_at=cadence.worked_at,
            next_wake_at=effects.next_wake_at,
            keeps_jobs_at=self.status.keeps_jobs_at if self._trouble.cannot_report else now,
            failing=self._trouble.is_shrunk,
            stuck=self._trouble.stuck,
        )
        _answer(effects.settlement)
        self._push(pushes)
        if self._observers:
            pushed = [job for batch in pushes.batches.values() for job in batch]
            ends = effects.settlement.attempt_ends
            summary = RoundSummary(ends, pushed, effects.now, now - started)
            for observer in self._observers:
                observer(summary)
        # This comes after the push, which a stream that raises here would otherwise prevent. It
        # also lets a stream count on having received every job that holds one of its slots.
        if self._deliveries.pass_on(effects.elsewhere):
            self.status = replace(self.status, pushed=tuple(self._deliveries.pushed))
            cadence.hurry()
        if started < self.inbox.lease.until:
            while self._unserved:
                _resolve(self._unserved.pop(0))

    def _note_damage(self, effects: Effects) -> None:
        if effects.damaged:
            self.damaged.set()
        last_id = effects.admitted.set_back_from if effects.admitted else None
        if last_id not in (None, self._set_back_from):
            self._set_back_from = last_id
            log.warning("The job ids have been set back from %d, so ids are used again.", last_id)
            self.damaged.set()

    def _push(self, pushes: Pushes) -> None:
        for report in pushes.unreadable:
            self.inbox.submit(report)
        for stream, batch in pushes.batches.items():
            try:
                if stream.once is not None:
                    self._streams.remove(stream)
                stream.push(batch)
            except Exception as error:
                log.info("A push to %r failed, so its jobs go back: %r", stream.worker, error)
                self._streams.remove(stream)
                for job in batch:
                    self.inbox.submit(Report(job.id, job.number, Kind.YIELD))
        self._publish_streams()

    def _hear_of_ready_jobs(self, job_types: set[str]) -> None:
        """An empty name stands for any type."""
        self._doubt(None if "" in job_types else job_types)
        slots, paused = Slots(self._streams, {}), self.status.catalog.paused_types
        for job_type in job_types - paused:
            if slots.wants(job_type) if job_type else slots.free():
                self._cadence.hear_of_ready_job(stalled=job_type in self._memory.stalled)

    def _doubt(self, job_types: set[str] | None) -> None:
        self._memory = replace(self._memory, backlog=self._memory.backlog.doubting(job_types))

    def _publish_streams(self) -> None:
        if (wanted := self._streams.wanted()) is not self.status.wanted:
            streams = cast(tuple[Stream, ...], tuple(self._streams.all))
            self.status = replace(self.status, streams=streams, wanted=wanted)


def _answer(settlement: Settlement) -> None:
    """Give each verdict to whoever waits for it, and log what nobody would otherwise hear of."""
    for job_id in [
        end.job.id for end in settlement.attempt_ends if end.kind is Kind.LOSE and end.is_first
    ]:
        text = "Took back job %d: its worker's lease ran out."
        log.warning(text, job_id, extra={"job_id": job_id})
    for job in settlement.given_up:
        text, fields = "Job %d (%s) has failed for good: %r", {"job_id": job.id}
        log.error(text, job.id, job.type, (job.error or "")[:500], extra=fields)
    for report in settlement.refused:
        if report.reply is None and report.kind not in (Kind.LOSE, Kind.YIELD):
            text = "The report on job %d was refused: it was taken back."
            log.warning(text, report.id, extra={"job_id": report.id})
    for report, verdict in settlement.verdicts:
        try:
            if report.reply:
                report.reply(verdict)
        except Exception:
            log.debug("Nobody waits for the verdict on job %d.", report.id, exc_info=True)


def _resolve(future: Future[None]) -> None:
    with suppress(InvalidStateError):  # Whoever waited for it has cancelled it.
        future.set_result(None)
