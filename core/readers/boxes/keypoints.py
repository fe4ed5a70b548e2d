"""Parses and checks keypoints in COCO's format."""

import re
from typing import Any

import msgspec
import numpy as np

from slicewise.core.arrays import Floats, Ints
from slicewise.core.errors import file_error
from slicewise.core.readers.boxes.box_file import BoxFile, raw_text
from slicewise.core.readers.files.findings import Findings

MOST_KEYPOINTS = 1000
_LARGEST_COORDINATE = 1e9
_DECODER = msgspec.json.Decoder(list[float | list[float | None] | None] | None, strict=False)
_LEFT = re.compile(r"left|(?<![a-z])l|l$")
_FORM_REMEDY = "Keypoints are a list of finite numbers: x, y and visibility for each."


def listed_numbers(boxes: BoxFile, findings: Findings) -> list[list[Any]]:
    """Return each object's keypoints as one flat list of numbers, which is empty if it has none.

    Raises:
        InputError: If some keypoints are not a list of numbers, or `findings` has earlier faults.
    """
    lists: list[list[Any]] = []
    bad = np.zeros(len(boxes.score), dtype=bool)
    for row, written in enumerate(boxes.keypoints or [msgspec.Raw()] * len(bad)):
        try:
            numbers = (_DECODER.decode(written) if len(written) else None) or []
        except (ValueError, RecursionError):
            numbers, bad[row] = [], True
        if list in map(type, numbers):
            numbers = [n for each in numbers for n in (each if isinstance(each, list) else [each])]
        lists.append(numbers)
    _flag(boxes, findings, bad, _FORM_REMEDY)
    findings.stop_if_flagged()
    return lists


def as_points(
    boxes: BoxFile,
    lists: list[list[Any]],
    counts: Ints,
    most: int,
    findings: Findings,
    *,
    of_truth: bool,
) -> Floats:
    """Arrange flat lists of keypoints in an array of x, y and visibility.

    Args:
        boxes: The file that the lists are from, for error messages.
        lists: Each object's numbers, as `listed_numbers` returns them.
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
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    points = np.full((len(lists), most, 3), np.nan)
    default_visibility = 0 if of_truth else 1
    for count in np.unique(counts).tolist():
        has_count = counts == count
        points[has_count, :count] = 0, 0, default_visibility
        for per_point in (3,) if of_truth else (2, 3):
            rows = np.flatnonzero(has_count & (lengths == per_point * count))
            numbers = np.array([lists[row] for row in rows.tolist()], dtype=np.float64)
            points[rows, :count, :per_point] = numbers.reshape(len(rows), count, per_point)
        misfit = has_count & (lengths != 3 * count) & (lengths != (0 if of_truth else 2 * count))
        remedy = f"Its class has {count} keypoints, so give {3 * count} numbers, three for each."
        _flag(boxes, findings, misfit, remedy)
    in_use = np.arange(most) < counts[:, None]
    if of_truth:
        points[in_use & (points[..., 2] <= 0)] = 0
    is_sound = (np.abs(points) < _LARGEST_COORDINATE).all(axis=2)
    _flag(boxes, findings, (in_use & ~is_sound).any(axis=1), _FORM_REMEDY)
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
