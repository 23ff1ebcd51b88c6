"""The schema and the tables, in SQLite and in PostgreSQL."""

import asyncio
import sqlite3
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory

from lagotto.errors import Unavailable
from lagotto.store import database, migrations, usage
from lagotto.store.keys import Key, KeyTable
from lagotto.store.usage import Account, Batch, CallRow, UsageTables, month_of
from tests.support.services import PASSWORD

pytestmark = pytest.mark.anyio

MIGRATIONS = Path(migrations.__file__).parent


def batch_of(count, at):
    calls = [CallRow(at + n / 1000, "ann", "", "search", "basic", 0.1, 1, f"id {n}") for n in range(count)]
    return Batch(calls, Counter({Account(month_of(at), "ann", "", "search"): count}))


def test_the_revision_and_the_fresh_script_follow_the_migrations():
    assert ScriptDirectory(MIGRATIONS).get_heads() == [database.REVISION]
    assert (MIGRATIONS / "fresh_sqlite.sql").read_text() == migrations.fresh_sqlite()


async def test_alembic_brings_an_older_sqlite_file_to_the_fresh_schema(open_stores, tmp_path):
    def schema(name):
        with closing(sqlite3.connect(tmp_path / name)) as db:
            rows = db.execute("SELECT sql FROM sqlite_master WHERE tbl_name LIKE 'lagotto%' AND sql NOT NULL")
            return sorted("".join(sql.split()) for (sql,) in rows)

    with closing(sqlite3.connect(tmp_path / "older.db")) as db:
        db.execute("CREATE TABLE of_another_program (a)")
    for name in ("older.db", "fresh.db"):
        stores = open_stores(database_url=f"sqlite:///{tmp_path / name}")
        assert await KeyTable(stores.database).add(Key("hash", "ann"))
    assert schema("older.db") == schema("fresh.db")


REPLICA = """
import asyncio, sys
import lagotto.store.migrations, psycopg
from lagotto.settings import load_settings
from lagotto.store.database import Database
from lagotto.store.keys import Key, KeyTable

print(flush=True)
name = input()
database = Database(load_settings(data_dir=sys.argv[1], database_url=sys.argv[2] or None))
assert asyncio.run(KeyTable(database).add(Key(name, name)))
"""


async def test_replicas_that_start_at_once_make_one_schema(open_stores, database_settings, tmp_path):
    command = [sys.executable, "-c", REPLICA, tmp_path, database_settings.get("database_url", "")]
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    replicas = {name: await asyncio.create_subprocess_exec(*command, **pipes) for name in "abc"}
    for replica in replicas.values():
        await replica.stdout.readline()
    await asyncio.gather(*(replica.communicate(f"{name}\n".encode()) for name, replica in replicas.items()))
    keys = await KeyTable(open_stores(**database_settings).database).all()
    assert sorted(key.name for key in keys) == ["a", "b", "c"]


async def test_a_newer_schema_is_used_as_it_is(open_stores, database_settings):
    newer = open_stores(**database_settings).database
    await newer.write(lambda sql: sql("UPDATE lagotto_version SET version_num = '9999'"))
    assert await KeyTable(open_stores(**database_settings).database).add(Key("hash", "ann"))


async def test_reading_creates_no_file(open_stores, tmp_path):
    stores = open_stores()
    assert await KeyTable(stores.database).all() == []
    assert await UsageTables(stores.database).expire()
    assert not list(tmp_path.iterdir())


async def test_a_batch_that_is_saved_twice_counts_once(open_stores, database_settings):
    tables, now = UsageTables(open_stores(**database_settings).database), time.time()
    batch = batch_of(250, now)
    for each in (batch, batch, batch_of(3, now + 1)):
        await tables.save(each)
    assert await tables.credits_by_owner(month_of(now)) == {"ann": 253}
    calls = await tables.calls("ann", since=0, before=now + 0.5, endpoints=[], project=None, limit=1000)
    assert calls == batch.calls[::-1]


async def test_old_rows_expire_a_few_at_a_time(open_stores, database_settings, monkeypatch):
    monkeypatch.setattr(usage, "_ROWS_A_SWEEP", 10)
    db = open_stores(**database_settings).database
    tables, now = UsageTables(db), time.time()
    for days, count in [(500, 5), (usage.KEEP_DAYS + 1, 20), (usage.KEEP_DAYS - 1, 2)]:
        await tables.save(batch_of(count, now - days * 86400))
    await tables.add_feedback("new", "ann", "{}")
    await db.write(lambda sql: sql("INSERT INTO lagotto_feedback VALUES ('old', 1, 'ann', '{}')"))
    assert [await tables.expire() for _ in range(3)] == [False, False, True]
    assert await db.read("SELECT COUNT(*) FROM lagotto_calls") == [(2,)]
    assert await db.read("SELECT SUM(credits) FROM lagotto_credits") == [(22,)]
    assert await db.read("SELECT id FROM lagotto_feedback") == [("new",)]


async def test_a_failed_transaction_leaves_nothing(open_stores, database_settings):
    db = open_stores(**database_settings).database

    def insert_twice(sql):
        for _ in range(2):
            sql("INSERT INTO lagotto_feedback VALUES ('id', 1, 'ann', '{}')")

    with pytest.raises(Unavailable):
        await db.write(insert_twice)
    assert await db.read("SELECT id FROM lagotto_feedback") == []


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg", "postgresql+asyncpg"])
async def test_every_usual_spelling_of_the_url_works(open_stores, postgres, scheme):
    assert (await open_stores(database_url=postgres.url.replace("postgresql", scheme)).database.check()).ok


@pytest.mark.parametrize(
    ("password", "cause"), [("hunter2", "password authentication failed"), ("hunter2%zz", "DATABASE_URL")]
)
async def test_a_wrong_password_is_not_shown(open_stores, postgres, caplog, password, cause):
    check = await open_stores(database_url=postgres.url.replace(PASSWORD, password)).database.check()
    assert cause in check.fix
    assert "hunter2" not in check.fix + caplog.text
