"""Tells a missing JSON key from an explicit null, since only a null clears stored metadata."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np
import pyarrow.compute as pc

from slicewise.core.arrays import Bools
from slicewise.core.readers.files.json_text import read_json
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.formats import is_json_table
from slicewise.core.readers.tables.json_table import read_json_table
from slicewise.core.readers.tables.table import Table

_STATED_EMPTY = "(empty)"


def absent_keys(source: Source, table: Table, columns: Iterable[str]) -> dict[str, Bools]:
    """Return, for each column, the rows whose JSON record lacks that key.

    In a table, a key that is left out looks like a null, but only the null says "no value". Other
    formats have a cell in every column, so the result is empty for them.

    Args:
        source: The file.
        table: What was read from it. Rows may have been left out since.
        columns: The columns of interest.
    """
    if not is_json_table(source):
        return {}
    marked = msgspec.json.encode(_with_empty_values_marked(read_json(source)))
    whole = read_json_table(Source(source.name, marked))
    places = np.searchsorted(whole.rows, table.rows)
    return {
        name: np.asarray(pc.equal(whole.text(name), ""))[places]
        for name in columns
        if name in whole.columns
    }


def _with_empty_values_marked(value: Any) -> Any:
    """Replace each null, NaN and blank string with a marker, so only absent keys read as empty."""
    if isinstance(value, dict):
        return {key: _with_empty_values_marked(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_empty_values_marked(each) for each in value]
    is_blank = isinstance(value, str) and not value.strip()
    return _STATED_EMPTY if value is None or is_blank or value != value else value
