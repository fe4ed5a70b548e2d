"""What can be broken down: a model's own metrics, and its selection rate, error rate and ECE."""

from collections.abc import Callable, Sequence

import numpy as np

from slicewise.core.analysis.calibration.reliability import Calibration
from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.arrays import Floats, Ints, positions_within, ratio
from slicewise.core.model.settings import CalibrationSettings
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.tasks.capabilities import HasScores
from slicewise.core.tasks.metrics import Metric

SELECTION_RATE = Metric(
    "selection_rate", "Selection rate", "Samples that are called positive", directed=False
)
ERROR_RATE = Metric("error_rate", "Error rate", "The share that fails", higher_is_better=False)
CALIBRATION_ERROR = Metric(
    "ece",
    "ECE",
    "The average distance between confidence and being right",
    higher_is_better=False,
    kind="number",
    is_never_negative=True,
)
FURTHER_FIGURES = SELECTION_RATE, ERROR_RATE, CALIBRATION_ERROR


def figures_among(metrics: Sequence[Metric]) -> list[Metric]:
    """Return the metrics without the counts, which only tell a large group from a small one."""
    by_key: dict[str, Metric] = {}
    for each in metrics:
        by_key.setdefault(each.key, each)
    return [each for each in by_key.values() if each.kind != "count"]


def figures_of(models: Sequence[Judged], pass_rate: Metric) -> list[Metric]:
    """Return all that can be broken down for every one of some models."""
    cards = [each.card for each in models]
    figures = [m for m in cards[0].metrics if all(m in card.metrics for card in cards)]
    figures += [pass_rate, ERROR_RATE]
    if all(card.hits_and_trials(SELECTION_RATE.key) for card in cards):
        figures.append(SELECTION_RATE)
    if all(isinstance(card, HasScores) and card.confidences(None) for card in cards):
        figures.append(CALIBRATION_ERROR)
    return figures_among(figures)


def hits_and_trials(model: Judged, metric: Metric) -> tuple[Floats, Floats] | None:
    """Return each sample's hits and trials, if a metric is one over the other. None if not."""
    if metric.is_pass_rate:
        return model.passed, model.units
    if metric is ERROR_RATE:
        return model.units - model.passed, model.units
    if (marks := model.card.hits_and_trials(metric.key)) is None:
        return None
    return marks[0].astype(np.float64), marks[1].astype(np.float64)


def fold_of(model: Judged, samples: Ints, metric: Metric) -> Callable[[Weights], Floats]:
    """Return a function from weights of some samples to a figure that is no share of counts."""
    if not len(samples):
        return _undefined
    if metric is CALIBRATION_ERROR:
        return model.weigh(_calibration_error(model, samples), samples)
    fold = model.fold(samples, [metric.key])
    return lambda weights: fold(weights)[metric.key]


def _undefined(weights: Weights) -> Floats:
    return np.full(1 if weights is None else len(weights), np.nan)


def _calibration_error(model: Judged, samples: Ints) -> Callable[[Weights], Floats]:
    """Return the fold of the ECE, in the bins that the Calibration screen gives these samples."""
    alone = np.arange(len(model.dataset))
    calibration = Calibration.of(model, samples, CalibrationSettings(), groups=alone, seed=0)
    if calibration is None or not calibration.count:
        return _undefined
    owners, bins, residuals = calibration.residuals()
    places, size = positions_within(samples, len(alone))[owners], int(bins.max()) + 1
    off = Tally(sample=places, bins=bins, size=size, values=residuals)
    held = Tally(sample=places, bins=bins, size=size)
    return lambda weights: ratio(np.abs(off(weights)).sum(axis=1), held(weights).sum(axis=1))
