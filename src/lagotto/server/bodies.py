"""Bodies in and out: bounded JSON requests, and JSON responses."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from lagotto.errors import BadRequest, TooLarge

MAX_BODY_BYTES = 10_000_000
_BODY_SECONDS = 30
_TOO_LARGE = f"The request body is larger than {MAX_BODY_BYTES // 10**6} MB."


async def read_body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise TooLarge(_TOO_LARGE)
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise TooLarge(_TOO_LARGE)
    except TimeoutError:
        raise BadRequest(f"The request body did not arrive within {_BODY_SECONDS} s.") from None
    return bytes(body)


def parse_json(body: bytes) -> Any:
    """Whatever the Content-Type says, since `curl -d` calls it a form."""
    try:
        return json.loads(body or b"{}", strict=False)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise BadRequest(f"The request body is not valid JSON: {error.msg} at {where}.") from None
    except UnicodeError:
        raise BadRequest("The request body is not UTF-8 text.") from None
    except (ValueError, RecursionError):
        raise BadRequest("The request body holds a number too long or nesting too deep.") from None


def json_response(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


@asynccontextmanager
async def while_connected(request: Request) -> AsyncIterator[None]:
    """Stop the work when its client hangs up. The body must have been read."""

    async def watch(limit: asyncio.Timeout) -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        limit.reschedule(0)

    try:
        async with asyncio.timeout(None) as limit:
            watcher = asyncio.create_task(watch(limit))
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if limit.expired():
            raise ClientDisconnect from None
        raise
