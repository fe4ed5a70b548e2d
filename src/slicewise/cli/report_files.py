"""Writing a command's report files, and undoing what it stored if they cannot be written."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from slicewise.core.errors import SlicewiseError

if TYPE_CHECKING:
    from slicewise.report import Report
    from slicewise.workspace import Workspace
    from slicewise.workspace.sharing.remote import Remote

_LARGEST_REPORT = 3 * 10**6  # bytes
has_stored = False  # whether this command has come to the end of a `storing` block


class Outputs:
    """The report files that a command will write. Their paths are checked before any long work.

    Args:
        paths: The path for each kind of report, or None for no such file. A kind is the name of a
            method of `Report`, such as "html".
        inputs: The files that the command reads, which must not be overwritten.

    Raises:
        SlicewiseError: A path cannot be written, is given twice, or is one of the inputs.
    """

    def __init__(self, paths: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
        self._paths = {kind: path for kind, path in paths.items() if path is not None}
        self._has_written = False
        taken = {os.path.realpath(each) for each in inputs if each is not None}
        for path in self._paths.values():
            if (real := os.path.realpath(path)) in taken:
                raise SlicewiseError(f"{path} is in use by this command. Write to another file.")
            taken.add(real)
            if not _can_be_written(path.absolute()):
                raise SlicewiseError(f"{path} cannot be written. Name a file in a writable folder.")

    def clear(self) -> None:
        """Delete the files, so that an earlier command's are not taken for this one's."""
        for path in self._paths.values():
            if path.is_file() and not path.is_symlink():
                path.unlink()

    def check_room(self) -> None:
        """Raise unless each file's disk has room for the largest report, and change no file.

        This is for a report that a server sends only after it has stored something.
        """
        for path in self._paths.values():
            try:
                _try_writing(path)
            except OSError as error:
                raise _unwritten(path, error) from None

    def write(self, report: "Report") -> None:
        """Render a report in each wanted kind, and write the files."""
        self.write_texts({kind: getattr(report, kind)() for kind in self._paths})

    def write_texts(self, texts: Mapping[str, str]) -> None:
        """Write reports that are already rendered, such as a server's, given by kind.

        Raises:
            SlicewiseError: A file cannot be written. The others are then removed.
        """
        self._has_written = True
        for kind, path in self._paths.items():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                # In place, since it may be a link, a pipe or a file that is mounted by itself.
                path.write_text(texts[kind], encoding="utf-8", errors="replace")
            except OSError as error:
                self.withdraw()
                raise _unwritten(path, error) from None

    def withdraw(self) -> None:
        """Remove the files if this command has begun to write them."""
        if self._has_written:
            with suppress(OSError):
                self.clear()


@contextmanager
def storing(place: "Workspace | Remote", outputs: Outputs | None = None) -> Iterator[None]:
    """Keep what the block stores only if all of it succeeds, the writing of its files included.

    Print the result after the block, since nothing is on the disk before it ends.

    Args:
        place: Where it stores. A workspace must not be used again after a failure. What a server
            has stored cannot be undone, so sending it must be the last step of the block.
        outputs: The files that it writes. They are removed on a failure, as they may tell of a
            decision that was never recorded.
    """
    from slicewise.workspace import Workspace

    global has_stored
    try:
        with place.all_or_nothing() if isinstance(place, Workspace) else nullcontext():
            yield
    except BaseException:
        if outputs is not None:
            outputs.withdraw()
        raise
    has_stored = True


def _unwritten(path: Path, error: OSError) -> SlicewiseError:
    return SlicewiseError(
        f"{path} cannot be written ({error.strerror}). Check its folder and disk, or name another "
        "file."
    )


def _try_writing(path: Path) -> None:
    if path.is_char_device():
        with path.open("wb", buffering=0) as device:
            device.write(b"")
    elif path.is_file() or not path.exists():
        folder = next(each for each in path.resolve().parents if each.exists())
        if os.access(folder, os.W_OK):  # a file may be writable in a folder that is not
            with tempfile.TemporaryFile(dir=folder) as trial:
                trial.write(os.urandom(_LARGEST_REPORT))  # a disk might compress zeros


def _can_be_written(path: Path) -> bool:
    try:
        nearest = next(each for each in (path, *path.parents) if each.exists())
    except OSError:
        return False
    return nearest.is_dir() == (nearest != path) and os.access(nearest, os.W_OK)
