"""A change in a metric, and what its tests show about a margin."""

from dataclasses import dataclass, replace
from math import ceil

from slicewise.core.stats.design_effects import (
    LEAST_GROUPS,
    t_cdf,
)
from slicewise.core.tasks.metrics import Metric

ROUNDING = 1e-10  # differences under this are rounding errors
_MOST_GROWTH = 1000  # no estimate is given of needing more than this many times the samples


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """The change in one metric from the baseline to the candidate. What is undefined is None.

    Attributes:
        metric: The metric's key.
        baseline: The baseline's value.
        candidate: The candidate's value.
        value: The candidate's value minus the baseline's.
        low: The lower end of the 95% interval of `value`, if there is an interval.
        high: Its upper end.
    """

    metric: str
    baseline: float | None
    candidate: float | None
    value: float | None
    low: float | None = None
    high: float | None = None

    def within(self, low: float, high: float) -> "Change":
        """Return a copy that has the interval from `low` to `high`."""
        return replace(self, low=float(low), high=float(high))


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """The tests of a change against its margin. A p-value is None where no test is possible.

    Attributes:
        change: The change, with its interval if it has one.
        groups: The number of independent groups of samples that it rests on.
        identical: Whether the models have the same inferences on these samples, and nothing flips.
        p_worse: For the null hypothesis that any loss is within the margin.
        p_better: For the null hypothesis that the candidate is no better.
        no_worse: Whether any loss is shown to be within the margin.
        growth: The factor by which the samples would probably have to grow to settle it.
        is_weighted: Whether samples have weights. `groups` is then Kish's effective number.
        is_top_heavy: Whether only a loss that heavy samples could hide keeps `no_worse` false.
    """

    change: Change
    groups: int
    identical: bool
    p_worse: float | None = None
    p_better: float | None = None
    no_worse: bool = False
    growth: float | None = None
    is_weighted: bool = False
    is_top_heavy: bool = False

    def allowing_for(self, unseen: float, metric: Metric, margin: float) -> "Evidence":
        """Return the evidence under sample weights, which could hide a loss of `unseen`.

        Where a few heavy samples happen to be answered alike, resampling sees no risk in them. So
        the change must hold its margin with `unseen` to spare, which is given as the margin is.
        """
        weighted = replace(self, is_weighted=True)
        if self.groups < LEAST_GROUPS:
            change = (
                self.change if metric.is_pass_rate else replace(self.change, low=None, high=None)
            )
            return replace(weighted, change=change, p_better=None, no_worse=False)
        if not self.no_worse:
            return weighted
        room = sum(gain_and_margin(metric, self.change, margin))
        needed = gain_and_margin(metric, self.change, unseen)[1]
        if room >= needed:
            return weighted
        growth = needed / room if room * _MOST_GROWTH > needed else None
        return replace(weighted, no_worse=False, is_top_heavy=True, growth=growth)


def allowing_for_a_rare_class(evidence: Evidence, groups: int | None) -> Evidence:
    """Weaken a bootstrap's evidence where it rests on under 20 groups, as `groups_behind` counts.

    Three positives among a million negatives are three witnesses. Their resamples can agree by
    chance, so they show no pass, and no loss more surely than a sign test could.
    """
    if groups is None or groups >= min(LEAST_GROUPS, evidence.groups):
        return evidence
    return replace(
        evidence,
        change=replace(evidence.change, low=None, high=None),
        groups=groups,
        p_worse=None if evidence.p_worse is None else max(evidence.p_worse, 0.5**groups),
        p_better=None,
        no_worse=False,
        growth=LEAST_GROUPS / groups if groups else None,
    )


def weaker_of(one: Evidence, other: Evidence) -> Evidence:
    """Combine two tests of the same change, so that only what both show is shown."""

    def less_certain(*p_values: float | None) -> float | None:
        known = (each for each in p_values if each is not None)
        return min(known, key=lambda each: abs(each - 0.5), default=None)

    ends = [end for each in (one, other) for end in (each.change.low, each.change.high)]
    known = [end for end in ends if end is not None]
    return replace(
        one,
        change=one.change.within(max(min(known), -1), min(max(known), 1)),
        p_worse=less_certain(one.p_worse, other.p_worse),
        p_better=less_certain(one.p_better, other.p_better),
        no_worse=one.no_worse and other.no_worse,
        growth=one.growth and other.growth and max(one.growth, other.growth),
    )


def p_value_of_excess(excess: float, error: float | None, groups: int) -> float:
    """Return the p-value of a loss exceeding what is tolerated.

    Args:
        excess: The observed loss minus the tolerated loss.
        error: The standard error of that, or None if it is unknown, which gives 1.
        groups: The number of independent groups.
    """
    if error is None:
        return 1.0
    # With no spread at all, every group loses that much, which the sign test counts.
    return t_cdf(-excess / error, groups) if error > ROUNDING * excess else 0.5**groups


def growth_to_settle(statistic: float, needed: float, groups: int) -> float | None:
    """Return the factor by which the samples must grow for a statistic to reach `needed`.

    At the same rates, a test statistic grows as the square root of the sample size.
    """
    if abs(statistic) * _MOST_GROWTH**0.5 < needed:
        return None
    return max((needed / statistic) ** 2, LEAST_GROUPS / groups)


def gain_and_margin(metric: Metric, change: Change, margin: float) -> tuple[float, float]:
    """Return the change, positive if it is better, and the margin in the metric's own units.

    The margin of a metric that is not a rate is a share of the baseline's value.
    """
    assert change.value is not None and change.baseline is not None
    gain = change.value if metric.higher_is_better else -change.value
    return gain, margin * (1 if metric.kind == "rate" else abs(change.baseline))


def more_samples_needed(evidence: Evidence, samples: int) -> int | None:
    """Estimate how many samples, beyond `samples`, would settle a test. None if unknown."""
    if evidence.growth is None or evidence.growth <= 1:
        return None
    return ceil(samples * evidence.growth - 1e-9) - samples
