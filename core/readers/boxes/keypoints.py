"""Parses and checks keypoints in COCO's format."""

import re
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from slicewise.core.arrays import Floats, Ints, batches, ranges
from slicewise.core.errors import file_error
from slicewise.core.readers.boxes.box_file import BoxFile, raw_text
from slicewise.core.readers.files.findings import Findings

MOST_KEYPOINTS = 1000
_LARGEST_COORDINATE = 1e9
_DECODER = msgspec.json.Decoder(list[float | list[float | None] | None] | None, strict=False)
_FLAT_DECODER = msgspec.json.Decoder(list[float])
_BYTES_AT_ONCE = 2**18  # of JSON, whose numbers are Python objects until they join the array
_LEFT = re.compile(r"left|(?<![a-z])l|l$")
_FORM_REMEDY = "Keypoints are a list of finite numbers: x, y and visibility for each."


def listed_numbers(boxes: BoxFile, findings: Findings) -> tuple[Floats, Ints]:
    """Return the numbers of all the objects' keypoints in one array, and how many each has.

    Raises:
        InputError: If some keypoints are not a list of numbers, or `findings` has earlier faults.
    """
    written = boxes.keypoints or [msgspec.Raw()] * len(boxes.score)
    parts, lengths = [np.zeros(0)], np.zeros(len(written), dtype=np.int64)
    bad = np.zeros(len(written), dtype=bool)
    for rows in batches(np.fromiter(map(len, written), np.int64), _BYTES_AT_ONCE):
        lists = list(map(_flat_list, written[rows]))
        bad[rows] = [each is None for each in lists]
        lengths[rows] = [len(each or ()) for each in lists]
        numbers = chain.from_iterable(filter(None, lists))
        parts.append(np.fromiter(numbers, np.float64, int(lengths[rows].sum())))
    _flag(boxes, findings, bad, _FORM_REMEDY)
    findings.stop_if_flagged()
    return np.concatenate(parts), lengths


def _flat_list(written: msgspec.Raw) -> list[Any] | None:
    """Return one object's numbers, however they are nested, or None if they are no numbers."""
    with suppress(ValueError):
        return _FLAT_DECODER.decode(written)
    try:
        numbers = (_DECODER.decode(written) if len(written) else None) or []
    except (ValueError, RecursionError):
        return None
    return [n for each in numbers for n in (each if isinstance(each, list) else [each])]


def as_points(
    boxes: BoxFile,
    numbers: Floats,
    lengths: Ints,
    counts: Ints,
    most: int,
    findings: Findings,
    *,
    of_truth: bool,
) -> Floats:
    """Arrange flat lists of keypoints in an array of x, y and visibility.

    Args:
        boxes: The file that the numbers are from, for error messages.
        numbers: The objects' numbers, as `listed_numbers` returns them.
        lengths: How many of those each object has.
        counts: The number of keypoints that each object's class has.
        most: The number of keypoints that the array has room for.
        findings: Where faults are recorded.
        of_truth: Whether the file is ground truth, which may leave a list empty. A model may
            instead give x and y without the visibility.

    Returns:
        An array of shape (objects, `most`, 3), with NaN beyond each object's count.

    Raises:
        InputError: If `most` is over the limit, or a list has the wrong length or a bad number.
    """
    if most > MOST_KEYPOINTS:
        raise file_error(findings.file, f"An object may have at most {MOST_KEYPOINTS:,} keypoints.")
    firsts, points = np.cumsum(lengths) - lengths, np.full((len(lengths), most, 3), np.nan)
    default_visibility = 0 if of_truth else 1
    for count in np.unique(counts).tolist():
        has_count = counts == count
        points[has_count, :count] = 0, 0, default_visibility
        for per_point in (3,) if of_truth else (2, 3):
            rows = np.flatnonzero(has_count & (lengths == per_point * count))
            is_all = len(rows) == len(lengths)
            own = numbers if is_all else numbers[ranges(firsts[rows], lengths[rows])]
            points[rows, :count, :per_point] = own.reshape(len(rows), count, per_point)
        misfit = has_count & (lengths != 3 * count) & (lengths != (0 if of_truth else 2 * count))
        remedy = f"Its class has {count} keypoints, so give {3 * count} numbers, three for each."
        _flag(boxes, findings, misfit, remedy)
    if of_truth:
        points[points[..., 2] <= 0] = 0
    is_sound = (points < _LARGEST_COORDINATE) & (points > -_LARGEST_COORDINATE)
    # Beyond an object's count all is NaN, so it has three sound numbers for each point at most.
    _flag(boxes, findings, np.count_nonzero(is_sound, axis=(1, 2)) < 3 * counts, _FORM_REMEDY)
    findings.stop_if_flagged()
    return points


def boxes_around(points: Floats, *, of_truth: bool) -> Floats:
    """Return the box around each object's keypoints, as x, y, width and height.

    Args:
        points: The keypoints, as `as_points` returns them.
        of_truth: Whether only labelled points count. For detections all do, as in pycocotools.
    """
    taken = (points[..., 2:] > 0) if of_truth else ~np.isnan(points[..., 2:])
    low = np.min(points[..., :2], axis=1, where=taken, initial=np.inf)
    high = np.max(points[..., :2], axis=1, where=taken, initial=-np.inf)
    return np.where(taken.any(axis=1), np.hstack([low, high - low]), 0)


def left_and_right(names: list[str]) -> list[list[int]]:
    """Return the index pairs, left then right, of the keypoints that swap in a mirror image.

    >>> left_and_right(["nose", "left_eye", "right_eye", "R-Paw", "L-Paw", "tail"])
    [[1, 2], [4, 3]]
    """
    plain = [name.lower() for name in names]
    places = {name: at for at, name in enumerate(plain)}
    pairs = []
    for at, name in enumerate(plain):
        for left in _LEFT.finditer(name):
            right = "r" if left[0] == "l" else "right"
            mirrored = name[: left.start()] + right + name[left.end() :]
            if mirrored in places:
                pairs.append([at, places[mirrored]])
    return pairs


def _flag(boxes: BoxFile, findings: Findings, bad: np.ndarray, remedy: str) -> None:
    written = boxes.keypoints or []
    boxes.flag(findings, bad, "keypoints", lambda at: raw_text(written[at]), remedy)
