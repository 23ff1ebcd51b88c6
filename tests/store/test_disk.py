"""The cache file: its size, its sharing, and what happens when it or its disk goes wrong."""

import asyncio
import random
import shutil
import sqlite3
import sys
from contextlib import closing, contextmanager

import pytest

pytestmark = pytest.mark.anyio

PAGE = random.Random(1).randbytes(30_000)


async def fill(cache, keys):
    for key in keys:
        await cache.set(str(key), PAGE, 60)
    await cache.flush()


async def filled_and_closed(open_stores, count=50):
    stores = open_stores()
    await fill(stores.cache, range(count))
    await stores.aclose()


@contextmanager
def files_cannot_grow():
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


async def test_the_oldest_entries_make_room(open_stores, tmp_path):
    stores = open_stores(cache_max_mb=2)
    for start in range(0, 300, 30):
        await fill(stores.cache, range(start, start + 30))
    kept = [number for number in range(300) if await stores.cache.get(str(number))]
    await stores.aclose()
    assert kept == list(range(kept[0], 300))
    assert len(kept) > 50
    assert (tmp_path / "cache.db").stat().st_size <= 2.1 * 2**20


async def test_the_file_shrinks_to_a_lowered_limit(open_stores, tmp_path):
    await filled_and_closed(open_stores, 300)
    smaller = open_stores(cache_max_mb=1)
    await fill(smaller.cache, ["new"])
    await smaller.aclose()
    assert (tmp_path / "cache.db").stat().st_size <= 1.05 * 2**20


async def test_one_huge_value_does_not_empty_the_cache(open_stores):
    cache = open_stores(cache_max_mb=1).cache
    await fill(cache, ["small"])
    await cache.set("huge", random.randbytes(2**21), 60)
    await cache.flush()
    assert [await cache.get("small"), await cache.get("huge")] == [PAGE, None]


async def test_the_file_is_private(open_stores, tmp_path):
    await filled_and_closed(open_stores, 1)
    assert (tmp_path / "cache.db").stat().st_mode & 0o077 == 0


def outdate(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript("DROP TABLE entries; CREATE TABLE entries (a, b); PRAGMA user_version = 1")


def garble(path, start, length):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(random.Random(start).randbytes(length))


DAMAGE = {
    "not a database": lambda path: path.write_bytes(b"truffles" * 5000),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:100_000]),
    "emptied": lambda path: path.write_bytes(b""),
    "garbled index": lambda path: garble(path, 16384, 40_000),
    "garbled values": lambda path: garble(path, 300_000, 500_000),
    "one garbled value": lambda path: garble(path, 8192 * 20 + 4000, 8),
    "another layout": outdate,
}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_damaged_file_gives_no_wrong_value_and_is_rebuilt(open_stores, tmp_path, damage):
    await filled_and_closed(open_stores)
    DAMAGE[damage](tmp_path / "cache.db")
    stores = open_stores()
    found = {await stores.cache.get(str(number)) for number in range(50)}
    assert None in found
    assert found <= {None, PAGE}
    await fill(stores.cache, range(50))
    assert {await stores.cache.get(str(number)) for number in range(50)} == {PAGE}
    assert all(check.ok for check in await stores.check())


async def test_processes_meet_again_after_the_folder_is_deleted(open_stores, tmp_path):
    one, other = (open_stores(data_dir=tmp_path / "data").cache for _ in range(2))
    for cache in (one, other):
        await fill(cache, ["before"])
        assert await cache.get("before") == PAGE
    shutil.rmtree(tmp_path / "data")
    await fill(one, ["from one"])
    await fill(other, ["from other"])
    assert [await other.get("from one"), await one.get("from other")] == [PAGE, PAGE]


async def test_a_disk_that_takes_no_more_is_reported_once_and_recovers(open_stores, caplog):
    stores = open_stores()
    await fill(stores.cache, ["early"])
    caplog.set_level("WARNING")
    with files_cannot_grow():
        for _ in range(3):
            await fill(stores.cache, range(20))
        seen = [await stores.cache.get("early"), await stores.cache.get("19")]
    assert seen == [PAGE, None]
    assert len(caplog.messages) == 1
    assert "DATA_DIR" in caplog.text
    await fill(stores.cache, range(20))
    assert await stores.cache.get("19") == PAGE


async def test_an_unusable_folder_is_an_empty_cache_with_a_fix(open_stores, tmp_path):
    (tmp_path / "file").touch()
    stores = open_stores(data_dir=tmp_path / "file" / "data")
    await fill(stores.cache, ["page"])
    assert await stores.cache.get("page") is None
    assert [check.name for check in await stores.check() if "DATA_DIR" in check.fix] == ["cache"]


WRITER = """
import asyncio, sys
from lagotto.settings import load_settings
from lagotto.store.stores import Stores

async def main(folder, name):
    stores = Stores(load_settings(data_dir=folder))
    print(flush=True)
    input()
    for number in range(200):
        await stores.cache.set(f"{name} {number}", name.encode() * 10_000, 60)
        await asyncio.sleep(0.002)
    await stores.aclose()

asyncio.run(main(*sys.argv[1:]))
"""


async def test_processes_that_start_together_share_one_file(open_stores, tmp_path):
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    writers = [
        await asyncio.create_subprocess_exec(sys.executable, "-c", WRITER, tmp_path, name, **pipes)
        for name in "abc"
    ]
    for writer in writers:
        await writer.stdout.readline()
    await asyncio.gather(*(writer.communicate(b"\n") for writer in writers))
    cache = open_stores().cache
    for name in "abc":
        assert {await cache.get(f"{name} {number}") for number in range(200)} == {name.encode() * 10_000}
