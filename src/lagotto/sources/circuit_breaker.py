"""A rate limiter and circuit breaker for one search engine."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from msgspec import Struct

from lagotto.context import RequestContext
from lagotto.runtime.health import Health
from lagotto.sources.base import SourceError
from lagotto.sources.query import SearchQuery
from lagotto.sources.status import EngineStatus
from lagotto.types import RateLimiter

T = TypeVar("T")

FIRST_REST = 15.0  # seconds; doubles with each failure in a row
LONGEST_REST = 900.0
# When nothing else can answer, a resting engine still gets trial calls, this far apart.
FIRST_TRIAL_GAP = 1.5  # doubles only while it refuses us, since asking may prolong a block but not an outage
LONGEST_TRIAL_GAP = 30.0
FAIR_TIME = 2.0  # an engine that was given less is not to blame for being late

_CLOCK_SLACK = 0.5  # readings of a shared clock vary a little
_TIMEOUT_FIX = "Check that this machine can reach it, or add a source to SEARCH_SOURCES."


class CallRate(Struct, frozen=True):
    """How often an engine may be called: `burst` calls at once, and then one every `interval` seconds."""

    interval: float
    burst: int = 1


class CircuitBreaker:
    """Paces the calls to one engine, and lets it rest after it fails. Replicas share both.

    `acquire` holds calls back, and `call` makes one. A source that skips the first, as the operator's own
    server may, is only put last among the sources while it rests.
    """

    def __init__(self, name: str, rate_limiter: RateLimiter, rate: CallRate | None = None) -> None:
        self.name = name
        self.rate = rate
        self._rate_limiter = rate_limiter
        self._status = EngineStatus(name)
        self._pace_key = f"engine:{name}:pace"
        self._rest_key = f"engine:{name}:rest"
        self._trial_key = f"engine:{name}:trial"
        self._suspect_query: int | None = None  # the hash of the last to fail for an unclear reason
        self._rest_seconds = 0.0
        self._trial_gap = 0.0
        self._rest_began = 0.0
        self._rest_ends = 0.0
        # A shared rest cannot be called off, so a replica that saw the engine recover ignores it.
        self._rest_ignored_until = 0.0

    async def is_resting(self) -> bool:
        left = await self._rate_limiter.blocked_for(self._rest_key)
        self._rest_ends = time.monotonic() + left if left else 0
        return self._rest_ends > self._rest_ignored_until

    async def reserve(self, max_wait: float) -> float:
        """Return the wait for the next free call, which is reserved unless that is longer than `max_wait`."""
        if not self.rate:
            return 0
        return await self._rate_limiter.reserve(
            self._pace_key, self.rate.interval, max_wait=max_wait, burst=self.rate.burst
        )

    async def wait(self, seconds: float) -> None:
        """Wait for a reserved call. It is not made if a rest begins meanwhile."""
        began = time.monotonic()
        await asyncio.sleep(seconds)
        if self._rest_began > began:
            raise self._resting_error(self._trial_gap)

    async def acquire(self, context: RequestContext) -> None:
        """Wait until a call may be made, or fail at once if that would leave it too little time."""
        if await self.is_resting():
            await self._acquire_trial()
            return
        max_wait = longest_wait(context)
        wait = await self.reserve(max_wait)
        if wait > max_wait:
            fix = "Search more slowly, or add a source to SEARCH_SOURCES."
            raise SourceError("busy: calls to it are paced", fix, retry_after=wait)
        await self.wait(wait)

    async def call(self, query: SearchQuery, work: Callable[[], Awaitable[T]], context: RequestContext) -> T:
        """Do `work` by the deadline, and record how it goes."""
        began = time.monotonic()
        allowed = context.time_left
        try:
            async with asyncio.timeout(allowed):
                result = await work()
        except TimeoutError:
            failure = SourceError(
                "timeout", _TIMEOUT_FIX, blame="unclear" if allowed >= FAIR_TIME else "query"
            )
        except SourceError as error:
            failure = error
        except Exception as error:  # the next source may still serve; the error's text may hold a secret
            failure = SourceError(f"unexpected {type(error).__name__}")
        else:
            self._record_success(began)
            return result
        await self._record_failure(failure, query, began)
        raise failure

    def health(self) -> Health:
        last = self._status.health
        left = self._rest_ends - time.monotonic()
        if left > 0 and self._rest_ends > self._rest_ignored_until:
            return Health(self.name, "resting", self._last_reason, last.fix, retry_in=round(left, 1))
        return last

    @property
    def _last_reason(self) -> str:
        """Of a rest that another replica began, only that one knows the reason."""
        return self._status.health.detail or "it failed a moment ago"

    async def _acquire_trial(self) -> None:
        """A trial call will most likely fail, so nobody waits for one."""
        gap = self._trial_gap or FIRST_TRIAL_GAP
        wait = await self._rate_limiter.reserve(self._trial_key, gap, max_wait=0)
        if not wait:
            wait = await self.reserve(max_wait=0)
        if wait:
            raise self._resting_error(wait)

    def _resting_error(self, retry_after: float) -> SourceError:
        return SourceError(f"resting: {self._last_reason}", self._status.health.fix, retry_after=retry_after)

    def _record_success(self, call_began: float) -> None:
        if call_began < self._rest_began:  # an older call's success does not undo a newer block
            return
        self._status.worked()
        self._rest_seconds = 0
        self._trial_gap = 0
        self._suspect_query = None
        if self._rest_ends > call_began:
            self._rest_ignored_until = self._rest_ends + _CLOCK_SLACK

    async def _record_failure(self, failure: SourceError, query: SearchQuery, call_began: float) -> None:
        if failure.blame == "query":
            self._status.declined()
            return
        self._status.failed(failure.detail, failure.fix)
        only_this_query_fails = not self._rest_seconds and self._suspect_query in (None, hash(query.text))
        if failure.blame == "unclear" and only_this_query_fails:
            self._suspect_query = hash(query.text)
        elif call_began >= self._rest_began:  # calls that were in flight together count once
            await self._begin_rest(failure)

    async def _begin_rest(self, failure: SourceError) -> None:
        self._rest_seconds = min(2 * self._rest_seconds or FIRST_REST, LONGEST_REST)
        if failure.blame == "engine":
            self._trial_gap = min(2 * self._trial_gap or FIRST_TRIAL_GAP, LONGEST_TRIAL_GAP)
        else:
            self._trial_gap = FIRST_TRIAL_GAP
        self._rest_began = time.monotonic()
        self._rest_ignored_until = 0

        asked_for = min(failure.retry_after or 0, LONGEST_REST)
        await self._rate_limiter.block(self._rest_key, asked_for or self._rest_seconds)
        await self._rate_limiter.block(self._trial_key, asked_for or self._trial_gap)
        await self.is_resting()  # so that `health` knows when the rest ends


def longest_wait(context: RequestContext) -> float:
    """The longest wait for a free call that still leaves time to make it."""
    return max(context.time_left - FAIR_TIME, context.time_left / 2)
