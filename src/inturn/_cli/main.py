"""The `inturn` command."""

import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from inturn._cli import (
    act,
    declare,
    demo,
    enqueue,
    find,
    jobs,
    schedules,
    schema,
    serve,
    status,
    worker,
)
from inturn._cli.output import complain
from inturn._core.errors import Error

cli = typer.Typer(
    name="inturn",
    help="A durable job queue in your own SQL database. Try `inturn demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"inturn {version('inturn')}")
        raise typer.Exit


@cli.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None: ...


_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Run": (demo.demo, worker.worker, serve.serve),
    "Set up": (
        schema.migrate,
        declare.declare,
        schedules.schedules,
        schedules.schedule,
        schedules.unschedule,
    ),
    "Look": (
        status.status,
        find.jobs,
        find.errors,
        find.history,
        jobs.show,
        jobs.why,
        schema.doctor,
    ),
    "Act": (enqueue.enqueue, act.retry, act.cancel, act.pause, act.resume),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        cli.command(rich_help_panel=_panel)(_command)


def main(arguments: Sequence[str] | None = None) -> None:
    with as_whole_process():
        try:
            cli(arguments, prog_name="inturn")
        except Error as error:
            complain(error)
            sys.exit(1)


@contextmanager
def as_whole_process() -> Iterator[None]:
    """Print in any locale, and exit without a traceback after Ctrl-C or when a pipe is closed."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
