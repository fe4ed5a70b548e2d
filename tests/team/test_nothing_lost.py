"""Killed processes, jobs that end early, and workspaces of earlier formats."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import crashing
from histories import summary
from slicewise import SlicewiseError, Workspace
from slicewise.db import migrate
from slicewise.workspace.sharing.contents import FORMAT as BUNDLE_FORMAT

FORMATS = Path(__file__).with_name("formats")


@pytest.mark.long
def test_fifty_kills_leave_a_whole_database_with_all_that_was_acknowledged(workspace, tmp_path):
    crashing.prepare(workspace)
    log = tmp_path / "log"
    subprocess.run([sys.executable, crashing.__file__, "kill_at_random", log, "50"], check=True)
    uploads, runs = workspace.models.uploads(), {run.model: run for run in workspace.runs.all()}
    acknowledged = {kind: set(crashing.logged(log, kind)) for kind in ("upload", "run")}
    assert set(uploads["model"]) >= acknowledged["upload"] and runs.keys() >= acknowledged["run"]
    assert acknowledged["upload"] > acknowledged["run"] > set(), "kills must fall inside the work"
    assert workspace.upkeep.check().problems == [] and (uploads["samples"] == crashing.SIZE).all()
    assert [model.name for model in workspace.models.all()] == uploads["model"].tolist()
    for model in uploads["model"]:
        run = runs.get(model) or workspace.runs.run(model, workspace.suites.get("Signs"))
        wrong = int(model.split("-")[1]) + 1
        assert workspace.evaluate(run).pass_rate == pytest.approx(1 - wrong / crashing.SIZE)


def ended(workspace, job):
    while (job := workspace.jobs.get(job.id)).active:
        time.sleep(0.05)
    return job


def worker_of(workspace):
    # Popen can return before Linux shows the child's command line.
    for _ in range(500):
        children = psutil.Process().children()
        if found := [p for p in children if str(workspace.path) in str(p.cmdline())]:
            break
        time.sleep(0.01)
    (own,) = found
    return own


@pytest.mark.long
def test_a_job_is_cancelled_or_dies_and_is_run_again(filled):
    job = filled.jobs.start(["v1", "v2"], [filled.suites.get("Signs")])
    worker = worker_of(filled)
    with pytest.raises(SlicewiseError, match="still at work"):
        filled.jobs.again(job.id)
    assert filled.jobs.cancel(job.id).status == "cancelled"
    while worker.is_running():
        time.sleep(0.05)
    assert (filled.jobs.get(job.id).status, len(filled.runs.all())) == ("cancelled", 7)

    job = filled.jobs.again(job.id)
    os.kill(worker_of(filled).pid, signal.SIGKILL)
    assert "process stopped" in ended(filled, job).message
    assert ended(filled, filled.jobs.again(job.id)).runs == (8, 9)


def test_every_format_has_a_fixture():
    for kind, newest in (("workspace", migrate.FORMAT), ("bundle", BUNDLE_FORMAT)):
        assert len([*FORMATS.glob(f"{kind}-*.zip")]) == int(newest)


@pytest.mark.parametrize("file", sorted(FORMATS.glob("*.zip")), ids=lambda file: file.stem)
def test_what_every_format_stored_still_opens(file, workspace):
    if file.name.startswith("bundle"):
        workspace.bundles.load(file)
    else:
        shutil.unpack_archive(file, workspace.path)
    found, stored = summary(workspace), json.loads(file.with_suffix(".json").read_text())
    for run in found["runs"]:  # today's figures may include metrics that the run did not record
        run[-1] = {key: run[-1][key] for key in run[-2]}
    assert found == stored
    assert workspace.upkeep.check().problems == []


NEXT = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = "9000", {format!r}
def upgrade():
    with op.batch_alter_table("model", recreate="always") as table:
        table.add_column(sa.Column("owner", sa.String()))
    {more}
"""


@pytest.mark.parametrize("more", ["", "raise RuntimeError"])
def test_a_migration_runs_on_opening_after_a_backup_and_lands_whole(
    filled, tmp_path, monkeypatch, more
):
    before, config, old = summary(filled), migrate.alembic_config(), migrate.FORMAT
    scripts = shutil.copytree(config.get_main_option("script_location"), tmp_path / "scripts")
    (scripts / "versions/9000.py").write_text(NEXT.format(format=old, more=more))
    config.set_main_option("script_location", str(scripts))
    with monkeypatch.context() as later:
        later.setattr(migrate, "alembic_config", lambda: config)
        later.setattr(migrate, "FORMAT", "9000")
        if more:
            with pytest.raises(RuntimeError):
                Workspace().models.all()
        else:
            assert summary(Workspace()) == before
    for name, is_new in (("slicewise.db", not more), (f"slicewise.format-{old}.db", False)):
        with closing(sqlite3.connect(filled.path / name)) as connection:
            columns = [row[1] for row in connection.execute("PRAGMA table_info(model)")]
            assert ("owner" in columns) == is_new
            assert connection.execute("SELECT count(*) FROM run").fetchone() == (7,)
