"""Named keys in the database. A revoked key keeps its row, so a server that had keys never looks keyless."""

import time
from hashlib import sha256

from msgspec import Struct, structs
from sqlalchemy import Connection, select, update

from lagotto.store import tables
from lagotto.store.database import Database, upsert

_ALL_KEYS = select(tables.keys).order_by(tables.keys.c.created)


def hash_key(secret: str) -> str:
    return sha256(secret.encode(errors="surrogatepass")).hexdigest()


class ApiKey(Struct, frozen=True):
    """An API key as it is stored: the hash of its secret, and its own limits."""

    hash: str
    name: str
    rate_limit: str | None = None  # None: as the settings say
    monthly_credits: int | None = None
    created: float = 0
    revoked: float | None = None

    @property
    def owner(self) -> str:
        """The id that stands for this key in usage, jobs and logs."""
        return self.hash[:16]


class KeyTable:
    """The queries on named keys."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def all(self) -> list[ApiKey]:
        rows = await self._database.read(_ALL_KEYS)
        return [ApiKey(**row._mapping) for row in rows]

    async def add(self, key: ApiKey) -> bool:
        """False if a live key has this name."""

        def insert_unless_taken(connection: Connection) -> bool:
            statement = upsert(connection, tables.keys).values(structs.asdict(key)).on_conflict_do_nothing()
            return connection.scalar(statement.returning(tables.keys.c.hash)) is not None

        return await self._database.write(insert_unless_taken)

    async def revoke(self, key: ApiKey) -> ApiKey:
        now = time.time()
        statement = update(tables.keys).where(tables.keys.c.hash == key.hash).values(revoked=now)
        await self._database.write(lambda connection: connection.execute(statement))
        return structs.replace(key, revoked=now)
