"""A classifier's metrics."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from slicewise.core.arrays import Floats, Ints, defined_mean, ratio
from slicewise.core.stats.roc import AveragePrecisionOfScores, RocArea
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.tasks.capabilities import ClassCounts
from slicewise.core.tasks.metrics import HasColumns, Metric, Weighted, metric

_NO_PROBABILITIES = "it needs a probability for every class"
_NO_POSITIVE = "no sample is positive"


class Classified(HasColumns, Protocol):
    """What these metrics need of a scorecard.

    Attributes:
        truth: The number of each sample's true class.
        predicted: That of its predicted one.
        positive: That of the positive class, if there are just two.
    """

    classes: list[str]
    truth: Ints
    predicted: Ints
    positive: int | None

    def has_column(self, name: str) -> bool:
        """Whether `column` has these values, which depends on the scores that the model gives."""

    def is_scored(self, samples: Ints) -> bool:
        """Whether all these samples have a score for every class."""

    def rank(self, code: int) -> Floats:
        """Return a value for each sample that rises with the model's belief in a class."""


Samples = Weighted[Classified]


def class_counts(card: Classified, samples: Ints) -> Callable[[Weights], ClassCounts]:
    """Return the fold of how often each class is true, predicted, and both."""
    truth, predicted, size = card.truth[samples], card.predicted[samples], len(card.classes)
    every, right = np.arange(len(samples)), np.flatnonzero(truth == predicted)
    tallies = (
        Tally(sample=every, bins=truth, size=size),
        Tally(sample=every, bins=predicted, size=size),
        Tally(sample=right, bins=truth[right], size=size),
    )
    return lambda weights: ClassCounts(*(tally(weights) for tally in tallies))


@metric("Accuracy", is_pass_rate=True)
def accuracy(samples: Samples) -> Floats:
    """Samples whose top label is right."""
    counts = samples.fold(class_counts)
    return ratio(counts.right.sum(axis=1), counts.true.sum(axis=1))


@metric("Macro F1")
def macro_f1(samples: Samples) -> Floats:
    """F1 averaged over classes, so rare ones count equally."""
    return defined_mean(samples.fold(class_counts).f1)


@metric("Log loss", better="lower", kind="number", undefined_when=_NO_PROBABILITIES)
def log_loss(samples: Samples) -> Floats:
    """Surprise at the true label; punishes confident mistakes."""
    return _mean_loss(samples, "log_loss")


@metric("Brier score", better="lower", kind="number", undefined_when=_NO_PROBABILITIES)
def brier(samples: Samples) -> Floats:
    """Squared error of the probabilities."""
    return _mean_loss(samples, "brier")


@metric(
    "ROC AUC",
    undefined_when="it needs a score for every class, and samples of at least two classes",
)
def roc_auc(samples: Samples) -> Floats:
    """How well scores rank a class above the others."""
    areas = samples.fold(_roc_areas)
    return defined_mean(np.stack(areas, axis=1)) if areas else samples.undefined()


@metric("Precision", undefined_when="nothing is predicted positive")
def precision(samples: Samples) -> Floats:
    """Predicted positives that are positive."""
    return _of_positives(samples).precision


@metric("Recall", undefined_when=_NO_POSITIVE)
def recall(samples: Samples) -> Floats:
    """Positives that are found."""
    return _of_positives(samples).recall


@metric("False-positive rate", better="lower", undefined_when="no sample is negative")
def fpr(samples: Samples) -> Floats:
    """Negatives that are called positive."""
    positives = _of_positives(samples)
    negatives = samples.fold(class_counts).true[:, 1 - (samples.card.positive or 0)]
    return ratio(positives.predicted - positives.right, negatives)


@metric("False-negative rate", better="lower", undefined_when=_NO_POSITIVE)
def fnr(samples: Samples) -> Floats:
    """Positives that are missed."""
    positives = _of_positives(samples)
    return ratio(positives.true - positives.right, positives.true)


@metric("Average precision", undefined_when="it needs scores, and a sample that is positive")
def average_precision(samples: Samples) -> Floats:
    """Precision averaged over all recalls, so rare positives count."""
    found = samples.fold(_average_precision)
    return samples.undefined() if found is None else found


METRICS = (accuracy, macro_f1, log_loss, brier, roc_auc)
BINARY_METRICS = (precision, recall, fpr, fnr, average_precision)
CLASS_RECALL = Metric("recall", "Recall", "A class's samples that are found", is_pass_rate=True)


def _of_positives(samples: Samples) -> ClassCounts:
    """Return the counts of the positive class alone."""
    return ClassCounts(*(each[:, samples.card.positive] for each in samples.fold(class_counts)))


def _mean_loss(samples: Samples, column: str) -> Floats:
    """Return the mean of a loss, which is undefined if any sample lacks a value."""
    if not samples.card.has_column(column) or np.isnan(samples[column]).any():
        return samples.undefined()
    return samples.mean(samples[column])


def _roc_areas(card: Classified, samples: Ints) -> Callable[[Weights], list[Floats]]:
    truth, areas = card.truth[samples], []
    if card.is_scored(samples):
        codes = np.unique(truth).tolist() if card.positive is None else [card.positive]
        areas = [RocArea(card.rank(code)[samples], truth == code) for code in codes]
    return lambda weights: [area(weights) for area in areas]


def _average_precision(card: Classified, samples: Ints) -> Callable[[Weights], Floats | None]:
    if card.positive is None or not card.is_scored(samples):
        return lambda weights: None
    scores = card.rank(card.positive)[samples]
    return AveragePrecisionOfScores(scores, card.truth[samples] == card.positive)
