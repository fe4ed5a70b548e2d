"""The intersection over union of two annotations."""

import math
from typing import Any

import numpy as np

from slicewise.core.arrays import Floats
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import quoted

_CELLS_AT_ONCE = 1_000_000


def iou(a: Any, b: Any) -> float:
    """Return the intersection over union of two boxes or polygons, or 0 if neither has an area.

    A polygon that crosses itself is filled by the even-odd rule.

    Args:
        a: A `BoundingBox` or a `Polygon`.
        b: The other box or polygon.

    Raises:
        SlicewiseError: If either is another kind of value, or has a coordinate that is not finite.
    """
    if hasattr(a, "top_left") and hasattr(b, "top_left"):
        one, other = _edges(a), _edges(b)
        wide = min(one[2], other[2]) - max(one[0], other[0])
        tall = min(one[3], other[3]) - max(one[1], other[1])
        if wide <= 0 or tall <= 0:
            return 0.0
        areas = sum((right - left) * (bottom - top) for left, top, right, bottom in (one, other))
        return wide * tall / (areas - wide * tall)
    return _iou_of_outlines(_outline(a), _outline(b))


def _edges(box: Any) -> tuple[float, float, float, float]:
    """Return a box's left, top, right and bottom, whichever two opposite corners it was given."""
    x0, y0, x1, y1 = map(float, (*box.top_left, *box.bottom_right))
    if not math.isfinite(x0 + y0 + x1 + y1):
        raise SlicewiseError(f"{quoted(box)} has a coordinate that is not finite.")
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _outline(shape: Any) -> Floats:
    if hasattr(shape, "top_left"):
        left, top, right, bottom = _edges(shape)
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    is_polygon = getattr(shape, "_kind", None) == "Polygon"
    points = np.array(shape.points if is_polygon else [], dtype=float)
    if points.shape[1:] != (2,) or not np.isfinite(points).all():
        raise SlicewiseError(f"{quoted(shape)} is no box or polygon of finite (x, y) points.")
    return points


def _iou_of_outlines(one: Floats, other: Floats) -> float:
    """Cut the plane into upright strips at every corner and crossing, and add up the strips.

    No two edges cross inside a strip, so its middle line gives its areas exactly.
    """
    if (one.min(axis=0) >= other.max(axis=0)).any() or (other.min(axis=0) >= one.max(axis=0)).any():
        return 0.0
    starts = np.concatenate([one, other])
    ends = np.concatenate([np.roll(one, -1, axis=0), np.roll(other, -1, axis=0)])
    cuts = np.unique(np.concatenate([starts[:, 0], _crossings(starts, ends - starts)]))
    middles, widths = (cuts[1:] + cuts[:-1]) / 2, np.diff(cuts)
    shared = union = 0.0
    step = _CELLS_AT_ONCE // len(starts) + 1
    for at in range(0, len(middles), step):
        both, either = _lengths_inside(middles[at : at + step], starts, ends, len(one))
        shared += float(both @ widths[at : at + step])
        union += float(either @ widths[at : at + step])
    return shared / union if union > 0 else 0.0


def _crossings(starts: Floats, steps: Floats) -> Floats:
    """Return the x of each point at which two edges cross."""
    found = [np.zeros(0)]
    for at, (start, step) in enumerate(zip(starts, steps, strict=True)):
        apart, later = starts[at + 1 :] - start, steps[at + 1 :]
        turn = step[0] * later[:, 1] - step[1] * later[:, 0]
        with np.errstate(divide="ignore", invalid="ignore"):  # parallel edges never cross
            along_this = (apart[:, 0] * later[:, 1] - apart[:, 1] * later[:, 0]) / turn
            along_that = (apart[:, 0] * step[1] - apart[:, 1] * step[0]) / turn
        crosses = (along_this > 0) & (along_this < 1) & (along_that > 0) & (along_that < 1)
        found.append(start[0] + along_this[crosses] * step[0])
    return np.concatenate(found)


def _lengths_inside(xs: Floats, starts: Floats, ends: Floats, first: int) -> tuple[Floats, Floats]:
    """Return how much of the upright line at each x is inside both outlines, and inside either.

    The edges run from `starts` to `ends`, and the `first` of them belong to one outline.
    """
    x = xs[:, np.newaxis]
    is_met = (starts[:, 0] < x) != (ends[:, 0] < x)
    with np.errstate(divide="ignore", invalid="ignore"):  # an upright edge is never met
        slopes = (ends[:, 1] - starts[:, 1]) / (ends[:, 0] - starts[:, 0])
        heights = np.where(is_met, starts[:, 1] + slopes * (x - starts[:, 0]), np.nan)
    order = np.argsort(heights, axis=1)  # the edges that are not met come last
    gaps = np.nan_to_num(np.diff(np.take_along_axis(heights, order, axis=1), axis=1))
    in_one = np.cumsum(order < first, axis=1)[:, :-1] % 2 == 1
    in_other = np.cumsum(order >= first, axis=1)[:, :-1] % 2 == 1
    return (gaps * (in_one & in_other)).sum(axis=1), (gaps * (in_one | in_other)).sum(axis=1)
