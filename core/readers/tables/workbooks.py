"""Reads Excel workbooks as tables."""

import io
import re

from slicewise.core.errors import file_error
from slicewise.core.phrases import examples, quoted
from slicewise.core.readers.columns.roles import is_role_name
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.folders import Folder, ZipFolder
from slicewise.core.readers.files.size_checks import pieces_of
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.grid import (
    ROWS_SAMPLED,
    header_position,
    table_from_grid,
    title_notes,
)
from slicewise.core.readers.tables.table import Table, cell_text

_CELL = re.compile(rb"""\br\s*=\s*["']([A-Za-z]+)(\d{1,12})["']""")


def read_workbook(source: Source) -> Table:
    """Read the sheet that holds a workbook's table, preferring one with well-known column names.

    Raises:
        InputError: If the workbook is damaged, empty or too large, or several sheets could be
            meant.
    """
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if source.content.startswith(b"PK"):
            _check_sheet_sizes(ZipFolder(source.name, io.BytesIO(source.content)))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(source.content))
        sheets = {
            name: workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in workbook.sheet_names
        }
    except (CalamineError, NotImplementedError, ValueError) as error:
        raise file_error(
            source.name, f"It is no workbook that can be read ({error}). Save it as xlsx or CSV."
        ) from None

    filled = [name for name, rows in sheets.items() if rows]
    with_roles = [
        name
        for name in filled
        if any(is_role_name(str(cell)) for row in sheets[name][:30] for cell in row)
    ]
    candidates = with_roles or filled
    if len(candidates) > 1:
        raise file_error(
            source.name,
            f"Sheets {examples(candidates)} each hold a table. Save one as a file of its own.",
        )
    cells = sheets[candidates[0]] if candidates else []
    rows = [[cell_text(cell) for cell in row] for row in cells]
    at = header_position(source.name, rows[:ROWS_SAMPLED])
    notes = title_notes(at, rows)
    if len(filled) > 1:
        notes.append(f"read the sheet {quoted(candidates[0])}.")
    return table_from_grid(source.name, rows[at:], first_row=at + 1, notes=notes)


def _check_sheet_sizes(parts: Folder) -> None:
    """Raise an InputError if the cell references in a sheet's XML span too large an area.

    A sheet is loaded as one dense block, however few of its cells are filled.
    """
    for member in parts.having(".xml"):
        rows = columns = 0
        with parts.open(member) as stream:
            overlap = b""
            for piece in pieces_of(stream) if "sheet" in member.lower() else ():
                if cells := _CELL.findall(overlap + piece):
                    letters, numbers = map(set, zip(*cells, strict=True))
                    rows = max(rows, *map(int, numbers))
                    columns = max(columns, *map(_column_number, letters))
                    limits.check_sheet(parts.name, rows=rows, columns=columns)
                overlap = piece[-40:]


def _column_number(letters: bytes) -> int:
    """Convert a spreadsheet column's letters to its number, counting from 1.

    >>> _column_number(b"AB")
    28
    """
    return sum((letter & 31) * 26**at for at, letter in enumerate(reversed(letters[:8])))
