"""Sample weights: how many samples they are worth, and quantiles under them."""

import numpy as np

from slicewise.core.arrays import Floats
from slicewise.core.stats.proportions import Z

_WIDEST_SPREAD = 1e9  # between the largest weight and the smallest that is told apart from 0


def kish_scale(weights: Floats, units: Floats | None = None) -> float:
    """Return the factor that makes some weights add up to Kish's effective sample size.

    A weighted count times this is the count of unweighted units that it is worth. It is 0 if there
    is no weight at all.

    Args:
        weights: Each sample's weight.
        units: The number of units in each sample, which share its weight. By default, one.
    """
    if not (largest := float(weights.max(initial=0))):
        return 0.0
    shares = weights / largest  # so that no square underflows
    totals = shares if units is None else shares * units
    squares = float(totals @ shares)
    return float(totals.sum()) / squares / largest if squares else 0.0


def effective_size(weights: Floats) -> float:
    """Return Kish's (1965) effective sample size: the squared sum over the sum of squares.

    >>> effective_size(np.full(8, 0.25)), round(effective_size(np.array([97.0, 1, 1, 1])), 2)
    (8.0, 1.06)
    """
    return float(weights.sum()) * kish_scale(weights)


def effective_count(weights: Floats) -> int:
    """Return `effective_size` rounded down, so that equal weights give their number."""
    return int(effective_size(weights) + 1e-6)


def unseen_share(weights: Floats, sizes: Floats, part: tuple[float, float] | None = None) -> float:
    """Return the share of the weight that could be lost on heavy groups without one showing it.

    Where none of some groups got worse, up to about four of their like still could, as in Tango's
    interval. Resampling cannot see that. A heavy group's weight is taken as the mean of the
    weights, each counted by its part in the variance. What the groups' sizes alone would give is
    taken off, so the result is 0 for equal sample weights.

    Args:
        weights: Each group's total weight.
        sizes: Each group's number of units.
        part: The weight and the number of the units that it is a share of, if that is not all.

    >>> ten_heavy = np.append(np.full(10, 100.0), np.ones(9000))
    >>> round(unseen_share(ten_heavy, np.ones(9010)), 3), unseen_share(np.ones(50), np.ones(50))
    (0.035, 0.0)
    """

    def heavy_share(totals: Floats, whole: float) -> float:
        shares = totals / whole
        return float((shares**3).sum() / (shares @ shares))

    sizes = sizes[weights > 0]
    weight, size = part or (weights.sum(), sizes.sum())
    if not weight:
        return 0.0
    excess = heavy_share(weights, weight) - heavy_share(sizes, size)
    return Z**2 * excess if excess > 1e-12 else 0.0


def least_step(weights: Floats) -> float:
    """Return the weight that stands for one repeat of a row: 1 for whole numbers, or the least."""
    if not (weights % 1).any():
        return 1.0
    return max(float(weights[weights > 0].min()), float(weights.max()) / _WIDEST_SPREAD)


def weighted_quantiles(values: Floats, shares: Floats, weights: Floats | None) -> Floats:
    """Return quantiles that, for whole weights, are `np.quantile` of the rows repeated that often.

    Args:
        values: At least one value with a weight above 0.
        shares: The quantiles to find, from 0 to 1.
        weights: Each value's weight, or None for equal ones.

    >>> weighted_quantiles(np.array([1.0, 2, 9]), np.array([0, 0.5, 1]), np.array([2.0, 2, 0]))
    array([1. , 1.5, 2. ])
    """
    if weights is None:
        return np.asarray(np.quantile(values, shares))
    values, weights = values[weights > 0], weights[weights > 0]
    order = np.argsort(values)
    ordered, ends = values[order], np.cumsum(weights[order] / least_step(weights))
    place = shares * (ends[-1] - 1)
    before = np.floor(place)
    low, high = (
        ordered[np.minimum(np.searchsorted(ends, at, side="right"), len(ends) - 1)]
        for at in (before, before + 1)
    )
    between = np.minimum(low + (high - low) * (place - before), high)
    return np.asarray(np.select([shares == 0, shares == 1], [ordered[0], ordered[-1]], between))
