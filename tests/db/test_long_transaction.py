"""Many writes that land together, and the writers that wait for them."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from making import source
from slicewise import SlicewiseError, Workspace
from slicewise.db import database
from slicewise.db.journal import Journal
from slicewise.db.tables import ModelRow


def names(workspace):
    return sorted(model.name for model in workspace.models.all())


def test_its_threads_see_its_writes_and_others_only_after_it(workspace):
    with workspace.all_or_nothing(), ThreadPoolExecutor(4) as threads:
        workspace.models.register("a")
        with pytest.raises(KeyError), workspace._storage.writing() as session:
            database.added(session, ModelRow(name="undone"))
            raise KeyError
        threads.submit(workspace.models.register, "b").result()
        assert list(threads.map(names, [workspace] * 40)) == [["a", "b"]] * 40
        assert names(Workspace()) == []
    assert names(Workspace()) == ["a", "b"]


def test_a_full_disk_that_its_caller_passes_over_stores_nothing(workspace):
    storage = workspace._storage
    with (
        pytest.raises(SlicewiseError, match="Nothing was stored"),
        storage.database.all_or_nothing(),
    ):
        workspace.models.register("a")
        with pytest.raises(SlicewiseError, match="is full"), storage.writing() as session:
            session.connection().exec_driver_sql("PRAGMA max_page_count = 1")
            # On this, SQLite itself undoes the whole transaction.
            session.connection().exec_driver_sql(
                "UPDATE model SET description = ? WHERE id = 1", ("x" * 10**6,)
            )
        workspace.models.register("b")
    assert names(Workspace()) == []


def test_other_writers_outwait_it_but_not_a_strangers_lock(workspace, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.2)
    workspace.datasets.store(workspace.check(truth=source("id,label\n1,a\n2,b\n")), "d")
    workspace.models.register("first")
    other = Workspace()
    with (
        closing(Journal(other._storage.database, 1, 1)) as journal,
        ThreadPoolExecutor() as threads,
    ):
        with workspace.all_or_nothing():
            workspace.models.register("slow")
            waiting = [
                threads.submit(other.models.register, "waiting"),
                threads.submit(journal.add, "key", "1"),
            ]
            time.sleep(0.5)
            assert not any(each.done() for each in waiting)
        for each in waiting:
            each.result()
    assert names(other) == ["first", "slow", "waiting"]
    with closing(sqlite3.connect(workspace.path / "slicewise.db")) as stranger:
        stranger.execute("BEGIN IMMEDIATE")
        with pytest.raises(SlicewiseError, match="locked"):
            other.models.register("too late")


def test_a_lock_is_kept_until_others_can_see_what_was_done_under_it(workspace):
    other = Workspace()._storage

    def is_free():
        try:
            with other.lock("x").acquire(timeout=0):
                return True
        except TimeoutError:
            return False

    with ThreadPoolExecutor(1) as thread:
        with workspace.all_or_nothing():
            with workspace._storage.lock("x"):
                workspace.models.register("a")
            assert not thread.submit(is_free).result()
        assert thread.submit(is_free).result()
