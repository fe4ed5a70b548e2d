"""An estimate with its standard error, to which the variance between seeds can be added."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import copysign, inf, sqrt

from slicewise.core.arrays import Floats
from slicewise.core.stats.proportions import TAIL

Variance = tuple[float, float]  # a variance, and its degrees of freedom


@dataclass(frozen=True, slots=True)
class Estimate:
    """A figure whose error follows Student's t.

    Attributes:
        value: The figure.
        error: Its standard error.
        freedom: The degrees of freedom of that error.
    """

    value: float
    error: float
    freedom: float

    @classmethod
    def of(cls, value: float, variances: Iterable[Variance]) -> "Estimate":
        """Add independent variances, with Welch and Satterthwaite's degrees of freedom.

        >>> Estimate.of(1.0, [(2.0, 2), (2.0, 2)])
        Estimate(value=1.0, error=2.0, freedom=4.0)
        """
        parts = [(variance, freedom) for variance, freedom in variances if variance > 0]
        total = sum(variance for variance, _ in parts)
        spread = sum((variance / total) ** 2 / freedom for variance, freedom in parts)
        return cls(value, sqrt(total), 1 / spread if spread else inf)

    @property
    def interval(self) -> tuple[float, float]:
        """The two ends of the 95% interval."""
        from scipy.special import stdtrit

        reach = float(stdtrit(self.freedom, 1 - TAIL)) * self.error if self.error else 0.0
        return self.value - reach, self.value + reach

    def p_value_under(self, bound: float) -> float:
        """Return the one-sided p-value that the true figure lies under `bound`.

        With no error, it is 0 if the figure does, and 1 if it does not.
        """
        from scipy.special import stdtr

        distance = self.value - bound
        statistic = distance / self.error if self.error else copysign(inf, distance + 1e-10)
        return float(stdtr(self.freedom, statistic))


def variance_between_seeds(values: Floats) -> list[Variance]:
    """Return the variance of a mean over seeds, in a list that is empty for a single seed.

    >>> import numpy as np
    >>> variance_between_seeds(np.array([1.0, 4.0, 1.0])), variance_between_seeds(np.ones(1))
    ([(1.0, 2)], [])
    """
    seeds = len(values)
    return [(float(values.var(ddof=1)) / seeds, seeds - 1)] if seeds > 1 else []
