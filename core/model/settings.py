"""Settings for evaluating, comparing and calibrating, none of which needs a model judged again."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, get_args

from slicewise.core.errors import SlicewiseError

Binning = Literal["quantile", "equal-width"]
IntervalMethod = Literal["wilson", "clopper-pearson"]
Average = Literal["macro", "micro"]
Cost = float | str  # one number for all samples, or the name of a column

LARGEST_COST = 1e100  # whose square is still a number
LEAST_RESAMPLES, MOST_RESAMPLES = 20, 100_000
MOST_BINS = 1000
DEFAULT_BINS = 15
COSTS = ("false_positive_cost", "miss_cost")  # their names in the settings and in the rules
THRESHOLDS = (
    "a number, best-f1, precision=X, recall=X, fpr=X, top=N, top=X%, cheapest or equal-false-alarms"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """How runs are evaluated and compared. None leaves a choice to the rules, or to the model.

    A `metric`, `margin`, cost or `group_by` that is given here wins over that of the rules.

    Attributes:
        metric: The key of the primary metric, which the margin and the verdict are on.
        margin: The loss that is tolerated in the primary metric.
        group_by: A metadata column whose samples tend to fail together, or "" for no grouping.
        threshold: A threshold on scores for every model, in place of its own.
        baseline_threshold: The same, for the baseline alone.
        candidate_threshold: The same, for the candidate alone.
        false_positive_cost: What a false positive costs: a number, or the name of a column.
        miss_cost: The same for a miss. With both, there is the metric `expected_cost`.
        resamples: The number of bootstrap resamples, from 20 to 100,000.
        seed: The seed of the resamples and other random choices. With another seed or number of
            resamples than the default, a comparison passes only if it also does with the defaults.
        confirm: The ids of the doubts to treat as settled, such as "baseline:chance".
        discover_by: Attributes for a further search for slices, whose findings count too.

    Raises:
        SlicewiseError: If a number is out of range.
    """

    metric: str | None = None
    margin: float | None = None
    group_by: str | None = None
    threshold: float | None = None
    baseline_threshold: float | None = None
    candidate_threshold: float | None = None
    false_positive_cost: Cost | None = None
    miss_cost: Cost | None = None
    resamples: int = 1000
    seed: int = 0
    confirm: Sequence[str] = ()
    discover_by: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("confirm", "discover_by"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        for name in COSTS:
            object.__setattr__(self, name, checked_cost(getattr(self, name)))
        if self.margin is not None:
            check_margin(self.margin)
        if not LEAST_RESAMPLES <= self.resamples <= MOST_RESAMPLES:
            raise SlicewiseError(
                f"{self.resamples:,} resamples cannot be used. "
                f"Choose from {LEAST_RESAMPLES} to {MOST_RESAMPLES:,}."
            )
        if self.seed < 0:
            raise SlicewiseError(f"A seed of {self.seed} cannot be used. Choose 0 or more.")
        for threshold in (self.threshold, self.baseline_threshold, self.candidate_threshold):
            check_threshold(threshold)


@dataclass(frozen=True, slots=True, kw_only=True)
class CalibrationSettings:
    """How scores are binned to measure calibration. None leaves a choice to the task.

    Attributes:
        bins: The number of bins, from 1 to 1,000.
        binning: "quantile" for bins of equal counts, or "equal-width".
        min_score: Predictions that score below this are left out.
        iou: For detections, the overlap from which one counts as correct.
        interval: The method of the interval on each bin's accuracy.
        per_class: Whether to measure each class separately.
        average: How ECE and MCE are averaged over the classes. It applies only with `per_class`.

    Raises:
        SlicewiseError: If `bins` or `min_score` is out of range, or a choice is unknown.
    """

    bins: int = DEFAULT_BINS
    binning: Binning = "quantile"
    min_score: float | None = None
    iou: float | None = None
    interval: IntervalMethod = "wilson"
    per_class: bool = False
    average: Average = "macro"

    def __post_init__(self) -> None:
        if not 1 <= self.bins <= MOST_BINS:
            raise SlicewiseError(f"{self.bins} bins cannot be used. Choose 1 to {MOST_BINS:,}.")
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise SlicewiseError(f"The score floor runs from 0 to 1, not {self.min_score:g}.")
        check_choice("binning", self.binning, get_args(Binning))
        check_choice("interval", self.interval, get_args(IntervalMethod))
        check_choice("average", self.average, get_args(Average))


def with_usual_draws(settings: Settings) -> Settings:
    """Return the settings with the default seed and number of resamples."""
    return replace(settings, seed=Settings().seed, resamples=Settings().resamples)


def settings_as_json(settings: Settings) -> dict[str, Any]:
    """Return the settings as plain JSON, which `Settings(**that)` reads back."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in asdict(settings).items()
    }


def check_margin(margin: float) -> None:
    """Raise `SlicewiseError` unless a margin is at least 0 and below 1."""
    if not 0 <= margin < 1:
        raise SlicewiseError(
            f"A margin of {margin:g} cannot be used. It runs from 0 to below 1: "
            "0.01 tolerates a loss of one point of a rate, or of 1% of any other metric."
        )


def checked_cost(cost: Cost | None) -> Cost | None:
    """Return a cost as a float or as a column's name. A text that is a number is that number.

    >>> [checked_cost(each) for each in (5, " 2.5", "amount", "")]
    [5.0, 2.5, 'amount', None]

    Raises:
        SlicewiseError: If it is a number that is negative or not finite.
    """
    if cost is None or (isinstance(cost, str) and not cost.strip()):
        return None
    try:
        number = float(cost)
    except ValueError:
        return str(cost).strip()
    if not 0 <= number <= LARGEST_COST:
        raise SlicewiseError(f"A cost of {number:g} cannot be used. Give 0 or more, or a column.")
    return number


def typed_cost(cost: Cost | None) -> str:
    """Return a cost as the text that `checked_cost` reads back."""
    return "" if cost is None else str(cost).removesuffix("" if isinstance(cost, str) else ".0")


def check_threshold(threshold: float | None) -> None:
    """Raise `SlicewiseError` unless a threshold is finite or None."""
    if threshold is not None and not math.isfinite(threshold):
        raise SlicewiseError(f"A threshold of {threshold} cannot be used. Give a finite number.")


def check_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    """Raise `SlicewiseError` unless `value` is among `choices`. `what` names the option."""
    if value not in choices:
        raise SlicewiseError(f"{value!r} is no known {what}. Choose from: {', '.join(choices)}.")
