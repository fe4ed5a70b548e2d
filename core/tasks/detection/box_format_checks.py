"""Checking that boxes fit the format that they were read in.

These checks only flag or doubt. They never switch the format.
"""

from typing import get_args

import numpy as np

from slicewise.core.arrays import Floats, Ints
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset
from slicewise.core.percentages import percent_text
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import BoxFormat
from slicewise.core.tasks.detection.boxes import Boxes, Overlaps, boxes_of, overlaps, to_xywh
from slicewise.core.tasks.detection.info import truth_info
from slicewise.core.tasks.detection.protocol import PASS_IOU

_DETECTIONS_PROBED = 500
_FAR_BETTER = 2
_LEAST_TO_DOUBT = 30
_LARGEST_COORDINATE = 1e9
_LARGEST_FRACTION = 10  # a wild box may reach well over the edge, but not as far as pixels do
_NUMBERS_IN_WORDS = {
    "xywh": "a corner and a size",
    "xyxy": "two corners",
    "yxyx": "two corners with y first",
    "cxcywh": "a centre and a size",
}


def in_fractions(box_format: BoxFormat) -> bool:
    """Return whether a format's coordinates are fractions of the image, and not pixels."""
    return box_format.endswith("-fraction")


def _in_words(box_format: BoxFormat) -> str:
    numbers = _NUMBERS_IN_WORDS[box_format.removesuffix("-fraction")]
    return f"{numbers}, in {'fractions of the image' if in_fractions(box_format) else 'pixels'}"


def checked_boxes(boxes: BoxFile, box_format: BoxFormat, findings: Findings, option: str) -> Boxes:
    """Return a file's boxes as x, y, width and height, and flag the invalid ones.

    Args:
        boxes: The file.
        box_format: The format to read them in.
        findings: Receives the format and any problems.
        option: The command-line option that sets the format, to name in the remedy.
    """
    findings.box_format = box_format
    if boxes.by_file_name or boxes.omits_empty_images or box_format != "xywh":
        findings.note(f"read its boxes as {_in_words(box_format)} ({box_format}).")
    largest = _LARGEST_FRACTION if in_fractions(box_format) else _LARGEST_COORDINATE
    with np.errstate(all="ignore"):
        box = to_xywh(boxes.box, box_format)
    sound = (box[2] >= 0) & (box[3] >= 0)
    for side in box:
        sound &= np.abs(side) < largest
    numbers = "fractions of the image" if in_fractions(box_format) else "finite numbers"
    remedy = (
        f"A box needs {numbers}, and a width and height of 0 or more. Mend it, or check the box "
        "format" + option_hint(option) + "."
    )
    boxes.flag(findings, ~sound, "box", lambda at: boxes.box[at].tolist(), remedy)
    return box


def _highest(scores: Floats, count: int) -> Ints:
    """Return the positions of the `count` highest scores, in no particular order."""
    # The highest of any part give a floor, which rules out nearly all the rest at a glance.
    floor = -np.sort(-scores[: 40 * count])[count - 1]
    kept = np.arange(len(scores)) if np.isnan(floor) else np.flatnonzero(scores >= floor)
    return kept[np.argpartition(-scores[kept], count - 1)[:count]]


class Probe:
    """A file's most confident detections, for testing how well a reading fits the ground truth.

    Args:
        boxes: The file.
        sample: Each detection's sample, or -1 if its image is unknown.
        dataset: The ground truth.
        sizes: Each sample's width and height.

    Attributes:
        rows: The rows of the file that are tested.
        written: Their boxes, as written.
        objects: The number of true objects in their images, crowds aside.
    """

    def __init__(self, boxes: BoxFile, sample: Ints, dataset: Dataset, sizes: Floats) -> None:
        if len(sample) > _DETECTIONS_PROBED and sample.min() >= 0:
            rows = _highest(boxes.score, _DETECTIONS_PROBED)
        elif len(rows := np.flatnonzero(sample >= 0)) > _DETECTIONS_PROBED:
            rows = rows[_highest(boxes.score[rows], _DETECTIONS_PROBED)]
        rows = rows[(np.abs(boxes.box[rows]) < _LARGEST_COORDINATE).all(axis=1)]
        self.rows, self.written, self._sample = rows, boxes.box[rows], sample[rows]
        self._sides = np.tile(sizes[self._sample], 2)
        self._true_fractions: bool = truth_info(dataset)["fractions"]
        truth = dataset.truth
        self._truth = truth[truth["sample"].isin(self._sample) & ~truth["crowd"]]
        self.objects = len(self._truth)

    def _overlaps(self, box_format: BoxFormat) -> Overlaps:
        to_true_units = self._sides ** (in_fractions(box_format) - self._true_fractions)
        return overlaps(
            to_xywh(self.written * to_true_units, box_format),
            self._sample,
            boxes_of(self._truth),
            self._truth["sample"].to_numpy(),
            crowd=self._truth["crowd"].to_numpy(),
            least=PASS_IOU,
        )

    def closeness(self, box_format: BoxFormat) -> float:
        """Return the sum of each detection's best IoU, which tells more than a count of hits."""
        pairs, best = self._overlaps(box_format), np.zeros(len(self.rows))
        np.maximum.at(best, pairs.detection, pairs.iou)
        return round(float(best.sum()), 6)

    def on_objects(self, box_format: BoxFormat) -> tuple[Ints, Ints]:
        """Return the detections that lie on an object, and the class of the one they fit best."""
        pairs = self._overlaps(box_format)
        order = np.argsort(-pairs.iou, kind="stable")
        detections, best = np.unique(pairs.detection[order], return_index=True)
        labels = self._truth["label"].cat.codes.to_numpy()[pairs.truth[order[best]]]
        return self.rows[detections], labels

    def fit(self, box_format: BoxFormat) -> int:
        """Return how many of the detections lie on an object when read in this format."""
        return len(self.on_objects(box_format)[0])

    def fits_poorly(self, fit: int) -> bool:
        """Return whether `fit` is less than half of the detections tested."""
        return fit * _FAR_BETTER < len(self.rows)

    def fits_far_better(self, fit: int, than: int) -> bool:
        """Return whether `fit` is over twice `than`, and over 5% of the detections tested."""
        return fit > max(_FAR_BETTER * than, len(self.rows) / 20)


