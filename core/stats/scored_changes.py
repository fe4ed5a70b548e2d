"""The paired change in a mean score: on a fixed scale, and corrected for a judge's bias.

Throughout, the arrays have an entry for each sample. `groups` numbers the samples' groups from 0.
"""

from dataclasses import dataclass
from math import copysign, sqrt
from typing import Protocol

import numpy as np

from slicewise.core.arrays import Floats, Ints
from slicewise.core.stats.design_effects import by_group, t_quantile
from slicewise.core.stats.paired import PairedCounts, tango_interval, tango_z
from slicewise.core.stats.proportions import Z
from slicewise.core.stats.weighting import effective_count

# A few small differences cannot show that large ones never happen. So the estimate of their size
# starts from whole flips, and that start counts for this many.
_PRIOR_FLIPS = 0.25


class ChangeTest(Protocol):
    """A change with all that a test of it needs."""

    @property
    def groups(self) -> int:
        """The number of independent groups that it rests on."""

    @property
    def freedom(self) -> int | None:
        """The number of groups for Student's t, or None if the statistic is normal."""

    def statistic(self, change: float) -> float:
        """Return the statistic for the hypothesis that the true change is `change`."""

    def interval(self) -> tuple[float, float]:
        """Return the 95% interval."""


@dataclass(frozen=True, slots=True, kw_only=True)
class BoundedChange:
    """The change in a score on a fixed scale, by Tango's score interval on effective counts.

    A loss of a fifth of the scale counts as a fifth of a broken sample. The counts are then scaled
    to the variance that the differences really have, so that for passes and fails the interval is
    Tango's own. Unlike a bootstrap, it stays wide where few samples differ.

    >>> change = BoundedChange.of(np.zeros(30), np.arange(30), np.ones(30))
    >>> round(change.interval()[0], 3)  # no sample differs, yet one in nine may
    -0.114
    """

    counts: PairedCounts
    groups: int
    freedom: int | None
    span: float
    collapse: float

    @classmethod
    def of(
        cls,
        differences: Floats,
        groups: Ints,
        weights: Floats,
        *,
        span: float = 1,
        collapse: float = 0,
    ) -> "BoundedChange":
        """Return the change that some differences show.

        Args:
            differences: The candidate's scores minus the baseline's.
            groups: Each sample's group.
            weights: Each sample's weight.
            span: The length of the scale, such as 4 for ratings from 1 to 5.
            collapse: The worst score of the scale, minus the candidate's mean. Small differences
                everywhere do not show that it never collapses, so the interval leaves room for as
                many such samples as could have gone unseen.
        """
        size, differences = len(differences), differences / span
        weights = weights * size / weights.sum()
        mean, whole = weights @ differences / size, weights @ np.abs(differences)
        residuals = weights * (differences - mean)
        of_groups, sizes = by_group(residuals, groups), by_group(weights, groups)
        variance = max(of_groups @ of_groups, residuals @ residuals)
        of_flips = max(whole - size * mean**2, 0)
        effect = (variance + _PRIOR_FLIPS * sizes @ sizes / size) / (of_flips + _PRIOR_FLIPS)
        counts = PairedCounts(
            n=size,
            broken=float(weights @ np.maximum(-differences, 0)),
            fixed=float(weights @ np.maximum(differences, 0)),
        )
        worth = effective_count(sizes)
        is_plain = worth == size and not (differences % 1).any()  # passes and fails
        return cls(
            counts=counts.scaled(1 / float(effect)),
            groups=worth,
            freedom=None if is_plain else worth,
            span=span,
            collapse=0 if is_plain else collapse,
        )

    def statistic(self, change: float) -> float:
        """Return Tango's statistic for the hypothesis that the true change is `change`."""
        statistic = tango_z(self.counts, float(np.clip(change / self.span, -1, 1)))
        unseen = (change - self._value) / self.collapse if self.collapse else 0
        if not 0 < unseen < 1:
            return statistic
        return copysign(min(abs(statistic), sqrt(self.groups * unseen / (1 - unseen))), statistic)

    def interval(self) -> tuple[float, float]:
        """Return the 95% interval."""
        z = critical_value(self)
        low, high = (float(end * self.span) for end in tango_interval(self.counts, z=z))
        with_unseen = self._value + self.collapse * z**2 / (self.groups + z**2)
        return min(low, with_unseen), max(high, with_unseen)

    @property
    def _value(self) -> float:
        return float(self.counts.change * self.span)


@dataclass(frozen=True, slots=True, kw_only=True)
class CorrectedChange:
    """The change in what people would have scored, by prediction-powered inference.

    Each model's score is the judge's mean on all samples, plus the mean amount by which people
    differ from the judge where they marked (Angelopoulos et al., 2023). The marked samples must be
    a random part of all. They need not be the same for both models.
    """

    baseline: float
    value: float
    error: float
    groups: int

    @classmethod
    def of(
        cls,
        scores: tuple[Floats, Floats],
        marks: tuple[Floats, Floats],
        groups: Ints,
        weights: Floats,
    ) -> "CorrectedChange":
        """Return the change from the baseline to the candidate. Each must have some marks.

        Args:
            scores: The judge's scores for the baseline and for the candidate.
            marks: People's marks for each, with NaN where there is none.
            groups: Each sample's group.
            weights: Each sample's weight.
        """
        values, influences, worths = [], [], []
        for judged, marked in zip(scores, marks, strict=True):
            share = weights / weights.sum()
            marked_share = np.where(np.isnan(marked), 0, weights)
            marked_share = marked_share / marked_share.sum()
            bias = np.nan_to_num(marked - judged)
            mean, mean_bias = share @ judged, marked_share @ bias
            values.append(mean + mean_bias)
            influences.append(share * (judged - mean) + marked_share * (bias - mean_bias))
            worths.append(effective_count(by_group(marked_share, groups)))
        worth = min(worths)
        of_groups = by_group(influences[1] - influences[0], groups)
        variance = of_groups @ of_groups * worth / max(worth - 1, 1)
        # Marks that all agree with the judge do not show that it never errs. This term leaves
        # the interval as wide as Tango's is with no flips.
        every = np.concatenate([*scores, *marks])
        span = 1.0 if np.nanmin(every) >= 0 and np.nanmax(every) <= 1 else _span(every)
        error = np.sqrt(variance + (Z * span / worth) ** 2)
        old, new = map(float, values)
        return cls(baseline=old, value=new - old, error=float(error), groups=worth)

    @property
    def freedom(self) -> int:
        """The number of marked groups."""
        return self.groups

    def statistic(self, change: float) -> float:
        """Return the t statistic for the hypothesis that the true change is `change`."""
        return (self.value - change) / self.error

    def interval(self) -> tuple[float, float]:
        """Return the 95% interval."""
        reach = critical_value(self) * self.error
        return self.value - reach, self.value + reach


def critical_value(test: ChangeTest) -> float:
    """Return the size from which a test's statistic is significant."""
    return Z if test.freedom is None else t_quantile(test.freedom)


def cohens_kappa(first: Floats, second: Floats) -> float | None:
    """Return how far two sets of passes agree beyond chance, or None if neither varies.

    >>> cohens_kappa(np.array([1.0, 1, 0, 0]), np.array([1.0, 0, 0, 0]))
    0.5
    """
    chance = first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean())
    return None if chance == 1 else float(((first == second).mean() - chance) / (1 - chance))


def _span(values: Floats) -> float:
    return float(np.nanmax(values) - np.nanmin(values)) or 1.0
