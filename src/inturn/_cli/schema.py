"""`inturn migrate` and `inturn doctor`."""

from typing import Annotated

import typer

from inturn._cli.database import opened
from inturn._cli.options import Database, Json
from inturn._cli.output import (
    advice,
    console,
    print_json,
    print_plain,
    remind_of_database,
    say,
    table,
    text,
)
from inturn._core.errors import ConfigurationError
from inturn._core.words import counted
from inturn._inspect.doctor import Check, diagnose
from inturn._service.repair import repair as repair_lines
from inturn._stores.contract import FORMAT, Store

_STYLES = {"ok": "green", "warning": "yellow", "problem": "bold red"}


def migrate(
    database: Database = None,
    sql: Annotated[
        bool, typer.Option("--sql", help="Print the statements, and connect to nothing.")
    ] = False,
    start: Annotated[
        int | None,
        typer.Option(
            "--from",
            metavar="FORMAT",
            min=0,
            max=FORMAT,
            help="With --sql: print the step from this format. Default: 0, an empty database.",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Create or upgrade inturn's tables."""
    if start is not None and not sql:
        raise ConfigurationError("--from goes with --sql. Otherwise the database says its format.")
    with opened(database, create=True) as store:
        if sql:
            _print_statements(store.migration_statements(start or 0), json)
        else:
            _apply(store, json)


def _print_statements(statements: list[str], json: bool) -> None:
    if json:
        print_json({"format": FORMAT, "statements": statements})
    else:
        print_plain("\n\n".join(f"{statement};" for statement in statements))


def _apply(store: Store, json: bool) -> None:
    applied, pending = store.migrate(), store.pending()
    if json:
        print_json({"format": FORMAT, "applied": applied, "pending": pending})
        return
    if applied:
        say(f"Applied {counted(applied, 'migration')} to {store.address}.")
    elif not pending:
        say(f"{store.address} is up to date.")
    if pending:
        say(pending, "yellow")


def doctor(
    database: Database = None,
    full: Annotated[
        bool, typer.Option("--full", help="Check every job, lock and line, not a sample.")
    ] = False,
    repair: Annotated[
        bool,
        typer.Option("--repair", help="First rebuild the locks and lines. Nodes may keep running."),
    ] = False,
    json: Json = False,
) -> None:
    """Check the schema, the database's settings, and the locks and lines."""
    with opened(database) as store:
        repaired = [_repair(store)] if repair else []
        diagnosis = diagnose(store, full=full)
    diagnosis.checks += repaired
    diagnosis.ok &= all(check.status == "ok" for check in repaired)
    if json:
        print_json(diagnosis)
    else:
        _print_checks(diagnosis.checks, database)
    if not diagnosis.ok:
        raise typer.Exit(1)


def _print_checks(checks: list[Check], database: str | None) -> None:
    rows = table("check", "status", "finding")
    for check in checks:
        rows.add_row(check.name, text(check.status, _STYLES[check.status]), text(check.text))
    console().print(rows)
    # In the table, a long command would be broken into lines that cannot be pasted.
    if fixes := {check.name: check.fix for check in checks if check.fix}:
        say("")
        for name, fix in fixes.items():
            say(advice(fix, f"For {name}: "))
        remind_of_database(database)


def _repair(store: Store) -> Check:
    objects, jobs, is_complete = repair_lines(store)
    lines = f"the lines of {counted(objects, 'object')}, for " if objects else ""
    text = f"Mended {lines}{counted(jobs, 'job')}."
    if is_complete:
        return Check("repair", "ok", text if objects or jobs else "No job or line needed mending.")
    fix = "End any transaction that has locked a job or edits inturn's tables, and repair again."
    return Check("repair", "problem", f"{text} Some damage is left.", fix)
