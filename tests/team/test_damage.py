"""A database that is lost, cut short or swapped, and copies that are killed half way."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from histories import answers, begin, upload
from in_process import command
from slicewise import Workspace
from slicewise.core.errors import DamageError
from slicewise.pages import __path__ as folders


def uploads_grown_old(workspace):
    files = sorted(workspace.path.glob("files/*/*"))
    for file in files:
        os.utime(file, (0, 0))
    return files


def execute(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(statement)


def another_programs(file):
    file.unlink()
    execute(file, "CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT)")
    execute(file, "CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num")


def blank(file):
    file.unlink()
    execute(file, "PRAGMA journal_mode=WAL")


def from_a_workspace(fill):
    def swap(file):
        fill(other := Workspace(file.parents[1] / "another"))
        shutil.copyfile(other.path / file.name, file)

    return swap


UNUSABLE = {
    "emptied": lambda file: file.write_bytes(b""),
    "deleted": lambda file: file.unlink(),
    "cut to a byte": lambda file: os.truncate(file, 1),
    "cut in half": lambda file: os.truncate(file, file.stat().st_size // 2),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "blank": blank,
    "another program's": another_programs,
}
DAMAGED = UNUSABLE | {
    "new": from_a_workspace(lambda other: other.models.all()),
    "a table dropped": lambda file: execute(file, "DROP TABLE token"),
    "a value garbled": lambda file: execute(file, "UPDATE decision SET frozen = '{\"a'"),
    "a chunk changed": lambda file: execute(file, "UPDATE chunk SET crc32 = 1 WHERE id = 1"),
}


@pytest.mark.parametrize(
    ("damage", "is_stamped"),
    [(each, True) for each in DAMAGED]
    + [(each, False) for each in ("emptied", "deleted", "blank", "new")],
)
def test_a_damaged_database_is_named_and_costs_no_upload(filled, tmp_path, damage, is_stamped):
    file, uploads = filled.path / "slicewise.db", uploads_grown_old(filled)
    whole = file.read_bytes()
    if not is_stamped:
        (filled.path / "slicewise.stamp").unlink()
    DAMAGED[damage](file)
    left = file.exists() and file.read_bytes()
    if damage in UNUSABLE:
        with pytest.raises(DamageError, match="Restore it from a backup"):
            Workspace().models.register("new")
    health = Workspace().upkeep.check()
    assert health.problems and not health.unused_files
    with pytest.raises(DamageError, match="Nothing was cleared"):
        Workspace().upkeep.clear()
    with pytest.raises(DamageError, match="No backup was made"):
        Workspace().upkeep.backup(tmp_path / "backups/copy")
    assert uploads_grown_old(filled) == uploads and not list(tmp_path.glob("backups/*"))
    assert (file.exists() and file.read_bytes()) == left
    file.write_bytes(whole)
    assert Workspace().upkeep.check().problems == []


def test_the_commands_say_so_and_exit_with_1(filled, tmp_path):
    uploads = uploads_grown_old(filled)
    (filled.path / "slicewise.db").unlink()
    for arguments, expected in ((["runs"], 2), (["backup", tmp_path / "copy"], 1)):
        code, printed = command(*arguments)
        assert code == expected and "the file is gone" in printed
    code, printed = command("check", "--clear", "--json")
    assert code == 1 and "is damaged" in json.loads(printed)["problems"][0]
    assert uploads_grown_old(filled) == uploads


def test_a_workspace_with_no_uploads_misses_its_database_too(workspace):
    workspace.models.register("m")
    (workspace.path / "slicewise.db").write_bytes(b"")
    assert "the file is empty" in Workspace().upkeep.check().problems[0]


@pytest.mark.parametrize("left", [Path.touch, blank])
def test_a_first_start_that_was_killed_is_no_damage(workspace, left):
    (workspace.path / "files").mkdir(parents=True)
    (workspace.path / "slicewise.db").touch()
    left(workspace.path / "slicewise.db")
    assert workspace.upkeep.check().problems == [] and workspace.models.all() == []


@pytest.mark.parametrize("kind", ["older", "another workspace's"])
def test_a_swapped_database_is_named_until_it_is_accepted(filled, caplog, kind):
    file = filled.path / "slicewise.db"
    older = file.read_bytes()
    upload(filled, "v3", answers(1))
    uploads = uploads_grown_old(filled)
    if kind == "older":
        file.write_bytes(older)
    else:
        from_a_workspace(begin)(file)
    swapped = Workspace()
    for number in range(40):  # more writes than the right one has had
        swapped.models.register(f"later {number}")
    assert "older copy or another workspace's" in caplog.text
    with pytest.raises(DamageError, match=r"older copy .* delete .*slicewise\.stamp"):
        swapped.upkeep.clear()
    assert uploads_grown_old(filled) == uploads
    (filled.path / "slicewise.stamp").unlink()
    assert Workspace().upkeep.clear() > 0


def test_a_database_from_a_backup_is_whole_if_only_reading_came_after(filled, tmp_path):
    filled.upkeep.backup(tmp_path / "copy")
    filled.compare(1, 3)  # this judges run 1 on newer ground truth, and keeps the outcomes
    shutil.copyfile(tmp_path / "copy/slicewise.db", filled.path / "slicewise.db")
    assert Workspace().upkeep.check().problems == []


def test_a_running_app_makes_no_new_database_and_clears_nothing(filled):
    uploads = uploads_grown_old(filled)
    app = AppTest.from_string("from slicewise.app import main; main()", default_timeout=60).run()
    (filled.path / "slicewise.db").unlink()
    assert "is damaged" in app.run().error[0].value
    app.switch_page(f"{folders[0]}/workspace.py").query_params["tab"] = "check"
    next(each for each in app.run().button if each.label == "Clear unused files").click()
    assert "Nothing was cleared" in app.run().error[-1].value
    assert uploads_grown_old(filled) == uploads and not (filled.path / "slicewise.db").exists()


HALF_WAY = """
import pathlib, sys
from slicewise.db.disk import written_whole
with written_whole(pathlib.Path(sys.argv[1])) as part:
    part.write_text("half")
    print("begun", flush=True)
    sys.stdin.read()
"""


def writer_half_way(target):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", HALF_WAY, target], **pipes)
    assert process.stdout.readline() == b"begun\n"
    return process


@pytest.mark.parametrize("make", [lambda w: w.upkeep.backup, lambda w: w.bundles.export])
def test_a_copy_clears_what_a_killed_one_left_and_spares_a_live_one(filled, tmp_path, make):
    (place := tmp_path / "copies").mkdir()
    with writer_half_way(place / "live") as live, writer_half_way(place / "killed") as killed:
        killed.kill()
        killed.wait()
        assert len(list(place.glob("*.part"))) == 2
        make(filled)(place / "next")
        assert [part.name.split(".")[0] for part in place.glob("*.part")] == ["live"]
    assert live.returncode == 0
    assert sorted(each.name for each in place.iterdir()) == ["live", "next"]


@pytest.mark.parametrize("make", [lambda w: w.upkeep.backup, lambda w: w.bundles.export])
def test_a_copy_that_is_terminated_leaves_nothing(filled, tmp_path, monkeypatch, make):
    def terminate(_):
        if list(place.glob("*.part/*")):
            assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL, "it would end the tests"
            signal.raise_signal(signal.SIGTERM)

    (place := tmp_path / "copies").mkdir()
    with monkeypatch.context() as patched, pytest.raises(SystemExit, match="143"):
        patched.setattr(os, "fsync", terminate)
        make(filled)(place / "copy")
    assert not list(place.iterdir())
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
