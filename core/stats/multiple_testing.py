"""Corrections of p-values for multiple testing, as when many slices are each tested."""

import numpy as np

from slicewise.core.arrays import Floats


def holm(p_values: Floats) -> Floats:
    """Return p-values adjusted by Holm's method, which bounds the chance of any false finding.

    >>> holm(np.array([0.01, 0.04, 0.03])).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def benjamini_hochberg(p_values: Floats) -> Floats:
    """Return p-values adjusted to bound the false discovery rate, as Benjamini and Hochberg do."""
    # scipy has this too, in a module that takes a second to import.
    order = np.argsort(-p_values, kind="stable")
    adjusted, ranks = np.empty(len(order)), np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum.accumulate(p_values[order] * len(order) / ranks)
    return adjusted
