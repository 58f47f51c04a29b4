"""The OpenAPI description of the routes."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from pyrec.serve.replies import Failure
from pyrec.serve.routes.dashboard import WebPage
from pyrec.serve.routes.operation import Access, Operation


def describe(operations: Sequence[Operation], has_token: bool) -> dict[str, Any]:
    types = {Failure, *(kind for operation in operations for kind in (operation.request, operation.reply) if kind)}
    schemas, definitions = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in types], ref_template="#/components/schemas/{model}"
    )

    def content(kind: type | None) -> dict[str, Any]:
        return {"application/json": {"schema": schemas[kind, "validation"]}} if kind else {"text/plain": {}}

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
            entry["requestBody"] = {"required": True, "content": content(operation.request)}
        if has_token and operation.access > Access.PUBLIC:
            entry["security"] = [{"token": []}]
        paths[operation.path] = {operation.method.lower(): entry}
    return {
        "openapi": "3.1.0",
        "info": {"title": "pyrec", "version": version("pyrec")},
        "paths": paths,
        "components": {
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
