"""Counts selected jobs, by their states or by their errors."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping

import msgspec

from inturn._core.error_kinds import kind_of, masked
from inturn._core.job import STATES, Job
from inturn._core.limits import MAX_ID
from inturn._inspect.scan import Looked, Scan
from inturn._service.pages import DEFAULT_PAGE, check_limit
from inturn._service.select import Selection, id_before
from inturn._stores.contract import ReadOnlyStore

# Somebody chose to cancel a job, so it counts as being in trouble only if its state is asked for.
IN_TROUBLE = ("retrying", "held", "failed")
MOST_KINDS = 5000  # No more than these are told apart at a time.


class JobCount(msgspec.Struct):
    count: int
    states: dict[str, int]
    next: str | None  # The time ran out. With this as `after`, the other jobs are counted.
    looked: Looked | None


class ErrorGroup(msgspec.Struct):
    """The jobs whose last errors differ only in their numbers and ids."""

    kind: str  # This is the `error_kind` that selects them.
    exception: str  # This is the class, or '' if the error names none.
    message: str  # It has a # in place of each number and id.
    count: int
    states: dict[str, int]
    first_at: int
    last_at: int
    example: int  # This is the id of the job that changed last,
    example_error: str  # and this is its error.


class ErrorPage(msgspec.Struct):
    errors: list[ErrorGroup]  # The largest group is first.
    others: int  # So many jobs have errors of kinds that are not listed.
    next: str | None  # The time ran out. With this as `after`, the other jobs are grouped.
    looked: Looked | None


def count_jobs(
    store: ReadOnlyStore,
    selection: Selection,
    *,
    within_ms: int | None = None,
    after: str | None = None,
    before: int = MAX_ID,
) -> JobCount:
    scan, counts = selection.scan(store, before=min(before, id_before(after))), Counter[str]()
    for _ in _steps(scan, within_ms):
        counts += scan.next_counts()
    return JobCount(counts.total(), in_order(counts), _cursor(scan), scan.looked())


def list_errors(
    store: ReadOnlyStore,
    selection: Selection,
    *,
    limit: int = DEFAULT_PAGE,
    within_ms: int | None = None,
    after: str | None = None,
    before: int = MAX_ID,
) -> ErrorPage:
    """Group the selected jobs' last errors. Without a state, those of the jobs in trouble count."""
    check_limit(limit)
    scan = selection.scan(store, IN_TROUBLE, min(before, id_before(after)), with_errors=True)
    groups: dict[tuple[str, str], ErrorGroup] = {}
    total = 0
    for _ in _steps(scan, within_ms):
        for job in scan.next_jobs():
            _add(groups, job)
            total += 1
        if len(groups) > MOST_KINDS:  # The smallest make room, so that a large one is never missed.
            groups = dict(_largest(groups, MOST_KINDS // 2))
    listed = [group for _, group in _largest(groups, limit)]
    for group in listed:
        group.states = in_order(group.states)
    others = total - sum(group.count for group in listed)
    return ErrorPage(listed, others, _cursor(scan), scan.looked())


def in_order(counts: Mapping[str, int]) -> dict[str, int]:
    return {state: counts[state] for state in STATES if counts.get(state)}


def _add(groups: dict[tuple[str, str], ErrorGroup], job: Job) -> None:
    error, at = job.error or "", job.changed_at or job.created_at
    key = masked(error)
    if (group := groups.get(key)) is None:
        group = groups[key] = ErrorGroup(kind_of(*key), *key, 0, {}, at, at, job.id, error)
    group.count += 1
    group.states[job.state] = group.states.get(job.state, 0) + 1
    if at > group.last_at:
        group.last_at, group.example, group.example_error = at, job.id, error
    elif at < group.first_at:
        group.first_at = at


def _largest(
    groups: Mapping[tuple[str, str], ErrorGroup], limit: int
) -> list[tuple[tuple[str, str], ErrorGroup]]:
    return sorted(groups.items(), key=lambda item: (-item[1].count, -item[1].last_at))[:limit]


def _steps(scan: Scan, within_ms: int | None) -> Iterator[None]:
    deadline = math.inf if within_ms is None else time.monotonic() + within_ms / 1000
    while not scan.done:
        yield
        if time.monotonic() >= deadline:
            return


def _cursor(scan: Scan) -> str | None:
    return None if scan.done else f"i{scan.before}"
