"""One chaos run: work under faults, drain without them, then check."""

import gc
import threading
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chaos import callbacks
from chaos.bank import OPENING, STATEMENTS
from chaos.checks import Books, violations
from chaos.chore_checks import Chores, progress
from chaos.database import Database
from chaos.faults import Faults
from chaos.fleet import Fleet
from tests.support.checker import Log
from tests.support.databases import connect, query

STUCK_S = 60  # without a transfer, after which the run fails
PROGRESS_S = 10  # The workers have this long to write their last jobs' progress.
BATCHED = "SELECT 1 FROM inturn_jobs WHERE batch <> id AND state = 'completed' LIMIT 1"
UNFINISHED = (  # The second may scan every job, so it is asked only when the first finds nothing.
    "SELECT 1 FROM inturn_locks LIMIT 1",
    "SELECT 1 FROM inturn_jobs"
    " WHERE state IN ('new', 'parked', 'scheduled', 'ready', 'active', 'retrying') LIMIT 1",
)


@dataclass
class Plan:
    """The run lasts until it has reached each of `seconds`, `jobs` and `faults`."""

    database: str
    seed: int
    seconds: float = 0
    jobs: int = 0
    faults: int = 0
    interval: float = 1.0
    workers: int = 3
    servers: int = 2
    batched: float = 0.5
    inheritance: bool = True
    promote: bool = False
    galera: bool = False


class Monitor(threading.Thread):
    """Watches the journal grow, and the nodes come and go."""

    def __init__(self, fleet: Fleet) -> None:
        super().__init__(daemon=True)
        self._fleet, self._ended = fleet, threading.Event()
        self.last_id, self.moved_at, self.longest_stall_s = 0, time.monotonic(), 0.0

    def run(self) -> None:
        while not self._ended.wait(0.05):
            url = self._fleet.database.url
            with suppress(Exception), closing(connect(url, autocommit=True)) as connection:
                while not self._ended.wait(0.05):  # or until the database is killed
                    self._look(connection.cursor())

    def end(self) -> None:
        self._ended.set()
        self.join()

    def _look(self, cursor: Any) -> None:
        cursor.execute("SELECT coalesce(max(id), 0) FROM journal")
        [(last_id,)], now = cursor.fetchall(), time.monotonic()
        if last_id != self.last_id:
            if self.last_id:
                self.longest_stall_s = max(self.longest_stall_s, now - self.moved_at)
            self.last_id, self.moved_at = last_id, now
        cursor.execute("SELECT name FROM inturn_nodes WHERE expires_at > joined_at + lease_ms")
        self._fleet.established.update(int(n.rpartition(":")[2]) for (n,) in cursor.fetchall())


def run(plan: Plan, folder: Path) -> dict[str, Any]:
    """The figures of the run, with its `violations`."""
    with ExitStack() as stack:
        database = Database(stack, plan.database, folder, standby=plan.promote, galera=plan.galera)
        fleet = Fleet(database, folder, plan.inheritance)
        fleet.run("-m", "chaos.set_up")
        most_queued = min(max(plan.jobs // 4, 300), 15_000) if plan.jobs else 5000
        fleet.staff(
            plan.seed,
            workers=plan.workers,
            servers=plan.servers,
            most_queued=most_queued,
            batched=plan.batched,
        )
        stack.callback(fleet.dismiss, fleet.members)
        faults, monitor, started = Faults(fleet, plan.seed), Monitor(fleet), time.monotonic()
        monitor.start()
        stack.callback(monitor.end)

        def goes_on(pause_s: float) -> bool:
            time.sleep(pause_s)
            faults.repair()
            fleet.supervise()
            return time.monotonic() - monitor.moved_at < STUCK_S

        def reached(share: float) -> bool:
            return (
                time.monotonic() - started >= share * plan.seconds
                and faults.counts.total() >= share * plan.faults
                and monitor.last_id >= share * plan.jobs  # which has gaps, but is cheap
                and query(database.url, "SELECT count(*) FROM journal")[0][0] >= share * plan.jobs
            )

        def on_schedule() -> bool:
            """A number of faults is spread evenly over a number of jobs."""
            done = faults.counts.total()
            if not (plan.faults and plan.jobs):
                return True
            return done < plan.faults and monitor.last_id * plan.faults >= plan.jobs * done

        fault_at, transfers_at_fault = 0.0, 0
        while goes_on(0.05) and (database.standby or not monitor.last_id or not reached(1)):
            # Each fault waits for some work to be done, so that it strikes a queue in motion.
            if time.monotonic() >= fault_at and monitor.last_id > transfers_at_fault:
                if database.standby and reached(0.5):
                    faults.fail_over()
                elif on_schedule():
                    faults.inject()
                else:
                    continue
                fault_at, transfers_at_fault = time.monotonic() + plan.interval, monitor.last_id

        faults.repair(everything=True)
        # In a short run, the faults may have split every batch so far.
        until = time.monotonic() + STUCK_S * bool(plan.batched)
        while time.monotonic() < until and not query(database.url, BATCHED) and goes_on(0.3):
            pass
        fleet.dismiss(fleet.having("producer"))
        while goes_on(0.3) and any(query(database.url, sql) for sql in UNFINISHED):
            pass
        seconds = time.monotonic() - started
        stuck = [f"stuck: no transfer for {STUCK_S} s"] * (not goes_on(0))
        survivors = {member.process.pid: member.started_at for member in fleet.having("worker")}
        until = time.monotonic() + PROGRESS_S
        while any(progress(chores := Chores.read(database.url, survivors))):
            if time.monotonic() > until:
                break
            time.sleep(0.5)
        fleet.dismiss(fleet.members)

        gc.disable()  # The checks make millions of objects, and no cycle.
        stack.callback(gc.enable)
        books, (enqueues, _) = Books.read(database.url), Log(folder / "enqueues").read()
        broken = stuck + fleet.surprises + violations(books, OPENING, enqueues, chores.runs())
        groups = callbacks.Groups.read(database.url)
        broken += groups.violations() + chores.violations()
        broken += [f"copy: {url} differs" for url in database.copies() if Books.read(url) != books]
        lost = "SELECT count(*) FROM inturn_attempts WHERE outcome = 'lost'"
        batches = _batch_sizes(database.url, "post")
        return {
            "database": "galera" if plan.galera else plan.database,
            "version": database.version(),
            "seed": plan.seed,
            "jobs": len(groups.states),
            "transfers": len(books.journal),
            "statements": {way: len(chores.of(name)) for name, way in STATEMENTS.items()},
            "batched": sum(batches),
            "batches": len(batches),
            "largest_batch": max(batches, default=0),
            "largest_remote_batch": max(_batch_sizes(database.url, "statement.batch"), default=0),
            "groups": groups.by_last_member(),
            "features": chores.figures(),
            "faults": dict(faults.counts.most_common()),
            "take_backs": query(database.url, lost)[0][0],
            "longest_stall_s": round(monitor.longest_stall_s, 1),
            "duration_s": round(seconds, 1),
            "violations": broken,
        }


def _batch_sizes(url: str, job_type: str) -> list[int]:
    sizes = "SELECT count(*) FROM inturn_jobs WHERE type = ? AND batch IS NOT NULL GROUP BY batch"
    return [size for (size,) in query(url, sizes, [job_type])]
