"""`Breakdowns`: the methods that `Evaluation` and `Comparison` share for gaps and time."""

from collections.abc import Sequence
from typing import Any

from slicewise.core.analysis.breakdown.figures import figures_of
from slicewise.core.analysis.breakdown.gaps import Gaps, group_columns
from slicewise.core.analysis.breakdown.timeline import Timeline
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.verdict.gap_rules import GapRules
from slicewise.core.errors import SlicewiseError
from slicewise.core.model.conditions import value_text
from slicewise.core.model.dataset_columns import columns_of
from slicewise.core.model.periods import Period
from slicewise.core.parallel import cached_property
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.metrics import Metric, metric_named

_USUAL_GAP = "fpr"


class Breakdowns:
    """Breaks a result's metrics down by group and over time."""

    primary: Metric
    _pair: Pair
    _scope: Scope
    _task: Task

    @cached_property
    def _gap_rules(self) -> GapRules:
        return GapRules(self._pair, self._scope, self._task)

    @cached_property
    def figures(self) -> list[Metric]:
        """What `gaps` and `over_time` can show: each metric, the selection rate, error and ECE."""
        return figures_of(self._pair.models, self._task.pass_rate)

    @property
    def usual_figure(self) -> Metric:
        """The primary metric or, if that is a count, the first of `figures`."""
        return self.primary if self.primary in self.figures else self.figures[0]

    @property
    def usual_gap_figure(self) -> Metric:
        """The false positive rate where there is one, and otherwise `usual_figure`."""
        return next((each for each in self.figures if each.key == _USUAL_GAP), self.usual_figure)

    @property
    def group_columns(self) -> list[str]:
        """The columns that suit `gaps`: those with a few values, except the ground truth's."""
        return group_columns(columns_of(self._scope.dataset))

    def values_of_column(self, column: str) -> list[str]:
        """Return the values that these samples have in a column, as `gaps` takes them."""
        return [value_text(each.where[column]) for each in self._scope.split([column])]

    def gaps(self, column: str, metric: str | None = None, *, values: Sequence[str] = ()) -> Gaps:
        """Return a metric for each value of a column, the gaps between them, and any change.

        Args:
            column: The column whose values are the groups.
            metric: The key of one of `figures`. By default it is the false positive rate where
                there is one, and otherwise the primary metric, unless that is a count.
            values: The values to compare. By default, all.

        Raises:
            SlicewiseError: If the column, the metric or a value is unknown, or there are over 60
                values.
        """
        figure = metric_named(metric or self.usual_gap_figure.key, self.figures, "a gap")
        return self._gap_rules.gaps(column, figure, values)

    @property
    def ruled_gaps(self) -> list[Gaps]:
        """The gaps that the rules limit."""
        return self._gap_rules.ruled

    def _ruled_gaps_as_json(self) -> dict[str, Any]:
        if not self._scope.rules.gaps:
            return {}
        return {"gaps": [each.to_dict() for each in self.ruled_gaps]}

    @property
    def date_columns(self) -> list[str]:
        """The columns that hold dates. Each can be sliced by `NAME.day`, `.week` and `.month`."""
        return list(columns_of(self._scope.dataset).dates)

    @property
    def unread_dates(self) -> list[str]:
        """For each column whose dates cannot be read for sure, why not and how to mend it."""
        return list(columns_of(self._scope.dataset).unread_dates.values())

    def over_time(
        self, column: str | None = None, period: Period | None = None, metric: str | None = None
    ) -> Timeline:
        """Return a metric in each day, week or month.

        Args:
            column: A column of dates. By default, the first.
            period: `day`, `week` or `month`. By default, the shortest that gives at most 30.
            metric: The key of one of `figures`. By default, the primary metric.

        Raises:
            SlicewiseError: If the column holds no dates, or the period or the metric is unknown.
        """
        if (column := column or next(iter(self.date_columns), None)) is None:
            none = "The samples have no column of dates. Add one to their metadata."
            raise SlicewiseError(next(iter(self.unread_dates), none))
        figure = metric_named(metric or self.usual_figure.key, self.figures, "a timeline")
        if (key := (column, period, figure)) not in self._timelines:
            self._timelines[key] = Timeline(self._pair, self._scope, *key)
        return self._timelines[key]

    @cached_property
    def _timelines(self) -> dict[object, Timeline]:
        return {}
