"""Detects the separator of a delimited text file."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from statistics import multimode

from slicewise.core.readers.columns.numbers import GAP, is_fraction, is_number
from slicewise.core.readers.columns.roles import is_role_name
from slicewise.core.readers.files.separators import NONE, SPACE
from slicewise.core.readers.tables.grid import ROWS_SAMPLED, Row
from slicewise.core.readers.tables.header_detection import are_ids, are_trial_pairs

# The comma comes last: where two fit equally well, it is the one that also occurs inside cells.
_USUAL_SEPARATORS = "\t;|,"
_LEAST_EVEN_SHARE = 0.9  # of the rows; the rest may be titles or faulty
_WRITTEN_AMOUNT = re.compile(rf"-?\d{{1,3}}({GAP}\d{{3}})*(,\d+)?")
_BLANKS = re.compile(rb"[ \t]+")
_SPACE_AT_LINE_EDGE = re.compile(rb"(?<![^\r\n]) | (?![^\r\n])")

csv.field_size_limit(2**31 - 1)  # the default refuses a cell of over 128 kB


def first_rows_of(sample: str, separator: str) -> list[Row]:
    """Split the opening text of a file at `separator`, and return up to `ROWS_SAMPLED` rows."""
    lines = io.StringIO(sample, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return list(islice(reader, ROWS_SAMPLED))


def with_single_spaces(data: bytes) -> bytes:
    r"""Reduce the blanks between aligned columns to one space, and strip each line.

    The "# " that NumPy writes before a header is removed too.

    >>> with_single_spaces(b"# a  b \n 1\t2\n")
    b'a b\n1 2\n'
    """
    data = data.removeprefix(b"# ")
    if b"  " in data or b"\t" in data:
        data = _BLANKS.sub(b" ", data)
    edges = (b"\n ", b"\r ", b" \n", b" \r")
    if data[:1] == b" " or data[-1:] == b" " or any(edge in data for edge in edges):
        data = _SPACE_AT_LINE_EDGE.sub(b"", data)
    return data


def guess_separator(sample: str) -> str:
    r"""Return the separator that splits the first rows of a text most evenly.

    A `sep=` line, as Excel writes it, settles the matter. The result is `NONE` if each line is a
    single value.

    >>> [guess_separator(text) for text in ("a;0,5\nb;1,5", "0.2 0.8\n0.6 0.4")]
    [';', ' ']
    >>> guess_separator("traffic light\nstop sign") == NONE
    True
    """
    if declared := re.match(r"sep=([\t;|,])\s", sample):
        return declared[1]
    lines = [line.strip() for line in sample.splitlines()[:ROWS_SAMPLED] if line.strip()]
    if _are_amounts(lines):
        return NONE
    split = {
        mark: [row for row in first_rows_of(sample, mark) if row] for mark in _USUAL_SEPARATORS
    }
    shares = {mark: evenly_split_share(rows) for mark, rows in split.items()}
    best = max(shares, key=shares.__getitem__)
    candidates = [best] if shares[best] else list(_USUAL_SEPARATORS)
    for mark in candidates:
        if any(len(row) > 1 and any(map(is_role_name, row)) for row in split[mark][:30]):
            return mark
    if shares[best] <= 0.5 or (best == "," and all(map(_has_decimal_commas, lines[1:] or [""]))):
        spaced = with_single_spaces("\n".join(lines).encode()).decode()
        if _are_columns(first_rows_of(spaced, SPACE)):
            return SPACE
    if not shares[best] or (shares[best] < _LEAST_EVEN_SHARE and _are_phrases(split[best])):
        return NONE
    return best


def evenly_split_share(rows: Sequence[Row]) -> float:
    """Return the share of rows that have the commonest number of cells, or 0 if that is one."""
    widths = [len(row) for row in rows]
    usual = max(multimode(widths), default=1)
    return widths.count(usual) / len(widths) if usual > 1 else 0.0


def _are_amounts(lines: Sequence[str]) -> bool:
    """Return whether each line is one number, such as 0,87 or 1 716,02, rather than two."""
    if len(lines) < 2 or not all(map(_WRITTEN_AMOUNT.fullmatch, lines[1:])):
        return False
    if is_role_name(lines[0]) and re.fullmatch(r"\w+", lines[0]):
        return True
    if not _WRITTEN_AMOUNT.fullmatch(lines[0]):
        return False
    if all(line.startswith("0,") for line in lines) and max(map(len, lines)) > 3:
        return True
    return any("," in line and re.search(rf"{GAP}|,0\d", line) for line in lines)


def _has_decimal_commas(line: str) -> bool:
    """Return whether a line has several space-separated cells, and commas only in decimals."""
    cells = line.split()
    return len(cells) > 1 and all("," not in cell or is_fraction(cell) for cell in cells)


def _are_phrases(rows: Sequence[Row]) -> bool:
    """Return whether the rows were split at mere punctuation, which some later lines lack."""
    first = next(at for at, row in enumerate(rows) if len(row) > 1)
    has_numbers = any(is_number(cell) for row in rows for cell in row if len(row) > 1)
    return not has_numbers and any(len(row) == 1 for row in rows[first:])


def _are_columns(rows: Sequence[Row]) -> bool:
    """Return whether spaces separate cells, not the words of a label such as "stop sign"."""
    if not evenly_split_share(rows):
        return False
    width = max(multimode(map(len, rows)))
    even_rows = [row for row in rows if len(row) == width]
    columns = list(zip(*(even_rows[1:] or even_rows), strict=True))
    numeric = [cells for cells in columns if all(map(is_number, cells))]
    if len(numeric) == width or any(any(map(is_fraction, cells)) for cells in numeric):
        return len(even_rows) > len(rows) / 2
    if len(even_rows) < _LEAST_EVEN_SHARE * len(rows) or len(even_rows) < 2:
        return False
    if sum(map(is_role_name, even_rows[0])) > 1:
        return True
    full_columns = list(zip(*even_rows, strict=True))
    has_sides = any(map(are_trial_pairs, full_columns, full_columns[1:]))
    is_numbered = all(map(str.isdigit, full_columns[0])) and len(set(full_columns[0])) == len(
        even_rows
    )
    return has_sides or (
        (is_numbered or are_ids(full_columns[0])) and (width == 2 or bool(numeric))
    )
