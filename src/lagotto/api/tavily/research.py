"""POST /research and GET /research/{request_id}."""

from lagotto.api.endpoint import ApiResponse, EventStream
from lagotto.api.tavily.schema.research import (
    ResearchAccepted,
    ResearchLookup,
    ResearchRequest,
    ResearchResponse,
)
from lagotto.context import RequestContext
from lagotto.engine import Engine


async def start_research(
    engine: Engine, request: ResearchRequest, context: RequestContext
) -> ApiResponse[ResearchAccepted | EventStream]:
    if request.stream:
        return ApiResponse(await engine.research.stream(request, context))
    # Tavily's reference says 201, on which its own clients fail.
    return ApiResponse(await engine.research.start(request, context))


async def get_research(
    engine: Engine, lookup: ResearchLookup, context: RequestContext
) -> ApiResponse[ResearchResponse]:
    response = await engine.research.get(lookup, context)
    unfinished = response["status"] in ("pending", "in_progress")
    return ApiResponse(response, status=202 if unfinished else 200)
