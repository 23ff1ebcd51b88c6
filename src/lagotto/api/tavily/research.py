"""POST /research and GET /research/{request_id}."""

import asyncio
from collections.abc import AsyncIterator
from datetime import UTC, datetime

from lagotto.api.endpoint import ApiResponse, EventStream
from lagotto.api.tavily import formats
from lagotto.api.tavily.credits import credits_for
from lagotto.api.tavily.research_files import attachments_of
from lagotto.api.tavily.research_stream import SseEncoder
from lagotto.api.tavily.schema.research import (
    ResearchAccepted,
    ResearchLookup,
    ResearchRequest,
    ResearchResponse,
)
from lagotto.context import RequestContext
from lagotto.engine import Engine
from lagotto.errors import LagottoError
from lagotto.operations.research import ResearchJob, ResearchSpec, ResearchUpdate


async def start_research(
    engine: Engine, request: ResearchRequest, context: RequestContext
) -> ApiResponse[ResearchAccepted | EventStream]:
    job = await engine.research.start(await research_spec(request), context)
    if request.stream:
        updates = engine.research.follow(job.id, context)
        return ApiResponse(_stream(updates, SseEncoder(job.id, request.model)))
    accepted: ResearchAccepted = {
        "request_id": job.id,
        "created_at": _timestamp(job.created),
        "status": "pending",
        "input": request.input,
        "model": request.model,
        "response_time": context.elapsed,
    }
    return ApiResponse(accepted)  # Tavily's reference says 201, on which its own clients fail


async def get_research(
    engine: Engine, lookup: ResearchLookup, context: RequestContext
) -> ApiResponse[ResearchResponse]:
    job = await engine.research.get(lookup.request_id, context)
    response = research_response(job, include_usage=lookup.include_usage)
    return ApiResponse(response, status=200 if job.outcome else 202)


async def research_spec(request: ResearchRequest) -> ResearchSpec:
    return ResearchSpec(
        question=request.input,
        depth=request.model,
        output_schema=request.output_schema,
        citation_format=request.citation_format,
        output_length=request.output_length,
        preferred_domains=request.include_domains,
        excluded_domains=request.exclude_domains,
        attachments=await asyncio.to_thread(attachments_of, request.files),
    )


def research_response(job: ResearchJob, *, include_usage: bool = False) -> ResearchResponse:
    response: ResearchResponse = {
        "request_id": job.id,
        "created_at": _timestamp(job.created),
        "status": "in_progress" if job.has_started else "pending",
        "response_time": job.seconds,
    }
    if (outcome := job.outcome) is None:
        return response
    if outcome.report:
        response["status"] = "completed"
        response["content"] = outcome.report.content
        response["sources"] = formats.research_sources(outcome.report.sources)
    else:
        response["status"] = "failed"
        response["error"] = outcome.error
    if include_usage and outcome.usage:
        response["usage"] = {"credits": credits_for(outcome.usage)}
    if outcome.notices:
        response["warnings"] = formats.warnings(outcome.notices)
    return response


async def _stream(updates: AsyncIterator[ResearchUpdate], encoder: SseEncoder) -> EventStream:
    """The response has begun, so an error can only be one more event."""
    try:
        async for update in updates:
            for line in encoder.update(update):
                yield line
    except LagottoError as error:
        for line in encoder.error(str(error)):
            yield line


def _timestamp(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
