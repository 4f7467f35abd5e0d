"""What the queue should do, written from the promises alone: a list, searched by brute force."""

from dataclasses import dataclass

from tests.simulation.timetable import Timetable

IN_LINE = ("waiting", "ready", "active", "retrying", "held")
ENDED = ("completed", "failed", "cancelled", "duplicate")
MAX_ATTEMPTS, TENANT_CAP, MAX_SIZE = 2, 2, 4
# "go on" inherits priorities, "hold" keeps its place when it fails, "fair" has tenants, and
# "batch" runs in batches.
CAPACITY = {"go on": 2, "hold": 2, "fair": 3, "batch": 2}
# "fair" has unlimited attempts and no failure job. "go on" has strict dedupe keys, and alone never
# gives up.
GIVE_UP_S, MAX_DEBOUNCE_S = 6500, 9000
BACKOFF_S = 1000  # Every wait is about this long, and ends within one step of the clock.


@dataclass(eq=False)
class Job:
    id: int
    type: str
    tenant: str
    objects: frozenset
    priority: int
    dedupe_key: str | None
    arrives_at: int
    due_at: int
    state: str = "new"
    attempt: int = 0
    cancelling: bool = False
    limit: int = MAX_SIZE  # A batch with this job is no larger.
    joined: bool = False  # It runs behind other jobs of its batch.
    runs_with: list | None = None  # These jobs, itself among them, were last started together.
    payload: tuple = ()
    debounce_key: str | None = None
    has_started: bool = False
    gives_up_at: int | None = None  # This is set at its first start, and anew after a retry.
    starts: int = 0
    progress: int | None = None


