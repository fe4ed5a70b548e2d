import subprocess
import sys
import time

import pytest

from making import check
from slicewise import SlicewiseError

START_AND_LEAVE = """
import os, slicewise
workspace = slicewise.Workspace()
workspace.jobs.start(["baseline", "candidate"], [workspace.suites.get("d")], slice_by=["weather"])
os._exit(0)
"""


def finished(workspace):
    deadline = time.monotonic() + 120
    while (job := workspace.jobs.recent()[0]).active and time.monotonic() < deadline:
        time.sleep(0.1)
    return job


def test_a_job_outlives_the_process_that_started_it(filled):
    subprocess.run([sys.executable, "-c", START_AND_LEAVE], check=True)
    job = finished(filled)
    assert (job.status, job.progress) == ("done", 1)
    board = filled.runs.leaderboard(filled.suites.get("d"))
    assert board[["model", "accuracy"]].to_numpy().tolist() == [
        ["candidate", 0.9],
        ["baseline", 0.8],
    ]
    assert filled.compare(*job.runs).slices["fixed"].tolist() == [5, 5]


def test_a_model_that_cannot_run_does_not_stop_the_others(filled):
    filled.models.register("empty")
    filled.jobs.start(["empty", "baseline"], [filled.suites.get("d")])
    job = finished(filled)
    assert job.status == "failed" and "'empty' has no inferences" in job.message
    assert [run.model for run in filled.runs.all()] == ["baseline"]


def test_a_job_whose_process_dies_says_so(filled, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", "/nowhere")
    filled.jobs.start(["baseline"], [filled.suites.get("d")])
    job = finished(filled)
    assert job.status == "failed" and "process stopped" in job.message


def test_the_same_run_is_stored_once(filled):
    suite = filled.suites.get("d")
    ids = [filled.runs.run("baseline", suite, slice_by=by).id for by in ([], [], ["weather"])]
    assert ids == [1, 1, 2]


def test_a_run_keeps_the_threshold_that_it_was_made_with(workspace):
    workspace.datasets.store(check("id,label,score\na,1,0.4\nb,0,0.1\n"), "d")
    suite, runs = workspace.suites.get("d"), []
    for threshold in (None, 0.3):
        workspace.models.edit("model", threshold=threshold)
        runs.append(workspace.runs.run("model", suite))
    assert [workspace.evaluate(run).values["accuracy"] for run in runs] == [0.5, 1]


def test_runs_on_two_datasets_are_not_compared(filled):
    filled.datasets.store(check("id,truth,pred\na,x,x\nb,y,x\n"), "other")
    runs = [
        filled.runs.run(m, filled.suites.get(d)) for m, d in [("baseline", "d"), ("model", "other")]
    ]
    with pytest.raises(SlicewiseError, match="Only runs on one dataset"):
        filled.compare(*runs)
