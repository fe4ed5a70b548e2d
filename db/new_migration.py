"""Draft the migration for a change to the tables: `python -m slicewise.db.new_migration WHY`."""

import sys
import tempfile
from pathlib import Path

from alembic import command

from slicewise.db.database import open_engine
from slicewise.db.migrate import FORMAT, alembic_config


def draft(message: str, revision: str) -> None:
    """Generate a migration script from the difference between the tables and the migrations.

    Args:
        message: What the migration does.
        revision: Its number, such as "0003".
    """
    config = alembic_config()
    with tempfile.TemporaryDirectory() as folder:
        engine = open_engine(Path(folder, "draft.db"), foreign_keys=False)
        with engine.begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            command.revision(config, message, autogenerate=True, rev_id=revision)


if __name__ == "__main__":
    following = f"{int(FORMAT) + 1:04d}"
    draft(sys.argv[1], following)
    print(f"Review the draft, then set FORMAT to {following!r} in db/migrate.py.")
    print("After that, run `python -m slicewise.db.write_schema`.")
