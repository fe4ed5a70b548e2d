"""Why a detector failed, by TIDE (Bolya et al., 2020), and what each reason costs it in AP."""

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, defined_mean, run_starts
from slicewise.core.model.data import Outcomes
from slicewise.core.parallel import cached_property
from slicewise.core.stats.tally import Tally
from slicewise.core.tasks.detection.average_precision import AveragePrecision
from slicewise.core.tasks.detection.info import outcomes_info
from slicewise.core.tasks.detection.judging import counting_objects, is_outside, real_objects
from slicewise.core.tasks.detection.protocol import BACKGROUND_IOU, Protocol

MEANINGS = {
    "class": "In the right place, with the wrong class",
    "location": "The right class, but it overlaps the object too little",
    "both": "Near an object, with the wrong class and too little overlap",
    "duplicate": "A second detection of an object that was found already",
    "background": "On no object at all",
    "missed": "No detection on the object reaches the threshold",
}
TYPES = list(MEANINGS)
CLASS, LOCATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(len(TYPES))


class ErrorTypes:
    """Sorts a detector's unmatched detections and missed objects into TIDE's error types.

    Args:
        outcomes: The detector's outcomes.
        protocol: What they were judged with.
        unmatched: Whether each detection matches no object.

    Attributes:
        kind: Each unmatched detection's position in `TYPES`, and -1 for the other detections.
        target: The object that each class or location error aims at, and -1 for the others.
        fit: Each unmatched detection's highest IoU with an object of its own class.
    """

    def __init__(self, outcomes: Outcomes, protocol: Protocol, unmatched: Bools) -> None:
        tables = outcomes.tables
        self._objects, self._detections = tables["objects"], tables["detections"]
        self._protocol, self._classes = protocol, len(outcomes_info(outcomes)["classes"])
        self._cap: int = outcomes_info(outcomes)["cap"]
        self._weights = outcomes.weights
        self._score: Floats = self._detections["score"].to_numpy()
        pairs = tables["overlaps"]
        pairs = pairs[real_objects(self._objects)[pairs["object"]] & unmatched[pairs["detection"]]]
        true_label = self._objects["label"].to_numpy()[pairs["object"]]
        same_class = true_label == self._detections["label"].to_numpy()[pairs["detection"]]
        own, self.fit = self._best(pairs[same_class])
        other, other_fit = self._best(pairs[~same_class])
        enough = protocol.pass_iou
        kind = np.select(
            [
                ~unmatched,
                (self.fit >= min(BACKGROUND_IOU, enough)) & (self.fit <= enough),
                other_fit >= enough,
                self.fit >= enough,
                other_fit <= BACKGROUND_IOU,
            ],
            [-1, LOCATION, CLASS, DUPLICATE, BACKGROUND],
            BOTH,
        )
        self.kind: Ints = kind
        self.target: Ints = np.select([kind == LOCATION, kind == CLASS], [own, other], -1)

    def _best(self, pairs: pd.DataFrame) -> tuple[Ints, Floats]:
        """Return each detection's closest object in `pairs`, the first of equals, and its IoU."""
        detection, target, iou = (pairs[name].to_numpy() for name in ("detection", "object", "iou"))
        order = np.lexsort((target, -iou, detection))
        best = order[run_starts(detection[order])]
        closest, fit = np.full(len(self._score), -1), np.zeros(len(self._score))
        closest[detection[best]], fit[detection[best]] = target[best], iou[best]
        return closest, fit

    @cached_property
    def attempts(self) -> Ints:
        """For each object, the most confident class or location error that aims at it, or -1."""
        aimed = np.flatnonzero(self.target >= 0)
        aimed = aimed[np.lexsort((-self._score[aimed], self.target[aimed]))]
        best = aimed[run_starts(self.target[aimed])]
        attempts = np.full(len(self._objects), -1)
        attempts[self.target[best]] = best
        return attempts

    def of_misses(self, objects: Ints, cut: float) -> Ints:
        """Return the error type of each of these missed objects, at the score threshold `cut`.

        A miss takes the type of a false alarm that aims at it. With no such alarm it is `MISSED`.
        """
        attempt = self.attempts[objects]
        raised = (attempt >= 0) & (np.append(self._score, -np.inf)[attempt] >= cut)
        return np.where(raised, np.append(self.kind, MISSED)[attempt], MISSED)

    def costs(self, chosen: Bools) -> Floats:
        """Return the AP gained by fixing each error type alone, on the samples in `chosen`."""
        objects, detections = self._objects, self._detections
        counts = counting_objects(objects, self._protocol) & chosen[objects["sample"]]
        found = detections["object"].to_numpy()
        counted = chosen[detections["sample"]] & (detections["rank"].to_numpy() < self._cap)
        hit = (found >= 0) & counted
        alarm = (self.kind >= 0) & ~is_outside(detections) & counted
        unfound = counts.copy()
        unfound[found[hit]] = False
        mending = self.attempts[unfound & (self.attempts >= 0)]

        def ap_after_fixing(kind: int) -> float:
            label, now_hit = detections["label"].to_numpy().copy(), hit.copy()
            fixed = mending[self.kind[mending] == kind]
            label[fixed], now_hit[fixed] = objects["label"].to_numpy()[self.target[fixed]], True
            wanted = counts & ~(unfound & (self.attempts < 0)) if kind == MISSED else counts
            return self._ap(label, now_hit, alarm & (self.kind != kind), wanted, counts)

        gains = np.array([ap_after_fixing(kind) for kind in range(len(TYPES))]) - ap_after_fixing(
            -1
        )
        return np.asarray(np.maximum(gains, 0))

    def _ap(self, label: Ints, hit: Bools, alarm: Bools, wanted: Bools, counts: Bools) -> float:
        """Return mean AP against the `wanted` objects, over the classes of those in `counts`."""
        rows, sample = np.flatnonzero(hit | alarm), self._detections["sample"].to_numpy()
        rows = rows[np.lexsort((sample[rows], -self._score[rows], label[rows]))]
        true_sample, true_label = (self._objects[name].to_numpy() for name in ("sample", "label"))
        by_class = AveragePrecision(
            sample=sample[rows],
            label=label[rows],
            counts=np.ones(len(rows), dtype=bool),
            among=np.arange(len(rows)),
            hit=hit[rows].astype(np.uint8),
            excused=np.zeros(len(rows), dtype=np.uint8),
            thresholds=1,
            objects=Tally(sample=true_sample[wanted], bins=true_label[wanted], size=self._classes),
            sample_weights=self._weights,
        )(None if self._weights is None else self._weights[None, :])[0, 0]
        # A class whose objects were all missed stays in the mean, or mending would flatter it.
        by_class[np.isnan(by_class) & np.isin(np.arange(self._classes), true_label[counts])] = 0
        return float(defined_mean(by_class))
