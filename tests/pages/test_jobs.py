"""The banner of a job that failed."""

import time

import pytest

from making import answers, check
from screens import opened, pressed, said
from slicewise import SlicewiseError


def test_a_failed_job_shows_on_its_own_dataset_until_it_is_dismissed(workspace, monkeypatch):
    for name, size in (("d", 6), ("other", 9)):
        workspace.datasets.store(check(answers([True] * size)), name)
    monkeypatch.setenv("PYTHONHOME", "/nowhere")  # so that the job's process dies at once
    job = workspace.jobs.start(["model"], [workspace.suites.get("d")])
    while workspace.jobs.get(job.id).active:
        time.sleep(0.05)
    assert not opened("runs", dataset="other").error
    app = opened("runs", dataset="d")
    assert "did not finish" in said(app.error)
    assert not pressed(app, "Dismiss").error and not opened("runs", dataset="d").error
    assert workspace.jobs.get(job.id).status == "failed"
    with pytest.raises(SlicewiseError, match="no job 9"):
        workspace.jobs.dismiss(9)
