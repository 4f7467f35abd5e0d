"""Settles the reports, the due timers and the commands of a round, in that order."""

from collections.abc import Container, Iterable, Mapping, Sequence, Set
from random import Random

from inturn._core import hints
from inturn._core.catalog import Catalog
from inturn._core.commands import Command, CommandResult
from inturn._core.envelope import type_of_invalid
from inturn._core.job import FINAL, IN_LINE, LEFT, Attempt, Job
from inturn._core.leases import REMOTE_GRACE_MS
from inturn._core.limits import MAX_ERROR_CHARS, MAX_INT32, storable
from inturn._core.reports import Kind, Outcome, Report, Verdict
from inturn._core.revision import Revision
from inturn._core.round import attempts, batches, giving_up
from inturn._core.round.changes import AttemptEnd, Settlement
from inturn._core.round.facts import Completion, Held, Request
from inturn._core.round.journal import Journal
from inturn._core.round.survey import Survey
from inturn._core.transitions import CANCELLED, EXPIRED, TAKEN_BACK, Event, allows


def settle(
    journal: Journal, request: Request, survey: Survey, held: Held, rng: Random
) -> Settlement:
    settler = _Settler(journal, request, held, survey.batches, rng)
    missed = settler.note_completions(survey.agenda.completions, held.completed)
    existing = survey.existing.union(report.id for report in missed) - held.gone
    journal.lines.damaged |= bool(held.gone)
    settler.settle_reports([*survey.agenda.reports, *missed], existing)
    settler.fire_timers(survey.timers)
    if request.commands:
        others = settler.take_back(request.commands, existing, survey.agenda.unknown)
        settler.apply_commands(_able_to_go_now(others, survey.read, held), existing)
    settler.settlement.given_up += filter(giving_up.has_given_up, journal.changes.failed)
    return settler.settlement


def _able_to_go_now(
    commands: Mapping[int, Command], read: Mapping[int, Job], held: Held
) -> dict[int, Command]:
    """Leave out the cancels that would hand a lock to a job whose own cancel has to wait.

    That job could start before the next try. The commands go from the back of each line.
    """
    able, last_turns = dict(commands), dict[int, int]()
    for job_id, command in commands.items():
        is_locked_elsewhere = job_id not in held.jobs and job_id not in held.gone
        job = read.get(job_id) if is_locked_elsewhere else held.jobs.get(job_id)
        if command.verb != "cancel" or not (job and job.holds_place):
            continue
        if is_locked_elsewhere or any(last_turns.get(d, 0) > job.turn for d in job.digests()):
            del able[job_id]
            last_turns |= {d: max(job.turn, last_turns.get(d, 0)) for d in job.digests()}
    return able


