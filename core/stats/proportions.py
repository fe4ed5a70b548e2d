"""Intervals and tests for one rate, and for the difference of two independent rates."""

from math import sqrt
from statistics import NormalDist
from typing import Any

import numpy as np

from slicewise.core.arrays import Floats

LEVEL = 0.95
TAIL = 0.025
Z = NormalDist().inv_cdf(1 - TAIL)


def wilson_interval(hits: Any, n: Any, *, z: float = Z) -> tuple[Floats, Floats]:
    """Return the two ends of the Wilson (1927) interval for a rate.

    Args:
        hits: The number of hits, or an array of them.
        n: The number of independent trials, above 0, or an array of them.
        z: The normal quantile of the interval. The default gives 95%.

    >>> [round(float(end), 3) for end in wilson_interval(20, 20)]  # flawless, yet unproven
    [0.839, 1.0]
    """
    middle = (hits + z * z / 2) / (n + z * z)
    reach = z * np.sqrt(hits * (n - hits) / n + z * z / 4) / (n + z * z)
    return np.where(hits == 0, 0.0, middle - reach), np.where(hits == n, 1.0, middle + reach)


def clopper_pearson_interval(hits: Any, n: Any) -> tuple[Floats, Floats]:
    """Return the exact binomial interval for `hits` in `n` trials, which may both be arrays.

    It covers the true rate at least 95% of the time, whatever that rate is.

    >>> round(float(clopper_pearson_interval(0, 100)[1]), 4)
    0.0362
    """
    from scipy.special import betaincinv

    low = betaincinv(np.maximum(hits, 1), n - hits + 1, TAIL)
    high = betaincinv(hits + 1, np.maximum(n - hits, 1), 1 - TAIL)
    return np.where(hits == 0, 0.0, low), np.where(hits == n, 1.0, high)


def newcombe_interval(
    hits: float, n: float, other_hits: float, other_n: float, *, z: float = Z
) -> tuple[float, float]:
    """Return Newcombe's (1998) hybrid score interval for one rate minus an independent one.

    Args:
        hits: The first rate's hits.
        n: The first rate's trials.
        other_hits: The second rate's hits.
        other_n: The second rate's trials.
        z: The normal quantile of the interval. The default gives 95%.
    """
    rate, other = hits / n, other_hits / other_n
    low, high = wilson_interval(hits, n, z=z)
    other_low, other_high = wilson_interval(other_hits, other_n, z=z)
    return (
        rate - other - float(np.hypot(rate - low, other_high - other)),
        rate - other + float(np.hypot(high - rate, other - other_low)),
    )


def fisher_p_value(hits: int, n: int, other_hits: int, other_n: int) -> float:
    """Return the two-sided p-value of Fisher's exact test that two rates are equal.

    It is the chance of all tables with the same totals that are no likelier than this one.
    """
    # scipy has this too, in a module whose import would add half to the time of a small comparison.
    all_hits = hits + other_hits
    expected = all_hits * n / max(n + other_n, 1)
    reach = 40 * expected**0.5 + 400  # from there on, a table's chance is too small for a float
    first = max(0, all_hits - other_n, int(expected - reach))
    last = min(n, all_hits, int(expected + reach))
    if not first <= hits <= last:
        return 0.0
    k = np.arange(first, last, dtype=np.float64)
    next_over_this = (all_hits - k) * (n - k) / ((k + 1) * (other_n - all_hits + k + 1))
    logs = np.append(0, np.log(next_over_this).cumsum())
    chances = np.exp(logs - logs.max())
    is_as_rare = logs <= logs[hits - first] + 1e-7  # tables that tie differ by rounding
    return float(chances[is_as_rare].sum() / chances.sum())


def poisson_z(misses: float, n: float, overall_rate: float) -> float | None:
    """Return how many Poisson standard deviations a count of misses lies above its expectation.

    Args:
        misses: The misses that were seen.
        n: The number of trials.
        overall_rate: The rate at which misses are expected.

    Returns:
        The z-score, or None if no miss is expected.

    >>> round(poisson_z(20, 400, 0.02), 1)
    4.2
    """
    expected = overall_rate * n
    return (misses - expected) / sqrt(expected) if expected > 0 else None


def zero_failure_bound(n: float) -> float:
    """Return the 95% upper bound on a rate after no failure in `n` independent trials.

    From 30 trials this is the rule of three, 3 / n. Under 30 that is too loose, so it is exact.

    >>> zero_failure_bound(5000)
    0.0006
    """
    return 3 / n if n >= 30 else float(1 - (1 - LEVEL) ** (1 / n))


def upper_bound(hits: float, n: float) -> float:
    """Return the one-sided 95% upper bound on a rate, given `hits` in `n` independent trials.

    With no hit it is `zero_failure_bound`, and otherwise the Clopper-Pearson bound.

    >>> upper_bound(0, 30_000), round(upper_bound(1, 100), 4)
    (0.0001, 0.0466)
    """
    from scipy.special import betaincinv

    if not hits:
        return zero_failure_bound(n)
    return 1.0 if hits >= n else float(betaincinv(hits + 1, n - hits, LEVEL))
