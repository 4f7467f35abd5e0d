"""`manage.py inturn_worker`: another name for `manage.py inturn worker`."""

from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser

from inturn._cli.worker_options import WorkerOptions
from inturn.django._arguments import add_parameters
from inturn.django._commands import InturnCommand, commands


class Command(InturnCommand):
    help = commands()["worker"].help

    def add_arguments(self, parser: CommandParser) -> None:
        add_parameters(parser, commands()["worker"])
        parser.set_defaults(**asdict(WorkerOptions()))  # A subclass may read any option.

    def handle(self, *args: Any, **options: Any) -> None:
        self.run("worker", options)
