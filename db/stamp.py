"""The stamp: a small file beside the database, with its identity and its number of writes.

A database cannot tell by itself that it is an older copy or another workspace's. To either, some
of the uploads beside it look unused.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import SystemRandom
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite3 import Connection


@dataclass(frozen=True, slots=True)
class Stamp:
    """A database's identity, and the number of writes that it has had.

    The database keeps both in its header, so they are committed with each write.
    """

    identity: int  # drawn at the first write
    writes: int

    @classmethod
    def of(cls, connection: "Connection") -> "Stamp":
        """Read the stamp in a database's header."""
        query = "SELECT * FROM pragma_application_id, pragma_user_version"
        return cls(*connection.execute(query).fetchone())

    @classmethod
    def beside(cls, database: Path) -> "Stamp | None":
        """Read the stamp file beside a database. Return None if it is missing or unreadable."""
        with suppress(OSError, ValueError):
            identity, writes = map(int, stamp_file(database).read_bytes().split())
            return cls(identity, writes)
        return None

    def follows(self, earlier: "Stamp | None") -> bool:
        """Return whether this is the same database as `earlier`, at that point or a later one."""
        if earlier is None or earlier.writes == 0:
            return True
        return self.identity == earlier.identity and self.writes >= earlier.writes

    def save_beside(self, database: Path) -> None:
        """Write the stamp file, ignoring any failure.

        Call this after the commit, since a stamp that lags behind raises no false alarm.
        """
        flags = os.O_WRONLY | os.O_CREAT
        # In place and at one width, so that it is never seen empty and needs no room on the disk.
        with (
            suppress(OSError),
            os.fdopen(os.open(stamp_file(database), flags, 0o666), "wb") as file,
        ):
            file.write(b"%10d %10d\n" % (self.identity, self.writes))


def count_write(connection: "Connection", database: Path) -> Stamp | None:
    """Count the open transaction, and return the stamp to save once it is committed.

    A database that is out of place counts nothing. Otherwise an older copy would catch up.
    """
    own = Stamp.of(connection)
    if not connection.total_changes or not own.follows(Stamp.beside(database)):
        return None
    stamp = Stamp(own.identity or SystemRandom().randrange(1, 2**31), own.writes + 1)
    connection.execute(f"PRAGMA application_id = {stamp.identity}")
    connection.execute(f"PRAGMA user_version = {stamp.writes}")
    return stamp


def stamp_file(database: Path) -> Path:
    """Return the path of a database's stamp file."""
    return database.with_suffix(".stamp")


def has_uploads(database: Path) -> bool:
    """Return whether any uploaded file is kept beside a database."""
    return any(database.parent.glob("files/[0-9a-f][0-9a-f]/" + "[0-9a-f]" * 64))


def was_in_use(database: Path) -> bool:
    """Return whether the folder shows that it has had a database, whatever has become of that."""
    return stamp_file(database).exists() or has_uploads(database)
