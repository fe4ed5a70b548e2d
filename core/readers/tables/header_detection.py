"""Heuristics that decide whether a table's first row is a header or data."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from slicewise.core.readers.columns.numbers import MISSING, is_fraction, is_number
from slicewise.core.readers.columns.roles import is_role_name, plain_name

Cells = Sequence[str]

ENOUGH_TO_REPEAT = 10  # in fewer rows, a label that occurs once is nothing odd
TRIAL_WORDS = {"target", "nontarget", "genuine", "impostor", "imposter", "same", "different"}
_FILE_PATH = re.compile(r"/|\.[A-Za-z]\w{1,3}$")
# Headers of the tasks other than classification, whose own are known to `is_role_name`.
_HEADERS = {
    *["reference", "references", "answer", "answers", "response", "hypothesis", "completion"],
    *["text", "summary", "translation", "transcript", "caption", "tags", "classes", "categories"],
    *["targets", "outputs", "value", "values", "result", "rating", "issame", "cosine"],
}
_MARK_HEADERS = {"passed", "pass", "correct", "iscorrect", "success", "grade"}
_HEADER_WORDS = {"label", "labels", "pred", "predicted", "prediction", "truth", "actual"}


def is_data(rows: Sequence[Cells]) -> bool:
    """Return whether the first of some rows resembles those under it, and so is not a header.

    >>> is_data([["1", "0.5"], ["0", "0.2"]]), is_data([["0", "1"], ["0.3", "0.7"]])
    (True, False)
    >>> is_data([["cat"], ["dog"]]), is_data([["label"], ["dog"]]), is_data([["age"], ["7"]])
    (True, False, False)
    """
    first = [cell.strip() for cell in rows[0]]
    if not first:
        return False
    body = [row for row in rows[1:] if len(row) == len(first)]
    if len(first) > 1:  # files joined end to end repeat their header
        body = [row for row in body if row != rows[0]]
    below = [{row[at].strip() for row in body} - {""} for at in range(len(first))]
    columns = list(zip(first, below, strict=True))
    named = [cell for cell, cells in columns if is_role_name(cell) and not _is_value(cell, cells)]
    repeats = sum(row == rows[0] for row in body)  # only a single column has any left
    if named:
        return repeats >= max(2, len(body) / 10)
    if any(map(is_fraction, first)):
        return True
    if any(_heads_numbers(cell, cells) for cell, cells in columns):
        return False
    if len(first) == 1:
        return not _heads_one_column(*columns[0])
    numbered = [(cell, cells) for cell, cells in columns if is_number(cell)]
    # A row such as 0, 1, 2 may be a header of class numbers, or pandas' default column names.
    if len(numbered) > 1 and _are_consecutive([cell for cell, _ in numbered]):
        whole = all(is_number(c) and not is_fraction(c) for _, cells in numbered for c in cells)
        return whole and len(numbered) == 2
    if any(cells for _, cells in numbered) or _is_named_alike(*columns[0]):
        return True
    recurs = [cell in cells for cell, cells in columns]
    if any(recurs) and all(cell in cells or _are_names([cell, *cells]) for cell, cells in columns):
        return True
    # A column called `same` holds that word too.
    is_named = bool((_HEADERS | TRIAL_WORDS).intersection(map(plain_name, first)))
    return 2 * sum(recurs) >= len(recurs) and not is_named


def _is_value(cell: str, below: Collection[str]) -> bool:
    """Return whether a cell such as `target` or `Y` is a value here, not a column's name."""
    if cell.casefold() == "target":
        return "nontarget" in set(map(plain_name, below))
    return len(cell) == 1 and bool(below) and all(len(c) == 1 and c.isalpha() for c in below)


def _heads_numbers(cell: str, below: Collection[str]) -> bool:
    """Return whether a cell is text above a column that is nearly all numbers."""
    if is_number(cell) or (cell and cell.casefold() in MISSING):
        return False
    numbers = sum(map(is_number, below))
    return numbers > 0 and numbers >= sum(c.casefold() not in MISSING for c in below) * 0.9


def _heads_one_column(cell: str, below: Collection[str]) -> bool:
    """Return whether the first cell of a table with a single column is its header."""
    if cell in below:
        return False
    if cell == "0":  # what pandas calls a column that has no name
        return bool(below) and not any(map(is_number, below))
    if plain_name(cell) in _HEADERS | _MARK_HEADERS:
        return True
    words = re.split(r"[\W_]+", cell.casefold())
    marks = _HEADER_WORDS.intersection(words)
    # LABEL_0 above LABEL_1 is a label.
    is_shared = any(mark in other.casefold() for mark in marks for other in below)
    return len(words) <= 3 and bool(marks) and not is_shared


def _is_named_alike(cell: str, below: Collection[str]) -> bool:
    """Return whether a cell is a name such as img_01, above others of the same pattern."""
    if not below or not _are_names([cell, *below]):
        return False
    patterns = {re.sub(r"\d+", "0", each) for each in below}
    return bool(_FILE_PATH.search(cell)) or re.sub(r"\d+", "0", cell) in patterns


def _are_consecutive(cells: Cells) -> bool:
    """Return whether the cells are whole numbers that count up from 0 or 1."""
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 10 for cell in cells):
        return False
    return int(cells[0]) <= 1 and all(b - a == 1 for a, b in pairwise(map(int, cells)))


def are_ids(cells: Cells) -> bool:
    """Return whether a column holds ids: row numbers, or names such as img_01, with no repeats."""
    if len(set(cells)) < len(cells):
        return False
    if all(map(is_number, cells)):
        is_long = len(cells) >= ENOUGH_TO_REPEAT and all(map(str.isdigit, cells))
        return is_long or (len(cells) > 2 and _are_consecutive(cells))
    return _are_names(cells)


def _are_names(cells: Cells) -> bool:
    """Return whether each cell is a path or has a digit in it, without being a number."""
    return all(not is_number(c) and (re.search(r"\d", c) or _FILE_PATH.search(c)) for c in cells)


def are_trial_pairs(one: Cells, other: Cells) -> bool:
    """Return whether two columns name the pair of recordings or images that each row compares."""
    if not (_are_names(one) and _are_names(other)):
        return False
    are_files = all(_FILE_PATH.search(cell) for cell in (*one, *other))
    distinct_pairs = len(set(zip(one, other, strict=True)))
    return are_files or distinct_pairs > max(len(set(one)), len(one) * 0.9)
