"""What every source offers, and how one fails."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal

from lagotto.context import RequestContext
from lagotto.runtime.health import Health
from lagotto.sources.query import SearchQuery, SourceResult
from lagotto.types import Notice

Blame = Literal[
    "engine",  # it is blocking us, unreachable or wrongly set up, and rests at once
    "unclear",  # a 500 or a timeout: it rests when a second query meets the same
    "query",  # this says nothing about the engine
]

PROBE_TEXT = "open source software"  # what `lagotto doctor` searches for


class SourceError(Exception):
    """The failure of one source or engine. Callers see its words, so they hold no address or query."""

    def __init__(
        self,
        reason: str,
        fix: str = "",
        *,
        blame: Blame = "unclear",
        retry_after: float | None = None,
        engines: dict[str, str] | None = None,
        page: bytes | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.fix = fix
        self.blame = blame
        self.retry_after = retry_after
        self.engines = engines or {}  # the reason of each engine behind the source
        self.page = page  # a reply that could not be read, for a bug report

    @property
    def detail(self) -> str:
        return describe_failures(self.engines) or self.reason


class SearchSource(ABC):
    """A service that turns a query into a list of hits."""

    name: str

    @abstractmethod
    async def search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        """Return by the deadline, or raise `SourceError` and nothing else."""

    @abstractmethod
    async def is_resting(self, query: SearchQuery) -> bool:
        """Whether everything that could answer `query` here has failed lately."""

    @abstractmethod
    def health(self) -> Health:
        """How the last calls went. Nothing is sent."""

    @abstractmethod
    async def aclose(self) -> None: ...

    async def ready(self, context: RequestContext) -> bool:
        """Whether it is within reach, as far as that can be known without a search.

        Only a search shows that a block has ended, so a replica taken out for one would never come back.
        """
        return True

    async def check(self, context: RequestContext, pages_folder: Path | None) -> Health:
        """Search once, and tell how it went. A source that reads pages saves those that it cannot read."""
        try:
            result = await self.search(SearchQuery(PROBE_TEXT), context)
        except SourceError as error:
            return Health(self.name, "failed", error.detail, error.fix)
        if not result.hits:
            detail = "; ".join(["a plain search found nothing", *map(str, result.notices)])
            fix = "Enable other engines, or add a source to SEARCH_SOURCES."
            return Health(self.name, "failed", detail, fix)

        health = self.health()
        detail = f"{len(result.hits)} hits"
        if health.state == "warning":
            return Health(self.name, "warning", f"{detail}; {health.detail}", health.fix, parts=health.parts)
        return Health(self.name, "ok", detail, parts=health.parts)


def describe_failures(reasons: dict[str, str]) -> str:
    """Engines with their reasons, as in `duckduckgo (CAPTCHA), yahoo (timeout)`."""
    return ", ".join(f"{name} ({reason})" for name, reason in reasons.items())


def missing_results_notice(reasons: dict[str, str]) -> Notice:
    return Notice("sources", f"results may be missing; failing engines: {describe_failures(reasons)}")


def refused_query(status: int) -> SourceError:
    fix = "Simplify the query or its options."
    return SourceError(f"HTTP {status}: it refused this query", fix, blame="query")
