"""Reads CSV and other delimited text into a table."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from slicewise.core.errors import InputError, Problem
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import is_role_name
from slicewise.core.readers.files import limits
from slicewise.core.readers.files.json_text import looks_like_json
from slicewise.core.readers.files.separators import NONE, SPACE
from slicewise.core.readers.files.size_checks import BINARY_OPENINGS, occurrences
from slicewise.core.readers.files.source import Source
from slicewise.core.readers.tables.dialect import (
    evenly_split_share,
    first_rows_of,
    guess_separator,
    with_single_spaces,
)
from slicewise.core.readers.tables.grid import (
    Row,
    header_position,
    table_from_rows,
    title_notes,
    with_blank_lines,
)
from slicewise.core.readers.tables.header_detection import is_data
from slicewise.core.readers.tables.headerless import LABEL, numbered, with_guessed_names
from slicewise.core.readers.tables.table import UNNAMED_INDEX, Table, build_table

_BYTES_SAMPLED = 2**20
_BLOCK_BYTES = 2**22
_SAVETXT_NUMBER = re.compile(r"-?\d\.\d{18}e[+-]\d+")
# A cell that opens with a quote, and does not end with the one that closes it.
_STRAY_QUOTE = re.compile(rb'[\t\n]"(?!(?:[^"\t\n]|"")*+" *[\t\r\n])(?=[^\n]*\n)')
_MEASUREMENT = re.compile(r"-?\d{1,2}(\.\d{4,}|(\.\d+)?e-\d+)")


def read_delimited(source: Source) -> Table:
    """Read delimited text, detecting its separator and whether and where it has a header.

    Raises:
        InputError: If the file is empty, exceeds the size limits or has unbalanced quotes.
    """
    data = source.utf8
    separator = source.separator or guess_separator(_opening_text(data))
    if separator == SPACE:
        data = with_single_spaces(data)
    if has_plain_quotes := separator == "\t" and _has_plain_quotes(data):
        data = re.sub(rb"[^\t\r\n]+", _quoted_if_needed, data)
    first_rows = first_rows_of(_opening_text(data), separator)
    start = header_position(source.name, first_rows)
    header = first_rows[start]
    limits.check_shape(source.name, columns=len(header))
    limits.check_shape(source.name, rows=occurrences("\n", data) - start - 1, columns=len(header))
    has_header = not is_data(first_rows[start:])
    if not has_header:
        # What seemed a title may be a row that lacks a cell, which must not be lost.
        start = next((n for n, row in enumerate(first_rows[:start]) if not _is_comment(row)), start)
        header = numbered(len(header))
    notes = title_notes(start, first_rows)
    if source.encoding == "cp1252" and not source.stated_encoding:
        notes.append("it is not Unicode, and was read as Windows-1252.")
    if separator == SPACE and not source.separator:
        notes.append("its lines were split at their spaces.")
    if has_plain_quotes:
        notes.append("its quotes do not enclose cells, and were read as part of the text.")
    skipped = start + 1 if has_header else start
    table = _read_rows(source.name, data, separator, header, first_rows, skipped)
    comma_is_decimal = separator == ";"
    table = replace(table, notes=(*notes, *table.notes), comma_is_decimal=comma_is_decimal)
    table = _with_plain_numbers(with_blank_lines(table))
    if list(table.columns) == [UNNAMED_INDEX, "0"]:  # a pandas Series that has no name
        columns = dict(zip((UNNAMED_INDEX, LABEL), table.columns.values(), strict=True))
        return replace(table, columns=columns, aliases={"0": LABEL})
    return table if has_header else with_guessed_names(table)


def fits_separator(source: Source) -> bool:
    """Return whether the source's stated separator suits its contents.

    One separator may be stated for several files, and be meant for only some of them.
    """
    with suppress(InputError):
        if source.content.startswith(BINARY_OPENINGS) or looks_like_json(source):
            return False
        sample = _opening_text(source.utf8)
        if source.separator == NONE:
            first = first_rows_of(sample, guess_separator(sample))[:1]
            return not any(len(row) > 1 and any(map(is_role_name, row)) for row in first)
        rows = [row for row in first_rows_of(sample, source.separator or NONE) if row]
        return evenly_split_share(rows) > 0.5
    return False


def _with_plain_numbers(table: Table) -> Table:
    """Convert columns written by np.savetxt to numbers.

    It writes the class 2 as 2.000000000000000000e+00, which as text would match no label.
    """
    columns = dict(table.columns)
    for name, cells in table.columns.items():
        if _SAVETXT_NUMBER.fullmatch(table.cell(name, 0)):
            read = parse_numbers(cells)
            if not read.bad.any():
                columns[name] = pa.array(read.values, from_pandas=True)
    return replace(table, columns=columns)


def _has_plain_quotes(data: bytes) -> bool:
    """Return whether tabs alone part the cells, as in Common Voice, so that quotes are text."""
    if b'"' not in data or not _STRAY_QUOTE.search(data):
        return False
    header = data.partition(b"\n")[0]
    tabs = {line.count(b"\t") for line in io.BytesIO(data) if line.strip()}
    return b'"' not in header and len(tabs) == 1 and tabs != {0}


def _quoted_if_needed(cell: re.Match[bytes]) -> bytes:
    return b'"' + cell[0].replace(b'"', b'""') + b'"' if b'"' in cell[0] else cell[0]


def _is_comment(row: Row) -> bool:
    return not "".join(row).strip() or row[0].startswith(("#", "sep="))


def _opening_text(data: bytes) -> str:
    return data[:_BYTES_SAMPLED].decode(errors="ignore")


def _read_rows(
    file: str, data: bytes, separator: str, header: Row, first_rows: list[Row], skipped: int
) -> Table:
    """Read the rows after the first `skipped`, with Arrow if that is safe, or else with `csv`."""
    # Arrow is several times as fast as the csv module, but keeps a quote that follows a space,
    # and silently reads an unclosed one to the end of the file.
    if f'{separator} "' not in _opening_text(data) and occurrences('"', data) % 2 == 0:
        with suppress(pa.ArrowInvalid):
            columns = _read_with_arrow(
                data, separator, len(header), first_rows[:skipped], first_rows
            )
            line_count = occurrences("\n", data) + (0 if data.endswith(b"\n") else 1)
            if len(columns[0]) + skipped < line_count:
                raise pa.ArrowInvalid("a stray quote may have joined rows")
            return build_table(file, header, columns, np.arange(len(columns[0])) + skipped + 1)
    rows = islice(_strict_rows(file, data, separator), skipped, None)
    return table_from_rows(file, header, rows, first_row=skipped + 1, notes=())


def _read_with_arrow(
    data: bytes, separator: str, width: int, skipped: list[Row], first_rows: list[Row]
) -> list[pa.Array]:
    if any("\n" in cell or "\r" in cell for row in skipped for cell in row):
        raise pa.ArrowInvalid("skip_rows counts lines, and these rows span several")
    texts = {str(at): pa.large_string() for at in range(width)}

    def read(kinds: dict[str, pa.DataType]) -> list[pa.Array]:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                skip_rows=len(skipped), column_names=list(kinds), block_size=_BLOCK_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,  # they count in the row numbers
            ),
            pyarrow.csv.ConvertOptions(column_types=kinds, null_values=[""]),
        )
        return list(table.columns)

    if len(data) > _BLOCK_BYTES:
        # As text, a million scores take three times the memory.
        probed = zip(*(row for row in first_rows[len(skipped) :] if len(row) == width), strict=True)
        scores = {
            str(at): pa.float64() for at, cells in enumerate(probed) if _are_measurements(cells)
        }
        with suppress(pa.ArrowInvalid):
            return read(texts | scores)
    return read(texts)


def _are_measurements(cells: Sequence[str]) -> bool:
    """Return whether most cells can only be measurements, not ids, labels or version numbers."""
    return sum(bool(_MEASUREMENT.fullmatch(cell)) for cell in cells) > len(cells) / 2


def _strict_rows(file: str, data: bytes, separator: str) -> Iterator[Row]:
    """Yield the rows with the csv module, and raise an InputError at an unbalanced quote."""
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    rows_read = 0
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            rows_read += 1
            yield row
    except csv.Error as error:
        remedy = (
            f"Its quotes do not pair up ({error}). Close each quoted cell, "
            'and write a quote inside one as "".'
        )
        raise InputError([Problem(file=file, row=rows_read + 1, remedy=remedy)]) from None
