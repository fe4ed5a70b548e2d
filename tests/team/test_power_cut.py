"""What is acknowledged has been synced to the disk, and a file before the row that names it."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from histories import labels
from making import source
from slicewise import Workspace
from slicewise.db.journal import Journal


def identity(path):
    return path.stat().st_ino


@pytest.fixture
def synced(monkeypatch):
    """Each file or folder that is synced, in order. A rename keeps a file's identity."""
    found, fsync = [], os.fsync

    def recording(descriptor):
        fsync(descriptor)
        found.append(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", recording)
    return found


def test_an_upload_and_its_folders_are_synced_before_the_commit(tmp_path, synced, monkeypatch):
    workspace = Workspace(tmp_path / "new/workspace")
    workspace.models.all()
    assert {identity(each) for each in (workspace.path, tmp_path / "new", tmp_path)} <= set(synced)
    recording = os.fsync

    def before_the_commit(descriptor):
        with closing(sqlite3.connect(workspace.path / "slicewise.db")) as reader:
            assert reader.execute("SELECT count(*) FROM dataset").fetchone() == (0,)
        recording(descriptor)

    monkeypatch.setattr(os, "fsync", before_the_commit)
    synced.clear()
    workspace.datasets.store(workspace.check(truth=source(labels())), "Signs")
    (file,) = workspace.path.glob("files/*/*")
    assert synced == [identity(each) for each in (file, file.parent, file.parents[1])]


def test_a_backup_and_an_export_are_synced_and_then_their_names(filled, tmp_path, synced):
    filled.upkeep.backup(copy := tmp_path / "copy")
    assert {identity(each) for each in (copy, *copy.rglob("*"))} <= set(synced)
    assert synced[-1] == identity(tmp_path)
    filled.bundles.export(bundle := tmp_path / "all.zip")
    assert synced[-2:] == [identity(bundle), identity(tmp_path)]


def test_the_copy_from_before_a_migration_is_synced(workspace, synced):
    shutil.unpack_archive(
        Path(__file__).with_name("formats") / "workspace-0001.zip", workspace.path
    )
    workspace.models.all()
    copy = workspace.path / "slicewise.format-0001.db"
    assert synced[:2] == [identity(copy), identity(workspace.path)]


def test_the_journal_waits_for_the_disk_only_for_answers_that_come_together(filled):
    with closing(Journal(filled._storage.database, 1, 1)) as journal:
        statements = []
        journal._connection().set_trace_callback(statements.append)
        journal.add_all([("uploaded", "1")])
        assert "PRAGMA synchronous = FULL" in statements[: statements.index("COMMIT")]
        assert journal._connection().execute("PRAGMA synchronous").fetchone() == (1,)
