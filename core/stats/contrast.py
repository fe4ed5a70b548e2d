"""One-sided tests that some rows have a high mean, which allow for rows that come in groups."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.stats.design_effects import LEAST_GROUPS, by_group, t_cdf


@dataclass(frozen=True, slots=True)
class Totals:
    """The sums over some rows from which their mean and variance follow.

    Attributes:
        counts: The number of rows in each group. Without groups, it has one entry for all rows.
        sums: The sum of the values, laid out as `counts` is.
        squares: The sum of all the squared values.
        grouped: Whether the rows come in groups.
        squared_weights: If rows have weights, the sum of their squares. The others are then
            weighted sums.
    """

    counts: Floats
    sums: Floats
    squares: float
    grouped: bool
    squared_weights: float | None = None

    def __sub__(self, part: "Totals") -> "Totals":
        return Totals(
            counts=self.counts - part.counts,
            sums=self.sums - part.sums,
            squares=self.squares - part.squares,
            grouped=self.grouped,
            squared_weights=self.squared_weights
            and self.squared_weights - (part.squared_weights or 0),
        )

    @property
    def n(self) -> float:
        """The number of rows, or their total weight."""
        return float(self.counts.sum())

    @property
    def size(self) -> float:
        """The number of rows or, if they have weights, Kish's effective number."""
        if self.squared_weights is None:
            return self.n
        return self.n**2 / self.squared_weights if self.squared_weights > 0 else 0.0

    @property
    def mean(self) -> float:
        """The mean of the values."""
        return float(self.sums.sum()) / self.n

    @property
    def witnesses(self) -> int:
        """The number of independent observations: the groups that have rows, or else the rows."""
        count = int(np.count_nonzero(self.counts) if self.grouped else self.n)
        return count if self.squared_weights is None else min(count, int(self.size + 1e-6))

    @property
    def variance(self) -> float:
        """The population variance of the values."""
        return max(self.squares / self.n - self.mean**2, 0.0)

    @property
    def residuals(self) -> Floats:
        """Each group's part in the error of the mean, for the cluster-robust variance."""
        return (self.sums - self.mean * self.counts) / self.n


@dataclass(frozen=True, slots=True)
class Excess:
    """The result of a test that a mean is high: its statistic and its one-sided p-value."""

    z: float
    p_value: float  # one-sided


NO_EXCESS = Excess(0.0, 1.0)


class Observed:
    """A value for each row, ready to be totalled over any subset of the rows.

    Args:
        values: Each row's value.
        groups: Each row's group, numbered from 0, or None if the rows are independent.
        weights: Each row's weight, or None if they count alike.

    Attributes:
        every: The totals of all the rows.
    """

    def __init__(self, values: Floats, groups: Ints | None, weights: Floats | None = None) -> None:
        if weights is not None and groups is None:
            groups = np.arange(len(values))  # the robust variance sees if heavy rows vary more
        self._values, self._groups, self._weights = values, groups, weights
        self._size = 0 if groups is None else int(groups.max(initial=0)) + 1
        self.every = self.totals(np.ones(len(values), dtype=bool))

    def totals(self, chosen: Bools) -> Totals:
        """Return the totals of the rows that the mask `chosen` marks."""
        rows = np.flatnonzero(chosen)
        values = self._values[rows]
        if self._weights is not None and self._groups is not None:
            weights, groups = self._weights[rows], self._groups[rows]
            counts, sums = (
                by_group(each, groups, self._size) for each in (weights, weights * values)
            )
            return Totals(counts, sums, float(weights @ values**2), True, float(weights @ weights))
        squares = float(values @ values)
        if self._groups is None:
            return Totals(np.array([float(len(rows))]), values.sum(keepdims=True), squares, False)
        groups = self._groups[rows]
        counts = np.bincount(groups, minlength=self._size).astype(np.float64)
        return Totals(counts, by_group(values, groups, self._size), squares, True)


def above_the_rest(part: Totals, whole: Totals) -> Excess:
    """Test that the mean of `part` exceeds that of the other rows of `whole`.

    The test uses the largest of the pooled, the unpooled and the cluster-robust variance. Each
    alone is far too small somewhere: with rare events, with a part that does not vary, or with
    groups.

    Returns:
        The result, or `NO_EXCESS` if nothing varies or either side has under `LEAST_GROUPS`
        independent observations.
    """
    rest = whole - part
    if (witnesses := min(part.witnesses, rest.witnesses)) < LEAST_GROUPS:
        return NO_EXCESS
    variance = max(
        whole.variance * (1 / part.size + 1 / rest.size),
        part.variance / part.size + rest.variance / rest.size,
        float(np.square(part.residuals - rest.residuals).sum()),
    )
    return _excess(part.mean - rest.mean, variance, witnesses)


def above(part: Totals, level: float, whole: Totals) -> Excess:
    """Test that the mean of `part` exceeds a fixed level.

    Args:
        part: The rows to test.
        level: The mean under the null hypothesis.
        whole: All the rows. Their variance is used if it is larger than the part's own.

    Returns:
        The result, or `NO_EXCESS` if nothing varies or the part has under `LEAST_GROUPS`
        independent observations.
    """
    if part.witnesses < LEAST_GROUPS:
        return NO_EXCESS
    independent = max(part.variance, whole.variance) / part.size
    variance = max(independent, float(np.square(part.residuals).sum()))
    return _excess(part.mean - level, variance, part.witnesses)


def _excess(difference: float, variance: float, witnesses: int) -> Excess:
    if variance < 1e-18:
        return NO_EXCESS
    z = difference / sqrt(variance * witnesses / (witnesses - 1))
    return Excess(z, t_cdf(-z, witnesses))
