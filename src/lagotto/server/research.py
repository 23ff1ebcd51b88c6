"""The two research routes, whose replies are not always a 200 with JSON."""

from starlette.responses import Response, StreamingResponse

from lagotto.schema.research import ResearchAccepted, ResearchLookup, ResearchRequest, ResearchResponse
from lagotto.server.endpoint import Endpoint
from lagotto.server.service import Service
from lagotto.server.wire import json_response

_UNBUFFERED = {"cache-control": "no-cache, no-transform", "x-accel-buffering": "no"}
_EVENT = {"type": "object", "properties": {"event": {"type": "string"}, "data": {"type": "string"}}}


async def _start(service: Service, request: ResearchRequest) -> Response:
    research = service.engine.research
    if request.stream:
        events = await research.stream(request)
        return StreamingResponse(events, headers=_UNBUFFERED, media_type="text/event-stream")
    # Tavily's reference says 201, on which its own clients fail.
    return json_response(await research.start(request))


async def _get(service: Service, lookup: ResearchLookup) -> Response:
    response = await service.engine.research.get(lookup)
    return json_response(response, 202 if response["status"] in ("pending", "in_progress") else 200)


ENDPOINTS = [
    Endpoint(
        "POST",
        "/research",
        "Start a job that researches a question and writes a cited report.",
        ResearchRequest,
        ResearchAccepted,
        _start,
        operation="research",
        also_gives={"200": {"content": {"text/event-stream": {"schema": _EVENT}}}},
    ),
    Endpoint(
        "GET",
        "/research/{request_id}",
        "The state of a research job, and its report.",
        ResearchLookup,
        ResearchResponse,
        _get,
        also_gives={"202": {"description": "The job has not ended yet."}},
    ),
]
