"""Reading the masks or keypoints in a file of boxes, and deriving missing boxes from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.errors import file_error
from slicewise.core.messages import option_hint
from slicewise.core.model.data import Dataset, Info
from slicewise.core.model.shapes import PERSON_SIGMAS, Shape, point_columns, points_of
from slicewise.core.phrases import counted, quoted
from slicewise.core.readers.boxes.box_file import BoxFile
from slicewise.core.readers.boxes.keypoints import as_points, boxes_around, listed_numbers
from slicewise.core.readers.boxes.masks import read_masks
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.files.upload import Upload
from slicewise.core.tasks.detection.boxes import to_xywh
from slicewise.core.tasks.detection.info import truth_info

_LEAST_FILL = 0.005  # of its box, that even a thin or hidden object covers
_SHARE_TO_DOUBT = 0.01


@dataclass(frozen=True, kw_only=True, eq=False)
class Shaped:
    """A file's boxes, with the masks or keypoints that were read from it."""

    boxes: BoxFile  # every row has a box now
    area: Floats  # of the mask; NaN where none was read
    columns: Mapping[str, Any] = field(default_factory=dict)  # the shapes, as they are stored
    point_counts: Ints | None = None  # for each row


def shaped(
    boxes: BoxFile,
    upload: Upload,
    findings: Findings,
    *,
    keep: Shape | None,
    sizes: Floats,
    dataset: Dataset | None = None,
    left_out: Bools | None = None,
) -> Shaped:
    """Read a file's masks or keypoints, and give a box to each row that has only a shape.

    Args:
        boxes: The file.
        upload: The options for reading it.
        findings: Receives notes and problems.
        keep: The shape that is scored, or None if only boxes are.
        sizes: The width and height of each row's image.
        dataset: The ground truth, if the rows are detections. None if they are ground truth.
        left_out: Whether each row is left out, because its image is unknown.

    Raises:
        InputError: If a box format is chosen for boxes that come from shapes, or shapes are
            fractions of an image whose size is unknown.
    """
    boxless = np.zeros(0, int) if boxes.boxless is None else np.flatnonzero(boxes.boxless)
    if (len(boxless) or boxes.fractional) and upload.box_format not in (None, "xywh"):
        raise file_error(findings.file, "Its boxes come from its shapes. Choose no box format.")
    if boxes.fractional is not None and keep == boxes.fractional.shape:
        boxes = _in_pixels(boxes, sizes, left_out, findings, of_truth=dataset is None)
    for shape in boxes.shapes:
        if shape != keep:
            findings.note(
                f"its {shape} are not scored. Another task scores them"
                + option_hint("--task")
                + "."
            )
    read = keep or (next(iter(boxes.shapes), None) if len(boxless) else None)
    area, counts = np.full(len(sizes), np.nan), None
    if read == "masks":
        needed = np.arange(len(sizes)) if keep else boxless
        needed = needed if left_out is None else needed[~left_out[needed]]
        masks, pixels = read_masks(boxes, sizes, needed, findings)
        area[needed], columns = pixels[needed], masks.columns()
        derived = (masks if len(boxless) == len(sizes) else masks.take(boxless)).boxes()
    elif read == "keypoints":
        points, counts = _points(boxes, dataset, findings)
        columns = point_columns(points)
        derived = boxes_around(points[boxless], of_truth=dataset is None)
    else:
        return Shaped(boxes=boxes, area=area)
    if len(boxless):
        findings.note(f"took {counted(len(boxless), 'box')} from the {read}.")
        box = boxes.box.copy()
        box[boxless] = derived
        boxes = replace(boxes, box=box)
    return Shaped(boxes=boxes, area=area, columns=columns if keep else {}, point_counts=counts)


