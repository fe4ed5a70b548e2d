"""`workspace.upkeep`: backing up, verifying, and clearing what nothing uses."""

import hashlib
import os
import shutil
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sqlmodel import Session, select

from slicewise.core.errors import DamageError, SlicewiseError, unwritable
from slicewise.core.phrases import counted, quoted
from slicewise.db import references
from slicewise.db.database import Database
from slicewise.db.disk import make_folder, written_whole
from slicewise.db.tables import SCHEMA, BulkRow, ChunkRow
from slicewise.workspace.storage import Storage

_GRACE_SECONDS = 3600  # a new file is stored shortly before the row that refers to it
_CLEARING = "clearing files"


@dataclass(frozen=True, slots=True, kw_only=True)
class Health:
    """The result of `workspace.upkeep.check`.

    Attributes:
        problems: A sentence for each problem. Empty if nothing is damaged.
        files: How many files the database refers to.
        unused_files: How many files over an hour old nothing refers to. It is 0 while the database
            is damaged.
        unused_bytes: Their total size.
        cleared_bytes: The total size of the files that were removed.
    """

    problems: list[str]
    files: int = 0
    unused_files: int = 0
    unused_bytes: int = 0
    cleared_bytes: int = 0

    def __str__(self) -> str:
        if self.problems:
            return "\n".join(self.problems)
        whole = f"The database and {counted(self.files, 'file')} are whole."
        if self.cleared_bytes:
            return f"{whole}\nCleared {self.cleared_bytes / 1e6:,.1f} MB."
        if self.unused_files:
            unused = counted(self.unused_files, "unused file")
            return f"{whole}\n{unused}, of {self.unused_bytes / 1e6:,.1f} MB, can be cleared."
        return whole


class Upkeep:
    """Backups, integrity checks, and the removal of unused files."""

    def __init__(self, open_storage: Callable[[], Storage]) -> None:
        # Opened late, since a database that cannot be opened is something for `check` to report.
        self._open_storage = open_storage

    @property
    def is_read_only(self) -> bool:
        """Whether the workspace can be read but not changed, as on a read-only disk."""
        return self._open_storage().database.is_read_only

    def out_of_place(self) -> str | None:
        """Return a warning if the database is an older copy or another workspace's, else None.

        Unlike `check`, this is instant.
        """
        return self._open_storage().database.out_of_place()

    def backup(self, folder: str | os.PathLike[str]) -> list[str]:
        """Copy the workspace, as it is at one moment, to a new folder that opens as a workspace.

        Args:
            folder: Where to put the copy. It must be new or empty, and is filled only once the
                whole copy is on the disk.

        Returns:
            The names of any files that the workspace has lost, or that have changed.

        Raises:
            DamageError: If the database is damaged. No backup is made then.
        """
        target = Path(folder).expanduser().absolute()
        try:
            storage = self._open_storage()
            if target.exists() and (not target.is_dir() or any(target.iterdir())):
                raise SlicewiseError(f"{target} is there already. Name a new folder.")
            make_folder(target.parent)
            no_clearing = nullcontext() if self.is_read_only else storage.lock(_CLEARING)
            with no_clearing, written_whole(target) as part:
                return _copy(storage, part)
        except DamageError as error:
            raise DamageError(f"{error}\nNo backup was made.") from None
        except OSError as error:
            raise unwritable(target, error) from None

    def check(self, *, clear: bool = False) -> Health:
        """Verify every page of the database, every chunk of data and every file.

        Args:
            clear: Whether to go on and remove the files that nothing uses and that are over an
                hour old. Nothing is removed if anything is damaged.
        """
        try:
            storage = self._open_storage()
            with storage.lock(_CLEARING) if clear else nullcontext():
                return _checked(storage, clear=clear)
        except DamageError as error:
            return Health(problems=str(error).splitlines())

    def clear(self) -> int:
        """Remove the files that nothing uses and that are over an hour old. Return their bytes.

        Raises:
            DamageError: If anything is damaged. Nothing is removed then.
        """
        health = self.check(clear=True)
        if health.problems:
            raise DamageError(f"{health}\nNothing was cleared.")
        return health.cleared_bytes


