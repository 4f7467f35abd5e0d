"""The task backend beside Django's own. Run by Django's test runner, from test_django.py."""

import asyncio
import dataclasses
import json
import logging
import pickle
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from unittest import skipUnless

from bank.tasks import task
from django.db import connection, models
from django.test import TestCase, TransactionTestCase, override_settings
from django.utils import timezone

import inturn
from inturn.django import app
from inturn.django.tasks import Backend
from inturn.testing import Queue
from probe import cases, tasks
from probe.backends import CustomBackend
from probe.framework import PACKAGE, exceptions, signals, task_backends

WAIT = 60


class Colour(models.TextChoices):
    RED = "red"


def outcome(result):
    """What must be the same in a signal, in the stored result, and with another backend."""
    value = result.return_value if result.status == "SUCCESSFUL" else None
    classes = [error.exception_class for error in result.errors]
    return result.status, value, classes, result.attempts, result.args, result.kwargs


class Listening:
    def setUp(self):
        self.finished, self.senders, self.exceptions = {}, [], {}
        signals.task_finished.connect(self.hear_the_end)
        self.addCleanup(signals.task_finished.disconnect, self.hear_the_end)
        logging.disable(logging.CRITICAL)
        self.addCleanup(logging.disable, logging.NOTSET)

    def hear_the_end(self, sender, task_result, **_):
        self.finished.setdefault(task_result.id, []).append(task_result)
        self.exceptions[task_result.id] = sys.exc_info()[0]
        self.senders.append(sender)

    def ended(self, result):
        """Checks that one signal said what was stored, and returns status, value and errors."""
        result.refresh()
        [heard] = self.finished[result.id]
        self.assertEqual(outcome(heard), outcome(result))
        self.assertEqual((heard.task, heard.enqueued_at), (result.task, result.enqueued_at))
        for one in (heard, result):
            times = [one.enqueued_at, one.started_at, one.last_attempted_at, one.finished_at]
            self.assertEqual(times, sorted(times))
        return outcome(result)[:3]

    def execute(self, statement, *values):
        with connection.cursor() as cursor:
            cursor.execute(statement, values)
            return cursor.fetchall() if cursor.description else None

    def insert(self, envelope):
        self.execute("INSERT INTO inturn_jobs (envelope) VALUES (%s)", json.dumps(envelope))
        return str(self.execute("SELECT max(id) FROM inturn_jobs")[0][0])


class BeforeItRuns(Listening, TestCase):
    def test_a_result_is_read_as_it_was_enqueued(self):
        soon = timezone.now() + timedelta(minutes=1)
        for one in (
            cases.echo,
            cases.aecho,
            cases.echo.using(priority=-100, queue_name="mail", run_after=soon),
            cases.echo.using(priority=5.0, run_after=timedelta(minutes=1)),
            cases.echo.using(backend="custom", run_after=datetime.min.replace(tzinfo=UTC)),
            cases.with_a_float_priority,
        ):
            with self.subTest(one):
                arguments = [] if one is cases.with_a_float_priority else [(1, {2: None}), 2**70]
                result = one.enqueue(*arguments)
                self.assertEqual((result.status, result.task, result.attempts), ("READY", one, 0))
                self.assertEqual(one.get_result(result.id), result)

    async def test_a_result_is_read_in_async_code(self):
        result = await cases.aecho.aenqueue(1)
        self.assertEqual(await cases.aecho.aget_result(result.id), result)
        with self.assertRaises(exceptions.TaskResultMismatch):
            await cases.echo.aget_result(result.id)
        for other in (f"0{result.id}", f"{result.id}\n", "", None):
            with self.assertRaises(exceptions.TaskResultDoesNotExist):
                await cases.aecho.aget_result(other)

    @override_settings(USE_TZ=False, TIME_ZONE="Asia/Tokyo")
    def test_times_are_naive_without_use_tz(self):
        with timezone.override("America/Lima"), Queue(app) as queue:
            late = cases.echo.using(run_after=timezone.now() + timedelta(hours=1)).enqueue()
            self.assertEqual(cases.echo.get_result(late.id), late)
            queue.run()
            self.assertEqual(self.finished, {})
            queue.advance(3601)
            queue.run()
            self.assertEqual(self.ended(late)[0], "SUCCESSFUL")
            self.assertLess(late.started_at - late.enqueued_at, timedelta(hours=2))

    @skipUnless(PACKAGE == "django.tasks", "django-tasks cannot pickle a task")
    def test_a_result_can_be_pickled(self):
        result = cases.echo.get_result(cases.echo.enqueue(1).id)
        self.assertEqual(pickle.loads(pickle.dumps(result)), result)

    def test_the_backend_that_enqueued_is_named(self):
        result = task_backends["custom"].enqueue(cases.echo, [], {})
        self.assertEqual((result.backend, result.task), ("custom", cases.echo))
        self.assertEqual(task_backends["custom"].get_result(result.id), result)

    def test_two_functions_with_one_path_get_a_warning(self):
        with self.assertWarnsRegex(RuntimeWarning, "Two tasks have the path probe.cases.<lambda>"):
            cases.twins[1].enqueue()


