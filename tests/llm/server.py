"""A loopback model that speaks Anthropic's and OpenAI's wire formats, and misbehaves on request."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-not-to-be-shown"

_STOPS = {  # Anthropic's, OpenAI's
    "done": ("end_turn", "stop"),
    "cut": ("max_tokens", "length"),
    "refused": ("refusal", "content_filter"),
}


@dataclass
class Say:
    text: str = ""
    # One of _STOPS; or `dropped` (mid-chunk), `ended` (cleanly, with no reason), `error` or `garbage`.
    end: str = "done"
    after: threading.Event | None = None  # say nothing until this is set


@dataclass
class Status:
    code: int
    message: str = f"something about {KEY}"
    headers: dict = field(default_factory=dict)


@dataclass
class Asked:
    path: str
    headers: dict
    body: dict

    @property
    def instructions(self):
        return self.body.get("system") or self.body["messages"][0]["content"]

    @property
    def data(self):
        return self.body["messages"][-1]["content"]


class ModelServer(ThreadingHTTPServer):
    """Replies come from `script`, first to last, and then from `reply(asked)`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.reply = lambda asked: Say("Ready.")
        self.models = ["nomic-embed-text", "small-chat", "large-chat"]
        self.asked = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self._json(200, {"object": "list", "data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        asked = Asked(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.asked.append(asked)
        reply = self.server.script.pop(0) if self.server.script else self.server.reply(asked)
        if isinstance(reply, Status):
            error = {"type": "error", "error": {"type": "api_error", "message": reply.message}}
            self._json(reply.code, error, reply.headers)
            return
        if reply.after:
            reply.after.wait(100)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        pieces = [reply.text[start : start + 40] for start in range(0, len(reply.text), 40)]
        for frame in (_anthropic if self.path == "/v1/messages" else _openai)(pieces, reply.end):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(frame.encode()), frame.encode()))
        self.wfile.write(b"ff\r\ndata: {" if reply.end == "dropped" else b"0\r\n\r\n")
        self.close_connection = reply.end == "dropped"

    def _json(self, code, value, headers=()):
        body = json.dumps(value).encode()
        self.send_response(code)
        fields = {"content-type": "application/json", "content-length": len(body), **dict(headers)}
        for name, content in fields.items():
            self.send_header(name, content)
        self.end_headers()
        self.wfile.write(body)


def _anthropic(pieces, end):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    usage = {"input_tokens": 9, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": []}
    yield event("message_start", message={**message, "usage": usage})
    yield event("content_block_start", index=0, content_block={"type": "thinking", "thinking": ""})
    yield event("content_block_delta", index=0, delta={"type": "thinking_delta", "thinking": "Hmm."})
    yield event("content_block_stop", index=0)
    yield event("ping")
    yield event("content_block_start", index=1, content_block={"type": "text", "text": ""})
    for piece in pieces:
        yield event("content_block_delta", index=1, delta={"type": "text_delta", "text": piece})
    if end == "error":
        yield event("error", error={"type": "overloaded_error", "message": "Overloaded"})
    elif end == "garbage":
        yield "event: content_block_delta\ndata: <html>\n\n"
    elif end in _STOPS:
        yield event("content_block_stop", index=1)
        yield event("message_delta", delta={"stop_reason": _STOPS[end][0]}, usage=usage)
        yield event("message_stop")


def _openai(pieces, end):
    def chunk(*choices):
        fields = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
        return f"data: {json.dumps({**fields, 'choices': choices})}\n\n"

    yield chunk({"index": 0, "delta": {"role": "assistant", "reasoning_content": "Hmm."}})
    for piece in pieces:
        yield chunk({"index": 0, "delta": {"content": piece}, "finish_reason": None})
    if end == "error":
        yield 'data: {"error": {"message": "overloaded"}}\n\n'
    elif end == "garbage":
        yield "data: <html>\n\n"
    elif end in _STOPS:
        yield chunk({"index": 0, "delta": {}, "finish_reason": _STOPS[end][1]})
        yield chunk()
        yield "data: [DONE]\n\n"
