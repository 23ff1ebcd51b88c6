"""The two operations: requests in, responses out."""

import math
from collections.abc import Awaitable, Callable
from typing import TypeVar

from lagotto import urls
from lagotto.operations.crawl.scope import Filters
from lagotto.operations.crawl.steering import Steering
from lagotto.operations.crawl.traversal import Traversal
from lagotto.operations.crawl.visitor import Visitor
from lagotto.operations.pages import Pages
from lagotto.operations.replies import deadline_for, envelope
from lagotto.ranking import Ranker
from lagotto.schema.base import FailedResult
from lagotto.schema.crawl import CrawlRequest, CrawlResponse, CrawlResult, MapRequest, MapResponse
from lagotto.settings import Settings
from lagotto.types import Document
from lagotto.web.robots import Robots

T = TypeVar("T")
OnPage = Callable[[T], Awaitable[None]]


class Crawler:
    def __init__(self, settings: Settings, pages: Pages, robots: Robots, ranker: Ranker) -> None:
        self._settings = settings
        self._pages = pages
        self._robots = robots
        self._ranker = ranker

    async def crawl(self, request: CrawlRequest, on_page: OnPage[CrawlResult] | None = None) -> CrawlResponse:
        """A site's pages. `on_page` is given each as soon as it is accepted."""
        results, failures, warnings = await self._traverse(
            request, lambda page: _result(page, request), on_page
        )
        reading = math.ceil(len(results) / 5) * (2 if request.extract_depth == "advanced" else 1)
        credits = _mapping_credits(request, len(results)) + reading
        response: CrawlResponse = {
            "base_url": urls.without_credentials(request.url),
            "results": results,
            **envelope(request, credits=credits, depth=request.extract_depth, warnings=warnings),
        }
        if failures:
            response["failed_results"] = failures
        return response

    async def map(self, request: MapRequest, on_page: OnPage[str] | None = None) -> MapResponse:
        """The addresses of a site's pages."""
        results, failures, warnings = await self._traverse(request, _address, on_page)
        response: MapResponse = {
            "base_url": urls.without_credentials(request.url),
            "results": results,
            **envelope(request, credits=_mapping_credits(request, len(results)), warnings=warnings),
        }
        if failures:
            response["failed_results"] = failures
        return response

    async def _traverse(
        self, request: MapRequest, present: Callable[[Document], T], on_page: OnPage[T] | None
    ) -> tuple[list[T], list[FailedResult], list[str]]:
        settings, deadline = self._settings, deadline_for(request.timeout)
        filters = Filters(request, settings.blocked_domains)
        steering = Steering.of(request, self._ranker, deadline)
        visitor = Visitor(request, self._pages, self._robots, steering, deadline)
        start = await visitor.start(urls.without_fragment(urls.repair(request.url)))
        crawl_delay = await self._robots.admit(start.document.url, deadline)
        results: list[T] = []

        async def accept(document: Document) -> None:
            results.append(present(document))
            if on_page:
                await on_page(results[-1])

        traversal = Traversal(
            request,
            start,
            limit=min(request.limit, settings.crawl_max_limit),
            # Enough to keep the host's places busy while as many pages again are being read.
            at_once=2 if crawl_delay else 3 * settings.fetch_per_host,
            sitemaps=await self._robots.sitemaps(start.document.url, deadline),
            filters=filters,
            visitor=visitor,
            steering=steering,
            deadline=deadline,
            accept=accept,
        )
        await traversal.run()
        warnings = traversal.warnings + (steering.warnings if steering else [])
        if request.limit > settings.crawl_max_limit:
            warnings.append(
                f"`limit` was capped at {settings.crawl_max_limit}, this server's CRAWL_MAX_LIMIT"
            )
        return results, traversal.failures, warnings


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


def _mapping_credits(request: MapRequest, pages: int) -> int:
    return math.ceil(pages / 10) * (2 if request.instructions else 1)
