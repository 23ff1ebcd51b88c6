"""What every source offers, and how one fails."""

from typing import Any, Literal, Protocol

from lagotto.context import RequestContext
from lagotto.sources.query import SearchQuery, SourceResult

# Whose fault a failure is. `engine` (blocked, unreachable, wrongly set up) rests it at once. `unclear`
# (a 500, a timeout) rests it when a second query meets the same. `query` says nothing about the engine.
Blame = Literal["engine", "unclear", "query"]


class SourceError(Exception):
    """One source's or engine's failure. Its words are shown to callers, so they hold no address or query."""

    def __init__(
        self,
        reason: str,
        fix: str = "",
        *,
        blame: Blame = "unclear",
        retry_after: float | None = None,
        engines: dict[str, str] | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.fix = fix
        self.blame = blame
        self.retry_after = retry_after
        self.engines = engines or {}  # the reason of each engine behind the source


class SearchSource(Protocol):
    name: str

    async def search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        """Raises SourceError, and only that, by the deadline."""

    async def resting(self, query: SearchQuery) -> bool:
        """Whether everything that could answer `query` here has failed lately."""

    async def ready(self, context: RequestContext) -> bool: ...

    def health(self) -> dict[str, Any]: ...

    async def aclose(self) -> None: ...


def listed(reasons: dict[str, str]) -> str:
    return ", ".join(f"{name} ({reason})" for name, reason in reasons.items())