def _copy(storage: Storage, folder: Path) -> list[str]:
    """Copy the database and its files, and return the names of those that are not whole."""
    database = storage.database
    _, problems = _examined(database)
    if problems:
        raise DamageError("\n".join(problems))
    folder.mkdir()
    with database.explained(folder.parents[1]):
        database.copy_to(folder / database.path.name)
    copy = Storage(folder / database.path.name)
    with copy.reading() as session:
        wanted = references.files_of(session, references.uploads(session))
    for digest in wanted:
        if storage.files.path(digest).is_file():
            copy.files.path(digest).parent.mkdir(exist_ok=True)
            shutil.copyfile(storage.files.path(digest), copy.files.path(digest))
    return [name for digest, name in wanted.items() if _file_problem(copy.files.path(digest), name)]


def _checked(storage: Storage, *, clear: bool) -> Health:
    wanted, problems = _examined(storage.database)
    unused = []
    if not problems:
        every = storage.files.folder.glob("*/*")
        unused = [path for path in every if path.name not in wanted and _is_old(path)]
    for digest, name in wanted.items():
        if problem := _file_problem(storage.files.path(digest), name):
            problems.append(problem)
    size = sum(each.stat().st_size for each in unused)
    health = Health(
        problems=problems, files=len(wanted), unused_files=len(unused), unused_bytes=size
    )
    if clear and not problems:
        return replace(health, cleared_bytes=_remove(unused))
    return health


def _remove(unused: list[Path]) -> int:
    freed = 0
    for path in unused:
        if _is_old(path):  # an upload may have just taken it up again
            freed += path.stat().st_size
            path.unlink()
        with suppress(OSError):
            if len(path.parent.name) > 2:  # a scratch folder that a killed process left
                path.parent.rmdir()
    return freed


def _file_problem(path: Path, name: str) -> str | None:
    try:
        with path.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() == path.name:
                return None
        fault = "has changed"
    except OSError as error:
        fault = f"cannot be read ({error.strerror})"
    return f"The file {quoted(name)} {fault}. Copy {path} from a backup."


def _is_old(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and time.time() - path.stat().st_mtime > _GRACE_SECONDS
    return False


def _examined(database: Database) -> tuple[dict[str, str], list[str]]:
    """Return the names of the files that the database refers to, by hash, and its problems."""
    wanted, problems = dict[str, str](), list[str]()
    try:
        if problem := database.out_of_place():
            problems.append(problem)
        with database.reading() as session:
            problems += _database_problems(session)
            wanted = references.files_of(session, references.uploads(session))
    except SlicewiseError as error:
        problems.append(str(error))
    except (ValueError, LookupError, TypeError) as error:  # SQLite does not look inside a value
        problems.append(f"The database is damaged: a value in it cannot be read ({error}).")
    return wanted, problems


def _database_problems(session: Session) -> Iterator[str]:
    ask = session.connection().exec_driver_sql
    for finding in ask("PRAGMA integrity_check(10)").scalars():
        if finding != "ok":
            yield f"The database is damaged: {finding}"
    for table, row, parent, _ in ask("PRAGMA foreign_key_check").fetchmany(10):
        yield f"Row {row} of the table {table} refers to a {parent} that is gone."
    for each in SCHEMA.tables.values():  # reading a row parses its JSON and its dates
        columns = [column for column in each.columns if column.name != "parquet"]
        deque(session.connection().execute(each.select().with_only_columns(*columns)), maxlen=0)
    chunks = select(ChunkRow.bulk_id, ChunkRow.frame, ChunkRow.parquet, ChunkRow.crc32)
    for bulk_id, frame, data, crc32 in session.exec(chunks.execution_options(yield_per=1)):
        if zlib.crc32(data) != crc32:
            yield f"The columns {quoted(frame)} of the stored data {bulk_id} have changed."
    for bulk_id in references.bulk_in_use(session) - set(session.exec(select(BulkRow.id))):
        yield f"The stored data {bulk_id} is gone."
