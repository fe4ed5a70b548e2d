"""The areas under the ROC and the precision-recall curve, under sample weights.

Working an area out anew for each resample of a million samples would take minutes. But where both
classes are large, one sample moves the area so little that their effects add up. A resample's area
is then the observed one plus the influence of each sample that it draws, which is one dot product.
"""

from abc import ABC, abstractmethod

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints, ratio
from slicewise.core.stats.scans import scan
from slicewise.core.stats.tally import MOST_GROUPS, SharedWeights, Tally, Weights

_LEAST_TO_ADD_UP = 1000  # samples of each class


class _Area(ABC):
    """An area under a curve, as a function of sample weights. It is NaN where it is undefined."""

    def __init__(self, positive: Bools) -> None:
        self._positive = positive
        # For one way of drawing: its groups and sample weights, the area, and each group's part.
        self._linear: tuple[Ints, Weights, Floats, Floats | None] | None = None

    def __call__(self, weights: Weights) -> Floats:
        if not isinstance(weights, SharedWeights) or weights.drawn is None:
            return self._exactly(weights)
        (of_groups, groups), own = weights.drawn, weights.sample_weights
        if of_groups.shape[1] < MOST_GROUPS:
            return self._exactly(weights)
        linear = self._linear
        if linear is None or linear[0] is not groups or linear[1] is not own:
            parts = self._influence_by_group(groups, of_groups.shape[1], own)
            linear = self._linear = groups, own, self._exactly(own), parts
        area, parts = linear[2:]
        return self._exactly(weights) if parts is None else area + (of_groups - 1) @ parts

    def _influence_by_group(self, groups: Ints, size: int, weights: Weights) -> Floats | None:
        """Return what drawing each group once more adds, or None if a class is too small."""
        each = np.ones(len(groups)) if weights is None else weights[0]
        for side in (self._positive, ~self._positive):
            totals = np.bincount(groups[side], each[side])
            if totals.sum() ** 2 <= _LEAST_TO_ADD_UP * (totals @ totals):
                return None
        return np.bincount(groups, each * self._slopes(weights), size).astype(np.float64)

    @abstractmethod
    def _exactly(self, weights: Weights) -> Floats:
        """Return the area under each row of weights."""

    @abstractmethod
    def _slopes(self, weights: Weights) -> Floats:
        """Return the area's derivative by each sample's weight, at one row of weights."""


