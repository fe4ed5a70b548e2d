"""Rows of cells, as in a sheet, to a table: where the header is, and what lies under it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import multimode

import numpy as np
import pyarrow as pa

from slicewise.core.errors import Problem, file_error
from slicewise.core.phrases import counted
from slicewise.core.readers import limits
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.first_row import is_data
from slicewise.core.readers.headerless import numbered, with_guessed_names
from slicewise.core.readers.roles import is_role_name
from slicewise.core.readers.table import Table, build_table

Row = Sequence[str]

ROWS_SAMPLED = 200
_MOST_TITLE_ROWS = 30


def header_position(file: str, first_rows: Sequence[Row]) -> int:
    """Return the first row that is as full as the data, unless a later one is plainly it."""
    filled = [sum(1 for cell in row if cell.strip()) for row in first_rows]
    if not any(filled):
        raise file_error(file, "It is empty. Check that it was written in full.")
    usual = max(multimode(count for count in filled if count))
    known = [sum(map(is_role_name, set(row))) for row in first_rows[:_MOST_TITLE_ROWS]]
    first = next(
        at
        for at, row in enumerate(first_rows)
        # An index column has no name, which leaves the header a cell short.
        if filled[at] and filled[at] + (not row[0].strip()) >= usual
    )
    named = next((at for at, count in enumerate(known) if count >= 2), first)
    return first if first < min(named, len(known)) and known[first] else named


def title_notes(header: int, first_rows: Sequence[Row]) -> list[str]:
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
    """Build a table row by row, reporting each row that does not fit the header."""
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
    """Build a table from rows whose first is the header, unless it is data like the rest."""
    limits.check_shape(file, columns=len(rows[0]))
    if not is_data(rows[:ROWS_SAMPLED]):
        return table_from_rows(file, rows[0], rows[1:], first_row=first_row + 1, notes=notes)
    table = table_from_rows(file, numbered(len(rows[0])), rows, first_row=first_row, notes=notes)
    return with_guessed_names(with_blank_lines(table))


def with_blank_lines(table: Table) -> Table:
    """Put back the blank lines between the values of a single column.

    Such rows are paired by position, so leaving one out would shift all that follow.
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