def _in_pixels(
    boxes: BoxFile, sizes: Floats, left_out: Bools | None, findings: Findings, *, of_truth: bool
) -> BoxFile:
    """Return YOLO's polygons or keypoints, and their boxes, as COCO would have them."""
    assert boxes.fractional is not None
    shape, is_unsized = boxes.fractional.shape, np.isnan(sizes[:, 0])
    lacking = is_unsized if left_out is None else is_unsized & ~left_out
    if lacking.any():
        raise file_error(
            findings.file,
            f"Its {shape} are fractions of images whose size is not known, such as "
            f"{quoted(boxes.image.at(int(lacking.argmax())))}. Give the images"
            + option_hint("--images")
            + " or metadata with a width and a height, or score the boxes alone"
            + option_hint("--task", "detection")
            + ".",
        )
    sizes, written = np.nan_to_num(sizes, nan=1), []
    for points, size in zip(boxes.fractional.points, sizes, strict=True):
        numbers = np.hstack([points[:, :2] * size, points[:, 2:]]).ravel().tolist()
        as_coco = numbers if shape == "keypoints" else [numbers or [0, 0]]
        written.append(msgspec.Raw(msgspec.json.encode(as_coco)))
    box = np.column_stack(to_xywh(boxes.box * np.tile(sizes, 2), "cxcywh"))
    boxes = replace(boxes, fractional=None, box=box, box_format="xywh")
    if shape == "masks":
        return replace(boxes, masks=written)
    count = len(points) if written else 0
    if not of_truth or count in (0, len(PERSON_SIGMAS)):
        return replace(boxes, keypoints=written)
    findings.note(
        f"each keypoint has the sigma 1/{count}, as in Ultralytics. You can give others"
        + option_hint("--sigmas")
        + "."
    )
    skeleton = {"count": count, "sigmas": [1 / count] * count}
    skeletons = dict.fromkeys(boxes.category.values, skeleton)
    return replace(boxes, keypoints=written, skeletons=skeletons)


def _points(boxes: BoxFile, dataset: Dataset | None, findings: Findings) -> tuple[Floats, Ints]:
    """Return each row's keypoints, and how many its class has.

    A class has as many as the ground truth names, or else as many as most of its rows have.
    """
    numbers, lengths = listed_numbers(boxes, findings)
    given = lengths // 3
    known = boxes.skeletons if dataset is None else _skeletons_for(boxes, dataset)
    counts = np.zeros(len(given), dtype=int)
    for code, category in enumerate(boxes.category.values):
        own = boxes.category.codes == code
        usual = np.bincount(given[own & (given > 0)], minlength=1).argmax()
        counts[own] = known.get(category, {}).get("count") or usual
    skeletons = {} if dataset is None else truth_info(dataset).get("skeletons", {})
    most = max([int(counts.max(initial=0)), *(each["count"] for each in skeletons.values())])
    points = as_points(boxes, numbers, lengths, counts, most, findings, of_truth=dataset is None)
    return points, counts


def _skeletons_for(boxes: BoxFile, dataset: Dataset) -> dict[str, Info]:
    """Return the skeleton of each of the file's categories, by its name or else by its id."""
    info, names = truth_info(dataset), dict(boxes.categories)
    by_name = info.get("skeletons", {})
    by_id = {
        each: by_name.get(info["classes"][code], {}) for each, code in info["category_ids"].items()
    }
    kinds = {each["count"]: each for each in by_name.values() if each["count"]}
    only = next(iter(kinds.values())) if len(kinds) == 1 else {}
    return {
        each: only or by_name.get(names.get(each, each)) or by_id.get(each, {})
        for each in boxes.category.values
    }


def check_keypoint_areas(truth: pd.DataFrame, ids: pd.Index, findings: Findings) -> None:
    """Doubt areas that are 0 or a placeholder. OKS divides by the area, so nothing can match."""
    scored = (points_of(truth)[..., 2] > 0).any(axis=1) & ~truth["crowd"].to_numpy()
    area, of_box = truth["area"], truth["width"] * truth["height"]
    too_small = (area == 0) | (area < _LEAST_FILL * of_box) | ((area <= 1) & (of_box > 4))
    if (faulty := truth[scored & too_small]).empty:
        return
    first = faulty.iloc[0]
    finding = (
        f"The area of {counted(len(faulty), 'object')} is too small to be true, such as "
        f"{first['area']:g} for a box of {first['width']:g} x {first['height']:g} in image "
        f"{quoted(ids[first['sample']])}. OKS measures distances against the area, so hardly any "
        "keypoint can match."
    )
    remedy = "Give each object its 'area' in pixels, or its 'bbox' and no area."
    if len(faulty) >= _SHARE_TO_DOUBT * scored.sum():
        findings.doubt("keypoint-areas", finding, remedy)
    else:
        findings.warn(f"{finding} {remedy}")


def skeletons_by_class(found: Shaped, label: Ints, classes: Info, names: list[str]) -> Info:
    """Return each class's count of keypoints, with any bones and sigmas that its file gives.

    Args:
        found: The ground truth's shapes.
        label: Each object's class number.
        classes: The class number of each category id.
        names: The classes' names.
    """
    assert found.point_counts is not None
    counts = dict(zip(label.tolist(), found.point_counts.tolist(), strict=True))
    stated = {code: found.boxes.skeletons.get(each, {}) for each, code in classes.items()}
    return {
        name: {"count": 0, "bones": [], "sigmas": []}
        | dict(stated.get(code, {}))
        | ({"count": counts[code]} if code in counts else {})
        for code, name in enumerate(names)
    }
