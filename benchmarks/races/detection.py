"""Boxes, masks, boundaries, keypoints and label masks, beside hotcoco and vernier."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from races import Figures, InProcess, WholeProcess, Work

_SLICE_BY = [["weather"], ["time_of_day"], ["camera"], ["scene"], ["weather", "camera"]]
_SLICE_BY += [["time_of_day", "camera"]]  # 54 slices
_MODELS = ("model_a", "model_b")
_SIZES = ("small", "medium", "large")
_KEYS = ["AP", "AP50", "AP75", *(f"AP_{size}" for size in _SIZES)]
_KEYS += ["AR1", "AR10", "AR100", *(f"AR_{size}" for size in _SIZES)]
_KEYPOINT_KEYS = [a + b for a in ("AP", "AR") for b in ("", "50", "75", "_medium", "_large")]
_EVALUATE = "evaluate model_a.json --truth gt.json"


def _check(models: tuple[str, ...], metadata: str | None = None) -> Any:
    from slicewise import Workspace

    files = {name: f"{name}.json" for name in models}
    return Workspace().check(truth="gt.json", metadata=metadata, inferences=files)


def our_metrics() -> Work:
    from slicewise import Workspace
    from slicewise.core.tasks import all_tasks

    all_tasks()  # they are imported on first use
    return lambda: Workspace().evaluate_files(_check(_MODELS[:1])).values


def our_slices() -> Work:
    from slicewise import Workspace

    evaluation = Workspace().evaluate_files(_check(_MODELS[:1], "metadata.csv"))
    return lambda: _numbered(
        evaluation.metrics_by_slice(_SLICE_BY, metrics=_KEYS)[_KEYS].values.flat
    )


def our_resamples() -> Work:
    from slicewise import Workspace

    comparison = Workspace().compare_files(_check(_MODELS))
    return lambda: {"change": comparison.change.value}


def _numbered(values: Any) -> Figures:
    return {str(at): value for at, value in enumerate(values)}


def _hotcoco(models: tuple[str, ...], kind: str = "bbox") -> list[Any]:
    import hotcoco

    truth = hotcoco.COCO("gt.json")
    results = [truth.load_res(f"{name}.json") for name in models]
    evaluations = [hotcoco.COCOeval(truth, each, kind) for each in results]
    for each in evaluations:
        each.evaluate()
    return evaluations


def hotcoco_metrics(kind: str) -> Figures:
    (evaluation,) = _hotcoco(_MODELS[:1], kind)
    evaluation.accumulate()
    evaluation.summarize()
    keys = _KEYPOINT_KEYS if kind == "keypoints" else _KEYS
    return dict(zip(keys, evaluation.stats, strict=True))


def hotcoco_imported() -> Work:
    import hotcoco  # noqa: F401
    import numpy  # noqa: F401

    return partial(hotcoco_metrics, "bbox")


def hotcoco_slices() -> Work:
    import pandas as pd

    (evaluation,), table = _hotcoco(_MODELS[:1]), pd.read_csv("metadata.csv")
    slices = {
        str((columns, values)): part["image_id"].tolist()
        for columns in _SLICE_BY
        for values, part in table.groupby(columns)
    }
    keys = ["AP", "AP50", "AP75", "APs", "APm", "APl", "AR1", "AR10", "AR100", "ARs", "ARm", "ARl"]

    def work() -> Figures:
        found = evaluation.slice_by(slices)
        return _numbered(found[name][key] for name in slices for key in keys)

    return work


def _hotcoco_change(evaluations: list[Any], resamples: int) -> Figures:
    import hotcoco

    old, new = evaluations
    return {"change": hotcoco.compare(old, new, n_bootstrap=resamples)["deltas"]["AP"]}


def vernier_boundary() -> Figures:
    from vernier.instance import Boundary, Evaluator

    truth, results = (Path(name).read_bytes() for name in ("gt.json", "model_a.json"))
    summary = Evaluator(iou=Boundary()).evaluate(truth, results, num_threads=os.cpu_count())
    return dict(zip(_KEYS, summary.stats, strict=True))


def vernier_semantic() -> Figures:
    from vernier.semantic import Evaluator

    paths = (dict(enumerate(sorted(Path(name).iterdir()))) for name in ("truth", "model"))
    summary = Evaluator().evaluate_from_pngs(
        *paths, n_classes=19, ignore_label=255, num_threads=os.cpu_count()
    )
    return {"miou": summary.miou, "pixel_accuracy": summary.pixel_accuracy}


RACES = {
    "masks": WholeProcess(
        title="500,000 masks, files to metrics",
        files="masks",
        command=_EVALUATE,
        peer="hotcoco",
        theirs=partial(hotcoco_metrics, "segm"),
        most_memory=1,
    ),
    "boundary": WholeProcess(
        title="Their boundaries",
        files="masks",
        command=f"{_EVALUATE} --task boundary",
        peer="vernier",
        theirs=vernier_boundary,
        peer_rounds=1,
    ),
    "boxes": WholeProcess(
        title="500,000 boxes, files to metrics",
        files="boxes",
        command=_EVALUATE,
        peer="hotcoco",
        theirs=partial(hotcoco_metrics, "bbox"),
        most_time=1.5,
        rounds=7,
        peer_rounds=7,
    ),
    "boxes-in-process": InProcess(
        title="500,000 boxes, files to metrics",
        files="boxes",
        ours=our_metrics,
        peer="hotcoco",
        theirs=hotcoco_imported,
        rounds=7,
        peer_rounds=7,
    ),
    "detectors": WholeProcess(
        title="Two detectors, 200 resamples, with safeguards and discovery",
        files="boxes",
        command="compare model_a.json model_b.json --truth gt.json --metadata metadata.csv "
        "--resamples 200",
        peer="hotcoco, without those",
        theirs=lambda: _hotcoco_change(_hotcoco(_MODELS), 200),
        most_time=1 / 10,
        peer_rounds=1,
    ),
    "box-slices": InProcess(
        title="12 metrics of boxes on 54 slices",
        files="boxes",
        ours=our_slices,
        peer="hotcoco",
        theirs=hotcoco_slices,
        most_time=1 / 2,
    ),
    "resamples": InProcess(
        title="1,000 paired resamples of AP",
        files="boxes",
        ours=our_resamples,
        peer="hotcoco",
        theirs=lambda: partial(_hotcoco_change, _hotcoco(_MODELS), 1000),
        most_time=1 / 25,
        peer_rounds=0,
    ),
    "keypoints": WholeProcess(
        title="100,000 poses, files to metrics",
        files="keypoints",
        command=_EVALUATE,
        peer="hotcoco",
        theirs=partial(hotcoco_metrics, "keypoints"),
    ),
    "semantic": WholeProcess(
        title="100 label masks of 2048 by 1024",
        files="semantic",
        command="evaluate model --truth truth",
        peer="vernier",
        theirs=vernier_semantic,
    ),
}
