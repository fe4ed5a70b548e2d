"""What only some scorecards have: classes, scores, objects, or changed inputs.

A scorecard inherits from each capability that it has. An analysis asks with `isinstance`, and so
never needs to know a task.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, ratio, run_starts, sigmoid
from slicewise.core.model.data import Dataset
from slicewise.core.tasks.metrics import Fold, metric
from slicewise.core.tasks.scorecard import Scorecard

NEARLY = 0.05  # a result this close to the line, in probability or in IoU, is marginal


class HasConfusion(Scorecard):
    """Each answer is one of a few, so that true and predicted ones can be counted in pairs."""

    @abstractmethod
    def confusion(self, samples: Ints) -> pd.DataFrame:
        """Return `truth`, `predicted` and `count`, for each pair that occurs."""


class ClassCounts(NamedTuple):
    """How often each class is true, predicted, and both.

    Each has a row for each row of weights, and a column for each class. So do the rates.
    """

    true: Floats
    predicted: Floats
    right: Floats

    @property
    def pooled(self) -> "ClassCounts":
        """The counts summed over the classes."""
        return ClassCounts(*(each.sum(axis=1) for each in self))

    @property
    def precision(self) -> Floats:
        return ratio(self.right, self.predicted)

    @property
    def recall(self) -> Floats:
        return ratio(self.right, self.true)

    @property
    def f1(self) -> Floats:
        return ratio(2 * self.right, self.true + self.predicted)


class HasClasses(Scorecard):
    """The ground truth has named classes, each with metrics and a safeguard of its own.

    Attributes:
        classes: Their names. The true ones come first, in the same order for every model.
        unit_class: Each unit's true class. None if a unit can have several.
    """

    classes: list[str]
    unit_class: Ints | None = None

    @abstractmethod
    def class_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        """Return a fold like that of `fold`, whose results have a column for each class."""

    @abstractmethod
    def per_class(self, samples: Ints) -> pd.DataFrame:
        """Return `class`, `count` and a column for each metric that a single class has."""

    def unit_kinds(self) -> Ints | None:
        return self.unit_class

    def class_members(self) -> tuple[Ints, Ints]:
        """Return the sample and the class of each true occurrence of a class."""
        assert self.unit_class is not None
        return self.unit_sample, self.unit_class


@dataclass(frozen=True, slots=True, kw_only=True)
class Confidences:
    """Every probability that a model stated, and whether what it was stated for was true.

    Attributes:
        label: The class that each was stated for.
        min_score: The task's usual floor, under which scores are left out of calibration.
        iou: The overlap at which a detection is correct.
        distribution: Where a score is the chosen class's share of all, this gives for some samples
            a column of probabilities for each class, and the true class.
        count: Where a row stands for many predictions, such as pixels, how many each does.
        weight: The weight of each score's sample, which calibration fills in. A scorecard that
            gives `count` gives each row's total weight itself.
    """

    sample: Ints
    score: Floats
    correct: Bools
    label: Ints
    min_score: float
    iou: float | None = None
    distribution: Callable[[Ints], tuple[Floats, Ints]] | None = None
    count: Ints | None = None
    weight: Floats | None = None

    def weights_of(self, rows: Ints) -> Floats | None:
        """Return the weights of some of the scores, or None if they have none."""
        return None if self.weight is None else self.weight[rows]


@dataclass(frozen=True, slots=True, kw_only=True)
class Sweep:
    """Every output that a threshold keeps or drops, on some samples.

    Attributes:
        belief: Rises with the model's belief in each output, whichever way its scores run.
        hit: Whether each is a true positive if it is kept.
        kept: Whether each is kept at the present threshold.
        positives: How many there are to find, or with sample weights their total weight.
        threshold_at: Turns levels of belief into thresholds on the model's own scale.
        weight: The weight of each output's sample, or None if there are no sample weights.
        negatives: As `positives`, for what must not be kept. None where that has no number, as for
            the boxes that a detector could draw.
        stakes: What a mistake on each output adds to the expected cost. None without costs.
        other_cost: The part of the expected cost that no threshold changes.
    """

    belief: Floats
    hit: Bools
    kept: Bools
    positives: float
    threshold_at: Callable[[Floats], Floats] = lambda level: level
    weight: Floats | None = None
    negatives: float | None = None
    stakes: Floats | None = None
    other_cost: float = 0.0


def total_of(marked: Bools, weights: Floats | None) -> float:
    """Return how many rows are marked or, if they have weights, the total weight of those."""
    return int(marked.sum()) if weights is None else float(weights[marked].sum())


class HasScores(Scorecard):
    """The model may give scores, which take a threshold and can be calibrated."""

    @abstractmethod
    def sweep(self, samples: Ints) -> Sweep | None:
        """Return what a threshold decides on. None if this model gives no such scores."""

    def confidences(self, iou: float | None) -> Confidences | None:
        """Return what calibration bins. None if this model gives no probabilities."""
        return None

    def confidences_on(self, samples: Ints, groups: Ints, iou: float | None) -> Confidences | None:
        """Return `confidences`, of which only those of some samples will be used.

        A task with too many to list overrides this, and gives sums with a `count` and a `weight`.
        It may sum over whole `groups`, under the position of any one of their samples.
        """
        return self.confidences(iou)


class HasObjects(HasClasses):
    """The units are objects in the samples, and a model can also raise false alarms.

    A false alarm is a false positive: an output that belongs to no unit.

    Attributes:
        unit_object: Each unit's row in the ground truth.
        cost_metric: The name of the metric that `error_types` gives the costs in.
    """

    unit_object: Ints
    cost_metric: str

    @abstractmethod
    def within(self, objects: Bools, admits: Callable[[pd.DataFrame], Bools]) -> "HasObjects":
        """Return a scorecard of some objects alone, with the others ignored.

        Args:
            objects: Whether each row of the ground truth is to count.
            admits: Given the facts of the outputs, says which may count as false alarms.
        """

    @property
    @abstractmethod
    def alarm_samples(self) -> Ints:
        """The sample of each false alarm, which is far quicker to find than `false_alarms`."""

    @abstractmethod
    def shared_alarms(self, other: Scorecard | None) -> Bools:
        """Return whether another model raises each false alarm too."""

    @abstractmethod
    def false_alarms(self, other: Scorecard | None) -> pd.DataFrame:
        """Return a row for each false alarm, with `shared` true if `other` raises it too."""

    @abstractmethod
    def error_types(self, samples: Ints) -> pd.DataFrame:
        """Return each `type`'s `meaning`, `misses`, `false_alarms` and `cost` in the metric."""


