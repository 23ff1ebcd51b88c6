"""All the routes, behind the middleware."""

import asyncio
from functools import cache

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lagotto.api.dialects import DEFAULT_DIALECT, DIALECTS
from lagotto.errors import LagottoError
from lagotto.server import openapi, playground, status
from lagotto.server.bodies import json_response
from lagotto.server.mcp.http import McpRoute
from lagotto.server.middleware import RequestMiddleware
from lagotto.server.rest import routes_of
from lagotto.server.service import Service


def create_app(service: Service, mcp: McpRoute) -> Starlette:
    routes = []
    for dialect in DIALECTS:
        routes += routes_of(dialect)
    routes += [
        Route("/mcp", mcp),
        Route("/health", status.health),
        Route("/ready", status.ready),
        Route("/metrics", status.scrape),
        Route("/openapi.json", _describe),
        *playground.ROUTES,
    ]
    app = Starlette(
        routes=routes,
        middleware=[Middleware(RequestMiddleware)],
        exception_handlers={HTTPException: _no_route},
    )
    app.router.redirect_slashes = False
    app.state.service = service
    return app


@cache
def _document() -> openapi.Json:
    return openapi.document(DIALECTS)


async def _describe(request: Request) -> Response:
    return json_response(await asyncio.to_thread(_document))


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    headers = dict(error.headers or {})
    hint = f"use {headers['Allow']}" if "Allow" in headers else "/docs lists the routes"
    body = DEFAULT_DIALECT.error_body(LagottoError(f"{error.detail}: {hint}."))
    return json_response(body, error.status_code, headers)
