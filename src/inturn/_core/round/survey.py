"""Works out everything that a round must lock, so that it can lock it all in one pass."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain

import msgspec
from msgspec.structs import replace

from inturn._core.backlog import ReadyPlan
from inturn._core.budget import Budget, count_fitting
from inturn._core.catalog import Catalog
from inturn._core.dispatch import ended_by
from inturn._core.job import Job
from inturn._core.reports import Kind, Report
from inturn._core.round.arrivals import Examined
from inturn._core.round.facts import (
    Agenda,
    Completion,
    Needs,
    Opening,
    Request,
)


class Survey(msgspec.Struct, frozen=True):
    agenda: Agenda
    needs: Needs
    existing: set[int]  # These reported, commanded and due jobs were there when they were read.
    timers: Sequence[int]  # These jobs have a due timer, and are not about to be admitted.
    batches: Mapping[int, Job] = {}  # These are the first jobs of batches, with their `others`.
    read: Mapping[int, Job] = {}  # These were read, with their objects, before they were locked.


def draw_up_agenda(request: Request, abandoned: Sequence[Report]) -> Agenda:
    """Sort the request's reports, and those that take back abandoned jobs."""
    budget = request.budget
    abandoned = [r for r in abandoned if r.id not in budget.set_aside]
    abandoned = abandoned[: budget.reports + budget.timers]
    request.tally.take("reports", [*request.reports, *abandoned])
    completions, reports = _split_off_completions(request, [*request.reports, *abandoned])
    pushed = request.pushed
    known = {r.id: pushed[key][0] for r in reports if (key := (r.id, r.activation)) in pushed}
    unknown = {report.id for report in reports if report.id not in known}.union(request.commands)
    watched = list(pushed.keys() - ended_by(request.reports)) if request.watch else []
    members = {job.id: key for key in watched for job in pushed[key][0].others or ()}
    return Agenda(completions, reports, known, unknown, watched, members)


def in_order_of_commands(request: Request, opening: Opening) -> Opening:
    """The budget may have room for only some, and a cancel must take the back of a line first."""
    places = {job_id: place for place, job_id in enumerate(request.commands)}
    return replace(opening, jobs=sorted(opening.jobs, key=lambda job: places.get(job.id, -1)))


def firsts_of_forced(request: Request, opening: Opening) -> set[int]:
    """A job is taken back with its whole batch, which is found through the batch's first job."""
    commands = request.commands
    forced = (job for job in opening.jobs if job.id in commands and commands[job.id].force)
    return {job.batch for job in forced if job.batch and job.node is not None}


def with_firsts(
    agenda: Agenda, opening: Opening, ids: Set[int], firsts: Sequence[Job]
) -> tuple[Agenda, Opening]:
    """They come before the other jobs, so that the budget has room for at least one batch."""
    jobs = [*firsts, *(job for job in opening.jobs if job.id not in ids)]
    return replace(agenda, unknown={*agenda.unknown, *ids}), replace(opening, jobs=jobs)


def choose_jobs(
    request: Request, agenda: Agenda, opening: Opening, examined: Examined | None
) -> list[Job]:
    """The first of the jobs that were read, as many as may have their objects loaded."""
    budget, timers = request.budget, examined.timers if examined else []
    if budget.alone and agenda.reports:
        timers = []
    jobs = [*opening.jobs, *timers]
    # The envelope of a new job that a command ends is read, to learn its group.
    has_new = bool(request.commands) and any(job.state == "new" for job in jobs)
    count = count_fitting(jobs, budget, envelopes=has_new)
    if examined:
        taken = timers[: max(0, count - len(opening.jobs))]
        request.tally.take("timers", taken, overflowed=count < len(jobs))
    return jobs[:count]


def needing_members(jobs: Iterable[Job]) -> list[Job]:
    """The jobs that begin a batch, which can only be settled as a whole."""
    return [job for job in jobs if job.runs_with(job.id)]


def take_survey(
    request: Request,
    agenda: Agenda,
    opening: Opening,
    examined: Examined | None,
    chosen: Sequence[Job],
    plan: ReadyPlan,
) -> Survey:
    timers, most = examined.timers if examined else [], request.budget.objects
    lines: dict[int, int] = {}
    _note_lines(lines, (c.job for c in agenda.completions if c.job.objects), math.inf)
    # The jobs beyond the budget are not locked, so they are deferred like those that cannot be.
    read = {**agenda.known, **{job.id: job for job in chosen}}
    jobs = _note_lines(lines, _able_to_fail(read.values(), plan.catalog, request.budget), most)
    if examined and examined.pending:
        jobs |= _note_lines(lines, examined.pending.values(), math.inf)
    batches = {job.id: job for job in read.values() if job.others is not None and job.id in jobs}
    needs = Needs(
        objects=set(chain(lines, examined.digests if examined else ())),
        lines=lines,
        jobs=jobs,
        dedupe_keys=examined.keys if examined else (),
        ready=plan.plain,
    )
    existing = {*agenda.known, *(job.id for job in (*opening.jobs, *timers))}
    return Survey(agenda, needs, existing, [job.id for job in timers], batches, read)


def _split_off_completions(
    request: Request, reports: list[Report]
) -> tuple[list[Completion], list[Report]]:
    """Most reports just complete a job that this node pushed, which a store can do cheaply."""
    if len({report.id for report in reports}) < len(reports):
        return [], reports  # Some job has several reports, and their order matters.
    completions, others, places = list[Completion](), list[Report](), 0
    find, limited, complete = request.pushed.get, request.catalog.limits, Kind.COMPLETE
    for report in reports:
        delivery = find((report.id, report.activation))
        job = delivery[0] if delivery and report.kind is complete else None
        if job and job.type not in limited and job.others is None:
            places += len(job.digests()) if job.objects else 0
            if places <= request.budget.objects or not completions:
                # The node's own record of the job must not change unless the round commits.
                completions.append(Completion(report, replace(job)))
                continue
        others.append(report)
    return completions, others


def _able_to_fail(jobs: Iterable[Job], catalog: Catalog, budget: Budget) -> Iterable[Job]:
    """The first jobs, as far as the budget has room to copy their payloads into failure jobs."""
    if not catalog.with_failure_job:
        return jobs
    taken, left = list[Job](), budget.bytes
    for first in jobs:
        if first.type in catalog.with_failure_job:
            left -= sum(job.size for job in (first, *(first.others or ())))
            if taken and left < 0:
                break
        taken.append(first)
    return taken


def _note_lines(lines: dict[int, int], jobs: Iterable[Job], most: float) -> set[int]:
    """Add the jobs' objects, each with the earliest turn among them. Returns the jobs that fit."""
    noted, places = set[int](), 0
    for first in jobs:
        if places > most:
            break
        for job in (first, *first.others) if first.others else (first,):
            noted.add(job.id)
            digests = job.digests() if job.holds_place else []
            places += len(digests)
            for digest in digests:
                if lines.setdefault(digest, job.turn) > job.turn:
                    lines[digest] = job.turn
    return noted
