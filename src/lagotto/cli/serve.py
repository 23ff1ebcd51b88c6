"""`lagotto serve`, the default command."""

from typing import TYPE_CHECKING, Annotated

import typer

from lagotto.cli.common import reporting_errors, run_engine

if TYPE_CHECKING:
    from lagotto.engine import Engine

HOST, PORT = "127.0.0.1", 8000

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")]


def serve(host: Host = HOST, port: Port = PORT) -> None:
    """Serve the REST API, MCP over HTTP and the playground."""

    async def start(engine: "Engine") -> None:
        from lagotto.server import run

        await run.serve(engine, host, port)

    with reporting_errors():
        run_engine(start)
