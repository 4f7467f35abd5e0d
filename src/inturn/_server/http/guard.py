"""Keeps web pages on other origins, and rebound host names, away from the API."""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from inturn._server.access import Forbidden, is_loopback
from inturn._server.http.problems import problem_of


class BrowserGuard:
    """Judges the headers that a page cannot forge, so other clients need no special ones.

    `hosts` are the names allowed besides localhost and IP addresses. None allows every name,
    which is safe where requests need a token: a page under a rebound name has none.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str] | None) -> None:
        self._app = app
        self._hosts = None if hosts is None else {_host_name(host) for host in hosts}
        self._last_allowed: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            try:
                headers = Headers(scope=scope)
                self._check_host(headers.get("host", "localhost"))
                _check_origin(scope["method"], headers)
            except Forbidden as error:
                app = problem_of(error, scope["path"])
        await app(scope, receive, send)

    def _check_host(self, host: str) -> None:
        if self._hosts is None or host == self._last_allowed:
            return
        name = _host_name(host)
        if not (name in self._hosts or is_loopback(name) or _is_address(name)):
            raise Forbidden(
                f"This server has no tokens, so it does not answer to the name {host[:255]!r}. "
                "Give it tokens, or start it with --allow-host NAME."
            )
        self._last_allowed = host


def _check_origin(method: str, headers: Headers) -> None:
    origin, site = headers.get("origin"), headers.get("sec-fetch-site")
    # The browser says this even where a proxy has rewritten the Host header.
    if site in ("same-origin", "none"):
        return
    if origin is None:
        # Either the client is not a browser, or somebody has followed a link to a page.
        if site is None or method in ("GET", "HEAD"):
            return
    elif site is None and origin.partition("://")[2].lower() == headers.get("host", "?").lower():
        return
    raise Forbidden("A web page on another origin may not use this server.")


def _host_name(host: str) -> str:
    try:
        return (urlsplit(f"//{host}").hostname or "").rstrip(".")
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
