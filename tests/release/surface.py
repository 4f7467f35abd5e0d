"""Lists the public surface, one fact to a line.

To record an addition: python -m tests.release.surface > tests/release/surface.txt
"""

import asyncio
import importlib
import inspect
import pkgutil
from collections.abc import Iterator

import django
import httpx
import msgspec
import typer
from django.apps import apps
from django.conf import settings
from django.core.management import get_commands

import inturn
from inturn._cli.main import cli
from inturn._core.envelope import Envelope
from inturn._core.job import STATES
from inturn._inspect.doctor import Diagnosis
from inturn._node.node import Node
from inturn._server.access import Access
from inturn._server.http import monitoring
from inturn._server.http.app import node_app
from inturn._server.http.rest.routes import RestRoutes
from inturn._server.zeebe.messages import METHODS
from inturn._stores import open_store
from inturn.metrics import QueueCollector, WorkerCollector
from inturn.testing import Queue

_DUNDERS = ("__init__", "__call__", "__enter__", "__aenter__", "__iter__", "__aiter__")
# Django decides which members the classes in these modules have.
_SHAPED_BY_DJANGO = ("inturn.django.admin", "inturn.django.models")
_BUILT_BY_USERS = (inturn.App, Queue, QueueCollector, WorkerCollector)
_RAISED_BY_USERS = (inturn.Fail, inturn.FailAttempt, inturn.RetryLater)


def python() -> Iterator[str]:
    settings.configure(INSTALLED_APPS=["inturn.django"])
    django.setup()
    names = ["inturn", *(m.name for m in pkgutil.walk_packages(inturn.__path__, "inturn."))]
    for module_name in names:
        if "._" in module_name or "migrations" in module_name:
            continue
        module = importlib.import_module(module_name)
        for name in getattr(module, "__all__", ()):
            yield from _member(f"{module_name}.{name}", getattr(module, name))


def _member(path: str, value: object) -> Iterator[str]:
    yield f"python {path}"
    if inspect.isfunction(value):
        for position, parameter in enumerate(inspect.signature(value).parameters.values()):
            by_position = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
            if parameter.name != "self":
                yield f"python {path}({parameter.name}{default}){f' at {position}' * by_position}"
    elif inspect.isclass(value) and value.__module__ not in _SHAPED_BY_DJANGO:
        own = [base for base in value.__mro__ if base.__module__.startswith("inturn")]
        if issubclass(value, BaseException):
            yield from (f"python {path} is a {base.__name__}" for base in value.__mro__[1:-2])
        names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
        if value in _RAISED_BY_USERS:
            names |= {*vars(value(1))}
        for name in names:
            if not name.startswith("_") or (name in _DUNDERS and _made_by_users(value, name)):
                yield from _member(f"{path}.{name}", inspect.getattr_static(value, name, None))


def _made_by_users(cls: type, method: str) -> bool:
    return method != "__init__" or cls in (*_BUILT_BY_USERS, *_RAISED_BY_USERS)


def in_django() -> Iterator[str]:
    """Django must have been set up."""
    yield from (f"manage.py {name}" for name in get_commands() if name.startswith("inturn"))
    options = apps.get_model("inturn.Queue")._meta
    yield from (f"permission inturn.{action}_queue" for action in options.default_permissions)
    yield from (f"permission inturn.{name}" for name, _ in options.permissions)


def metrics() -> Iterator[str]:
    with Queue(app := inturn.App()):
        for collector in QueueCollector(app), WorkerCollector(app):
            yield from (f"metric {each.name} is a {each.type}" for each in collector.collect())


def commands() -> Iterator[str]:
    for name, command in typer.main.get_command(cli).commands.items():
        yield f"command {name}"
        for parameter in command.params:
            if not getattr(parameter, "hidden", False):
                yield from (
                    f"command {name} {flag}" for flag in parameter.opts + parameter.secondary_opts
                )


def routes() -> Iterator[str]:
    """The OpenAPI document, whose schemas are also those of `--json`."""
    app, _ = node_app(Node(open_store("sqlite:///never-opened.db")), Access())
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), trust_env=False)
    api = asyncio.run(client.get("http://localhost/v1/openapi.json")).json()
    schemas = api["components"]["schemas"]
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            route = f"route {method.upper()} {path}"
            yield route
            queries = (each for each in operation.get("parameters", ()) if each["in"] == "query")
            yield from (f"{route} ?{each['name']}" for each in queries)
            yield from (
                f"{route} takes {key}" for key in _keys(operation.get("requestBody"), schemas)
            )
            for status, answer in operation["responses"].items():
                if status.startswith("2"):
                    yield from (f"{route} {status} {key}" for key in _keys(answer, schemas))


def _keys(node: object, schemas: dict, path: str = "") -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _keys(item, schemas, path)
    elif isinstance(node, dict):
        if "$ref" in node:
            node = schemas[node["$ref"].rpartition("/")[2]]
        for name, schema in node.get("properties", {}).items():
            yield path + name
            yield from _keys(schema, schemas, f"{path}{name}.")
        yield from _keys([v for k, v in node.items() if k != "properties"], schemas, path)


def surface() -> list[str]:
    doctor = msgspec.json.schema(Diagnosis)
    facts = {*python(), *in_django(), *metrics(), *commands(), *routes()}
    facts |= {
        f"command doctor --json {key}" for key in _keys({"$ref": doctor["$ref"]}, doctor["$defs"])
    }
    facts |= {f"envelope {name}" for name in Envelope.__struct_fields__}
    facts |= {f"state {state}" for state in STATES}
    facts |= {f"zeebe {name}" for name in METHODS}
    node = Node(open_store("sqlite:///never-opened.db"))
    outside_openapi = *RestRoutes(node, Access()).endpoints(), *monitoring.endpoints(node)
    facts |= {f"route {endpoint.route}" for endpoint in outside_openapi}
    return sorted(facts)


if __name__ == "__main__":
    print("\n".join(surface()))
