"""A loopback server that answers as a test tells it to."""

import json
import socket
from dataclasses import replace

from tests.support.loopback import Loopback, Reply

HANG = 60  # a delay that outlasts the test


class Stub(Loopback):
    """`respond(request)` gives a Reply, whose body may be a dict or list to send as JSON; None hangs up."""

    def __init__(self, respond, tls=None):
        self.respond = respond
        super().__init__(tls=tls)

    def answer(self, request):
        reply = self.respond(request)
        if reply is None:
            raise ConnectionAbortedError
        if isinstance(reply.body, dict | list):
            return replace(reply, body=json.dumps(reply.body), content_type="application/json")
        return reply


def listing(*urls, failing=(), **more):
    """SearXNG's reply with these hits."""
    results = [{"url": url, "title": "Title", "content": "Text", "engines": ["bing"]} for url in urls]
    return Reply({"results": results, "unresponsive_engines": list(dict(failing).items()), **more})


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
