"""Tests of whether any metric of one model differs between a slice and the other samples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.analysis.breakdown.parts import Parts
from slicewise.core.analysis.scoring.paired_change import Pair
from slicewise.core.analysis.scoring.scope import Slice
from slicewise.core.arrays import Ints
from slicewise.core.parallel import on_all_cores
from slicewise.core.stats.differences import Estimate
from slicewise.core.stats.gaps import difference_limits, reach_of
from slicewise.core.stats.multiple_testing import benjamini_hochberg
from slicewise.core.stats.proportions import TAIL, Z, fisher_p_value
from slicewise.core.tasks.metrics import Metric

_FIGURES = ["value", "low", "high", "rest", "gap", "gap_low", "gap_high", "p_value"]
_WORST_FIRST = {"weaker": 0, "undecided": 2}  # the others lie between


def metric_against_the_rest(
    alone: Pair, samples: Ints, slices: Sequence[Slice], metric: Metric
) -> pd.DataFrame:
    """Test a metric on each slice against the rest, with Benjamini and Hochberg's correction.

    Args:
        alone: The model, paired with itself.
        samples: The samples that the slices are parts of.
        slices: The slices. One of objects or of copies of samples has no rest, and is not tested.
        metric: The metric.

    Returns:
        A row for each slice, the weakest first. `gap` is its `value` minus that of the `rest`.
    """
    alone = replace(alone, exact=False)
    rows = on_all_cores(lambda each: _row(alone, samples, each, metric), slices)
    table = pd.DataFrame(rows, columns=["slice", "samples", *_FIGURES])
    table = table.astype(dict.fromkeys(_FIGURES, float))
    tested, adjusted = table["p_value"].notna().to_numpy(), np.full(len(table), np.nan)
    adjusted[tested] = benjamini_hochberg(table["p_value"].to_numpy()[tested])
    sign = 1 if metric.higher_is_better else -1
    words = ["weaker", "stronger"] if metric.directed else ["lower", "higher"]
    differs = adjusted < 2 * TAIL
    cases = [differs & (sign * table["gap"] < 0), differs, tested]
    table.insert(1, "status", np.select(cases, [*words, "no clear difference"], "undecided"))
    order = np.lexsort((sign * table["value"], table["status"].map(_WORST_FIRST).fillna(1)))
    return table.assign(adjusted_p=adjusted).iloc[order].reset_index(drop=True)


def _row(alone: Pair, samples: Ints, chosen: Slice, metric: Metric) -> dict[str, Any]:
    others = np.setdiff1d(samples, chosen.samples, True)
    if chosen.objects or len(others) + len(chosen.samples) > len(samples):
        others = samples[:0]
    parts = Parts(alone, [chosen, Slice(name="", samples=others)], metric)
    values, (low, high) = parts.values[0], (each[0] for each in parts.limits())
    gap, covariance = values[0] - values[1], parts.covariance[0, :, 0]
    ends = [each[0, 1] for each in difference_limits(values, low, high, covariance)]
    p_value, freedom = np.nan, parts.freedom.min()
    error = np.sqrt(abs(covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1]))
    if not (parts.is_thin.any() or np.isnan(gap)):
        if parts.is_share:
            # Shrinking the counts by (Z / t)^2 gives Fisher's test Student's allowance.
            sizes = parts.sizes[0] * (Z / reach_of(freedom, TAIL)) ** 2
            counts = np.column_stack([values * sizes, sizes]).round().astype(int)
            p_value = fisher_p_value(*counts.ravel())
        elif error > 0 and not metric.reads_high:
            p_value = 2 * Estimate(-abs(gap), error, freedom).p_value_under(0)
    figures = values[0], low[0], high[0], values[1], gap, *ends, p_value
    named = dict(zip(_FIGURES, figures, strict=True))
    return {"slice": chosen.name, "samples": len(chosen.samples), **named}
