"""Pairing false alarms with the true objects under them, or with another model's alarms."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints, positions_within
from slicewise.core.model.data import BOX_COLUMNS, Outcomes
from slicewise.core.tasks.detection.boxes import Overlaps, boxes_of, overlaps
from slicewise.core.tasks.detection.judging import image_and_class
from slicewise.core.tasks.detection.matching import pair_off
from slicewise.core.tasks.detection.protocol import PASS_IOU


def objects_under(outcomes: Outcomes, alarms: Ints, objects: Ints, least: float) -> Ints:
    """Pair false alarms one to one with the true objects that they overlap, of any class.

    Args:
        outcomes: The detector's outcomes.
        alarms: Rows of its detections. Earlier ones choose first.
        objects: The rows of its objects that may be chosen.
        least: The least IoU of a pair.

    Returns:
        For each alarm, a position in `objects`, or -1 for none.
    """
    tables = outcomes.tables
    pairs = tables["overlaps"]
    detection = positions_within(alarms, len(tables["detections"]))[pairs["detection"].to_numpy()]
    truth = positions_within(objects, len(tables["objects"]))[pairs["object"].to_numpy()]
    kept = (detection >= 0) & (truth >= 0)
    return pair_off(
        Overlaps(detection=detection[kept], truth=truth[kept], iou=pairs["iou"].to_numpy()[kept]),
        truth_keys=tables["objects"]["sample"].to_numpy()[objects],
        detections=len(alarms),
        least=least,
    )


def shared_with(ours: pd.DataFrame, theirs: pd.DataFrame, classes: int) -> Bools:
    """Return whether another model raises each of this model's false alarms too.

    Two false alarms are the same if they share class and image, and have a box IoU of 0.5 or more.

    Args:
        ours: This model's false alarms.
        theirs: The other model's, with the same class numbers.
        classes: The number of classes.
    """
    paired = same_as(ours, theirs, classes) >= 0
    # A box with no area overlaps nothing, not even its own copy.
    is_flat = (ours["width"] * ours["height"] == 0).to_numpy()
    if not is_flat.any():
        return np.asarray(paired)
    place = ["sample", "label", *BOX_COLUMNS]
    copied = pd.MultiIndex.from_frame(ours[place]).isin(pd.MultiIndex.from_frame(theirs[place]))
    return np.asarray(paired | (copied & is_flat))


def same_as(ours: pd.DataFrame, theirs: pd.DataFrame, classes: int) -> Ints:
    """Return the position in `theirs` of the detection that is the same as each of `ours`, or -1.

    The arguments, and what makes two the same, are those of `shared_with`.
    """
    our_keys, their_keys = (image_and_class(rows, classes) for rows in (ours, theirs))
    pairs = overlaps(
        boxes_of(ours),
        our_keys,
        boxes_of(theirs),
        their_keys,
        crowd=np.zeros(len(theirs), dtype=bool),
        least=PASS_IOU,
    )
    return pair_off(pairs, truth_keys=their_keys, detections=len(ours), least=PASS_IOU)
