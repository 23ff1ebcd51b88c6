"""Gets pages for one crawl: politely, and with no more reading than the request needs."""

from typing import NamedTuple

from msgspec.structs import replace

from lagotto.context import RequestContext
from lagotto.errors import NeedsBrowser, PageError
from lagotto.operations.crawl.frontier import Visit
from lagotto.operations.crawl.steering import Steering
from lagotto.operations.crawl.topic import Topic
from lagotto.operations.crawl.verdict import Signs
from lagotto.operations.pages import Freshness, Page, PageOptions, Pages
from lagotto.operations.replies import join_passages
from lagotto.ranking import Ranker
from lagotto.schema.crawl import CrawlRequest, MapRequest
from lagotto.types import Document, ReadOptions
from lagotto.web.robots import Robots


class Seen(NamedTuple):
    document: Document
    warnings: tuple[str, ...] = ()
    signs: Signs | None = None  # when there is a topic


class Visitor:
    def __init__(
        self,
        request: MapRequest,
        pages: Pages,
        robots: Robots,
        ranker: Ranker,
        context: RequestContext,
        at_once: int,
    ) -> None:
        self._request = request
        self._pages = pages
        self._robots = robots
        self._ranker = ranker
        steered = bool(request.instructions or request.categories)
        self._freshness = Freshness.of(request)
        self._read = ReadOptions(
            content=steered, format="text", links=True, link_context=steered, images=False, date=False
        )
        if isinstance(request, CrawlRequest):
            self._read = replace(
                self._read,
                content=True,
                depth=request.extract_depth,
                format=request.format,
                images=request.include_images,
            )
        self.steering: Steering | None = None  # known once the start page is
        self.context = context
        self.at_once = at_once

    async def start(self, url: str) -> Seen:
        page = await self._get(url, self._read, self.context, render=True)
        if await self._admit(page.document.url, self.context):
            self.at_once = 2  # with a Crawl-delay, more would only book turns that others could use
        if topic := Topic.of(self._request, page.document):
            self.steering = Steering(topic, self._ranker, self.context)
        return await self._judge(page)

    async def visit(self, visit: Visit) -> Seen | PageError:
        target = visit.lead.target
        if target.external and not self._read.content:
            return Seen(Document(target.url))  # a map has no use for another site's links
        render = self._read.content or visit.depth < self._request.max_depth
        try:
            # The walk must run out of time before its pages do, or they would count as dead links.
            page = await self._get(target.url, self._read, self.context.reserving(-1), render=render)
        except NeedsBrowser as error:
            if self._read.content:
                return error
            return Seen(Document(target.url), (f"some links may be missing: {error}",) if render else ())
        except PageError as error:
            return error
        return Seen(page.document) if visit.again else await self._judge(page)

    async def sitemaps(self, url: str) -> list[str]:
        return [] if self._freshness.cached_only else await self._robots.sitemaps(url, self.context)

    async def listing(self, url: str, context: RequestContext) -> Document:
        """A sitemap or llms.txt."""
        read = ReadOptions(content=False, links=True, link_context=self._read.link_context)
        return (await self._get(url, read, context, render=False)).document

    async def _get(self, url: str, read: ReadOptions, context: RequestContext, *, render: bool) -> Page:
        # Pages asks robots.txt only before a fetch: not for a cached page, nor one that scripts led to.
        await self._admit(url, context)
        options = PageOptions(read=read, render=render, polite=True, freshness=self._freshness)
        page = await self._pages.get(url, options, context)
        if page.document.url != url:
            await self._admit(page.document.url, context)
        return page

    async def _admit(self, url: str, context: RequestContext) -> float:
        return 0 if self._freshness.cached_only else await self._robots.admit(url, context)

    async def _judge(self, page: Page) -> Seen:
        document, request = page.document, self._request
        if not self.steering:
            return Seen(document, page.warnings)
        signs = await self.steering.signs(document)
        if signs.plausible and isinstance(request, CrawlRequest) and request.instructions:
            passages = await self.steering.passages(document, request.instructions, request.chunks_per_source)
            document = replace(document, content=join_passages(passages))
        return Seen(document, page.warnings, signs)
