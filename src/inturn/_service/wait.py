"""Waits for a job's outcome, by looking at the job less and less often."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from inturn._core.errors import DatabaseUnavailable, JobNotFound
from inturn._stores.contract import ReadOnlyStore
from inturn._stores.records import Standing

# The pause between two looks is a tenth of the time waited so far, within these bounds.
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.002, 0.25

_Outcome = TypeVar("_Outcome")


def standing_of(store: ReadOnlyStore, job_id: int) -> Standing:
    with store.read_as_producer() as reader:
        standing = reader.standing(job_id)
    if standing is None:
        raise JobNotFound(
            f"There is no job {job_id}. The transaction that enqueued it may be open still "
            "or rolled back, or the job has ended and been pruned."
        )
    return standing


def next_pause_s(waited_s: float) -> float:
    return min(max(_SHORTEST_PAUSE_S, waited_s / 10), _LONGEST_PAUSE_S)


class Wait(ABC, Generic[_Outcome]):
    """Looks and pauses by turns, in a thread or on an event loop."""

    def run(self) -> _Outcome | None:
        """Return the outcome, or None if the time ran out or the wait was given up."""
        while isinstance(step := self._look(), float):
            time.sleep(step)
        return step

    async def arun(self) -> _Outcome | None:
        while isinstance(step := await asyncio.to_thread(self._look), float):
            await asyncio.sleep(step)
        return step

    @abstractmethod
    def _look(self) -> _Outcome | float | None:
        """Return what the wait ends with, or else the seconds until the next look."""


class OutcomeWait(Wait[Standing]):
    """One wait until a job has ended or is held. It always looks at the job at least once.

    `give_up` is called before each pause, and never on the event loop, so it may block. It ends
    the wait by returning True or by raising.
    """

    def __init__(
        self,
        store: ReadOnlyStore,
        job_id: int,
        limit_s: float,
        give_up: Callable[[], object],
    ) -> None:
        self._store, self._job_id, self._limit_s, self._give_up = store, job_id, limit_s, give_up
        self._started_at = time.monotonic()

    def _look(self) -> Standing | float | None:
        with suppress(DatabaseUnavailable):  # The job outlasts an outage, and so does the wait.
            if (standing := standing_of(self._store, self._job_id)).decided:
                return standing
        waited_s = time.monotonic() - self._started_at
        if waited_s >= self._limit_s or self._give_up():
            return None
        return min(next_pause_s(waited_s), self._limit_s - waited_s)
