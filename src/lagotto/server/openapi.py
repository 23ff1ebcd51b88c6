"""The OpenAPI document, made from the table of dialects."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import TypeAdapter

from lagotto import __version__
from lagotto.api.endpoint import Dialect, Endpoint

Json = dict[str, Any]

_MODE: Literal["validation"] = "validation"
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


def document(dialects: Sequence[Dialect]) -> Json:
    kinds = []
    for dialect in dialects:
        kinds.append(dialect.error_type)
        for endpoint in dialect.endpoints:
            kinds += [endpoint.takes, endpoint.gives]
    by_kind, shared = TypeAdapter.json_schemas(
        [(kind, _MODE, TypeAdapter(kind)) for kind in dict.fromkeys(kinds)],
        ref_template="#/components/schemas/{model}",
    )
    contents = {kind: {"application/json": {"schema": by_kind[kind, _MODE]}} for kind in kinds}

    paths: dict[str, Json] = {}
    for dialect in dialects:
        for endpoint in dialect.endpoints:
            operation = _operation(endpoint, contents, dialect.error_type)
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


def _operation(endpoint: Endpoint, contents: dict[Any, Json], error_type: Any) -> Json:
    responses: Json = {"200": {"description": "Success.", "content": contents[endpoint.gives]}}
    for status, more in endpoint.also_gives.items():
        content = contents[endpoint.gives] | more.get("content", {})
        responses[status] = {"description": "Success.", **more, "content": content}
    for status, meaning in _ERRORS.items():
        responses[status] = {"description": meaning, "content": contents[error_type]}
    operation: Json = {
        "operationId": re.sub(r"\W+", "_", endpoint.method.lower() + endpoint.path).strip("_"),
        "summary": endpoint.summary,
        "responses": responses,
    }
    if endpoint.method == "POST":
        operation["requestBody"] = {"required": True, "content": contents[endpoint.takes]}
    else:
        operation["parameters"] = _parameters(endpoint)
    return operation


def _parameters(endpoint: Endpoint) -> list[Json]:
    parameters = []
    for name, schema in endpoint.takes.model_json_schema()["properties"].items():
        in_path = f"{{{name}}}" in endpoint.path
        where = "path" if in_path else "query"
        parameters.append({"name": name, "in": where, "required": in_path, "schema": schema})
    return parameters
