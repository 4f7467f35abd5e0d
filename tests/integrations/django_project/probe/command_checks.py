"""`call_command("inturn", …)`, under Django's test runner."""

import io
import json
import tempfile
from pathlib import Path
from unittest.mock import patch

import typer
from bank.jobs import transfer
from django.core.management import CommandError, call_command, load_command_class
from django.core.management.base import OutputWrapper
from django.db import connections
from django.test import TransactionTestCase

from inturn._cli.main import cli
from inturn.django import app
from inturn.testing import Queue


def inturn(*arguments, **options):
    out = io.StringIO()
    with patch("sys.stdout", io.StringIO()) as own:
        # A command that calls another passes on its own wrapper.
        call_command("inturn", *arguments, stdout=OutputWrapper(out), **options)
    assert own.getvalue() == ""
    return out.getvalue()


def ids(*arguments, **options):
    page = json.loads(inturn("jobs", *arguments, json=True, **options))
    return [job["id"] for job in page["jobs"]]


class CommandChecks(TransactionTestCase):
    def refusal(self, *arguments, code=1, **options):
        with self.assertRaises(CommandError) as caught:
            inturn(*arguments, **options)
        self.assertEqual(caught.exception.returncode, code)
        return str(caught.exception)

    def test_every_command_has_every_flag(self):
        parser = load_command_class("inturn.django", "inturn").create_parser("manage.py", "inturn")
        for name, command in typer.main.get_command(cli).commands.items():
            with patch("sys.stdout", io.StringIO()) as out, self.assertRaises(SystemExit):
                parser.parse_args([name, "--help"])
            self.assertIn(name, parser.format_help())
            self.assertNotIn("INTURN_DATABASE.", out.getvalue())
            for each in command.params:
                if each.opts[0].startswith("-") and not each.hidden:
                    for flag in each.opts + each.secondary_opts:
                        if (name, flag) != ("worker", "--database"):
                            self.assertIn(flag, out.getvalue(), name)

    def test_flags_and_keywords_mean_the_same(self):
        first, second = transfer.enqueue("ann", "bo", 1).id, transfer.enqueue("cy", "é", 1).id
        self.assertEqual(ids("--state", "new"), [second, first])
        self.assertEqual(ids(state="new", limit=1), [second])
        self.assertIn('"é"', inturn("show", second))
        self.assertIn("Would cancel 2 jobs", inturn("cancel", type="transfer", dry_run=True))
        self.assertEqual(inturn("cancel", first), f"Job {first} is cancelled.\n")
        self.assertEqual(ids(state="cancelled"), [first])

        flags = "--object", "a:{a?}", "--object", "b", "--version", 2, "--every", 60
        self.assertIn("Declared t version 2", inturn("declare", "t", *flags, "--no-catch-up"))
        keywords = {"object": ["a:{a?}", "b"], "version": 2, "every": 60}
        self.assertIn("so already", inturn("declare", "t", **keywords, catch_up=False))
        self.assertIn("Declared t version 2", inturn("declare", "t", **keywords))
        self.assertIn("Paused the object --x", inturn("pause", object="--x"))
        self.assertTrue(inturn("migrate", sql=True).endswith(";\n"))

    def test_a_failure_is_a_command_error_with_the_exit_code(self):
        self.assertIn("no job 999999", self.refusal("show", 999_999))
        self.assertIn("--limit", self.refusal("jobs", limit="many", code=2))
        self.assertIn("invalid choice", self.refusal("statos"))
        self.assertIn("takes no --database", self.refusal("worker", database="other", code=2))
        errors = io.StringIO()
        self.assertIn("did not succeed", self.refusal("retry", 999_999, stderr=errors))
        self.assertIn("no job 999999", errors.getvalue())
        said = self.refusal("status", database="postgresql://ann:hunter2@127.0.0.1/bank")
        self.assertEqual(said, "--database takes one of DATABASES: default, other.")
        for keywords in {"limit": 1}, {"nonsense": 1}, {"type": ["a", "b"]}:
            with self.assertRaises(TypeError):
                inturn("cancel", state="new", **keywords)

    def test_inturn_worker_keeps_the_exit_codes_and_the_types_of_release_1(self):
        for flag in "--concurrency", "--processes", "--lease":
            with self.assertRaises(CommandError) as caught:
                call_command("inturn_worker", flag, "0", "--drain")
            self.assertEqual(caught.exception.returncode, 1, flag)
        command = load_command_class("inturn.django", "inturn_worker")
        for flag in "--concurrency", "--grace", "--log-format":
            with patch("sys.stderr", io.StringIO()), self.assertRaises(SystemExit) as caught:
                command.run_from_argv(["manage.py", "inturn_worker", flag, "many"])
            self.assertEqual(caught.exception.code, 2, flag)
        parser = command.create_parser("manage.py", "inturn_worker")
        options = parser.parse_args(["--concurrency=4", "--lease=7.5"])
        self.assertEqual((options.concurrency, options.lease, options.grace), (4, 7.5, 25))

    def test_an_alias_leads_to_its_database_and_advice_repeats_it(self):
        transfer.enqueue("ann", "bo", 1)
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(patch.dict(connections["other"].settings_dict, NAME=folder / "other.db"))
        said = self.refusal("status", database="other")
        self.assertIn("`python manage.py inturn --database=other migrate`", said)
        inturn("--database=other", "migrate")
        self.assertEqual(ids("--database", "other"), [])
        (folder / "job.json").write_text('{"format": "t"}')
        inturn("enqueue", folder / "job.json", database="other")
        self.assertEqual(ids(database="other"), [1])
        self.assertIn("Next: python manage.py inturn worker\n", inturn("why", ids()[0]))
        with self.settings(INTURN_DATABASE_ALIAS="other"):
            self.assertIn(" t ", inturn("jobs"))

    def test_colours_follow_djangos_flags(self):
        self.assertNotIn("\x1b[", inturn("status"))
        self.assertIn("\x1b[", inturn("status", "--force-color"))
        with patch.dict("os.environ", FORCE_COLOR="1"):
            self.assertNotIn("\x1b[", inturn("--no-color", "status"))

    def test_a_test_queue_stands_in_for_the_database(self):
        with Queue(app) as queue:
            job = transfer.enqueue("ann", "bo", 1)
            self.assertEqual(ids(), [job.id])
            inturn("cancel", job.id)
            queue.run()
            self.assertEqual(job.state(), "cancelled")
        self.assertEqual(ids(), [])
