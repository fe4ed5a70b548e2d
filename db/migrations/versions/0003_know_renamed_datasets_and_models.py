"""Keep what a dataset or a model is known by elsewhere, so that it can be renamed."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table, name in (("model", "origins"), ("dataset", "origins"), ("dataset", "former_names")):
        op.add_column(table, sa.Column(name, sa.JSON(), nullable=False, server_default="[]"))
