"""The dashboard's answers to the requests of users whom the admin has let in."""

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.http.request import split_domain_port
from starlette.requests import Request
from starlette.types import ASGIApp

from inturn._server.access import Forbidden, Scope
from inturn._server.http.app import dashboard_app
from inturn._server.http.problems import problem_of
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
    try:
        host = _public_host(request)
    except Forbidden as error:
        return call_mounted(problem_of(error, request.path), request, rest, {})
    application = _application(registry.store, current_loop())
    user = request.user.get_username(), may_operate
    return call_mounted(application, request, rest, {_USER: user}, host)


def _public_host(request: HttpRequest) -> str:
    """The host and port that the browser asked for, with which its Origin is compared.

    Without TLS, a browser sends no Sec-Fetch-Site, and a proxy may have changed the port. A trusted
    origin with the same host name then supplies it. Such a page can read Django's CSRF cookie
    anyway. One with another name cannot, so to accept it would be laxer than Django is.
    """
    host, origin = request.get_host(), request.headers.get("Origin")
    if "Sec-Fetch-Site" in request.headers or origin not in settings.CSRF_TRUSTED_ORIGINS:
        return host
    public = str(origin).partition("://")[2]
    if split_domain_port(public)[0] != split_domain_port(host)[0]:
        raise Forbidden(
            f"The request comes from {origin}, but Django sees the host {host}. Behind a proxy, "
            "pass on the Host header, or send X-Forwarded-Host and set USE_X_FORWARDED_HOST."
        )
    return public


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
