"""The dashboard's answers to the requests of users whom the admin has let in."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from starlette.requests import Request
from starlette.types import ASGIApp

from inturn._server.access import Forbidden, Scope
from inturn._server.http.app import dashboard_app
from inturn._stores.contract import Store
from inturn.django._mounting import call_mounted, current_loop
from inturn.django._registry import registry

_USER = "inturn.user"  # Under this key, the ASGI scope has their name and whether they may operate.
_applications: dict[tuple[Store, object], ASGIApp] = {}


def answer(request: HttpRequest, rest: str, *, may_operate: bool) -> HttpResponseBase:
    """`rest` is the part of the path that follows the dashboard's own address."""
    # The dashboard refuses other origins, but takes a request that names none for a program's.
    # That is safe with a token, but not with a cookie, which a browser adds by itself.
    names_origin = "Origin" in request.headers or "Sec-Fetch-Site" in request.headers
    if request.method not in ("GET", "HEAD") and not names_origin:
        raise PermissionDenied("The request has no Origin header, so it may be forged.")
    application = _application(registry.store, current_loop())
    user = request.user.get_username(), may_operate
    return call_mounted(application, request, rest, {_USER: user})


def _application(store: Store, loop: object) -> ASGIApp:
    """The store changes under the test runner, and the loop after a fork."""
    if (key := (store, loop)) not in _applications:
        _applications.setdefault(key, dashboard_app(store, _authorize))
    return _applications[key]


def _authorize(request: Request, scope: Scope) -> str:
    name, may_operate = request.scope[_USER]
    if scope != "read" and not may_operate:
        raise Forbidden("You may only look. This needs the permission inturn.operate_queue.")
    return str(name)
