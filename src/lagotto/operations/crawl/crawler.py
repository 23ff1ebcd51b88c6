"""The two operations: requests in, responses out."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from lagotto import urls
from lagotto.errors import BadUrl, PageError, Refused
from lagotto.operations.crawl.harvest import Harvest, OnPage
from lagotto.operations.crawl.scope import Filters, Scope
from lagotto.operations.crawl.traversal import Traversal
from lagotto.operations.crawl.visitor import Seen, Visitor
from lagotto.operations.pages import Pages
from lagotto.operations.replies import deadline_for, envelope
from lagotto.ranking import Ranker
from lagotto.schema.crawl import (
    CrawlRequest,
    CrawlResponse,
    CrawlResult,
    MapRequest,
    MapResponse,
    SiteEnvelope,
)
from lagotto.settings import Settings
from lagotto.types import Document
from lagotto.web.robots import Robots

T = TypeVar("T")


class Crawler:
    def __init__(self, settings: Settings, pages: Pages, robots: Robots, ranker: Ranker) -> None:
        self._settings = settings
        self._pages = pages
        self._robots = robots
        self._ranker = ranker

    async def crawl(self, request: CrawlRequest, on_page: OnPage[CrawlResult] | None = None) -> CrawlResponse:
        """A site's pages. `on_page` is given each as soon as it is accepted."""
        harvest = await self._traverse(request, lambda document: _result(document, request), on_page)
        return {"results": harvest.results, **_envelope(request, harvest)}

    async def map(self, request: MapRequest, on_page: OnPage[str] | None = None) -> MapResponse:
        """The addresses of a site's pages."""
        harvest = await self._traverse(request, _address, on_page)
        return {"results": harvest.results, **_envelope(request, harvest)}

    async def _traverse(
        self, request: MapRequest, present: Callable[[Document], T], on_page: OnPage[T] | None
    ) -> Harvest[T]:
        settings, context = self._settings, deadline_for(request.timeout)
        filters = Filters(request, settings.blocked_domains)
        at_once = 3 * settings.fetch_per_host  # the host's places stay busy while other pages are being read
        visitor = Visitor(request, self._pages, self._robots, self._ranker, context, at_once)
        start = await _start(visitor, request.url)

        limit = min(request.limit, settings.crawl_max_limit)
        harvest = Harvest(limit, context, present, on_page)
        if limit < request.limit:
            harvest.warn(f"`limit` was capped at {limit}, this server's CRAWL_MAX_LIMIT")
        await Traversal(request, start, Scope(start.document.url, filters), visitor, harvest).run()
        harvest.warn(*visitor.steering.warnings if visitor.steering else ())
        harvest.close()
        return harvest


async def _start(visitor: Visitor, url: str) -> Seen:
    try:
        return await visitor.start(urls.without_fragment(urls.repair(url)))
    except PageError as error:
        # Tavily answers 403 to a kind of URL that it does not support.
        unsupported = isinstance(error, BadUrl) and "://" in url and not url.lower().startswith("http")
        kind = Refused if unsupported else type(error)
        raise kind(f"the start URL cannot be crawled: {error}") from None


def _address(document: Document) -> str:
    return urls.without_credentials(document.url)


def _result(document: Document, request: CrawlRequest) -> CrawlResult:
    result: CrawlResult = {
        "url": _address(document),
        "title": document.title,
        "raw_content": document.content,
    }
    if request.include_images:
        result["images"] = [image.url for image in document.images]
    if request.include_favicon:
        result["favicon"] = document.favicon
    return result


def _envelope(request: MapRequest, harvest: Harvest[Any]) -> SiteEnvelope:
    # Tavily charges a crawl as a map and an extract.
    pages, depth = len(harvest.results), None
    credits = math.ceil(pages / 10) * (2 if request.instructions else 1)
    if isinstance(request, CrawlRequest):
        depth = request.extract_depth
        credits += math.ceil(pages / 5) * (2 if depth == "advanced" else 1)
    fields: SiteEnvelope = {
        "base_url": urls.without_credentials(request.url),
        "failed_results": harvest.failures,
        **envelope(request, credits=credits, depth=depth, warnings=harvest.warnings),
    }
    if not harvest.failures:
        del fields["failed_results"]
    return fields
