"""The OpenAPI description of the routes."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from msgspec.json import schema_components

from pyrec.serve.http.meanings import meaning
from pyrec.serve.http.replies import Failure
from pyrec.serve.http.routes.operation import Access, Operation, WebPage


def describe(operations: Sequence[Operation], has_token: bool) -> dict[str, Any]:
    kinds = [
        Failure,
        *(kind for operation in operations for kind in (operation.shown_request, operation.reply) if kind),
    ]
    references, definitions = schema_components(kinds, ref_template="#/components/schemas/{name}")
    for name, definition in definitions.items():
        for field, schema in definition.get("properties", {}).items():
            schema["description"] = meaning(name, field)
    schemas = dict(zip(kinds, references, strict=True))

    def content(kind: type | None) -> dict[str, Any]:
        return {"application/json": {"schema": schemas[kind]}} if kind else {"text/plain": {}}

    paths = {}
    for operation in operations:
        entry: dict[str, Any] = {
            "operationId": operation.handler.__name__,
            "summary": operation.handler.__doc__,
            "responses": {
                "200": {"description": "Success", "content": content(operation.reply)},
                "default": {"description": "The cause of the failure", "content": content(Failure)},
            },
        }
        if isinstance(operation, WebPage):
            entry["responses"]["200"]["content"] = {"text/html": {}}
        if operation.request:
            entry["requestBody"] = {"required": True, "content": content(operation.shown_request)}
        if has_token and operation.access > Access.PUBLIC:
            entry["security"] = [{"token": []}]
        paths[operation.path] = {operation.method.lower(): entry}
    return {
        "openapi": "3.1.0",
        "info": {"title": "pyrec", "version": version("pyrec")},
        "paths": paths,
        "components": {
            "schemas": definitions,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
