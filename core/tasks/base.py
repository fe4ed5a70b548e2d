"""What a task must provide. Analyses, pages and commands rely on nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools, Floats, Ints, ratio, run_starts, sigmoid
from slicewise.core.conditions import Condition
from slicewise.core.configuration import Configuration
from slicewise.core.data import Dataset, Inferences, Info, Outcomes
from slicewise.core.notes import Note
from slicewise.core.phrases import plural
from slicewise.core.plots import Plot
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.images import Images
from slicewise.core.readers.source import Source
from slicewise.core.readers.upload import Upload
from slicewise.core.stats.tally import Weights
from slicewise.core.tasks.answering import Answering
from slicewise.core.tasks.doubts import (
    OutputCounts,
)
from slicewise.core.tasks.safeguards import ClassSafeguard, Safeguard

# Gives each metric once per row of weights, NaN where it is undefined.
Fold = Callable[[Weights], dict[str, Floats]]
JudgedTables = Mapping[str, pd.DataFrame | Callable[[], pd.DataFrame]]

PASS_RATE = "pass_rate"  # the key of that share, for a task that has no such metric of its own
NEARLY = 0.05  # a result this close to the line, in probability or in IoU, is marginal


@dataclass(frozen=True, slots=True)
class Metric:
    key: str
    label: str
    meaning: str
    higher_is_better: bool = True
    kind: Literal["rate", "number", "count"] = "rate"
    is_pass_rate: bool = False  # the share of units that pass, which has exact methods
    undefined_when: str = ""
    directed: bool = True  # False if neither way is better, as for a bias
    reads_high: bool = False  # on few samples, as AP does
    decimals: int = 1  # of a rate in percent
    scale: float = 1  # a number is shown times this
    suffix: str = ""  # and with this after it

    @property
    def factor(self) -> float:
        """From a value to the figure that is shown."""
        return 100 if self.kind == "rate" else self.scale

    @property
    def title(self) -> str:
        """Of an axis or a column."""
        return self.label + f" ({self.suffix.strip()})" * bool(self.suffix.strip())

    @property
    def unit(self) -> str:
        """Of a change, with any space before it."""
        return " points" if self.kind == "rate" else self.suffix

    @property
    def in_sentence(self) -> str:
        """The label in mid-sentence: "accuracy", but "AP"."""
        return self.label if self.label[:2].isupper() else self.label[0].lower() + self.label[1:]

    @property
    def verb(self) -> str:
        return "are" if "alarms" in self.key else "is"


@dataclass(frozen=True, slots=True)
class Threshold:
    value: float
    origin: Literal["given", "default", "best F1 on this data", "for the target FMR"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Confidences:
    """Every stated probability, and whether what it was stated for was true."""

    sample: Ints
    score: Floats
    correct: Bools
    label: Ints
    min_score: float  # the task's default floor
    iou: float | None = None
    # Where the score is the chosen class's share of all: a column per class, and the true one.
    distribution: Callable[[Ints], tuple[Floats, Ints]] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Sweep:
    """Every output that a threshold keeps or drops, on some samples."""

    belief: Floats  # an output is kept from some level of this
    hit: Bools
    kept: Bools  # as things stand
    positives: int  # what there is to find
    threshold_at: Callable[[Floats], Floats] = lambda level: level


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


@dataclass(frozen=True, slots=True)
class Grades:
    """How well each sample was answered, where passing or failing says too little."""

    metric: str  # the key of the metric that they add up to, or nearly
    values: Floats  # per sample, in that metric's direction; NaN where there is none


class Scorecard(ABC):
    """Outcomes at one threshold, ready to fold over any samples.

    `samples` is always a sorted array of positions in the dataset.
    """

    metrics: tuple[Metric, ...]  # the primary one first
    threshold: Threshold | None
    classes: list[str]
    unit_sample: Ints
    passed: Bools  # per unit
    notes: list[str]
    unit_object: Ints | None = None  # each unit's row in the ground truth, if units are objects
    unit_class: Ints | None = None  # each unit's true class, if it has just one
    judged_ious: tuple[float, ...] = ()
    pass_iou: float | None = None
    in_fractions: bool = False  # its boxes are fractions of images of unknown size
    answers_are_texts: bool = False  # to be held against the truth word by word
    score_meaning: str = ""  # of the score in `review`

    @property
    def threshold_value(self) -> float | None:
        return None if self.threshold is None else self.threshold.value

    @abstractmethod
    def fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        """Prepare these metrics on these samples, for weights with a column per sample."""

    def pair_with(self, baseline: "Scorecard", samples: Ints, keys: Collection[str]) -> list[str]:
        """Bring both into step, and say what keeps a change in these metrics from being a pass."""
        return []

    def grades(self) -> Grades | None:
        """Return what discovery searches beside the pass rate. None if that tells all."""
        return None

    def answers_like_truth(self) -> pd.Series | None:
        """Return each sample's answer as a value of the ground truth's column, if it is one."""
        return None

    def doubts(self, samples: Ints) -> list[Note]:
        """Return the signs, in the answers for these samples, that their file was misread."""
        return []

    def doubts_beside(self, other: Self) -> list[Note]:
        """Return the signs of a misread that only the other model's file reveals."""
        return []

    def output_counts(self) -> OutputCounts | None:
        """None where a sample with no output is a missing inference, and cannot go unseen."""
        return None

    def class_fold(self, samples: Ints, keys: Collection[str]) -> Fold:
        """Like `fold`, with a column for each of `classes`. A `ClassSafeguard` needs it."""
        raise NotImplementedError

    def class_members(self) -> tuple[Ints, Ints]:
        """Return the sample and the class of each true occurrence of a class."""
        assert self.unit_class is not None
        return self.unit_sample, self.unit_class

    def per_class(self, samples: Ints) -> pd.DataFrame | None:
        """Return `class`, `count` and a column for each metric that a single class has."""
        return None

    def confusion(self, samples: Ints) -> pd.DataFrame | None:
        """Return `truth`, `predicted` and `count`, for each pair that occurs."""
        return None

    def confidences(self, iou: float | None) -> Confidences | None:
        """Return what calibration bins, or None if the model gives no probabilities."""
        return None

    def plots(self, samples: Ints) -> list[Plot]:
        return []

    @abstractmethod
    def describe_truth(self, units: Ints) -> pd.DataFrame:
        """Say what each unit is."""

    @abstractmethod
    def describe_answers(self, units: Ints) -> pd.DataFrame:
        """Say what the model made of each unit."""

    @abstractmethod
    def review(self, units: Ints) -> pd.DataFrame:
        """Return `result` in words, `score`, any `error`, and `marginal` if it only just fails."""

    def within(self, objects: Bools, admits: Callable[[pd.DataFrame], Bools]) -> "Scorecard":
        """Score these objects alone. `admits` says which stray outputs count, given their facts."""
        return self

    def false_alarms(self, other: "Scorecard | None") -> pd.DataFrame | None:
        """List the errors tied to no unit, `shared` if `other` has them too. None if no such."""
        return None

    @property
    def alarm_samples(self) -> Ints | None:
        """The sample of each of those errors, which is far quicker to find."""
        return None

    def shared_alarms(self, other: "Scorecard | None") -> Bools:
        """Whether `other` has each of them too."""
        return np.zeros(0, dtype=bool)

    def sweep(self, samples: Ints) -> Sweep | None:
        """None if no threshold decides anything."""
        return None

    def error_types(self, samples: Ints) -> pd.DataFrame | None:
        """Return each `type`'s `meaning`, `misses`, `false_alarms` and `cost` in the metric."""
        return None

    def curves(self, samples: Ints, iou: float | None) -> pd.DataFrame | None:
        """Return `precision` at each `recall` for each `class`."""
        return None

    def variants(self, samples: Ints) -> pd.DataFrame | None:
        """Where samples are changed inputs: each one's `result`, and its answers as JSON."""
        return None

    def marks(self, samples: Ints) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        """Return what to draw on these samples: their objects, and the model's detections."""
        return None


