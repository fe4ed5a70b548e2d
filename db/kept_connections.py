"""Reusing a connection for a piece of work that reads many times.

Opening a connection takes longer than most reads. A pool would never close its connections, and
SQLite merges its log into the database file only when the last one closes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # work on files alone does not wait for SQLAlchemy
    from sqlalchemy import Connection, Engine

_IDLE: "ContextVar[dict[Engine, Connection]]" = ContextVar("idle connections")


@contextmanager
def connections_kept() -> Iterator[None]:
    """Reuse one connection per database for this thread's reads, until the block ends.

    Never call users' code inside the block. It may fork, which an open connection does not survive.
    """
    if _IDLE.get(None) is not None:  # an outer block keeps them
        yield
        return
    token = _IDLE.set({})
    try:
        yield
    finally:
        for connection in _IDLE.get().values():
            connection.close()
        _IDLE.reset(token)


@contextmanager
def borrowed(engine: "Engine") -> "Iterator[Connection]":
    """Yield a connection, which is the idle one inside `connections_kept`."""
    idle = _IDLE.get(None)
    kept = idle.pop(engine, None) if idle else None
    connection = kept or engine.connect()
    try:
        yield connection
    finally:
        if idle is None or idle.setdefault(engine, connection) is not connection:
            connection.close()
