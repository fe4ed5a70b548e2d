"""`Timeline`: a metric of one or two models by day, week or month."""

from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.breakdown.parts import Parts
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.arrays import json_rows
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import OneOf
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.periods import PERIODS, Period, period_column, period_starts
from slicewise.core.model.settings import check_choice
from slicewise.core.parallel import cached_property
from slicewise.core.phrases import quoted
from slicewise.core.tasks.metrics import Metric

MOST_PERIODS = 1000
_USUAL_PERIODS, _LEAST_PERIODS = 30, 3


class Timeline:
    """A metric in each day, week or month of a column of dates.

    `Evaluation.over_time` and `Comparison.over_time` return one.

    Attributes:
        column: The column of dates.
        period: `day`, `week` or `month`.
        metric: The metric.
        undated: The number of samples that have no date, and are left out.

    Raises:
        SlicewiseError: If the column holds no dates, or the period is unknown or too short.
    """

    def __init__(
        self, pair: Pair, scope: Scope, column: str, period: Period | None, metric: Metric
    ) -> None:
        self._days = columns_of(scope.dataset).days_of(column)
        own = self._days[scope.samples]
        self.undated = int(np.isnat(own).sum())
        distinct = np.unique(own[~np.isnat(own)])
        counts = {each: len(np.unique(period_starts(distinct, each))) for each in PERIODS}
        few = (each for each in PERIODS if _LEAST_PERIODS <= counts[each] <= _USUAL_PERIODS)
        usual: Period = "day" if counts["day"] < _LEAST_PERIODS else "month"
        self.column, self.period, self.metric = column, period or next(few, usual), metric
        check_choice("period", self.period, PERIODS)
        if not 0 < (count := counts[self.period]) <= MOST_PERIODS:
            raise SlicewiseError(
                f"In column {quoted(column)} these samples span {count:,} {self.period}s, and 1 to "
                f"{MOST_PERIODS:,} can be shown. Choose another period or column."
            )
        self._name = period_column(column, self.period)
        self._slices = [each for each in scope.split([self._name]) if each.where[self._name]]
        self._pair = pair

    def __len__(self) -> int:
        """Return the number of periods that have samples, which computes nothing."""
        return len(self._slices)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each period that has samples, in order, with figures like `Gaps.groups`.

        `start` is the period's first day. One that is `thin` has under 20 independent groups.
        """
        table = Parts(self._pair, self._slices, self.metric).table()
        firsts = self._days[[each.samples[0] for each in self._slices]]
        table.insert(0, "period", [each.where[self._name] for each in self._slices])
        table.insert(1, "start", period_starts(firsts, self.period).astype(str))
        return table

    def condition_of(self, period: str) -> OneOf:
        """Return the condition that picks the samples of a period, as `table` names it."""
        return OneOf(self._name, [period])

    def to_dict(self) -> dict[str, Any]:
        """Return the timeline as the JSON output has it."""
        named = {"column": self.column, "period": self.period, "metric": self.metric.key}
        return named | {"undated": self.undated, "periods": json_rows(self.table)}
