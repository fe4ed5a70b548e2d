"""Reading cells that hold a list of label and confidence pairs."""

import ast
import re
import warnings
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from slicewise.core.arrays import Floats, Ints
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    SCORE_NAMES,
    named_like,
)
from slicewise.core.readers.files.findings import Findings
from slicewise.core.readers.tables.table import Table, cell_text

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
class ScoreLists:
    """The label and score pairs in a column, as parallel arrays with an entry for each pair."""

    row: Ints
    label: Ints  # a place among the names
    names: list[str]
    score: Floats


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
    text, keys = table.text(column), _Keys()
    lengths, labels, scores = [], [], []
    for first in range(0, len(text), _CELLS_AT_ONCE):
        cells = text[first : first + _CELLS_AT_ONCE].to_pylist()
        length, label, listed = _all_at_once(cells, keys) or _one_by_one(cells, keys)
        lengths.append(np.array(length, dtype=np.int64))
        labels.append(pa.array(label, pa.string()).dictionary_encode())
        scores.append(np.array(listed, dtype=np.float64))
    counts, score = np.concatenate(lengths), np.concatenate(scores)
    row = np.repeat(np.arange(len(counts), dtype=np.int32), np.maximum(counts, 0))
    coded = pa.chunked_array(labels).combine_chunks()
    names, code = [name.strip() for name in coded.dictionary.to_pylist()], np.array(coded.indices)
    row_and_label = row * np.int64(len(names))
    row_and_label += code
    row_and_label.sort(kind="stable")
    bad = counts < 0
    repeated = row_and_label[1:][row_and_label[1:] == row_and_label[:-1]]
    bad[repeated // max(len(names), 1)] = True
    is_unnamed = (np.array(names, dtype=object) == "")[code]
    bad[row[~np.isfinite(score) | is_unnamed]] = True
    table.flag(findings, bad, column, _REMEDY)
    kept = ~bad[row] if bad.any() else slice(None)
    return ScoreLists(row=row[kept], names=names, label=code[kept], score=score[kept])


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
