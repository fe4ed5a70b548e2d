"""Alembic's entry point. The caller hands over a connection that is inside a transaction."""

from alembic import context

from slicewise.db.tables import SCHEMA

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=SCHEMA,
    render_as_batch=True,
)
context.run_migrations()