def warn_of_better_format(
    probe: Probe, chosen: BoxFormat, findings: Findings, *, stated: bool
) -> None:
    """Doubt detections that lie on few objects, and name any format that fits far better.

    Args:
        probe: The most confident detections.
        chosen: The format that they were read in.
        findings: Receives the doubt.
        stated: Whether the user insists on that format.
    """
    as_read, probed = probe.fit(chosen), len(probe.rows)
    fits = {box_format: probe.fit(box_format) for box_format in get_args(BoxFormat)}
    best = max(fits, key=fits.__getitem__)
    if probe.fits_far_better(fits[best], as_read):
        findings.doubt(
            "box-format",
            f"Its boxes fit far better as {best}: {fits[best]} of the {probed} most confident "
            f"then lie on an object, against {as_read} as {chosen}.",
            "If that is how they were written, say so" + option_hint("--box-format", best) + ".",
            stated=stated,
        )
    elif not as_read and not in_fractions(chosen) and np.abs(probe.written).max() <= 1:
        findings.doubt(
            "box-format",
            "No box is larger than a pixel, so they look like fractions.",
            "Give the images"
            + option_hint("--images")
            + ", and choose the format"
            + option_hint("--box-format", "xywh-fraction")
            + ".",
            stated=stated,
        )
    elif (possible := min(probed, probe.objects)) >= _LEAST_TO_DOUBT and as_read < possible / 5:
        findings.doubt(
            "chance",
            f"Only {as_read} of its {probed} most confident boxes lie on an object.",
            "Unless the model is that weak, check that they are in the pixels of the ground "
            "truth's images, not of resized ones, and that both files number the images alike.",
        )


def warn_of_boxes_outside(
    written: Floats, sides: Floats, chosen: BoxFormat, findings: Findings, *, stated: bool
) -> None:
    """Doubt the format of true boxes that look like fractions, or often leave their images.

    The edges of its images are all that ground truth can be checked against.

    Args:
        written: The boxes, as written.
        sides: The width and height of each box's image.
        chosen: The format that they were read in.
        findings: Receives the doubt.
        stated: Whether the user insists on that format.
    """

    def share_outside(box_format: BoxFormat) -> float:
        edges = np.ones_like(sides) if in_fractions(box_format) else sides
        x, y, width, height = to_xywh(written / np.tile(edges, 2), box_format)
        outside = (np.minimum(x, y) < -0.02) | (np.maximum(x + width, y + height) > 1.02)
        return float(np.mean(outside | (width <= 0) | (height <= 0)))

    if not len(written):
        return
    if not in_fractions(chosen) and np.abs(written).max() <= 1 and (written % 1).any():
        findings.doubt(
            "box-format",
            "No box is larger than a pixel, so they look like fractions.",
            "If they are, say so" + option_hint("--truth-box-format", f"{chosen}-fraction") + ".",
            stated=stated,
        )
    elif (as_read := share_outside(chosen)) > 0.25:
        alike = [each for each in get_args(BoxFormat) if in_fractions(each) == in_fractions(chosen)]
        if share_outside(best := min(alike, key=share_outside)) < 0.02:
            findings.doubt(
                "box-format",
                f"{percent_text(as_read, 0)} of its boxes reach outside their images, and fit "
                f"as {best}.",
                "If that is how they were written, say so"
                + option_hint("--truth-box-format", best)
                + ".",
                stated=stated,
            )
