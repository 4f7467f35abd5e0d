"""`inturn status`."""

import time
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from inturn._cli.database import opened
from inturn._cli.options import Database, Json
from inturn._cli.output import (
    STATE_STYLES,
    advice,
    complain,
    console,
    cut,
    fits,
    print_json,
    remind_of_database,
    say,
    state_text,
    table,
    text,
)
from inturn._core.errors import DatabaseUnavailable
from inturn._core.job import STATES
from inturn._core.words import counted, span
from inturn._inspect.status import Status, TypeStatus, read_status
from inturn._inspect.tenants import TENANT_STATES, TenantStatus
from inturn._stores.contract import Store

_WATCH_S = 2.0


def status(
    watch: Annotated[bool, typer.Option("--watch", help="Refresh every two seconds.")] = False,
    database: Database = None,
    json: Json = False,
) -> None:
    """Show each type's counts, the busiest tenants, the longest lines, and the nodes."""
    with opened(database) as store:
        first = read_status(store)
        if watch and not json and console().is_terminal:
            _watch_in_place(store, first)
            return
        _print(first, json)
        if first.notices and not json:
            remind_of_database(database)
        for found in _later(store) if watch else ():
            if isinstance(found, Status):
                _print(found, json)
            else:
                complain(found)


def _print(found: Status, json: bool) -> None:
    if json:
        print_json(found)
        return
    console().print(_tables(found))
    for line in _notices(found):  # The terminal wraps these, so that a command can be pasted.
        say(line)


def _watch_in_place(store: Store, first: Status) -> None:
    from rich.live import Live

    with Live(_render(first), console=console(), auto_refresh=False) as live:
        for found in _later(store):
            shown = _render(found) if isinstance(found, Status) else text(found, "red")
            live.update(shown, refresh=True)


def _later(store: Store) -> Iterator[Status | DatabaseUnavailable]:
    """Yield the status at intervals, or the error for as long as the database is away."""
    while True:
        time.sleep(_WATCH_S)
        try:
            yield read_status(store)
        except DatabaseUnavailable as error:
            yield error


def _render(found: Status) -> Group:
    return Group(_tables(found), *_notices(found))


def _notices(found: Status) -> Iterator[Text]:
    for notice in found.notices:
        yield text(notice.text, "yellow")
        yield advice(notice.fix, "  ")


def _tables(found: Status) -> Group:
    parts: list[RenderableType] = [_types(found.types) if found.types else "The queue is empty."]
    if found.tenants:
        parts += ["", _tenants(found.tenants)]
    if found.lines:
        lines = table("longest lines", ">waiting", ">held by job", "which is")
        for line in found.lines:
            waiting, state = f"{line.waiting:,}", state_text(line.holder_state)
            lines.add_row(text(line.object), waiting, str(line.holder), state)
        parts += ["", lines]
    parts += ["", _nodes(found) if found.nodes else Text("No node is running.", "yellow")]
    if found.paused_objects:
        parts.append(text(f"Paused objects: {', '.join(found.paused_objects)}", "yellow"))
    return Group(*parts)


def _types(types: list[TypeStatus]) -> Table:
    states = [s for s in STATES if any(s in entry.counts for entry in types)] or ["ready"]
    extras: dict[str, Sequence[object]] = {
        ">oldest ready": [e.oldest_ready_ms is not None and span(e.oldest_ready_ms) for e in types],
        "limits": [_limits(entry) for entry in types],
    }
    extras = {name: cells for name, cells in extras.items() if any(cells)}
    rows = table("type", *(f">{state}" for state in states), *extras)
    for n, entry in enumerate(types):
        counts = (_count(entry, state) for state in states)
        rows.add_row(_name(entry), *counts, *(text(cells[n] or None) for cells in extras.values()))
    if fits(rows):
        return rows
    # Squeezing those columns would cut off the types' names first, and then digits.
    rows = table("type", "jobs")
    for n, entry in enumerate(types):
        counts = (_count(entry, state).append(f" {state}") for state in entry.counts)
        notes = (text(f"{name.lstrip('>')}: {c[n]}") for name, c in extras.items() if c[n])
        rows.add_row(_name(entry), Text("; ").join([Text(", ").join(counts) or Text("0"), *notes]))
    return rows


def _name(entry: TypeStatus) -> Text:
    return text(entry.type) if entry.type else Text("(unknown)", "dim")


def _tenants(tenants: list[TenantStatus]) -> Table:
    rows = table("busiest tenants", "type", *(f">{state}" for state in TENANT_STATES), "")
    rows.columns[-1].no_wrap = True
    for entry in tenants:
        name = Text("(no name)", "dim") if entry.tenant is None else text(cut(entry.tenant))
        counts = (_count(entry, state) for state in TENANT_STATES)
        rows.add_row(name, text(entry.type), *counts, Text("at its cap" * entry.at_cap, "yellow"))
    return rows


def _count(entry: TypeStatus | TenantStatus, state: str) -> Text:
    count = entry.counts.get(state, 0)
    style = STATE_STYLES.get(state, "") if count else "dim"
    return Text(f"{count:,}{'+' if state in entry.capped else ''}", style)


def _limits(entry: TypeStatus) -> str:
    words = (
        entry.paused and "paused",
        entry.max_active and f"{entry.max_active} at once",
        entry.rate,
        entry.object_rate and f"{entry.object_rate} an object",
        entry.tenant_max_active and f"{entry.tenant_max_active} at once a tenant",
    )
    return ", ".join(word for word in words if isinstance(word, str))


def _nodes(found: Status) -> Table:
    rows = table("node", ">release", ">up", "worker", ">busy", "takes")
    for node in found.nodes:
        head = text(node.name), str(node.release), span(found.now - node.started_at)
        if not node.streams:
            rows.add_row(*head, Text("(no streams)", "dim"))
        for stream in node.streams:
            takes = ", ".join(
                name if versions in (None, [1]) else f"{name} v{'/'.join(map(str, versions or ()))}"
                for name, versions in stream.types.items()
            )
            remote = f" (remote, {counted(stream.streams, 'stream')})" if stream.remote else ""
            busy = f"{stream.used}/{stream.capacity}"
            rows.add_row(*head, text(stream.worker + remote), busy, text(takes))
            head = Text(), "", ""
    return rows
