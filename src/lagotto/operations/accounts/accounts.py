"""Keys, limits and usage, as the server's doors use them."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from uuid import uuid4

from lagotto.errors import OutOfCredits, RateLimited, TooLarge, Unavailable
from lagotto.operations.accounts.keyring import Keyring
from lagotto.operations.accounts.meter import Meter, project_name
from lagotto.operations.replies import Call, current_call
from lagotto.runtime.tasks import cancel_all
from lagotto.schema.usage import (
    MAX_FEEDBACK_BYTES,
    FeedbackRequest,
    FeedbackResponse,
    LogEntry,
    LogsRequest,
    LogsResponse,
    UsageByEndpoint,
    UsageRequest,
    UsageResponse,
)
from lagotto.settings import Settings
from lagotto.store.keys import KeyTable
from lagotto.store.stores import Stores
from lagotto.store.usage import Account, UsageTables, month_of

log = logging.getLogger("lagotto.accounts")

SYNC_SECONDS = 1
_EXPIRE_EVERY = 3600
_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
_ROUNDING = 0.001  # a wait this short is an artefact of floating point


class Accounts:
    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._rate_limiter = stores.rate_limiter
        self._tables = UsageTables(stores.database)
        self._keyring = Keyring(settings, KeyTable(stores.database))
        self._meter = Meter(self._tables)
        self._expire_at = 0.0
        self._chores: list[asyncio.Task[None]] = []

    @property
    def keyless(self) -> bool:
        return self._keyring.keyless

    @property
    def ready(self) -> bool:
        """False while no caller can be let in, because the keys have never been read."""
        return self._keyring.ready

    async def open(self, exposed: bool) -> str | None:
        """Load the keys. A server beyond loopback that has none makes one, which is returned to be shown."""
        secret = await self._keyring.open(exposed)
        if self._keyring.loaded:
            with suppress(Unavailable):
                await self._sync_usage()
        self._chores = [
            asyncio.create_task(_repeat(chore))
            for chore in (self._keyring.reload, self._sync_usage, self._expire)
        ]
        return secret

    async def aclose(self) -> None:
        cancel_all(self._chores)
        try:
            await self._meter.save()
        except Unavailable as error:
            log.error("the usage of %d calls is lost: %s", self._meter.unsaved, error)

    async def identify(self, key: str | None) -> str:
        """The id that stands for this key."""
        return await self._keyring.identify(key)

    async def admit(self, owner: str, *, spends: bool = True) -> None:
        """Refuse a key that is past a limit. Without credits it may still make calls that spend none."""
        allowance = self._keyring.monthly_credits(owner)
        if spends and allowance is not None and self._meter.spent(owner) >= allowance:
            raise OutOfCredits(
                f"This key has used its {allowance} credits for the month (UTC). "
                "The server's operator can raise MONTHLY_CREDITS, or make a key with a higher limit."
            )
        if rate := self._keyring.rate_limit(owner):
            count, _, unit = rate.partition("/")
            interval = _SECONDS_IN[unit.strip()] / int(count)
            wait = await self._rate_limiter.reserve(
                f"key {owner}", interval, max_wait=_ROUNDING, burst=int(count)
            )
            if wait > _ROUNDING:
                raise RateLimited(
                    f"This key is past its rate limit of {rate} (RATE_LIMIT). Try again later.",
                    retry_after=wait,
                )

    def record(self, call: Call, endpoint: str) -> None:
        self._meter.record(call, endpoint)

    async def usage(self, request: UsageRequest) -> UsageResponse:
        """This month's credits. A key sees nothing of other keys, so its account is itself."""
        owner, project = current_call.get().owner, project_name(request.project_id)
        await self._meter.save()
        everything = await self._tables.credits(month_of(time.time()), owner)
        chosen = Counter({each: n for each, n in everything.items() if project in ("", each.project)})
        limit = self._keyring.monthly_credits(owner)
        return {
            "key": {"usage": chosen.total(), "limit": limit, **_by_endpoint(chosen)},
            "account": {
                "current_plan": "Self-hosted",
                "plan_usage": everything.total(),
                "plan_limit": limit,
                "paygo_usage": 0,
                "paygo_limit": None,
                **_by_endpoint(everything),
            },
        }

    async def logs(self, request: LogsRequest) -> LogsResponse:
        call = current_call.get()
        await self._meter.save()
        rows = await self._tables.calls(
            call.owner,
            since=_midnight(request.start_date or date.min),
            before=_midnight(request.end_date or date.max) + 86400,
            endpoints=sorted(set(request.endpoints)),
            project=project_name(request.project_id),
            limit=request.limit,
        )
        masked = f"**** ({self._keyring.name(call.owner)})"
        logs = [
            LogEntry(
                timestamp=datetime.fromtimestamp(row.at, UTC).isoformat(timespec="milliseconds"),
                endpoint=row.endpoint,
                depth=row.depth,
                response_time=row.seconds,
                credits=row.credits,
                api_key=masked,
                request_id=row.request_id,
            )
            for row in rows
        ]
        return {"logs": logs, "count": len(logs), "response_time": call.seconds, "request_id": call.id}

    async def feedback(self, request: FeedbackRequest) -> FeedbackResponse:
        call, feedback_id = current_call.get(), str(uuid4())
        body = json.dumps(request.model_dump(exclude_defaults=True))
        if len(body) > MAX_FEEDBACK_BYTES:
            raise TooLarge(f"feedback may take up to {MAX_FEEDBACK_BYTES} bytes: shorten its texts")
        await self._tables.add_feedback(feedback_id, call.owner, body)
        return {"success": True, "feedback_id": feedback_id, "response_time": call.seconds}

    async def _sync_usage(self) -> None:
        await self._meter.save()
        if self._keyring.limits_credits:
            await self._meter.recount()

    async def _expire(self) -> None:
        if time.monotonic() >= self._expire_at and await self._tables.expire():
            self._expire_at = time.monotonic() + _EXPIRE_EVERY


async def _repeat(chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(SYNC_SECONDS)
        with suppress(Unavailable):  # the database has logged it
            await chore()


def _by_endpoint(credits: Counter[Account]) -> UsageByEndpoint:
    def spent_on(endpoint: str) -> int:
        return sum(n for account, n in credits.items() if account.endpoint == endpoint)

    return {
        "search_usage": spent_on("search"),
        "extract_usage": spent_on("extract"),
        "crawl_usage": spent_on("crawl"),
        "map_usage": spent_on("map"),
        "research_usage": spent_on("research"),
    }


def _midnight(day: date) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
