"""Applying the rules' costs to a model, and its expected cost with an interval."""

from dataclasses import dataclass

import numpy as np

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import Scope
from slicewise.core.analysis.scoring.weighted_groups import effective_groups
from slicewise.core.analysis.scoring.wording import number_text
from slicewise.core.arrays import renumbered
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.rules import Rules
from slicewise.core.stats.design_effects import LEAST_GROUPS, by_group, t_quantile
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.costs import COST, Costs, HasCosts, expected_cost
from slicewise.core.tasks.scorecard import Scorecard

NEEDS_TWO_CLASSES = "Costs apply to a classifier of two classes. Leave them out."


@dataclass(frozen=True, slots=True, kw_only=True)
class ExpectedCost:
    """What one model's mistakes cost, per sample.

    Attributes:
        value: The mean cost.
        low: The lower end of its 95% interval. None in an exact suite, or with too little data.
        high: The upper end.
    """

    value: float
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        words = f"{number_text(self.value)} per sample"
        if self.low is None or self.high is None:
            return words
        return f"{words} (95% interval {number_text(self.low)} to {number_text(self.high)})"


def costs_in(rules: Rules) -> Costs | None:
    """Return the costs that some rules give, if they do."""
    if rules.false_positive_cost is None or rules.miss_cost is None:
        return None
    return Costs(false_positive=rules.false_positive_cost, miss=rules.miss_cost)


def checked_costs(rules: Rules, task: Task) -> Costs | None:
    """Return the rules' costs, if they have any.

    Raises:
        SlicewiseError: If the task takes no costs, or a rule needs them and there are none.
    """
    costs, takes_costs = costs_in(rules), expected_cost in task.metrics
    if costs and not takes_costs:
        raise SlicewiseError(NEEDS_TWO_CLASSES)
    named = [rules.metric or "", *(m.metric for m in rules.margins)]
    named += [each.metric for each in rules.limits]
    if takes_costs and not costs and expected_cost.key in map(str.casefold, named):
        raise SlicewiseError(
            "The expected cost takes the cost of a false positive"
            + option_hint("--false-positive-cost")
            + " and that of a miss"
            + option_hint("--miss-cost")
            + ". In the rules they are false_positive_cost and miss_cost."
        )
    return costs


def apply_costs(card: Scorecard, task: Task, scope: Scope, *, is_candidate: bool) -> None:
    """Give a new scorecard the metric `expected_cost`, if the scope's rules have costs.

    A candidate that answers with a third class gets none, and so cannot pass on it.

    Raises:
        SlicewiseError: If the costs do not fit the task or the dataset.
    """
    if (costs := checked_costs(scope.rules, task)) is None:
        return
    if isinstance(card, HasCosts) and (is_positive := card.truly_positive()) is not None:
        card.price(costs.at_stake(scope.dataset, is_positive, scope.samples))
    elif not is_candidate:
        raise SlicewiseError(NEEDS_TWO_CLASSES)


def expected_cost_of(model: Judged, scope: Scope) -> ExpectedCost | None:
    """Return a model's expected cost with a cluster-robust interval, or None if it has none."""
    samples, key = scope.samples, expected_cost.key
    if expected_cost not in model.card.metrics:
        return None
    if (value := model.values(samples, [key])[key]) is None:
        return None
    group = renumbered(scope.groups[samples])
    excess = by_group(model.weighted(model.card.column(COST) - value, samples), group)
    groups = (
        len(excess) if model.weights is None else effective_groups(model.weights[samples], group)
    )
    if scope.rules.exact or groups < LEAST_GROUPS or not excess.any():
        return ExpectedCost(value=value)
    error = np.sqrt(excess @ excess * groups / (groups - 1)) / model.total_weight(samples)
    reach = float(t_quantile(groups) * error)
    return ExpectedCost(value=value, low=max(value - reach, 0.0), high=value + reach)
