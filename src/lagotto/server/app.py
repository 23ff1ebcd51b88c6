"""All the routes, behind the edge."""

import asyncio
from functools import cache

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from lagotto.server import openapi, playground, status
from lagotto.server.edge import Edge
from lagotto.server.mcp.http import McpRoute
from lagotto.server.routes import ENDPOINTS
from lagotto.server.service import Service
from lagotto.server.wire import json_response


def create_app(service: Service, mcp: McpRoute) -> Starlette:
    routes = [
        *(Route(endpoint.path, endpoint.handle, methods=[endpoint.method]) for endpoint in ENDPOINTS),
        Route("/mcp", mcp),
        Route("/health", status.health),
        Route("/ready", status.ready),
        Route("/metrics", status.scrape),
        Route("/openapi.json", _describe),
        *playground.ROUTES,
    ]
    app = Starlette(
        routes=routes, middleware=[Middleware(Edge)], exception_handlers={HTTPException: _no_route}
    )
    app.router.redirect_slashes = False
    app.state.service = service
    return app


@cache
def _document() -> openapi.Json:
    return openapi.document(ENDPOINTS)


async def _describe(request: Request) -> Response:
    return json_response(await asyncio.to_thread(_document))


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    headers = dict(error.headers or {})
    hint = f"use {headers['Allow']}" if "Allow" in headers else "/docs lists the routes"
    return json_response({"detail": {"error": f"{error.detail}: {hint}."}}, error.status_code, headers)
