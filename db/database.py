"""Connections and transactions."""

import logging
import os
import shutil
import sqlite3
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import BaseFileLock
from sqlalchemy import Connection, Engine, NullPool, event
from sqlalchemy.exc import DatabaseError, IntegrityError, NoResultFound
from sqlmodel import Session, create_engine

from slicewise.core.errors import SlicewiseError, disk_full, unwritable
from slicewise.core.messages import option_hint
from slicewise.db import long_transaction, migrate, read_only
from slicewise.db.kept_connections import borrowed
from slicewise.db.long_transaction import LongTransaction, SharedConnection
from slicewise.db.stamp import Stamp, count_write, stamp_file, was_in_use
from slicewise.db.tables import Row

_Row = TypeVar("_Row", bound=Row)
_Result = TypeVar("_Result")
_WAIT_SECONDS = 30


class Database:
    """A workspace's SQLite file. Opening it makes it, or brings it to the current format.

    Raises:
        DamageError: If the file is lost, empty or not ours. It is then left as it is.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path  # or a private copy, if a read-only one cannot be read where it is
        self._long: LongTransaction | None = None
        self._engine = _engine(path, self.connect)
        with self.explained():
            if self.is_read_only:
                self._open_for_reading()
            else:
                self._open_for_writing()
        if problem := self.out_of_place():
            logging.getLogger(__name__).warning(problem)

    def _open_for_writing(self) -> None:
        # Asked first, since another process may be making the database just now.
        is_expected = was_in_use(self.path)
        if is_expected:
            _check_is_there(self.path)
        try:
            with closing(_connect(self.path, "mode=rwc")) as connection:
                found = migrate.checked_format(self.path, connection, is_expected=is_expected)
                _use_write_ahead_log(connection)
                if found != migrate.FORMAT:
                    migrate.bring_up_to_date(self.path, open_engine(self.path, foreign_keys=False))
                if Stamp.beside(self.path) is None:
                    Stamp.of(connection).save_beside(self.path)
        except OSError as error:
            raise unwritable(self.path.parent, error) from None

    def _open_for_reading(self) -> None:
        _check_is_there(self.path)
        if read_only.has_log_without_index(self.path):
            with self._private_copy() as copy:
                shutil.copyfile(self.path, copy)
                shutil.copyfile(read_only.log_of(self.path), read_only.log_of(copy))
        with closing(self.connect()) as connection:
            found = migrate.checked_format(self.path, connection, is_expected=True)
        if found != migrate.FORMAT:
            with self._private_copy() as copy:
                self.copy_to(copy)
                migrate.upgrade(open_engine(copy, foreign_keys=False))

    @contextmanager
    def _private_copy(self) -> Iterator[Path]:
        """Yield a temporary path to put a copy at. From then on, that copy is what is read."""
        try:
            folder = Path(tempfile.mkdtemp(prefix="slicewise-"))
            weakref.finalize(self, _remove_if_made_by, os.getpid(), folder)
            with self.explained(folder):
                yield folder / self.path.name
        except OSError as error:
            raise SlicewiseError(
                f"The workspace {self.path.parent} is read-only, and can be read only from a "
                f"temporary copy, which failed ({error.strerror}). Set TMPDIR to another folder."
            ) from None
        self._file = folder / self.path.name

    @property
    def is_read_only(self) -> bool:
        """Whether the database can be read but not changed."""
        return self._file != self.path or read_only.is_read_only(self.path)

    def check_is_writable(self) -> None:
        """Raise `SlicewiseError` if the database is read-only."""
        if self.is_read_only:
            raise _refusal_to_write(self.path)

    def out_of_place(self) -> str | None:
        """Return a warning if this database is an older copy or another workspace's, else None."""
        expected = Stamp.beside(self.path)  # first, since another process may commit meanwhile
        with self.reading() as session:
            if Stamp.of(_bare(session)).follows(expected):
                return None
        return (
            f"The database {self.path} is an older copy or another workspace's, so it lacks some "
            "of what was stored here. Put the newest one back. To go on with this one, delete "
            f"{stamp_file(self.path)}; the uploads that it lacks then count as unused."
        )

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """Yield a session for reading. Inside `all_or_nothing`, it sees the uncommitted writes."""
        if self._long is not None and self._long.has_begun:
            with self.explained(), Session(self._long.engine) as session:
                yield session
        else:
            with self.explained(), self._borrowed() as connection, Session(connection) as session:
                yield session

    @contextmanager
    def _borrowed(self) -> Iterator[Connection]:
        if self.is_read_only:  # a kept connection takes no lock here, so would never see new rows
            with read_only.unchanged(self._file), self._engine.connect() as connection:
                yield connection
        else:
            with borrowed(self._engine) as connection:
                yield connection

    @contextmanager
    def writing(self, *, derived: bool = False) -> Iterator[Session]:
        """Yield a session in one transaction, which is on the disk when the block ends.

        If the block raises, the transaction is rolled back.

        Args:
            derived: Whether all that it writes can be worked out again. A copy of the database
                that lacks only such writes does not count as an older one.
        """
        self.check_is_writable()
        if self._long is not None:
            with self.explained(), self._long.writing() as session:
                yield session
            return
        engine = self._engine.execution_options(writing=True)
        with self.explained(), Session(engine, expire_on_commit=False) as session, session.begin():
            yield session
            session.flush()
            stamp = None if derived else count_write(_bare(session), self.path)
        if stamp:
            stamp.save_beside(self.path)

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Commit the writes of every thread together at the end, or none of them if this raises.

        Other processes read on, and wait to write from the first write here until the end.
        """
        self.check_is_writable()
        with self.explained(), ExitStack() as held:
            # Threads would take each other's cached statements.
            connection = self.connect(factory=SharedConnection, cached_statements=0)
            self._long = LongTransaction(self.path, cast(SharedConnection, connection), held)
            try:
                yield
                if self._long.has_begun:
                    self._long.check_is_intact()
                    stamp = count_write(connection, self.path)
                    connection.execute("COMMIT")
                    if stamp:
                        stamp.save_beside(self.path)
            finally:
                self._long = None
                connection.close()

    def hold_until_committed(self, lock: BaseFileLock) -> None:
        """Inside `all_or_nothing`, take this lock and keep it until the end."""
        if self._long is not None:
            self._long.hold(lock)

    def connect(self, **options: Any) -> sqlite3.Connection:
        """Open a raw connection that commits each statement, and that any thread may use."""
        _check_is_there(self._file)
        mode = read_only.reading_mode(self._file) if self.is_read_only else "mode=rw"
        return _connect(self._file, mode, **options)

    def copy_to(self, copy: Path) -> None:
        """Copy the database as it is at one moment, while others go on writing."""
        guard = read_only.unchanged(self._file) if self.is_read_only else nullcontext()
        with guard, closing(self.connect()) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)

    @contextmanager
    def explained(self, written: Path | None = None) -> Iterator[None]:
        """Turn SQLite's errors into a `SlicewiseError` that says what to do.

        Args:
            written: The folder that is being written to, if it is not the workspace.
        """
        try:
            yield
        except NoResultFound:
            raise SlicewiseError("Something that this needs has been deleted meanwhile.") from None
        except IntegrityError:
            raise  # a fault of ours, not of the user's disk
        except (DatabaseError, sqlite3.DatabaseError) as error:
            cause = error.orig if isinstance(error, DatabaseError) else error
            if _is_full(folder := written or self.path.parent, cause):
                raise disk_full(folder) from error
            if _code(cause) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise migrate.damaged(self.path, str(cause)) from error
            if _code(cause) == sqlite3.SQLITE_READONLY:
                raise _refusal_to_write(self.path) from error
            raise SlicewiseError(
                f"The database {self.path} cannot be used: {cause}. Check the folder and its disk, "
                "or choose another workspace" + option_hint("--workspace") + "."
            ) from error


def _check_is_there(path: Path) -> None:
    """Refuse a missing or empty file.

    SQLite would take it for a new database, and delete the log beside it.
    """
    if not path.exists():
        raise migrate.damaged(path, "the file is gone")
    if path.stat().st_size == 0:
        raise migrate.damaged(path, "the file is empty")


def _refusal_to_write(path: Path) -> SlicewiseError:
    return SlicewiseError(
        f"The workspace {path.parent} is read-only, so nothing can be stored or changed in it. "
        "Make it writable, or work on a copy (slicewise backup FOLDER)."
    )


def _remove_if_made_by(process_id: int, folder: Path) -> None:
    if os.getpid() == process_id:  # a forked child must leave it to its parent
        shutil.rmtree(folder, ignore_errors=True)


def _bare(session: Session) -> sqlite3.Connection:
    """Return the `sqlite3` connection under a session."""
    return cast(sqlite3.Connection, session.connection().connection.driver_connection)


def _code(error: BaseException | None) -> int:
    """Return SQLite's primary result code, or 0."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _is_full(folder: Path, cause: BaseException | None) -> bool:
    """Return whether an error was caused by a full disk.

    With no room even for its log, SQLite says only that it could not write.
    """
    code = _code(cause)
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) and os.access(folder, os.W_OK):
        return shutil.disk_usage(folder).free < 1024**2
    return code == sqlite3.SQLITE_FULL


