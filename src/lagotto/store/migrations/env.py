"""Alembic runs this file for each command."""

from alembic import context

context.configure(
    connection=context.config.attributes.get("connection"),
    dialect_name="sqlite",  # of the script that is written when there is no connection
    version_table="lagotto_version",
)
context.run_migrations()
