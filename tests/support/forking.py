"""Starting `python -m slicewise` as a fork of a process that has already imported the app.

Importing takes a server longer than many a test takes. The fork server of `multiprocessing` is not
used, since there is only one, and the commands in `shell.py` must not find the app imported.
"""

import atexit
import gc
import importlib
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path

# What a server imports before it draws a screen, and the libraries that most screens add.
_IMPORTED = "slicewise.cli.commands slicewise.app alembic.command pandas.io.formats.style"
_IMPORTED += " scipy.sparse streamlit.web.server.starlette uvicorn.protocols.http.auto"
_IMPORTED += " uvicorn.protocols.websockets.auto"


class Forked:
    """A running command, with the methods of `subprocess.Popen` that a server needs."""

    def __init__(self, arguments):
        self.pid = _ask("start", arguments, Path.cwd(), dict(os.environ))

    def poll(self):
        return _ask("wait", self.pid, 0)

    def terminate(self):
        if self.poll() is None:
            os.kill(self.pid, signal.SIGTERM)

    def wait(self, timeout):
        if _ask("wait", self.pid, timeout) is None:
            raise subprocess.TimeoutExpired("slicewise", timeout)


def _ask(*request):
    _parent().send(request)
    return _parent().recv()


@cache
def _parent():
    """A connection to the process that forks, which ends when the connection does."""
    ours, theirs = multiprocessing.Pipe()
    with theirs:
        command = [sys.executable, "-P", __file__, str(theirs.fileno())]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
    atexit.register(process.terminate)
    return ours


def _import_the_app():
    gc.disable()
    for name in _IMPORTED.split():
        importlib.import_module(name)
    gc.freeze()
    gc.enable()


def _answer(connection):
    children = {}
    while True:
        verb, *details = connection.recv()
        if verb == "start":
            child = multiprocessing.get_context("fork").Process(
                target=_command, args=(connection, *details)
            )
            child.start()
            children[child.pid] = child
            connection.send(child.pid)
        else:
            pid, timeout = details
            children[pid].join(timeout)
            connection.send(children[pid].exitcode)


def _command(connection, arguments, cwd, environment):
    connection.close()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    runpy.run_module("slicewise", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _import_the_app()
    with suppress(EOFError):
        _answer(Connection(int(sys.argv[1])))
