"""Builds a table from rows of cells, as in a spreadsheet, and finds the header among them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import multimode

import numpy as np
import pyarrow as pa

from slicewise.core.errors import Problem, file_error
from slicewise.core.phrases import counted
from slicewise.core.readers.columns.roles import is_role_name
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.tables.header_detection import is_data
from slicewise.core.readers.tables.headerless import numbered, with_guessed_names
from slicewise.core.readers.tables.table import Table, build_table

Row = Sequence[str]

ROWS_SAMPLED = 200
_MOST_TITLE_ROWS = 30


def header_position(file: str, first_rows: Sequence[Row]) -> int:
    """Return the index of the header among a file's first rows, which may begin with titles.

    It is the first row that has as many filled cells as the data, unless another has at least two
    well-known column names. A full row that comes first and has one such name still wins.

    Raises:
        InputError: If all the rows are blank. The message names `file`.
    """
    filled = [sum(1 for cell in row if cell.strip()) for row in first_rows]
    if not any(filled):
        raise file_error(file, "It is empty. Check that it was written in full.")
    usual_width = max(multimode(count for count in filled if count))
    known_names = [sum(map(is_role_name, set(row))) for row in first_rows[:_MOST_TITLE_ROWS]]
    # An index column has no name, which leaves the header a cell short.
    first_full = next(
        at
        for at, row in enumerate(first_rows)
        if filled[at] and filled[at] + (0 if row[0].strip() else 1) >= usual_width
    )
    named = next((at for at, count in enumerate(known_names) if count >= 2), first_full)
    if first_full < min(named, len(known_names)) and known_names[first_full]:
        return first_full
    return named


def title_notes(header: int, first_rows: Sequence[Row]) -> list[str]:
    """Return a note on the non-blank rows above the index `header`, or none if there are none."""
    titles = sum(any(cell.strip() for cell in row) for row in first_rows[:header])
    return [f"left out {counted(titles, 'row')} above the header."] if titles else []


def table_from_rows(
    file: str,
    header: Row,
    rows: Iterable[Row],
    *,
    first_row: int,
    notes: Sequence[str],
) -> Table:
    """Build a table from a header and the rows under it.

    Blank rows are skipped. A row that does not fit the header is recorded in the table's `faults`.

    Args:
        file: The file's name.
        header: The column names.
        rows: The rows of data.
        first_row: The number that the first of `rows` has in the file.
        notes: Remarks to keep with the table.

    Raises:
        InputError: If no row is usable, or the table exceeds the size limits.
    """
    limits.check_shape(file, columns=len(header))
    findings = Findings(file=file)
    width = max((at + 1 for at, name in enumerate(header) if name.strip()), default=0)
    kept: list[Row] = []
    numbers: list[int] = []
    for number, row in enumerate(rows, start=first_row):
        if not any(cell.strip() for cell in row):
            continue
        if len(row) < width or any(cell.strip() for cell in row[len(header) :]):
            remedy = (
                f"The row has {counted(len(row), 'cell')} and the header has {width}. "
                "Give each column one cell, and put quotes around text that holds the separator."
            )
            findings.add(Problem(file=file, row=number, value=" | ".join(row), remedy=remedy))
            continue
        kept.append(row)
        numbers.append(number)
        limits.check_shape(file, rows=len(kept))
    if not kept:
        findings.stop_if_flagged()
    columns = [
        pa.array([row[at] if at < len(row) else "" for row in kept], pa.large_string())
        for at in range(len(header))
    ]
    rows_in_file = np.array(numbers, dtype=np.int64)
    table = build_table(file, header, columns, rows_in_file, notes=notes)
    return replace(table, faults=findings.faults)


def table_from_grid(
    file: str, rows: Sequence[Row], *, first_row: int, notes: Sequence[str]
) -> Table:
    """Build a table from rows whose first is the header, unless it looks like data.

    The arguments and errors are those of `table_from_rows`, with any header as part of `rows`.
    """
    limits.check_shape(file, columns=len(rows[0]))
    if not is_data(rows[:ROWS_SAMPLED]):
        return table_from_rows(file, rows[0], rows[1:], first_row=first_row + 1, notes=notes)
    table = table_from_rows(file, numbered(len(rows[0])), rows, first_row=first_row, notes=notes)
    return with_guessed_names(with_blank_lines(table))


def with_blank_lines(table: Table) -> Table:
    """Restore the blank lines between the values of a single-column table, as empty cells.

    Such rows are paired with samples by position, so dropping one would shift all that follow. A
    file with a blank line after every value is left as it is.
    """
    steps = np.diff(table.rows)
    is_double_spaced = len(steps) > 1 and (steps == 2).all()
    if len(table.columns) > 1 or table.faults or is_double_spaced or (steps == 1).all():
        return table
    rows = np.arange(table.rows[0], table.rows[-1] + 1)
    places = pa.array(np.searchsorted(table.rows, rows), mask=~np.isin(rows, table.rows))
    columns = {name: table.text(name).take(places).fill_null("") for name in table.columns}
    note = f"read {counted(len(rows) - len(table), 'blank line')} as samples with no value."
    return replace(table, columns=columns, rows=rows, notes=(*table.notes, note))
