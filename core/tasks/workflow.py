"""The task of a workflow that a user defines in Python.

Its metrics are listed in the configuration's `evaluator`. The user's evaluator has already judged
each sample when its inference is stored, so the rows of inferences carry those results, each with
a hash of the ground truth that it was judged against.
"""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Self

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import (
    Dataset,
    InferencesInfo,
    JudgedInfo,
    Outcomes,
    Status,
    truth_hashes,
)
from slicewise.core.model.notes import Note
from slicewise.core.phrases import counted, quoted
from slicewise.core.tasks.base import JudgedTables, Task
from slicewise.core.tasks.capabilities import HasClasses
from slicewise.core.tasks.doubts import (
    wild_value_doubt,
    wild_values,
)
from slicewise.core.tasks.metrics import Fold, Metric, mean_of
from slicewise.core.tasks.per_sample import SampleScorecard, per_sample
from slicewise.core.tasks.pooled_matches import (
    AP,
    MATCHES,
    POOLED,
    PRECISION,
    RECALL,
    PooledFold,
    PooledMatches,
    matches_in,
    pooled_safeguards,
)
from slicewise.core.tasks.reading import NoFiles
from slicewise.core.tasks.scorecard import Pairing, Scorecard

ANSWERED = Metric("answered", "Answered", "Samples that have an inference", directed=False)
_NO_PASS = "The evaluator does not say when a sample passes, so none counts as failed."


def result_column(configuration: str, key: str) -> str:
    """Return the column of the inferences that holds one metric under a named configuration."""
    return f"{configuration}\t{key}"


def _how_to_declare(metrics: Sequence[Metric]) -> str:
    """Say what to write so that one of an evaluator's metrics can give a verdict."""
    example = next((each for each in metrics if each.kind == "number"), metrics[0])
    line = f'{example.key}: float = metric("lower"), or "higher"'
    if example is ANSWERED:
        line = 'error: float = metric("lower")'
    elif example.kind == "rate":
        line = f"{example.key}: bool = metric(passes=True)"
    return (
        "In the dataclass of a sample's metrics, declare the one that is to decide, as in "
        f"{line}. Import metric from slicewise.workflow. Then test both models again, the baseline "
        "first, which infers nothing."
    )


class Workflow(Task):
    """A task whose metrics are the means of the values that a user's evaluator gave each sample."""

    name = "workflow"
    unit = "sample"
    files = NoFiles("A workflow's samples and inferences come from Python, not from files.")
    takes_evaluator = True

    def __init__(self, configuration: Configuration | None = None) -> None:
        super().__init__(configuration)
        evaluator = self.configuration.evaluator or {}
        self._means = tuple(Metric(**each) for each in evaluator.get("metrics", ())) or (ANSWERED,)
        self.metrics, self._has_matches = self._means, "thresholds" in evaluator
        if self._has_matches:
            self.metrics += POOLED
            is_given = evaluator["thresholds"] == "given"
            self.safeguards = pooled_safeguards(are_thresholds_given=is_given)
        self.primary = self.metrics[0]
        self._pass_metric = next((each for each in self.metrics if each.is_pass_rate), None)
        self.has_pass_rule = self._pass_metric is not None
        self.pass_rate_label = (self._pass_metric or ANSWERED).label
        self.remedy_for_no_direction = _how_to_declare(self.metrics)
        self.pass_rule = (
            f"A sample passes when the evaluator's {quoted(self._pass_metric.key)} is true."
            if self._pass_metric
            else _NO_PASS
        )

    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: InferencesInfo
    ) -> tuple[JudgedTables, JudgedInfo]:
        """Collect the evaluator's results. One for an outdated ground truth counts as missing.

        Raises:
            SlicewiseError: If the model was not tested with this configuration's evaluator.
        """
        evaluator = self.configuration.evaluator
        if evaluator not in [each.get("evaluator") for each in info["configurations"]]:
            raise SlicewiseError(
                "It was tested with another evaluator, or other metrics. Test both models with the "
                "same one; their inferences are reused."
            )
        samples = rows["sample"].to_numpy()
        current = rows["truth"].to_numpy() == truth_hashes(dataset)[samples]
        answers = per_sample(rows[current].drop(columns=["truth", "inference"]), dataset)
        configuration_name = (evaluator or {}).get("name", "")
        units = pd.DataFrame(
            {"truth": dataset.truth["value"], "answer": answers["answer"].fillna("")}
        )
        if self._has_matches:
            units[MATCHES] = answers[result_column(configuration_name, MATCHES)].fillna("")
        for metric in self._means:
            units[f"={metric.key}"] = (
                1.0
                if metric is ANSWERED
                else answers[result_column(configuration_name, metric.key)]
            )
        status = np.full(len(dataset), Status.MISSING, dtype=np.int8)
        status[samples[current]] = Status.INFERRED
        notes = [_NO_PASS] if self._pass_metric is None else []
        if stale := int((~current).sum()):
            notes.append(
                f"The ground truth of {counted(stale, 'sample')} has changed since the model was "
                "tested. Test it again."
            )
        tables = {"units": units, "status": pd.DataFrame({"status": status})}
        return tables, {"notes": notes}

    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        kind = MeasuredDetector if self._has_matches else Measured
        card = kind(outcomes, self._means, threshold)
        card.passed = (
            card.column(self._pass_metric.key) > 0
            if self._pass_metric
            else np.ones(len(card.units), dtype=bool)
        )
        return card


