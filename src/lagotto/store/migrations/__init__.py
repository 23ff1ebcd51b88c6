"""Bringing a database's tables up to date. Their history is in versions/, for Alembic."""

from pathlib import Path

from sqlalchemy import Connection, func, insert, inspect, select

from lagotto.store import tables

_ADVISORY_LOCK = int.from_bytes(b"lagotto")


def ensure_schema(connection: Connection) -> None:
    """Create or upgrade the tables, in one transaction. Of replicas that start at once, one does the work."""
    with connection.begin():
        if _is_current(_revision(connection)):
            return
    with connection.begin():
        _lock(connection)
        revision = _revision(connection)  # again, now that nobody else can be changing it
        if revision is None:  # a new database needs no history, and Alembic is slow to import
            tables.metadata.create_all(connection, checkfirst=False)
            connection.execute(insert(tables.version).values(version_num=tables.REVISION))
        elif not _is_current(revision):
            run_migrations(connection)


def run_migrations(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")


def _revision(connection: Connection) -> str | None:
    """None in a database that has none of our tables."""
    if not inspect(connection).has_table(tables.version.name):
        return None
    return connection.scalar(select(tables.version.c.version_num)) or ""


def _is_current(revision: str | None) -> bool:
    """A newer schema is left alone: in a rolling upgrade, old replicas run beside new ones."""
    return revision is not None and revision >= tables.REVISION


def _lock(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
