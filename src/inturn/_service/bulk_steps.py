"""Retries or cancels a selection in short calls, between which only the caller keeps anything.

It gathers the jobs with `find_some`, sorts them, and passes them to `change_some` in that order.
"""

import re
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from inturn._core.errors import Conflict
from inturn._inspect.actions import list_actions
from inturn._inspect.scan import Looked
from inturn._inspect.view import chunks
from inturn._inspect.words import counted
from inturn._node.admin import administer
from inturn._service.act import Record
from inturn._service.bulk import BATCH, Verb, change_in_order, record_of, sort_key, states_for
from inturn._service.pages import PAGE_S
from inturn._service.select import Selection, id_before
from inturn._service.spool import Pair
from inturn._stores.contract import Store

_ACTIONS_READ = 200  # An action whose record is further back than this gets another.
_UNFINISHED = re.compile(r"([0-9,]+) of ")


class Found(msgspec.Struct):
    keys: list[Pair]  # The second number of each is the job's id, or minus that.
    states: dict[str, int]
    next: str | None
    looked: Looked | None
    now: int


class Part(NamedTuple):
    ids: list[int]
    total: int  # All the parts have this many ids together.
    found_at: int


def find_some(store: Store, verb: Verb, selection: Selection, after: str | None) -> Found:
    scan = selection.scan(store, states_for(verb, selection), id_before(after))
    keys, states, deadline = list[Pair](), Counter[str](), time.monotonic() + PAGE_S
    while not scan.done:
        for job in scan.next_jobs():
            keys.append(sort_key(verb, job))
            states[job.state] += 1
        if time.monotonic() > deadline:
            break
    with store.read() as reader:
        now = reader.control().now
    return Found(keys, states, None if scan.done else f"i{scan.before}", scan.looked(), now)


def change_some(store: Store, actor: str, verb: Verb, selection: Selection, part: Part) -> int:
    """Returns how many jobs it has changed. The parts share a record, which adds these up."""
    states, whole = states_for(verb, selection), record_of(actor, verb, part.total, selection)
    ids = _still_selected(store, selection, states, part.ids)
    record_id, done = _look_up(store, whole, part)
    if done + len(ids) > part.total:
        raise Conflict(f"That is more than the {counted(part.total, 'job')} that you confirmed.")
    expected = _after(len(ids), whole, part) if record_id is None else None
    changed = change_in_order(store, verb, states, chunks(ids, BATCH), expected)
    if changed and record_id is None and changed < len(ids):
        record_id, _ = _look_up(store, whole, part)
    if changed and record_id is not None:
        *_, target = _after(done + changed, whole, part).as_stored()
        administer(store, lambda tx: tx.amend_record(record_id, target))
    return changed


def _still_selected(
    store: Store, selection: Selection, states: Collection[str], ids: list[int]
) -> list[int]:
    """The ids come from the caller, who must not act on one job in the name of others."""
    # The clock has moved on since the jobs were found, and so may their times of change.
    selection = replace(selection, since=None, until=None)
    left, selected = sorted(ids), set[int]()
    while left:
        # A new scan's first step is short, so the jobs between distant ids are passed over.
        scan = selection.scan(store, states, left[-1] + 1)
        selected.update(job.id for job in scan.next_jobs(len(left)))
        del left[0 if scan.done else bisect_left(left, scan.before) :]
    return [job_id for job_id in ids if job_id in selected]


def _after(done: int, whole: Record, part: Part) -> Record:
    """The record of the action once it has changed this many jobs."""
    return whole if done == part.total else whole._replace(target=f"{done:,} of {whole.target}")


def _look_up(store: Store, whole: Record, part: Part) -> tuple[int | None, int]:
    """The id of the action's record, if it has one yet, and how many jobs it has changed."""
    for each in list_actions(store, limit=_ACTIONS_READ):
        amount = _UNFINISHED.match(each.target)
        done = int(amount[1].replace(",", "")) if amount else part.total
        stored = each.actor, each.action, each.target
        if each.done_at >= part.found_at and stored == _after(done, whole, part).as_stored():
            return each.id, done
    return None, 0