class HasBoxes(HasObjects):
    """The objects have boxes in an image, and are matched to scored detections by overlap.

    Attributes:
        judged_ious: The overlaps at which outputs were matched to objects.
        pass_iou: The one of those at which an object passes.
        in_fractions: Whether boxes are fractions of images whose size is not known.
    """

    judged_ious: tuple[float, ...]
    pass_iou: float
    in_fractions: bool

    @abstractmethod
    def curves(self, samples: Ints, iou: float | None) -> pd.DataFrame:
        """Return `precision` at each `recall` for each `class`."""

    @abstractmethod
    def marks(self, samples: Ints) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return what to draw on these samples: their objects, and the model's detections."""


class HasPixels(HasClasses):
    """The ground truth and the model give a class to each pixel of an image.

    Both methods return an array of the image's size, with each pixel's position in `classes`. A
    void pixel has -1.
    """

    @abstractmethod
    def true_pixels(self, dataset: Dataset, sample: int) -> Ints:
        """Return the true classes of a sample's pixels."""

    @abstractmethod
    def predicted_pixels(self, sample: int) -> Ints | None:
        """Return the model's classes for a sample's pixels, or None if it has no inference."""


class ObjectCounts(NamedTuple):
    """The true objects, and the hits and false alarms at a threshold, for each row of weights."""

    objects: Floats
    hits: Floats
    alarms: Floats


