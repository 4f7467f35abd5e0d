"""Finds jobs that no worker takes, and that keep jobs which have workers from their objects.

That is what is left of a job type after it was renamed or deleted.
"""

from itertools import islice
from typing import NamedTuple

from inturn._core.templates import digest
from inturn._core.words import command, type_command
from inturn._stores.contract import Reader
from inturn._stores.records import Shelf

AFTER_MS = 30_000  # Workers are away for shorter times in every deploy.
_MOST_TYPES, _JOBS_OF_A_TYPE, _OBJECTS_OF_A_JOB, _WAITERS = 100, 3, 3, 20


class Stranded(NamedTuple):
    type: str
    text: str
    fix: str


def find_stranded(reader: Reader) -> list[Stranded]:
    """This looks at the oldest few ready jobs of each type, and reports one of them."""
    now = reader.control().now
    nodes = [node for node in reader.nodes() if node.expires_at > now]
    taken = {name for node in nodes for stream in node.info.streams for name in stream.types}
    if not taken:
        return []
    left = (name for name in reader.types_in("ready") if name and name not in taken)
    shelves = [Shelf("ready", name) for name in islice(left, _MOST_TYPES)]
    found = []
    for shelf, marks in reader.oldest(shelves, _JOBS_OF_A_TYPE).items():
        for mark in marks:
            if mark.changed_at <= now - AFTER_MS and (held := _blocked(reader, mark.id, taken)):
                if not _is_being_worked(reader, shelf.type, now):
                    found.append(_describe(reader, shelf.type, mark.id, *held))
                break
    return found


def _is_being_worked(reader: Reader, job_type: str, now: int) -> bool:
    """A worker that polls has no stream while it is busy, or between two polls."""
    if reader.newest(Shelf("active", job_type), None, 1):
        return True
    completed = reader.newest(Shelf("completed", job_type), None, 1)
    return any(mark.changed_at > now - AFTER_MS for mark in completed)


def _blocked(reader: Reader, job_id: int, taken: set[str]) -> tuple[str, str] | None:
    """One of the job's objects, and the type of a job that waits there and has a worker."""
    for job in reader.jobs([job_id]):
        locks = reader.locks(job.digests())
        names = (n for n in job.object_names() if (lock := locks.get(digest(n))) and lock.waiting)
        for name in islice(names, _OBJECTS_OF_A_JOB):
            ids = [waiter.job_id for waiter in reader.line(digest(name), job.turn, _WAITERS)]
            if types := taken.intersection(each.type for each in reader.lean_jobs(ids).values()):
                return name, min(types)
    return None


def _describe(reader: Reader, job_type: str, job_id: int, name: str, other: str) -> Stranded:
    text = (
        f"No worker takes {job_type}, and its job {job_id} holds {name}, for which {other} waits. "
        f"Start a worker for {job_type}, or else remove what is left of that type."
    )
    commands = [command("cancel", "--type", job_type)]
    if job_type in reader.schedules():
        commands.insert(0, command("schedules", "--remove", job_type))
    if reader.keyed_schedules((job_type, ""), 1, one_type=True, largest_job=0):
        commands.insert(0, type_command("unschedule", job_type, "--all"))
    return Stranded(job_type, text, " && ".join(commands))
