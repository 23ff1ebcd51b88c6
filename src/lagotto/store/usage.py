"""What each key has used: a row for each call, credits by month, and feedback."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lagotto.store.database import Database, Sql

KEEP_DAYS = 35
_KEEP_CREDITS_DAYS = 400
_ROWS_A_STATEMENT = 100
_ROWS_A_SWEEP = 20_000


def month_of(moment: float) -> str:
    return time.strftime("%Y-%m", time.gmtime(moment))


class CallRow(NamedTuple):
    at: float
    owner: str
    project: str
    endpoint: str
    depth: str | None
    seconds: float
    credits: int
    request_id: str


class Account(NamedTuple):
    """What credits are added up by."""

    month: str
    owner: str
    project: str
    endpoint: str


@dataclass
class Batch:
    calls: list[CallRow] = field(default_factory=list)
    credits: Counter[Account] = field(default_factory=Counter)


_CALL_COLUMNS = ", ".join(CallRow._fields)


class UsageTables:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def save(self, batch: Batch) -> None:
        """Saving a batch again changes nothing, so it is safe to retry when the outcome is unknown."""
        await self._database.write(lambda sql: _save(sql, batch))

    async def credits_by_owner(self, month: str) -> Counter[str]:
        rows = await self._database.read(
            "SELECT owner, SUM(credits) FROM lagotto_credits WHERE month = ? GROUP BY owner", [month]
        )
        return Counter({owner: int(credits) for owner, credits in rows})

    async def credits(self, month: str, owner: str) -> Counter[Account]:
        rows = await self._database.read(
            "SELECT project, endpoint, credits FROM lagotto_credits WHERE month = ? AND owner = ?",
            [month, owner],
        )
        return Counter({Account(month, owner, project, endpoint): n for project, endpoint, n in rows})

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
        where = "owner = ? AND at >= ? AND at < ?"
        values = [owner, max(since, time.time() - KEEP_DAYS * 86400), before]
        if endpoints:
            where += f" AND endpoint IN {_marks(len(endpoints))}"
            values += endpoints
        if project:
            where += " AND project = ?"
            values.append(project)
        rows = await self._database.read(
            f"SELECT {_CALL_COLUMNS} FROM lagotto_calls WHERE {where} ORDER BY at DESC LIMIT ?",
            [*values, limit],
        )
        return [CallRow(*row) for row in rows]

    async def add_feedback(self, feedback_id: str, owner: str, body: str) -> None:
        row = [feedback_id, time.time(), owner, body]
        await self._database.write(
            lambda sql: sql("INSERT INTO lagotto_feedback (id, at, owner, body) VALUES (?, ?, ?, ?)", row)
        )

    async def expire(self) -> bool:
        """Delete some old rows, few enough to hold nobody up. True once none is left."""
        return self._database.is_blank or await self._database.write(_expire)


def _save(sql: Sql, batch: Batch) -> None:
    first = batch.calls[0]
    if sql(
        "SELECT 1 FROM lagotto_calls WHERE owner = ? AND at = ? AND request_id = ?",
        [first.owner, first.at, first.request_id],
    ):
        return
    _insert(sql, f"lagotto_calls ({_CALL_COLUMNS})", batch.calls)
    _insert(
        sql,
        "lagotto_credits (month, owner, project, endpoint, credits)",
        # Sorted, so that two replicas lock rows in the same order.
        sorted((*account, credits) for account, credits in batch.credits.items()),
        "ON CONFLICT (month, owner, project, endpoint) "
        "DO UPDATE SET credits = lagotto_credits.credits + excluded.credits",
    )


def _insert(sql: Sql, table: str, rows: Sequence[tuple[Any, ...]], ending: str = "") -> None:
    """Many rows a statement: after each statement this thread must win the GIL back from the server."""
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        some = rows[start : start + _ROWS_A_STATEMENT]
        marks = ", ".join([_marks(len(some[0]))] * len(some))
        sql(f"INSERT INTO {table} VALUES {marks} {ending}", [value for row in some for value in row])


def _expire(sql: Sql) -> bool:
    now = time.time()
    sql("DELETE FROM lagotto_credits WHERE month < ?", [month_of(now - _KEEP_CREDITS_DAYS * 86400)])
    cutoff = now - KEEP_DAYS * 86400
    finished = True
    for table in ("lagotto_calls", "lagotto_feedback"):
        edge = sql(
            f"SELECT at FROM {table} WHERE at < ? ORDER BY at LIMIT 1 OFFSET ?", [cutoff, _ROWS_A_SWEEP]
        )
        sql(f"DELETE FROM {table} WHERE at <= ?", edge[0] if edge else [cutoff])
        finished &= not edge
    return finished


def _marks(count: int) -> str:
    return f"({', '.join('?' * count)})"
