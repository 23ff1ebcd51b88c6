"""The cache as its users see it. Writes wait a moment in memory, then go to a backend in one batch."""

import asyncio
import time
from hashlib import blake2b
from typing import NamedTuple, Protocol

from lagotto import __version__

_BATCH_SECONDS = 0.05
_MAX_UNWRITTEN_BYTES = 16_000_000
_MAX_SECONDS = 365 * 86400
_CLOSE_SECONDS = 3


class StoredValue(NamedTuple):
    value: bytes
    expires: float  # on the wall clock


class CacheBackend(Protocol):
    """Where entries are kept. A broken backend has nothing and takes nothing: no method raises."""

    async def read(self, key: bytes) -> bytes | None: ...

    async def write(self, entries: dict[bytes, StoredValue]) -> None: ...


class NoCache:
    async def get(self, key: str) -> bytes | None:
        return None

    async def set(self, key: str, value: bytes, seconds: float) -> None:
        pass

    async def flush(self) -> None:
        pass


class WriteBehindCache:
    def __init__(self, backend: CacheBackend) -> None:
        self._backend = backend
        self._pending: dict[bytes, StoredValue] = {}
        self._pending_bytes = 0
        self._writing: dict[bytes, StoredValue] = {}
        self._writer: asyncio.Task[None] | None = None

    async def get(self, key: str) -> bytes | None:
        digest = _digest(key)
        if entry := self._pending.get(digest) or self._writing.get(digest):
            return entry.value if entry.expires > time.time() else None
        return await self._backend.read(digest)

    async def set(self, key: str, value: bytes, seconds: float) -> None:
        if self._pending_bytes > _MAX_UNWRITTEN_BYTES:
            # The backend cannot keep up. Keep nothing, but see that an older value goes.
            value, seconds = b"", 0
        self._pending[_digest(key)] = StoredValue(value, time.time() + min(seconds, _MAX_SECONDS))
        self._pending_bytes += len(value)
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())

    async def flush(self) -> None:
        if self._writer is not None:
            await asyncio.wait([self._writer], timeout=_CLOSE_SECONDS)

    async def _write(self) -> None:
        while self._pending:
            await asyncio.sleep(_BATCH_SECONDS)
            self._writing, self._pending, self._pending_bytes = self._pending, {}, 0
            try:
                await self._backend.write(self._writing)
            finally:
                self._writing = {}


def _digest(key: str) -> bytes:
    """Keys hold queries and URLs, so only a hash is kept. No release reads what another has written."""
    return blake2b(f"{__version__} {key}".encode(errors="surrogatepass"), digest_size=16).digest()
