"""Handlers and hooks that act on the whole process, as the code of a script would."""

import asyncio
import multiprocessing
import os
import resource
import time
from contextlib import suppress

import inturn

app, with_a_pool, ending_badly = inturn.App(), inturn.App(), inturn.App()
runs_of_the_neighbour, open_resources, left_behind = [], [], []


@app.lifespan
async def resources():
    open_resources.append("pool")
    try:
        yield
    finally:
        open_resources.clear()


async def cancel_other_tasks():
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)
    return "tidied"


@app.job("neighbour", max_attempts=1)
async def neighbour():
    runs_of_the_neighbour.append(inturn.current_job().attempt)
    await asyncio.sleep(1000 if len(runs_of_the_neighbour) == 1 else 0)
    return runs_of_the_neighbour


@app.job("tidy", max_attempts=1)
async def tidy():
    while not runs_of_the_neighbour:
        await asyncio.sleep(0.001)
    return await cancel_other_tasks()


isolated_tidy = app.job("isolated tidy", isolated=True, max_attempts=1)(cancel_other_tasks)


@app.job("always tidy", max_attempts=1)
async def always_tidy():
    print("A run began.", flush=True)
    try:
        await asyncio.sleep(0.05)
    finally:
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0.01)


async def end_the_loop():
    loop = asyncio.get_running_loop()
    await loop.shutdown_asyncgens()
    await loop.shutdown_default_executor()
    loop.call_soon(loop.stop)
    loop.stop()
    await asyncio.sleep(0.01)
    return await asyncio.to_thread(len, open_resources)


enders = [
    app.job(f"end the loop {isolated}", isolated=isolated, max_attempts=1)(end_the_loop)
    for isolated in (False, True)
]


@app.job("await all", isolated=True, max_attempts=1)
async def await_all():
    task = asyncio.create_task(asyncio.sleep(0.01, "awaited"))
    await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})
    return task.result()


@app.job("leak files", isolated=True, max_attempts=1)
def leak_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    with suppress(OSError):
        while True:
            os.dup(2)
    return "leaked"


@app.job("fill the executor")
async def fill_the_executor():
    work = asyncio.gather(*(asyncio.to_thread(time.sleep, 1000) for _ in range(40)))
    await asyncio.sleep(0.3)  # The worker looks meanwhile whether the queue is drained.
    print("The executor is full.", flush=True)
    await work


async def leave_a_stubborn_task():
    async def ignore_cancellation():
        while True:
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(1000)
            print("The task goes on.", flush=True)

    left_behind.append(asyncio.create_task(ignore_cancellation()))


leave_a_task = app.job("leave a task")(leave_a_stubborn_task)
ending_badly.job("leave a task")(leave_a_stubborn_task)


@ending_badly.lifespan
def fail_to_close():
    yield
    raise OSError("cannot close")


@with_a_pool.lifespan
def processes():
    sleeper = multiprocessing.get_context("fork").Process(target=time.sleep, args=[100])
    sleeper.start()
    yield
    sleeper.terminate()
    sleeper.join(3)
    print(f"The sleeper ended with {sleeper.exitcode}.", flush=True)
    sleeper.kill()


with_a_pool.job("nothing", isolated=True)(lambda: None)
