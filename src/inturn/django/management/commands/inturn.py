"""`manage.py inturn COMMAND`: every command of the CLI, on the project's database."""

from argparse import SUPPRESS, ArgumentParser
from importlib.metadata import version
from typing import Any

from django.core.management.base import CommandError, CommandParser

from inturn.django._arguments import add_parameters, parameters_of
from inturn.django._commands import InturnCommand, commands

_DATABASE_HELP = 'One of DATABASES. Default: INTURN_DATABASE_ALIAS, or else "default".'


class Command(InturnCommand):
    help = "Run, inspect and operate the job queue."

    def get_version(self) -> str:
        return f"inturn {version('inturn')}"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--database", metavar="ALIAS", help=_DATABASE_HELP)
        chooser = parser.add_subparsers(
            title="commands", dest="subcommand", metavar="COMMAND", required=True
        )
        for name, command in commands().items():
            text = command.help.replace("%", "%%")
            own = chooser.add_parser(name, help=text, description=command.help, allow_abbrev=False)
            add_parameters(own, command)
            if _has_database(command):
                own.add_argument(
                    "--database", metavar="ALIAS", default=SUPPRESS, help=_DATABASE_HELP
                )
            _add_djangos_flags(own)

    def handle(self, *args: Any, subcommand: str, **options: Any) -> None:
        command = commands()[subcommand]
        if options["database"] is not None and not _has_database(command):
            raise CommandError(f"inturn {subcommand} takes no --database.", returncode=2)
        # `call_command` accepts the keywords of every subcommand. Ignoring one of another's
        # could make a selection wider than was meant.
        known = {key for each in commands().values() for key in parameters_of(each)}
        if foreign := known.intersection(options).difference(parameters_of(command)):
            names = ", ".join(sorted(foreign))
            raise TypeError(f"Unknown option(s) for inturn {subcommand} command: {names}.")
        self.run(subcommand, options)


def _has_database(command: Any) -> bool:
    return any(parameter.name == "database" for parameter in command.params)


def _add_djangos_flags(parser: ArgumentParser) -> None:
    """Let the flags of every management command also come after the subcommand."""
    unlisted: dict[str, Any] = {"default": SUPPRESS, "help": SUPPRESS}
    parser.add_argument("-v", "--verbosity", type=int, choices=range(4), **unlisted)
    for flag in "--settings", "--pythonpath":
        parser.add_argument(flag, **unlisted)
    for flag in "--traceback", "--no-color", "--force-color", "--skip-checks":
        parser.add_argument(flag, action="store_true", **unlisted)
