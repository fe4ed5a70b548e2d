"""Writers in real processes. They are forked from one that has done its imports, to save time."""

import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

from histories import answers, labels, upload
from making import source
from slicewise import Listed, Rules, Workspace

SIZE = 3000
EVERY_SAMPLE = Rules(samples="all")


def work(workspace, name, log, steps=range(10**6)):
    """Each thing goes into the log once the workspace has acknowledged it."""
    for step in steps:
        model = f"{name}-{step}"
        upload(workspace, model, answers(step + 1, SIZE))
        os.write(log, f"upload {model}\n".encode())
        workspace.runs.run(model, workspace.suites.get("Signs"), slice_by=["side"])
        os.write(log, f"run {model}\n".encode())


def forked(job, *arguments):
    if child := os.fork():
        return child
    try:
        job(*arguments)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)


def seconds_of_a_step():
    """Measured, so that kills fall inside the work on any machine. It also does the imports."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        prepare(scratch := Workspace(folder))
        work(scratch, "m", log.fileno(), [0])
        started = time.perf_counter()
        if os.waitpid(forked(work, Workspace(folder), "m", log.fileno(), [1]), 0)[1]:
            sys.exit("The work fails even when it is left alone.")
        return time.perf_counter() - started


def kill_at_random(workspace, log, times):
    rng, longest = random.Random(0), 1.5 * seconds_of_a_step()
    for number in range(int(times)):
        child = forked(work, workspace, f"m{number}", log)
        time.sleep(rng.uniform(0, longest))
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


def add_cases(workspace, name, log, stop):
    """Each changes the one suite, by reading it and writing its next version."""
    for step in range(10**6):
        workspace.suites.add(workspace.suites.get("Signs"), Listed([str(4 * step + name)]))
        os.write(log, f"case {4 * step + name}\n".encode())
        upload(workspace, f"w{name}-{step}", answers(step, SIZE))
        os.write(log, f"upload w{name}-{step}\n".encode())
        if step >= 2 and Path(stop).exists():
            return
        time.sleep(0.5)


def four_writers(workspace, log, stop):
    children = [forked(add_cases, workspace, name, log, stop) for name in range(4)]
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * 4


def prepare(workspace):
    workspace.datasets.store(workspace.check(truth=source(labels(SIZE))), "Signs")


def logged(file, kind):
    return [
        line.split()[1] for line in Path(file).read_text().splitlines() if line.startswith(kind)
    ]


if __name__ == "__main__":
    import slicewise.workspace.releases.decisions  # noqa: F401 (all that the children need)

    job, log, argument = sys.argv[1:]
    globals()[job](Workspace(), os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), argument)
