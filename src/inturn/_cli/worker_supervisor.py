"""Keeps a number of worker processes running, for as long as starting them again can help."""

import os
import signal
import threading
import time
from collections.abc import Iterator

from inturn._cli.worker_child import WorkerProcess
from inturn._cli.worker_link import HURRY, STOP, News
from inturn._cli.worker_orphans import Orphans
from inturn._cli.worker_recovery import Recovery
from inturn._core.errors import ConfigurationError, DatabaseUnavailable, Error
from inturn._logs import log
from inturn._stores.contract import Store

_LOOK_S = 0.1
_FIRST_BACKOFF_S, _MAX_BACKOFF_S = 0.25, 30.0
_HEALTHY_S = 30.0  # After a child has lived this long, the back-off starts afresh.
_LEAVE_S = 15.0  # A child gets this long past its grace period to hand back its jobs.
_RECOVER_S = 3.0  # A supervisor that is leaving waits this long to take back jobs.
_MAX_FAILED_STARTS = 5
_FAILURES = News.UNREACHABLE, News.REFUSED, News.FAILED


class _Place:
    """One place among the workers, and the process that fills it."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.child: WorkerProcess | None = None
        self.start_at = 0.0
        self.failed_starts = 0  # These are in a row, and leave out those that an outage explains.
        self._backoff_s = 0.0
        self._check: threading.Thread | None = None

    def is_due(self) -> bool:
        checking = self._check is not None and self._check.is_alive()
        return not checking and time.monotonic() >= self.start_at

    def back_off(self, child: WorkerProcess) -> float:
        now = time.monotonic()
        last_s = 0 if now - child.started_at > _HEALTHY_S else self._backoff_s
        self._backoff_s = min(max(last_s * 2, _FIRST_BACKOFF_S), _MAX_BACKOFF_S)
        self.start_at = now + self._backoff_s
        return self._backoff_s

    def replace_at_once(self) -> None:
        self.start_at = self._backoff_s = 0.0

    def note_started(self) -> None:
        self.failed_starts = 0

    def count_failed_start(self, store: Store) -> None:
        """Count a failure, unless the database is away, which can make any start fail."""

        def check() -> None:
            try:
                store.check_schema()
            except DatabaseUnavailable:
                return
            except Error:
                pass
            self.failed_starts += 1

        self._check = threading.Thread(target=check, daemon=True)
        self._check.start()


class Supervisor:
    """With `reload` there is no `store`, since the supervisor must not import the application."""

    def __init__(
        self,
        size: int,
        store: Store | None,
        *,
        lease_s: float,
        grace_s: float,
        reload: bool,
        drain: bool,
    ) -> None:
        self._places = [_Place(number) for number in range(size)]
        self._store, self._lease_s, self._grace_s = store, lease_s, grace_s
        self._looks = _file_changes() if reload else _no_changes()
        self._drain = drain
        self._orphans = Orphans()
        self._recoveries: list[Recovery] = []
        self._signals = self._signals_handled = 0
        self._stopping = self._gave_up = False
        self._failure_after_drain: str | None = None

    def run(self) -> None:
        """Return once every child has stopped. Raise if they cannot start, or end a drain badly."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._count_signal)
        for changed in self._looks:
            if self._signals > self._signals_handled:
                self._handle_signals()
            elif changed and not self._stopping:
                self._reload(changed)
            self._places = [place for place in self._places if self._look_after(place)]
            self._recover()
            if not self._places:
                break
            if not self._stopping and self._starting_is_hopeless():
                self._stopping = self._gave_up = True
                self._order(HURRY, _LEAVE_S)
        deadline = time.monotonic() + _RECOVER_S
        while self._recoveries and time.monotonic() < deadline:
            time.sleep(_LOOK_S)
            self._recover()
        if self._gave_up:
            raise ConfigurationError("No worker process can start. Fix the error that they report.")
        if self._failure_after_drain:
            raise Error(self._failure_after_drain)

    def _count_signal(self, *_: object) -> None:
        self._signals += 1

    def _handle_signals(self) -> None:
        self._signals_handled, self._stopping = self._signals, True
        if self._signals_handled > 1:
            self._order(HURRY, _LEAVE_S)
        else:
            log.info("Stopping once the running jobs have ended. Signal again to hand them back.")
            self._order(STOP, self._grace_s + _LEAVE_S)

    def _reload(self, changed: str) -> None:
        log.info("Reloading, since %s changed.", changed)
        self._order(HURRY, _LEAVE_S)
        for place in self._places:
            place.start_at = 0

    def _order(self, order: bytes, patience_s: float) -> None:
        for place in self._places:
            if place.child:
                place.child.order(order, patience_s)

    def _starting_is_hopeless(self) -> bool:
        """While one process still works, it is left to work and the others keep trying."""
        return all(place.failed_starts >= _MAX_FAILED_STARTS for place in self._places)

    def _recover(self) -> None:
        self._orphans.look([place.child.pid for place in self._places if place.child])
        self._recoveries = [recovery for recovery in self._recoveries if recovery.advance()]

    def _look_after(self, place: _Place) -> bool:
        """Start, kill or reap the place's process, as is due. Returns False to drop the place."""
        child = place.child
        if child is None:
            if self._stopping or self._signals:
                return False
            if place.is_due() and not self._starting_is_hopeless():
                place.child = WorkerProcess(place.number, self._orphans.new_mark())
            return True
        code = child.poll()
        if child.said(News.READY):
            place.note_started()
        if code is None:
            # A thread that a handler has left behind may keep it from exiting.
            if child.said(News.STOPPED, News.RETIRED, *_FAILURES):
                child.kill_within(_LEAVE_S)
            return True

        place.child = None
        never_started = child.said(*_FAILURES) and not child.said(News.READY)
        if not (never_started or child.said(News.STOPPED, News.RETIRED)):
            # A job can kill its process even before that has said that it is ready.
            had_jobs = place.note_started
            recovery = Recovery(child, self._orphans, self._store, self._lease_s, had_jobs)
            self._recoveries.append(recovery)
        if self._stopping or self._signals:
            return False
        if child.said(News.DRAINED):  # Another process would find no job, and end the same way.
            if not child.said(News.STOPPED):
                self._failure_after_drain = (
                    f"The queue was drained, but worker process {child.pid} then {_how(code)}."
                )
            return False
        if child.said(News.RETIRED):
            place.replace_at_once()
        elif not child.was_ordered:
            self._note_exit(place, child, code)
        return True

    def _note_exit(self, place: _Place, child: WorkerProcess, code: int) -> None:
        how = _how(code)
        if self._store and not child.said(News.READY, News.UNREACHABLE):
            if child.said(News.REFUSED):
                place.failed_starts = _MAX_FAILED_STARTS
            elif self._drain:  # Any other run waits, since another server may be away.
                place.count_failed_start(self._store)
        wait_s = place.back_off(child)
        if self._starting_is_hopeless():
            log.warning("Worker process %d %s.", child.pid, how)
        else:
            log.warning("Worker process %d %s. Another starts in %g s.", child.pid, how, wait_s)


def _how(code: int) -> str:
    return f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"


def _no_changes() -> Iterator[str | None]:
    while True:
        yield None
        time.sleep(_LOOK_S)


def _file_changes() -> Iterator[str | None]:
    """After each short wait, yield a changed Python file of the working directory, or None."""
    try:
        import watchfiles
    except ImportError:
        raise ConfigurationError(
            "--reload needs watchfiles. Install it with: pip install 'inturn[reload]'"
        ) from None
    batches = watchfiles.watch(
        os.getcwd(),
        watch_filter=watchfiles.PythonFilter(),
        rust_timeout=round(_LOOK_S * 1000),
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    return (min((os.path.relpath(path) for _, path in batch), default=None) for batch in batches)
