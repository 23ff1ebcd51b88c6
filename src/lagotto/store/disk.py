"""The cache's backend in a SQLite file, which several processes may share."""

import asyncio
import logging
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from zlib import crc32

from lagotto.runtime.health import Health, HealthMonitor
from lagotto.store.cache import Batch, StoredValue
from lagotto.store.executor import SerialExecutor

log = logging.getLogger("lagotto.store")

_PAGE_BYTES = 8192
_INLINE_BYTES = 200_000  # a larger value is read in a thread
# Nothing is synced to disk, so a power cut can garble a value. The checksum catches that.
_SCHEMA = (
    "CREATE TABLE entries (key BLOB NOT NULL UNIQUE, expires REAL, checksum INTEGER, value BLOB)",
    "CREATE INDEX entries_by_expiry ON entries (expires)",
)
_LAYOUT = crc32(repr(_SCHEMA).encode()) >> 1
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}


class _OutdatedLayout(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_ERROR


class DiskBackend:
    """A cache backend in one SQLite file. It writes in a thread, and reads small values on the event loop.

    In WAL mode a reader waits for no lock, and such a lookup costs less than handing it to a thread.
    """

    def __init__(self, path: Path, max_bytes: int) -> None:
        self._path = path
        self._max_pages = max_bytes // _PAGE_BYTES
        self._max_value_bytes = max_bytes // 2
        self._health = HealthMonitor("cache", log)
        self._executor = SerialExecutor("lagotto-cache")
        self._reader: sqlite3.Connection | None = None
        self._writer: sqlite3.Connection | None = None
        self._last_writer: sqlite3.Connection | None = None  # as of the last read
        self._inode: int | None = None  # of the file that the writer has open
        self._damaged = False

    async def read(self, key: bytes) -> bytes | None:
        if self._last_writer is not self._writer:  # the file may be a new one
            self._last_writer = self._writer
            self._close_reader()
        try:
            self._reader = self._reader or self._open_reader()
            value, too_large = _select(self._reader, key, _INLINE_BYTES)
            return await asyncio.to_thread(self._read_large, key) if too_large else value
        except sqlite3.Error as error:
            self._damaged |= _code(error) == sqlite3.SQLITE_CORRUPT
            self._close_reader()
            return None

    async def write(self, batch: Batch) -> None:
        try:
            await self._executor.run(lambda: self._write_or_rebuild(batch))
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            self._health.failed(f"the cache cannot be written ({cause})", "free some space, or move DATA_DIR")
        else:
            self._health.worked()

    async def check(self) -> Health:
        await self.write({b"check": StoredValue(b"", time.time() + 1)})
        return self._health.health

    async def aclose(self) -> None:
        self._close_reader()
        await self._executor.aclose(self._close_writer)

    def _open_reader(self) -> sqlite3.Connection:
        address = f"{self._path.absolute().as_uri()}?mode=rw"  # which creates no file
        return sqlite3.connect(address, uri=True, timeout=0, check_same_thread=False)

    def _read_large(self, key: bytes) -> bytes | None:
        with closing(self._open_reader()) as db:
            return _select(db, key, self._max_value_bytes)[0]

    def _write_or_rebuild(self, batch: Batch) -> None:
        if self._writer and self._inode != self._inode_on_disk():  # deleted, or rebuilt by another process
            self._close_writer()
            self._damaged = False
        if self._damaged:
            self._discard_file()
        try:
            self._write(batch)
        except sqlite3.Error as error:
            if _code(error) in _DAMAGE:
                self._discard_file()
            elif _code(error) != sqlite3.SQLITE_BUSY:  # as when two processes create the file at once
                raise
            self._write(batch)

    def _discard_file(self) -> None:
        log.warning("the cache file is damaged or outdated, and is being rebuilt")
        self._close_writer()
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        self._damaged = False

    def _write(self, batch: Batch) -> None:
        rows = []
        deleted = []
        for key, stored in batch.items():
            if stored and len(stored.value) <= self._max_value_bytes:
                rows.append((key, stored.expires, crc32(stored.value), stored.value))
            else:
                deleted.append((key,))
        with self._writer or self._open_writer() as db:
            db.execute("BEGIN IMMEDIATE")
            db.executemany("DELETE FROM entries WHERE key = ?", deleted)
            db.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)
            db.execute(
                "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries WHERE expires <= ? LIMIT ?)",
                (time.time(), 100 + len(rows)),
            )
            oversized = self._evict(db)
        if oversized:
            db.executescript("PRAGMA incremental_vacuum")

    def _evict(self, db: sqlite3.Connection) -> bool:
        """Drop the oldest entries until the rest fit. True if the file itself should shrink."""
        pages = _pragma(db, "page_count")
        while (excess := pages - _pragma(db, "freelist_count") - self._max_pages) > 0:
            freed, last = 0, None
            oldest = db.execute("SELECT rowid, length(value) + 64 FROM entries ORDER BY rowid")
            while freed < excess * _PAGE_BYTES and (row := oldest.fetchone()):
                last, freed = row[0], freed + (row[1] or 0)
            oldest.close()
            if last is None:
                break
            db.execute("DELETE FROM entries WHERE rowid <= ?", (last,))
        return pages > self._max_pages * 1.05

    def _open_writer(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self._path.touch(mode=0o600, exist_ok=False)
        self._inode = self._inode_on_disk()
        db = sqlite3.connect(self._path, timeout=2, isolation_level=None)
        try:
            db.executescript(f"""
                PRAGMA synchronous = OFF; PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL;
                PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8000000;
                PRAGMA secure_delete = OFF; PRAGMA cache_size = -1000; BEGIN IMMEDIATE;
            """)
            if _pragma(db, "user_version") != _LAYOUT:
                if db.execute("SELECT 1 FROM sqlite_master").fetchall():
                    raise _OutdatedLayout
                for statement in (*_SCHEMA, f"PRAGMA user_version = {_LAYOUT}"):
                    db.execute(statement)
            db.commit()
        except sqlite3.Error:
            db.close()
            raise
        self._writer = db
        return db

    def _inode_on_disk(self) -> int | None:
        try:
            return self._path.stat().st_ino
        except FileNotFoundError:
            return None

    def _close_reader(self) -> None:
        if self._reader is not None:
            self._reader.close()
            self._reader = None

    def _close_writer(self) -> None:
        if self._writer is not None:
            self._writer.close()
            self._writer = None


def _select(db: sqlite3.Connection, key: bytes, max_bytes: int) -> tuple[bytes | None, bool]:
    """The value if it is there and intact, and whether it was left unread for being over `max_bytes`."""
    rows = db.execute(
        "SELECT CASE WHEN length(value) <= ? THEN value END, checksum FROM entries "
        "WHERE key = ? AND expires > ?",
        (max_bytes, key, time.time()),
    ).fetchall()
    if not rows:
        return None, False
    value, checksum = rows[0]
    if isinstance(value, bytes) and crc32(value) == checksum:
        return value, False
    return None, value is None


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchall()[0][0])


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
