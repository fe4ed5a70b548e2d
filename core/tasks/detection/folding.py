"""Computing a detector's metrics on a set of images, under any weights."""

from collections.abc import Collection
from functools import reduce

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints, defined_mean, positions_within, ratio
from slicewise.core.model.data import Outcomes
from slicewise.core.parallel import cached_property
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.tasks.capabilities import ObjectCounts
from slicewise.core.tasks.detection.average_precision import AveragePrecision
from slicewise.core.tasks.detection.info import outcomes_info
from slicewise.core.tasks.detection.judging import counting_objects, detection_areas, is_outside
from slicewise.core.tasks.detection.protocol import AT_THRESHOLD, Average, Protocol


class FoldInputs:
    """The arrays that every fold of one model's outcomes needs, prepared once.

    Args:
        outcomes: The detector's outcomes.
        protocol: What they were judged with.
        hits: Whether each detection is a true positive at the model's threshold.
        alarms: Whether each is a false positive there.
    """

    def __init__(self, outcomes: Outcomes, protocol: Protocol, *, hits: Bools, alarms: Bools):
        self.protocol, self.classes = protocol, len(outcomes_info(outcomes)["classes"])
        self.samples, self.hits, self.alarms = len(outcomes.status), hits, alarms
        self.sample_weights = outcomes.weights
        objects, found = outcomes.tables["objects"], outcomes.tables["detections"]
        self.objects = {name: objects[name].to_numpy() for name in ("sample", "label")}
        self.detections = {str(name): column.to_numpy() for name, column in found.items()}
        # numpy would widen them again for each look-up.
        self.detections["sample"] = self.detections["sample"].astype(np.intp)
        sizes = "all", *protocol.sizes
        self.cap: int = outcomes_info(outcomes)["cap"]
        within_cap = self.detections["rank"] < self.cap
        areas, inside = detection_areas(found), ~is_outside(found) & within_cap
        self.counting_objects = {size: counting_objects(objects, protocol, size) for size in sizes}
        self.counting = {size: protocol.within(areas, size) & inside for size in sizes}
        masks = (self.detections[f"{way}_{size}"] for way in ("hit", "excused") for size in sizes)
        self.has_match: Bools = reduce(np.bitwise_or, masks) > 0
        self.has_match &= within_cap


class DetectionFold:
    """Computes a detector's metrics on some images, when called with weights for them.

    Args:
        whole: The model's outcomes on all images.
        samples: The images to use.
        keys: The keys of the metrics to compute.
    """

    def __init__(self, whole: FoldInputs, samples: Ints, keys: Collection[str]) -> None:
        self._whole, self._keys, self._protocol = whole, keys, whole.protocol
        self._places = positions_within(samples, whole.samples)
        inside, sample = self._places >= 0, whole.detections["sample"]
        self._kept = None if inside.all() else np.flatnonzero(inside.take(sample))
        self._sample = self._places.take(self._in_samples(sample))
        self._label = self._in_samples(whole.detections["label"])
        # Most detections match nothing, and little is asked of those.
        self._among = np.flatnonzero(self._in_samples(whole.has_match))
        self._matched = self._among if self._kept is None else self._kept.take(self._among)

        self._at_threshold = [metric for metric in AT_THRESHOLD if metric.key in keys]
        known = self._protocol.averages
        self._averages = {key: known[key] for key in keys if key in known}
        averages = self._averages.values()
        sizes = {"all", *(each.size for each in averages)}
        self._object_counts = {size: self._count_objects(size) for size in sizes}
        sizes = {each.size for each in averages if each.kind == "AP"}
        self._precisions = {size: self._precision(size) for size in sizes}
        self._recalls = {a.metric.key: self._recall(a) for a in averages if a.kind == "AR"}

    def __call__(self, weights: Weights) -> dict[str, Floats]:
        """Return each metric's value for each row of weights."""
        by_class = self.by_class(weights)
        found = {key: defined_mean(values) for key, values in by_class.items()}
        if self._at_threshold:
            counts = ObjectCounts(*(each.sum(axis=1) for each in self.at_threshold(weights)))
            found |= {metric.key: metric.of(counts) for metric in self._at_threshold}
        return {key: found[key] for key in self._keys}

    def by_class(self, weights: Weights) -> dict[str, Floats]:
        """Return the AP and AR metrics, with a column for each class."""
        curves = {size: precision(weights) for size, precision in self._precisions.items()}
        found = {}
        for key, average in self._averages.items():
            if average.kind == "AP":
                areas = curves[average.size]
                found[key] = areas.mean(axis=1) if average.at is None else areas[:, average.at]
            else:
                thresholds = len(self._protocol.ious) if average.at is None else 1
                objects = self._object_counts[average.size](weights) * thresholds
                found[key] = ratio(self._recalls[key](weights), objects)
        return found

    def rates_by_class(self, weights: Weights) -> dict[str, Floats]:
        """Return the metrics with a column for each class."""
        found = self.by_class(weights)
        if self._at_threshold:
            counts = self.at_threshold(weights)
            found |= {metric.key: metric.of(counts) for metric in self._at_threshold}
        return found

    def at_threshold(self, weights: Weights) -> ObjectCounts:
        """Return the objects, hits and false alarms of each class."""
        tallies = self._object_counts["all"], *self._decisions
        return ObjectCounts(*(tally(weights) for tally in tallies))

    @cached_property
    def _decisions(self) -> list[Tally]:
        marked = self._whole.hits, self._whole.alarms
        return [self._tally(np.flatnonzero(self._in_samples(each))) for each in marked]

    def _in_samples(self, column: np.ndarray) -> np.ndarray:
        """Return the part of a column of detections that lies in the chosen images."""
        return column if self._kept is None else column.take(self._kept)

    def _of_matched(self, name: str) -> np.ndarray:
        return self._whole.detections[name].take(self._matched)

    def _tally(self, rows: Ints, values: Ints | None = None) -> Tally:
        sample, label = self._sample.take(rows), self._label.take(rows)
        return Tally(sample=sample, bins=label, size=self._whole.classes, values=values)

    def _count_objects(self, size: str) -> Tally:
        whole = self._whole
        sample = self._places.take(whole.objects["sample"])
        rows = np.flatnonzero(whole.counting_objects[size] & (sample >= 0))
        label = whole.objects["label"].take(rows)
        return Tally(sample=sample.take(rows), bins=label, size=whole.classes)

    def _precision(self, size: str) -> AveragePrecision:
        return AveragePrecision(
            sample=self._sample,
            label=self._label,
            counts=self._in_samples(self._whole.counting[size]),
            among=self._among,
            hit=self._of_matched(f"hit_{size}"),
            excused=self._of_matched(f"excused_{size}"),
            thresholds=len(self._protocol.ious),
            objects=self._object_counts[size],
            sample_weights=self._whole.sample_weights,
        )

    def _recall(self, average: Average) -> Tally:
        hit, most = self._of_matched(f"hit_{average.size}"), average.cap or self._whole.cap
        hit = hit if average.at is None else (hit >> average.at) & 1
        found = np.flatnonzero((hit > 0) & (self._of_matched("rank") < most))
        return self._tally(self._among.take(found), np.bitwise_count(hit.take(found)))
