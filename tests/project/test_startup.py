"""A command's start-up time is its imports, so each loads only the libraries that it needs."""

import subprocess
import sys
from pathlib import Path

DIGITS = Path(__file__).parents[2] / "sample_data" / "digits"
SLOW_AND_NOT_NEEDED = {
    *("alembic", "sqlalchemy", "sqlmodel", "filelock"),  # for storing
    *("altair", "jinja2", "starlette", "streamlit", "vl_convert"),  # for the app and the report
    *("dask", "fsspec", "requests"),  # for other machines
    *("pycocotools", "rapidfuzz", "sacrebleu"),  # for other tasks
    *("python_calamine", "yaml"),  # for other formats
    *("scipy.ndimage", "scipy.optimize", "scipy.spatial", "scipy.stats"),
}


def test_comparing_two_classifiers_loads_no_library_that_it_does_not_use():
    arguments = "compare digits-v2.jsonl digits-v3.csv --truth truth.csv --metadata metadata.csv"
    command = [sys.executable, "-X", "importtime", "-m", "slicewise", *arguments.split()]
    done = subprocess.run(
        [*command, "--group-by", "original"], cwd=DIGITS, capture_output=True, text=True, check=True
    )
    loaded = [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]
    packages = {".".join(name.split(".")[:depth]) for name in loaded for depth in (1, 2)}

    assert "FAIL. On condition = faded" in done.stdout
    assert {"pandas", "scipy.special"} <= packages
    assert not packages & SLOW_AND_NOT_NEEDED
