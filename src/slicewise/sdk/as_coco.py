"""Boxes and outlines from Python, as the COCO documents that the detection tasks read."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from slicewise.core.errors import SlicewiseError
from slicewise.core.model.python_objects import Described, fields_of
from slicewise.core.phrases import quoted

# A mask is drawn on its image. Where the image's size is not known, this holds any likely outline.
_CANVAS = (10_000, 10_000)
_OWN_FIELDS = {"label", "confidence", "top_left", "bottom_right", "points", "difficult"}


def check_shape(shape: Described) -> None:
    """Raise `SlicewiseError` unless an encoded box or outline has usable coordinates."""
    is_box = "points" not in shape
    try:
        points = np.array(
            [shape["top_left"], shape["bottom_right"]] if is_box else shape["points"], dtype=float
        )
    except (TypeError, ValueError):
        points = np.zeros(0)
    fits = points.shape[1:] == (2,) and bool((np.abs(points) < 1e7).all())
    if not fits or not ((points[0] <= points[1]).all() if is_box else len(points) >= 3):
        need = (
            "an x and a y for its top left, and larger ones for its bottom right"
            if is_box
            else "three points or more, each an x and a y"
        )
        raise SlicewiseError(f"{quoted(dict(fields_of(shape)))} cannot be used. It needs {need}.")


def as_coco(
    shapes: Mapping[str, Sequence[Described]], sizes: Mapping[str, Any], *, masks: bool
) -> dict[str, Any]:
    """Build a COCO document from encoded ground truths or detections.

    Args:
        shapes: The boxes or outlines of each image, by its id.
        sizes: Each image's width and height, or NaN where they are unknown.
        masks: Whether to write the shapes as masks, and not as boxes.
    """
    labels = sorted({str(each["label"]) for own in shapes.values() for each in own})
    numbers = {label: at + 1 for at, label in enumerate(labels)}
    annotations = [
        {"image_id": key, "category_id": numbers[str(each["label"])]}
        | _annotation(each, sizes[key], masks)
        for key, own in shapes.items()
        for each in own
    ]
    return {
        "images": [{"id": key} for key in shapes],
        "categories": [{"id": number, "name": label} for label, number in numbers.items()],
        "annotations": [each | {"id": at + 1} for at, each in enumerate(annotations)],
    }


def _annotation(shape: Described, size: Any, masks: bool) -> dict[str, Any]:
    found: dict[str, Any]
    if "points" in shape:
        points = np.array(shape["points"], dtype=float)
        (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    else:
        (left, top), (right, bottom) = shape["top_left"], shape["bottom_right"]
    found = {"bbox": [left, top, right - left, bottom - top]}
    if masks:
        outline = shape.get("points", [(left, top), (right, top), (right, bottom), (left, bottom)])
        found = {"segmentation": _mask(outline, _CANVAS if np.isnan(size[0]) else size)}
    if "confidence" in shape:
        return found | {"score": shape["confidence"]}
    further = {
        n: v for n, v in fields_of(shape) if n not in _OWN_FIELDS and not isinstance(v, list | dict)
    }
    if shape.get("difficult"):
        found["ignore"] = 1
    if further:
        found["attributes"] = further
    return found


def _mask(outline: Any, size: Any) -> dict[str, Any]:
    """Return an outline as a COCO run-length mask on an image of this width and height."""
    from pycocotools.mask import frPyObjects

    (encoded,) = frPyObjects([np.ravel(outline).astype(float).tolist()], int(size[1]), int(size[0]))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}
