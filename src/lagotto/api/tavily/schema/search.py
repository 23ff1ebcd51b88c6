"""POST /search."""

import re
from datetime import date
from typing import Annotated, Any, Literal, NotRequired, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator
from typing_extensions import TypedDict

from lagotto.api.requests import Listed, Text, at_most, read_with, spelled
from lagotto.api.tavily.schema.common import (
    MAX_DOMAINS,
    AsDomains,
    Chunks,
    DomainEntry,
    Envelope,
    FreshRequest,
)
from lagotto.locales import country_code, language_code
from lagotto.operations.search.types import SearchDepth, TimeRange, Topic


def _switch(default: str, other: str) -> tuple[BeforeValidator, WithJsonSchema]:
    """A field that is off, on in its default way, or on in a named way."""

    def normalize(value: Any) -> str | None:
        name = str(value).strip().lower() if isinstance(value, str | int) else ""
        if name in ("false", "0"):
            return None
        if name in ("true", "1", default, other):
            return other if name == other else default
        raise ValueError(f"must be true, false, '{default}' or '{other}'")

    choices = [{"type": "boolean"}, {"type": "string", "enum": [default, other]}]
    return BeforeValidator(normalize), WithJsonSchema({"anyOf": choices})


def _day(value: Any) -> date:
    # Agents also write `2026/1/5`, or a whole timestamp.
    if match := re.match(r"\s*(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ]|$)", str(value)[:40]):
        return date(*map(int, match.groups()))
    raise ValueError("must be a date such as 2026-01-31")


_ANSWER = _switch("basic", "advanced")
_RAW_CONTENT = _switch("markdown", "text")
Day = Annotated[date, BeforeValidator(_day)]


class SearchRequest(FreshRequest):
    """What to search for, and what to return."""

    query: Text = Field(description="What to search for.")
    search_depth: Annotated[SearchDepth, spelled(ultra_fast="ultra-fast", ultrafast="ultra-fast")] = Field(
        "basic", description="From the engine's snippets alone (`ultra-fast`) to the fullest reading."
    )
    max_results: Annotated[int, Field(ge=0), at_most(20)] = Field(10, description="Up to 20.")
    chunks_per_source: Chunks = Field(3, description="Passages from each page, up to 5.")
    topic: Annotated[Topic, spelled()] = Field("general", description="`news` adds publication dates.")
    time_range: Annotated[TimeRange, spelled(d="day", w="week", m="month", y="year")] | None = Field(
        None, description="Only pages from this long ago or less. Undated pages stay."
    )
    days: Annotated[int, Field(ge=0), at_most(36_500)] | None = Field(
        None, description="Days back from today, for the `news` topic only."
    )
    start_date: Day | None = Field(None, description="The first day, as YYYY-MM-DD.")
    end_date: Day | None = Field(None, description="The last day, as YYYY-MM-DD.")
    include_published_date: bool = Field(False, description="Add each page's date.")
    filter_by_published_date: bool = Field(False, description="Drop undated pages too.")
    include_answer: Annotated[Literal["basic", "advanced"] | None, _ANSWER[0], _ANSWER[1]] = Field(
        None, description="Answer the query from the results."
    )
    include_raw_content: Annotated[Literal["markdown", "text"] | None, _RAW_CONTENT[0], _RAW_CONTENT[1]] = (
        Field(None, description="Add each whole page.")
    )
    include_images: bool = Field(False, description="Add images of the query, and each page's own.")
    include_image_descriptions: bool = Field(False, description="Give each image with its description.")
    include_favicon: bool = Field(False, description="Add each page's icon.")
    include_domains: Annotated[Listed[DomainEntry], Field(max_length=MAX_DOMAINS), AsDomains] = Field(
        [], description="Only these domains and their subdomains."
    )
    exclude_domains: Annotated[Listed[DomainEntry], Field(max_length=MAX_DOMAINS), AsDomains] = Field(
        [], description="Never these domains or their subdomains."
    )
    include_domains_mode: Annotated[
        Literal["restrict", "prefer"], spelled(filter="restrict", boost="prefer")
    ] = Field("restrict", description="`prefer` lifts the included domains and keeps the others.")
    country: Annotated[str, read_with(country_code, "a country's English name or ISO code")] | None = Field(
        None, description="Prefer results for this country, by English name or ISO code."
    )
    language: Annotated[str, read_with(language_code, "a language's English name or ISO code")] | None = (
        Field(None, description="Prefer results in this language, by English name or ISO code.")
    )
    filter_by_language: bool = Field(False, description="Drop results in other languages.")
    exact_match: bool = Field(False, description="Only pages that hold the query's quoted phrases.")
    auto_parameters: bool = Field(False, description="Pick the topic, depth and time range from the query.")
    safe_search: bool = Field(False, description="Have the engines filter out adult content.")
    fetch_timeout: Annotated[float, Field(gt=0), at_most(45)] | None = Field(
        None, description="The most seconds to wait for pages."
    )

    @property
    def shows_dates(self) -> bool:
        return self.topic == "news" or self.include_published_date or self.filter_by_published_date

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.start_date and self.end_date and self.end_date < self.start_date:
            raise ValueError("end_date: must not be before start_date")
        if self.filter_by_language and not self.language:
            raise ValueError("filter_by_language: needs language to be set")
        return self


class DescribedImage(TypedDict):
    """An image with its description."""

    url: str
    description: str | None


class SearchResult(TypedDict):
    """One page, with its best passages."""

    id: str
    url: str
    title: str
    content: str
    score: float
    raw_content: str | None
    published_date: NotRequired[str | None]
    favicon: NotRequired[str | None]
    images: NotRequired[list[str | DescribedImage]]


class AutoParameters(TypedDict):
    """The options with which `auto_parameters` searched."""

    topic: Topic
    search_depth: SearchDepth
    time_range: TimeRange | None
    include_domains: list[str]
    exclude_domains: list[str]


class SearchResponse(Envelope):
    """The results of a search, best first."""

    query: str
    follow_up_questions: None
    answer: str | None
    images: list[str | DescribedImage]
    results: list[SearchResult]
    auto_parameters: NotRequired[AutoParameters]
