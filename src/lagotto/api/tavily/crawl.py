"""POST /crawl and POST /map: a crawl's events, collected into one response."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import TypeVar

from msgspec.structs import replace

from lagotto import urls
from lagotto.api.endpoint import ApiResponse
from lagotto.api.tavily import formats
from lagotto.api.tavily.schema.crawl import (
    CrawlRequest,
    CrawlResponse,
    CrawlResult,
    MapRequest,
    MapResponse,
    SiteEnvelope,
)
from lagotto.context import RequestContext
from lagotto.engine import Engine
from lagotto.operations.crawl import CrawlSpec
from lagotto.operations.results import ExtractedPage, PageFailure
from lagotto.operations.usage import OperationUsage

Result = TypeVar("Result")
OnResult = Callable[[Result], Awaitable[None]]  # is given each result as soon as its page is accepted


async def crawl(
    engine: Engine,
    request: CrawlRequest,
    context: RequestContext,
    on_result: OnResult[CrawlResult] | None = None,
) -> ApiResponse[CrawlResponse]:
    results: list[CrawlResult] = []

    async def add(page: ExtractedPage) -> None:
        results.append(_result(page, request))
        if on_result:
            await on_result(results[-1])

    envelope, usage = await _run(engine, request, context, add)
    response: CrawlResponse = {"results": results, **envelope}
    return ApiResponse(response, usage)


async def map_site(
    engine: Engine, request: MapRequest, context: RequestContext, on_result: OnResult[str] | None = None
) -> ApiResponse[MapResponse]:
    results: list[str] = []

    async def add(page: ExtractedPage) -> None:
        results.append(page.url)
        if on_result:
            await on_result(page.url)

    envelope, usage = await _run(engine, request, context, add)
    response: MapResponse = {"results": results, **envelope}
    return ApiResponse(response, usage)


async def _run(
    engine: Engine, request: MapRequest, context: RequestContext, add: OnResult[ExtractedPage]
) -> tuple[SiteEnvelope, OperationUsage]:
    """Hand each page to `add`, and return what the response holds beside its results."""
    failures = []
    async with aclosing(engine.crawl(_spec(request), context)) as events:
        async for event in events:
            if isinstance(event, ExtractedPage):
                await add(event)
            elif isinstance(event, PageFailure):
                failures.append(event)
            else:
                summary = event
    envelope: SiteEnvelope = {
        "base_url": urls.without_credentials(request.url),
        "failed_results": formats.failed_results(failures),
        **formats.envelope(request, summary.usage, summary.notices, context),
    }
    if not failures:
        del envelope["failed_results"]
    return envelope, summary.usage


def _spec(request: MapRequest) -> CrawlSpec:
    spec = CrawlSpec(
        url=request.url,
        limit=request.limit,
        max_depth=request.max_depth,
        max_breadth=request.max_breadth,
        timeout=request.timeout,
        instructions=request.instructions,
        categories=request.categories,
        select_paths=request.select_paths,
        exclude_paths=request.exclude_paths,
        select_domains=request.select_domains,
        exclude_domains=request.exclude_domains,
        allow_external=request.allow_external,
        content=False,
        freshness=request.freshness,
    )
    if not isinstance(request, CrawlRequest):
        return spec
    return replace(
        spec,
        content=True,
        depth=request.extract_depth,
        format=request.format,
        images=request.include_images,
        passages=request.chunks_per_source,
    )


def _result(page: ExtractedPage, request: CrawlRequest) -> CrawlResult:
    document = page.document
    result: CrawlResult = {"url": page.url, "title": document.title, "raw_content": formats.raw_content(page)}
    if request.include_images:
        result["images"] = [image.url for image in document.images]
    if request.include_favicon:
        result["favicon"] = document.favicon
    return result
