"""How a job looks to Camunda's clients: its key, its variables and its headers."""

import codecs
from collections.abc import Collection
from typing import NamedTuple, Self

import msgspec
from msgspec import Raw

from inturn._core.envelope import explain_bad_json
from inturn._core.errors import InvalidJob
from inturn._core.limits import attempts_limit, check_json
from inturn._node.streams import Activation
from inturn._server.remote import fetch

MAX_RESPONSE_BYTES = 4 * 1024 * 1024 - 16 * 1024  # gRPC clients refuse a message of 4 MiB.
ACTIVATIONS_PER_KEY = 2**16
# Keys start above every job id, so that neither is ever taken for the other. They also stay exact
# in a JavaScript number, up to job 2**36.
FIRST_KEY = 2**52

_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_encode = msgspec.json.Encoder().encode


class JobKey(NamedTuple):
    """Clients send back only the key, so it names the activation as well as the job."""

    id: int
    number: int  # This is the activation's number, modulo ACTIVATIONS_PER_KEY.

    @classmethod
    def parse(cls, key: int) -> Self | None:
        return cls(*divmod(key - FIRST_KEY, ACTIVATIONS_PER_KEY)) if key >= FIRST_KEY else None

    def names(self, activation: int) -> bool:
        return activation % ACTIVATIONS_PER_KEY == self.number


def job_key(job_id: int, activation: int) -> int:
    return FIRST_KEY + job_id * ACTIVATIONS_PER_KEY + activation % ACTIVATIONS_PER_KEY


def custom_headers(job: Activation) -> dict[str, str]:
    """All are strings, since the Java and Go clients read them into a map of strings."""
    return {
        "version": str(job.version),
        "objects": _encode(job.objects).decode(),
        "token": job.token,
        "attempt": str(job.attempt),
        "max_attempts": str(attempts_limit(job.max_attempts) or "unlimited"),
        "metadata": str(job.envelope.metadata, "utf-8"),
        "time": str(job.envelope.time, "utf-8"),
        "group": job.envelope.group or "",
        "depends_on": _encode(job.envelope.dependencies()).decode(),
    }


def retries_of(job: Activation) -> int:
    """The attempts that are left, including this one."""
    return max(1, job.max_attempts - job.attempt + 1)


def variables_of(job: Activation, names: Collection[str]) -> Raw:
    """The payload with these variables, or with all if none is named."""
    return fetch(job.envelope.payload, names or None)


def read_variables(what: str, variables: bytes) -> bytes | None:
    """Return the JSON object in a request's `variables` as it was written, or None."""
    text = variables.removeprefix(codecs.BOM_UTF8).strip()
    if text in (b"", b"null"):
        return None
    check_json(what, text)
    try:
        _decode_fields(text)
    except msgspec.ValidationError:
        raise InvalidJob('The variables must be a JSON object, as in {"name": "value"}.') from None
    except msgspec.DecodeError as error:
        raise InvalidJob(explain_bad_json(what, text, error)) from None
    return text


def final_variables(payload: bytes, result: str | None, names: Collection[str]) -> bytes:
    """The payload with the result merged in, as a process ends with its jobs' variables."""
    fields = _decode_fields(payload)
    if result is not None and result != "null":
        try:
            fields |= _decode_fields(result)
        except msgspec.DecodeError:  # Other kinds of worker may return any JSON value.
            fields["result"] = Raw(result)
    return _encode({name: text for name, text in fields.items() if not names or name in names})
