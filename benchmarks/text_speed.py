"""What long texts cost beyond start-up: 25 texts of 1,000 words, beside 25 of 10 words."""

import random
import resource
import statistics
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TEXTS, WORDS, ROUNDS = 25, 1000, 3


def write_models(folder: Path, words: int) -> None:
    """Write two models' tables, in which a fifth and a tenth of the words are wrong."""
    rng = random.Random(0)
    known = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(3000)]
    texts = [rng.choices(known, k=words) for _ in range(TEXTS)]
    for name, slips in (("old", 0.2), ("new", 0.1)):
        lines = ["id,reference,prediction"]
        for at, text in enumerate(texts):
            said = [rng.choice(known) if rng.random() < slips else word for word in text]
            lines.append(f"{at},{' '.join(text)},{' '.join(said)}")
        (folder / f"{name}.csv").write_text("\n".join(lines))


def seconds(words: int, *arguments: str) -> tuple[float, float]:
    """Return the median wall time and CPU time of a command, with every metric."""
    wall, cpu = [], []
    with tempfile.TemporaryDirectory() as folder:
        write_models(Path(folder), words)
        command = [sys.executable, "-m", "slicewise", *arguments, "--workspace", "workspace"]
        for _ in range(ROUNDS):
            start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            wall.append(time.perf_counter() - start)
            cpu.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return statistics.median(wall), statistics.median(cpu)


def main() -> None:
    for arguments in (("evaluate", "new.csv"), ("compare", "old.csv", "new.csv")):
        (short, short_cpu), (long, long_cpu) = (seconds(n, *arguments) for n in (10, WORDS))
        print(
            f"{arguments[0]}: {long:.2f} s, of which {long - short:.2f} s beyond start-up "
            f"({long_cpu - short_cpu:.2f} s of CPU)"
        )


if __name__ == "__main__":
    main()
