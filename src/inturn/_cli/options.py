"""The options that many commands share, and a way to give a command a whole group of them."""

import functools
import inspect
from collections.abc import Callable, Iterable
from inspect import Parameter
from typing import Annotated, Any, get_args

import typer

from inturn._service.select import CRITERIA, Selection

CommandFunction = Callable[..., None]

Database = Annotated[
    str | None,
    typer.Option(
        "--database",
        metavar="URL",
        help="The database. Default: $INTURN_DATABASE.",
        show_default=False,
    ),
]
After = Annotated[str | None, typer.Option(metavar="CURSOR", help="Go on where a page ended.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def option(name: str, kind: Any, default: Any, *flags: str, **details: Any) -> Parameter:
    """Make the parameter that stands for an option. `details` go to `typer.Option`."""
    annotation: Any = Annotated[kind, typer.Option(*flags, **details)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def option_group(
    name: str, options: Iterable[Parameter], collect: Callable[..., object]
) -> Callable[[CommandFunction], CommandFunction]:
    """Decorate a command so that typer sees these options in place of its parameter `name`.

    That parameter gets what `collect` returns when it is given the options' values by name.
    """
    group = list(options)

    def decorate(command: CommandFunction) -> CommandFunction:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            collected = collect(**{each.name: values.pop(each.name) for each in group})
            command(**values, **{name: collected})

        parameters = [
            each.replace(kind=Parameter.KEYWORD_ONLY)
            for own in inspect.signature(command).parameters.values()
            for each in (group if own.name == name else [own])
        ]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        return run

    return decorate


def _selection_options() -> Iterable[Parameter]:
    for field in CRITERIA:
        kind, meta = get_args(field.type)
        yield option(field.name, kind, None, metavar=meta.extra["metavar"], help=meta.description)


with_selection = option_group("selection", _selection_options(), Selection)
