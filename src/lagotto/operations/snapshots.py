"""Pages kept for a caller who reads them in parts, so that offsets fit even if a page changes meanwhile."""

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.operations.caching import CacheEntry, TypedCache
from lagotto.operations.extract import ExtractSpec
from lagotto.operations.results import ExtractedPage
from lagotto.settings import Settings
from lagotto.types import Cache

_KEEP_SECONDS = 300


class Snapshots:
    """Each caller's copies of the long pages that it has just extracted."""

    def __init__(self, cache: Cache, settings: Settings) -> None:
        self._cache = TypedCache[ExtractedPage](cache, "snapshot", ExtractedPage, settings)

    async def keep(self, page: ExtractedPage, spec: ExtractSpec, context: RequestContext) -> None:
        for address in (urls.repair(page.url), page.document.url):
            if urls.split(address).credentials:
                return
        for url in {page.url, page.final_url}:
            await self._cache.put(self._key(url, spec, context), CacheEntry.lasting(page, _KEEP_SECONDS))

    async def get(self, url: str, spec: ExtractSpec, context: RequestContext) -> ExtractedPage | None:
        entry = await self._cache.get(self._key(url, spec, context))
        return entry.value if entry else None

    def _key(self, url: str, spec: ExtractSpec, context: RequestContext) -> str:
        return self._cache.key(context.owner, url, spec.depth, spec.format)
