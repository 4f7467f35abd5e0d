"""The OpenAPI 3.1 document, made from the endpoints and the types that they really use."""

import re
from collections.abc import Callable, Sequence
from importlib import metadata
from types import UnionType
from typing import Any, get_args, get_origin

import msgspec

from inturn._server.http.endpoints import JSON, Endpoint
from inturn._server.http.problems import MEDIA_TYPE, Problem

Json = dict[str, Any]

_PATH_PARAMETERS = {"id": {"type": "integer"}, "key": {"type": "string"}}


def document(endpoints: Sequence[Endpoint], prefix: str = "") -> Json:
    answers = (part for e in endpoints for part in _parts_of(e.answer))
    shapes = [s for s in (Problem, *answers, *(e.body for e in endpoints)) if s is not None]
    schemas, components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    paths: dict[str, Json] = {}
    for endpoint in endpoints:
        operation = _operation(endpoint, lambda shape: schemas[shapes.index(shape)])
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "inturn", "version": metadata.version("inturn")},
        "servers": [{"url": prefix or "/"}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, schema_of: Callable[[Any], Json]) -> Json:
    success: Json = {"description": "Done."}
    if endpoint.answer is not None:
        success["content"] = {endpoint.media_type: {"schema": _answer(endpoint.answer, schema_of)}}
    if endpoint.answer_headers:
        success["headers"] = {
            name: {"description": meaning, "schema": {"type": "string"}}
            for name, meaning in endpoint.answer_headers.items()
        }
    problem = {"description": "An error.", "content": {MEDIA_TYPE: {"schema": schema_of(Problem)}}}
    operation: Json = {
        "operationId": endpoint.name,
        "summary": endpoint.summary,
        "security": [{"bearer": [endpoint.scope]}] if endpoint.scope else [],
        "parameters": _parameters(endpoint),
        "responses": {str(endpoint.status): success, "default": problem},
    }
    if endpoint.body is not None:
        operation["requestBody"] = {
            "required": _needs_text(endpoint.body),
            "content": {JSON: {"schema": schema_of(endpoint.body)}},
        }
    return operation


def _answer(shape: Any, schema_of: Callable[[Any], Json]) -> Json:
    """msgspec describes no union of structs without a tag, since it could not decode one."""
    if get_origin(shape) is list:
        return {"type": "array", "items": _answer(get_args(shape)[0], schema_of)}
    if get_origin(shape) is UnionType:
        return {"anyOf": [_answer(option, schema_of) for option in get_args(shape)]}
    return schema_of(shape)


def _parts_of(shape: Any) -> list[Any]:
    """The shapes whose schemas `_answer` needs."""
    if get_origin(shape) in (list, UnionType):
        return [part for inner in get_args(shape) for part in _parts_of(inner)]
    return [shape]


def _parameters(endpoint: Endpoint) -> list[Json]:
    query = msgspec.json.schema(endpoint.query)["$defs"][endpoint.query.__name__]
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": _PATH_PARAMETERS[name]}
        for name in re.findall(r"\{(\w+)\}", endpoint.path)
    ]
    in_query = [
        {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
        for name, schema in query["properties"].items()
    ]
    return in_path + in_query


def _needs_text(shape: Any) -> bool:
    is_struct = hasattr(shape, "__struct_fields__")
    return not is_struct or any(field.required for field in msgspec.structs.fields(shape))