class _Settler:
    def __init__(
        self, journal: Journal, request: Request, held: Held, firsts: Mapping[int, Job], rng: Random
    ) -> None:
        self._journal, self._request, self._held, self._rng = journal, request, held, rng
        self._firsts = firsts
        self.settlement = Settlement()

    def note_completions(self, completions: Sequence[Completion], done: Set[int]) -> list[Report]:
        """End the jobs that the store has completed. Returns the reports on the other jobs."""
        settlement, missed = self.settlement, []
        end, complete = self._journal.end, Kind.COMPLETE
        for completion in completions:
            report = completion.report
            if report.id not in done:
                missed.append(report)
                continue
            job = completion.job
            job.result, job.error = report.result, None
            end(job, "complete")
            settlement.settled.append(report)
            settlement.attempt_ends.append(AttemptEnd(job, complete, job.state))
            if report.reply:
                verdict = Verdict(Outcome.ACCEPTED, job.state, job.activation)
                settlement.verdicts.append((report, verdict))
        return missed

    def settle_reports(self, reports: Iterable[Report], existing: Container[int]) -> None:
        settlement = self.settlement
        for report in reports:
            job = self._held.jobs.get(report.id)
            outcome = attempts.judge(job, report) if job else Outcome.UNKNOWN
            # If the first job of a batch was deleted by hand, the report still counts for the rest.
            counts = outcome in (Outcome.ACCEPTED, Outcome.UNKNOWN)
            jobs = self._with_its_batch(report.id, job) if counts else []
            if jobs is None or (job is None and report.id in existing):
                settlement.deferred.append(report)
                continue
            if jobs:
                self._accept(jobs, report, tell_its_node=jobs[0].node != self._request.node)
            elif outcome is not Outcome.REPEATED:
                settlement.refused.append(report)
            settlement.settled.append(report)
            if report.reply:
                settlement.verdicts.append((report, self._verdict(outcome, job, jobs)))

    def fire_timers(self, ids: Iterable[int]) -> None:
        journal, now = self._journal, self._journal.now
        grace_until = self._request.contact.grace_until(REMOTE_GRACE_MS, now)
        for job in map(self._held.jobs.get, ids):
            if job is None or job.wake_at is None or job.wake_at > now:
                continue
            if job.state == "active" and grace_until > now:
                job.wake_at = grace_until
                journal.amend(job)
            elif job.node is not None:
                kind = Kind.LOSE if job.state == "active" else Kind.COMMITTED
                if jobs := self._with_its_batch(job.id, job):
                    self._accept(jobs, Report(job.id, job.activation, kind), tell_its_node=True)
            else:
                _wake(journal, job, self._held.catalog)

    def take_back(
        self, commands: Mapping[int, Command], existing: Container[int], read: Container[int]
    ) -> dict[int, Command]:
        """Carry out the commands that take a job from its worker, and return the others."""
        held, others, forced = self._held.jobs, dict(commands), dict[int, list[Job]]()
        for job_id, command in commands.items():
            if (job := held.get(job_id)) and command.takes_back(job):
                forced.setdefault(job.batch or job.id, []).append(job)
                del others[job_id]
        for first_id, named in forced.items():
            first = held.get(first_id)
            is_gone = first is None and first_id in read and first_id not in existing
            together = self._with_its_batch(first_id, first) if first or is_gone else None
            if together is None:  # These commands get no result, so they are tried again.
                continue
            if first and first not in named and not first.runs_with(first_id):
                together = []  # It was taken out of the batch by hand.
            for job in named:
                self._note_forced(job, commands[job.id])
            ids = {job.id for job in together}
            # A job whose batch has lost its first job is taken back alone.
            for jobs in filter(None, (together, *([job] for job in named if job.id not in ids))):
                running = [job for job in jobs if job.state == "active"]
                report = Report(jobs[0].id, jobs[0].activation, Kind.YIELD)
                self._accept(jobs, report, tell_its_node=True)
                for job in running:
                    job.activation += 1  # The old worker's reports are refused from here on.
        return others

    def _note_forced(self, job: Job, command: Command) -> None:
        """A forced retry also overrides an earlier cancel, to which the worker has not yielded."""
        job.cancelling = int(command.verb == "cancel")
        if not job.cancelling:
            run = job.worker, job.started_at, self._journal.now
            attempt = Attempt(job.id, job.activation, job.attempt, "lost", *run, TAKEN_BACK, None)
            self._journal.changes.attempts.append(attempt)
        self.settlement.commands[job.id] = CommandResult(True, job)

    def apply_commands(self, commands: Mapping[int, Command], existing: Container[int]) -> None:
        results = self.settlement.commands
        for job_id, command in commands.items():
            job = self._held.jobs.get(job_id)
            if job is None:
                if job_id not in existing:
                    results[job_id] = CommandResult(False, None)
                continue
            jobs = self._with_its_batch(job_id, job) if command.verb == "fail" else [job]
            if jobs is None:
                continue
            if applied := len(jobs) > 1:  # Its jobs run singly, which shows the one at fault.
                self._accept(jobs, Report(job_id, job.activation, Kind.LOSE), tell_its_node=True)
            else:
                applied = apply_command(self._journal, job, command, self._held.catalog)
            results[job_id] = CommandResult(applied, job)
            if applied and job.state in ("active", "scheduled"):
                self._journal.changes.hints.add(hints.watch(job.node) if job.node else hints.NEW)

    def _with_its_batch(self, job_id: int, job: Job | None) -> list[Job] | None:
        """The jobs that end together with this one, or None if not all of them are locked."""
        if job and not job.runs_with(job_id):
            return [job]
        if (first := self._firsts.get(job_id)) is None:
            return None if job else []
        held, ids = self._held, [other.id for other in first.others or ()]
        if job and job.activation != first.activation:  # The list was read for another batch.
            return None
        if any(each not in held.jobs and each not in held.gone for each in ids):
            return None
        return [j for j in (job, *map(held.jobs.get, ids)) if j and j.runs_with(job_id)]

    def _accept(self, jobs: list[Job], report: Report, *, tell_its_node: bool) -> None:
        journal, catalog, job = self._journal, self._held.catalog, jobs[0]
        node, was_active = job.node, job.state == "active"
        if job.batch is not None:
            ends = batches.apply_report(journal, jobs, report, catalog, self._rng)
        else:
            attempts.apply_report(journal, job, report, catalog, self._rng)
            ends = [AttemptEnd(job, report.kind, job.state)] if job.node is None else []
        if ends:
            self.settlement.attempt_ends += ends
            if was_active and job.batch in (None, job.id):
                self.settlement.deactivated[job.type] += 1
            if tell_its_node:
                journal.changes.hints.add(hints.watch(node))

    def _verdict(self, outcome: Outcome, job: Job | None, jobs: Sequence[Job]) -> Verdict:
        if job is None:
            return Verdict(outcome)
        now, timeout_ms = (
            self._journal.now,
            self._held.catalog.rules(job.type, job.version).timeout_ms,
        )
        overdue = timeout_ms is not None and now >= (job.started_at or now) + timeout_ms
        stopping = job.state == "active" and (overdue or any(j.cancelling for j in (job, *jobs)))
        return Verdict(outcome, job.state, job.activation, stopping)


