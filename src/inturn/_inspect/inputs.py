"""The outcomes of the jobs that a running job depends on, for a worker in another process."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw

from inturn._core.budget import FULL
from inturn._core.dependencies import group_key
from inturn._core.envelope import NULL
from inturn._core.errors import ConfigurationError, LeaseLost, job_not_found
from inturn._core.links import MemberRead
from inturn._inspect.view import look
from inturn._stores.contract import Reader, ReadOnlyStore

_CURSOR = re.compile(r"([0-9]{1,4})-([0-9]{1,18})")


class Input(msgspec.Struct):
    """One job that another depends on. A duplicate has the outcome of the job it stands for."""

    id: int
    group: str | None  # This is None if `depends_on` names the job by its id.
    state: str
    result: Raw
    error: str | None


class InputPage(msgspec.Struct):
    jobs: list[Input]
    next: str | None


def list_inputs(store: ReadOnlyStore, job_id: int, limit: int, after: str | None) -> InputPage:
    """They are in the order of `depends_on`, with a group's members by id."""
    if not (cursor := _CURSOR.fullmatch(after or "0-0")):
        raise ConfigurationError("`after` must be the `next` of an earlier page.")
    with look(store) as view:
        if (job := view.job(job_id)) is None:
            raise job_not_found(job_id)
        if job.state != "active":
            raise LeaseLost(f"Job {job_id} is {job.state}. Only a running job's worker may ask.")
        envelope = view.envelope_of(job)
        entries = envelope.dependencies() if envelope else []
        places = _places(view.reader, job_id, entries, (int(cursor[1]), int(cursor[2])), limit)
        jobs, last, size = list[Input](), after, 0
        for index, other_id, group in places:
            if len(jobs) == limit or size >= FULL.bytes:
                return InputPage(jobs, last)
            last = f"{index}-{other_id}"
            if standing := view.reader.standing(other_id):
                result = Raw(standing.result) if standing.result else NULL
                jobs.append(Input(other_id, group, standing.outcome, result, standing.error))
                size += len(result)
    return InputPage(jobs, None)


def _places(
    reader: Reader, job_id: int, entries: list[int | str], after: tuple[int, int], limit: int
) -> Iterator[tuple[int, int, str | None]]:
    """The index of the entry, the id and the group of each job that comes after the cursor."""
    for index, entry in enumerate(entries[after[0] :], after[0]):
        last_id = after[1] if index == after[0] else 0
        if isinstance(entry, str):
            read = MemberRead(group_key(entry), last_id, job_id, limit + 1)
            while members := reader.links.members([read])[0]:
                yield from ((index, member.id, entry) for member in members)
                read = read._replace(after=members[-1].id)
        elif entry > last_id:
            yield index, entry, None
