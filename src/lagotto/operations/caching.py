"""Typed, dated entries over the cache's bytes, their keys, and the caller's say in how old they may be."""

import hashlib
import time
from typing import Any, Generic, Literal, Self, TypeVar

import msgspec
from msgspec import Struct

from lagotto import __version__
from lagotto.metrics import CACHE
from lagotto.settings import Settings
from lagotto.types import Cache

T = TypeVar("T")

EntryKind = Literal["hits", "ranked", "page", "rendering", "body", "document", "snapshot"]

_FETCHING = ("allow_private_networks", "allowed_networks", "blocked_domains", "user_agent", "fetch_max_bytes")
_SEARCHING = ("sources", "searxng_url", "tavily_base_url", "builtin_engines")
_ANSWERING = ("answer_enabled", "answer_model", "answer_base_url", "anthropic_api_key")
# The settings that shape each kind of entry. What one address policy fetched is never served under another.
_SHAPED_BY: dict[EntryKind, tuple[str, ...]] = {
    "hits": _SEARCHING,
    "ranked": (*_SEARCHING, *_FETCHING, *_ANSWERING, "rerank", "render"),
    "page": _FETCHING,
    "rendering": _FETCHING,
    "body": _FETCHING,
    "document": _FETCHING,
    "snapshot": _FETCHING,
}


class CacheKeys:
    """Makes every key of the cache, for one kind of entry.

    A key is a hash, since its parts hold queries and URLs. It also covers the release and the settings that
    shape such entries, so that no server reads what a different one has written.
    """

    def __init__(self, kind: EntryKind, settings: Settings) -> None:
        self._kind = kind
        values = [getattr(settings, name) for name in _SHAPED_BY[kind]]
        # A secret's repr tells only that it is set.
        self._scope = msgspec.msgpack.encode((__version__, values), enc_hook=repr)

    def __call__(self, *parts: object) -> str:
        digest = hashlib.blake2b(self._scope + msgspec.msgpack.encode(parts), digest_size=16)
        return f"{self._kind}:{digest.hexdigest()}"


class CacheEntry(Struct, Generic[T], array_like=True):
    """A value, when it was made, and for how long it holds. Both moments are on the wall clock."""

    value: T
    made_at: float
    fresh_until: float

    @classmethod
    def lasting(cls, value: T, seconds: float) -> Self:
        now = time.time()
        return cls(value, now, now + seconds)

    @property
    def is_fresh(self) -> bool:
        return self.is_younger_than(self.fresh_until - self.made_at)

    def is_younger_than(self, seconds: float) -> bool:
        """An entry from the future, as after the clock has stepped back, may be of any age."""
        return 0 <= time.time() - self.made_at < seconds

    @property
    def age(self) -> str:
        """The age in words."""
        minutes = max(0, time.time() - self.made_at) / 60
        return f"{minutes:.0f} min" if minutes < 120 else f"{minutes / 60:.0f} h"


class Freshness(Struct, frozen=True):
    """How old a cached entry may be for one caller."""

    max_age: float | None = None  # seconds; None leaves it to the entry's own lifetime
    cached_only: bool = False
    fallback: bool = True  # an old entry may stand in when a new one cannot be had

    def accepts(self, entry: CacheEntry[Any]) -> bool:
        if self.max_age is not None:
            return entry.is_younger_than(self.max_age)
        return self.cached_only or entry.is_fresh


class TypedCache(Generic[T]):
    """The entries of one kind, as values of one type."""

    def __init__(self, cache: Cache, kind: EntryKind, value_type: Any, settings: Settings) -> None:
        self._cache = cache
        self._decoder = msgspec.msgpack.Decoder(CacheEntry[value_type])
        self._lookups = {outcome: CACHE.labels(kind, outcome) for outcome in ("hit", "stale", "miss")}
        self.key = CacheKeys(kind, settings)

    async def get(self, key: str) -> CacheEntry[T] | None:
        """The entry, however old."""
        entry = await self.peek(key)
        if entry is None:
            self._lookups["miss"].inc()
        else:
            self._lookups["hit" if entry.is_fresh else "stale"].inc()
        return entry

    async def peek(self, key: str) -> CacheEntry[T] | None:
        """Like `get`, for a second look that the metrics should not count."""
        if not (encoded := await self._cache.get(key)):
            return None
        try:
            return self._decoder.decode(encoded)
        except (msgspec.DecodeError, UnicodeError):  # damaged
            return None

    async def put(self, key: str, entry: CacheEntry[T], *, keep: float = 0) -> None:
        """Hold the entry while it is fresh, and for `keep` seconds in any case."""
        if (seconds := max(keep, entry.fresh_until - time.time())) > 0:
            await self._cache.set(key, msgspec.msgpack.encode(entry), seconds)

    async def delete(self, key: str) -> None:
        await self._cache.delete(key)
