"""Runs the app beside a notebook, in a process that ends when the notebook's kernel does."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path

from slicewise.core.errors import SlicewiseError

_HOST = "127.0.0.1"
_START_SECONDS = 60
_apps: dict[Path, tuple["subprocess.Popen[bytes]", int]] = {}  # with its port, by workspace


def address_of_app(workspace: Path) -> str:
    """Return the address of the app on a workspace, and start it unless this process has already.

    Raises:
        SlicewiseError: If it does not start.
    """
    if workspace not in _apps or _apps[workspace][0].poll() is not None:
        _apps[workspace] = _start(workspace)
    return f"http://localhost:{_apps[workspace][1]}"


def open_in_browser(url: str) -> None:
    """Open a URL without waiting, since a browser for the terminal returns only when it ends."""
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _start(workspace: Path) -> tuple["subprocess.Popen[bytes]", int]:
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryFile() as log:
        # -P keeps the notebook's folder off the path, where a user's modules could shadow ours.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(workspace), str(port)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # so that interrupting a cell does not stop it
        )
        deadline = time.monotonic() + _START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((_HOST, port), timeout=1):
                return process, port
            time.sleep(0.1)
        process.kill()
        process.communicate()
        log.seek(0)
        printed = log.read().decode(errors="replace").strip()[-1000:]
    raise SlicewiseError(
        f"The comparison is stored, but the app did not start. Run `slicewise --workspace "
        f"{workspace}` in a shell.\n{printed}".strip()
    )


def _exit_with_parent() -> None:
    """Wait for standard input to close, which happens however the parent ends, and then exit."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    from slicewise.web.server import serve
    from slicewise.workspace import Workspace

    threading.Thread(target=_exit_with_parent, daemon=True).start()
    serve(Workspace(sys.argv[1]), host=_HOST, port=int(sys.argv[2]), open_browser=False)
