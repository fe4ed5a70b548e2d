"""Deciding whether boxes in text files are two corners (xyxy) or a corner and a size (xywh).

Such files have no header that says which.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.messages import Message
from slicewise.core.model.data import BOX_COLUMNS, Dataset
from slicewise.core.percentages import percent_text
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import BoxFormat
from slicewise.core.tasks.detection.box_format_checks import Probe
from slicewise.core.tasks.detection.boxes import to_xywh
from slicewise.core.tasks.detection.companion_files import models_beside
from slicewise.core.tasks.detection.info import truth_info

_FORMATS: tuple[BoxFormat, BoxFormat] = ("xywh", "xyxy")
_LEAST_TO_SWITCH = 5  # boxes that then lie on an object
_EITHER = (
    "Its lines could be left, top, right and bottom as well as left, top, width and height, "
    "which is how they were read."
)


def may_be_corners(boxes: BoxFile) -> bool:
    """Return whether a text file's pixel boxes could be two corners.

    They could if the last two numbers nearly always exceed the first two, as sizes hardly ever do.
    """
    if not boxes.is_pixel_text or not boxes.box[:, :2].any():
        return False
    return bool((boxes.box[:, 2:] > boxes.box[:, :2]).all(axis=1).mean() >= 0.95)


def format_of_truth(
    boxes: BoxFile, sample: Ints, images: Dataset, sizes: Floats, findings: Findings
) -> BoxFormat:
    """Return whether the ground truth's lines are xywh or xyxy.

    It goes by the images' edges, then by the format stated for the models, then by how well the
    models' boxes fit. If none of these decides, it records a doubt and returns xywh.

    Args:
        boxes: The ground truth's file.
        sample: Each box's sample.
        images: The dataset, with no objects yet.
        sizes: Each sample's width and height.
        findings: Gives the models' files, and receives the note or doubt.
    """
    edges = 1.02 * sizes[sample]
    first_two, last_two = boxes.box[:, :2], boxes.box[:, 2:]
    outside_as_xywh = (first_two + last_two > edges).any(axis=1).mean()
    outside_as_xyxy = (last_two > edges).any(axis=1).mean()
    if outside_as_xywh > 0.25 and outside_as_xyxy < 0.02:
        findings.note(
            f"as a corner and a size, {percent_text(outside_as_xywh, 0)} of its boxes would "
            "leave the image."
        )
        return "xyxy"
    models = models_beside(findings)
    stated = {model.upload.box_format for model in models if model.boxes.is_pixel_text}
    for box_format in _FORMATS:
        if stated == {box_format}:
            findings.note("took its lines to be in the format that was stated for the inferences.")
            return box_format
    unambiguous = [model for model in models if not may_be_corners(model.boxes)]
    xywh_fit, xyxy_fit = (
        sum(model.fit(_with_boxes(images, boxes, sample, each), sizes)[1] for model in unambiguous)
        for each in _FORMATS
    )
    if xywh_fit > 2 * xyxy_fit:
        return "xywh"
    if xyxy_fit > max(2 * xywh_fit, _LEAST_TO_SWITCH):
        findings.note("the models' boxes fit its lines only as two corners.")
        return "xyxy"
    remedy = _say_which("--truth-box-format")
    if stated:
        remedy += Message(" --box-format says it for the inferences too.", in_app="")
    findings.doubt("box-format", _EITHER, remedy)
    return "xywh"


def _say_which(flag: str) -> str:
    return Message(
        f"Say which: {flag} xyxy for corners, or {flag} xywh.",
        in_app="Say which under Box format: xyxy for corners, or xywh.",
    )


def _with_boxes(images: Dataset, boxes: BoxFile, sample: Ints, box_format: BoxFormat) -> Dataset:
    sides = dict(zip(BOX_COLUMNS, to_xywh(boxes.box, box_format), strict=True))
    label = pd.Categorical(boxes.category.codes)
    truth = pd.DataFrame({"sample": sample, "label": label, "crowd": False, **sides})
    return replace(images, truth=truth)


def format_of_inferences(probe: Probe, dataset: Dataset, findings: Findings) -> BoxFormat:
    """Return whether a model's lines are xywh or xyxy.

    It goes by the format of the ground truth's own lines, and by which reading fits the true boxes.
    If that is unclear, it records a doubt and returns xywh.

    Args:
        probe: The model's most confident detections.
        dataset: The ground truth.
        findings: Receives the note or doubt.
    """
    xywh_fit, xyxy_fit = (probe.closeness(each) for each in _FORMATS)
    if truth_info(dataset).get("has_corner_lines") and xyxy_fit >= xywh_fit / 2:
        return "xyxy"
    if xyxy_fit > max(2 * xywh_fit, _LEAST_TO_SWITCH):
        findings.note("its lines fit the ground truth only as two corners.")
        return "xyxy"
    if np.isclose(xywh_fit, 0) or xyxy_fit > xywh_fit:
        findings.doubt("box-format", _EITHER, _say_which("--box-format"))
    return "xywh"
