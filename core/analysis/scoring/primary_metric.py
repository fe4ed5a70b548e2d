"""Choosing the primary metric: the one that the margin, and so the verdict, is on."""

from collections.abc import Sequence
from dataclasses import dataclass

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.arrays import Ints
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.phrases import quoted
from slicewise.core.tasks.base import Task
from slicewise.core.tasks.metrics import Metric, metric_named


@dataclass(frozen=True, slots=True, kw_only=True)
class Primary:
    """The primary metric, and those that it takes the place of.

    Attributes:
        metric: The primary metric.
        default: What it is on this data unless the rules or the settings choose one.
        displaced: The task's usual metric and `default`, unless they are `metric`. The safeguards
            watch them, so that no choice hides a large loss in them.
        note: Why it is not the task's usual metric, where nobody chose that. Otherwise empty.
    """

    metric: Metric
    default: Metric
    displaced: tuple[Metric, ...]
    note: str


def choose_primary(task: Task, model: Judged, samples: Ints, chosen: str | None) -> Primary:
    """Return the primary metric for one model, or for any candidate against this baseline.

    It never depends on a candidate, which could otherwise pick the metric that it is judged by.

    Args:
        task: The task.
        model: The baseline, or the only model.
        samples: Those of the suite that it has inferences for.
        chosen: The key that the rules or the settings give, if any.

    Raises:
        SlicewiseError: If the model has no such metric, or neither way is better for it.
    """
    suitable = (
        each for each in task.default_metrics(model.dataset) if each.suits(model.card, samples)
    )
    found = next(suitable, None)
    metric = default = found.metric if found else task.primary
    note = ""
    if chosen is not None:
        metric = primary_named(chosen, model.card.metrics)
    elif found:
        note = (
            f"The primary metric is {metric.in_sentence}. "
            + found.reason
            + " You can choose another"
            + option_hint("--metric")
            + "."
        )
    usual = dict.fromkeys([task.primary, default])
    displaced = tuple(each for each in usual if each != metric and each.directed)
    return Primary(metric=metric, default=default, displaced=displaced, note=note)


def primary_named(key: str, metrics: Sequence[Metric]) -> Metric:
    """Return the metric with this key, if it can be the primary one.

    Raises:
        SlicewiseError: If there is no such metric, or neither way is better for it.
    """
    metric = metric_named(key, metrics, "the primary metric")
    if not metric.directed:
        raise SlicewiseError(
            f"Neither way is better for {quoted(metric.key)}, so it cannot be the primary metric. "
            "Choose another, or give this one a limit."
        )
    return metric
