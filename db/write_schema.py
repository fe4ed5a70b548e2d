"""Write the SQL that makes a new database: `python -m slicewise.db.write_schema`."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from slicewise.db.database import open_engine
from slicewise.db.migrate import SCHEMA_FILE, upgrade

_HEADING = "-- Written from the migrations by `python -m slicewise.db.write_schema`. Do not edit."


def migrated_schema() -> str:
    """Run every migration on an empty database, and return the SQL that makes the same."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "migrated.db")
        upgrade(open_engine(path, foreign_keys=False))
        with closing(sqlite3.connect(path)) as connection:
            run = connection.execute
            own = "SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%' ORDER BY rowid"
            statements = [sql for (sql,) in run(own)]
            (revision,) = run("SELECT version_num FROM alembic_version").fetchone()
    statements.append(f"INSERT INTO alembic_version VALUES ('{revision}')")
    script = "".join(f"\n\n{each};" for each in statements)
    return _HEADING + script.replace(" \n", "\n") + "\n"


if __name__ == "__main__":
    SCHEMA_FILE.write_text(migrated_schema(), encoding="utf-8")
