"""One search, from the request to the ranked and cached response."""

import asyncio
import time
from typing import Any

import msgspec
from msgspec import Struct

from lagotto.context import RequestContext
from lagotto.errors import SearchFailed
from lagotto.operations.answer import Answerer
from lagotto.operations.caching import CacheEntry, Freshness, TypedCache
from lagotto.operations.pages import Pages
from lagotto.operations.replies import current_call, deadline_for, envelope
from lagotto.operations.search import results
from lagotto.operations.search.auto import chosen_parameters, with_auto_parameters
from lagotto.operations.search.criteria import Criteria
from lagotto.operations.search.depths import DEPTHS
from lagotto.operations.search.gathering import gather
from lagotto.operations.search.hits import DEGRADED_SECONDS, HitFinder, HitLists, base_query
from lagotto.operations.search.leads import Lead
from lagotto.ranking import Candidate, Ranker
from lagotto.runtime.scheduling import SingleFlight
from lagotto.runtime.tasks import cancel_all
from lagotto.schema.search import SearchRequest, SearchResponse
from lagotto.settings import Settings
from lagotto.sources import Chain
from lagotto.types import Cache, Image
from lagotto.web.access import Web

SEARCH_TIMEOUT = 55  # Tavily's clients wait 60 s
_RANKING_SECONDS = 3
_IMAGE_SECONDS = 4
_UNSHOWN_RESULTS = 5  # behind an answer or images that are asked for alone
_PRIVATE_SECONDS = 300
_NOT_IN_THE_KEY = {"include_usage", "max_age_hours", "cache_fallback"}


class _Findings(Struct):
    """A response without what is particular to one request."""

    results: list[Any] = []
    images: list[Any] = []
    answer: str | None = None
    warnings: list[str] = []


