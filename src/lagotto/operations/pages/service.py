"""A page from the cache, else from the web, else as a stale copy."""

from contextlib import suppress

from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, PageError
from lagotto.operations.pages.background import BackgroundDownloads
from lagotto.operations.pages.documents import DocumentReader
from lagotto.operations.pages.downloads import Downloader, site_is_down
from lagotto.operations.pages.load import PageLoad, PageParts
from lagotto.operations.pages.renderings import PageRenderer
from lagotto.operations.pages.responses import CacheMiss, ResponseCache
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
            if options.freshness.fallback and site_is_down(failure):
                with suppress(PageError):
                    return await self._stale(url, options, failure, context)
            raise

    async def arrived_since(self, url: str, moment: float) -> bool:
        """Whether the cache holds a fresh response for a page, received after `moment` on the wall clock."""
        state = self._parts.web.fetcher.new_state(url)
        with suppress(FetchFailed):  # a loop of redirects
            while copy := await self._parts.responses.peek(self._parts.downloader.key(state)):
                if not copy.entry.is_fresh:
                    break
                if not copy.response.location:
                    return copy.entry.made_at > moment
                state.follow(copy.response)
        return False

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
    ) -> LoadedPage:
        load = PageLoad(self._parts, url, options, "force-cache", context)
        page = await load.run()
        oldest = min((copy.entry for copy in load.copies), key=lambda entry: entry.made_at)
        message = f"served a stale copy, {oldest.age} old, because {failure}"
        notice = Notice("stale", message, urls.without_credentials(page.document.url))
        return replace(page, notices=(notice, *page.notices))
