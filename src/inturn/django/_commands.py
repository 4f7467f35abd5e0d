"""Runs the commands of inturn's CLI as management commands."""

import os
import shlex
import sys
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import typer
from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import connections

from inturn._cli.caller import Caller, called_by
from inturn._cli.main import as_whole_process, cli
from inturn._cli.worker import with_worker_options
from inturn._cli.worker_options import WorkerOptions
from inturn._cli.worker_process import run_worker
from inturn._core.errors import ConfigurationError, Error, SchemaError
from inturn._stores.contract import Store
from inturn.django import app
from inturn.django._arguments import invoke
from inturn.django._database import database_alias, store_for
from inturn.django._registry import registry


@with_worker_options
def worker(*, options: WorkerOptions) -> None:
    """Run the handlers that the installed apps declare in jobs.py and tasks.py."""
    run_worker(lambda: app, options)


@cache
def commands() -> dict[str, Any]:
    """Every command of the CLI by its name. Only the worker differs: it needs no App named."""
    own = typer.Typer(add_completion=False)
    own.command()(worker)
    group: Any = typer.main.get_command(cli)
    return {**group.commands, "worker": typer.main.get_command(own)}


class InturnCommand(BaseCommand):
    _program = "python manage.py"
    _bad_value_code = 2

    def run_from_argv(self, argv: list[str]) -> None:
        is_script = argv[0].endswith(".py") and os.path.basename(argv[0]) != "__main__.py"
        self._program = f"python {shlex.quote(argv[0])}" if is_script else "django-admin"
        with as_whole_process():
            super().run_from_argv(argv)

    def run(self, name: str, options: Mapping[str, Any]) -> None:
        alias = options.get("database")
        who = Caller(
            partial(_open_store, alias),
            shlex.join([*shlex.split(self._program), "inturn", *_choosing_flags(options)]),
            options.get("stdout") or sys.stdout,
            options.get("stderr") or sys.stderr,
            _colour(options),
        )
        try:
            with called_by(who):
                invoke(commands()[name], options)
        except typer.BadParameter as error:
            raise CommandError(error.format_message(), returncode=self._bad_value_code) from None
        except typer.Exit as ending:
            if code := ending.exit_code:
                text = f"inturn {name} did not succeed. Its output says why."
                raise CommandError(text, returncode=code) from None
        except SchemaError as error:
            alias = alias or database_alias()
            if alias != database_alias():  # Django's migration makes no tables there.
                raise CommandError(who.reworded(str(error))) from error
            command = "manage.py migrate" + ("" if alias == "default" else f" --database {alias}")
            raise CommandError(f"{error} With Django, that is `{command}`.") from error
        except Error as error:
            raise CommandError(who.reworded(str(error))) from error


def _open_store(alias: str | None, _url: str | None) -> Store:
    alias = database_alias() if alias is None else alias
    if alias not in settings.DATABASES:  # The value is not repeated, as a URL may hold a password.
        raise ConfigurationError(
            f"--database takes one of DATABASES: {', '.join(settings.DATABASES)}."
        )
    # A test queue stands in for the App's own database.
    stand_in = registry.opened if alias == database_alias() else None
    return stand_in or store_for(connections[alias])


def _choosing_flags(options: Mapping[str, Any]) -> list[str]:
    """The flags that a suggested command must repeat in order to reach the same database."""
    names = ("settings", "pythonpath", "database")
    return [f"--{name}={options[name]}" for name in names if options.get(name)]


def _colour(options: Mapping[str, Any]) -> bool | None:
    if options.get("force_color"):
        return True
    is_off = options.get("no_color") or os.environ.get("DJANGO_COLORS") == "nocolor"
    return False if is_off else None