class RocArea(_Area):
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
        super().__init__(positive)
        # Searching for scores in order is several times as fast as for each where it stands.
        distinct, code = np.unique(scores, return_inverse=True)
        levels = np.unique(scores[positive])
        # Even bins lie between the positives' scores, and odd bins on them.
        place = (levels.searchsorted(distinct) + levels.searchsorted(distinct, side="right"))[code]
        hits, others = np.flatnonzero(positive), np.flatnonzero(~positive)
        # Positives with no negative among them all beat the same negatives, so they share a bin.
        # That leaves a good model few bins to sum in each resample.
        has_negative = np.bincount(place[others], minlength=2 * len(levels) + 1) > 0
        is_apart = np.ones(len(levels) + 1, dtype=bool)
        is_apart[1:-1] = has_negative[1:-2:2] | has_negative[2:-1:2] | has_negative[3::2]
        merged = is_apart.cumsum() - 1
        self._place = place = 2 * merged[place // 2] + place % 2
        self._positives = Tally(sample=hits, bins=place[hits] // 2, size=int(merged[-1]))
        self._negatives = Tally(sample=others, bins=place[others], size=2 * int(merged[-1]) + 1)

    def _exactly(self, weights: Weights) -> Floats:
        positives, negatives = self._positives.by_bin(weights), self._negatives.by_bin(weights)
        lower, tied = negatives[:-1:2], negatives[1::2]
        beaten = scan(np.add, lower + tied) - tied / 2
        pairs = positives.sum(axis=0) * negatives.sum(axis=0)
        return ratio((positives * beaten).sum(axis=0), pairs)

    def _slopes(self, weights: Weights) -> Floats:
        negatives = self._negatives(weights)[0]
        positives = np.zeros_like(negatives)
        positives[1::2] = self._positives(weights)[0]
        # The share of the other class that a sample in each bin is rightly ordered against.
        beats = (negatives.cumsum() - negatives / 2) / negatives.sum()
        is_beaten_by = 1 - (positives.cumsum() - positives / 2) / positives.sum()
        area = positives @ beats / positives.sum()
        of_positives = (beats - area) / positives.sum()
        of_negatives = (is_beaten_by - area) / negatives.sum()
        slopes = np.where(self._positive, of_positives[self._place], of_negatives[self._place])
        return np.asarray(slopes)


class AveragePrecisionOfScores(_Area):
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
        super().__init__(positive)
        levels = np.unique(-scores[positive])
        # A sample counts from the highest of the positives' scores that it reaches.
        distinct, code = np.unique(-scores, return_inverse=True)  # in order, the search is quick
        place, hits = levels.searchsorted(distinct)[code], np.flatnonzero(positive)
        self._place = place
        reaching = np.flatnonzero(place < len(levels))
        self._positives = Tally(sample=hits, bins=place[hits], size=len(levels))
        self._kept = Tally(sample=reaching, bins=place[reaching], size=len(levels))

    def _exactly(self, weights: Weights) -> Floats:
        positives, kept = self._positives.by_bin(weights), scan(np.add, self._kept.by_bin(weights))
        precision = np.nan_to_num(ratio(scan(np.add, positives.copy()), kept))
        return ratio((positives * precision).sum(axis=0), positives.sum(axis=0))

    def _slopes(self, weights: Weights) -> Floats:
        positives, kept = self._positives(weights)[0], self._kept(weights)[0].cumsum()
        precision, gain = (
            np.nan_to_num(ratio(top, kept)) for top in (positives.cumsum(), positives)
        )
        area = positives @ precision / positives.sum()

        def from_each_level_on(values: Floats) -> Floats:
            return np.append(values[::-1].cumsum()[::-1], 0)

        # Any sample dilutes the precision of every positive under it. A positive also adds to that
        # precision, and brings its own.
        of_any = -from_each_level_on(gain * precision)
        of_positives = from_each_level_on(gain) + np.append(precision, 0) - area
        slopes = of_any[self._place] + self._positive * of_positives[self._place]
        return np.asarray(slopes / positives.sum())


def parts_of_areas(scores: Floats, positive: Bools) -> tuple[Floats, Floats]:
    """Return each sample's part in the two areas. Both are NaN for a sample with no score.

    Returns:
        The share of the other class that each sample is rightly ordered against, whose mean over
        either class is the ROC AUC. Then the precision at each sample's score, whose mean over the
        positives is the average precision.

    >>> scores, positive = np.array([0.1, 0.4, 0.4, 0.8]), np.array([0, 0, 1, 1]) > 0
    >>> ordered, precision = parts_of_areas(scores, positive)
    >>> ordered.tolist(), precision.round(2).tolist()
    ([1.0, 0.75, 0.75, 1.0], [0.5, 0.67, 0.67, 1.0])
    """
    scored = np.flatnonzero(~np.isnan(scores))
    levels, place = np.unique(-scores[scored], return_inverse=True)
    is_hit = positive[scored]
    hits, others = (np.bincount(place[side], minlength=len(levels)) for side in (is_hit, ~is_hit))
    hits_so_far, others_so_far = hits.cumsum(), others.cumsum()
    beats = 1 - ratio(others_so_far - others / 2, others.sum())
    is_beaten_by = ratio(hits_so_far - hits / 2, hits.sum())
    ordered, precision = np.full((2, len(scores)), np.nan)
    ordered[scored] = np.where(is_hit, beats[place], is_beaten_by[place])
    precision[scored] = (hits_so_far / (hits_so_far + others_so_far))[place]
    return ordered, precision
