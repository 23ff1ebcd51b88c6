"""POST /extract."""

from lagotto.api.endpoint import ApiResponse
from lagotto.api.tavily import formats
from lagotto.api.tavily.schema.extract import ExtractRequest, ExtractResponse, ExtractResult
from lagotto.context import RequestContext
from lagotto.engine import Engine
from lagotto.errors import BadRequest, BadUrl
from lagotto.operations.extract import ExtractSpec
from lagotto.operations.results import ExtractedPage, PageFailure

_TIMEOUTS = {"basic": 10, "advanced": 30}


async def extract(
    engine: Engine, request: ExtractRequest, context: RequestContext
) -> ApiResponse[ExtractResponse]:
    outcome = await engine.extract(extract_spec(request), context)
    if not outcome.pages and all(failure.kind is BadUrl for failure in outcome.failures):
        raise nothing_readable(outcome.failures)
    response: ExtractResponse = {
        "results": [_result(page, request) for page in outcome.pages],
        "failed_results": formats.failed_results(outcome.failures),
        **formats.envelope(request, outcome.usage, outcome.notices, context),
    }
    return ApiResponse(response, outcome.usage)


def extract_spec(request: ExtractRequest) -> ExtractSpec:
    return ExtractSpec(
        urls=request.urls,
        depth=request.extract_depth,
        format=request.format,
        images=request.include_images,
        query=request.query,
        passages=request.chunks_per_source,
        freshness=request.freshness,
        timeout=request.timeout or _TIMEOUTS[request.extract_depth],
    )


def nothing_readable(failures: list[PageFailure]) -> BadRequest:
    cause = f"urls: none can be read: {failures[0].reason}"
    return BadRequest(cause, failed_results=formats.failed_results(failures))


def _result(page: ExtractedPage, request: ExtractRequest) -> ExtractResult:
    result: ExtractResult = {
        "url": page.url,
        "title": page.document.title,
        "raw_content": formats.raw_content(page),
        "images": [],
    }
    if request.include_images:
        result["images"] = [image.url for image in page.document.images]
    if page.redirected:
        result["final_url"] = page.final_url
    if request.include_favicon:
        result["favicon"] = page.document.favicon
    return result
