"""`inturn show` and `why`."""

from typing import Annotated

import msgspec
import typer
from rich.console import RenderableType
from rich.table import Table

from inturn._cli.database import opened
from inturn._cli.options import Database, Json
from inturn._cli.output import (
    advice,
    block,
    console,
    excerpt,
    moment,
    print_json,
    remind_of_database,
    say,
    some_of,
    state_text,
    text,
)
from inturn._core.errors import ConfigurationError
from inturn._core.words import quoted, span
from inturn._inspect.actions import list_actions
from inturn._inspect.jobs import JobDetail, show_job
from inturn._inspect.progress import describe
from inturn._inspect.why import why_job, why_object

_OBJECTS_SHOWN = 20


def show(
    id: Annotated[int, typer.Argument(metavar="ID", help="The job.")],
    database: Database = None,
    json: Json = False,
) -> None:
    """Show a job: its payload, its attempts and its outcome."""
    with opened(database) as store:
        job = show_job(store, id)
        if json:
            print_json(job)
            return
        actions = list_actions(store, job_id=id)
    fields = Table.grid(padding=(0, 2))
    fields.add_column(style="bold", no_wrap=True)
    fields.add_column(overflow="fold")
    for name, value in _fields(job).items():
        if value:
            fields.add_row(name, value)
    for action in reversed(actions):
        fields.add_row(action.action, text(f"by {action.actor} at {moment(action.done_at)}"))
    console().print(fields)
    last_traceback = None
    for entry in job.attempts:
        started = f" at {moment(entry.started_at)}" if entry.started_at else ""
        took = (
            f" after {span(entry.ended_at - entry.started_at)}"
            if entry.ended_at and entry.started_at
            else ""
        )
        say("")
        say(f"Attempt {entry.attempt} on {entry.worker}{started}: {entry.outcome}{took}", "bold")
        is_repeated = entry.traceback and entry.traceback == last_traceback
        if detail := entry.error if is_repeated else entry.traceback or entry.error:
            console().print(block(detail), soft_wrap=True)
        if is_repeated:
            say("The traceback is the same as above.", "dim")
        last_traceback = entry.traceback


def why(
    id: Annotated[int | None, typer.Argument(metavar="ID", help="The job.")] = None,
    object: Annotated[
        str | None, typer.Option(metavar="NAME", help="Ask about this object's line.")
    ] = None,
    database: Database = None,
    json: Json = False,
) -> None:
    """Say why a job is not running, and what would fix that."""
    if (id is None) == (object is None):
        raise ConfigurationError("Name either a job by its id, or an object with --object.")
    with opened(database) as store:
        answer = why_object(store, object or "") if id is None else why_job(store, id)
    if json:
        print_json(answer)
        return
    say(answer.text)
    if answer.fix:
        say(advice(answer.fix, "Next: "))
        remind_of_database(database)


def _fields(job: JobDetail) -> dict[str, RenderableType | None]:
    objects = [text(name).plain for name in job.objects[:_OBJECTS_SHOWN]]
    return {
        "job": str(job.id),
        "type": text(job.type and f"{job.type}, version {job.version}"),
        "state": state_text(job.state).append(" (asked to stop)" if job.cancelling else ""),
        "attempt": f"{job.attempt} of {job.max_attempts or 'unlimited'}",
        "progress": text(describe(job.progress)),
        "batch": text(job.batch and f"begins with job {job.batch}"),
        "tenant": text(job.tenant),
        "priority": text(job.priority or None),
        "inherited priority": text(job.inherited_priority),
        "objects": block(some_of(objects, job.object_count, "\n")),
        "created": moment(job.created_at),
        "changed": moment(job.changed_at),
        "due": moment(job.due_at) if job.due_at else None,
        "expires": moment(job.expires_at) if job.expires_at else None,
        "gives up": moment(job.gives_up_at) if job.gives_up_at else None,
        "dedupe key": text(job.dedupe_key),
        "debounce key": text(job.debounce_key),
        "replaced by" if job.debounce_key else "duplicate of": text(job.duplicate_of),
        "group": text(job.group),
        "depends on": text(_dependencies(job)),
        "payload": _json(job.payload),
        "metadata": None if bytes(job.metadata) == b"{}" else _json(job.metadata),
        "envelope": excerpt(job.invalid_envelope or ""),
        "result": _json(job.result),
        "error": block(job.error or "", "red"),
    }


def _dependencies(job: JobDetail) -> str:
    shown = job.depends_on[:_OBJECTS_SHOWN]
    names = [f"job {each}" if isinstance(each, int) else f"group {quoted(each)}" for each in shown]
    lenient = " (even if failed)" if names and job.even_if_failed else ""
    return some_of(names, len(job.depends_on), ", ") + lenient


def _json(value: msgspec.Raw) -> RenderableType | None:
    return None if bytes(value) == b"null" else excerpt(msgspec.json.format(bytes(value)).decode())
