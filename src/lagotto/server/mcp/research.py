"""The research tool."""

import itertools
import json

from lagotto.engine import Engine
from lagotto.schema.research import ResearchRequest
from lagotto.server.mcp import budget
from lagotto.server.mcp.tool import Progress, Tool


async def _research(engine: Engine, request: ResearchRequest, progress: Progress) -> str:
    count = itertools.count(1)
    response = await engine.research.run(request, lambda step: progress(next(count), None, step))
    content = response["content"]
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    notes = "".join(f"\nNote: {warning[:500]}" for warning in response.get("warnings", []))
    part = budget.head(text, budget.REPLY_BYTES - budget.size(notes))
    return part + ("\n[Cut: ask for a shorter output_length.]" if part != text else "") + notes


RESEARCH = Tool(
    "research",
    "Research a question through several searches, and get a report with citations. "
    "It can take minutes: for one fact, use search.",
    ResearchRequest,
    ("input", "model", "output_length", "include_domains", "exclude_domains"),
    _research,
)
