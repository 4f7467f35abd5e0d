"""The routes by which a page retries or cancels a selection, in short requests."""

from typing import Annotated

import msgspec
from msgspec import Meta

from inturn._core.limits import MAX_ID
from inturn._server.http.bodies import decode
from inturn._server.http.endpoints import Call, Endpoint, on_thread
from inturn._server.http.problems import BadRequest
from inturn._server.http.scans import scanning
from inturn._service.bulk import Verb
from inturn._service.bulk_steps import Found, Part, change_some, find_some
from inturn._service.select import CRITERIA, Selection
from inturn._stores.contract import Store


class _Request(msgspec.Struct, forbid_unknown_fields=True):
    verb: Verb
    selection: dict[str, str]

    def selected(self) -> Selection:
        if unknown := self.selection.keys() - {field.name for field in CRITERIA}:
            raise BadRequest(f"Jobs cannot be selected by {min(unknown)[:40]!r}.")
        return Selection(**self.selection)


class _Find(_Request):
    after: str | None = None


class _Change(_Request):
    ids: Annotated[list[Annotated[int, Meta(ge=1, lt=MAX_ID)]], Meta(max_length=1000)]
    total: Annotated[int, Meta(ge=1)]
    found_at: int


_FIND, _CHANGE = msgspec.json.Decoder(_Find), msgspec.json.Decoder(_Change)


def find_endpoint(store: Store) -> Endpoint:
    def find(store: Store, call: Call) -> Found:
        given = decode(call.body, _FIND)
        return find_some(store, given.verb, given.selected(), given.after)

    return Endpoint("find", "POST /ui/data/find", "operate", "", scanning(store, find), body=_Find)


def change_endpoint(store: Store) -> Endpoint:
    def change(call: Call) -> object:
        given = decode(call.body, _CHANGE)
        part = Part(given.ids, given.total, given.found_at)
        return {"changed": change_some(store, call.who, given.verb, given.selected(), part)}

    return Endpoint(
        "change", "POST /ui/data/change", "operate", "", on_thread(change), body=_Change
    )
