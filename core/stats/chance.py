"""Whether a model's answers fit their own samples better than they would fit any others."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.stats.groups import t_below
from slicewise.core.stats.roc import RocArea

_LEAST_SAMPLES = 30
_CERTAIN, _LIKELY, _CLEAR_SKILL = 1e-4, 0.01, 0.3
_TESTABLE = 1e-6  # the p-value that a flawless model must reach for the test to mean anything


@dataclass(frozen=True, slots=True)
class Skill:
    """How far answers are above those of the same model with its rows shuffled."""

    size: float  # 0 for chance, and 1 for a flawless model
    p_value: float  # one-sided, against chance

    @property
    def is_chance(self) -> bool:
        """Whether skill is not shown. A small skill needs stronger evidence than a clear one."""
        return self.p_value >= (_LIKELY if self.size >= _CLEAR_SKILL else _CERTAIN)


def skill_of_labels(truth: Ints, predicted: Ints) -> Skill | None:
    """Test the hits outside the commonest class, which would drown the rest. None if too few.

    >>> truth = np.arange(300) % 3
    >>> skill_of_labels(truth, truth).is_chance, skill_of_labels(truth, np.sort(truth)).is_chance
    (False, True)
    """
    from scipy.special import bdtrc

    if len(truth) < _LEAST_SAMPLES:
        return None
    called = np.bincount(predicted, minlength=truth.max() + 1) / len(truth)
    rarer = np.flatnonzero(truth != np.bincount(truth).argmax())
    shares = np.bincount(truth) / len(truth)
    if not len(rarer) or shares[truth[rarer]].mean() ** len(rarer) > _TESTABLE:
        return None
    hits, by_chance = int((truth[rarer] == predicted[rarer]).sum()), called[truth[rarer]].mean()
    p_value = float(bdtrc(hits - 1, len(rarer), by_chance)) if hits else 1.0
    return Skill((hits / len(rarer) - by_chance) / max(1 - by_chance, 1e-9), p_value)


def skill_of_scores(scores: Floats, positive: Bools) -> Skill | None:
    """Test the area under the ROC curve, as Mann and Whitney do. None if there are too few."""
    ones, others = int(positive.sum()), int((~positive).sum())
    if not ones or not others:
        return None
    error = sqrt((ones + others + 1) / (12 * ones * others))
    if t_below(-0.5 / error, None) > _TESTABLE:
        return None
    excess = float(RocArea(scores, positive)(None)[0]) - 0.5
    return Skill(2 * excess, t_below(-excess / error, None))


def skill_of_numbers(truth: Floats, answers: Floats) -> Skill | None:
    """Test Spearman's correlation. None if there are too few, or if either side is constant."""
    if len(truth) < _LEAST_SAMPLES or not np.ptp(truth) or not np.ptp(answers):
        return None
    correlation = float(pd.Series(truth).rank().corr(pd.Series(answers).rank()))
    return Skill(correlation, t_below(-correlation * sqrt(len(truth) - 1), None))


def skill_of_overlaps(own: Floats, shuffled: Floats) -> Skill | None:
    """Test each answer's overlap with its own truth against that with another sample's truth."""
    if len(own) < _LEAST_SAMPLES or shuffled.mean() > 0.9:
        return None
    gains = own - shuffled
    error = max(float(gains.std(ddof=1)) / sqrt(len(gains)), 1e-12)
    return Skill(gains.mean() / (1 - shuffled.mean()), t_below(-gains.mean() / error, None))


def other_samples(count: int) -> Ints:
    """Return a fixed shuffle of so many positions."""
    return np.random.default_rng(0).permutation(count)
