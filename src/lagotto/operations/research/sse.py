"""Tavily's server-sent events.

Its clients' parsers set the rules: LF endings, ASCII only, and each line whole in a chunk of its own.
"""

import json
import time
from collections.abc import Iterator

from lagotto.api.tavily.schema.research import ResearchResponse
from lagotto.store.jobs import Json

KEEP_ALIVE = b": keep-alive\n\n"

_CHUNK = "chat.completion.chunk"
_PIECE_CHARS = 200


class SseEncoder:
    def __init__(self, request_id: str, model: str) -> None:
        self._id = request_id
        self._model = model

    def progress(self, event: Json) -> Iterator[bytes]:
        return self._delta({"tool_calls": event})

    def ending(self, response: ResearchResponse) -> Iterator[bytes]:
        if response["status"] == "failed":
            yield from self.error(response["error"])
            return
        content = response["content"]
        if isinstance(content, str):
            for start in range(0, len(content), _PIECE_CHARS):
                yield from self._delta({"content": content[start : start + _PIECE_CHARS]})
        else:
            yield from self._delta({"content": content})
        warnings = {"warnings": response["warnings"]} if "warnings" in response else {}
        yield from self._delta({"sources": response["sources"], **warnings})
        yield b"event: done\n\n"

    def error(self, message: str) -> Iterator[bytes]:
        return _frame("error", {"id": self._id, "object": "error", "error": message})

    def _delta(self, delta: Json) -> Iterator[bytes]:
        heading = {"id": self._id, "object": _CHUNK, "model": self._model, "created": int(time.time())}
        return _frame(_CHUNK, {**heading, "choices": [{"delta": {"role": "assistant", **delta}}]})


def _frame(event: str, data: Json) -> Iterator[bytes]:
    yield f"event: {event}\n".encode()
    yield f"data: {json.dumps(data)}\n\n".encode()
