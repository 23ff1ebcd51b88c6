"""Replicas that share Redis, and what they do without it."""

import asyncio
import random
import time

import pytest

from lagotto.errors import SettingsError
from tests.support.services import PASSWORD, eventually

pytestmark = pytest.mark.anyio

HOUR = 3600


async def redis_check(stores):
    return next(check for check in await stores.check() if check.name == "redis")


def needs_no_wait(coroutine):
    """The result of a coroutine that must finish without ever yielding to the event loop."""
    with pytest.raises(StopIteration) as finished:
        coroutine.send(None)
    return finished.value.value


async def test_replicas_share_one_allowance_and_one_rest(open_stores, redis):
    one, other = (open_stores(redis_url=redis.url).rate_limiter for _ in range(2))
    waits = [
        await rate_limiter.reserve("key", HOUR, max_wait=0, burst=5) for rate_limiter in [one, other] * 10
    ]
    assert waits.count(0) == 5
    await one.block("engine", HOUR)
    assert await other.blocked_for("engine") > HOUR - 60


async def test_everything_in_redis_expires(open_stores, redis):
    stores = open_stores(redis_url=redis.url)
    await stores.cache.set("page", b"body", float("inf"))
    await stores.rate_limiter.reserve("host", HOUR, max_wait=0)
    await stores.rate_limiter.block("host", HOUR)
    await stores.cache.flush()
    with redis.client() as client:
        assert [client.ttl(key) > 0 for key in client.scan_iter("lagotto:*")] == [True] * 3


@pytest.mark.parametrize("fault", ["kill", "freeze"])
async def test_nobody_waits_for_a_lost_redis_and_it_is_used_again(open_stores, redis, fault):
    stores = open_stores(redis_url=redis.url)
    await stores.rate_limiter.block("engine", HOUR)
    await stores.rate_limiter.reserve("spent", HOUR, max_wait=0)
    getattr(redis, fault)()

    assert await asyncio.gather(*(stores.cache.get("page") for _ in range(100))) == [None] * 100
    assert needs_no_wait(stores.cache.get("page")) is None
    assert needs_no_wait(stores.rate_limiter.blocked_for("engine")) > HOUR - 60
    assert needs_no_wait(stores.rate_limiter.reserve("key", HOUR, max_wait=0)) == 0
    assert needs_no_wait(stores.rate_limiter.reserve("key", HOUR, max_wait=0)) > HOUR - 60
    assert needs_no_wait(stores.rate_limiter.reserve("spent", HOUR, max_wait=0)) > HOUR - 60
    assert "REDIS_URL" in (await redis_check(stores)).fix

    redis.start()

    async def is_well():
        return (await redis_check(stores)).ok

    await eventually(is_well)
    await stores.cache.set("page", b"body", 60)
    await stores.cache.flush()
    await stores.rate_limiter.reserve("shared again", HOUR, max_wait=0)
    other = open_stores(redis_url=redis.url)
    assert await other.cache.get("page") == b"body"
    assert await other.rate_limiter.reserve("shared again", HOUR, max_wait=0) > 0


async def test_a_stalled_event_loop_is_not_taken_for_a_lost_redis(open_stores, redis, caplog):
    cache = open_stores(redis_url=redis.url).cache
    await cache.set("page", b"body", 60)
    await cache.flush()
    reads = asyncio.gather(*(cache.get("page") for _ in range(500)))
    for _ in range(3):
        await asyncio.sleep(0)
        time.sleep(0.35)  # noqa: ASYNC251
    assert await reads == [b"body"] * 500
    assert not caplog.messages


@pytest.mark.slow
async def test_a_frozen_redis_does_not_hold_up_closing(open_stores, redis):
    stores = open_stores(redis_url=redis.url)
    await stores.cache.get("page")
    redis.freeze()
    await stores.cache.set("page", random.randbytes(7_000_000), 60)
    async with asyncio.timeout(20):
        await stores.aclose()
    redis.kill()  # a connection that has unsent data stays open until its peer reads or leaves
    await asyncio.to_thread(redis.start)


async def test_a_value_too_large_to_read_in_time_is_left_out_and_its_batch_is_not(open_stores, redis):
    cache = open_stores(redis_url=redis.url).cache
    await cache.set("huge", b"old", 60)
    await cache.flush()
    large = random.randbytes(3_000_000)
    for key, value in {"a": large, "huge": random.randbytes(9_000_000), "b": large, "c": large}.items():
        await cache.set(key, value, 60)
    await cache.flush()
    assert [await cache.get(key) for key in ("a", "huge", "b", "c")] == [large, None, large, large]


async def test_a_value_that_is_not_ours_is_a_miss(open_stores, redis):
    with redis.client() as client:
        client.set("lagotto:cache:page", b"rubbish")
    assert await open_stores(redis_url=redis.url).cache.get("page") is None


async def test_a_full_redis_still_serves_what_it_has(open_stores, redis):
    stores = open_stores(redis_url=redis.url)
    await stores.cache.set("early", b"body", 60)
    await stores.cache.flush()
    with redis.client() as client:
        client.config_set("maxmemory", 1)
    await stores.cache.set("late", b"body", 60)
    await stores.cache.flush()
    assert [await stores.cache.get("early"), await stores.cache.get("late")] == [b"body", None]
    assert [await stores.rate_limiter.reserve("key", HOUR, max_wait=0) > 0 for _ in range(2)] == [False, True]
    assert "maxmemory-policy" in (await redis_check(stores)).fix


async def test_a_wrong_password_is_named_and_not_shown(open_stores, redis, caplog):
    check = await redis_check(open_stores(redis_url=redis.url.replace(PASSWORD, "hunter2")))
    assert "password" in check.detail
    assert "hunter2" not in check.detail + check.fix + caplog.text


@pytest.mark.parametrize(
    "url", ["redis://:hunter2@127.0.0.1:port", "redis://:hunter2@127.0.0.1/0?colour=red"]
)
async def test_a_malformed_url_stops_start_up(open_stores, url):
    with pytest.raises(SettingsError, match="REDIS_URL") as error:
        open_stores(redis_url=url)
    assert "hunter2" not in str(error.value)
