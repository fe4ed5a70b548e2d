"""Instance segmentation: detection in which masks overlap, not boxes."""

from typing import ClassVar

import numpy as np
import pandas as pd

from slicewise.core.arrays import Ints, run_starts
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.data import Dataset
from slicewise.core.model.shapes import MASK_COLUMNS, rles_of
from slicewise.core.tasks.detection import Detection
from slicewise.core.tasks.detection.answering import Detecting
from slicewise.core.tasks.detection.boxes import Overlaps


class Segmentation(Detection):
    """Instance segmentation: detections match true objects by the IoU of their masks."""

    name = "segmentation"
    also_judged_as: ClassVar[tuple[str, ...]] = ("boundary", "detection")
    precedence = 6
    shape = "masks"
    answering = Detecting("masks")
    measure = "mask IoU"

    def overlaps(
        self,
        dataset: Dataset,
        detections: pd.DataFrame,
        objects: pd.DataFrame,
        keys: tuple[Ints, Ints],
        least: float,
    ) -> Overlaps:
        from pycocotools import mask as coco

        _check_sizes(detections, objects, keys)
        detection_keys, truth_keys = keys
        found = _in_key_order(detection_keys, truth_keys)
        true = _in_key_order(truth_keys, detection_keys)
        ours = rles_of(detections[list(MASK_COLUMNS)].iloc[found])
        theirs = rles_of(objects[list(MASK_COLUMNS)].iloc[true])
        crowd = objects["crowd"].to_numpy(np.uint8)[true]
        parts = [(found[:0], true[:0], np.zeros(0))]
        for rows, columns in zip(
            runs_of_keys(detection_keys[found]), runs_of_keys(truth_keys[true]), strict=True
        ):
            iou = coco.iou(ours[rows], theirs[columns], crowd[columns])
            row, column = np.nonzero(iou >= least)
            parts.append((found[rows][row], true[columns][column], iou[row, column]))
        detection, truth, iou = (np.concatenate(column) for column in zip(*parts, strict=True))
        return Overlaps(detection=detection, truth=truth, iou=iou)


def _check_sizes(detections: pd.DataFrame, objects: pd.DataFrame, keys: tuple[Ints, Ints]) -> None:
    """Raise an error if masks that would be compared differ in size.

    They would simply not overlap. Correcting the ground truth can bring that about.
    """
    sides = [
        rows[list(MASK_COLUMNS[1:])].assign(key=key)
        for rows, key in zip((detections, objects), keys, strict=True)
    ]
    if pd.concat(sides).drop_duplicates()["key"].duplicated().any():
        raise SlicewiseError(
            "The masks of one image differ in size, so they cannot be compared. Upload inferences "
            "and ground truth that were made at the same size."
        )


def _in_key_order(keys: Ints, others: Ints) -> Ints:
    """Return the rows whose key is also among `others`, sorted by key."""
    rows = np.flatnonzero(np.isin(keys, others))
    return rows[np.argsort(keys[rows], kind="stable")]


def runs_of_keys(keys: Ints) -> list[slice]:
    """Return a slice for each run of equal keys."""
    starts = run_starts(keys).tolist()
    return list(map(slice, starts, [*starts[1:], len(keys)]))


TASK = Segmentation()
