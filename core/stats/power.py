"""Statistical power: the number of samples that it takes to detect a higher failure rate."""

from math import sqrt
from statistics import NormalDist

from slicewise.core.stats.proportions import Z

POWER = 0.8


def trials_to_detect(failure_rate: float, weakness: float) -> float:
    """Return the number of independent trials that detect a higher failure rate with 80% power.

    The test is one-sided at 2.5%, against a known rate.

    Args:
        failure_rate: The known, usual failure rate.
        weakness: How much higher the rate to detect is.

    >>> round(trials_to_detect(0.02, 0.04))
    141
    """
    worse = min(failure_rate + weakness, 1.0)
    null, alternative = (sqrt(rate * (1 - rate)) for rate in (failure_rate, worse))
    return ((Z * null + NormalDist().inv_cdf(POWER) * alternative) / weakness) ** 2
