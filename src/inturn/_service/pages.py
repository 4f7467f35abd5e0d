"""Lists selected jobs, a page at a time."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import msgspec

from inturn._core.errors import ConfigurationError
from inturn._core.job import IN_LINE, STATES, Job
from inturn._core.limits import MAX_ID, MAX_INT32
from inturn._inspect.jobs import JobDetail, JobSummary, details, object_key, summaries
from inturn._inspect.scan import Looked, Scan
from inturn._inspect.view import View, look
from inturn._service.select import EVERY_JOB, Selection, id_before, read_cursor
from inturn._stores.contract import ReadOnlyStore
from inturn._stores.records import Mark, Shelf

DEFAULT_PAGE, MAX_PAGE = 50, 1000
PAGE_S = 0.5  # A page that needs a scan ends after this long, with what it has found.
_MAX_EXAMINED = 5000  # Any other looks at no more jobs than this, however few of them match.
_IN_DETAIL = 100
_UNCHANGED = ("new", "parked")  # These have a `changed_at` of 0.


class JobPage(msgspec.Struct):
    jobs: list[JobSummary]
    # This is the `after` of the next page. A page can be short, or empty, and still have one.
    next: str | None
    looked: Looked | None = None  # A page in the order of the ids has this, unless it is the last.


class _Found(msgspec.Struct):
    ids: list[int]
    next: str | None = None
    looked: Looked | None = None


def list_jobs(
    store: ReadOnlyStore,
    selection: Selection | None = None,
    *,
    limit: int = DEFAULT_PAGE,
    after: str | None = None,
) -> JobPage:
    """Read one page of the selected jobs.

    If only a type, a state or an object is given, the job that changed last is first, except that
    an object's line comes before all others, in the order of its turns. Otherwise the newest is.
    """
    check_limit(limit)
    selection = selection or EVERY_JOB
    given = selection.given().keys()
    if not given or not given <= {"type", "state", "object"}:
        found = _by_id(selection.scan(store, before=id_before(after)), limit, "i")
    elif selection.object is not None:
        found = _on_object(store, selection, selection.object, limit, after)
    else:
        _, *numbers = read_cursor(after, "c")
        with look(store) as view:
            walk = _by_change(view, selection, limit + 1, Mark(*numbers) if numbers else None)
            found = _examine(view, selection, walk, limit)
            return _page(view, found, selection)
    with look(store) as view:
        return _page(view, found, selection)


def object_history(
    store: ReadOnlyStore, name: str, *, limit: int = DEFAULT_PAGE, after: str | None = None
) -> JobPage:
    """Read one page of the jobs that have had a turn on an object. The last turn is first."""
    check_limit(limit)
    _, *numbers = read_cursor(after, "t")
    below = numbers[0] if numbers else MAX_ID, 0
    selection = Selection(object=name)
    turns = selection.scan(store, {*STATES} - {*_UNCHANGED}).highest("turn", below, limit + 1)
    found = _Found([job_id for _, job_id in turns[:limit]])
    if len(turns) > limit:
        found.next = f"t{turns[limit - 1][0]}"
    with look(store) as view:
        return _page(view, found, selection)


def in_detail(store: ReadOnlyStore, selection: Selection, before: int) -> Iterator[list[JobDetail]]:
    """Yield the selected jobs below an id, the newest first, a few or none at a time."""
    scan = selection.scan(store, before=before)
    while not scan.done:
        ids = [job.id for job in scan.next_jobs(_IN_DETAIL)]
        if not ids:
            yield []
        while ids:
            with look(store) as view:
                jobs = next(view.loaded(ids), [])
                found = details(view, [job for job in jobs if selection.state in (None, job.state)])
            ids = [job_id for job_id in ids if jobs and job_id < jobs[-1].id]
            yield found


def all_jobs(store: ReadOnlyStore) -> list[Job]:
    """Read every job with its envelope, the oldest first. Only a test's queue is small enough."""
    with store.read() as reader:
        jobs = reader.jobs(reader.last_ids(MAX_ID, MAX_INT32))
        reader.load_envelopes(jobs)
    return sorted(jobs, key=lambda job: job.id)


