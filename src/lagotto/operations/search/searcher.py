"""One search, from its spec to the ranked and cached outcome."""

import asyncio
import time
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import SearchFailed
from lagotto.operations.answer import Answerer, Evidence
from lagotto.operations.caching import CacheEntry, Freshness, TypedCache
from lagotto.operations.pages import Pages
from lagotto.operations.search.candidates import SearchCandidate
from lagotto.operations.search.depths import DEPTHS
from lagotto.operations.search.filter import ResultFilter
from lagotto.operations.search.gathering import gather
from lagotto.operations.search.hits import DEGRADED_SECONDS, HitFinder, HitLists, base_query
from lagotto.operations.search.types import RankedPage, SearchOutcome, SearchSpec
from lagotto.operations.usage import OperationUsage
from lagotto.ranking import Candidate, Ranker
from lagotto.runtime.scheduling import SingleFlight
from lagotto.runtime.tasks import cancel_all
from lagotto.settings import Settings
from lagotto.sources import FallbackSource
from lagotto.types import Cache, Image, Notice
from lagotto.web.access import Web

SEARCH_TIMEOUT = 55  # clients usually wait 60 s
_RANKING_SECONDS = 3
_IMAGE_SECONDS = 4
_UNSHOWN_RESULTS = 5  # behind an answer or images that are asked for alone
_PRIVATE_SECONDS = 300
_LONGEST_SECONDS = 86_400
_MAX_IMAGES = 5
_MAX_PAGE_IMAGES = 10


class _ScoredCandidate(NamedTuple):
    candidate: SearchCandidate
    score: float
    passages: list[str]


class _StoredSearch(Struct, array_like=True):
    outcome: SearchOutcome
    began: float  # on the wall clock
    late_urls: list[str]  # of the results that show a snippet because their pages were late


class _Cacheable(NamedTuple):
    search: _StoredSearch
    seconds: float  # for which it holds
    private: bool  # it shows a page that must not be kept for other callers


