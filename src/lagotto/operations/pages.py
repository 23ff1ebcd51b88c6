"""The one way to get a page: cache, fetch, read, then follow a meta refresh or render a script shell."""

import asyncio
import contextlib

from msgspec import Struct
from msgspec.structs import replace

from lagotto import headers, urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, NeedsBrowser, OutOfTime, PageError
from lagotto.operations.caching import CacheEntry, Freshness, TypedCache
from lagotto.reading.pool import ReaderPool
from lagotto.runtime.scheduling import SingleFlight
from lagotto.settings import Settings
from lagotto.types import Cache, Document, Notice, ReadOptions
from lagotto.web.access import Web
from lagotto.web.fetcher import RedirectState, Response

__all__ = ["Freshness", "LoadedPage", "PageOptions", "Pages"]

_KEEP_SECONDS = 7 * 86_400  # an outdated page still serves to revalidate, and when its site is down
_THIN_CHARACTERS = 400


class PageOptions(Struct, frozen=True):
    read: ReadOptions = ReadOptions()
    render: bool = True
    polite: bool = False  # obey robots.txt, on every hop
    freshness: Freshness = Freshness()


class LoadedPage(Struct, frozen=True):
    document: Document
    notices: tuple[Notice, ...] = ()
    private: bool = False  # it must not be kept for other callers


class _Copy(Struct, array_like=True):
    document: Document
    headers: dict[str, str]


class Pages:
    def __init__(self, settings: Settings, web: Web, readers: ReaderPool, cache: Cache) -> None:
        self._web = web
        self._readers = readers
        self._cache = TypedCache[_Copy](cache, "page", _Copy, settings)
        self._flights = SingleFlight[LoadedPage]()

    async def get(self, url: str, options: PageOptions, context: RequestContext) -> LoadedPage:
        """The page at a URL that came from `urls.repair` or `urls.resolve`, or a PageError."""
        url = urls.without_fragment(url)
        key = self._cache.key(url, options.read)
        old = await self._cache.get(key)
        if old and options.freshness.accepts(old):
            return _page(old.value.document)
        if options.freshness.cached_only:
            raise FetchFailed("the page is not in the cache, and max_age_hours=-1 forbids fetching it")
        try:
            async with asyncio.timeout(context.time_left):
                return await self._load_once(key, url, options, old.value if old else None, context)
        except TimeoutError:
            failure: FetchFailed = OutOfTime("the page was not fetched and read before the request's timeout")
        except FetchFailed as error:
            failure = error
        site_is_down = failure.http_status in (None, 429) or (failure.http_status or 0) >= 500
        if old and options.freshness.fallback and site_is_down:
            return _page(
                old.value.document, Notice("stale", f"served a stale copy, {old.age} old, because {failure}")
            )
        raise failure

    async def _load_once(
        self, key: str, url: str, options: PageOptions, old: _Copy | None, context: RequestContext
    ) -> LoadedPage:
        """Join the same work if it is under way, and go on alone if its starter had less time."""
        started_here = False

        async def load() -> LoadedPage:
            nonlocal started_here
            started_here = True
            return await self._load(key, url, options, old, context)

        while True:
            try:
                return await self._flights.run((key, options.render, options.polite), load)
            except OutOfTime:
                if started_here:
                    raise

    async def _load(
        self, key: str, url: str, options: PageOptions, old: _Copy | None, context: RequestContext
    ) -> LoadedPage:
        await self._readers.room(context)
        state = self._web.fetcher.new_state()
        copy, whole = await self._retrieve(url, options, old, state, context)
        private = headers.is_private(copy.headers) or any(
            urls.split(address).credentials for address in (url, copy.document.url)
        )
        if whole and not private:
            seconds = min(headers.lifetime(copy.headers), state.lifetime, _KEEP_SECONDS)
            await self._cache.put(key, CacheEntry.lasting(copy, seconds), keep=_KEEP_SECONDS)
        return _page(copy.document, private=private)

    async def _retrieve(
        self, url: str, options: PageOptions, old: _Copy | None, state: RedirectState, context: RequestContext
    ) -> tuple[_Copy, bool]:
        """A copy, and whether it is all that more time would have given."""
        fetcher = self._web.fetcher
        admit = self._web.robots.admit if options.polite else None
        conditions = (old.document.url, headers.conditions(old.headers)) if old else None
        while True:
            response = await fetcher.fetch(url, context, admit=admit, state=state, conditions=conditions)
            if old and response.status == 304:
                return _Copy(old.document, old.headers | response.headers), True
            document = await self._read_or_render(response, options, context)
            if not document.refresh:
                return _Copy(document, response.headers), response.cut or not document.notices
            state.redirect(response)
            url = urls.without_fragment(document.refresh)

    async def _read_or_render(
        self, response: Response, options: PageOptions, context: RequestContext
    ) -> Document:
        try:
            document = await self._read(response, options, context)
        except NeedsBrowser:
            if not options.render:
                raise
            return await self._render(response.url, options, context)
        if options.render and options.read.depth == "advanced" and _scripts_may_add(document, response):
            with contextlib.suppress(PageError):
                rendered = await self._render(response.url, options, context.within(context.time_left / 2))
                return max(document, rendered, key=lambda version: len(version.content))
        return document

    async def _render(self, url: str, options: PageOptions, context: RequestContext) -> Document:
        response = await self._web.browser.render(url, context)
        try:
            return await self._read(response, options, context)
        except NeedsBrowser:
            raise NeedsBrowser("the page stayed empty even after its JavaScript ran in a browser") from None

    async def _read(self, response: Response, options: PageOptions, context: RequestContext) -> Document:
        document = await self._readers.read(
            response.body,
            response.content_type,
            response.url,
            options.read,
            cut=response.cut,
            context=context,
        )
        images = tuple(image for image in document.images if not self._web.policy.blocks(image.url))
        return _without_password(replace(document, images=images))


def _without_password(document: Document) -> Document:
    """Relative links inherit the URL's password. A crawl needs it in `links`, but readers must not see it."""
    if not (credentials := urls.split(document.url).credentials):
        return document
    return replace(
        document,
        content=document.content.replace(f"//{credentials}@", "//"),
        favicon=document.favicon and urls.without_credentials(document.favicon),
        images=tuple(replace(image, url=urls.without_credentials(image.url)) for image in document.images),
    )


def _scripts_may_add(document: Document, response: Response) -> bool:
    thin = document.kind == "html" and not document.refresh and len(document.content) < _THIN_CHARACTERS
    return thin and b"<script" in response.body


def _page(document: Document, *notices: Notice, private: bool = False) -> LoadedPage:
    url = urls.without_credentials(document.url)
    return LoadedPage(
        document, tuple(replace(each, url=url) for each in (*notices, *document.notices)), private
    )
