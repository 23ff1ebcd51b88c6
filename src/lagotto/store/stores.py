"""The stores that the settings choose: files in DATA_DIR, or servers that replicas share."""

import asyncio
from typing import Protocol

from lagotto.runtime.health import Health
from lagotto.settings import Settings
from lagotto.store.cache import CacheBackend, NoCache, WriteBehindCache
from lagotto.store.database import Database
from lagotto.store.disk import DiskBackend
from lagotto.store.rate_limiter import LocalRateLimiter
from lagotto.types import RateLimiter


class _Store(Protocol):
    async def check(self) -> Health: ...

    async def aclose(self) -> None: ...


class Stores:
    """Nothing is opened or created until it is used."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.database = Database(settings)
        self.rate_limiter: RateLimiter = LocalRateLimiter()
        self._stores: list[_Store] = [self.database]
        backend: CacheBackend | None = None
        if settings.redis_url:
            from lagotto.store.redis import RedisBackend, RedisLink, RedisRateLimiter

            link = RedisLink(settings.redis_url)
            self._stores.append(link)
            backend, self.rate_limiter = RedisBackend(link), RedisRateLimiter(link)
        elif settings.cache_max_mb:
            backend = disk = DiskBackend(settings.data_dir / "cache.db", settings.cache_max_mb * 2**20)
            self._stores.append(disk)
        self.cache = WriteBehindCache(backend) if backend and settings.cache_max_mb else NoCache()

    async def check(self) -> list[Health]:
        """Try each store. Requests are served without any of them, so none of this is a reason to stop."""
        return await asyncio.gather(*(store.check() for store in self._stores))

    async def check_database(self) -> Health:
        return await self.database.check_writing()

    async def check_cache(self) -> list[Health]:
        """Write to the cache's file, or to Redis."""
        settings = self._settings
        place = "at REDIS_URL" if settings.redis_url else f"in {settings.data_dir}"
        findings = []
        for store in self._stores:
            if store is not self.database:
                health = await store.check()
                findings.append(
                    Health(health.name, "ok", f"can be written, {place}") if health.ok else health
                )
        if not settings.cache_max_mb:
            findings.append(Health("cache", "off", "nothing is cached", "unset CACHE_MAX_MB"))
        return findings

    async def aclose(self) -> None:
        await self.cache.flush()
        await asyncio.gather(*(store.aclose() for store in self._stores))
