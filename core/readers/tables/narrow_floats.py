"""Widens float32 and float16 values to the decimals that they stand for.

With a plain cast, a float32 score of 0.7 becomes 0.699999988 and misses a threshold of 0.7, which
the same score in a CSV file meets.
"""

import numpy as np
import pyarrow as pa


def as_decimals(cells: pa.Array) -> pa.Array:
    """Convert floats to float64, through the shortest decimal that gives each original value.

    >>> [as_decimals(pa.array(np.array([0.7], kind))).to_pylist() for kind in ("f2", "f4")]
    [[0.7], [0.7]]
    """
    if pa.types.is_float16(cells.type):  # Arrow prints these widened, and NumPy does not
        bits, places = np.unique(
            cells.to_numpy(zero_copy_only=False).view(np.uint16), return_inverse=True
        )
        decimals = bits.view(np.float16).astype(str).astype(np.float64)
        return pa.array(decimals[places], from_pandas=True)
    if pa.types.is_float32(cells.type):
        cells = cells.cast(pa.large_string())
    return cells.cast(pa.float64())
