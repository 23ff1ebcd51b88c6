"""The limits on requests to each host, for all callers together: few at a time, and fewer if it complains."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from weakref import WeakValueDictionary

from lagotto.context import RequestContext
from lagotto.errors import OutOfTime
from lagotto.metrics import QUEUE_DEPTH
from lagotto.runtime.scheduling import FairSemaphore
from lagotto.types import RateLimiter

_FIRST_INTERVAL, _LONGEST_INTERVAL, _FORGOTTEN_INTERVAL = 0.1, 2.0, 0.02
_BACKOFF = 1.5  # doubling overshoots, since a site's count takes a while to show the new rate
_RECOVERY = 0.98  # each success shortens the interval by this factor
_MEMORY_SECONDS = 60
_QUICK_SECONDS = 1


@dataclass
class _Backoff:
    """The interval between requests to a host that has refused one as too many."""

    interval: float = 0.0
    since: float = 0.0


@dataclass
class _RequestSlots:
    """One request's slots at one host.

    One of them is withheld until the request has shown that its pages are quick, so that its slow pages
    shut no other caller out.
    """

    semaphore: FairSemaphore
    one_withheld: bool = False
    quick_pages: int = 0  # in a row

    def record(self, seconds: float) -> None:
        self.quick_pages = self.quick_pages + 1 if seconds < _QUICK_SECONDS else 0
        if self.one_withheld and self.quick_pages >= self.semaphore.size:
            self.one_withheld = False
            self.semaphore.release()


class HostLimiter:
    """Decides when a request to a host may start. Semaphores bound how many, the rate limiter how often."""

    def __init__(self, rate_limiter: RateLimiter, *, per_host: int, total: int) -> None:
        self._rate_limiter = rate_limiter
        self._per_host = per_host
        self._all_slots = FairSemaphore(total)
        self._host_slots: WeakValueDictionary[str, FairSemaphore] = WeakValueDictionary()
        self._request_slots: WeakValueDictionary[tuple[str, str], _RequestSlots] = WeakValueDictionary()
        self._backoffs: dict[str, _Backoff] = {}
        QUEUE_DEPTH.labels("fetch").set_function(self._waiting)

    @asynccontextmanager
    async def hold(self, host: str, context: RequestContext, interval: float = 0) -> AsyncIterator[None]:
        """Hold a slot for one request to `host`, which starts at least `interval` after the one before."""
        own_slots = await self._slots_of_request(host, context)
        host_slots = self._host_slots.setdefault(host, FairSemaphore(self._per_host))
        async with own_slots.semaphore.hold(context), host_slots.hold(context):
            await self._wait_for_rate_limit(host, context, interval)
            async with self._all_slots.hold(context):
                began = time.monotonic()
                yield
                own_slots.record(time.monotonic() - began)

    async def slow_down(self, host: str, *, asked_at: float, block: float) -> None:
        """The host refused a request sent at `asked_at` as one too many. Send none for `block` seconds."""
        now = time.monotonic()
        for name, backoff in list(self._backoffs.items()):
            if now - backoff.since >= _MEMORY_SECONDS:
                del self._backoffs[name]
        backoff = self._backoffs.setdefault(host, _Backoff())
        if asked_at >= backoff.since:  # requests already under way say nothing about the new rate
            backoff.interval = min(max(_BACKOFF * backoff.interval, _FIRST_INTERVAL), _LONGEST_INTERVAL)
            backoff.since = now
        if block:
            await self._rate_limiter.block(f"host:{host}", block)

    def speed_up(self, host: str) -> None:
        """The host has answered a request."""
        if backoff := self._backoffs.get(host):
            backoff.interval *= _RECOVERY
            forgotten = time.monotonic() - backoff.since > _MEMORY_SECONDS
            if backoff.interval < _FORGOTTEN_INTERVAL or forgotten:
                del self._backoffs[host]

    async def _slots_of_request(self, host: str, context: RequestContext) -> _RequestSlots:
        slots = self._request_slots.get((host, context.id))
        if slots is None:
            slots = self._request_slots[host, context.id] = _RequestSlots(FairSemaphore(self._per_host))
            if self._per_host > 1:
                await slots.semaphore.acquire(context.id)  # it is new, so this does not wait
                slots.one_withheld = True
        return slots

    async def _wait_for_rate_limit(self, host: str, context: RequestContext, interval: float) -> None:
        if backoff := self._backoffs.get(host):
            interval = max(interval, backoff.interval)
        name = f"host:{host}"
        while wait := await self._rate_limiter.reserve(name, interval, max_wait=context.time_left):
            if wait > context.time_left:
                reason = f"{host} limits requests, and the next is not due for {wait:.0f} s"
                raise OutOfTime(reason, http_status=429)
            await asyncio.sleep(wait)
            if not await self._rate_limiter.blocked_for(name):  # a block may have begun meanwhile
                return

    def _waiting(self) -> float:
        semaphores = [self._all_slots, *self._host_slots.values()]
        semaphores += (slots.semaphore for slots in self._request_slots.values())
        return sum(semaphore.waiting.total() for semaphore in semaphores)
