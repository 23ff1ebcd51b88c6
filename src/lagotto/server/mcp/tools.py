"""The tools, and how their results read as text."""

import itertools

from pydantic import Field

from lagotto.api.endpoint import ApiResponse
from lagotto.api.tavily import formats
from lagotto.api.tavily.crawl import crawl, map_site
from lagotto.api.tavily.extract import extract_spec
from lagotto.api.tavily.schema.crawl import CrawlRequest, CrawlResult, MapRequest, SiteEnvelope
from lagotto.api.tavily.schema.extract import ExtractRequest
from lagotto.api.tavily.schema.search import SearchRequest
from lagotto.api.tavily.search import search
from lagotto.context import RequestContext
from lagotto.engine import Engine
from lagotto.errors import PageError
from lagotto.operations.extract import ExtractOutcome, ExtractSpec
from lagotto.operations.usage import OperationUsage
from lagotto.server.mcp import budget
from lagotto.server.mcp.reply import NOTES_BYTES, PageText, compose, listing, notes_on
from lagotto.server.mcp.research import RESEARCH
from lagotto.server.mcp.tool import Progress, Tool


class PagedExtractRequest(ExtractRequest):
    """An extract that may go on where an earlier reply was cut."""

    offset: int = Field(
        0, ge=0, description="The character to start from, to go on with a page that was cut."
    )


async def _search(
    engine: Engine, request: SearchRequest, _: Progress, context: RequestContext
) -> ApiResponse[str]:
    response = await search(engine, request, context)
    found = response.body
    pages = []
    for result in found["results"]:
        details = f"\nScore: {result['score']:.2f}"
        if day := result.get("published_date"):
            details = f"\nPublished: {day}{details}"
        whole = result["raw_content"]
        offset = 0 if whole else None
        pages.append(PageText(result["title"], result["url"], whole or result["content"], offset, details))
    opening = []
    if found["answer"]:
        opening.append(f"Answer: {found['answer']}")
    elif not pages:
        opening.append("No results.")
    notes = []
    for image in found["images"]:
        described = image if isinstance(image, str) else f"{image['url']} ({image['description']})"
        notes.append(f"Image: {described}")
    notes += notes_on(found.get("warnings", []))
    return ApiResponse(compose(opening, pages, notes), response.usage)


async def _extract(
    engine: Engine, request: PagedExtractRequest, _: Progress, context: RequestContext
) -> ApiResponse[str]:
    spec = extract_spec(request)
    offset = None if request.query else request.offset
    outcome = await _from_snapshots(engine, spec, context) if offset else None
    outcome = outcome or await engine.extract(spec, context)
    notes = notes_on(formats.warnings(outcome.notices), formats.failed_results(outcome.failures))
    if not outcome.pages:
        raise PageError(compose([], [], notes))
    pages = []
    for page in outcome.pages:
        text = formats.raw_content(page)
        may_be_cut = budget.size(text) > budget.REPLY_BYTES // (2 * len(outcome.pages))
        if offset is not None and may_be_cut:
            await engine.snapshots.keep(page, spec, context)
        url = page.final_url if page.redirected else page.url
        pages.append(PageText(page.document.title, url, text, offset))
        if request.include_images:
            notes += [f"Image: {image.url}" for image in page.document.images]
    return ApiResponse(compose([], pages, notes), outcome.usage)


async def _from_snapshots(
    engine: Engine, spec: ExtractSpec, context: RequestContext
) -> ExtractOutcome | None:
    """The very copies that the caller began to read, if all are still kept. They cost nothing."""
    outcome = ExtractOutcome(OperationUsage("extract", spec.depth))
    for url in spec.urls:
        page = await engine.snapshots.get(url, spec, context)
        if page is None:
            return None
        outcome.pages.append(page)
    return outcome


async def _crawl(
    engine: Engine, request: CrawlRequest, progress: Progress, context: RequestContext
) -> ApiResponse[str]:
    offset = None if request.instructions else 0
    pages = []

    async def add(result: CrawlResult) -> None:
        pages.append(PageText(result["title"], result["url"], result["raw_content"], offset))
        await progress(len(pages), request.limit, result["url"])

    response = await crawl(engine, request, context, add)
    text = compose([f"{len(pages)} pages."], pages, _site_notes(response.body))
    return ApiResponse(text, response.usage)


async def _map(
    engine: Engine, request: MapRequest, progress: Progress, context: RequestContext
) -> ApiResponse[str]:
    count = itertools.count(1)
    response = await map_site(engine, request, context, lambda url: progress(next(count), request.limit, url))
    found = response.body["results"]
    opening = [f"{len(found)} pages.", listing(found, budget.REPLY_BYTES - NOTES_BYTES)]
    return ApiResponse(compose(opening, [], _site_notes(response.body)), response.usage)


def _site_notes(response: SiteEnvelope) -> list[str]:
    return notes_on(response.get("warnings", []), response.get("failed_results", []))


_SITE_FIELDS = (
    "url",
    "instructions",
    "limit",
    "max_depth",
    "select_paths",
    "exclude_paths",
    "allow_external",
)
_SITE_DEFAULTS = {"max_breadth": 500, "allow_external": False, "timeout": 55}  # many clients wait 60 s

TOOLS = [
    Tool(
        "search",
        "Search the web. Returns the best passages of each page, with its URL and a 0-1 relevance score.",
        SearchRequest,
        (
            *("query", "max_results", "search_depth", "topic", "time_range", "start_date", "end_date"),
            *("include_domains", "exclude_domains", "country", "include_raw_content"),
        ),
        _search,
        {"max_results": 5},
    ),
    Tool(
        "extract",
        "Read web pages, PDFs and Office files as Markdown. A long page is cut, and says how to go on.",
        PagedExtractRequest,
        ("urls", "query", "offset", "extract_depth", "format"),
        _extract,
    ),
    Tool(
        "crawl",
        "Read many pages of one site, following links from a start URL.",
        CrawlRequest,
        _SITE_FIELDS,
        _crawl,
        _SITE_DEFAULTS | {"limit": 20},
    ),
    Tool(
        "map",
        "List the URLs of a site without their content, to choose pages to extract.",
        MapRequest,
        _SITE_FIELDS,
        _map,
        _SITE_DEFAULTS | {"limit": 100},
    ),
    RESEARCH,
]