class WhenItRuns(Listening, TestCase):
    def setUp(self):
        super().setUp()
        self.queue = self.enterContext(Queue(app))

    def run_one(self, one, /, *args, **kwargs):
        result = task_backends[one.backend].enqueue(one, args, kwargs)
        self.queue.run(raising=False)
        return result

    def test_arguments_arrive_as_with_the_immediate_backend(self):
        for one, args, kwargs in (
            (cases.echo, [1, (2,), b"text", Colour.RED, None, 1.0, "\0"], {"b": 1, "a": 2}),
            (cases.aecho, [1], {"function": 2, "payload": 3, "args": 4}),
            (cases.echo, [1], {"*": [2], "**": {"*": 3}}),
            (cases.echo, [], {"*": [2]}),
            (cases.by_position, [1], {"a": 2}),
            (cases.by_position, [], {"a": 2}),
            (cases.given_the_first, [1, 2], {}),
            (cases.given_the_first, [1], {"b": 2}),
            (cases.given_a_keyword, [1], {}),
            (cases.of_a_tenant, ["shop", 1], {}),
            (cases.annotated, [1], {}),
            (cases.with_a_float_priority, [], {}),
        ):
            with self.subTest(one.name, args=args, kwargs=kwargs):
                result = self.run_one(one, *args, **kwargs)
                self.assertEqual(self.ended(result)[0], "SUCCESSFUL")
                expected = task_backends["immediate"].enqueue(one, args, kwargs)
                self.assertEqual(outcome(result), outcome(expected))
                self.assertEqual(list(result.kwargs), list(kwargs))

    def test_a_template_reads_the_parameter_of_its_name_or_none(self):
        cases.by_position.enqueue(1, a=2)
        self.assertEqual(self.queue.jobs()[0].payload["a"], 1)
        result = self.run_one(cases.locked_and_given_the_first, a=1, b=2)
        self.assertEqual(self.ended(result)[1], ["a:1"])
        # By position, the 2 would be taken for `a`, and the job would lock the wrong object.
        self.assertRaises(inturn.InvalidJob, cases.locked_and_given_the_first.enqueue, 1, 2)

    def test_a_default_that_is_a_choice_gets_no_warning(self):
        logging.disable(logging.NOTSET)
        with self.assertNoLogs("inturn", "WARNING"):
            result = self.run_one(cases.with_a_choice)
        self.assertEqual(self.ended(result)[1], [True, "size:large"])

    def test_a_timedelta_defers(self):
        late = self.run_one(cases.echo.using(run_after=timedelta(hours=1)))
        past = self.run_one(cases.echo.using(run_after=timedelta(hours=-1)))
        self.assertEqual(list(self.finished), [past.id])
        self.queue.advance(3601)
        self.queue.run()
        self.assertEqual(self.ended(late)[0], "SUCCESSFUL")

    def test_a_subclass_sends_the_signals_and_keeps_its_tasks_fields(self):
        result = self.run_one(dataclasses.replace(cases.coloured, colour="blue"))
        self.assertEqual(self.ended(result)[1], "blue")
        self.run_one(cases.echo)
        self.assertEqual(self.senders, [CustomBackend, Backend])

    def test_one_function_can_be_two_tasks(self):
        without_context = task(cases.third_time_lucky.func)
        result = self.run_one(without_context, "no context")
        self.assertEqual(self.ended(result)[2], [AttributeError] * 3)

    def test_a_result_that_cannot_be_stored_fails(self):
        for name in cases.VALUES:
            with self.subTest(name):
                expected = TypeError if name == "object" else inturn.Fail
                result = self.run_one(cases.returns, name)
                self.assertEqual(self.ended(result), ("FAILED", None, [expected]))

    def test_the_context_and_the_signal_know_the_earlier_attempts(self):
        result = self.run_one(cases.third_time_lucky)
        expected = "SUCCESSFUL", ["builtins.KeyError"] * 2, [KeyError] * 2
        self.assertEqual(self.ended(result), expected)
        self.assertEqual(self.finished[result.id][0].started_at, result.started_at)

    def test_a_task_that_will_run_again_has_not_finished(self):
        failed, later = self.run_one(cases.fails_then_waits), self.run_one(cases.retries_later)
        for result, errors in ((failed, [KeyError]), (later, [])):
            result.refresh()
            self.assertEqual(outcome(result)[:3], ("READY", None, errors))
            app.get(int(result.id)).cancel()
            result.refresh()
            self.assertEqual(outcome(result)[:3], ("FAILED", None, [*errors, inturn.Fail]))
        self.assertEqual(self.finished, {})

    def test_the_signal_follows_a_hook_that_raises(self):
        for ending, error in (("before", PermissionError), ("after", ConnectionError)):
            result = self.run_one(cases.hooked, ending)
            self.assertEqual(self.ended(result), ("FAILED", None, [error]))

    def test_a_receiver_that_raises_at_the_start_fails_the_task(self):
        def refuse(**_):
            raise PermissionError

        signals.task_started.connect(refuse)
        self.addCleanup(signals.task_started.disconnect, refuse)
        self.assertEqual(self.ended(self.run_one(cases.echo)), ("FAILED", None, [PermissionError]))

    def test_django_logs_each_step_and_the_exception(self):
        logging.disable(logging.NOTSET)
        for one in (cases.raises, cases.araises):
            with self.assertLogs(PACKAGE, "DEBUG") as logs, self.assertLogs("inturn"):
                result = self.run_one(one, "plain")
            self.assertEqual([r.levelname for r in logs.records], ["DEBUG", "INFO", "ERROR"])
            self.assertTrue(all(f"id={result.id} " in line for line in logs.output))
            self.assertIn("ValueError: no: never", logs.output[2])


