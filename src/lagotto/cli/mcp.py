"""`lagotto mcp`."""

from lagotto.cli.common import run


def mcp() -> None:
    """Serve MCP on stdin and stdout, for a client that starts Lagotto itself."""
    from lagotto.server import logs
    from lagotto.server.mcp.protocol import serve_stdio

    logs.configure()
    run(serve_stdio)
