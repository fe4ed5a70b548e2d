"""Keypoints: detection in which the overlap is COCO's object keypoint similarity, OKS."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset
from slicewise.core.model.options import Option, read_numbers, write_numbers
from slicewise.core.model.shapes import PERSON_SIGMAS, points_of
from slicewise.core.phrases import counted, quoted
from slicewise.core.tasks.detection import Detection
from slicewise.core.tasks.detection.answering import Detecting
from slicewise.core.tasks.detection.boxes import Overlaps, boxes_of, pairs_by_key
from slicewise.core.tasks.detection.options import CAPS, IOUS, SIZES
from slicewise.core.tasks.detection.protocol import COCO_SIZES

_POINTS_AT_ONCE = 400_000


def _checked_sigmas(given: Sequence[float]) -> tuple[float, ...]:
    if not len(given) or not all(1e-6 <= each <= 1e6 for each in given):
        raise SlicewiseError(
            "The sigmas cannot be used. Give a number above 0 for each keypoint, such as 0.026."
        )
    return tuple(float(each) for each in given)


def _describe_sigmas(sigmas: Sequence[float]) -> str:
    return f"sigmas {write_numbers(sigmas[:2])}{'…' if len(sigmas) > 2 else ''}"


SIGMAS: Option[Sequence[float] | None] = Option(
    name="sigmas",
    label="Sigmas",
    help="One for each keypoint. By default they are its category's, or else COCO's.",
    default=None,
    read=read_numbers,
    check=_checked_sigmas,
    write=write_numbers,
    describe=_describe_sigmas,
    metavar="X[,X]|FILE",
    may_be_a_file=True,
)


class Keypoints(Detection):
    """Keypoint detection: detections match true objects by OKS instead of IoU."""

    name = "keypoints"
    also_judged_as = ("detection",)
    precedence = 7
    options = (
        IOUS,
        replace(SIZES, default={size: COCO_SIZES[size] for size in ("medium", "large")}),
        replace(CAPS, default=(20,)),
        SIGMAS,
    )
    shape = "keypoints"
    answering = Detecting("keypoints")
    measure = "OKS"

    def overlaps(
        self,
        dataset: Dataset,
        detections: pd.DataFrame,
        objects: pd.DataFrame,
        keys: tuple[Ints, Ints],
        least: float,
    ) -> Overlaps:
        true = points_of(objects)
        found = points_of(detections)[:, : true.shape[1]]
        variances = (2 * self._sigmas(dataset, true.shape[1])[objects["label"]]) ** 2
        labelled = true[..., 2] > 0
        blank = np.asarray(~labelled.any(axis=1, keepdims=True))
        # With no point labelled, what counts is the distance from a box of three times the size.
        x, y, width, height = boxes_of(objects)
        corner, sides = np.column_stack([x, y])[:, None], np.column_stack([width, height])[:, None]
        low = np.where(blank[..., None], corner - sides, true[..., :2])
        high = np.where(blank[..., None], corner + 2 * sides, true[..., :2])
        scored = labelled | (blank & ~np.isnan(true[..., 2]))
        areas = objects["area"].to_numpy()[:, None] + np.spacing(1)

        def similarity(detection: Ints, truth: Ints) -> Floats:
            at = found[detection, :, :2]
            gaps = (at - at.clip(low[truth], high[truth])) ** 2
            errors = (gaps[..., 0] + gaps[..., 1]) / variances[truth] / areas[truth] / 2
            near = np.where(scored[truth] & ~np.isnan(errors), np.exp(-errors), 0)
            return np.asarray(near.sum(axis=1) / np.maximum(scored[truth].sum(axis=1), 1))

        def similarity_if_near(detection: Ints, truth: Ints) -> Floats:
            # No point is nearer to its partner than the boxes around both poses are to each other.
            apart = np.maximum(
                found_low[detection] - true_high[truth], true_low[truth] - found_high[detection]
            )
            gaps = np.maximum(apart, 0) ** 2
            near = np.flatnonzero(~(gaps[:, 0] + gaps[:, 1] > reach[truth]))
            similarities = np.zeros(len(truth))
            similarities[near] = similarity(detection[near], truth[near])
            return similarities

        if not len(objects) or not len(detections):
            return Overlaps.none()
        if found.shape[1] < true.shape[1]:
            raise SlicewiseError(
                f"The inferences have {found.shape[1]} keypoints, and the ground truth now has "
                f"{true.shape[1]}. Upload inferences that have them all."
            )
        if not true.shape[1]:
            return Overlaps.none()
        found_low, found_high = _extents(found, found, ~np.isnan(found[..., 0]))
        true_low, true_high = _extents(low, high, scored)
        # The squared distance at which even the loosest point is surely less alike than `least`.
        reach = np.fmax.reduce(variances, axis=1) * areas[:, 0] * 2 * (1e-6 - np.log(least))
        at_once = _POINTS_AT_ONCE // true.shape[1]
        return pairs_by_key(*keys, similarity_if_near, least=least, at_once=at_once)

    def _sigmas(self, dataset: Dataset, most: int) -> Floats:
        """Return each class's sigmas: the user's, or its category's, or COCO's for 17 points."""
        sigmas = np.full((len(dataset.shared_info["classes"]), most), np.nan)
        present = set(dataset.truth["label"])
        for code, name in enumerate(dataset.shared_info["classes"]):
            skeleton = dataset.shared_info["skeletons"][name]
            if name not in present or not (count := skeleton["count"]):
                continue
            given = self.chosen(SIGMAS) or skeleton["sigmas"]
            if len(given or PERSON_SIGMAS) != count:
                have = counted(len(given), "sigma") if given else "no sigmas: COCO's are for 17"
                raise SlicewiseError(
                    f"The class {quoted(name)} has {count} keypoints, and {have}. Give one for each"
                    + option_hint("--sigmas")
                    + ", or list them as 'sigmas' in its category."
                )
            sigmas[code, :count] = given or PERSON_SIGMAS
        return sigmas


def _extents(low: Floats, high: Floats, used: Bools) -> tuple[Floats, Floats]:
    """Return each object's least x and y among `low`, and its largest among `high`."""
    least = [np.min(low[..., at], axis=1, where=used, initial=np.inf) for at in (0, 1)]
    largest = [np.max(high[..., at], axis=1, where=used, initial=-np.inf) for at in (0, 1)]
    return np.column_stack(least), np.column_stack(largest)


TASK = Keypoints()
