"""`inturn declare`."""

from inspect import Parameter
from typing import Annotated, Any

import msgspec
import typer

from inturn._cli.database import opened
from inturn._cli.options import Database, Json, option, option_group
from inturn._cli.output import print_json, say
from inturn._core.catalog import Catalog
from inturn._core.errors import ConfigurationError, InvalidJob
from inturn._core.schedule import SCHEDULE_HEADING
from inturn._core.settings import SettingField
from inturn._service.declare import declare_version
from inturn._service.enqueue import CheckedEnvelopes
from inturn._service.settings import SETTINGS, TypeSettings, read_settings


def _option_of(entry: SettingField) -> Parameter:
    name, _, default, setting = entry
    kind, flag = setting.kind, setting.flag or f"--{name.replace('_', '-')}"
    if default is True:
        flag += f"/--no-{flag[2:]}"
    described = f" Default: {setting.default_text}." if setting.default_text else ""
    return option(
        name,
        kind.flag_type | None,
        None if default == () else default,
        flag,
        metavar=kind.metavar,
        help=setting.help + described,
        rich_help_panel=setting.heading,
    )


@option_group("given", map(_option_of, SETTINGS.values()), dict)
def declare(
    type: Annotated[str, typer.Argument(metavar="TYPE", help="The job type.")],
    given: dict[str, Any],
    payload: Annotated[
        str | None,
        typer.Option(
            metavar="JSON", help="The payload of each tick.", rich_help_panel=SCHEDULE_HEADING
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force",
            help="Change the templates although jobs are in line, and "
            "drop a later release's settings.",
        ),
    ] = False,
    database: Database = None,
    json: Json = False,
) -> None:
    """Declare a job type. A setting that is left out goes back to its default."""
    settings = _with_payload(read_settings(type, **_converted(given)), payload)
    with opened(database, create=True) as store:
        changed, removed = declare_version(store, settings, force=force)
    version = settings.declaration.version
    if json:
        print_json({"type": type, "version": version, "changed": changed, "removed": removed})
        return
    objects = ", ".join(settings.declaration.objects) or "none, so its jobs run in any order"
    what = f"{type} version {version}"
    say(f"Declared {what}. Objects: {objects}." if changed else f"{what} is declared so already.")
    if removed:
        say(f"Removed, because this declaration leaves it out: {', '.join(removed)}.", "yellow")


def _converted(given: dict[str, Any]) -> dict[str, Any]:
    converters = {name: SETTINGS[name].setting.kind.from_flag for name in given}
    return given | {name: convert(given[name]) for name, convert in converters.items() if convert}


def _with_payload(settings: TypeSettings, payload: str | None) -> TypeSettings:
    declaration, _, schedule = settings
    if schedule is None:
        if payload is not None:
            raise ConfigurationError("--payload goes with --cron or --every.")
        return settings
    try:
        if payload is not None:
            raw = msgspec.json.decode(payload, type=msgspec.Raw)
            schedule = msgspec.structs.replace(schedule, payload=bytes(raw).decode())
        CheckedEnvelopes(Catalog(declarations=[declaration])).add(schedule.envelope(0))
    except (InvalidJob, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ConfigurationError(
            f"Every tick would fail, so give a --payload that fits. {error}"
        ) from None
    return settings._replace(schedule=schedule)
