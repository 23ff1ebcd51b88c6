"""Responses in the cache: a small entry under the address, and the body apart under its version.

A repeat needs only the entry and a document derived earlier, so it never loads the body.
"""

import secrets

from msgspec import Struct
from msgspec.structs import replace

from lagotto.errors import FetchFailed
from lagotto.operations.caching import CacheEntry, CacheKeys, EntryKind, TypedCache
from lagotto.settings import Settings
from lagotto.types import Cache
from lagotto.web.response import Response

KEEP_SECONDS = 7 * 86_400  # an outdated response still serves to revalidate, and when its site is down
_MEDIA_TYPES = ("audio/", "video/", "image/")  # large, and about to be found unreadable


class CacheMiss(FetchFailed):
    """The cache lacks something that the page needs. Only a caller who forbids fetching gets to see this."""

    def __init__(self) -> None:
        super().__init__("the page is not in the cache, and max_age_hours=-1 forbids fetching it")


class StoredResponse(Struct, frozen=True, array_like=True):
    """A whole response, without its body and cookies."""

    response: Response
    version: str  # names the body, and ties to it whatever is derived from it
    rendered_from: str | None = None  # for what a browser showed, the version of the page that it was sent to


class PageCopy(Struct, frozen=True):
    """A response at hand, from the cache or from the site."""

    key: str
    entry: CacheEntry[StoredResponse]
    received: Response | None = None  # with its body and cookies, if it has just arrived
    kept: bool = True  # the cache holds it

    @property
    def response(self) -> Response:
        return self.received or self.entry.value.response

    @property
    def version(self) -> str:
        return self.entry.value.version


class ResponseCache:
    """The cached responses of one kind: as sites sent them, or as a browser showed them."""

    def __init__(self, cache: Cache, kind: EntryKind, settings: Settings) -> None:
        self._cache = cache
        self._entries = TypedCache[StoredResponse](cache, kind, StoredResponse, settings)
        self._body_key = CacheKeys("body", settings)
        self.key = self._entries.key

    async def get(self, key: str) -> PageCopy | None:
        """The copy under a key, however old."""
        entry = await self._entries.get(key)
        return PageCopy(key, entry) if entry else None

    async def peek(self, key: str) -> PageCopy | None:
        """Like `get`, for a second look that the metrics should not count."""
        entry = await self._entries.peek(key)
        return PageCopy(key, entry) if entry else None

    async def body(self, copy: PageCopy) -> bytes:
        """Raises CacheMiss if the body was too large to keep, or has made room for others."""
        if copy.received:
            return copy.received.body
        body = await self._cache.get(self._body_key(copy.version))
        if body is None:
            raise CacheMiss
        return body

    async def put(
        self, key: str, response: Response, old: PageCopy | None, *, rendered_from: str | None = None
    ) -> PageCopy:
        """Take in the newest response for a key. It ends the `old` one, even if it may not be kept itself."""
        stored = StoredResponse(replace(response, body=b"", cookies=()), secrets.token_hex(12), rendered_from)
        entry = CacheEntry.lasting(stored, min(response.lifetime or 0, KEEP_SECONDS))
        if response.incomplete:  # it tells nothing of the whole page, so the old one stands
            return PageCopy(key, entry, response, kept=False)
        if old:
            await self.delete(old)
        if response.lifetime is None:
            return PageCopy(key, entry, response, kept=False)
        if not response.location and not response.content_type.startswith(_MEDIA_TYPES):
            await self._cache.set(self._body_key(stored.version), response.body, KEEP_SECONDS)
        await self._entries.put(key, entry, keep=KEEP_SECONDS)
        return PageCopy(key, entry, response)

    async def renew(self, old: PageCopy, confirmed: Response) -> PageCopy:
        """The site says that the body is unchanged. `confirmed` is the old response with the new headers."""
        if confirmed.lifetime is None:
            return await self.put(old.key, replace(confirmed, body=await self.body(old)), old)
        stored = replace(old.entry.value, response=confirmed)
        entry = CacheEntry.lasting(stored, min(confirmed.lifetime, KEEP_SECONDS))
        await self._entries.put(old.key, entry, keep=KEEP_SECONDS)
        return PageCopy(old.key, entry)

    async def mark_as_redirect(self, copy: PageCopy, target: str) -> None:
        """Reading has shown that a page only sends its visitors on, so keep it as the redirect that it is."""
        current = await self.peek(copy.key)
        if current and current.version == copy.version:
            stored = current.entry.value
            redirect = replace(stored, response=replace(stored.response, location=target))
            await self._entries.put(copy.key, replace(current.entry, value=redirect), keep=KEEP_SECONDS)

    async def delete(self, copy: PageCopy) -> None:
        """What was derived from the copy goes out of reach with it."""
        await self._entries.delete(copy.key)
        await self._cache.delete(self._body_key(copy.version))
