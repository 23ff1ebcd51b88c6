"""The schema and the tables, in SQLite and in PostgreSQL."""

import asyncio
import json
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import event, inspect, select, text

from lagotto.errors import Unavailable
from lagotto.store import migrations, tables, usage
from lagotto.store.keys import ApiKey, KeyTable
from lagotto.store.usage import CallRow, CreditBucket, UsageBatch, UsageTables, month_of
from tests.support.services import PASSWORD
from tests.support.site import article

pytestmark = pytest.mark.anyio

MIGRATIONS = Path(migrations.__file__).parent


def batch_of(count, at):
    calls = [CallRow(at + n / 1000, "ann", "", "search", "basic", 0.1, 1, f"id {n}") for n in range(count)]
    return UsageBatch(calls, Counter({CreditBucket(month_of(at), "ann", "", "search"): count}))


def statement(sql):
    return lambda connection: connection.execute(text(sql))


def describe_tables(connection):
    found = inspect(connection)
    parts = [found.get_columns, found.get_pk_constraint, found.get_indexes, found.get_foreign_keys]

    def plain(value):
        return json.loads(json.dumps(value, default=str))

    return {name: [plain(part(name)) for part in parts] for name in found.get_table_names()}


def test_the_revision_is_that_of_the_newest_migration():
    assert ScriptDirectory(MIGRATIONS).get_heads() == [tables.REVISION]


async def test_the_migrations_lead_to_the_declared_tables(open_stores, database_settings):
    db = open_stores(**database_settings).database
    declared = await db.write(describe_tables)
    assert declared.keys() == tables.metadata.tables.keys()

    def migrate_from_nothing(connection):
        tables.metadata.drop_all(connection)
        migrations.run_migrations(connection)
        return describe_tables(connection)

    assert await db.write(migrate_from_nothing) == declared


async def test_an_older_schema_is_migrated_on_first_use(open_stores, database_settings):
    def go_back_to_before_the_first_revision(connection):
        tables.metadata.drop_all(connection)
        tables.version.create(connection)

    await open_stores(**database_settings).database.write(go_back_to_before_the_first_revision)
    db = open_stores(**database_settings).database
    assert await KeyTable(db).add(ApiKey("hash", "ann"))
    assert await db.read(select(tables.version)) == [(tables.REVISION,)]


async def test_a_file_may_hold_another_programs_tables(open_stores, tmp_path):
    file = tmp_path / "100%25?.db"
    with closing(sqlite3.connect(file)) as db:
        db.execute("CREATE TABLE of_another_program (a)")
    database = open_stores(database_url=f"sqlite:///{file}").database
    assert await KeyTable(database).add(ApiKey("hash", "ann"))
    assert await database.read(text("SELECT * FROM of_another_program")) == []


REPLICA = """
import asyncio, sys
import psycopg
from lagotto.settings import load_settings
from lagotto.store.database import Database
from lagotto.store.keys import ApiKey, KeyTable

print(flush=True)
name = input()
database = Database(load_settings(data_dir=sys.argv[1], database_url=sys.argv[2] or None))
assert asyncio.run(KeyTable(database).add(ApiKey(name, name)))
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
    await newer.write(statement("UPDATE lagotto_version SET version_num = '9999'"))
    assert await KeyTable(open_stores(**database_settings).database).add(ApiKey("hash", "ann"))


def test_the_python_api_does_not_import_sqlalchemy(site):
    script = f"""
import sys
from lagotto import Lagotto

with Lagotto(allow_private_networks=True, rerank="off", render="never") as lagotto:
    assert lagotto.extract({site.add("/", article("Page"))!r})["results"]
assert "sqlalchemy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


FULL_DISK = """
import asyncio, resource, sys
from lagotto.errors import Unavailable
from lagotto.settings import load_settings
from lagotto.store.database import Database
from lagotto.store.keys import ApiKey, KeyTable

async def main():
    database = Database(load_settings(data_dir=sys.argv[1]))
    keys, usual = KeyTable(database), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, usual[1]))
    try:
        await keys.add(ApiKey("bob", "bob"))
    except Unavailable as error:
        print(error.fix)
    print(*(key.name for key in await keys.all()), (await database.check()).state)
    resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    print(await keys.add(ApiKey("bob", "bob")), (await database.check()).state)

asyncio.run(main())
"""


