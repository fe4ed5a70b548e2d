"""`Table`, a file's columns as they were read, before any has been given a role."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.errors import InputError, Problem, file_error
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.findings import Faults, Findings
from slicewise.core.text_buffers import trimmed

UNNAMED_INDEX = "(unnamed first column)"
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 5, 40


@dataclass(frozen=True, kw_only=True)
class Log:
    """What the log of a tool states about the columns of the table that is made from it.

    Attributes:
        tool: The tool's name.
        roles: The column of each kind of text, such as the "answer".
        scores: The columns of scores, the main one first, each with whether lower is better.
        measures: The columns of latency, tokens and cost.
        warnings: What the user should see beside any result.
        title: The name of the evaluation that was run. Empty if it is unknown, or one of several.
    """

    tool: str
    roles: Mapping[str, str]
    scores: Mapping[str, bool]
    measures: Sequence[str]
    warnings: Sequence[str]
    title: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """Columns of text or floats, with the place in the file that each row came from.

    Text columns have no nulls, and are converted to numbers only on request.

    Attributes:
        file: The file's name.
        columns: The columns by name.
        rows: Each row's number in its file.
        members: Each row's file, if the table is made from several.
        comma_is_decimal: Whether an ambiguous comma in a number is a decimal point.
        notes: Remarks on how the file was read.
        faults: The problems of the rows that could not be included.
        aliases: A mapping from other names of a column to its guessed name.
        first_line: The first value of a single column that was read as having no header.
        log: What its columns hold, if it was made from a tool's log.
    """

    file: str
    columns: dict[str, pa.Array]
    rows: Ints
    members: pa.DictionaryArray | None = None
    comma_is_decimal: bool = False
    notes: tuple[str, ...] = ()
    faults: Faults = field(default_factory=Faults)
    aliases: Mapping[str, str] = field(default_factory=dict)
    first_line: str | None = None
    log: Log | None = None
    _unique: dict[str, bool] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, kept: Bools) -> "Table":
        """Return a table of the rows that the mask `kept` marks."""
        columns = {name: cells.filter(kept) for name, cells in self.columns.items()}
        members = None if self.members is None else self.members.filter(kept)
        return replace(self, columns=columns, rows=self.rows[kept], members=members)

    def take_first(self, count: int) -> "Table":
        """Return a table of the first `count` rows."""
        columns = {name: cells[:count] for name, cells in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[:count])

    def without(self, names: Collection[str]) -> "Table":
        """Return a table without the named columns."""
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in names})

    def locate(self, at: int) -> tuple[str, int]:
        """Return the file and the row number that the row at this index came from."""
        file = self.file if self.members is None else self.members[at].as_py()
        return file, int(self.rows[at])

    def text(self, column: str, rows: slice = slice(None)) -> pa.Array:
        """Return a column, or some `rows` of it, as text without surrounding whitespace."""
        cells = pc.cast(self.columns[column][rows], pa.large_string())
        return trimmed(pc.fill_null(cells, "") if cells.null_count else cells)

    def is_unique(self, column: str) -> bool:
        """Return whether all of a column's values are different."""
        if column not in self._unique:
            text = self.text(column)
            self._unique[column] = _is_rising(text) or len(pc.unique(text)) == len(self)
        return self._unique[column]

    def cell(self, column: str, at: int) -> str:
        """Return the cell of a column at a row index as text, which is empty for a null."""
        value = self.columns[column][at].as_py()
        return "" if value is None else str(value)

    def numbers(self, column: str, findings: Findings, *, if_bad: float = np.nan) -> Floats:
        """Return a column as numbers, with NaN for empty cells.

        Args:
            column: The column's name.
            findings: Where cells that are not finite numbers are flagged.
            if_bad: The value to return for such cells.
        """
        read = parse_numbers(self.columns[column], comma_is_decimal=self.comma_is_decimal)
        bad = read.bad | np.isinf(read.values)
        self.flag(findings, bad, column, "Write a finite number, such as 0.87.")
        if read.percent:
            findings.note("percentages were read as fractions of 1.")
        if read.decimal_comma:
            findings.note("commas in numbers were read as decimal points.")
        return np.where(bad, if_bad, read.values) if bad.any() else read.values

    def flag(self, findings: Findings, bad: Bools, column: str, remedy: str) -> None:
        """Record in `findings` a fault with this remedy for each cell of `column` marked `bad`."""
        findings.flag(
            bad,
            locate=self.locate,
            column=column,
            value=lambda at: self.cell(column, at),
            remedy=remedy,
        )

    def preview(self) -> pd.DataFrame:
        """Return the first few rows of the first columns, as text."""
        shown = list(self.columns)[:_PREVIEW_COLUMNS]
        rows = range(min(len(self), _PREVIEW_ROWS))
        return pd.DataFrame({name: [self.cell(name, at) for at in rows] for name in shown})


