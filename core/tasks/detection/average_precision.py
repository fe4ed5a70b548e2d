"""COCO's interpolated average precision, under image weights."""

from typing import TYPE_CHECKING

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints, batches, run_starts
from slicewise.core.parallel import cached_property
from slicewise.core.stats.scans import Stretches
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.stats.weighting import least_step
from slicewise.core.tasks.detection.protocol import RECALL_POINTS, recall_slack

if TYPE_CHECKING:
    from slicewise.core.tasks.detection.resampled_ap import ResampledCurves

_MANY_RESAMPLES = 16  # from this many on, `ResampledCurves` is faster
_PEAKS_AT_ONCE = 1_200_000
_LEAST_AT_ONCE = 20  # resamples
# More are resampled in parts. Small parts leave room for many resamples in each row of an array.
_POINTS_IN_A_PART = 40_000
# Small enough for the working arrays to stay in the processor's cache.
_POINTS_AT_ONCE = 60_000
_HEAVIEST_IN_SINGLES = 1000  # in least weights; beside more, single precision loses light images


class AveragePrecision:
    """Computes AP for each IoU threshold and class, when called with image weights.

    A precision curve can only peak at a hit, so only matched detections become points. The far more
    numerous false alarms are summed between them, once for all thresholds.

    Args:
        sample: Each detection's image. Detections are sorted by class, then from best to worst.
        label: Each detection's class.
        counts: Whether each detection is a false alarm where it matches nothing.
        among: Rows of the detections, which include all that have a match.
        hit: For each of `among`, a bit for each threshold at which it matches an object that
            counts.
        excused: The same for matches to an ignored object or a crowd.
        thresholds: The number of IoU thresholds.
        objects: Tallies the true objects of each class.
        sample_weights: The dataset's own weights, if any. They only say how large and how fine the
            weights of a call will be, which must already include them.
    """

    def __init__(
        self,
        *,
        sample: Ints,
        label: Ints,
        counts: Bools,
        among: Ints,
        hit: Ints,
        excused: Ints,
        thresholds: int,
        objects: Tally,
        sample_weights: Floats | None = None,
    ) -> None:
        self._step, self._slack, self._suits_singles = 1.0, 0.0, True
        if sample_weights is not None:
            self._step = least_step(sample_weights)
            self._slack = recall_slack(sample_weights / self._step)
            self._suits_singles = bool(sample_weights.max() <= _HEAVIEST_IN_SINGLES * self._step)
        marked = hit | (excused * counts.take(among))
        kept = np.flatnonzero(marked)
        marked, hit, matched = marked.take(kept), hit.take(kept), among.take(kept)
        self._objects, self._thresholds = objects, thresholds
        self._ranking = matched, sample, label, counts
        self._matched_sample, label = sample.take(matched), label.take(matched)
        self._class_starts = run_starts(label)

        bits = 1 << np.arange(thresholds, dtype=marked.dtype)[:, None]
        points = np.flatnonzero(marked & bits > 0)
        self._place = np.tile(np.arange(len(matched)), thresholds).take(points)
        self._hit = (hit & bits > 0).take(points).astype(np.float64)
        # A hit counts even where a miss would not, and an excused match never does.
        self._correction = self._hit - counts.take(matched).take(self._place)

        firsts = len(matched) * np.arange(thresholds)[:, None] + self._class_starts
        starts = np.searchsorted(points, firsts.ravel())
        lengths = np.diff(starts, append=len(points))
        self._starts, self._lengths = starts[lengths > 0], lengths[lengths > 0]
        self._curve_threshold = points[self._starts] // max(len(matched), 1)
        self._curve_label = label[self._place[self._starts]]
        # Lifting each curve above the next lets one running maximum serve them all.
        self._lift = np.repeat(2.0 * np.arange(len(self._starts))[::-1], self._lengths)

    def __call__(self, weights: Weights) -> Floats:
        """Return AP by resample, threshold and class; NaN for a class with no object."""
        if weights is not None and self._step != 1:
            weights = weights / self._step  # what follows takes any count under 1 for none
        objects = self._objects(weights)
        result = np.zeros((len(objects), self._thresholds, objects.shape[1]))
        is_quick = self._suits_singles and self._hit.any()
        if weights is not None and len(weights) >= _MANY_RESAMPLES and is_quick:
            self._resample(weights, objects, result)
        elif len(self._place):
            counted = self._counted_so_far(weights)
            step = max(1, _POINTS_AT_ONCE // len(self._place))
            for first in range(0, len(objects), step):
                rows = slice(first, first + step)
                result[rows, self._curve_threshold, self._curve_label] = self._areas(
                    None if weights is None else weights[rows], counted[rows], objects[rows]
                )
        return np.where(objects[:, None, :] > 0, result, np.nan)

    @cached_property
    def _sample(self) -> Ints:
        return self._matched_sample.astype(np.intp).take(self._place)

    @cached_property
    def _counted(self) -> Tally:
        return _tally_up_to_each(*self._ranking)

    def _counted_so_far(self, weights: Weights) -> Floats:
        """Count the detections of its class that count, up to and including each matched one."""
        if weights is not None:
            return _restarting_cumsum(self._counted(weights), self._class_starts)
        matched, _, label, counts = self._ranking
        running = np.cumsum(counts, dtype=np.int32)
        first = np.searchsorted(label, label[matched[self._class_starts]])
        before = running[first] - counts[first]
        lengths = np.diff(self._class_starts, append=len(matched))
        return (running.take(matched) - np.repeat(before, lengths)).astype(np.float64)[None, :]

    def _resample(self, weights: Floats, objects: Floats, into: Floats) -> None:
        """Write AP into `into`, by the method that is faster for many resamples."""
        classes = Stretches(self._class_starts, len(self._matched_sample))
        largest = max(curves.size for curves, _ in self._resampled)
        at_once = max(_LEAST_AT_ONCE, _PEAKS_AT_ONCE // largest)
        for rows in np.array_split(np.arange(len(weights)), -(-len(weights) // at_once)):
            singles = np.ascontiguousarray(weights[rows].T, np.float32)
            counted = classes.running_sums(self._counted.of_columns(singles))
            true = np.ascontiguousarray(objects[rows].T, np.float32)
            for curves, own in self._resampled:
                threshold, label = self._curve_threshold[own], self._curve_label[own]
                areas = curves.areas(singles, counted, true[label])
                into[rows[:, None], threshold, label] = areas.T

    @cached_property
    def _resampled(self) -> "list[tuple[ResampledCurves, Ints]]":
        """The curves that have a hit, in parts, each with the numbers of its curves."""
        from slicewise.core.tasks.detection.resampled_ap import Points, ResampledCurves

        counted = self._counted_so_far(None)[0, self._place]
        spared = _restarting_cumsum((self._hit - self._correction)[None, :], self._starts)[0]
        curve = np.repeat(np.arange(len(self._starts)), self._lengths)
        bounds, parts = np.append(self._starts, len(curve)), []
        # The counts of all matched detections are held too, so far smaller parts would not help.
        for batch in batches(self._lengths, max(_POINTS_IN_A_PART, len(self._matched_sample))):
            own = slice(bounds[batch.start], bounds[batch.stop])
            points = Points(
                curve=curve[own],
                place=self._place[own],
                sample=self._sample[own],
                hit=self._hit[own] > 0,
                correction=self._correction[own],
                alarms=counted[own] - spared[own],
            )
            if points.hit.any():
                curves = ResampledCurves(points)
                parts.append((curves, points.curve[curves.first_points]))
        return parts

    def _areas(self, weights: Weights, counted: Floats, objects: Floats) -> Floats:
        """Return the area under each interpolated precision curve, for each row of weights."""
        weight = np.ones((1, 1)) if weights is None else weights.take(self._sample, axis=1)
        hits = _restarting_cumsum(weight * self._hit, self._starts)
        seen = _restarting_cumsum(weight * self._correction, self._starts)
        seen += counted.take(self._place, axis=1)
        precision = hits / np.maximum(seen, 1, out=seen)
        precision += self._lift
        np.maximum.accumulate(precision[:, ::-1], axis=1, out=precision[:, ::-1])
        precision -= self._lift

        hits /= np.repeat(np.maximum(objects[:, self._curve_label], 1), self._lengths, axis=1)
        if self._slack:
            np.clip(hits + self._slack, 0, 1, out=hits)
        reached = _recall_points_reached(hits)
        newly = np.diff(reached, axis=1, prepend=0)
        newly[:, self._starts] = reached[:, self._starts]
        precision *= newly
        return np.add.reduceat(precision, self._starts, axis=1) / len(RECALL_POINTS)


def _tally_up_to_each(matched: Ints, sample: Ints, label: Ints, counts: Bools) -> Tally:
    """Give each counting detection to the next matched one of its class, itself included."""
    gaps = np.diff(matched, prepend=-1)
    owner = np.repeat(np.arange(len(matched), dtype=np.int32), gaps)
    owned = slice(len(owner))
    kept = np.flatnonzero(counts[owned] & (label[owned] == np.repeat(label[matched], gaps)))
    return Tally(sample=sample[kept], bins=owner[kept], size=len(matched))


def _restarting_cumsum(values: Floats, starts: Ints) -> Floats:
    """Sum along each row, afresh from each start, in place. Whole numbers keep this exact."""
    values[:, starts[1:]] -= np.add.reduceat(values, starts, axis=1)[:, :-1]
    return np.cumsum(values, axis=1, out=values)


def _recall_points_reached(recall: Floats) -> Ints:
    """Return how many of COCO's 101 recall points each recall reaches."""
    # Some points lie a rounding error above their hundredth, and pycocotools lets that decide.
    nearest = (recall * (len(RECALL_POINTS) - 1) + 0.5).astype(np.intp)
    nearest += RECALL_POINTS.take(nearest) <= recall
    return nearest
