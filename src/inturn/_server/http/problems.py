"""Every error as an RFC 9457 problem document, from one table."""

from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import quote

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from inturn._core import errors
from inturn._core.limits import MAX_ERROR_CHARS, storable
from inturn._server.access import Forbidden, Unauthenticated
from inturn._server.camunda import refusals

MEDIA_TYPE = "application/problem+json"
_CAMUNDA_PREFIX = "/v2/"
_MAX_INSTANCE_CHARS = 500


class BadRequest(errors.Error):
    """The body, the query or the path cannot be read."""


class TooLarge(errors.Error):
    """The request is over a limit."""


class HeadTooLarge(errors.Error):
    """The request line and the headers are over a limit."""


class TooSlow(errors.Error):
    """The request did not arrive in time."""


class Busy(errors.Error):
    """The server is at one of its limits for all clients together."""


class ShuttingDown(errors.Error):
    """The server takes no new streams, and ends what would take long."""


class Problem(msgspec.Struct):
    """An RFC 9457 problem document. Programs branch on `code`; `detail` is for people."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    instance: str  # This is the path of the request, as far as it has arrived.


# An error that has no row takes that of its nearest base class.
STATUSES: dict[type[Exception], tuple[int, str]] = {
    BadRequest: (400, "bad_request"),
    ClientDisconnect: (400, "bad_request"),
    errors.ConfigurationError: (400, "bad_request"),
    refusals.NoSuchProcess: (400, "bad_request"),
    errors.InvalidJob: (400, "invalid_job"),
    Unauthenticated: (401, "unauthenticated"),
    Forbidden: (403, "forbidden"),
    errors.JobNotFound: (404, "job_not_found"),
    TooSlow: (408, "too_slow"),
    errors.Conflict: (409, "conflict"),
    errors.LeaseLost: (409, "lease_lost"),
    TooLarge: (413, "too_large"),
    HeadTooLarge: (431, "too_large"),
    errors.Error: (500, "internal"),
    errors.DatabaseUnavailable: (503, "unavailable"),
    errors.SchemaError: (503, "unavailable"),
    Busy: (503, "unavailable"),
    ShuttingDown: (503, "unavailable"),
    refusals.StillRunning: (504, "still_running"),
}
# Camunda's titles name the kind of refusal. Its clients slow down at RESOURCE_EXHAUSTED.
_CAMUNDA_TITLES = {
    400: "INVALID_ARGUMENT",
    404: "NOT_FOUND",
    409: "INVALID_STATE",
    503: "RESOURCE_EXHAUSTED",
    504: "DEADLINE_EXCEEDED",
}
_HEADERS = {401: {"WWW-Authenticate": 'Bearer realm="inturn"'}, 503: {"Retry-After": "1"}}


def problem_of(error: Exception, path: str) -> Response:
    for kind in type(error).__mro__:
        if kind in STATUSES:
            status, code = STATUSES[kind]
            return _problem(path, status, code, str(error), _HEADERS.get(status))
    return _problem(path, 500, "internal", "The server failed. Its log says why.")


async def handle(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if not isinstance(error, HTTPException):
        return problem_of(error, path)
    if error.status_code not in (404, 405):  # An application's own `authorize` raised it.
        code = {401: "unauthenticated", 403: "forbidden"}.get(error.status_code, "bad_request")
        return _problem(path, error.status_code, code, str(error.detail), error.headers)
    code = "method_not_allowed" if error.status_code == 405 else "no_route"
    hint = "See /v1/openapi.json."
    if path.startswith(_CAMUNDA_PREFIX):
        hint = "inturn runs no BPMN, so of Camunda's API it has only the routes for jobs."
    detail = f"There is no route {request.method} {path}. {hint}"
    return _problem(path, error.status_code, code, detail, error.headers)


def _problem(
    path: str, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    title = HTTPStatus(status).phrase
    if path.startswith(_CAMUNDA_PREFIX):
        title = _CAMUNDA_TITLES.get(status, title)
    detail = storable(detail, MAX_ERROR_CHARS)
    instance = quote(path[:_MAX_INSTANCE_CHARS], errors="replace")
    problem = Problem("about:blank", title, status, code, detail, instance)
    return Response(msgspec.json.encode(problem), status, headers, MEDIA_TYPE)
