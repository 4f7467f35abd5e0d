"""Retries or cancels a selection in short calls, between which only the caller keeps anything.

It gathers the jobs with `find_some`, sorts them, and passes them to `change_some` in that order.
"""

import time
from collections import Counter
from typing import NamedTuple

import msgspec

from inturn._inspect.actions import list_actions
from inturn._inspect.scan import Looked
from inturn._service.bulk import Verb, change_in_order, record_of, sort_key, states_for
from inturn._service.pages import PAGE_S
from inturn._service.select import Selection, id_before
from inturn._service.spool import Pair
from inturn._stores.contract import Store

_ACTIONS_READ = 200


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
    """Returns how many jobs it has changed. The first part that changes any is recorded."""
    states, record = states_for(verb, selection), record_of(actor, verb, part.total, selection)
    is_recorded = any(
        a.done_at >= part.found_at and (a.actor, a.action, a.target) == record.as_stored()
        for a in list_actions(store, limit=_ACTIONS_READ)
    )
    return change_in_order(store, verb, states, part.ids, None if is_recorded else record)
