"""What a search is asked, and what it gives."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from lagotto.operations.answer import AnswerLength
from lagotto.operations.caching import Freshness
from lagotto.operations.usage import OperationUsage
from lagotto.types import Format, Image, Notice
from lagotto.urls import Domain

SearchDepth = Literal["ultra-fast", "fast", "basic", "advanced"]
Topic = Literal["general", "news", "finance"]
TimeRange = Literal["day", "week", "month", "year"]

DAYS_IN: dict[TimeRange, int] = {"day": 1, "week": 7, "month": 31, "year": 366}


class SearchSpec(Struct, frozen=True, kw_only=True):
    """What to search for, which results may come, and what is wanted of each."""

    query: str
    depth: SearchDepth = "basic"
    topic: Topic = "general"
    max_results: int = 10

    only_domains: list[Domain] = []
    preferred_domains: list[Domain] = []
    excluded_domains: list[Domain] = []
    first_day: date | None = None  # both ends count, as whole days in UTC
    last_day: date | None = None
    only_dated: bool = False  # otherwise a page with no date passes
    country: str | None = None  # from `locales.country_code`
    language: str | None = None  # from `locales.language_code`; a preference unless `only_language`
    only_language: bool = False
    exact_phrases: bool = False  # results must hold what the query quotes
    safe_search: bool = False

    passages: int = 3
    content: Format | None = None  # asks for each whole page
    dates: bool = False
    images: bool = False
    answer: AnswerLength | None = None

    fetch_timeout: float | None = None  # seconds to wait for pages, in place of the depth's own
    freshness: Freshness = Freshness()


class RankedPage(Struct, frozen=True, kw_only=True):
    """One result of a search."""

    url: str
    title: str
    score: float  # from 0 to 1
    passages: list[str]  # best first; the engine's snippet if the page was not read
    content: str | None = None  # the whole page, if it was asked for and read
    published: datetime | None = None
    favicon: str | None = None
    images: list[Image] = []


class SearchOutcome(Struct):
    """The results of a search, best first, and what came with them."""

    usage: OperationUsage
    pages: list[RankedPage] = []
    images: list[Image] = []
    answer: str | None = None
    notices: list[Notice] = []
