"""Box geometry. Boxes are four parallel rows: x, y, width and height."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, batches, positions_within, ranges
from slicewise.core.model.data import BOX_COLUMNS
from slicewise.core.parallel import on_all_cores
from slicewise.core.readers.files.upload import BoxFormat

Boxes = tuple[Floats, ...]

_PAIRS_AT_ONCE = 100_000
_MOST_SLOTS_PER_KEY = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Overlaps:
    """Pairs of a detection and a true object, as parallel arrays.

    Attributes:
        detection: Each pair's row among the detections.
        truth: Its row among the true objects.
        iou: Its IoU, or whichever measure of overlap the task uses.
    """

    detection: Ints
    truth: Ints
    iou: Floats

    @classmethod
    def none(cls) -> "Overlaps":
        """Return an instance with no pairs."""
        return cls(detection=np.zeros(0, int), truth=np.zeros(0, int), iou=np.zeros(0))

    @classmethod
    def joined(cls, parts: Sequence["Overlaps"]) -> "Overlaps":
        """Return the pairs of several parts, one after another."""
        parts = parts or [cls.none()]
        return cls(
            detection=np.concatenate([part.detection for part in parts]),
            truth=np.concatenate([part.truth for part in parts]),
            iou=np.concatenate([part.iou for part in parts]),
        )

    def take(self, pairs: Ints) -> "Overlaps":
        """Return the pairs at some positions."""
        return Overlaps(
            detection=self.detection[pairs], truth=self.truth[pairs], iou=self.iou[pairs]
        )


def boxes_of(rows: pd.DataFrame) -> Boxes:
    """Return a table's x, y, width and height columns as arrays."""
    return tuple(rows[column].to_numpy() for column in BOX_COLUMNS)


def to_xywh(written: Floats, box_format: BoxFormat) -> Boxes:
    """Convert rows of four numbers in `box_format` to x, y, width and height, in the same units."""
    a, b, c, d = map(np.ascontiguousarray, written.T)
    if box_format.startswith("xyxy"):
        return a, b, c - a, d - b
    if box_format.startswith("yxyx"):
        return b, a, d - b, c - a
    if box_format.startswith("cxcywh"):
        return a - c / 2, b - d / 2, c, d
    return a, b, c, d


def overlaps(
    detections: Boxes,
    detection_keys: Ints,
    truths: Boxes,
    truth_keys: Ints,
    *,
    crowd: Bools,
    least: float,
) -> Overlaps:
    """Return the pairs that share a key and have an IoU of `least` or more, by detection.

    Args:
        detections: The detected boxes.
        detection_keys: A key for each, such as its image.
        truths: The true boxes.
        truth_keys: A key for each of those.
        crowd: Whether each true box is a crowd.
        least: The least IoU of a pair that is returned.
    """

    def iou(detection: Ints, truth: Ints) -> Floats:
        return _iou(detections, detection, truths, truth, crowd)

    return pairs_by_key(detection_keys, truth_keys, iou, least=least)


def pairs_by_key(
    detection_keys: Ints,
    truth_keys: Ints,
    measure: Callable[[Ints, Ints], Floats],
    *,
    least: float,
    at_once: int = _PAIRS_AT_ONCE,
) -> Overlaps:
    """Return the pairs that share a key and overlap by `least` or more, by detection.

    Args:
        detection_keys: A key for each detection.
        truth_keys: A key for each true object.
        measure: Gives the overlap of each pair, from its rows among the detections and the objects.
        least: The least overlap of a pair that is returned.
        at_once: About how many pairs to measure in one batch.
    """
    by_key = np.argsort(truth_keys, kind="stable")
    keys, firsts, counts = np.unique(truth_keys[by_key], return_index=True, return_counts=True)
    group = _places_among(detection_keys, keys)
    paired = np.flatnonzero(group >= 0)
    group = group[paired]

    def close_pairs(part: slice) -> Overlaps:
        many = counts[group[part]]
        detection, truth = np.repeat(paired[part], many), by_key[ranges(firsts[group[part]], many)]
        pairs = Overlaps(detection=detection, truth=truth, iou=measure(detection, truth))
        return pairs.take(np.flatnonzero(pairs.iou >= least))

    # A crowded scene has millions of pairs, so they are made and sifted a batch at a time.
    return Overlaps.joined(on_all_cores(close_pairs, batches(counts[group], at_once)))


def _places_among(keys: Ints, known: Ints) -> Ints:
    """Return each key's position among some distinct `known` keys, or -1."""
    if len(keys) and len(known) and min(keys.min(), known.min()) >= 0:
        size = int(max(keys.max(), known.max())) + 1
        # For keys that lie close together, a plain table is several times as fast as hashing.
        if size <= _MOST_SLOTS_PER_KEY * len(keys):
            return positions_within(known, size).take(keys)
    return pd.Index(known).get_indexer(pd.Index(keys))


def _iou(detections: Boxes, detection: Ints, truths: Boxes, truth: Ints, crowd: Bools) -> Floats:
    # The operations come in pycocotools' order, so that a pair on a threshold rounds the same way.
    x, y, w, h = (side[detection] for side in detections)
    true_x, true_y, true_w, true_h = (side[truth] for side in truths)
    wide = np.maximum(np.minimum(x + w, true_x + true_w) - np.maximum(x, true_x), 0)
    tall = np.maximum(np.minimum(y + h, true_y + true_h) - np.maximum(y, true_y), 0)
    shared = wide * tall
    # Against a crowd, what counts is the share of the detection that lies inside it.
    union = np.where(crowd[truth], w * h, w * h + true_w * true_h - shared)
    return np.asarray(np.divide(shared, union, out=np.zeros(len(shared)), where=union > 0))
