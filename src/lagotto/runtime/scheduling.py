"""Sharing scarce things between callers: a fair semaphore, and identical work done once."""

import asyncio
import heapq
import itertools
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

from lagotto.context import Priority, RequestContext
from lagotto.runtime.tasks import ignore_failure

T = TypeVar("T")


class FairSemaphore:
    """A semaphore that serves flows in turn, so that a long queue delays only its own flow.

    This is weighted fair queuing. Each waiter gets a ticket that follows its flow's last one, or the one
    being served, by the cost of its priority. A newcomer therefore goes next, background work gets a
    small share while callers wait, and nobody starves.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.active = 0
        self.waiting: Counter[Hashable] = Counter()
        self._serving = 0
        self._last_ticket: dict[Hashable, int] = {}
        self._queue: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    @asynccontextmanager
    async def hold(self, context: RequestContext) -> AsyncIterator[None]:
        """Hold one slot. Each request is a flow."""
        await self.acquire(context.id, context.priority)
        try:
            yield
        finally:
            self.release()

    async def acquire(self, flow: Hashable, priority: Priority = Priority.INTERACTIVE) -> None:
        if self.active < self.size:
            self.active += 1
            return
        previous = max(self._serving - 1, self._last_ticket.get(flow, -1))
        ticket = self._last_ticket[flow] = previous + priority.value
        granted = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (ticket, next(self._arrivals), granted))
        self.waiting[flow] += 1
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():  # the slot was handed over just as we gave up
                self.release()
            raise
        finally:
            self.waiting[flow] -= 1
            if not self.waiting[flow]:
                del self.waiting[flow], self._last_ticket[flow]

    def release(self) -> None:
        while self._queue:
            ticket, _, granted = heapq.heappop(self._queue)
            if not granted.done():
                self._serving = ticket
                granted.set_result(None)
                return
        self.active -= 1


class SingleFlight(Generic[T]):
    """Runs identical work once for all who ask meanwhile, and stops it when the last of them leaves."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Future[T]] = {}
        self._waiters: Counter[asyncio.Future[T]] = Counter()

    async def run(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        task = self._tasks.get(key)
        if task is None or task.done():
            task = self._tasks[key] = asyncio.ensure_future(work())
            task.add_done_callback(ignore_failure)
        self._waiters[task] += 1
        try:
            await asyncio.wait([task])
            return task.result()
        finally:
            self._waiters[task] -= 1
            if not self._waiters[task]:
                del self._waiters[task]
                if self._tasks.get(key) is task:
                    del self._tasks[key]
                task.cancel()
