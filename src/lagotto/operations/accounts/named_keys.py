"""Adding, listing and revoking named keys. Running servers see each change within a second."""

import re
import time

from pydantic import TypeAdapter, ValidationError

from lagotto.errors import BadRequest, NotFound
from lagotto.operations.accounts.key_registry import new_secret
from lagotto.settings import Rate
from lagotto.store.database import Database
from lagotto.store.keys import ApiKey, KeyTable, hash_key
from lagotto.store.usage import UsageTables, month_of

_MAX_CREDITS = 10**15


class NamedKeys:
    """What an operator can do with named keys, with or without a running server."""

    def __init__(self, database: Database) -> None:
        self._table = KeyTable(database)
        self._usage = UsageTables(database)

    async def add(
        self, name: str, *, rate_limit: str | None = None, monthly_credits: int | None = None
    ) -> tuple[ApiKey, str]:
        """The new key, and its secret, which is kept nowhere."""
        name = name.strip()
        if not re.fullmatch(r"\w[\w .@+-]{0,63}", name):
            raise BadRequest("a key's name has up to 64 letters, digits, spaces and any of . _ @ + -")
        if monthly_credits is not None and not 0 <= monthly_credits <= _MAX_CREDITS:
            raise BadRequest(f"monthly credits must be from 0 to {_MAX_CREDITS}")
        secret = new_secret()
        key = ApiKey(hash_key(secret), name, _rate(rate_limit), monthly_credits, created=time.time())
        if not await self._table.add(key):
            raise BadRequest(f"a key named {name} exists: choose another name, or revoke that key first")
        return key, secret

    async def with_credits(self) -> list[tuple[ApiKey, int]]:
        """Every key, with the credits that it has used this month."""
        spent = await self._usage.credits_by_owner(month_of(time.time()))
        return [(key, spent[key.owner]) for key in await self._table.all()]

    async def revoke(self, name: str) -> ApiKey:
        """Revoke the key with this name or id. The secret itself will do too, for one that has leaked."""
        name = name.strip()
        for key in await self._table.all():
            if not key.revoked and (name in (key.name, key.owner) or hash_key(name) == key.hash):
                return await self._table.revoke(key)
        raise NotFound("no live key has that name: `lagotto keys list` shows them")


def _rate(text: str | None) -> str | None:
    if text is None:
        return None
    try:
        return TypeAdapter[str](Rate).validate_python(text.strip().lower())
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise BadRequest(f"the rate limit {reason}") from None
