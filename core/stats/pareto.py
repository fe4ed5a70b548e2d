"""The Pareto front of two figures."""

import numpy as np

from slicewise.core.arrays import Bools, Floats


def on_pareto_front(first: Floats, second: Floats) -> Bools:
    """Return, for each point, whether no other is as high in both figures and higher in one.

    A point with NaN is on no front, and hides no other.

    >>> on_pareto_front(np.array([1, 2, 2, 3, np.nan]), np.array([3, 1, 2, 2, 9])).tolist()
    [True, False, False, True, False]
    """
    as_high = (first[:, None] >= first) & (second[:, None] >= second)
    is_beaten = (as_high & ~as_high.T).any(axis=0)
    return np.asarray(~is_beaten & ~np.isnan(first) & ~np.isnan(second))
