"""`Spans`: many masks as stretches of pixels, to measure and compare without drawing them.

Pixels are numbered down the columns, as COCO does. All the masks lie along one line, each in a slot
of its own, so that one operation on two sorted arrays serves them all.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from slicewise.core.arrays import Floats, Ints, batches, ranges, sums_between
from slicewise.core.model.run_lengths import CHARACTERS_AT_ONCE, decode_runs
from slicewise.core.parallel import cached_property

_SLOT = 2**30  # over twice the pixels of the largest mask, which leaves room to move it sideways


@dataclass(frozen=True, eq=False)
class Spans:
    """Some masks. There must be under eight million, for floats to hold their places exactly.

    Attributes:
        edges: The place of each span's first pixel, then the place after its last, in rising order.
        heights: The height of each mask's image.
        widths: The width of each mask's image.
    """

    edges: Ints
    heights: Ints
    widths: Ints

    @classmethod
    def decode(cls, texts: pa.Array, heights: Ints, widths: Ints) -> "Spans":
        """Decode sound compressed run lengths, given the size of each one's image.

        >>> from slicewise.core.text_buffers import as_text_array
        >>> masks = Spans.decode(as_text_array(["1231"]), np.array([3]), np.array([3]))
        >>> masks.edges.tolist(), masks.areas.tolist(), masks.boxes.tolist()
        ([1, 3, 6, 9], [5], [[0, 0, 3, 3]])
        """
        heights, widths = heights.astype(np.int64), widths.astype(np.int64)
        runs, bounds = decode_runs(texts)
        runs[bounds[1:-1]] += _SLOT - (heights * widths)[:-1]
        ends = np.cumsum(runs)
        # A last run that lies outside its mask ends at no edge.
        edges = np.delete(ends, bounds[1:][np.diff(bounds) % 2 == 1] - 1)
        return cls(_without_doubles(edges), heights, widths)

    @cached_property
    def areas(self) -> Ints:
        """The number of pixels in each mask."""
        return np.diff(self._covered[self._bounds])

    @cached_property
    def boxes(self) -> Ints:
        """A row for each mask, with the left, top, right and bottom of its box, or with zeros."""
        boxes = np.zeros((len(self.heights), 4), dtype=np.int64)
        filled = np.flatnonzero(np.diff(self._bounds))
        firsts, stops = self._bounds[filled], self._bounds[filled + 1]
        starts, ends, heights = self.edges[::2], self.edges[1::2], self.heights[filled]
        rows = (starts & (_SLOT - 1)) % np.repeat(heights, stops - firsts)
        top = np.minimum.reduceat(rows, firsts)
        bottom = np.maximum.reduceat(rows + self._lengths, firsts)
        wraps = bottom > heights  # a span that goes on in the next column touches top and bottom
        top[wraps], bottom[wraps] = 0, heights[wraps]
        left = starts[firsts] % _SLOT // heights
        right = (ends[stops - 1] - 1) % _SLOT // heights + 1
        boxes[filled] = np.column_stack([left, top, right, bottom])
        return boxes

    def most_shared(self, ours: Ints, other: "Spans", theirs: Ints) -> Ints:
        """Return an upper bound on `shared`, which takes no time for the masks' pixels."""
        one, two = self.boxes.take(ours, axis=0), other.boxes.take(theirs, axis=0)
        sides = np.minimum(one[:, 2:], two[:, 2:]) - np.maximum(one[:, :2], two[:, :2])
        sides = np.maximum(sides, 0)
        smaller = np.minimum(self.areas[ours], other.areas[theirs])
        return np.asarray(np.minimum(sides[:, 0] * sides[:, 1], smaller))

    def shared(self, ours: Ints, other: "Spans", theirs: Ints) -> Floats:
        """Count the pixels that pairs of masks have in common.

        Args:
            ours: Each pair's mask among these.
            other: Other masks.
            theirs: Each pair's mask among those. Its image must have the same size.
        """
        firsts, counts = 2 * self._bounds[ours], 2 * np.diff(self._bounds)[ours]
        shared = np.zeros(len(ours))
        for part in batches(counts, CHARACTERS_AT_ONCE) if len(other.edges) else ():
            edges = self.edges.take(ranges(firsts[part], counts[part]))
            edges += np.repeat((theirs[part] - ours[part]) * _SLOT, counts[part])
            # The other masks' pixels before a place rise by 1 inside a span, and by 0 outside.
            before = np.interp(edges, *other._pixels_before)
            bounds = np.append(0, np.cumsum(counts[part] // 2))
            shared[part] = sums_between(before[1::2] - before[::2], bounds)
        return shared

    def bands(self, depths: Ints) -> "Spans":
        """Return the pixels of each mask that are at most its `depths` away from the outside.

        The distance is the larger of those across and down. Beyond the image is outside too.
        """
        core = self._cores(depths)
        return Spans(_without_doubles(_merged(self.edges, core)), self.heights, self.widths)

    def _cores(self, depths: Ints) -> Ints:
        """Return the edges of the masks after eroding each by a square of 2 * depth + 1 pixels."""
        sides, boxes = 2 * depths + 1, self.boxes
        is_large = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= sides
        shortest = np.repeat(np.where(is_large, sides, _SLOT), np.diff(self._bounds))
        starts, ends = self._cut_into_columns(np.flatnonzero(self._lengths >= shortest))
        inward = depths[starts // _SLOT]
        starts, ends = _filled(starts + inward, ends - inward)
        # Across, each step keeps what the masks share with a copy that is moved to the right,
        # and so doubles the number of columns that are known to be inside.
        known = np.where(is_large, 1, sides)
        while (steps := np.minimum(known, sides - known)).any():
            moves = (steps * self.heights)[starts // _SLOT]
            starts, ends = _merged(starts, starts + moves), _merged(ends, ends + moves)
            starts, ends = _filled(starts[1:], ends[:-1])
            known += steps
        back = (depths * self.heights)[starts // _SLOT]
        return np.column_stack([starts - back, ends - back]).ravel()

    def _cut_into_columns(self, spans: Ints) -> tuple[Ints, Ints]:
        """Return the starts and ends of some spans, cut wherever they pass to another column."""
        starts, ends = self.edges[2 * spans], self.edges[2 * spans + 1]
        heights = self.heights[starts // _SLOT]
        tops = starts - starts % _SLOT % heights
        if (ends - tops <= heights).all():
            return starts, ends
        columns = (ends - tops - 1) // heights + 1
        starts, ends, heights, tops = np.repeat([starts, ends, heights, tops], columns, axis=1)
        tops += ranges(np.zeros_like(columns), columns) * heights
        return np.maximum(starts, tops), np.minimum(ends, tops + heights)

    @cached_property
    def _bounds(self) -> Ints:
        """The number of spans before each mask, and then that of all."""
        return np.searchsorted(self.edges, _SLOT * np.arange(len(self.heights) + 1)) // 2

    @cached_property
    def _lengths(self) -> Ints:
        return self.edges[1::2] - self.edges[::2]

    @cached_property
    def _covered(self) -> Ints:
        """The number of pixels before each span, and then that in all."""
        covered = np.zeros(len(self._lengths) + 1, dtype=np.int64)
        np.cumsum(self._lengths, out=covered[1:])
        return covered

    @cached_property
    def _pixels_before(self) -> tuple[Floats, Floats]:
        """The edges, and the number of pixels before each."""
        before = np.empty(len(self.edges))
        before[::2], before[1::2] = self._covered[:-1], self._covered[1:]
        return self.edges.astype(np.float64), before


def _merged(one: Ints, other: Ints) -> Ints:
    """Merge two sorted arrays, for which a stable sort takes a single pass."""
    both = np.concatenate([one, other])
    both.sort(kind="stable")
    return both


def _filled(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Drop the spans that hold no pixel."""
    kept = np.flatnonzero(starts < ends)
    return starts.take(kept), ends.take(kept)


def _without_doubles(edges: Ints) -> Ints:
    """Drop equal edges in pairs, which removes empty spans and joins those that touch.

    >>> _without_doubles(np.array([1, 3, 3, 3, 3, 5, 7, 7])).tolist()
    [1, 5]
    """
    if (edges[1:] != edges[:-1]).all():
        return edges
    places, counts = np.unique(edges, return_counts=True)
    return np.asarray(places[counts % 2 == 1])
