"""Calibration: binning scores against outcomes, for the reliability table, ECE and MCE."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, ratio
from slicewise.core.model.settings import Binning, IntervalMethod
from slicewise.core.stats.design_effects import by_group, rate_design_effect
from slicewise.core.stats.proportions import clopper_pearson_interval, wilson_interval
from slicewise.core.stats.weighting import weighted_quantiles

_NOISE_DRAWS = 400
_LEAST_NORMAL_VARIANCE = 10  # of a count, whose mean error is then within 2% of the normal one
_MOST_NOISE_LABELS = 1_000_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Bins:
    """Scores sorted into bins, with the totals of each bin.

    Attributes:
        edges: The edges of the bins, which are one more than the bins.
        members: Each score's bin.
        counts: The number of scores in each bin.
        score_sums: The sum of the scores in each bin.
        hits: The number of correct predictions in each bin.
        weights: Each score's weight, if they have any. `score_sums` and `hits` are then weighted.
        trials: For scores that are far from independent, how many independent ones each bin is
            worth. `with_counts` sets it.
    """

    edges: Floats
    members: Ints
    counts: Ints
    score_sums: Floats
    hits: Floats
    weights: Floats | None = None
    trials: Floats | None = None

    @property
    def sizes(self) -> Floats:
        """The total weight in each bin, which without weights is its count."""
        if self.weights is None:
            return self.counts.astype(np.float64)
        return np.bincount(self.members, self.weights, len(self.counts)).astype(np.float64)

    @property
    def ece(self) -> float:
        """The expected calibration error: the gap of accuracy and score, averaged by bin size."""
        return float(np.abs(self.hits - self.score_sums).sum() / self.sizes.sum())

    @property
    def mce(self) -> float:
        """The maximum calibration error: the largest gap of accuracy and score in any bin."""
        return float(np.nanmax(np.abs(ratio(self.hits - self.score_sums, self.sizes))))


def bin_scores(
    scores: Floats, correct: Bools, *, bins: int, binning: Binning, weights: Floats | None = None
) -> Bins:
    """Sort scores into bins of the form `[lo, hi)`, with the last bin closed.

    A tied score that fills a whole quantile gets a bin of its own. In one bin with other scores,
    its error could cancel theirs: a 0 and a 1 that are wrong equally often would look perfect.

    Args:
        scores: At least one score, from 0 to 1.
        correct: Whether each score's prediction is right.
        bins: The number of bins to aim for. Tied scores can change it under quantile binning.
        binning: "quantile" for bins of equal counts, or "equal-width".
        weights: Each score's weight, above 0. Quantile bins then hold equal weights.

    >>> same = bin_scores(np.full(4, 0.75), np.arange(4) > 0, bins=15, binning="quantile")
    >>> same.counts.tolist(), same.ece
    ([4], 0.0)
    """
    # Division gives the double nearest to 0.3, where linspace gives 0.30000000000000004.
    edges = np.arange(bins + 1) / bins
    if binning == "quantile":
        edges = _quantile_edges(scores, edges, weights)
    return bin_between(edges, scores, correct, weights)


def _quantile_edges(scores: Floats, shares: Floats, weights: Floats | None) -> Floats:
    edges, repeats = np.unique(weighted_quantiles(scores, shares, weights), return_counts=True)
    # A tied score's bin ends just above it, unless nothing else lies before the next edge.
    ends = [
        np.nextafter(edges[at], np.inf)
        for at in np.flatnonzero(repeats[:-1] > 1)
        if ((scores > edges[at]) & (scores < edges[at + 1])).any()
        or (at + 2 == len(edges) and repeats[-1] == 1)
    ]
    edges = np.unique(np.concatenate([edges, ends]))
    return np.append(edges, edges[-1]) if repeats[-1] > 1 else edges


def bin_between(
    edges: Floats, scores: Floats, correct: Bools, weights: Floats | None = None
) -> Bins:
    """Sort scores into the bins between given edges, as `bin_scores` does with its own."""
    size = len(edges) - 1
    members = np.minimum(np.searchsorted(edges, scores, side="right") - 1, size - 1)
    weighted = (scores, correct) if weights is None else (scores * weights, correct * weights)
    score_sums, hits = (np.bincount(members, each, size).astype(np.float64) for each in weighted)
    return Bins(
        edges=edges,
        members=members,
        counts=np.bincount(members, minlength=size),
        score_sums=score_sums,
        hits=hits,
        weights=weights,
    )


def with_counts(bins: Bins, counts: Ints, correct: Bools, groups: Ints) -> Bins:
    """Return weighted bins whose rows each stand for many predictions, such as an image's pixels.

    Those are right or wrong together, so a bin is worth far fewer trials than it counts. Its design
    effect over the groups says how many.

    Args:
        bins: The rows, binned with weights that include `counts`.
        counts: The number of predictions in each row.
        correct: Whether each row's predictions are right.
        groups: The independent group that each row belongs to.
    """
    assert bins.weights is not None
    totals = np.bincount(bins.members, counts, len(bins.counts))
    trials = np.ones(len(totals))
    for at in np.flatnonzero(totals):
        rows = np.flatnonzero(bins.members == at)
        weights = bins.weights[rows] * totals[at] / bins.weights[rows].sum()
        units, hits = (by_group(each, groups[rows]) for each in (weights, weights * correct[rows]))
        if np.count_nonzero(units) > 1:
            trials[at] = totals[at] / rate_design_effect(hits[units > 0], units[units > 0])
    return replace(bins, counts=totals.astype(np.int64), trials=trials)


def reliability_table(bins: Bins, interval: IntervalMethod) -> pd.DataFrame:
    """Return a row for each bin, with its range, count, mean score, accuracy, gap and interval.

    An empty bin keeps its range, and has NaN for what is measured. With weights, a last column
    has each bin's total `weight`, and the interval is that of Kish's effective size.

    Args:
        bins: The binned scores.
        interval: The method of the 95% interval on each bin's accuracy.
    """
    method = wilson_interval if interval == "wilson" else clopper_pearson_interval
    hits, trials = bins.hits, bins.sizes
    mean_score, accuracy = ratio(bins.score_sums, trials), ratio(hits, trials)
    if bins.weights is not None:
        squares = np.bincount(bins.members, bins.weights**2, len(trials))
        trials = np.nan_to_num(ratio(trials**2, squares)) if bins.trials is None else bins.trials
        hits = np.nan_to_num(accuracy) * trials
    only_counts = bins.trials is not None and np.array_equal(bins.sizes, bins.counts)
    low, high = method(hits, np.maximum(trials, 1))
    return pd.DataFrame(
        {
            "bin_id": np.arange(len(bins.counts)),
            "score_lo": bins.edges[:-1],
            "score_hi": bins.edges[1:],
            "mean_score": mean_score,
            "accuracy": accuracy,
            "count": bins.counts,
            "gap": accuracy - mean_score,
            "ci_lo": np.where(bins.counts > 0, low, np.nan),
            "ci_hi": np.where(bins.counts > 0, high, np.nan),
        }
        | ({} if bins.weights is None or only_counts else {"weight": bins.sizes})
    )


def noise_floor(scores: Floats, bins: Bins, *, seed: int, among: int = 0) -> float:
    """Return the mean ECE that a perfectly calibrated model would show with these scores.

    It is the mean size of each bin's error when labels are drawn with the scores as their
    probabilities. Where every bin has many uncertain labels, or `trials`, that error is normal.
    Otherwise it is simulated.

    Args:
        scores: The scores.
        bins: The same scores, binned.
        seed: The seed of the random draws.
        among: If several floors will be averaged, the number of scores in all of them. Fewer draws
            are then made, to bound their total cost.
    """
    if bins.trials is not None:
        mean = np.clip(np.nan_to_num(ratio(bins.score_sums, bins.sizes)), 0, 1)
        errors = np.sqrt(2 / np.pi * mean * (1 - mean) / bins.trials)
        return float(np.average(errors, weights=bins.sizes))
    size, weights = len(bins.counts), 1.0 if bins.weights is None else bins.weights
    variances = np.bincount(bins.members, scores * (1 - scores) * weights**2, size)
    if (variances >= _LEAST_NORMAL_VARIANCE * np.max(weights) ** 2)[variances > 0].all():
        return float(np.sqrt(2 / np.pi * variances).sum() / bins.sizes.sum())
    rng = np.random.default_rng(seed)
    draws = int(np.clip(_MOST_NOISE_LABELS // max(among, len(scores)), 4, _NOISE_DRAWS))
    labels = (rng.random(len(scores)) < scores for _ in range(draws))
    hits = np.array([np.bincount(bins.members, each * weights, size) for each in labels])
    gaps = np.abs(hits - bins.score_sums)
    return float(gaps.sum() / draws / bins.sizes.sum())
