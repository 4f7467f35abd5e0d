"""Writes to the terminal. Whatever came from a user is shown as text, never as markup or codes.

Commands print only through this module, since their caller may have given them other streams.
"""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from inturn._cli.caller import caller
from inturn._core.words import UNPRINTABLE, counted, span

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_400_YEARS_MS = 146_097 * 86_400_000
_CELL_CHARS = 120
_EXCERPT_LINES, _EXCERPT_CHARS = 60, 4000
_PIPE_WIDTH = 400  # Output to a pipe is this wide, so that grep finds each row on one line.
STATE_STYLES = {
    "parked": "magenta",
    "waiting": "yellow",
    "ready": "cyan",
    "active": "blue",
    "retrying": "yellow",
    "held": "bold red",
    "completed": "green",
    "failed": "red",
}


def printable(value: object) -> str:
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def text(value: object, style: str = "") -> Text:
    return Text("" if value is None else printable(value), style)


def block(value: str, style: str = "") -> Text:
    """Text that keeps its line breaks."""
    return Text("\n".join(map(printable, re.split(r"\r?\n", value.rstrip()))), style)


def excerpt(value: str, style: str = "") -> Text:
    """A block that is cut short if it would not fit on a screen or two."""
    value = value.rstrip()
    shown = "\n".join(value[:_EXCERPT_CHARS].split("\n")[:_EXCERPT_LINES])
    made = block(shown, style)
    if left := len(value) - len(shown):
        made.append(f"\n… and {counted(left, 'more character')}. --json prints it whole.", "dim")
    return made


def advice(fix: str, prefix: str = "") -> Text:
    """What the user should do, with commands that can be pasted."""
    return text(prefix + caller().reworded(fix), "cyan")


def remind_of_database(database: str | None) -> None:
    """Follow advice with this. A suggested command has no URL, since that may hold a password."""
    if caller().program is None and database not in (None, os.environ.get("INTURN_DATABASE")):
        say("Add your --database to a suggested command, or it goes to another queue.", "yellow")


def cut(cell: str, most: int = _CELL_CHARS) -> str:
    return cell if len(cell) <= most else f"{cell[: most - 1]}…"


def some_of(names: list[str], count: int, separator: str) -> str:
    """Join the first of `count` names, and say how many are left out."""
    more = [f"and {count - len(names):,} more"] if count > len(names) else []
    return separator.join(names + more)


def state_text(state: str) -> Text:
    return Text(state, STATE_STYLES.get(state, ""))


def console() -> Console:
    who = caller()
    return Console(
        file=who.stdout,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if _is_terminal(who.stdout or sys.stdout) else _PIPE_WIDTH,
        force_terminal=who.colour or None,
        color_system="auto" if who.colour is None else "standard" if who.colour else None,
    )


def _is_terminal(stream: object) -> bool:
    """A caller's stream may have no other method than `write`."""
    return hasattr(stream, "isatty") and stream.isatty()


def say(line: object, style: str = "") -> None:
    """Print one line. The terminal wraps it, so that a command in it can be copied."""
    console().print(line if isinstance(line, Text) else text(line, style), soft_wrap=True)


def print_plain(value: str) -> None:
    """Print inturn's own text as it is, for another program to read."""
    (caller().stdout or sys.stdout).write(f"{value}\n")


def complain(error: object) -> None:
    (caller().stderr or sys.stderr).write(f"inturn: {printable(error)}\n")


def print_json(value: object) -> None:
    """Print JSON on one line. Its line breaks lie outside its strings, so they can go."""
    line = msgspec.json.encode(value).translate(None, b"\r\n") + b"\n"
    stream = caller().stdout or sys.stdout
    if isinstance(stream, io.TextIOWrapper):  # JSON is UTF-8, whatever the locale says.
        stream.flush()
        stream.buffer.write(line)
    else:
        stream.write(line.decode(errors="replace"))
    stream.flush()


def table(*headers: str, title: str | None = None) -> Table:
    """Make a table. A header that starts with > makes a column of numbers, set to the right."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    made.title, made.title_justify, made.title_style = title, "left", "bold"
    for header in headers:
        justify_right = header.startswith(">")
        made.add_column(
            header.removeprefix(">"),
            justify="right" if justify_right else "left",
            overflow="fold",
            no_wrap=justify_right,
        )
    return made


def fits(rows: Table, spare: int = 0) -> bool:
    """Whether the table fits with no cell broken, and leaves `spare` characters of the width."""
    out = console()
    roomy = out.options.update_width(2 * out.width)
    return out.measure(rows, options=roomy).maximum + spare <= out.width


def moment(epoch_ms: int) -> str:
    """The time in UTC, where an offset may have moved it to the year 0 or 10000."""
    # A datetime cannot hold those years, but the calendar repeats itself every 400 years.
    cycles, rest = divmod(epoch_ms, _400_YEARS_MS)
    time = _EPOCH + timedelta(milliseconds=rest)
    return f"{time.year + 400 * cycles:04}-{time:%m-%d %H:%M:%S}Z"


def brief_moment(epoch_ms: int) -> str:
    """Return only the time for a moment of today, and otherwise only the date."""
    day, _, time = moment(epoch_ms).partition(" ")
    return time if day == datetime.now(UTC).date().isoformat() else day


def relative(epoch_ms: int, now: int) -> str:
    return f"in {span(epoch_ms - now)}" if epoch_ms > now else f"{span(now - epoch_ms)} ago"


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of (done, total). The bar shows only on a terminal, and leaves no trace."""
    if not _is_terminal(caller().stderr or sys.stderr):
        yield lambda done, total: None
        return
    from rich.progress import Progress

    with Progress(console=Console(file=caller().stderr, stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
