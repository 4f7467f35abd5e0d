"""Release 1, taken from the repository's history and run as real processes beside this code."""

import subprocess
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from tests.support.checker import Log
from tests.support.databases import connect, kind_of, query
from tests.support.processes import ROOT, Process, Processes, wait_until

COMMIT = "e24c570"
RELEASED = (1, 2)  # These formats are frozen.
FORMATS = Path(__file__).parent / "formats"
SEPARATOR = ";\n\n"
FIRST_OF_THE_DATA = "DELETE FROM inturn_control"  # The steps of the migrations come before it.
PATIENCE_S = 60
JOBS = "tests.release.upgrade_jobs"


class Release1(NamedTuple):
    source: Path

    @property
    def env(self) -> dict[str, str]:
        """A Python process with this environment imports release 1."""
        return {"PYTHONPATH": str(self.source)}


def check_out(folder: Path) -> Release1:
    archive = subprocess.run(["git", "archive", COMMIT, "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise RuntimeError(
            f"Release 1 is commit {COMMIT}, which this copy of the repository lacks. Use a clone "
            f"with its whole history (git fetch --unshallow). git says: {archive.stderr.decode()}"
        )
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    release = Release1(folder / "src")
    with Process.python("-c", "import inturn; print(inturn.__file__)", env=release.env) as where:
        assert where.wait(PATIENCE_S) == 0 and where.log.startswith(str(folder)), where.log
    return release


def frozen_statements(number: int, kind: str) -> list[str]:
    return (FORMATS / f"{number}-{kind}.sql").read_text("utf-8").rstrip(";\n").split(SEPARATOR)


def run_script(url: str, statements: list[str]) -> None:
    with closing(connect(url, autocommit=True)) as connection:
        for statement in statements:
            connection.cursor().execute(statement)


def restore(url: str, number: int = 1, *, node_alive: bool = False) -> None:
    """Load the frozen database of a format, which has jobs in every state and one node."""
    forever = f"UPDATE inturn_nodes SET expires_at = {2**62}"
    node = forever if node_alive else "DELETE FROM inturn_nodes"
    run_script(url, [*frozen_statements(number, kind_of(url)), node])


def set_clock(url: str, seconds_after_storing: int) -> None:
    """Whatever today's date, make it so long after the last job was stored."""
    [(stored_at,)] = query(url, "SELECT max(created_at) FROM inturn_jobs")
    offset = stored_at + 1000 * (seconds_after_storing - int(time.time()))
    query(url, "UPDATE inturn_control SET clock_offset_ms = ?", [offset])


class Site:
    """One database, on which both releases run the same program. `old` chooses release 1."""

    def __init__(self, url: str, release_1: Release1, processes: Processes, folder: Path) -> None:
        self.url, self.folder, self.log = url, folder, Log(folder / "log")
        self._release_1, self._processes = release_1, processes
        tables = frozen_statements(1, kind_of(url))
        effects = "CREATE TABLE effects (name VARCHAR(40), pid INTEGER)"
        run_script(url, [*tables[: tables.index(FIRST_OF_THE_DATA)], effects])
        if kind_of(url) == "sqlite":
            query(url, "PRAGMA journal_mode = WAL")

    def python(self, *arguments: str, old: bool = False) -> Process:
        env = {"INTURN_DATABASE": self.url, "UPGRADE_FOLDER": str(self.folder)}
        env |= self._release_1.env if old else {}
        return self._processes.python(*arguments, env=env, cwd=ROOT)

    def worker(self, *options: str, old: bool = False) -> Process:
        worker = self.python("-m", "inturn", "worker", f"{JOBS}:app", *options, old=old)
        worker.wait_for_log("Worker ready", PATIENCE_S)
        return worker

    def old_producer(self) -> Process:
        """It enqueues transfers until `stop_producer`, and then reads their results."""
        return self.python("-m", JOBS, "produce", old=True)

    def stop_producer(self, producer: Process) -> None:
        self.open_gate("stop")
        assert producer.wait(PATIENCE_S) == 0, producer.log

    def open_gate(self, name: str) -> None:
        (self.folder / name).touch()

    def wait_for_gate(self, name: str) -> None:
        wait_until((self.folder / name).exists, PATIENCE_S, what=name)

    def value(self, statement: str):
        return query(self.url, statement)[0][0]

    def wait_for_progress(self, jobs: int = 10) -> None:
        goal = self.value("SELECT count(*) FROM effects") + jobs
        wait_until(
            lambda: self.value("SELECT count(*) FROM effects") >= goal, PATIENCE_S, interval=0.1
        )

    def assert_all_ran_once_and_in_turn(self) -> None:
        self.log.assert_promises_kept()
        enqueued = sorted(job.key for job in self.log.read()[0])
        effects = query(self.url, "SELECT name FROM effects WHERE substr(name, 1, 3) = 'job'")
        assert sorted(name for (name,) in effects) == enqueued
        wait_until(lambda: not self.value("SELECT count(*) FROM inturn_locks"), PATIENCE_S)
