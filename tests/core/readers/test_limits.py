"""Past a limit, a real process refuses under a memory cap of 1 GB."""

import gzip
import io
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from making import check, evaluate, refusal, zipped
from slicewise import InputError
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.size_checks import measure_json

resource = pytest.importorskip("resource")
TOO_MANY = limits.MOST_ROWS + 300_000


def sparse(path):
    with path.open("wb") as file:
        file.truncate(limits.MOST_BYTES + 1)


def gzip_bomb(path):
    path.write_bytes(gzip.compress(b" " * 2**24) * 130)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.txt", "0 .5 .5 .1 .1\n")
        archive.getinfo("a.txt").file_size = limits.MOST_BYTES + 1


def far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active.cell(1_000_000, 9_000).value = "label", "x"
    book.save(path)


def long_parquet(path):
    pq.write_table(pa.table({"label": np.zeros(TOO_MANY, dtype=np.int8)}), path)


def repeating_parquet(path):
    """One value of 1.5 MB, which is stored once and stands in 2,000 rows."""
    cells = pa.DictionaryArray.from_arrays(np.zeros(2000, dtype=np.int32), ["x" * 1_500_000])
    pq.write_table(
        pa.table({"label": cells}), path, store_schema=False, dictionary_pagesize_limit=2**22
    )


PAST = {
    "bytes": (sparse, "more than 2 GB"),
    "gzip": (gzip_bomb, "unpacked: It holds more than 2 GB"),
    "zip": (zip_bomb, "unpacked: It holds more than 2 GB"),
    "CSV rows": (lambda: b"truth,pred\n" + b"1,1\n" * TOO_MANY, "more than 20,000,000 rows"),
    "gzip rows": (lambda: gzip.compress(b"1,1\n" * TOO_MANY, 1), "more than 20,000,000 rows"),
    "JSON lines": (lambda: b'{"y":1}\n' * TOO_MANY, "more than 20,000,000 rows"),
    "JSON rows": (lambda: b'{"rows":[' + b'{"y":1},' * TOO_MANY + b"{}]}", "20,000,000 rows"),
    "Parquet rows": (long_parquet, "more than 20,000,000 rows"),
    "Parquet dictionary": (repeating_parquet, "unpacked: It holds more than 2 GB"),
    "columns": (lambda: (b"x," * 3_000_000 + b"\n") * 2, "more than 10,000 columns"),
    "sheet": (far_cell, "more than 20,000,000 cells"),
    "nesting": (lambda: b"[" * 5_000_000, "more than 50 levels"),
}


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(("make", "words"), PAST.values(), ids=PAST)
def test_past_a_limit_is_refused_in_little_memory(make, words, tmp_path):
    path = tmp_path / "file"
    path.write_bytes(make()) if make.__name__ == "<lambda>" else make(path)
    done = subprocess.run(
        [sys.executable, "-m", "slicewise", "evaluate", path],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    path.unlink()
    assert done.returncode == 2 and words in done.stderr, done.stderr


@pytest.mark.long
def test_up_to_a_limit_is_read():
    def nested(levels):
        deep = "[" * (levels - 2) + "]" * (levels - 2)
        return f'[{{"truth": "a", "pred": "a", "note": "[[\\"[", "deep": {deep}}}]'

    assert evaluate(nested(50)).samples == 1 and "50 levels" in refusal(nested(52))
    columns = ["truth", "pred", *map("c{}".format, range(limits.MOST_COLUMNS - 2))]
    assert check(",".join(columns) + "\n" + ",".join("1" * len(columns))).error is None


@pytest.mark.parametrize("size", [1, 3, 7, 50])
def test_json_is_measured_alike_wherever_it_is_cut(size, monkeypatch):
    monkeypatch.setattr(limits, "MOST_ROWS", 100)
    monkeypatch.setattr(limits, "MOST_NESTING", 3)

    def measure(document):
        data = json.dumps(document).encode()
        measure_json("file", (data[at : at + size] for at in range(0, len(data), size)))

    record = {"text": '[[[[,,,\\"{{{{\\', "list": [1] * 60}
    measure([record] * 100)
    with pytest.raises(InputError, match="100 rows"):
        measure([record] * 105)
    with pytest.raises(InputError, match="3 levels"):
        measure([[record]])


def test_an_archive_writes_nothing(workspace, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    names = ["../up.txt", f"{tmp_path}/absolute.txt", "in.txt"]
    labels = zipped(dict.fromkeys(names, "0 .5 .5 .1 .1"))
    assert workspace.datasets.store(check(truth=labels)).dataset.samples == 3
    assert list(tmp_path.rglob("*.txt")) == []


def test_a_zip_that_understates_a_size_is_not_unpacked_in_full():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", "truth,pred\n" + "a,a\n" * 1_000_000)
        archive.getinfo("a.csv").file_size = 100
    assert "It cannot be read" in refusal(buffer.getvalue())


def test_the_docs_state_every_limit():
    text = (Path(__file__).parents[3] / "docs/formats.md").read_text().partition("## Limits")[2]
    stated = re.findall(r"^\|.*\| ([\d,]+)", text, re.MULTILINE)
    actual = [value for name, value in vars(limits).items() if name.startswith("MOST_")]
    assert {int(n.replace(",", "")) for n in stated} == {*actual, 2} - {2 * 1024**3}
