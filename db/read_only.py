"""Reading a database that cannot be written to, such as one on a read-only disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slicewise.core.errors import SlicewiseError


def is_read_only(database: Path) -> bool:
    """Return whether a database exists and it or its folder cannot be written to.

    SQLite writes to the folder too, since its log is there.
    """
    return database.exists() and not all(
        os.access(each, os.W_OK, effective_ids=os.access in os.supports_effective_ids)
        for each in (database, database.parent)
    )


def log_of(database: Path) -> Path:
    """Return the path of the write-ahead log, which may hold the latest commits."""
    real = database.resolve()
    return real.with_name(f"{real.name}-wal")


def has_log(database: Path) -> bool:
    """Return whether the database has a write-ahead log that is not empty."""
    try:
        return log_of(database).stat().st_size > 0
    except FileNotFoundError:
        return False


def has_log_without_index(database: Path) -> bool:
    """Return whether the database has a log but no `-shm` file.

    SQLite reads a log through that file, and cannot make one on a read-only disk.
    """
    return has_log(database) and not Path(f"{database.resolve()}-shm").exists()


def reading_mode(database: Path) -> str:
    """Return the URI parameters for opening a read-only database.

    `mode=ro` alone fails where it cannot make a log, and `immutable` ignores a log that is there.
    """
    return "mode=ro" if has_log(database) else "mode=ro&immutable=1"


@contextmanager
def unchanged(database: Path) -> Iterator[None]:
    """Raise `SlicewiseError` if another process changes the file during the block.

    This is needed because SQLite takes no lock in `immutable` mode.
    """
    is_locked, before = has_log(database), _last_change(database)
    try:
        yield
    finally:
        if not is_locked and _last_change(database) != before:
            raise SlicewiseError(f"{database} was changed while it was being read. Try again.")


def _last_change(database: Path) -> int | None:
    return database.stat().st_mtime_ns if database.exists() else None
