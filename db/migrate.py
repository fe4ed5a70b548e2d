"""Bringing a database to the current format when it is opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from sqlalchemy import Connection, Engine, inspect

from slicewise.core.errors import SlicewiseError

if TYPE_CHECKING:
    from alembic.config import Config

# Knowing the newest revision here spares importing Alembic on every start.
FORMAT = "0003"


def alembic_config() -> "Config":
    from alembic.config import Config

    config = Config()
    folder = str(Path(__file__).parent / "migrations")
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def bring_up_to_date(path: Path, engine: Engine) -> None:
    """The engine must have foreign keys off: with them on, rebuilding a table deletes children."""
    if _checked_format(path, engine) == FORMAT:
        return
    # Without the lock, a second process could back up what the first has already migrated.
    with FileLock(path.with_name(f"{path.stem}.migrating")):
        if (found := _checked_format(path, engine)) == FORMAT:
            return
        if found is not None:
            back_up(path, path.with_name(f"{path.stem}.format-{found}.db"))

        from alembic import command

        config = alembic_config()
        with engine.execution_options(writing=True).begin() as connection:
            config.attributes["connection"] = connection
            with _keeping_ids(connection):
                command.upgrade(config, "head")


@contextmanager
def _keeping_ids(connection: Connection) -> Iterator[None]:
    """Rebuilding a table forgets the ids of its deleted rows, which must not be used again."""
    run, counters = connection.exec_driver_sql, []
    if run("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'").first():
        counters = list(run("SELECT name, seq FROM sqlite_sequence"))
    yield
    for name, last in counters:
        if not run(
            "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (last, name)
        ).rowcount:
            run("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))
    if broken := run("PRAGMA foreign_key_check").first():
        raise SlicewiseError(
            f"The database was left as it is: rows of {broken[0]!r} refer to some that are gone."
        )


def _checked_format(path: Path, engine: Engine) -> str | None:
    with engine.connect() as connection:
        found = _format(connection)
    if found is not None and found > FORMAT:
        raise SlicewiseError(
            f"The database {path} was written by a newer Slicewise (format {found}, where this "
            f"one reads {FORMAT}). Upgrade Slicewise to open it."
        )
    return found


def _format(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def back_up(path: Path, copy: Path) -> None:
    """Copy the database as it is at one moment, while others go on writing."""
    (part := copy.with_name(f"{copy.name}.part")).unlink(missing_ok=True)
    try:
        with closing(sqlite3.connect(path, 30)) as source, closing(sqlite3.connect(part)) as target:
            source.backup(target)
        part.replace(copy)
    finally:
        part.unlink(missing_ok=True)
