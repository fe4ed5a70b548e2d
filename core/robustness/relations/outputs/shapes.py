"""Outputs that are detections: boxes, masks or keypoints.

An answer is a list of dicts with `label`, `score` and `bbox`, and where the task has them,
`segmentation` as run lengths or `keypoints` as rows of x, y and confidence.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.run_lengths import measure_runs
from slicewise.core.model.shapes import PERSON_SIGMAS, Rle, Shape, mask_as_image, rle_of
from slicewise.core.phrases import quoted
from slicewise.core.robustness.relations.geometry import Geometry
from slicewise.core.robustness.relations.outputs import pairing
from slicewise.core.robustness.relations.outputs.base import (
    Answer,
    Case,
    Compared,
    Outputs,
    Swaps,
    finite,
    plain,
)
from slicewise.core.robustness.relations.relation import Step

_PERSON_SWAPS = [(left, left + 1) for left in range(1, len(PERSON_SIGMAS), 2)]


class Shapes(Outputs):
    """The output of a detector: a list of detections for each image.

    Args:
        shape: "masks" or "keypoints" if each detection has those, or None for boxes alone.
    """

    form = (
        "a list of dicts with `label`, `score` and `bbox` as [x, y, width, height], and with "
        "`mask` or `keypoints` if the task has them"
    )
    tolerance_meaning = "how much of a full overlap may be lost"
    usual_tolerance, most_tolerance = 0.5, 0.99
    usual_threshold = 0.5
    is_drawn = True

    def __init__(self, shape: Shape | None) -> None:
        self.shape = shape

    def _answer(self, given: Any) -> Answer:
        if not isinstance(given, list | tuple):
            raise TypeError
        return [self._detection(asdict(e) if is_dataclass(e) else e) for e in given]  # type: ignore[arg-type]

    def _detection(self, given: Mapping[str, Any]) -> dict[str, Any]:
        def first(*names: str) -> Any:
            return next((given[name] for name in names if name in given), None)

        label, score = first("label", "category_id", "class"), first("score", "confidence")
        found = {
            "label": "object" if label is None else plain(label),
            "score": 1.0 if score is None else finite(score),
        }
        if not isinstance(found["label"], str | int | float):
            raise TypeError
        around = None
        if self.shape == "masks":
            found["segmentation"], around = _mask(first("mask", "segmentation"))
        elif self.shape == "keypoints":
            found["keypoints"], around = _keypoints(first("keypoints", "points"))
        return found | {"bbox": _box(given, around)}

    def moved(self, answer: Answer, geometry: Geometry, step: Step, swaps: Swaps) -> Answer:
        return [_moved(each, geometry, step, swaps) for each in answer]

    def compare(self, cases: Sequence[Case], positive: str | None) -> Compared:
        return pairing.compare(cases, [1 - self.tolerance_of(case.step) for case in cases])

    def results(self, compared: Compared, threshold: float | None) -> pd.DataFrame:
        return pairing.results(compared, self.usual_threshold if threshold is None else threshold)


def _box(given: Mapping[str, Any], around: list[float] | None) -> list[float]:
    """Read a detection's box as x, y, width and height, or use the box `around` its shape.

    A plain list under `box` is not read, since its four numbers could mean several things.
    """
    if "bbox" in given:
        x, y, width, height = map(finite, plain(given["bbox"]))
    elif "top_left" in given or isinstance(given.get("box"), Mapping):
        if "top_left" in given:
            corners = [*given["top_left"], *given["bottom_right"]]
        else:
            corners = [given["box"][name] for name in ("xmin", "ymin", "xmax", "ymax")]
        x, y, right, bottom = map(finite, corners)
        width, height = right - x, bottom - y
    elif around is None:
        raise KeyError
    else:
        x, y, width, height = around
    if width < 0 or height < 0:
        raise ValueError
    return [x, y, width, height]


def _mask(given: Any) -> tuple[Rle, list[float]]:
    """Read a mask from run lengths or an array, and return it with its bounding box."""
    from pycocotools import mask as coco

    if isinstance(given, Mapping):
        counts, size = given["counts"], [int(side) for side in given["size"]]
        rle = {"counts": counts.decode() if isinstance(counts, bytes) else counts, "size": size}
        if not isinstance(rle["counts"], str) or measure_runs([rle["counts"]])[0] != np.prod(size):
            raise ValueError
    else:
        pixels = np.asarray(given)
        pixels = pixels[0] if pixels.ndim == 3 and len(pixels) == 1 else pixels
        if pixels.ndim != 2:
            raise ValueError
        rle = rle_of(pixels > (0.5 if pixels.dtype.kind == "f" else 0))
    return rle, coco.toBbox(rle).tolist()


def _keypoints(given: Any) -> tuple[list[list[float]], list[float]]:
    """Read keypoints as rows of x, y and confidence, and return them with their bounding box."""
    points = np.array(plain(given), dtype=float)
    points = points.reshape(-1, 3) if points.ndim == 1 else points
    if points.shape[1:] == (2,):
        points = np.column_stack([points, np.ones(len(points))])
    if points.shape[1:] != (3,) or not len(points):
        raise ValueError
    points[~np.isfinite(points).all(axis=1)] = 0
    seen = points[points[:, 2] > 0, :2] if (points[:, 2] > 0).any() else points[:, :2]
    return points.tolist(), [*seen.min(axis=0).tolist(), *np.ptp(seen, axis=0).tolist()]


def _moved(found: dict[str, Any], geometry: Geometry, step: Step, swaps: Swaps) -> dict[str, Any]:
    """Return a detection with its box, mask and keypoints moved as the image was."""
    moved = found | {"bbox": geometry.box(found["bbox"])}
    if "segmentation" in found:
        mask = mask_as_image(found["segmentation"]).resize(geometry.size, Image.Resampling.NEAREST)
        moved["segmentation"] = rle_of(np.asarray(geometry.pixels(mask, is_mask=True)) > 0)
    if "keypoints" in found:
        points = np.array(found["keypoints"])
        seen = points[:, 2] > 0
        points[seen, :2] = geometry.points(points[seen, :2])
        if geometry.mirrors:
            for left, right in _swaps(found, step, swaps):
                points[[left, right]] = points[[right, left]]
        moved["keypoints"] = points.tolist()
    return moved


def _swaps(found: dict[str, Any], step: Step, swaps: Swaps) -> Sequence[Sequence[int]]:
    """Return the pairs of a detection's keypoints that change sides in a mirror."""
    count = len(found["keypoints"])
    only = next(iter(swaps.values())) if len(swaps) == 1 else None
    known = swaps.get(str(found["label"]), only)
    if known is None and count == len(PERSON_SIGMAS):
        known = _PERSON_SWAPS
    pairs = step.options.get("swap", known)
    if pairs is None or any(place >= count for pair in pairs for place in pair):
        raise SlicewiseError(
            f"It is not known which of the {count} keypoints of {quoted(found['label'])} swap "
            f"sides in a mirror. Pair them, counting from 0: {step.key}(swap=[(1, 2), (3, 4)]), "
            "or swap=[] if none does."
        )
    return list(pairs)
