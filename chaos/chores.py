"""Job types beside the ledger's, one for each feature, and functions that enqueue a few of each.

A handler's result says when and where it ran. Only the activation that held the job to the end
can store one, so results show the runs for which the promises hold.
"""

import asyncio
import os
import time
import uuid
from dataclasses import dataclass
from random import Random
from typing import Any

from database import execute, transaction

import inturn
from chaos.chore_checks import GIVE_UP_S, LONGEST_WAIT_S, TENANT_CAP
from chaos.groups import app
from tests.support.checker import LoggedTransaction


@dataclass
class Desk:
    """A producer's open transaction."""

    db: Any
    logged: LoggedTransaction
    rng: Random

    def reference(self, *objects: str) -> str:
        """Log a job that is about to be enqueued, and return its name."""
        self.logged.add(name := uuid.uuid4().hex[:16], objects)
        return name

    def passing_key(self) -> str:
        """A key that both producers use for a few seconds, and then never again."""
        return f"{time.monotonic() // 3:.0f}-{self.rng.randrange(2)}"


def trace(start: float, **more: object) -> dict[str, Any]:
    return {"start": start, "end": time.monotonic(), "pid": os.getpid(), **more}


@app.job(
    "export",
    objects=["file:{file}"],
    tenant="{shop}",
    tenant_max_active=TENANT_CAP,
    inherit_priority=os.environ["CHAOS_INHERITANCE"] == "True",
)
async def export(reference: str, shop: int, file: int) -> dict[str, Any]:
    job, start = inturn.current_job(), time.monotonic()
    job.progress(1, 2, job.token)
    await asyncio.sleep(0.03)
    job.progress(2, 2, job.token)
    return trace(start)


def exports(desk: Desk) -> None:
    shop = desk.rng.randrange(3)
    for file in desk.rng.choices(range(10), k=8):
        options = {"connection": desk.db, "priority": desk.rng.choice([0, 0, 5])}
        export.using(**options).enqueue(desk.reference(f"file:{file}"), shop, file)


@app.job("step")
async def step(reference: str, fails: bool) -> dict[str, Any]:
    if fails:
        raise inturn.Fail("It was meant to.")
    return trace(time.monotonic())


def chain(desk: Desk) -> None:
    last = None
    for _ in range(5):
        link = step.using(connection=desk.db, depends_on=last)
        last = link.enqueue(desk.reference(), bool(last) and desk.rng.random() < 0.1)


@app.job("index", max_debounce=2)
async def index(reference: str, enqueued_at: float) -> dict[str, Any]:
    return trace(time.monotonic())


def edits(desk: Desk) -> None:
    key, delay = desk.passing_key(), desk.rng.choice([None, 0.5])
    for _ in range(4):
        edit = index.using(connection=desk.db, debounce_key=key, run_after=delay)
        edit.enqueue(desk.reference(), time.monotonic())


@app.job("charge", strict_dedupe=True)
async def charge(cents: int) -> None:
    pass


def charges(desk: Desk) -> None:
    once = charge.using(connection=desk.db, dedupe_key=desk.passing_key())
    for cents in desk.rng.sample([1, 1, 2], 3):
        once.using(metadata={"reference": desk.reference()}).enqueue(cents)


@app.job(
    "deliver",
    max_attempts="unlimited",
    backoff=0.05,
    max_backoff=0.1,
    give_up_after=GIVE_UP_S,
    failure_job="undelivered",
)
async def deliver(reference: str, failures: int | None) -> None:
    """It fails so many times, or for ever."""
    if failures is None:
        raise inturn.FailAttempt("It was meant to.", retry_after=LONGEST_WAIT_S)
    if inturn.current_job().attempt <= failures:
        raise inturn.FailAttempt("It was meant to.")


@app.job("undelivered")
async def undelivered(id: int, type: str, error: str, payload: dict[str, Any] | None) -> None:
    pass


def deliveries(desk: Desk) -> None:
    for failures in (desk.rng.choice([1, 6]), None):
        deliver.using(connection=desk.db).enqueue(desk.reference(), failures)


@app.job("ring")
async def ring(alarm: str) -> dict[str, Any]:
    return trace(time.monotonic())


@app.job("silence", max_attempts=12, backoff=0.1)
def silence(reference: str) -> None:
    """Remove the schedule once it has ticked. The result is the time of that, in epoch ms."""
    with transaction() as db:
        mine = "FROM inturn_keyed_schedules WHERE type = 'ring' AND schedule_key = ?"
        ticks = execute(db, f"SELECT last_job_id {mine}", reference)
    if ticks == [(None,)]:
        raise inturn.RetryLater(0.5)
    with transaction() as db:
        ring.using(connection=db).unschedule(reference)
        inturn.current_job().complete(db, time.time() * 1000)


def alarm(desk: Desk) -> None:
    name = desk.reference()
    ring.using(connection=desk.db).schedule(name, {"alarm": name}, every=1)
    silence.using(connection=desk.db, run_after=desk.rng.uniform(1, 3.5)).enqueue(name)
