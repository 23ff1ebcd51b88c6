"""Two sets of sources over one real Redis, as two replicas have."""

import asyncio

import pytest

from lagotto.store.redis import RedisLink, RedisRateLimiter
from tests.sources.engines import stories
from tests.sources.stub import listing
from tests.support.loopback import Reply

pytestmark = pytest.mark.anyio

A, B = "https://a.example/", "https://b.example/"


@pytest.fixture
async def rate_limiters(redis):
    links = [RedisLink(redis.url) for _ in range(2)]
    for link in links:
        assert (await link.check()).ok
    yield [RedisRateLimiter(link) for link in links]
    for link in links:
        await link.aclose()


async def test_a_rest_is_shared_and_a_replica_that_sees_recovery_overlooks_it(
    sources, instance, rate_limiters
):
    first, second = instance(Reply("", 429)), instance(listing(B))
    one, other = (
        sources(rate_limiter, searxng_url=[first.origin, second.origin]) for rate_limiter in rate_limiters
    )
    assert await one.urls() == await other.urls() == [B]
    assert len(first.searches) == 1

    first.says, second.says = listing(A), Reply("", 400)
    assert await other.urls() == [A]
    second.says = listing(B)
    assert await other.urls() == [A]


async def test_replicas_share_an_engines_pace(sources, engines, rate_limiters, set_rate):
    set_rate(600, burst=1)
    engines.says["yahoo"] = stories(A)
    searches = [
        sources(rate_limiter, builtin_engines="yahoo", **engines.settings).urls()
        for rate_limiter in rate_limiters
    ]
    outcomes = await asyncio.gather(*searches, return_exceptions=True)
    assert sorted("busy" in str(outcome) for outcome in outcomes) == [False, True]
    assert len(engines.asked("yahoo")) == 1
