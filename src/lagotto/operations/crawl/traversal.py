"""One walk over a site. Pages are fetched ahead but accepted in the frontier's order, so a walk repeats."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Sequence

from lagotto import urls
from lagotto.errors import PageError
from lagotto.operations.crawl.discovery import MAX_ENTRIES, Discovery, is_sitemap
from lagotto.operations.crawl.duplicates import DuplicateFilter
from lagotto.operations.crawl.frontier import CandidateLink, Frontier, LinkOrigin, Visit
from lagotto.operations.crawl.prefetcher import MAX_AHEAD, Prefetcher
from lagotto.operations.crawl.progress import CrawlProgress
from lagotto.operations.crawl.scope import Scope, Target
from lagotto.operations.crawl.topic_classifier import TopicClassifier
from lagotto.operations.crawl.types import CrawlEvent, CrawlSpec
from lagotto.operations.crawl.visitor import VisitedPage, Visitor
from lagotto.operations.results import ExtractedPage, PageFailure
from lagotto.runtime.tasks import cancel_all
from lagotto.types import Link


class Traversal:
    """Takes pages from a frontier, decides which are returned, and offers their links to the frontier."""

    def __init__(
        self, spec: CrawlSpec, start: VisitedPage, scope: Scope, visitor: Visitor, progress: CrawlProgress
    ) -> None:
        self._spec = spec
        self._start = start
        self._scope = scope
        self._visitor = visitor
        self._progress = progress
        self._duplicates = DuplicateFilter(start.document.url)
        self._classifier = TopicClassifier()
        self._frontier = Frontier(capacity=progress.max_visits)
        self._prefetcher = Prefetcher(visitor.visit, self._upcoming, visitor.concurrency)
        self._events: deque[CrawlEvent] = deque()
        self._discovery: asyncio.Task[list[Link]] | None = None
        # The start page's other links, which compete with the site's listings for the breadth that is left.
        self._deferred: list[CandidateLink] | None = None
        self._breadth_left = 0

    async def run(self) -> AsyncGenerator[CrawlEvent]:
        try:
            await self._begin()
            going_on = True
            while going_on:
                going_on = await self._step()
                while self._events:
                    yield self._events.popleft()
        finally:
            self._prefetcher.close()
            if self._discovery:
                cancel_all([self._discovery])

    async def _begin(self) -> None:
        """Queue the start page's links that no listed page can outrank, which need not wait for listings."""
        start = self._start.document
        self._frontier.mark_visited(urls.identity(start.url), 0)
        self._consider(self._start, self._scope.target(start.url))
        links = [] if is_sitemap(start) else await self._candidates(start.links, 1)
        first = [link for link in links if self._outranks_listings(link)]
        self._deferred = [link for link in links if not self._outranks_listings(link)]
        self._breadth_left = self._frontier.offer(first, 1, self._spec.max_breadth)
        if self._needs_listings and len(self._frontier.queue) < self._progress.pages_wanted:
            self._discovery = asyncio.create_task(self._discover())

    async def _step(self) -> bool:
        """Make one step of the walk. False once it has ended."""
        queue = self._frontier.queue
        if self._progress.is_over:
            self._keep_prefetched()
            return False
        if self._events:  # they go out before anything is waited for
            return True
        first_links_are_done = not queue or queue[0].depth > 1
        if self._deferred is not None and first_links_are_done:
            deferred, self._deferred = self._deferred, None
            await self._offer_listings(deferred)
        elif not queue:
            return False
        elif await self._prefetcher.wait(queue[0], self._visitor.context):
            await self._process(self._frontier.pop())
        return True

    @property
    def _listings_share_breadth(self) -> bool:
        """To a crawl, a site's listings are more links of its start page. A map takes them all."""
        return self._spec.content and not is_sitemap(self._start.document)

    @property
    def _needs_listings(self) -> bool:
        return self._breadth_left > 0 or not self._listings_share_breadth

    def _outranks_listings(self, link: CandidateLink) -> bool:
        target = link.target
        return not (self._visitor.scorer or target.external or target.hub or target.distance)

    async def _offer_listings(self, deferred: list[CandidateLink]) -> None:
        entries = []
        if self._needs_listings:
            listed = await (self._discovery or self._discover())
            entries = await self._candidates(listed, 1, LinkOrigin.LISTING)
        if self._listings_share_breadth:
            self._frontier.offer(deferred + entries, 1, self._breadth_left)
        else:
            self._frontier.offer(entries, 1, len(entries))
            self._frontier.offer(deferred, 1, self._breadth_left)

    async def _discover(self) -> list[Link]:
        # Instructions may want any entry. Without them the first ones do.
        enough = MAX_ENTRIES if self._visitor.scorer else self._progress.max_visits
        discovery = Discovery(self._visitor, self._scope, enough)
        entries = await discovery.run(self._start.document)
        self._progress.warn(*discovery.notices)
        return entries

    def _upcoming(self) -> Sequence[Visit]:
        """No more than are still wanted, unless the walk so far says that many will give nothing."""
        return self._frontier.queue[: min(MAX_AHEAD, self._progress.pages_wanted + self._progress.misses)]

    async def _process(self, visit: Visit) -> None:
        frontier = self._frontier
        page = self._prefetcher.take(visit)
        if isinstance(page, PageError):
            if not visit.again:
                self._fail(visit, page)
            return
        target = self._scope.target(page.document.url)  # a redirect may have led anywhere
        if target and target.external and not visit.link.target.external:
            self._progress.count_miss()
            frontier.offer([visit.link._replace(target=target)], visit.depth, 1)  # other sites come last
            return
        if not visit.again and not self._consider(page, target):
            frontier.replace(visit)
            return
        if not target or target.external:
            return
        frontier.mark_visited(target.key, visit.depth)
        if visit.depth < self._spec.max_depth and not self._progress.is_over:
            links = await self._candidates(page.document.links, visit.depth + 1)
            frontier.offer(links, visit.depth + 1, self._spec.max_breadth)

    def _fail(self, visit: Visit, error: PageError) -> None:
        target = visit.link.target
        self._progress.count_failure(target, error)
        self._events.append(PageFailure.of(urls.without_credentials(target.url), error))
        self._frontier.mark_dead(visit)
        self._frontier.replace(visit)

    def _consider(self, page: VisitedPage, target: Target | None) -> bool:
        """Accept the page if it is wanted. Returns whether its links may lead to anything new."""
        document, progress = page.document, self._progress
        if not target or is_sitemap(document) or (not target.hub and self._duplicates.is_copy(document)):
            progress.count_miss()
            return False
        if target.hub:
            progress.count_miss()
        elif page.features and not self._classifier.is_on_topic(document, page.features):
            progress.count_miss(off_topic=True)
        elif self._duplicates.is_variant(document):
            progress.count_miss()
        else:
            progress.count_page()
            self._events.append(
                ExtractedPage(urls.without_credentials(document.url), document, page.passages)
            )
        progress.warn(*page.notices)
        return True

    async def _candidates(
        self, links: Sequence[Link], depth: int, origin: LinkOrigin | None = None
    ) -> list[CandidateLink]:
        """The links that would tell the frontier something."""
        frontier, scorer = self._frontier, self._visitor.scorer
        useful = []
        for target, link in await self._scope.targets(links):
            if target.hub and depth >= self._spec.max_depth:  # its own links would be too deep
                continue
            # With a topic, another link to a page that waits may say better what it is about.
            if frontier.is_new(target, depth) or (scorer and frontier.is_waiting(target)):
                useful.append((target, link))
        scores = [0.0] * len(useful)
        if scorer:
            scores = await scorer.score_links([link for _, link in useful])
        candidates = []
        for (target, link), score in zip(useful, scores, strict=True):
            on_page = LinkOrigin.CONTENT if link.in_content else LinkOrigin.NAVIGATION
            candidates.append(CandidateLink(target, origin or on_page, score))
        return candidates

    def _keep_prefetched(self) -> None:
        """When time is up, keep the pages that arrived behind a slow one."""
        if self._visitor.context.time_left:
            return
        for visit in self._frontier.queue:
            if visit.again or not self._prefetcher.is_done(visit):
                continue
            page = self._prefetcher.take(visit)
            if isinstance(page, VisitedPage) and self._progress.pages_wanted:
                self._consider(page, self._scope.target(page.document.url))
