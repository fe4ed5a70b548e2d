"""Writing files and folders so that a kill or a power cut leaves them whole or absent."""

import errno
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_SUFFIX = ".slicewise.part"
_CONTENT, _LOCK = "content", "lock"
_SECONDS_TO_LOCK = 60  # far more than a process needs between making its folder and locking it


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's list of names, are on the disk."""
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder
        return
    try:
        descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    except PermissionError:  # a drop box can be written to, but not read
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems cannot do it
            raise
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Make a folder and its parents, and wait until they are on the disk."""
    missing = [each for each in (folder, *folder.parents) if not each.is_dir()]
    folder.mkdir(parents=True, exist_ok=True)
    for each in missing:
        sync(each.parent)


@contextmanager
def written_whole(target: Path) -> Iterator[Path]:
    """Yield a path to make a file or a folder at. It becomes `target` once it is on the disk.

    What killed processes have left in the same place is cleared first.
    """
    _clear_abandoned(target.parent)
    with (
        _unwinding_on_sigterm(),
        tempfile.TemporaryDirectory(_SUFFIX, target.name[:40] + ".", target.parent) as scratch,
        ExitStack() as held,
    ):
        with suppress(OSError, NotImplementedError):  # with no locks here, nobody can clear it
            held.enter_context(FileLock(Path(scratch, _LOCK)))
        part = Path(scratch, _CONTENT)
        yield part
        for each in (*part.rglob("*"), part):
            sync(each)
        part.replace(target)
    sync(target.parent)


def _clear_abandoned(folder: Path) -> None:
    """Remove the scratch folders whose lock is free. A lock ends with the process that holds it."""
    for scratch in folder.glob(f"*{_SUFFIX}"):
        with suppress(OSError, NotImplementedError):  # filelock's Timeout is an OSError
            age = time.time() - scratch.stat().st_mtime
            has_begun = (scratch / _CONTENT).exists() or age > _SECONDS_TO_LOCK
            if has_begun and not scratch.is_symlink():
                lock = FileLock(scratch / _LOCK, timeout=0)
                lock.acquire()
                lock.release()  # Windows cannot remove a file that is open
                shutil.rmtree(scratch)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Let SIGTERM run the clean-up as Ctrl-C does, unless the program handles it itself."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
