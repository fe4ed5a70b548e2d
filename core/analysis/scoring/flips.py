"""Counts of the units that are broken and fixed, in all and group by group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.weighted_groups import effective_groups
from slicewise.core.arrays import Floats, Ints
from slicewise.core.parallel import cached_property
from slicewise.core.stats.design_effects import (
    LEAST_GROUPS,
    by_group,
    change_design_effect,
    t_cdf,
)
from slicewise.core.stats.paired import (
    PairedCounts,
    few_groups_p_value,
    mcnemar_p_value,
    tango_z,
)
from slicewise.core.stats.weighting import kish_scale


@dataclass(frozen=True, slots=True, kw_only=True)
class Flips:
    """How many units changed between passing and failing from the baseline to the candidate.

    Attributes:
        units: The number of units that both models were scored on.
        broken: The negative flips: the baseline passes, and the candidate fails.
        fixed: The positive flips: the baseline fails, and the candidate passes.
        both_pass: The units that both models pass.
        p_value: For the null hypothesis that neither model is better. None if there are no units.
    """

    units: int
    broken: int
    fixed: int
    both_pass: int
    p_value: float | None

    @property
    def both_fail(self) -> int:
        """The number of units that both models fail."""
        return self.units - self.broken - self.fixed - self.both_pass


@dataclass(frozen=True, slots=True, kw_only=True)
class WeightedFlips(Flips):
    """The flips of a dataset with sample weights. The counts are counts, and `p_value` is weighted.

    Attributes:
        broken_share: The broken units' share of the weight of all units.
        fixed_share: The fixed units' share.
    """

    broken_share: float
    fixed_share: float


@dataclass(frozen=True, slots=True, kw_only=True)
class FlipsOfRepeats(Flips):
    """The flips of samples that were repeated. Only `units` and `flaky` count the flaky ones.

    Attributes:
        flaky: The samples on which either model's repeats disagree.
    """

    flaky: int

    @property
    def both_fail(self) -> int:
        """The number of samples that both models fail in every repeat."""
        return self.units - self.broken - self.fixed - self.both_pass - self.flaky


@dataclass(frozen=True, eq=False)
class FlipsByGroup:
    """Counts for each group that holds a unit: its units, the baseline's passes, and the flips.

    With sample weights, they are weighted counts that add up to Kish's effective size, and
    `effective` is the effective number of groups. Groups with no weight are left out.
    """

    units: Floats
    passed: Floats
    broken: Floats
    fixed: Floats
    effective: int | None = None

    @classmethod
    def of_units(cls, models: Sequence[Judged], groups: Ints, units: Ints) -> "FlipsByGroup":
        """Count the flips between two models at some units, given each sample's group."""
        baseline = models[0]
        old, new = (model.card.passed[units] for model in models)
        samples = baseline.card.unit_sample[units]
        _, group = np.unique(groups[samples], return_inverse=True)
        marks = np.ones(len(units)), old, old & ~new, ~old & new
        if baseline.weights is None:
            held, passed, broken, fixed = (by_group(m.astype(np.float64), group) for m in marks)
            return cls(held, passed, broken, fixed)
        weights = baseline.weights[samples]
        scaled = weights * kish_scale(weights)
        counts = [by_group(each * scaled, group) for each in marks]
        return cls.of_weighted(counts, effective_groups(weights, group))

    @classmethod
    def of_weighted(cls, counts: Sequence[Floats], effective: int) -> "FlipsByGroup":
        """Take the four weighted counts of each group, and the effective number of groups."""
        units, passed, broken, fixed = (each[counts[0] > 0] for each in counts)
        return cls(units, passed, broken, fixed, effective)

    @property
    def groups(self) -> int:
        """The number of groups."""
        return len(self.units)

    @property
    def is_grouped(self) -> bool:
        """Whether any group has more than one unit."""
        return bool(self.units.max(initial=0) > 1)

    @cached_property
    def counts(self) -> PairedCounts:
        """The totals, divided by the design effect, since a group's units flip together."""
        counts = PairedCounts(n=self.units.sum(), broken=self.broken.sum(), fixed=self.fixed.sum())
        if not self.is_grouped and self.effective is None:
            return counts
        effect = change_design_effect(
            broken=self.broken,
            fixed=self.fixed,
            passed=self.passed,
            units=self.units,
            least=1.0 if self.effective is None else 0.0,
        )
        return counts.scaled(1 / effect)

    @property
    def freedom(self) -> int | None:
        """The number of groups for Student's t, or None where the normal curve applies."""
        if self.effective is not None:
            return self.effective
        return self.groups if self.is_grouped else None

    def p_value_of_a_loss(self, margin: float) -> float:
        """Return the p-value of a fall in pass rate beyond a margin, exact with few groups."""
        if self.groups < LEAST_GROUPS:
            return few_groups_p_value(self.broken - self.fixed - margin * self.units)
        return t_cdf(tango_z(self.counts, -margin), self.freedom)

    def p_value_by_weight(self) -> float:
        """Return the two-sided p-value that neither model passes more of the weight."""
        if self.groups >= LEAST_GROUPS:
            return mcnemar_p_value(self.counts)
        net = self.fixed - self.broken
        return min(1.0, 2 * few_groups_p_value(net * np.sign(net.sum())))
