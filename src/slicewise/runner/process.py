"""Starting the child process, following its log, and killing it with all that it started."""

import codecs
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Protocol

from slicewise.runner import child

_LOOK_EVERY = 0.05


class Stop(Protocol):
    """A flag that asks runs to stop, such as a `threading.Event`."""

    def is_set(self) -> bool:
        """Return whether runs should stop."""
        ...


class Stopped(Exception):
    """Raised when the user stops a run, which has then neither failed nor finished."""


def run_child(
    *,
    folder: Path,
    variables: Mapping[str, str],
    log: Path,
    echo: Callable[[str], None] | None,
    timeout: float | None,
    stop: Stop,
) -> str | None:
    """Run `child.py` in a new process, and wait for it to end.

    Args:
        folder: Its working directory.
        variables: Environment variables to add.
        log: The file that its standard output and error, and its children's, are appended to.
        echo: Called with each new piece of the log. With None, it also gets no standard input.
        timeout: The seconds after which it is killed, or None for no limit.
        stop: It is killed once this is set.

    Returns:
        A sentence on what went wrong with the process, or None if it exited with 0.

    Raises:
        Stopped: `stop` was set before it ended.
    """
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    with log.open("ab") as written, log.open("rb") as growing:
        growing.seek(0, os.SEEK_END)
        process = subprocess.Popen(
            [sys.executable, "-P", child.__file__],
            cwd=folder,
            env={**os.environ, "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", **variables},
            stdin=None if echo else subprocess.DEVNULL,
            stdout=written,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        waiter, started = Thread(target=process.wait), time.monotonic()
        waiter.start()
        try:
            while True:
                waiter.join(_LOOK_EVERY)
                has_ended = not waiter.is_alive()
                if echo and (text := decode(growing.read())):
                    echo(text)
                if has_ended:
                    return _ending(process.returncode)
                if stop.is_set():
                    raise Stopped
                if timeout is not None and time.monotonic() - started > timeout:
                    return f"It timed out after {timeout:g} s"
        finally:
            if waiter.is_alive():
                _kill(process)
                waiter.join()


def _ending(code: int) -> str | None:
    """Describe a process's return code, or return None for 0."""
    if code >= 0:
        return f"Its process exited with {code}" if code else None
    with suppress(ValueError):
        return f"Its process was killed by {signal.Signals(-code).name}"
    return f"Its process was killed by signal {-code}"


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        else:
            os.killpg(process.pid, signal.SIGKILL)
