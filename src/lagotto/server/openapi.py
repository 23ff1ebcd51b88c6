"""The OpenAPI document, made from the table of endpoints."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import TypeAdapter

from lagotto import __version__
from lagotto.schema.base import ErrorResponse
from lagotto.server.endpoint import Endpoint

Json = dict[str, Any]

_ERRORS = {
    "400": "A wrong field, or a start page that cannot be read.",
    "401": "The key is missing or wrong.",
    "403": "An address or origin that this server refuses.",
    "404": "No such job.",
    "413": "The body is too large.",
    "421": "A host name that is not in MCP_ALLOWED_HOSTS.",
    "429": "Over the key's rate limit. See Retry-After.",
    "432": "The key's credits for this month are spent.",
    "502": "Every search source failed.",
    "503": "The server is busy. See Retry-After.",
}


def document(endpoints: Sequence[Endpoint]) -> Json:
    mode: Literal["validation"] = "validation"
    kinds = dict.fromkeys([ErrorResponse, *(kind for e in endpoints for kind in (e.takes, e.gives))])
    by_kind, shared = TypeAdapter.json_schemas(
        [(kind, mode, TypeAdapter(kind)) for kind in kinds], ref_template="#/components/schemas/{model}"
    )

    def content(kind: Any) -> Json:
        return {"application/json": {"schema": by_kind[kind, mode]}}

    paths: dict[str, Json] = {}
    for endpoint in endpoints:
        responses: Json = {"200": {"description": "Success.", "content": content(endpoint.gives)}}
        for status, more in endpoint.also_gives.items():
            merged = content(endpoint.gives) | more.get("content", {})
            responses[status] = {"description": "Success."} | more | {"content": merged}
        responses |= {
            s: {"description": why, "content": content(ErrorResponse)} for s, why in _ERRORS.items()
        }
        operation: Json = {
            "operationId": re.sub(r"\W+", "_", endpoint.method.lower() + endpoint.path).strip("_"),
            "summary": endpoint.summary,
            "responses": responses,
        }
        if endpoint.method == "POST":
            operation["requestBody"] = {"required": True, "content": content(endpoint.takes)}
        else:
            operation["parameters"] = _parameters(endpoint)
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Lagotto",
            "version": __version__,
            "description": "A self-hosted web search API for AI agents, compatible with Tavily's clients.",
        },
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"key": []}, {}],
    }


def _parameters(endpoint: Endpoint) -> list[Json]:
    parameters = []
    for name, schema in endpoint.takes.model_json_schema()["properties"].items():
        in_path = f"{{{name}}}" in endpoint.path
        where = "path" if in_path else "query"
        parameters.append({"name": name, "in": where, "required": in_path, "schema": schema})
    return parameters
