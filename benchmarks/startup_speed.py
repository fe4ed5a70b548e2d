"""Comparing the demo's two digit models as a whole process, beside a bare `import pandas`.

    python benchmarks/startup_speed.py [--repeats N]

The command is the README's. The two processes take turns, after one run of each that fills the
caches of bytecode and of the disk, and the medians are printed. The exit code is 1 on a miss.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

DIGITS = Path(__file__).parents[1] / "sample_data" / "digits"
COMPARE = (
    *("-m", "slicewise", "compare", "digits-v2.jsonl", "digits-v3.csv", "--truth", "truth.csv"),
    *("--metadata", "metadata.csv", "--group-by", "original"),
)
PEER = ("-c", "import pandas")
MOST_TIMES = 2.5


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(arguments: tuple[str, ...], workspace: str) -> tuple[float, float]:
    """Run Python with these arguments, and return the time on the clock and on the CPU."""
    environment = os.environ | {"SLICEWISE_WORKSPACE": workspace, "PYTHONDONTWRITEBYTECODE": ""}
    start, cpu = time.perf_counter(), cpu_of_children()
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=DIGITS, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start, cpu_of_children() - cpu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        turns = [[seconds(each, folder) for each in (COMPARE, PEER)] for _ in range(repeats + 1)]
    wall, cpu = np.median(turns[1:], axis=0).T
    for clock, (ours, theirs) in (("wall", wall), ("CPU", cpu)):
        print(
            f"two digit models, {clock:<4}  slicewise {ours:.2f} s  import pandas {theirs:.2f} s  "
            f"ratio {ours / theirs:.2f}"
        )
    is_met = wall[0] <= MOST_TIMES * wall[1]
    print(f"  {'met ' if is_met else 'MISS'} the target of {MOST_TIMES} times")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
