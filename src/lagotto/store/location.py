"""Where the database is: the one reading of DATABASE_URL, which keys, usage and jobs share."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from msgspec import Struct

from lagotto.settings import Settings

if TYPE_CHECKING:
    import psycopg

# Without these, a server that vanishes holds a connection for a quarter of an hour.
_POSTGRES_TIMEOUTS = {
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 1,
}
_SQLITE_LOCK_SECONDS = 4


class SqliteLocation(Struct, frozen=True):
    """A SQLite file."""

    path: Path
    setting: str  # what an operator should check when it fails

    @property
    def url(self) -> str:
        return f"sqlite:///{self.path}"

    @property
    def is_blank(self) -> bool:
        """Whether nothing was ever written here."""
        try:
            return self.path.stat().st_size == 0
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)

    def connect(self) -> sqlite3.Connection:
        """Open the file. Only its owner may read a new one. Transactions are the caller's to begin."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)
        return sqlite3.connect(self.path, timeout=_SQLITE_LOCK_SECONDS, isolation_level=None)


class PostgresLocation:
    """A PostgreSQL database. It is no struct, since a struct's `repr` would show the password."""

    setting = "DATABASE_URL"

    def __init__(self, address: str) -> None:
        """`address` is a URL without its scheme. libpq reads it, so all of libpq's forms work."""
        self.url = f"postgresql://{address}"
        unset = {name: value for name, value in _POSTGRES_TIMEOUTS.items() if f"{name}=" not in address}
        if unset:
            separator = "&" if "?" in address else "?"
            self.url += separator + urlencode(unset)

    def connect(self) -> "psycopg.Connection[Any]":
        import psycopg

        return psycopg.connect(self.url, prepare_threshold=None)  # a pooler loses prepared statements


DatabaseLocation = SqliteLocation | PostgresLocation


def locate_database(settings: Settings) -> DatabaseLocation:
    """Where our own tables are."""
    return _locate(settings, default_file="lagotto.db", suffix="")


def locate_jobs(settings: Settings) -> DatabaseLocation:
    """Where DBOS's tables are: in the same PostgreSQL database, or in a file of their own.

    The file holds jobs of every kind. It keeps the name that existing installations have.
    """
    return _locate(settings, default_file="research.db", suffix="-research")


def _locate(settings: Settings, default_file: str, suffix: str) -> DatabaseLocation:
    scheme, _, address = (settings.database_url or "").partition("://")
    if scheme.startswith("postgres"):
        return PostgresLocation(address)
    if named_file := address[1:]:
        path = Path(named_file + suffix).absolute()
        return SqliteLocation(path, f"{path.name} in DATABASE_URL")
    return SqliteLocation((settings.data_dir / default_file).absolute(), f"{default_file} in DATA_DIR")
