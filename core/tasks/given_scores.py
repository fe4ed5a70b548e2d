"""The capability of a scorecard whose scores were given by a judge, perhaps for several repeats."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

from slicewise.core.arrays import Floats, Ints
from slicewise.core.stats.scored_changes import ChangeTest
from slicewise.core.tasks.metrics import Metric
from slicewise.core.tasks.scorecard import Scorecard


@dataclass(frozen=True, slots=True, kw_only=True)
class Attempt:
    """One answer of a model to a sample. Text that its file lacks is empty.

    Attributes:
        prompt: What the model was sent, as pairs of a role and a text. Plain text has no role.
        answer: What it answered.
        reason: Why the judge scored it so, or the error that left it with no score.
        passed: Whether it passes, or None if it has no score.
        figures: Its scores, its latency and the like, by their metrics.
    """

    prompt: list[tuple[str, str]]
    answer: str
    reason: str
    passed: bool | None
    figures: dict[Metric, float]


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Repeats:
    """For each sample, its mean score, its number of repeats, and their variance."""

    means: Floats
    counts: Floats
    variances: Floats


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Marks:
    """People's marks beside the judge's scores, for each sample. NaN is no mark.

    Attributes:
        people: The marks.
        judge: The scores as the judge gave them.
        people_pass: Whether each mark is a pass, as 1 or 0.
        judge_passes: Whether each score is.
        unfit: Why the marks cannot correct the scores. Empty if they can.
        are_random: Whether the user said that the marked samples were chosen at random.
    """

    people: Floats
    judge: Floats
    people_pass: Floats
    judge_passes: Floats
    unfit: str
    are_random: bool


class HasGivenScores(Scorecard):
    """A scorecard of answers that a judge has already scored.

    Attributes:
        score: The score that decides: the primary metric, if that is a score.
    """

    score: Metric

    @abstractmethod
    def question(self, sample: int) -> str:
        """Return what a sample asks, or nothing if that is not known."""

    @abstractmethod
    def attempts(self, sample: int) -> list[Attempt]:
        """Return each of the model's answers to a sample, the one to show first."""

    @abstractmethod
    def repeats(self, metric: Metric) -> Repeats:
        """Return the repeats of a score."""

    @abstractmethod
    def measures(self) -> dict[Metric, list[str]]:
        """Return the mean of each latency, tokens or cost, with the keys of all its metrics."""

    @abstractmethod
    def marks(self) -> Marks | None:
        """Return people's marks, or None if no sample has one."""

    @abstractmethod
    def is_bounded(self, metric: Metric) -> bool:
        """Return whether a metric is a mean of scores from 0 to 1."""

    @abstractmethod
    def change_from(
        self, baseline: Self, metric: Metric, samples: Ints, groups: Ints
    ) -> ChangeTest | None:
        """Return the change in a metric, or None if it has to be resampled.

        Args:
            baseline: The baseline's scorecard.
            metric: The metric.
            samples: The samples.
            groups: The group of each of those.
        """

    @abstractmethod
    def uncorrected(self) -> Self:
        """Return the scorecard with the judge's own scores, whatever people marked."""

    @abstractmethod
    def is_corrected(self, metric: Metric) -> bool:
        """Return whether people's marks correct a metric, wherever there are enough of them."""
