"""Signs that a baseline's detections were saved in a way that lowers its AP.

Such a file is valid, and lets a worse candidate pass.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats
from slicewise.core.model.data import BOX_COLUMNS
from slicewise.core.model.notes import Note, doubt
from slicewise.core.percentages import percent_text

_LEAST_SHARE_BELOW = 0.01  # of the candidate's detections
_NOTICEABLE = 0.005  # of AP: half of the usual margin
_LEAST_COPIES, _LEAST_SHARE_OF_COPIES = 10, 0.01

ApFrom = Callable[[float], float]  # a model's AP, from its detections of at least some score


def score_floor_doubts(
    baseline_scores: Floats, candidate_scores: Floats, baseline_ap: ApFrom, candidate_ap: ApFrom
) -> list[Note]:
    """Return a doubt if the candidate is worse without the low scores that the baseline lacks.

    AP counts detections of every score, so a file that stops at 0.25 loses points to one that goes
    on to 0.001. Those are the defaults of Ultralytics' predict and val.
    """
    if not 0 < len(baseline_scores) < len(candidate_scores):
        return []
    floor = float(baseline_scores.min())
    if np.mean(candidate_scores < floor) < _LEAST_SHARE_BELOW:
        return []
    # A candidate whose scores are merely on a lower scale keeps as many as the baseline has.
    cut = min(floor, float(np.sort(candidate_scores)[-len(baseline_scores)]))
    when_cut = candidate_ap(cut)
    whole, own = candidate_ap(-np.inf), baseline_ap(-np.inf)
    if not (whole - when_cut > _NOTICEABLE and own - when_cut > _NOTICEABLE):
        return []
    finding = (
        f"It has no score under {floor:.2g}, while the candidate's go down to "
        f"{candidate_scores.min():.2g}, and low scores add to AP. Cut off alike, the candidate has "
        f"an AP of {percent_text(when_cut)} against the baseline's {percent_text(own)}."
    )
    remedy = "Save both models' detections down to the same score, such as 0.001."
    return [doubt("score-floor", finding, remedy)]


def repeated_detection_doubts(detections: pd.DataFrame) -> list[Note]:
    """Return a doubt if many detections are exact copies, as when a run appends to an earlier one.

    Args:
        detections: Sorted by class, score and image, so that copies are near each other.
    """
    score, sample = (detections[name].to_numpy() for name in ("score", "sample"))
    tied = np.flatnonzero((score[1:] == score[:-1]) & (sample[1:] == sample[:-1]))
    suspects = detections.iloc[np.union1d(tied, tied + 1)]
    copies = int(suspects.duplicated(["sample", "label", "score", *BOX_COLUMNS]).sum())
    if copies < max(_LEAST_COPIES, _LEAST_SHARE_OF_COPIES * len(detections)):
        return []
    finding = (
        f"It repeats {copies:,} of its {len(detections):,} detections exactly, and the copies "
        "count as false alarms."
    )
    remedy = "If the model was run twice into one place, run it again into an empty one."
    return [doubt("repeated-detections", finding, remedy)]
