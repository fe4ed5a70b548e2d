"""A workspace that can be read but not written to."""

import json
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import read_only
from histories import answers
from in_process import command
from slicewise import Workspace

FIRST_FORMAT = Path(__file__).with_name("formats") / "workspace-0001.zip"
KINDS = ["plain", "first format", "log", "log alone"]


@pytest.fixture(scope="module")
def disk(filled_once):
    """A folder of workspaces, inside one that any user may write to."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o777)
        disk, live = Path(scratch, "disk"), shutil.copytree(filled_once, Path(scratch, "live"))
        for name in ("plain", "in use", "emptied"):
            shutil.copytree(live, disk / name)
        (disk / "emptied/slicewise.db").write_bytes(b"")
        # Its outcomes are of an older judging method too.
        shutil.unpack_archive(FIRST_FORMAT, disk / "first format")
        with closing(sqlite3.connect(live / "slicewise.db")) as keeping_the_log:
            keeping_the_log.execute("SELECT * FROM model").fetchall()
            Workspace(live).models.edit("v1", name="only in the log")
            shutil.copytree(live, disk / "log")
            shutil.copytree(live, disk / "log alone", ignore=shutil.ignore_patterns("*-shm"))
        assert (disk / "log/slicewise.db-wal").stat().st_size
        for name in KINDS:
            shutil.copytree(disk / name, Path(scratch, "writable", name))
        yield disk


@pytest.fixture(scope="module")
def call(disk):
    with read_only.process(disk) as call:
        yield call


@pytest.fixture
def slicewise(disk, call):
    def run(workspace, *arguments, code=0):
        done = call(command, *arguments, "--workspace", disk / workspace)
        assert done[0] == code and "Traceback" not in done[1], done[1]
        return json.loads(done[1]) if "--json" in arguments else done[1]

    return run


@pytest.mark.long
@pytest.mark.parametrize("kind", KINDS)
def test_commands_read_it_as_they_read_a_writable_copy(disk, slicewise, kind):
    writable = Workspace(disk.parent / "writable" / kind)
    assert slicewise(kind, "runs", "--json") == writable.runs.listing()
    # Run 1 is judged again here, since run 3 is on newer ground truth.
    compared = slicewise(kind, "compare", "run:1", "run:3", "--gate", "--json", code=1)
    assert compared["change"] == writable.compare(1, 3).to_dict()["change"]
    history = slicewise(kind, "history", "--dataset", "Signs", "--json")["runs"]
    table = writable.history.table(writable.suites.get("Signs", "Release"))
    assert [row["value"] for row in history] == pytest.approx(table["value"].tolist())
    assert "are whole" in slicewise(kind, "check")
    slicewise(kind, "backup", copy := disk.with_name(f"{kind} copy"))
    assert Workspace(copy).runs.listing() == writable.runs.listing()
    slicewise(kind, "export", bundle := disk.with_name(f"{kind}.zip"))
    with zipfile.ZipFile(bundle) as archive:
        exported = {model["name"] for model in json.loads(archive.read("bundle.json"))["models"]}
    assert exported == {model.name for model in writable.models.all()}


def test_a_run_is_judged_in_another_configuration(slicewise):
    found = slicewise("plain", "evaluate", "run:4", "--ious", "0.7", "--json")
    assert "in another configuration" in str(found["notes"])
    assert max(filter(None, found["metrics"].values())) == pytest.approx(1)


@pytest.mark.parametrize("kind", ["plain", "first format"])
def test_a_write_is_refused_in_plain_words(disk, slicewise, kind):
    answers(3).to_csv(file := disk.with_name("v3.csv"), index=False)
    for write in (
        ["evaluate", file, "--dataset", "Signs", "--save"],
        ["decide", "reject", "run:3", "--reason", "Worse"],
        ["tokens", "--add", "ci"],
        ["check", "--clear"],
    ):
        assert f"{disk / kind} is read-only" in slicewise(kind, *write, code=2)


def test_a_reader_sees_what_the_owner_stores_later(disk, call):
    folder = disk / "in use"
    before = call(read_only.models_in_a_workspace_kept_open, folder)
    for each in (folder, *folder.glob("slicewise.*")):
        each.chmod(0o755)
    Workspace(folder).models.register("later")
    assert set(call(read_only.models_in_a_workspace_kept_open, folder)) == {*before, "later"}


def test_damage_is_called_damage_there_too(slicewise):
    assert "the file is empty" in slicewise("emptied", "check", code=1)


@pytest.mark.long
def test_every_screen_opens(disk, call):
    screens = call(read_only.messages_on_every_screen, disk / "first format")
    for screen, shown in screens.items():
        faults = [each for each in shown["error"] if "Fail" not in each and "worse" not in each]
        assert not shown["exception"] and not faults, screen
    assert "is read-only" in screens["workspace"]["info"][0]
