"""Reads one table as ground truth and models, from the columns that the user points to."""

from contextlib import suppress

import numpy as np

from slicewise.core.errors import SlicewiseError
from slicewise.core.intake.file_roles import uploads_in
from slicewise.core.readers.boxes import is_table
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.scores import beyond_probability
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.files.upload import Upload
from slicewise.core.readers.tables.formats import read_table
from slicewise.core.readers.tables.table import Table
from slicewise.core.tasks import recognise

_LEAST_COLUMNS = 3


def table_with_no_named_truth(source: Source) -> Table | None:
    """Return a file's table if it has room for ground truth, but no column is named like it."""
    with suppress(SlicewiseError):
        if is_table(source) and not recognise(source)[1].truth:
            table = read_table(source)
            is_by_row = any(each.model for each in uploads_in(source).values())
            if len(table.columns) >= _LEAST_COLUMNS and table.log is None and not is_by_row:
                return table
    return None


def upload_of_column(source: Source, truth: str, column: str) -> tuple[Upload, bool]:
    """Return one column of a table as a model, and whether it has scores beyond 0 to 1.

    Where the truth has two classes, a column of more than two different numbers is a score. Any
    other column is the model's prediction.

    Args:
        source: The table's file.
        truth: The column of the ground truth.
        column: The column of the model's outputs.
    """
    table = read_table(source)
    numbers = parse_numbers(table.columns[column], comma_is_decimal=table.comma_is_decimal)
    values = np.unique(numbers.values[np.isfinite(numbers.values)])
    if len(values) > 2 and _count_classes(table, truth) == 2:
        columns = {"truth": truth, "score": column, "prediction": ""}
        return Upload(source, columns=columns), bool(beyond_probability(values).any())
    return Upload(source, columns={"truth": truth, "prediction": column, "score": ""}), False


def _count_classes(table: Table, column: str) -> int:
    """Count a column's different values. Among numbers, a word such as NA is no value."""
    cells = table.text(column).unique()
    numbers = parse_numbers(cells, comma_is_decimal=table.comma_is_decimal)
    if not numbers.bad.any():
        return len(np.unique(numbers.values[np.isfinite(numbers.values)]))
    return len({cell.casefold() for cell in cells.to_pylist()} - {""})
