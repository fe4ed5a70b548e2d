"""Design effects and t statistics for units that come in groups, such as the frames of a video.

Units that fail together carry less evidence than independent ones. A count divided by its design
effect is the number of independent units that it is worth.
"""

import math

import numpy as np

from slicewise.core.arrays import Floats
from slicewise.core.stats.proportions import TAIL

LEAST_GROUPS = 20

# A handful of flips cannot show how they cluster. The estimate starts from the way that failures
# cluster, and that start counts for this many flips.
_PRIOR_FLIPS = 3


def t_quantile(groups: int) -> float:
    """Return the half-width of a 95% t interval from this many groups, in standard errors."""
    from scipy.special import stdtrit

    return float(stdtrit(max(groups - 1, 1), 1 - TAIL))


def t_cdf(statistic: float, groups: int | None) -> float:
    """Return the CDF of Student's t for this many groups, or the normal CDF if `groups` is None."""
    if groups is None:
        return math.erfc(-statistic / math.sqrt(2)) / 2
    from scipy.special import stdtr

    return float(stdtr(max(groups - 1, 1), statistic))


def _clustered_variance(residuals: Floats) -> float:
    """Return the cluster-robust variance of a total, given each group's residual."""
    groups = len(residuals)
    return float(residuals @ residuals) * groups / max(groups - 1, 1)


def rate_design_effect(hits: Floats, units: Floats) -> float:
    """Return a rate's design effect: its cluster-robust variance over its binomial one, at least 1.

    Args:
        hits: The number of hits in each group.
        units: The number of units in each group.

    >>> round(rate_design_effect(np.array([5.0, 0.0] * 500), np.full(1000, 5.0)))
    5
    """
    n = units.sum()
    rate = hits.sum() / n
    if rate in (0, 1):
        # Nothing varies, so nothing shows that a group's units are independent.
        return float(units @ units / n)
    return max(1.0, _clustered_variance(hits - rate * units) / float(n * rate * (1 - rate)))


def change_design_effect(
    *, broken: Floats, fixed: Floats, passed: Floats, units: Floats, least: float = 1.0
) -> float:
    """Return the design effect of the change in a pass rate between two models.

    Args:
        broken: For each group, the units that only the baseline passes (negative flips).
        fixed: For each group, the units that only the candidate passes.
        passed: For each group, the units that the baseline passes.
        units: The number of units in each group.
        least: The smallest effect to return. Counts of Kish's effective size may have one under 1,
            where it is the light samples that flip.
    """
    n, net = units.sum(), fixed - broken
    change = net.sum() / n
    independent = broken.sum() + fixed.sum() - n * change**2
    prior = _PRIOR_FLIPS * rate_design_effect(passed, units)
    clustered = _clustered_variance(net - change * units)
    return max(least, float((clustered + prior) / (independent + _PRIOR_FLIPS)))


def contrast_design_effect(
    hits: Floats, units: Floats, other_hits: Floats, other_units: Floats
) -> float:
    """Return the design effect, at least 1, of one rate minus another.

    Args:
        hits: The first rate's hits in each group.
        units: The first rate's units in each group.
        other_hits: The second rate's hits, in the same groups.
        other_units: The second rate's units. A group may have units on both sides.
    """
    n, other_n = units.sum(), other_units.sum()
    rate, other = hits.sum() / n, other_hits.sum() / other_n
    if rate in (0, 1) or other in (0, 1):
        # One side's variance is unseen, so take the clustering from both sides as a whole.
        return rate_design_effect(hits + other_hits, units + other_units)
    residuals = (hits - rate * units) / n - (other_hits - other * other_units) / other_n
    independent = rate * (1 - rate) / n + other * (1 - other) / other_n
    return max(1.0, _clustered_variance(residuals[units + other_units > 0]) / float(independent))


def by_group(values: Floats, groups: np.ndarray, size: int = 0) -> Floats:
    """Sum the samples' values within each group, giving at least `size` sums."""
    return np.bincount(groups, values, minlength=size).astype(np.float64, copy=False)
