"""One walk over a site. Pages are fetched ahead but accepted in the frontier's order, so a walk repeats."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from lagotto import urls
from lagotto.concurrency import abandon
from lagotto.errors import PageError
from lagotto.operations.crawl.discovery import Discovery, usual_places
from lagotto.operations.crawl.duplicates import Duplicates
from lagotto.operations.crawl.frontier import Frontier, Lead, Place, Visit
from lagotto.operations.crawl.lookahead import MAX_AHEAD, Lookahead
from lagotto.operations.crawl.scope import Filters, Scope
from lagotto.operations.crawl.steering import Steering
from lagotto.operations.crawl.visitor import Seen, Visitor
from lagotto.schema.base import FailedResult
from lagotto.schema.crawl import CrawlRequest, MapRequest
from lagotto.types import Deadline, Document, Link

_MAX_MISSES = 1000  # visits that return nothing: dead links, duplicates, hubs, pages off the topic
_PATIENCE = 40  # pages off the topic in a row; the most promising links go first, so the rest are worse
_DISCOVERY_SECONDS = 20
_LINKS_A_TURN = 500  # sorted out before other requests get the event loop back


class Traversal:
    def __init__(
        self,
        request: MapRequest,
        start: Seen,
        *,
        limit: int,
        at_once: int,
        sitemaps: list[str],
        filters: Filters,
        visitor: Visitor,
        steering: Steering | None,
        deadline: Deadline,
        accept: Callable[[Document], Awaitable[None]],
    ) -> None:
        self._request, self._start, self._limit, self._sitemaps = request, start, limit, sitemaps
        self._visitor, self._steering, self._deadline, self._accept = visitor, steering, deadline, accept
        self._max_misses = max(_MAX_MISSES, limit)
        self._scope = Scope(start.document.url, filters)
        self._duplicates = Duplicates(start.document.url)
        self._frontier = Frontier(capacity=limit + self._max_misses)
        self._ahead = Lookahead(visitor.visit, self._upcoming, at_once)
        self._listed: asyncio.Task[list[Link]] | None = None
        self._found = self._misses = self._off_topic = 0
        self.failures: list[FailedResult] = []
        self.warnings: list[str] = []

    async def run(self) -> None:
        try:
            await self._begin()
            await self._walk()
            if self._found < self._limit:
                await self._end_short()
        finally:
            self._ahead.close()
            abandon([self._listed] if self._listed else [])

    async def _begin(self) -> None:
        """Follow the start page's links and the site's listings, which count as more of its links."""
        start, frontier = self._start.document, self._frontier
        frontier.mark_visited(urls.identity(start.url), 0)
        await self._consider(self._start)
        leads = [] if _is_sitemap(start) else await self._leads(start.links, 1)
        # No listed page can outrank these, so they need not wait for the listings.
        first = [lead for lead in leads if self._outranks_listings(lead)]
        breadth = frontier.offer(first, 1, self._request.max_breadth)
        shares_breadth = isinstance(self._request, CrawlRequest) and not _is_sitemap(start)
        needs_listings = breadth > 0 or not shares_breadth
        self._ahead.fill()
        if needs_listings and self._found + len(frontier.queue) < self._limit:
            self._listed = asyncio.create_task(self._discover())
        await self._walk(while_depth=1)
        if self._is_over():
            return
        listed = await (self._listed or self._discover()) if needs_listings else []
        rest = [lead for lead in leads if not self._outranks_listings(lead)]
        entries = await self._leads(listed, 1, Place.LISTING)
        if shares_breadth:
            frontier.offer(rest + entries, 1, breadth)
        else:
            frontier.offer(rest, 1, breadth)
            frontier.offer(entries, 1, len(entries))

    def _outranks_listings(self, lead: Lead) -> bool:
        target = lead.target
        return not (self._steering or target.external or target.hub or target.distance)

    async def _discover(self) -> list[Link]:
        start = self._start.document
        enough = 50_000 if self._steering else self._limit + self._max_misses
        discovery = Discovery(self._visitor.listing, self._scope, enough)
        if _is_sitemap(start):
            entries = await discovery.run([], self._deadline.within(self._deadline.left / 2), start)
        else:
            deadline = self._deadline.within(min(_DISCOVERY_SECONDS, self._deadline.left / 3))
            entries = await discovery.run(usual_places(start.url, self._scope, self._sitemaps), deadline)
        self.warnings += discovery.warnings
        return entries

    async def _walk(self, while_depth: int | None = None) -> None:
        queue = self._frontier.queue
        while queue and not self._is_over() and while_depth in (None, queue[0].depth):
            if await self._ahead.wait(queue[0], self._deadline):
                await self._settle(self._frontier.pop())

    def _is_over(self) -> bool:
        return (
            self._found >= self._limit
            or self._misses >= self._max_misses
            or self._off_topic >= _PATIENCE
            or not self._deadline.left
        )

    def _upcoming(self) -> Sequence[Visit]:
        """No more than are still wanted, unless the walk so far says that many will give nothing."""
        return self._frontier.queue[: min(MAX_AHEAD, self._limit - self._found + self._misses)]

    async def _settle(self, visit: Visit) -> None:
        outcome = self._ahead.take(visit)
        if isinstance(outcome, PageError):
            if not visit.again:
                self.failures.append(
                    {"url": urls.without_credentials(visit.lead.target.url), "error": str(outcome)}
                )
                self._misses += 1
                self._frontier.mark_dead(visit)
                self._frontier.replace(visit)
            return
        document = outcome.document
        target = self._scope.target(document.url)  # a redirect may have led out of scope
        if not visit.again:
            found = self._found
            is_new = await self._consider(outcome)
            self._misses += self._found == found
            if not is_new:
                self._frontier.replace(visit)
                return
        if target and not target.external:
            self._frontier.mark_visited(target.key, visit.depth)
            if visit.depth < self._request.max_depth and not self._is_over():
                leads = await self._leads(document.links, visit.depth + 1)
                self._frontier.offer(leads, visit.depth + 1, self._request.max_breadth)

    async def _consider(self, seen: Seen) -> bool:
        """Accept the page if it is wanted. Returns whether it is a new page of this crawl at all."""
        document = seen.document
        target = self._scope.target(document.url)
        if not target or _is_sitemap(document):
            return False
        if not target.hub:
            if self._duplicates.is_copy(document):
                return False
            self._off_topic = 0 if seen.on_topic else self._off_topic + 1
            if seen.on_topic and not self._duplicates.is_variant(document):
                self._found += 1
                await self._accept(document)
        self.warnings += seen.warnings
        return True

    async def _leads(self, links: Sequence[Link], depth: int, place: Place | None = None) -> list[Lead]:
        target_of, is_news = self._scope.target, self._frontier.is_news
        hubs_lead_on = depth < self._request.max_depth
        news = []
        for offset in range(0, len(links), _LINKS_A_TURN):
            if offset:
                await asyncio.sleep(0)
            news += [
                (target, link)
                for link in links[offset : offset + _LINKS_A_TURN]
                if (target := target_of(link.url))
                and is_news(target, depth)
                and (hubs_lead_on or not target.hub)
            ]
        scores = [0.0] * len(news)
        if self._steering and news:
            scores = await self._steering.score_links([link for _, link in news])
        return [
            Lead(target, place or (Place.CONTENT if link.in_content else Place.NAVIGATION), score)
            for (target, link), score in zip(news, scores, strict=True)
        ]

    async def _end_short(self) -> None:
        """Say why there are fewer pages than were asked for, unless the site simply has no more."""
        if not self._deadline.left:
            # What arrived behind a slow page is not thrown away.
            for visit in self._frontier.queue:
                if self._found < self._limit and self._ahead.is_done(visit) and not visit.again:
                    if isinstance(outcome := self._ahead.take(visit), Seen):
                        await self._consider(outcome)
            self.warnings.append(
                f"partial results: the timeout of {self._request.timeout:g} s ended the crawl; raise `timeout`"
            )
        elif self._misses >= self._max_misses:
            self.warnings.append(
                f"partial results: stopped after {self._misses} links that were dead, repeated or unwanted;"
                " start nearer to the wanted pages, or set `exclude_paths`"
            )
        elif not self._found:
            self.warnings.append(
                "no page matched: loosen the filters or instructions, or raise `max_depth` or `max_breadth`"
            )


def _is_sitemap(document: Document) -> bool:
    return document.kind in ("sitemap", "sitemap-index")
