"""Connections and transactions."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, NullPool, event
from sqlalchemy.exc import DatabaseError, IntegrityError, NoResultFound
from sqlmodel import Session, create_engine

from slicewise.core.errors import SlicewiseError, disk_full
from slicewise.db.migrate import bring_up_to_date
from slicewise.db.tables import Row

_Row = TypeVar("_Row", bound=Row)
_WAIT_SECONDS = 30
_IDLE: ContextVar[dict[Engine, Connection]] = ContextVar("idle connections")


@contextmanager
def connections_kept() -> Iterator[None]:
    """Let this thread's reads share a connection, which takes longer to open than most reads take.

    A pool would never close its own, and only closing the last leaves the database in one file.
    """
    token = _IDLE.set({})
    try:
        yield
    finally:
        for connection in _IDLE.get().values():
            connection.close()
        _IDLE.reset(token)


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self.explained():
            bring_up_to_date(path, open_engine(path, foreign_keys=False))
        self._engine = open_engine(path, foreign_keys=True)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with self.explained(), self._borrowed() as connection, Session(connection) as session:
            yield session

    @contextmanager
    def _borrowed(self) -> Iterator[Connection]:
        idle = _IDLE.get(None)
        connection = (idle or {}).pop(self._engine, None) or self._engine.connect()
        try:
            yield connection
        finally:
            if idle is None or idle.setdefault(self._engine, connection) is not connection:
                connection.close()

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """One transaction, which lands whole or not at all."""
        engine = self._engine.execution_options(writing=True)
        with self.explained(), Session(engine, expire_on_commit=False) as session, session.begin():
            yield session

    def connect(self) -> sqlite3.Connection:
        """A bare connection that commits each statement, and that any thread may use."""
        connection = sqlite3.connect(self.path, _WAIT_SECONDS, check_same_thread=False)
        _configure(connection, foreign_keys=True)
        return connection

    @contextmanager
    def explained(self, written: Path | None = None) -> Iterator[None]:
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
            raise SlicewiseError(
                f"The database {self.path} cannot be used: {cause}. Check the folder and its disk, "
                "or choose another workspace (--workspace)."
            ) from error


def _is_full(folder: Path, cause: BaseException | None) -> bool:
    """With no room even for its log, SQLite says only that it could not write."""
    code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN) and folder.is_dir():
        return shutil.disk_usage(folder).free < 1024**2
    return code == sqlite3.SQLITE_FULL


def open_engine(path: Path, *, foreign_keys: bool) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        # A download is read by one thread after another.
        connect_args={"timeout": _WAIT_SECONDS, "check_same_thread": False},
        poolclass=NullPool,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        _configure(connection, foreign_keys=foreign_keys)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A writer that locks only at its first write may have read rows that are stale by then.
        writing = connection.get_execution_options().get("writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    return engine


def _configure(connection: sqlite3.Connection, *, foreign_keys: bool) -> None:
    connection.isolation_level = None  # the driver would begin late, and never for DDL
    _use_write_ahead_log(connection)
    connection.execute("PRAGMA synchronous=NORMAL")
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
