"""Units that fail together are worth fewer independent ones. This says how many fewer."""

import numpy as np

from slicewise.core.arrays import Floats
from slicewise.core.stats.proportions import TAIL

LEAST_GROUPS = 20

# A handful of flips cannot show how they cluster. The estimate starts from the way that failures
# cluster, and that start counts for this many flips.
_PRIOR_FLIPS = 3


def t_quantile(groups: int) -> float:
    """Return the multiple of a standard error that makes a 95% interval from so many groups."""
    from scipy.special import stdtrit

    return float(stdtrit(max(groups - 1, 1), 1 - TAIL))


def t_below(statistic: float, groups: int | None) -> float:
    """Return the chance that Student's t falls below the statistic; with no groups, the normal."""
    from scipy.special import ndtr, stdtr

    if groups is None:
        return float(ndtr(statistic))
    return float(stdtr(max(groups - 1, 1), statistic))


def _between_groups(residuals: Floats) -> float:
    groups = len(residuals)
    return float(residuals @ residuals) * groups / max(groups - 1, 1)


def rate_design_effect(hits: Floats, units: Floats) -> float:
    """Return a rate's cluster-robust variance over its binomial one, and at least 1.

    The arrays hold one total per group.

    >>> round(rate_design_effect(np.array([5.0, 0.0] * 500), np.full(1000, 5.0)))
    5
    """
    n = units.sum()
    rate = hits.sum() / n
    if rate in (0, 1):
        # Nothing varies, so nothing shows that a group's units are independent.
        return float(units @ units / n)
    return max(1.0, _between_groups(hits - rate * units) / float(n * rate * (1 - rate)))


def change_design_effect(*, broken: Floats, fixed: Floats, passed: Floats, units: Floats) -> float:
    """Return the same for a paired change. `passed` counts the baseline's passes."""
    n, net = units.sum(), fixed - broken
    change = net.sum() / n
    independent = broken.sum() + fixed.sum() - n * change**2
    prior = _PRIOR_FLIPS * rate_design_effect(passed, units)
    clustered = _between_groups(net - change * units)
    return max(1.0, float((clustered + prior) / (independent + _PRIOR_FLIPS)))


def contrast_design_effect(
    hits: Floats, units: Floats, other_hits: Floats, other_units: Floats
) -> float:
    """Return the same for one rate minus another. A group may have units on both sides."""
    n, other_n = units.sum(), other_units.sum()
    rate, other = hits.sum() / n, other_hits.sum() / other_n
    if rate in (0, 1) or other in (0, 1):
        # One side's variance is unseen, so take the clustering from both sides as a whole.
        return rate_design_effect(hits + other_hits, units + other_units)
    residuals = (hits - rate * units) / n - (other_hits - other * other_units) / other_n
    independent = rate * (1 - rate) / n + other * (1 - other) / other_n
    return max(1.0, _between_groups(residuals[units + other_units > 0]) / float(independent))


def by_group(values: Floats, groups: np.ndarray, size: int = 0) -> Floats:
    """Total a per-sample value within each group."""
    return np.bincount(groups, values, minlength=size).astype(np.float64)
