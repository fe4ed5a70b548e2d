"""Tables as CSV that is safe to open in a spreadsheet."""

import csv
import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def to_csv(table: pd.DataFrame, *, with_mark: bool = True) -> bytes:
    """Return a table as UTF-8 CSV, with an apostrophe before any text that looks like a formula.

    Every text is quoted, since in some locales a semicolon inside it would begin a new cell.

    Args:
        table: The table.
        with_mark: Whether to begin with a byte-order mark, by which Excel knows UTF-8. A program
            would take it for part of the first header.
    """
    safe = table.rename(columns=_as_text)
    for at, (_, cells) in enumerate(safe.items()):
        if not pd.api.types.is_numeric_dtype(cells):
            safe.isetitem(at, cells.astype(object).map(_as_text).to_numpy())
    text = safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)
    return text.encode("utf-8-sig" if with_mark else "utf-8")


def _as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