class InAWorker(Listening, TransactionTestCase):
    def work(self, *results):
        async def main():
            async with app.worker():
                for result in results:
                    with suppress(inturn.JobFailed):
                        await app.get(int(result.id)).aresult(WAIT)

        asyncio.run(main())

    def test_every_exception_is_reported_as_by_the_immediate_backend(self):
        calls = [(one, name) for one in (cases.raises, cases.araises) for name in cases.EXCEPTIONS]
        results = [one.enqueue(name) for one, name in calls]
        self.work(*results)
        for (one, name), result in zip(calls, results, strict=True):
            with self.subTest(name, task=one.name):
                expected = cases.raises.using(backend="immediate").enqueue(name)
                self.assertEqual(self.ended(result), outcome(expected)[:3])
                self.assertIs(self.exceptions[result.id], expected.errors[0].exception_class)
                if name != "odd text":  # which is stored with escapes
                    ends = [r.errors[0].traceback[-10:] for r in (result, expected)]
                    self.assertEqual(*ends)

    def test_a_timeout_or_a_cancellation_finishes_the_task(self):
        results = [one.enqueue() for one in (cases.asleep, cases.polling, cases.cancels_itself)]
        self.work(*results)
        for result, why in zip(results, ("Timed out", "Timed out", "Cancelled"), strict=True):
            self.assertEqual(self.ended(result), ("FAILED", None, [inturn.Fail]))
            for one in (result, *self.finished[result.id]):
                self.assertIn(why, one.errors[0].traceback)

    def test_a_shutdown_does_not_finish_the_task(self):
        result = cases.waits_for_the_shutdown.enqueue()

        async def main():
            started = asyncio.Event()

            async def hear(**_):
                started.set()

            signals.task_started.connect(hear)
            async with app.worker(grace=0):
                await asyncio.wait_for(started.wait(), WAIT)
            signals.task_started.disconnect(hear)

        asyncio.run(main())
        result.refresh()
        self.assertEqual((result.status, self.finished), ("READY", {}))

    def test_a_stop_during_the_last_signal_does_not_undo_a_success(self):
        result = cases.aecho.enqueue()

        async def cancel(**_):
            job = inturn.current_job()
            await app.get(job.id).acancel()
            while job._job.stop is None:
                await asyncio.sleep(0.01)
            await asyncio.sleep(0.01)

        signals.task_finished.connect(cancel)
        self.addCleanup(signals.task_finished.disconnect, cancel)
        self.work(result)
        self.assertEqual(self.ended(result)[0], "SUCCESSFUL")

    def test_a_task_that_completes_its_own_job(self):
        results = [cases.completes.enqueue(then) for then in ("return", "raise", "roll back")]
        self.work(*results)
        expected = [("SUCCESSFUL", "committed", [])] * 2 + [("FAILED", None, [inturn.Fail])]
        self.assertEqual([self.ended(result) for result in results], expected)

    def test_a_task_that_leaves_a_transaction_open_is_announced_as_failed(self):
        results = [cases.leaves_a_block_open.enqueue(), cases.aleaves_a_block_open.enqueue()]
        self.work(*results)
        for result in results:
            self.assertEqual(self.ended(result), ("FAILED", None, [inturn.Error]))

    def test_jobs_of_other_producers(self):
        job = {"format": cases.by_position.module_path, "payload": {"a": 1, "b": 2}}
        ids = [self.insert(job | {"dedupe_key": "k"}) for _ in range(2)]
        ids += [self.insert(job | {"metadata": odd}) for odd in ({"django": {"args": 1}}, [1])]
        first, duplicate, *others = results = [cases.by_position.get_result(id) for id in ids]
        self.work(*results)
        for result in (first, *others):
            self.assertEqual(self.ended(result), ("SUCCESSFUL", [1, {"b": 2}], []))
        duplicate.refresh()
        self.assertEqual(outcome(duplicate), outcome(first))

    def test_a_job_whose_metadata_has_only_the_required_fields(self):
        call = {"args": ["n"], "kwargs": ["other"], "priority": 7, "queue_name": "mail"}
        call |= {"backend": "default", "run_after": "2020-01-02T03:04:05+00:00"}
        payload = {"key": "default", "n": 1, "other": [2], "*": ["x"]}
        job = {"format": "probe.tasks.note", "payload": payload, "metadata": {"django": call}}
        result = tasks.note.get_result(self.insert(job))
        due = datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC)
        self.assertEqual(
            result.task, tasks.note.using(priority=7, queue_name="mail", run_after=due)
        )
        self.work(result)
        value = {"more": ["x"], "rest": {"other": [2]}, "objects": ["key:default"]}
        self.assertEqual(self.ended(result), ("SUCCESSFUL", value, []))
        self.assertEqual((result.args, result.kwargs), ([1, "x"], {"other": [2]}))
