"""Building blocks for an evaluator: overlaps, matching, and rates from counts.

A rate that is undefined is 0 here, and not None as elsewhere in Slicewise. Scripts written for
Kolena add these rates up, and put them in fields that must hold a float.
"""

from collections.abc import Sequence

import numpy as np

from slicewise.core.errors import SlicewiseError
from slicewise.sdk.matching import (
    InferenceMatches,
    MulticlassInferenceMatches,
    match_inferences,
    match_inferences_multiclass,
)
from slicewise.sdk.overlap import iou

__all__ = [
    "InferenceMatches",
    "MulticlassInferenceMatches",
    "accuracy",
    "compute_average_precision",
    "f1_score",
    "fpr",
    "iou",
    "match_inferences",
    "match_inferences_multiclass",
    "precision",
    "recall",
    "specificity",
]


def accuracy(
    true_positives: float, false_positives: float, false_negatives: float, true_negatives: float
) -> float:
    """Return the share of all decisions that are right, or 0 if there are none.

    Args:
        true_positives: The number of positives that the model calls positive.
        false_positives: The number of negatives that it calls positive.
        false_negatives: The number of positives that it misses.
        true_negatives: The number of negatives that it calls negative.
    """
    return _share(true_positives + true_negatives, false_positives + false_negatives)


def precision(true_positives: float, false_positives: float) -> float:
    """Return the share of positive answers that are right, or 0 if there are none.

    Args:
        true_positives: The number of positives that the model calls positive.
        false_positives: The number of negatives that it calls positive.
    """
    return _share(true_positives, false_positives)


def recall(true_positives: float, false_negatives: float) -> float:
    """Return the share of the positives that are found, or 0 if there are none to find.

    Args:
        true_positives: The number of positives that the model calls positive.
        false_negatives: The number of positives that it misses.
    """
    return _share(true_positives, false_negatives)


def f1_score(true_positives: float, false_positives: float, false_negatives: float) -> float:
    """Return the harmonic mean of precision and recall, or 0 if nothing is found.

    Args:
        true_positives: The number of positives that the model calls positive.
        false_positives: The number of negatives that it calls positive.
        false_negatives: The number of positives that it misses.
    """
    return _share(2 * true_positives, false_positives + false_negatives)


def fpr(true_negatives: float, false_positives: float) -> float:
    """Return the share of negatives that are called positive, or 0 if there are none.

    Args:
        true_negatives: The number of negatives that the model calls negative.
        false_positives: The number of negatives that it calls positive.
    """
    return _share(false_positives, true_negatives)


def specificity(true_negatives: float, false_positives: float) -> float:
    """Return the share of negatives that are called negative, or 0 if there are none.

    Args:
        true_negatives: The number of negatives that the model calls negative.
        false_positives: The number of negatives that it calls positive.
    """
    return _share(true_negatives, false_positives)


def compute_average_precision(precisions: Sequence[float], recalls: Sequence[float]) -> float:
    """Return the area under a precision-recall curve, as Pascal VOC has measured it since 2010.

    The points may come in any order. Each recall counts with the best precision at or beyond it.

    Args:
        precisions: The precision at each point of the curve.
        recalls: The recall at each point, in the same order.

    Raises:
        SlicewiseError: If there is not one precision for each recall.
    """
    if len(precisions) != len(recalls):
        raise SlicewiseError("Give one precision for each recall.")
    order = np.lexsort((precisions, recalls))
    envelope = np.maximum.accumulate(np.asarray(precisions, dtype=float)[order][::-1])[::-1]
    return float(np.diff(np.asarray(recalls, dtype=float)[order], prepend=0) @ envelope)


def _share(part: float, rest: float) -> float:
    return float(part / (part + rest)) if part + rest > 0 else 0.0
