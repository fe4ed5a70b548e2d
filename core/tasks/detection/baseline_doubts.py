"""Signs that a baseline's detections were saved in a way that lowers its AP.

Such a file is valid, and lets a worse candidate pass.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats
from slicewise.core.model.data import BOX_COLUMNS
from slicewise.core.model.notes import Note, doubt
from slicewise.core.percentages import percent_text

_LEAST_SHARE_BELOW = 0.01  # of the candidate's detections
_NOTICEABLE = 0.005  # of AP: half of the usual margin
_LEAST_COPIES, _LEAST_SHARE_OF_COPIES = 10, 0.01


@dataclass(frozen=True, kw_only=True)
class ScoredDetections:
    """One model's detections on the images that are compared.

    Attributes:
        scores: The score of each detection.
        found_at: For each true object, the score of the detection that matches it, or NaN.
        ap_from: Gives the AP of the detections of at least some score.
    """

    scores: Floats
    found_at: Floats
    ap_from: Callable[[float], float]


def score_floor_doubts(baseline: ScoredDetections, candidate: ScoredDetections) -> list[Note]:
    """Return a doubt if the candidate is worse without the low scores that the baseline lacks.

    AP counts detections of every score, so a file that stops at 0.25 loses points to one that goes
    on to 0.001. Those are the defaults of Ultralytics' predict and val.
    """
    if not (len(baseline.scores) and len(candidate.scores)):
        return []
    floor = float(baseline.scores.min())
    if np.mean(candidate.scores < floor) < _LEAST_SHARE_BELOW:
        return []
    # A candidate whose scores are merely on a lower scale is cut off where it catches up with the
    # baseline. Detections alone would not tell, as false alarms can swell the baseline's number.
    own_hits, hits = (each.found_at[np.isfinite(each.found_at)] for each in (baseline, candidate))
    caught_up = max(
        _score_that_keeps(len(baseline.scores), candidate.scores),
        _score_that_keeps(len(own_hits), hits),
    )
    if caught_up == -np.inf:
        return []
    when_cut, own = candidate.ap_from(min(floor, caught_up)), baseline.ap_from(-np.inf)
    if not (own - when_cut > _NOTICEABLE and candidate.ap_from(-np.inf) - when_cut > _NOTICEABLE):
        return []
    finding = (
        f"It has no score under {floor:.2g}, while the candidate's go down to "
        f"{candidate.scores.min():.2g}, and low scores add to AP. Cut off alike, the candidate has "
        f"an AP of {percent_text(when_cut)} against the baseline's {percent_text(own)}."
    )
    remedy = "Save both models' detections down to the same score, such as 0.001."
    return [doubt("score-floor", finding, remedy)]


def _score_that_keeps(count: int, scores: Floats) -> float:
    """Return the lowest of the `count` highest scores, or minus infinity if there are too few."""
    return float(np.partition(scores, -count)[-count]) if 0 < count <= len(scores) else -np.inf


def repeated_detection_doubts(detections: pd.DataFrame) -> list[Note]:
    """Return a doubt if many detections are exact copies, as when a run appends to an earlier one.

    Args:
        detections: Sorted by class, score and image, so that copies are near each other.
    """
    score, sample = (detections[name].to_numpy() for name in ("score", "sample"))
    is_tied = np.pad((score[1:] == score[:-1]) & (sample[1:] == sample[:-1]), 1)
    suspects = detections.take(np.flatnonzero(is_tied[1:] | is_tied[:-1]))
    copies = int(suspects.duplicated(["sample", "label", "score", *BOX_COLUMNS]).sum())
    if copies < max(_LEAST_COPIES, _LEAST_SHARE_OF_COPIES * len(detections)):
        return []
    finding = (
        f"It repeats {copies:,} of its {len(detections):,} detections exactly, and the copies "
        "count as false alarms."
    )
    remedy = "If the model was run twice into one place, run it again into an empty one."
    return [doubt("repeated-detections", finding, remedy)]
