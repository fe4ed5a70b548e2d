"""How long semantic segmentation takes beside vernier and Pillow's decoding, and in what memory.

    python benchmarks/mask_speed.py [--masks N] [--repeats N]

It draws N true masks of 2048 by 1024 and as many predicted ones. Each contender is timed from the
files to its result, after its imports, on the same cores and in turn. Pillow only decodes both
folders into arrays. The command is also run as a process of its own, on a fifth of the masks and on
all, for its peak memory: on the files, with `--save`, and on the stored run. It exits with 1 if
Slicewise is slower than both vernier and 1.3 times Pillow, or if its memory grows by over a tenth.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from vernier.semantic import Evaluator

from slicewise import Workspace
from slicewise.core.parallel import on_all_cores

WIDTH, HEIGHT, CLASSES, VOID = 2048, 1024, 19, 255
SHAPES, CORNERS = 70, 24  # which give about 24,000 runs of pixels, and a PNG of about 45 kB
TIMES_PILLOW, MOST_GROWTH = 1.3, 1.1
COMMANDS = {
    "from files": "model --truth truth",
    "storing them": "model --truth truth --save",
    "the stored run": "run:1",
}
# A child's own figure would include the memory that it shared with this process at the fork.
PEAK_MEMORY = """
import atexit, re, sys
from slicewise.cli import main
status = lambda: open("/proc/self/status").read()
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status())[1], file=sys.stderr))
main()
"""


def draw(folder: Path, number: int) -> None:
    """Write a true mask of jagged shapes, and a prediction that moves them and mistakes a few."""
    rng = np.random.default_rng(number)
    truth, model = (Image.new("L", (WIDTH, HEIGHT)) for _ in range(2))
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    for radius in np.sort(rng.lognormal(4.5, 0.9, SHAPES))[::-1]:
        reach = radius * rng.uniform(0.6, 1.2, (CORNERS, 1))
        corners = reach * np.column_stack([np.cos(angles), np.sin(angles)])
        corners += rng.uniform(0, (WIDTH, HEIGHT))
        label, other = rng.integers(CLASSES, size=2).tolist()
        is_void, is_mistaken = rng.random(2) < 0.05
        ImageDraw.Draw(truth).polygon(corners.ravel().tolist(), VOID if is_void else label)
        corners += rng.normal(0, 4, corners.shape)
        ImageDraw.Draw(model).polygon(corners.ravel().tolist(), other if is_mistaken else label)
    for name, image in (("truth", truth), ("model", model)):
        image.save(folder / name / f"{number:05}.png")


def with_slicewise(folder: Path) -> float | None:
    workspace = Workspace(folder / "workspace")
    check = workspace.check(truth=folder / "truth", inferences={"model": folder / "model"})
    return workspace.evaluate_files(check).values["miou"]


def with_vernier(folder: Path) -> float | None:
    paths = (dict(enumerate(sorted((folder / name).iterdir()))) for name in ("truth", "model"))
    summary = Evaluator().evaluate_from_pngs(
        *paths, n_classes=CLASSES, ignore_label=VOID, num_threads=os.cpu_count()
    )
    return float(summary.miou)


def with_pillow(folder: Path) -> None:
    on_all_cores(lambda path: np.asarray(Image.open(path)).shape, folder.glob("*/*.png"))


def peak_megabytes(folder: Path, count: int) -> list[float]:
    """Run each of the `COMMANDS` on the `count` masks in a folder, and return its peak memory."""
    peaks = []
    for name, arguments in COMMANDS.items():
        command = [sys.executable, "-c", PEAK_MEMORY, "evaluate", *arguments.split(), "--json"]
        command += ["--workspace", f"workspace-{count}"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        peaks.append(int(done.stderr.split()[-1]) / 1024)
        print(f"slicewise evaluate on {count} masks, {name}: {peaks[-1]:.0f} MB")
    return peaks


def race(folder: Path, repeats: int) -> dict[str, float]:
    """Print each contender's best times, and return its best seconds."""
    contenders: dict[str, Callable[[Path], float | None]] = {
        "Slicewise": with_slicewise,
        "vernier": with_vernier,
        "Pillow": with_pillow,
    }
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in contenders}
    results = {}
    for _ in range(repeats):
        for name, run in contenders.items():
            wall, cpu = time.perf_counter(), time.process_time()
            results[name] = run(folder)
            times[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    assert abs((results["Slicewise"] or 0) - (results["vernier"] or 1)) < 1e-9, results
    best = {name: np.min(own, axis=0) for name, own in times.items()}
    for name, (wall, cpu) in best.items():
        ratios = np.divide((wall, cpu), best["Pillow"])
        print(f"{name}: {wall:.2f} s, {ratios[0]:.2f} x Pillow. CPU {cpu:.2f} s, {ratios[1]:.2f} x")
    return {name: float(own[0]) for name, own in best.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--masks", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    options, peaks = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        folder, drawn = Path(scratch), 0
        for name in ("truth", "model"):
            (folder / name).mkdir()
        for count in (options.masks // 5, options.masks):
            on_all_cores(lambda number: draw(folder, number), range(drawn, count))
            peaks.append(peak_megabytes(folder, count))
            drawn = count
        best = race(folder, options.repeats)
    is_fast = best["Slicewise"] <= max(best["vernier"], TIMES_PILLOW * best["Pillow"])
    is_flat = np.divide(peaks[1], peaks[0]).max() <= MOST_GROWTH
    return 0 if is_fast and is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
