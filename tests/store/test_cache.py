"""What every cache does, on disk and in Redis."""

import asyncio
import random

import pytest

pytestmark = pytest.mark.anyio


@pytest.fixture
def open_cache(open_stores, cache_settings):
    return lambda **settings: open_stores(**cache_settings, **settings).cache


async def test_a_value_is_readable_at_every_moment_after_its_set(open_cache):
    cache = open_cache()
    assert await cache.get("page") is None
    await cache.set("page", b"body", 60)
    flushing = asyncio.ensure_future(cache.flush())
    while not flushing.done():
        assert await cache.get("page") == b"body"
        await asyncio.sleep(0)
    assert await cache.get("page") == b"body"


@pytest.mark.parametrize("key", ["", "トリュフ \x00 '; --", "\ud800", "k" * 100_000], ids=range(4))
@pytest.mark.parametrize("value", [b"", random.Random(1).randbytes(2_000_000)], ids=["empty", "2MB"])
async def test_any_key_and_value_reach_another_process(open_cache, key, value):
    writer, reader = open_cache(), open_cache()
    assert await reader.get(key) is None
    await writer.set(key, value, float("inf"))
    await writer.flush()
    assert await reader.get(key) == value


async def test_an_entry_ends_with_its_time(open_cache):
    cache = open_cache()
    await cache.set("brief", b"1", 0.2)
    await cache.set("lasting", b"2", 60)
    await cache.flush()
    await asyncio.sleep(0.3)
    assert [await cache.get("brief"), await cache.get("lasting")] == [None, b"2"]


async def test_closing_writes_what_was_set(open_stores, cache_settings):
    stores = open_stores(**cache_settings)
    await stores.cache.set("page", b"body", 60)
    await stores.aclose()
    assert await open_stores(**cache_settings).cache.get("page") == b"body"


async def test_a_size_of_zero_turns_it_off(open_cache, tmp_path):
    cache = open_cache(cache_max_mb=0)
    await cache.set("page", b"body", 60)
    assert await cache.get("page") is None
    assert not list(tmp_path.iterdir())


async def test_a_deleted_value_is_gone_at_once_and_for_another_process(open_cache):
    cache, other = open_cache(), open_cache()
    await cache.set("page", b"body", 60)
    await cache.flush()
    assert await other.get("page") == b"body"
    await cache.delete("page")
    assert await cache.get("page") is None
    await cache.flush()
    assert await other.get("page") is None


async def test_a_flood_drops_large_values_first_says_so_and_leaves_no_older_value(open_cache, caplog):
    cache, large = open_cache(), bytes(1_000_000)
    await cache.set("page", b"old", 60)
    await cache.flush()
    for number in range(40):
        await cache.set(str(number), large, 60)
    await cache.set("page", large, 60)
    await cache.set("small", b"kept", 60)
    await cache.flush()
    assert [await cache.get(key) for key in ("0", "page", "small")] == [large, None, b"kept"]
    assert ["not kept" in message for message in caplog.messages] == [True]
    await cache.set("page", large, 60)
    assert await cache.get("page") == large


async def test_it_behaves_like_a_dictionary(open_cache):
    cache, model, chance = open_cache(), {}, random.Random(7)
    for _ in range(1500):
        key, move = str(chance.randrange(20)), chance.random()
        if move < 0.3:
            model[key] = chance.randbytes(chance.randrange(3000))
            await cache.set(key, model[key], 60)
        elif move < 0.4:
            model.pop(key, None)
            await cache.delete(key)
        elif move < 0.43:
            await asyncio.sleep(chance.uniform(0, 0.03))
        else:
            assert await cache.get(key) == model.get(key)
