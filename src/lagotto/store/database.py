"""The database of keys and usage: SQLite or PostgreSQL, through their plain drivers.

SQLAlchemy and Alembic take half a second and 30 MB to import, so they load only to change the schema.
"""

import asyncio
import logging
import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

from lagotto.errors import Unavailable
from lagotto.runtime.health import Health, HealthMonitor
from lagotto.settings import Settings
from lagotto.store.executor import SerialExecutor

log = logging.getLogger("lagotto.store")

T = TypeVar("T")

REVISION = "0001"  # the newest in migrations/versions
TIMEOUT = 5
_FIRST_TIMEOUT = 30  # the first call may load a driver and migrate the schema
_FRESH_SQLITE = Path(__file__).parent / "migrations" / "fresh_sqlite.sql"
# A driver's message can quote parts of the URL, so only these phrases are passed on.
_CAUSES = re.compile(
    r"password authentication failed|no password supplied|connection refused|permission denied|timeout"
    r"|does not exist|failed to resolve|too many clients|read-?only|disk is full|no space left|disk I/O error"
    r"|is locked|malformed|not a database|unable to open|not a directory|can't locate revision",
    re.IGNORECASE,
)


class Sql(Protocol):
    """Runs one statement with `?` for each value, and returns its rows."""

    def __call__(self, statement: str, values: Sequence[Any] = ()) -> list[Any]: ...


class Database:
    def __init__(self, settings: Settings) -> None:
        scheme, _, rest = (settings.database_url or "sqlite://").partition("://")
        self._path: Path | None = None
        self._url = f"postgresql://{rest}"
        if scheme.startswith("sqlite"):
            self._path = Path(rest[1:]) if rest[1:] else settings.data_dir / "lagotto.db"
        self._setting = "DATABASE_URL" if settings.database_url else "lagotto.db in DATA_DIR"
        self._place = "at DATABASE_URL" if settings.database_url else f"in {settings.data_dir}"
        self._connection: Any = None
        self._used = False
        self._executor = SerialExecutor("lagotto-database")
        # A full disk stops writes and not reads, so each has its own state.
        self._health = {False: HealthMonitor("database", log), True: HealthMonitor("database", log)}

    @property
    def is_blank(self) -> bool:
        """Whether this is a file that nothing was ever written to. Reading need not create it."""
        try:
            return self._path is not None and not self._path.stat().st_size
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)

    async def read(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        if self.is_blank:
            return []
        return await self._run(lambda sql: sql(statement, values), writes=False)

    async def write(self, work: Callable[[Sql], T]) -> T:
        """Run `work` in one transaction. After Unavailable, it may or may not have been committed."""
        return await self._run(work, writes=True)

    async def check(self) -> Health:
        with suppress(Unavailable):
            await self.read("SELECT version_num FROM lagotto_version")
        reads, writes = self._health[False].health, self._health[True].health
        return writes if reads.ok else reads

    async def check_writing(self) -> Health:
        """Write for real, since a full disk or a wrong owner stops no read. Raises Unavailable."""
        await self.write(lambda sql: sql("UPDATE lagotto_version SET version_num = version_num"))
        return Health("database", "ok", f"can be written, {self._place}")

    async def aclose(self) -> None:
        await self._executor.aclose(self._disconnect)

    async def _run(self, work: Callable[[Sql], T], *, writes: bool) -> T:
        timeout, self._used = TIMEOUT if self._used else _FIRST_TIMEOUT, True
        try:
            async with asyncio.timeout(timeout):
                result = await self._executor.run(lambda: self._transact(work, writes))
        except Exception as error:  # each driver has errors of its own, and so has Alembic
            known = _CAUSES.search("timeout" if isinstance(error, TimeoutError) else str(error))
            cause = known[0].lower() if known else type(error).__name__
            problem = f"the database cannot be {'written' if writes else 'read'} ({cause})"
            fix = f"check {self._setting}"
            self._health[writes].failed(problem, fix)
            raise Unavailable(problem, fix=fix, retry_after=TIMEOUT) from None
        self._health[writes].worked()
        return result

    def _transact(self, work: Callable[[Sql], T], writes: bool) -> T:
        try:
            if self._connection is None:
                self._connect()
            self._sql("BEGIN IMMEDIATE" if writes and self._path else "BEGIN")
            result = work(self._sql)
            self._sql("COMMIT")
        except Exception:
            self._disconnect()
            raise
        if self._path:  # opening is cheap, and an open file would hide one that has replaced it
            self._disconnect()
        return result

    def _sql(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        cursor = self._connection.execute(statement if self._path else statement.replace("?", "%s"), values)
        return list(cursor.fetchall()) if cursor.description else []

    def _connect(self) -> None:
        self._connection = _open_sqlite(self._path) if self._path else _open_postgres(self._url)
        try:
            current = self._sql("SELECT version_num FROM lagotto_version")[0][0]
        except Exception:  # a new database; any other fault shows again in the next step
            current = ""
        # A newer schema is left alone: in a rolling upgrade, old replicas run beside new ones.
        if current < REVISION:
            from lagotto.store.migrations import upgrade

            upgrade(self._connection)

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()


def _open_sqlite(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    # Not in WAL mode, which needs free space even to read: keys must load on a full disk.
    db = sqlite3.connect(path, timeout=4, isolation_level=None)
    try:
        if _is_empty(db):
            db.execute("BEGIN IMMEDIATE")
            if _is_empty(db):  # still, now that no other process can be creating it
                for statement in _FRESH_SQLITE.read_text().split(";"):
                    db.execute(statement)
            db.commit()
    except sqlite3.Error:
        db.close()
        raise
    return db


def _is_empty(db: sqlite3.Connection) -> bool:
    return not db.execute("SELECT 1 FROM sqlite_master").fetchall()


def _open_postgres(url: str) -> Any:
    import psycopg

    return psycopg.connect(
        url,
        autocommit=True,
        prepare_threshold=None,  # prepared statements do not survive a connection pooler
        connect_timeout=3,
        # Without these, a server that vanishes holds the connection for a quarter of an hour.
        tcp_user_timeout=10_000,
        keepalives_idle=5,
        keepalives_interval=1,
    )
