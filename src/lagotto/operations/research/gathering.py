"""One round of searches, side by side, through our own /search. The files are searched too."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import UTC
from urllib.parse import quote

from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import LagottoError
from lagotto.markdown import without_links
from lagotto.operations.research.citations import without_footnotes
from lagotto.operations.research.state import (
    ReportSource,
    ResearchSpec,
    ResearchState,
    SourcePassages,
    StepRecord,
)
from lagotto.operations.search import RankedPage, SearchOutcome, SearchSpec
from lagotto.ranking import Candidate, Ranker

Search = Callable[[SearchSpec, RequestContext], Awaitable[SearchOutcome]]

_RESULTS = 6
_PASSAGES = 3
_FILE_PASSAGES = 5
_SEARCH_CREDITS = 2


async def gather(search: Search, ranker: Ranker, state: ResearchState, context: RequestContext) -> StepRecord:
    spec, queries = state.spec, state.records[-1].queries
    reading = [_read_files(ranker, spec, query, context) for query in queries if spec.files]
    parts = await asyncio.gather(*reading, *(_search(search, spec, query, context) for query in queries))
    return StepRecord(
        "write",
        searched=queries,
        findings=[finding for part in parts for finding in part.findings],
        warnings=[warning for part in parts for warning in part.warnings],
        credits=sum(part.credits for part in parts),
    )


async def _search(search: Search, spec: ResearchSpec, query: str, context: RequestContext) -> StepRecord:
    # A search times itself from its context's beginning.
    context = replace(context, began=time.monotonic())
    search_spec = SearchSpec(
        query=query,
        depth="advanced",
        max_results=_RESULTS,
        passages=_PASSAGES,
        content="text",  # tells a page that was read from one known only by its snippet
        dates=True,
        preferred_domains=urls.domains_in(spec.include_domains),
        excluded_domains=urls.domains_in(spec.exclude_domains),
    )
    try:
        async with asyncio.timeout(context.time_left):
            outcome = await search(search_spec, context)
            if outcome.pages and not any(page.content for page in outcome.pages):
                # A busy server reads pages late, and a job has more time than a search.
                outcome = await search(
                    replace(search_spec, fetch_timeout=max(1, context.time_left / 2)), context
                )
    except (LagottoError, TimeoutError) as error:
        return StepRecord("write", warnings=[f"A search failed: {str(error) or 'it ran out of time'}"])
    read = [page for page in outcome.pages if page.content]
    findings = []
    for place, page in enumerate(read):
        findings.append(_finding(_source(page), [without_links(text) for text in page.passages], place))
    return StepRecord("write", findings=findings, credits=_SEARCH_CREDITS)


async def _read_files(ranker: Ranker, spec: ResearchSpec, query: str, context: RequestContext) -> StepRecord:
    candidates = [Candidate(file.name, file.text) for file in spec.files]
    ranking = await ranker.rank(query, candidates, passages=_FILE_PASSAGES, effort="full", context=context)
    findings = []
    for page in ranking.pages:
        name = spec.files[page.index].name
        findings.append(_finding(ReportSource(f"file:{quote(name)}", name), page.passages, place=0))
    return StepRecord("write", findings=findings)


def _finding(source: ReportSource, passages: list[str], place: int) -> SourcePassages:
    return SourcePassages(
        source, [text for passage in passages if (text := without_footnotes(passage))], place
    )


def _source(page: RankedPage) -> ReportSource:
    year = str(page.published.astimezone(UTC).year) if page.published else None
    title = " ".join(page.title.split())[:200] or page.url[:200]
    return ReportSource(page.url, title, page.favicon, year)
