"""Writes the progress of a node's jobs, all of them together and at most twice a second."""

import os
import threading
from collections.abc import Collection
from operator import itemgetter

from inturn._core.errors import DatabaseError
from inturn._core.job import ActivationKey
from inturn._core.progress import JobProgress, Update
from inturn._logs import log
from inturn._stores.contract import Store

_PAUSE_S = 0.5
_MOST_KEPT = 10_000  # While writes fail, only the progress of this many activations is kept.


class ProgressWriter:
    """Any thread may post. It has a thread of its own, which sleeps until somebody does."""

    def __init__(self, store: Store) -> None:
        self._store, self._pid = store, os.getpid()
        self._pending: dict[ActivationKey, JobProgress] = {}
        self._posted = threading.Event()
        self._is_dropping = False

    def post(self, job_id: int, activation: int, progress: JobProgress) -> None:
        self._pending[job_id, activation] = progress
        # A handler's fork has no writer, and may have inherited the event's lock as taken.
        if not self._posted.is_set() and os.getpid() == self._pid:
            self._posted.set()

    def write_now(self, updates: Collection[Update]) -> None:
        """Store remote workers' progress, or drop it if that fails.

        A later try could overwrite newer progress, which any node may have stored meanwhile.
        """
        try:
            self._store.save_progress(updates)
        except DatabaseError as error:
            if not self._is_dropping:
                log.warning("Remote workers' progress is dropped until it can be stored: %s", error)
            self._is_dropping = True
        else:
            self._is_dropping = False

    def step(self) -> float:
        self._posted.wait()
        self.write()
        return _PAUSE_S

    def wake(self) -> None:
        self._posted.set()

    def write(self) -> None:
        """Store what has been posted. If that fails, it is kept, unless newer progress has come."""
        self._posted.clear()
        updates = [Update(*key, self._pending.pop(key)) for key in self._pending.copy()]
        if not updates:
            return
        try:
            self._store.save_progress(updates)
        except BaseException:
            for job_id, activation, progress in sorted(updates, key=itemgetter(0, 1))[-_MOST_KEPT:]:
                self._pending.setdefault((job_id, activation), progress)
            self._posted.set()
            raise
