"""AP under many resamples at once, for its standard error.

numpy scans one number at a time. So the curves are cut into blocks, and a step of a scan is one
operation on every block and resample. It works in single precision, and with recall points at exact
hundredths, where pycocotools has some a rounding error above.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from slicewise.core.arrays import Bools, Floats, Ints, place_in_run, run_starts
from slicewise.core.stats.scans import Stretches, scan
from slicewise.core.tasks.detection.protocol import RECALL_POINTS

Singles = NDArray[np.float32]  # resamples are the last axis

_LONGEST_BLOCK = 16


@dataclass(frozen=True, kw_only=True)
class Points:
    """Each matched detection at each threshold, curve by curve and from best to worst."""

    curve: Ints
    place: Ints  # among the matched detections
    sample: Ints
    hit: Bools
    correction: Floats  # to the count of detections so far
    alarms: Floats  # so far, with no weights


class ResampledCurves:
    """Precision curves laid out in blocks, so that many resamples are scanned together.

    Attributes:
        first_points: The position among the points of the first peak of each curve that has a hit.
        size: The number of cells in the layout, for each resample.
    """

    def __init__(self, points: Points) -> None:
        peaks = _peaks(points)
        curve = points.curve[peaks]
        self.first_points = peaks[run_starts(curve)]
        length = int(np.clip(len(peaks) / len(self.first_points) / 3, 1, _LONGEST_BLOCK))
        step = place_in_run(curve) % length
        block = np.cumsum(step == 0) - 1
        self._blocks = int(block[-1]) + 1
        self.size = length * self._blocks
        self._starts = block[run_starts(curve)]
        self._lengths = np.diff(self._starts, append=self._blocks)
        self._curves = Stretches(self._starts, self._blocks)

        # What pads a curve's last block repeats its last peak, and so adds nothing.
        self._place = np.zeros((length, self._blocks), dtype=np.intp)
        self._place[step, block] = points.place[peaks]
        np.maximum.accumulate(self._place, axis=0, out=self._place)

        owner = np.repeat(
            np.arange(len(peaks) + 1), np.diff(peaks, prepend=-1, append=len(points.curve) - 1)
        )
        is_owned = np.append(curve, -1)[owner] == points.curve
        row = np.append(step * self._blocks + block, 0)[owner]

        def by_cell_and_sample(values: Bools | Floats) -> sparse.csr_array:
            kept = is_owned & (values != 0)
            return sparse.csr_array(
                (values[kept].astype(np.float32), (row[kept], points.sample[kept])),
                (self.size, int(points.sample.max()) + 1),
            )

        self._hits = by_cell_and_sample(points.hit)
        self._corrections = by_cell_and_sample(points.correction)

    def areas(self, weights: Singles, counted: Singles, objects: Singles) -> Singles:
        """Return the AP of each curve that has a hit, with a column for each resample.

        Args:
            weights: Each sample's weight.
            counted: The weighted count of detections up to each matched one.
            objects: The weighted count of each curve's true objects.
        """
        shape, weights = (*self._place.shape, -1), weights[: self._hits.shape[1]]
        hits, corrections = ((m @ weights).reshape(shape) for m in (self._hits, self._corrections))
        found, correction = self._before_each_block(hits), self._before_each_block(corrections)
        objects = np.repeat(np.maximum(objects, 1), self._lengths, axis=0)
        per_hit = (len(RECALL_POINTS) - 1) / objects
        slack = 0.5 / objects  # so that no rounding error falls short of a recall point
        reached = np.floor(found * per_hit + slack)
        reached[self._starts] = -1

        precisions, newly = hits, corrections  # each step is overwritten once it is read
        for step, place in enumerate(self._place):
            found += hits[step]
            correction += corrections[step]
            seen = counted.take(place, axis=0)
            seen += correction
            np.divide(found, np.maximum(seen, 1, out=seen), out=precisions[step])
            now = np.multiply(found, per_hit, out=seen)
            now += slack
            np.subtract(np.floor(now, out=now), reached, out=newly[step])
            reached = now

        best = self._best_after_each_block(precisions.max(axis=0))
        area = np.zeros_like(best)
        for precision, points in zip(precisions[::-1], newly[::-1], strict=True):
            points *= np.maximum(best, precision, out=best)
            area += points
        return np.asarray(self._curves.sums(area) / len(RECALL_POINTS), np.float32)

    def _before_each_block(self, values: Singles) -> Singles:
        sums = values.sum(axis=0)
        before = self._curves.running_sums(sums.copy())
        before -= sums
        return before

    def _best_after_each_block(self, bests: Singles) -> Singles:
        # Lifting each curve above the next lets one running maximum serve them all.
        lift = np.repeat(2.0 * np.arange(len(self._starts))[::-1], self._lengths)[:, None]
        running = scan(np.maximum, bests[::-1] + lift[::-1])[::-1]
        after = np.zeros_like(bests)
        np.subtract(running[1:], lift[:-1], out=after[:-1], casting="same_kind")
        return np.maximum(after, 0, out=after)


def _peaks(points: Points) -> Ints:
    """Return the last hit of each stretch of hits with no false alarm between them.

    Under any weights, precision only rises along such a stretch, so its last hit stands for all.
    """
    hits = np.flatnonzero(points.hit)
    goes_on = (np.diff(points.alarms[hits]) == 0) & (np.diff(points.curve[hits]) == 0)
    return np.asarray(hits[~np.append(goes_on, False)])
