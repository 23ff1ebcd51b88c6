"""Hits for a request: each list cached and asked for once, and paged through until enough are usable."""

import asyncio
import itertools
import math
from collections import deque

from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import SearchFailed
from lagotto.operations.caching import CacheEntry, Freshness, TypedCache
from lagotto.operations.search.filter import ResultFilter
from lagotto.operations.search.types import SearchSpec
from lagotto.runtime.scheduling import SingleFlight
from lagotto.settings import Settings
from lagotto.sources import MAX_SITES, FallbackSource, SearchQuery, SourceResult
from lagotto.types import Cache, Hit, Notice

DEGRADED_SECONDS = 60
_FRESH_SECONDS = {"web": 3600, "images": 3600, "news": 300}
_KEEP_SECONDS = 7 * 86_400  # for when every source is down
_ENGINE_SECONDS = 15
_MAX_SITE_GROUPS = 4
_MAX_PAGES = 5
_MAX_CALLS = 10


class HitLists:
    """The sources behind a cache, which also stands in for them when they all fail."""

    def __init__(self, source: FallbackSource, cache: Cache, settings: Settings) -> None:
        self._source = source
        self._cache = TypedCache[SourceResult](cache, "hits", SourceResult, settings)
        self._flights = SingleFlight[CacheEntry[SourceResult]]()

    async def get(
        self, query: SearchQuery, freshness: Freshness, context: RequestContext
    ) -> CacheEntry[SourceResult]:
        key = self._cache.key(query)
        old = await self._cache.get(key)
        # `max_age_hours` is about pages: it may shorten a list's life, but never lengthen it.
        if old and Freshness().accepts(old) and freshness.accepts(old):
            return old
        try:
            return await self._flights.run(key, lambda: self._ask(key, query, context))
        except SearchFailed as failure:
            if not (old and freshness.fallback):
                raise
            message = f"These hits are stale ({old.age} old), because the search failed: {failure}"
            return CacheEntry.lasting(
                SourceResult(old.value.hits, [Notice("stale", message)]), DEGRADED_SECONDS
            )

    async def _ask(self, key: str, query: SearchQuery, context: RequestContext) -> CacheEntry[SourceResult]:
        with context.timed("engine"):
            found = await self._source.search(query, context.within(_ENGINE_SECONDS))
        sound = found.hits and not found.notices
        entry = CacheEntry.lasting(found, _FRESH_SECONDS[query.category] if sound else DEGRADED_SECONDS)
        if not found.is_doubtful:
            await self._cache.put(key, entry, keep=_KEEP_SECONDS if found.hits else 0)
        return entry


def base_query(spec: SearchSpec, wanted: ResultFilter) -> SearchQuery:
    return SearchQuery(
        spec.query,
        category="news" if spec.topic == "news" else "web",
        time_range=wanted.time_range,
        language=spec.language,
        country=spec.country,
        safe_search=spec.safe_search,
    )


class HitFinder:
    """One request's way through the engines' lists."""

    def __init__(
        self, lists: HitLists, spec: SearchSpec, wanted: ResultFilter, context: RequestContext
    ) -> None:
        self._lists = lists
        self._wanted = wanted
        self._freshness = spec.freshness
        self._context = context
        self._open = _first_queries(spec, wanted)
        self._calls = 0
        self._seen: set[str] = set()
        self._usable: deque[Hit] = deque()
        self.notices: list[Notice] = []
        self.fresh_until = math.inf

    async def take(self, needed: int, spare: int) -> list[Hit]:
        """The next usable hits. Only the `needed` ones are worth another call to the engines."""
        while (
            len(self._usable) < needed and self._open and self._calls < _MAX_CALLS and self._context.time_left
        ):
            await self._ask_next_pages()
        return [self._usable.popleft() for _ in range(min(needed + spare, len(self._usable)))]

    async def _ask_next_pages(self) -> None:
        queries, self._open = self._open[: _MAX_CALLS - self._calls], []
        first_round = not self._calls
        self._calls += len(queries)
        outcomes = await asyncio.gather(*(self._get(query) for query in queries))
        failures = [outcome for outcome in outcomes if isinstance(outcome, SearchFailed)]
        if first_round and len(failures) == len(outcomes):
            raise failures[0]
        for failure in failures:
            message = f"There may be more results, but a search for them failed: {failure}"
            self.notices.append(Notice("sources", message))
        lists = []
        for query, hits in zip(queries, outcomes, strict=True):
            if isinstance(hits, SearchFailed):
                continue
            new = [hit for hit in hits if self._is_new(hit)]
            lists.append(new)
            if new and query.page < _MAX_PAGES:
                self._open.append(replace(query, page=query.page + 1))
        for same_rank in itertools.zip_longest(*lists):
            self._usable += (hit for hit in same_rank if hit and self._wanted.admits(hit))

    async def _get(self, query: SearchQuery) -> list[Hit] | SearchFailed:
        try:
            entry = await self._lists.get(query, self._freshness, self._context)
        except SearchFailed as failure:
            return failure
        self.notices += entry.value.notices
        self.fresh_until = min(self.fresh_until, entry.fresh_until)
        return entry.value.hits

    def _is_new(self, hit: Hit) -> bool:
        identity = urls.identity(hit.url)
        new = identity not in self._seen
        self._seen.add(identity)
        return new


def _first_queries(spec: SearchSpec, wanted: ResultFilter) -> list[SearchQuery]:
    plain = base_query(spec, wanted)
    hosts = list(dict.fromkeys(domain.host for domain in spec.only_domains or spec.preferred_domains))
    groups = [tuple(hosts[at : at + MAX_SITES]) for at in range(0, len(hosts), MAX_SITES)]
    queries = [replace(plain, sites=sites) for sites in groups[:_MAX_SITE_GROUPS]]
    # The domains of a long list that no query names can still turn up in the plain one.
    if not spec.only_domains or len(groups) > _MAX_SITE_GROUPS:
        queries.insert(0, plain)
    if spec.topic == "finance":
        queries.append(replace(queries[0], category="news"))
    return queries
