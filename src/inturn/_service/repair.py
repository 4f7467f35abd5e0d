"""Rebuilds locks, lines and links from the jobs, while nodes run."""

import time
from functools import partial
from typing import NamedTuple

from inturn._audit.links import PAGE, find_lost_links
from inturn._core.links import Link, LinkChanges, first_members
from inturn._core.round.changes import Changes
from inturn._node.admin import PAUSE_S, administer
from inturn._node.mending import log_last_turn, sweep
from inturn._stores.contract import AdminTx, Store

_MOST_SWEEPS = 100  # Whatever damages the tables may still be at it.


class Repaired(NamedTuple):
    objects: int
    jobs: int
    is_complete: bool  # The last look at every job, lock and line found nothing to mend.


def repair(store: Store) -> Repaired:
    store.prepare_to_write()
    objects, jobs = set[int](), _restore_links(store)
    for _ in range(_MOST_SWEEPS):
        found = changed = False
        for mended in sweep(store, every_job=True):
            found, changed = (
                True,
                changed or bool(mended.objects or mended.jobs or mended.last_turn),
            )
            log_last_turn(mended)
            objects |= mended.objects
            jobs |= mended.jobs
            time.sleep(PAUSE_S)  # The rounds need the admission lock too.
        if not changed:
            break
    return Repaired(len(objects), len(jobs), not found)


def _restore_links(store: Store) -> set[int]:
    """Returns the ids of the jobs that had lost any."""
    with store.snapshot() as reader:
        lost = list(find_lost_links(reader))
    for start in range(0, len(lost), PAGE):
        administer(store, partial(_write_links, lost[start : start + PAGE]))
        time.sleep(PAUSE_S)
    return {job_id for *_, job_id in lost}


def _write_links(links: list[Link], tx: AdminTx) -> None:
    """A group's mark may have passed a member that was missing, so it is moved back."""
    jobs = tx.reader.links.states({job_id for *_, job_id in links})
    links = [link for link in links if jobs[link[2]].state]  # The others have been pruned since.
    tx.round().apply(Changes(links=LinkChanges(links, first_members(links))))
