"""The stores that the settings choose: files in DATA_DIR, or servers that replicas share."""

import asyncio
from typing import TYPE_CHECKING, Protocol

from lagotto.runtime.health import Health
from lagotto.settings import Settings
from lagotto.store.cache import CacheBackend, NoCache, WriteBehindCache
from lagotto.store.disk import DiskBackend
from lagotto.store.rate_limiter import LocalRateLimiter
from lagotto.types import RateLimiter

if TYPE_CHECKING:
    from lagotto.store.database import Database


class _Store(Protocol):
    async def check(self) -> Health: ...

    async def aclose(self) -> None: ...


class Stores:
    """The cache, the rate limiter and the database. Nothing is opened or created until it is used."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._database: Database | None = None
        self.rate_limiter: RateLimiter = LocalRateLimiter()
        self._stores: list[_Store] = []  # behind the cache and the rate limiter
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

    @property
    def database(self) -> "Database":
        """SQLAlchemy is imported only here, since the Python API and most commands have no use for it."""
        if self._database is None:
            from lagotto.store.database import Database

            self._database = Database(self._settings)
        return self._database

    async def check(self) -> list[Health]:
        """Try each store. Requests are served without any of them, so none of this is a reason to stop."""
        stores: list[_Store] = [self.database, *self._stores]
        return await asyncio.gather(*(store.check() for store in stores))

    async def check_database(self) -> Health:
        return await self.database.check_writing()

    async def check_cache(self) -> list[Health]:
        """Write to the cache's file, or to Redis."""
        settings = self._settings
        whereabouts = "at REDIS_URL" if settings.redis_url else f"in {settings.data_dir}"
        findings = []
        for store in self._stores:
            health = await store.check()
            if health.ok:
                health = Health(health.name, "ok", f"can be written, {whereabouts}")
            findings.append(health)
        if not settings.cache_max_mb:
            findings.append(Health("cache", "off", "nothing is cached", "unset CACHE_MAX_MB"))
        return findings

    async def aclose(self) -> None:
        await self.cache.flush()
        closing = [store.aclose() for store in self._stores]
        if self._database:
            closing.append(self._database.aclose())
        await asyncio.gather(*closing)
