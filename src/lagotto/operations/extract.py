"""Extract: the named pages, whole or as the passages that bear on a query."""

import asyncio

from msgspec import Struct
from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import PageError
from lagotto.operations.caching import Freshness
from lagotto.operations.pages import PageOptions, Pages
from lagotto.operations.results import ExtractedPage, PageFailure
from lagotto.operations.usage import OperationUsage
from lagotto.ranking import Candidate, Ranker
from lagotto.types import ExtractDepth, Format, Notice, ReadOptions

_RANKING_SHARE = 0.15  # of the time, kept back from fetching when there is a query


class ExtractSpec(Struct, frozen=True, kw_only=True):
    """Which pages to read, and what is wanted of them."""

    urls: list[str]  # as people write them
    depth: ExtractDepth = "basic"
    format: Format = "markdown"
    images: bool = False
    query: str | None = None  # asks for passages in place of whole pages
    passages: int = 3
    freshness: Freshness = Freshness()
    timeout: float = 30  # seconds until the caller gives up


class ExtractOutcome(Struct):
    """The pages and the failures, each in the order in which they were asked for."""

    usage: OperationUsage
    pages: list[ExtractedPage] = []
    failures: list[PageFailure] = []
    notices: list[Notice] = []


class Extractor:
    """The extract operation."""

    def __init__(self, pages: Pages, ranker: Ranker) -> None:
        self._pages = pages
        self._ranker = ranker

    async def extract(self, spec: ExtractSpec, context: RequestContext) -> ExtractOutcome:
        context = context.answering_by(spec.timeout)
        if not spec.query:
            return await self._read_all(spec, context)
        outcome = await self._read_all(spec, context.reserving(_RANKING_SHARE * context.time_left))
        if outcome.pages:
            await self._choose_passages(outcome, spec.query, spec.passages, context)
        return outcome

    async def _read_all(self, spec: ExtractSpec, context: RequestContext) -> ExtractOutcome:
        read = ReadOptions(spec.depth, spec.format, images=spec.images, date=False)
        options = PageOptions(read, freshness=spec.freshness)
        notices: list[Notice] = []

        async def read_one(url: str) -> ExtractedPage | PageFailure:
            try:
                address = urls.without_fragment(urls.repair(url))
                page = await self._pages.get(address, options, context)
            except PageError as error:
                return PageFailure.of(url, error)
            notices.extend(page.notices)
            return ExtractedPage(url, page.document, redirected=page.document.url != address)

        results = await asyncio.gather(*map(read_one, dict.fromkeys(spec.urls)))
        pages = [result for result in results if isinstance(result, ExtractedPage)]
        failures = [result for result in results if isinstance(result, PageFailure)]
        return ExtractOutcome(OperationUsage("extract", spec.depth, len(pages)), pages, failures, notices)

    async def _choose_passages(
        self, outcome: ExtractOutcome, query: str, count: int, context: RequestContext
    ) -> None:
        candidates = []
        for page in outcome.pages:
            document = page.document
            candidates.append(Candidate(document.title, document.content, language=document.language))
        ranking = await self._ranker.rank(query, candidates, passages=count, effort="full", context=context)
        for ranked in ranking.pages:
            outcome.pages[ranked.index] = replace(outcome.pages[ranked.index], passages=ranked.passages)
        outcome.notices += ranking.warnings
