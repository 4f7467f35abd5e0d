"""Checks every job but the transfers and the groups, by feature. Nothing here imports inturn."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

from chaos.bank import STATEMENTS
from tests.support.checker import Run
from tests.support.databases import query

TENANT_CAP = 2
GIVE_UP_S = 2
LONGEST_WAIT_S = 0.5  # This is between two attempts of a delivery.
_ROUNDING_MS = 2
_DEFAULT_ATTEMPTS = 5
_COLUMNS = "id, type, state, envelope, result, error, attempt, activation, worker"
_COLUMNS += ", created_at, started_at, changed_at, duplicate_of, max_attempts"


@dataclass
class Chore:
    id: int
    type: str
    state: str
    envelope: dict[str, Any]
    result: Any = None
    error: str | None = None
    attempt: int = 1
    activation: int = 1
    worker: str | None = None
    created_at: int = 0
    started_at: int | None = None
    changed_at: int = 0
    duplicate_of: int | None = None
    max_attempts: int | None = None  # It is set once a worker has named the retries.
    failures: dict[int, int] = field(default_factory=dict)  # each activation's start
    progress: dict[str, Any] | None = None  # It is that of the last activation.

    @property
    def payload(self) -> dict[str, Any]:
        return self.envelope["payload"]


@dataclass
class Chores:
    jobs: list[Chore]
    schedules_left: int = 0
    # The pid of each worker that lived to the end maps to its start, as pids are used again.
    survivors: Mapping[int, float] = field(default_factory=dict)

    @classmethod
    def read(cls, url: str, survivors: Mapping[int, float]) -> Self:
        others = "type NOT IN ('transfer', 'post', 'errand', 'callback')"
        jobs = {
            row[0]: Chore(*row[:3], json.loads(row[3]), json.loads(row[4] or "null"), *row[5:])
            for row in query(url, f"SELECT {_COLUMNS} FROM inturn_jobs WHERE {others} ORDER BY id")
        }
        failed = "SELECT job_id, activation, started_at FROM inturn_attempts"
        for job_id, activation, started_at in query(url, f"{failed} WHERE outcome = 'failed'"):
            if job_id in jobs:
                jobs[job_id].failures[activation] = started_at
        progress = "SELECT job_id, activation, progress FROM inturn_progress"
        for job_id, activation, text in query(url, progress):
            if jobs[job_id].activation == activation:
                jobs[job_id].progress = json.loads(text)
        [(left,)] = query(url, "SELECT count(*) FROM inturn_keyed_schedules")
        return cls(list(jobs.values()), left, survivors)

    def of(self, *types: str) -> list[Chore]:
        return [job for job in self.jobs if job.type in types]

    def runs(self) -> Iterator[Run]:
        """These show the general checker that each job exists, and the order of those in lines."""
        for job in self.jobs:
            name = (job.payload | job.envelope.get("metadata", {})).get("reference")
            if job.type in ("export", "convert"):
                if job.result:
                    yield Run(name, job.result["start"], job.result["end"])
            elif name and job.type not in STATEMENTS:
                yield Run(name, 0, 0)

    def violations(self) -> list[str]:
        always = self.of("export", "convert", "undelivered", "ring", "silence")
        found = [f"unfinished: {_says(job)}" for job in always if job.state != "completed"]
        for check in (remote, tenants, progress, isolation, chains, debounce, dedupe, retries):
            found += (f"{check.__name__}: {fault}" for fault in check(self))
        return found + [f"schedules: {fault}" for fault in schedules(self)]

    def figures(self) -> dict[str, int]:
        """How often each check had something to look at."""

        def count(*types: str, where: Callable[[Chore], object] = bool) -> int:
            return sum(bool(where(job)) for job in self.of(*types))

        def ended(job_type: str, state: str) -> int:
            return count(job_type, where=lambda job: job.state == state)

        return {
            "jobs of capped tenants": count("export"),
            "jobs with progress": count("export", *STATEMENTS, where=lambda job: job.progress),
            "isolated jobs": count("convert"),
            "isolated jobs that crashed or hung": count("convert", where=lambda job: job.failures),
            "links of chains": count("step"),
            "jobs replaced by debounce": ended("index", "duplicate"),
            "jobs refused by strict dedupe": ended("charge", "failed"),
            "jobs that gave up": ended("deliver", "failed"),
            "ticks of run-time schedules": count("ring"),
        }


def remote(chores: Chores) -> Iterator[str]:
    """Remote workers only complete, wait or lose their leases, none of which uses an attempt.

    Camunda's workers wait by failing, and each such failure grants the job one more attempt.
    """
    for job in chores.of(*STATEMENTS):
        if job.result and job.result["reference"] != job.payload["reference"]:
            yield f"job {job.id} has the result of {job.result['reference']}"
        granted = (job.max_attempts or _DEFAULT_ATTEMPTS) - _DEFAULT_ATTEMPTS
        if job.result and not job.attempt - 1 == len(job.failures) == granted:
            yield f"job {job.id} used an attempt by waiting"


def tenants(chores: Chores) -> Iterator[str]:
    edges = sorted(
        (job.result[edge], change, job.payload["shop"], job.id)
        for job in chores.of("export")
        for edge, change in (("start", 1), ("end", -1))
        if job.result
    )
    active: Counter[int] = Counter()
    for _, change, shop, job_id in edges:
        active[shop] += change
        if change > 0 and active[shop] > TENANT_CAP:
            yield f"job {job_id} made {active[shop]} active jobs of shop {shop}"


def progress(chores: Chores) -> Iterator[str]:
    """The note is the token of the activation that wrote it. Only a death may lose the last one."""
    for job in chores.of("export", *STATEMENTS):
        if job.progress and int(job.progress["note"].rpartition("-")[2]) != job.activation:
            yield f"job {job.id} shows that of another activation"
        if job.type != "export" or not job.result or (job.progress or {}).get("done") == 2:
            continue
        if job.result["start"] >= chores.survivors.get(job.result["pid"], math.inf):
            yield f"job {job.id} shows {job.progress}, although its worker lived on"


def isolation(chores: Chores) -> Iterator[str]:
    for job in (job for job in chores.of("convert") if job.result):
        if job.worker.endswith(f":{job.result['pid']}"):
            yield f"job {job.id} ran in its worker's own process"
        if job.payload["ending"] != "returns" and not job.failures:
            yield f"job {job.id} {job.payload['ending']}, but has no failed attempt"
        if job.failures.keys() & job.result["alive"]:
            yield f"job {job.id} ran again while the child of a failed attempt was alive"


def chains(chores: Chores) -> Iterator[str]:
    steps = {job.id: job for job in chores.of("step")}
    for job in steps.values():
        ids = job.envelope.get("depends_on") or []
        before = [steps[each] for each in (ids if isinstance(ids, list) else [ids])]
        expected = "failed" if job.payload["fails"] else "completed"
        if any(each.state != "completed" for each in before):
            expected = "cancelled"
        if job.state != expected:
            yield f"{_says(job)}, but should be {expected}"
        elif job.result and any(job.result["start"] < each.result["end"] for each in before):
            yield f"job {job.id} started before the job that it depends on had ended"


def debounce(chores: Chores) -> Iterator[str]:
    """No change is missed: each job leads to a run with its key that began after it was made."""
    edits = {job.id: job for job in chores.of("index")}
    for job in edits.values():
        last = job
        for _ in edits:
            if last.state != "duplicate" or last.duplicate_of not in edits:
                break
            last = edits[last.duplicate_of]
        if job.state == "duplicate" and job.activation:
            yield f"job {job.id} was replaced after it had started"
        if (
            last.state != "completed"
            or last.envelope["debounce_key"] != job.envelope["debounce_key"]
        ):
            yield f"job {job.id} leads to no run with its key: {_says(last)}"
        elif last.result["start"] < job.payload["enqueued_at"]:
            yield f"job {job.id} was replaced by job {last.id}, which had run before"


def dedupe(chores: Chores) -> Iterator[str]:
    for key, jobs in _grouped(chores.of("charge"), lambda job: job.envelope["dedupe_key"]).items():
        ran = [job for job in jobs if job.state == "completed"]
        if len(ran) != 1:
            yield f"{len(ran)} jobs with the key {key} ran"
            continue
        for job in jobs:
            expected = "duplicate" if job.payload == ran[0].payload else "failed"
            if job is not ran[0] and job.state != expected:
                yield f"{_says(job)}, but should be {expected}"


def retries(chores: Chores) -> Iterator[str]:
    notices = Counter(job.payload["id"] for job in chores.of("undelivered"))
    for job in chores.of("deliver"):
        if (count := notices.pop(job.id, 0)) != (job.state == "failed"):
            yield f"{_says(job)}, and has {count} failure jobs"
        starts = [*job.failures.values(), *[job.started_at] * (job.state == "completed")]
        if starts and max(starts) - min(starts) > GIVE_UP_S * 1000:
            yield f"job {job.id} started again after its time to give up"
        if job.state == "completed":
            if len(job.failures) != job.payload["failures"] or job.attempt != len(starts):
                yield f"job {job.id} completed at attempt {job.attempt}, after {job.failures}"
        elif job.state != "failed" or not job.error.startswith("Gave up"):
            yield f"{_says(job)}, although its attempts are unlimited"
        elif job.changed_at - job.created_at < (GIVE_UP_S - LONGEST_WAIT_S) * 1000:
            yield f"job {job.id} gave up too early"
    yield from (f"a failure job names job {job_id}, which is no delivery" for job_id in notices)


def schedules(chores: Chores) -> Iterator[str]:
    """Each schedule was made together with a job that removes it, once it has ticked."""
    ticks = _grouped(chores.of("ring"), lambda job: job.payload["alarm"])
    for removal in chores.of("silence"):
        own = ticks.pop(name := removal.payload["reference"], [])
        if not own:
            yield f"{name} never ticked"
        for earlier, job in pairwise(own):
            if job.envelope["time"] <= earlier.envelope["time"]:
                yield f"job {job.id} repeats a tick of {name}"
            if job.result and earlier.result and job.result["start"] < earlier.result["end"]:
                yield f"job {job.id} ran before the last tick of {name} had ended"
        if own and removal.result and own[-1].created_at > removal.result + _ROUNDING_MS:
            yield f"{name} ticked after it was removed"
    yield from (f"{name} ticked, but was never committed" for name in ticks)
    if chores.schedules_left:
        yield f"{chores.schedules_left} are left"


def _grouped(jobs: list[Chore], key: Callable[[Chore], str]) -> dict[str, list[Chore]]:
    groups = defaultdict(list)
    for job in jobs:
        groups[key(job)].append(job)
    return groups


def _says(job: Chore) -> str:
    return f"{job.type} job {job.id} is {job.state}" + (f" ({job.error})" if job.error else "")
