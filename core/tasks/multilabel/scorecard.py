"""Sets of labels at a threshold, and their metrics."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, defined_mean, ratio
from slicewise.core.model.data import Outcomes
from slicewise.core.model.notes import Note
from slicewise.core.model.plots import BarPlot, Plot
from slicewise.core.stats.chance import (
    other_samples,
    skill_of_overlaps,
)
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.tasks.capabilities import (
    NEARLY,
    ClassCounts,
    Confidences,
    HasClasses,
    HasScores,
    Sweep,
    class_table,
    total_of,
)
from slicewise.core.tasks.doubts import (
    OutputCounts,
    chance_doubts,
)
from slicewise.core.tasks.metrics import Fold, Metric, Weighted, metric
from slicewise.core.tasks.multilabel.info import outcomes_info
from slicewise.core.tasks.multilabel.label_matrix import Marks
from slicewise.core.tasks.objections import HasObjections, confident_mistakes, objection_table
from slicewise.core.tasks.per_sample import PASSED, SampleScorecard
from slicewise.core.tasks.scorecard import Grades, Threshold

_NONE = "(none)"
ON = 0.5
_MOST_BARS, _MOST_PROBED = 30, 5000


def _overlaps(one: Marks, other: Marks) -> Floats:
    """Return each sample's shared labels, as a share of those that either has."""
    shared = (one & other).counts
    return np.asarray(shared / (one.counts + other.counts - shared))


@metric("Exact set", is_pass_rate=True)
def accuracy(samples: "Weighted[MultilabelScorecard]") -> Floats:
    """Samples whose labels are all right."""
    return samples.mean(samples[PASSED])


@metric("Micro F1", undefined_when="no label is on")
def micro_f1(samples: "Weighted[MultilabelScorecard]") -> Floats:
    """F1 over all labels together."""
    return samples.fold(MultilabelScorecard.label_counts).pooled.f1


@metric("Macro F1", undefined_when="no label is on")
def macro_f1(samples: "Weighted[MultilabelScorecard]") -> Floats:
    """F1 averaged over labels, so rare ones count equally."""
    return defined_mean(samples.fold(MultilabelScorecard.label_counts).f1)


@metric("Precision", undefined_when="no label is predicted")
def precision(samples: "Weighted[MultilabelScorecard]") -> Floats:
    """Predicted labels that are true."""
    return samples.fold(MultilabelScorecard.label_counts).pooled.precision


@metric("Recall", undefined_when="no label is true")
def recall(samples: "Weighted[MultilabelScorecard]") -> Floats:
    """True labels that are predicted."""
    return samples.fold(MultilabelScorecard.label_counts).pooled.recall


@metric("Hamming loss", better="lower", decimals=2)
def hamming_loss(samples: "Weighted[MultilabelScorecard]") -> Floats:
    """Labels that are wrong, on or off."""
    return samples.mean(samples["wrong"])