class Model:
    def __init__(self):
        self.now = 0
        self.jobs: list[Job] = []
        self._line: list[Job] = []  # one line for all objects, in order of arrival
        self._reports = []
        self._members = set()  # These run in a batch, and take no slot of their own.
        self._keys = {}
        self._overtaken = {}  # This has, for a tenant and priority, who has started while it could.
        self._runs = {}  # This has, for a type and debounce key, the last job and its latest time.
        self.failure_jobs = []  # These are the ids that their payloads have.
        self.timetable = Timetable()
        self.seen = set()

    def enqueue(self, job_id, job_type, tenant, objects, priority, key, delay):
        """A key in capitals is a debounce key."""
        payload, debounce_key = (tenant, objects), key if key and key.isupper() else None
        tenant, due_at = tenant if job_type == "fair" else "", self.now + delay
        key = None if debounce_key else key
        self.jobs.append(Job(job_id, job_type, tenant, objects, priority, key, self.now, due_at))
        self.jobs[-1].payload, self.jobs[-1].debounce_key = payload, debounce_key

    def report(self, jobs, word):
        self._reports.append((jobs, word))

    def say(self, job, start, progress):
        """The worker of the job's start with this number says how far it has got."""
        self.seen.add("progress" if start == job.starts else "progress of an earlier start")
        job.progress = progress if start == job.starts else job.progress

    def tick(self):
        """The time in ms of each tick that gets a job, by its schedule's type and key."""
        ticks, unfinished = {}, {job.id for job in self.jobs if job.state not in ENDED}
        for name, entry in self.timetable.items():
            tick, situation = entry.look(self.now * 1000, busy=entry.last_job_id in unfinished)
            ticks |= {name: tick} if tick else {}
            self.seen.add(situation)
        return ticks

    def cancel(self, job):
        if job.state in ENDED:
            return False
        if job.state == "active":
            job.cancelling = True
        else:
            job.state = "cancelled"
        self._move_up()
        return True

    def retry(self, job):
        if job.state in ("failed", "cancelled", "held"):
            job.gives_up_at = None
        if job.state in ("failed", "cancelled"):
            job.state, job.attempt, job.arrives_at, job.due_at = "scheduled", 0, self.now, self.now
            job.limit = MAX_SIZE
        elif job.state in ("held", "retrying"):
            job.state, job.attempt = "ready", job.attempt if job.state == "retrying" else 0
        else:
            return False
        return True

    def force(self, verb, job):
        """Take an active job back with its batch. A report that is on its way no longer counts."""
        jobs = job.runs_with
        self.seen |= {f"forced {verb}", f"forced {'a batch' if jobs[1:] else 'one job'}"}
        self.seen |= {"forced before a report" for each, _ in self._reports if each == jobs}
        self._reports = [report for report in self._reports if report[0] != jobs]
        job.cancelling = verb == "cancel"
        self._settle_together(jobs, "yield")
        for each in jobs:
            each.starts, each.progress = each.starts + 1, None
        self._move_up()

    def round(self):
        """Do everything but start jobs."""
        for job in self.jobs:
            if job.state == "retrying" and job.due_at <= self.now:
                job.state = "ready"
        while self._reports:
            self._settle_together(*self._reports.pop())
        for job in self.jobs:
            if job.state in ("waiting", "ready", "retrying") and self._is_too_late(job, 0):
                self._fail(job, "gave up while it waited")
        arrived = [j for j in self.jobs if j.state in ("new", "scheduled")]
        for job in sorted(arrived, key=lambda job: (job.arrives_at, job.state == "new", job.id)):
            if job.state == "new" and job.debounce_key:
                self._debounce(job)
            first = job.dedupe_key and self._keys.setdefault((job.type, job.dedupe_key), job)
            if first and job.type == "go on" and first.payload != job.payload:
                self._fail(job, "another payload")
            elif job.state == "duplicate" or (first and first is not job):
                job.state = "duplicate"
            elif job.due_at > self.now:
                job.state, job.arrives_at = "scheduled", job.due_at
            else:
                job.state = "waiting"
                self._line.append(job)
        self._move_up()

    def may_start(self, job_type):
        """The jobs that may be the next of their type, by id. Only tenants leave a choice."""
        firsts = self._firsts(job_type)
        top = max((priority for _, priority in firsts), default=0)
        rivals = [key for key in firsts if key[1] == top]
        overtakers = set().union(*(self._overtaken.get(key, ()) for key in rivals if key[0]))
        return {firsts[key].id: firsts[key] for key in rivals if key[0] not in overtakers}

    def start(self, job):
        priority = self._priority(job)
        if job.tenant:
            firsts = self._firsts(job.type)
            rivals = [key for key in firsts if key[1] == priority and key[0] != job.tenant]
            others = {k: v for k, v in self._overtaken.items() if k[1] != priority and k in firsts}
            overtaken = {key: {job.tenant, *self._overtaken.get(key, ())} for key in rivals}
            self._overtaken = others | overtaken
            self.seen |= {"tenants took turns"} if rivals else set()
        self.seen |= {"inherited"} if priority != job.priority else set()
        self._begin_attempt(job, [job])

    def start_batch(self, first, jobs):
        """Any batch will do that has the first ready job, keeps the rules and could not grow."""
        assert first in jobs and self._may_run_together(jobs)
        assert jobs == [job for job in self._line if job in jobs]
        others = [job for job in self._line if job not in jobs]
        assert not any(self._may_run_together([*jobs, other]) for other in others)
        for job in jobs:
            job.joined = job is not first and job.state == "waiting"
            self._begin_attempt(job, jobs)
            self.seen |= {"joined a batch"} if job.joined else set()
        self._members |= set(jobs[1:])

    def _begin_attempt(self, job, together):
        job.runs_with = together
        job.state, job.attempt, job.has_started = "active", job.attempt + 1, True
        self.seen |= {"a start cleared progress"} if job.progress else set()
        job.starts, job.progress = job.starts + 1, None
        if job.type != "go on":
            job.gives_up_at = job.gives_up_at or self.now + GIVE_UP_S

    def _is_too_late(self, job, wait):
        return job.gives_up_at is not None and self.now + wait >= job.gives_up_at

    def _fail(self, job, situation="failed"):
        job.state = "held" if job.type == "hold" else "failed"
        self.failure_jobs += [] if job.type == "fair" else [job.id]
        self.seen.add(situation)

    def _debounce(self, job):
        earlier, due_by = self._runs.get((job.type, job.debounce_key), (None, 0))
        is_pending = earlier and not earlier.has_started and earlier.state not in ENDED
        if is_pending and job.arrives_at < due_by:
            self.seen.add(f"replaced while {earlier.state}")
            self.seen |= {"due at max_debounce"} if job.due_at > due_by else set()
            earlier.state, job.due_at = "duplicate", min(job.due_at, due_by)
        else:
            self.seen |= {"too late to replace"} if is_pending else set()
            due_by = job.arrives_at + MAX_DEBOUNCE_S
        self._runs[job.type, job.debounce_key] = job, due_by

    def _may_run_together(self, jobs):
        return all(
            job.type == "batch"
            and job.state in ("ready", "waiting")
            and len(jobs) <= (1 if job.attempt else job.limit)
            and all(
                j in jobs for j in self._line[: self._line.index(job)] if j.objects & job.objects
            )
            for job in jobs
        )

    def _firsts(self, job_type):
        """The first ready job of each tenant and priority, as far as there is room for it."""
        running = (job for job in self.jobs if job.state == "active" and job not in self._members)
        active = [job.tenant for job in running if job.type == job_type]
        firsts = {}
        for job in self._line if len(active) < CAPACITY[job_type] else ():
            if job.state == "ready" and job.type == job_type:
                if job.tenant and active.count(job.tenant) == TENANT_CAP:
                    self.seen.add("a tenant at its cap")
                else:
                    firsts.setdefault((job.tenant, self._priority(job)), job)
        return firsts

    def _priority(self, job):
        behind = [j for j in self._line if job.type == "go on" and job.objects & j.objects]
        return max(j.priority for j in (job, *behind))

    def _settle_together(self, jobs, word):
        """In a batch, "give up" is the word of its second job alone."""
        self._members -= set(jobs)
        if len(jobs) > 1 and word == "fail" and any(job.cancelling for job in jobs):
            word = "yield"  # The worker was asked to stop, so no job is to blame.
        for job in jobs:
            if len(jobs) > 1 and word == "fail":
                job.limit = (len(jobs) + 1) // 2
                self.seen.add("halved")
                self._settle(job, "later")
            else:
                self._settle(
                    job, "complete" if word == "give up" and job is not jobs[:2][-1] else word
                )
            if job.joined and job.state in ("ready", "retrying"):
                job.state = "waiting"

    def _settle(self, job, word):
        if word == "complete":
            job.state = "completed"
        elif job.cancelling:
            job.state = "cancelled"
        elif word != "give up" and self._is_too_late(job, 0 if word == "yield" else BACKOFF_S):
            self._fail(job, "gave up")
        elif word in ("yield", "later"):
            job.state, job.attempt = "ready" if word == "yield" else "retrying", job.attempt - 1
        elif word == "give up" or (job.attempt == MAX_ATTEMPTS and job.type != "fair"):
            self._fail(job)
        else:
            job.state = "retrying"
        job.cancelling, job.due_at = False, self.now + 1

    def _move_up(self):
        self._line = [job for job in self._line if job.state in IN_LINE]
        for n, job in enumerate(self._line):
            if job.state == "waiting" and not any(job.objects & j.objects for j in self._line[:n]):
                job.state = "ready"