def check_limit(limit: int) -> None:
    if not 1 <= limit <= MAX_PAGE:
        raise ConfigurationError(f"The limit is {limit}; it must be from 1 to {MAX_PAGE:,}.")


def _page(view: View, found: _Found, selection: Selection) -> JobPage:
    """A job that has left the wanted state since it was found is left out."""
    jobs = summaries(view, found.ids, selection.search)
    return JobPage(
        [j for j in jobs if selection.state in (None, j.state)], found.next, found.looked
    )


def _by_id(scan: Scan, limit: int, cursor: str) -> _Found:
    """`cursor` is what comes before the id in the page's `next`."""
    ids, deadline = list[int](), time.monotonic() + PAGE_S
    while not scan.done:
        ids += (job.id for job in scan.next_jobs(max(100, limit + 1)))
        if len(ids) > limit:
            scan.before, scan.done = ids[limit] + 1, False
        if len(ids) > limit or time.monotonic() > deadline:
            break
    return _Found(ids[:limit], None if scan.done else f"{cursor}{scan.before}", scan.looked())


def _on_object(
    store: ReadOnlyStore, selection: Selection, name: str, limit: int, after: str | None
) -> _Found:
    """The object's line, then its other jobs by their last change, then its new and parked ones."""
    kind, *numbers = read_cursor(after, "tc")
    states = set[str]([selection.state] if selection.state else STATES)
    found = _Found([])
    if kind != "c" and states & IN_LINE:
        with look(store) as view:
            line = view.line(object_key(name), MAX_PAGE, *numbers)
            found = _examine(view, selection, _in_states(line, states & IN_LINE), limit)
        if found.next:
            return found
    changed_at, job_id = numbers if kind == "c" else (MAX_ID, MAX_ID)
    if changed_at and (others := states - IN_LINE - {*_UNCHANGED}):
        left = limit - len(found.ids)
        marks = selection.scan(store, others).highest("changed_at", (changed_at, job_id), left + 1)
        found.ids += (job_id for _, job_id in marks[:left])
        if len(marks) > left:
            found.next = f"c{marks[left][0]}-{marks[left][1] + 1}"
            return found
    if unchanged := states.intersection(_UNCHANGED):
        scan = selection.scan(store, unchanged, MAX_ID if changed_at else job_id)
        rest = _by_id(scan, limit - len(found.ids), "c0-")
        return _Found(found.ids + rest.ids, rest.next)
    return found


def _in_states(line: Iterable[Job], states: set[str]) -> Iterator[tuple[str, Job]]:
    for job in line:
        if job.state in states:
            yield f"t{job.turn}", job
        # Every job behind the holder is waiting, unless it runs in one batch with it.
        if "waiting" not in states and not (job.batch and job.runs_with(job.batch)):
            break


def _by_change(
    view: View, selection: Selection, size: int, after: Mark | None
) -> Iterator[tuple[str, Job]]:
    states: Sequence[str] = [selection.state] if selection.state else STATES
    # A job that was never admitted is stored under the type ''.
    types = None if selection.type is None else ("", selection.type)
    shelves = [
        Shelf(state, name) for state in states for name in types or view.reader.types_in(state)
    ]
    return ((f"c{job.changed_at}-{job.id}", job) for job in view.by_change(shelves, size, after))


def _examine(
    view: View, selection: Selection, walk: Iterable[tuple[str, Job]], limit: int
) -> _Found:
    """Take the first jobs of the wanted type. Each comes with the cursor that leads past it."""
    found, last = _Found([]), None
    for examined, (cursor, job) in enumerate(islice(walk, _MAX_EXAMINED + 1)):
        matches = examined < _MAX_EXAMINED and selection.type in (None, view.filled(job).type)
        if examined == _MAX_EXAMINED or (matches and len(found.ids) == limit):
            found.next = last
            break
        if matches:
            found.ids.append(job.id)
        last = cursor
    return found
