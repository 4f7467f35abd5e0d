"""What a text is the id or the name of, and the names that are nearly it.

No index lists names, so the near ones come from a bounded sample of the jobs.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import takewhile
from operator import eq
from typing import Literal

import msgspec

from inturn._core.envelope import group_of_invalid
from inturn._core.errors import ConfigurationError, InvalidJob
from inturn._core.job import STATES
from inturn._core.limits import MAX_ID
from inturn._core.templates import digest
from inturn._inspect.groups import check_group_name, member_ids
from inturn._inspect.jobs import JobSummary, object_key, summaries
from inturn._inspect.view import View, look
from inturn._stores.contract import ReadOnlyStore

NEAR = 5
_SAMPLE = 1000  # This many of the newest jobs are looked at, and this many that hold objects.
_LEAST_LIKENESS = 0.7
_MAX_PREFIXES = 100


class Name(msgspec.Struct, frozen=True, order=True):
    kind: Literal["object", "group", "type"]
    name: str


class Named(msgspec.Struct):
    job: JobSummary | None
    may_be_object: bool  # An object can have this name.
    in_line: int | None  # This is None unless the object is held or paused.
    is_group: bool
    is_type: bool
    near: list[Name]  # The most similar comes first.


def look_up(store: ReadOnlyStore, text: str) -> Named:
    with look(store) as view:
        is_id = text.isascii() and text.isdecimal() and len(text) < 20 and int(text) <= MAX_ID
        job = next(iter(summaries(view, [int(text)] if is_id else [])), None)
        may_be_object = _passes(object_key, text)
        known = set(_sample(view))
        known.update(_completions(view, known, text) if may_be_object else ())
        scores = ((-_likeness(text, each.name), each) for each in known if each.name != text)
        return Named(
            job=job,
            may_be_object=may_be_object,
            in_line=_in_line(view, digest(text)) if may_be_object else None,
            is_group=Name("group", text) in known or _has_members(view, text),
            is_type=Name("type", text) in known,
            near=[each for s, each in heapq.nsmallest(NEAR, scores) if -s >= _LEAST_LIKENESS],
        )


def _passes(check: Callable[[str], object], text: str) -> bool:
    try:
        check(text)
    except (ConfigurationError, InvalidJob):
        return False
    return True


def _in_line(view: View, key: int) -> int | None:
    if lock := view.locks([key]).get(key):
        return lock.waiting + 1
    return 0 if key in view.catalog.paused_objects else None


def _has_members(view: View, name: str) -> bool:
    """New members are left out, as it takes a search of all the new jobs to find them."""
    admitted = {*STATES} - {"new"}
    return _passes(check_group_name, name) and any(member_ids(view.reader, name, states=admitted))


def _sample(view: View) -> Iterator[Name]:
    reader = view.reader
    yield from (Name("type", name) for name in view.catalog.declared)
    yield from (Name("object", name) for name in reader.paused_objects())
    holders = (lock.holder for lock in reader.locks_from(None, _SAMPLE).values())
    jobs = list(reader.lean_jobs({*reader.last_ids(MAX_ID, _SAMPLE), *holders}).values())
    for job in jobs:
        if job.envelope is not None:  # A large one is not worth a read of its own.
            view.filled(job)
            if group := group_of_invalid(job.envelope):
                yield Name("group", group)
        if job.type:
            yield Name("type", job.type)
        if not job.objects_left_out():
            yield from (Name("object", name) for name in job.object_names())


def _completions(view: View, known: set[Name], text: str) -> list[Name]:
    """People type `8812` for `order:8812`, which may be held without being in the sample."""
    prefixes = {n.name.partition(":")[0] for n in known if n.kind == "object" and ":" in n.name}
    names = [f"{prefix}:{text}" for prefix in heapq.nsmallest(_MAX_PREFIXES, prefixes)]
    locks = view.locks(map(digest, names))
    return [Name("object", name) for name in names if digest(name) in locks]


def _likeness(text: str, name: str) -> float:
    """This is from 1 to 2 if the name has the text in it, and less if only their ends agree."""
    text, name = text.casefold(), name.casefold()
    if text in name:
        return 1 + len(text) / len(name)
    start = _shared_start(text, name)
    end = _shared_start(text[start:][::-1], name[start:][::-1])
    return (start + end) / max(len(text), len(name))


def _shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