class Measured(SampleScorecard):
    """A scorecard whose metrics are each the mean of one column, ignoring missing values.

    A metric's column is "=" and its key, so that a user's key cannot clash with `truth` or
    `answer`.
    """

    def __init__(
        self, outcomes: Outcomes, metrics: tuple[Metric, ...], threshold: float | None
    ) -> None:
        super().__init__(outcomes, metrics, threshold)
        self._means = metrics
        self._unpaired: dict[str, Bools] = {}
        self._score = next((m for m in metrics if not m.is_pass_rate and m.directed), None)
        self.score_meaning = self._score.in_sentence if self._score else ""

    def column(self, name: str) -> Floats:
        """Return each sample's value of the metric with this key."""
        return super().column(f"={name}")

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        columns = {
            key: np.where(self._unpaired.get(key, False), np.nan, self.column(key))[samples]
            for key in keys
        }
        return lambda weights: {key: mean_of(each, weights) for key, each in columns.items()}

    def doubts(self, samples: Ints) -> list[Note]:
        primary = self.metrics[0]
        values = self.column(primary.key)[samples]
        values = values[~np.isnan(values)]
        if not len(wild := wild_values(np.abs(values), values)):
            return []
        what = f"the sum of {primary.in_sentence}"
        return [wild_value_doubt(np.abs(values), wild, what, f"{values[wild[0]]:g}")]

    def _lacks(self, metric: Metric) -> Bools:
        """Return whether each sample is missing its value of the metric."""
        return np.isnan(self.column(metric.key))

    def paired_with(self, baseline: Self, samples: Ints, keys: Collection[str]) -> Pairing:
        """Take each mean over the samples that have a value from both models."""
        unpaired: dict[str, Bools] = {}
        obstacles, notes = [], []
        for metric in (each for each in self._means if each in baseline._means):
            old, new = (np.isnan(card.column(metric.key)) for card in (baseline, self))
            unpaired[metric.key] = old | new
            lost = int((self._lacks(metric) & ~old)[samples].sum())
            if lost and metric.key in keys:
                obstacles.append(
                    f"The candidate has no {metric.in_sentence} on {counted(lost, 'sample')} where "
                    "the baseline has, and that blocks a pass."
                )
            elif one_sided := int((old != new)[samples].sum()):
                notes.append(
                    f"Only one model has {metric.in_sentence} on {counted(one_sided, 'sample')}, "
                    "which both means leave out."
                )
        before, after = copy(baseline), self.with_notes(notes)
        before._unpaired = after._unpaired = unpaired
        return Pairing(before, after, obstacles)

    def with_notes(self, notes: Sequence[str]) -> Self:
        """Return a copy that has further notes."""
        card = copy(self)
        card.notes = [*self.notes, *notes]
        return card

    def describe_answers(self, units: Ints) -> pd.DataFrame:
        shown = [
            m.key
            for m in self._means
            if not m.is_pass_rate and m.key != "answer" and m is not ANSWERED
        ]
        return (
            super()
            .describe_answers(units)
            .assign(**{key: self.column(key)[units] for key in shown})
        )

    def review(self, units: Ints) -> pd.DataFrame:
        return (
            super()
            .review(units)
            .assign(score=self.column(self._score.key)[units] if self._score else np.nan)
        )


class MeasuredDetector(Measured, HasClasses):
    """A scorecard that also pools the matches which an evaluator of detections kept."""

    def __init__(
        self, outcomes: Outcomes, metrics: tuple[Metric, ...], threshold: float | None
    ) -> None:
        super().__init__(outcomes, metrics, threshold)
        self.metrics = (*metrics, *POOLED)
        self._images = matches_in(self.units[MATCHES].tolist())
        self.classes = sorted({each.label for own in self._images for each in own})
        self._matches = PooledMatches.of(self._images, self.classes)

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        pooled_keys = [metric.key for metric in POOLED if metric.key in keys]
        means = super().fold(samples, [key for key in keys if key not in pooled_keys])
        if not pooled_keys:
            return means
        pooled = PooledFold(self._matches, samples, pooled_keys)
        return lambda weights: means(weights) | pooled(weights)

    def class_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        return PooledFold(self._matches, samples, keys).by_class

    def class_members(self) -> tuple[Ints, Ints]:
        return self._matches.object_sample, self._matches.object_class

    def per_class(self, samples: Ints) -> pd.DataFrame:
        owners, codes = np.unique(self.class_members(), axis=1)  # each image once for each class
        headings = {AP.key: "AP", RECALL.key: "recall", PRECISION.key: "precision"}
        figures = self.class_fold(samples, headings)(self.as_observed(samples))
        table = pd.DataFrame(
            {
                "class": self.classes,
                "count": np.bincount(codes[np.isin(owners, samples)], minlength=len(self.classes)),
                **{heading: figures[key][0] for key, heading in headings.items()},
            }
        )
        return table[(table["count"] > 0) | table["precision"].notna()].reset_index(drop=True)

    def paired_with(self, baseline: Self, samples: Ints, keys: Collection[str]) -> Pairing:
        """Also pool only the images that neither model ignores, and number the classes alike."""
        # An ignored image has no primary mean, and must block a pass on a pooled metric too.
        if any(metric.key in keys for metric in POOLED):
            keys = [*keys, self._means[0].key]
        pairing = super().paired_with(baseline, samples, keys)
        is_shared = ((self.units[MATCHES] != "") & (baseline.units[MATCHES] != "")).tolist()
        classes = sorted({*self.classes, *baseline.classes})
        for card in (pairing.baseline, pairing.candidate):  # which are copies
            assert isinstance(card, MeasuredDetector)
            shared = [
                own if kept else [] for own, kept in zip(card._images, is_shared, strict=True)
            ]
            card.classes, card._matches = classes, PooledMatches.of(shared, classes)
        return pairing


TASK = Workflow()
