"""`manage.py inturn`. The checks of `call_command` are in django_project/probe."""

import json
import re
import signal

import httpx
import pytest

from inturn._cli.caller import Caller
from tests.integrations.test_django import probe
from tests.support.databases import query

PASSWORD = "hunter2-of-the-bank"


@pytest.mark.databases("sqlite")
def test_call_command(url, kind, example, run):
    other = {"ENGINE": "django.db.backends.sqlite3", "NAME": "other.db"}
    default = json.loads(probe(url, kind)["PROBE_DATABASE"])
    env = probe(url, kind, DATABASES={"default": default, "other": other})
    folder = example("django_bank")
    log = run("manage.py", "test", "--noinput", "probe.command_checks", cwd=folder, env=env)
    assert re.search(r"Ran 7 tests.*\sOK\s", log, re.DOTALL)


def test_the_commands_use_the_projects_database(rig, kind, example, run, processes):
    env = probe(rig.url, kind) | {"INTURN_DATABASE": "sqlite:///not-this.db"}
    settings = f"--settings={env.pop('DJANGO_SETTINGS_MODULE')}"
    options = {"cwd": example("django_bank"), "env": env}
    job = rig.enqueue("transfer")
    said = run("manage.py", "inturn", "why", str(job), settings, **options)
    assert said.endswith(f"Next: python manage.py inturn {settings} worker\n")
    if kind != "sqlite":
        return

    assert run("manage.py", "inturn", settings, "show", "99", code=1, **options) == (
        "CommandError: There is no job 99. It may have ended and been pruned.\n"
    )
    server = processes.python(
        "manage.py", "inturn", "serve", "--http=127.0.0.1:0", settings, **options
    )
    address = server.wait_for(lambda: re.search(r"Serving HTTP on (\S+)\n", server.log), 60)[1]
    httpx.post(f"{address}/v1/jobs/{job}/cancel", trust_env=False, timeout=60).raise_for_status()
    assert query(rig.url, "SELECT state FROM inturn_jobs") == [("cancelled",)]

    watcher = processes.python("manage.py", "inturn", "status", "--watch", settings, **options)
    watcher.wait_for_log("cancelled", 60)
    watcher.send(signal.SIGINT)
    assert watcher.wait() == 130 and "Traceback" not in watcher.log


@pytest.mark.databases("postgresql", "mysql")
def test_a_refused_login_shows_no_password(url, kind, example, run):
    env = probe(url, kind)
    database = json.loads(env["PROBE_DATABASE"]) | {"USER": "nobody", "PASSWORD": PASSWORD}
    env["PROBE_DATABASE"] = json.dumps(database)
    arguments = "manage.py", "inturn", "status", "--traceback", "--skip-checks"
    log = run(*arguments, code=1, cwd=example("django_bank"), env=env)
    assert "CommandError" in log and "nobody" in log and PASSWORD not in log


@pytest.mark.parametrize(
    ("advice", "reworded"),
    [
        ("inturn a x && inturn b x", "mine a x && mine b x"),
        ("inturn resume 'x && inturn y'", "mine resume 'x && inturn y'"),
        ("Run `inturn doctor`. If inturn's tables…", "Run `mine doctor`. If inturn's tables…"),
        ("inturn cannot read MySQL's option files.", "inturn cannot read MySQL's option files."),
    ],
)
def test_advice_names_the_callers_program(advice, reworded):
    assert Caller(program="mine").reworded(advice) == reworded
