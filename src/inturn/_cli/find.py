"""`inturn jobs`, `errors` and `history`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from inturn._cli.database import opened
from inturn._cli.options import After, Database, Json, with_selection
from inturn._cli.output import (
    advice,
    brief_moment,
    console,
    cut,
    fits,
    moment,
    print_json,
    progress_bar,
    remind_of_database,
    say,
    some_of,
    state_text,
    table,
    text,
)
from inturn._core.errors import ConfigurationError
from inturn._core.words import command, counted
from inturn._inspect.jobs import JobSummary
from inturn._inspect.progress import describe
from inturn._service.pages import DEFAULT_PAGE, JobPage, list_jobs, object_history
from inturn._service.select import Selection
from inturn._service.tally import count_jobs, list_errors
from inturn._stores.contract import Store

Limit = Annotated[int, typer.Option(metavar="N", help="Rows on a page, up to 1,000.")]

_OBJECTS_IN_A_ROW = 3
_PREVIEW_CHARS = 80
_Column = Callable[[JobSummary], Text | str]
_COLUMNS: dict[str, _Column] = {
    ">id": lambda job: str(job.id),
    "type": lambda job: job.type,
    "state": lambda job: state_text(job.state),
    ">attempt": lambda job: str(job.attempt),
    "since": lambda job: brief_moment(job.changed_at),
    "enqueued": lambda job: moment(job.created_at),
    "changed": lambda job: moment(job.changed_at),
    "objects": lambda job: some_of(job.objects[:_OBJECTS_IN_A_ROW], job.object_count, ", "),
    "progress": lambda job: describe(job.progress),
    "error": lambda job: job.error or "",
    "payload": lambda job: "" if job.preview == "{}" else cut(job.preview, _PREVIEW_CHARS),
}
_IF_ANY = ("progress", "error", "payload")  # These columns are left out while they are empty.
_LEAST_WIDTH = 25  # With less room than this for each of them, they go below the job's row.


@with_selection
def jobs(
    selection: Selection,
    limit: Limit = DEFAULT_PAGE,
    after: After = None,
    count: Annotated[bool, typer.Option("--count", help="Only count the jobs.")] = False,
    database: Database = None,
    json: Json = False,
) -> None:
    """List jobs, the latest first. With --object alone, its line comes first, in turn."""
    if count and after:
        raise ConfigurationError("--count counts all the selected jobs, so it takes no --after.")
    with opened(database) as store:
        if count:
            _count(store, selection, json)
            return
        page = _full_page(store, selection, limit, after)
    if json:
        print_json(page)
        return
    _print_jobs(page.jobs, (">id", "type", "state", ">attempt", "since", "objects"))
    if not page.jobs:
        say("No job matches.")
    if page.next:
        say(f"There may be more: add --after {page.next}", "dim")


def history(
    object: Annotated[str, typer.Argument(metavar="NAME", help="The object.")],
    limit: Limit = DEFAULT_PAGE,
    after: After = None,
    database: Database = None,
    json: Json = False,
) -> None:
    """List the jobs that have had a turn on an object, in turn, up to the last."""
    with opened(database) as store:
        page = object_history(store, object, limit=limit, after=after)
    if json:
        print_json(page)
        return
    if page.next:
        say(f"For earlier jobs, add --after {page.next}", "dim")
    _print_jobs(page.jobs[::-1], (">id", "type", "state", ">attempt", "enqueued", "changed"))
    if not page.jobs:
        say("No job that is still kept has had a turn on that object.")


@with_selection
def errors(
    selection: Selection, limit: Limit = DEFAULT_PAGE, database: Database = None, json: Json = False
) -> None:
    """Group the errors of retrying, held and failed jobs by kind, the most frequent first."""
    with opened(database) as store:
        page = list_errors(store, selection, limit=limit)
    if json:
        print_json(page)
        return
    if not page.errors:
        say(f"No {selection.state or 'retrying, held or failed'} job with an error matches.")
        return
    rows = table(">jobs", "kind", "first", "last", ">example", "error")
    rows.columns[1].no_wrap = True
    for group in page.errors:
        error = ": ".join(filter(None, (group.exception, group.message)))
        times = map(brief_moment, (group.first_at, group.last_at))
        rows.add_row(f"{group.count:,}", group.kind, *times, str(group.example), text(cut(error)))
    console().print(rows)
    if page.others:
        say(f"Other kinds: {counted(page.others, 'job')}. Raise --limit to see them.", "dim")
    if page.errors[0].states.keys() <= {"retrying", "held", "failed", "cancelled"}:
        criteria = selection.given() | {"error_kind": page.errors[0].kind}
        flags = (word for k, v in criteria.items() for word in (f"--{k.replace('_', '-')}", v))
        say(advice(command("retry", *flags), "To retry the first kind: "))
        remind_of_database(database)


def _count(store: Store, selection: Selection, json: bool) -> None:
    found = count_jobs(store, selection)
    if json:
        print_json(found)
        return
    states = ", ".join(f"{count:,} {state}" for state, count in found.states.items())
    say(f"{counted(found.count, 'job')}{f' ({states})' if states else ''}.")


def _full_page(store: Store, selection: Selection, limit: int, after: str | None) -> JobPage:
    """Go on past the short pages of a scan, and show how far it has looked."""
    page = list_jobs(store, selection, limit=limit, after=after)
    with progress_bar("Looking") as progress:
        while page.next and len(page.jobs) < limit:
            progress(round(page.looked.share * 1000) if page.looked else 0, 1000)
            more = list_jobs(store, selection, limit=limit - len(page.jobs), after=page.next)
            page = JobPage(page.jobs + more.jobs, more.next, more.looked)
    return page


def _print_jobs(jobs: Sequence[JobSummary], first_columns: Sequence[str]) -> None:
    if not jobs:
        return
    details = [name for name in _IF_ANY if any(map(_COLUMNS[name], jobs))]
    if fits(_table_of(jobs, first_columns), spare=_LEAST_WIDTH * len(details)):
        console().print(_table_of(jobs, [*first_columns, *details]))
    else:
        say(Text("\n").join(_narrow_lines(jobs, first_columns, details)))


def _table_of(jobs: Sequence[JobSummary], columns: Sequence[str]) -> Table:
    rows = table(*columns)
    for name, column in zip(columns, rows.columns, strict=True):
        column.no_wrap = name not in _IF_ANY
    for job in jobs:
        rows.add_row(*(_cell(job, name) for name in columns))
    return rows


def _narrow_lines(
    jobs: Sequence[JobSummary], columns: Sequence[str], details: Sequence[str]
) -> Iterator[Text]:
    headers = [Text(name.lstrip(">"), "bold") for name in columns]
    rows = [[_cell(job, name) for name in columns] for job in jobs]
    for name, *cells in zip(columns, headers, *rows, strict=True):
        width = max(cell.cell_len for cell in cells)
        for cell in cells if name != columns[-1] else ():
            cell.align("right" if name.startswith(">") else "left", width)
    yield Text("  ").join(headers)
    for job, row in zip(jobs, rows, strict=True):
        yield Text("  ").join(row)
        for name in details:
            if cell := _cell(job, name):
                yield Text.assemble((f"    {name}: ", "dim"), cell)


def _cell(job: JobSummary, column: str) -> Text:
    cell = _COLUMNS[column](job)
    return text(cut(cell)) if isinstance(cell, str) else cell
