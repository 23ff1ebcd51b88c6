"""What a crawl is asked, and the events that it gives."""

from msgspec import Struct

from lagotto.operations.caching import Freshness
from lagotto.operations.results import ExtractedPage, PageFailure
from lagotto.operations.usage import OperationUsage
from lagotto.types import ExtractDepth, Format, Notice


class CrawlSpec(Struct, frozen=True, kw_only=True):
    """Where a crawl starts, how far it goes, and what is wanted of each page."""

    url: str  # a page or a sitemap, as people write it
    limit: int = 50
    max_depth: int = 1  # link hops from the start
    max_breadth: int = 20  # new links followed from each page
    timeout: float = 150  # seconds until the caller gives up

    instructions: str | None = None
    categories: list[str] = []
    select_paths: list[str] = []  # this and the next three are regular expressions
    exclude_paths: list[str] = []
    select_domains: list[str] = []
    exclude_domains: list[str] = []
    allow_external: bool = True

    content: bool = True  # false makes it a map, which wants only addresses
    depth: ExtractDepth = "basic"
    format: Format = "markdown"
    images: bool = False
    passages: int = 3  # of each page, in place of its whole text, when there are instructions
    freshness: Freshness = Freshness()


class CrawlSummary(Struct, frozen=True):
    """The last event of a crawl."""

    usage: OperationUsage
    notices: list[Notice]


CrawlEvent = ExtractedPage | PageFailure | CrawlSummary
