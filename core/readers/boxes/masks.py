"""Converts COCO masks, whether polygons or run lengths, to compressed run-length encoding."""

from collections import defaultdict
from functools import partial
from math import hypot, isfinite, isnan
from typing import Any

import msgspec
import numpy as np
import pyarrow.compute as pc

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.messages import option_hint
from slicewise.core.model.run_lengths import measure_runs
from slicewise.core.model.shapes import CompressedMasks
from slicewise.core.readers.boxes.box_file import BoxFile, raw_text
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.findings import Findings
from slicewise.core.text_buffers import as_text_array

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


def read_masks(
    boxes: BoxFile, sizes: Floats, needed: Ints, findings: Findings
) -> tuple[CompressedMasks, Ints]:
    """Parse and check the masks of a file.

    Args:
        boxes: The file's objects.
        sizes: The width and height of each object's image, or NaN where they are not known.
        needed: The rows whose masks are read. The others get an empty mask.
        findings: Where faults are recorded.

    Returns:
        A mask for each object, and the number of pixels that each covers.

    Raises:
        InputError: If a mask is missing, malformed or of another size than its image.
    """
    written = boxes.masks or []
    is_read = np.zeros(len(sizes), dtype=bool)
    is_read[needed] = True
    faults: dict[str, Bools] = {}
    if isinstance(written, CompressedMasks):
        masks = _emptied(written, ~is_read)
    else:
        masks, faults = _converted(written, sizes, needed)
    for rows in faults.values():
        is_read &= ~rows
    pixels, area = measure_runs(masks.texts)
    is_damaged = is_read & (pixels != masks.heights * masks.widths)
    differs = (np.abs(sizes[:, 0] - masks.widths) >= 1) | (np.abs(sizes[:, 1] - masks.heights) >= 1)
    faults["runs"] = is_damaged | faults.get("runs", False)
    faults["size"] = is_read & differs & ~is_damaged
    for fault in sorted(faults, key=lambda fault: int(faults[fault].argmax()) if len(sizes) else 0):
        boxes.flag(findings, faults[fault], "mask", partial(_as_written, written), _REMEDIES[fault])
    findings.stop_if_flagged()
    return masks, area


def _as_written(written: list[msgspec.Raw] | CompressedMasks, row: int) -> str:
    """Return the start of one row's mask, for an error message."""
    if isinstance(written, list):
        return raw_text(written[row])
    size = int(written.heights[row]), int(written.widths[row])
    return raw_text(msgspec.Raw(msgspec.json.encode(_Runs(size, written.texts[row].as_py()))))


def _emptied(masks: CompressedMasks, unread: Bools) -> CompressedMasks:
    """Return the masks with an empty one in each of the `unread` rows."""
    if not unread.any():
        return masks
    heights, widths = np.where(unread, 1, [masks.heights, masks.widths])
    return CompressedMasks(pc.if_else(unread, _EMPTY_MASK.counts, masks.texts), heights, widths)


def _converted(
    written: list[msgspec.Raw], sizes: Floats, needed: Ints
) -> tuple[CompressedMasks, dict[str, Bools]]:
    """Convert the needed masks one by one. Return too which rows have each kind of fault."""
    runs = [_EMPTY_MASK] * len(sizes)
    faults: dict[str, Bools] = defaultdict(lambda: np.zeros(len(sizes), dtype=bool))
    for row, width, height in zip(needed.tolist(), *sizes[needed].T.tolist(), strict=True):
        try:
            runs[row] = _compressed(written[row], width, height)
        except _FaultyMask as error:
            faults[error.args[0]][row] = True
    heights, widths = np.array([each.size for each in runs], dtype=np.int64).reshape(-1, 2).T
    return CompressedMasks(as_text_array([each.counts for each in runs]), heights, widths), dict(
        faults
    )


def _compressed(written: msgspec.Raw, image_width: float, image_height: float) -> _Runs:
    """Convert one row's mask, in any of COCO's forms, to compressed run lengths."""
    try:
        mask: _Runs | list[Any] | None = _DECODER.decode(written) if len(written) else None
    except (ValueError, RecursionError):
        raise _FaultyMask("form") from None
    if not isinstance(mask, _Runs):
        return _from_polygons(mask or [], image_width, image_height)
    height, width = mask.size
    if height < 1 or width < 1 or height * width > limits.MOST_PIXELS:
        raise _FaultyMask("form" if min(height, width) < 1 else "too large")
    if isinstance(mask.counts, str):
        return mask
    if sum(mask.counts) != height * width or min(mask.counts) < 0:
        raise _FaultyMask("runs")
    return _encoded([{"size": [height, width], "counts": mask.counts}], height, width)


def _from_polygons(written: list[Any], width: float, height: float) -> _Runs:
    polygons = _as_polygons(written)
    if isnan(width):
        raise _FaultyMask("no size")
    if width * height > limits.MOST_PIXELS:
        raise _FaultyMask("too large")
    size, reach = (int(height), int(width)), 10 * max(width, height)
    polygons = [each for each in polygons if len(each) >= _LEAST_NUMBERS]
    for each in polygons:
        # No number is larger than the root of their squares, which is quicker to find.
        is_near = hypot(*each) < reach or (
            isfinite(sum(each)) and -reach < min(each) <= max(each) < reach
        )
        if not is_near or _is_too_long(each, reach):
            raise _FaultyMask("outside")
    return _encoded(polygons or [{"size": size, "counts": [size[0] * size[1]]}], *size)


def _as_polygons(polygons: list[Any]) -> list[list[float]]:
    """Return a mask's polygons as flat lists of numbers, however they were nested."""
    only = polygons[0] if len(polygons) == 1 else None
    if only and isinstance(only, list) and only[0] > 1 and not len(only) % 2:
        return polygons  # the usual case, which passes every check below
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
        return [[number for corner in polygons for number in corner]]
    return polygons


def _is_too_long(polygon: list[float], reach: float) -> bool:
    """Return whether a polygon's outline is so long that drawing it would take too much memory."""
    if len(polygon) * 2 * reach < _LONGEST_OUTLINE:
        return False
    return bool(np.abs(np.diff(np.reshape(polygon, (-1, 2)), axis=0)).sum() > _LONGEST_OUTLINE)


def _encoded(parts: list[Any], height: int, width: int) -> _Runs:
    import pycocotools.mask as coco

    rles = coco.frPyObjects(parts, height, width)
    merged = rles[0] if len(rles) == 1 else coco.merge(rles)
    return _Runs((height, width), merged["counts"].decode())
