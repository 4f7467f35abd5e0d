"""`inturn schedules`, `schedule` and `unschedule`."""

from typing import Annotated

import msgspec
import typer

from inturn._cli.act import actor
from inturn._cli.database import opened
from inturn._cli.options import After, Database, Json
from inturn._cli.output import console, moment, print_json, relative, say, table, text
from inturn._core.errors import ConfigurationError
from inturn._core.keyed_schedules import Timing
from inturn._core.values import duration_ms
from inturn._core.words import counted
from inturn._inspect.schedules import DEFAULT_PAGE, ScheduleQuery, Schedules, list_schedules
from inturn._service import act
from inturn._service.declare import stored_catalog
from inturn._service.schedule import (
    new_schedule,
    remove_schedule,
    remove_schedules,
    save_schedule,
)

_Type = Annotated[str, typer.Argument(metavar="TYPE", help="The job type.")]


def schedules(
    remove: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Remove this type's declared schedule.")
    ] = None,
    type: Annotated[
        str | None, typer.Option("--type", metavar="TYPE", help="Of this job type.")
    ] = None,
    key: Annotated[
        str | None, typer.Option("--key", metavar="KEY", help="With this key, and --type.")
    ] = None,
    limit: Annotated[
        int, typer.Option(metavar="N", help="Schedules with a key on a page, up to 1,000.")
    ] = DEFAULT_PAGE,
    after: After = None,
    database: Database = None,
    json: Json = False,
) -> None:
    """Show the next runs of each schedule, or remove a declared one."""
    query = ScheduleQuery(type, key, limit, after)
    if remove is not None and query != ScheduleQuery():
        raise ConfigurationError(
            "--remove takes no --type, --key, --limit or --after. To remove a schedule that has "
            "a key, use `inturn unschedule TYPE KEY`."
        )
    with opened(database) as store:
        if remove is not None and not act.unschedule(store, actor(), remove):
            raise ConfigurationError(
                f"{remove!r} has no schedule that was declared. See `inturn schedules`, and "
                "`inturn unschedule` for those with a key."
            )
        found = list_schedules(store, query)
    if json:
        print_json(found)
    elif remove is not None:
        say(f"Removed the schedule of {remove}. A worker that declares it will bring it back.")
    elif not found.schedules:
        say("No schedule matches." if type or after else "No job type has a schedule.")
    else:
        _print_table(found)


def schedule(
    type: _Type,
    key: Annotated[str, typer.Argument(metavar="KEY", help="It names the schedule in its type.")],
    cron: Annotated[
        str | None, typer.Option(metavar="EXPRESSION", help="As in '30 2 * * *'.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="NAME", help="For --cron. Default: UTC.")
    ] = None,
    every: Annotated[float | None, typer.Option(metavar="SECONDS", help="An interval.")] = None,
    catch_up: Annotated[bool, typer.Option(help="Run once for the ticks missed.")] = True,
    payload: Annotated[str, typer.Option(metavar="JSON", help="The payload of each tick.")] = "{}",
    version: Annotated[
        int | None, typer.Option(metavar="N", help="The version of the payload. Default: 1.")
    ] = None,
    database: Database = None,
    json: Json = False,
) -> None:
    """Make or replace one of a type's schedules. It stays until it is unscheduled."""
    timing = Timing(
        cron, timezone, None if every is None else duration_ms("every", every), catch_up
    )
    try:
        job = {"version": version, "payload": msgspec.json.decode(payload, type=msgspec.Raw)}
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ConfigurationError(f"--payload is not valid JSON: {error}.") from None
    with opened(database, create=True) as store:
        catalog = stored_catalog(store)
        save_schedule(store, new_schedule(type, key, timing, job, catalog))
        found = list_schedules(store, ScheduleQuery(type, key))
    if json:
        print_json(found)
        return
    _print_table(found)
    if type not in catalog.declared:
        say(
            f"{type} is not declared yet. Its jobs wait for a worker or `inturn declare`.", "yellow"
        )


def unschedule(
    type: _Type,
    key: Annotated[str | None, typer.Argument(metavar="KEY", help="The schedule's key.")] = None,
    all: Annotated[
        bool, typer.Option("--all", help="Remove every schedule of the type that has a key.")
    ] = False,
    database: Database = None,
    json: Json = False,
) -> None:
    """Remove a schedule that was made at run time. The jobs that it has enqueued stay."""
    if (key is None) != all:
        raise ConfigurationError("Name either one schedule by its key, or all of them with --all.")
    with opened(database) as store:
        removed = (
            remove_schedules(store, type) if key is None else int(remove_schedule(store, type, key))
        )
    if json:
        print_json({"removed": removed})
    else:
        say(f"Removed {counted(removed, 'schedule')} of {type}.")


def _print_table(found: Schedules) -> None:
    keyed = any(entry.key is not None for entry in found.schedules)
    rows = table("type", *["key"] * keyed, "schedule", "next run", "then", ">last job")
    for entry in found.schedules:
        every = f"every {entry.every_ms / 1000:.12g} s" if entry.every_ms else "unknown"
        first = "".join(f"{moment(at)} ({relative(at, found.now)})" for at in entry.next_runs[:1])
        halt = (
            f"never: {entry.error}"
            if entry.error
            else entry.stopped and f"stopped. {entry.stopped}"
        )
        rows.add_row(
            text(entry.type),
            *[text(entry.key)] * keyed,
            text(f"{entry.cron} {entry.timezone}" if entry.cron else every),
            text(halt, "red") if halt else first,
            "" if halt else ", ".join(map(moment, entry.next_runs[1:])),
            text(entry.last_job_id),
        )
    console().print(rows)
    if found.next:
        say(f"There are more: add --after {found.next}", "dim")
