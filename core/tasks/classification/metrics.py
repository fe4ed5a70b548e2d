"""A classifier's metrics."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints, defined_mean, ratio
from slicewise.core.stats.roc import AveragePrecisionOfScores, RocArea
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.tasks.capabilities import ClassCounts
from slicewise.core.tasks.metrics import HasColumns, Metric, Weighted, metric

CLASSES_AHEAD = "classes_ahead"  # the column of how many classes outscore the true one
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

    def weights_of(self, samples: Ints) -> Floats | None:
        """Return the weights of some samples, or None if there are no weights."""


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


def _positives(card: Classified) -> list[Bools]:
    return [] if card.positive is None else [card.truth == card.positive]


def _negatives(card: Classified) -> list[Bools]:
    return [~each for each in _positives(card)]


def _both_classes(card: Classified) -> list[Bools]:
    return [*_positives(card), *_negatives(card)]


def _are_of_one_class(card: Classified, samples: Ints) -> bool:
    return any(not kind[samples].any() for kind in _both_classes(card))


def _are_all_negative(card: Classified, samples: Ints) -> bool:
    return any(not kind[samples].any() for kind in _positives(card))


def _called_positive(card: Classified) -> list[Bools]:
    return [] if card.positive is None else [card.predicted == card.positive]


def _flagged_or_positive(card: Classified, samples: Ints) -> Ints:
    if card.positive is None:
        return np.arange(len(samples))
    truth, predicted = card.truth[samples], card.predicted[samples]
    return np.flatnonzero((truth == card.positive) | (predicted == card.positive))


def _highest_scored(card: Classified, samples: Ints) -> Ints:
    """Return the places of the highest scores, up to twice the weight of all the positives."""
    weights = card.weights_of(samples)
    if weights is None or card.positive is None or not card.is_scored(samples):
        return np.arange(len(samples))
    order = np.argsort(-card.rank(card.positive)[samples], kind="stable")
    enough = 2 * weights[card.truth[samples] == card.positive].sum()
    return order[: np.searchsorted(weights[order].cumsum(), enough) + 1]


@metric("Accuracy", is_pass_rate=True)
def accuracy(samples: Samples) -> Floats:
    """Samples whose top label is right."""
    counts = samples.fold(class_counts)
    return ratio(counts.right.sum(axis=1), counts.true.sum(axis=1))


@metric("Macro F1")
def macro_f1(samples: Samples) -> Floats:
    """F1 averaged over classes, so rare ones count equally."""
    return defined_mean(samples.fold(class_counts).f1)


@metric("Balanced accuracy", rests_on=_both_classes, counts_decisions=True)
def balanced_accuracy(samples: Samples) -> Floats:
    """Recall averaged over classes, so rare ones count equally."""
    return defined_mean(samples.fold(class_counts).recall)


@metric(
    "MCC",
    kind="number",
    undefined_when="all samples are of one class",
    rests_on=_both_classes,
    counts_decisions=True,
    hinges_on=_flagged_or_positive,
    is_blind_on=_are_of_one_class,
)
def mcc(samples: Samples) -> Floats:
    """Matthews correlation of the labels with the truth: 0 is chance, and 1 is perfect."""
    counts = samples.fold(class_counts)
    total = counts.true.sum(axis=1, keepdims=True)
    true, predicted, right = (ratio(each, total) for each in counts)
    covariance = right.sum(axis=1) - (true * predicted).sum(axis=1)
    of_truth, of_labels = ((each * (1 - each)).sum(axis=1) for each in (true, predicted))
    correlation = ratio(covariance, np.sqrt(np.maximum(of_truth * of_labels, 0)))
    # One answer to everything is chance, as in scikit-learn.
    correlation = np.where((predicted > 0).sum(axis=1) > 1, correlation, 0)
    return np.where((true > 0).sum(axis=1) > 1, correlation, np.nan)


def _top_k_accuracy(k: int) -> Metric:
    def formula(samples: Samples) -> Floats:
        ahead = samples[CLASSES_AHEAD]
        return (
            samples.undefined()
            if np.isnan(ahead).any()
            else samples.mean(np.where(ahead < k, 1.0, 0.0))
        )

    return Metric(
        f"top_{k}_accuracy",
        f"Top-{k} accuracy",
        f"Samples whose true class has one of the {k} highest scores",
        undefined_when="it needs a score for every class",
        formula=formula,
        counts_decisions=True,
    )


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
    rests_on=_both_classes,
    is_blind_on=_are_of_one_class,
    ranks_scores=True,
)
def roc_auc(samples: Samples) -> Floats:
    """How well scores rank a class above the others."""
    areas = samples.fold(_roc_areas)
    return defined_mean(np.stack(areas, axis=1)) if areas else samples.undefined()


@metric(
    "Precision",
    undefined_when="nothing is predicted positive",
    rests_on=_called_positive,
    counts_decisions=True,
    hinges_on=_flagged_or_positive,
    is_blind_on=_are_of_one_class,
)
def precision(samples: Samples) -> Floats:
    """Predicted positives that are positive."""
    return _of_positives(samples).precision


@metric("Recall", undefined_when=_NO_POSITIVE, rests_on=_positives, counts_decisions=True)
def recall(samples: Samples) -> Floats:
    """Positives that are found."""
    return _of_positives(samples).recall


@metric(
    "F1",
    undefined_when="nothing is positive, or predicted to be",
    rests_on=_positives,
    counts_decisions=True,
    hinges_on=_flagged_or_positive,
    is_blind_on=_are_all_negative,
)
def f1(samples: Samples) -> Floats:
    """The harmonic mean of precision and recall."""
    return _of_positives(samples).f1


@metric(
    "False-positive rate",
    better="lower",
    undefined_when="no sample is negative",
    rests_on=_negatives,
    counts_decisions=True,
)
def fpr(samples: Samples) -> Floats:
    """Negatives that are called positive."""
    positives = _of_positives(samples)
    negatives = samples.fold(class_counts).true[:, 1 - (samples.card.positive or 0)]
    return ratio(positives.predicted - positives.right, negatives)


@metric(
    "False-negative rate",
    better="lower",
    undefined_when=_NO_POSITIVE,
    rests_on=_positives,
    counts_decisions=True,
)
def fnr(samples: Samples) -> Floats:
    """Positives that are missed."""
    positives = _of_positives(samples)
    return ratio(positives.true - positives.right, positives.true)


@metric(
    "Average precision",
    undefined_when="it needs scores, and a sample that is positive",
    rests_on=_positives,
    hinges_on=_highest_scored,
    is_blind_on=_are_of_one_class,
    ranks_scores=True,
)
def average_precision(samples: Samples) -> Floats:
    """Precision averaged over all recalls, so rare positives count."""
    found = samples.fold(_average_precision)
    return samples.undefined() if found is None else found


METRICS = (accuracy, macro_f1, balanced_accuracy, mcc, log_loss, brier, roc_auc)
TOP_K_METRICS = {k: _top_k_accuracy(k) for k in (2, 3, 5)}  # for scores of more than k classes
BINARY_METRICS = (precision, recall, f1, fpr, fnr, average_precision)
CLASS_RECALL = Metric("recall", "Recall", "A class's samples that are found", is_pass_rate=True)


def _of_positives(samples: Samples) -> ClassCounts:
    """Return the counts of the positive class alone."""
    return ClassCounts(*(each[:, samples.card.positive] for each in samples.fold(class_counts)))


def _mean_loss(samples: Samples, column: str) -> Floats:
    """Return the mean of a loss, which is undefined if any sample lacks a value."""
    if (total := samples.fold(_summed_losses).get(column)) is None:
        return samples.undefined()
    return ratio(total, samples.fold(class_counts).true.sum(axis=1))


def _summed_losses(card: Classified, samples: Ints) -> Callable[[Weights], dict[str, Floats]]:
    """Return the fold of each loss's sum. A tally sums resamples by group, which is far quicker."""
    every, tallies = np.arange(len(samples)), {}
    for column in filter(card.has_column, ("log_loss", "brier")):
        if not np.isnan(values := card.column(column)[samples]).any():
            tallies[column] = Tally(sample=every, bins=0 * every, size=1, values=values)
    return lambda weights: {column: tally(weights)[:, 0] for column, tally in tallies.items()}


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
