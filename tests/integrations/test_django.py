"""Django, through manage.py. The checks that run inside it are in django_project/probe."""

import json
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import django
import pytest

from tests.release.release_1 import restore
from tests.support.databases import query


def probe(url, kind, *, conn_max_age=0, **settings):
    """The environment that points the example at this database."""
    parts = urlsplit(url)
    if kind == "sqlite":
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": parts.path[1:]}
        database |= {"TEST": {"NAME": f"{parts.path[1:]}.test"}}
        database |= {"OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 60}}
    else:
        database = {"ENGINE": f"django.db.backends.{kind}", "NAME": parts.path[1:]}
        database |= {"HOST": parts.hostname, "PORT": parts.port, "USER": parts.username}
        database |= {"PASSWORD": unquote(parts.password or "")}
    return {
        "PROBE_DATABASE": json.dumps(database | {"CONN_MAX_AGE": conn_max_age}),
        "PROBE_SETTINGS": json.dumps(settings),
        "DJANGO_SETTINGS_MODULE": "probe_settings",
        "PYTHONPATH": str(Path(__file__).parent / "django_project"),
    }


def test_under_djangos_test_runner(url, kind, example, run):
    arguments = ["manage.py", "test", "--noinput", "probe.checks", "probe.task_checks", "bank"]
    log = run(*arguments, cwd=example("django_bank"), env=probe(url, kind))
    assert re.search(r"Ran 41 tests.*\sOK\s", log, re.DOTALL)


def test_tests_leave_neither_jobs_nor_connections_behind(url, kind, example, run):
    folder, env = example("django_bank"), probe(url, kind, conn_max_age=None)
    log = run("manage.py", "test", "--noinput", "probe.isolation_checks", cwd=folder, env=env)
    assert re.search(r"Ran 5 tests.*\sOK\s", log, re.DOTALL)
    assert kind != "sqlite" or not list(Path(urlsplit(url).path[1:]).parent.glob("*.test*"))


@pytest.mark.databases("sqlite", "postgresql")
def test_tests_run_in_parallel_and_without_migrations(url, kind, example, run):
    env = probe(url, kind, MIGRATION_MODULES={"inturn": None})
    # Django moves an SQLite database into memory for a process that it does not fork.
    forking = """import multiprocessing, runpy
multiprocessing.set_start_method("fork")
runpy.run_path("manage.py", run_name="__main__")"""
    arguments = ["-c", forking, "test", "--noinput", "--parallel", "2", "probe.isolation_checks"]
    assert "Ran 5 tests" in run(*arguments, cwd=example("django_bank"), env=env)


def test_migrate_makes_the_tables_whatever_the_router_says(url, kind, example, run):
    env = probe(url, kind, DATABASE_ROUTERS=["probe.routers.OnlyTheBank"])
    run("manage.py", "migrate", cwd=example("django_bank"), env=env)
    assert query(url, "SELECT count(*) FROM inturn_jobs") == [(0,)]


def test_migrate_upgrades_release_1s_tables_beside_its_nodes(url, kind, example, run):
    folder, env = example("django_bank"), probe(url, kind)
    restore(url, node_alive=True)
    run("manage.py", "migrate", "inturn", "0001", "--fake", cwd=folder, env=env)
    assert query(url, "SELECT * FROM inturn_nodes")[0][6:] == ()
    said = run("manage.py", "migrate", cwd=folder, env=env)
    assert "inturn.0002" in said and "waits for release 1's nodes to stop: node-77" in said
    progress = "SELECT migrations, oldest_release, conversion FROM inturn_control"
    assert query(url, progress) == [(2, 1, None)]

    query(url, "DELETE FROM inturn_nodes")
    assert "waits" not in run("manage.py", "migrate", cwd=folder, env=env)
    assert query(url, progress) == [(2, 2, None)]


@pytest.mark.databases("postgresql")
def test_migrate_makes_the_tables_of_a_migration_recorded_without_them(url, kind, example, run):
    folder, env = example("django_bank"), probe(url, kind)
    run("manage.py", "migrate", "bank", cwd=folder, env=env)
    assert query(url, "SELECT to_regclass('inturn_jobs')") == [(None,)]
    record = "INSERT INTO django_migrations (app, name, applied) VALUES (?, ?, now())"
    for name in ("0001_initial", "0002_format_2"):
        query(url, record, ["inturn", name])
    assert "No migrations to apply" in run("manage.py", "migrate", cwd=folder, env=env)
    assert query(url, "SELECT count(*) FROM inturn_jobs") == [(0,)]


@pytest.mark.databases("sqlite")
def test_a_worker_finds_the_tasks_of_a_subclass_and_of_another_backend(url, kind, example, run):
    package = "django.tasks" if django.VERSION >= (6, 0) else "django_tasks"
    backends = {
        alias: {"BACKEND": "probe.backends.CustomBackend"} for alias in ("default", "custom")
    }
    backends["immediate"] = {"BACKEND": f"{package}.backends.immediate.ImmediateBackend"}
    options = {"cwd": example("django_bank"), "env": probe(url, kind, TASKS=backends)}
    run("manage.py", "migrate", **options)
    enqueue = """from probe import cases
cases.coloured.enqueue()
cases.of_another_backend.using(backend="custom").enqueue(7)"""
    run("manage.py", "shell", "-c", enqueue, **options)
    run("manage.py", "inturn_worker", "--drain", **options)
    assert query(url, "SELECT result FROM inturn_jobs ORDER BY id") == [('"red"',), ("7",)]


def test_the_examples_tests_on_a_database_in_memory(example, run):
    assert "Ran 2 tests" in run("manage.py", "test", cwd=example("django_bank"))


@pytest.mark.databases("postgresql")
def test_the_worker_command_finds_the_jobs_of_each_app(url, kind, example, run):
    options = {"cwd": example("django_bank"), "env": probe(url, kind)}
    log = run("manage.py", "inturn_worker", code=1, **options)
    assert "manage.py migrate" in log and log.count("\n") == 1

    run("manage.py", "migrate", **options)
    query(url, "INSERT INTO bank_account (name, cents) VALUES ('ann', 5), ('bo', 0)")
    for envelope in (
        {"format": "transfer", "payload": {"source": "ann", "target": "bo", "cents": 3}},
        {"format": "bank.tasks.statement", "payload": {"name": "bo"}},
    ):
        query(url, "INSERT INTO inturn_jobs (envelope) VALUES (?)", [json.dumps(envelope)])
    run("manage.py", "inturn_worker", "--drain", "--processes", "1", **options)
    assert query(url, "SELECT result FROM inturn_jobs WHERE id = 2") == [('"bo has 3 cents."',)]
