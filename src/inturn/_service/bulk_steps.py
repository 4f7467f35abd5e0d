"""Retries or cancels a selection in short calls, between which only the caller keeps anything.

It gathers the jobs with `find_some`, sorts them, and passes them to `change_some` in that order.
"""

import re
import time
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from inturn._core.errors import Conflict
from inturn._core.job import Job
from inturn._core.words import counted
from inturn._inspect.actions import list_actions
from inturn._inspect.scan import Looked
from inturn._inspect.view import chunks
from inturn._service.act import SharedRecord
from inturn._service.bulk import BATCH, Verb, change_in_order, sort_key, states_for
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
    states = states_for(verb, selection)
    if not (jobs := _still_selected(store, selection, states, part.ids)):
        return 0
    record = SharedRecord(actor, verb, selection.describe(jobs[0].error), part.total)
    _catch_up(store, record, part.found_at)
    if record.done + len(jobs) > part.total:
        raise Conflict(f"That is more than the {counted(part.total, 'job')} that you confirmed.")
    return change_in_order(store, verb, states, chunks((job.id for job in jobs), BATCH), record)


def _still_selected(
    store: Store, selection: Selection, states: Collection[str], ids: list[int]
) -> list[Job]:
    """The ids come from the caller, who must not act on one job in the name of others."""
    # The clock has moved on since the jobs were found, and so may their times of change.
    selection = replace(selection, since=None, until=None)
    selected = {job.id: job for job in selection.scan(store, states).among(ids)}
    return [selected[job_id] for job_id in ids if job_id in selected]


def _catch_up(store: Store, record: SharedRecord, since: int) -> None:
    """Give the record the id and the count that earlier parts have stored, if there were any."""
    for each in list_actions(store, limit=_ACTIONS_READ):
        amount = _UNFINISHED.match(each.target)
        done = int(amount[1].replace(",", "")) if amount else record.total
        stored = each.actor, each.action, each.target
        if each.done_at >= since and stored == record.after(done).as_stored():
            record.id, record.done = each.id, done
            return
