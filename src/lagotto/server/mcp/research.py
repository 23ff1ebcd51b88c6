"""The research tool."""

import itertools
import json

from lagotto.api.endpoint import ApiResponse, Workload
from lagotto.api.tavily.research import research_response, research_spec
from lagotto.api.tavily.schema.research import ResearchRequest
from lagotto.context import RequestContext
from lagotto.engine import Engine
from lagotto.server.mcp import budget
from lagotto.server.mcp.tool import Progress, Tool


async def _research(
    engine: Engine, request: ResearchRequest, progress: Progress, context: RequestContext
) -> ApiResponse[str]:
    count = itertools.count(1)
    spec = await research_spec(request)
    job = await engine.research.run(spec, context, lambda line: progress(next(count), None, line))
    response = research_response(job)
    content = response["content"]
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    notes = "".join(f"\nNote: {warning[:500]}" for warning in response.get("warnings", []))
    part = budget.head(text, budget.REPLY_BYTES - budget.size(notes))
    if part != text:
        part += "\n[Cut: ask for a shorter output_length.]"
    return ApiResponse(part + notes)


RESEARCH = Tool(
    "research",
    "Research a question through several searches, and get a report with citations. "
    "It can take minutes: for one fact, use search.",
    ResearchRequest,
    ("input", "model", "output_length", "include_domains", "exclude_domains"),
    _research,
    workload=Workload.JOB,
)
