"""Where durable jobs are kept: a file of their own, or the `dbos` schema of a PostgreSQL database."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from lagotto.settings import Settings

if TYPE_CHECKING:
    import psycopg

# Without these, a database that has vanished holds a thread for many minutes.
_POSTGRES_TIMEOUTS = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 10}


class Place:
    def __init__(self, settings: Settings) -> None:
        scheme, _, rest = (settings.database_url or "").partition("://")
        self.file: Path | None = None
        if scheme.startswith("postgres"):
            unset = {name: value for name, value in _POSTGRES_TIMEOUTS.items() if f"{name}=" not in rest}
            self.url = f"postgresql://{rest}{'&' if '?' in rest else '?'}{urlencode(unset)}".rstrip("&")
            self.advice = "check DATABASE_URL"
        else:
            named = rest[1:]
            self.file = (Path(f"{named}-research") if named else settings.data_dir / "research.db").absolute()
            self.url = f"sqlite:///{self.file}"
            self.advice = f"check the disk, and {self.file.name} in {'DATABASE_URL' if named else 'DATA_DIR'}"

    def exists(self) -> bool:
        """Whether any server has had a job here."""
        if self.file:
            return self.file.exists()
        with self.connect_to_postgres() as connection:
            return connection.execute("SELECT to_regclass('dbos.workflow_status')").fetchone() != (None,)

    def connect_to_postgres(self) -> "psycopg.Connection[Any]":
        import psycopg

        return psycopg.connect(self.url, prepare_threshold=None)  # a pooler loses prepared statements

    def prepare(self) -> None:
        """Fail now, and plainly, where DBOS would try again for ever."""
        if self.file is None:
            self.exists()
            return
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.file.touch(mode=0o600)
        with closing(sqlite3.connect(self.file, timeout=10)) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
