"""The API's routes, declared once. The server checks requests by them, and the OpenAPI document is made of them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from inspect import getdoc
from typing import Any, TypeVar, get_type_hints

import msgspec

from ...schemas.web import Problem

Handler = TypeVar("Handler", bound=Callable[..., Any])
Document = dict[str, Any]


@dataclass(frozen=True)
class Route:
    """A handler's argument `query` takes the query string as a Struct, and `body` takes JSON or, as bytes, a mail."""

    method: str
    path: str
    handler: Callable[..., Any]
    query: Any
    body: Any
    answer: Any


ROUTES: list[Route] = []


class Counted(list[Any]):
    """One page of a longer list, whose length goes into the header X-Total-Count."""

    total: int


def route(method: str, path: str) -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        hints = get_type_hints(handler)
        ROUTES.append(Route(method, path, handler, hints.get("query"), hints.get("body"), hints["return"]))
        return handler

    return declare


def openapi() -> Document:
    kinds = [Problem, *(kind for one in ROUTES for kind in (one.query, *_bodies(one), one.answer) if kind)]
    references, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(kinds, references, strict=True))
    paths: dict[str, Document] = {}
    for one in ROUTES:
        summary, _, description = (getdoc(one.handler) or "").partition("\n\n")
        operation = paths.setdefault(one.path, {})[one.method.lower()] = {
            "operationId": one.handler.__name__,
            "summary": summary,
            "description": description,
            "parameters": _parameters(one, components),
            "responses": {
                "200": {"description": "Done.", "content": {"application/json": {"schema": schemas[one.answer]}}},
                "default": {"description": "Refused.", "content": {"application/json": {"schema": schemas[Problem]}}},
            },
        }
        if one.body is bytes:
            operation["requestBody"] = {"required": True, "content": {"message/rfc822": {}}}
        elif one.body:
            schema = {"anyOf": [schemas[kind] for kind in _bodies(one)]}
            operation["requestBody"] = {"required": True, "content": {"application/json": {"schema": schema}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "mailstencil", "version": version("mailstencil")},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _bodies(one: Route) -> tuple[Any, ...]:
    return () if one.body in (None, bytes) else getattr(one.body, "__args__", (one.body,))


def _parameters(one: Route, components: Document) -> list[Document]:
    names = re.findall(r"{(\w+)}", one.path)
    listed = [{"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in names]
    struct = components[one.query.__name__] if one.query else {"properties": {}}
    return listed + [
        {"name": name, "in": "query", "required": name in struct["required"], "schema": schema}
        for name, schema in struct["properties"].items()
    ]
