"""What a task must provide. Analyses, pages and commands rely on nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import pandas as pd

from slicewise.core.arrays import Bools, Ints
from slicewise.core.conditions import Condition
from slicewise.core.configuration import Configuration
from slicewise.core.data import Dataset, Inferences, Info, Outcomes
from slicewise.core.options import Option
from slicewise.core.phrases import plural
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.images import Images
from slicewise.core.readers.source import Source
from slicewise.core.readers.upload import Upload
from slicewise.core.tasks.answering import Answering
from slicewise.core.tasks.metrics import PASS_RATE, Metric
from slicewise.core.tasks.safeguards import ClassSafeguard, Safeguard
from slicewise.core.tasks.scorecard import Scorecard

_Value = TypeVar("_Value")
JudgedTables = Mapping[str, pd.DataFrame | Callable[[], pd.DataFrame]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Contents:
    """What a task recognises in a file."""

    truth: bool
    inferences: bool


@dataclass(frozen=True, kw_only=True, eq=False)
class Objects:
    """The things in a dataset's samples, row by row as in its ground truth."""

    table: pd.DataFrame  # `sample`, and the columns that conditions can name
    counts: Bools  # not a crowd, and not ignored
    keys: Callable[[], pd.Series]
    attributes: list[str]  # the columns that a model's outputs cannot have


class Task(ABC):
    name: ClassVar[str]
    metrics: tuple[Metric, ...]  # all that it can give, in the order that they are shown in
    primary: Metric  # the one that the verdict's margin is on
    unit: ClassVar[str]  # what passes or fails
    pass_rule: str  # in words
    pass_rate_label: str
    safeguards: ClassVar[tuple[Safeguard | ClassSafeguard, ...]] = ()
    # A threshold that is chosen on the data may trade passing units for fewer false alarms. Where
    # the metric with this key holds on a slice, a loss of passing units there is such a trade.
    trade_off_metric: ClassVar[str | None] = None
    roles: ClassVar[tuple[str, ...]] = ()  # of the columns in a table of inferences
    upload_options: ClassVar[tuple[str, ...]] = ()  # the fields of Upload that it reads
    truth_upload_options: ClassVar[tuple[str, ...]] = ()  # those that it reads for ground truth
    needs: ClassVar[tuple[str, ...]] = ()  # metadata that it may need to read inferences
    reads_files: ClassVar[bool] = True
    verdict_scope: ClassVar[str] = ""  # ends the headline, where a pass says less than usual
    # False where the samples only follow what was last run, and nobody corrects a ground truth.
    newer_dataset_outdates_runs: ClassVar[bool] = True
    is_of_relations: ClassVar[bool] = False  # its samples are changed copies of another dataset's
    has_truth: ClassVar[bool] = True
    result_words: ClassVar[tuple[str, str]] = ("right", "wrong")  # for a unit that passes, or fails
    answering: ClassVar[Answering | None] = None  # None if no relation can compare its outputs
    precedence: ClassVar[int] = 0  # where two tasks recognise a file, the higher one reads it
    also_judged_as: ClassVar[tuple[str, ...]] = ()  # other tasks that its datasets serve
    options: ClassVar[tuple[Option[Any], ...]] = ()  # the choices in how it judges
    takes_evaluator: ClassVar[bool] = False  # its metrics are described in its configuration

    def __init__(self, configuration: Configuration | None = None) -> None:
        self.configuration = configuration or Configuration(task=self.name)

    def chosen(self, option: Option[_Value]) -> _Value:
        """Return the value of one of the task's options: the one given, or else its default."""
        given: _Value | None = self.configuration.get(option.name)
        return option.default if given is None else given

    @property
    def units(self) -> str:
        return plural(self.unit)

    @property
    def secondary(self) -> list[Metric]:
        """The metrics other than the primary one."""
        return [metric for metric in self.metrics if metric != self.primary]

    @property
    def pass_rate(self) -> Metric:
        """The share of units that pass: one of the task's metrics, or else one made for it."""
        own = (metric for metric in self.metrics if metric.is_pass_rate)
        meaning = f"The share of {self.units} that pass"
        return next(own, Metric(PASS_RATE, "Pass rate", meaning, is_pass_rate=True))

    def class_condition(self, dataset: Dataset, name: str) -> Condition | None:
        """Return the condition that picks one class, or None if no condition can."""
        return None

    def check_guess(  # noqa: B027 (most tasks have nothing to check)
        self, dataset: Dataset, inferences: Inferences, findings: Findings
    ) -> None:
        """Raise an InputError if a model's answers show that another task may be meant."""

    @abstractmethod
    def recognise(self, source: Source) -> Contents | None:
        """Say what the file holds, or None if it is not in one of this task's formats."""

    def models_in(self, source: Source) -> dict[str, dict[str, str]]:
        """If a file has columns for several models, give each one's name and columns."""
        return {}

    @abstractmethod
    def read_truth(self, upload: Upload, findings: Findings) -> Dataset: ...

    def with_images(self, dataset: Dataset, images: Images, findings: Findings) -> Dataset:
        """Add to a dataset what only its images can tell."""
        return dataset

    def objects_of(self, dataset: Dataset) -> Objects | None:
        """None where a sample is judged as a whole."""
        return None

    @abstractmethod
    def read_inferences(
        self, upload: Upload, dataset: Dataset, findings: Findings
    ) -> Inferences: ...

    @abstractmethod
    def judge(self, dataset: Dataset, rows: pd.DataFrame, info: Info) -> tuple[JudgedTables, Info]:
        """Return the outcome tables, `units` among them, and what is needed to read them."""

    @abstractmethod
    def scorecard(
        self, outcomes: Outcomes, samples: Ints, threshold: float | None, like: Outcomes | None
    ) -> Scorecard:
        """Apply a threshold, or choose one on `samples`. Follow the conventions of `like`."""
