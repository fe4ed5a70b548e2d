"""A classifier's metrics, and how they are folded from true and predicted labels."""

import numpy as np

from slicewise.core.arrays import Floats, Ints, defined_mean, ratio
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.tasks.base import Metric

_NO_PROBABILITIES = "it needs a probability for every class"

METRICS = (
    Metric("accuracy", "Accuracy", "Samples whose top label is right", is_pass_rate=True),
    Metric("macro_f1", "Macro F1", "F1 averaged over classes, so rare ones count equally"),
    Metric(
        "log_loss",
        "Log loss",
        "Surprise at the true label; punishes confident mistakes",
        higher_is_better=False,
        kind="number",
        undefined_when=_NO_PROBABILITIES,
    ),
    Metric(
        "brier",
        "Brier score",
        "Squared error of the probabilities",
        higher_is_better=False,
        kind="number",
        undefined_when=_NO_PROBABILITIES,
    ),
    Metric(
        "roc_auc",
        "ROC AUC",
        "How well scores rank a class above the others",
        undefined_when="it needs a score for every class, and samples of at least two classes",
    ),
)
BINARY_METRICS = (
    Metric(
        "precision",
        "Precision",
        "Predicted positives that are positive",
        undefined_when="nothing is predicted positive",
    ),
    Metric("recall", "Recall", "Positives that are found", undefined_when="no sample is positive"),
    Metric(
        "fpr",
        "False-positive rate",
        "Negatives that are called positive",
        higher_is_better=False,
        undefined_when="no sample is negative",
    ),
    Metric(
        "fnr",
        "False-negative rate",
        "Positives that are missed",
        higher_is_better=False,
        undefined_when="no sample is positive",
    ),
    Metric(
        "average_precision",
        "Average precision",
        "Precision averaged over all recalls, so rare positives count",
        undefined_when="it needs scores, and a sample that is positive",
    ),
)
CLASS_RECALL = Metric("recall", "Recall", "A class's samples that are found", is_pass_rate=True)


class LabelCounts:
    """Per class: the samples that are it, those called it, and those that are both."""

    def __init__(self, truth: Ints, predicted: Ints, classes: int) -> None:
        every = np.arange(len(truth))
        right = np.flatnonzero(truth == predicted)
        self._tallies = (
            Tally(sample=every, bins=truth, size=classes),
            Tally(sample=every, bins=predicted, size=classes),
            Tally(sample=right, bins=truth[right], size=classes),
        )

    def __call__(self, weights: Weights) -> tuple[Floats, Floats, Floats]:
        actual, called, right = (tally(weights) for tally in self._tallies)
        return actual, called, right

    def by_class(self, weights: Weights) -> dict[str, Floats]:
        actual, called, right = self(weights)
        return {"recall": ratio(right, actual), "f1": ratio(2 * right, actual + called)}

    def metrics(self, weights: Weights, positive: int | None) -> dict[str, Floats]:
        actual, called, right = self(weights)
        found = {
            "accuracy": ratio(right.sum(axis=1), actual.sum(axis=1)),
            "macro_f1": defined_mean(ratio(2 * right, actual + called)),
        }
        if positive is None:
            return found
        hits, positives, alarms = right[:, positive], actual[:, positive], called[:, positive]
        return found | {
            "precision": ratio(hits, alarms),
            "recall": ratio(hits, positives),
            "fpr": ratio(alarms - hits, actual[:, 1 - positive]),
            "fnr": ratio(positives - hits, positives),
        }


def weighted_mean(values: Floats, weights: Weights) -> Floats:
    if weights is None:
        return ratio([values.sum()], len(values))
    return ratio(weights @ values, weights.sum(axis=1))
