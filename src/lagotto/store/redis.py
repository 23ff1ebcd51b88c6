"""The cache and the rate limiter in Redis or Valkey, shared by replicas. Imported only with REDIS_URL."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext
from typing import Any

from redis.asyncio import ConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, RedisError, ResponseError

from lagotto.errors import SettingsError
from lagotto.runtime.health import Health, HealthMonitor
from lagotto.runtime.tasks import cancel_all
from lagotto.store.cache import Batch
from lagotto.store.rate_limiter import LocalRateLimiter

log = logging.getLogger("lagotto.store")

_CONNECTIONS = 32
_REQUEST_SECONDS = 0.3  # what an outage can add to the requests that discover it
_BACKGROUND_SECONDS = 3
_PROBE_EVERY = 0.5
_TICK = 0.01
# Redis serves one client at a time, and a reply must arrive within _REQUEST_SECONDS.
_MAX_VALUE_BYTES = 8_000_000
_PIPELINE_BYTES = 4_000_000

# LocalRateLimiter's algorithm, in milliseconds on Redis's clock. A block is a key that expires with it.
_RESERVE = """
local interval, max_wait, burst = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + clock[2] / 1000
local reserved = math.max(0, (tonumber(redis.call('GET', KEYS[1])) or 0) - now)
local wait = math.max(0, reserved - (burst - 1) * interval, redis.call('PTTL', KEYS[2]))
if interval > 0 and wait <= max_wait then
    reserved = math.max(reserved, wait) + interval
    redis.call('SET', KEYS[1], string.format('%.3f', now + reserved), 'PX', math.ceil(reserved))
end
return tostring(wait)
"""
_BLOCK = """
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[1]) then redis.call('SET', KEYS[1], '', 'PX', ARGV[1]) end
"""


class RedisLink:
    """The connection to Redis, with a circuit breaker.

    After one failure nobody waits for Redis, until a probe in the background finds it well again.
    """

    def __init__(self, url: str) -> None:
        try:
            pool = ConnectionPool.from_url(url, retry=Retry(NoBackoff(), 0))
            pool.make_connection()  # type: ignore[no-untyped-call]  # finds unknown options now
        except (ValueError, TypeError, RedisError):
            raise SettingsError("REDIS_URL: must read like redis://:password@host:6379/0") from None
        self.client = Redis.from_pool(pool)
        self._connections = asyncio.Semaphore(_CONNECTIONS)
        self._health = HealthMonitor("redis", log)
        self._prober: asyncio.Task[None] | None = None

    async def ask(self, command: Callable[[], Awaitable[Any]], seconds: float = _REQUEST_SECONDS) -> Any:
        """The command's reply, or None when there is none to be had."""
        async with self._connections if self._prober is None else nullcontext():
            if self._prober is not None:
                return None
            try:
                async with _timeout_in_ticks(seconds):
                    return await command()
            except ResponseError as error:  # full or read-only: it is quick, and other commands may work
                self._health.failed(*_explain(error))
            except (RedisError, OSError) as error:
                self._health.failed(*_explain(error))
                self._prober = self._prober or asyncio.create_task(self._probe())
            return None

    async def check(self) -> Health:
        if await self.ask(self._touch, 1):
            self._health.worked()
        return self._health.health

    async def aclose(self) -> None:
        cancel_all([self._prober] if self._prober else [])
        closing = asyncio.ensure_future(self.client.aclose())
        await asyncio.wait([closing], timeout=1)
        cancel_all([closing])

    async def _touch(self) -> Any:
        return await self.client.set("lagotto:check", b"", px=1000)

    async def _probe(self) -> None:
        while True:
            await asyncio.sleep(_PROBE_EVERY)
            try:
                async with _timeout_in_ticks(_REQUEST_SECONDS):
                    await self._touch()
            except ResponseError:
                break
            except (RedisError, OSError):
                continue
            self._health.worked()
            break
        self._prober = None


