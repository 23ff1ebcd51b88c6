"""What every rate limiter does, alone and through Redis. Intervals are long, so that no test is timed."""

import asyncio

import pytest

pytestmark = pytest.mark.anyio

HOUR = 3600


def about(seconds):
    return pytest.approx(seconds, abs=60)


@pytest.fixture
def rate_limiter(open_stores, cache_settings):
    return open_stores(**cache_settings).rate_limiter


async def test_calls_are_spaced_once_the_burst_is_spent(rate_limiter):
    waits = [await rate_limiter.reserve("engine", HOUR, max_wait=float("inf"), burst=3) for _ in range(5)]
    assert waits == [0, 0, 0, about(HOUR), about(2 * HOUR)]
    assert await rate_limiter.reserve("another", HOUR, max_wait=0) == 0


async def test_a_wait_beyond_patience_is_not_booked(rate_limiter):
    assert [await rate_limiter.reserve("host", HOUR, max_wait=1) for _ in range(3)] == [
        0,
        about(HOUR),
        about(HOUR),
    ]


async def test_time_gives_calls_back(rate_limiter):
    await rate_limiter.reserve("host", 0.05, max_wait=0)
    await asyncio.sleep(0.1)
    assert await rate_limiter.reserve("host", 0.05, max_wait=0) == 0


async def test_no_interval_means_no_wait(rate_limiter):
    assert [await rate_limiter.reserve("host", 0, max_wait=0) for _ in range(3)] == [0, 0, 0]


async def test_the_longer_rest_stands_and_holds_calls_back(rate_limiter):
    assert await rate_limiter.blocked_for("host") == 0
    for seconds in (HOUR, 2 * HOUR, 10, 0):
        await rate_limiter.block("host", seconds)
    assert await rate_limiter.blocked_for("host") == about(2 * HOUR)
    waits = [await rate_limiter.reserve("host", HOUR, max_wait=9 * HOUR) for _ in range(2)]
    assert waits == [about(2 * HOUR), about(3 * HOUR)]


async def test_an_absurd_delay_is_still_a_delay(rate_limiter):
    await rate_limiter.block("resting", 1e300)
    await rate_limiter.reserve("slow", 1e300, max_wait=0)
    assert await rate_limiter.blocked_for("resting") > HOUR
    assert await rate_limiter.reserve("slow", 1e300, max_wait=0) > HOUR
