"""Reading cells that hold a list of label and confidence pairs."""

import ast
import re
import warnings
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from slicewise.core.arrays import Bools, Floats, Ints
from slicewise.core.parallel import on_all_cores
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    SCORE_NAMES,
    named_like,
)
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.tables.table import Table, cell_text
from slicewise.core.tasks.classification.plain_pairs import Parsed, plain_pairs

_LABEL_KEYS = (*LABEL_NAMES, *PREDICTION_NAMES, {"name"})
_NUMPY_ARRAY = re.compile(r"\[[\d\s.e+-]+\]")
_CELLS_AT_ONCE = 2000
_Keys = dict[tuple[str, ...], tuple[str, str]]  # a record's keys, to those of its label and score
_Batch = tuple[list[int], list[str], list[float]]  # lengths (-1 if unreadable), labels and scores
_REMEDY = (
    'Write pairs of a label and a number, each label once, such as [["cat", 0.9], ["dog", 0.1]] '
    'or [{"label": "cat", "confidence": 0.9}].'
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Pairs:
    """The label and score pairs of some consecutive rows.

    Attributes:
        rows: The rows' places in the table.
        lengths: The number of pairs in each row.
        label: Each pair's label, as a place among the column's names.
        score: Each pair's score.
    """

    rows: slice
    lengths: Ints
    label: Ints
    score: Floats

    @property
    def row(self) -> Ints:
        """Each pair's row, counted from the first of these."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def sum_by_row(self, values: Floats | Bools) -> Floats:
        """Return each row's sum of a value for each pair."""
        return np.bincount(self.row, values, len(self.lengths)).astype(np.float64)


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoreLists:
    """The pairs in a column. They stay in batches, since work on all at once takes much memory."""

    names: list[str]
    batches: list[Pairs]


_Checked = tuple[Pairs, list[str], Bools]  # a batch, the names of its labels, and its invalid rows


def holds_lists(table: Table, column: str) -> bool:
    """Return whether any of a column's first 50 cells looks like a list or mapping of scores."""
    probed = (table.cell(column, at).lstrip() for at in range(min(len(table), 50)))
    return any(cell.startswith(("[[", "[(", "[{", "{")) or _is_list(cell) for cell in probed)


def _is_list(cell: str) -> bool:
    return cell.startswith("[") and _pairs(cell, {}) not in (None, [])


def read_score_lists(table: Table, column: str, findings: Findings) -> ScoreLists:
    """Read every pair in a column, and flag and leave out the rows that are invalid.

    A row is invalid if it cannot be parsed, repeats a label, or has an empty label or a score that
    is not finite.
    """
    keys, numbers = _Keys(), dict[str, int]()
    batches, bad = [], np.zeros(len(table), dtype=bool)
    slices = [slice(at, at + _CELLS_AT_ONCE) for at in range(0, len(table), _CELLS_AT_ONCE)]

    def read_plain(rows: slice) -> _Checked | None:
        parsed = plain_pairs(table.text(column, rows))
        return parsed and _checked(rows, parsed)

    for rows, plain in zip(slices, on_all_cores(read_plain, slices), strict=True):
        read = plain or _checked(rows, _any_pairs(table.text(column, rows), keys))
        pairs, names, bad[rows] = read
        known = [numbers.setdefault(name, len(numbers)) for name in names]
        label = np.array(known, dtype=np.min_scalar_type(len(numbers))).take(pairs.label)
        batches.append(replace(pairs, label=label))
    table.flag(findings, bad, column, _REMEDY)
    return ScoreLists(names=[name.strip() for name in numbers], batches=batches)


def _checked(rows: slice, parsed: Parsed) -> _Checked:
    """Leave the invalid rows out of a batch."""
    lengths, labels, score = parsed
    names = labels.dictionary.to_pylist()
    label = labels.indices.to_numpy().astype(np.min_scalar_type(len(names)))
    row = np.repeat(np.arange(len(lengths)), np.maximum(lengths, 0))
    invalid = _invalid_rows(row, names, label, score, len(lengths)) | (lengths < 0)
    if invalid.any():
        kept = ~invalid[row]
        lengths, label, score = np.where(invalid, 0, lengths), label[kept], score[kept]
    return Pairs(rows=rows, lengths=lengths, label=label, score=score), names, invalid


def _invalid_rows(row: Ints, names: list[str], label: Ints, score: Floats, size: int) -> Bools:
    """Return a mask of the rows with a repeated or empty label, or a score that is not finite."""
    row_and_label = np.sort(row * len(names) + label)
    repeated = row_and_label[1:][row_and_label[1:] == row_and_label[:-1]]
    is_unnamed = np.array([not name.strip() for name in names], dtype=bool).take(label)
    invalid = np.zeros(size, dtype=bool)
    invalid[repeated // max(len(names), 1)] = True
    invalid[row[~np.isfinite(score) | is_unnamed]] = True
    return invalid


def _any_pairs(text: pa.Array, keys: _Keys) -> Parsed:
    """Parse cells in any of the forms that are read."""
    cells = text.to_pylist()
    lengths, labels, scores = _all_at_once(cells, keys) or _one_by_one(cells, keys)
    coded = pa.array(labels, pa.string()).dictionary_encode()
    return np.array(lengths, dtype=np.int64), coded, np.array(scores, dtype=np.float64)


def _all_at_once(cells: list[str], keys: _Keys) -> _Batch | None:
    """Parse cells quickly, if all are JSON lists of the first one's kind, or else return None."""
    try:
        entry = msgspec.json.decode(cells[0])[0]
        kind: Any = float if isinstance(entry, int | float) else tuple[str | int, float]
        if isinstance(entry, dict):
            _pair(0, entry, keys)
            rename = dict(zip(("label", "score"), keys[tuple(entry)], strict=True))
            kind = msgspec.defstruct(
                "Pair", [("label", str | int), ("score", float)], rename=rename, gc=False
            )
        lists = msgspec.json.decode(f"[{','.join(cells)}]", type=list[list[kind]])
    except (ValueError, TypeError, LookupError, RecursionError, ArithmeticError):
        return None
    if len(lists) != len(cells):
        return None
    lengths, entries = list(map(len, lists)), list(chain.from_iterable(lists))
    if kind is float:
        numbers = list(map(str, range(max(lengths))))
        return lengths, list(chain.from_iterable(numbers[:length] for length in lengths)), entries
    label, score = map(attrgetter, rename) if isinstance(entry, dict) else map(itemgetter, (0, 1))
    return lengths, list(map(str, map(label, entries))), list(map(score, entries))


def _one_by_one(cells: list[str], keys: _Keys) -> _Batch:
    lists = [_pairs(cell, keys) if cell else [] for cell in cells]
    pairs = [pair for each in lists for pair in each or []]
    lengths = [-1 if each is None else len(each) for each in lists]
    return lengths, [label for label, _ in pairs], [score for _, score in pairs]


def _pairs(cell: str, keys: _Keys) -> list[tuple[str, float]] | None:
    """Return the pairs in one cell, or None if it cannot be parsed."""
    try:
        value = _decoded(cell)
        if isinstance(value, dict):
            value = [value] if named_like(value, SCORE_NAMES) else list(value.items())
        pairs = [_pair(at, entry, keys) for at, entry in enumerate(value)]
    except (ValueError, TypeError, SyntaxError, LookupError, RecursionError, ArithmeticError):
        return None
    return pairs


def _decoded(cell: str) -> Any:
    try:
        return msgspec.json.decode(cell)
    except msgspec.DecodeError:
        if _NUMPY_ARRAY.fullmatch(cell):
            return list(map(float, cell[1:-1].split()))
        # pandas writes a list into CSV as Python prints it. This reads literals and runs nothing.
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(cell)


def _pair(at: int, entry: Any, keys: _Keys) -> tuple[str, float]:
    if isinstance(entry, int | float):
        return str(at), float(entry)  # a bare list has one score for each class number
    if isinstance(entry, dict):
        names = tuple(entry)
        if names not in keys:
            keys[names] = named_like(names, _LABEL_KEYS)[0], named_like(names, SCORE_NAMES)[0]
        entry = [entry[key] for key in keys[names]]
    if isinstance(entry, str):
        raise TypeError(entry)
    label, score = entry
    return cell_text(label).strip(), float(score)
