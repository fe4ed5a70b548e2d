"""The areas under the ROC and the precision-recall curve, under sample weights."""

import numpy as np

from slicewise.core.arrays import Bools, Floats, ratio
from slicewise.core.stats.tally import Tally, Weights


class RocArea:
    """The area under the ROC curve, as a function of sample weights.

    It is the chance that a positive outscores a negative, with ties counting half. Call it with
    weights to get an area for each resample, which is NaN if either class has no weight.

    Args:
        scores: Each sample's score.
        positive: Whether each sample is truly positive.

    >>> RocArea(np.array([0.1, 0.4, 0.4, 0.8]), np.array([0, 0, 1, 1]) > 0)(None).tolist()
    [0.875]
    """

    def __init__(self, scores: Floats, positive: Bools) -> None:
        levels = np.unique(scores[positive])
        # Even bins lie between the positives' scores, and odd bins on them.
        place = np.searchsorted(levels, scores) + np.searchsorted(levels, scores, side="right")
        hits, others = np.flatnonzero(positive), np.flatnonzero(~positive)
        self._positives = Tally(sample=hits, bins=place[hits] // 2, size=len(levels))
        self._negatives = Tally(sample=others, bins=place[others], size=2 * len(levels) + 1)

    def __call__(self, weights: Weights) -> Floats:
        positives, negatives = self._positives(weights), self._negatives(weights)
        up_to = negatives.cumsum(axis=1)
        beaten = up_to[:, 1::2] - negatives[:, 1::2] / 2
        return ratio((positives * beaten).sum(axis=1), positives.sum(axis=1) * up_to[:, -1])


class AveragePrecisionOfScores:
    """Average precision, as a function of sample weights.

    It is the mean of the precision at each positive's score, without interpolation, as in
    scikit-learn. Call it with weights to get a value for each resample.

    Args:
        scores: Each sample's score.
        positive: Whether each sample is truly positive.

    >>> scores, positive = np.array([0.1, 0.4, 0.35, 0.8]), np.array([0, 0, 1, 1]) > 0
    >>> AveragePrecisionOfScores(scores, positive)(None).round(3).tolist()
    [0.833]
    """

    def __init__(self, scores: Floats, positive: Bools) -> None:
        levels = np.unique(-scores[positive])
        # A sample counts from the highest of the positives' scores that it reaches.
        place, hits = np.searchsorted(levels, -scores), np.flatnonzero(positive)
        reaching = np.flatnonzero(place < len(levels))
        self._positives = Tally(sample=hits, bins=place[hits], size=len(levels))
        self._kept = Tally(sample=reaching, bins=place[reaching], size=len(levels))

    def __call__(self, weights: Weights) -> Floats:
        positives, kept = self._positives(weights), self._kept(weights).cumsum(axis=1)
        precision = np.nan_to_num(ratio(positives.cumsum(axis=1), kept))
        return ratio((positives * precision).sum(axis=1), positives.sum(axis=1))
