"""A detector's outcomes at one threshold."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Ints, positions_within, ratio
from slicewise.core.data import BOX_COLUMNS, Outcomes
from slicewise.core.errors import SlicewiseError
from slicewise.core.readers.scores import sigmoid
from slicewise.core.tasks.base import (
    Confidences,
    Scorecard,
    Threshold,
    best_f1_threshold,
    confusion_counts,
)
from slicewise.core.tasks.detection.boxes import Overlaps, boxes_of, overlaps
from slicewise.core.tasks.detection.folding import DetectionFold
from slicewise.core.tasks.detection.judging import image_and_class
from slicewise.core.tasks.detection.matching import pair_off
from slicewise.core.tasks.detection.protocol import CALIBRATION_FLOOR, METRICS, PASS_IOU

BACKGROUND = "(background)"


class DetectionScorecard(Scorecard):
    metrics = METRICS

    def __init__(self, outcomes: Outcomes, samples: Ints, threshold: float | None) -> None:
        self._outcomes = outcomes
        self._units, self._detections = outcomes.tables["units"], outcomes.tables["detections"]
        self.classes = outcomes.info["classes"]
        self.notes = list(outcomes.info["notes"])
        self.judged_ious = tuple(outcomes.info["ious"])
        self.unit_sample = self._units["sample"].to_numpy()

        score = self._detections["score"].to_numpy()
        hit, excused = self._matches(0)
        if threshold is None:
            judged = self._lie_in(self._detections, samples) & ~excused
            objects = int(self._lie_in(self._units, samples).sum())
            best = best_f1_threshold(score[judged], hit[judged], objects)
            self.threshold = None if best is None else Threshold(best, "best F1 on this data")
        else:
            self.threshold = Threshold(threshold, "given")
        cut = np.inf if self.threshold is None else self.threshold.value
        self.passed = self._units["score"].to_numpy() >= cut
        self._hits, self._alarms = (score >= cut) & hit, (score >= cut) & ~hit & ~excused

    @classmethod
    def at(
        cls, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        return cls(outcomes, samples, threshold)

    def _matches(self, iou_index: int) -> tuple[Bools, Bools]:
        hit, excused = (self._detections[f"{kind}_all"].to_numpy() for kind in ("hit", "excused"))
        return (hit >> iou_index) & 1 > 0, (excused >> iou_index) & 1 > 0

    def _lie_in(self, rows: pd.DataFrame, samples: Ints) -> Bools:
        chosen = positions_within(samples, len(self._outcomes.status)) >= 0
        return np.asarray(chosen[rows["sample"].to_numpy()])

    def fold(self, samples: Ints, keys: Collection[str]) -> DetectionFold:
        return DetectionFold(self._outcomes, samples, keys, hits=self._hits, alarms=self._alarms)

    def per_class(self, samples: Ints) -> pd.DataFrame:
        fold = self.fold(samples, ["AP", "AP50"])
        objects, hits, alarms = (counts[0] for counts in fold.at_threshold(None))
        table = pd.DataFrame(
            {
                "class": self.classes,
                "count": objects.astype(int),
                **{key: values[0] for key, values in fold.by_class(None).items()},
                "recall": ratio(hits, objects),
                "precision": ratio(hits, hits + alarms),
            }
        )
        return table.iloc[np.flatnonzero(objects + alarms > 0)].reset_index(drop=True)

    def confusion(self, samples: Ints) -> pd.DataFrame:
        """A missed object is confused with the class of a false alarm that lies on it."""
        inside = self._lie_in(self._units, samples)
        alarms = np.flatnonzero(self._alarms & self._lie_in(self._detections, samples))
        alarms = alarms[np.argsort(-self._detections["score"].to_numpy()[alarms], kind="stable")]
        missed = np.flatnonzero(inside & ~self.passed)
        partner = self._missed_objects_under(alarms, missed)

        label, background = self._units["label"].to_numpy(), len(self.classes)
        alarm_label = self._detections["label"].to_numpy()[alarms]
        called = np.where(self.passed, label, background)
        called[missed[partner[partner >= 0]]] = alarm_label[partner >= 0]
        on_nothing = alarm_label[partner < 0]
        return confusion_counts(
            np.concatenate([label[inside], np.full(len(on_nothing), background)]),
            np.concatenate([called[inside], on_nothing]),
            [*self.classes, BACKGROUND],
        )

    def _missed_objects_under(self, alarms: Ints, missed: Ints) -> Ints:
        tables = self._outcomes.tables
        pairs, objects = tables["overlaps"], self._units["object"].to_numpy()[missed]
        detection = positions_within(alarms, len(self._detections))[pairs["detection"].to_numpy()]
        truth = positions_within(objects, len(tables["objects"]))[pairs["object"].to_numpy()]
        kept = (detection >= 0) & (truth >= 0)
        return pair_off(
            Overlaps(
                detection=detection[kept], truth=truth[kept], iou=pairs["iou"].to_numpy()[kept]
            ),
            truth_keys=self.unit_sample[missed],
            detections=len(alarms),
            least=PASS_IOU,
        )

    def confidences(self, iou: float | None) -> Confidences | None:
        iou = PASS_IOU if iou is None else iou
        found = np.flatnonzero(np.isclose(self.judged_ious, iou, rtol=0, atol=1e-9))
        if not len(found):
            judged = ", ".join(f"{each:g}" for each in self.judged_ious)
            raise SlicewiseError(f"The run was not judged at IoU {iou:g}. Choose from: {judged}.")
        kind = self._outcomes.info["score_type"]
        if kind == "raw":
            return None
        hit, excused = self._matches(int(found[0]))
        score = self._detections["score"].to_numpy()[~excused]
        return Confidences(
            sample=self._detections["sample"].to_numpy()[~excused],
            score=sigmoid(score) if kind == "logit" else score,
            correct=hit[~excused],
            label=self._detections["label"].to_numpy()[~excused],
            min_score=CALIBRATION_FLOOR,
            iou=iou,
        )

    def describe_truth(self, units: Ints) -> pd.DataFrame:
        objects = self._outcomes.tables["objects"].iloc[self._units["object"].to_numpy()[units]]
        return self._describe(objects)

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        score = self._units["score"].to_numpy()[units]
        missed = np.where(np.isnan(score), "missed", "below threshold")
        return pd.DataFrame(
            {"result": np.where(self.passed[units], "found", missed), "score": score}
        )

    def _describe(self, rows: pd.DataFrame) -> pd.DataFrame:
        names = np.array(self.classes, dtype=object)[rows["label"].to_numpy()]
        return pd.DataFrame({"class": names, **{c: rows[c].to_numpy() for c in BOX_COLUMNS}})

    def false_alarms_not_in(self, other: Scorecard) -> pd.DataFrame:
        """Two false alarms are the same one if they share class and image, at IoU 0.5."""
        assert isinstance(other, DetectionScorecard)
        ours, theirs = self._detections[self._alarms], other._detections[other._alarms]
        classes = pd.Index(self.classes).union(pd.Index(other.classes), sort=False)
        theirs = theirs.assign(
            label=classes.get_indexer(pd.Index(other.classes))[theirs["label"].to_numpy()]
        )
        our_keys, their_keys = (image_and_class(rows, len(classes)) for rows in (ours, theirs))
        pairs = overlaps(
            boxes_of(ours),
            our_keys,
            boxes_of(theirs),
            their_keys,
            crowd=np.zeros(len(theirs), dtype=bool),
            least=PASS_IOU,
        )
        paired = pair_off(pairs, truth_keys=their_keys, detections=len(ours), least=PASS_IOU) >= 0
        # A box with no area overlaps nothing, not even its own copy.
        place = ["sample", "label", *BOX_COLUMNS]
        copied = pd.MultiIndex.from_frame(ours[place]).isin(pd.MultiIndex.from_frame(theirs[place]))
        empty = (ours["width"] * ours["height"]).to_numpy() == 0
        alone = ours[~paired & ~(copied & empty)].sort_values("score", ascending=False)
        return self._describe(alone).assign(
            score=alone["score"].to_numpy(), sample=alone["sample"].to_numpy()
        )
