"""The queue at one moment."""

import heapq
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import TypeVar

import msgspec

from inturn._core.budget import FULL, count_fitting
from inturn._core.catalog import Catalog, tenant_key
from inturn._core.envelope import Envelope, parse_envelope, type_of_invalid
from inturn._core.errors import InvalidJob
from inturn._core.job import Job
from inturn._core.limits import RELEASE
from inturn._core.lines import Lock
from inturn._stores.contract import Reader, ReadOnlyStore
from inturn._stores.records import Mark, Shelf, StreamInfo

T = TypeVar("T")
NEW_JOBS = Shelf("new", "")
_BATCH = 1000
_ARRIVING = ("new", "parked", "scheduled")  # Admission has yet to work out the tenant for good.


class LiveNode(msgspec.Struct):
    id: str  # This is text, because JavaScript would round so large a number.
    name: str
    started_at: int
    expires_at: int
    streams: list[StreamInfo]
    release: int


class View:
    """Adds to a `Reader` what the views have in common, such as reading in batches."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.control = reader.control()
        self.now = self.control.now

    @cached_property
    def catalog(self) -> Catalog:
        return self.reader.catalog()

    @cached_property
    def nodes(self) -> list[LiveNode]:
        """The nodes whose lease has not run out, the oldest first."""
        nodes = [
            LiveNode(str(n.id), n.name, n.started_at, n.expires_at, n.info.streams, n.release)
            for n in self.reader.nodes()
            if n.expires_at > self.now
        ]
        return sorted(nodes, key=lambda node: (node.started_at, node.id))

    def streams_of(self, job_type: str) -> list[StreamInfo]:
        return [s for node in self.nodes for s in node.streams if job_type in s.types]

    @cached_property
    def later_nodes(self) -> list[LiveNode]:
        """Only these can know the settings that this release does not."""
        return [node for node in self.nodes if node.release > RELEASE]

    def jobs(self, ids: Iterable[int]) -> dict[int, Job]:
        found = {}
        for batch in chunks(ids, _BATCH):
            for job in self.reader.jobs(batch):
                job.created_at += self.control.clock_offset_ms
                found[job.id] = job
        return found

    def job(self, job_id: int) -> Job | None:
        return self.jobs([job_id]).get(job_id)

    def locks(self, digests: Iterable[int]) -> dict[int, Lock]:
        batches = map(self.reader.locks, chunks(digests, 10 * _BATCH))
        return {digest: lock for locks in batches for digest, lock in locks.items()}

    def envelope_of(self, job: Job) -> Envelope | None:
        """Return the envelope if it is valid, and give the job what admission has not yet."""
        self.reader.load_envelopes([job])
        try:
            envelope = parse_envelope(job.envelope or b"")
        except InvalidJob:
            job.type = job.type or type_of_invalid(job.envelope or b"")
            return None
        if _lacks_objects(job):
            job.type, job.version = envelope.format, envelope.version or 1
            rules = self.catalog.rules(job.type, job.version)
            job.sort_rank = -(rules.priority if envelope.priority is None else envelope.priority)
            with suppress(InvalidJob):
                job.objects = msgspec.json.encode(rules.objects_of(envelope)).decode()
        return envelope

    def loaded(self, ids: Iterable[int]) -> Iterator[list[Job]]:
        """Those of the jobs that exist, in order and with their envelopes, a few MiB at a time."""
        for batch in chunks(ids, _BATCH):
            found = self.reader.lean_jobs(batch)
            jobs = [found.pop(job_id) for job_id in batch if job_id in found]
            while some := jobs[: count_fitting(jobs, FULL)]:
                del jobs[: len(some)]
                self.reader.load_objects(some)
                self.reader.load_envelopes(some)
                for job in some:
                    job.created_at += self.control.clock_offset_ms
                yield some

    def payload_of(self, job: Job) -> bytes | None:
        """The payload's JSON text, if the envelope is valid."""
        self.reader.load_envelopes([job])
        try:
            return bytes(parse_envelope(job.envelope or b"").payload)
        except InvalidJob:
            return None

    def filled(self, job: Job) -> Job:
        """The job with its type and objects, even if it has not been admitted."""
        if _lacks_objects(job):
            self.envelope_of(job)
        return job

    def tenant_of(self, job: Job) -> str | None:
        """The name of the job's tenant, of which its row has only a digest.

        It is None without a tenant, and also if the type's template now gives another name.
        """
        is_settled = _has_its_tenant(job)
        name = None if is_settled and not job.tenant else self._tenant_by_template(job)
        return None if is_settled and tenant_key(name) != job.tenant else name

    def tenant_key_of(self, job: Job) -> int:
        """What the job has as its `tenant`, or would have if it were admitted now."""
        return job.tenant if _has_its_tenant(job) else tenant_key(self._tenant_by_template(job))

    def oldest(self, shelf: Shelf, limit: int) -> list[Job]:
        return list(self.jobs(m.id for m in self.reader.oldest([shelf], limit)[shelf]).values())

    def by_change(
        self, shelves: Collection[Shelf], size: int, after: Mark | None = None
    ) -> Iterator[Job]:
        """The jobs on these shelves, the last changed first. They are read `size` at a time."""
        walks = [self._walk(shelf, size, after) for shelf in shelves]
        for marks in chunks(heapq.merge(*walks, reverse=True), size):
            jobs = self.jobs(mark.id for mark in marks)
            yield from (jobs[mark.id] for mark in marks)

    def line(self, key: int, size: int, after_turn: int = 0) -> Iterator[Job]:
        """Yield the job that holds an object, and then the jobs that wait for it."""
        lock = self.locks([key]).get(key)
        holder = lock and self.job(lock.holder)
        if not holder:
            return
        if holder.turn > after_turn:
            yield holder
            after_turn = holder.turn
        while waiters := self.reader.line(key, after_turn, size):
            jobs = self.jobs(waiter.job_id for waiter in waiters)
            yield from (jobs[waiter.job_id] for waiter in waiters if waiter.job_id in jobs)
            after_turn = waiters[-1].turn

    def _tenant_by_template(self, job: Job) -> str | None:
        if not (envelope := self.envelope_of(job)):
            return None
        try:
            return self.catalog.rules(job.type, job.version).tenant_of(envelope)
        except InvalidJob:
            return None

    def _walk(self, shelf: Shelf, size: int, after: Mark | None) -> Iterator[Mark]:
        while True:
            marks = self.reader.newest(shelf, after, size)
            yield from marks
            if len(marks) < size:
                return
            after = marks[-1]


def _has_its_tenant(job: Job) -> bool:
    """A job that has ended without a turn may not have been admitted."""
    return job.state not in _ARRIVING and bool(job.turn or job.tenant)


def _lacks_objects(job: Job) -> bool:
    """Whether admission has not worked them out. The job may have ended before it could."""
    return not job.type or job.state == "parked" or not (job.turn or job.objects)


@contextmanager
def look(store: ReadOnlyStore) -> Iterator[View]:
    with store.snapshot() as reader:
        yield View(reader)


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk
