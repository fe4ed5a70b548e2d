"""What it costs to wait for the disk: the same writes with and without, taking turns.

The side without is this code with `synchronous=NORMAL` and with no folder synced. An uploaded
file's bytes are synced on both sides. The workspace is made in the temporary folder, so set TMPDIR
to measure another disk.
"""

import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from slicewise import Workspace
from slicewise.db import database

SAMPLES = 100_000


@contextmanager
def not_waiting() -> Iterator[None]:
    configure = database._configure

    def configure_loosely(connection: sqlite3.Connection, *, foreign_keys: bool) -> None:
        configure(connection, foreign_keys=foreign_keys)
        connection.execute("PRAGMA synchronous=NORMAL")

    with (
        patch.object(database, "_configure", configure_loosely),
        patch("slicewise.workspace.file_store.sync", lambda _: None),
    ):
        yield


def measure(name: str, prepare: Callable[[], Callable[[], object]], rounds: int) -> None:
    times: dict[bool, list[float]] = {True: [], False: []}
    for waits in [True, False, False, True] * (rounds // 2):
        write = prepare()
        with nullcontext() if waits else not_waiting():
            start = time.perf_counter()
            write()
            times[waits].append(time.perf_counter() - start)
    waiting, loose = (1000 * statistics.median(times[waits]) for waits in (True, False))
    print(f"{name}: {waiting:.1f} ms, and {loose:.1f} ms without waiting")


def main() -> None:
    random, numbers = np.random.default_rng(0), count()
    with tempfile.TemporaryDirectory() as folder:
        workspace, file = Workspace(Path(folder, "workspace")), Path(folder, "labels.csv")

        def labels(column: str) -> Path:
            table = pd.DataFrame({"id": range(SAMPLES), column: random.integers(10, size=SAMPLES)})
            table.to_csv(file, index=False)
            return file

        def small_write() -> Callable[[], object]:
            return lambda: workspace.models.register(f"model {next(numbers)}")

        def upload_and_run() -> Callable[[], object]:
            model = f"model {next(numbers)}"
            check = workspace.check(inferences={model: labels("prediction")}, dataset="d")
            suite = workspace.suites.get("d")
            return lambda: (workspace.datasets.store(check), workspace.runs.run(model, suite))

        workspace.datasets.store(workspace.check(truth=labels("label")), "d")
        # Closing the last connection syncs on both sides, which would hide the difference.
        with closing(sqlite3.connect(workspace.path / "slicewise.db")) as reader:
            reader.execute("SELECT count(*) FROM model").fetchall()
            measure("A small write", small_write, 200)
            measure(f"Storing and running {SAMPLES:,} inferences", upload_and_run, 30)


if __name__ == "__main__":
    main()
