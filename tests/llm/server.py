"""A loopback model that speaks Anthropic's and OpenAI's wire formats, and misbehaves on request."""

import json
import threading
from dataclasses import dataclass, field

from tests.support.loopback import Loopback, Reply

KEY = "sk-not-to-be-shown"

_STOPS = {  # Anthropic's, OpenAI's
    "done": ("end_turn", "stop"),
    "cut": ("max_tokens", "length"),
    "refused": ("refusal", "content_filter"),
}


@dataclass
class Say:
    text: str = ""
    # One of _STOPS; or `dropped` (mid-body), `ended` (cleanly, with no reason), `error` or `garbage`.
    end: str = "done"
    after: threading.Event | None = None  # say nothing until this is set
    thought: str = "Hmm."  # sent apart from the text
    thought_field: str = "reasoning_content"


@dataclass
class Status:
    code: int
    message: str = f"something about {KEY}"
    headers: dict = field(default_factory=dict)
    error: dict = field(default_factory=dict)  # the error's other fields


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


class ModelServer(Loopback):
    """Replies come from `script`, first to last, and then from `reply(asked)`."""

    def __init__(self):
        super().__init__()
        self.url = self.origin
        self.script = []
        self.reply = lambda asked: Say("Ready.")
        self.models = ["nomic-embed-text", "small-chat", "large-chat"]
        self.asked = []

    def answer(self, request):
        if request.method == "GET":
            listing = {"object": "list", "data": [{"id": name} for name in self.models]}
            return Reply(json.dumps(listing), content_type="application/json")
        asked = Asked(request.path, request.headers, json.loads(request.body))
        self.asked.append(asked)
        reply = self.script.pop(0) if self.script else self.reply(asked)
        if isinstance(reply, Status):
            error = {"type": "error", "error": {"type": "api_error", "message": reply.message, **reply.error}}
            return Reply(json.dumps(error), reply.code, "application/json", reply.headers)
        if reply.after:
            reply.after.wait(100)
        pieces = [reply.text[start : start + 40] for start in range(0, len(reply.text), 40)]
        if request.path == "/v1/messages":
            frames = _anthropic(pieces, reply.end)
        else:
            frames = _openai(pieces, reply.end, {reply.thought_field: reply.thought})
        promised = {"Content-Length": 10**6} if reply.end == "dropped" else {}
        return Reply((frame.encode() for frame in frames), content_type="text/event-stream", headers=promised)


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


def _openai(pieces, end, thought):
    def chunk(*choices):
        fields = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
        return f"data: {json.dumps({**fields, 'choices': choices})}\n\n"

    yield chunk({"index": 0, "delta": {"role": "assistant", **thought}})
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
