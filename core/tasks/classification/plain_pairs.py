"""Parsing the usual lists of label and score pairs in Arrow, with no Python object for a pair."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Floats, Ints
from slicewise.core.text_buffers import text_bytes

# Each cell's number of pairs, or -1 if it is unreadable, and then each pair's label and score.
Parsed = tuple[Ints, pa.DictionaryArray, Floats]

_LABEL = r'("[^"\\\[\]\x00-\x1f]+"|0|[1-9][0-9]{0,17})'
_SCORE = r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?"
_PAIRS = rf"^\[\[{_LABEL},{_SCORE}\](,\[{_LABEL},{_SCORE}\])*\]$"
_COLUMNS = {"label": pa.dictionary(pa.int32(), pa.string()), "score": pa.float64()}


def plain_pairs(cells: pa.Array) -> Parsed | None:
    """Parse cells of pairs, as the JSON reader writes them. Return None if any has another form.

    With a line for each pair they are CSV, which Arrow reads without holding the GIL.

    >>> lengths, labels, scores = plain_pairs(pa.array(['[["a,b",0.9],[7,1e-1]]', '[[7,1]]']))
    >>> lengths.tolist(), labels.to_pylist(), scores.tolist()
    ([2, 1], ['a,b', '7', '7'], [0.9, 0.1, 1.0])
    >>> plain_pairs(pa.array(['[["a",0.9]]', '[["b",null]]']))
    """
    from pyarrow import csv

    if not pc.all(pc.match_substring_regex(cells, _PAIRS)).as_py():
        return None
    cells = cells.cast(pa.large_string())
    characters, starts = text_bytes(pa.concat_arrays(getattr(cells, "chunks", [cells])))
    text = characters.copy()
    # No label holds a bracket, so each bracket can become a line break. Empty lines are skipped.
    opens, closes = (np.flatnonzero(text == ord(bracket)) for bracket in "[]")
    text[opens] = text[closes] = ord("\n")
    text[opens[1:] - 1] = ord("\n")  # the commas between pairs
    pairs = csv.read_csv(
        pa.py_buffer(text),
        csv.ReadOptions(column_names=list(_COLUMNS), use_threads=False, block_size=len(text)),
        convert_options=csv.ConvertOptions(column_types=_COLUMNS),
    )
    lengths = np.diff(np.searchsorted(opens, starts)) - 1
    return lengths, pairs["label"].combine_chunks(), pairs["score"].to_numpy()
