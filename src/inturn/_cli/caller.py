"""Who runs a command: the `inturn` program, or a framework that offers the commands as its own."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TextIO

from inturn._service.database import store_at
from inturn._stores.contract import Store

_PROGRAM = r"inturn(?= [a-z])( worker MODULE:APP)?"
_IN_PROSE = re.compile(rf"(?<=`){_PROGRAM}")
# Quotes hold users' names, which must stay as they are.
_IN_COMMAND = re.compile(rf"""(?:^|(?<=&& )){_PROGRAM}|'[^']*'|"[^"]*\"""")


class Caller(NamedTuple):
    open_store: Callable[[str | None], Store] = store_at  # It gets the value of --database.
    program: str | None = None  # Users type this in place of `inturn`, and name no App after it.
    stdout: TextIO | None = None  # None stands for the process's own stream.
    stderr: TextIO | None = None
    colour: bool | None = None  # With None, only a terminal gets colours.

    def reworded(self, advice: str) -> str:
        """The advice, with each command in it as this caller's users type it."""
        if (program := self.program) is None:
            return advice

        def reword(match: re.Match[str]) -> str:
            if match[0][0] in "'\"":
                return match[0]
            return f"{program} worker" if match[1] else program

        return (_IN_PROSE if _is_prose(advice) else _IN_COMMAND).sub(reword, advice)


def _is_prose(advice: str) -> bool:
    return not advice.startswith("inturn ") or advice.endswith(".")


_PROGRAM_ITSELF = Caller()
_current = ContextVar("inturn_caller", default=_PROGRAM_ITSELF)


def caller() -> Caller:
    return _current.get()


@contextmanager
def called_by(who: Caller) -> Iterator[None]:
    """Commands in this block serve `who`. Other threads are not affected."""
    token = _current.set(who)
    try:
        yield
    finally:
        _current.reset(token)
