"""The App that the workers of these tests run. Its handlers say what they do in a shared file.

FAULTS_FOLDER    holds that file, and the gates: a gated job runs until its gate's file exists
FAULTS_DATABASE  the database, by a way that no fault is put in
FAULTS_VERSIONS  the versions of "versioned" that this worker takes
FAULTS_NO_TICKS  switches the slow poll off, so that only wake-ups start a job
FAULTS_FLUSH_S   the least time for which a stopping worker tries to record outcomes
FAULTS_STALLED_S the time after which a node that commits no round is unhealthy
"""

import asyncio
import json
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import patch

import inturn
from inturn._api.registry import registry_of
from inturn._core.job import token
from tests.support.databases import connect, query

FOLDER = Path(os.environ["FAULTS_FOLDER"])
DATABASE = os.environ["FAULTS_DATABASE"]
app = inturn.App()

if os.environ.get("FAULTS_NO_TICKS"):
    patch("inturn._core.cadence.TICK_S", 3600).start()
if stalled_s := os.environ.get("FAULTS_STALLED_S"):
    for module in ("status", "heartbeat"):
        patch(f"inturn._node.{module}.STALLED_S", float(stalled_s)).start()
patch("inturn._worker.runtime._FLUSH_S", float(os.environ.get("FAULTS_FLUSH_S", 10))).start()


def say(what: str, key: str) -> None:
    event = [what, key, os.getpid(), inturn.current_job().token]
    with (FOLDER / "events").open("a") as events:
        events.write(json.dumps(event) + "\n")


@contextmanager
def run(key: str) -> Iterator[None]:
    say("start", key)
    try:
        yield
    except BaseException as error:
        say(type(error).__name__, key)
        raise
    say("end", key)


def closed(key: str) -> bool:
    """Whether the gate is closed, both for all workers and for this one."""
    return not any((FOLDER / name).exists() for name in (key, f"{key}.{os.getpid()}"))


def job(name: str, **settings):
    return app.job(name, objects=["{on}"], **settings)


@job("quick")
async def quick(key: str) -> None:
    with run(key):
        pass


@job("gated")
def gated(key: str) -> int:
    """Ignores every request to stop."""
    with run(key):
        while closed(key):
            time.sleep(0.02)
    return os.getpid()


@job("gated_async")
async def gated_async(key: str) -> None:
    with run(key):
        while closed(key):
            await asyncio.sleep(0.02)


@job("blocks_loop")
async def blocks_loop(key: str) -> None:
    with run(key):
        while closed(key):
            threading.Event().wait(0.05)  # so the line that blocks is a library's


@job("spins")
def spins(key: str, seconds: float) -> None:
    with run(key):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            pass


@job("writes")
def writes(key: str) -> None:
    with run(key), closing(connect(DATABASE)) as connection:
        while closed(key):
            time.sleep(0.02)
        connection.cursor().execute(f"INSERT INTO effects VALUES ({os.getpid()})")
        inturn.current_job().complete(connection)
        connection.commit()


@job("checks_activation")
def checks_activation(key: str) -> None:
    running = inturn.current_job()
    [(state, turn, activation)] = query(
        DATABASE, "SELECT state, turn, activation FROM inturn_jobs WHERE id = ?", [running.id]
    )
    say(
        "committed" if (state, token(turn, activation)) == ("active", running.token) else "not", key
    )


@job("kills")
def kills(key: str) -> None:
    say("start", key)
    os.kill(os.getpid(), signal.SIGKILL)


@job("freezes_round")
def freezes_round(key: str, pid: int) -> None:
    """In process `pid`, stop the next round just before its commit, with all its locks taken."""
    say("start", key)
    if os.getpid() != pid:
        return
    with registry_of(app).store.session() as session:
        session_class = type(session)
    commit = session_class.commit

    def freeze_then_commit(self) -> None:
        if threading.current_thread().name == "inturn-engine":
            session_class.commit = commit
            (FOLDER / "frozen").touch()
            signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)
        commit(self)

    session_class.commit = freeze_then_commit


for version in os.environ.get("FAULTS_VERSIONS", "").split():
    job("versioned", version=int(version))(quick._handler.function)
