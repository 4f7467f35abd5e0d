"""Tasks with every kind of signature and ending. tasks.py imports this module, not its names."""

import asyncio
import functools
import json
import sys
import time
from dataclasses import dataclass

from asgiref.sync import sync_to_async
from bank.tasks import task
from django.db import connection, models, transaction

import inturn
from inturn.django import app
from inturn.django.tasks import options


@task
def echo(*args, **kwargs):
    return [args, kwargs]


@task
async def aecho(*args, **kwargs):
    return [args, kwargs]


@task
@options(objects=["a:{a}"])
def by_position(a=0, /, **kwargs):
    return [a, kwargs]


class Size(models.TextChoices):
    LARGE = "large"


@task
@options(objects=["size:{size}"])
def with_a_choice(size=Size.LARGE):
    return [size is Size.LARGE, *inturn.current_job().objects]


def supplying(*first, **named):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*first, *args, **named, **kwargs)

        return wrapper

    return decorate


def taking_a_tenant(function):
    @functools.wraps(function)
    def wrapper(tenant, *args):
        return [tenant, function(*args)]

    return wrapper


@task
@supplying("db")
def given_the_first(db, a, b):
    return [db, a, b]


@task
@options(objects=["a:{a}"])
@supplying("db")
def locked_and_given_the_first(db, a, b):
    return inturn.current_job().objects


@task
@options(objects=["a:{a}"])
@supplying(db="db")
def given_a_keyword(a, *, db):
    return [a, db]


@task
@options(objects=["tenant:{tenant}"])
@taking_a_tenant
def of_a_tenant(a):
    return a


@task(backend="immediate")
def of_another_backend(a):
    return a


@task(backend="custom", takes_context=True)
def coloured(context):
    return context.task_result.task.colour


if sys.version_info >= (3, 14):

    @task
    def annotated(a: OnlyForTypeCheckers):  # noqa: F821
        return a
else:
    annotated = echo


@task(priority=5.0)
def with_a_float_priority():
    pass


twins = [task(lambda: "first"), task(lambda: "second")]


class Declined(inturn.Fail):
    pass


class Reworded(inturn.Fail):
    def __str__(self):
        return "other words"


@dataclass
class WithFields(Exception):
    code: int


def _syntax_error():
    compile("a = (1 +* 2)", "<input>", "exec")


def _raising(error, cause=None, note=None):
    def act():
        made = error()
        if note:
            made.add_note(note)
        raise made from cause

    return act


EXCEPTIONS = {
    "plain": _raising(lambda: ValueError("no: never")),
    "no message": _raising(KeyError),
    "exit": _raising(lambda: SystemExit(3)),
    "syntax": _syntax_error,
    "syntax with no place": _raising(lambda: IndentationError("odd")),
    "group": _raising(lambda: ExceptionGroup("two", [KeyError(1), ValueError(2)])),
    "base group": _raising(lambda: BaseExceptionGroup("one", [SystemExit(1)]), KeyError(1)),
    "of a library": lambda: json.loads("{"),
    "fields": _raising(lambda: WithFields(7)),
    "lines and a note": _raising(lambda: OSError("a\nKeyError: b"), note="TypeError: c"),
    "long": _raising(lambda: ValueError("x" * 50_000)),
    "odd text": _raising(lambda: ValueError("\0 \udc80 🙂")),
    "chained": _raising(lambda: TypeError("a"), ValueError("TypeError: a")),
    "fail": _raising(lambda: inturn.Fail("Gone")),
    "fail that quotes its cause": _raising(lambda: inturn.Fail("KeyError: 1"), KeyError(1)),
    "fail with lines": _raising(lambda: Declined("It said:\nKeyError: 1")),
    "fail in other words": _raising(lambda: Reworded("no funds"), KeyError(1)),
    "subclass of fail": _raising(lambda: Declined("no funds")),
}
VALUES = {
    "nan": [float("nan")],
    "large": "x" * 2**20,
    "deep": functools.reduce(lambda inner, _: [inner], range(101), []),
    "surrogate": "\udc80",
    "object": object(),
}


@task
def raises(name):
    EXCEPTIONS[name]()


@task
async def araises(name):
    EXCEPTIONS[name]()


@task
def returns(name):
    return VALUES[name]


@task(takes_context=True)
@options(max_attempts=3, backoff=0)
def third_time_lucky(context):
    if context.attempt < 3:
        raise KeyError(context.attempt)
    return [error.exception_class_path for error in context.task_result.errors]


@task
@options(max_attempts=2, backoff=60)
def fails_then_waits():
    raise KeyError


@task
def retries_later():
    raise inturn.RetryLater(60)


@task
def hooked(ending):
    return "from the task"


@app.around_job
def interfere(job):
    """Changes the ending of `hooked`, as a hook that commits a transaction can."""
    ending = job.type == hooked.module_path and hooked.get_result(str(job.id)).args[0]
    if ending == "before":
        raise PermissionError
    yield
    if ending == "after":
        raise ConnectionError


@task
@options(timeout=0.05)
async def asleep():
    await asyncio.sleep(60)


@task
@options(timeout=0.05)
def polling():
    while not inturn.current_job().stopping:
        time.sleep(0.01)
    return "half done"


@task
@options(max_attempts=5)
async def cancels_itself():
    await sync_to_async(app.get(inturn.current_job().id).cancel)()
    await asyncio.sleep(60)


@task
async def waits_for_the_shutdown():
    await asyncio.sleep(60)


@task
def completes(then):
    with transaction.atomic():
        inturn.current_job().complete(connection, "committed")
        transaction.set_rollback(then == "roll back")
    if then == "raise":
        raise KeyError
    return "returned"


@task
def leaves_a_block_open():
    transaction.atomic().__enter__()


@task
async def aleaves_a_block_open():
    await sync_to_async(leaves_a_block_open.func)()
