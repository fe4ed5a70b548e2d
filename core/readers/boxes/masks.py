"""Converts COCO masks, whether polygons or run lengths, to compressed run-length encoding."""

from dataclasses import dataclass
from math import isfinite
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats, Ints
from slicewise.core.messages import option_hint
from slicewise.core.model.run_lengths import measure_runs
from slicewise.core.model.shapes import MASK_COLUMNS, rles_of
from slicewise.core.readers.boxes.box_file import BoxFile, raw_text
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.findings import Findings

_LEAST_NUMBERS = 6  # of a polygon; a shorter one covers nothing
_LONGEST_OUTLINE = 10**7  # pycocotools takes 40 bytes for each pixel of it
_REMEDIES = {
    "missing": "Give every object a mask, or evaluate the boxes alone"
    + option_hint("--task", "detection")
    + ".",
    "form": "A mask is a list of polygons, each [x, y, x, y, ...], or has a 'size' and 'counts'.",
    "no size": "A polygon needs its image's size. Give the image a width and a height.",
    "outside": "The polygon reaches far outside its image. Give it in the image's pixels.",
    "no pixels": "No number is over 1. Give a polygon in pixels, and a bitmap as run lengths.",
    "too large": f"A mask may have at most {limits.MOST_PIXELS:,} pixels.",
    "runs": "Its 'counts' are damaged, or do not add up to its 'size'. Encode the mask again.",
    "size": "Its 'size' must be the [height, width] of its image. Scale the mask to the image.",
}


class _Runs(msgspec.Struct, gc=False):
    size: tuple[int, int]
    counts: str | list[int]


_DECODER = msgspec.json.Decoder(_Runs | list[list[float] | float] | None, strict=False)
_EMPTY_MASK = _Runs((1, 1), "1")


class _FaultyMask(Exception):
    """Raised for a mask that cannot be used. Its argument is a key of `_REMEDIES`."""


@dataclass(frozen=True, slots=True)
class Masks:
    """A mask for each object, in compressed run-length encoding.

    Attributes:
        columns: The encoded masks, their heights and their widths, under the `MASK_COLUMNS`.
        area: The number of pixels that each mask covers.
    """

    columns: dict[str, Any]
    area: Ints

    def boxes(self, rows: Ints) -> Floats:
        """Return the box around the mask in each of these rows, as x, y, width and height."""
        from pycocotools import mask as coco

        rles = rles_of(pd.DataFrame(self.columns).iloc[rows])
        return np.asarray(coco.toBbox(rles)) if rles else np.zeros((0, 4))


def read_masks(boxes: BoxFile, sizes: Floats, needed: Ints, findings: Findings) -> Masks:
    """Parse and check the masks of a file.

    Args:
        boxes: The file's objects.
        sizes: The width and height of each object's image, or NaN where they are not known.
        needed: The rows whose masks are read. The others get an empty mask.
        findings: Where faults are recorded.

    Raises:
        InputError: If a mask is missing, malformed or of another size than its image.
    """
    written = boxes.masks or []
    runs = [_EMPTY_MASK] * len(sizes)
    faults = np.full(len(sizes), "", dtype=object)
    for row in needed.tolist():
        try:
            runs[row] = _compressed(written[row], sizes, row)
        except _FaultyMask as error:
            faults[row] = error.args[0]
    texts: list[Any] = [each.counts for each in runs]
    height, width = np.array([each.size for each in runs], dtype=np.int64).reshape(-1, 2).T
    pixels, area = measure_runs(texts)
    read = np.isin(np.arange(len(sizes)), needed) & (faults == "")
    faults[read & (np.abs(sizes - np.column_stack([width, height])) >= 1).any(axis=1)] = "size"
    faults[read & (pixels != height * width)] = "runs"
    for fault in pd.unique(faults[faults != ""]):
        boxes.flag(
            findings, faults == fault, "mask", lambda at: raw_text(written[at]), _REMEDIES[fault]
        )
    findings.stop_if_flagged()
    columns = pd.array(texts, dtype="str"), height.astype(np.int32), width.astype(np.int32)
    return Masks(dict(zip(MASK_COLUMNS, columns, strict=True)), area)


def _compressed(written: msgspec.Raw, sizes: Floats, row: int) -> _Runs:
    """Convert one row's mask, in any of COCO's forms, to compressed run lengths."""
    try:
        mask: _Runs | list[Any] | None = _DECODER.decode(written) if len(written) else None
    except (ValueError, RecursionError):
        raise _FaultyMask("form") from None
    if not isinstance(mask, _Runs):
        return _from_polygons(mask or [], *sizes[row].tolist())
    height, width = mask.size
    if height < 1 or width < 1 or height * width > limits.MOST_PIXELS:
        raise _FaultyMask("form" if min(height, width) < 1 else "too large")
    if isinstance(mask.counts, str):
        return mask
    if sum(mask.counts) != height * width or min(mask.counts) < 0:
        raise _FaultyMask("runs")
    return _encoded([{"size": [height, width], "counts": mask.counts}], height, width)


def _from_polygons(polygons: list[Any], width: float, height: float) -> _Runs:
    if not any(polygons):
        raise _FaultyMask("missing")
    if not any(isinstance(each, list) for each in polygons):
        polygons = [polygons]
    if not all(isinstance(each, list) for each in polygons):
        raise _FaultyMask("form")
    if sum(map(len, polygons)) >= _LEAST_NUMBERS and max(map(max, filter(None, polygons))) <= 1:
        raise _FaultyMask("no pixels")
    if any(len(each) % 2 for each in polygons):
        raise _FaultyMask("form")
    if len(polygons) > 2 and all(len(each) == 2 for each in polygons):
        polygons = [[number for corner in polygons for number in corner]]
    if np.isnan(width):
        raise _FaultyMask("no size")
    if width * height > limits.MOST_PIXELS:
        raise _FaultyMask("too large")
    size, reach = (int(height), int(width)), 10 * max(width, height)
    polygons = [each for each in polygons if len(each) >= _LEAST_NUMBERS]
    for each in polygons:
        inside = isfinite(sum(each)) and -reach < min(each) <= max(each) < reach
        if not inside or _is_too_long(each, reach):
            raise _FaultyMask("outside")
    return _encoded(polygons or [{"size": size, "counts": [size[0] * size[1]]}], *size)


def _is_too_long(polygon: list[float], reach: float) -> bool:
    """Return whether a polygon's outline is so long that drawing it would take too much memory."""
    if len(polygon) * 2 * reach < _LONGEST_OUTLINE:
        return False
    return bool(np.abs(np.diff(np.reshape(polygon, (-1, 2)), axis=0)).sum() > _LONGEST_OUTLINE)


def _encoded(parts: list[Any], height: int, width: int) -> _Runs:
    from pycocotools import mask as coco

    merged = coco.merge(coco.frPyObjects(parts, height, width))
    return _Runs((height, width), merged["counts"].decode())
