"""AP, recall and precision over all objects, from the matches that an evaluator made in each image.

A mean over images weighs a crowd like a lone object, and a rare class hardly at all. These figures
do not, so they safeguard the workflow for object detection.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints, defined_mean, positions_within, ratio
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.tasks.metrics import Metric
from slicewise.core.tasks.safeguards import ClassSafeguard, Safeguard

MATCHES = "(matches)"  # the key of the result that holds an image's matches, as JSON

_NO_OBJECT = "there is no true object"
AP = Metric(
    "mAP",
    "AP",
    "The mean of the classes' average precision, over all thresholds",
    undefined_when=_NO_OBJECT,
    reads_high=True,
)
RECALL = Metric(
    "pooled_recall", "Recall", "The share of all objects that are found", undefined_when=_NO_OBJECT
)
PRECISION = Metric(
    "pooled_precision",
    "Precision",
    "The share of all detections that are right",
    undefined_when="nothing is detected",
)
F1 = Metric(
    "pooled_F1",
    "Pooled F1",
    "The harmonic mean of precision and recall, over all objects",
    undefined_when="there is no object and no detection",
)
POOLED = AP, RECALL, PRECISION, F1


def pooled_safeguards(*, are_thresholds_given: bool) -> tuple[Safeguard | ClassSafeguard, ...]:
    """Return the safeguards. A tuned threshold may trade recall for precision, if F1 gains."""
    return (
        Safeguard(AP.key, within_margin=True, as_observed=True),
        ClassSafeguard(AP),
        Safeguard(F1.key, as_observed=True),
        Safeguard(
            RECALL.key, as_observed=True, unless_rises=None if are_thresholds_given else F1.key
        ),
        *([Safeguard(PRECISION.key)] if are_thresholds_given else []),
    )


class ClassMatches(msgspec.Struct, array_like=True):
    """One class's detections and objects in one image.

    Attributes:
        label: The class.
        threshold: The least score that counts for it.
        missed: The number of its objects that no detection matches, at any score.
        right: The scores of the detections that match an object.
        wrong: The scores of the others.
    """

    label: str
    threshold: float
    missed: int
    right: list[float]
    wrong: list[float]


def matches_as_text(matches: Sequence[ClassMatches]) -> str:
    """Return an image's matches as they are stored."""
    return msgspec.json.encode(matches).decode()


def matches_in(texts: Sequence[str]) -> list[list[ClassMatches]]:
    """Read each image's stored matches. An empty text, as for an ignored image, has none."""
    decoder = msgspec.json.Decoder(list[ClassMatches])
    return [decoder.decode(text) if text else [] for text in texts]


@dataclass(frozen=True, kw_only=True, eq=False)
class PooledMatches:
    """The matches of all images, as columns with a row for each detection or true object."""

    classes: Sequence[str]
    images: int
    object_sample: Ints
    object_class: Ints
    sample: Ints
    label: Ints
    score: Floats
    is_right: Bools
    is_kept: Bools

    @classmethod
    def of(cls, images: Sequence[Sequence[ClassMatches]], classes: Sequence[str]) -> Self:
        """Pool each image's matches, and number their classes as in `classes`."""
        codes = {name: code for code, name in enumerate(classes)}
        parts = [each for own in images for each in own]
        sample = np.repeat(np.arange(len(images)), [len(own) for own in images])
        label = np.array([codes[each.label] for each in parts], dtype=np.int64)
        counts = [(len(each.right), len(each.wrong), each.missed) for each in parts]
        right, wrong, missed = np.array(counts, dtype=np.int64).reshape(-1, 3).T
        score = np.array([s for each in parts for s in (*each.right, *each.wrong)], dtype=float)
        return cls(
            classes=classes,
            images=len(images),
            object_sample=sample.repeat(right + missed),
            object_class=label.repeat(right + missed),
            sample=sample.repeat(right + wrong),
            label=label.repeat(right + wrong),
            score=score,
            is_right=np.tile([True, False], len(parts)).repeat(np.c_[right, wrong].ravel()),
            is_kept=score >= np.repeat([each.threshold for each in parts], right + wrong),
        )


class PooledFold:
    """Computes some of the pooled metrics on some images, when called with weights for them."""

    def __init__(self, matches: PooledMatches, samples: Ints, keys: Collection[str]) -> None:
        self._keys, self._classes = keys, len(matches.classes)
        places = positions_within(samples, matches.images)

        def by_class(sample: Ints, label: Ints) -> Tally:
            inside = places[sample] >= 0
            return Tally(sample=places[sample[inside]], bins=label[inside], size=self._classes)

        self._objects = by_class(matches.object_sample, matches.object_class)
        self._hits, self._alarms = (
            by_class(matches.sample[chosen], matches.label[chosen])
            for chosen in (matches.is_kept & matches.is_right, matches.is_kept & ~matches.is_right)
        )
        self._curves: dict[int, tuple[Tally, Tally]] = {}
        if AP.key in keys:
            inside = places[matches.sample] >= 0
            for code in np.unique(matches.label[inside & matches.is_right]).tolist():
                own = np.flatnonzero(inside & (matches.label == code))
                self._curves[code] = _steps(
                    places[matches.sample[own]], matches.score[own], matches.is_right[own]
                )

    def __call__(self, weights: Weights) -> dict[str, Floats]:
        """Return each metric's value for each row of weights."""
        objects, hits, alarms = self._counts(weights)
        found = _rates(*(each.sum(axis=1) for each in (objects, hits, alarms)))
        found[AP.key] = defined_mean(self._average_precisions(weights, objects))
        return {key: found[key] for key in self._keys}

    def by_class(self, weights: Weights) -> dict[str, Floats]:
        """Return the metrics with a column for each class."""
        objects, hits, alarms = self._counts(weights)
        found = _rates(objects, hits, alarms)
        found[AP.key] = self._average_precisions(weights, objects)
        return {key: found[key] for key in self._keys}

    def _counts(self, weights: Weights) -> tuple[Floats, Floats, Floats]:
        return self._objects(weights), self._hits(weights), self._alarms(weights)

    def _average_precisions(self, weights: Weights, objects: Floats) -> Floats:
        """Return Pascal VOC's area, where each recall has the best precision at or beyond it."""
        areas = np.zeros_like(objects)
        for code, (right, detected) in self._curves.items():
            gained = right(weights)
            precision = np.nan_to_num(ratio(gained.cumsum(1), detected(weights).cumsum(1)))
            best = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
            areas[:, code] = (gained * best).sum(axis=1)
        return ratio(areas, objects)


def _steps(sample: Ints, score: Floats, is_right: Bools) -> tuple[Tally, Tally]:
    """Tally a class's right detections, and all of them, down to each score of a right one."""
    levels = np.unique(-score[is_right])
    step = np.searchsorted(levels, -score)
    counts = step < len(levels)
    return (
        Tally(sample=sample[is_right], bins=step[is_right], size=len(levels)),
        Tally(sample=sample[counts], bins=step[counts], size=len(levels)),
    )


def _rates(objects: Floats, hits: Floats, alarms: Floats) -> dict[str, Floats]:
    return {
        RECALL.key: ratio(hits, objects),
        PRECISION.key: ratio(hits, hits + alarms),
        F1.key: ratio(2 * hits, objects + hits + alarms),
    }
