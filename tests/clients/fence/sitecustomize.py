"""While FENCE_LOG is set, Python reaches only 127.0.0.1. Other attempts are refused and noted."""

import os
import sys
from pathlib import Path

_INSIDE = (None, "127.0.0.1", "localhost", b"127.0.0.1", b"localhost")


def _watch(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in _INSIDE and (log := os.environ.get("FENCE_LOG")):
        with Path(log).open("a") as file:
            print(host, file=file)
        raise PermissionError(f"the tests' fence refused {host}")


sys.addaudithook(_watch)
