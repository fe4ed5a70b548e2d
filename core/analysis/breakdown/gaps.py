"""`Gaps`: a metric for each value of a column, the gaps between them, and how those changed."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.breakdown.parts import Parts, figure_columns
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import Scope, Slice
from slicewise.core.arrays import Floats, json_rows
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import OneOf, value_text
from slicewise.core.model.dataset_columns import DatasetColumns
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import examples, quoted
from slicewise.core.spelling import spelling_key
from slicewise.core.stats.gaps import GapChange, difference_limits
from slicewise.core.stats.multiple_testing import holm
from slicewise.core.stats.proportions import TAIL
from slicewise.core.tasks.metrics import Metric

MOST_VALUES = 60


class Gaps:
    """A metric for each value of a column, with the gaps between those values.

    `Evaluation.gaps` and `Comparison.gaps` return one. The *gap* is the largest value of the metric
    minus the smallest. In the tables, one model has the columns `value`, `low` and `high`, which
    are a figure and its 95% interval. Two have `baseline` and `candidate`, each with ends such as
    `baseline_low`, and the `change` with its own `low` and `high`.

    Attributes:
        column: The column's name.
        metric: The metric.
        values: The column's values, as text.
        left_out: The values that count in no gap, because the metric is undefined there or rests on
            under 20 independent groups of samples.
        counted: The others.
        is_paired: Whether there are two models.

    Raises:
        SlicewiseError: If the column does not exist, has too many values, or lacks a named one.
    """

    def __init__(
        self, pair: Pair, scope: Scope, column: str, metric: Metric, values: Sequence[str] = ()
    ) -> None:
        self.column, self.metric = column, metric
        self._slices = slices_of_values(scope, column, values)
        self._parts = parts = Parts(pair, self._slices, metric)
        self.values = [value_text(each.where[column]) for each in self._slices]
        is_left_out = parts.is_small | np.isnan(parts.values).all(axis=0)
        self._counted = np.flatnonzero(~is_left_out)
        self.counted = [self.values[at] for at in self._counted]
        self.left_out = [self.values[at] for at in np.flatnonzero(is_left_out)]
        self.is_paired = parts.is_paired

    @property
    def undefined(self) -> list[str]:
        """The counted values at which one model's metric is undefined, so that it has no gap."""
        lacking = np.isnan(self._parts.values.sum(axis=0))
        return [self.values[at] for at in self._counted if lacking[at]]

    @property
    def has_gap(self) -> bool:
        """Whether every model has the metric at two or more values, and so has a gap."""
        return len(self._counted) > 1 and not self.undefined

    def condition_of(self, value: str) -> OneOf:
        """Return the condition that picks the samples with a value, which is one of `values`."""
        return OneOf(self.column, [self._slices[self.values.index(value)].where[self.column]])

    def figures_of(self, value: str) -> list[float]:
        """Return each model's metric at one of `values`, which takes no resampling."""
        return list(self._parts.values[:, self.values.index(value)])

    def extremes(self, model: int = -1) -> tuple[str, str]:
        """Return the counted values with the highest and the lowest metric, if `has_gap`.

        Args:
            model: 0 for the baseline. By default, the candidate or the only model.
        """
        own = self._parts.values[model, self._counted]
        order = np.argsort(-own, kind="stable")
        return self.counted[order[0]], self.counted[order[-1]]

    @cached_property
    def groups(self) -> pd.DataFrame:
        """A table with a row for each value: `group`, `samples`, its figures, and `left_out`."""
        table = self._parts.table().drop(columns="thin")
        table.insert(0, "group", self.values)
        return table.assign(left_out=table["group"].isin(self.left_out))

    @cached_property
    def widest(self) -> dict[str, float] | None:
        """The gap over all counted values, by the names of the columns. None without a gap.

        Its interval allows for the choice of the widest pair.
        """
        if not self.has_gap:
            return None
        low, high = self._limits(TAIL / len(self._pairs))[0], self._limits(TAIL)[1]
        others = ~np.eye(len(self._counted), dtype=bool)
        sizes = np.ptp(self._parts.values[:, self._counted], axis=1)
        ends = np.maximum(low[:, others].max(axis=1), 0), high[:, others].max(axis=1)
        figures = {name: float(each) for name, each in figure_columns(sizes, *ends).items()}
        if self.is_paired:
            change = self._change(range(len(self._counted)))
            figures |= dict(zip(("change", "low", "high"), self._figures(change), strict=True))
        return figures

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A table with the gap between each two counted values, the clearest first.

        `higher` and `lower` name the two, as the last model orders them. With two models, `status`
        is `wider`, `narrower` or `unclear`, after Holm's correction over the pairs.
        """
        first, second = np.array(self._pairs, dtype=int).reshape(-1, 2).T
        values = self._parts.values[:, self._counted]
        differences = values[:, first] - values[:, second]
        low, high = (each[:, first, second] for each in self._limits(TAIL))
        ends = np.maximum(np.maximum(low, -high), 0), np.maximum(high, -low)
        names, is_higher = np.array(self.counted, dtype=object), differences[-1] >= 0
        table = pd.DataFrame(
            {
                "higher": names[np.where(is_higher, first, second)],
                "lower": names[np.where(is_higher, second, first)],
                **figure_columns(np.abs(differences), *ends),
            }
        )
        if self.is_paired:
            figures = [self._figures(each) for each in self._changes]
            table[["change", "low", "high"]] = np.reshape(figures, (-1, 3))
            wider = holm(np.array([each.p_value_of_over(0) for each in self._changes]))
            narrower = holm(np.array([each.p_value_of_within(0) for each in self._changes]))
            shown = [wider < TAIL, (narrower < TAIL) & (table["change"] < 0)]
            table["status"] = np.select(shown, ["wider", "narrower"], "unclear")
        # The index still says where each pair is in `_pairs`.
        by = ["low", "change" if self.is_paired else "value"]
        return table.sort_values(by, ascending=False, kind="stable")

    @property
    def levelled_down(self) -> str | None:
        """The baseline's best value, if the gap narrowed while that one got clearly worse."""
        if not (self.is_paired and self.metric.directed and self.widest):
            return None
        highest, lowest = self.extremes(0)
        best = highest if self.metric.higher_is_better else lowest
        row = self.groups.iloc[self.values.index(best)]
        low, high = (row["change"],) * 2 if self._parts.exact else (row["low"], row["high"])
        is_worse = high < 0 if self.metric.higher_is_better else low > 0
        return best if is_worse and self.widest["change"] < 0 else None

    def may_have_grown(self, growth: float) -> bool:
        """Return False if no gap grew by more than this as observed, which is quick to tell."""
        values = self._parts.values[:, self._counted]
        return self.has_gap and bool(np.ptp(values[-1] - values[0]) > growth)

    def growth_tests(self, growth: float) -> pd.DataFrame:
        """Return `pairs`, with two p-values for the growth of each gap. It takes two models.

        `p_beyond` is for the claim that a gap grew by more than `growth`, after Holm's correction.
        `p_within` is for the claim that it did not. A pass needs that of all pairs at once, so it
        takes no correction.
        """
        tests = {
            "p_beyond": holm(np.array([each.p_value_of_over(growth) for each in self._changes])),
            "p_within": np.array([each.p_value_of_within(growth) for each in self._changes]),
        }
        return self.pairs.join(pd.DataFrame(tests))

    def to_dict(self) -> dict[str, Any]:
        """Return the gaps as the JSON output has them."""
        return {
            "column": self.column,
            "metric": self.metric.key,
            "gap": self.widest and json_rows(pd.DataFrame([self.widest]))[0],
            "groups": json_rows(self.groups),
            "pairs": json_rows(self.pairs),
        }

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self._counted)), 2)) if self.has_gap else []

    @cached_property
    def _changes(self) -> list[GapChange]:
        return [self._change(each) for each in self._pairs]

    def _change(self, places: Sequence[int]) -> GapChange:
        """Return the change in the widest gap among some of the counted values."""
        parts, chosen = self._parts, self._counted[list(places)]
        if parts.is_identical[chosen].all():
            return GapChange(np.zeros((1, 1)), np.zeros((1, 1)), np.inf)
        covariance = parts.covariance[:, chosen][..., chosen]
        return GapChange.of(parts.values[:, chosen], covariance, parts.freedom[chosen].min())

    def _figures(self, change: GapChange) -> tuple[float, float, float]:
        return change.value, *((np.nan, np.nan) if self._parts.exact else change.interval)

    def _limits(self, tail: float) -> tuple[Floats, Floats]:
        """Return the ends of each difference's interval, by model, first value and second."""
        parts, chosen = self._parts, self._counted
        figures = parts.values, *parts.limits(tail)
        ends = [
            difference_limits(
                values[chosen], low[chosen], high[chosen], parts.covariance[m, chosen, m][:, chosen]
            )
            for m, (values, low, high) in enumerate(zip(*figures, strict=True))
        ]
        return np.array([low for low, _ in ends]), np.array([high for _, high in ends])


