"""The way of a request through a dialect's endpoint."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from lagotto.api.endpoint import Dialect, Endpoint
from lagotto.server.bodies import json_response, parse_json, read_body, while_connected
from lagotto.server.service import Service, bearer_key

_UNBUFFERED = {"cache-control": "no-cache, no-transform", "x-accel-buffering": "no"}


def routes_of(dialect: Dialect) -> list[Route]:
    return [
        Route(endpoint.path, partial(_handle, dialect, endpoint), methods=[endpoint.method])
        for endpoint in dialect.endpoints
    ]


async def _handle(dialect: Dialect, endpoint: Endpoint, request: Request) -> Response:
    service: Service = request.app.state.service
    request.state.dialect = dialect
    # A key in the header is checked before the body is read.
    if key := bearer_key(request):
        await service.identify(request, key)
    fields = await _fields(request, endpoint)
    if not key:
        await service.identify(request, _key_in_body(fields, endpoint))
    parsed = endpoint.takes.parse(fields)

    work = partial(endpoint.handler, service.engine, parsed)
    async with while_connected(request):
        response = await service.perform(request, endpoint.workload, work, getattr(parsed, "timeout", None))
    if isinstance(response.body, AsyncIterator):
        return StreamingResponse(response.body, headers=_UNBUFFERED, media_type="text/event-stream")
    return json_response(response.body, response.status)


async def _fields(request: Request, endpoint: Endpoint) -> Any:
    if endpoint.method == "POST":
        return parse_json(await read_body(request))
    project = request.headers.get("x-project-id")
    return {"project_id": project, **request.query_params, **request.path_params}


def _key_in_body(fields: Any, endpoint: Endpoint) -> str | None:
    if endpoint.method != "POST" or not isinstance(fields, dict):
        return None
    key = fields.get("api_key")
    return key if isinstance(key, str) else None
