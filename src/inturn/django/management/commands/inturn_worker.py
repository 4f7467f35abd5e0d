"""`manage.py inturn_worker`: another name for `manage.py inturn worker`."""

from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser

from inturn._cli.logs import LogFormat
from inturn._cli.worker_options import WorkerOptions
from inturn.django._arguments import add_parameters
from inturn.django._commands import InturnCommand, commands

# A subclass may read any option, so each has its default and its type by the time of `handle`.
_TYPES: dict[str, type] = {
    **dict.fromkeys(("concurrency", "processes", "max_jobs"), int),
    **dict.fromkeys(("lease", "grace"), float),
    "log_format": LogFormat,
}


class Command(InturnCommand):
    help = commands()["worker"].help
    _bad_value_code = 1  # Scripts written for release 1 expect this for a number out of range.

    def add_arguments(self, parser: CommandParser) -> None:
        add_parameters(parser, commands()["worker"], _TYPES)
        parser.set_defaults(**asdict(WorkerOptions()))

    def handle(self, *args: Any, **options: Any) -> None:
        self.run("worker", options)
