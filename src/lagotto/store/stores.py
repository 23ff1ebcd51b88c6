"""The stores that the settings choose: files in DATA_DIR, or servers that replicas share."""

import asyncio
from typing import Protocol

from lagotto.settings import Settings
from lagotto.store.cache import NoCache, Shelf, WriteBehindCache
from lagotto.store.database import Database
from lagotto.store.disk import DiskShelf
from lagotto.store.health import Check
from lagotto.store.pacer import LocalPacer
from lagotto.types import Pacer


class _Store(Protocol):
    async def check(self) -> Check: ...

    async def aclose(self) -> None: ...


class Stores:
    """Nothing is opened or created until it is used."""

    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings)
        self.pacer: Pacer = LocalPacer()
        self._stores: list[_Store] = [self.database]
        shelf: Shelf | None = None
        if settings.redis_url:
            from lagotto.store.redis import RedisLink, RedisPacer, RedisShelf

            link = RedisLink(settings.redis_url)
            self._stores.append(link)
            shelf, self.pacer = RedisShelf(link), RedisPacer(link)
        elif settings.cache_max_mb:
            shelf = disk = DiskShelf(settings.data_dir / "cache.db", settings.cache_max_mb * 2**20)
            self._stores.append(disk)
        self.cache = WriteBehindCache(shelf) if shelf and settings.cache_max_mb else NoCache()

    async def check(self) -> list[Check]:
        """Try each store. Requests are served without any of them, so none of this is a reason to stop."""
        return await asyncio.gather(*(store.check() for store in self._stores))

    async def aclose(self) -> None:
        await self.cache.flush()
        await asyncio.gather(*(store.aclose() for store in self._stores))
