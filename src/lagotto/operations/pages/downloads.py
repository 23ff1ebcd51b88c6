"""One hop toward a page: its response from the cache, revalidated, or fetched anew."""

from msgspec.structs import replace

from lagotto import headers, urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed
from lagotto.operations.pages.responses import CacheMiss, PageCopy, ResponseCache
from lagotto.operations.pages.sharing import SharedWork
from lagotto.reading.pool import ReaderPool
from lagotto.web.fetcher import Fetcher
from lagotto.web.redirects import RedirectState

TOO_LATE = "the page was not fetched before the request's timeout"


def site_is_down(failure: FetchFailed) -> bool:
    """Whether a failure leaves open what has become of the page, as a 404 does not."""
    status = failure.http_status
    return status is None or status in (408, 429) or status >= 500


class Downloader:
    """Fetches responses into the cache, each once for all who want it meanwhile."""

    def __init__(self, fetcher: Fetcher, readers: ReaderPool, responses: ResponseCache) -> None:
        self._fetcher = fetcher
        self._readers = readers
        self._responses = responses
        self._shared = SharedWork[PageCopy](TOO_LATE)

    def key(self, state: RedirectState) -> str:
        """Where the next hop's response is kept. What a cookie opened is not found by its address alone."""
        return self._responses.key(state.request_url, state.cookie_digests)

    async def download(
        self,
        state: RedirectState,
        old: PageCopy | None,
        context: RequestContext,
        *,
        interval: float = 0,
        revalidate: bool = True,
    ) -> PageCopy:
        """The site's response for the next hop, which takes the place of `old`."""
        if state.lacks_cookies:  # an earlier hop came from the cache, which keeps none
            raise CacheMiss
        key = self.key(state)

        async def download() -> PageCopy:
            await self._readers.room(context)
            conditions = {}
            if old and revalidate and not old.response.location:
                conditions = headers.conditions(old.response.headers)
            try:
                response = await self._fetcher.request(state, context, conditions, interval=interval)
            except FetchFailed as failure:
                if old and not site_is_down(failure):
                    await self._responses.delete(old)
                raise
            if old and response.status == 304:
                merged = headers.revalidated(old.response.headers, response.headers)
                confirmed = replace(old.response, headers=merged, lifetime=headers.lifetime(merged))
                return await self._responses.renew(old, confirmed)
            if state.had_password or urls.split(response.location or "").credentials:
                response = replace(response, lifetime=None)
            return await self._responses.put(key, response, old)

        return await self._shared.run((key, revalidate, state.had_password), download, context)
