"""Our tables, as the newest migration leaves them. Times are seconds since 1970.

To change one: change it here, add a file to migrations/versions, and set `REVISION`. A test checks that the
three agree. In a rolling upgrade, the release before must still work with the new tables.
"""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    MetaData,
    PrimaryKeyConstraint,
    String,
    Table,
    Text,
    text,
)

REVISION = "0001"

metadata = MetaData()

# Alembic's record of the revision that a database is at.
version = Table(
    "lagotto_version",
    metadata,
    Column("version_num", String(32)),
    PrimaryKeyConstraint("version_num", name="lagotto_version_pkc"),
)

_is_live = text("revoked IS NULL")

keys = Table(
    "lagotto_keys",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("rate_limit", Text),
    Column("monthly_credits", BigInteger),
    Column("created", Double, nullable=False),
    Column("revoked", Double),
    Index("lagotto_keys_by_name", "name", unique=True, sqlite_where=_is_live, postgresql_where=_is_live),
)

credits = Table(
    "lagotto_credits",
    metadata,
    Column("month", Text, primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("project", Text, primary_key=True),
    Column("endpoint", Text, primary_key=True),
    Column("credits", BigInteger, nullable=False),
)

calls = Table(
    "lagotto_calls",
    metadata,
    Column("at", Double, nullable=False),
    Column("owner", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("endpoint", Text, nullable=False),
    Column("depth", Text),
    Column("seconds", Double, nullable=False),
    Column("credits", BigInteger, nullable=False),
    Column("request_id", Text, nullable=False),
    Index("lagotto_calls_by_owner", "owner", "at"),
    Index("lagotto_calls_by_time", "at"),
)

feedback = Table(
    "lagotto_feedback",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("owner", Text, nullable=False),
    Column("body", Text, nullable=False),
    Index("lagotto_feedback_by_time", "at"),
)
