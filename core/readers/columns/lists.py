"""Parses table cells that hold a list, as JSON, Python or NumPy prints one."""

import json
import re
from ast import literal_eval
from contextlib import suppress

import numpy as np

from slicewise.core.arrays import Floats
from slicewise.core.readers.columns.labels import distinct, label_key
from slicewise.core.readers.tables.table import Table, cell_text

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_ITEM = re.compile(rf"(?:np\.\w+\()?({_QUOTED}|-?\d[\d.e+-]*)\)?")
_BRACKETS = ("[]", "()", "{}")


def listed(cell: str) -> list[str] | None:
    """Return the items of the list in a cell as text, or None if the cell is not a list.

    >>> [listed(c) for c in ('["a, b", 7]', "('a',)", "['a' 'b']", "[np.str_('a')]", "set()")]
    [['a, b', '7'], ['a'], ['a', 'b'], ['a'], []]
    >>> listed("[laughs]"), listed("a, b")
    (None, None)
    """
    if cell == "set()":
        return []
    if cell[:1] + cell[-1:] not in _BRACKETS:
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(cell), list):
            return [cell_text(each).strip() for each in items]
    if _ITEM.sub("", cell[1:-1]).strip(", \r\n"):
        return None
    with suppress(ValueError, SyntaxError):
        return [cell_text(literal_eval(each)).strip() for each in _ITEM.findall(cell[1:-1])]
    return None


def numbers_in(cell: str) -> list[float] | None:
    """Return the numbers of the list in a cell, with true as 1 and false as 0.

    The result is None if an item is not a number, and empty if the cell is not a list.
    """
    try:
        return [float(label_key(item)) for item in listed(cell) or ()]
    except ValueError:
        return None


def numbers_by_place(table: Table, column: str) -> Floats | None:
    """Return a column of cells such as `[1, 0, 0.2]` as a matrix, with a row for each cell.

    The result is None unless every cell lists the same count of numbers, and at least two.
    """
    cells, places = distinct(table.text(column))
    rows: list[list[float]] = []
    for cell in cells:
        numbers = numbers_in(cell) or []
        if len(numbers) < 2 or (rows and len(numbers) != len(rows[0])):
            return None
        rows.append(numbers)
    return np.array(rows)[places]
