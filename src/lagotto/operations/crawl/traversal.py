"""One walk over a site. Pages are fetched ahead but accepted in the frontier's order, so a walk repeats."""

import asyncio
from collections.abc import Sequence
from typing import Any

from lagotto import urls
from lagotto.errors import PageError
from lagotto.operations.crawl.discovery import MAX_ENTRIES, Discovery, is_sitemap
from lagotto.operations.crawl.duplicates import Duplicates
from lagotto.operations.crawl.frontier import Frontier, Lead, Place, Visit
from lagotto.operations.crawl.harvest import Harvest
from lagotto.operations.crawl.lookahead import MAX_AHEAD, Lookahead
from lagotto.operations.crawl.scope import Scope, Target
from lagotto.operations.crawl.verdict import Verdicts
from lagotto.operations.crawl.visitor import Seen, Visitor
from lagotto.runtime.tasks import cancel_all
from lagotto.schema.crawl import CrawlRequest, MapRequest
from lagotto.types import Link


class Traversal:
    def __init__(
        self, request: MapRequest, start: Seen, scope: Scope, visitor: Visitor, harvest: Harvest[Any]
    ) -> None:
        self._request = request
        self._start = start
        self._scope = scope
        self._visitor = visitor
        self._harvest = harvest
        self._duplicates = Duplicates(start.document.url)
        self._verdicts = Verdicts()
        self._frontier = Frontier(capacity=harvest.max_visits)
        self._ahead = Lookahead(visitor.visit, self._upcoming, visitor.at_once)
        self._listed: asyncio.Task[list[Link]] | None = None

    async def run(self) -> None:
        try:
            await self._begin()
            await self._walk()
            await self._glean()
        finally:
            self._ahead.close()
            cancel_all([self._listed] if self._listed else [])

    async def _begin(self) -> None:
        """Follow the start page's links and the site's listings, which count as more of its links."""
        start, frontier = self._start.document, self._frontier
        frontier.mark_visited(urls.identity(start.url), 0)
        await self._consider(self._start, self._scope.target(start.url))
        leads = [] if is_sitemap(start) else await self._leads(start.links, 1)

        # First the links that no listed page can outrank, which therefore need not wait for the listings.
        breadth = frontier.offer(filter(self._outranks_listings, leads), 1, self._request.max_breadth)
        shares_breadth = isinstance(self._request, CrawlRequest) and not is_sitemap(start)
        needs_listings = breadth > 0 or not shares_breadth
        if needs_listings and len(frontier.queue) < self._harvest.room:
            self._listed = asyncio.create_task(self._discover())
        await self._walk(only_depth=1)
        if self._harvest.is_over:
            return

        listed = await (self._listed or self._discover()) if needs_listings else []
        entries = await self._leads(listed, 1, Place.LISTING)
        rest = [lead for lead in leads if not self._outranks_listings(lead)]
        if shares_breadth:
            frontier.offer(rest + entries, 1, breadth)
        else:
            frontier.offer(entries, 1, len(entries))
            frontier.offer(rest, 1, breadth)

    def _outranks_listings(self, lead: Lead) -> bool:
        target = lead.target
        return not (self._visitor.steering or target.external or target.hub or target.distance)

    async def _discover(self) -> list[Link]:
        # Instructions may want any entry. Without them the first ones do.
        enough = MAX_ENTRIES if self._visitor.steering else self._harvest.max_visits
        discovery = Discovery(self._visitor, self._scope, enough)
        entries = await discovery.run(self._start.document)
        self._harvest.warn(*discovery.warnings)
        return entries

    async def _walk(self, only_depth: int | None = None) -> None:
        queue = self._frontier.queue
        while queue and not self._harvest.is_over and only_depth in (None, queue[0].depth):
            if await self._ahead.wait(queue[0], self._visitor.context):
                await self._settle(self._frontier.pop())

    def _upcoming(self) -> Sequence[Visit]:
        """No more than are still wanted, unless the walk so far says that many will give nothing."""
        return self._frontier.queue[: min(MAX_AHEAD, self._harvest.room + self._harvest.misses)]

    async def _settle(self, visit: Visit) -> None:
        frontier, outcome = self._frontier, self._ahead.take(visit)
        if isinstance(outcome, PageError):
            if not visit.again:
                self._harvest.fail(visit.lead.target, outcome)
                frontier.mark_dead(visit)
                frontier.replace(visit)
            return
        target = self._scope.target(outcome.document.url)  # a redirect may have led anywhere
        if target and target.external and not visit.lead.target.external:
            self._harvest.miss()
            frontier.offer([visit.lead._replace(target=target)], visit.depth, 1)  # other sites come last
        elif not visit.again and not await self._consider(outcome, target):
            frontier.replace(visit)
        elif target and not target.external:
            frontier.mark_visited(target.key, visit.depth)
            if visit.depth < self._request.max_depth and not self._harvest.is_over:
                leads = await self._leads(outcome.document.links, visit.depth + 1)
                frontier.offer(leads, visit.depth + 1, self._request.max_breadth)

    async def _consider(self, seen: Seen, target: Target | None) -> bool:
        """Accept the page if it is wanted. Returns whether its links may lead to anything new."""
        document = seen.document
        if not target or is_sitemap(document) or (not target.hub and self._duplicates.is_copy(document)):
            self._harvest.miss()
            return False
        if target.hub:
            self._harvest.miss()
        elif seen.signs and not self._verdicts.keeps(document, seen.signs):
            self._harvest.miss(off_topic=True)
        elif self._duplicates.is_variant(document):
            self._harvest.miss()
        else:
            await self._harvest.accept(document)
        self._harvest.warn(*seen.warnings)
        return True

    async def _leads(self, links: Sequence[Link], depth: int, place: Place | None = None) -> list[Lead]:
        frontier, steering = self._frontier, self._visitor.steering
        hubs_lead_on = depth < self._request.max_depth
        news = [
            (target, link)
            for target, link in await self._scope.targets(links)
            if (frontier.is_news(target, depth) or (steering and frontier.is_waiting(target)))
            and (hubs_lead_on or not target.hub)
        ]
        scores = await steering.score_links([link for _, link in news]) if steering else [0.0] * len(news)
        return [
            Lead(target, place or (Place.CONTENT if link.in_content else Place.NAVIGATION), score)
            for (target, link), score in zip(news, scores, strict=True)
        ]

    async def _glean(self) -> None:
        """When time is up, keep the pages that arrived behind a slow one."""
        if self._visitor.context.time_left:
            return
        for visit in self._frontier.queue:
            outcome = self._ahead.take(visit) if self._ahead.is_done(visit) else None
            if isinstance(outcome, Seen) and self._harvest.room and not visit.again:
                await self._consider(outcome, self._scope.target(outcome.document.url))
