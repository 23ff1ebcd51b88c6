"""The schema's history, for Alembic.

To change the schema: add a file to versions/, set `database.REVISION`, and write fresh_sqlite.sql anew
with `python -m lagotto.store.migrations`. The release before must still work with the new schema.
"""

import io
import sqlite3
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from sqlalchemy import StaticPool, create_engine

_LOCK = int.from_bytes(b"lagotto")


def upgrade(driver_connection: Any) -> None:
    """Bring the schema up to date in one transaction. Of replicas that start at once, one does the work."""
    if isinstance(driver_connection, sqlite3.Connection):
        dialect, opening = "sqlite://", ["BEGIN IMMEDIATE"]
    else:
        dialect, opening = "postgresql+psycopg://", ["BEGIN", f"SELECT pg_advisory_xact_lock({_LOCK})"]
    engine = create_engine(dialect, creator=lambda: driver_connection, poolclass=StaticPool)
    with engine.begin() as connection:
        for statement in opening:
            connection.exec_driver_sql(statement)
        command.upgrade(_config(attributes={"connection": connection}), "head")


def fresh_sqlite() -> str:
    """Every migration as one SQLite script, with which a first start needs no Alembic."""
    script = io.StringIO()
    command.upgrade(_config(output_buffer=script), "head", sql=True)
    lines = [line.rstrip() for line in script.getvalue().splitlines() if line.strip()]
    return "\n".join(["-- Written by `python -m lagotto.store.migrations`.", *lines, ""])


def _config(**options: Any) -> Config:
    config = Config(**options)
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config
