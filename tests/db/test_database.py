import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory

from slicewise import SlicewiseError
from slicewise.core.model.data import fingerprints
from slicewise.db import bulk
from slicewise.db.database import Database, added, open_engine
from slicewise.db.kept_connections import connections_kept
from slicewise.db.migrate import FORMAT, _keeping_ids, alembic_config, upgrade
from slicewise.db.tables import SCHEMA, DatasetRow, ModelRow

COUNTING = """
import sys, pathlib
from slicewise.db import models
from slicewise.db.database import Database, added
from slicewise.db.tables import ModelRow
database = Database(pathlib.Path(sys.argv[1]))
for _ in range(40):
    with database.writing() as session:
        row = models.find(session, "m") or added(session, ModelRow(name="m", threshold=0))
        row.threshold += 1
"""


@pytest.fixture
def database(tmp_path):
    return Database(tmp_path / "a 100% odd?name.db")


def test_a_kept_connection_sees_new_rows_and_leaves_one_file(database):
    def seen():
        with database.reading() as session:
            return session.connection(), session.get(ModelRow, 1) is not None

    with connections_kept():
        first, before = seen()
        with database.writing() as session:
            added(session, ModelRow(name="m"))
        assert not before and seen() == (first, True)
        with database.reading():
            assert seen()[0] is not first
    assert not list(database.path.parent.glob("*-wal"))


def test_a_new_database_equals_a_migrated_one(database, tmp_path):
    def dumped(path):
        """Rebuilding a table puts its constraints in any order, and starts its counter at 0."""
        with closing(sqlite3.connect(path)) as connection:
            assert not connection.execute("SELECT * FROM sqlite_sequence WHERE seq").fetchall()
            statements = [each for each in connection.iterdump() if "sqlite_sequence" not in each]
        return sorted(sorted(line.strip(", ") for line in each.splitlines()) for each in statements)

    upgrade(open_engine(migrated := tmp_path / "migrated.db", foreign_keys=False))
    assert dumped(database.path) == dumped(migrated), "run python -m slicewise.db.write_schema"


def test_the_migrations_build_the_schema(database):
    assert ScriptDirectory.from_config(alembic_config()).get_current_head() == FORMAT
    with database.reading() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), SCHEMA) == []
        tables = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'"
        counting = set(session.connection().exec_driver_sql(tables).scalars())
    assert counting == set(SCHEMA.tables) - {"answer"}


def test_rebuilding_a_table_brings_no_deleted_id_back(database):
    with database.writing() as session:
        session.delete([added(session, ModelRow(name=name)) for name in "abc"][-1])
    with open_engine(database.path, foreign_keys=False).begin() as connection:
        rebuilding = Operations(MigrationContext.configure(connection)).batch_alter_table(
            "model", recreate="always", table_kwargs={"sqlite_autoincrement": True}
        )
        with _keeping_ids(connection), rebuilding:
            pass
    with database.writing() as session:
        assert added(session, ModelRow(name="d")).id == 4


FORKING = """
import os, pathlib, sys
from slicewise.db.database import Database
from slicewise.db.journal import Journal
journal = Journal(Database(pathlib.Path(sys.argv[1])), 1, 1)
journal.read()
(begun, begin), (closed, close) = os.pipe(), os.pipe()
if not os.fork():
    journal.add("before", "1")
    os.write(begin, b".")
    os.read(closed, 1)
    journal.add("after", "1")
    os._exit(0)
os.read(begun, 1)
journal.read()
journal.close()
os.write(close, b".")
os.wait()
print(*journal.read().given)
"""


def test_a_forked_child_loses_no_answer_when_its_parent_closes_the_journal(database):
    with database.writing() as session:
        session.add_all([ModelRow(name="m"), DatasetRow(name="d", task="t")])
    command = [sys.executable, "-c", FORKING, database.path]
    assert subprocess.check_output(command, text=True).split() == ["before", "after"]


def test_stored_fingerprints_keep_their_meaning_in_this_pandas():
    rows = pd.DataFrame({"sample": [0], "label": ["cat"], "score": [0.5]})
    assert fingerprints(rows, 1).tolist() == [6584833279152736796]


def test_connections_have_the_safe_settings(database):
    expected = {"journal_mode": "wal", "synchronous": 2, "foreign_keys": 1, "busy_timeout": 30_000}
    with database.reading() as session:
        ask = session.connection().exec_driver_sql
        assert {name: ask(f"PRAGMA {name}").scalar() for name in expected} == expected


@pytest.mark.long
def test_four_processes_create_one_database_and_lose_no_update(tmp_path):
    path = tmp_path / "shared.db"
    writers = [subprocess.Popen([sys.executable, "-c", COUNTING, path]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    with Database(path).reading() as session:
        assert session.get_one(ModelRow, 1).threshold == 160


def test_a_transaction_that_fails_leaves_nothing(database):
    with pytest.raises(KeyError), database.writing() as session:
        added(session, ModelRow(name="m"))
        raise KeyError
    with database.reading() as session:
        assert session.get(ModelRow, 1) is None


def test_a_newer_format_is_refused_untouched(database):
    with closing(sqlite3.connect(database.path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = database.path.read_bytes()
    with pytest.raises(SlicewiseError, match="newer Slicewise"):
        Database(database.path)
    assert database.path.read_bytes() == before


def test_a_file_that_is_no_database_is_explained(tmp_path):
    (tmp_path / "text.db").write_text("no database " * 100)
    with pytest.raises(SlicewiseError, match="file is not a database"):
        Database(tmp_path / "text.db")


@pytest.mark.parametrize("rows", [0, 1, 500])
def test_frames_come_back_as_they_went_in(database, monkeypatch, rows):
    monkeypatch.setattr("slicewise.db.parquet_chunks._CHUNK_BYTES", 1000)
    frame = pd.DataFrame(
        {
            "label": pd.Categorical(["b"] * rows, pd.Index(["z", "b", "a"], dtype="str")),
            "score": np.where(np.arange(rows) % 3, np.arange(rows) / 7, np.nan),
            "mask": np.arange(rows, dtype=np.uint16),
            "text": pd.array(["NA", None] * 250, dtype="str")[:rows],
        }
    )
    with database.writing() as session:
        stored = bulk.store(session, bulk.pack({"frame": frame}, {}))
    with database.reading() as session:
        pd.testing.assert_frame_equal(bulk.load_frame(session, stored, "frame"), frame)


@pytest.mark.parametrize("rows", [1, 2, 300])
def test_packed_cells_come_back_with_the_digest_of_plain_bytes(database, monkeypatch, rows):
    """Earlier releases hashed them as any column of bytes, and equal data must stay equal."""
    monkeypatch.setattr("slicewise.db.parquet_chunks._PACKED_CHUNK_BYTES", 200)
    cells = [None if at % 3 == 0 else bytes(range(at % 250)) for at in range(rows)]
    frame = pd.DataFrame({"packed.mask": np.array(cells, object), "sample": np.arange(rows)})
    packed = bulk.pack({"frame": frame}, {})
    with database.writing() as session:
        stored = bulk.copy(session, bulk.store(session, packed), {})
    with database.reading() as session:
        loaded = bulk.load_frame(session, stored, "frame")
    assert list(loaded.columns) == list(frame.columns) and loaded["packed.mask"].tolist() == cells
    assert bulk.pack({"frame": loaded}, {}).digest == packed.digest
    monkeypatch.setattr("slicewise.db.parquet_chunks.PACKED", "no such prefix")
    assert bulk.pack({"frame": frame}, {}).digest == packed.digest
