"""Keys, limits and usage, as the server's doors use them."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import NamedTuple
from uuid import uuid4

from lagotto.context import RequestContext
from lagotto.errors import OutOfCredits, RateLimited, TooLarge, Unavailable
from lagotto.operations.accounts.key_registry import KeyRegistry
from lagotto.operations.accounts.meter import UsageMeter, project_name
from lagotto.operations.usage import Operation, OperationUsage
from lagotto.runtime.tasks import TaskSet
from lagotto.settings import Settings
from lagotto.store.keys import KeyTable
from lagotto.store.stores import Stores
from lagotto.store.usage import CallRow, UsageTables, month_of

log = logging.getLogger("lagotto.accounts")

SYNC_SECONDS = 1
MAX_FEEDBACK_BYTES = 200_000
_EXPIRE_EVERY = 3600
_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
_ROUNDING = 0.001  # a wait this short is an artefact of floating point


class MonthlyCredits(NamedTuple):
    """A key's allowance, and the credits that it has spent on each operation."""

    limit: int | None
    of_key: Counter[str]
    of_project: Counter[str]  # the part of those that one project spent


class Accounts:
    """A server's keys, their limits and their usage, held in memory and kept in step with the database."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._rate_limiter = stores.rate_limiter
        self._tables = UsageTables(stores.database)
        self._keys = KeyRegistry(settings, KeyTable(stores.database))
        self._meter = UsageMeter(self._tables)
        self._expire_at = 0.0
        self._periodic_tasks = TaskSet()

    @property
    def keyless(self) -> bool:
        return self._keys.keyless

    @property
    def ready(self) -> bool:
        """False while no caller can be let in, because the keys have never been read."""
        return self._keys.ready

    async def open(self, exposed: bool) -> str | None:
        """Load the keys. A server beyond loopback that has none makes one, which is returned to be shown."""
        secret = await self._keys.open(exposed)
        if self._keys.loaded:
            with suppress(Unavailable):
                await self._sync_usage()
        for work in (self._keys.reload, self._sync_usage, self._expire):
            self._periodic_tasks.spawn(_repeat(work))
        return secret

    async def aclose(self) -> None:
        await self._periodic_tasks.aclose()
        try:
            await self._meter.save()
        except Unavailable as error:
            log.error("the usage of %d calls is lost: %s", self._meter.unsaved, error)

    async def identify(self, key: str | None) -> str:
        """The id that stands for this key."""
        return await self._keys.identify(key)

    async def admit(self, owner: str, *, spends: bool = True) -> None:
        """Refuse a key that is past a limit. Without credits it may still make calls that spend none."""
        if spends:
            self._check_credits(owner)
        if rate := self._keys.rate_limit(owner):
            await self._check_rate(owner, rate)

    def record(self, context: RequestContext, usage: OperationUsage, credits: int) -> None:
        self._meter.record(context, usage, credits)

    def name_of(self, owner: str) -> str:
        return self._keys.name(owner)

    async def credits_this_month(self, owner: str, project: str | None = None) -> MonthlyCredits:
        await self._meter.save()
        month = MonthlyCredits(self._keys.monthly_credits(owner), Counter(), Counter())
        for bucket, credits in (await self._tables.credits(month_of(time.time()), owner)).items():
            month.of_key[bucket.endpoint] += credits
            if project_name(project) in ("", bucket.project):
                month.of_project[bucket.endpoint] += credits
        return month

    async def calls(
        self,
        owner: str,
        *,
        first_day: date,
        last_day: date,
        operations: Sequence[Operation],
        project: str | None,
        limit: int,
    ) -> list[CallRow]:
        """A key's calls, the newest first."""
        await self._meter.save()
        return await self._tables.calls(
            owner,
            since=_midnight(first_day),
            before=_midnight(last_day) + 86400,
            endpoints=sorted(set(operations)),
            project=project_name(project),
            limit=limit,
        )

    async def add_feedback(self, owner: str, body: str) -> str:
        """Keep a caller's feedback, and return its id."""
        if len(body) > MAX_FEEDBACK_BYTES:
            raise TooLarge(f"feedback may take up to {MAX_FEEDBACK_BYTES} bytes: shorten its texts")
        feedback_id = str(uuid4())
        await self._tables.add_feedback(feedback_id, owner, body)
        return feedback_id

    def _check_credits(self, owner: str) -> None:
        allowance = self._keys.monthly_credits(owner)
        if allowance is not None and self._meter.spent(owner) >= allowance:
            raise OutOfCredits(
                f"This key has used its {allowance} credits for the month (UTC). "
                "The server's operator can raise MONTHLY_CREDITS, or make a key with a higher limit."
            )

    async def _check_rate(self, owner: str, rate: str) -> None:
        count, _, unit = rate.partition("/")
        interval = _SECONDS_IN[unit.strip()] / int(count)
        wait = await self._rate_limiter.reserve(
            f"key {owner}", interval, max_wait=_ROUNDING, burst=int(count)
        )
        if wait > _ROUNDING:
            message = f"This key is past its rate limit of {rate} (RATE_LIMIT). Try again later."
            raise RateLimited(message, retry_after=wait)

    async def _sync_usage(self) -> None:
        await self._meter.save()
        if self._keys.limits_credits:
            await self._meter.recount()

    async def _expire(self) -> None:
        if time.monotonic() >= self._expire_at and await self._tables.expire():
            self._expire_at = time.monotonic() + _EXPIRE_EVERY


async def _repeat(work: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(SYNC_SECONDS)
        with suppress(Unavailable):  # the database has logged it
            await work()


def _midnight(day: date) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
