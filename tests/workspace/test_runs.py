import subprocess
import sys
import threading
import time

import pytest

from making import check
from slicewise import SlicewiseError
from slicewise.workspace.catalog.runs import Runs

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


@pytest.mark.long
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


def test_a_job_in_this_process_starts_no_other(filled, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", "/nowhere")  # a process would die at once
    filled.models.register("empty")
    models = ["candidate", "empty", "baseline"]
    filled.jobs.start(models, [filled.suites.get("d")], in_this_process=True)
    job = finished(filled)
    assert job.status == "failed" and "'empty' has no inferences" in job.message
    assert [(run.id, run.model) for run in filled.runs.all()] == [(1, "candidate"), (2, "baseline")]


@pytest.mark.long
def test_a_job_in_this_process_is_finished_though_that_is_asked_to_end(filled):
    script = START_AND_LEAVE.replace("])\nos._exit(0)", "], in_this_process=True)")
    assert "in_this_process" in script
    subprocess.run([sys.executable, "-c", script], check=True)
    job = finished(filled)
    assert job.status == "done" and len(job.runs) == 2


def test_a_job_in_this_process_stops_when_it_is_cancelled(filled, monkeypatch):
    run = Runs.run

    def run_and_cancel(*arguments, **options):
        filled.jobs.cancel(1)
        return run(*arguments, **options)

    monkeypatch.setattr(Runs, "run", run_and_cancel)
    before = set(threading.enumerate())
    filled.jobs.start(["baseline", "candidate"], [filled.suites.get("d")], in_this_process=True)
    for thread in set(threading.enumerate()) - before:
        if thread.is_alive():
            thread.join()
    assert finished(filled).status == "cancelled"
    assert [each.model for each in filled.runs.all()] == ["baseline"]


def test_recent_jobs_are_the_newest_of_their_dataset(filled):
    filled.datasets.store(check("id,label,score\na,1,0.4\nb,0,0.1\n"), "other")
    for name in ("d", "d", "d", "other"):
        filled.jobs.start(["nobody"], [filled.suites.get(name)], in_this_process=True)
        finished(filled)
    assert [job.id for job in filled.jobs.recent(2)] == [4, 3]
    assert [job.id for job in filled.jobs.recent(2, dataset="d")] == [3, 2]
    assert not filled.jobs.recent(dataset="D")
