"""The workspace's copies of uploaded files, each stored unchanged under its SHA-256."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from slicewise.core.errors import SlicewiseError, unwritable
from slicewise.core.phrases import quoted
from slicewise.core.readers.files.source import Source
from slicewise.db.database import Database
from slicewise.db.disk import sync

FILES = "files"  # the folder's name
_DIGEST = re.compile("[0-9a-f]{64}")
_PIECE = 4 * 1024**2  # large, since a copy in the background waits for the GIL after each piece


class FileStore:
    """The stored files of the workspace that a database belongs to.

    A file is written in a scratch folder and then moved, so a crash never leaves part of one.
    """

    def __init__(self, database: Database) -> None:
        self._database, self._workspace = database, database.path.parent
        self.folder = self._workspace / FILES

    def path(self, digest: str) -> Path:
        """Return the path for the file with this SHA-256, whether or not it is stored.

        Raises:
            SlicewiseError: If `digest` is not a hash.
        """
        if not _DIGEST.fullmatch(digest):  # one from a bundle could be a path
            raise SlicewiseError(f"{quoted(digest)} is no file's hash.")
        return self.folder / digest[:2] / digest

    def holds(self, digest: str) -> bool:
        """Return whether the file with this hash is stored.

        Asking marks it as in use, so that it is not cleared before a row refers to it.
        """
        with suppress(OSError):
            os.utime(self.path(digest))
            self._sync_name(digest)  # the process that stored it may have died before syncing
        return self.path(digest).is_file()

    def keep(self, stream: IO[bytes]) -> str:
        """Store a stream's bytes under their hash, and return that once they are on the disk."""
        with self._scratch() as scratch:
            digest = self._copy(stream, scratch)
            self._move_in(scratch / digest)
        return digest

    @contextmanager
    def staging(self, sources: Iterable[Source]) -> Iterator[Callable[[], None]]:
        """Copy files to the disk while the block runs, and yield a function that stores them.

        Unless that function is called, the copies are deleted when the block ends.
        """

        def copy(source: Source) -> None:
            if not self.holds(source.digest):
                with source.stream() as stream:
                    self._copy(stream, scratch)

        def store() -> None:
            list(copying)  # waits for all the copies, and raises what any of them raised
            for file in scratch.iterdir():
                self._move_in(file)

        with self._scratch() as scratch, ThreadPoolExecutor(1) as pool:
            copying = pool.map(copy, sources)
            yield store

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        self._database.check_is_writable()
        with self._explained():
            scratch = tempfile.TemporaryDirectory(dir=self.folder)
        with scratch:
            yield Path(scratch.name)

    def _copy(self, stream: IO[bytes], scratch: Path) -> str:
        """Write a stream to a file in `scratch` that is named by its hash, and return the hash."""
        digest = hashlib.sha256()
        with self._explained():
            with (scratch / "part").open("wb") as part:
                while piece := stream.read(_PIECE):
                    digest.update(piece)
                    part.write(piece)
                part.flush()
                os.fsync(part.fileno())
            (scratch / "part").replace(scratch / digest.hexdigest())
        return digest.hexdigest()

    def _move_in(self, file: Path) -> None:
        target = self.path(file.name)
        with self._explained():
            target.parent.mkdir(exist_ok=True)
            file.replace(target)
            self._sync_name(file.name)

    def _sync_name(self, digest: str) -> None:
        """Flush the two folders above a stored file, so that its path survives a power cut."""
        for folder in self.path(digest).parents[:2]:
            sync(folder)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unwritable(self._workspace, error) from None
