"""Cells that hold a list of label and confidence pairs."""

import ast
import math
import warnings
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from slicewise.core.arrays import Floats, Ints
from slicewise.core.readers.findings import Findings
from slicewise.core.readers.roles import LABEL_NAMES, PREDICTION_NAMES, SCORE_NAMES, named_like
from slicewise.core.readers.table import Table, cell_text

_LABEL_KEYS = (*LABEL_NAMES, *PREDICTION_NAMES, {"name"})
_REMEDY = (
    'Write pairs of a label and a number, each label once, such as [["cat", 0.9], ["dog", 0.1]] '
    'or [{"label": "cat", "confidence": 0.9}].'
)


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoreLists:
    """One entry per pair."""

    row: Ints
    label: list[str]
    score: Floats


def holds_lists(table: Table, column: str) -> bool:
    probed = (table.cell(column, at).lstrip() for at in range(min(len(table), 50)))
    return any(cell.startswith(("[[", "[(", "[{", "{")) or _is_list(cell) for cell in probed)


def _is_list(cell: str) -> bool:
    return cell.startswith("[") and _pairs(cell, {}) not in (None, [])


def read_score_lists(table: Table, column: str, findings: Findings) -> ScoreLists:
    keys: dict[tuple[str, ...], tuple[str, str]] = {}
    cells = [_pairs(cell, keys) if cell else [] for cell in table.text(column).to_pylist()]
    table.flag(findings, np.array([pairs is None for pairs in cells]), column, _REMEDY)
    lists = [pairs or [] for pairs in cells]
    return ScoreLists(
        row=np.repeat(np.arange(len(lists)), [len(pairs) for pairs in lists]),
        label=[label for pairs in lists for label, _ in pairs],
        score=np.array([score for pairs in lists for _, score in pairs], dtype=np.float64),
    )


def _pairs(
    cell: str, keys: dict[tuple[str, ...], tuple[str, str]]
) -> list[tuple[str, float]] | None:
    try:
        value = _decoded(cell)
        if isinstance(value, dict):
            value = [value] if named_like(value, SCORE_NAMES) else list(value.items())
        pairs = [_pair(at, entry, keys) for at, entry in enumerate(value)]
    except (ValueError, TypeError, SyntaxError, LookupError, RecursionError, ArithmeticError):
        return None
    distinct = len({label for label, _ in pairs}) == len(pairs)
    sound = all(label and math.isfinite(score) for label, score in pairs)
    return pairs if distinct and sound else None


def _decoded(cell: str) -> Any:
    try:
        return msgspec.json.decode(cell)
    except msgspec.DecodeError:
        # pandas writes a list into CSV as Python prints it. This reads literals and runs nothing.
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(cell)


def _pair(at: int, entry: Any, keys: dict[tuple[str, ...], tuple[str, str]]) -> tuple[str, float]:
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
