"""What a browser shows of a page.

A rendering has no validators, and a shell that is unchanged may show new data. So it has a lifetime of its
own, and also ends with the version of the shell that it was made from.
"""

from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed
from lagotto.operations.pages.downloads import site_is_down
from lagotto.operations.pages.responses import PageCopy, ResponseCache
from lagotto.operations.pages.sharing import SharedWork
from lagotto.web.browser import Browser


class PageRenderer:
    """Renders pages into the cache, each once for all who want it meanwhile."""

    def __init__(self, browser: Browser, renderings: ResponseCache) -> None:
        self._browser = browser
        self._renderings = renderings
        timeout_message = "the page's scripts did not finish before the request's timeout"
        self._shared = SharedWork[PageCopy](timeout_message, _is_cut_short)

    async def cached(self, shell: PageCopy, url: str) -> PageCopy | None:
        """The rendering of this version of a page, however old."""
        copy = await self._renderings.get(self._renderings.key(url))
        return copy if copy and copy.entry.value.rendered_from == shell.version else None

    async def render(self, shell: PageCopy, url: str, context: RequestContext) -> PageCopy:
        key = self._renderings.key(url)

        async def render() -> PageCopy:
            old = await self._renderings.peek(key)
            try:
                response = await self._browser.render(url, context)
            except FetchFailed as failure:
                if old and not site_is_down(failure):
                    await self._renderings.delete(old)
                raise
            if not shell.kept or urls.split(response.url).credentials:
                response = replace(response, lifetime=None)
            return await self._renderings.put(key, response, old, rendered_from=shell.version)

        return await self._shared.run((key, shell.kept), render, context)


def _is_cut_short(copy: PageCopy) -> bool:
    incomplete = copy.response.incomplete
    return incomplete is not None and incomplete.kind == "timeout"
