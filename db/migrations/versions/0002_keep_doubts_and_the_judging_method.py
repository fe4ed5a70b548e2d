"""Give outcomes the version of the method that judged them, and stored warnings a level."""

import sqlalchemy as sa
from alembic import op

from slicewise.db.first_format import upgraded_info

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    with op.batch_alter_table("outcomes", table_kwargs={"sqlite_autoincrement": True}) as outcomes:
        outcomes.add_column(sa.Column("method", sa.Integer(), nullable=False, server_default="1"))
        outcomes.drop_constraint("uq_outcomes_dataset_version_id_revision_id_configuration")
        outcomes.create_unique_constraint(
            op.f("uq_outcomes_dataset_version_id_revision_id_configuration_method"),
            ["dataset_version_id", "revision_id", "configuration", "method"],
        )

    bulk = sa.table("bulk", sa.column("id", sa.Integer), sa.column("info", sa.JSON))
    connection = op.get_bind()
    for bulk_id in connection.scalars(sa.select(bulk.c.id)).all():
        this = bulk.c.id == bulk_id
        info = connection.execute(sa.select(bulk.c.info).where(this)).scalar_one()
        if (upgraded := upgraded_info(info)) != info:
            connection.execute(bulk.update().where(this).values(info=upgraded))
