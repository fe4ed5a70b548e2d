"""Converts a table's columns to sample metadata: numbers if all cells are, otherwise text."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools, Floats, Ints, dictionary_encoded
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import quoted
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import ID_NAMES, named_like
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.tables.json_table import table_from_records
from slicewise.core.readers.tables.table import Table
from slicewise.core.spelling import WORDS_FOR_NO_NUMBER, spelling_key
from slicewise.core.text_buffers import are_ascii

# Postcodes and serial numbers would lose digits as numbers.
_CODE = r"^(0\d+|\+?\d{16,})$"
_ROWS_PROBED = 100
_MOST_VALUES = 10_000
_LARGEST_SIDE = 1e9


def metadata_frame(
    table: Table, columns: Iterable[str], places: Ints, size: int, *, as_text: Collection[str] = ()
) -> pd.DataFrame:
    """Return some of a table's columns with a row for each sample.

    Args:
        table: The file's rows.
        columns: The columns to take.
        places: Each row's sample, or -1.
        size: The number of samples.
        as_text: Columns that stay as they are written, even if they hold only numbers.
    """
    row = np.full(size, -1)
    row[places[places >= 0]] = np.flatnonzero(places >= 0)
    rows = pa.array(row, mask=row < 0)
    is_in_order, names = np.array_equal(row, np.arange(len(table))), list(columns)

    def column(name: str) -> pa.Array:
        cells = _typed(table, name, name in as_text)
        return cells if is_in_order else cells.take(rows)

    typed = on_all_cores(column, names, rows=len(table))
    return pd.DataFrame(
        {name: cells.to_pandas() for name, cells in zip(names, typed, strict=True)},
        index=pd.RangeIndex(size),
    )


def metadata_of_records(file: str, records: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Return a row for each record, and a column for each key but `id`."""
    table = table_from_records(file, [record | {"id": "-"} for record in records])
    columns = [name for name in table.columns if name != "id"]
    return metadata_frame(table, columns, np.arange(len(records)), len(records))


def with_one_spelling(metadata: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Replace variants of a value, such as `Night` and `night`, with the commonest spelling.

    Ids, file names and free text, which are recognised by how seldom they repeat, stay as written.
    Each column that changes is noted in `findings`.
    """
    respelt = {}
    texts = {name: metadata[name] for name in metadata.select_dtypes(exclude="number").columns}
    counted = on_all_cores(lambda cells: cells.value_counts(), texts.values(), rows=len(metadata))
    for name, counts in zip(texts, counted, strict=True):
        if len(counts) > _MOST_VALUES or named_like([name], ID_NAMES):
            continue
        usual: dict[str, str] = {}
        spelling = {
            each: usual.setdefault(spelling_key(each), each) for each in map(str, counts.index)
        }
        others = [each for each, meant in spelling.items() if each != meant]
        if others and len(usual) <= max(counts.sum() / 2, 2):
            respelt[name] = metadata[name].map(spelling).astype("str")
            more = ", and others alike" if len(others) > 1 else ""
            findings.note_about_dataset(
                f"in column {quoted(name)}, read {quoted(others[0])} as "
                f"{quoted(spelling[others[0]])}{more}."
            )
    return metadata.assign(**respelt)


def sizes_in(table: pd.DataFrame) -> Floats:
    """Return each row's width and height, or NaN for both unless both are known and plausible."""
    sides = table.reindex(columns=["width", "height"])
    sizes = np.column_stack([pd.to_numeric(sides[side], errors="coerce") for side in sides])
    sizes = sizes.astype(float)
    is_plausible = ((sizes >= 1) & (sizes < _LARGEST_SIDE)).all(axis=1, keepdims=True)
    return np.where(is_plausible, sizes, np.nan)


def as_numbers_if_all_are(cells: pd.Series) -> pd.Series:
    """Convert a column of text to numbers, if a file with these cells would be read as numbers."""
    numbers = _as_numbers(pa.array(cells.fillna(""), pa.large_string()), comma_is_decimal=False)
    return cells if numbers is None else pd.Series(numbers.to_numpy(), index=cells.index)


def words_for_no_number(text: pa.Array) -> Bools:
    """Return a mask of the cells such as `unknown`, which count as empty in a numeric column."""
    return np.asarray(pc.is_in(pc.utf8_lower(text), pa.array(WORDS_FOR_NO_NUMBER)))


def _typed(table: Table, name: str, as_text: bool) -> pa.Array:
    """Return a column as numbers if it can be, or else as text with nulls for empty cells."""
    if pa.types.is_floating(table.columns[name].type):
        return table.columns[name]
    text = table.text(name)
    if not are_ascii(text):
        text = pc.replace_substring(text, "\N{NO-BREAK SPACE}", " ")
    numbers = None if as_text else _as_numbers(text, table.comma_is_decimal)
    if numbers:
        return numbers
    is_empty = pc.equal(text, "")
    return pc.if_else(is_empty, None, text) if pc.any(is_empty).as_py() else text


def _as_numbers(text: pa.Array, comma_is_decimal: bool) -> pa.Array | None:
    """Return text as numbers, or None if a cell is not a number or converting would lose detail."""
    first = text[:_ROWS_PROBED]
    if (parse_numbers(first, comma_is_decimal=True).bad & ~words_for_no_number(first)).any():
        return None
    # Each spelling is looked at once, and most columns have few.
    encoded = dictionary_encoded(text)
    spellings = encoded.dictionary
    read = parse_numbers(spellings, comma_is_decimal=comma_is_decimal)
    if read.bad.any() and (read.bad & ~words_for_no_number(spellings)).any():
        return None
    is_number = ~np.isnan(read.values)
    if not is_number.any() or np.isinf(read.values).any():
        return None
    if pc.any(pc.match_substring_regex(spellings, _CODE)).as_py():
        return None
    # Versions 1.1 and 1.10 are two values, and would be one number.
    plain = pc.unique(pc.replace_substring_regex(spellings.filter(is_number), r"[.,]0+$", ""))
    if len(plain) > len(np.unique(read.values[is_number])):
        return None
    return pa.array(read.values).take(encoded.indices)
