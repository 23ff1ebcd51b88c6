"""One round of searches, side by side, through our own search. The attachments are searched too."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC
from itertools import chain
from urllib.parse import quote

from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import LagottoError
from lagotto.markdown import without_links
from lagotto.operations.research.citations import without_footnotes
from lagotto.operations.research.state import ResearchState, SourcePassages, StepRecord
from lagotto.operations.research.types import Attachment, ReportSource, ResearchSpec
from lagotto.operations.search import RankedPage, SearchOutcome, SearchSpec
from lagotto.ranking import Candidate, Ranker
from lagotto.types import Notice

Search = Callable[[SearchSpec, RequestContext], Awaitable[SearchOutcome]]

_RESULTS = 6
_PASSAGES = 3
_ATTACHMENT_PASSAGES = 5
_MAX_TITLE_CHARS = 200


async def gather(search: Search, ranker: Ranker, state: ResearchState, context: RequestContext) -> StepRecord:
    spec, queries = state.spec, state.records[-1].queries
    readings = [_read_attachments(ranker, spec.attachments, query, context) for query in queries]
    searches = [_search(search, spec, query, context) for query in queries]
    attached, searched = await asyncio.gather(asyncio.gather(*readings), asyncio.gather(*searches))
    findings = list(chain.from_iterable(attached))
    failures = []
    for found in searched:
        if isinstance(found, Notice):
            failures.append(found)
        else:
            findings += found
    answered = len(queries) - len(failures)
    return StepRecord("write", searched=queries, answered=answered, findings=findings, notices=failures)


async def _search(
    search: Search, spec: ResearchSpec, query: str, context: RequestContext
) -> list[SourcePassages] | Notice:
    """What one search read, or why it failed."""
    search_spec = SearchSpec(
        query=query,
        depth="advanced",
        max_results=_RESULTS,
        passages=_PASSAGES,
        content="text",  # tells a page that was read from one known only by its snippet
        dates=True,
        preferred_domains=urls.domains_in(spec.preferred_domains),
        excluded_domains=urls.domains_in(spec.excluded_domains),
    )
    context = replace(context, began=time.monotonic())  # a search times itself from its context's beginning
    try:
        async with asyncio.timeout(context.time_left):
            outcome = await search(search_spec, context)
            if outcome.pages and not any(page.content for page in outcome.pages):
                # A busy server reads pages late, and a job has more time than a search.
                search_spec = replace(search_spec, fetch_timeout=max(1, context.time_left / 2))
                outcome = await search(search_spec, context)
    except LagottoError as error:
        return Notice("sources", f"A search failed: {error}")
    except TimeoutError:
        return Notice("timeout", "A search failed: it ran out of time")
    read = [page for page in outcome.pages if page.content]
    findings = []
    for place, page in enumerate(read):
        findings.append(_finding(_source(page), map(without_links, page.passages), place))
    return findings


async def _read_attachments(
    ranker: Ranker, attachments: list[Attachment], query: str, context: RequestContext
) -> list[SourcePassages]:
    if not attachments:
        return []
    candidates = [Candidate(attachment.name, attachment.text) for attachment in attachments]
    ranking = await ranker.rank(
        query, candidates, passages=_ATTACHMENT_PASSAGES, effort="full", context=context
    )
    findings = []
    for page in ranking.pages:
        name = attachments[page.index].name
        findings.append(_finding(ReportSource(f"file:{quote(name)}", name), page.passages, place=0))
    return findings


def _finding(source: ReportSource, passages: Iterable[str], place: int) -> SourcePassages:
    texts = [text for text in map(without_footnotes, passages) if text]
    return SourcePassages(source, texts, place)


def _source(page: RankedPage) -> ReportSource:
    year = str(page.published.astimezone(UTC).year) if page.published else None
    title = " ".join(page.title.split()) or page.url
    return ReportSource(page.url, title[:_MAX_TITLE_CHARS], page.favicon, year)