async def test_on_a_full_disk_keys_are_read_and_writing_resumes_with_room(open_stores, tmp_path):
    pytest.importorskip("resource")
    await KeyTable(open_stores().database).add(ApiKey("ann", "ann"))
    command = [sys.executable, "-c", FULL_DISK, tmp_path]
    done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["check lagotto.db in DATA_DIR", "ann failed", "True ok"]


async def test_reading_creates_no_file(open_stores, tmp_path):
    stores = open_stores()
    assert await KeyTable(stores.database).all() == []
    assert await UsageTables(stores.database).expire()
    assert not list(tmp_path.iterdir())


async def test_a_batch_that_is_saved_twice_counts_once(open_stores, database_settings):
    usage_tables, now = UsageTables(open_stores(**database_settings).database), time.time()
    batch = batch_of(250, now)
    for each in (batch, batch, batch_of(3, now + 1)):
        await usage_tables.save(each)
    assert await usage_tables.credits_by_owner(month_of(now)) == {"ann": 253}
    calls = await usage_tables.calls("ann", since=0, before=now + 0.5, endpoints=[], project=None, limit=1000)
    assert calls == batch.calls[::-1]


async def test_a_batch_takes_few_statements(open_stores, database_settings):
    """Each one costs the saving thread a wait for the GIL, which a busy server makes long."""
    db, inserts = open_stores(**database_settings).database, []

    def note(connection, cursor, sql, values, context, many):
        if sql.startswith("INSERT"):
            inserts.append(sql.count("), (") + 1)

    await db.write(lambda connection: event.listen(connection.engine, "before_cursor_execute", note))
    batch = batch_of(250, time.time())
    batch.credits.update(CreditBucket("2000-01", "ann", str(project), "search") for project in range(149))
    await UsageTables(db).save(batch)
    assert inserts == [100, 100, 50, 100, 50]


async def test_old_rows_expire_a_few_at_a_time(open_stores, database_settings, monkeypatch):
    monkeypatch.setattr(usage, "_ROWS_PER_EXPIRY", 10)
    db = open_stores(**database_settings).database
    usage_tables, now = UsageTables(db), time.time()
    for days, count in [(500, 5), (usage.KEEP_DAYS + 1, 20), (usage.KEEP_DAYS - 1, 2)]:
        await usage_tables.save(batch_of(count, now - days * 86400))
    await usage_tables.add_feedback("new", "ann", "{}")
    await db.write(statement("INSERT INTO lagotto_feedback VALUES ('old', 1, 'ann', '{}')"))
    assert [await usage_tables.expire() for _ in range(3)] == [False, False, True]
    assert await db.read(text("SELECT COUNT(*) FROM lagotto_calls")) == [(2,)]
    assert await db.read(text("SELECT SUM(credits) FROM lagotto_credits")) == [(22,)]
    assert await db.read(text("SELECT id FROM lagotto_feedback")) == [("new",)]


async def test_a_failed_transaction_leaves_nothing(open_stores, database_settings):
    db = open_stores(**database_settings).database

    def insert_twice(connection):
        for _ in range(2):
            connection.execute(text("INSERT INTO lagotto_feedback VALUES ('id', 1, 'ann', '{}')"))

    with pytest.raises(Unavailable):
        await db.write(insert_twice)
    assert await db.read(text("SELECT id FROM lagotto_feedback")) == []


async def test_a_statements_values_are_not_taken_for_the_cause_of_its_failure(open_stores):
    usage_tables = UsageTables(open_stores().database)
    await usage_tables.add_feedback("id", "ann", "{}")
    with pytest.raises(Unavailable, match=r"\(IntegrityError\)"):
        await usage_tables.add_feedback("id", "ann", "disk is full")


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg", "postgresql+asyncpg"])
async def test_every_usual_spelling_of_the_url_works(open_stores, postgres, scheme):
    assert (await open_stores(database_url=postgres.url.replace("postgresql", scheme)).database.check()).ok


@pytest.mark.parametrize(
    ("password", "cause"), [("hunter2", "password authentication failed"), ("hunter2%zz", "DATABASE_URL")]
)
async def test_a_wrong_password_is_not_shown(open_stores, postgres, caplog, password, cause):
    check = await open_stores(database_url=postgres.url.replace(PASSWORD, password)).database.check()
    assert cause in f"{check.detail}: {check.fix}"
    assert "hunter2" not in repr(check) + caplog.text