def build_table(
    file: str,
    names: Sequence[str],
    columns: Sequence[pa.Array],
    rows: Ints,
    *,
    notes: Sequence[str] = (),
    comma_is_decimal: bool = False,
    keep_blank_rows: bool = False,
) -> Table:
    """Build a table, dropping blank rows, blank unnamed columns and repeats of the header.

    Args:
        file: The file's name.
        names: The column names as written. Unnamed columns get a placeholder.
        columns: The cells of each column.
        rows: Each row's number in the file.
        notes: Remarks to keep with the table.
        comma_is_decimal: Whether an ambiguous comma in a number is a decimal point.
        keep_blank_rows: Whether a blank row is a sample with no value, and so must stay.

    Raises:
        InputError: If there is no data, two different columns share a name, or the table exceeds
            the size limits.
    """
    limits.check_shape(file, rows=len(rows), columns=len(names))
    named: dict[str, pa.Array] = {}
    blank_row = np.ones(len(rows), dtype=bool)
    for written, cells in zip(names, columns, strict=True):
        name = written.strip()
        unnamed = name in ("", "Unnamed: 0", "__index_level_0__")
        if unnamed or blank_row.any():
            blank = _blank(cells)
            blank_row &= blank
            if unnamed and blank.all():
                continue
        if unnamed:
            first = not named or name == "__index_level_0__"
            name = UNNAMED_INDEX if first else f"(unnamed column {len(named) + 1})"
        if name in named and not named[name].equals(cells):
            remedy = "Two different columns have this name. Rename one of them."
            raise InputError([Problem(file=file, column=name, remedy=remedy)])
        named[name] = cells
    table = Table(
        file=file, columns=named, rows=rows, notes=tuple(notes), comma_is_decimal=comma_is_decimal
    )
    if blank_row.all():
        raise file_error(file, "It has no rows of data. Check that it was written in full.")
    if blank_row.any() and not keep_blank_rows:
        table = table.take(~blank_row)
    return _without_repeated_headers(table)


def _blank(cells: pa.Array) -> Bools:
    if pa.types.is_floating(cells.type):
        blank = pc.is_null(cells, nan_is_null=True)
    else:
        blank = pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells))
    return np.asarray(blank.to_numpy(zero_copy_only=False), dtype=bool)


def _without_repeated_headers(table: Table) -> Table:
    """Drop the rows that repeat the header, as happens when files are concatenated."""
    repeated = np.ones(len(table), dtype=bool)
    for name, cells in table.columns.items():
        if pa.types.is_floating(cells.type) or not repeated.any():
            return table
        if name != UNNAMED_INDEX:
            repeated &= pc.equal(cells, name).to_numpy(zero_copy_only=False)
    # Under pandas' own names 0 and 1, a row of 0 and 1 is data.
    is_numbered = all(name.isdigit() or name == UNNAMED_INDEX for name in table.columns)
    if len(table.columns) < 2 or is_numbered or not repeated.any() or repeated.all():
        return table
    note = "rows that repeat the header were left out."
    return replace(table.take(~repeated), notes=(*table.notes, note))


def column_from_cells(cells: Sequence[Any]) -> pa.Array:
    """Make a column from Python values. A list or an object is kept as its JSON text."""
    kinds = set(map(type, cells))
    if kinds == {str}:
        return pa.array(cells, pa.large_string())
    if kinds == {int}:
        return pa.array(list(map(str, cells)), pa.large_string())
    if kinds == {list}:
        return pa.array(map(msgspec.json.encode, cells), pa.large_string(), size=len(cells))
    if float in kinds and kinds <= {float, int, type(None)}:
        with suppress(pa.ArrowInvalid, OverflowError):  # a whole number that no float holds
            return pa.array(cells, pa.float64(), from_pandas=True)
    return pa.array([cell_text(cell) for cell in cells], pa.large_string())


def _is_rising(text: pa.Array) -> bool:
    """Return whether each text is longer than the one before, or as long and later in order.

    Numbered ids usually are, and this shows that they differ in a tenth of the time of hashing.
    """
    growth = np.diff(np.asarray(pc.binary_length(text)))
    if (growth < 0).any():
        return False
    return bool(((growth > 0) | np.asarray(pc.less(text[:-1], text[1:]))).all())


def cell_text(cell: Any) -> str:
    """Convert a Python value to a cell's text: None and NaN are empty, and 2.0 is "2"."""
    if type(cell) in (str, int):  # the usual case, and millions may pass here
        return str(cell)
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, list | dict):
        return msgspec.json.encode(cell).decode()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return str(cell)
