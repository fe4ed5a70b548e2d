"""The widest gap between some groups' values, and how it changes from one model to another.

A gap is the largest of the differences between two groups, taken in either order. Where it is
clear which difference that is, its change is an ordinary linear contrast. Where it is not, every
difference that could be the largest is a *contender*, and the interval allows for each.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from slicewise.core.arrays import Floats, Ints
from slicewise.core.stats.proportions import TAIL, Z

_ROUNDING = 1e-12


def reach_of(freedom: Any, tail: float) -> Any:
    """Return how many standard errors leave `tail` beyond them, by Student's t.

    >>> round(float(reach_of(np.inf, 0.025)), 2)
    1.96
    """
    from scipy.special import stdtrit

    return stdtrit(freedom, 1 - tail)


def difference_limits(
    values: Floats, low: Floats, high: Floats, covariance: Floats
) -> tuple[Floats, Floats]:
    """Return the ends of the interval of each value (the row) minus each other one (the column).

    This is Zou and Donner's (2008) method, which builds them from the values' own intervals. For
    independent rates with Wilson's intervals it is Newcombe's interval.

    Args:
        values: Each group's value.
        low: The lower end of each one's interval.
        high: The upper end.
        covariance: The covariance of the values, of which only the correlations are used.
    """
    errors = np.sqrt(np.abs(np.diag(covariance)))
    scales = np.outer(errors, errors)
    correlation = np.divide(covariance, scales, out=np.zeros_like(scales), where=scales > 0)
    down, up = (values - low)[:, None], (high - values)[None, :]
    below = np.sqrt(np.maximum(down**2 + up**2 - 2 * correlation * down * up, 0))
    differences = values[:, None] - values[None, :]
    return differences - below, differences + below.T


@dataclass(frozen=True, slots=True)
class GapChange:
    """The candidate's widest gap minus the baseline's.

    Attributes:
        changes: Each of the candidate's contenders (the row) minus each of the baseline's.
        errors: The standard errors of those. NaN is unknown.
        freedom: Their degrees of freedom.
    """

    changes: Floats
    errors: Floats
    freedom: float

    @classmethod
    def of(cls, values: Floats, covariance: Floats, freedom: float) -> "GapChange":
        """Estimate the change in the widest gap between two or more groups.

        Args:
            values: The baseline's value for each group, and then the candidate's.
            covariance: Their covariance, by model, group, model and group.
            freedom: The degrees of freedom of the errors.

        >>> rates, errors = np.array([[0.1, 0.2], [0.1, 0.3]]), np.eye(4).reshape(2, 2, 2, 2) / 1e4
        >>> [round(end, 3) for end in GapChange.of(rates, errors, np.inf).interval]
        [0.061, 0.139]
        """
        old, new = (_contenders(values[at], covariance[at, :, at]) for at in (0, 1))
        before, after = values[0][old[0]] - values[0][old[1]], values[1][new[0]] - values[1][new[1]]
        variances = (
            _between(covariance[1, :, 1], new, new)[:, None]
            + _between(covariance[0, :, 0], old, old)
            - 2 * _between(covariance[1, :, 0], new[:, :, None], old)
        )
        return cls(after[:, None] - before, np.sqrt(np.maximum(variances, 0)), freedom)

    @property
    def value(self) -> float:
        """The observed change."""
        return float(self.changes.min(axis=1).max())

    @property
    def interval(self) -> tuple[float, float]:
        """The ends of the 95% interval, or NaN.

        The largest of several noisy differences reads high. So the lower end is corrected for the
        candidate's contenders, and the upper end for the baseline's, by Bonferroni's method.
        """
        down, up = (reach_of(self.freedom, TAIL / count) for count in self.changes.shape)
        low, high = self.changes - down * self.errors, self.changes + up * self.errors
        return float(low.min(axis=1).max()), float(high.min(axis=1).max())

    def p_value_of_over(self, bound: float) -> float:
        """Return the one-sided p-value of the claim that the change is over `bound`."""
        return self._p_value(-self._statistic(bound), self.changes.shape[0])

    def p_value_of_within(self, bound: float) -> float:
        """Return the one-sided p-value of the claim that the change is at most `bound`."""
        return self._p_value(self._statistic(bound), self.changes.shape[1])

    def _statistic(self, bound: float) -> float:
        distances = self.changes - bound - _ROUNDING
        with np.errstate(divide="ignore"):  # with no error, the observed change is certain
            return float((distances / self.errors).min(axis=1).max())

    def _p_value(self, statistic: float, contenders: int) -> float:
        from scipy.special import stdtr

        if np.isnan(statistic):
            return 1.0
        return min(1.0, contenders * float(stdtr(self.freedom, statistic)))


def _contenders(values: Floats, covariance: Floats) -> Ints:
    """Return the differences that are not shown to be under the largest: two rows of groups."""
    pairs = np.array(np.nonzero(~np.eye(len(values), dtype=bool)))
    differences = values[pairs[0]] - values[pairs[1]]
    widest = pairs[:, [differences.argmax()]]
    variances = (
        _between(covariance, pairs, pairs)
        + _between(covariance, widest, widest)
        - 2 * _between(covariance, pairs, widest)
    )
    is_under = differences.max() - differences > Z * np.sqrt(np.maximum(variances, 0))
    return pairs[:, ~is_under]


def _between(covariance: Floats, one: Ints, other: Ints) -> Floats:
    """Return the covariance of differences between two groups with other such differences."""
    (a, b), (c, d) = one, other
    return np.asarray(covariance[a, c] - covariance[a, d] - covariance[b, c] + covariance[b, d])
