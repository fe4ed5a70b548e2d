"""Files to the 12 COCO metrics, for 500,000 boxes beside hotcoco, or masks beside pycocotools.

    python benchmarks/detection_speed.py [--masks] [--rounds N]

Each measurement is a fresh process, timed from after its imports, and the two tools take turns.
The exit code is 1 if their answers differ or a target is missed.
"""

import argparse
import contextlib
import io
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

TOLERANCE = 1e-9
# For boxes and for masks: the peer, the most of its time, and the most megabytes.
TARGETS = {False: ("hotcoco", 2.0, 500), True: ("pycocotools", 0.2, 4000)}

Evaluate = Callable[[str, str], list[float]]


def slicewise_evaluator() -> Evaluate:
    from slicewise import Workspace
    from slicewise.core.tasks import all_tasks

    all_tasks()  # they are imported on first use

    def evaluate(truth: str, results: str) -> list[float]:
        workspace = Workspace()
        check = workspace.check(truth=truth, inferences={"model": results})
        return [value or 0.0 for value in workspace.evaluate_files(check).values.values()][:12]

    return evaluate


def hotcoco_evaluator() -> Evaluate:
    import hotcoco

    def evaluate(truth: str, results: str) -> list[float]:
        coco = hotcoco.COCO(truth)
        evaluation = hotcoco.COCOeval(coco, coco.load_res(results), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation.summarize()
        return [float(value) for value in evaluation.stats]

    return evaluate


def pycocotools_evaluator() -> Evaluate:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def evaluate(truth: str, results: str) -> list[float]:
        with contextlib.redirect_stdout(io.StringIO()):
            coco = COCO(truth)
            evaluation = COCOeval(coco, coco.loadRes(results), "segm")
            evaluation.evaluate()
            evaluation.accumulate()
            evaluation.summarize()
        return [float(value) for value in evaluation.stats]

    return evaluate


TOOLS = {
    "slicewise": slicewise_evaluator,
    "hotcoco": hotcoco_evaluator,
    "pycocotools": pycocotools_evaluator,
}


def measure(tool: str, folder: Path) -> dict[str, Any]:
    evaluate = TOOLS[tool]()
    started = time.perf_counter()
    metrics = evaluate(str(folder / "gt.json"), str(folder / "model_a.json"))
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1024**2 if sys.platform == "darwin" else 1024)
    return {"metrics": metrics, "seconds": seconds, "megabytes": megabytes}


def in_own_process(script: Path, *arguments: str) -> str:
    # A child starts with its parent's peak memory, so this process does no heavy work itself.
    command = [sys.executable, str(script), *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compare(rounds: int, *, masks: bool) -> bool:
    here, (peer, most_ratio, most_megabytes) = Path(__file__), TARGETS[masks]
    results: dict[str, list[dict[str, Any]]] = {"slicewise": [], peer: []}
    with tempfile.TemporaryDirectory() as folder:
        in_own_process(here.with_name("make_coco.py"), folder)
        if masks:
            in_own_process(here.with_name("add_masks.py"), folder)
        for _ in range(rounds):
            for tool, runs in results.items():
                runs.append(json.loads(in_own_process(here, "--measure", tool, folder)))

    seconds = {tool: median(run["seconds"] for run in runs) for tool, runs in results.items()}
    peaks = {tool: max(run["megabytes"] for run in runs) for tool, runs in results.items()}
    for tool in results:
        print(f"{tool:11} {seconds[tool]:.2f} s (median of {rounds}), peak {peaks[tool]:.0f} MB")
    ours, theirs = (results[tool][0]["metrics"] for tool in results)
    gap = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
    ratio = seconds["slicewise"] / seconds[peer]
    print(f"ratio {ratio:.2f} (at most {most_ratio}); largest difference in a metric {gap:.1e}")
    return bool(gap <= TOLERANCE and ratio <= most_ratio and peaks["slicewise"] < most_megabytes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--masks", action="store_true")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(options.measure[0], Path(options.measure[1]))))
    else:
        sys.exit(0 if compare(options.rounds, masks=options.masks) else 1)
