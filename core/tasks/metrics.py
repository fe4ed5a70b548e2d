"""Metrics: what each is called and means, and how it is folded from weighted samples."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from threading import RLock
from typing import Any, Generic, Literal, Protocol, TypeVar

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints, ratio
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import examples, quoted
from slicewise.core.stats.tally import Weights, weighted_sums

# Gives each metric once per row of weights, NaN where it is undefined.
Fold = Callable[[Weights], dict[str, Floats]]
Formula = Callable[[Any], Floats]
Kind = Literal["rate", "number", "count"]

PASS_RATE = "pass_rate"  # the key of that share, for a task that has no such metric of its own


@dataclass(frozen=True, slots=True)
class Metric:
    """A metric that a task gives, such as accuracy.

    Attributes:
        key: Its name in JSON, in rules and in tables.
        label: Its name for readers.
        meaning: What it measures, in a few words.
        higher_is_better: Whether higher values are better. It means nothing unless `directed` is
            true.
        kind: A `rate` runs from 0 to 1 and is shown in percent. A `count` is a whole number.
        is_pass_rate: Whether it is the share of units that pass, which has exact tests.
        undefined_when: Ends the sentence that says why it has no value.
        directed: False if neither way is better, as for a bias.
        reads_high: Whether it is biased upward on few samples, as AP is.
        decimals: How many decimals a rate is shown with.
        scale: A number is shown times this.
        suffix: And with this after it.
        is_plural: Whether the label takes "are", as "false alarms" does.
        formula: Gives its values from a `Weighted`. None stands for the mean of the scorecard's
            column that has the metric's key.
        rests_on: For a metric that only some samples inform, as recall rests on the positives, this
            takes a scorecard and gives a mask over the dataset for each kind that it needs.
        counts_decisions: Whether it only moves when a sample is decided otherwise, as recall does.
            Few such samples give a bootstrap too little spread, so its interval is widened.
        decision_size: How far one such decision moves it, from a scorecard and some samples. By
            default, that is one over the number of samples that it rests on.
        hinges_on: For a metric that is a share of a few samples of either class, as precision is,
            this takes a scorecard and some samples, and gives the places of those few among them.
            Under sample weights, a handful of heavy ones can then decide the metric.
        is_blind_on: For a metric that no answer can move on samples of one class, as with average
            precision, this takes a scorecard and some samples, and says whether they are such.
        ranks_scores: Whether it judges the order of the scores, whatever the threshold.
        is_never_negative: Whether a number's interval ends at 0, as that of a rate does.
        is_rough: Whether three digits of a number are enough to show, as for a latency.
        is_share: Whether a rate cannot really leave 0 to 1, though an estimate of it may.
        is_rare_error: Whether a rate is so small that it matters by its ratio, and not in points.
    """

    key: str
    label: str
    meaning: str
    higher_is_better: bool = True
    kind: Kind = "rate"
    is_pass_rate: bool = False
    undefined_when: str = ""
    directed: bool = True
    reads_high: bool = False
    decimals: int = 1
    scale: float = 1
    suffix: str = ""
    is_plural: bool = False
    formula: Formula | None = field(default=None, compare=False, repr=False)
    rests_on: Callable[[Any], Sequence[Bools]] | None = field(
        default=None, compare=False, repr=False
    )
    counts_decisions: bool = field(default=False, compare=False, repr=False)
    decision_size: Callable[[Any, Ints], float] | None = field(
        default=None, compare=False, repr=False
    )
    hinges_on: Callable[[Any, Ints], Ints] | None = field(default=None, compare=False, repr=False)
    is_blind_on: Callable[[Any, Ints], bool] | None = field(default=None, compare=False, repr=False)
    ranks_scores: bool = field(default=False, compare=False, repr=False)
    is_never_negative: bool = field(default=False, compare=False, repr=False)
    is_rough: bool = field(default=False, compare=False, repr=False)
    is_share: bool = field(default=False, compare=False, repr=False)
    is_rare_error: bool = field(default=False, compare=False, repr=False)

    def of(self, weighted: Any) -> Floats:
        """Return the metric's value for each row of weights, NaN where it is undefined."""
        if self.formula is not None:
            return self.formula(weighted)
        mean: Floats = weighted.mean(weighted[self.key])
        return mean

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that identify it, as plain JSON that the constructor takes back."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.compare}

    @property
    def may_double(self) -> bool:
        """Whether it is an error or a count, whose safeguard lets it at most double."""
        return self.is_rare_error or (self.kind != "rate" and not self.higher_is_better)

    @property
    def factor(self) -> float:
        """What a value is multiplied by when it is shown."""
        return 100 if self.kind == "rate" else self.scale

    @property
    def title(self) -> str:
        """The label with any unit, for an axis or a column."""
        unit = self.suffix.strip()
        return f"{self.label} ({unit})" if unit else self.label

    @property
    def unit(self) -> str:
        """The unit of a change, with any space before it."""
        return " points" if self.kind == "rate" else self.suffix

    @property
    def in_sentence(self) -> str:
        """The label in mid-sentence: "accuracy", but "AP" and "IoU"."""
        is_acronym = self.label[:2].isupper() or self.label[2:3].isupper()
        return self.label if is_acronym else self.label[0].lower() + self.label[1:]

    @property
    def verb(self) -> str:
        """The form of "to be" that follows the label."""
        return "are" if self.is_plural else "is"


