"""What a model's mistakes cost, where each sample is called positive or negative."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import column_of, numbers_in
from slicewise.core.model.data import Dataset
from slicewise.core.model.settings import LARGEST_COST, Cost
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.readers.columns.roles import find_name
from slicewise.core.tasks.metrics import Weighted, metric
from slicewise.core.tasks.scorecard import Scorecard

# Two columns of a scorecard: what a mistake on each sample would cost, and what the model's does.
STAKE, COST = "stake", "cost"


def _cost_of_one_mistake(card: "HasCosts", samples: Ints) -> float:
    """Return what a mistake of the dearer kind adds to the expected cost, as a root mean square."""
    is_positive, weights = card.truly_positive(), card.weights_of(samples)
    assert is_positive is not None
    shares = np.ones(len(samples)) if weights is None else weights
    stakes = card.column(STAKE)[samples] * shares / shares.sum()
    kinds = stakes[is_positive[samples]], stakes[~is_positive[samples]]
    return max(float(np.sqrt(np.mean(each**2))) for each in kinds if len(each))


@metric(
    "Expected cost",
    better="lower",
    kind="number",
    undefined_when="it needs two classes",
    counts_decisions=True,
    is_never_negative=True,
    is_rough=True,
    decision_size=_cost_of_one_mistake,
)
def expected_cost(samples: Weighted[Scorecard]) -> Floats:
    """The cost of the false positives and the misses, per sample."""
    return samples.mean(samples[COST])


@dataclass(frozen=True, slots=True, kw_only=True)
class Costs:
    """The cost of each kind of mistake: a number, or the name of a column with one per sample."""

    false_positive: Cost
    miss: Cost

    def __str__(self) -> str:
        """Say both costs.

        >>> str(Costs(false_positive=5.0, miss="amount"))
        "a false positive costs 5, and a miss its 'amount'"
        """
        false_positive, miss = (
            f"its {quoted(each)}" if isinstance(each, str) else f"{each:,.10g}"
            for each in (self.false_positive, self.miss)
        )
        return f"a false positive costs {false_positive}, and a miss {miss}"

    def check_columns(self, dataset: Dataset) -> None:
        """Raise `SlicewiseError` if the dataset lacks a column that a cost names."""
        for cost in (self.false_positive, self.miss):
            _values_of(cost, dataset)

    def at_stake(self, dataset: Dataset, is_positive: Bools, samples: Ints) -> Floats:
        """Return what a mistake on each of the dataset's samples would cost.

        Args:
            dataset: It holds any column that a cost names.
            is_positive: Whether each sample is truly positive, so that its mistake is a miss.
            samples: Those that are scored. No other needs a cost.

        Raises:
            SlicewiseError: If a column is unknown, or lacks a cost that is needed.
        """
        stakes = np.zeros(len(dataset))
        kinds = ("a miss", self.miss, True), ("a false positive", self.false_positive, False)
        for mistake, cost, of_positives in kinds:
            own = samples[is_positive[samples] == of_positives]
            stakes[own] = _values_of(cost, dataset)[own]
            # Taking such a cost for 0 would make every mistake on that sample free.
            if len(bad := own[~((stakes[own] >= 0) & (stakes[own] <= LARGEST_COST))]):
                raise SlicewiseError(
                    f"The cost of {mistake} is the column {quoted(cost)}, which is empty, negative "
                    f"or no number for {counted(len(bad), 'sample')}, such as "
                    f"{examples(dataset.ids[bad[:3]])}. Give each a cost of 0 or more."
                )
        return stakes


class HasCosts(Scorecard):
    """Each sample may be called positive or negative, so that its mistakes can be priced."""

    @abstractmethod
    def truly_positive(self) -> Bools | None:
        """Return whether each sample is positive, or None unless there are just two classes."""

    @abstractmethod
    def price(self, stakes: Floats) -> None:
        """Add `expected_cost` to the metrics, given what a mistake on each sample costs."""


def _values_of(cost: Cost, dataset: Dataset) -> Floats:
    if not isinstance(cost, str):
        return np.full(len(dataset), cost)
    cells = column_of(dataset.metadata, find_name(dataset.metadata.columns, cost) or cost)
    numbers = cells if cells.dtype.kind in "iuf" else numbers_in(cells)
    return numbers.to_numpy(dtype=np.float64, na_value=np.nan)
