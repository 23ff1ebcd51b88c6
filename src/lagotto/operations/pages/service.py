"""A page from the cache, else from the web, else as a stale copy."""

from contextlib import suppress

from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, PageError
from lagotto.operations.caching import CacheEntry, Freshness
from lagotto.operations.pages.background import BackgroundDownloads
from lagotto.operations.pages.documents import DocumentReader
from lagotto.operations.pages.downloads import Downloader, site_is_down
from lagotto.operations.pages.load import PageLoad, PageParts
from lagotto.operations.pages.renderings import PageRenderer
from lagotto.operations.pages.responses import CacheMiss, ResponseCache, StoredResponse
from lagotto.operations.pages.types import LoadedPage, PageOptions
from lagotto.reading.pool import ReaderPool
from lagotto.settings import Settings
from lagotto.types import Cache, Notice
from lagotto.web.access import Web


class Pages:
    """Gets pages for every operation."""

    def __init__(self, settings: Settings, web: Web, readers: ReaderPool, cache: Cache) -> None:
        responses = ResponseCache(cache, "page", settings)
        renderings = ResponseCache(cache, "rendering", settings)
        downloader = Downloader(web.fetcher, readers, responses)
        self._parts = PageParts(
            web,
            responses,
            renderings,
            downloader,
            BackgroundDownloads(downloader, responses, settings),
            PageRenderer(web.browser, renderings),
            DocumentReader(readers, web.policy, cache, settings),
        )

    async def get(self, url: str, options: PageOptions, context: RequestContext) -> LoadedPage:
        """The page at a URL that came from `urls.repair` or `urls.resolve`, or a PageError."""
        url = urls.without_fragment(url)
        if options.freshness.cached_only:
            return await PageLoad(self._parts, url, options, "only-if-cached", context).run()
        try:
            return await self._cached_or_new(url, options, context)
        except FetchFailed as failure:
            may_fall_back = options.freshness.fallback and site_is_down(failure)
            if may_fall_back and (page := await self._stale(url, options, failure, context)):
                return page
            raise

    async def outdated_copy(
        self, url: str, options: PageOptions, failure: FetchFailed, context: RequestContext
    ) -> LoadedPage | None:
        """A stale copy of a page that the caller has stopped waiting for, if its site was the slow part."""
        url = urls.without_fragment(url)
        entry = await self._final_entry(url) if options.freshness.fallback else None
        if not entry or options.freshness.accepts(entry) or entry.is_younger_than(context.elapsed):
            return None
        return await self._stale(url, options, failure, context)

    async def arrived_since(self, url: str, moment: float, freshness: Freshness) -> bool:
        """Whether the cache holds a usable response for a page, received after a wall-clock `moment`."""
        entry = await self._final_entry(urls.without_fragment(url))
        if not entry or entry.made_at <= moment:
            return False
        return freshness.fallback or freshness.accepts(entry)

    async def aclose(self) -> None:
        await self._parts.background.aclose()

    async def _cached_or_new(self, url: str, options: PageOptions, context: RequestContext) -> LoadedPage:
        with suppress(CacheMiss):
            return await PageLoad(self._parts, url, options, "only-if-cached", context).run()
        with suppress(CacheMiss):  # seldom: a response that was good to use has lost its body
            return await PageLoad(self._parts, url, options, "default", context).run()
        return await PageLoad(self._parts, url, options, "reload", context).run()

    async def _stale(
        self, url: str, options: PageOptions, failure: FetchFailed, context: RequestContext
    ) -> LoadedPage | None:
        load = PageLoad(self._parts, url, options, "force-cache", context)
        try:
            page = await load.run()
        except PageError:
            return None
        oldest = min((copy.entry for copy in load.copies), key=lambda entry: entry.made_at)
        message = f"served a stale copy, {oldest.age} old, because {failure}"
        notice = Notice("stale", message, urls.without_credentials(page.document.url))
        return replace(page, notices=(notice, *page.notices))

    async def _final_entry(self, url: str) -> CacheEntry[StoredResponse] | None:
        """The entry at the end of a URL's cached redirects, however old they are."""
        state = self._parts.web.fetcher.new_state(url)
        with suppress(FetchFailed):  # a loop
            while copy := await self._parts.responses.peek(self._parts.downloader.key(state)):
                if not copy.response.location:
                    return copy.entry
                state.follow(copy.response)
        return None
