"""What each key has used: a row for each call, credits by month, and feedback."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection, Dialect, Table, delete, func, insert, select

from lagotto.store import tables
from lagotto.store.database import Database, upsert

T = TypeVar("T")

KEEP_DAYS = 35
_KEEP_CREDITS_DAYS = 400
_DAY = 86400
_ROWS_PER_EXPIRY = 20_000
# After each statement, the database's thread must win the GIL back from the server. So it runs few.
_ROWS_PER_INSERT = 100


def month_of(moment: float) -> str:
    return time.strftime("%Y-%m", time.gmtime(moment))


class CallRow(NamedTuple):
    """One successful call, as /logs shows it."""

    at: float
    owner: str
    project: str
    endpoint: str
    depth: str | None
    seconds: float
    credits: int
    request_id: str


class CreditBucket(NamedTuple):
    """What credits are added up by."""

    month: str
    owner: str
    project: str
    endpoint: str


@dataclass
class UsageBatch:
    """Calls and credits that are saved in one transaction. It has at least one call when it is saved."""

    calls: list[CallRow] = field(default_factory=list)
    credits: Counter[CreditBucket] = field(default_factory=Counter)


class UsageTables:
    """The queries on calls, credits and feedback."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def save(self, batch: UsageBatch) -> None:
        """Saving a batch again changes nothing, so it is safe to retry when the outcome is unknown."""
        await self._database.write(lambda connection: _save(connection, batch))

    async def credits_by_owner(self, month: str) -> Counter[str]:
        credits = tables.credits.c
        query = (
            select(credits.owner, func.sum(credits.credits)).filter_by(month=month).group_by(credits.owner)
        )
        rows = await self._database.read(query)
        return Counter({owner: int(total) for owner, total in rows})

    async def credits(self, month: str, owner: str) -> Counter[CreditBucket]:
        rows = await self._database.read(select(tables.credits).filter_by(month=month, owner=owner))
        return Counter({CreditBucket(month, owner, row.project, row.endpoint): row.credits for row in rows})

    async def calls(
        self,
        owner: str,
        *,
        since: float,
        before: float,
        endpoints: Sequence[str],
        project: str | None,
        limit: int,
    ) -> list[CallRow]:
        """The newest first."""
        calls = tables.calls.c
        since = max(since, time.time() - KEEP_DAYS * _DAY)
        query = select(tables.calls).where(calls.owner == owner, calls.at >= since, calls.at < before)
        if endpoints:
            query = query.where(calls.endpoint.in_(endpoints))
        if project:
            query = query.where(calls.project == project)
        rows = await self._database.read(query.order_by(calls.at.desc()).limit(limit))
        return [CallRow(*row) for row in rows]

    async def add_feedback(self, feedback_id: str, owner: str, body: str) -> None:
        statement = insert(tables.feedback).values(id=feedback_id, at=time.time(), owner=owner, body=body)
        await self._database.write(lambda connection: connection.execute(statement))

    async def expire(self) -> bool:
        """Delete some old rows, few enough to hold nobody up. True once none is left."""
        return self._database.is_blank or await self._database.write(_expire)


def _save(connection: Connection, batch: UsageBatch) -> None:
    first = batch.calls[0]
    saved = select(tables.calls.c.at).filter_by(owner=first.owner, at=first.at, request_id=first.request_id)
    if connection.execute(saved).first():
        return
    for calls in _chunks(batch.calls):
        values = tuple(chain.from_iterable(calls))
        connection.exec_driver_sql(_insert_calls(connection.dialect, len(calls)), values)
    _add_credits(connection, batch.credits)


@lru_cache(_ROWS_PER_INSERT)
def _insert_calls(dialect: Dialect, count: int) -> str:
    """Compiled once and run bare: SQLAlchemy's work on each value would triple the cost of saving."""
    blank = CallRow(0, "", "", "", "", 0, 0, "")
    return str(insert(tables.calls).values([blank] * count).compile(dialect=dialect))


def _add_credits(connection: Connection, credits: Counter[CreditBucket]) -> None:
    new = upsert(connection, tables.credits)
    total = tables.credits.c.credits + new.excluded.credits
    statement = new.on_conflict_do_update(index_elements=CreditBucket._fields, set_={"credits": total})
    # Sorted, so that two replicas lock rows in the same order.
    rows = [(*bucket, amount) for bucket, amount in sorted(credits.items())]
    for chunk in _chunks(rows):
        connection.execute(statement.values(chunk))


def _chunks(rows: list[T]) -> Iterator[list[T]]:
    for start in range(0, len(rows), _ROWS_PER_INSERT):
        yield rows[start : start + _ROWS_PER_INSERT]


def _expire(connection: Connection) -> bool:
    now = time.time()
    oldest_month = month_of(now - _KEEP_CREDITS_DAYS * _DAY)
    connection.execute(delete(tables.credits).where(tables.credits.c.month < oldest_month))
    cutoff = now - KEEP_DAYS * _DAY
    calls_done = _delete_oldest(connection, tables.calls, cutoff)
    feedback_done = _delete_oldest(connection, tables.feedback, cutoff)
    return calls_done and feedback_done


def _delete_oldest(connection: Connection, table: Table, cutoff: float) -> bool:
    """Delete a bounded number of the rows from before `cutoff`. True if that was all of them."""
    old_times = select(table.c.at).where(table.c.at < cutoff).order_by(table.c.at)
    last_time = connection.scalar(old_times.offset(_ROWS_PER_EXPIRY).limit(1))
    connection.execute(delete(table).where(table.c.at <= (cutoff if last_time is None else last_time)))
    return last_time is None
