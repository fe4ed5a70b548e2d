"""Importing a classifier's ten class probabilities into a workspace, beside pandas' bare parse.

    python benchmarks/import_speed.py [--rows N ...] [--formats csv jsonl pairs parquet]

Each measurement is a fresh process, timed from after its imports. Slicewise reads, checks and
stores the file; pandas only reads it. "pairs" is JSON Lines with a list of label and score pairs.
The exit code is 1 if their accuracies differ, or if a million rows of pairs miss their target.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

CLASSES = [f"class{number}" for number in range(10)]
# pandas takes about 3 GB for a million JSON rows, so ten million exhaust most machines.
PAIRS_SECONDS, PAIRS_MEGABYTES = 6, 1024
MOST_JSON_ROWS = 2_000_000
READERS: dict[str, Any] = {
    "csv": pd.read_csv,
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "pairs": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
}


def write(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=rows)
    scores = np.exp(rng.normal(size=(rows, 10)) + 3 * np.eye(10)[truth])
    scores = (scores / scores.sum(axis=1, keepdims=True)).round(6)
    table = pd.DataFrame(scores, columns=CLASSES).add_prefix("prob_")
    table.insert(0, "label", pd.Series(pd.Categorical.from_codes(truth, pd.Index(CLASSES))))
    table.insert(0, "id", "s" + pd.RangeIndex(rows).astype("str"))
    if path.suffix == ".csv":
        table.to_csv(path, index=False)
    elif path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    elif path.suffix == ".pairs":
        with path.open("w") as file:
            for name, label, row in zip(table["id"], table["label"], scores, strict=True):
                pairs = list(zip(CLASSES, row.tolist(), strict=True))
                print(json.dumps({"id": name, "label": label, "predictions": pairs}), file=file)
    else:
        table.to_parquet(path)


def measure(tool: str, path: Path) -> dict[str, Any]:
    from slicewise import Workspace

    workspace = Workspace(path.with_suffix(f"{path.suffix}.workspace"))
    if tool == "slicewise":
        workspace.models.all()
    start = time.perf_counter()
    if tool == "slicewise":
        check = workspace.check(inferences={"model": path})
        workspace.datasets.store(check)
    else:
        table = READERS[path.suffix[1:]](path)
    seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    if tool == "slicewise":
        accuracy = workspace.evaluate_files(check).pass_rate
    else:
        scores = table.filter(like="prob_").to_numpy()
        if "predictions" in table:
            scores = np.array([[score for _, score in pairs] for pairs in table["predictions"]])
        top = scores.argmax(axis=1)
        accuracy = float((np.array(CLASSES)[top] == table["label"].to_numpy()).mean())
    return {"seconds": seconds, "megabytes": megabytes, "accuracy": accuracy}


def in_a_process(*arguments: object) -> Any:
    # A child starts with its parent's peak memory, so the parent does no heavy work itself.
    command = [sys.executable, __file__, "--step", *map(str, arguments)]
    return json.loads(subprocess.check_output(command))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--formats", nargs="+", choices=list(READERS), default=list(READERS))
    parser.add_argument("--step", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        step, path, rows = options.step
        if step == "write":
            write(Path(path), int(rows))
        print(json.dumps(step == "write" or measure(step, Path(path))))
        return 0
    if max(options.rows) > MOST_JSON_ROWS and {"jsonl", "pairs"} & set(options.formats):
        parser.error(f"over {MOST_JSON_ROWS:,} rows, choose --formats csv parquet")
    succeeded = True
    for rows in options.rows:
        for kind in options.formats:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"model.{kind}")
                _, ours, theirs = (
                    in_a_process(s, path, rows) for s in ("write", "slicewise", "pandas")
                )
            succeeded &= ours["accuracy"] == theirs["accuracy"]
            print(
                f"{rows:>10,} rows, {kind:<7}  slicewise {ours['seconds']:5.1f} s "
                f"{ours['megabytes']:5.0f} MB  pandas {theirs['seconds']:5.1f} s "
                f"{theirs['megabytes']:5.0f} MB  ratio {ours['seconds'] / theirs['seconds']:.1f}",
                flush=True,
            )
            if (rows, kind) == (1_000_000, "pairs"):
                is_met = ours["seconds"] <= PAIRS_SECONDS and ours["megabytes"] <= PAIRS_MEGABYTES
                target = f"{PAIRS_SECONDS} s and {PAIRS_MEGABYTES} MB"
                print(f"  {'met ' if is_met else 'MISS'} the target of {target}")
                succeeded &= is_met
    return int(not succeeded)


if __name__ == "__main__":
    sys.exit(main())
