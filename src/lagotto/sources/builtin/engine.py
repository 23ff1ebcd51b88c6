"""What every built-in engine does, and the one rule by which its replies are judged.

A reply is a list of hits, or carries the engine's own mark for no results. Anything else is a failure,
so that a block that nobody has seen yet can never pass for an empty answer.
"""

import asyncio
import re
from abc import ABC, abstractmethod
from datetime import datetime
from typing import TYPE_CHECKING, ClassVar

from lagotto.sources.base import SourceError
from lagotto.sources.builtin.session import BLOCKED_FIX, EngineSession, EngineSite
from lagotto.sources.circuit_breaker import CallRate, CircuitBreaker
from lagotto.sources.dates import read_date
from lagotto.sources.hits import distinct, distinct_images
from lagotto.sources.json_values import JsonObject, as_objects, parse_object
from lagotto.sources.query import Category, SearchQuery
from lagotto.types import Hit, RateLimiter

if TYPE_CHECKING:
    from turbohtml import Element, Node

_UNKNOWN_PAGE_FIX = (
    "The engine has changed or is blocking this address: upgrade Lagotto, and if that does not help,"
    " report the page that `lagotto doctor --save-pages FOLDER` saves."
)
# `!w`, `w!` and `\word` would send DuckDuckGo and Brave off to another site.
_BANG = re.compile(r"(?<!\S)(?:[!\\]\S*|\w+!)(?!\S)")


class SearchEngine(ABC):
    """One kind of search at one public site."""

    name: ClassVar[str]  # for errors, health, metrics and rate limits: no source or other engine may have it
    site: ClassVar[EngineSite]
    rate: ClassVar[CallRate]
    category: ClassVar[Category] = "web"
    last_page: ClassVar[int] = 1
    # One answers almost any query with something, so its hits alone never show that a search worked.
    is_encyclopedia: ClassVar[bool] = False

    def __init__(self, session: EngineSession, rate_limiter: RateLimiter) -> None:
        self.session = session
        self.breaker = CircuitBreaker(self.name, rate_limiter, self.rate)

    def can_serve(self, query: SearchQuery) -> bool:
        return query.page <= self.last_page

    async def search(self, query: SearchQuery) -> list[Hit]:
        """The organic hits, in the engine's order. An empty list is the engine's word that it has none."""
        body = await self.fetch(query)
        return await asyncio.to_thread(self.parse, body, query)

    @abstractmethod
    async def fetch(self, query: SearchQuery) -> bytes: ...

    @abstractmethod
    def parse(self, body: bytes, query: SearchQuery) -> list[Hit]:
        """Runs in a thread."""

    def _distinct(self, hits: list[Hit | None]) -> list[Hit]:
        return distinct_images(hits) if self.category == "images" else distinct(hits)


class HtmlEngine(SearchEngine):
    """An engine whose hits are rows of a page."""

    rows: ClassVar[str]  # a CSS selector for the organic hits
    no_results: ClassVar[str | None] = None  # one for the engine's own mark
    known_failures: ClassVar[dict[str, str]] = {}  # reasons by selector, to name what would fail in any case

    @abstractmethod
    def read_row(self, row: "Element") -> Hit | None: ...

    def parse(self, body: bytes, query: SearchQuery) -> list[Hit]:
        page = parse_html(body)
        if hits := self._distinct([self.read_row(row) for row in page.select(self.rows)]):
            return hits
        for selector, reason in self.known_failures.items():
            if page.select_one(selector) is not None:
                raise SourceError(reason, BLOCKED_FIX, blame="engine", page=body)
        if self.no_results and page.select_one(self.no_results) is not None:
            return []
        raise unknown_page(body)


class JsonEngine(SearchEngine):
    """An engine whose hits are a list in a JSON object. The empty list is its mark for no results."""

    list_name: ClassVar[str] = "results"

    @abstractmethod
    def read_item(self, item: JsonObject, query: SearchQuery) -> Hit | None: ...

    def parse(self, body: bytes, query: SearchQuery) -> list[Hit]:
        items = (parse_object(body) or {}).get(self.list_name)
        if items == []:
            return []
        if hits := self._distinct([self.read_item(item, query) for item in as_objects(items)]):
            return hits
        raise unknown_page(body)


def unknown_page(body: bytes) -> SourceError:
    return SourceError("a page that is not a list of results", _UNKNOWN_PAGE_FIX, blame="engine", page=body)


def quote_bangs(terms: str) -> str:
    return _BANG.sub(r"'\g<0>'", terms)


def parse_html(body: bytes) -> "Node":
    from turbohtml import parse  # not at start-up: a server may never use these engines

    return parse(body.decode("utf-8", "replace"))


def text_of(row: "Element", selector: str) -> str:
    element = row.select_one(selector)
    return "" if element is None else element.text


def attribute_of(row: "Element", selector: str, name: str) -> str:
    element = row.select_one(selector)
    return "" if element is None else element.attr(name) or ""


def dated_snippet(row: "Element", selector: str, date_selector: str) -> tuple[str, datetime | None]:
    """A snippet, and apart from it the date that the engine put at its start, as in `Mar 13, 2026 · `.

    Only the markup tells that date from one with which the page's own text begins.
    """
    snippet = " ".join(text_of(row, selector).split())
    label = " ".join(text_of(row, date_selector).split())
    date = read_date(label.strip("·- "))
    if date is None or not snippet.startswith(label):
        return snippet, date
    return snippet.removeprefix(label).lstrip().removeprefix("·"), date
