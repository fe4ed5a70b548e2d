"""Precision against recall, interpolated as COCO's AP reads it."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.tasks.detection.protocol import RECALL_POINTS


def precision_curves(label: Ints, hit: Bools, objects: Ints, classes: list[str]) -> pd.DataFrame:
    """Return `precision` at each of COCO's `recall` points, for each `class` with an object.

    Args:
        label: Each detection's class. Detections are sorted by class, then from best to worst.
        hit: Whether each detection matches an object.
        objects: The number of true objects of each class.
        classes: The classes' names.
    """
    present = np.flatnonzero(objects)
    bounds = np.searchsorted(label, np.arange(len(classes) + 1))
    curves = [_curve(hit[bounds[code] : bounds[code + 1]], objects[code]) for code in present]
    return pd.DataFrame(
        {
            "class": np.repeat(np.array(classes, dtype=object)[present], len(RECALL_POINTS)),
            "recall": np.tile(RECALL_POINTS, len(present)),
            "precision": np.ravel(curves),
        }
    )


def _curve(hit: Bools, objects: int) -> Floats:
    hits = np.cumsum(hit)
    best_ahead = np.maximum.accumulate((hits / np.arange(1, len(hit) + 1))[::-1])[::-1]
    return np.append(best_ahead, 0)[np.searchsorted(hits / objects, RECALL_POINTS)]
