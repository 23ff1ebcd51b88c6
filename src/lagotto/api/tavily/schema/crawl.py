"""POST /crawl and POST /map."""

from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from lagotto.api.requests import Listed, Text, at_most
from lagotto.api.tavily.schema.common import Chunks, Envelope, FailedResult, FreshRequest, ReadingRequest

Phrase = Annotated[str, Field(max_length=512)]


class MapRequest(FreshRequest):
    """Where to start, and which links to follow."""

    url: str = Field(description="The page or sitemap to start from.")
    max_depth: int = Field(1, ge=1, description="The most link hops from the start page.")
    max_breadth: int = Field(20, ge=1, description="The most new links followed from each page.")
    limit: int = Field(50, ge=1, description="The most pages to return.")
    instructions: Text | None = Field(None, description="Which pages are wanted, in plain words.")
    select_paths: Listed[Phrase] = Field(
        [], max_length=100, description="Return only paths that match one of these regexes, such as /docs/.*"
    )
    exclude_paths: Listed[Phrase] = Field(
        [], max_length=100, description="Never visit paths that match one of these regexes."
    )
    select_domains: Listed[Phrase] = Field(
        [], max_length=100, description="Return only hosts that match one of these regexes."
    )
    exclude_domains: Listed[Phrase] = Field(
        [], max_length=100, description="Never visit hosts that match one of these regexes."
    )
    allow_external: bool = Field(True, description="Add linked pages of other sites, after the site's own.")
    categories: Listed[Phrase] = Field(
        [], max_length=30, description="Kinds of page that are wanted, such as Documentation or Pricing."
    )
    timeout: Annotated[float, Field(gt=0), at_most(3600)] = Field(
        150, description="Seconds until what was found so far is returned."
    )


class CrawlRequest(ReadingRequest, MapRequest):
    """A map's options, and how each page is read."""

    chunks_per_source: Chunks = Field(3, description="Passages from each page with `instructions`, up to 5.")


class CrawlResult(TypedDict):
    """One page of a site."""

    url: str
    title: str
    raw_content: str
    images: NotRequired[list[str]]
    favicon: NotRequired[str | None]


class SiteEnvelope(Envelope):
    """What crawl and map return beside their results."""

    base_url: str
    failed_results: NotRequired[list[FailedResult]]


class CrawlResponse(SiteEnvelope):
    """The pages of a site, in the order of the crawl."""

    results: list[CrawlResult]


class MapResponse(SiteEnvelope):
    """The addresses of a site's pages."""

    results: list[str]
