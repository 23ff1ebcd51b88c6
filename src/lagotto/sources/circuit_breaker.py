"""Good manners toward one engine: paced calls, a rest after failures, and a record of how it is doing."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from lagotto import metrics
from lagotto.context import RequestContext
from lagotto.sources.base import SourceError, listed
from lagotto.sources.query import SearchQuery
from lagotto.types import RateLimiter

T = TypeVar("T")

FIRST_REST = 15.0  # seconds; doubles with each failure in a row
LONGEST_REST = 900.0
# When nothing else can answer, a resting engine still gets trial calls, this far apart.
FIRST_TRIAL_GAP = 1.5  # doubles only while it refuses us, since asking may prolong a block but not an outage
LONGEST_TRIAL_GAP = 30.0
FAIR_TIME = 2.0  # an engine that was given less is not to blame for being late

logger = logging.getLogger("lagotto.sources")


class EngineStatus:
    """How an engine's last call went: for /health, the metrics and, when it changes, the log."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.called = False
        self.problem: str | None = None

    def record(self, problem: str | None) -> None:
        metrics.ENGINE_CALLS.labels(self.name, "failed" if problem else "ok").inc()
        metrics.ENGINE_UP.labels(self.name).set(not problem)
        if problem and problem != self.problem:
            logger.warning("search engine %s is failing: %s", self.name, problem)
        elif self.problem and not problem:
            logger.info("search engine %s works again", self.name)
        self.called, self.problem = True, problem

    def health(self) -> dict[str, Any]:
        state = "failing" if self.problem else "ok" if self.called else "unknown"
        return {"name": self.name, "state": state, "reason": self.problem}


class CircuitBreaker:
    """With no `interval`, it is the operator's own server: never held back, and a rest only puts it last."""

    def __init__(self, name: str, rate_limiter: RateLimiter, *, interval: float = 0, burst: int = 1) -> None:
        self.name = name
        self.interval = interval
        self._burst = burst
        self._rate_limiter = rate_limiter
        self._status = EngineStatus(name)
        self._pace_key, self._rest_key, self._trial_key = (
            f"engine:{name}:{purpose}" for purpose in ("pace", "rest", "trial")
        )
        self._fix = ""
        self._suspect: int | None = None  # the hash of the query that last failed for an unclear reason
        self._rest = 0.0
        self._trial_gap = 0.0
        self._rest_began = 0.0
        self._rest_ends = 0.0
        self._excused_until = 0.0

    async def resting(self) -> bool:
        left = await self._rate_limiter.blocked_for(self._rest_key)
        self._rest_ends = time.monotonic() + left if left else 0
        # The shared rest cannot be called off, so a replica that saw the engine recover overlooks it.
        return self._rest_ends > self._excused_until

    async def book(self, patience: float) -> float:
        """Return the wait for the next free call, which is booked unless that is longer than `patience`."""
        return await self._rate_limiter.reserve(
            self._pace_key, self.interval, max_wait=patience, burst=self._burst
        )

    async def take_turn(self, context: RequestContext) -> None:
        """Wait until a call may be made, or fail at once if that would leave it too little time."""
        if not self.interval:
            return
        if await self.resting():
            gap = self._trial_gap or FIRST_TRIAL_GAP
            if wait := await self._rate_limiter.reserve(self._trial_key, gap, max_wait=0):
                raise self._excuse(wait)
        longest = patience(context)
        wait = await self.book(longest)
        if wait > longest:
            fix = "Search more slowly, or add a source to SEARCH_SOURCES."
            raise SourceError("busy: calls to it are paced", fix, retry_after=wait)
        await self.wait_for_turn(wait)

    async def wait_for_turn(self, seconds: float) -> None:
        """Calls that were queued when a block began are not made."""
        began = time.monotonic()
        await asyncio.sleep(seconds)
        if self._rest_began > began:
            raise self._excuse(self._trial_gap)

    async def call(self, query: SearchQuery, work: Callable[[], Awaitable[T]], context: RequestContext) -> T:
        """Do `work` by the deadline, and learn from how it goes."""
        began, allowed = time.monotonic(), context.time_left
        try:
            async with asyncio.timeout(allowed):
                result = await work()
        except TimeoutError:
            failure = SourceError("timeout", blame="unclear" if allowed >= FAIR_TIME else "query")
        except SourceError as error:
            failure = error
        except Exception as error:  # the next source may still serve; the error's text may hold a secret
            failure = SourceError(f"unexpected {type(error).__name__}")
        else:
            if began >= self._rest_began:  # an older call's success does not undo a newer block
                self._status.record(None)
                self._rest, self._trial_gap, self._suspect = 0, 0, None
                if self._rest_ends > began:
                    self._excused_until = self._rest_ends + 0.5  # readings of a shared clock vary a little
            return result
        await self._learn(failure, query, began)
        raise failure

    def health(self) -> dict[str, Any]:
        left = self._rest_ends - time.monotonic()
        if left > 0 and self._rest_ends > self._excused_until:
            return self._status.health() | {"state": "resting", "retry_in": round(left, 1)}
        return self._status.health()

    def _excuse(self, retry_after: float) -> SourceError:
        reason = self._status.problem or "it failed a moment ago"
        return SourceError(f"resting: {reason}", self._fix, retry_after=retry_after)

    async def _learn(self, failure: SourceError, query: SearchQuery, began: float) -> None:
        if failure.blame == "query":
            metrics.ENGINE_CALLS.labels(self.name, "declined").inc()
            return
        self._status.record(listed(failure.engines) or failure.reason)
        self._fix = failure.fix
        if failure.blame == "unclear" and not self._rest and self._suspect in (None, hash(query.text)):
            self._suspect = hash(query.text)
            return
        if began < self._rest_began:  # calls that were in flight together count once
            return
        self._rest = min(2 * self._rest or FIRST_REST, LONGEST_REST)
        doubled = 2 * self._trial_gap if failure.blame == "engine" else 0
        self._trial_gap = min(doubled or FIRST_TRIAL_GAP, LONGEST_TRIAL_GAP)
        asked = min(failure.retry_after or 0, LONGEST_REST)
        self._rest_began, self._excused_until = time.monotonic(), 0
        await self._rate_limiter.block(self._rest_key, asked or self._rest)
        await self._rate_limiter.block(self._trial_key, asked or self._trial_gap)
        await self.resting()


def patience(context: RequestContext) -> float:
    """The longest wait for a turn that still leaves time for the call."""
    return max(context.time_left - FAIR_TIME, context.time_left / 2)
