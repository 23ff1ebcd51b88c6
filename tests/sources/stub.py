"""A loopback HTTP server that answers as a test tells it to, and remembers what it was asked."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Reply:
    body: object = ""  # text and bytes are sent as HTML, anything else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass
class Request:
    host: str
    path: str
    params: dict  # from the URL and the form
    headers: object


HANG = 60  # a delay that outlasts the test


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = Request(
            self.headers["Host"], url.path, dict(parse_qsl(f"{url.query}&{form}")), self.headers
        )
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if reply is None or self.server.closing.wait(reply.delay):
            self.close_connection = True
            return
        body, kind = reply.body, "text/html; charset=utf-8"
        if not isinstance(body, str | bytes):
            body, kind = json.dumps(body), "application/json"
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        for name, value in {"Content-Type": kind, "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def handle(self):
        with suppress(OSError):  # the client gave up
            super().handle()

    def log_message(self, *_):
        pass


class Stub(ThreadingHTTPServer):
    """`answer(request)` gives a Reply, or None to hang up."""

    request_queue_size = 256

    def __init__(self, answer, *, port=0, handler=Handler):
        super().__init__(("127.0.0.1", port), handler)
        self.answer = answer
        self.requests = []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def listing(*urls, failing=(), **more):
    """SearXNG's reply with these hits."""
    results = [{"url": url, "title": "Title", "content": "Text", "engines": ["bing"]} for url in urls]
    return Reply({"results": results, "unresponsive_engines": list(dict(failing).items()), **more})
