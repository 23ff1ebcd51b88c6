"""Typed, dated entries over the cache's bytes, and the caller's say in how old they may be."""

import hashlib
import time
from typing import Any, Generic, Self, TypeVar

import msgspec
from msgspec import Struct

from lagotto import __version__
from lagotto.metrics import CACHE
from lagotto.types import Cache

T = TypeVar("T")


class CacheEntry(Struct, Generic[T], array_like=True):
    value: T
    made_at: float
    fresh_until: float

    @classmethod
    def lasting(cls, value: T, seconds: float) -> Self:
        now = time.time()
        return cls(value, now, now + seconds)

    @property
    def age(self) -> str:
        minutes = (time.time() - self.made_at) / 60
        return f"{minutes:.0f} min" if minutes < 120 else f"{minutes / 60:.0f} h"


class Freshness(Struct, frozen=True):
    max_age: float | None = None  # seconds; None leaves it to the entry's own lifetime
    cached_only: bool = False
    fallback: bool = True  # an old entry may stand in when a new one cannot be had

    def accepts(self, entry: CacheEntry[Any]) -> bool:
        if self.max_age is None:
            return self.cached_only or time.time() < entry.fresh_until
        return time.time() - entry.made_at < self.max_age


class TypedCache(Generic[T]):
    """One kind of entry. `scope` holds the settings that shape such entries, so other settings miss them."""

    def __init__(self, cache: Cache, kind: str, value_type: Any, scope: object) -> None:
        self._cache = cache
        self._kind = kind
        self._decoder = msgspec.msgpack.Decoder(CacheEntry[value_type])
        self._scope = msgspec.msgpack.encode((__version__, scope))

    def key(self, *parts: object) -> str:
        digest = hashlib.blake2b(self._scope + msgspec.msgpack.encode(parts), digest_size=16)
        return f"{self._kind}:{digest.hexdigest()}"

    async def get(self, key: str) -> CacheEntry[T] | None:
        try:
            entry: CacheEntry[T] | None = self._decoder.decode(await self._cache.get(key) or b"")
        except (msgspec.DecodeError, UnicodeError):  # absent or damaged
            entry = None
        outcome = "miss" if not entry else "hit" if time.time() < entry.fresh_until else "stale"
        CACHE.labels(self._kind, outcome).inc()
        return entry

    async def put(self, key: str, entry: CacheEntry[T], *, keep: float = 0) -> None:
        """Hold the entry while it is fresh, and for `keep` seconds in any case."""
        if (seconds := max(keep, entry.fresh_until - time.time())) > 0:
            await self._cache.set(key, msgspec.msgpack.encode(entry), seconds)
