"""Columns of text as Arrow arrays, in batches, and as arrays of their characters."""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools, Ints
from slicewise.core.parallel import on_all_cores
from slicewise.core.text_buffers import text_bytes

_Result = TypeVar("_Result")
_BATCH_BYTES = 4_000_000  # working arrays take many times this, on each core


def as_texts(cells: pd.Series) -> pa.ChunkedArray:
    """Return a column as Arrow's large strings, with an empty text for each missing one."""
    array = pa.array(cells.astype("str"), pa.large_string())
    return pa.chunked_array(array if isinstance(array, pa.ChunkedArray) else [array]).fill_null("")


def sizes_of(texts: pa.ChunkedArray) -> Ints:
    """Return the number of bytes in each text."""
    return np.asarray(pc.binary_length(texts))


def in_batches(work: Callable[[pa.Array], _Result], texts: pa.ChunkedArray) -> list[_Result]:
    """Call `work` on runs of a few megabytes of the texts, on all cores, and at least once."""
    batch = np.cumsum(sizes_of(texts)) // _BATCH_BYTES
    ends = [0, *(np.flatnonzero(np.diff(batch)) + 1).tolist(), len(texts)]
    return on_all_cores(lambda run: work(texts[run[0] : run[1]].combine_chunks()), pairwise(ends))


def matching(texts: pa.Array, pattern: str, among: Bools | None = None) -> Bools:
    """Return a mask of the texts in which RE2 finds a pattern, trying only those `among`."""
    if among is None or among.all():
        return np.array(pc.match_substring_regex(texts, pattern), dtype=bool)
    found = among.copy()
    if among.any():
        found[among] = matching(texts.filter(among), pattern)
    return found


def beyond_ascii(texts: pa.Array) -> Bools:
    """Return a mask of the texts that have a character outside ASCII."""
    return ~np.asarray(pc.string_is_ascii(texts), dtype=bool)


def bytes_of(texts: pa.Array) -> tuple[bytes, Ints]:
    """Return the texts' bytes end to end, and where each text starts and the last one ends."""
    characters, bounds = text_bytes(texts)
    return characters.tobytes(), bounds


def code_points(texts: pa.Array) -> tuple[Ints, Ints]:
    """Return the code points of the texts end to end, and the position of the text of each."""
    points = np.frombuffer(bytes_of(texts)[0].decode().encode("utf-32-le"), np.uint32)
    lengths = np.asarray(pc.utf8_length(texts))
    return points, np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
