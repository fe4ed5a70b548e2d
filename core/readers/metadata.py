"""Columns of a table as sample metadata: numbers where all are numbers, otherwise text."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Floats, Ints
from slicewise.core.readers.json_table import table_from_records
from slicewise.core.readers.numbers import parse_numbers
from slicewise.core.readers.table import Table

# Postcodes and serial numbers would lose digits as numbers.
_CODE = r"^(0\d+|\+?\d{16,})$"
_ROWS_PROBED = 100
_LARGEST_SIDE = 1e9


def metadata_frame(table: Table, columns: Iterable[str], places: Ints, size: int) -> pd.DataFrame:
    """Return a row for each of `size` samples, given each table row's sample or -1."""
    row = np.full(size, -1)
    row[places[places >= 0]] = np.flatnonzero(places >= 0)
    rows = pa.array(row, mask=row < 0)
    return pd.DataFrame(
        {name: _typed(table, name).take(rows).to_pandas() for name in columns},
        index=pd.RangeIndex(size),
    )


def metadata_of_records(file: str, records: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Return a row for each record, and a column for each key but `id`."""
    table = table_from_records(file, [record | {"id": "-"} for record in records])
    columns = [name for name in table.columns if name != "id"]
    return metadata_frame(table, columns, np.arange(len(records)), len(records))


def sizes_in(table: pd.DataFrame) -> Floats:
    """Return each row's width and height, NaN where they are not known."""
    sides = table.reindex(columns=["width", "height"])
    sizes = np.column_stack([pd.to_numeric(sides[side], errors="coerce") for side in sides])
    sizes = sizes.astype(float)
    return np.where(
        ((sizes >= 1) & (sizes < _LARGEST_SIDE)).all(axis=1, keepdims=True), sizes, np.nan
    )


def _typed(table: Table, name: str) -> pa.Array:
    if pa.types.is_floating(table.columns[name].type):
        return table.columns[name]
    text = pc.replace_substring(table.text(name), "\N{NO-BREAK SPACE}", " ")
    return _as_numbers(text, table.comma_is_decimal) or pc.if_else(pc.equal(text, ""), None, text)


def _as_numbers(text: pa.Array, comma_is_decimal: bool) -> pa.Array | None:
    if parse_numbers(text[:_ROWS_PROBED], comma_is_decimal=True).bad.any():
        return None
    read = parse_numbers(text, comma_is_decimal=comma_is_decimal)
    if read.bad.any() or np.isnan(read.values).all() or np.isinf(read.values).any():
        return None
    if pc.any(pc.match_substring_regex(text, _CODE)).as_py():
        return None
    # Versions 1.1 and 1.10 are two values, and would be one number.
    spellings = pc.unique(text.filter(~np.isnan(read.values)))
    plain = pc.unique(pc.replace_substring_regex(spellings, r"[.,]0+$", ""))
    if len(plain) > len(np.unique(read.values[~np.isnan(read.values)])):
        return None
    return pa.array(read.values)
