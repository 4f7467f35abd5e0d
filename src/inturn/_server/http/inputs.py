"""The route on which a worker reads the results of the jobs that its job depends on."""

from typing import Annotated

import msgspec
from msgspec import Meta

from inturn._inspect.inputs import InputPage, list_inputs
from inturn._server.http.endpoints import Call, Endpoint, on_thread
from inturn._server.http.queue import job_id_of
from inturn._stores.contract import Store


class _InputsQuery(msgspec.Struct, forbid_unknown_fields=True):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    after: str | None = None


def endpoints(store: Store) -> list[Endpoint]:
    def read(call: Call) -> InputPage:
        return list_inputs(store, job_id_of(call), call.query.limit, call.query.after)

    return [
        Endpoint(
            "list_dependencies",
            "GET /v1/jobs/{id}/depends_on",
            "work",
            "The outcomes of the jobs that a running job depends on, a page at a time.",
            on_thread(read),
            InputPage,
            query=_InputsQuery,
        )
    ]
