"""Ranking the features, such as words or values, that are far more common in some rows.

This only describes rows. Nothing is tested by it, and no verdict rests on it.
"""

import numpy as np

from slicewise.core.arrays import Floats, Ints

# Of the G-test, for a p-value near 0.00001. Otherwise any set of rows would have some words.
_LEAST_G = 18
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
    is_common = (inside >= _LEAST_COUNT) & (here >= least_share)
    kept = np.flatnonzero(is_common & (here >= least_ratio * elsewhere))
    own, rest = inside[kept], outside[kept]
    apart = _log_likelihood(own, rows_inside) + _log_likelihood(rest, rows_outside)
    kept = kept[2 * (apart - _log_likelihood(own + rest, rows_inside + rows_outside)) >= _LEAST_G]
    scores = here[kept] * np.log(here[kept] / elsewhere[kept])
    return {int(kept[at]): float(scores[at]) for at in np.argsort(-scores, kind="stable")}


def _log_likelihood(hits: Floats | Ints, rows: int) -> Floats:
    """Return the log-likelihood of each count of hits among some rows, at its own rate."""
    counts = np.array([hits, rows - hits], dtype=np.float64)
    return np.asarray((counts * np.log(np.maximum(counts, 1) / rows)).sum(axis=0))