class Task(ABC):
    name: ClassVar[str]
    metrics: tuple[Metric, ...]  # all that it can give, the primary one first
    unit: ClassVar[str]  # what passes or fails
    pass_rule: str  # in words
    pass_rate_label: str
    safeguards: ClassVar[tuple[Safeguard | ClassSafeguard, ...]] = ()
    # A threshold that is chosen on the data may trade passing units for fewer false alarms. Where
    # the metric with this key holds on a slice, a loss of passing units there is such a trade.
    trade_off_metric: ClassVar[str | None] = None
    roles: ClassVar[tuple[str, ...]] = ()  # of the columns in a table of inferences
    options: ClassVar[tuple[str, ...]] = ()  # the fields of Upload that it reads
    truth_options: ClassVar[tuple[str, ...]] = ()  # those that it reads for ground truth
    needs: ClassVar[tuple[str, ...]] = ()  # metadata that it may need to read inferences
    reads_files: ClassVar[bool] = True
    verdict_scope: ClassVar[str] = ""  # ends the headline, where a pass says less than usual
    # False where the samples only follow what was last run, and nobody corrects a ground truth.
    newer_dataset_outdates_runs: ClassVar[bool] = True
    is_of_relations: ClassVar[bool] = False  # its samples are changed copies of another dataset's
    has_truth: ClassVar[bool] = True
    answering: ClassVar[Answering | None] = None  # None if no relation can compare its outputs
    precedence: ClassVar[int] = 0  # where two tasks recognise a file, the higher one reads it
    also_judged_as: ClassVar[tuple[str, ...]] = ()  # other tasks that its datasets serve
    configurable: ClassVar[tuple[str, ...]] = ()  # the fields of Configuration that it reads
    usual = Configuration()  # what it takes for those that are left open

    def __init__(self, configuration: Configuration | None = None) -> None:
        self.configuration = configuration or Configuration(task=self.name)
        self.chosen = Configuration(**self.usual.to_dict() | self.configuration.to_dict())

    @property
    def units(self) -> str:
        return plural(self.unit)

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


