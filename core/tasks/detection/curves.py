"""Precision against recall, interpolated as COCO's AP reads it."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, ratio
from slicewise.core.tasks.detection.protocol import RECALL_POINTS, recall_slack


def precision_curves(
    label: Ints, hit: Bools, objects: Floats, classes: list[str], weights: Floats | None
) -> pd.DataFrame:
    """Return `precision` at each of COCO's `recall` points, for each `class` with an object.

    Args:
        label: Each detection's class. Detections are sorted by class, then from best to worst.
        hit: Whether each detection matches an object.
        objects: The number of true objects of each class, or their total weight.
        classes: The classes' names.
        weights: The weight of each detection's image, if the images have weights.
    """
    present = np.flatnonzero(objects)
    bounds = np.searchsorted(label, np.arange(len(classes) + 1))
    slack, weights = recall_slack(weights), np.ones(len(hit)) if weights is None else weights
    rows = {code: slice(bounds[code], bounds[code + 1]) for code in present}
    curves = [_curve(hit[own], weights[own], objects[code], slack) for code, own in rows.items()]
    return pd.DataFrame(
        {
            "class": np.repeat(np.array(classes, dtype=object)[present], len(RECALL_POINTS)),
            "recall": np.tile(RECALL_POINTS, len(present)),
            "precision": np.ravel(curves),
        }
    )


def _curve(hit: Bools, weights: Floats, objects: float, slack: float) -> Floats:
    hits = np.cumsum(hit * weights)
    best_ahead = np.maximum.accumulate(np.nan_to_num(ratio(hits, weights.cumsum()))[::-1])[::-1]
    return np.append(best_ahead, 0)[np.searchsorted(hits / objects + slack, RECALL_POINTS)]