@metric("False alarms", better="lower", kind="count", is_plural=True)
def false_alarms(counts: ObjectCounts) -> Floats:
    """False positives: predictions that are kept and match nothing."""
    return counts.alarms


class HasVariants(Scorecard):
    """The samples are changed copies of another dataset's inputs, each under one relation."""

    @abstractmethod
    def variants(self, samples: Ints) -> pd.DataFrame:
        """Return each sample's `result`, and the model's answers `before` and `after` as JSON."""


def best_f1_threshold(
    scores: Floats, hits: Bools, positives: float, weights: Floats | None = None
) -> float | None:
    """Return the score from which keeping everything gives the best F1; the highest of equals.

    With no hit at all it is the lowest score, so that every false alarm is counted. With `weights`
    for the scores, `positives` is a total weight too.

    >>> best_f1_threshold(np.array([0.9, 0.6, 0.5, 0.1]), np.array([1, 0, 1, 0]) > 0, 2)
    0.5
    """
    if weights is not None:
        counts = weights > 0
        scores, hits, weights = scores[counts], hits[counts], weights[counts]
    if not hits.any():
        return float(scores.min()) if len(scores) else None
    if weights is not None:
        levels, place = np.unique(-scores, return_inverse=True)
        found, called = (np.bincount(place, each).cumsum() for each in (weights * hits, weights))
        return float(-levels[np.argmax(found / (called + positives))])
    hit_scores = np.sort(scores[hits])
    firsts = run_starts(hit_scores.view(np.int64))
    cuts = hit_scores[firsts]
    kept = len(scores) - np.searchsorted(np.sort(scores), cuts)
    f1 = (len(hit_scores) - firsts) / (kept + positives)
    return float(cuts[::-1][np.argmax(f1[::-1])])


def near_threshold(score: Floats, threshold: float, score_type: str, every: Floats) -> Bools:
    """Return whether each score is close to the threshold.

    A probability is close within 0.05. Any other score is within a twentieth of the range of
    `every`, which is all of the model's scores.
    """
    if score_type == "logit":
        score, threshold = sigmoid(score), float(sigmoid(np.array(threshold)))
    known = every[~np.isnan(every)]
    span = np.ptp(known) if score_type in ("raw", "distance") and len(known) else 1
    return np.asarray(np.abs(score - threshold) <= NEARLY * span)


def class_table(
    names: list[str], counts: ClassCounts, weighted: ClassCounts | None = None
) -> pd.DataFrame:
    """Return the recall, precision and F1 of each class that is true or predicted somewhere.

    Args:
        names: The classes.
        counts: Their counts, with one row.
        weighted: The same under sample weights, if there are any. The rates then come from these.
    """
    rates = counts if weighted is None else weighted
    table = pd.DataFrame(
        {
            "class": names,
            "count": counts.true[0].astype(int),
            "recall": rates.recall[0],
            "precision": rates.precision[0],
            "F1": rates.f1[0],
        }
    )
    return table.iloc[np.flatnonzero(counts.true[0] + counts.predicted[0])].reset_index(drop=True)


def confusion_counts(
    truth: Ints, predicted: Ints, names: list[str], weights: Floats | None = None
) -> pd.DataFrame:
    """Return `truth`, `predicted` and `count` for each pair of class numbers that occurs.

    If the rows have `weights`, a further column has each pair's total `weight`.
    """
    cells = truth.astype(np.int64) * len(names) + predicted
    pairs, counts = np.unique(cells, return_counts=True)
    labels = np.array(names, dtype=object)
    table = pd.DataFrame(
        {
            "truth": labels[pairs // len(names)],
            "predicted": labels[pairs % len(names)],
            "count": counts,
        }
    )
    if weights is not None:
        table["weight"] = np.bincount(np.searchsorted(pairs, cells), weights, len(pairs))
    return table
