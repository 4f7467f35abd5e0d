"""How releases share stored settings, so that an older one neither drops nor misapplies any.

A struct of settings has a field `unknown`, which is never stored under that name. It holds, as a
JSON object, each stored setting that this release lacks or whose value it cannot read.
"""

from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from inturn._core.catalog import Declaration, Limits, compile_templates
from inturn._core.errors import ConfigurationError, Conflict
from inturn._core.schedule import Schedule
from inturn._core.settings import settings_in

S = TypeVar("S", Declaration, Limits, Schedule)

_fields_in = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def from_stored(struct: type[S], text: str) -> S:
    """Each setting that is unknown leaves its field, if it has one, at the default."""
    known: dict[str, Any] = {}
    unknown, decoders = {}, _decoders(struct)
    for name, value in _fields_in(text).items():
        try:
            known[name] = decoders[name].decode(value)
        except (KeyError, msgspec.ValidationError):
            unknown[name] = value
    return struct(**known, unknown=_as_text(unknown) if unknown else None)


@lru_cache(maxsize=1024)
def schedule_from_stored(text: str) -> Schedule:
    """A later release may also read cron expressions and time zones that this one cannot."""
    schedule = from_stored(Schedule, text)
    if schedule.cron is not None and not schedule.unknown:
        try:
            schedule.check()
        except ConfigurationError:
            when = {"cron": schedule.cron, "timezone": schedule.timezone}
            return replace(schedule, unknown=_as_text(when))
    return schedule


def to_stored(settings: S) -> str:
    text = _as_text(replace(settings, unknown=None))
    return _as_text(_fields_in(text) | _fields_in(settings.unknown)) if settings.unknown else text


def keeping_unknown(stored: S | None, new: S) -> S:
    """What `new` reads back as, once it is stored with the unknown settings of `stored`."""
    if stored is None or not stored.unknown:
        return new
    return from_stored(type(new), to_stored(replace(new, unknown=stored.unknown)))


def unknown_names(*stored: Declaration | Limits | Schedule | None) -> list[str]:
    """The names, as users know them, of the settings that this release does not know."""
    texts = (settings.unknown for settings in stored if settings and settings.unknown)
    return sorted({name.removesuffix("_ms") for text in texts for name in _fields_in(text)})


def require_known(declaration: Declaration, oldest_release: int) -> None:
    """Refuse a setting without which some node that may still run would admit jobs wrongly."""
    plain = Declaration(declaration.type)
    needs = {
        name: setting.needs_release
        for name, field, _, setting in settings_in(Declaration).values()
        if getattr(declaration, field) != getattr(plain, field)
    }
    if compile_templates(declaration.objects).pairs_elements:
        needs["several [*] in one template"] = 2
    for name, release in needs.items():
        if release > oldest_release:
            raise Conflict(
                f"Cannot declare {declaration.type!r} with {name}: nodes of release "
                f"{oldest_release} may still run, and would admit its jobs without that setting. "
                "Stop them, and run `inturn migrate`."
            )


@cache
def _decoders(struct: type[msgspec.Struct]) -> dict[str, msgspec.json.Decoder[Any]]:
    fields = msgspec.structs.fields(struct)
    return {f.name: msgspec.json.Decoder(f.type) for f in fields if f.name != "unknown"}


def _as_text(value: object) -> str:
    return msgspec.json.encode(value).decode()
