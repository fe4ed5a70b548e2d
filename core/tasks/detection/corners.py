"""Four pixels on a line of text are two corners, or a corner and a size. Nothing names which."""

from dataclasses import replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.data import BOX_COLUMNS, Dataset
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.upload import BoxFormat
from slicewise.core.tasks.detection.box_formats import Probe
from slicewise.core.tasks.detection.boxes import to_xywh
from slicewise.core.tasks.detection.looking_ahead import models_beside

_FORMATS: tuple[BoxFormat, BoxFormat] = ("xywh", "xyxy")
_LEAST_TO_SWITCH = 5  # boxes that then lie on an object
_EITHER = (
    "Its lines could be left, top, right and bottom as well as left, top, width and height, "
    "which is how they were read."
)


def may_be_corners(boxes: BoxFile) -> bool:
    """Whether the last two numbers exceed the first two, as hardly any set of sizes does."""
    if not boxes.is_pixel_text or not boxes.box[:, :2].any():
        return False
    return bool((boxes.box[:, 2:] > boxes.box[:, :2]).all(axis=1).mean() >= 0.95)


def format_of_truth(
    boxes: BoxFile, sample: Ints, images: Dataset, sizes: Floats, findings: Findings
) -> BoxFormat:
    """Settle it by the images' edges, or the models' stated format or boxes, or else doubt it."""
    edges = 1.02 * sizes[sample]
    as_sizes, as_corners = (
        (ends > edges).any(axis=1).mean()
        for ends in (boxes.box[:, :2] + boxes.box[:, 2:], boxes.box[:, 2:])
    )
    if as_sizes > 0.25 and as_corners < 0.02:
        findings.note(f"as a corner and a size, {as_sizes:.0%} of its boxes would leave the image.")
        return "xyxy"
    models = models_beside(findings)
    stated = {model.upload.box_format for model in models if model.boxes.is_pixel_text}
    for box_format in _FORMATS:
        if stated == {box_format}:
            findings.note("took its lines to be in the format that was stated for the inferences.")
            return box_format
    witnesses = [model for model in models if not may_be_corners(model.boxes)]
    sized, cornered = (
        sum(model.fit(_with_boxes(images, boxes, sample, each), sizes)[1] for model in witnesses)
        for each in _FORMATS
    )
    if sized > 2 * cornered:
        return "xywh"
    if cornered > max(2 * sized, _LEAST_TO_SWITCH):
        findings.note("the models' boxes fit its lines only as two corners.")
        return "xyxy"
    remedy = "Say which: --truth-box-format xyxy for corners, or --truth-box-format xywh."
    if stated:
        remedy += " --box-format says it for the inferences too."
    findings.doubt("box-format", _EITHER, remedy)
    return "xywh"


def _with_boxes(images: Dataset, boxes: BoxFile, sample: Ints, box_format: BoxFormat) -> Dataset:
    sides = dict(zip(BOX_COLUMNS, to_xywh(boxes.box, box_format), strict=True))
    label = pd.Categorical(boxes.category.codes)
    truth = pd.DataFrame({"sample": sample, "label": label, "crowd": False, **sides})
    return replace(images, truth=truth)


def format_of_inferences(probe: Probe, dataset: Dataset, findings: Findings) -> BoxFormat:
    """Settle it by the true boxes, or by the ground truth's own lines, or doubt it."""
    sized, cornered = (probe.closeness(each) for each in _FORMATS)
    if dataset.info.get("has_corner_lines") and cornered >= sized / 2:
        return "xyxy"
    if cornered > max(2 * sized, _LEAST_TO_SWITCH):
        findings.note("its lines fit the ground truth only as two corners.")
        return "xyxy"
    if np.isclose(sized, 0) or cornered > sized:
        findings.doubt(
            "box-format", _EITHER, "Say which: --box-format xyxy for corners, or --box-format xywh."
        )
    return "xywh"
