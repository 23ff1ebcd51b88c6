"""/mcp: stateless Streamable HTTP, behind the same keys and limits as REST."""

import asyncio
import importlib

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lagotto.runtime.tasks import cancel_all
from lagotto.server.bodies import read_body, while_connected
from lagotto.server.service import Service, bearer_key

_KEY_PARAMETERS = ("api_key", "tavilyApiKey")


class McpRoute:
    """The ASGI application at /mcp. It loads the SDK at its first request."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._running: asyncio.Task[None] | None = None
        self._transports: asyncio.Future[dict[bool, ASGIApp]] = asyncio.get_running_loop().create_future()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        self._service.hosts.check(request.headers)
        in_query = next(filter(None, map(request.query_params.get, _KEY_PARAMETERS)), None)
        await self._service.identify(request, bearer_key(request) or in_query)
        unread: asyncio.Queue[Message] = asyncio.Queue()
        unread.put_nowait({"type": "http.request", "body": await read_body(request)})

        self._running = self._running or asyncio.create_task(self._run_transports())
        transports = await asyncio.shield(self._transports)
        # Progress needs an event stream, but a client that takes only JSON is served too.
        streams = "text/event-stream" in request.headers.get("accept", "")
        async with while_connected(request):
            await transports[streams](scope, unread.get, send)

    async def aclose(self) -> None:
        if self._running:
            cancel_all([self._running])
            await asyncio.wait([self._running])

    async def _run_transports(self) -> None:
        try:
            await asyncio.to_thread(importlib.import_module, "lagotto.server.mcp.protocol")
            from lagotto.server.mcp.protocol import create_server, http_transport

            server = create_server(self._service.engine, self._service)
            streaming, plain = http_transport(server, streams=True), http_transport(server, streams=False)
        except Exception as error:
            self._transports.set_exception(error)
            return
        async with streaming.run(), plain.run():
            self._transports.set_result({True: streaming.handle_request, False: plain.handle_request})
            await asyncio.Event().wait()
