"""Slicewise beside the fastest peer for each task, and beside itself on ten times the work.

    python benchmarks/peers.py [RACE ...] [--only peers|growth|files] [--keep FOLDER]

Each measurement is a fresh process, and the two sides take turns. A time is the median of the
rounds, and a memory their highest peak. The figures of the two sides must agree within 1e-9. Every
race is run, and the exit code is then 1 if any failed, disagreed or missed its target.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from math import isclose
from pathlib import Path
from statistics import median

from races import SUBJECTS, Figures, Race, WholeProcess, races_of

HERE = Path(__file__).absolute().parent
TIMES_OVER, MOST_GROWTH = 10, 12
Row = tuple[bool, str]  # whether the target is met, and the words


@dataclass(frozen=True)
class Measured:
    figures: Figures
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} of CPU), {self.megabytes:,.0f} MB"


class Failed(Exception):
    """A process ended with an error, which is the argument."""


def run(arguments: list[str], folder: Path) -> tuple[str, tuple[float, float], float]:
    """Run Python in a folder. Return its output, its seconds and CPU seconds, and its peak MB."""
    # A child starts with its parent's peak memory, so this process does no heavy work itself.
    paths = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
    own = {"SLICEWISE_WORKSPACE": str(folder / "workspace"), "PYTHONDONTWRITEBYTECODE": ""}
    environment = os.environ | own | {"PYTHONPATH": paths}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, env=environment, stdout=output, stderr=errors
        )
        _, status, used = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            raise Failed(f"exit code {child.returncode}. {errors.read()[-600:].strip()}")
        megabytes = used.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
        return output.read(), (seconds, used.ru_utime + used.ru_stime), megabytes


def workload(race: Race, scratch: Path, times: int) -> Path:
    """Return the folder of a race's files, and write them unless they are there."""
    folder = scratch / f"{race.files}-{times}"
    if not folder.exists():
        unfinished = folder.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        run(["-m", "workloads", race.files, ".", str(times)], unfinished)
        unfinished.rename(folder)
    return folder


def measure(subject: str, name: str, side: str, folder: Path) -> Measured:
    race, arguments = races_of(subject)[name], ["-m", "races", subject, name, side]
    if side == "ours" and isinstance(race, WholeProcess):
        arguments = ["-m", "slicewise", *race.command.split(), "--json"]
    output, seconds, megabytes = run(arguments, folder)
    printed = json.JSONDecoder().raw_decode(output.rpartition("\n---\n")[2].lstrip())[0]
    figures = {"change": printed["change"]["value"]} if "change" in printed else printed["metrics"]
    wall, cpu = printed.get("seconds", seconds)
    return Measured(figures, wall, cpu, megabytes)


def typical(rounds: list[Measured]) -> Measured:
    wall, cpu = median(m.seconds for m in rounds), median(m.cpu_seconds for m in rounds)
    return Measured(rounds[0].figures, wall, cpu, max(m.megabytes for m in rounds))


def difference(ours: Figures, theirs: Figures) -> str | None:
    """Describe the first of the peer's figures that Slicewise lacks or has otherwise, if any."""
    if not any(theirs.values()):
        return "the peer gave no figure but 0"
    for key, expected in theirs.items():
        own = ours.get(key)
        if own is None or expected is None or not isclose(own, expected, rel_tol=0, abs_tol=1e-9):
            return f"{key} is {own}, and the peer's is {expected}"
    return None


def against_peer(race: Race, ours: Measured, theirs: Measured) -> Row:
    if why := difference(ours.figures, theirs.figures):
        return False, f"the answers differ: {why}"
    slower, larger = ours.seconds / theirs.seconds, ours.megabytes / theirs.megabytes
    speed = f"{slower:.2f} times its time (target {race.most_time:g})"
    if race.most_time < 1:
        speed = f"{1 / slower:.1f} times as fast (target {1 / race.most_time:g})"
    memory = f"{larger:.2f} times its memory"
    if race.most_memory:
        memory += f" (target {race.most_memory:g})"
    is_met = slower <= race.most_time and larger <= (race.most_memory or larger)
    return is_met, f"{ours}; {race.peer} {theirs}; {speed}, {memory}"


def against_itself(small: Measured, large: Measured) -> Row:
    slower, larger = large.seconds / small.seconds, large.megabytes / small.megabytes
    return max(slower, larger) <= MOST_GROWTH, (
        f"ten times over, {large} against {small}; {slower:.1f} times the time and {larger:.1f} "
        f"times the memory (target {MOST_GROWTH})"
    )


def rows_of(subject: str, name: str, scratch: Path, options: argparse.Namespace) -> Iterator[Row]:
    """Run one race, and yield its row beside the peer and then that of its growth."""
    race = races_of(subject)[name]
    folder = workload(race, scratch, 1)
    if options.only == "files":
        workload(race, scratch, TIMES_OVER)
        return
    peer_rounds = 0 if options.only == "growth" else race.peer_rounds or int(name in options.names)
    if options.only == "peers" and not peer_rounds:
        return
    ours, theirs = [], []
    for turn in range(options.rounds or race.rounds):
        ours.append(measure(subject, name, "ours", folder))
        if turn < peer_rounds:
            theirs.append(measure(subject, name, "theirs", folder))
    if theirs:
        yield against_peer(race, typical(ours), typical(theirs))
    if options.only != "peers":
        large = measure(subject, name, "ours", workload(race, scratch, TIMES_OVER))
        yield against_itself(typical(ours), large)


def main() -> None:
    subjects = {name: subject for subject in SUBJECTS for name in races_of(subject)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="RACE", help=f"Of: {', '.join(subjects)}.")
    parser.add_argument("--only", choices=["peers", "growth", "files"], help="files: just write.")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Keep the workloads here.")
    parser.add_argument("--rounds", type=int, help="By default 3, and 7 for the shortest races.")
    options = parser.parse_args()
    for unknown in set(options.names) - set(subjects):
        parser.error(f"there is no race {unknown}; choose from {', '.join(subjects)}")
    misses = 0
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).absolute()
        for name in options.names or subjects:
            race = races_of(subjects[name])[name]
            kind = "whole process" if isinstance(race, WholeProcess) else "in process"
            print(f"{name}: {race.title}, {kind}", flush=True)
            try:
                for is_met, words in rows_of(subjects[name], name, scratch, options):
                    print("  met " if is_met else "  MISS", words, flush=True)
                    misses += not is_met
            except Failed as error:
                print("  FAILED with", error, flush=True)
                misses += 1
    sys.exit(misses > 0)


if __name__ == "__main__":
    main()
