"""A threaded HTTP server on loopback, the base of every stand-in."""

import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

# Bound and never listening, so it refuses every connection and nothing else can take its port.
_CLOSED = socket.socket()
_CLOSED.bind(("127.0.0.1", 0))
CLOSED_ORIGIN = f"http://127.0.0.1:{_CLOSED.getsockname()[1]}"

_used_addresses = set()


@dataclass
class Seen:
    """A request that arrived."""

    method: str
    target: str
    headers: dict  # names in lower case
    body: bytes
    at: float = field(default_factory=time.monotonic)

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def params(self):
        form = self.body.decode() if "form" in self.headers.get("content-type", "") else ""
        return dict(parse_qsl(urlsplit(self.target).query) + parse_qsl(form))


@dataclass
class Reply:
    """`body` is text, bytes, or an iterable of chunks that are sent as they come."""

    body: object = ""
    status: int = 200
    content_type: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)
    delay: float = 0


class Loopback:
    def __init__(self, host="127.0.0.1", tls=None):
        self.requests = []
        self.active = self.most_active = 0
        self.closed = threading.Event()
        self._lock = threading.Lock()
        self._server = _Server((host, 0), _Handler)
        while self._server.server_address in _used_addresses:  # a cache may still hold the last site there
            self._server.server_close()
            self._server = _Server((host, 0), _Handler)
        _used_addresses.add(self._server.server_address)
        self._server.owner = self
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._server.server_address[1]
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, request):
        raise NotImplementedError

    def close(self):
        if not self.closed.is_set():
            self.closed.set()
            self._server.shutdown()
            self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _count(self, change):
        with self._lock:
            self.active += change
            self.most_active = max(self.most_active, self.active)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        owner = self.server.owner
        if owner.closed.is_set():
            self.close_connection = True
            return
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Seen(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        owner.requests.append(request)
        owner._count(1)
        try:
            reply = owner.answer(request)
            owner.closed.wait(reply.delay)
            if not isinstance(reply.body, str | bytes):
                self._stream(reply)
                return
        finally:
            owner._count(-1)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self._send_head(reply, {"Content-Length": len(body)})
        self.wfile.write(body)

    do_POST = do_GET

    def _stream(self, reply):
        self._send_head(reply, {"Connection": "close"})
        for chunk in reply.body:
            if self.server.owner.closed.is_set():
                break
            self.wfile.write(chunk)

    def _send_head(self, reply, framing):
        self.send_response(reply.status)
        for name, value in ({"Content-Type": reply.content_type} | framing | reply.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
