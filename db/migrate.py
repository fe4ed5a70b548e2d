"""Telling a database's format, and bringing it to the current one when it is opened."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from sqlalchemy import Connection, Engine

from slicewise.core.errors import DamageError, SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.db.disk import written_whole
from slicewise.db.stamp import has_uploads, stamp_file

if TYPE_CHECKING:
    from alembic.config import Config

# Knowing the newest revision here spares importing Alembic on every start.
FORMAT = "0003"
# What the migrations make of an empty database. db/write_schema.py writes it.
SCHEMA_FILE = Path(__file__).with_name("schema.sql")


def alembic_config() -> "Config":
    """Return the Alembic configuration for Slicewise's migrations."""
    from alembic.config import Config

    config = Config()
    folder = str(Path(__file__).parent / "migrations")
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def bring_up_to_date(path: Path, engine: Engine) -> None:
    """Make the tables, or upgrade them after keeping a copy of the database as it is."""
    # Without the lock, a second process could back up what the first has already migrated.
    with FileLock(path.with_name(f"{path.stem}.migrating")):
        with closing(sqlite3.connect(path, 30)) as source:
            if (found := checked_format(path, source, is_expected=False)) == FORMAT:
                return
            if found is not None:
                copy = path.with_name(f"{path.stem}.format-{found}.db")
                with written_whole(copy) as part, closing(sqlite3.connect(part)) as target:
                    source.backup(target)
        if found is None:
            _make_tables(engine)
        else:
            upgrade(engine)


def _make_tables(engine: Engine) -> None:
    """Make the current format in one transaction, which is much quicker than migrating to it."""
    statements = SCHEMA_FILE.read_text(encoding="utf-8").split(";")
    with engine.execution_options(writing=True).begin() as connection:
        for statement in filter(str.strip, statements):
            connection.exec_driver_sql(statement)


def upgrade(engine: Engine) -> None:
    """Run all pending migrations in one transaction.

    The engine must have foreign keys off, since rebuilding a table would otherwise delete its
    children.
    """
    from alembic import command

    config = alembic_config()
    with engine.execution_options(writing=True).begin() as connection:
        config.attributes["connection"] = connection
        with _keeping_ids(connection):
            command.upgrade(config, "head")


@contextmanager
def _keeping_ids(connection: Connection) -> Iterator[None]:
    """Restore the id counters after a migration, and check the foreign keys.

    Rebuilding a table forgets the ids of its deleted rows, which must not be used again.
    """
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


def checked_format(path: Path, connection: sqlite3.Connection, *, is_expected: bool) -> str | None:
    """Return the database's format, or None if it has no tables yet.

    Args:
        path: Where it is in its workspace.
        connection: To that file, or to a copy of it.
        is_expected: Whether the folder shows that it has had a database.

    Raises:
        DamageError: If it is not ours, or is blank where one is expected.
        SlicewiseError: If it is from a newer Slicewise.
    """
    run = connection.execute
    has_unstamped_uploads = has_uploads(path) and not stamp_file(path).exists()
    tables = {name for (name,) in run("SELECT name FROM sqlite_master")}
    if not tables:
        if is_expected:
            raise damaged(path, "the file is empty")
        return None
    found = ""
    if {"alembic_version", "sqlite_sequence"} <= tables:
        (found,) = run("SELECT max(version_num) FROM alembic_version").fetchone()
    if not re.fullmatch(r"\d{4}", str(found)) or (found <= FORMAT and "bulk" not in tables):
        raise damaged(path, "the file is not a Slicewise database")
    if found > FORMAT:
        raise SlicewiseError(
            f"The database {path} was written by a newer Slicewise (format {found}, where this "
            f"one reads {FORMAT}). Upgrade Slicewise to open it."
        )
    # Before there were stamps, a new database was made in the place of a lost one.
    has_held_data = run("SELECT 1 FROM sqlite_sequence WHERE name = 'bulk'").fetchall()
    if has_unstamped_uploads and not has_held_data:
        raise damaged(path, "it has never held the uploads beside it")
    return found


def damaged(path: Path, cause: str) -> DamageError:
    """Return the error for a damaged database, with its cause and what to do."""
    return DamageError(
        f"The database {path} is damaged: {cause}. Restore it from a backup. To start afresh, move "
        "the whole folder away, or choose another workspace" + option_hint("--workspace") + "."
    )
