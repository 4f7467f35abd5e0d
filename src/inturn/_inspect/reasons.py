"""Why a job that waits for no other job is where it is."""

from operator import countOf
from typing import NamedTuple

from inturn._core.batching import limit_of
from inturn._core.catalog import NO_LIMITS
from inturn._core.dependencies import UNSEEN_MS
from inturn._core.job import FINAL, Job
from inturn._core.rates import ceil_ms
from inturn._core.releases import unknown_names
from inturn._core.round.facts import TypeUsage
from inturn._core.templates import digest
from inturn._core.transitions import REPLACED
from inturn._core.words import command, counted, quoted, span, type_command
from inturn._inspect.dependencies import holdup_of, is_awaiting
from inturn._inspect.progress import describe, progress_in
from inturn._inspect.slots import all_busy
from inturn._inspect.view import View

OVERDUE_MS = 5000
START_WORKER = "inturn worker MODULE:APP"
# The reasons that last until somebody acts, the most telling first.
STUCK = (
    *("held", "paused_object", "paused_type", "parked"),
    *("no_node", "unknown_setting", "no_worker", "no_worker_for_version"),
)


class Reason(NamedTuple):
    code: str
    text: str  # This continues a sentence that begins with "Job 7 ".
    fix: str | None = None


def reason_of(view: View, job: Job) -> Reason:
    if job.state in FINAL:
        return _ended(view, job)
    match job.state:
        case "new" if not view.nodes:
            return _no_node("is new")
        case "new":
            return _late(view, "its place in line", job.created_at) or Reason(
                "admitting", "is new, and about to join its lines."
            )
        case "parked":
            why = job.error or f"Nobody has declared the type {job.type}."
            return _undeclared(view, job, f"is parked. {why}")
        case "held":
            tried = f"failed {counted(job.attempt, 'time')} ({job.error})"
            tried = tried if job.attempt else f"failed ({job.error})"
            return Reason("held", f"{tried} and is held.", command("retry", job.id))
        case "active":
            return _active(view, job)
        case "scheduled" if is_awaiting(job):
            return _awaiting(view, job)
    return why_paused(view, job) or (_ready if job.state == "ready" else _waiting_for_time)(
        view, job
    )


def _ended(view: View, job: Job) -> Reason:
    if job.node is not None and job.objects:
        if not view.nodes:
            return _no_node(f"has {job.state} and still holds its locks")
        return Reason("releasing", f"has {job.state}, and its locks are about to be released.")
    if job.state in ("failed", "cancelled"):
        return Reason("ended", f"is {job.state} ({job.error}).", command("retry", job.id))
    if job.error == REPLACED and (last := view.reader.standing(job.id)):
        text = f"was replaced, and has the outcome of job {last.duplicate_of}, which is "
        fix = None if last.decided else command("why", last.duplicate_of)
        return Reason("ended", f"{text}{last.outcome}.", fix)
    what = "completed" if job.state == "completed" else "a duplicate of an earlier job"
    return Reason("ended", f"is {what}.")


def _awaiting(view: View, job: Job) -> Reason:
    holdup = holdup_of(view, job)
    if holdup and holdup.why == "unended":
        return Reason("depends", f"depends on job {holdup.job.id}.", command("why", holdup.job.id))
    if holdup and holdup.why == "unseen":
        left = span(job.changed_at + UNSEEN_MS - view.now)
        text = f"depends on job {holdup.job.id}, which does not exist. It fails in {left}, unless"
        return Reason("unseen_dependency", f"{text} that job is committed by then.")
    if not view.nodes:
        return _no_node("waits for no other job any longer")
    return Reason("admitting", "waits for no other job any longer, and is about to join its lines.")


def _undeclared(view: View, job: Job, text: str) -> Reason:
    how, fix = how_to_declare(view, job.type, job.version)
    return Reason("parked", f"{text} {how}", fix)


def how_to_declare(view: View, job_type: str, version: int = 1) -> tuple[str, str]:
    """A sentence and a command. Declaring a Python worker's type by hand could stop its start."""
    # A remote worker is not listed between two polls, so servers alone are taken to mean one.
    only_servers = view.nodes and all(s.remote for node in view.nodes for s in node.streams)
    if not (only_servers or any(stream.remote for stream in view.streams_of(job_type))):
        how = "A Python worker declares its types when it starts, and others need `inturn declare`."
        return how, START_WORKER
    versioned = ("--version", version) if version != 1 else ()
    how = "Give `inturn declare` an --object for each object that a job touches."
    # Pasted as it is, this template is refused, where a plain word would be declared as an object.
    return how, type_command("declare", job_type, *versioned, "--object", "NAME:{...}")


def _no_node(what: str) -> Reason:
    return Reason("no_node", f"{what}, but no node is running.", START_WORKER)


def _late(view: View, what: str, due_at: int) -> Reason | None:
    if view.now - due_at < OVERDUE_MS:
        return None
    text = f"is {span(view.now - due_at)} overdue for {what}: the nodes are behind or blocked."
    return Reason("overdue", text, command("doctor"))


def why_paused(view: View, job: Job) -> Reason | None:
    catalog = view.catalog
    if job.state == "scheduled":
        return None
    if job.type in catalog.paused_types:
        text = f"cannot start, because the type {job.type} is paused."
        return Reason("paused_type", text, type_command("resume", job.type))
    for name in job.object_names() if catalog.paused_objects else ():
        if digest(name) in catalog.paused_objects:
            text = f"cannot start, because the object {name} is paused."
            return Reason("paused_object", text, command("resume", "--object", name))
    return None


