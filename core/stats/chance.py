"""Tests of whether a model does better than chance.

Chance is what the same answers would score if they were shuffled among the samples.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.stats.design_effects import t_cdf
from slicewise.core.stats.roc import RocArea

_LEAST_SAMPLES = 30
_CLEAR_SKILL = 0.3
_ALPHA_FOR_CLEAR_SKILL = 0.01
_ALPHA_FOR_SMALL_SKILL = 1e-4
_TESTABLE = 1e-6  # the p-value that a flawless model must reach for the test to mean anything


@dataclass(frozen=True, slots=True)
class Skill:
    """How far a model scores above chance.

    Attributes:
        size: 0 for a model at chance, and 1 for a flawless one.
        p_value: The one-sided p-value against chance.
    """

    size: float
    p_value: float

    @property
    def is_chance(self) -> bool:
        """Whether the model is not shown to beat chance. A small skill needs stronger evidence."""
        alpha = _ALPHA_FOR_CLEAR_SKILL if self.size >= _CLEAR_SKILL else _ALPHA_FOR_SMALL_SKILL
        return self.p_value >= alpha


def skill_of_labels(truth: Ints, predicted: Ints) -> Skill | None:
    """Test predicted classes against chance, with a binomial test of the correct ones.

    Samples of the commonest true class are left out, since they would swamp the rest.

    Args:
        truth: Each sample's true class, numbered from 0.
        predicted: Each sample's predicted class, numbered the same way.

    Returns:
        The skill, or None if there are too few samples to tell.

    >>> truth = np.arange(300) % 3
    >>> skill_of_labels(truth, truth).is_chance, skill_of_labels(truth, np.sort(truth)).is_chance
    (False, True)
    """
    from scipy.special import bdtrc

    if len(truth) < _LEAST_SAMPLES:
        return None
    predicted_shares = np.bincount(predicted, minlength=truth.max() + 1) / len(truth)
    rarer = np.flatnonzero(truth != np.bincount(truth).argmax())
    true_shares = np.bincount(truth) / len(truth)
    if not len(rarer) or true_shares[truth[rarer]].mean() ** len(rarer) > _TESTABLE:
        return None
    hits = int((truth[rarer] == predicted[rarer]).sum())
    by_chance = predicted_shares[truth[rarer]].mean()
    p_value = float(bdtrc(hits - 1, len(rarer), by_chance)) if hits else 1.0
    return Skill((hits / len(rarer) - by_chance) / max(1 - by_chance, 1e-9), p_value)


def skill_of_scores(scores: Floats, positive: Bools) -> Skill | None:
    """Test the area under the ROC curve against 0.5, with the Mann-Whitney test.

    Args:
        scores: Each sample's score, where higher means more likely positive.
        positive: Whether each sample is truly positive.

    Returns:
        The skill, or None if there are too few positives or negatives to tell.
    """
    positives, negatives = int(positive.sum()), int((~positive).sum())
    if not positives or not negatives:
        return None
    error = sqrt((positives + negatives + 1) / (12 * positives * negatives))
    if t_cdf(-0.5 / error, None) > _TESTABLE:
        return None
    excess = float(RocArea(scores, positive)(None)[0]) - 0.5
    return Skill(2 * excess, t_cdf(-excess / error, None))


def skill_of_numbers(truth: Floats, answers: Floats) -> Skill | None:
    """Test Spearman's correlation between the true numbers and a model's answers against 0.

    Returns:
        The skill, or None if there are too few samples, or if either side is constant.
    """
    if len(truth) < _LEAST_SAMPLES or not np.ptp(truth) or not np.ptp(answers):
        return None
    correlation = float(pd.Series(truth).rank().corr(pd.Series(answers).rank()))
    return Skill(correlation, t_cdf(-correlation * sqrt(len(truth) - 1), None))


def skill_of_overlaps(own: Floats, shuffled: Floats) -> Skill | None:
    """Test whether answers overlap their own ground truth more than another sample's.

    Args:
        own: Each answer's overlap with its own ground truth, from 0 to 1.
        shuffled: Each answer's overlap with the ground truth of another sample.

    Returns:
        The skill, or None if there are too few samples, or if chance alone scores over 0.9.
    """
    if len(own) < _LEAST_SAMPLES or shuffled.mean() > 0.9:
        return None
    gains = own - shuffled
    error = max(float(gains.std(ddof=1)) / sqrt(len(gains)), 1e-12)
    return Skill(gains.mean() / (1 - shuffled.mean()), t_cdf(-gains.mean() / error, None))


def other_samples(count: int) -> Ints:
    """Return a random permutation of `count` positions, which is the same on every call."""
    return np.random.default_rng(0).permutation(count)
