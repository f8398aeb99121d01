"""Alembic's entry point. The connection comes from `Database`, already in a transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="steelyard_version")
context.run_migrations()