def group_columns(facts: DatasetColumns) -> list[str]:
    """Return the columns whose values could be groups, which the ground truth's are not."""
    few = (name for name, values in facts.slice_columns.items() if values <= MOST_VALUES)
    return [name for name in few if name not in facts.truth_columns]


def slices_of_values(scope: Scope, column: str, values: Sequence[str] = ()) -> list[Slice]:
    """Return a slice for each of a column's values, or for the named ones alone.

    Raises:
        SlicewiseError: If the column does not exist, has too many values, or lacks a named one.
    """
    slices = scope.split([column])
    if values:
        texts = {value_text(each.where[column]): each for each in slices}
        alike = {spelling_key(text): each for text, each in texts.items()}
        found = {
            each: texts.get(each) or alike.get(spelling_key(each)) for each in map(str, values)
        }
        if lacking := [name for name, each in found.items() if each is None]:
            raise SlicewiseError(
                f"No sample has {examples(lacking)} in column {quoted(column)}. Its values are "
                f"{examples(texts, 12)}."
            )
        slices = list(dict.fromkeys(filter(None, found.values())))
    if len(slices) > MOST_VALUES:
        raise SlicewiseError(
            f"Column {quoted(column)} has {len(slices):,} values, and at most {MOST_VALUES} can be "
            "compared. Name those that matter, or add a column that puts them in bands."
        )
    return slices
