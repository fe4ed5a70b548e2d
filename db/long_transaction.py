"""One transaction that takes in many writes, so that a command stores everything or nothing."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import StaticPool
from sqlmodel import Session, create_engine

from slicewise.core.errors import SlicewiseError

_SECONDS_FOR_A_LOCK = 30


class SharedConnection(sqlite3.Connection):
    """A connection that many sessions use at once, so none of them may end its transaction."""

    def commit(self) -> None:
        """Do nothing. The owner of the transaction executes COMMIT itself."""
        pass

    def rollback(self) -> None:
        """Do nothing. A failed step is rolled back to its savepoint instead."""
        pass


class LongTransaction:
    """A transaction that many sessions write to, each within a savepoint.

    It begins at the first write, and other writers wait from then until `held` is closed.

    Args:
        database: The path of the SQLite file.
        connection: The connection that all the sessions share.
        held: Takes the locks that must be kept until the transaction ends.
    """

    def __init__(self, database: Path, connection: SharedConnection, held: ExitStack) -> None:
        self._database, self._connection, self._held = database, connection, held
        self._one_writer = threading.RLock()
        self.engine = create_engine("sqlite://", creator=lambda: connection, poolclass=StaticPool)
        self.has_begun = False

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """Yield a session whose changes are undone if it raises, while the earlier ones stay."""
        run = self._connection.execute
        with self._one_writer:
            if not self.has_begun:
                self._held.enter_context(_turn(self._database))
                run("BEGIN IMMEDIATE")
                self.has_begun = True
            self.check_is_intact()
            run("SAVEPOINT step")
            try:
                with Session(self.engine, expire_on_commit=False) as session, session.begin():
                    yield session
            except BaseException:
                if self._connection.in_transaction:
                    run("ROLLBACK TO step")
                raise
            finally:
                if self._connection.in_transaction:
                    run("RELEASE step")

    def hold(self, lock: BaseFileLock) -> None:
        """Keep a lock until the end, since only then can others see what was done under it."""
        try:
            # Its holder may be waiting for this transaction, and then both would wait for ever.
            self._held.enter_context(lock.acquire(_SECONDS_FOR_A_LOCK if self.has_begun else None))
        except Timeout:
            raise SlicewiseError("Someone else is changing the same data. Try again.") from None

    def check_is_intact(self) -> None:
        """Raise `SlicewiseError` if the transaction is no longer open.

        SQLite may undo all of it on a full disk, and a caller may have caught that error and gone
        on.
        """
        if not self._connection.in_transaction:
            raise SlicewiseError(
                f"Nothing was stored, since writing to {self._database} failed. Check that its "
                "disk has room, and try again."
            )


def is_under_way(database: Path) -> bool:
    """Return whether a long transaction on this database has begun and not yet ended."""
    try:
        with _turn(database).acquire(timeout=0):
            return False
    except Timeout:
        return True


def _turn(database: Path) -> BaseFileLock:
    """Return the lock that a long transaction holds from its first write to its end."""
    return FileLock(database.parent / "locks" / "long-transaction", thread_local=False)
