"""Comparing two models on the same units: intervals for the change in a rate, and sign tests."""

from dataclasses import dataclass, replace
from math import copysign, inf, isfinite, sqrt

import numpy as np

from slicewise.core.arrays import Floats, Ints
from slicewise.core.stats.proportions import Z

# Above this many net flips the exact sum is slow, and the normal curve is as good.
_MOST_EXACT_FLIPS = 20_000
_MOST_STEPS = 80


@dataclass(frozen=True, slots=True, kw_only=True)
class PairedCounts:
    """The counts from scoring two models on the same units.

    They may be fractions: where units fail in groups, they are effective counts.

    Attributes:
        n: The units that both models were scored on.
        broken: The units that only the baseline passes (negative flips).
        fixed: The units that only the candidate passes.
    """

    n: float
    broken: float
    fixed: float

    @property
    def change(self) -> float:
        """The candidate's pass rate minus the baseline's."""
        return (self.fixed - self.broken) / self.n

    def scaled(self, factor: float) -> "PairedCounts":
        """Return these counts, each multiplied by `factor`."""
        return replace(
            self, n=self.n * factor, broken=self.broken * factor, fixed=self.fixed * factor
        )


def tango_z(counts: PairedCounts, change: float) -> float:
    """Return Tango's (1998) score statistic for the hypothesis that the true change is `change`."""
    n, broken, fixed = counts.n, counts.broken, counts.fixed
    # The likeliest rate of breaking, given that change, is the root of a quadratic.
    linear = (2 * n - fixed + broken) * change - fixed - broken
    discriminant = linear**2 + 8 * n * broken * change * (1 - change)
    broken_rate = (sqrt(max(discriminant, 0)) - linear) / (4 * n)
    variance = n * (2 * broken_rate + change * (1 - change))
    excess = fixed - broken - n * change
    if variance <= 0:
        return 0.0 if excess == 0 else copysign(inf, excess)
    return excess / sqrt(variance)


def tango_interval(counts: PairedCounts, *, z: float = Z) -> tuple[float, float]:
    """Return Tango's score interval for the change in a pass rate.

    It holds the changes that `tango_z` does not reject, and has some width even with no flips.

    Args:
        counts: The units and their flips.
        z: The normal quantile of the interval. The default gives 95%.

    >>> round(tango_interval(PairedCounts(n=381, broken=0, fixed=0))[0], 5)
    -0.00998
    """

    def end_towards(rejected: float) -> float:
        # The statistic is infinite at either limit, which rules out the usual root finders. This
        # is the secant method, with a bisection wherever a step leaves the bracket.
        accepted = guess = counts.change
        guess += copysign(z * sqrt(counts.broken + counts.fixed + 1) / counts.n, rejected)
        last, last_excess = accepted, -z
        for _ in range(_MOST_STEPS):
            if not min(accepted, rejected) < guess < max(accepted, rejected):
                guess = (accepted + rejected) / 2
            excess = abs(tango_z(counts, guess)) - z
            if abs(excess) < 1e-11:
                return guess
            accepted, rejected = (guess, rejected) if excess < 0 else (accepted, guess)
            slope = (excess - last_excess) / (guess - last) if guess != last else 0
            last, last_excess = guess, excess
            guess = guess - excess / slope if slope and isfinite(slope) else inf
        return accepted

    return end_towards(-1.0), end_towards(1.0)


def few_groups_p_value(excess: Floats) -> float:
    """Return the exact one-sided p-value that a few groups lose more than a margin.

    If the true loss equals the margin, each group's sign is a coin toss, and the test enumerates
    every combination of signs. The work doubles with every second group, so it suits up to about 30
    groups.

    Args:
        excess: Each group's loss, less what the margin allows it.

    >>> few_groups_p_value(np.full(8, 0.99)), few_groups_p_value(np.array([5.0, -0.1, -0.1]))
    (0.00390625, 0.5)
    """

    def every_sum(sizes: Floats) -> Floats:
        sums = np.zeros(1)
        for size in sizes:
            sums = np.concatenate([sums + size, sums - size])
        return sums

    first, second = (np.sort(every_sum(half)) for half in np.array_split(np.abs(excess), 2))
    observed = excess.sum() - 1e-9 * np.abs(excess).sum()
    as_large = len(second) - np.searchsorted(second, observed - first)
    return float(as_large.sum() / (len(first) * len(second)))


def mcnemar_p_value(counts: PairedCounts) -> float:
    """Return the two-sided p-value of McNemar's exact test, for counts that may be fractions.

    >>> round(mcnemar_p_value(PairedCounts(n=50, broken=0, fixed=6)), 5)
    0.03125
    """
    from scipy.special import betainc

    fewer, more = sorted((counts.broken, counts.fixed))
    return min(1.0, 2 * float(betainc(more, fewer + 1, 0.5))) if more > fewer else 1.0


def sign_flip_p_value(net_fixed: Ints) -> float:
    """Return the two-sided p-value of a sign-flip test that neither model is better.

    Under that hypothesis each group's sign is a coin toss. With one unit to a group this is the
    exact McNemar test.

    Args:
        net_fixed: Each group's fixed units minus its broken units.

    >>> round(sign_flip_p_value(np.array([1, 1, 1, 1, 1, 1])), 5)  # six independent flips
    0.03125
    >>> sign_flip_p_value(np.array([6]))  # six flips in one video count as one
    1.0
    """
    from scipy.special import bdtr, gammaln, ndtr

    sizes, groups = np.unique(np.abs(net_fixed[net_fixed != 0]), return_counts=True)
    total, lead = int(sizes @ groups), abs(int(net_fixed.sum()))
    if lead == 0:
        return 1.0
    losing_side = (total - lead) // 2
    if len(sizes) == 1:
        tail = bdtr(losing_side // sizes[0], groups[0], 0.5)
    elif total > _MOST_EXACT_FLIPS:
        tail = ndtr(-(lead - 1) / sqrt(sizes.astype(float) ** 2 @ groups))
    else:
        # Convolve a binomial for each size of group, to get the losing side's distribution.
        chances = np.ones(1)
        for size, count in zip(sizes, groups, strict=True):
            heads = np.arange(count + 1)
            ways = gammaln(count + 1) - gammaln(heads + 1) - gammaln(count - heads + 1)
            step = np.zeros(size * count + 1)
            step[::size] = np.exp(ways - count * np.log(2))
            chances = np.convolve(chances, step[: losing_side + 1])[: losing_side + 1]
        tail = chances.sum()
    return min(1.0, 2 * float(tail))
