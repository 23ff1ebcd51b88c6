"""Long work in pure Python, done on the event loop a moment at a time.

A thread would not do: it holds the GIL for 5 ms whenever the loop asks for it, many times in each request.
"""

import asyncio
from collections.abc import Generator
from time import perf_counter, thread_time
from typing import TypeVar, cast

from lagotto.context import RequestContext
from lagotto.runtime.scheduling import FairSemaphore

T = TypeVar("T")

Steps = Generator[None, None, T]  # yields wherever it may be paused, and returns its result

_SHORTEST, _LONGEST = 0.0004, 0.005  # seconds


class Slicer:
    """However many callers wait, one slice runs in each round of the loop."""

    def __init__(self) -> None:
        self._turns = FairSemaphore(1)
        self._seconds = _SHORTEST

    async def run(self, steps: Steps[T], context: RequestContext) -> T:
        while True:
            async with self._turns.hold(context):
                end = perf_counter() + self._seconds
                try:
                    next(steps)
                    while perf_counter() < end:
                        next(steps)
                except StopIteration as finished:
                    return cast(T, finished.value)
                paused = thread_time()
                await asyncio.sleep(0)
                # On a busy loop, take as long as the others took, or this work would starve.
                self._seconds = min(max(thread_time() - paused, _SHORTEST), _LONGEST)
