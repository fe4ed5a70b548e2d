"""What every task's scorecard provides. `capabilities.py` has what only some do."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.model.notes import Note
from slicewise.core.model.plots import Plot
from slicewise.core.stats.tally import Weights
from slicewise.core.tasks.doubts import OutputCounts
from slicewise.core.tasks.metrics import Fold, Metric, PreparedSamples, Weighted


@dataclass(frozen=True, slots=True)
class Threshold:
    """The score from which an output counts, and where that number came from."""

    value: float
    origin: Literal["given", "default", "best F1 on this data", "for the target FMR"]


@dataclass(frozen=True, slots=True)
class Grades:
    """How well each sample was answered, where passing or failing says too little.

    Attributes:
        metric: The key of the metric that they add up to, or nearly.
        values: One for each sample, in that metric's direction. NaN where there is none.
        among: Which samples have one, if the metric has several sets of grades.
        stands_alone: Whether they measure something that the task's other figures do not, as
            toxicity does beside correctness. Otherwise a slice that those report is not repeated.
    """

    metric: str
    values: Floats
    among: str = ""
    stands_alone: bool = False


class Scorecard(ABC):
    """One model's outcomes at one threshold, ready to be folded over any samples.

    A unit is what passes or fails: a sample, or for a detector a true object. In every method,
    `samples` holds sorted positions in the dataset, and `units` positions in `passed`.

    Attributes:
        metrics: Those of the task's metrics that apply to this model and dataset.
        threshold: None if no threshold decides anything.
        unit_sample: Each unit's sample.
        passed: Whether each unit passes.
        notes: What was assumed in reading and judging the model's inferences.
        score_meaning: What the `score` in `review` is, in words.
        on_request: Costly metrics that join `metrics` only if the rules or the settings name them.
        sample_weights: Each sample's weight, from `Outcomes.weights`. `Judged` applies them to
            every fold, so a scorecard only needs them for its own tables, plots and threshold.
    """

    metrics: tuple[Metric, ...]
    threshold: Threshold | None
    unit_sample: Ints
    passed: Bools
    notes: list[str]
    score_meaning: str = ""
    on_request: tuple[Metric, ...] = ()
    sample_weights: Floats | None = None

    @property
    def threshold_value(self) -> float | None:
        """The threshold as a number, if there is one."""
        return None if self.threshold is None else self.threshold.value

    def weights_of(self, samples: Ints) -> Floats | None:
        """Return the weights of some samples, which may repeat, or None if there are no weights."""
        return None if self.sample_weights is None else self.sample_weights[samples]

    def as_observed(self, samples: Ints) -> Weights:
        """Return the weights under which a fold of these samples gives their observed values."""
        return None if self.sample_weights is None else self.sample_weights[None, samples]

    def column(self, name: str) -> Floats:
        """Return a value for each sample, for the metrics' formulas to read."""
        raise KeyError(name)

    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        """Return a function from weights on these samples to the metrics with these keys."""
        by_key = {metric.key: metric for metric in self.metrics}
        metrics, prepared = [by_key[key] for key in keys], PreparedSamples(self, samples)

        def fold(weights: Floats | None) -> dict[str, Floats]:
            weighted = Weighted(prepared, weights)
            return {metric.key: metric.of(weighted) for metric in metrics}

        return fold

    @abstractmethod
    def describe_truth(self, units: Ints) -> pd.DataFrame:
        """Return a row for each unit that says what it is."""

    @abstractmethod
    def describe_answers(self, units: Ints) -> pd.DataFrame:
        """Return a row for each unit that says what the model made of it.

        The first column is the answer itself, which discovery and the doubts read. The tables of
        broken and fixed units show every column.
        """

    @abstractmethod
    def review(self, units: Ints) -> pd.DataFrame:
        """Return each unit's `result` in words, `score`, `error`, and whether it is `marginal`.

        A unit is marginal if it only just fails.
        """

    def unit_kinds(self) -> Ints | None:
        """Return each unit's kind, such as its class, if some rates rest on one kind alone."""
        return None

    def plots(self, samples: Ints) -> list[Plot]:
        """Return the task's own plots of these samples."""
        return []

    def hits_and_trials(self, key: str) -> tuple[Bools, Bools] | None:
        """Return two masks of the samples, if a figure is the count of one over that of the other.

        Such a figure, like the false positive rate, gets intervals that need no resampling. A
        scorecard that answers for `selection_rate` has that figure too.
        """
        return None

    def flaky(self) -> Bools | None:
        """Return whether each sample's repeats disagree on passing. None without repeats."""
        return None

    def knows_answers(self) -> bool:
        """Return whether two models with equal inferences have given the same answers."""
        return True

    def grades(self) -> list[Grades]:
        """Return what discovery searches beside the pass rate, the most telling first."""
        return []

    def answers_like_truth(self) -> pd.Series | None:
        """Return each sample's answer as a value of the ground truth's column, if it is one."""
        return None

    def doubts(self, samples: Ints) -> list[Note]:
        """Return the signs, in the answers for these samples, that their file was misread."""
        return []

    def doubts_beside(self, other: Self) -> list[Note]:
        """Return the signs of a misread that only the other model's file reveals."""
        return []

    def doubts_as_baseline(self, candidate: Self, samples: Ints) -> list[Note]:
        """Return the signs that this file was saved in a way that flatters a candidate."""
        return []

    def output_counts(self) -> OutputCounts | None:
        """Return how many outputs each sample has, which shows a file that was cut short.

        It is None where a sample with no output is a missing inference, and cannot go unseen.
        """
        return None

    def paired_with(self, baseline: Self, samples: Ints, keys: Collection[str]) -> "Pairing":
        """Return this candidate and a baseline as they are to be compared. Neither is changed.

        Args:
            baseline: The baseline's scorecard.
            samples: Those that both are scored on.
            keys: The metrics that the verdict rests on.
        """
        return Pairing(baseline, self)


@dataclass(frozen=True, slots=True)
class Pairing:
    """Two scorecards, brought into step for a comparison.

    Attributes:
        obstacles: A sentence on each reason why no change between them can be a pass.
    """

    baseline: Scorecard
    candidate: Scorecard
    obstacles: Sequence[str] = ()
