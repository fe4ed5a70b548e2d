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
from slicewise.core.tasks.per_sample import SampleScorecard, mean_of

_NONE = "(none)"
ON = 0.5
_MOST_BARS, _MOST_PROBED = 30, 5000


class LabelSets(SampleScorecard):
    def __init__(
        self, outcomes: Outcomes, metrics: tuple[Metric, ...], threshold: float | None
    ) -> None:
        scored = outcomes.info["scored"]
        super().__init__(outcomes, metrics, None if scored else threshold)
        self.classes = outcomes.info["classes"]
        self._true: Bools = outcomes.tables["true"].to_numpy()
        self._belief: Floats = outcomes.tables["belief"].to_numpy()
        if scored:
            self.threshold = (
                Threshold(ON, "default") if threshold is None else Threshold(threshold, "given")
            )
        self._cut = self.threshold.value if self.threshold else ON
        self._on = self._belief >= self._cut
        self.passed = (self._on == self._true).all(axis=1)

    def _tallies(self, samples: Ints) -> list[Tally]:
        """Per label: the samples that have it, those given it, and those that are both."""
        true, on = self._true[samples], self._on[samples]
        marked = (np.nonzero(each) for each in (true, on, true & on))
        return [Tally(sample=rows, bins=labels, size=len(self.classes)) for rows, labels in marked]

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        tallies, passed = self._tallies(samples), self.passed[samples].astype(np.float64)
        wrong = (self._on[samples] != self._true[samples]).sum(axis=1) / self.info["true_classes"]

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
        true, on, right = (
            each.sum(axis=1) for each in (self._true, self._on, self._true & self._on)
        )
        return Grades("micro_f1", np.where(true + on, ratio(2 * right, true + on), 1))

    def class_members(self) -> tuple[Ints, Ints]:
        samples, labels = np.nonzero(self._true)
        return samples, labels

    def doubts(self, samples: Ints) -> list[Note]:
        samples = samples[self._on[samples].any(axis=1)]
        samples = samples[:: len(samples) // _MOST_PROBED + 1]
        true, on = self._true[samples], self._on[samples]
        if (on == on[:1]).all():
            return []
        own, shuffled = (
            (each & on).sum(axis=1) / (each | on).sum(axis=1)
            for each in (true, true[other_samples(len(samples))])
        )
        return chance_doubts(skill_of_overlaps(own, shuffled))

    def output_counts(self) -> OutputCounts:
        given = (self._belief > 0).sum(axis=1)
        return OutputCounts(given=given, wanted=self._true.sum(axis=1), noun="label")

    def per_class(self, samples: Ints) -> pd.DataFrame:
        return class_table(self.classes, *(tally(None)[0] for tally in self._tallies(samples)))

    def sweep(self, samples: Ints) -> Sweep | None:
        if self.threshold is None:
            return None
        belief, hit, kept = (
            self._belief[samples].ravel(),
            self._true[samples].ravel(),
            self._on[samples].ravel(),
        )
        return Sweep(belief=belief, hit=hit, kept=kept, positives=int(hit.sum()))

    def confidences(self, iou: float | None) -> Confidences | None:
        if self.threshold is None:
            return None
        sample, label = (each.ravel() for each in np.indices(self._true.shape))
        return Confidences(
            sample=sample,
            score=self._belief.ravel(),
            correct=self._true.ravel(),
            label=label,
            min_score=0.0,
        )

    def _named(self, marks: Bools) -> list[str]:
        names = np.array(self.classes, dtype=object)
        return [", ".join(names[row]) or _NONE for row in marks]

    def describe_truth(self, units: Ints) -> pd.DataFrame:
        return pd.DataFrame({"truth": self._named(self._true[units])}, dtype="str")

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        return pd.DataFrame({"answer": self._named(self._on[units])}, dtype="str")

    def errors(self, units: Ints) -> Any:
        true, on = self._true[units], self._on[units]
        lacks, adds = (true & ~on).any(axis=1), (on & ~true).any(axis=1)
        return np.select([lacks & adds, lacks], ["both", "lacks a label"], "adds a label")

    def nearly_passed(self, units: Ints) -> Bools:
        wrong = self._on[units] != self._true[units]
        return np.asarray((wrong * np.abs(self._belief[units] - self._cut)).max(axis=1) <= NEARLY)

    def plots(self, samples: Ints) -> list[Plot]:
        common = self.per_class(samples).nlargest(_MOST_BARS, "count")
        sizes = np.bincount(self._on[samples].sum(axis=1))[:_MOST_BARS]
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
