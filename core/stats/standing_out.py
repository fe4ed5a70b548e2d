"""Ranking the features, such as words or values, that are far more common in some rows.

This only describes rows. Nothing is tested by it, and no verdict rests on it.
"""

import numpy as np

from slicewise.core.arrays import Floats, Ints

_LEAST_Z = 4.0  # or chance would give every random set of rows some words of its own
_LEAST_COUNT = 3


def standing_out(
    inside: Floats | Ints,
    rows_inside: int,
    outside: Floats | Ints,
    rows_outside: int,
    *,
    least_share: float,
    least_ratio: float,
) -> dict[int, float]:
    """Return the features that set some rows apart, each with its score, the highest first.

    The score is the feature's share inside, times the logarithm of its ratio to the share outside.
    So it favours a feature that is both common inside and rare outside.

    Args:
        inside: For each feature, the number of the rows that have it.
        rows_inside: The number of those rows.
        outside: For each feature, the number of the other rows that have it.
        rows_outside: The number of the other rows.
        least_share: The share of the rows that must have a feature.
        least_ratio: How many times as common it must be there as outside.

    >>> counts = np.array([90, 30, 50]), 100, np.array([800, 10, 5]), 900
    >>> list(standing_out(*counts, least_share=0.1, least_ratio=2))
    [2, 1]
    """
    if not rows_inside or not rows_outside:
        return {}
    here, elsewhere = inside / rows_inside, (outside + 0.5) / (rows_outside + 1)
    both = (inside + outside) / (rows_inside + rows_outside)
    error = np.sqrt(both * (1 - both) * (1 / rows_inside + 1 / rows_outside))
    is_common = (inside >= _LEAST_COUNT) & (here >= least_share)
    is_rare_outside = (here >= least_ratio * elsewhere) & (here - elsewhere >= _LEAST_Z * error)
    kept = np.flatnonzero(is_common & is_rare_outside)
    scores = here[kept] * np.log(here[kept] / elsewhere[kept])
    return {int(kept[at]): float(scores[at]) for at in np.argsort(-scores, kind="stable")}
