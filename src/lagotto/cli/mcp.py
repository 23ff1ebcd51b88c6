"""`lagotto mcp`."""

import signal

from lagotto.cli.common import reporting_errors, run_engine


def mcp() -> None:
    """Serve MCP on stdin and stdout, for a client that starts Lagotto itself."""
    from lagotto.server import logs
    from lagotto.server.mcp.protocol import serve_stdio

    logs.configure()
    # The SDK reads stdin on a thread that nothing can stop, so a gentler end would wait for the next line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with reporting_errors():
        run_engine(serve_stdio, embedded=True)
