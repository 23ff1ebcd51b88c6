"""The keys that a server accepts: those of API_KEYS, and named ones from the database."""

import asyncio
import secrets
import time
from contextlib import suppress

from lagotto.context import ANONYMOUS
from lagotto.errors import Unauthorized, Unavailable
from lagotto.runtime.scheduling import SingleFlight
from lagotto.settings import Settings
from lagotto.store.keys import ApiKey, KeyTable, hash_key

_MIN_RELOAD_INTERVAL = 0.1  # however many wrong keys arrive, they cause one query in this time
_MAX_RELOAD_WAIT = 1
_CONSOLE = "console"


def new_secret() -> str:
    return f"lagotto-{secrets.token_hex(20)}"


class KeyRegistry:
    """The keys in force, and their limits.

    It answers from memory, so an outage of the database neither opens the server nor locks known keys out.
    """

    def __init__(self, settings: Settings, table: KeyTable) -> None:
        self._settings = settings
        self._table = table
        hashes = [hash_key(secret.get_secret_value()) for secret in settings.api_keys]
        self._from_settings = [ApiKey(each, "API_KEYS") for each in hashes]
        self._console_hash: str | None = None
        self._requires_key = bool(self._from_settings)  # never goes back to False
        self.loaded = False
        self._outage: str | None = None
        self._reloaded_at = 0.0
        self._reloads = SingleFlight[None]()
        self._index([])

    @property
    def keyless(self) -> bool:
        return self.loaded and not self._requires_key

    @property
    def ready(self) -> bool:
        return self.loaded or bool(self._from_settings)

    async def open(self, exposed: bool) -> str | None:
        """Load the keys. If the server is exposed and has none, make one for the console, and return it."""
        await self.reload()
        if not exposed or self._settings.allow_anonymous:
            return None
        secret = new_secret() if self.keyless else None
        if secret:
            self._console_hash = hash_key(secret)
        self._requires_key = True
        return secret

    async def reload(self) -> None:
        self._reloaded_at = time.monotonic()
        try:
            named = await self._table.all()
        except Unavailable as error:
            self._outage = str(error)
            return
        self._requires_key |= bool(named)
        self.loaded, self._outage = True, None
        self._index(named)

    async def identify(self, secret: str | None) -> str:
        """The owner of this key. Raises Unauthorized, or Unavailable if that cannot be known."""
        if self.keyless:
            return ANONYMOUS
        # Only hashes are compared, so the time taken says nothing about any key.
        digest = hash_key(secret or "")
        if digest == self._console_hash:
            return _CONSOLE
        if secret and digest not in self._by_hash and not self._outage:
            with suppress(TimeoutError):  # it may have been added a moment ago
                async with asyncio.timeout(_MAX_RELOAD_WAIT):
                    await self._reloads.run(None, self._reload_soon)
        key = self._by_hash.get(digest)
        if secret and key and not key.revoked:
            return key.owner
        might_be_let_in = bool(secret) or not self._requires_key
        if self._outage and not key and might_be_let_in:
            raise Unavailable(f"keys cannot be checked, because {self._outage}", retry_after=5)
        raise Unauthorized("Unauthorized: missing or invalid API key.")

    def name(self, owner: str) -> str:
        return key.name if (key := self._by_owner.get(owner)) else owner

    def rate_limit(self, owner: str) -> str | None:
        key = self._by_owner.get(owner)
        if key and key.rate_limit:
            return key.rate_limit
        return self._settings.rate_limit

    def monthly_credits(self, owner: str) -> int | None:
        key = self._by_owner.get(owner)
        if key and key.monthly_credits is not None:
            return key.monthly_credits
        return self._settings.monthly_credits

    @property
    def limits_credits(self) -> bool:
        return any(self.monthly_credits(owner) is not None for owner in [ANONYMOUS, *self._by_owner])

    async def _reload_soon(self) -> None:
        await asyncio.sleep(self._reloaded_at + _MIN_RELOAD_INTERVAL - time.monotonic())
        await self.reload()

    def _index(self, named: list[ApiKey]) -> None:
        self._by_hash = {key.hash: key for key in [*self._from_settings, *named]}
        self._by_owner = {key.owner: key for key in self._by_hash.values()}
