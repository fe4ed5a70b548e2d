"""Recalibration of probabilities: temperature scaling, Platt scaling and isotonic regression.

Each mapping is made with `fit` and applied by calling it. It consists of a few numbers and a
`formula`, so that it can be shipped with the model.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints, sigmoid
from slicewise.core.stats.weighting import kish_scale

_LEAST_FLOOR, _MOST_FLOOR = 1e-12, 1e-3
_WIDEST_TEMPERATURE = 100.0


def floor_for(probabilities: Floats) -> float:
    """Return the value to use in place of a probability of 0, from 1e-12 to 1e-3.

    A stated 0 was most likely rounded, so it counts as half of the smallest positive probability.
    """
    above = probabilities[probabilities > 0]
    return float(np.clip(above.min(initial=1) / 2, _LEAST_FLOOR, _MOST_FLOOR))


@dataclass(frozen=True, slots=True)
class Temperature:
    """Temperature scaling of a probability for each class.

    Attributes:
        temperature: What the log probabilities are divided by. Above 1, confidence falls.
        floor: The value that smaller probabilities are raised to first.
    """

    temperature: float
    floor: float

    method: ClassVar = "temperature"
    formula: ClassVar = "softmax(log(max(p, floor)) / temperature), over the classes"

    @classmethod
    def fit(
        cls, probabilities: Floats, truth: Ints, floor: float, weights: Floats | None = None
    ) -> "Temperature":
        """Find the temperature, from 0.01 to 100, that gives the lowest log loss.

        Args:
            probabilities: A row for each sample and a column for each class.
            truth: The column of each sample's true class.
            floor: The value that smaller probabilities are raised to; see `floor_for`.
            weights: Each sample's weight, if they have any.
        """
        from scipy.optimize import minimize_scalar

        logs = np.log(np.maximum(probabilities, floor))
        logs -= logs.max(axis=1, keepdims=True)  # so that exp cannot overflow
        on_truth = np.average(logs[np.arange(len(truth)), truth], weights=weights)

        def log_loss(log_inverse: float) -> float:
            inverse = np.exp(log_inverse)
            totals = np.log(np.exp(inverse * logs).sum(axis=1))
            return float(np.average(totals, weights=weights) - inverse * on_truth)

        reach = np.log(_WIDEST_TEMPERATURE)
        best = minimize_scalar(log_loss, bounds=(-reach, reach), method="bounded")
        return cls(float(np.exp(-best.x)), floor)

    def __call__(self, probabilities: Floats) -> Floats:
        logs = np.log(np.maximum(probabilities, self.floor)) / self.temperature
        raised = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return np.asarray(raised / raised.sum(axis=-1, keepdims=True))


@dataclass(frozen=True, slots=True)
class Platt:
    """Platt scaling: a logistic regression on the logit of a score.

    Attributes:
        slope: What the logit is multiplied by.
        intercept: What is then added to it.
        floor: How far from 0 and 1 the scores are kept, so that their logits are finite.
    """

    slope: float
    intercept: float
    floor: float

    method: ClassVar = "platt"
    formula: ClassVar = "sigmoid(slope * logit(clip(p, floor, 1 - floor)) + intercept)"

    @classmethod
    def fit(
        cls, scores: Floats, correct: Bools, floor: float, weights: Floats | None = None
    ) -> "Platt":
        """Find the slope and intercept that give the lowest log loss.

        It uses Platt's (1999) smoothed targets, which keep the fit finite when the scores separate
        right from wrong perfectly.

        Args:
            scores: Each prediction's stated probability.
            correct: Whether each prediction is right.
            floor: How far from 0 and 1 the scores are kept; see `floor_for`.
            weights: Each prediction's weight, if they have any.
        """
        from scipy.optimize import minimize

        counts = np.ones(len(scores)) if weights is None else weights * kish_scale(weights)
        hits, misses = counts[correct].sum(), counts[~correct].sum()
        targets = np.where(correct, (hits + 1) / (hits + 2), 1 / (misses + 2))
        logits = _logits(scores, floor)

        def loss_and_gradient(line: Floats) -> tuple[float, Floats]:
            mapped = line[0] * logits + line[1]
            errors = sigmoid(mapped) - targets
            terms = np.logaddexp(0, mapped) - targets * mapped, errors * logits, errors
            loss, *gradient = (np.average(each, weights=weights) for each in terms)
            return float(loss), np.array(gradient)

        best = minimize(loss_and_gradient, np.array([1.0, 0.0]), jac=True, tol=1e-9)
        return cls(float(best.x[0]), float(best.x[1]), floor)

    def __call__(self, scores: Floats) -> Floats:
        return sigmoid(self.slope * _logits(scores, self.floor) + self.intercept)


@dataclass(frozen=True, slots=True)
class Isotonic:
    """A piecewise linear mapping that never decreases, from isotonic regression.

    Attributes:
        scores: The scores at the corners of the mapping, in rising order.
        probabilities: The probability that each of them maps to.
    """

    scores: list[float]
    probabilities: list[float]

    method: ClassVar = "isotonic"
    formula: ClassVar = "interp(p, scores, probabilities), level beyond the ends"

    @classmethod
    def fit(cls, scores: Floats, correct: Bools, weights: Floats | None = None) -> "Isotonic":
        """Fit the mapping to each prediction's score, whether it is right, and any weight above 0.

        >>> Isotonic.fit(np.array([0.1, 0.2, 0.3, 0.4]), np.array([0, 1, 0, 1]) > 0).probabilities
        [0.0, 0.5, 0.5, 1.0]
        """
        from scipy.optimize import isotonic_regression

        levels, place = np.unique(scores, return_inverse=True)
        counts = np.bincount(place, weights)
        hits = np.bincount(place, correct if weights is None else correct * weights)
        fitted = isotonic_regression(hits / counts, weights=counts)
        corners = np.union1d(fitted.blocks[:-1], fitted.blocks[1:] - 1)
        return cls(levels[corners].tolist(), np.clip(fitted.x[corners], 0, 1).tolist())

    def __call__(self, scores: Floats) -> Floats:
        return np.interp(scores, self.scores, self.probabilities)


def _logits(scores: Floats, floor: float) -> Floats:
    clipped = np.clip(scores, floor, 1 - floor)
    return np.log(clipped) - np.log1p(-clipped)
