"""Chooses jobs by their properties, for a list, a count or an action on all of them."""

import re
from collections.abc import Collection
from typing import Annotated

import msgspec
from msgspec import Meta

from inturn._core.error_kinds import KIND, masked
from inturn._core.errors import ConfigurationError, InvalidJob
from inturn._core.job import STATES
from inturn._core.limits import MAX_ID, type_name_fault
from inturn._core.moments import read_moment
from inturn._core.templates import check_object_name
from inturn._core.words import quoted
from inturn._inspect.groups import check_group_name
from inturn._inspect.jobs import object_key
from inturn._inspect.scan import Scan
from inturn._stores.contract import ReadOnlyStore
from inturn._stores.records import Sieve

MAX_TEXT_CHARS = 1000
_NAMES = ("object", "group", "tenant")  # These may begin or end with a space.
# A cursor names the last job that a page looked at: after `i` by its id, after `t` by its turn in
# an object's line, and after `c` by the time of its last change and its id.
_CURSOR = re.compile(r"([it])([0-9]{1,19})|c([0-9]{1,19})-([0-9]{1,19})")


def _help(metavar: str, description: str) -> Meta:
    return Meta(description=description, extra={"metavar": metavar})


class Selection(msgspec.Struct, frozen=True):
    """The jobs that meet all of the criteria that are given.

    Each field becomes a flag of the commands that select jobs, and a parameter of the routes that
    do. A new one also needs a field of `Sieve`, and a parameter of `App.jobs`.
    """

    type: Annotated[str | None, _help("TYPE", "Of this job type.")] = None
    state: Annotated[str | None, _help("STATE", "In this state.")] = None
    object: Annotated[str | None, _help("NAME", "On this object.")] = None
    group: Annotated[str | None, _help("NAME", "In this group.")] = None
    tenant: Annotated[str | None, _help("NAME", "Of this tenant.")] = None
    error: Annotated[str | None, _help("TEXT", "With this text in the last error.")] = None
    error_kind: Annotated[str | None, _help("KIND", "With an error of this listed kind.")] = None
    search: Annotated[str | None, _help("TEXT", "With this text in the payload.")] = None
    since: Annotated[str | None, _help("TIME", "Last changed since then, such as 2h.")] = None
    until: Annotated[str | None, _help("TIME", "Last changed before then, in UTC.")] = None

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            msgspec.structs.force_setattr(self, name, _cleaned(name, value))
        if self.state is not None and self.state not in STATES:
            raise ConfigurationError(
                f"There is no state {self.state[:40]!r}. The states are: {', '.join(STATES)}."
            )
        if self.type is not None and (fault := type_name_fault(self.type)):
            raise ConfigurationError(fault)
        if self.object is not None:
            object_key(self.object)  # This refuses a name that no object can have.
        if self.group is not None:
            check_group_name(self.group)
        if self.tenant is not None:
            try:
                check_object_name(self.tenant, "tenant")
            except InvalidJob as error:
                raise ConfigurationError(str(error)) from None
        if self.error_kind is not None and not KIND.fullmatch(self.error_kind):
            raise ConfigurationError(
                f"{self.error_kind[:40]!r} is not a kind of error. Pass the `kind` from the list "
                "of errors, or select by the error's text."
            )
        self._times(0)  # This refuses what is not a time.

    def given(self) -> dict[str, str]:
        fields = msgspec.structs.asdict(self).items()
        return {name: value for name, value in fields if value is not None}

    def describe(self, example_error: str | None = None) -> str:
        """With the error of a selected job, it also says what the `error_kind` stands for."""
        given = self.given()
        if self.error_kind and example_error:
            given["error_kind"] += f" {quoted(': '.join(filter(None, masked(example_error))))}"
        return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in given.items())

    def scan(
        self,
        store: ReadOnlyStore,
        states: Collection[str] = STATES,
        before: int = MAX_ID,
        *,
        with_errors: bool = False,
    ) -> Scan:
        """Begin to look for the jobs below an id. `states` counts if the selection names none."""
        now = offset_ms = 0
        if self.since is not None or self.until is not None:
            with store.read() as reader:
                control = reader.control()
            now, offset_ms = control.now, control.clock_offset_ms
        since, until = self._times(now)
        if since is not None and until is not None and since > until:
            raise ConfigurationError(
                f"since ({self.since}) is later than until ({self.until}), so no job can match."
            )
        sieve = Sieve(
            states=frozenset([self.state] if self.state else states),
            type=self.type,
            object=self.object,
            group=self.group,
            tenant=self.tenant,
            error=self.error,
            error_kind=self.error_kind,
            search=self.search,
            since=since,
            until=until,
            clock_offset_ms=offset_ms,
            with_errors=with_errors or self.error_kind is not None,
        )
        return Scan(store, sieve, before)

    def _times(self, now: int) -> tuple[int | None, int | None]:
        since, until = self.since, self.until
        return (
            None if since is None else read_moment("since", since, now),
            None if until is None else read_moment("until", until, now, end_of_day=True),
        )


def read_cursor(text: str | None, kinds: str) -> tuple[str, *tuple[int, ...]]:
    """Return the cursor's letter, which must be among `kinds`, and then its numbers."""
    if not (text := (text or "").strip()):
        return ("",)
    if not _CURSOR.fullmatch(text) or text[0] not in kinds:
        raise ConfigurationError(
            f"{text[:40]!r} is not a cursor of this list. Pass the `next` of the page before."
        )
    return text[0], *(min(int(number), MAX_ID) for number in text[1:].split("-"))


def id_before(cursor: str | None) -> int:
    """Read the cursor of a list that goes by id."""
    _, *numbers = read_cursor(cursor, "i")
    return numbers[0] if numbers else MAX_ID


def _cleaned(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise ConfigurationError(f"{name} must be a str, not a {type(value).__qualname__}.")
    if re.search("[\ud800-\udfff]", value):
        raise ConfigurationError(f"The {name} {value[:40]!a} is not UTF-8.")
    if name in _NAMES:
        return value
    # An empty text is in every payload, so a variable that was not set would select every job.
    if not (text := value.strip()):
        raise ConfigurationError(f"{name} is empty. Leave it out, or give it a value.")
    if len(text) > MAX_TEXT_CHARS:
        raise ConfigurationError(
            f"{name} has {len(text):,} characters; the limit is {MAX_TEXT_CHARS:,}."
        )
    if name == "error":
        return text.replace("\0", "\\x00")  # An error is stored so.
    return text.lower() if name in ("state", "error_kind") else text


EVERY_JOB = Selection()
CRITERIA = msgspec.structs.fields(Selection)
