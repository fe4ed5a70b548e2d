"""Safeguards: the other metrics that must not collapse while a task's primary one holds."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slicewise.core.arrays import Ints
    from slicewise.core.tasks.metrics import Metric


@dataclass(frozen=True, slots=True)
class Safeguard:
    """A metric of the whole suite that fails a candidate if it is shown to be much worse.

    Attributes:
        metric: The metric's key. Where a model lacks it, the safeguard does not apply.
        doubling: Whether the metric may at most double. Otherwise it may lose a few points.
        at_given_thresholds: Whether it applies only if both thresholds are given or deployed.
            A threshold that is chosen on the data trades precision for recall arbitrarily.
        if_baseline_under: It applies only if the baseline's value is lower than this.
        unless_rises: The key of another metric. If that one rose, the loss is a trade.
        within_margin: Whether it may lose only the margin, where that is less than the usual width.
        as_observed: Whether a loss that is too large as observed, but is not shown to be, makes the
            verdict undecided. This is for a metric of which the primary one may say little.
    """

    metric: str
    _: KW_ONLY
    doubling: bool = False
    at_given_thresholds: bool = False
    if_baseline_under: float | None = None
    unless_rises: str | None = None
    within_margin: bool = False
    as_observed: bool = False


@dataclass(frozen=True, slots=True)
class ClassSafeguard:
    """A rate of each class that fails a candidate if it is shown to be much worse for one.

    The rates come from `HasClasses.class_fold`.

    Attributes:
        metric: The rate. If it is the share of the class's units that pass, it has exact tests.
        unless_rises: The key of another rate of the class. If that one rose, the loss is a trade.
        at_given_thresholds: As for `Safeguard`.
        if_halved: It applies only to a class that lost over half of the rate.
        only_for: Takes a scorecard, some samples and a class's number, and says whether that class
            is watched. By default, each is.
    """

    metric: "Metric"
    _: KW_ONLY
    unless_rises: str | None = None
    if_halved: bool = False
    at_given_thresholds: bool = False
    only_for: "Callable[[Any, Ints, int], bool] | None" = None
