"""Splitting a numeric column into ranges whose edges are round numbers."""

from collections.abc import Sequence
from math import ceil, floor, log10

import numpy as np

from slicewise.core.arrays import Floats

_SLACK = 0.3  # how far an edge may move from its quantile, as a share of the way to the next


def readable_edges(ordered: Floats, quantiles: Sequence[float]) -> list[float]:
    """Return a round number near each quantile, to use as the edges of ranges.

    Args:
        ordered: The values, sorted.
        quantiles: Where to cut, as rising shares between 0 and 1.

    Returns:
        The edges in rising order, without any that would make an empty range.

    >>> readable_edges(np.linspace(3.1, 97.3, 500), [0.25, 0.5, 0.75])
    [30.0, 50.0, 70.0]
    """
    gaps = np.diff([0, *quantiles, 1])
    edges = []
    last_place = 0
    for quantile, room in zip(quantiles, np.minimum(gaps[:-1], gaps[1:]), strict=True):
        low, middle, high = (
            float(ordered[round((quantile + side * _SLACK * room) * (len(ordered) - 1))])
            for side in (-1, 0, 1)
        )
        if middle == ordered[0]:  # so many share the least value that it is a range of its own
            above = int(np.searchsorted(ordered, middle, side="right"))
            least, high = middle, float(ordered[min(above, len(ordered) - 1)])
            low, middle = (least + high) / 2, high
        edge = roundest(low, middle, high)
        if (place := int(np.searchsorted(ordered, edge))) > last_place:
            edges.append(edge)
            last_place = place
    return edges


def roundest(low: float, near: float, high: float) -> float:
    """Return the number from `low` to `high` with the fewest digits.

    If there are several, it is the one closest to `near`.

    >>> roundest(0.312, 0.33, 0.371), roundest(-4, 2, 7)
    (0.35, 0.0)
    """
    if low < high:
        top = ceil(log10(max(abs(low), abs(high))))
        for power in range(min(top, 300), max(top - 15, -300), -1):
            for step in (10.0**power, 10.0**power / 2):
                first, last = ceil(low / step), floor(high / step)
                if first <= last:
                    multiple = min(max(round(near / step), first), last)
                    return round(multiple * step, 1 - power) + 0.0  # adding 0.0 turns -0.0 into 0.0
    return near
