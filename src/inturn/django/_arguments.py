"""Gives a command of inturn's CLI to argparse, which Django's commands and `call_command` use.

argparse only collects the values. The command itself checks them and supplies the defaults.
"""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Mapping
from enum import Enum
from typing import Any


def add_parameters(
    parser: ArgumentParser, command: Any, types: Mapping[str, type] | None = None
) -> None:
    """A value stays text, unless `types` has its key."""
    groups: dict[str | None, Any] = {None: parser}
    for key, parameter in parameters_of(command).items():
        if (heading := parameter.rich_help_panel) not in groups:
            groups[heading] = parser.add_argument_group(heading.lower())
        shared: dict[str, Any] = {"default": SUPPRESS, "help": _help(parameter)}
        if types and key in types:
            shared["type"] = types[key]
        if _is_positional(parameter):
            metavar = (parameter.metavar or key).strip("[].")
            nargs = "*" if parameter.nargs == -1 else None if parameter.required else "?"
            groups[heading].add_argument(key, metavar=metavar, nargs=nargs, **shared)
        else:
            groups[heading].add_argument(*parameter.opts, dest=key, **_reading(parameter), **shared)


def parameters_of(command: Any) -> dict[str, Any]:
    """The command's parameters by their keys in Django's `options`, but without `--database`.

    A flag's key is its name, as in `dry_run`. That of a positional argument is in capitals, since
    `call_command` fails on a keyword that any subcommand has for a required argument.
    """
    return {
        each.name.upper() if _is_positional(each) else each.opts[0][2:].replace("-", "_"): each
        for each in command.params
        if each.name != "database"
    }


def invoke(command: Any, options: Mapping[str, Any]) -> None:
    """Run the command as if these options had been typed."""
    flags: list[str] = []
    positional: list[str] = []
    for key, parameter in parameters_of(command).items():
        if (value := options.get(key)) is None:
            continue
        values = value if isinstance(value, list | tuple) else [value]
        if _is_positional(parameter):
            positional += values
        elif parameter.is_flag:
            flags += (parameter.opts if value else parameter.secondary_opts)[:1]
        elif parameter.multiple or len(values) == 1:
            flags += (f"{parameter.opts[0]}={each}" for each in values)
        else:
            raise TypeError(f"The option {key} takes one value, not {len(values)}.")
    with command.make_context(command.name, [*flags, "--", *positional]) as context:
        command.invoke(context)


def _is_positional(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _reading(option: Any) -> dict[str, Any]:
    if option.is_flag:
        return {"action": BooleanOptionalAction if option.secondary_opts else "store_true"}
    metavar = option.metavar
    if isinstance(option.default, Enum):
        metavar = f"{{{','.join(each.value for each in type(option.default))}}}"
    return {"action": "append" if option.multiple else "store", "metavar": metavar}


def _help(parameter: Any) -> str:
    if parameter.hidden:
        return SUPPRESS
    text, default = parameter.help or "", parameter.default
    if default and not isinstance(default, bool) and parameter.show_default:
        text += f" Default: {default}."
    return text.replace("%", "%%")
