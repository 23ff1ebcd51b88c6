"""Documents, derived from responses by the readers and kept for as long as their response is."""

from msgspec import Struct
from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import NeedsBrowser
from lagotto.operations.caching import CacheEntry, TypedCache
from lagotto.operations.pages.responses import KEEP_SECONDS, PageCopy, ResponseCache
from lagotto.operations.pages.sharing import SharedWork
from lagotto.reading.pool import ReaderPool
from lagotto.settings import Settings
from lagotto.types import Cache, Document, ReadOptions
from lagotto.web.address import AddressPolicy

_THIN_CHARACTERS = 400


class DerivedDocument(Struct, frozen=True, array_like=True):
    """What reading made of one version of a response."""

    version: str
    document: Document | None  # None for a shell that only scripts fill in
    scripts_may_add: bool = False  # it has scripts, and little text


class DocumentReader:
    """Reads responses, each once for every set of options."""

    def __init__(self, readers: ReaderPool, policy: AddressPolicy, cache: Cache, settings: Settings) -> None:
        self._readers = readers
        self._policy = policy
        self._cache = TypedCache[DerivedDocument](cache, "document", DerivedDocument, settings)
        timeout_message = "the page was fetched, but not read before the request's timeout"
        self._shared = SharedWork[DerivedDocument](timeout_message, _is_cut_short)

    async def read(
        self, copy: PageCopy, source: ResponseCache, url: str, options: ReadOptions, context: RequestContext
    ) -> DerivedDocument:
        """`url` is the copy's address, with an app's route if it has one. Raises Unreadable or CacheMiss."""
        # The version is not in the key, so that a page that always changes does not fill the cache.
        key = self._cache.key(copy.key, url, options)
        if not copy.received:
            entry = await self._cache.get(key)
            if entry and entry.value.version == copy.version:
                return entry.value

        async def read_and_keep() -> DerivedDocument:
            derived = await self._read(copy, await source.body(copy), url, options, context)
            if copy.kept and not _is_cut_short(derived):
                await self._cache.put(key, CacheEntry.lasting(derived, KEEP_SECONDS))
            return derived

        return await self._shared.run((key, copy.version), read_and_keep, context)

    async def _read(
        self, copy: PageCopy, body: bytes, url: str, options: ReadOptions, context: RequestContext
    ) -> DerivedDocument:
        response = copy.response
        try:
            document = await self._readers.read(
                body, response.content_type, url, options, cut=response.cut, context=context
            )
        except NeedsBrowser:
            return DerivedDocument(copy.version, None)
        images = tuple(image for image in document.images if not self._policy.blocks(image.url))
        document = _without_password(replace(document, images=images))
        thin = document.kind == "html" and not document.refresh and len(document.content) < _THIN_CHARACTERS
        return DerivedDocument(copy.version, document, thin and b"<script" in body)


def _is_cut_short(derived: DerivedDocument) -> bool:
    """Whether more time would have given more. Blank or damaged parts will be the same tomorrow."""
    notices = derived.document.notices if derived.document else ()
    return any(notice.kind == "timeout" for notice in notices)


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
