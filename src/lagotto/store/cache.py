"""The cache as its users see it. Writes wait a moment in memory, then go to a backend in one batch."""

import asyncio
import logging
import time
from typing import NamedTuple, Protocol

import zstandard

from lagotto.runtime.health import HealthMonitor
from lagotto.store.executor import SerialExecutor

log = logging.getLogger("lagotto.store")

_BATCH_SECONDS = 0.05
_MAX_PENDING_BYTES = 48_000_000
_LARGE_BYTES = 500_000  # too much work for the event loop, and the first to go when writes back up
_RESERVED_BYTES = 16_000_000  # of the pending ones, for values that are not large
_MAX_SECONDS = 365 * 86400
_CLOSE_SECONDS = 3


class StoredValue(NamedTuple):
    """A value and the end of its life."""

    value: bytes
    expires: float  # on the wall clock


Batch = dict[bytes, StoredValue | None]  # None deletes


class CacheBackend(Protocol):
    """Where entries are kept. A broken backend has nothing and takes nothing: no method raises."""

    async def read(self, key: bytes) -> bytes | None: ...

    async def write(self, batch: Batch) -> None: ...


class NoCache:
    """The cache when caching is off."""

    async def get(self, key: str) -> bytes | None:
        return None

    async def set(self, key: str, value: bytes, seconds: float) -> None:
        pass

    async def delete(self, key: str) -> None:
        pass

    async def flush(self) -> None:
        pass


class WriteBehindCache:
    """A cache whose writers never wait, and whose readers see every write at once.

    Values are compressed in a thread on their way to the backend. Pages shrink to a fifth, which costs
    little more than writing them as they are.
    """

    def __init__(self, backend: CacheBackend) -> None:
        self._backend = backend
        self._pending: Batch = {}
        self._pending_bytes = 0
        self._writing: Batch = {}
        self._writer: asyncio.Task[None] | None = None
        # Not the loop's own threads, which take no work once Python is exiting and the last batch is due.
        self._compressor = SerialExecutor("lagotto-compress")
        self._backlog = HealthMonitor("writing to the cache", log)
        self._dropped = False  # since the last batch

    async def get(self, key: str) -> bytes | None:
        name = _as_bytes(key)
        for batch in (self._pending, self._writing):
            if name in batch:
                stored = batch[name]
                return stored.value if stored and stored.expires > time.time() else None
        packed = await self._backend.read(name)
        return None if packed is None else await _decompress(packed)

    async def set(self, key: str, value: bytes, seconds: float) -> None:
        limit = _MAX_PENDING_BYTES - _RESERVED_BYTES if len(value) > _LARGE_BYTES else _MAX_PENDING_BYTES
        if self._pending_bytes < limit:
            self._queue(key, StoredValue(value, time.time() + min(seconds, _MAX_SECONDS)))
            return
        self._dropped = True
        fix = "if this lasts, give DATA_DIR a faster disk, or Redis a faster link"
        self._backlog.failed("pages arrive faster than the cache takes them, so some are not kept", fix)
        self._queue(key, None)  # an older value must not stand in for this one

    async def delete(self, key: str) -> None:
        self._queue(key, None)

    async def flush(self) -> None:
        """Write what waits, and end the thread until there is more."""
        if self._writer is not None:
            await asyncio.wait([self._writer], timeout=_CLOSE_SECONDS)
        await self._compressor.aclose(lambda: None)

    def _queue(self, key: str, stored: StoredValue | None) -> None:
        name = _as_bytes(key)
        if replaced := self._pending.get(name):
            self._pending_bytes -= len(replaced.value)
        if stored:
            self._pending_bytes += len(stored.value)
        self._pending[name] = stored
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())

    async def _write(self) -> None:
        while self._pending:
            await asyncio.sleep(_BATCH_SECONDS)
            if not self._dropped:
                self._backlog.worked()
            self._writing = self._pending
            self._pending, self._pending_bytes, self._dropped = {}, 0, False
            try:
                packed = await self._compressor.run(lambda: _compress(self._writing))
                await self._backend.write(packed)
            finally:
                self._writing = {}


def _as_bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


def _compress(batch: Batch) -> Batch:
    compressor = zstandard.ZstdCompressor(level=1)
    packed = dict(batch)
    for key, stored in batch.items():
        if stored:
            packed[key] = StoredValue(compressor.compress(stored.value), stored.expires)
    return packed


async def _decompress(packed: bytes) -> bytes | None:
    try:
        if zstandard.frame_content_size(packed) > _LARGE_BYTES:
            return await asyncio.to_thread(zstandard.decompress, packed)
        return zstandard.decompress(packed)
    except (zstandard.ZstdError, MemoryError):  # damaged, perhaps in the size that it states
        return None
