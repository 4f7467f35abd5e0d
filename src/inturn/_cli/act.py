"""`inturn retry`, `cancel`, `pause` and `resume`."""

import getpass
import socket
from typing import Annotated, Literal

import typer

from inturn._cli.database import opened
from inturn._cli.options import Database, Json, with_selection
from inturn._cli.output import complain, print_json, progress_bar, say
from inturn._core.commands import Command
from inturn._core.errors import ConfigurationError, Conflict, JobNotFound
from inturn._core.words import counted
from inturn._service import act
from inturn._service.bulk import Verb, change_each, change_many
from inturn._service.declare import stored_catalog
from inturn._service.select import CRITERIA, EVERY_JOB, Selection
from inturn._stores.contract import Store

Ids = Annotated[list[int] | None, typer.Argument(metavar="ID", help="Jobs, by id.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only count the jobs that match.")]
Force = Annotated[
    bool,
    typer.Option(
        "--force", help="Take active jobs back at once, though they may still be running."
    ),
]
PausedType = Annotated[str | None, typer.Argument(metavar="TYPE", help="A job type.")]
PausedObject = Annotated[str | None, typer.Option("--object", metavar="NAME", help="An object.")]

_OUTCOMES = {
    "ready": "runs again, in its place.",
    "waiting": "runs again, in its place.",
    "scheduled": "runs again. It had left its lines, so it goes to the back of them.",
    "cancelled": "is cancelled.",
    "active": "is running, and was asked to stop. It keeps its locks until its handler has ended.",
}


@with_selection
def retry(
    ids: Ids = None,
    *,
    selection: Selection,
    dry_run: DryRun = False,
    force: Force = False,
    database: Database = None,
    json: Json = False,
) -> None:
    """Run jobs again: held and retrying ones in their place, failed ones from the back."""
    _change("retry", ids or [], selection, dry_run, force, database, json)


@with_selection
def cancel(
    ids: Ids = None,
    *,
    selection: Selection,
    dry_run: DryRun = False,
    force: Force = False,
    database: Database = None,
    json: Json = False,
) -> None:
    """Cancel jobs. Those that are running are asked to stop."""
    _change("cancel", ids or [], selection, dry_run, force, database, json)


def pause(
    type: PausedType = None,
    object: PausedObject = None,
    database: Database = None,
    json: Json = False,
) -> None:
    """Start no more jobs of a type, or on an object. Running jobs finish."""
    _set_paused(type, object, database, json, paused=True)


def resume(
    type: PausedType = None,
    object: PausedObject = None,
    database: Database = None,
    json: Json = False,
) -> None:
    """End the pause of a type or an object."""
    _set_paused(type, object, database, json, paused=False)


def actor() -> str:
    try:
        user = getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        user = "unknown"
    return f"{user}@{socket.gethostname()}"


def _change(
    verb: Verb,
    ids: list[int],
    selection: Selection,
    dry_run: bool,
    force: bool,
    database: str | None,
    json: bool,
) -> None:
    *others, last = (f"--{field.name}".replace("_", "-") for field in CRITERIA)
    flags = ", ".join(others)
    if bool(ids) == (selection != EVERY_JOB):
        raise ConfigurationError(
            f"Say which jobs to {verb}: either by id, or by {flags} and {last}."
        )
    if ids and dry_run:
        raise ConfigurationError(f"--dry-run goes with {flags} or {last}, not with ids.")
    with opened(database) as store:
        if force and not dry_run:
            complain(f"warning: {act.FORCE_WARNING}")
        if ids:
            _change_each(store, verb, sorted(set(ids)), force, json)
        else:
            _change_matching(store, verb, selection, dry_run, force, json)


def _change_each(store: Store, verb: Verb, ids: list[int], force: bool, json: bool) -> None:
    changed = []
    for job_id, result in change_each(store, actor(), verb, ids, force=force):
        try:
            state = act.state_after(job_id, Command(verb), result)
        except (JobNotFound, Conflict) as error:
            complain(error)
            continue
        changed.append({"id": job_id, "state": state})
        if not json:
            say(f"Job {job_id} {_OUTCOMES.get(state, f'is {state}.')}")
    if json:
        print_json({"jobs": changed})
    if len(changed) < len(ids):
        raise typer.Exit(1)


def _change_matching(
    store: Store, verb: Verb, selection: Selection, dry_run: bool, force: bool, json: bool
) -> None:
    if not dry_run:
        store.prepare_to_write()
    how_far = ""

    def note(done: int, total: int) -> None:
        nonlocal how_far
        how_far = f" after {done:,} of {counted(total, 'job')}"
        show(done, total)

    try:
        with progress_bar("Retrying" if verb == "retry" else "Cancelling") as show:
            result = change_many(
                store, actor(), verb, selection, dry_run=dry_run, force=force, progress=note
            )
    except KeyboardInterrupt:
        if not dry_run:
            complain(f"Interrupted{how_far}. The jobs that were changed stay changed.")
        raise
    if json:
        print_json(result)
        return
    if not result.matched:
        say(f"There is no such job to {verb}.")
        return
    states = ", ".join(f"{count:,} {state}" for state, count in result.states.items())
    if dry_run:
        say(f"Would {verb} {counted(result.matched, 'job')} ({states}).")
    else:
        some = "" if result.changed == result.matched else f"{result.changed:,} of "
        done = "Retried" if verb == "retry" else "Cancelled"
        say(f"{done} {some}{counted(result.matched, 'job')} ({states}).")
    if verb == "retry" and result.states.keys() & {"failed", "cancelled"}:
        say("Failed and cancelled jobs have left their lines, so they go to the back of them.")
    if "active" in result.states and not force:
        say("Active jobs are asked to stop, and keep their locks until their handlers have ended.")


def _set_paused(
    job_type: str | None, object: str | None, database: str | None, json: bool, *, paused: bool
) -> None:
    if (job_type is None) == (object is None):
        raise ConfigurationError("Name either a job type, or an object with --object.")
    what: Literal["type", "object"] = "object" if job_type is None else "type"
    name = job_type or object or ""
    with opened(database) as store:
        changed = act.set_paused(store, actor(), what, name, paused=paused)
        declared = stored_catalog(store).declared
    if json:
        print_json({what: name, "paused": paused, "changed": changed})
        return
    if not changed:
        say(f"The {what} {name} is {'paused already' if paused else 'not paused'}.")
    elif paused:
        say(f"Paused the {what} {name}. Running jobs finish; the others keep their places.")
    else:
        say(f"Resumed the {what} {name}.")
    if paused and what == "type" and name not in declared:
        say("Nobody has declared that type. To pause an object, use --object.", "yellow")
