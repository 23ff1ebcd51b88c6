"""Named keys in the database. A revoked key keeps its row, so a server that had keys never looks keyless."""

import time
from hashlib import sha256

from msgspec import Struct, structs

from lagotto.store.database import Database


def hash_key(secret: str) -> str:
    return sha256(secret.encode(errors="surrogatepass")).hexdigest()


class Key(Struct, frozen=True):
    hash: str
    name: str
    rate_limit: str | None = None  # None: as the settings say
    monthly_credits: int | None = None
    created: float = 0
    revoked: float | None = None

    @property
    def owner(self) -> str:
        return self.hash[:16]


class KeyTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def all(self) -> list[Key]:
        columns = ", ".join(Key.__struct_fields__)
        rows = await self._database.read(f"SELECT {columns} FROM lagotto_keys ORDER BY created")
        return [Key(*row) for row in rows]

    async def add(self, key: Key) -> bool:
        """False if a live key has this name."""
        statement = (
            f"INSERT INTO lagotto_keys ({', '.join(Key.__struct_fields__)}) VALUES (?, ?, ?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING"
        )
        await self._database.write(lambda sql: sql(statement, structs.astuple(key)))
        return bool(await self._database.read("SELECT 1 FROM lagotto_keys WHERE hash = ?", [key.hash]))

    async def revoke(self, key: Key) -> Key:
        now = time.time()
        await self._database.write(
            lambda sql: sql("UPDATE lagotto_keys SET revoked = ? WHERE hash = ?", [now, key.hash])
        )
        return structs.replace(key, revoked=now)
