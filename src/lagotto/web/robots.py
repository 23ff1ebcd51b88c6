"""robots.txt, by RFC 9309."""

import asyncio
import time
from collections import OrderedDict
from typing import TYPE_CHECKING, NamedTuple

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, Refused
from lagotto.runtime.scheduling import SingleFlight
from lagotto.web.fetcher import Fetcher

if TYPE_CHECKING:
    from protego import Protego

AGENT = "Lagotto"
MAX_CRAWL_DELAY = 5.0

_MAX_BYTES = 512 * 1024  # RFC 9309 asks that at least 500 KiB be read
_FETCH_SECONDS = 60  # FETCH_TIMEOUT and the askers' own deadlines usually end a fetch sooner
_CACHE_BYTES = 2_000_000  # of the files; parsed rules take about ten times that
_ENTRY_BYTES = 1000  # counted for each site, so that empty files cannot fill the memory either


class _CachedRules(NamedTuple):
    parsed: "Protego"
    size: int
    expires: float


class Robots:
    """Each site's rules for crawlers, fetched once and kept in memory for a while."""

    def __init__(self, fetcher: Fetcher, *, keep_seconds: float = 600) -> None:
        self._fetcher = fetcher
        self._keep_seconds = keep_seconds
        self._cache: OrderedDict[str, _CachedRules] = OrderedDict()
        self._cached_bytes = 0
        self._fetches = SingleFlight[_CachedRules]()

    async def admit(self, url: str, context: RequestContext) -> float:
        """The seconds to leave between requests to `url`'s host. Raises if a crawler may not read `url`."""
        rules = await self._rules(url, context)
        if not rules.can_fetch(url, AGENT):
            raise Refused("the site's robots.txt does not let crawlers read this page")
        return min(rules.crawl_delay(AGENT) or 0.0, MAX_CRAWL_DELAY)

    async def sitemaps(self, url: str, context: RequestContext) -> list[str]:
        """The sitemaps that the robots.txt of `url`'s site names."""
        named = (await self._rules(url, context)).sitemaps
        home = urls.split(url).origin
        return [sitemap for name in named if (sitemap := urls.resolve(home, name))]

    async def _rules(self, url: str, context: RequestContext) -> "Protego":
        parts = urls.split(url)
        home = parts.origin
        if parts.credentials:  # a site behind a password keeps its robots.txt there too
            home = f"{parts.scheme}://{parts.credentials}@{parts.authority}"
        rules = self._cache.get(home)
        if rules and time.monotonic() < rules.expires:
            self._cache.move_to_end(home)
            return rules.parsed
        try:
            async with asyncio.timeout(context.time_left):
                return (await self._fetches.run(home, lambda: self._renew(home))).parsed
        except TimeoutError:
            raise FetchFailed("timed out waiting for the site's robots.txt") from None

    async def _renew(self, home: str) -> _CachedRules:
        try:
            body = await self._fetch(home)
            parsed = await asyncio.to_thread(_parse, body)
            size = len(body) + _ENTRY_BYTES
        except FetchFailed:
            if home not in self._cache:
                raise
            parsed, size, _ = self._cache[home]  # the last rules stand while the file is out of reach
        if old := self._cache.pop(home, None):
            self._cached_bytes -= old.size
        rules = self._cache[home] = _CachedRules(parsed, size, time.monotonic() + self._keep_seconds)
        self._cached_bytes += size
        while self._cached_bytes > _CACHE_BYTES:
            self._cached_bytes -= self._cache.popitem(last=False)[1].size
        return rules

    async def _fetch(self, home: str) -> bytes:
        """The file. A missing one allows everything; one that is out of reach allows nothing."""
        try:
            response = await self._fetcher.fetch(
                home + "/robots.txt", RequestContext.with_timeout(_FETCH_SECONDS), max_bytes=_MAX_BYTES
            )
        except FetchFailed as error:
            status = error.http_status
            if status and status < 500 and status != 429:
                return b""
            raise FetchFailed(f"{error} (for robots.txt, without which a site is not crawled)") from None
        if response.cut or response.incomplete:
            return response.body.rpartition(b"\n")[0]  # half a rule would match more than the whole one
        return response.body


def _parse(body: bytes) -> "Protego":
    from protego import Protego

    return Protego.parse(body.decode("utf-8-sig", "replace"))
