"""POST /search."""

from datetime import UTC, date, datetime, timedelta

from lagotto import urls
from lagotto.api.endpoint import ApiResponse
from lagotto.api.tavily import formats
from lagotto.api.tavily.auto_parameters import chosen_parameters, with_auto_parameters
from lagotto.api.tavily.schema.search import DescribedImage, SearchRequest, SearchResponse, SearchResult
from lagotto.context import RequestContext
from lagotto.engine import Engine
from lagotto.operations.search import RankedPage, SearchSpec
from lagotto.operations.search.types import DAYS_IN
from lagotto.types import Image


async def search(
    engine: Engine, request: SearchRequest, context: RequestContext
) -> ApiResponse[SearchResponse]:
    request = with_auto_parameters(request)
    outcome = await engine.search(_spec(request), context)
    results = []
    for rank, page in enumerate(outcome.pages):
        results.append(_result(f"{context.id[:6]}-{rank:02}", page, request))
    response: SearchResponse = {
        "query": request.query,
        "follow_up_questions": None,
        "answer": outcome.answer,
        "images": _images(outcome.images, request),
        "results": results,
        **formats.envelope(request, outcome.usage, outcome.notices, context),  # type: ignore[typeddict-item]
    }
    if request.auto_parameters:
        response["auto_parameters"] = chosen_parameters(request)
    return ApiResponse(response, outcome.usage)


def _spec(request: SearchRequest) -> SearchSpec:
    included = urls.domains_in(request.include_domains)
    restricts = request.include_domains_mode == "restrict"
    return SearchSpec(
        query=request.query,
        depth=request.search_depth,
        topic=request.topic,
        max_results=request.max_results,
        only_domains=included if restricts else [],
        preferred_domains=[] if restricts else included,
        excluded_domains=urls.domains_in(request.exclude_domains),
        first_day=_first_day(request),
        last_day=request.end_date,
        only_dated=request.filter_by_published_date,
        country=request.country,
        language=request.language,
        only_language=request.filter_by_language,
        exact_phrases=request.exact_match,
        safe_search=request.safe_search,
        passages=request.chunks_per_source,
        content=request.include_raw_content,
        dates=request.shows_dates,
        images=request.include_images,
        answer=request.include_answer,
        fetch_timeout=request.fetch_timeout,
        freshness=request.freshness,
    )


def _first_day(request: SearchRequest) -> date | None:
    """Explicit dates win, since older clients send `days` unasked."""
    if request.start_date or request.end_date:
        return request.start_date
    if request.time_range:
        days = DAYS_IN[request.time_range]
    elif request.topic == "news" and request.days:
        days = request.days
    else:
        return None
    return datetime.now(UTC).date() - timedelta(days)


def _result(result_id: str, page: RankedPage, request: SearchRequest) -> SearchResult:
    result: SearchResult = {
        "id": result_id,
        "url": page.url,
        "title": page.title,
        "content": formats.join_passages(page.passages),
        "score": page.score,
        "raw_content": page.content,
    }
    if request.shows_dates:
        result["published_date"] = formats.published_date(page.published)
    if request.include_favicon:
        result["favicon"] = page.favicon
    if request.include_images:
        result["images"] = _images(page.images, request)
    return result


def _images(images: list[Image], request: SearchRequest) -> list[str | DescribedImage]:
    if request.include_image_descriptions:
        return [{"url": image.url, "description": image.description or None} for image in images]
    return [image.url for image in images]
