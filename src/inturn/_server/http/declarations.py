"""The route that declares a job type, as `inturn declare` does."""

from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw

from inturn._core.envelope import NULL
from inturn._core.limits import MAX_DURATION_MS
from inturn._core.settings import ATTEMPTS, SettingField
from inturn._server.http.bodies import decode
from inturn._server.http.endpoints import Call, Endpoint, on_thread
from inturn._service.declare import declare_version
from inturn._service.schedule import with_tick_payload
from inturn._service.settings import SETTINGS, read_settings
from inturn._stores.contract import Store


def _field_of(entry: SettingField) -> tuple[str, Any, None]:
    """A duration is in milliseconds here, as everywhere over HTTP."""
    shape = entry.setting.kind.flag_type
    if entry.field != entry.name:
        shape = Annotated[float, Meta(ge=0, le=MAX_DURATION_MS)]
    elif entry.setting.kind is ATTEMPTS:
        shape = int | Literal["unlimited"]
    return entry.field, Annotated[shape | None, Meta(description=entry.setting.help)], None


_DeclarationRequest = msgspec.defstruct(
    "DeclarationRequest",
    [
        ("type", str),
        *map(_field_of, SETTINGS.values()),
        ("payload", Raw, msgspec.field(default_factory=lambda: NULL)),
        ("force", bool, False),
    ],
    forbid_unknown_fields=True,
)
_REQUEST: msgspec.json.Decoder[Any] = msgspec.json.Decoder(_DeclarationRequest)


class Declared(msgspec.Struct):
    """`removed` names the limits, or the schedule, that the type had and now has no longer."""

    type: str
    version: int
    changed: bool
    removed: list[str]


def endpoints(store: Store) -> list[Endpoint]:
    return [
        Endpoint(
            "declare",
            "POST /v1/declarations",
            "operate",
            "Declare one version of a job type. A setting that is left out gets its default.",
            on_thread(partial(_declare, store)),
            answer=Declared,
            body=_DeclarationRequest,
        )
    ]


def _declare(store: Store, call: Call) -> Declared:
    request, given = decode(call.body, _REQUEST), {}
    for name, field, *_ in SETTINGS.values():
        if (value := getattr(request, field)) is not None:
            given[name] = value if field == name else value / 1000
    payload = None if request.payload == NULL else bytes(request.payload).decode()
    settings = with_tick_payload(read_settings(request.type, **given), payload)
    changed, removed = declare_version(store, settings, force=request.force)
    return Declared(request.type, settings.declaration.version, changed, removed)
