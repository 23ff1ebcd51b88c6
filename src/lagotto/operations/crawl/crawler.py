"""The crawl operation: checks a spec, reads the start page, and runs a traversal from it."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import BadUrl, PageError, Refused
from lagotto.operations.crawl.progress import CrawlProgress
from lagotto.operations.crawl.scope import Scope, UrlFilters
from lagotto.operations.crawl.traversal import Traversal
from lagotto.operations.crawl.types import CrawlEvent, CrawlSpec, CrawlSummary
from lagotto.operations.crawl.visitor import VisitedPage, Visitor
from lagotto.operations.pages import Pages
from lagotto.operations.usage import OperationUsage
from lagotto.ranking import Ranker
from lagotto.settings import Settings
from lagotto.types import Notice
from lagotto.web.robots import Robots


class Crawler:
    """The crawl and map operations."""

    def __init__(self, settings: Settings, pages: Pages, robots: Robots, ranker: Ranker) -> None:
        self._settings = settings
        self._pages = pages
        self._robots = robots
        self._ranker = ranker

    async def crawl(self, spec: CrawlSpec, context: RequestContext) -> AsyncGenerator[CrawlEvent]:
        """Each page or failure as soon as it is known, and last a summary. Closing the stream stops it.

        A wrong filter, or a start page that cannot be read, raises before the first event.
        """
        settings = self._settings
        context = context.answering_by(spec.timeout)
        filters = UrlFilters(spec, settings.blocked_domains)
        # More than the host's connections, so that they stay busy while other pages are being read.
        concurrency = 3 * settings.fetch_per_host
        visitor = Visitor(spec, self._pages, self._robots, self._ranker, context, concurrency)
        start = await _read_start_page(visitor, spec.url)

        limit = min(spec.limit, settings.crawl_max_limit)
        progress = CrawlProgress(limit, context)
        if limit < spec.limit:
            progress.warn(Notice("limit", f"`limit` was capped at {limit}, this server's CRAWL_MAX_LIMIT"))
        traversal = Traversal(spec, start, Scope(start.document.url, filters), visitor, progress)
        async with aclosing(traversal.run()) as events:
            async for event in events:
                yield event
        if visitor.scorer:
            progress.warn(*visitor.scorer.notices)
        yield CrawlSummary(_usage(spec, progress.pages), progress.final_notices())


async def _read_start_page(visitor: Visitor, url: str) -> VisitedPage:
    try:
        return await visitor.start(urls.without_fragment(urls.repair(url)))
    except PageError as error:
        has_other_scheme = "://" in url and not url.lower().startswith("http")
        failure = Refused(str(error)) if isinstance(error, BadUrl) and has_other_scheme else error
        raise failure.with_prefix("the start URL cannot be crawled") from None


def _usage(spec: CrawlSpec, pages: int) -> OperationUsage:
    guided = bool(spec.instructions)
    if spec.content:
        return OperationUsage("crawl", spec.depth, pages, guided)
    return OperationUsage("map", None, pages, guided)
