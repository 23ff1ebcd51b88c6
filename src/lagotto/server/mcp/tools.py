"""The tools, and how their results read as text."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import Field

from lagotto.engine import Engine
from lagotto.errors import PageError
from lagotto.schema.base import FailedResult
from lagotto.schema.crawl import CrawlRequest, CrawlResult, MapRequest
from lagotto.schema.extract import ExtractRequest
from lagotto.schema.search import SearchRequest
from lagotto.server.mcp import budget
from lagotto.server.mcp.research import RESEARCH
from lagotto.server.mcp.tool import Progress, Tool

_NOTES_BYTES = 3000
_CUT_NOTE_BYTES = 130
_LEAST_PAGE_BYTES = 600


class PagedExtractRequest(ExtractRequest):
    offset: int = Field(
        0, ge=0, description="The character to start from, to go on with a page that was cut."
    )


class _Section(NamedTuple):
    heading: str
    text: str
    offset: int | None = 0  # None for passages, which cannot be read on by offset


async def _search(engine: Engine, request: SearchRequest, _: Progress) -> str:
    response = await engine.search(request)
    sections = []
    for result in response["results"]:
        date = f"\nPublished: {day}" if (day := result.get("published_date")) else ""
        heading = f"{_heading(result['title'], result['url'])}{date}\nScore: {result['score']:.2f}"
        whole = result["raw_content"]
        sections.append(_Section(heading, whole) if whole else _Section(heading, result["content"], None))
    opening = [f"Answer: {response['answer']}"] if response["answer"] else []
    if not (opening or sections):
        opening = ["No results."]
    images = [i if isinstance(i, str) else f"{i['url']} ({i['description']})" for i in response["images"]]
    notes = [*(f"Image: {image}" for image in images), *_notes(response.get("warnings", []))]
    return _compose(opening, sections, notes)


async def _extract(engine: Engine, request: PagedExtractRequest, _: Progress) -> str:
    offset = None if request.query else request.offset
    held = [await engine.extractor.held(request, url) for url in request.urls] if offset else []
    results = [result for result in held if result]
    notes = []
    if len(results) < len(request.urls):
        response = await engine.extract(request)
        results = response["results"]
        notes = _notes(response.get("warnings", []), response["failed_results"])
    if not results:
        raise PageError(_compose([], [], notes))
    sections = []
    for result in results:
        text = result["raw_content"]
        if offset is not None and budget.size(text) > budget.REPLY_BYTES // (2 * len(results)):
            await engine.extractor.hold(request, result)
        heading = _heading(result["title"], result.get("final_url", result["url"]))
        sections.append(_Section(heading, text, offset))
        notes += (f"Image: {image}" for image in result["images"])
    return _compose([], sections, notes)


async def _crawl(engine: Engine, request: CrawlRequest, progress: Progress) -> str:
    count = itertools.count(1)

    async def on_page(result: CrawlResult) -> None:
        await progress(next(count), request.limit, result["url"])

    response = await engine.crawl(request, on_page)
    offset = None if request.instructions else 0
    sections = [
        _Section(_heading(r["title"], r["url"]), r["raw_content"], offset) for r in response["results"]
    ]
    notes = _notes(response.get("warnings", []), response.get("failed_results", []))
    return _compose([f"{len(sections)} pages."], sections, notes)


async def _map(engine: Engine, request: MapRequest, progress: Progress) -> str:
    count = itertools.count(1)
    response = await engine.map(request, lambda url: progress(next(count), request.limit, url))
    found = response["results"]
    notes = _notes(response.get("warnings", []), response.get("failed_results", []))
    return _compose([f"{len(found)} pages.", _listing(found, budget.REPLY_BYTES - _NOTES_BYTES)], [], notes)


def _heading(title: str, url: str) -> str:
    return f"Title: {' '.join(title.split())[:200]}\nURL: {url}"


def _notes(warnings: Iterable[str], failures: Iterable[FailedResult] = ()) -> list[str]:
    failed = (f"Failed: {failure['url'][:200]}: {failure['error']}" for failure in failures)
    return [*(f"Note: {warning[:500]}" for warning in warnings), *failed]


def _listing(lines: Sequence[str], room: int) -> str:
    kept = budget.first_lines(lines, room)
    rest = [f"[{len(lines) - len(kept)} more do not fit in one reply.]"] if len(kept) < len(lines) else []
    return "\n".join(kept + rest)


def _compose(opening: list[str], sections: list[_Section], notes: list[str]) -> str:
    closing = [_listing(notes, _NOTES_BYTES)] if notes else []
    room = budget.REPLY_BYTES - sum(map(budget.size, opening + closing))
    needs = itertools.accumulate(
        budget.size(s.heading) + _CUT_NOTE_BYTES + _LEAST_PAGE_BYTES for s in sections
    )
    if len(sections) > (most := sum(need < room * 0.7 for need in needs)):
        others = [section.heading.rpartition("URL: ")[2] for section in sections[most:]]
        closing.insert(0, f"More pages, to read with the extract tool:\n{_listing(others, room // 4)}")
        sections, room = sections[:most], room - budget.size(closing[0])
    room -= sum(budget.size(section.heading) + _CUT_NOTE_BYTES for section in sections)
    share = budget.fair_share([section.text[section.offset :] for section in sections], room)
    return "\n\n".join([*opening, *(_show(section, share) for section in sections), *closing])


def _show(section: _Section, room: int) -> str:
    start, total = section.offset or 0, len(section.text)
    part = budget.head(section.text[start:], room)
    end = start + len(part)
    if end < total and section.offset is not None:
        advice = f"To go on, extract this URL with offset={end} and the same options."
        part += f"\n[Cut at {end} of {total} characters. {advice}]"
    elif end < total:
        part += " [...]"
    elif start:
        part += f"\n[The page ends here, at {total} characters.]"
    return f"{section.heading}\n\n{part}"


_SITE_FIELDS = (
    "url",
    "instructions",
    "limit",
    "max_depth",
    "select_paths",
    "exclude_paths",
    "allow_external",
)
_SITE_DEFAULTS = {"max_breadth": 500, "allow_external": False, "timeout": 55}  # many clients wait 60 s

TOOLS = [
    Tool(
        "search",
        "Search the web. Returns the best passages of each page, with its URL and a 0-1 relevance score.",
        SearchRequest,
        (
            *("query", "max_results", "search_depth", "topic", "time_range", "start_date", "end_date"),
            *("include_domains", "exclude_domains", "country", "include_raw_content"),
        ),
        _search,
        {"max_results": 5},
    ),
    Tool(
        "extract",
        "Read web pages, PDFs and Office files as Markdown. A long page is cut, and says how to go on.",
        PagedExtractRequest,
        ("urls", "query", "offset", "extract_depth", "format"),
        _extract,
    ),
    Tool(
        "crawl",
        "Read many pages of one site, following links from a start URL.",
        CrawlRequest,
        _SITE_FIELDS,
        _crawl,
        _SITE_DEFAULTS | {"limit": 20},
    ),
    Tool(
        "map",
        "List the URLs of a site without their content, to choose pages to extract.",
        MapRequest,
        _SITE_FIELDS,
        _map,
        _SITE_DEFAULTS | {"limit": 100},
    ),
    RESEARCH,
]
