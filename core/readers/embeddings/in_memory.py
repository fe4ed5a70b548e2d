"""Turns vectors that are held in Python into a file, so that they are read and checked as one."""

import io
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from slicewise.core.errors import file_error
from slicewise.core.readers.files.source import Source

NAME = "the embeddings"


def source_of(vectors: Any) -> Source:
    """Return a file that holds some vectors.

    Args:
        vectors: An array or a list of vectors in the ground truth's order, a data frame, or a
            series or a dict of vectors by id. A frame's index holds the ids if no column does,
            unless it only counts the rows.

    Raises:
        InputError: If they are not numbers.
    """
    buffer = io.BytesIO()
    try:
        if isinstance(table := _as_array_or_frame(vectors), pd.DataFrame):
            keeps_index = table.index.name is not None or not table.index.equals(
                pd.RangeIndex(len(table))
            )
            is_named_twice = table.index.name in table.columns
            table.rename(columns=str).to_parquet(
                buffer, index=keeps_index and not is_named_twice, compression=None
            )
        else:
            np.save(buffer, table, allow_pickle=False)
    except (pa.ArrowException, ValueError, TypeError, RuntimeError) as error:
        remedy = "Give an array, a data frame, or a dict of vectors by id."
        raise file_error(NAME, f"They cannot be read as numbers ({error}). {remedy}") from None
    return Source(NAME, buffer.getvalue())


def _as_array_or_frame(vectors: Any) -> np.ndarray | pd.DataFrame:
    if isinstance(vectors, pd.DataFrame):
        return vectors
    if isinstance(vectors, pd.Series):
        return vectors.map(np.asarray).to_frame("embedding")
    if isinstance(vectors, Mapping):
        cells = [np.asarray(each, dtype=np.float32) for each in vectors.values()]
        return pd.DataFrame({"id": list(map(str, vectors)), "embedding": cells})
    with suppress(ValueError):
        if (array := np.asarray(vectors)).dtype != object:
            return array
    # Their lengths differ, and the reader of tables says where.
    return pd.DataFrame({"embedding": [np.asarray(each, dtype=np.float32) for each in vectors]})
