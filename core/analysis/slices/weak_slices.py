"""Tests of whether one model's pass rate on a slice differs from that on the other samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.scoring.judged import Judged
from slicewise.core.analysis.scoring.scope import Slice
from slicewise.core.analysis.scoring.weighted_groups import effective_groups
from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.stats.design_effects import (
    LEAST_GROUPS,
    by_group,
    contrast_design_effect,
    rate_design_effect,
    t_quantile,
)
from slicewise.core.stats.multiple_testing import benjamini_hochberg
from slicewise.core.stats.proportions import (
    TAIL,
    Z,
    fisher_p_value,
    newcombe_interval,
    poisson_z,
    wilson_interval,
)
from slicewise.core.stats.weighting import kish_scale

_FIGURES = ["pass_rate", "low", "high", "gap", "gap_low", "gap_high", "poisson_z", "p_value"]


def slices_against_the_rest(
    judged: Judged, samples: Ints, slices: Sequence[Slice], groups: Ints
) -> pd.DataFrame:
    """Test each slice's pass rate against the rest's, with Benjamini and Hochberg's correction.

    Args:
        judged: The model.
        samples: The samples that the slices are parts of.
        slices: The slices. One that holds copies of samples has no rest, and is not tested.
        groups: Each sample's group.

    Returns:
        A row for each slice, in their order. `gap` is the slice's pass rate minus the rest's.
    """
    kind = _Contrast if judged.weights is None else _WeightedContrast
    contrast, is_among = kind(judged, samples, groups), judged.marks(samples)

    def row_of(each: Slice) -> dict[str, Any]:
        has_rest = is_among[each.samples].all()
        return (contrast if has_rest else kind(judged, each.samples, groups)).row(each)

    table = pd.DataFrame(
        list(map(row_of, slices)),
        columns=["slice", "samples", "units", "failed", *_FIGURES],
    ).astype(dict.fromkeys(_FIGURES, float))
    tested = table["p_value"].notna().to_numpy()
    adjusted = np.full(len(table), np.nan)
    if tested.any():
        adjusted[tested] = benjamini_hochberg(table["p_value"].to_numpy()[tested])
    differs = adjusted < 2 * TAIL
    status = np.select(
        [differs & (table["gap"] < 0), differs, tested],
        ["weaker", "stronger", "no clear difference"],
        "undecided",
    )
    return table.assign(adjusted_p=adjusted, status=status)


class _Contrast:
    """Compares any slice with the rest of some samples, allowing for their groups."""

    def __init__(self, judged: Judged, samples: Ints, groups: Ints) -> None:
        self._judged, self._groups = judged, groups
        self._units = by_group(judged.units[samples], groups[samples])
        self._passed = by_group(judged.passed[samples], groups[samples])
        self._n, self._hits = self._units.sum(), self._passed.sum()
        self._grouped = bool(self._units.max(initial=0) > 1)

    def row(self, chosen: Slice) -> dict[str, Any]:
        """Return a slice's row of the table, without the figures that cannot be computed."""
        samples, own = chosen.samples, self._judged.within(chosen)
        n, hits = own.units[samples].sum(), own.passed[samples].sum()
        row = {
            "slice": chosen.name,
            "samples": len(samples),
            "units": int(n),
            "failed": int(n - hits),
        }
        if not n:
            return row
        # Matched alone, a slice's objects may pass more often than they do among the others.
        passed_in_whole = own.passed
        if own is not self._judged:
            passed_in_whole = self._judged.per_sample(
                self._judged.holds(chosen) & self._judged.card.passed
            )
        rest_n, rest_hits = self._n - n, self._hits - passed_in_whole[samples].sum()
        own_effect, effect, fewest_groups, z = 1.0, 1.0, min(n, rest_n), Z
        if self._grouped:
            own_effect, effect, fewest_groups, z = self._clustering(
                own, passed_in_whole, samples, rest_n
            )
        low, high = wilson_interval(hits / own_effect, n / own_effect, z=z)
        row |= {"pass_rate": hits / n, "low": float(low), "high": float(high)}
        row["poisson_z"] = poisson_z(int(n - hits), int(n), 1 - self._hits / self._n)
        if not rest_n:
            return row
        effective = [count / effect for count in (hits, n, rest_hits, rest_n)]
        row["gap"] = hits / n - rest_hits / rest_n
        row["gap_low"], row["gap_high"] = newcombe_interval(*effective, z=z)
        if fewest_groups >= LEAST_GROUPS:
            # Shrinking the counts further by (Z / t)^2 gives Fisher's test Student's allowance.
            row["p_value"] = fisher_p_value(*(round(count * (Z / z) ** 2) for count in effective))
        return row

    def _clustering(
        self, own: Judged, passed_in_whole: Floats, samples: Ints, rest_n: float
    ) -> tuple[float, float, int, float]:
        """Return what the groups change in a slice's test.

        That is the design effects of its rate and of its gap, the number of groups on the smaller
        side, and the t quantile.
        """
        units, passed, passed_in_whole = (
            by_group(counts[samples], self._groups[samples], len(self._units))
            for counts in (own.units, own.passed, passed_in_whole)
        )
        rest_units, rest_passed = self._units - units, self._passed - passed_in_whole
        held = units > 0
        own_effect = rate_design_effect(passed[held], units[held])
        effect = contrast_design_effect(passed, units, rest_passed, rest_units) if rest_n else 1.0
        fewest_groups = min(int(held.sum()), int((rest_units > 0).sum()))
        return own_effect, effect, fewest_groups, t_quantile(fewest_groups or int(held.sum()))


