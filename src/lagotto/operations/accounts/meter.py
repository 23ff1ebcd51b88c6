"""Counts calls in memory and saves them in batches, so that no request waits for the database."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lagotto.context import RequestContext
from lagotto.errors import Unavailable
from lagotto.operations.usage import OperationUsage
from lagotto.store.database import TIMEOUT
from lagotto.store.usage import CallRow, CreditBucket, UsageBatch, UsageTables, month_of

MAX_UNSAVED_CALLS = 50_000
MAX_PROJECT_LENGTH = 128


def project_name(text: str | None) -> str:
    """A caller's label, in a form that every database takes."""
    return "".join(filter(str.isprintable, (text or "").strip()[:MAX_PROJECT_LENGTH]))


class UsageMeter:
    """The calls that are not saved yet, and each owner's credits for the month."""

    def __init__(self, tables: UsageTables) -> None:
        self._tables = tables
        self._pending = UsageBatch()
        # Sent, and sent again unchanged until the database confirms it.
        self._in_flight: UsageBatch | None = None
        self._spent: Counter[tuple[str, str]] = Counter()  # by month and owner, saved or not
        self._lock = asyncio.Lock()

    @property
    def unsaved(self) -> int:
        return len(self._pending.calls) + len(self._in_flight.calls if self._in_flight else ())

    def record(self, context: RequestContext, usage: OperationUsage, credits: int) -> None:
        now, project = time.time(), project_name(context.project)
        if len(self._pending.calls) < MAX_UNSAVED_CALLS:
            call = CallRow(
                at=now,
                owner=context.owner,
                project=project,
                endpoint=usage.operation,
                depth=usage.depth,
                seconds=context.elapsed,
                credits=credits,
                request_id=context.id,
            )
            self._pending.calls.append(call)
        else:  # a long outage costs the detail, and never the credits
            project = ""
        if credits:
            month = month_of(now)
            self._pending.credits[CreditBucket(month, context.owner, project, usage.operation)] += credits
            self._spent[month, context.owner] += credits

    def spent(self, owner: str) -> int:
        return self._spent[month_of(time.time()), owner]

    async def save(self) -> None:
        async with self._exclusively():
            if self._in_flight:
                await self._tables.save(self._in_flight)
                self._in_flight = None
            if self._pending.calls:
                self._in_flight, self._pending = self._pending, UsageBatch()
                await self._tables.save(self._in_flight)
                self._in_flight = None

    async def recount(self) -> None:
        """Take in what other replicas, and earlier runs, have counted."""
        async with self._exclusively():
            if self._in_flight:  # it may or may not be in the totals
                return
            month = month_of(time.time())
            saved = await self._tables.credits_by_owner(month)
            self._spent = Counter({(month, owner): credits for owner, credits in saved.items()})
            for bucket, credits in self._pending.credits.items():
                self._spent[bucket.month, bucket.owner] += credits

    @asynccontextmanager
    async def _exclusively(self) -> AsyncIterator[None]:
        """One at a time, yet callers do not sit out each other's timeouts."""
        try:
            async with asyncio.timeout(TIMEOUT + 1), self._lock:
                yield
        except TimeoutError:
            raise Unavailable("the database is too slow to count usage", retry_after=TIMEOUT) from None
