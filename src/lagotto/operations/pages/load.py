"""One try at a page: follow its redirects, read it, and have it rendered if scripts build it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec.structs import replace

from lagotto import headers, urls
from lagotto.context import RequestContext
from lagotto.errors import NeedsBrowser, PageError, Unreadable
from lagotto.operations.caching import Freshness
from lagotto.operations.pages.background import BackgroundDownloads
from lagotto.operations.pages.documents import DerivedDocument, DocumentReader
from lagotto.operations.pages.downloads import Downloader
from lagotto.operations.pages.renderings import PageRenderer
from lagotto.operations.pages.responses import CacheMiss, PageCopy, ResponseCache
from lagotto.operations.pages.types import LoadedPage, PageOptions
from lagotto.types import Document, Notice, ReadOptions
from lagotto.web.access import Web
from lagotto.web.chromium import CannotRender
from lagotto.web.response import Response

# Where responses come from. The names are those of the Fetch standard.
CacheMode = Literal[
    "only-if-cached",  # from the cache, if the caller accepts their age
    "force-cache",  # from the cache, however old
    # From the site, unless the cache has a fresh page or the site confirms an old one. Redirects are always
    # asked for again, since the way on may need their cookies, or lead to an address that soon expires.
    "default",
    "reload",  # from the site alone
]

# As for a meta refresh: the seconds within which a Refresh header is a redirect, on any page and a brief one.
_REFRESH_AT_ONCE, _REFRESH_AFTER_A_NOTICE = 1, 30
_BRIEF_CHARACTERS = 500
_STALE_READING_SECONDS = 0.5  # kept back from a site that may hang, for reading the old copy


@dataclass
class PageParts:
    """What every load works with."""

    web: Web
    responses: ResponseCache
    renderings: ResponseCache
    downloader: Downloader
    background: BackgroundDownloads
    renderer: PageRenderer
    reader: DocumentReader


class _ReadCopy(NamedTuple):
    copy: PageCopy
    document: Document


class PageLoad:
    """One try at one page for one caller. It raises CacheMiss if its mode leaves something out of reach."""

    def __init__(
        self, parts: PageParts, url: str, options: PageOptions, mode: CacheMode, context: RequestContext
    ) -> None:
        self._parts = parts
        self._options = options
        self._mode = mode
        self._context = context
        self._freshness = Freshness(cached_only=True) if mode == "force-cache" else options.freshness
        self._state = parts.web.fetcher.new_state(url)
        self._notices: list[Notice] = []
        self.copies: list[PageCopy] = []  # every response that the page rests on

    async def run(self) -> LoadedPage:
        while True:
            copy = await self._next_response()
            self.copies.append(copy)
            if copy.response.location:
                self._state.follow(copy.response)
            elif target := await self._header_refresh(copy):
                await self._follow_refresh(copy, target)
            else:
                shown, document = await self._read_or_render(copy)
                if not document.refresh:
                    return self._page(shown, document)
                await self._follow_refresh(shown, document.refresh)

    async def _next_response(self) -> PageCopy:
        parts, state = self._parts, self._state
        key = parts.downloader.key(state)
        if self._mode in ("only-if-cached", "force-cache"):
            copy = await parts.responses.get(key)
            if not copy or not self._freshness.accepts(copy.entry):
                raise CacheMiss
            await self._obey_robots(state.url)
            return copy

        interval = await self._obey_robots(state.url)
        old = await parts.responses.peek(key)
        if self._mode == "reload":
            return await parts.downloader.download(
                state, old, self._context, interval=interval, revalidate=False
            )
        if old and not old.response.location and self._freshness.accepts(old.entry):
            return old
        context = self._context
        if old and self._freshness.fallback:
            context = context.reserving(min(_STALE_READING_SECONDS, context.time_left / 4))
        if self._options.finish_download:
            return await parts.background.download(state, old, context)
        return await parts.downloader.download(state, old, context, interval=interval)

    async def _obey_robots(self, url: str) -> float:
        """The seconds to leave between requests. Each caller asks for itself, since fetches are shared."""
        if not self._options.polite or self._options.freshness.cached_only:
            return 0
        return await self._parts.web.robots.admit(url, self._context)

    async def _header_refresh(self, copy: PageCopy) -> str | None:
        """Where a Refresh header leads, if it stands for a redirect."""
        response = copy.response
        refresh = headers.refresh(response.headers)
        if not refresh or refresh.seconds > _REFRESH_AFTER_A_NOTICE:
            return None
        target = urls.resolve(response.url, refresh.reference)
        if not target or _is_same_resource(target, response):
            return None
        if refresh.seconds <= _REFRESH_AT_ONCE:
            return target
        # The verdict is kept for every caller, so it must not depend on this one's options.
        plain = ReadOptions(format="text", images=False, date=False)
        try:
            derived = await self._parts.reader.read(
                copy, self._parts.responses, response.url, plain, self._context
            )
        except Unreadable:
            return target
        return None if derived.document and len(derived.document.content) >= _BRIEF_CHARACTERS else target

    async def _follow_refresh(self, copy: PageCopy, target: str) -> None:
        # A move to a route of the same page holds only for visitors who came without one.
        if not copy.entry.value.rendered_from and not _is_same_resource(target, copy.response):
            await self._parts.responses.mark_as_redirect(copy, target)
        self._state.follow(replace(copy.response, location=target))

    async def _read_or_render(self, copy: PageCopy) -> _ReadCopy:
        options = self._options
        derived = await self._read(copy, self._parts.responses, self._state.url)
        if derived.document is None:
            return await self._render(copy, self._context)
        plain = _ReadCopy(copy, derived.document)
        if not (derived.scripts_may_add and options.render and options.read.depth == "advanced"):
            return plain
        try:
            rendered = await self._render(copy, self._context.within(self._context.time_left / 2))
        except PageError as error:
            if isinstance(error, CacheMiss) and not self._freshness.cached_only:
                raise
            self._notices.append(_not_rendered(error))
            return plain
        if len(rendered.document.content) > len(plain.document.content):
            return rendered
        if rendered.copy.response.incomplete:
            self._notices.append(rendered.copy.response.incomplete)
        return plain

    async def _render(self, shell: PageCopy, context: RequestContext) -> _ReadCopy:
        renderer, url = self._parts.renderer, self._state.url
        copy = None if self._mode == "reload" else await renderer.cached(shell, url)
        if not copy or not self._freshness.accepts(copy.entry):
            if not self._options.render:
                raise NeedsBrowser("the page needs JavaScript to show its content")
            if self._freshness.cached_only:
                raise CacheMiss
            copy = await renderer.render(shell, url, context)
        self.copies.append(copy)
        response = copy.response
        await self._obey_robots(response.url)  # scripts may have led elsewhere
        document = (await self._read(copy, self._parts.renderings, response.url)).document
        if document:
            return _ReadCopy(copy, document)
        if response.incomplete:
            raise NeedsBrowser(f"the page is still empty ({response.incomplete.message})")
        await self._parts.renderings.delete(copy)
        raise NeedsBrowser("the page stayed empty even after its JavaScript ran in a browser")

    async def _read(self, copy: PageCopy, source: ResponseCache, url: str) -> DerivedDocument:
        try:
            return await self._parts.reader.read(copy, source, url, self._options.read, self._context)
        except Unreadable as error:
            if copy.response.incomplete:
                raise Unreadable(f"{error} ({copy.response.incomplete.message})") from None
            # A failure, such as a bot check, is never kept. It may have been stored before anyone read it.
            await source.delete(copy)
            if not copy.received and not self._freshness.cached_only:
                raise CacheMiss from None
            raise

    def _page(self, copy: PageCopy, document: Document) -> LoadedPage:
        notices = [*self._notices, *document.notices]
        if copy.response.incomplete:
            notices.insert(0, copy.response.incomplete)
        url = urls.without_credentials(document.url)
        private = self._state.had_password or copy.response.lifetime is None
        return LoadedPage(document, tuple(replace(notice, url=url) for notice in notices), private)


def _is_same_resource(url: str, response: Response) -> bool:
    return url.partition("#")[0] == response.url


def _not_rendered(error: PageError) -> Notice:
    reason = str(error)
    if isinstance(error, CannotRender):
        reason = f"{error.health.detail}: {error.health.fix}"
    elif isinstance(error, CacheMiss):
        reason = "the cache holds no rendering of it"
    return Notice("unreadable", f"the page has little text, and what its scripts add is missing: {reason}")