def _active(view: View, job: Job) -> Reason:
    ran_ms = view.now - (job.started_at or view.now)
    running = f"has been running on {job.worker} for {span(ran_ms)}"
    if job.batch is not None:
        first = "it" if job.batch == job.id else f"job {job.batch}"
        running += f", in the batch that begins with {first}"
    if progress := progress_in(view.reader, job):
        running += f", and has done {describe(progress, quote=True)}"
    leader = view.job(job.batch) if job.batch and job.batch != job.id else None
    if (deadline := (leader or job).wake_at) is None:  # A batch has the lease of its first job.
        lost = all(node.id != str(job.node) for node in view.nodes)
    else:
        lost = deadline <= view.now
    if lost and not view.nodes:
        return _no_node(f"has lost its worker {job.worker} and must be taken back")
    if lost:
        return Reason("worker_lost", f"has lost its worker {job.worker}, and will be taken back.")
    if job.cancelling:
        return Reason("stopping", f"{running}. It was cancelled, but its handler has not ended.")
    timeout_ms = view.catalog.rules(job.type, job.version).timeout_ms
    if timeout_ms is not None and ran_ms > timeout_ms:
        text = f"{running}, past its timeout of {span(timeout_ms)}. Its handler has not ended."
        return Reason("overdue", text)
    return Reason("running", f"{running}.")


def _waiting_for_time(view: View, job: Job) -> Reason:
    """Explain a job that is scheduled, backing off or throttled."""
    due_at = job.wake_at or view.now
    if due_at <= view.now and not view.nodes:
        return _no_node("is due")
    if late := _late(view, "its start", due_at):
        return late
    left = span(due_at - view.now)
    if job.state == "scheduled":
        verb = "expires before it is due," if job.timer == "expiry" else "is due"
        return Reason("not_due", f"is scheduled, and {verb} in {left}.")
    if job.state == "retrying":
        failed = job.error and job.attempt
        why = f"failed {counted(job.attempt, 'time')} ({job.error})" if failed else "asked to wait"
        if job.error and job.batch_limit and not job.attempt:  # Its batch has failed.
            why = f"backs off ({job.error})"
        text = f"{why} and runs again in {left}."
        if job.expires_at is not None:
            text += f" It gives up in {span(job.expires_at - view.now)}."
        return Reason("backing_off", text, command("retry", job.id))
    if job.waits_for == "pause":
        return Reason("starting", "waited for an object that has been resumed, and is about to go.")
    rate = view.catalog.limits.get(job.type, NO_LIMITS).object_rate
    limit = f"the limit of {rate.text} for each object" if rate else "a limit that has been lifted"
    return Reason("object_rate", f"is throttled by {limit}, and may start in {left}.")


def _ready(view: View, job: Job) -> Reason:
    if not view.nodes:
        return _no_node("is ready")
    if job.type not in view.catalog.declared:
        text = f"has its turn, but nobody has declared the type {job.type}."
        return _undeclared(view, job, text)
    streams, catalog = view.streams_of(job.type), view.catalog
    if catalog.leaves_to_others(job.type, job.version):
        streams = [s for node in view.later_nodes for s in node.streams if job.type in s.types]
        if not streams:
            stored = catalog.rules(job.type, job.version), catalog.limits.get(job.type)
            names = ", ".join(unknown_names(*stored))
            text = f"is ready, but {job.type} needs a worker of a later release, for: {names}."
            return Reason("unknown_setting", text, START_WORKER)
    if not streams:
        return Reason("no_worker", f"is ready, but no worker takes {job.type}.", START_WORKER)
    takers = [s for s in streams if job.version in (s.types[job.type] or [job.version])]
    if not takers:
        taken = ", ".join(map(str, sorted({v for s in streams for v in s.types[job.type] or ()})))
        text = f"is ready, but no worker takes version {job.version} of {job.type}, only {taken}."
        return Reason("no_worker_for_version", text, START_WORKER)
    limits = view.catalog.limits.get(job.type, NO_LIMITS)
    usage = view.reader.type_usage(job.type) if limits.shared else TypeUsage(0, 0)
    cap = limits.tenant_max_active
    if cap and countOf(usage.tenants.values(), job.tenant) >= cap:
        name = view.tenant_of(job)
        tenant = "its tenant" if name is None else f"its tenant {quoted(name)}"
        limit = f"{counted(cap, 'active job')} of {job.type}"
        return Reason("tenant_max_active", f"is ready, but {tenant} is at its cap of {limit}.")
    if limits.max_active and usage.active >= limits.max_active:
        limit = counted(limits.max_active, "active job")
        return Reason("max_active", f"is ready, but {job.type} is at its limit of {limit}.")
    if limits.rate and (due := ceil_ms(usage.next_start_us)) > view.now:
        limit = f"{limits.rate.text}. The next job starts in {span(due - view.now)}"
        return Reason("rate", f"is ready, but {job.type} is limited to {limit}.")
    if all_busy(view, takers):
        text = f"is ready, but every worker of {job.type} is busy."
        return Reason("workers_busy", text, START_WORKER)
    rules = catalog.rules(job.type, job.version)
    if limit_of(job) != 1 and (left := job.changed_at + (rules.max_wait_ms or 0) - view.now) > 0:
        return Reason("filling", f"is ready, and waits up to {span(left)} for its batch to fill.")
    return Reason("starting", "is ready, and a worker has room for it.")
