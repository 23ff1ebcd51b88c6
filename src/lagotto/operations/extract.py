"""/extract: the named pages, whole or as the passages that bear on a query."""

import asyncio
import math

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import BadRequest, BadUrl, PageError
from lagotto.operations.caching import CacheEntry, Freshness, TypedCache
from lagotto.operations.pages import Page, PageOptions, Pages
from lagotto.operations.replies import current_call, deadline_for, envelope, join_passages
from lagotto.ranking import Candidate, Ranker
from lagotto.schema.base import FailedResult
from lagotto.schema.extract import ExtractRequest, ExtractResponse, ExtractResult
from lagotto.types import Cache, Document, ReadOptions

_TIMEOUTS = {"basic": 10, "advanced": 30}
_CREDITS_FOR_FIVE = {"basic": 1, "advanced": 2}
_RANKING_SHARE = 0.15  # of the time, kept back from fetching when there is a query
_HOLD_SECONDS = 300


class Extractor:
    def __init__(self, pages: Pages, ranker: Ranker, cache: Cache, scope: object) -> None:
        self._pages = pages
        self._ranker = ranker
        self._held = TypedCache[ExtractResult](cache, "held", ExtractResult, scope)

    async def extract(self, request: ExtractRequest) -> ExtractResponse:
        context = deadline_for(request.timeout or _TIMEOUTS[request.extract_depth])
        pages_by = context.reserving(_RANKING_SHARE * context.time_left) if request.query else context
        read = ReadOptions(request.extract_depth, request.format, images=request.include_images, date=False)
        options = PageOptions(read, freshness=Freshness.of(request))
        asked = list(dict.fromkeys(request.urls))
        outcomes = await asyncio.gather(*(self._get(url, options, pages_by) for url in asked))

        pages = {url: page for url, page in zip(asked, outcomes, strict=True) if isinstance(page, Page)}
        failed: list[FailedResult] = [
            {"url": url[: urls.MAX_URL_LENGTH], "error": str(error)}
            for url, error in zip(asked, outcomes, strict=True)
            if isinstance(error, PageError)
        ]
        if all(isinstance(outcome, BadUrl) for outcome in outcomes):
            raise BadRequest(f"urls: none can be read: {failed[0]['error']}", failed_results=failed)

        results = [_result(url, page.document, request) for url, page in pages.items()]
        warnings = [warning for page in pages.values() for warning in page.warnings]
        if request.query and results:
            documents = [page.document for page in pages.values()]
            candidates = [Candidate(d.title, d.content, language=d.language) for d in documents]
            ranking = await self._ranker.rank(
                request.query,
                candidates,
                passages=request.chunks_per_source,
                effort="full",
                context=context,
            )
            for ranked in ranking.pages:
                results[ranked.index]["raw_content"] = join_passages(ranked.passages)
            warnings += map(str, ranking.warnings)
        credits = math.ceil(len(results) / 5) * _CREDITS_FOR_FIVE[request.extract_depth]
        return {
            "results": results,
            "failed_results": failed,
            **envelope(request, credits=credits, depth=request.extract_depth, warnings=warnings),
        }

    async def hold(self, request: ExtractRequest, result: ExtractResult) -> None:
        """Keep a result for a caller who reads it in parts, so that offsets fit even if the page changes."""
        if not urls.split(urls.repair(result["url"])).credentials:
            for url in {result["url"], result.get("final_url", result["url"])}:
                await self._held.put(self._hold_key(request, url), CacheEntry.lasting(result, _HOLD_SECONDS))

    async def held(self, request: ExtractRequest, url: str) -> ExtractResult | None:
        entry = await self._held.get(self._hold_key(request, url))
        return entry.value if entry else None

    def _hold_key(self, request: ExtractRequest, url: str) -> str:
        return self._held.key(current_call.get().owner, url, request.extract_depth, request.format)

    async def _get(self, url: str, options: PageOptions, context: RequestContext) -> Page | PageError:
        try:
            return await self._pages.get(urls.repair(url), options, context)
        except PageError as error:
            return error


def _result(url: str, document: Document, request: ExtractRequest) -> ExtractResult:
    result: ExtractResult = {
        "url": url,
        "title": document.title,
        "raw_content": document.content,
        "images": [image.url for image in document.images] if request.include_images else [],
    }
    if document.url != urls.without_fragment(urls.repair(url)):
        result["final_url"] = urls.without_credentials(document.url)
    if request.include_favicon:
        result["favicon"] = document.favicon
    return result
