"""The command line, in a process of its own.

Importing takes longer than most commands, so each process is forked from one that has imported
preloaded.py. The README's and the runner's commands start from nothing.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import patch


def _command(arguments, cwd, environment, folder):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number in (1, 2):
        os.dup2(os.open(folder / str(number), os.O_WRONLY | os.O_CREAT), number)
    sys.argv[1:] = arguments
    runpy.run_module("slicewise", run_name="__main__")


@cache
def forking():
    """Start the process that the others are forked from, which finds modules only by PYTHONPATH."""
    from multiprocessing import forkserver

    paths = filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parent)])
    forkserver.set_forkserver_preload(["preloaded"])
    with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(paths)):
        forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


def run(*arguments, cwd=None):
    arguments = list(map(str, arguments))
    if "forkserver" not in multiprocessing.get_all_start_methods():
        command = [sys.executable, "-m", "slicewise", *arguments]
        return subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    with tempfile.TemporaryDirectory() as scratch:
        given = arguments, cwd or Path.cwd(), dict(os.environ), Path(scratch)
        process = forking().Process(target=_command, args=given)
        process.start()
        process.join()
        printed = (Path(scratch, name).read_text() for name in "12")
        return subprocess.CompletedProcess(arguments, process.exitcode, *printed)
