"""What every pacer does, in one process and through Redis. Intervals are long, so that no test is timed."""

import asyncio

import pytest

pytestmark = pytest.mark.anyio

HOUR = 3600


def about(seconds):
    return pytest.approx(seconds, abs=60)


@pytest.fixture
def pacer(open_stores, cache_settings):
    return open_stores(**cache_settings).pacer


async def test_calls_are_spaced_once_the_burst_is_spent(pacer):
    waits = [await pacer.reserve("engine", HOUR, patience=float("inf"), burst=3) for _ in range(5)]
    assert waits == [0, 0, 0, about(HOUR), about(2 * HOUR)]
    assert await pacer.reserve("another", HOUR, patience=0) == 0


async def test_a_wait_beyond_patience_is_not_booked(pacer):
    assert [await pacer.reserve("host", HOUR, patience=1) for _ in range(3)] == [0, about(HOUR), about(HOUR)]


async def test_time_gives_calls_back(pacer):
    await pacer.reserve("host", 0.05, patience=0)
    await asyncio.sleep(0.1)
    assert await pacer.reserve("host", 0.05, patience=0) == 0


async def test_no_interval_means_no_wait(pacer):
    assert [await pacer.reserve("host", 0, patience=0) for _ in range(3)] == [0, 0, 0]


async def test_the_longer_rest_stands_and_holds_calls_back(pacer):
    assert await pacer.resting("host") == 0
    for seconds in (HOUR, 2 * HOUR, 10, 0):
        await pacer.rest("host", seconds)
    assert await pacer.resting("host") == about(2 * HOUR)
    waits = [await pacer.reserve("host", HOUR, patience=9 * HOUR) for _ in range(2)]
    assert waits == [about(2 * HOUR), about(3 * HOUR)]


async def test_an_absurd_delay_is_still_a_delay(pacer):
    await pacer.rest("resting", 1e300)
    await pacer.reserve("slow", 1e300, patience=0)
    assert await pacer.resting("resting") > HOUR
    assert await pacer.reserve("slow", 1e300, patience=0) > HOUR
