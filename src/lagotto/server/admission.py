"""Lets a bounded number of requests work at a time, and turns the overflow away quickly."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lagotto import metrics
from lagotto.errors import LagottoError, RateLimited, Unavailable
from lagotto.runtime.scheduling import FairSemaphore
from lagotto.settings import Settings

MAX_WAIT_SECONDS = 5
_RETRY_AFTER = 2


class Admission:
    """The server's queue of requests.

    Keys take turns in it, and one key can fill neither the queue nor the server against another.
    """

    def __init__(self, settings: Settings) -> None:
        self._size = settings.max_active_requests
        self._slots = FairSemaphore(self._size)
        # For a key with nothing at work: another's crawls can hold every ordinary slot for minutes.
        self._spare_slots = self._size // 8
        self._working: Counter[str] = Counter()
        self._waiting: dict[str, list[asyncio.Timeout]] = {}
        self._depth = metrics.QUEUE_DEPTH.labels("requests")

    @asynccontextmanager
    async def enter(self, owner: str, max_wait: float = MAX_WAIT_SECONDS) -> AsyncIterator[None]:
        full = self._slots.active >= self._size
        spare = full and self._spare_slots > 0 and owner not in self._working
        if spare:
            self._spare_slots -= 1
        elif full:
            await self._queue(owner, min(max_wait, MAX_WAIT_SECONDS))
        else:
            await self._slots.acquire(owner)
        self._working[owner] += 1
        try:
            yield
        finally:
            self._working[owner] -= 1
            if not self._working[owner]:
                del self._working[owner]
            if spare:
                self._spare_slots += 1
            else:
                self._slots.release()

    async def _queue(self, owner: str, max_wait: float) -> None:
        if self._queued() >= self._size:
            self._make_room(owner)
        try:
            async with asyncio.timeout(max_wait) as wait:
                self._waiting.setdefault(owner, []).append(wait)
                self._depth.set(self._queued())
                try:
                    await self._slots.acquire(owner)
                finally:
                    self._leave(owner, wait)
        except TimeoutError:
            raise self._refusal(owner) from None

    def _make_room(self, owner: str) -> None:
        """Turn away the last request of the key with the longest queue, which may be this one."""
        longest = max(self._waiting, key=lambda each: len(self._waiting[each]))
        if len(self._waiting[longest]) <= len(self._waiting.get(owner, ())) + 1:
            raise self._refusal(owner)
        wait = self._waiting[longest][-1]
        self._leave(longest, wait)
        if not wait.expired():
            wait.reschedule(0)

    def _leave(self, owner: str, wait: asyncio.Timeout) -> None:
        if wait in (waits := self._waiting.get(owner, [])):
            waits.remove(wait)
            if not waits:
                del self._waiting[owner]
            self._depth.set(self._queued())

    def _queued(self) -> int:
        return sum(map(len, self._waiting.values()))

    def _refusal(self, owner: str) -> LagottoError:
        keys = self._working.keys() | self._waiting.keys()
        held = self._working[owner] + len(self._waiting.get(owner, ()))
        if len(keys) > 1 and held * len(keys) > self._working.total() + self._queued():
            return RateLimited(
                "The server is busy, and this key has more than its share of requests. Send fewer at a time.",
                retry_after=_RETRY_AFTER,
            )
        return Unavailable(
            f"The server is busy with {self._size} requests (MAX_ACTIVE_REQUESTS). Try again shortly.",
            retry_after=_RETRY_AFTER,
        )
