"""The outermost layer of the server, which every request passes."""

import asyncio
import logging
import math
import re

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lagotto import metrics
from lagotto.api.dialects import DEFAULT_DIALECT
from lagotto.api.endpoint import Dialect
from lagotto.context import RequestContext
from lagotto.errors import LagottoError, Unavailable
from lagotto.server.bodies import json_response

log = logging.getLogger("lagotto.requests")

_CLIENT_LEFT = 499  # as nginx logs it
_LOGGED_ONLY_IN_FAILURE = ("/health", "/ready", "/metrics", "/playground/")


class RequestMiddleware:
    """Gives each request its context, translates its errors, and writes its timings and its log line.

    The request's state holds `context`, the `dialect` in which it is answered, and the `credits` it cost.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        context = RequestContext()
        state = Request(scope).state
        state.context, state.dialect, state.credits = context, DEFAULT_DIALECT, 0
        # A base URL that ends in a slash gives `//search`.
        scope["path"] = re.sub("//+", "/", scope["path"]).rstrip("/") or "/"
        status = None

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), *_common_headers(context)]
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        except ClientDisconnect:
            pass
        except (Exception, asyncio.CancelledError) as error:
            shown = explain(error, context)
            if status is None:
                await _error_response(shown, state.dialect)(scope, receive, send_with_headers)
        finally:
            _log_request(context, scope, status or _CLIENT_LEFT, state.credits)


def explain(error: BaseException, context: RequestContext) -> LagottoError:
    """An error fit to show. One that we did not foresee is logged, since its text could hold anything."""
    if isinstance(error, LagottoError):
        return error
    if isinstance(error, asyncio.CancelledError):  # the time for draining is over
        return Unavailable("The server is shutting down. Try again.", retry_after=1)
    log.error("unexpected error", exc_info=error, extra={"fields": {"request_id": context.id}})
    return LagottoError(f"Internal error ({type(error).__name__}); the server's log has it as {context.id}.")


def _error_response(error: LagottoError, dialect: Dialect) -> Response:
    headers = {}
    if error.retry_after is not None:
        headers["retry-after"] = str(max(1, math.ceil(error.retry_after)))
    if error.status == 401:
        headers["www-authenticate"] = "Bearer"
    return json_response(dialect.error_body(error), error.status, headers)


def _common_headers(context: RequestContext) -> list[tuple[bytes, bytes]]:
    stages = context.timings | {"total": context.elapsed}
    timing = ", ".join(f"{stage};dur={1000 * seconds:.1f}" for stage, seconds in stages.items())
    return [
        (b"x-request-id", context.id.encode()),
        (b"server-timing", timing.encode()),
        (b"x-content-type-options", b"nosniff"),
    ]


def _log_request(context: RequestContext, scope: Scope, status: int, credits: int) -> None:
    # The route's pattern, never the caller's own path or query, which may hold a key.
    route = getattr(scope.get("route"), "path", "unknown")
    metrics.REQUESTS.labels(route, status).observe(context.elapsed)
    if status >= 400 or not route.startswith(_LOGGED_ONLY_IN_FAILURE):
        fields = {"request_id": context.id, "method": scope["method"], "route": route, "status": status}
        fields |= {"seconds": context.elapsed, "credits": credits}
        log.info("request", extra={"fields": fields})
