"""Sets of labels at a threshold, and their metrics."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, defined_mean, ratio
from slicewise.core.data import Outcomes
from slicewise.core.notes import Note
from slicewise.core.plots import BarPlot, Plot
from slicewise.core.stats.chance import (
    other_samples,
    skill_of_overlaps,
)
from slicewise.core.stats.tally import Tally, Weights
from slicewise.core.tasks.base import (
    NEARLY,
    Confidences,
    Fold,
    Grades,
    Metric,
    Sweep,
    Threshold,
    class_table,
)
from slicewise.core.tasks.doubts import (
    OutputCounts,
    chance_doubts,
)
from slicewise.core.tasks.multilabel.marks import Marks
from slicewise.core.tasks.per_sample import SampleScorecard, mean_of

_NONE = "(none)"
ON = 0.5
_MOST_BARS, _MOST_PROBED = 30, 5000


def _overlaps(one: Marks, other: Marks) -> Floats:
    """Return each sample's shared labels, as a share of those that either has."""
    shared = (one & other).counts
    return np.asarray(shared / (one.counts + other.counts - shared))


class LabelSets(SampleScorecard):
    def __init__(
        self, outcomes: Outcomes, metrics: tuple[Metric, ...], threshold: float | None
    ) -> None:
        scored = outcomes.info["scored"]
        super().__init__(outcomes, metrics, None if scored else threshold)
        self.classes = outcomes.info["classes"]
        self._true = Marks.of_frame(outcomes.tables["true"], len(self.units))
        self._belief: Floats | None = None  # of every label for every sample, if there are scores
        if scored:
            self.threshold = (
                Threshold(ON, "default") if threshold is None else Threshold(threshold, "given")
            )
        self._cut = self.threshold.value if self.threshold else ON
        if scored:
            self._belief = belief = outcomes.tables["belief"].to_numpy()
            self._on = Marks.of_matrix(belief >= self._cut)
        else:
            self._on = Marks.of_frame(outcomes.tables["given"], len(self.units))
        self._right = self._true & self._on
        self._lacked = self._true.counts - self._right.counts
        self._added = self._on.counts - self._right.counts
        self.passed = self._lacked + self._added == 0

    def _tallies(self, samples: Ints) -> list[Tally]:
        """Per label: the samples that have it, those given it, and those that are both."""
        marked = (each.take(samples) for each in (self._true, self._on, self._right))
        return [Tally(sample=m.sample, bins=m.label, size=len(self.classes)) for m in marked]

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        tallies, passed = self._tallies(samples), self.passed[samples].astype(np.float64)
        wrong = (self._lacked[samples] + self._added[samples]) / self.info["true_classes"]

        def fold(weights: Weights) -> dict[str, Floats]:
            true, on, right = (tally(weights) for tally in tallies)
            all_true, all_on, all_right = (each.sum(axis=1) for each in (true, on, right))
            found = {
                "accuracy": mean_of(passed, weights),
                "micro_f1": ratio(2 * all_right, all_true + all_on),
                "macro_f1": defined_mean(ratio(2 * right, true + on)),
                "precision": ratio(all_right, all_on),
                "recall": ratio(all_right, all_true),
                "hamming_loss": mean_of(wrong, weights),
            }
            return {key: found[key] for key in keys}

        return fold

    def class_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        tallies = self._tallies(samples)

        def fold(weights: Weights) -> dict[str, Floats]:
            true, on, right = (tally(weights) for tally in tallies)
            return {"f1": ratio(2 * right, true + on)}

        return fold

    def grades(self) -> Grades:
        true, on, right = (each.counts for each in (self._true, self._on, self._right))
        return Grades("micro_f1", np.where(true + on, ratio(2 * right, true + on), 1))

    def class_members(self) -> tuple[Ints, Ints]:
        return self._true.sample, self._true.label

    def doubts(self, samples: Ints) -> list[Note]:
        samples = samples[self._on.counts[samples] > 0]
        samples = samples[:: len(samples) // _MOST_PROBED + 1]
        true, on = self._true.take(samples), self._on.take(samples)
        if on.equals(on.take(np.zeros_like(samples))):
            return []
        shuffled = true.take(other_samples(len(samples)))
        return chance_doubts(skill_of_overlaps(_overlaps(true, on), _overlaps(shuffled, on)))

    def output_counts(self) -> OutputCounts:
        given = self._on.counts if self._belief is None else (self._belief > 0).sum(axis=1)
        return OutputCounts(given=given, wanted=self._true.counts, noun="label")

    def per_class(self, samples: Ints) -> pd.DataFrame:
        return class_table(self.classes, *(tally(None)[0] for tally in self._tallies(samples)))

    def sweep(self, samples: Ints) -> Sweep | None:
        if self._belief is None:
            return None
        belief = self._belief[samples].ravel()
        hit = self._true.take(samples).to_matrix(len(self.classes)).ravel()
        return Sweep(belief=belief, hit=hit, kept=belief >= self._cut, positives=int(hit.sum()))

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
        return pd.DataFrame({"answer": self._named(self._on.take(units))}, dtype="str")

    def errors(self, units: Ints) -> Any:
        lacks, adds = self._lacked[units] > 0, self._added[units] > 0
        return np.select([lacks & adds, lacks], ["both", "lacks a label"], "adds a label")

    def nearly_passed(self, units: Ints) -> Bools:
        if self._belief is None:
            return np.asarray(self.passed[units])
        belief = self._belief[units]
        wrong = (belief >= self._cut) != self._true.take(units).to_matrix(len(self.classes))
        return np.asarray((wrong * np.abs(belief - self._cut)).max(axis=1) <= NEARLY)

    def plots(self, samples: Ints) -> list[Plot]:
        common = self.per_class(samples).nlargest(_MOST_BARS, "count")
        sizes = np.bincount(self._on.counts[samples])[:_MOST_BARS]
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