class _WeightedContrast:
    """Does what `_Contrast` does under sample weights, with each side at Kish's effective size."""

    def __init__(self, judged: Judged, samples: Ints, groups: Ints) -> None:
        self._judged, self._groups = judged, groups
        self._in_scope = judged.marks(samples)[judged.card.unit_sample]
        self._grouped = bool(by_group(judged.units[samples], groups[samples]).max(initial=0) > 1)
        self._miss_rate = 1 - judged.pass_rate(samples)

    def row(self, chosen: Slice) -> dict[str, Any]:
        """Return a slice's row of the table, without the figures that cannot be computed."""
        own = self._judged.within(chosen)
        inside = own.marks(chosen.samples)[own.card.unit_sample]
        row: dict[str, Any] = {
            "slice": chosen.name,
            "samples": len(chosen.samples),
            "units": int(inside.sum()),
            "failed": int((inside & ~own.card.passed).sum()),
        }
        passed, units, groups = self._by_group(own, inside)
        if not groups:
            return row
        outside = self._in_scope & ~self._judged.holds(chosen)
        rest_passed, rest_units, rest_groups = self._by_group(self._judged, outside)
        own_effect, effect, z = 1.0, 1.0, Z
        if self._grouped:
            own_effect = rate_design_effect(passed[units > 0], units[units > 0])
            z = t_quantile(min(groups, rest_groups) or groups)
            if rest_groups:
                effect = contrast_design_effect(passed, units, rest_passed, rest_units)
        counts = [float(each.sum()) for each in (passed, units, rest_passed, rest_units)]
        hits, n, rest_hits, rest_n = counts
        low, high = wilson_interval(hits / own_effect, n / own_effect, z=z)
        row |= {"pass_rate": hits / n, "low": float(low), "high": float(high)}
        row["poisson_z"] = poisson_z(n - hits, n, self._miss_rate)
        if not rest_groups:
            return row
        effective = [count / effect for count in counts]
        row["gap"] = hits / n - rest_hits / rest_n
        row["gap_low"], row["gap_high"] = newcombe_interval(*effective, z=z)
        if min(groups, rest_groups) >= LEAST_GROUPS:
            row["p_value"] = fisher_p_value(*(round(count * (Z / z) ** 2) for count in effective))
        return row

    def _by_group(self, model: Judged, chosen: Bools) -> tuple[Floats, Floats, int]:
        """Return each group's effective passes and units, and the effective number of groups."""
        assert model.weights is not None
        owners = model.card.unit_sample[chosen]
        weights, groups = model.weights[owners], self._groups[owners]
        scaled, size = weights * kish_scale(weights), int(self._groups.max()) + 1
        passed, units = (
            by_group(each, groups, size) for each in (scaled * model.card.passed[chosen], scaled)
        )
        return passed, units, effective_groups(weights, groups)
