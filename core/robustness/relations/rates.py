"""The rate at which a relation is violated, with its confidence bounds."""

from dataclasses import dataclass, field
from math import ceil, floor, log10

import pandas as pd

from slicewise.core.percentages import decimals_for
from slicewise.core.phrases import counted
from slicewise.core.robustness.relations.outputs.base import KEEPING, NOTHING_FOUND, WAVERED
from slicewise.core.stats.proportions import clopper_pearson_interval, upper_bound


@dataclass(frozen=True, slots=True, kw_only=True)
class Violations:
    """How many of the checked samples violate a relation.

    The rate and its bounds are None if nothing was checked.

    Attributes:
        samples: The number that were checked.
        violations: The number that violate the relation.
        wavered: The number that keep it, though a score crossed the threshold by a little.
        empty: The number that keep it because a detector found nothing either time.
        design_effect: What the counts are divided by for the bounds. It is above 1 if samples fail
            together.
    """

    samples: int
    violations: int
    wavered: int = 0
    empty: int = 0
    design_effect: float = field(default=1.0, repr=False)

    @staticmethod
    def among(results: pd.DataFrame) -> "Violations":
        """Count the rows of a table that has the `result` and `answer` of `judging.results_of`."""
        return Violations(
            samples=len(results),
            violations=int((~results["result"].isin(KEEPING)).sum()),
            wavered=int((results["result"] == WAVERED).sum()),
            empty=int((results["answer"] == NOTHING_FOUND).sum()),
        )

    def __add__(self, other: "Violations") -> "Violations":
        """Return the counts of two sets of independent samples together."""
        return Violations(
            samples=self.samples + other.samples,
            violations=self.violations + other.violations,
            wavered=self.wavered + other.wavered,
            empty=self.empty + other.empty,
        )

    @property
    def rate(self) -> float | None:
        """The share of the samples that violate the relation."""
        return self.violations / self.samples if self.samples else None

    @property
    def upper_bound(self) -> float | None:
        """The one-sided 95% upper bound on the rate. With no violation, it is about 3 / n."""
        return upper_bound(*self._effective_counts) if self.samples else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The two-sided 95% Clopper-Pearson interval of the rate."""
        if not self.samples:
            return None
        low, high = clopper_pearson_interval(*self._effective_counts)
        return float(low), float(high)

    @property
    def _effective_counts(self) -> tuple[float, float]:
        return self.violations / self.design_effect, self.samples / self.design_effect

    def __str__(self) -> str:
        """Describe the rate and its uncertainty in one line.

        >>> print(Violations(samples=5000, violations=0))
        no violation in 5,000: under 0.06%, with 95% confidence
        >>> print(Violations(samples=360, violations=12))
        12 violations in 360: 3.3% (likely between 1.7% and 5.8%)
        """
        words = self._in_words()
        if self.empty:
            words += f"; nothing was found in {self.empty:,}"
        return words

    def _in_words(self) -> str:
        if self.interval is None or self.rate is None or self.upper_bound is None:
            return "nothing was checked"
        if self.violations:
            rate, low, high = map(percent, (self.rate, *self.interval))
            found = counted(self.violations, "violation")
            return f"{found} in {self.samples:,}: {rate} (likely between {low} and {high})"
        worth = round(self.samples / self.design_effect)
        grouped = f" (worth {worth:,} independent ones)" if worth < self.samples else ""
        bound = percent(self.upper_bound, up=True)
        return f"no violation in {self.samples:,}{grouped}: under {bound}, with 95% confidence"


def percent(share: float, *, up: bool = False) -> str:
    """Format a share as a percentage, to two significant digits but at least to a tenth.

    Args:
        share: A number from 0 to 1.
        up: Whether to round up, so that an upper bound still holds.

    >>> percent(0.0001), percent(3 / 899, up=True), percent(0.99912)
    ('0.01%', '0.34%', '99.9%')
    """
    if not share:
        return "0%"
    digits = max(1 - floor(log10(share * 100)), 1)
    digits = decimals_for([share * 100], digits)
    scaled = round(share * 10 ** (digits + 2), 6)
    figure = (ceil(scaled) if up else round(scaled)) / 10**digits
    return f"{figure:.{digits}f}".rstrip("0").rstrip(".") + "%"
