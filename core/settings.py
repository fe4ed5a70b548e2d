"""The choices that shape a result without changing any outcome."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

from slicewise.core.errors import SlicewiseError

Binning = Literal["quantile", "equal-width"]
IntervalMethod = Literal["wilson", "clopper-pearson"]
Average = Literal["macro", "micro"]

LEAST_RESAMPLES, MOST_RESAMPLES = 20, 100_000
MOST_BINS = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """How runs are evaluated and compared. None leaves a choice to the rules, or to the model."""

    margin: float | None = None  # the loss in the primary metric that is tolerated
    group_by: str | None = None  # a metadata column whose samples fail together; "" for none
    threshold: float | None = None  # for every model, instead of its own
    baseline_threshold: float | None = None
    candidate_threshold: float | None = None
    resamples: int = 1000
    seed: int = 0
    confirm: Sequence[str] = ()  # the ids of doubts that are settled, such as "baseline:chance"
    discover_by: Sequence[str] = ()  # attributes for a further search, whose findings count too

    def __post_init__(self) -> None:
        for name in ("confirm", "discover_by"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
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
    """How scores are binned. None leaves a choice to the task."""

    bins: int = 15
    binning: Binning = "quantile"
    min_score: float | None = None
    iou: float | None = None
    interval: IntervalMethod = "wilson"
    per_class: bool = False
    average: Average = "macro"  # of ECE and MCE over classes; only with per_class

    def __post_init__(self) -> None:
        if not 1 <= self.bins <= MOST_BINS:
            raise SlicewiseError(f"{self.bins} bins cannot be used. Choose 1 to {MOST_BINS:,}.")
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise SlicewiseError(f"The score floor runs from 0 to 1, not {self.min_score:g}.")
        check_choice("binning", self.binning, get_args(Binning))
        check_choice("interval", self.interval, get_args(IntervalMethod))
        check_choice("average", self.average, get_args(Average))


def settings_as_json(settings: Settings) -> dict[str, Any]:
    """Return plain JSON, which `Settings(**that)` reads back."""
    return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(settings).items()}


def check_margin(margin: float) -> None:
    if not 0 <= margin < 1:
        raise SlicewiseError(
            f"A margin of {margin:g} cannot be used. It runs from 0 to below 1: "
            "0.01 tolerates a loss of one point."
        )


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not math.isfinite(threshold):
        raise SlicewiseError(f"A threshold of {threshold} cannot be used. Give a finite number.")


def check_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise SlicewiseError(f"{value!r} is no known {what}. Choose from: {', '.join(choices)}.")
