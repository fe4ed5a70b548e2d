"""Reads scores that are written as numbers, as true and false, as yes and no, or as grades."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.readers.columns.numbers import Numbers, parse_numbers

_WORDS = {
    **dict.fromkeys(["true", "yes", "y", "pass", "passed", "correct", "success", "c"], 1.0),
    **dict.fromkeys(["p", "partial"], 0.5),
    **dict.fromkeys(["false", "no", "n", "fail", "failed", "incorrect", "wrong", "i"], 0.0),
    "failure": 0.0,
}
_ANSWERS = {"true", "yes", "y", "false", "no", "n"}
LARGEST = 1e150  # whose square is still a number


def mark_value(value: Any) -> float | None:
    """Return the score that a value of JSON stands for, or None if it stands for none.

    >>> [mark_value(each) for each in ("C", "P", "N", "yes", True, "0.25", "B", [1])]
    [1.0, 0.5, 0.0, 1.0, 1.0, 0.25, None, None]
    """
    if isinstance(value, str) and (word := value.strip().lower()) in _WORDS:
        return _WORDS[word]
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if abs(number) <= LARGEST else math.nan


def is_grade(value: Any) -> bool:
    """Return whether a value says by itself how good an answer is, as `yes` and 1 do not.

    >>> [is_grade(each) for each in ("C", "Fail", "yes", 1)]
    [True, True, False, False]
    """
    return isinstance(value, str) and value.strip().lower() in _WORDS.keys() - _ANSWERS


def parse_marks(cells: pa.Array, *, comma_is_decimal: bool = False) -> Numbers:
    """Parse a column of scores as `parse_numbers` does, and also read words and grades.

    >>> parse_marks(pa.array(["C", "p", " False", "0,25", ""])).values.tolist()
    [1.0, 0.5, 0.0, 0.25, nan]
    """
    if pa.types.is_floating(cells.type):
        return parse_numbers(cells)
    places = _places_among_words(cells)
    numbers = pa.array([f"{value:g}" if value != 0.5 else "" for value in _WORDS.values()])
    written = pc.coalesce(numbers.cast(cells.type).take(places), cells)
    read = parse_numbers(written, comma_is_decimal=comma_is_decimal)
    # Halves are put in afterwards, since a decimal point would clash with decimal commas.
    worded = pa.array(_WORDS.values()).take(places).to_numpy(zero_copy_only=False)
    values = np.where(np.isnan(worded), read.values, worded)
    return Numbers(
        values=values, bad=read.bad, percent=read.percent, decimal_comma=read.decimal_comma
    )


def has_words(cells: pa.Array) -> bool:
    """Return whether any cell is a score in words, such as `true` or `C`."""
    is_text = not pa.types.is_floating(cells.type)
    return is_text and _places_among_words(cells).null_count < len(cells)


def _places_among_words(cells: pa.Array) -> pa.Array:
    words = pa.array(list(_WORDS), cells.type)
    return pc.index_in(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), words)
