"""Sharing scarce things between callers: fair turns, and identical work done once."""

import asyncio
import heapq
import itertools
import math
import os
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar
from uuid import uuid4

T = TypeVar("T")

ANONYMOUS = "anonymous"


@dataclass(eq=False)
class Call:
    """One request through any door. The tasks that work for it inherit it through `current_call`."""

    owner: str = ANONYMOUS  # stands for the key, and is never the key itself
    id: str = field(default_factory=lambda: str(uuid4()))
    began: float = field(default_factory=time.monotonic)
    timings: dict[str, float] = field(default_factory=dict)  # seconds by stage
    credits: int = 0  # what Tavily would charge; the operation sets it and the server counts it
    depth: str | None = None
    project: str | None = None  # the caller's own label, from X-Project-ID

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self.began, 3)


current_call: ContextVar[Call] = ContextVar("current_call", default=Call())  # noqa: B039


class Turns:
    """A semaphore whose waiters take turns by flow, so that a long queue delays only its own flow.

    This is start-time fair queuing: a flow's waiters get rising tickets that begin at the ticket now
    being served. A newcomer therefore goes next, and nobody starves.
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
    async def take(self, flow: Hashable = None) -> AsyncIterator[None]:
        """Hold one place. The flow is the current call unless another is named."""
        await self.acquire(flow)
        try:
            yield
        finally:
            self.release()

    async def acquire(self, flow: Hashable = None) -> None:
        if self.active < self.size:
            self.active += 1
            return
        flow = current_call.get() if flow is None else flow
        ticket = self._last_ticket[flow] = max(self._serving, self._last_ticket.get(flow, -1) + 1)
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (ticket, next(self._arrivals), turn))
        self.waiting[flow] += 1
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # the place was handed over just as we gave up
                self.release()
            raise
        finally:
            self.waiting[flow] -= 1
            if not self.waiting[flow]:
                del self.waiting[flow], self._last_ticket[flow]

    def release(self) -> None:
        while self._queue:
            ticket, _, turn = heapq.heappop(self._queue)
            if not turn.done():
                self._serving = ticket
                turn.set_result(None)
                return
        self.active -= 1


class SingleFlight(Generic[T]):
    """Runs identical work once for all who ask meanwhile, and stops it when the last of them leaves."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Future[T]] = {}
        self._askers: Counter[asyncio.Future[T]] = Counter()

    async def run(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        task = self._tasks.get(key)
        if task is None or task.done():
            task = self._tasks[key] = asyncio.ensure_future(work())
            task.add_done_callback(mark_seen)
        self._askers[task] += 1
        try:
            await asyncio.wait([task])
            return task.result()
        finally:
            self._askers[task] -= 1
            if not self._askers[task]:
                del self._askers[task]
                if self._tasks.get(key) is task:
                    del self._tasks[key]
                task.cancel()


def mark_seen(task: asyncio.Future[Any]) -> None:
    """Keep asyncio from logging the failure of a task that nobody waits for any more."""
    if not task.cancelled():
        task.exception()


def abandon(tasks: Iterable[asyncio.Future[Any]]) -> None:
    """Stop tasks whose outcome no longer matters."""
    for task in tasks:
        task.add_done_callback(mark_seen)
        task.cancel()


def usable_cpus(quota_file: Path = Path("/sys/fs/cgroup/cpu.max")) -> int:
    """The CPUs that this process may use. In a container, that is fewer than the machine has."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no such file, or no quota
        quota, period = map(int, quota_file.read_text().split())
        count = min(count, math.ceil(quota / period))
    return count


def new_event_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()