class MultilabelScorecard(SampleScorecard, HasClasses, HasScores, HasObjections):
    """Each sample's true and predicted labels.

    Args:
        outcomes: The model's outcomes.
        metrics: The metrics that apply.
        threshold: The score from which a label is predicted, by default 0.5. It is not used if the
            model gives no scores.
    """

    def __init__(
        self, outcomes: Outcomes, metrics: tuple[Metric, ...], threshold: float | None
    ) -> None:
        info = outcomes_info(outcomes)
        scored = info["scored"]
        super().__init__(outcomes, metrics, None if scored else threshold)
        self.classes, self._true_classes = info["classes"], info["true_classes"]
        self._true = Marks.of_frame(outcomes.tables["true"], len(self.units))
        self._belief: Floats | None = None  # of every label for every sample, if there are scores
        if scored:
            self.threshold = (
                Threshold(ON, "default") if threshold is None else Threshold(threshold, "given")
            )
        self._cut = self.threshold.value if self.threshold else ON
        if scored:
            self._belief = belief = outcomes.tables["belief"].to_numpy()
            self._predicted = Marks.of_matrix(belief >= self._cut)
        else:
            self._predicted = Marks.of_frame(outcomes.tables["given"], len(self.units))
        self._right = self._true & self._predicted
        self._lacked = self._true.counts - self._right.counts
        self._added = self._predicted.counts - self._right.counts
        self.passed = self._lacked + self._added == 0

    def column(self, name: str) -> Floats:
        """Return a column. `wrong` is a sample's wrong labels over the number of true classes."""
        if name == "wrong":
            return np.asarray((self._lacked + self._added) / self._true_classes)
        return super().column(name)

    def label_counts(self, samples: Ints) -> Callable[[Weights], ClassCounts]:
        """Return the fold of how often each label is true, predicted, and both."""
        marked = (each.take(samples) for each in (self._true, self._predicted, self._right))
        tallies = [Tally(sample=m.sample, bins=m.label, size=len(self.classes)) for m in marked]
        return lambda weights: ClassCounts(*(tally(weights) for tally in tallies))

    def class_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        counts = self.label_counts(samples)

        def fold(weights: Weights) -> dict[str, Floats]:
            counted = counts(weights)
            return {"f1": counted.f1, "recall": counted.recall}

        return fold

    def grades(self) -> list[Grades]:
        true, on, right = (each.counts for each in (self._true, self._predicted, self._right))
        return [
            Grades("micro_f1", np.where(true + on, ratio(2 * right, true + on), 1)),
            Grades("macro_f1", self._parts_of_macro_recall()),
        ]

    def _parts_of_macro_recall(self) -> Floats:
        """Return each sample's part in the labels' mean recall, where rare labels count more."""
        sizes = np.bincount(self._true.label)
        worth = len(self.units) / max(int(np.count_nonzero(sizes)), 1) / sizes[self._right.label]
        return np.bincount(self._right.sample, worth, len(self.units)).astype(np.float64)

    def class_members(self) -> tuple[Ints, Ints]:
        return self._true.sample, self._true.label

    def doubts(self, samples: Ints) -> list[Note]:
        samples = samples[self._predicted.counts[samples] > 0]
        samples = samples[:: len(samples) // _MOST_PROBED + 1]
        true, on = self._true.take(samples), self._predicted.take(samples)
        if on.equals(on.take(np.zeros_like(samples))):
            return []
        shuffled = true.take(other_samples(len(samples)))
        return chance_doubts(skill_of_overlaps(_overlaps(true, on), _overlaps(shuffled, on)))

    def output_counts(self) -> OutputCounts:
        given = self._predicted.counts if self._belief is None else (self._belief > 0).sum(axis=1)
        return OutputCounts(given=given, wanted=self._true.counts, noun="label")

    def per_class(self, samples: Ints) -> pd.DataFrame:
        counting = self.label_counts(samples)
        return class_table(self.classes, counting(None), counting(self.as_observed(samples)))

    def sweep(self, samples: Ints) -> Sweep | None:
        if self._belief is None:
            return None
        belief = self._belief[samples].ravel()
        hit = self._true.take(samples).to_matrix(len(self.classes)).ravel()
        weights, kept = self.weights_of(samples), belief >= self._cut
        weight = None if weights is None else np.repeat(weights, len(self.classes))
        return Sweep(
            belief=belief,
            hit=hit,
            kept=kept,
            positives=total_of(hit, weight),
            negatives=total_of(~hit, weight),
            weight=weight,
        )

    def confidences(self, iou: float | None) -> Confidences | None:
        if self._belief is None:
            return None
        sample, label = (each.ravel() for each in np.indices(self._belief.shape))
        return Confidences(
            sample=sample,
            score=self._belief.ravel(),
            correct=self._true.to_matrix(len(self.classes)).ravel(),
            label=label,
            min_score=0.0,
        )

    def _named(self, marks: Marks) -> list[str]:
        names = np.array(self.classes, dtype=object)
        return [", ".join(names[labels]) or _NONE for labels in marks.by_sample()]

    def describe_truth(self, units: Ints) -> pd.DataFrame:
        return pd.DataFrame({"truth": self._named(self._true.take(units))}, dtype="str")

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        return pd.DataFrame({"answer": self._named(self._predicted.take(units))}, dtype="str")

    def errors(self, units: Ints) -> Any:
        lacks, adds = self._lacked[units] > 0, self._added[units] > 0
        return np.select([lacks & adds, lacks], ["both", "lacks a label"], "adds a label")

    def nearly_passed(self, units: Ints) -> Bools:
        if self._belief is None:
            return np.asarray(self.passed[units])
        belief = self._belief[units]
        wrong = (belief >= self._cut) != self._true.take(units).to_matrix(len(self.classes))
        return np.asarray((wrong * np.abs(belief - self._cut)).max(axis=1) <= NEARLY)

    @property
    def states_confidence(self) -> bool:
        return self._belief is not None

    def objections(self, samples: Ints) -> pd.DataFrame:
        """Return an objection for each single label that the model confidently adds or lacks."""
        true, on = self._true.take(samples), self._predicted.take(samples)
        parts = []
        for code, name in enumerate(self.classes):
            is_true, is_on = np.zeros((2, len(samples)), dtype=bool)
            is_true[true.sample[true.label == code]] = True
            is_on[on.sample[on.label == code]] = True
            belief = None if self._belief is None else abs(self._belief[samples, code] - self._cut)
            at, strength = confident_mistakes(belief, is_on.astype(np.int8), is_on == is_true)
            answers = np.where(is_on[at], f"also {name}", f"not {name}")
            parts.append((samples[at], answers, strength))
        sample, answer, strength = (np.concatenate(each) for each in zip(*parts, strict=True))
        label = self.sample_labels(sample)
        return objection_table(sample, label=label, answer=answer, strength=strength)

    def sample_labels(self, samples: Ints) -> pd.Series:
        return self.describe_truth(samples)["truth"]

    def plots(self, samples: Ints) -> list[Plot]:
        common = self.per_class(samples).nlargest(_MOST_BARS, "count")
        sizes = np.bincount(self._predicted.counts[samples])[:_MOST_BARS]
        return [
            BarPlot(
                "F1 of each label",
                "Label",
                "F1, in percent",
                common["class"].tolist(),
                (100 * common["F1"]).tolist(),
            ),
            BarPlot(
                "Labels given to a sample",
                "Labels",
                "Samples",
                list(range(len(sizes))),
                sizes.tolist(),
            ),
        ]
