"""Changing one cell of a row to another value that its column holds."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from random import Random
from statistics import pstdev
from typing import Any


class Column:
    """The values of one column, from which a replacement for a cell is chosen.

    Args:
        cells: The column's cells. None and NaN are ignored.

    Attributes:
        is_numeric: Whether every value is a number.
        values: The distinct values, sorted.
    """

    def __init__(self, cells: Iterable[Any]) -> None:
        known = [cell for cell in cells if cell is not None and cell == cell]  # NaN != NaN
        self.is_numeric = all(isinstance(cell, int | float) for cell in known)
        self.values = sorted(set(known), key=None if self.is_numeric else repr)
        self._spread = pstdev(map(float, known)) if self.is_numeric and known else 0.0

    def other_than(self, cell: Any, strength: float, random: Random) -> Any:
        """Return another of the column's values to put in place of a cell.

        An empty cell is returned as it is, and so is any cell if the column has under two values.

        Args:
            cell: The present value.
            strength: About how many standard deviations a number moves, up or down. Any other kind
                of value is replaced at random.
            random: The source of random choices.

        >>> Column([1, 2, 3, 9]).other_than(9, 2, Random(0))
        3
        """
        if cell is None or cell != cell or len(self.values) < 2:
            return cell
        if not self.is_numeric:
            drawn = self.values[int(random.random() * (len(self.values) - 1))]
            return self.values[-1] if drawn == cell else drawn
        values = self.values
        under, over = bisect_left(values, cell), bisect_right(values, cell)
        goes_up = over < len(values) and (not under or random.random() < 0.5)
        first, last = (over, len(values) - 1) if goes_up else (0, under - 1)
        aim = cell + strength * self._spread * (1 if goes_up else -1)
        at = bisect_left(values, aim)
        nearest = (values[min(max(place, first), last)] for place in (at - 1, at))
        return min(nearest, key=lambda value: abs(value - aim))
