"""What a task must provide. Analyses, pages and commands rely on nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import pandas as pd

from slicewise.core.arrays import Bools, Ints
from slicewise.core.model.conditions import Condition
from slicewise.core.model.configuration import Configuration
from slicewise.core.model.data import Dataset, JudgedInfo, Outcomes
from slicewise.core.model.options import Option
from slicewise.core.phrases import plural
from slicewise.core.tasks.answering import Answering
from slicewise.core.tasks.metrics import PASS_RATE, Metric
from slicewise.core.tasks.reading import ReadsFiles
from slicewise.core.tasks.safeguards import ClassSafeguard, Safeguard
from slicewise.core.tasks.scorecard import Scorecard

_Value = TypeVar("_Value")
JudgedTables = Mapping[str, pd.DataFrame | Callable[[], pd.DataFrame]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Objects:
    """The things in a dataset's samples, row by row as in its ground truth.

    Attributes:
        table: `sample`, and the columns that conditions can name.
        counts: Whether each is a unit: neither a crowd nor ignored.
        keys: Gives each one's key, which it keeps through versions of the dataset.
        attributes: The columns that a model's outputs cannot have.
    """

    table: pd.DataFrame
    counts: Bools
    keys: Callable[[], pd.Series]
    attributes: list[str]


@dataclass(frozen=True, slots=True)
class DefaultMetric:
    """A metric that is primary on some dataset, in place of the task's usual one.

    Attributes:
        metric: One of the task's metrics.
        reason: Why, in whole sentences for users.
        suits: Whether it suits a baseline's scorecard, on the suite's samples. It is never asked
            about a candidate.
    """

    metric: Metric
    reason: str
    suits: Callable[[Scorecard, Ints], bool] = lambda card, samples: True


@dataclass(frozen=True, eq=False)
class References:
    """The true texts of a dataset.

    Attributes:
        texts: Each sample's reference, or the first of its several.
        are_inputs: Whether they are the very words that the models were given, as in speech.
    """

    texts: pd.Series
    are_inputs: bool


class Task(ABC):
    """A kind of model, and how its inferences are judged against ground truth.

    A task implements `judge` and `scorecard`. Most inherit from `FileTask` or `ColumnTask`.

    Attributes:
        name: What `--task` takes, and what is stored with a dataset.
        metrics: All that it can give, in the order that they are shown in.
        primary: The one of those that the verdict's margin is usually on. `default_metrics` and
            the rules can put another in its place, so a result has a `primary` of its own.
        safeguards: What must not collapse while the primary metric holds.
        options: The choices in how it judges.
        unit: What passes or fails, such as "sample" or "object".
        pass_rule: A sentence on when a unit passes.
        pass_rate_label: The heading for the share of units that pass.
        has_pass_rule: False if nothing says when a unit passes. None then fails, and no screen may
            say that one passed.
        remedy_for_no_direction: Says what to do if neither way is better for the primary metric.
        result_words: What a unit is when it passes, and when it fails.
        verdict_scope: Ends the verdict's headline, where a pass says less than usual.
        files: How it reads files.
        answering: How relations compare its outputs. None if they cannot.
        also_judged_as: The other tasks that its datasets serve, as masks serve for boxes.
        trade_off_metric: A threshold that is chosen on the data may trade passing units for fewer
            false alarms. Where the metric with this key holds on a slice, a loss is such a trade.
        reads_files: Whether it is offered for users' files of ground truth and inferences.
        has_truth: False if its samples have no ground truth.
        takes_evaluator: Whether its metrics are the user's own, described in its configuration.
        is_of_relations: Whether its samples are changed copies of another dataset's.
        newer_dataset_outdates_runs: False if its samples only follow what was last run.
    """

    name: ClassVar[str]
    metrics: tuple[Metric, ...]
    primary: Metric
    safeguards: tuple[Safeguard | ClassSafeguard, ...] = ()
    options: ClassVar[tuple[Option[Any], ...]] = ()

    unit: ClassVar[str]
    pass_rule: str
    pass_rate_label: str
    has_pass_rule: bool = True
    remedy_for_no_direction: str = ""
    result_words: ClassVar[tuple[str, str]] = ("right", "wrong")
    verdict_scope: ClassVar[str] = ""

    files: ReadsFiles
    answering: ClassVar[Answering | None] = None
    also_judged_as: ClassVar[tuple[str, ...]] = ()
    trade_off_metric: ClassVar[str | None] = None
    reads_files: ClassVar[bool] = False
    has_truth: ClassVar[bool] = True
    takes_evaluator: ClassVar[bool] = False
    is_of_relations: ClassVar[bool] = False
    newer_dataset_outdates_runs: ClassVar[bool] = True

    def __init__(self, configuration: Configuration | None = None) -> None:
        self.configuration = configuration or Configuration(task=self.name)

    def chosen(self, option: Option[_Value]) -> _Value:
        """Return the value of one of the task's options: the one given, or else its default."""
        given: _Value | None = self.configuration.get(option.name)
        return option.default if given is None else given

    @property
    def units(self) -> str:
        """The plural of `unit`."""
        return plural(self.unit)

    def metrics_on(self, dataset: Dataset) -> Sequence[Metric]:
        """Return metrics that rules on a dataset can name even if no run has recorded them yet."""
        return ()

    def default_metrics(self, dataset: Dataset) -> Sequence[DefaultMetric]:
        """Return what takes the place of `primary` on a dataset. The first that suits is used."""
        return ()

    @property
    def has_one_default(self) -> bool:
        """Whether `primary` is the default on every dataset, so that none need be read to tell."""
        return type(self).default_metrics is Task.default_metrics

    def metrics_beside(self, primary: Metric) -> list[Metric]:
        """Return the task's metrics other than a result's primary one."""
        return [metric for metric in self.metrics if metric != primary]

    @property
    def pass_rate(self) -> Metric:
        """The share of units that pass: one of the task's metrics, or else one made for it."""
        own = (metric for metric in self.metrics if metric.is_pass_rate)
        meaning = f"The share of {self.units} that pass"
        return next(own, Metric(PASS_RATE, "Pass rate", meaning, is_pass_rate=True))

    def class_condition(self, dataset: Dataset, name: str) -> Condition | None:
        """Return the condition that picks one class, or None if no condition can."""
        return None

    def objects_of(self, dataset: Dataset) -> Objects | None:
        """Return the objects in a dataset's samples. None where a sample is judged as a whole."""
        return None

    def references_of(self, dataset: Dataset) -> References | None:
        """Return each sample's true text. None where the ground truth is no free text."""
        return None

    def decided_by(self, outcomes: Outcomes, key: str | None) -> Outcomes:
        """Return some outcomes as they stand when the metric with this key, if any, is primary."""
        return outcomes

    @abstractmethod
    def judge(
        self, dataset: Dataset, rows: pd.DataFrame, info: Any
    ) -> tuple[JudgedTables, JudgedInfo]:
        """Compare a model's inferences with the ground truth, at no threshold.

        Args:
            dataset: The ground truth.
            rows: The inferences. Their column `sample` holds positions in the dataset.
            info: What was stored with them about how they are to be read. A task annotates it
                with a `TypedDict` of its own keys.

        Returns:
            The tables of outcomes, `units` among them, and what the scorecard needs to read those.
            That is a `JudgedInfo`, which a task may extend. Both are stored.
        """

    @abstractmethod
    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        """Return some outcomes at a threshold.

        Args:
            outcomes: What `judge` gave.
            samples: Those on which to choose a threshold, if none is given.
            threshold: The one that is given.
            like: For a candidate, the baseline's outcomes. Its conventions are to be followed,
                such as which class is the positive one.
        """


class FileTask(Task, ReadsFiles):
    """A task that reads its own files."""

    reads_files: ClassVar[bool] = True

    def __init__(self, configuration: Configuration | None = None) -> None:
        super().__init__(configuration)
        self.files = self
