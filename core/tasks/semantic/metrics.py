"""The metrics of semantic segmentation, from counts that are summed over the images."""

from typing import NamedTuple

import numpy as np

from slicewise.core.arrays import Floats, ratio
from slicewise.core.tasks.metrics import metric

PASS_IOU = 0.5
_NOTHING_SCORED = "no pixel is scored"


class PixelCounts(NamedTuple):
    """Sums with a row for each row of weights, and a column for each class.

    Attributes:
        true: The pixels that have the class.
        predicted: The scored pixels that the model gives to it.
        right: Those that are both.
        regions: Its true regions.
        found: Those of them that pass.
        alarms: Its false alarms.
    """

    true: Floats
    predicted: Floats
    right: Floats
    regions: Floats
    found: Floats
    alarms: Floats

    def by_class(self) -> dict[str, Floats]:
        """Return each rate that a single class has, by its key."""
        return {
            "iou": iou.of(self),
            "dice": ratio(2 * self.right, self.true + self.predicted),
            "recall": ratio(self.right, self.true),
            "precision": ratio(self.right, self.predicted),
            regions_found.key: ratio(self.found, self.regions),
        }


def _mean_over_classes(values: Floats) -> Floats:
    return ratio(np.nansum(values, axis=1), (~np.isnan(values)).sum(axis=1))


@metric("IoU")
def iou(counts: PixelCounts) -> Floats:
    """The pixels that are both true and predicted, as a share of those that are either."""
    return ratio(counts.right, counts.true + counts.predicted - counts.right)


@metric("mIoU", undefined_when=_NOTHING_SCORED)
def miou(counts: PixelCounts) -> Floats:
    """The mean IoU of the classes that are true or predicted somewhere."""
    return _mean_over_classes(iou.of(counts))


@metric("Dice", undefined_when=_NOTHING_SCORED)
def dice(counts: PixelCounts) -> Floats:
    """The mean Dice coefficient, or F1 of pixels, of the same classes as in mIoU."""
    return _mean_over_classes(ratio(2 * counts.right, counts.true + counts.predicted))


@metric("Pixel accuracy", undefined_when=_NOTHING_SCORED)
def pixel_accuracy(counts: PixelCounts) -> Floats:
    """The share of the scored pixels that get their true class."""
    return ratio(counts.right.sum(axis=1), counts.true.sum(axis=1))


@metric("mIoU of true classes", undefined_when=_NOTHING_SCORED)
def miou_of_true_classes(counts: PixelCounts) -> Floats:
    """The mean IoU without the classes that are only predicted."""
    return _mean_over_classes(np.where(counts.true > 0, iou.of(counts), np.nan))


@metric("Regions found", is_pass_rate=True, is_plural=True, undefined_when=_NOTHING_SCORED)
def regions_found(counts: PixelCounts) -> Floats:
    """The share of the classes in each image that have an IoU of 0.5 or more there."""
    return ratio(counts.found.sum(axis=1), counts.regions.sum(axis=1))


@metric("False alarms", better="lower", kind="count", is_plural=True)
def false_alarms(counts: PixelCounts) -> Floats:
    """How often a class that an image lacks gets a thousandth of its pixels or more."""
    alarms: Floats = counts.alarms.sum(axis=1)
    return alarms


METRICS = (miou, dice, pixel_accuracy, miou_of_true_classes, regions_found, false_alarms)
