"""A research job as Tavily's server-sent events, in which its steps are tool calls.

The clients' parsers set the rules: LF endings, ASCII only, and each line whole in a chunk of its own.
"""

import json
import time
from collections.abc import Iterator
from typing import Any

from lagotto.api.tavily import formats
from lagotto.operations.research import (
    ResearchEvent,
    ResearchOutcome,
    ResearchUpdate,
    StepFinished,
    StepStarted,
)

_KEEP_ALIVE = b": keep-alive\n\n"
_DONE = b"event: done\n\n"
_CHUNK = "chat.completion.chunk"
_PIECE_CHARS = 200
_MAX_SOURCES_OF_A_STEP = 20  # some parsers lose a line that spans two network chunks, so it is kept short
_SUBTOPIC = "ResearchSubtopic"
_TOOL_NAMES = {"plan": "Planning", "search": "WebSearch", "review": _SUBTOPIC, "write": "Generating"}


class SseEncoder:
    """Encodes the updates of one job, line by line."""

    def __init__(self, job_id: str, model: str) -> None:
        self._job_id = job_id
        self._model = model

    def update(self, update: ResearchUpdate) -> Iterator[bytes]:
        for event in update.events:
            yield from self._event(event)
        if update.ended and update.ended.outcome:
            yield from self._ending(update.ended.outcome)
        elif not update.events:
            yield _KEEP_ALIVE

    def error(self, message: str) -> Iterator[bytes]:
        return _frame("error", {"id": self._job_id, "object": "error", "error": message})

    def _event(self, event: ResearchEvent) -> Iterator[bytes]:
        """In `pro`, a review and the searches that it asks for are one subtopic. `mini` shows no review."""
        if event.stage == "review" and event.depth != "pro":
            return
        fields: dict[str, Any] = {}
        in_subtopic = event.follows_review and event.depth == "pro"
        if event.stage == "search":
            fields.update(_search_fields(event))
        if in_subtopic:
            fields["parent_tool_call_id"] = self._call_id(event.step - 1)

        name = _TOOL_NAMES[event.stage]
        if isinstance(event, StepStarted):
            yield from self._tool("tool_call", name, event.step, event.summary, **fields)
            return
        if event.stage == "review" and event.queries:
            return  # the subtopic stays open until its searches end
        yield from self._tool("tool_response", name, event.step, event.summary, **fields)
        if in_subtopic:
            yield from self._tool("tool_response", _SUBTOPIC, event.step - 1, "Followed up the gaps")

    def _ending(self, outcome: ResearchOutcome) -> Iterator[bytes]:
        if outcome.report is None:
            yield from self.error(outcome.error)
            return
        content = outcome.report.content
        if isinstance(content, str):
            for start in range(0, len(content), _PIECE_CHARS):
                yield from self._delta(content=content[start : start + _PIECE_CHARS])
        else:
            yield from self._delta(content=content)
        closing: dict[str, Any] = {"sources": formats.research_sources(outcome.report.sources)}
        if outcome.notices:
            closing["warnings"] = formats.warnings(outcome.notices)
        yield from self._delta(**closing)
        yield _DONE

    def _tool(self, kind: str, name: str, step: int, text: str, **fields: Any) -> Iterator[bytes]:
        tool = {"name": name, "id": self._call_id(step), "arguments": text, **fields}
        return self._delta(tool_calls={"type": kind, kind: [tool]})

    def _call_id(self, step: int) -> str:
        return f"{self._job_id}-{step}"

    def _delta(self, **delta: Any) -> Iterator[bytes]:
        heading = {"id": self._job_id, "object": _CHUNK, "model": self._model, "created": int(time.time())}
        return _frame(_CHUNK, {**heading, "choices": [{"delta": {"role": "assistant", **delta}}]})


def _search_fields(event: ResearchEvent) -> dict[str, Any]:
    if isinstance(event, StepFinished):
        return {"sources": formats.research_sources(event.sources[:_MAX_SOURCES_OF_A_STEP])}
    return {"queries": event.queries}


def _frame(event: str, data: dict[str, Any]) -> Iterator[bytes]:
    yield f"event: {event}\n".encode()
    yield f"data: {json.dumps(data)}\n\n".encode()
