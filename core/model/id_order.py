"""An order of samples that depends on their ids alone, so that no file's order moves a draw."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Ints
from slicewise.core.text_buffers import text_bytes

_BYTES_IN_A_KEY = 7
_LONGEST_IN_A_KEY = 255


def id_order(ids: pd.Index) -> Ints | None:
    """Return the positions of ids, the shortest first and then by their bytes, as numbers sort.

    It is None if the ids are in that order already.

    >>> id_order(pd.Index(["10", "9", "11"])).tolist(), id_order(pd.Index(["9", "10"]))
    ([1, 0, 2], None)
    """
    texts = pa.array(ids, pa.large_string())
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    lengths = pc.binary_length(texts).to_numpy()
    growth = np.diff(lengths)
    if (growth >= 0).all() and ((growth > 0) | np.array(pc.less(texts[:-1], texts[1:]))).all():
        return None
    # Numbers sort several times as fast as texts, so only ids whose keys tie are sorted as texts.
    keys = _keys(texts, lengths)
    order = np.argsort(keys)
    is_repeat = np.diff(keys[order]) == 0
    is_tied = np.append(is_repeat, False) | np.append(False, is_repeat)
    tied = order[is_tied]
    table = pa.table({"length": lengths[tied], "text": texts.take(tied)})
    by = pc.sort_indices(table, [("length", "ascending"), ("text", "ascending")])
    order[is_tied] = tied[by.to_numpy()]
    return order


def _keys(texts: pa.Array, lengths: Ints) -> Ints:
    """Pack each id's length, and its first bytes after those that all share, into one number."""
    least, most = (each.as_py().encode() for each in pc.min_max(texts).values())
    shared = next((at for at, byte in enumerate(least) if byte != most[at]), len(least))
    data, bounds = text_bytes(texts)
    starts, padded = bounds[:-1] + shared, np.append(data, np.zeros(8, np.uint8))
    words = np.ndarray(len(padded) - 7, ">u8", padded, strides=(1,))[starts].astype(np.uint64)
    # The bytes past an id's end are the next one's, and are shifted out.
    spare = 8 * (8 - np.minimum(lengths - shared, _BYTES_IN_A_KEY)).astype(np.uint64)
    first_bytes = np.where(lengths < _LONGEST_IN_A_KEY, words >> spare, 0)
    keys: Ints = np.minimum(lengths, _LONGEST_IN_A_KEY).astype(np.uint64) << 56 | first_bytes
    return keys
