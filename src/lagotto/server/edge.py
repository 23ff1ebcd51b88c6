"""The outermost layer: each request gets its call, its errors translated, its timings and its log line."""

import asyncio
import logging
import re

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lagotto import metrics
from lagotto.errors import LagottoError, Unavailable
from lagotto.operations.replies import Call, current_call
from lagotto.server.wire import error_response

log = logging.getLogger("lagotto.requests")

_CLIENT_LEFT = 499  # as nginx logs it
_LOGGED_ONLY_IN_FAILURE = ("/health", "/ready", "/metrics", "/playground/")


class Edge:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        call = Call()
        current_call.set(call)
        # A base URL that ends in a slash gives `//search`.
        scope["path"] = re.sub("//+", "/", scope["path"]).rstrip("/") or "/"
        status = _CLIENT_LEFT

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), *_marks(call)]
            await send(message)

        try:
            await self._app(scope, receive, send_marked)
        except ClientDisconnect:
            pass
        except (Exception, asyncio.CancelledError) as error:
            if status == _CLIENT_LEFT:  # nothing was sent yet
                await error_response(explain(error))(scope, receive, send_marked)
            else:
                explain(error)
        finally:
            _account_for(call, scope, status)


def explain(error: BaseException) -> LagottoError:
    """An error fit to show. One that we did not foresee is logged, since its text could hold anything."""
    if isinstance(error, LagottoError):
        return error
    if isinstance(error, asyncio.CancelledError):  # the time for draining is over
        return Unavailable("The server is shutting down. Try again.", retry_after=1)
    request_id = current_call.get().id
    log.error("unexpected error", exc_info=error, extra={"fields": {"request_id": request_id}})
    return LagottoError(f"Internal error ({type(error).__name__}); the server's log has it as {request_id}.")


def _marks(call: Call) -> list[tuple[bytes, bytes]]:
    stages = call.timings | {"total": call.seconds}
    timing = ", ".join(f"{stage};dur={1000 * seconds:.1f}" for stage, seconds in stages.items())
    return [
        (b"x-request-id", call.id.encode()),
        (b"server-timing", timing.encode()),
        (b"x-content-type-options", b"nosniff"),
    ]


def _account_for(call: Call, scope: Scope, status: int) -> None:
    # The route's pattern, never the caller's own path or query, which may hold a key.
    route = getattr(scope.get("route"), "path", "unknown")
    metrics.REQUESTS.labels(route, status).observe(call.seconds)
    if status >= 400 or not route.startswith(_LOGGED_ONLY_IN_FAILURE):
        fields = {"request_id": call.id, "method": scope["method"], "route": route, "status": status}
        fields |= {"seconds": call.seconds, "credits": call.credits}
        log.info("request", extra={"fields": fields})