def best_f1_threshold(scores: Floats, hits: Bools, positives: int) -> float | None:
    """Return the score from which keeping everything gives the best F1; the highest of equals.

    With no hit at all it is the lowest score, so that every false alarm is counted.

    >>> best_f1_threshold(np.array([0.9, 0.6, 0.5, 0.1]), np.array([1, 0, 1, 0]) > 0, 2)
    0.5
    """
    if not hits.any():
        return float(scores.min()) if len(scores) else None
    hit_scores = np.sort(scores[hits])
    firsts = run_starts(hit_scores.view(np.int64))
    cuts = hit_scores[firsts]
    kept = len(scores) - np.searchsorted(np.sort(scores), cuts)
    f1 = (len(hit_scores) - firsts) / (kept + positives)
    return float(cuts[::-1][np.argmax(f1[::-1])])


def near_threshold(score: Floats, threshold: float, score_type: str, every: Floats) -> Bools:
    """A score that is no probability is near within a twentieth of the range of `every`."""
    if score_type == "logit":
        score, threshold = sigmoid(score), float(sigmoid(np.array(threshold)))
    known = every[~np.isnan(every)]
    span = np.ptp(known) if score_type in ("raw", "distance") and len(known) else 1
    return np.asarray(np.abs(score - threshold) <= NEARLY * span)


def class_table(names: list[str], actual: Floats, called: Floats, right: Floats) -> pd.DataFrame:
    """From each class's true, predicted and rightly predicted counts; those that occur."""
    table = pd.DataFrame(
        {
            "class": names,
            "count": actual.astype(int),
            "recall": ratio(right, actual),
            "precision": ratio(right, called),
            "F1": ratio(2 * right, actual + called),
        }
    )
    return table.iloc[np.flatnonzero(actual + called > 0)].reset_index(drop=True)


def confusion_counts(truth: Ints, predicted: Ints, names: list[str]) -> pd.DataFrame:
    pairs, counts = np.unique(truth.astype(np.int64) * len(names) + predicted, return_counts=True)
    labels = np.array(names, dtype=object)
    return pd.DataFrame(
        {
            "truth": labels[pairs // len(names)],
            "predicted": labels[pairs % len(names)],
            "count": counts,
        }
    )
