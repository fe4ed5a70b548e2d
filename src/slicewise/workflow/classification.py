"""Plots for the evaluator of a classifier. Each function gives None if there is nothing to draw."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.plots import MOST_POINTS, ConfusionMatrix, Curve, CurvePlot, Histogram
from slicewise.core.phrases import examples
from slicewise.sdk import log
from slicewise.sdk.sweeps import Sweep, points_for_each
from slicewise.workflow.annotation import Label, ScoredLabel

__all__ = [
    "compute_confusion_matrix",
    "compute_roc_curves",
    "compute_threshold_curves",
    "create_histogram",
    "get_histogram_range",
    "get_label_confidence",
]

_BINS = 50  # from 0 to 1


def get_label_confidence(label: str, inference_labels: Sequence[ScoredLabel]) -> float:
    """Return the score that one inference gives a label, or 0 if it does not name it.

    Args:
        label: The label to look for.
        inference_labels: The inference's labels, with their scores.
    """
    for each in inference_labels:
        if each.label == label:
            return each.score
    return 0.0


def get_histogram_range(values: Sequence[float]) -> tuple[float, float, int] | None:
    """Return the start, end and number of the bins of width 0.02 that cover some values.

    The result is None if there are no values, or one is outside 0 to 1.
    """
    if not len(values) or not all(0 <= each <= 1 for each in values):
        return None
    edges = np.arange(_BINS + 1) / _BINS
    first = min(int(np.searchsorted(edges, min(values), side="right")) - 1, _BINS - 1)
    last = max(int(np.searchsorted(edges, max(values))), first + 1)
    return first / _BINS, last / _BINS, last - first


def create_histogram(
    values: Sequence[float],
    range: tuple[float, float, int],
    title: str = "",
    x_label: str = "",
    y_label: str = "",
) -> Histogram:
    """Count some values in bins of equal width, and return them as a plot.

    Args:
        values: The values to count.
        range: The start, the end and the number of the bins, as `get_histogram_range` gives them.
        title: The plot's title.
        x_label: The title of the x axis.
        y_label: The title of the y axis.
    """
    counts, edges = np.histogram(values, range[2], range[:2])
    return Histogram(title, x_label, y_label, edges.tolist(), counts.tolist())


def compute_confusion_matrix(
    ground_truths: Sequence[str],
    inferences: Sequence[str],
    title: str = "Confusion matrix",
    labels: Sequence[str] | None = None,
) -> ConfusionMatrix | None:
    """Count each pair of a true and a predicted label. It needs from 2 to 141 labels.

    Args:
        ground_truths: Each sample's true label.
        inferences: Each sample's predicted label.
        title: The plot's title.
        labels: The labels to show, in order. By default all, sorted.
    """
    _check_lengths(ground_truths, inferences)
    names = list(sorted({*ground_truths, *inferences}) if labels is None else labels)
    if len(names) > math.isqrt(MOST_POINTS):
        log.warn(f"A confusion matrix of {len(names):,} labels is too large, and is left out.")
        return None
    if len(names) < 2 or not len(ground_truths):
        return None
    counts = Counter(zip(ground_truths, inferences, strict=True))
    return ConfusionMatrix(title, names, [[counts[true, said] for said in names] for true in names])


def compute_roc_curves(
    ground_truths: Sequence[Label | None],
    inferences: Sequence[Sequence[ScoredLabel]],
    labels: Sequence[str] | None = None,
    title: str | None = None,
) -> CurvePlot | None:
    """Plot each label against the rest. One that lacks positives or negatives gets no curve.

    Args:
        ground_truths: Each sample's true label, or None if it has none of them.
        inferences: Each sample's scores.
        labels: The labels to draw. By default all the true ones.
        title: The plot's title.
    """
    _check_lengths(ground_truths, inferences)
    names = sorted({each.label for each in ground_truths if each}) if labels is None else labels
    by_label = [{each.label: each.score for each in own} for own in inferences]
    curves = []
    for name in names:
        right, wrong = _split(ground_truths, [own.get(name, 0.0) for own in by_label], name)
        if right and wrong:
            sweep = Sweep.of(right, wrong).thinned(points_for_each(len(names)))
            false_rates = (sweep.false_alarms / len(wrong)).tolist()
            curves.append(Curve([0.0, *false_rates[::-1]], [0.0, *sweep.recall[::-1]], name))
    if not curves:
        return None
    usual = "ROC curve" if len(names) == 1 else "ROC curve of each class against the rest"
    return CurvePlot(title or usual, "False positive rate", "True positive rate", curves)


def compute_threshold_curves(
    ground_truths: Sequence[Label | None],
    inferences: Sequence[ScoredLabel],
    thresholds: Sequence[float] | None = None,
) -> list[Curve] | None:
    """Return three curves against the threshold: precision, recall and F1.

    Args:
        ground_truths: Each sample's true label, or None if it has none.
        inferences: Each sample's score for the positive label.
        thresholds: The thresholds. By default every hundredth from 0 to 1.

    Raises:
        SlicewiseError: If the scores are for several labels.
    """
    _check_lengths(ground_truths, inferences)
    names = sorted({each.label for each in inferences})
    if not names:
        return None
    if len(names) > 1:
        raise SlicewiseError(f"Give the scores of one label, and not of {examples(names)}.")
    steps = np.arange(101) / 100 if thresholds is None else np.unique(thresholds)
    right, wrong = _split(ground_truths, [each.score for each in inferences], names[0])
    sweep = Sweep.of(right, wrong, thresholds=steps)
    rates = {"Precision": sweep.precision, "Recall": sweep.recall, "F1": sweep.f1}
    return [Curve(steps.tolist(), values.tolist(), name) for name, values in rates.items()]


def _split(
    truths: Sequence[Label | None], scores: Sequence[float], label: str
) -> tuple[list[float], list[float]]:
    """Return the scores of the samples that truly have a label, and those of the others."""
    right: list[float] = []
    wrong: list[float] = []
    for truth, score in zip(truths, scores, strict=True):
        (right if truth and truth.label == label else wrong).append(score)
    return right, wrong


def _check_lengths(truths: Sequence[object], inferences: Sequence[object]) -> None:
    if len(truths) != len(inferences):
        raise SlicewiseError(
            f"There are {len(truths):,} ground truths and {len(inferences):,} inferences. Give one "
            "of each for every sample."
        )
