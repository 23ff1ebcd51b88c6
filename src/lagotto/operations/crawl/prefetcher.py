"""Works on the visits that come next, so that taking them in order costs little waiting."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Generic, TypeVar

from lagotto.context import RequestContext
from lagotto.operations.crawl.frontier import Visit
from lagotto.runtime.tasks import cancel_all

T = TypeVar("T")

MAX_AHEAD = 128  # pages held in memory before their turn: what the rest can do while one page is slow


class Prefetcher(Generic[T]):
    """Runs the work of upcoming visits ahead of their turn, a few at a time."""

    def __init__(
        self,
        work: Callable[[Visit], Coroutine[Any, Any, T]],
        upcoming: Callable[[], Sequence[Visit]],
        concurrency: int,
    ) -> None:
        self._work = work
        self._upcoming = upcoming
        self._concurrency = concurrency
        self._tasks: dict[Visit, asyncio.Task[T]] = {}
        self._running = 0

    def fill(self) -> None:
        if self._running >= self._concurrency:
            return
        upcoming = self._upcoming()
        if len(self._tasks) > MAX_AHEAD + self._concurrency:  # better links have pushed these back
            cancel_all([self._tasks.pop(visit) for visit in self._tasks.keys() - set(upcoming)])
        for visit in upcoming:
            if visit not in self._tasks:
                self._start(visit)
                if self._running >= self._concurrency:
                    return

    async def wait(self, visit: Visit, context: RequestContext) -> bool:
        """Whether the work on `visit` ended in time."""
        task = self._tasks.get(visit) or self._start(visit)
        self.fill()
        await asyncio.wait([task], timeout=context.time_left)
        return task.done()

    def is_done(self, visit: Visit) -> bool:
        return visit in self._tasks and self._tasks[visit].done()

    def take(self, visit: Visit) -> T:
        return self._tasks.pop(visit).result()

    def close(self) -> None:
        self._concurrency = 0
        cancel_all(self._tasks.values())
        self._tasks.clear()

    def _start(self, visit: Visit) -> asyncio.Task[T]:
        task = self._tasks[visit] = asyncio.create_task(self._work(visit))
        self._running += 1
        task.add_done_callback(self._on_done)
        return task

    def _on_done(self, _: asyncio.Task[T]) -> None:
        self._running -= 1
        self.fill()
