"""Gets one page for a crawl: politely, and with no more reading than the request needs."""

from typing import NamedTuple

from msgspec.structs import replace

from lagotto.errors import NeedsBrowser, PageError
from lagotto.operations.crawl.frontier import Visit
from lagotto.operations.crawl.steering import Steering
from lagotto.operations.pages import Freshness, PageOptions, Pages
from lagotto.operations.replies import join_passages
from lagotto.schema.crawl import CrawlRequest, MapRequest
from lagotto.types import Deadline, Document, ReadOptions
from lagotto.web.robots import Robots


class Seen(NamedTuple):
    document: Document
    warnings: tuple[str, ...] = ()
    on_topic: bool = True


class Visitor:
    def __init__(
        self, request: MapRequest, pages: Pages, robots: Robots, steering: Steering | None, deadline: Deadline
    ) -> None:
        self._request = request
        self._pages = pages
        self._robots = robots
        self._steering = steering
        self._deadline = deadline
        self._freshness = Freshness.of(request)
        steered = steering is not None
        self._read = ReadOptions(content=steered, format="text", links=True, link_context=steered)
        if isinstance(request, CrawlRequest):
            self._read = replace(self._read, content=True, depth=request.extract_depth, format=request.format)

    async def start(self, url: str) -> Seen:
        return await self._see(url, render=True, judge=True)

    async def visit(self, visit: Visit) -> Seen | PageError:
        target = visit.lead.target
        if target.external and not self._read.content:
            return Seen(Document(target.url))  # a map has no use for another site's links
        try:
            render = self._read.content or visit.depth < self._request.max_depth
            return await self._see(target.url, render=render, judge=not visit.again)
        except NeedsBrowser as error:
            if self._read.content:
                return error
            return Seen(Document(target.url), (f"some links may be missing: {error}",) if render else ())
        except PageError as error:
            return error

    async def listing(self, url: str, deadline: Deadline) -> Document:
        """A sitemap or llms.txt."""
        read = ReadOptions(content=False, links=True, link_context=self._read.link_context)
        options = PageOptions(read=read, render=False, polite=True, freshness=self._freshness)
        return (await self._pages.get(url, options, deadline)).document

    async def _see(self, url: str, *, render: bool, judge: bool) -> Seen:
        options = PageOptions(read=self._read, render=render, polite=True, freshness=self._freshness)
        page = await self._pages.get(url, options, self._deadline)
        document, warnings = page.document, tuple(page.warnings)
        if not self._steering or not judge:
            return Seen(document, warnings)
        on_topic = await self._steering.wants(document)
        if on_topic and isinstance(self._request, CrawlRequest) and self._request.instructions:
            passages = await self._steering.passages(document, self._request.chunks_per_source)
            document = replace(document, content=join_passages(passages))
        return Seen(document, warnings, on_topic)
