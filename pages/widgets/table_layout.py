"""Fits a table to a narrow window, by narrowing its long texts and wrapping them.

Streamlit makes each column as wide as its longest cell, and does not tell the script how wide the
window is. So a table is laid out for a window of 1024 pixels, and its columns grow in a wider one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

import pandas as pd

# All are in pixels. The room is what is left beside the sidebar, inside a box with a border.
_ROOM = 726
_CHARACTER, _PADDING, _LINE = 6.1, 18, 19
_NARROWEST, _NARROWEST_TEXT, _TIME = 50, 130, 116
_NAMED_WIDTHS = {"small": 75, "medium": 200, "large": 400}
_LOWEST_WRAPPING_ROW = 61  # Streamlit wraps text only in rows that are over 4 rem high
_MOST_LINES = 4


@dataclass(frozen=True, slots=True)
class Layout:
    """How a table is fitted.

    Attributes:
        widths: The widths of the columns that were narrowed.
        natural_width: The width of the table if none were.
        row_height: The height of a row, if text must wrap.
    """

    widths: dict[str, int]
    natural_width: int
    row_height: int | None = None


def layout_of(table: pd.DataFrame, columns: Mapping[str, Any]) -> Layout:
    """Return the layout in which a table fits. It changes nothing if none is needed, or possible.

    Args:
        table: The cells that are drawn.
        columns: Streamlit's configuration of the columns. A width that it gives is kept.
    """
    configs = {
        name: config for name in table.columns if (config := columns.get(name, {})) is not None
    }
    wanted = {name: _width(table[name], config) for name, config in configs.items()}
    texts = [n for n, config in configs.items() if _is_text(table[n]) and not config.get("width")]
    room = _ROOM - sum(width for name, width in wanted.items() if name not in texts)
    # The shortest texts keep their widths, for as long as that leaves the others at least as much.
    texts.sort(key=wanted.__getitem__)
    while texts and wanted[texts[0]] <= room / len(texts):
        room -= wanted[texts.pop(0)]
    if not texts or table.empty or (spare := room - _NARROWEST_TEXT * len(texts)) < 0:
        return Layout({}, sum(wanted.values()))
    # A column of sentences gets more of the room than a column of names.
    lacking = {name: wanted[name] - _NARROWEST_TEXT for name in texts}
    widths = {n: _NARROWEST_TEXT + spare * lacking[n] // sum(lacking.values()) for n in texts}
    each = [_lengths(table[name]) * _CHARACTER / (widths[name] - _PADDING) for name in texts]
    needed = pd.concat(each, axis=1).max(axis=1)
    # One long cell among many rows does not make them all high. A double click shows it whole.
    # The first row is the worst, and is always shown whole.
    usual = max([needed.quantile(0.9, interpolation="higher"), *needed.head(1)])
    lines = min(ceil(usual), _MOST_LINES)
    height = max(lines * _LINE + 8, _LOWEST_WRAPPING_ROW) if lines > 1 else None
    return Layout(widths, sum(wanted.values()), height)


def _width(cells: pd.Series, config: Mapping[str, Any]) -> int:
    """Estimate the width that Streamlit gives a column."""
    if given := config.get("width"):
        return int(_NAMED_WIDTHS.get(given, given))
    if pd.api.types.is_datetime64_any_dtype(cells):
        return _TIME
    if pd.api.types.is_float_dtype(cells):
        cells = cells.round(4)
    characters = max([len(str(config.get("label") or cells.name)), *_lengths(cells)])
    return max(ceil(characters * _CHARACTER) + _PADDING, _NARROWEST)


def _is_text(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells) == "string"


def _lengths(cells: pd.Series) -> pd.Series:
    return cells.astype("str").str.len().fillna(0)