class Searcher:
    """The search operation."""

    def __init__(
        self,
        settings: Settings,
        source: FallbackSource,
        pages: Pages,
        ranker: Ranker,
        answerer: Answerer,
        web: Web,
        cache: Cache,
    ) -> None:
        self._lists = HitLists(source, cache, settings)
        self._pages = pages
        self._ranker = ranker
        self._answerer = answerer
        self._policy = web.policy
        self._cache = TypedCache[_StoredSearch](cache, "ranked", _StoredSearch, settings)
        self._flights = SingleFlight[SearchOutcome]()

    async def search(self, spec: SearchSpec, context: RequestContext) -> SearchOutcome:
        """Raises SearchFailed when no source answers. Callers may share the outcome, so none changes it."""
        context = context.answering_by(SEARCH_TIMEOUT)
        if spec.max_results:
            return await self._cached_or_new(spec, context)
        if not (spec.answer or spec.images):
            return SearchOutcome(OperationUsage("search", spec.depth))
        outcome = await self._cached_or_new(replace(spec, max_results=_UNSHOWN_RESULTS), context)
        return replace(outcome, pages=[])

    async def _cached_or_new(self, spec: SearchSpec, context: RequestContext) -> SearchOutcome:
        asked = replace(spec, freshness=Freshness())
        shared_key = self._cache.key(asked)
        own_key = self._cache.key(asked, context.owner)
        # An outcome does not know the age of its pages, so a caller who minds that gets a new one.
        reusable = spec.freshness.max_age is None and not spec.freshness.cached_only
        if reusable:
            for key in (shared_key, own_key):
                entry = await self._cache.get(key)
                if entry and entry.is_fresh and not await self._late_page_has_arrived(entry.value, spec):
                    return entry.value.outcome

        async def search_and_cache() -> SearchOutcome:
            search, seconds, private = await self._search(spec, context)
            if reusable and private:
                await self._cache.put(own_key, CacheEntry.lasting(search, min(seconds, _PRIVATE_SECONDS)))
            elif reusable:
                await self._cache.put(shared_key, CacheEntry.lasting(search, seconds))
            return search.outcome

        return await self._flights.run((shared_key, spec.freshness), search_and_cache)

    async def _late_page_has_arrived(self, search: _StoredSearch, spec: SearchSpec) -> bool:
        """A page that was there from the start was too slow to read, and would be so again."""
        for url in search.late_urls:
            if await self._pages.arrived_since(url, search.began, spec.freshness):
                return True
        return False

    async def _search(self, spec: SearchSpec, context: RequestContext) -> _Cacheable:
        began = time.time()
        wanted = ResultFilter(spec, self._policy)
        gathering = context.reserving(_RANKING_SECONDS)
        finder = HitFinder(self._lists, spec, wanted, gathering)
        image_search = asyncio.create_task(self._search_images(spec, wanted, context))
        try:
            candidates, filter_notices = await gather(self._pages, spec, wanted, finder, gathering)
            best, ranking_notices = await self._rank(spec, wanted, candidates, context)
            images, image_notices = await image_search
        finally:
            cancel_all([image_search])

        outcome = SearchOutcome(OperationUsage("search", spec.depth, len(best)))
        outcome.notices = [*finder.notices, *filter_notices, *ranking_notices]
        for scored in best:
            outcome.pages.append(_ranked_page(scored, spec))
            outcome.notices += scored.candidate.notices
            images += scored.candidate.images[:2]
        outcome.notices += image_notices
        if spec.images:
            outcome.images = _distinct(images)[:_MAX_IMAGES]
        degraded = bool(outcome.notices)
        if spec.answer:
            evidence = [Evidence(page.title, page.passages) for page in outcome.pages]
            answer = await self._answerer.answer(wanted.question, evidence, spec.answer, context)
            outcome.answer = answer.text
            outcome.notices += answer.notices
            degraded |= answer.degraded

        seconds = min(finder.fresh_until - time.time(), DEGRADED_SECONDS if degraded else _LONGEST_SECONDS)
        if outcome.notices and not outcome.pages:
            seconds = 0
        private = any(scored.candidate.page and scored.candidate.page.private for scored in best)
        late_urls = [scored.candidate.hit.url for scored in best if scored.candidate.late]
        return _Cacheable(_StoredSearch(outcome, began, late_urls), seconds, private)

    async def _rank(
        self,
        spec: SearchSpec,
        wanted: ResultFilter,
        candidates: list[SearchCandidate],
        context: RequestContext,
    ) -> tuple[list[_ScoredCandidate], list[Notice]]:
        if not candidates:
            return [], []
        texts = []
        for each in candidates:
            # A caller who gets the whole page must find each passage in it.
            text = each.document.content if spec.content else each.words
            texts.append(Candidate(each.title, text, each.position, each.hit.snippet, each.document.language))
        effort = DEPTHS[spec.depth].effort
        ranking = await self._ranker.rank(
            wanted.question, texts, passages=spec.passages, effort=effort, context=context
        )
        scored = []
        for ranked in ranking.pages:
            candidate = candidates[ranked.index]
            scored.append(_ScoredCandidate(candidate, wanted.weigh(candidate, ranked.score), ranked.passages))
        scored.sort(key=lambda each: -each.score)
        return scored[: spec.max_results], ranking.warnings

    async def _search_images(
        self, spec: SearchSpec, wanted: ResultFilter, context: RequestContext
    ) -> tuple[list[Image], list[Notice]]:
        if not spec.images:
            return [], []
        query = replace(base_query(spec, wanted), category="images", time_range=None)
        try:
            entry = await self._lists.get(query, spec.freshness, context.within(_IMAGE_SECONDS))
        except SearchFailed as failure:
            message = f"Images come from the result pages alone, because the image search failed: {failure}"
            return [], [Notice("sources", message)]
        images = []
        for hit in entry.value.hits:
            if not hit.image or self._policy.blocks(hit.image):
                continue
            if wanted.allows(hit.url):
                images.append(Image(hit.image, hit.title))
        return images, []


def _ranked_page(scored: _ScoredCandidate, spec: SearchSpec) -> RankedPage:
    candidate = scored.candidate
    hit, document = candidate.hit, candidate.document
    return RankedPage(
        url=hit.url,
        title=candidate.title,
        score=scored.score,
        passages=scored.passages or [hit.snippet],
        content=document.content if candidate.page and spec.content else None,
        published=candidate.published,
        favicon=document.favicon or f"{urls.split(hit.url).origin}/favicon.ico",
        images=_distinct(candidate.images)[:_MAX_PAGE_IMAGES],
    )


def _distinct(images: list[Image]) -> list[Image]:
    by_url: dict[str, Image] = {}
    for image in images:
        by_url.setdefault(image.url, image)
    return list(by_url.values())
