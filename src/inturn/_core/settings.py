"""How the settings of a job type are defined, and how the values that users give are read.

A setting is a field of `Declaration`, `Limits` or `Schedule` that has a `Setting` in its
annotation. That one field gives its name, default, check and help, and `inturn declare` gets a
flag for it. The only other place that names it is the signature of `App.job`, and a rule that
involves two settings goes into `read_settings` in the service layer.

A field whose name ends in `_ms` is given without that ending, in seconds.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import msgspec

from inturn._core.errors import ConfigurationError
from inturn._core.limits import MAX_INT32, UNLIMITED_ATTEMPTS, type_name_fault
from inturn._core.rates import parse_rate
from inturn._core.templates import Templates
from inturn._core.values import duration_ms


class ValueKind(NamedTuple):
    """What a setting takes. `read` gets its name and a value, and returns what is stored."""

    read: Callable[[str, Any], Any]
    flag_type: Any  # The command line converts the flag's text to this type.
    metavar: str | None = None  # This word stands for the value in the help.
    from_flag: Callable[[Any], Any] | None = None  # It converts what no one type can hold.


@dataclass(frozen=True)
class Setting:
    """A setting with a `default_text` has None as its default in `App.job`.

    It is then stored only if it is given, and the text describes its default in the help. A new
    duration with a default needs such a text, or it would be stored for every job type.
    """

    kind: ValueKind
    help: str
    heading: str | None = None  # The help lists the flag under this heading.
    default_text: str | None = None
    flag: str | None = None  # This is needed only where the flag is not named as the setting is.
    # A setting that changes how jobs are admitted names the first release that knows it. It is
    # refused while an older one may run, because every node admits the jobs of every type.
    needs_release: int = 1


class SettingField(NamedTuple):
    """A `Setting` together with what its field says."""

    name: str
    field: str
    default: Any  # This is the default as users would give it.
    setting: Setting


@cache
def settings_in(struct: type[msgspec.Struct]) -> dict[str, SettingField]:
    """The settings among the fields of the struct, by the names that users know."""
    found = {}
    for field in msgspec.structs.fields(struct):
        for setting in getattr(field.type, "__metadata__", ()):
            if isinstance(setting, Setting):
                name = field.name.removesuffix("_ms")
                default = None if setting.default_text else field.default
                if name != field.name and default is not None:
                    default /= 1000
                found[name] = SettingField(name, field.name, default, setting)
    return found


def read_fields(struct: type[msgspec.Struct], given: Mapping[str, Any]) -> dict[str, Any]:
    """Check the values of this struct's settings, and return them as its fields.

    A setting that is missing or None is left out, so that it keeps its default.
    """
    return {
        entry.field: entry.setting.kind.read(name, given[name])
        for name, entry in settings_in(struct).items()
        if given.get(name) is not None
    }


def check_whole(name: str, value: object, least: int, most: int = MAX_INT32) -> int:
    if type(value) is not int or not least <= value <= most:
        raise ConfigurationError(
            f"{name} is {value!r}; it must be a whole number from {least:,} to {most:,}."
        )
    return value


def whole(least: int, most: int = MAX_INT32) -> ValueKind:
    return ValueKind(lambda name, value: check_whole(name, value, least, most), int, "N")


def one_of(*words: str) -> ValueKind:
    def read(name: str, value: object) -> object:
        if value not in words:
            allowed = " or ".join(map(repr, words))
            raise ConfigurationError(f"{name} is {value!r}; it must be {allowed}.")
        return value

    return ValueKind(read, str, "|".join(words))


def any_text(metavar: str) -> ValueKind:
    """The kind of a setting that can only be checked together with others."""
    return ValueKind(lambda name, value: value, str, metavar)


def _read_time_limit(name: str, value: Any) -> int:
    if (milliseconds := duration_ms(name, value)) == 0:
        raise ConfigurationError(f"{name} must be above 0. Leave it out for no {name}.")
    return milliseconds


def _read_attempts(name: str, value: Any) -> int:
    if value == "unlimited":
        return UNLIMITED_ATTEMPTS
    if type(value) is not int or not 1 <= value <= MAX_INT32:
        raise ConfigurationError(
            f"{name} is {value!r}; it must be a whole number from 1 to {MAX_INT32:,}, "
            "or 'unlimited'."
        )
    return value


def _number_or_word(text: str) -> int | str:
    try:
        return int(text)
    except ValueError:
        return text


def _read_job_type(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise ConfigurationError(f"{name} is {value!r}; it must be the name of a job type.")
    if fault := type_name_fault(value):
        raise ConfigurationError(f"{name} must be the name of a job type. {fault}")
    return value


def _read_templates(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise ConfigurationError(f"{name} takes a list of templates: {name}=[{value!r}].")
    texts = tuple(value)
    Templates(texts)  # This refuses a template that cannot be read.
    return texts


def _read_tenant(name: str, value: Any) -> str:
    if not isinstance(value, str) or "[*]" in value:
        raise ConfigurationError(
            f"{name} is {value!r}; it must be one template that gives one name, as in '{{shop}}'."
        )
    if not Templates((value,), "tenant").paths:
        raise ConfigurationError(
            f"{name} is {value!r}, which would make all jobs one tenant. "
            "Put the payload's field in braces, as in '{shop}'."
        )
    return value


ATTEMPTS = ValueKind(_read_attempts, str, "N|unlimited", _number_or_word)
JOB_TYPE = ValueKind(_read_job_type, str, "TYPE")
DURATION = ValueKind(duration_ms, float, "SECONDS")
TIME_LIMIT = ValueKind(_read_time_limit, float, "SECONDS")
RATE = ValueKind(lambda name, value: parse_rate(value), str, "N/UNIT")
SWITCH = ValueKind(lambda name, value: bool(value), bool)
TENANT = ValueKind(_read_tenant, str, "TEMPLATE")
TEMPLATES = ValueKind(_read_templates, list[str], "TEMPLATE")
