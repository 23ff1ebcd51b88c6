"""Keys, credits, calls and feedback. Times are seconds since 1970."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Text, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "lagotto_keys",
        Column("hash", Text, primary_key=True),
        Column("name", Text, nullable=False),
        Column("rate_limit", Text),
        Column("monthly_credits", BigInteger),
        Column("created", Double, nullable=False),
        Column("revoked", Double),
    )
    live = text("revoked IS NULL")
    op.create_index(
        "lagotto_keys_by_name",
        "lagotto_keys",
        ["name"],
        unique=True,
        sqlite_where=live,
        postgresql_where=live,
    )
    op.create_table(
        "lagotto_credits",
        Column("month", Text, primary_key=True),
        Column("owner", Text, primary_key=True),
        Column("project", Text, primary_key=True),
        Column("endpoint", Text, primary_key=True),
        Column("credits", BigInteger, nullable=False),
    )
    op.create_table(
        "lagotto_calls",
        Column("at", Double, nullable=False),
        Column("owner", Text, nullable=False),
        Column("project", Text, nullable=False),
        Column("endpoint", Text, nullable=False),
        Column("depth", Text),
        Column("seconds", Double, nullable=False),
        Column("credits", BigInteger, nullable=False),
        Column("request_id", Text, nullable=False),
    )
    op.create_index("lagotto_calls_by_owner", "lagotto_calls", ["owner", "at"])
    op.create_index("lagotto_calls_by_time", "lagotto_calls", ["at"])
    op.create_table(
        "lagotto_feedback",
        Column("id", Text, primary_key=True),
        Column("at", Double, nullable=False),
        Column("owner", Text, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_index("lagotto_feedback_by_time", "lagotto_feedback", ["at"])