def apply_command(journal: Journal, job: Job, command: Command, catalog: Catalog) -> bool:
    """Carry out the command, or return False if it does not apply to the job as it is now."""
    if command.only_if and not command.only_if(job):
        return False
    match command.verb:
        case "cancel":
            return _cancel(journal, job)
        case "retry":
            return _retry(journal, job)
        case "resume":
            return _resume(journal, job)
        case "set_retries":
            return _set_retries(journal, job, command.retries)
        case "touch":
            journal.amend(job)
            return True
        case "fail":
            return _give_up(journal, job, command.reason, catalog)
        case "revise":
            assert command.revision
            return _revise(journal, job, command.revision)


def _revise(journal: Journal, job: Job, revision: Revision) -> bool:
    if job.state not in IN_LINE or job.turn != revision.turn:
        return False
    if not revision.rejoins:
        job.sort_rank, job.own_rank, job.tenant = revision.sort_rank, None, revision.tenant
        journal.rerank(job)
    elif allows(job.state, "step out"):
        journal.step_out(job)
    else:  # It keeps its place until it is to run again.
        job.waits_for = "admission"
        journal.amend(job)
    return True


def _give_up(journal: Journal, job: Job, reason: str, catalog: Catalog) -> bool:
    """This writes no attempt, since that may be the very write that the database refuses."""
    if not allows(job.state, "give up"):
        return False
    job.type = job.type or type_of_invalid(job.envelope or b"")
    job.error, job.expires_at = storable(reason, MAX_ERROR_CHARS), None
    job.activation += job.state == "active"  # Its worker's report is refused from here on.
    holds = catalog.rules(job.type, job.version).on_failure == "hold" and not job.missing
    journal.move(job, "hold" if holds and allows(job.state, "hold") else "give up")
    return True


def _wake(journal: Journal, job: Job, catalog: Catalog) -> None:
    """Act on the due timer of a job that no worker has, and that is not due for admission."""
    expired = job.expires_at is not None and job.expires_at <= journal.now
    event: Event = "expire" if expired else "wake"
    if expired and job.started_at is not None and job.state in ("waiting", "ready", "retrying"):
        # One that cannot be held yet gets its timer again with its last lock.
        if not giving_up.give_up(journal, job, catalog.rules(job.type, job.version), job.error):
            _drop_timer(journal, job)
        return
    if not allows(job.state, event):  # Somebody has edited its state by hand, and left the timer.
        _drop_timer(journal, job)
        return
    if expired:
        job.error = EXPIRED
    journal.move(job, event)


def _drop_timer(journal: Journal, job: Job) -> None:
    job.wake_at = job.timer = None
    journal.amend(job)


def _cancel(journal: Journal, job: Job) -> bool:
    if not allows(job.state, "cancel"):
        return False
    if job.state == "active":
        job.cancelling = 1
        journal.amend(job)
    else:
        job.type = job.type or type_of_invalid(job.envelope or b"")  # A new job has no type yet.
        job.error = CANCELLED
        journal.move(job, "cancel")
    return True


def _retry(journal: Journal, job: Job) -> bool:
    if not allows(job.state, "retry") or job.node is not None:  # Its batch is not settled yet.
        return False
    if job.state != "retrying":
        job.attempt, job.lost, job.max_attempts, job.expires_at = 0, 0, None, None
        job.batch_limit = None
    job.missing = LEFT if job.state in FINAL else job.missing
    # A job that has ended has no place, so it goes through admission again, as a due job does.
    journal.move(job, "retry", wake_at=journal.now if job.state in FINAL else None)
    return True


def _resume(journal: Journal, job: Job) -> bool:
    if job.state != "waiting" or job.missing:
        return False
    journal.move(job, "wake")
    return True


def _set_retries(journal: Journal, job: Job, retries: int) -> bool:
    if job.state in ("failed", "held"):
        _retry(journal, job)
    elif job.state not in IN_LINE and job.state != "scheduled":
        return False
    # The attempt that is running counts as one of them.
    job.max_attempts = min(job.attempt + retries - (job.state == "active"), MAX_INT32)
    journal.amend(job)
    return True
