"""The COCO protocol: its thresholds, sizes and caps, and the metrics that follow from them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from slicewise.core.arrays import Bools, Floats, ratio
from slicewise.core.errors import SlicewiseError
from slicewise.core.parallel import cached_property
from slicewise.core.tasks.capabilities import ObjectCounts, false_alarms
from slicewise.core.tasks.metrics import Metric, metric

NO_UPPER_AREA = 1e10
# Built exactly as pycocotools builds them: an IoU of 0.9 passes 0.8999999999999999.
COCO_IOUS = tuple(np.linspace(0.5, 0.95, 10).tolist())
COCO_SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, NO_UPPER_AREA)}
COCO_CAPS = (1, 10, 100)
RECALL_POINTS = np.linspace(0, 1, 101)
PASS_IOU = 0.5
BACKGROUND_IOU = 0.1  # with less, a detection has nothing to do with an object
CALIBRATION_FLOOR = 0.05

_MOST_NAMED_THRESHOLDS = 5
_NO_OBJECTS = "there is no true object"


@metric("Precision", undefined_when="no detection reaches the threshold")
def precision(counts: ObjectCounts) -> Floats:
    """Detections at the threshold that match an object."""
    return ratio(counts.hits, counts.hits + counts.alarms)


@metric("Recall", undefined_when=_NO_OBJECTS)
def recall(counts: ObjectCounts) -> Floats:
    """Objects found at the threshold."""
    return ratio(counts.hits, counts.objects)


@metric("F1", undefined_when=f"{_NO_OBJECTS}, and no detection reaches the threshold")
def f1(counts: ObjectCounts) -> Floats:
    """Precision and recall at the threshold, in one figure."""
    return ratio(2 * counts.hits, counts.objects + counts.hits + counts.alarms)


AT_THRESHOLD = (precision, recall, false_alarms, f1)
OBJECTS_FOUND = replace(recall, is_pass_rate=True)  # the same, tested on its flips
CLASS_AP = Metric("AP", "AP", "A class's average precision")


@dataclass(frozen=True, slots=True)
class Average:
    """An average precision or recall, and what it is taken over."""

    metric: Metric
    kind: Literal["AP", "AR"]
    size: str = "all"
    at: int | None = None  # one threshold, instead of all
    cap: int | None = None  # instead of the largest


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """The settings that detections are judged with, and the metrics that they give.

    Attributes:
        measure: The name of the measure of overlap, such as IoU.
        ious: The thresholds of overlap, in rising order.
        sizes: The least and largest area of each named size range.
        caps: How many detections of a class in an image count, in rising order.
        is_cap_given: If false, the largest cap rises to fit the most crowded image.
        recall_by_threshold: Whether AR is also given by threshold, as COCO does for keypoints.
    """

    measure: str
    ious: Sequence[float]
    sizes: Mapping[str, tuple[float, float]]
    caps: Sequence[int]
    is_cap_given: bool
    recall_by_threshold: bool

    @property
    def thresholds(self) -> Floats:
        """The IoU thresholds as an array, held just under 1."""
        return np.minimum(self.ious, 1 - 1e-10)  # a perfect fit may round to just below 1

    @cached_property
    def pass_at(self) -> int:
        """The position of the threshold at which objects pass: 0.5, or else the lowest."""
        return self._place(PASS_IOU) or 0

    @property
    def pass_iou(self) -> float:
        """The threshold at which objects pass."""
        return float(self.thresholds[self.pass_at])

    def cap_for(self, most_objects: int) -> int:
        """Return the cap for AP, given the most true objects of one class in one image."""
        usual = self.caps[-1]
        if self.is_cap_given:
            return usual
        return usual * max(1, math.ceil(most_objects / usual))

    def place_of(self, iou: float | None) -> int:
        """Return the position of an IoU among the thresholds. None stands for `pass_iou`.

        Raises:
            SlicewiseError: If it is not one of them.
        """
        place = self.pass_at if iou is None else self._place(iou)
        if place is None:
            judged = ", ".join(f"{each:g}" for each in self.ious)
            raise SlicewiseError(f"The run was not judged at IoU {iou:g}. Choose from: {judged}.")
        return place

    def _place(self, iou: float) -> int | None:
        return next((at for at, each in enumerate(self.ious) if abs(each - iou) < 1e-6), None)

    def within(self, area: Floats, size: str) -> Bools:
        """Return whether each area lies in a size range. An unknown area lies only in "all"."""
        if size == "all":
            return ~(area > NO_UPPER_AREA)
        low, high = self.sizes[size]
        return (area >= low) & (area <= high)

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        """Every metric: the AP and AR metrics, then those at the score threshold."""
        return (*(each.metric for each in self.averages.values()), *AT_THRESHOLD)

    @property
    def primary(self) -> Metric:
        """AP over all the thresholds and sizes."""
        return self.averages["AP"].metric

    @cached_property
    def averages(self) -> dict[str, Average]:
        """The AP and AR metrics by key, in the order that they are shown in."""
        precisions = [*self._by_threshold("AP", "precision"), *self._by_size("AP")]
        recalls = [*self._by_threshold("AR", "recall")] if self.recall_by_threshold else []
        if not recalls or len(self.caps) > 1:
            recalls += self._by_cap()
        return {each.metric.key: each for each in (*precisions, *recalls, *self._by_size("AR"))}

    def _by_threshold(self, kind: Literal["AP", "AR"], word: str) -> Iterator[Average]:
        first, *rest = (f"{each:g}" for each in self.ious)
        span = (
            f"over {self.measure} {first} to {rest[-1]}" if rest else f"at {self.measure} {first}"
        )
        yield Average(
            Metric(
                kind, kind, f"Average {word} {span}", undefined_when=_NO_OBJECTS, reads_high=True
            ),
            kind,
        )
        named = self.ious if len(self.ious) <= _MOST_NAMED_THRESHOLDS else (0.5, 0.75)
        for iou in named:
            if (at := self._place(iou)) is not None:
                fit = "loose fits accepted" if iou < 0.7 else "tight fits required"
                metric = Metric(
                    f"{kind}{100 * iou:g}",
                    f"{kind} at {self.measure.rpartition(' ')[2]} {iou:g}",
                    f"{kind} with {fit}",
                    undefined_when=_NO_OBJECTS,
                )
                yield Average(metric, kind, at=at)

    def _by_size(self, kind: Literal["AP", "AR"]) -> Iterator[Average]:
        for size, (low, high) in self.sizes.items():
            least, most = (f"{area**0.5:.4g} x {area**0.5:.4g}" for area in (low, high))
            words = f"over {least}" if high == NO_UPPER_AREA else f"{least} to {most}"
            metric = Metric(
                f"{kind}_{size}",
                f"{kind}, {size} objects",
                f"{kind} for objects {words if low else f'under {most}'} pixels",
                undefined_when=f"{_NO_OBJECTS} of this size",
            )
            yield Average(metric, kind, size=size)

    def _by_cap(self) -> Iterator[Average]:
        for cap in self.caps:
            # AR50 is taken where recall is also given by threshold.
            key = f"AR_top{cap}" if self.recall_by_threshold else f"AR{cap}"
            meaning = f"Average recall with {cap} per image and class"
            metric = Metric(key, f"AR, top {cap}", meaning, undefined_when=_NO_OBJECTS)
            yield Average(metric, "AR", cap=cap)


def recall_slack(weights: Floats | None) -> float:
    """Return what to add to a recall, so that rounding in a sum of fractions misses no point."""
    return 1e-9 if weights is not None and (weights % 1).any() else 0.0
