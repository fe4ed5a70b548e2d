"""Looking at the bytes behind an Arrow column of texts, which is quicker than reading each text."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from slicewise.core.arrays import Ints

_ROWS_WORTH_A_LOOK = 1000
_FIRST_VISIBLE, _LAST_ASCII = ord("!"), 127


def as_text_array(texts: Any) -> pa.Array:
    """Return a list or a column of texts as one Arrow array, without a copy where possible."""
    # Arrow takes a column as it is only if it is not told the type.
    is_column = isinstance(texts, pd.Series | pa.Array)
    array = (
        pa.array(texts).cast(pa.large_string()) if is_column else pa.array(texts, pa.large_string())
    )
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def text_bounds(texts: pa.Array) -> Ints:
    """Return where each text of `as_text_array` begins in the buffer, and where the last ends."""
    if not len(texts):
        return np.zeros(1, dtype=np.int64)
    return np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)


def text_bytes(texts: pa.Array) -> tuple[NDArray[np.uint8], Ints]:
    """Return the bytes of the texts of `as_text_array`, and the bounds of each text among them."""
    bounds = text_bounds(texts)
    data = np.frombuffer(texts.buffers()[2] or b"", np.uint8)
    return data[bounds[0] : bounds[-1]], bounds - bounds[0]


def are_ascii(texts: pa.Array | pa.ChunkedArray) -> bool:
    """Return whether a column of large strings holds only ASCII."""
    return all(text_bytes(each)[0].max(initial=0) <= _LAST_ASCII for each in _chunks(texts))


def trimmed(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Return a column of large strings without white space at the ends of its texts.

    A long column that has none is not copied.
    """
    if len(texts) >= _ROWS_WORTH_A_LOOK and all(map(_have_visible_ends, _chunks(texts))):
        return texts
    return pc.utf8_trim_whitespace(texts)


def _have_visible_ends(texts: pa.Array) -> bool:
    data, bounds = text_bytes(texts)
    if not len(data):
        return True
    # An empty text shows the ends of its neighbours.
    ends = data.take(bounds[:-1], mode="clip"), data.take(bounds[1:] - 1, mode="clip")
    return all(each.min() >= _FIRST_VISIBLE and each.max() <= _LAST_ASCII for each in ends)


def _chunks(texts: pa.Array | pa.ChunkedArray) -> list[pa.Array]:
    return texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
