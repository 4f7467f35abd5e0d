"""The whole queue at a glance."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import msgspec

from inturn._audit.stranded import find_stranded
from inturn._core.catalog import NO_LIMITS
from inturn._core.envelope import type_of_invalid
from inturn._core.job import STATES, State
from inturn._core.releases import unknown_names
from inturn._core.templates import digest
from inturn._inspect.reasons import START_WORKER, how_to_declare
from inturn._inspect.tenants import TenantStatus, busiest_tenants
from inturn._inspect.view import NEW_JOBS, LiveNode, View, look
from inturn._stores.contract import ReadOnlyStore
from inturn._stores.records import Shelf

# A job of an undeclared type that names its objects waits for the declaration in these states.
AS_PARKED: tuple[State, ...] = ("ready", "waiting", "scheduled")
FIRST_CAP = 1000
# A count that passes `FIRST_CAP` is taken again, up to the highest of these that the budget allows.
_CAPS = (100_000, 10_000)
_BUDGET = 400_000  # The second counts read at most this many index entries together.
# Only this many types are read in each state, as a faulty producer can invent any number.
_MAX_TYPES = 500
_NEW_JOBS_READ = 2000
_LINES = 10


class TypeStatus(msgspec.Struct):
    type: str  # This is '' for envelopes that name no type, or that nobody has read yet.
    versions: list[int]  # Only the declared versions are listed.
    counts: dict[str, int]  # The keys are states. A state without jobs is left out.
    capped: list[str]  # These states have more jobs than were counted.
    oldest_ready_ms: int | None
    paused: bool
    max_active: int | None
    rate: str | None
    object_rate: str | None
    tenant_max_active: int | None


class Line(msgspec.Struct):
    object: str
    waiting: int
    holder: int
    holder_state: str


class Notice(msgspec.Struct):
    text: str
    fix: str


class Status(msgspec.Struct):
    now: int
    types: list[TypeStatus]
    lines: list[Line]  # Only the longest lines are listed.
    nodes: list[LiveNode]
    paused_objects: list[str]
    notices: list[Notice]
    tenants: list[TenantStatus]  # Only the busiest, and some at their caps, are listed.


def read_status(store: ReadOnlyStore, *, with_tenants: bool = True) -> Status:
    with look(store) as view:
        types = _types(view)
        paused = sorted(view.reader.paused_objects())
        lines, notices = longest_lines(view), _notices(view, types)
        tenants = busiest_tenants(view, {t.type: t.counts for t in types}) if with_tenants else []
        return Status(view.now, types, lines, view.nodes, paused, notices, tenants)


def longest_lines(view: View, limit: int = _LINES) -> list[Line]:
    locks = view.reader.longest_lines(limit)
    holders = view.jobs({lock.holder for lock in locks.values()})
    names = {digest(name): name for job in holders.values() for name in job.object_names()}
    return [
        Line(names[key], waiting, holder, holders[holder].state)
        for key, (holder, waiting) in locks.items()
        if key in names and holder in holders
    ]


def _count(view: View) -> tuple[Counter[Shelf], set[Shelf]]:
    """Return the number of jobs on each shelf, and the shelves that have more than that."""
    counts: Counter[Shelf] = Counter()

    def count(shelves: list[Shelf], cap: int) -> list[Shelf]:
        found = view.reader.count(shelves, cap + 1)
        for shelf, number in found.items():
            counts[shelf] = min(cap, number)
        return [shelf for shelf, number in found.items() if number > cap]

    shelves = [
        Shelf(s, name) for s in STATES for name in islice(view.reader.types_in(s), _MAX_TYPES)
    ]
    capped = count(shelves, FIRST_CAP)
    if cap := next((cap for cap in _CAPS if cap * len(capped) <= _BUDGET), None):
        capped = count(capped, cap)
    return counts, set(capped)


def _types(view: View) -> list[TypeStatus]:
    catalog, (counts, capped) = view.catalog, _count(view)
    if new := min(counts[NEW_JOBS], _NEW_JOBS_READ):  # Their types are only in their envelopes.
        counts[NEW_JOBS] -= new
        jobs = view.oldest(NEW_JOBS, new)
        counts.update(Shelf("new", type_of_invalid(job.envelope or b"")) for job in jobs)
    counts = +counts
    oldest = view.reader.oldest((shelf for shelf in counts if shelf.state == "ready"), 1)
    ready_since = {shelf.type: marks[0].changed_at for shelf, marks in oldest.items()}
    names = {name for _, name in (*counts, *capped)} | {*catalog.declared, *catalog.paused_types}
    types = []
    for name in sorted(names):
        limits = catalog.limits.get(name, NO_LIMITS)
        types.append(
            TypeStatus(
                type=name,
                versions=sorted(catalog.declared.get(name, ())),
                counts={s: counts[Shelf(s, name)] for s in STATES if counts[Shelf(s, name)]},
                capped=[state for state in STATES if (state, name) in capped],
                oldest_ready_ms=max(0, view.now - ready_since[name])
                if name in ready_since
                else None,
                paused=name in catalog.paused_types,
                max_active=limits.max_active,
                rate=limits.rate.text if limits.rate else None,
                object_rate=limits.object_rate.text if limits.object_rate else None,
                tenant_max_active=limits.tenant_max_active,
            )
        )
    return types


def _notices(view: View, types: list[TypeStatus]) -> list[Notice]:
    notices = {}

    def undeclared(job_type: str, version: int, text: str) -> None:
        how, fix = how_to_declare(view, job_type, version)
        notices[job_type] = Notice(f"{text} {how}", fix)

    for name in sorted({t for node in view.nodes for s in node.streams for t in s.types}):
        if name not in view.catalog.declared:
            undeclared(name, 1, f"A worker waits for {name}, but nobody has declared that type.")
    for entry in (entry for entry in types if entry.type):
        if "parked" in entry.counts:
            [job] = view.oldest(Shelf("parked", entry.type), 1)
            what = f"version {job.version}" if entry.versions else "that type"
            text = f"Jobs of {entry.type} are parked until somebody declares {what}."
            undeclared(entry.type, job.version, text)
        elif not entry.versions and (states := [s for s in AS_PARKED if s in entry.counts]):
            [job] = view.oldest(Shelf(states[0], entry.type), 1)
            text = f"Jobs of {entry.type} keep their turns until somebody declares that type."
            undeclared(entry.type, job.version, text)
    for job_type, text, fix in find_stranded(view.reader):
        if job_type in view.catalog.declared:  # Any other has not been left behind, but is to come.
            notices[job_type] = Notice(text, fix)
    return [*notices.values(), *_unknown_settings(view)]


def _unknown_settings(view: View) -> Iterator[Notice]:
    if view.later_nodes:
        return
    catalog, schedules = view.catalog, view.reader.schedules()
    for name in sorted({*catalog.partly_unknown, *schedules}):
        plan = schedules[name].schedule if name in schedules else None
        declared = catalog.declared.get(name, {}).values()
        if names := unknown_names(*declared, catalog.limits.get(name), plan):
            text = f"{name} waits for a node of a later release, for: {', '.join(names)}."
            yield Notice(text, START_WORKER)
