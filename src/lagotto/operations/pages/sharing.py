"""Identical work done once, for callers whose deadlines differ."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

from lagotto.context import RequestContext
from lagotto.errors import OutOfTime, PageError
from lagotto.runtime.scheduling import SingleFlight

T = TypeVar("T")

_SAME_DEADLINE_SECONDS = 0.5  # less than this is not worth another request to a site


@dataclass
class _Attempt(Generic[T]):
    outcome: T | PageError
    seconds: float  # that the caller who started it had
    deadline: float


class SharedWork(Generic[T]):
    """A single flight in which each caller has its own deadline.

    The work runs with the context of the caller who starts it. If that caller's haste makes it fail or
    settle for a part, those who have more time start it again.
    """

    def __init__(self, timeout_message: str, is_cut_short: Callable[[T], bool] = lambda _: False) -> None:
        self._timeout_message = timeout_message
        self._is_cut_short = is_cut_short
        self._flights = SingleFlight[_Attempt[T]]()

    async def run(self, key: Hashable, work: Callable[[], Awaitable[T]], context: RequestContext) -> T:
        """`work` must use `context`, and need not enforce its deadline."""
        outcome = await self._best_outcome(key, work, context)
        if not isinstance(outcome, PageError):
            return outcome
        try:
            raise outcome
        finally:
            del outcome  # or it and this frame would keep each other, and the caller's frames, alive

    async def _best_outcome(
        self, key: Hashable, work: Callable[[], Awaitable[T]], context: RequestContext
    ) -> T | PageError:
        part: T | None = None
        while context.time_left:
            try:
                async with asyncio.timeout(context.time_left):
                    attempt = await self._flights.run(key, lambda: _attempt(work, context))
            except TimeoutError:
                break
            outcome = attempt.outcome
            if isinstance(outcome, PageError):
                has_more_time = context.deadline > attempt.deadline + _SAME_DEADLINE_SECONDS
                if not (isinstance(outcome, OutOfTime) and has_more_time):
                    return part or outcome
            elif self._is_cut_short(outcome) and context.time_left > attempt.seconds:
                part = outcome
            else:
                return outcome
        return part or OutOfTime(self._timeout_message)


async def _attempt(work: Callable[[], Awaitable[T]], context: RequestContext) -> _Attempt[T]:
    seconds = context.time_left
    try:
        return _Attempt(await work(), seconds, context.deadline)
    except PageError as failure:
        # As a value with no traceback, since the frames behind it may hold a large body.
        return _Attempt(failure.with_traceback(None), seconds, context.deadline)
