"""Running the server: bind, announce, serve, and drain on SIGTERM."""

import asyncio
import gc
import os
import signal
import socket
import sys
from contextlib import AsyncExitStack
from ipaddress import ip_address

import uvicorn

from lagotto import __version__
from lagotto.engine import Engine
from lagotto.errors import SettingsError
from lagotto.server import logs
from lagotto.server.app import create_app
from lagotto.server.mcp.http import McpRoute
from lagotto.server.service import Service

_DRAIN_SECONDS = 50  # Compose kills after 60, and usage must be saved before that
_KEEP_ALIVE_SECONDS = 75  # longer than a load balancer's usual 60, so that it is the one to hang up


async def serve(engine: Engine, host: str, port: int) -> None:
    logs.configure()
    engine.readers.warm(2)  # so that a first heavy page holds up nobody else
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_bind(host, port))
        address, port = listener.getsockname()[:2]
        accounts = engine.accounts
        stack.push_async_callback(accounts.aclose)
        made_key = await accounts.open(exposed=not ip_address(address).is_loopback)
        service = Service(engine)
        engine.on_job_usage = service.count_job
        engine.jobs.make_durable(engine.settings, engine.settings.research_takeover_seconds)
        stack.push_async_callback(engine.jobs.aclose)  # before the accounts, which must count the last job
        mcp = McpRoute(service)
        stack.push_async_callback(mcp.aclose)
        config = uvicorn.Config(
            create_app(service, mcp),
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        server = uvicorn.Server(config)
        # uvicorn raises the signal again once it has drained, and there is still cleaning up to do then.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        gc.freeze()
        _announce(f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}", made_key)
        await server.serve([listener])
        # After a forced stop, requests must end before the engine does, or they would blame their sites.
        unfinished = [*server.server_state.tasks]
        for request in unfinished:
            if not request.cancelling():
                request.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise SettingsError(
            f"cannot listen on {host}:{port}: {reason}. Try another --host or --port."
        ) from None


def _announce(url: str, made_key: str | None) -> None:
    lines = [f"Lagotto {__version__} is at {url} (playground: /, reference: /docs, MCP: /mcp)"]
    if made_key:
        lines.append(f"Other machines can reach it and API_KEYS is not set, so it takes this key: {made_key}")
    print(*lines, sep="\n", file=sys.stderr, flush=True)
