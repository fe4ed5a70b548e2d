"""Fast running sums and maxima down the rows of a table that has a column for each resample.

numpy's `accumulate` goes one number at a time. Here the rows are cut into blocks, and each step is
one vectorised operation on a row of every block.
"""

from typing import Any

import numpy as np

from slicewise.core.arrays import Ints

_BLOCK = 16


def scan(combine: np.ufunc, rows: np.ndarray) -> np.ndarray:
    """Apply `combine.accumulate` down the rows of a table, in place, and return the table.

    Args:
        combine: An associative ufunc, such as `np.add` or `np.maximum`.
        rows: A contiguous array of two dimensions.

    >>> scan(np.add, np.ones((1000, 1)))[[0, 15, 16, 999], 0].tolist()
    [1.0, 16.0, 17.0, 1000.0]
    """
    whole = len(rows) // _BLOCK * _BLOCK
    first_left = 0
    if whole > 4 * _BLOCK:
        blocks = rows[:whole].reshape(-1, _BLOCK, rows.shape[1])
        for step in range(1, _BLOCK):
            combine(blocks[:, step - 1], blocks[:, step], out=blocks[:, step])
        carried = scan(combine, blocks[:-1, -1].copy())
        combine(blocks[1:], carried[:, None], out=blocks[1:])
        first_left = whole - 1  # the rows after the last block carry on from its last row
    rest = rows[first_left:]
    combine.accumulate(rest, axis=0, out=rest)
    return rows


class Stretches:
    """A split of a table's rows into consecutive stretches, to sum within each.

    Args:
        starts: The first row of each stretch, in rising order from 0.
        rows: The number of rows in the table.
    """

    def __init__(self, starts: Ints, rows: int) -> None:
        from scipy import sparse  # a tenth of a second that plain metrics need not pay

        self._starts = starts
        entries: Any = np.ones(rows, np.float32), np.arange(rows), np.append(starts, rows)
        self._members = sparse.csr_array(entries, (len(starts), rows))

    def sums(self, rows: np.ndarray) -> np.ndarray:
        """Return the sum of the rows in each stretch."""
        return np.asarray(self._members @ rows)

    def running_sums(self, rows: np.ndarray) -> np.ndarray:
        """Replace the rows, in place, with running sums that restart at each stretch.

        The result is exact if the values are whole numbers.

        >>> Stretches(np.array([0, 2]), 3).running_sums(np.ones((3, 1))).ravel().tolist()
        [1.0, 2.0, 1.0]
        """
        rows[self._starts[1:]] -= self.sums(rows)[:-1]
        return scan(np.add, rows)