@asynccontextmanager
async def _timeout_in_ticks(seconds: float) -> AsyncIterator[None]:
    """A timeout that counts ticks of the event loop, so that our own stalls are not blamed on Redis."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def tick(left: float) -> None:
        nonlocal timer
        if left > 0:
            timer = loop.call_later(_TICK, tick, left - _TICK)
        else:
            limit.reschedule(0)

    async with asyncio.timeout(None) as limit:
        timer = loop.call_later(_TICK, tick, seconds - _TICK)
        try:
            yield
        finally:
            timer.cancel()


def _explain(error: Exception) -> tuple[str, str]:
    """The client's own message is left out: it can quote the URL or a stored value."""
    if isinstance(error, AuthenticationError):
        return "Redis refuses the password", "check REDIS_URL"
    if isinstance(error, ResponseError):
        return (
            "Redis refuses commands",
            "let REDIS_URL name a primary that allows scripts, with maxmemory-policy allkeys-lru",
        )
    return "Redis does not answer, so nothing is cached and each replica counts alone", "check REDIS_URL"


class RedisBackend:
    """A cache backend that replicas share."""

    def __init__(self, link: RedisLink) -> None:
        self._link = link

    async def read(self, key: bytes) -> bytes | None:
        value: bytes | None = await self._link.ask(lambda: self._link.client.get(_cache_key(key)))
        return value

    async def write(self, batch: Batch) -> None:
        pipeline = self._link.client.pipeline(transaction=False)
        size = 0
        for key, stored in batch.items():
            lifetime = _milliseconds(stored.expires - time.time()) if stored else 0
            if stored and lifetime and len(stored.value) <= _MAX_VALUE_BYTES:
                pipeline.set(_cache_key(key), stored.value, px=lifetime)
                size += len(stored.value)
            else:
                pipeline.delete(_cache_key(key))
            if size > _PIPELINE_BYTES:
                await self._link.ask(pipeline.execute, _BACKGROUND_SECONDS)
                pipeline, size = self._link.client.pipeline(transaction=False), 0
        await self._link.ask(pipeline.execute, _BACKGROUND_SECONDS)


class RedisRateLimiter:
    """A rate limiter for all replicas together, and for this one alone while Redis is away."""

    def __init__(self, link: RedisLink) -> None:
        self._link = link
        self._local = LocalRateLimiter()
        self._reserve = link.client.register_script(_RESERVE)
        self._block = link.client.register_script(_BLOCK)

    async def reserve(self, name: str, interval: float, *, max_wait: float, burst: int = 1) -> float:
        keys = [_limiter_key("reserved", name), _limiter_key("blocked", name)]
        terms = [_capped(interval) * 1000, _capped(max_wait) * 1000, burst]
        wait = await self._link.ask(lambda: self._reserve(keys, terms))
        if wait is None:
            return await self._local.reserve(name, interval, max_wait=max_wait, burst=burst)
        if (seconds := float(wait) / 1000) <= max_wait:  # so that an outage brings no fresh burst
            await self._local.reserve(name, interval, max_wait=math.inf, burst=burst)
        return seconds

    async def block(self, name: str, seconds: float) -> None:
        await self._local.block(name, seconds)
        if (length := _milliseconds(seconds)) > 0:
            await self._link.ask(lambda: self._block([_limiter_key("blocked", name)], [length]))

    async def blocked_for(self, name: str) -> float:
        left = await self._link.ask(lambda: self._link.client.pttl(_limiter_key("blocked", name)))
        return max((left or 0) / 1000, await self._local.blocked_for(name))


def _cache_key(key: bytes) -> bytes:
    return b"lagotto:cache:" + key


def _limiter_key(kind: str, name: str) -> bytes:
    return f"lagotto:{kind}:{name}".encode(errors="surrogatepass")


def _capped(seconds: float) -> float:
    """A site may ask for any delay, and Redis takes only so large a number."""
    return min(seconds, 365 * 86400)


def _milliseconds(seconds: float) -> int:
    return round(_capped(max(seconds, 0)) * 1000)
