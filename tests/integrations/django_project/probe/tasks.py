from asgiref.sync import sync_to_async
from bank.models import Account
from bank.tasks import task
from django.db import connection, transaction

import inturn
from inturn.django import app
from inturn.django.tasks import options
from probe import cases  # noqa: F401

ran = []


@task
@options(objects=["key:{key}"])
def note(n, *more, key="default", **rest):
    ran.append(n)
    return {"more": more, "rest": rest, "objects": inturn.current_job().objects}


@task(priority=10)
def urgent(n):
    ran.append(n)


@task(takes_context=True)
@options(max_attempts=2, backoff=0)
def broken(context):
    raise KeyError(f"attempt {context.attempt} of {context.task_result.id}")


@task
def give_up():
    raise inturn.Fail("Gone: for good")


@app.job("break-connection", objects=["connection"])
def break_connection():
    connection.ensure_connection()
    connection.set_autocommit(False)


@app.job("use-connection", objects=["connection"])
def use_connection():
    return connection.get_autocommit()


@app.job("open-account", objects=["connection"])
def open_account(name):
    Account.objects.create(name=name)


@app.job("leave-open", objects=["connection"], max_attempts=1)
def leave_open(name):
    transaction.atomic().__enter__()
    Account.objects.create(name=name)


@app.job("aleave-open", objects=["connection"], max_attempts=1)
async def aleave_open(name):
    await sync_to_async(lambda: leave_open(name))()


@app.batch("echo", objects=["line"], backoff=0)
def echo(items: list[dict]):
    with transaction.atomic():
        inturn.current_batch().complete(connection, [[item["text"], len(items)] for item in items])
        transaction.set_rollback(len(items) > 2)
