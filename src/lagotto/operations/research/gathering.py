"""One round of searches, side by side, through our own /search. The files are searched too."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from urllib.parse import quote

from lagotto.context import RequestContext
from lagotto.errors import LagottoError
from lagotto.operations.answer import passages_of
from lagotto.operations.replies import Call, current_call
from lagotto.operations.research.citations import without_footnotes
from lagotto.operations.research.notes import Brief, Entry, Finding, Notes, Source
from lagotto.ranking import Candidate, Ranker
from lagotto.schema.search import SearchRequest, SearchResponse, SearchResult

Search = Callable[[SearchRequest], Awaitable[SearchResponse]]

_RESULTS = 6
_PASSAGES = 3
_FILE_PASSAGES = 5
_SEARCH_CREDITS = 2


async def gather(search: Search, ranker: Ranker, notes: Notes, context: RequestContext) -> Entry:
    brief, queries = notes.brief, notes.entries[-1].queries
    reading = [_read_files(ranker, brief, query, context) for query in queries if brief.files]
    parts = await asyncio.gather(*reading, *(_search(search, brief, query, context) for query in queries))
    return Entry(
        "write",
        searched=queries,
        findings=[finding for part in parts for finding in part.findings],
        warnings=[warning for part in parts for warning in part.warnings],
        credits=sum(part.credits for part in parts),
    )


async def _search(search: Search, brief: Brief, query: str, context: RequestContext) -> Entry:
    job = current_call.get()
    current_call.set(Call(job.owner, job.id))  # a search times itself from its call's beginning
    fields = {
        "query": query,
        "search_depth": "advanced",
        "max_results": _RESULTS,
        "chunks_per_source": _PASSAGES,
        "include_raw_content": "text",  # tells a page that was read from one known only by its snippet
        "include_favicon": True,
        "include_published_date": True,
        "include_domains": brief.include_domains,
        "include_domains_mode": "prefer",
        "exclude_domains": brief.exclude_domains,
    }
    try:
        async with asyncio.timeout(context.time_left):
            response = await search(SearchRequest.parse(fields))
            if response["results"] and not any(result["raw_content"] for result in response["results"]):
                # A busy server reads pages late, and a job has more time than a search.
                patient = {**fields, "fetch_timeout": max(1, context.time_left / 2)}
                response = await search(SearchRequest.parse(patient))
    except (LagottoError, TimeoutError) as error:
        return Entry("write", warnings=[f"A search failed: {str(error) or 'it ran out of time'}"])
    read = [result for result in response["results"] if result["raw_content"]]
    findings = [_finding(_source(result), passages_of(result), place) for place, result in enumerate(read)]
    return Entry("write", findings=findings, credits=_SEARCH_CREDITS)


async def _read_files(ranker: Ranker, brief: Brief, query: str, context: RequestContext) -> Entry:
    candidates = [Candidate(file.name, file.text) for file in brief.files]
    ranking = await ranker.rank(query, candidates, passages=_FILE_PASSAGES, effort="full", context=context)
    findings = []
    for page in ranking.pages:
        name = brief.files[page.index].name
        findings.append(_finding(Source(f"file:{quote(name)}", name), page.passages, place=0))
    return Entry("write", findings=findings)


def _finding(source: Source, passages: list[str], place: int) -> Finding:
    return Finding(source, [text for passage in passages if (text := without_footnotes(passage))], place)


def _source(result: SearchResult) -> Source:
    year = re.search(r"\b\d{4}\b", result.get("published_date") or "")
    title = " ".join(result["title"].split())[:200] or result["url"][:200]
    return Source(result["url"], title, result.get("favicon"), year[0] if year else None)
