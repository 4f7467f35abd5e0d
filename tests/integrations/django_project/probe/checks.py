"""Run by Django's own test runner, from test_django.py."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from asgiref.sync import sync_to_async
from bank.jobs import transfer
from bank.models import Account
from bank.tasks import statement
from django.db import connection, transaction
from django.test import TestCase, TransactionTestCase
from django.utils import timezone

import inturn
from inturn.django import app
from inturn.testing import Queue
from probe import tasks
from probe.framework import exceptions, signals

WAIT = 60


def stored():
    with connection.cursor() as cursor:
        cursor.execute("SELECT id FROM inturn_jobs WHERE state = 'new' ORDER BY id")
        return [job_id for (job_id,) in cursor.fetchall()]


class InTheTestDatabase(TestCase):
    def test_an_enqueue_rolls_back_with_atomic(self):
        kept = transfer.enqueue("ann", "100% 🙂", 1)
        with suppress(EOFError), transaction.atomic():
            transfer.enqueue_many([{"source": "a", "target": "b", "cents": 1}] * 2)
            self.assertEqual(len(stored()), 3)
            raise EOFError
        self.assertEqual(stored(), [kept.id])

    def test_a_schedule_rolls_back_with_atomic(self):
        with suppress(EOFError), transaction.atomic():
            transfer.schedule("rent", {"source": "a", "target": "b", "cents": 1}, cron="@monthly")
            raise EOFError
        transfer.schedule("fee", {"source": "a", "target": "b", "cents": 1}, cron="@monthly")
        self.assertEqual([transfer.unschedule("rent"), transfer.unschedule("fee")], [False, True])

    async def test_async_code_joins_the_same_transaction(self):
        job = await transfer.aenqueue("ann", "bo", 1)
        result = await statement.aenqueue("ann")
        self.assertEqual(await sync_to_async(stored)(), [job.id, int(result.id)])
        self.assertEqual((await statement.aget_result(result.id)).args, ["ann"])
        with self.assertRaises(inturn.JobNotFound):  # no other connection sees it yet
            await job.astate()


class WithATestQueue(TestCase):
    def setUp(self):
        self.queue = self.enterContext(Queue(app))
        tasks.ran.clear()

    def test_jobs_that_roll_back_never_run(self):
        tasks.note.enqueue(1)
        with suppress(EOFError), transaction.atomic():
            tasks.note.enqueue(2)
            raise EOFError
        self.assertEqual([job.payload["n"] for job in self.queue.jobs()], [1])
        self.queue.run()
        self.assertEqual((tasks.ran, stored()), ([1], []))

    def test_changes_to_schedules_that_roll_back_are_undone(self):
        def schedule(key, cents):
            transfer.schedule(key, {"source": "a", "target": "b", "cents": cents}, every=60)

        schedule("changed", 1)
        schedule("removed", 2)
        with suppress(EOFError), transaction.atomic():
            schedule("changed", 3)
            schedule("changed", 4)
            schedule("made", 5)
            self.assertTrue(transfer.unschedule("removed"))
            raise EOFError
        self.queue.advance(60)
        self.queue.run(raising=False)
        self.assertEqual(sorted(job.payload["cents"] for job in self.queue.jobs()), [1, 2])

    async def test_an_async_test_sees_its_own_rows(self):
        await Account.objects.abulk_create([Account(name="ann"), Account(name="bo")])
        await transfer.aenqueue("ann", "bo", 1)
        result = await statement.aenqueue("bo")
        await self.queue.arun()
        await result.arefresh()
        self.assertEqual(result.return_value, "bo has 1001 cents.")

    def test_priorities_and_run_after(self):
        due = timezone.now() + timedelta(hours=1)
        late = tasks.note.using(run_after=due).enqueue(1, key="a")
        tasks.note.enqueue(2, key="b")
        tasks.urgent.enqueue(3)
        tasks.note.using(priority=50, queue_name="mail").enqueue(4, key="c")
        self.queue.run()
        self.assertEqual(tasks.ran, [4, 3, 2])
        self.queue.advance(3601)
        self.queue.run()
        self.assertEqual(tasks.ran, [4, 3, 2, 1])
        self.assertEqual(tasks.note.get_result(late.id).task.run_after, due)

    def test_signals_and_refusals(self):
        heard = []

        def hear(task_result, **_):
            heard.append(task_result.status)

        for signal in (signals.task_enqueued, signals.task_started, signals.task_finished):
            signal.connect(hear)
        tasks.urgent.enqueue(1)
        self.queue.run()
        self.assertEqual(heard, ["READY", "RUNNING", "SUCCESSFUL"])
        self.assertRaises(TypeError, tasks.urgent.enqueue)
        self.assertRaises(TypeError, tasks.urgent.enqueue, object())
        self.assertRaises(inturn.InvalidJob, tasks.note.enqueue, 1, key=None)
        missing = exceptions.TaskResultDoesNotExist
        for result_id in ("99", "abc", "9" * 30, str(transfer.enqueue("a", "b", 1).id)):
            self.assertRaises(missing, tasks.note.get_result, result_id)


class WithAWorker(TransactionTestCase):
    def work(self, *ids, **options):
        async def main():
            async with app.worker(**options):
                for job_id in ids:
                    with suppress(inturn.JobFailed):
                        await app.get(int(job_id)).aresult(WAIT)

        asyncio.run(main())

    def test_transfers_complete_in_their_transaction(self):
        Account.objects.bulk_create([Account(name="ann"), Account(name="bo")])
        jobs = [transfer.enqueue("ann", "bo", 400) for _ in range(3)]
        result = statement.enqueue("bo")
        self.work(result.id)
        self.assertEqual([job.state() for job in jobs], ["completed", "completed", "failed"])
        result.refresh()
        self.assertEqual(result.return_value, "bo has 1800 cents.")

    def test_a_batch_completes_only_with_its_transaction(self):
        jobs = tasks.echo.enqueue_many({"text": text} for text in ("%s", "?", "é", "'"))
        self.work(jobs[-1].id)
        self.assertEqual([job.result(0) for job in jobs], [["%s", 2], ["?", 2], ["é", 2], ["'", 2]])

    def test_results_and_errors(self):
        good = tasks.note.enqueue(1, "x", other=[2])
        broken, given_up = tasks.broken.enqueue(), tasks.give_up.enqueue()
        with self.assertLogs(level="WARNING"):
            self.work(good.id, broken.id, given_up.id)

        good = tasks.note.get_result(good.id)
        self.assertEqual((good.args, good.kwargs, good.attempts), ([1, "x"], {"other": [2]}, 1))
        self.assertEqual(
            good.return_value, {"more": ["x"], "rest": {"other": [2]}, "objects": ["key:default"]}
        )
        self.assertTrue(good.enqueued_at <= good.started_at <= good.finished_at)
        broken.refresh()
        self.assertEqual((broken.status, broken.attempts), ("FAILED", 2))
        self.assertEqual([error.exception_class for error in broken.errors], [KeyError] * 2)
        self.assertIn(f"attempt 2 of {broken.id}", broken.errors[1].traceback)
        given_up.refresh()
        self.assertEqual([error.exception_class for error in given_up.errors], [inturn.Fail])

    def test_a_transaction_that_is_left_open_takes_no_other_job_with_it(self):
        careless = [tasks.leave_open.enqueue("ann"), tasks.aleave_open.enqueue("bo")]
        job = tasks.open_account.enqueue("cy")
        with self.assertLogs(level="ERROR"):
            self.work(job.id, concurrency=1)
        for each in careless:
            self.assertRaisesRegex(inturn.JobFailed, r"left an atomic\(\) block", each.result, 0)
        self.assertEqual([account.name for account in Account.objects.all()], ["cy"])

    def test_a_broken_connection_does_not_reach_the_next_job(self):
        tasks.break_connection.enqueue()
        job = tasks.use_connection.enqueue()
        self.work(job.id, concurrency=1)
        self.assertIs(job.result(0), True)
