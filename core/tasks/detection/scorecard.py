"""A detector's scorecard: its metrics, errors and marks to draw, at one score threshold."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, positions_within, ratio, sigmoid
from slicewise.core.model.data import BOX_COLUMNS, Outcomes, Tables
from slicewise.core.model.notes import Note, doubt
from slicewise.core.parallel import cached_property
from slicewise.core.tasks.capabilities import (
    NEARLY,
    Confidences,
    HasBoxes,
    HasConfusion,
    HasObjects,
    HasScores,
    Sweep,
    best_f1_threshold,
    confusion_counts,
    near_threshold,
    total_of,
)
from slicewise.core.tasks.detection import judging
from slicewise.core.tasks.detection.alarms import objects_under, same_as, shared_with
from slicewise.core.tasks.detection.baseline_doubts import (
    ScoredDetections,
    repeated_detection_doubts,
    score_floor_doubts,
)
from slicewise.core.tasks.detection.boxes import Overlaps
from slicewise.core.tasks.detection.curves import precision_curves
from slicewise.core.tasks.detection.error_types import BACKGROUND as ON_NOTHING
from slicewise.core.tasks.detection.error_types import (
    BOTH,
    CLASS,
    LOCATION,
    MEANINGS,
    TYPES,
    ErrorTypes,
)
from slicewise.core.tasks.detection.folding import DetectionFold, FoldInputs
from slicewise.core.tasks.detection.info import outcomes_info
from slicewise.core.tasks.detection.matching import Matcher
from slicewise.core.tasks.detection.objects import described
from slicewise.core.tasks.detection.protocol import CALIBRATION_FLOOR, Protocol
from slicewise.core.tasks.doubts import (
    CHANCE,
    OutputCounts,
)
from slicewise.core.tasks.metrics import Fold
from slicewise.core.tasks.objections import HasObjections, confident_mistakes, objection_table
from slicewise.core.tasks.scorecard import Grades, Scorecard, Threshold

BACKGROUND = "(background)"
_LEAST_TO_DOUBT, _BY_CHANCE = 30, 0.02
_TYPE_NAMES = np.array([*TYPES, None], dtype=object)


class DetectionScorecard(HasBoxes, HasScores, HasConfusion, HasObjections):
    """A detector's matches to the true objects, at one threshold on its scores.

    Args:
        outcomes: The detector's outcomes.
        protocol: What they were judged with.
        threshold: The least score of a detection that is kept. None keeps no detection.
    """

    def __init__(self, outcomes: Outcomes, protocol: Protocol, threshold: Threshold | None) -> None:
        self._outcomes, self._protocol = outcomes, protocol
        self._units, self._detections = outcomes.tables["units"], outcomes.tables["detections"]
        self.metrics, self.threshold = protocol.metrics, threshold
        self.sample_weights = outcomes.weights
        self.classes, self.notes = (
            outcomes_info(outcomes)["classes"],
            list(outcomes_info(outcomes)["notes"]),
        )
        self.judged_ious = tuple(round(each, 9) for each in protocol.ious)
        self.pass_iou = self.judged_ious[protocol.pass_at]
        self.cost_metric = "AP"
        self.in_fractions = outcomes_info(outcomes)["fractions"]
        self.unit_sample = self._units["sample"].to_numpy()
        self.unit_object = self._units["object"].to_numpy()
        self.unit_class = self._units["label"].to_numpy()

        self._score: Floats = self._detections["score"].to_numpy()
        self._cut = np.inf if threshold is None else threshold.value
        self.passed = self._units["score"].to_numpy() >= self._cut
        hit, excused = self._matches(protocol.pass_at)
        kept = self._score >= self._cut
        self._hits, self._alarms = kept & hit, kept & ~hit & ~excused

    @classmethod
    def at(
        cls, outcomes: Outcomes, protocol: Protocol, samples: Ints, threshold: float | None
    ) -> Scorecard:
        """Return a scorecard at `threshold`, or if that is None, at the best F1 on `samples`."""
        if threshold is not None:
            return cls(outcomes, protocol, Threshold(threshold, "given"))
        card = cls(outcomes, protocol, None)
        sweep = card.sweep(samples)
        best = best_f1_threshold(sweep.belief, sweep.hit, sweep.positives, sweep.weight)
        if best is None:
            return card
        return cls(outcomes, protocol, Threshold(best, "best F1 on this data"))

    def sweep(self, samples: Ints) -> Sweep:
        hit, excused = self._matches(self._protocol.pass_at)
        judged = self._in_samples(self._detections, samples) & ~excused
        score = self._score[judged]
        objects = total_of(
            self._in_samples(self._units, samples), self.weights_of(self.unit_sample)
        )
        weight = self._weights_of_detections(judged)
        return Sweep(
            belief=score, hit=hit[judged], kept=score >= self._cut, positives=objects, weight=weight
        )

    def _weights_of_detections(self, chosen: Bools) -> Floats | None:
        if self.sample_weights is None:
            return None
        return self.weights_of(self._detections["sample"].to_numpy()[chosen])

    @property
    def alarm_samples(self) -> Ints:
        samples: Ints = self._detections["sample"].to_numpy()[self._alarms]
        return samples

    def within(self, objects: Bools, admits: Callable[[pd.DataFrame], Bools]) -> HasObjects:
        tables, found = self._outcomes.tables, self._detections
        facts = described(found, judging.detection_areas(found), self.classes)
        narrowed = {"objects": tables["objects"].assign(outside=~objects)}
        narrowed["detections"], narrowed["units"] = judging.matched(
            self._matcher, narrowed["objects"], found.assign(outside=~admits(facts)), self._protocol
        )
        rest = {name: partial(tables.__getitem__, name) for name in tables}
        outcomes = replace(self._outcomes, tables=Tables({**rest, **narrowed}))
        return DetectionScorecard(outcomes, self._protocol, self.threshold)

    @cached_property
    def _matcher(self) -> Matcher:
        objects, pairs = self._outcomes.tables["objects"], self._outcomes.tables["overlaps"]
        detection, truth, iou = (pairs[name].to_numpy() for name in ("detection", "object", "iou"))
        kept = self._detections["label"].to_numpy()[detection] == objects["label"].to_numpy()[truth]
        kept &= iou >= self._protocol.thresholds[0]
        alike = Overlaps(detection=detection[kept], truth=truth[kept], iou=iou[kept])
        return judging.matcher_of(
            alike, objects, len(self._detections), len(self.classes), self._protocol
        )

    def _bit(self, column: str, at: int) -> Bools:
        return np.asarray((self._detections[column].to_numpy() >> at) & 1 > 0)

    def _matches(self, at: int) -> tuple[Bools, Bools]:
        """Return which detections are hits at one IoU threshold, and which count neither way."""
        hit = self._bit("hit_all", at)
        return hit, self._bit("excused_all", at) | (judging.is_outside(self._detections) & ~hit)

    def _sample_mask(self, samples: Ints) -> Bools:
        return positions_within(samples, len(self._outcomes.status)) >= 0

    def _in_samples(self, rows: pd.DataFrame, samples: Ints) -> Bools:
        return np.asarray(self._sample_mask(samples)[rows["sample"].to_numpy()])

    def fold(self, samples: Ints, keys: Collection[str]) -> DetectionFold:
        return DetectionFold(self._foldable, samples, keys)

    def class_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        return self.fold(samples, keys).rates_by_class

    def grades(self) -> list[Grades]:
        """Return each image's recall over all IoUs, at any score. Looser boxes lower it."""
        if len(self.judged_ious) < 2:
            return []
        bits, images = self._detections["hit_all"].to_numpy(), len(self._outcomes.status)
        hitting = np.flatnonzero(bits)
        hits = sum((bits[hitting] >> at) & 1 for at in range(len(self.judged_ious)))
        found = np.bincount(self._detections["sample"].to_numpy()[hitting], hits, images)
        objects = np.bincount(self.unit_sample, minlength=images)
        return [Grades(self._protocol.primary.key, ratio(found, objects * len(self.judged_ious)))]

    def doubts(self, samples: Ints) -> list[Note]:
        """Doubt a model that finds almost no object at any score.

        Boxes were checked against the objects when they were read, but masks and keypoints were
        not.
        """
        scores = self._units["score"].to_numpy()[self._in_samples(self._units, samples)]
        found = int(np.isfinite(scores).sum())
        if min(len(scores), len(self._score)) < _LEAST_TO_DOUBT or found > _BY_CHANCE * len(scores):
            return []
        finding = f"At any score, it finds only {found:,} of the {len(scores):,} objects."
        remedy = "Check that its classes, shapes and image sizes are written as the truth's are."
        return [doubt(CHANCE, finding, remedy)]

    def doubts_as_baseline(self, candidate: Self, samples: Ints) -> list[Note]:
        own, theirs = (
            ScoredDetections(
                scores=card._score[card._in_samples(card._detections, samples)],
                found_at=card._units["score"].to_numpy()[card._in_samples(card._units, samples)],
                ap_from=partial(card._ap_from, samples),
            )
            for card in (self, candidate)
        )
        return [*repeated_detection_doubts(self._detections), *score_floor_doubts(own, theirs)]

    def _ap_from(self, samples: Ints, least_score: float) -> float:
        """Return the AP that the detections of at least some score reach by themselves."""
        card, tables = self, self._outcomes.tables
        if (is_low := self._score < least_score).any():
            # The lowest detections come last on each curve, where only their hits add to AP.
            hits = self._detections["hit_all"].mask(is_low, 0)
            rest = {name: partial(tables.__getitem__, name) for name in tables}
            cut = Tables({**rest, "detections": self._detections.assign(hit_all=hits)})
            card = type(self)(replace(self._outcomes, tables=cut), self._protocol, self.threshold)
        key = self._protocol.primary.key
        return float(card.fold(samples, [key])(self.as_observed(samples))[key][0])

    def output_counts(self) -> OutputCounts:
        given, wanted = (
            np.bincount(rows["sample"].to_numpy(), minlength=len(self._outcomes.status))
            for rows in (self._detections, self._units)
        )
        return OutputCounts(given=given, wanted=wanted, noun="detection")

    @cached_property
    def _foldable(self) -> FoldInputs:
        return FoldInputs(self._outcomes, self._protocol, hits=self._hits, alarms=self._alarms)

    def per_class(self, samples: Ints) -> pd.DataFrame:
        fold = self.fold(samples, [key for key in ("AP", "AP50") if key in self._protocol.averages])
        counted, weights = fold.at_threshold(None), self.as_observed(samples)
        objects, hits, alarms = (each[0] for each in fold.at_threshold(weights))
        table = pd.DataFrame(
            {
                "class": self.classes,
                "count": counted.objects[0].astype(int),
                **{key: values[0] for key, values in fold.by_class(weights).items()},
                "recall": ratio(hits, objects),
                "precision": ratio(hits, hits + alarms),
            }
        )
        occurs = counted.objects[0] + counted.alarms[0] > 0
        return table.iloc[np.flatnonzero(occurs)].reset_index(drop=True)

    def confusion(self, samples: Ints) -> pd.DataFrame:
        """Count true against predicted classes, with background for misses and false alarms.

        A missed object counts as confused with the class of a false alarm that lies on it.
        """
        inside = self._in_samples(self._units, samples)
        raised = self._unmatched & (self._score >= self._cut)
        alarms = np.flatnonzero(raised & self._in_samples(self._detections, samples))
        alarms = alarms[np.argsort(-self._score[alarms], kind="stable")]
        missed = np.flatnonzero(inside & ~self.passed)
        least = self._protocol.pass_iou
        partner = objects_under(self._outcomes, alarms, self.unit_object[missed], least)

        label, background = self._units["label"].to_numpy(), len(self.classes)
        alarm_label = self._detections["label"].to_numpy()[alarms]
        called = np.where(self.passed, label, background)
        called[missed[partner[partner >= 0]]] = alarm_label[partner >= 0]
        is_on_nothing = (partner < 0) & self._alarms[alarms]
        on_nothing = alarm_label[is_on_nothing]
        alarm_sample = self._detections["sample"].to_numpy()[alarms[is_on_nothing]]
        return confusion_counts(
            np.concatenate([label[inside], np.full(len(on_nothing), background)]),
            np.concatenate([called[inside], on_nothing]),
            [*self.classes, BACKGROUND],
            self.weights_of(np.concatenate([self.unit_sample[inside], alarm_sample])),
        )

    def confidences(self, iou: float | None) -> Confidences | None:
        at, kind = self._protocol.place_of(iou), outcomes_info(self._outcomes)["score_type"]
        if kind == "raw":
            return None
        hit, excused = self._matches(at)
        score = self._score[~excused]
        return Confidences(
            sample=self._detections["sample"].to_numpy()[~excused],
            score=sigmoid(score) if kind == "logit" else score,
            correct=hit[~excused],
            label=self._detections["label"].to_numpy()[~excused],
            min_score=CALIBRATION_FLOOR,
            iou=self.judged_ious[at],
        )

    def curves(self, samples: Ints, iou: float | None) -> pd.DataFrame:
        hit, excused = self._matches(self._protocol.place_of(iou))
        kept = ~excused & self._in_samples(self._detections, samples)
        kept &= self._detections["rank"].to_numpy() < outcomes_info(self._outcomes)["cap"]
        inside = self._in_samples(self._units, samples)
        weights = self.weights_of(self.unit_sample[inside])
        true_label = self._units["label"].to_numpy()[inside]
        objects = np.bincount(true_label, weights, len(self.classes)).astype(np.float64)
        label = self._detections["label"].to_numpy()[kept]
        return precision_curves(
            label, hit[kept], objects, self.classes, self._weights_of_detections(kept)
        )

    @cached_property
    def _unmatched(self) -> Bools:
        at = self._protocol.pass_at
        return ~self._bit("hit_all", at) & ~self._bit("excused_all", at)

    @cached_property
    def _errors(self) -> ErrorTypes:
        return ErrorTypes(self._outcomes, self._protocol, self._unmatched)

    def error_types(self, samples: Ints) -> pd.DataFrame:
        missed = self.unit_object[self._in_samples(self._units, samples) & ~self.passed]
        kinds = {
            "misses": self._errors.of_misses(missed, self._cut),
            "false_alarms": self._errors.kind[
                self._alarms & self._in_samples(self._detections, samples)
            ],
        }
        return pd.DataFrame(
            {
                "type": TYPES,
                "meaning": MEANINGS.values(),
                **{name: np.bincount(each, minlength=len(TYPES)) for name, each in kinds.items()},
                "cost": self._errors.costs(self._sample_mask(samples)),
            }
        )

    def describe_truth(self, units: Ints) -> pd.DataFrame:
        return self._describe(self._outcomes.tables["objects"].iloc[self.unit_object[units]])

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        score, passed = self._units["score"].to_numpy()[units], self.passed[units]
        missed = np.where(np.isnan(score), "missed", "below threshold")
        kind = np.where(passed, -1, self._errors.of_misses(self.unit_object[units], self._cut))
        result = np.select(
            [passed, kind == CLASS, kind == LOCATION],
            ["found", "wrong class", "badly placed"],
            missed,
        )
        attempt = np.append(self._score, np.nan)[self._errors.attempts[self.unit_object[units]]]
        score = np.where(np.isin(kind, (CLASS, LOCATION)), attempt, score)
        return pd.DataFrame({"result": result, "score": score, "error": _TYPE_NAMES[kind]})

    def review(self, units: Ints) -> pd.DataFrame:
        answers, objects = self.describe_answers(units), self.unit_object[units]
        misplaced = self._errors.of_misses(objects, self._cut) == LOCATION
        fit = np.append(self._errors.fit, 0)[self._errors.attempts[objects]]
        nearly = self._is_near_threshold(self._units["score"].to_numpy()[units])
        nearly |= misplaced & (fit >= self._protocol.pass_iou - NEARLY)
        return answers.assign(marginal=nearly & ~self.passed[units])

    def _is_near_threshold(self, score: Floats) -> Bools:
        return near_threshold(
            score, self._cut, outcomes_info(self._outcomes)["score_type"], self._score
        )

    def _describe(self, rows: pd.DataFrame) -> pd.DataFrame:
        names = np.array(self.classes, dtype=object)[rows["label"].to_numpy()]
        boxes = {side: rows[side].to_numpy() for side in BOX_COLUMNS}
        return pd.DataFrame({"class": names, **boxes}, index=rows.index)

    def shared_alarms(self, other: Scorecard | None) -> Bools:
        ours = self._detections[self._alarms]
        if not isinstance(other, DetectionScorecard):
            return np.zeros(len(ours), dtype=bool)
        classes = pd.Index(self.classes).union(pd.Index(other.classes), sort=False)
        theirs = other._detections[other._alarms]
        codes = classes.get_indexer(pd.Index(other.classes))
        return shared_with(ours, theirs.assign(label=codes[theirs["label"]]), len(classes))

    def false_alarms(self, other: Scorecard | None) -> pd.DataFrame:
        ours = self._detections[self._alarms]
        listed = self._describe(ours).assign(
            score=ours["score"],
            error=_TYPE_NAMES[self._errors.kind[self._alarms]],
            sample=ours["sample"],
            shared=self.shared_alarms(other),
            marginal=self._is_near_threshold(ours["score"].to_numpy()),
        )
        return listed.sort_values("score", ascending=False, kind="stable")

    @property
    def states_confidence(self) -> bool:
        return True

    def objections(self, samples: Ints) -> pd.DataFrame:
        """Return the confident false alarms on no true object, or on a missed one of another class.

        A box that is badly placed, or a second one on an object, is rarely the label's fault. One
        that only touches an object that was found may well be an unlabelled neighbour.
        """
        found, errors = self._detections, self._errors
        kept = np.flatnonzero((self._hits | self._alarms) & self._in_samples(found, samples))
        label = found["label"].to_numpy()
        at, strength = confident_mistakes(self._score[kept], label[kept], self._hits[kept])
        kind, target = errors.kind[kept[at]], errors.target[kept[at]]
        is_missed = np.isin(target, self.unit_object[~self.passed])
        renames, is_beside = (kind == CLASS) & is_missed, (kind == LOCATION) & ~is_missed
        is_objection = renames | is_beside | np.isin(kind, (ON_NOTHING, BOTH))
        rows, target = kept[at][is_objection], np.where(renames, target, -1)[is_objection]
        names = np.array([*self.classes, "no object"], dtype=object)
        true_label = np.append(self._outcomes.tables["objects"]["label"].to_numpy(np.int64), -1)
        table = objection_table(
            found["sample"].to_numpy()[rows],
            label=names[true_label[target]],
            answer=names[label[rows]],
            strength=strength[is_objection],
            true_object=target,
            detection=np.where(target < 0, found.index[rows], -1),
        )
        return table.join(found[list(BOX_COLUMNS)].iloc[rows].reset_index(drop=True))

    def seconded(self, ours: pd.DataFrame, other: Self, theirs: pd.DataFrame) -> Ints:
        """Pair the objections whose boxes overlap, and that name the same class."""
        classes = pd.Index(self.classes).union(pd.Index(other.classes), sort=False)
        ours, theirs = (
            each.assign(label=classes.get_indexer(pd.Index(each["answer"])))
            for each in (ours, theirs)
        )
        return same_as(ours, theirs, len(classes))

    def marks(self, samples: Ints) -> tuple[pd.DataFrame, pd.DataFrame]:
        tables = self._outcomes.tables
        objects = tables["objects"][self._in_samples(tables["objects"], samples)]
        truth = self._describe(objects).assign(
            sample=objects["sample"],
            state=np.where(judging.real_objects(objects), "true", "ignored"),
            object=objects.index,
        )
        rows = np.flatnonzero(self._in_samples(self._detections, samples))
        rows = rows[np.argsort(-self._score[rows], kind="stable")]
        state = np.select(
            [self._score[rows] < self._cut, self._unmatched[rows]], ["below", "alarm"], "hit"
        )
        hit = self._detections["object"].to_numpy()[rows]
        found = self._describe(self._detections.iloc[rows]).assign(
            sample=self._detections["sample"].to_numpy()[rows],
            score=self._score[rows],
            state=state,
            object=np.where(state == "alarm", self._errors.target[rows], hit),
        )
        return truth, found.join(tables["shapes"].iloc[rows]) if "shapes" in tables else found