class Searcher:
    def __init__(
        self,
        settings: Settings,
        chain: Chain,
        pages: Pages,
        ranker: Ranker,
        answerer: Answerer,
        web: Web,
        cache: Cache,
    ) -> None:
        sources = (settings.sources, settings.searxng_url, settings.builtin_engines)
        model = (settings.answer_enabled, settings.answer_model, settings.answer_base_url)
        scope = (
            sources,
            web.scope,
            settings.rerank,
            settings.render,
            model,
            bool(settings.anthropic_api_key),
        )
        self._lists = HitLists(chain, cache, sources)
        self._pages = pages
        self._ranker = ranker
        self._answerer = answerer
        self._policy = web.policy
        self._cache = TypedCache[_Findings](cache, "ranked", _Findings, scope)
        self._flights = SingleFlight[_Findings]()

    async def search(self, request: SearchRequest) -> SearchResponse:
        request = with_auto_parameters(request)
        findings = await self._recall_or_find(request)
        shown = findings.results[: request.max_results]
        prefix = current_call.get().id[:6]
        depth = request.search_depth
        response: SearchResponse = {
            "query": request.query,
            "follow_up_questions": None,
            "answer": findings.answer,
            "images": list(findings.images),
            "results": [result | {"id": f"{prefix}-{rank:02}"} for rank, result in enumerate(shown)],
            **envelope(request, credits=DEPTHS[depth].credits, depth=depth, warnings=findings.warnings),  # type: ignore[typeddict-item]
        }
        if request.auto_parameters:
            response["auto_parameters"] = chosen_parameters(request)
        return response

    async def _recall_or_find(self, request: SearchRequest) -> _Findings:
        if not request.max_results:
            if not (request.include_answer or request.include_images):
                return _Findings()
            request = request.model_copy(update={"max_results": _UNSHOWN_RESULTS})
        freshness = Freshness.of(request)
        shape = request.model_dump(exclude=_NOT_IN_THE_KEY)
        shared_key = self._cache.key(shape)
        own_key = self._cache.key(shape, current_call.get().owner)
        # A response does not know the age of its pages, so a caller who minds that gets a new one.
        reusable = request.max_age_hours is None
        for key in (shared_key, own_key) if reusable else ():
            if (entry := await self._cache.get(key)) and freshness.accepts(entry):
                return entry.value

        async def find() -> _Findings:
            findings, seconds, private = await self._find(request, deadline_for(SEARCH_TIMEOUT))
            if reusable:
                key, seconds = (own_key, min(seconds, _PRIVATE_SECONDS)) if private else (shared_key, seconds)
                await self._cache.put(key, CacheEntry.lasting(findings, seconds))
            return findings

        return await self._flights.run((shared_key, freshness), find)

    async def _find(self, request: SearchRequest, context: RequestContext) -> tuple[_Findings, float, bool]:
        """The findings, the seconds for which they hold, and whether they show a private page."""
        criteria = Criteria(request, self._policy)
        gathered_by = context.reserving(_RANKING_SECONDS)
        finder = HitFinder(self._lists, request, criteria, gathered_by)
        image_search = asyncio.create_task(self._find_images(request, criteria, context))
        try:
            leads, doubts = await gather(self._pages, request, criteria, finder, gathered_by)
            findings, leads = await self._rank(request, criteria, leads, context)
            images, image_warnings = await image_search
        finally:
            cancel_all([image_search])
        if request.include_images:
            images += (image for lead in leads for image in results.page_images(lead)[:2])
            findings.images = results.images_of(images, request, results.MAX_IMAGES)
        findings.warnings = [*finder.warnings, *doubts, *findings.warnings, *image_warnings]
        degraded = bool(findings.warnings)
        if request.include_answer:
            depth = request.include_answer
            answer = await self._answerer.answer(criteria.question, findings.results, depth, context)
            findings.answer = answer.text
            findings.warnings += answer.warnings
            degraded |= answer.degraded
        seconds = min(finder.fresh_until - time.time(), DEGRADED_SECONDS if degraded else 86_400)
        if findings.warnings and not findings.results:
            seconds = 0
        return findings, seconds, any(lead.page and lead.page.private for lead in leads)

    async def _rank(
        self, request: SearchRequest, criteria: Criteria, leads: list[Lead], context: RequestContext
    ) -> tuple[_Findings, list[Lead]]:
        if not leads:
            return _Findings(), []
        candidates = [
            Candidate(
                lead.title,
                lead.text if request.include_raw_content else lead.words,  # passages are found in raw_content
                lead.position,
                lead.hit.snippet,
                lead.page.document.language if lead.page else None,
            )
            for lead in leads
        ]
        effort = DEPTHS[request.search_depth].effort
        ranking = await self._ranker.rank(
            criteria.question,
            candidates,
            passages=request.chunks_per_source,
            effort=effort,
            context=context,
        )
        weighed = [(criteria.weigh(leads[page.index], page.score), page) for page in ranking.pages]
        best = sorted(weighed, key=lambda pair: -pair[0])[: request.max_results]
        chosen = [leads[page.index] for _, page in best]
        findings = _Findings(
            [results.result_of(leads[page.index], score, page.passages, request) for score, page in best],
            warnings=[
                *map(str, ranking.warnings),
                *(text for lead in chosen for text in results.warnings_of(lead)),
            ],
        )
        return findings, chosen

    async def _find_images(
        self, request: SearchRequest, criteria: Criteria, context: RequestContext
    ) -> tuple[list[Image], list[str]]:
        if not request.include_images:
            return [], []
        query = msgspec.structs.replace(base_query(request, criteria), category="images", time_range=None)
        try:
            entry = await self._lists.get(query, Freshness.of(request), context.within(_IMAGE_SECONDS))
        except SearchFailed as failure:
            return [], [
                f"Images come from the result pages alone, because the image search failed: {failure}"
            ]
        hits = [hit for hit in entry.value.hits if criteria.allows(hit.url)]
        return [
            Image(hit.image, hit.title) for hit in hits if hit.image and not self._policy.blocks(hit.image)
        ], []