def open_engine(path: Path, *, foreign_keys: bool) -> Engine:
    """Return an engine for migrations, which makes the file if it is not there."""
    return _engine(path, partial(_connect, path, "mode=rwc", foreign_keys=foreign_keys))


def _engine(path: Path, connect: Callable[[], sqlite3.Connection]) -> Engine:
    engine = create_engine("sqlite://", creator=connect, poolclass=NullPool)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A writer that locks only at its first write may have read rows that are stale by then.
        if connection.get_execution_options().get("writing"):
            bare = cast(sqlite3.Connection, connection.connection.driver_connection)
            in_turn(path, partial(bare.execute, "BEGIN IMMEDIATE"))
        else:
            connection.exec_driver_sql("BEGIN")

    return engine


def in_turn(path: Path, write: Callable[[], _Result]) -> _Result:
    """Call `write` and return its result, retrying after a timeout while other writers progress."""
    while True:
        began = time.time()
        try:
            return write()
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY:
                raise
            if not long_transaction.is_under_way(path) and not _was_written_since(path, began):
                raise


def _was_written_since(path: Path, moment: float) -> bool:
    stamp = stamp_file(path)
    return stamp.exists() and moment <= stamp.stat().st_mtime <= time.time()


def _connect(
    path: Path, mode: str, *, foreign_keys: bool = True, **options: Any
) -> sqlite3.Connection:
    connection: sqlite3.Connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?{mode}",
        timeout=_WAIT_SECONDS,
        uri=True,
        check_same_thread=False,  # a download is read by one thread after another
        **options,
    )
    try:
        _configure(connection, foreign_keys=foreign_keys)
    except BaseException:
        connection.close()
        raise
    return connection


def _configure(connection: sqlite3.Connection, *, foreign_keys: bool) -> None:
    connection.isolation_level = None  # the driver would begin late, and never for DDL
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA fullfsync=ON")  # on macOS, a plain fsync stops at the disk's cache
    connection.execute(f"PRAGMA foreign_keys={'ON' if foreign_keys else 'OFF'}")


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # When two processes switch a new file at once, SQLite refuses one without waiting.
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def added(session: Session, row: _Row) -> _Row:
    """Insert a row now, so that it has its id."""
    session.add(row)
    session.flush()
    return row
