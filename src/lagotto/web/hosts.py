"""Manners toward each host, shared by all callers: few requests at a time, and fewer when it complains."""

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
_BACKOFF = 1.5  # doubling overshoots, since a site's count takes a while to show the new pace
_RECOVERY = 0.98  # each success shortens the interval by this factor
_MEMORY_SECONDS = 60
_QUICK_SECONDS = 1


@dataclass
class _Slowdown:
    interval: float = 0.0
    since: float = 0.0


class _RequestSlots(FairSemaphore):
    """One call's places at one host.

    The host's last place is kept from it, so that its slow pages shut no other caller out, until it has shown
    that its pages are quick.
    """

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.active = self._kept = min(1, size - 1)
        self._quick = 0

    def note(self, seconds: float) -> None:
        self._quick = self._quick + 1 if seconds < _QUICK_SECONDS else 0
        if self._kept and self._quick >= self.size:
            self._kept = 0
            self.release()


class HostLimiter:
    def __init__(self, rate_limiter: RateLimiter, *, each: int, total: int) -> None:
        self._rate_limiter = rate_limiter
        self._each = each
        self._all = FairSemaphore(total)
        self._by_host: WeakValueDictionary[str, FairSemaphore] = WeakValueDictionary()
        self._by_request: WeakValueDictionary[tuple[str, str], _RequestSlots] = WeakValueDictionary()
        self._slowed: dict[str, _Slowdown] = {}
        QUEUE_DEPTH.labels("fetch").set_function(self._waiting)

    @asynccontextmanager
    async def hold(self, host: str, context: RequestContext, interval: float = 0) -> AsyncIterator[None]:
        """Wait until a request to `host` may start, at least `interval` after the one before."""
        mine = self._by_request.setdefault((host, context.id), _RequestSlots(self._each))
        everyone = self._by_host.setdefault(host, FairSemaphore(self._each))
        async with mine.hold(context), everyone.hold(context):
            await self._keep_pace(host, context, interval)
            async with self._all.hold(context):
                began = time.monotonic()
                yield
                mine.note(time.monotonic() - began)

    async def slow_down(self, host: str, *, asked_at: float, block: float) -> None:
        """The host refused a request sent at `asked_at` as one too many."""
        now = time.monotonic()
        self._slowed = {h: s for h, s in self._slowed.items() if now - s.since < _MEMORY_SECONDS}
        slowdown = self._slowed.setdefault(host, _Slowdown())
        if asked_at >= slowdown.since:  # requests already under way say nothing about the new pace
            slowdown.interval = min(max(_BACKOFF * slowdown.interval, _FIRST_INTERVAL), _LONGEST_INTERVAL)
            slowdown.since = now
        if block:
            await self._rate_limiter.block(f"host:{host}", block)

    def speed_up(self, host: str) -> None:
        if slowdown := self._slowed.get(host):
            slowdown.interval *= _RECOVERY
            forgotten = time.monotonic() - slowdown.since > _MEMORY_SECONDS
            if slowdown.interval < _FORGOTTEN_INTERVAL or forgotten:
                del self._slowed[host]

    async def _keep_pace(self, host: str, context: RequestContext, interval: float) -> None:
        if slowdown := self._slowed.get(host):
            interval = max(interval, slowdown.interval)
        name = f"host:{host}"
        while wait := await self._rate_limiter.reserve(name, interval, max_wait=context.time_left):
            if wait > context.time_left:
                reason = f"{host} limits requests, and the next is not due for {wait:.0f} s"
                raise OutOfTime(reason, http_status=429)
            await asyncio.sleep(wait)
            if not await self._rate_limiter.blocked_for(name):  # a block may have begun meanwhile
                return

    def _waiting(self) -> float:
        queues = [self._all, *self._by_host.values(), *self._by_request.values()]
        return sum(queue.waiting.total() for queue in queues)