def metric(
    label: str, *, better: Literal["higher", "lower"] | None = "higher", **more: Any
) -> Callable[[Formula], Metric]:
    """Return a decorator that makes a `Metric` of its formula.

    The function's name is the metric's key, and the first line of its docstring is the meaning that
    users read.

    Args:
        label: The metric's name for readers.
        better: Which way is better. None if neither is.
        more: Any further fields of `Metric`, such as `kind`.

    >>> @metric("MAE", better="lower", kind="number")
    ... def mae(samples):
    ...     '''The mean size of the error.'''
    ...     return samples.mean(abs(samples["error"]))
    >>> mae.key, mae.meaning, mae.higher_is_better
    ('mae', 'The mean size of the error', False)
    """

    def described(formula: Formula) -> Metric:
        meaning = (inspect.getdoc(formula) or "").partition("\n")[0].removesuffix(".")
        return Metric(
            formula.__name__,
            label,
            meaning,
            higher_is_better=better != "lower",
            directed=better is not None,
            formula=formula,
            **more,
        )

    return described


def metric_named(key: str, metrics: Sequence[Metric], use: str) -> Metric:
    """Return the metric that has a key. Case is ignored, but an exact match wins.

    Args:
        key: The key that the user gave.
        metrics: The metrics to choose from.
        use: What the metric is for, such as "a margin", for the error message.

    Raises:
        SlicewiseError: If no metric has that key.
    """
    for metric in sorted(metrics, key=lambda each: each.key != key):
        if key.casefold() == metric.key.casefold():
            return metric
    known = examples(dict.fromkeys(metric.key for metric in metrics), 40)
    raise SlicewiseError(f"There is no metric {quoted(key)} for {use}. Choose from: {known}.")


def mean_of(values: Floats, weights: Weights) -> Floats:
    """Return the weighted mean of the values that are not NaN, for each row of weights."""
    known = ~np.isnan(values)
    if weights is None:
        return ratio([(values if known.all() else values[known]).sum()], known.sum())
    values = values if known.all() else np.where(known, values, 0)
    return ratio(weighted_sums(weights, values), weighted_sums(weights, known))


class HasColumns(Protocol):
    """What `Weighted` needs of a scorecard."""

    def column(self, name: str) -> Floats:
        """Return a value for each of the dataset's samples."""


_Card = TypeVar("_Card", bound=HasColumns, covariant=True)
_Result = TypeVar("_Result")


class PreparedSamples(Generic[_Card]):
    """Some samples of a scorecard, with what has been worked out of them whatever the weights.

    A bootstrap folds the same samples under many blocks of weights, on several threads.
    """

    def __init__(self, card: _Card, samples: Ints) -> None:
        self.card, self.samples = card, samples
        self._known: dict[object, Any] = {}
        self._lock = RLock()

    def once(self, key: object, make: Callable[[], _Result]) -> _Result:
        """Return what `make` gives, which is called only the first time that a key is asked for."""
        with self._lock:
            if key not in self._known:
                self._known[key] = make()
            result: _Result = self._known[key]
            return result


class Weighted(Generic[_Card]):
    """What a metric's formula is given: some samples of a scorecard, under a block of weights.

    A slice is a set of samples, and a bootstrap resample is a row of weights. So one formula gives
    a metric on the suite, on every slice and on every resample.

    Attributes:
        weights: A row for each resample and a column for each sample. None weighs each sample once.
    """

    def __init__(self, prepared: PreparedSamples[_Card], weights: Weights) -> None:
        self._prepared, self.weights = prepared, weights
        self._folded: dict[object, Any] = {}

    @property
    def card(self) -> _Card:
        """The scorecard."""
        return self._prepared.card

    def __getitem__(self, column: str) -> Floats:
        """Return one of the scorecard's columns, on these samples."""
        prepared = self._prepared
        return prepared.once(column, lambda: prepared.card.column(column)[prepared.samples])

    def mean(self, values: Floats) -> Floats:
        """Return the weighted mean of a value for each sample. NaN values are left out."""
        return mean_of(values, self.weights)

    def undefined(self) -> Floats:
        """Return NaN for each row of weights."""
        return np.full(1 if self.weights is None else len(self.weights), np.nan)

    def fold(self, prepare: Callable[[_Card, Ints], Callable[[Weights], _Result]]) -> _Result:
        """Return the result of a fold that is costly to prepare, or that several metrics share.

        Args:
            prepare: Takes the scorecard and the samples, and returns a function of the weights. It
                is called once for these samples, and that function once for these weights.
        """
        if prepare not in self._folded:
            prepared = self._prepared
            folding = prepared.once(prepare, lambda: prepare(prepared.card, prepared.samples))
            self._folded[prepare] = folding(self.weights)
        result: _Result = self._folded[prepare]
        return result
