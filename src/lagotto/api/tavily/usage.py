"""GET /usage, POST /logs and POST /feedback."""

import json
from collections import Counter
from datetime import UTC, date, datetime

from lagotto.api.endpoint import ApiResponse
from lagotto.api.tavily.schema.usage import (
    FeedbackRequest,
    FeedbackResponse,
    LogEntry,
    LogsRequest,
    LogsResponse,
    UsageByEndpoint,
    UsageRequest,
    UsageResponse,
)
from lagotto.context import RequestContext
from lagotto.engine import Engine


async def usage(engine: Engine, request: UsageRequest, context: RequestContext) -> ApiResponse[UsageResponse]:
    """A key sees nothing of other keys, so its account is itself."""
    month = await engine.accounts.credits_this_month(context.owner, request.project_id)
    response: UsageResponse = {
        "key": {"usage": month.of_project.total(), "limit": month.limit, **_by_endpoint(month.of_project)},
        "account": {
            "current_plan": "Self-hosted",
            "plan_usage": month.of_key.total(),
            "plan_limit": month.limit,
            "paygo_usage": 0,
            "paygo_limit": None,
            **_by_endpoint(month.of_key),
        },
    }
    return ApiResponse(response)


async def logs(engine: Engine, request: LogsRequest, context: RequestContext) -> ApiResponse[LogsResponse]:
    calls = await engine.accounts.calls(
        context.owner,
        first_day=request.start_date or date.min,
        last_day=request.end_date or date.max,
        operations=request.endpoints,
        project=request.project_id,
        limit=request.limit,
    )
    masked_key = f"**** ({engine.accounts.name_of(context.owner)})"
    entries = [
        LogEntry(
            timestamp=datetime.fromtimestamp(call.at, UTC).isoformat(timespec="milliseconds"),
            endpoint=call.endpoint,
            depth=call.depth,
            response_time=call.seconds,
            credits=call.credits,
            api_key=masked_key,
            request_id=call.request_id,
        )
        for call in calls
    ]
    return ApiResponse(
        LogsResponse(logs=entries, count=len(entries), response_time=context.elapsed, request_id=context.id)
    )


async def feedback(
    engine: Engine, request: FeedbackRequest, context: RequestContext
) -> ApiResponse[FeedbackResponse]:
    body = json.dumps(request.model_dump(exclude_defaults=True))
    feedback_id = await engine.accounts.add_feedback(context.owner, body)
    return ApiResponse(FeedbackResponse(success=True, feedback_id=feedback_id, response_time=context.elapsed))


def _by_endpoint(credits: Counter[str]) -> UsageByEndpoint:
    return {
        "search_usage": credits["search"],
        "extract_usage": credits["extract"],
        "crawl_usage": credits["crawl"],
        "map_usage": credits["map"],
        "research_usage": credits["research"],
    }
