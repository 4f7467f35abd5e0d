"""Puts the routes together: all of them around a node, or those that need only a store."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import BaseRoute

from inturn._core.errors import Error
from inturn._node.node import Node
from inturn._server.access import Access
from inturn._server.dashboard import files
from inturn._server.dashboard.data import DashboardData
from inturn._server.http import (
    enqueue,
    inputs,
    monitoring,
    openapi,
    problems,
    reports,
    schedules,
)
from inturn._server.http.activations import ActivationRoutes
from inturn._server.http.bodies import Parsing
from inturn._server.http.endpoints import HEADERS, JSON, Authorize, Call, Endpoint, routes_of
from inturn._server.http.guard import BrowserGuard
from inturn._server.http.queue import QueueRoutes
from inturn._server.http.rest.routes import RestRoutes
from inturn._stores.contract import Store


def node_app(
    node: Node, access: Access, hosts: Collection[str] = ()
) -> tuple[Starlette, Callable[[], None]]:
    """The whole API with the dashboard, and a function that ends the requests which would wait."""
    activations, queue = ActivationRoutes(node), QueueRoutes(node.store)
    authorize, parsing = bearer(access), Parsing()
    data, camunda = DashboardData(node.store, authorize), RestRoutes(node, access)

    def end_waits() -> None:
        activations.close()
        queue.close()
        camunda.close()

    endpoints = [
        *reports.endpoints(node, parsing),
        *activations.endpoints(),
        *enqueue.endpoints(node, parsing),
        *schedules.endpoints(node.store),
        *inputs.endpoints(node.store),
        *queue.read_endpoints(),
        *map(data.refreshing, queue.operate_endpoints()),
    ]
    pages = [
        *routes_of([*monitoring.endpoints(node), *data.endpoints()], authorize),
        *files.routes(),
    ]
    names = None if access.required else hosts
    return build_app(endpoints, authorize, names, pages, camunda.endpoints()), end_waits


def dashboard_app(store: Store, authorize: Authorize) -> Starlette:
    """The dashboard and the routes that it uses. Host names are left to whoever mounts it."""
    queue, data = QueueRoutes(store), DashboardData(store, authorize)
    endpoints = [*queue.read_endpoints(), *map(data.refreshing, queue.operate_endpoints())]
    pages = [*routes_of(data.endpoints(), authorize), *files.routes()]
    return build_app(endpoints, authorize, None, pages)


def bearer(access: Access) -> Authorize:
    return lambda request, scope: access.authorize(request.headers.get("authorization"), scope)


def build_app(
    endpoints: Sequence[Endpoint],
    authorize: Authorize,
    hosts: Collection[str] | None,
    pages: Sequence[BaseRoute] = (),
    foreign: Sequence[Endpoint] = (),
) -> Starlette:
    """An application that may be mounted under any prefix.

    `pages` stay out of the document, and so do the `foreign` endpoints, which Camunda describes.
    """

    @lru_cache(maxsize=8)  # Anybody may ask for the document, and making it takes a while.
    def document(prefix: str) -> bytes:
        return msgspec.json.encode(openapi.document(described, prefix))

    async def describe(call: Call) -> Response:
        return Response(document(call.request.scope.get("root_path", "")), 200, HEADERS, JSON)

    described = [
        *endpoints,
        Endpoint("openapi", "GET /v1/openapi.json", None, "This document.", describe, dict),
    ]
    return Starlette(
        routes=[*routes_of([*described, *foreign], authorize), *pages],
        middleware=[Middleware(BrowserGuard, hosts=hosts)],
        exception_handlers=dict.fromkeys(
            (Error, HTTPException, ClientDisconnect, Exception), problems.handle
        ),
    )
