"""The sources in order of preference: the first that answers serves the search."""

import asyncio
from collections import deque
from collections.abc import Iterator
from typing import Any

from lagotto.context import RequestContext
from lagotto.errors import SearchFailed
from lagotto.runtime.health import Health
from lagotto.settings import Settings
from lagotto.sources.base import SearchSource, SourceError, listed
from lagotto.sources.brave import BraveSource
from lagotto.sources.builtin import BuiltinSource
from lagotto.sources.query import SearchQuery, SourceResult
from lagotto.sources.searxng import SearxngSource
from lagotto.types import RateLimiter

TURN_SECONDS = 6.0  # the most that one source may take while another waits behind it

_PROBE = SearchQuery("open source software")


class FallbackSource:
    def __init__(self, settings: Settings, rate_limiter: RateLimiter) -> None:
        self._sources = list(_sources(settings, rate_limiter))

    async def search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        """Raises SearchFailed, naming each failing engine, when no source answers."""
        queue = deque(self._sources)
        put_off: list[SearchSource] = []
        failures: dict[str, SourceError] = {}
        doubtful: SourceResult | None = None
        while queue:
            source = queue.popleft()
            if queue and source not in put_off and await source.resting(query):
                put_off.append(source)  # to the back, as the last resort
                queue.append(source)
                continue
            turn = context.within(min(TURN_SECONDS, context.time_left / 2)) if queue else context
            try:
                found = await source.search(query, turn)
            except SourceError as failure:
                failures[source.name] = failure
                continue
            if found.hits or not found.warnings:
                return found
            doubtful = doubtful or found
        if doubtful:
            return doubtful
        raise _explained(failures)

    def health(self) -> list[dict[str, Any]]:
        """Each source's `name`, `state` (unknown, ok, failing, resting), `reason` and `engines`."""
        return [source.health() for source in self._sources]

    async def check(self, context: RequestContext) -> list[Health]:
        """Search once with every source."""
        return list(await asyncio.gather(*(_check(source, context) for source in self._sources)))

    async def ready(self, context: RequestContext) -> bool:
        """Whether any source is within reach. No search is sent."""
        return any(await asyncio.gather(*(source.ready(context) for source in self._sources)))

    async def aclose(self) -> None:
        await asyncio.gather(*(source.aclose() for source in self._sources))


def _sources(settings: Settings, rate_limiter: RateLimiter) -> Iterator[SearchSource]:
    for kind in dict.fromkeys(settings.sources):
        if kind == "searxng":
            several = len(settings.searxng_url) > 1
            for number, url in enumerate(settings.searxng_url, 1):
                yield SearxngSource(
                    f"searxng-{number}" if several else "searxng", url, settings, rate_limiter
                )
        else:
            yield (
                BuiltinSource(settings, rate_limiter)
                if kind == "builtin"
                else BraveSource(settings, rate_limiter)
            )


def _explained(failures: dict[str, SourceError]) -> SearchFailed:
    names = ", ".join(listed(failure.engines or {name: failure.reason}) for name, failure in failures.items())
    fixes = dict.fromkeys(failure.fix for failure in failures.values() if failure.fix)
    waits = [failure.retry_after for failure in failures.values() if failure.retry_after]
    message = " ".join([f"failing engines: {names}.", *fixes])
    return SearchFailed(message, retry_after=min(waits, default=None))


async def _check(source: SearchSource, context: RequestContext) -> Health:
    try:
        found = await source.search(_PROBE, context)
    except SourceError as failure:
        return Health(source.name, "failed", listed(failure.engines) or failure.reason, failure.fix)
    if not found.hits:
        detail = "; ".join(["a plain search found nothing", *found.warnings])
        return Health(
            source.name, "failed", detail, "Enable other engines, or add a source to SEARCH_SOURCES."
        )
    failing = {engine["name"]: engine["reason"] for engine in source.health()["engines"] if engine["reason"]}
    detail = f"{len(found.hits)} hits" + (f"; failing engines: {listed(failing)}" if failing else "")
    return Health(source.name, "ok", detail)
