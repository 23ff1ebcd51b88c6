"""Identical work done once, for callers whose deadlines differ."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

from lagotto.context import RequestContext
from lagotto.errors import OutOfTime
from lagotto.runtime.scheduling import SingleFlight

T = TypeVar("T")

_SAME_DEADLINE_SECONDS = 0.5  # less than this is not worth another request to a site


@dataclass
class _Attempt(Generic[T]):
    outcome: T | OutOfTime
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
        part: T | None = None
        failure = OutOfTime(self._timeout_message)
        while context.time_left:
            try:
                async with asyncio.timeout(context.time_left):
                    attempt = await self._flights.run(key, lambda: _attempt(work, context))
            except TimeoutError:
                break
            if isinstance(attempt.outcome, OutOfTime):
                if context.deadline <= attempt.deadline + _SAME_DEADLINE_SECONDS:
                    failure = attempt.outcome
                    break
            elif self._is_cut_short(attempt.outcome) and context.time_left > attempt.seconds:
                part = attempt.outcome
            else:
                return attempt.outcome
        if part is None:
            raise failure
        return part


async def _attempt(work: Callable[[], Awaitable[T]], context: RequestContext) -> _Attempt[T]:
    seconds = context.time_left
    try:
        return _Attempt(await work(), seconds, context.deadline)
    except OutOfTime as failure:
        return _Attempt(failure, seconds, context.deadline)
