"""One interface to the files in a folder on disk or in a zip. Nothing is unpacked onto disk."""

import copy
import io
import lzma
import os
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa

from slicewise.core.errors import file_error
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.access import check_allowed, is_allowed

_UNREADABLE = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)
_ZSTANDARD = 93  # the method of compression that Python's zipfile knows only from version 3.14


class Folder(ABC):
    """A read-only collection of files, called members. Hidden files are left out.

    Attributes:
        name: The folder's name, for messages.
        sizes: Each member's size in bytes, by its path within the folder, in sorted order.
    """

    name: str
    sizes: dict[str, int]

    @abstractmethod
    def _open(self, member: str) -> IO[bytes]: ...

    def having(self, *suffixes: str) -> list[str]:
        """Return the members that end in one of these lower-case suffixes, ignoring case."""
        return [member for member in self.sizes if member.lower().endswith(suffixes)]

    def name_of(self, member: str) -> str:
        """Return a member's path with the folder's name in front, for messages."""
        return f"{self.name.rstrip('/')}/{member}"

    @contextmanager
    def open(self, member: str) -> Iterator[IO[bytes]]:
        """Open a member as a binary stream. Failures to read it are raised as InputError."""
        with _as_input_errors(self.name_of(member)), self._open(member) as stream:
            yield stream

    def read(self, member: str) -> bytes:
        """Return a member's bytes, or raise an InputError if they cannot be read."""
        with self.open(member) as stream:
            return stream.read(self.sizes[member] + 1)  # a zip may understate the size

    def read_all(self, members: list[str]) -> Iterator[bytes]:
        """Return an iterator over the members' bytes, which reads one member at a time.

        Raises:
            InputError: If together they exceed the size limit.
        """
        limits.check_bytes(self.name, sum(self.sizes[member] for member in members))
        return map(self.read, members)


class DiskFolder(Folder):
    """A folder on disk, with its subfolders. Links out of the allowed folders are skipped.

    Args:
        name: The folder's name, for messages.
        path: Where it is.

    Raises:
        InputError: If it is not allowed, cannot be listed or holds too many files.
    """

    def __init__(self, name: str, path: Path) -> None:
        self.name, self.path = name, path.absolute()
        sizes, waiting, seen = {}, [""], set()
        with _as_input_errors(name):
            check_allowed(path)
            while waiting:
                inside = waiting.pop()
                if (real := (path / inside).resolve()) in seen:
                    continue  # a link to a folder that is listed already
                seen.add(real)
                with os.scandir(real) as entries:
                    for entry in (each for each in entries if not _is_hidden(each.name)):
                        if entry.is_symlink() and not is_allowed(Path(entry.path)):
                            continue
                        if entry.is_dir():
                            waiting.append(f"{inside}{entry.name}/")
                        elif entry.is_file():
                            entry.name.encode()  # raises if the name is not valid Unicode
                            sizes[inside + entry.name] = entry.stat().st_size
                        limits.check_files(name, len(sizes) + len(seen))
        self.sizes = dict(sorted(sizes.items()))

    def _open(self, member: str) -> IO[bytes]:
        check_allowed(self.path / member)
        return (self.path / member).open("rb")


class ZipFolder(Folder):
    """The files in a zip archive.

    Args:
        name: The archive's name, for messages.
        archive: Its path, or an open binary stream.

    Raises:
        InputError: If it is damaged, or exceeds the limits on files or on unpacked size.
    """

    def __init__(self, name: str, archive: Path | IO[bytes]) -> None:
        self.name = name
        with _as_input_errors(name):
            self._zip = zipfile.ZipFile(archive)
        entries = self._zip.infolist()
        limits.check_files(name, len(entries))
        limits.check_bytes(f"{name}, unpacked", sum(entry.file_size for entry in entries))
        self._entries = {
            path: entry
            for entry in entries
            if (path := entry.filename.replace("\\", "/")) and not path.endswith("/")
            if not any(map(_is_hidden, path.split("/")))
        }
        self.sizes = {path: self._entries[path].file_size for path in sorted(self._entries)}

    def _open(self, member: str) -> IO[bytes]:
        entry = self._entries[member]
        if entry.compress_type != _ZSTANDARD:
            return self._zip.open(entry)
        as_stored = copy.copy(entry)
        as_stored.compress_type, as_stored.file_size = zipfile.ZIP_STORED, entry.compress_size
        del as_stored.CRC  # it is that of the unpacked bytes
        with pa.CompressedInputStream(pa.BufferReader(self._zip.read(as_stored)), "zstd") as stream:
            data = stream.read(entry.file_size)
        if zlib.crc32(data) != entry.CRC:
            raise zipfile.BadZipFile("its checksum is wrong")
        return io.BytesIO(data)


def packed(files: Iterable[tuple[str, bytes]]) -> bytes:
    """Pack pairs of a path and its bytes into a zip.

    The zip has no real timestamps, so equal files give equal bytes and the same hash.
    """
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for path, data in files:
            writer.writestr(zipfile.ZipInfo(path), data)
    return archive.getvalue()


def _is_hidden(name: str) -> bool:
    return name == "__MACOSX" or (name.startswith(".") and name not in (".", ".."))


@contextmanager
def _as_input_errors(name: str) -> Iterator[None]:
    """Turn the errors of reading a file or an archive into an InputError about `name`."""
    try:
        yield
    except _UNREADABLE as error:
        cause = getattr(error, "strerror", None) or error
        if "encrypted" in str(cause):
            raise file_error(name, "It has a password. Pack it again without one.") from None
        raise file_error(name, f"It cannot be read ({cause}). Check that it is whole.") from None
