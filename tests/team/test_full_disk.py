"""Exit code 2 means that nothing was stored, whichever of a command's files cannot be written."""

import subprocess
import sys

import pytest

from driving import server
from histories import answers, labels, summary
from in_process import command
from projects import Project
from slicewise import Workspace

pytestmark = pytest.mark.long

SAVING = "compare", "production", "v3.csv", "--dataset", "Signs", "--save"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answers(2).to_csv("v3.csv", index=False)
    labels().assign(side="l").to_csv("truth.csv", index=False)
    (tmp_path / "full").symlink_to("/dev/full")  # every write to it finds the disk full


def refuses(*arguments):
    code, printed = command(*arguments)
    assert code == 2 and printed.startswith("full cannot be written (No space"), printed


@pytest.mark.parametrize(
    "arguments",
    [
        ["evaluate", "v3.csv", "--truth", "truth.csv", "--save", "--report", "full"],
        [*SAVING, "--junit", "written.xml", "--markdown", "full"],
        ["decide", "reject", "run:3", "--reason", "Worse", "--report", "full"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_file_that_cannot_be_written_stores_nothing(filled, tmp_path, arguments):
    before = summary(filled), filled.datasets.all()
    refuses(*arguments)
    after = Workspace()
    assert (summary(after), after.datasets.all()) == before
    assert after.upkeep.check().problems == [] and not (tmp_path / "written.xml").exists()


def test_nor_is_anything_pushed(filled, tmp_path, monkeypatch):
    before = summary(filled)
    with server(filled.path) as url:
        monkeypatch.setenv("SLICEWISE_URL", url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        refuses(*SAVING, "--junit", "full")
        refuses("decide", "reject", "run:3", "--reason", "Worse", "--report", "full")
        assert summary(Workspace()) == before
        assert command(*SAVING, "--junit", "written.xml")[0] == 0
    assert filled.runs.all()[-1].model == "v3" and (tmp_path / "written.xml").exists()


def test_nor_is_a_batch_shared(workspace, tmp_path):
    project = Project(tmp_path / "project")
    project.write({"qa/batches.yaml": "one: {inputs: [a.txt]}"})
    project.commit("First")
    project("batch", "one", "--share")
    project.commit("Second")
    printed = project("batch", "one", "--share", "--junit", str(tmp_path / "full"), code=2)
    assert "full cannot be written" in printed and len(workspace.batches.all()) == 1


def test_a_result_that_is_stored_but_cannot_be_printed_has_its_own_code(filled, tmp_path):
    with (tmp_path / "full").open("w") as full:
        saving = [sys.executable, "-m", "slicewise", *SAVING, "--json"]
        done = subprocess.run(saving, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 4 and "Everything was stored" in done.stderr
    assert "v3" in [run.model for run in filled.runs.all()]
