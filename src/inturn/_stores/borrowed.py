"""Runs inturn's statements on an application's own connection, inside its transaction.

What differs between the databases is in each one's `Dialect`, and between libraries in `Driver`.
"""

import asyncio
import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from inturn._core.errors import ConfigurationError, SchemaError
from inturn._core.keyed_schedules import NewSchedule
from inturn._core.reports import Part
from inturn._stores.common.keyed_schedules import parameters_to_save
from inturn._stores.contract import Batches, Store
from inturn._stores.dialect import Ask, Dialect
from inturn._stores.dialect import Steps as Steps
from inturn._stores.drivers import Driver, driver_of, original
from inturn._stores.misuse import checks_of
from inturn._stores.sql import Sql
from inturn._stores.urls import KINDS

T = TypeVar("T")


class StandIn(ABC):
    """A test's store, which takes the jobs that were meant for the application's database."""

    @abstractmethod
    def insert_instead(self, driver: Driver, batches: Batches) -> list[int]: ...

    @abstractmethod
    def change_schedule_instead(
        self, driver: Driver, job_type: str, key: str, new: NewSchedule | None
    ) -> bool: ...

    @abstractmethod
    def drop_rolled_back(self) -> None:
        """Undo what the application's transactions did instead, if they were rolled back."""


def insert(store: Store, connection: object, batches: Batches) -> list[int]:
    if isinstance(store, StandIn):
        return store.insert_instead(_blocking(driver_of(connection)), batches)
    return run(store, connection, _insert_steps(store, batches))


async def ainsert(store: Store, connection: object, batches: Batches) -> list[int]:
    if isinstance(store, StandIn):
        return await driver_of(connection).call(lambda d: store.insert_instead(d, batches))
    return await arun(store, connection, _insert_steps(store, batches))


def change_schedule(
    store: Store, connection: object, job_type: str, key: str, new: NewSchedule | None
) -> bool:
    """Save the new schedule, or delete the stored one. Returns False if none was to be deleted."""
    if isinstance(store, StandIn):
        return store.change_schedule_instead(_blocking(driver_of(connection)), job_type, key, new)
    return run(store, connection, _schedule_steps(store, job_type, key, new))


async def achange_schedule(
    store: Store, connection: object, job_type: str, key: str, new: NewSchedule | None
) -> bool:
    if isinstance(store, StandIn):
        change = store.change_schedule_instead
        return await driver_of(connection).call(lambda d: change(d, job_type, key, new))
    return await arun(store, connection, _schedule_steps(store, job_type, key, new))


def complete_steps(store: Store, job_id: int, activation: int, result: str | None) -> Steps[bool]:
    """Complete the job, or return False if this activation no longer has it."""
    dialect = _dialect(store.address.kind)

    def write() -> Steps[bool]:
        values = Sql.COMPLETE_IN_HANDLER, result, job_id, activation
        return (yield from dialect.write_large("The result", *values)).changed == 1

    return _checked_completion(store, job_id, write())


def complete_batch_steps(store: Store, first_id: int, parts: Sequence[Part]) -> Steps[bool]:
    """End all the jobs of a batch, or return False if it has been taken back."""

    def write() -> Steps[bool]:
        return (yield from _dialect(store.address.kind).complete_batch(parts)) == len(parts)

    return _checked_completion(store, first_id, write())


def creation_steps(store: Store) -> Steps[None]:
    for statement in store.migration_statements():
        yield statement, ()


def run(store: Store, connection: object, steps: Steps[T]) -> T:
    return _drive(_blocking(_driver(store, connection)), _explained(store, steps))


async def arun(store: Store, connection: object, steps: Steps[T]) -> T:
    driver, steps = _driver(store, connection), _explained(store, steps)
    if driver.is_async:
        return await _adrive(driver, steps)
    return await driver.call(lambda blocking: _drive(blocking, steps))


def met_newer_row(error: Exception) -> bool:
    """Whether the driver says that the row changed after the transaction took its snapshot."""
    return any(_dialect(kind).met_newer_row(original(error)) for kind in set(KINDS.values()))


def _drive(driver: Driver, steps: Steps[T]) -> T:
    outcome: Any
    try:
        step = next(steps)
        while True:
            try:
                if step is Ask.DRIVER:
                    outcome = driver
                elif callable(step):
                    outcome = step()
                else:
                    outcome = driver.execute(*step)
            except Exception as error:
                step = steps.throw(error)
            else:
                step = steps.send(outcome)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]


async def _adrive(driver: Driver, steps: Steps[T]) -> T:
    outcome: Any
    try:
        step = next(steps)
        while True:
            try:
                if step is Ask.DRIVER:
                    outcome = driver
                elif callable(step):
                    outcome = await asyncio.to_thread(step)
                else:
                    outcome = await driver.aexecute(*step)
            except Exception as error:
                step = steps.throw(error)
            else:
                step = steps.send(outcome)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]


def _insert_steps(store: Store, batches: Batches) -> Steps[list[int]]:
    dialect = _dialect(store.address.kind)
    yield from checks_of(store, dialect).before_enqueue(store)
    return (yield from dialect.insert(store, batches))


def _schedule_steps(store: Store, job_type: str, key: str, new: NewSchedule | None) -> Steps[bool]:
    dialect = _dialect(store.address.kind)
    sql = dialect.SCHEDULES

    def write() -> Steps[bool]:
        if new:
            yield from dialect.write_large("The schedule's job", sql.save, *parameters_to_save(new))
            return True
        answer = yield sql.delete, (job_type, key)
        return bool(answer.changed if sql.count_deleted else answer.rows)

    yield from checks_of(store, dialect).before_enqueue(store)
    return (yield from dialect.with_tables(store, write))


def _checked_completion(store: Store, job_id: int, write: Steps[bool]) -> Steps[bool]:
    checks = checks_of(store, _dialect(store.address.kind))
    yield from checks.before_complete(store, job_id)
    if not (yield from write):
        # The connection may lead elsewhere by now, which would also explain this.
        yield from checks.require_own_queue(store, job_id)
        return False
    yield from checks.after_complete(job_id)
    return True


def _explained(store: Store, steps: Steps[T]) -> Steps[T]:
    try:
        return (yield from steps)
    except Exception as error:
        if _dialect(store.address.kind).lacks_tables(original(error)):
            raise SchemaError(
                "This connection sees no inturn tables. Check that it leads to "
                f"{store.address}, and run `inturn migrate` or app.migrate()."
            ) from error
        raise


@cache
def _dialect(kind: str) -> Dialect:
    dialect: Dialect = importlib.import_module(f"inturn._stores.{kind}.borrowed").DIALECT
    return dialect


def _driver(store: Store, connection: object) -> Driver:
    driver = driver_of(connection)
    if driver.kind != store.address.kind:
        raise ConfigurationError(
            f"This {driver.name} connection is to {driver.kind}, "
            f"but the App's jobs are in {store.address}."
        )
    return driver


def _blocking(driver: Driver) -> Driver:
    if driver.is_async:
        raise ConfigurationError(
            "This connection is asynchronous. Await aenqueue, aenqueue_many or acomplete with it, "
            "or aschedule or aunschedule."
        )
    return driver
