"""A log of each inference from Python, written as soon as it is made so that none is repeated.

This is the one place that goes around the ORM, whose insert takes ten times as long. It is
also the one place that does not wait for the disk: a power cut may lose the last answers of `add`,
which are then made again.
"""

import os
import sqlite3
import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from weakref import WeakSet

from slicewise.db.database import Database, in_turn


@dataclass(frozen=True, slots=True)
class Answers:
    """The answers in a journal, and the errors of the inputs that still have none."""

    given: dict[str, str]  # by key, as JSON
    errors: dict[str, str]  # by key, of those that have failed and not been given since


class Journal:
    """One model's answers on one dataset. Threads may share it, and so may forked processes."""

    def __init__(self, database: Database, model_id: int, dataset_id: int) -> None:
        self._database, self._owner = database, (model_id, dataset_id)
        self._open: sqlite3.Connection | None = None

    def read(self) -> Answers:
        """Return the latest answer for each key, or the latest error if it has no answer."""
        found = Answers({}, {})
        for key, answer, error in self._run(_SELECT, self._owner):
            if answer is not None:
                found.given[key] = answer
                found.errors.pop(key, None)
            elif key not in found.given:
                found.errors[key] = error
        return found

    def add(self, key: str, answer: str | None, error: str | None = None) -> None:
        """Record an answer as JSON, or the error in its place, without waiting for the disk."""
        self._run(_INSERT, (*self._owner, key, answer, error))

    def add_all(self, answers: Iterable[tuple[str, str]]) -> None:
        """Record (key, answer) pairs in one transaction, and wait for the disk."""
        self._run_together(_INSERT, [(*self._owner, *each, None) for each in answers])

    def forget(self, keys: Collection[str]) -> None:
        """Delete every answer and error that is recorded under these keys."""
        rows = self._run(
            "SELECT id, key FROM answer WHERE model_id = ? AND dataset_id = ?", self._owner
        )
        self._run_together(
            "DELETE FROM answer WHERE id = ?", [(at,) for at, key in rows if key in keys]
        )

    def close(self) -> None:
        """Close the connection. It is opened again if the journal is used later."""
        with _IN_USE:
            if self._open is not None:
                self._open.close()
            self._open = None

    def _run(self, statement: str, values: tuple[object, ...]) -> list[tuple[str, ...]]:
        try:
            with _IN_USE:
                run = partial(self._connection().execute, statement, values)
                return in_turn(self._database.path, run).fetchall()
        except sqlite3.DatabaseError:
            with self._database.explained():  # which is too slow to enter for every sample
                raise

    def _run_together(self, statement: str, rows: list[tuple[object, ...]]) -> None:
        """Commit the rows at once, and wait for the disk, since they may come from an upload."""
        with _IN_USE, self._database.explained():
            connection = self._connection()
            connection.execute("PRAGMA synchronous = FULL")
            try:
                with connection:
                    in_turn(self._database.path, partial(connection.execute, "BEGIN IMMEDIATE"))
                    connection.executemany(statement, rows)
            finally:
                connection.execute("PRAGMA synchronous = NORMAL")

    def _connection(self) -> sqlite3.Connection:
        if self._open is None:
            self._open = self._database.connect()
            _OPENED.add(self)
            self._open.execute("PRAGMA synchronous = NORMAL")
            # Each checkpoint waits for the disk, and the usual one comes every thousand answers.
            self._open.execute("PRAGMA wal_autocheckpoint = 20000")
        return self._open


def _close_before_forking() -> None:
    """Close every journal's connection, and block their use until the fork is done.

    A child would inherit SQLite's belief that it holds locks, and lose what it then writes.
    """
    _IN_USE.acquire()
    for journal in list(_OPENED):
        journal.close()


def _reset_in_the_child() -> None:
    global _IN_USE
    _IN_USE = threading.RLock()


_IN_USE = threading.RLock()
_OPENED: WeakSet[Journal] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_close_before_forking,
        after_in_parent=lambda: _IN_USE.release(),
        after_in_child=_reset_in_the_child,
    )


_SELECT = "SELECT key, answer, error FROM answer WHERE model_id = ? AND dataset_id = ? ORDER BY id"
_INSERT = "INSERT INTO answer (model_id, dataset_id, key, answer, error) VALUES (?, ?, ?, ?, ?)"
