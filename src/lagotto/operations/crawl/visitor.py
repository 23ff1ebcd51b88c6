"""Gets pages for one crawl: politely, and with no more reading than the request needs."""

from typing import NamedTuple

from lagotto.context import RequestContext
from lagotto.errors import NeedsBrowser, PageError
from lagotto.operations.crawl.frontier import Visit
from lagotto.operations.crawl.topic import CrawlTopic
from lagotto.operations.crawl.topic_classifier import TopicFeatures
from lagotto.operations.crawl.topic_scorer import TopicScorer
from lagotto.operations.crawl.types import CrawlSpec
from lagotto.operations.pages import LoadedPage, PageOptions, Pages
from lagotto.ranking import Ranker
from lagotto.types import Document, Notice, ReadOptions
from lagotto.web.robots import Robots


class VisitedPage(NamedTuple):
    """A page as the traversal gets it."""

    document: Document
    notices: tuple[Notice, ...] = ()
    features: TopicFeatures | None = None  # when there is a topic
    passages: list[str] | None = None  # when there are instructions


class Visitor:
    """Gets the pages of one crawl, and scores them if it has a topic."""

    def __init__(
        self,
        spec: CrawlSpec,
        pages: Pages,
        robots: Robots,
        ranker: Ranker,
        context: RequestContext,
        concurrency: int,
    ) -> None:
        self._spec = spec
        self._pages = pages
        self._robots = robots
        self._ranker = ranker
        self._freshness = spec.freshness
        has_topic = bool(spec.instructions or spec.categories)
        self._read = ReadOptions(
            depth=spec.depth,
            format=spec.format if spec.content else "text",
            content=spec.content or has_topic,
            links=True,
            link_context=has_topic,
            images=spec.images,
            date=False,
        )
        self.scorer: TopicScorer | None = None  # known once the start page is
        self.context = context
        self.concurrency = concurrency

    async def start(self, url: str) -> VisitedPage:
        page = await self._get(url, self._read, self.context, render=True)
        if await self._has_crawl_delay(page.document.url):
            self.concurrency = 2  # with a Crawl-delay, more would only reserve calls that others could use
        if topic := CrawlTopic.of(self._spec, page.document):
            self.scorer = TopicScorer(topic, self._ranker, self.context)
        return await self._score(page)

    async def visit(self, visit: Visit) -> VisitedPage | PageError:
        target = visit.link.target
        if target.external and not self._read.content:
            return VisitedPage(Document(target.url))  # a map has no use for another site's links
        render = self._read.content or visit.depth < self._spec.max_depth
        try:
            # The walk must run out of time before its pages do, or they would count as dead links.
            page = await self._get(target.url, self._read, self.context.reserving(-1), render=render)
        except NeedsBrowser as error:
            if self._read.content:
                return error
            if not render:
                return VisitedPage(Document(target.url))
            notice = Notice("unreadable", f"some links may be missing: {error}")
            return VisitedPage(Document(target.url), (notice,))
        except PageError as error:
            return error
        if visit.again:
            return VisitedPage(page.document)
        return await self._score(page)

    async def sitemaps(self, url: str) -> list[str]:
        if self._freshness.cached_only:
            return []
        return await self._robots.sitemaps(url, self.context)

    async def listing(self, url: str, context: RequestContext) -> Document:
        """A sitemap or llms.txt."""
        read = ReadOptions(content=False, links=True, link_context=self._read.link_context)
        return (await self._get(url, read, context, render=False)).document

    async def _get(self, url: str, read: ReadOptions, context: RequestContext, *, render: bool) -> LoadedPage:
        options = PageOptions(read=read, render=render, polite=True, freshness=self._freshness)
        return await self._pages.get(url, options, context)

    async def _has_crawl_delay(self, url: str) -> bool:
        if self._freshness.cached_only:
            return False
        return await self._robots.admit(url, self.context) > 0

    async def _score(self, page: LoadedPage) -> VisitedPage:
        spec, document = self._spec, page.document
        if not self.scorer:
            return VisitedPage(document, page.notices)
        features = await self.scorer.features(document)
        passages = None
        if features.plausible and spec.content and spec.instructions:
            passages = await self.scorer.passages(document, spec.instructions, spec.passages)
        return VisitedPage(document, page.notices, features, passages)
