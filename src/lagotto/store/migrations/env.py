"""Alembic runs this file for each command."""

from alembic import context

from lagotto.store import tables

context.configure(connection=context.config.attributes["connection"], version_table=tables.version.name)
context.run_migrations()
