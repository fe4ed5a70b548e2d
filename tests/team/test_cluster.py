"""A real scheduler and workers on loopback. One is killed half-way through each kind of work."""

import os
import signal
import subprocess
import sys
import textwrap

import pandas as pd
import psutil
import pytest

import blobs
from driving import free_port
from projects import Project
from slicewise import SlicewiseError, classification, metamorphic


def dask(*arguments, folder):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # A database opened by a worker would be made here.
    variables = os.environ | {"SLICEWISE_WORKSPACE": str(folder / "workspace")}
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    return subprocess.Popen(
        [*command, "--dashboard-address", "127.0.0.1:0"], env=variables, cwd=folder, **quiet
    )


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """Four workers, so that one is left after three kills."""
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    address = f"tcp://127.0.0.1:{port}"
    started = [dask("scheduler", "--port", str(port), folder=folder)]
    started += [
        dask("worker", address, "--no-nanny", "--nthreads", "1", folder=folder) for _ in range(4)
    ]
    yield address
    for process in started:
        process.kill()
        process.wait()
    assert not (folder / "workspace").exists()


def deadly(function, folder, at=10):
    """On a worker it counts its calls, and the one that makes call number `at` is killed."""
    caller, calls = os.getpid(), str(folder / "calls")

    def call(given):
        if os.getpid() != caller:
            with open(calls, "ab", buffering=0) as file:  # noqa: PTH123
                file.write(b".")
                if file.tell() == at:
                    os.kill(os.getpid(), signal.SIGKILL)
        return function(given)

    return call


@pytest.mark.long
def test_a_test_with_a_killed_worker_equals_the_local_one(scheduler, workspace, tmp_path):
    images = [classification.TestImage(f"{n}.png", labels=["ab"[n % 2]]) for n in range(40)]
    suite = classification.TestSuite(
        "All", test_cases=[classification.TestCase("c", images=images)]
    )
    infer = deadly(lambda image: [(image.labels[0], 1 - 1 / len(image.locator))], tmp_path, 20)
    (local,) = classification.test(classification.InferenceModel("here", infer=infer), suite)
    model = classification.InferenceModel("there", infer=infer)
    (spread,) = classification.test(model, suite, scheduler=scheduler)
    assert (tmp_path / "calls").stat().st_size > 40 and spread.missing == 0
    assert "identical" in workspace.compare(local, spread).verdict.reason


@pytest.mark.long
def test_relations_with_a_killed_worker_equal_the_local_ones(scheduler, workspace, tmp_path):
    blobs.on_disk(folder := tmp_path / "photos", 12)
    infer = deadly(lambda image: image.getbbox()[0] > 40, tmp_path)
    how = folder, metamorphic.horizontal_flip(), metamorphic.noise()
    local, spread = (
        workspace.evaluate(metamorphic.test(name, infer, *how, task="classification", **where))
        for name, where in (("here", {}), ("there", {"scheduler": scheduler}))
    )
    pd.testing.assert_frame_equal(local.robustness.relations, spread.robustness.relations)
    assert (tmp_path / "calls").stat().st_size > 36 and 0 < spread.pass_rate < 1


@pytest.mark.long
def test_a_batch_with_a_killed_worker_equals_the_local_one(scheduler, tmp_path):
    project = Project(tmp_path)
    project.code(
        textwrap.dedent("""
        import os, pathlib, time
        def run(context):
            mark = pathlib.Path("kill")
            if context.input == "b.txt" and mark.exists():
                mark.rename("killed").write_text(str(os.getpid()))
                os.kill(os.getppid(), 9)
                time.sleep(60)
            (context.output_dir / "copy").write_text(context.input_path.read_text())
            return {"loss": len(context.input) / 10}
    """)
    )
    local = project("--share", "batch", "all", "--json")["runs"]
    (tmp_path / "kill").touch()
    spread = project("batch", "all", "--json", "--scheduler", scheduler, "--label", "dask")["runs"]
    assert [run["metrics"] for run in spread] == [run["metrics"] for run in local]
    assert project.read("manifest.outputs.json", "linux--dask/b") == project.read(
        "manifest.outputs.json", "linux/b"
    )
    orphan = int((tmp_path / "killed").read_text())
    assert not psutil.pid_exists(orphan) or psutil.Process(orphan).status() == psutil.STATUS_ZOMBIE


def test_a_scheduler_that_is_not_there_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr("slicewise.cluster._WAIT_SECONDS", 0.2)
    blobs.on_disk(folder := tmp_path / "photos", 1)
    with pytest.raises(SlicewiseError, match="cannot be reached"):
        metamorphic.test(
            "m", str, folder, metamorphic.blur(), task="text", scheduler=f"127.0.0.1:{free_port()}"
        )
