"""The sources in order of preference: the first that answers serves the search."""

import asyncio
from collections import deque
from pathlib import Path

from lagotto.context import RequestContext
from lagotto.errors import SearchFailed
from lagotto.runtime.health import Health
from lagotto.settings import Settings
from lagotto.sources.base import SearchSource, SourceError, describe_failures
from lagotto.sources.query import SearchQuery, SourceResult
from lagotto.sources.registry import create_sources
from lagotto.types import RateLimiter

SOURCE_SECONDS = 6.0  # the most that one source may take while another waits behind it


class FallbackSource:
    """All of `SEARCH_SOURCES` as one source, which falls back from each to the next."""

    def __init__(self, settings: Settings, rate_limiter: RateLimiter) -> None:
        self._sources = create_sources(settings, rate_limiter)

    async def search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        """Raises `SearchFailed`, naming each failing engine, when no source answers."""
        queue = deque(self._sources)
        postponed: set[SearchSource] = set()
        failures: dict[str, SourceError] = {}
        doubtful: SourceResult | None = None
        while queue:
            source = queue.popleft()
            if queue and source not in postponed and await source.is_resting(query):
                postponed.add(source)
                queue.append(source)  # as the last resort
                continue

            own_context = context
            if queue:
                own_context = context.within(min(SOURCE_SECONDS, context.time_left / 2))
            try:
                result = await source.search(query, own_context)
            except SourceError as error:
                failures[source.name] = error
                continue
            if not result.is_doubtful:
                return result
            doubtful = doubtful or result
        if doubtful:
            return doubtful
        raise _search_failed(failures)

    def health(self) -> list[Health]:
        """How each source is doing, with its engines as `parts`."""
        return [source.health() for source in self._sources]

    async def check(self, context: RequestContext, pages_folder: Path | None = None) -> list[Health]:
        """Search once with every source. Pages that cannot be read are saved in `pages_folder`."""
        return await asyncio.gather(*(source.check(context, pages_folder) for source in self._sources))

    async def ready(self, context: RequestContext) -> bool:
        """Whether any source is within reach. No search is sent."""
        return any(await asyncio.gather(*(source.ready(context) for source in self._sources)))

    async def aclose(self) -> None:
        await asyncio.gather(*(source.aclose() for source in self._sources))


def _search_failed(failures: dict[str, SourceError]) -> SearchFailed:
    names = [describe_failures(error.engines or {name: error.reason}) for name, error in failures.items()]
    fixes = dict.fromkeys(error.fix for error in failures.values() if error.fix)
    waits = [error.retry_after for error in failures.values() if error.retry_after]
    message = " ".join([f"failing engines: {', '.join(names)}.", *fixes])
    return SearchFailed(message, retry_after=min(waits, default=None))
