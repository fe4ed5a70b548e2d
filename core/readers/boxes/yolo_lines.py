"""Parses the longer lines that Ultralytics writes: polygons, rotated boxes, poses, track ids.

A line is a class, a shape, then a score if it was saved, and then a track id if there is one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools, Floats
from slicewise.core.readers.boxes.box_file import FractionalShapes

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?"
_LONG_LINE = rf"^\d+(\.0*)?(\s+{_NUMBER}){{6,}}$"
_ANY_LINE = rf"^\d+(\.0*)?(\s+{_NUMBER})+$"
_TRACK_ID = r"\s+[1-9]\d*$"
_LATER_TRACK_ID = r"\s([3-9]|[1-9]\d+)$"  # 1 and 2 could be a coordinate or a visibility
_LARGEST_FRACTION = 2  # the corner of a rotated box may lie outside the image
_VISIBILITIES = (0, 1, 2)
_LEAST_INSIDE = 0.8  # of a pose's points, in or near its box
PoseForm = tuple[int, int]  # how many keypoints, and how many numbers for each


@dataclass(frozen=True, kw_only=True, eq=False)
class ShapeLines:
    """The parsed lines. Every field but `sound` covers only the lines that could be read.

    Attributes:
        sound: A mask of the lines that could be read.
        classes: Each line's class number, as text.
        box: Each line's box as its centre and size, in fractions of the image.
        score: Each line's score, or None if the lines have none.
        shapes: The polygons or keypoints. None for plain boxes that only a track id made longer.
        has_track_ids: Whether the lines ended in track ids, which were dropped.
        may_be_poses: Whether lines that were read as polygons could be poses too.
    """

    sound: Bools
    classes: pa.Array
    box: Floats
    score: Floats | None
    shapes: FractionalShapes | None
    has_track_ids: bool
    may_be_poses: bool = False


class _Parsed(NamedTuple):
    fits: Bools  # which of the lines have this form
    box: Floats
    is_scored: bool
    shapes: FractionalShapes | None


def read_shape_lines(lines: pa.Array, stated: Sequence[PoseForm]) -> ShapeLines | None:
    """Parse lines as polygons, poses or tracked boxes, whichever fits most of them.

    Args:
        lines: The lines of all the label files.
        stated: The forms that a pose is known to have, if any.

    Returns:
        The parsed lines, or None if they are plain boxes or in no form that Ultralytics writes.
    """
    if not pc.any(pc.match_substring_regex(lines, _LONG_LINE)).as_py():
        return None
    sound = np.array(pc.match_substring_regex(lines, _ANY_LINE), dtype=bool)
    numeric = lines.filter(sound)
    classes, rows = _numbers(numeric)
    if np.mean([np.abs(row[:4]).max() <= _LARGEST_FRACTION for row in rows]) < 0.5:
        return None
    is_tracked = _has_track_ids(numeric, rows, stated)
    if is_tracked:
        classes, rows = _numbers(pc.replace_substring_regex(numeric, _TRACK_ID, ""))
    lengths = np.array([len(row) for row in rows])
    usual_length = int(np.bincount(lengths).argmax())
    usual_rows = np.array([row for row in rows if len(row) == usual_length])
    pose, may_be_poses = None, False
    if stated or len(usual_rows) >= 0.9 * len(rows):
        pose, may_be_poses = _pose_form(usual_rows, stated)
    fits, box, is_scored, shapes = (
        _polygons(rows) if pose is None else _poses(rows, usual_length, pose)
    )
    sound[sound] = fits
    return ShapeLines(
        sound=sound,
        classes=classes.filter(fits),
        box=box,
        score=np.array([row[-1] for row in compress(rows, fits)]) if is_scored else None,
        shapes=shapes,
        has_track_ids=is_tracked,
        may_be_poses=may_be_poses,
    )


def _poses(rows: list[Floats], length: int, form: PoseForm) -> _Parsed:
    """Read the rows that have `length` numbers as a box, keypoints and an optional score."""
    count, parts = form
    fits = np.array([len(row) == length for row in rows])
    numbers = np.array(list(compress(rows, fits)))
    points = np.full((len(numbers), count, 3), 2.0)
    points[..., :parts] = numbers[:, 4 : 4 + count * parts].reshape(-1, count, parts)
    if parts == 2:
        points[(points[..., :2] <= 0).all(axis=2), 2] = 0
    shapes = FractionalShapes("keypoints", list(points))
    return _Parsed(fits, numbers[:, :4], length > 4 + count * parts, shapes)


def _polygons(rows: list[Floats]) -> _Parsed:
    """Read the rows as polygons. If most have an odd count of numbers, the last is a score."""
    lengths = np.array([len(row) for row in rows])
    is_scored = bool(np.mean(lengths % 2) > 0.5)
    corners = [row[: len(row) // 2 * 2] for row in rows]
    # A model's mask may be empty, and then its line has no corners.
    fits = (lengths % 2 == is_scored) & (is_scored | (lengths >= 4))
    fits &= [np.abs(each).max(initial=0) <= _LARGEST_FRACTION for each in corners]
    corners = list(compress(corners, fits))
    box = np.reshape([each if len(each) == 4 else _box_around(each) for each in corners], (-1, 4))
    shapes = FractionalShapes("masks", list(map(_outline, corners))) if lengths.max() > 5 else None
    return _Parsed(fits, box, is_scored, shapes)


def _numbers(lines: pa.Array) -> tuple[pa.Array, list[Floats]]:
    """Split lines into their classes, and an array of the other numbers for each line."""
    parts = pc.utf8_split_whitespace(lines)
    numbers = np.array(pc.cast(parts.flatten(), pa.float64()))
    rows = [row[1:] for row in np.split(numbers, np.array(parts.offsets)[1:-1])]
    return pc.list_element(parts, 0), rows


def _has_track_ids(lines: pa.Array, rows: list[Floats], stated: Sequence[PoseForm]) -> bool:
    if pc.any(pc.match_substring_regex(lines, _LATER_TRACK_ID)).as_py():
        # One stray number among many lines is a fault, and no id.
        return bool(np.mean(pc.match_substring_regex(lines, _TRACK_ID)) > 0.5)
    if not pc.all(pc.match_substring_regex(lines, _TRACK_ID)).as_py():
        return False
    if len({len(row) for row in rows}) > 1:
        return True
    numbers = np.array(rows)
    pose = _pose_form(numbers, stated)[0]
    return pose is None or numbers.shape[1] > 4 + pose[0] * pose[1]


def _pose_form(numbers: Floats, stated: Sequence[PoseForm]) -> tuple[PoseForm | None, bool]:
    """Guess whether rows of equal length are poses, and in which form.

    Returns:
        The count of keypoints and of numbers for each, or None for polygons; and whether rows that
        were taken for polygons could be poses too.
    """
    after_box = numbers.shape[1] - 4
    for count, parts in stated:
        if after_box - count * parts in (0, 1):
            return (count, parts), False
    if after_box >= 3 and after_box % 3 < 2:
        thirds = numbers[:, 6 : 4 + after_box // 3 * 3 : 3]
        if np.isin(thirds, _VISIBILITIES).all() and thirds.any():
            return (after_box // 3, 3), False
    # Two points after the box would be the four corners of a rotated box just as well.
    forms = [
        (after_box // parts, parts) for parts in (3, 2) if after_box >= 6 and after_box % parts < 2
    ]
    shares = {form: _share_in_their_boxes(numbers, *form) for form in forms}
    likely = [form for form in forms if shares[form] >= _LEAST_INSIDE]
    if scored := [(count, parts) for count, parts in likely if after_box > count * parts]:
        return max(scored, key=shares.__getitem__), False
    return None, bool(likely)


def _share_in_their_boxes(numbers: Floats, count: int, parts: int) -> float:
    """Read the rows as poses, and return the share of visible points in or near their box."""
    centre, size = numbers[:, None, :2], numbers[:, None, 2:4]
    if (np.abs(centre - 0.5) + size / 2 <= 0.52).all(axis=2).mean() < 0.9:
        return 0  # the first four numbers are no boxes within the image
    points = numbers[:, 4 : 4 + count * parts].reshape(-1, count, parts)
    is_seen = points[..., 2] > 0.5 if parts == 3 else points.any(axis=2)
    inside = (np.abs(points[..., :2] - centre) <= 0.75 * size)[is_seen].all(axis=1)
    return float(inside.mean()) if inside.size else 0


def _outline(numbers: Floats) -> Floats:
    """Return a polygon's corners. Four numbers are a box's centre and size, not two corners."""
    if len(numbers) != 4:
        return numbers.reshape(-1, 2)
    return np.asarray(
        numbers[:2] + numbers[2:] * [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]]
    )


def _box_around(numbers: Floats) -> Floats:
    if not len(numbers):
        return np.zeros(4)
    low, high = numbers.reshape(-1, 2).min(axis=0), numbers.reshape(-1, 2).max(axis=0)
    return np.concatenate([(low + high) / 2, high - low])
