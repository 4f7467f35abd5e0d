"""Turns the options of `JobType.using` into the fields of an envelope.

An option is stored in the `Envelope` field of the same name, and is checked as that field is. Only
an option whose value has to be converted first needs an entry in `CONVERTERS`.
"""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from inturn._api.group import depends_on_field
from inturn._core.envelope import Envelope, check_field, epoch_ms, parse_envelope
from inturn._core.errors import InvalidJob
from inturn._core.limits import MAX_INT32, MAX_TIME_MS
from inturn._core.values import duration_ms, to_json

_decode_raw = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class EnqueueOptions(NamedTuple):
    """What the calls of `using` have said so far."""

    connection: object = None
    fields: Mapping[str, Any] = {}  # These are the envelope's, as plain JSON values.
    metadata: msgspec.Raw | None = None
    expires_in_ms: int | None = None  # This counts from each enqueue, so it is no field yet.

    def updated(self, job_type: str, given: Mapping[str, Any]) -> "EnqueueOptions":
        """Return these options with the given ones on top. One that is None changes nothing."""
        connection, fields, metadata, expires_in_ms = self
        fields = dict(fields)
        for name, value in given.items():
            if value is None:
                continue
            if name == "connection":
                connection = value
            elif name == "metadata":
                metadata = _metadata(value)
            else:
                fields |= CONVERTERS[name](value) if name in CONVERTERS else {name: value}
        expires_in_ms = fields.pop("expires_in_ms", expires_in_ms)
        return EnqueueOptions(connection, _checked(job_type, fields), metadata, expires_in_ms)

    def traced(self, context: Mapping[str, str]) -> "EnqueueOptions":
        """Add a trace context to the metadata, unless the caller has put one there."""
        own = {} if self.metadata is None else _decode_raw(self.metadata)
        if "traceparent" in own or not context:
            return self
        return self._replace(metadata=msgspec.Raw(msgspec.json.encode({**context, **own})))

    def envelope_fields(self, clock_shift_ms: int) -> Mapping[str, Any]:
        """The fields for an enqueue that happens now."""
        fields = self.fields
        if self.metadata is not None:
            fields = {**fields, "metadata": self.metadata}
        if self.expires_in_ms is not None:
            now = epoch_ms(datetime.now().astimezone()) + clock_shift_ms
            fields = {**fields, "expires_at": now + self.expires_in_ms}
        return fields


def _run_after(value: Any) -> dict[str, Any]:
    if isinstance(value, datetime):
        return {"run_at": _epoch_ms("run_after", value), "delay_ms": None}
    return {"run_at": None, "delay_ms": duration_ms("run_after", value)}


def _expires(value: Any) -> dict[str, Any]:
    if isinstance(value, datetime):
        return {"expires_at": _epoch_ms("expires", value), "expires_in_ms": None}
    return {"expires_in_ms": duration_ms("expires", value)}


def _objects(value: Any) -> dict[str, Any]:
    # A string is not cut into its letters, so that the check of the envelope refuses it.
    return {"objects": value if isinstance(value, str) else list(value)}


CONVERTERS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "run_after": _run_after,
    "expires": _expires,
    "objects": _objects,
    "depends_on": depends_on_field,
}

_NAMES = "dedupe_key", "debounce_key", "group"
# Whoever calls `using` has written no envelope, so its errors speak of the option.
_WANTED = {
    "priority": f"a whole number from {-MAX_INT32:,} to {MAX_INT32:,}",
    "objects": 'a list of strings, such as ["audit"]',
    "even_if_failed": "True or False",
    **dict.fromkeys(_NAMES, "a string or a UUID"),
}


def _checked(job_type: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Check the fields, and return them as JSON gives them back, in which a UUID is a string."""
    try:
        text = to_json("envelope", Envelope(job_type, **fields))
    except InvalidJob:
        for name in _NAMES:
            if not isinstance(fields.get(name, ""), str | UUID):
                raise _unwanted(name, fields[name]) from None
        raise
    try:
        parse_envelope(text)
    except InvalidJob as error:
        at = re.search(r"at `\$\.(\w+)", str(error))
        if not at or (name := at[1]) not in _WANTED:
            raise
        raise _unwanted(name, fields[name]) from None
    plain: dict[str, Any] = msgspec.json.decode(text)
    del plain["format"]
    return plain


def _unwanted(name: str, value: object) -> InvalidJob:
    return InvalidJob(f"{name} is {value!r:.80}; it must be {_WANTED[name]}.")


def _metadata(value: object) -> msgspec.Raw:
    if not isinstance(value, Mapping):
        raise InvalidJob('metadata must be a mapping, such as {"request": "r-17"}.')
    text = to_json("metadata", dict(value))
    check_field("metadata", text)
    return msgspec.Raw(text)


def _epoch_ms(name: str, time: datetime) -> int:
    if time.utcoffset() is None:
        raise InvalidJob(f"{name} has no time zone. Use an aware datetime: datetime.now(UTC).")
    # An envelope's number spans 1970 to 9999, and an earlier or later time has the same effect.
    return min(max(epoch_ms(time), 0), MAX_TIME_MS)
