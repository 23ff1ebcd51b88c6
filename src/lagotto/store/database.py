"""The database of keys and usage: SQLite or PostgreSQL, through SQLAlchemy Core."""

import asyncio
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, Executable, NullPool, Row, Table, create_engine, select, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import StatementError

from lagotto.errors import Unavailable
from lagotto.runtime.health import Health, HealthMonitor
from lagotto.settings import Settings
from lagotto.store import tables
from lagotto.store.executor import SerialExecutor
from lagotto.store.location import DatabaseLocation, SqliteLocation, locate_database
from lagotto.store.migrations import ensure_schema

log = logging.getLogger("lagotto.store")

T = TypeVar("T")

TIMEOUT = 5
_FIRST_TIMEOUT = 30  # the first call may load a driver and migrate the schema
# A driver's message can quote parts of the URL, so only these phrases are passed on.
_CAUSES = re.compile(
    r"password authentication failed|no password supplied|connection refused|permission denied|timeout"
    r"|does not exist|failed to resolve|too many clients|read-?only|disk is full|no space left|disk I/O error"
    r"|is locked|malformed|not a database|unable to open|not a directory|can't locate revision",
    re.IGNORECASE,
)


class Database:
    """Runs transactions one at a time, off the event loop. Any failure is a prompt `Unavailable`."""

    def __init__(self, settings: Settings) -> None:
        self._location = locate_database(settings)
        self._whereabouts = "at DATABASE_URL" if settings.database_url else f"in {settings.data_dir}"
        self._was_used = False
        self._executor = SerialExecutor("lagotto-database")
        # A full disk stops writes and not reads, so each has its own state.
        self._read_health = HealthMonitor("database", log)
        self._write_health = HealthMonitor("database", log)

    @property
    def is_blank(self) -> bool:
        """Whether this is a file that nothing was ever written to. Reading need not create it."""
        return isinstance(self._location, SqliteLocation) and self._location.is_blank

    async def read(self, query: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        if self.is_blank:
            return []
        return await self._run(lambda connection: connection.execute(query).all(), writes=False)

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in one transaction. After Unavailable, it may or may not have been committed."""
        return await self._run(work, writes=True)

    async def check(self) -> Health:
        with suppress(Unavailable):
            await self.read(select(tables.version))
        if self._read_health.health.ok:
            return self._write_health.health
        return self._read_health.health

    async def check_writing(self) -> Health:
        """Write for real, since a full disk or a wrong owner stops no read. Raises Unavailable."""
        no_change = update(tables.version).values(version_num=tables.version.c.version_num)
        await self.write(lambda connection: connection.execute(no_change))
        return Health("database", "ok", f"can be written, {self._whereabouts}")

    async def aclose(self) -> None:
        await self._executor.aclose(lambda: self._engine.dispose())

    @cached_property
    def _engine(self) -> Engine:
        """Made in the executor's thread, since that imports the driver."""
        return _create_engine(self._location)

    async def _run(self, work: Callable[[Connection], T], *, writes: bool) -> T:
        health = self._write_health if writes else self._read_health
        timeout = TIMEOUT if self._was_used else _FIRST_TIMEOUT
        self._was_used = True
        try:
            async with asyncio.timeout(timeout):
                result = await self._executor.run(lambda: self._transact(work, writes))
        except Exception as error:  # the file system and Alembic have errors of their own
            problem = f"the database cannot be {'written' if writes else 'read'} ({_cause(error)})"
            fix = f"check {self._location.setting}"
            health.failed(problem, fix)
            raise Unavailable(problem, fix=fix, retry_after=TIMEOUT) from None
        health.worked()
        return result

    def _transact(self, work: Callable[[Connection], T], writes: bool) -> T:
        try:
            with self._engine.connect() as connection:
                if "has_schema" not in connection.info:  # which lasts as long as the driver's connection
                    ensure_schema(connection)
                    connection.info["has_schema"] = True
                with connection.begin():
                    if writes and connection.dialect.name == "sqlite":
                        # A transaction that asks for the write lock only midway is refused without a wait.
                        connection.exec_driver_sql("BEGIN IMMEDIATE")
                    return work(connection)
        except Exception:
            self._engine.dispose()  # whatever went wrong, the next try begins afresh
            raise


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can take an ON CONFLICT clause, which SQLAlchemy offers only dialect by dialect."""
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table)
    return postgresql.insert(table)


def _create_engine(location: DatabaseLocation) -> Engine:
    """Both drivers take a statement's values by position."""
    if isinstance(location, SqliteLocation):
        # No pool: opening is cheap, and an open file would hide one that has replaced it.
        # No WAL mode either, which needs free space even to read: keys must load on a full disk.
        return create_engine("sqlite://", creator=location.connect, poolclass=NullPool)
    return create_engine(
        "postgresql+psycopg://", creator=location.connect, paramstyle="format", use_native_hstore=False
    )


def _cause(error: BaseException) -> str:
    """What went wrong, in words that hold no secret."""
    if isinstance(error, TimeoutError):
        return "timeout"
    if isinstance(error, StatementError) and error.orig:  # the wrapper's text quotes the statement's values
        error = error.orig
    if known := _CAUSES.search(str(error)):
        return known[0].lower()
    return type(error).__name__
