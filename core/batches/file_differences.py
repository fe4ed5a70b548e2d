"""Comparing two versions of an output file: an image, text, JSON or a table."""

import difflib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from slicewise.core.arrays import Floats
from slicewise.core.errors import SlicewiseError

# difflib takes time in the square of the lines that are left once the common ends are cut.
_MOST_LINES_DIFFED, _CONTEXT = 3000, 3
_MOST_CHANGES = 10_000
_ABSENT = "(absent)"


@dataclass(frozen=True, kw_only=True, eq=False)
class PixelDifference:
    """How much two images differ at each pixel."""

    gaps: Floats  # for each pixel, the largest over its channels

    @classmethod
    def of(cls, old: np.ndarray, new: np.ndarray) -> "PixelDifference":
        """Compare two images, each an array of height by width by channels.

        An infinite or undefined difference is shown as the largest finite one, or 1 if there is
        none.

        Raises:
            SlicewiseError: Their heights or widths differ.
        """
        if old.shape[:2] != new.shape[:2]:
            sizes = (f"{each.shape[1]} by {each.shape[0]}" for each in (old, new))
            raise SlicewiseError(
                f"The images are {' and '.join(sizes)} pixels, so they have no difference map."
            )
        if old.shape != new.shape:
            old, new = _as_rgba(old), _as_rgba(new)
        gaps = np.zeros(old.shape[:2], dtype=np.float32)
        for a, b in zip(np.moveaxis(old, 2, 0), np.moveaxis(new, 2, 0), strict=True):
            with np.errstate(invalid="ignore", over="ignore"):
                gap = np.abs(a.astype(np.float32) - b)
            gap[(a == b) | (np.isnan(a) & np.isnan(b))] = 0
            gaps = np.maximum(gaps, np.nan_to_num(gap, nan=np.inf, posinf=np.inf))
        largest = gaps[np.isfinite(gaps)].max(initial=0) or 1
        return cls(gaps=np.minimum(gaps, largest).astype(np.float64))

    @property
    def largest(self) -> float:
        """The largest difference at any pixel."""
        return float(self.gaps.max())

    @property
    def changed(self) -> int:
        """The number of pixels that differ."""
        return int(np.count_nonzero(self.gaps))

    @property
    def centre(self) -> tuple[float, float]:
        """Where the largest difference is, as fractions of the width and the height."""
        row, column = np.unravel_index(self.gaps.argmax(), self.gaps.shape)
        return (column + 0.5) / self.gaps.shape[1], (row + 0.5) / self.gaps.shape[0]


def _as_rgba(values: np.ndarray) -> np.ndarray:
    colours = np.broadcast_to(values[..., :3], (*values.shape[:2], 3))
    return values if values.shape[2] == 4 else np.dstack([colours, np.full(values.shape[:2], 255)])


def text_difference(old: str, new: str) -> str:
    r"""Return a unified diff of two texts. Long ones are compared only near their first change.

    >>> print(text_difference("a\nb\n", "a\nc\n"))
    @@ -1,2 +1,2 @@
     a
    -b
    +c
    """
    before, after = old.splitlines(), new.splitlines()
    differing = (at for at, (a, b) in enumerate(zip(before, after, strict=False)) if a != b)
    first = max(next(differing, min(len(before), len(after))) - _CONTEXT, 0)
    is_long = max(len(before), len(after)) > _MOST_LINES_DIFFED
    part = slice(first, first + _MOST_LINES_DIFFED) if is_long else slice(None)
    lines = list(difflib.unified_diff(before[part], after[part], n=_CONTEXT, lineterm=""))[2:]
    note = f"# Only the {_MOST_LINES_DIFFED:,} lines from line {first + 1:,} are compared."
    if is_long and lines:
        lines.insert(0, note)
    return "\n".join(lines)


def json_difference(old: Any, new: Any) -> pd.DataFrame:
    """Return a row for each value that differs between two JSON documents, up to 10,000.

    >>> json_difference({"a": [1, 2], "b": 0}, {"b": 0, "a": [1]}).to_numpy().tolist()
    [['a[1]', '2', '(absent)']]
    """
    rows = list(islice(_json_changes("", old, new), _MOST_CHANGES))
    return pd.DataFrame(rows, columns=["where", "reference", "batch"])


def _json_changes(path: str, old: Any, new: Any) -> Iterator[tuple[str, str, str]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            own = f"{path}.{key}" if path else key
            yield from _json_changes(own, old.get(key, ...), new.get(key, ...))
    elif isinstance(old, list) and isinstance(new, list):
        for at in range(max(len(old), len(new))):
            a, b = (each[at] if at < len(each) else ... for each in (old, new))
            yield from _json_changes(f"{path}[{at}]", a, b)
    else:
        a, b = (_ABSENT if v is ... else json.dumps(v, ensure_ascii=False) for v in (old, new))
        if a != b:
            where, a, b = (v[:200].encode(errors="replace").decode() for v in (path, a, b))
            yield where or "(all)", a, b


def table_difference(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each cell that differs between two tables, up to 10,000.

    Rows are paired by their position, and columns by name.
    """
    columns = list(dict.fromkeys([*old.columns, *new.columns]))
    before, after = (
        each.reindex(range(max(len(old), len(new))), columns=columns).astype(object).fillna(_ABSENT)
        for each in (old, new)
    )
    rows, places = (each[:_MOST_CHANGES] for each in np.nonzero((before != after).to_numpy()))
    return pd.DataFrame(
        {
            "row": rows + 1,
            "column": np.array(columns, dtype=object)[places],
            "reference": before.to_numpy()[rows, places],
            "batch": after.to_numpy()[rows, places],
        }
    )
