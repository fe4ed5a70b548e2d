"""Parses numbers as people and spreadsheets write them, such as 87%, 0,25 or $1,200."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from slicewise.core.arrays import Bools, Floats

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "-", "?")
_CURRENCIES, _WITH_THOUSANDS_COMMAS = "$€£¥₹", ("$", "£", "¥")
_MISSING = pa.array(MISSING)
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_DECIMAL_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+(e[+-]?\d+)?$"
_THOUSANDS_COMMA = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_THOUSANDS_POINT = r"^[+-]?[1-9]\d{0,2}(\.\d{3})+$"
GAP = "[ '\xa0\u2009\u202f\u2019]"  # spaces of any width, and the Swiss apostrophe
_THOUSANDS_GAP = rf"^[+-]?[1-9]\d{{0,2}}({GAP}\d{{3}})+([.,]\d+)?$"
_ONE_NUMBER = re.compile(rf"[+-]?(\d+({GAP}\d{{3}})*([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?%?", re.I)
# Every column is probed on its first rows, where compiling those patterns is most of the time.
_FEW_CELLS, _ANY_NUMBER = 200, re.compile(r"\d|inf")


@dataclass(frozen=True, slots=True, kw_only=True)
class Numbers:
    """A column parsed as numbers.

    Attributes:
        values: The numbers, with NaN where a cell is missing or bad.
        bad: A mask of the cells that are neither a number nor a missing value.
        percent: Whether any was a percentage, which was divided by 100.
        decimal_comma: Whether commas were read as decimal points.
    """

    values: Floats
    bad: Bools
    percent: bool = False
    decimal_comma: bool = False


def parse_numbers(cells: pa.Array, *, comma_is_decimal: bool = False) -> Numbers:
    """Parse a column as numbers.

    Args:
        cells: Text or floats.
        comma_is_decimal: Whether to read "1,234" as 1.234 if no other cell shows what the comma
            means. Otherwise such a cell is marked as bad.

    >>> parse_numbers(pa.array(["0,25", "87%", "NA", "1e-3"])).values.tolist()
    [0.25, 0.87, nan, 0.001]
    """
    try:
        values = _floats(pc.cast(cells, pa.float64(), safe=False))
        return Numbers(values=values, bad=np.zeros(len(cells), dtype=bool))
    except pa.ArrowInvalid:
        return _parse_written(cells, comma_is_decimal)


def is_number(cell: str) -> bool:
    """Return whether a cell is one number, allowing for decimal commas, digit groups and %."""
    return bool(_ONE_NUMBER.fullmatch(cell.strip()))


def is_fraction(cell: str) -> bool:
    """Return whether a cell is a number with a fractional part.

    >>> [is_fraction(cell) for cell in ("0,5", "7e-01", "2.0", "1.2e+01", "v1.5")]
    [True, True, False, False, False]
    """
    return is_number(cell) and float(re.sub(f"{GAP}|%", "", cell).replace(",", ".")) % 1 > 0


def _parse_written(cells: pa.Array, comma_is_decimal: bool) -> Numbers:
    """Parse text that a plain cast refuses: percentages, currencies, commas and missing values."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    missing = _bools(pc.is_in(text, _MISSING))
    if len(cells) <= _FEW_CELLS and not _ANY_NUMBER.search("".join(filter(None, text.to_pylist()))):
        return Numbers(values=np.full(len(cells), np.nan), bad=~missing)
    percent = _bools(pc.ends_with(text, "%"))
    text = pc.utf8_rtrim_whitespace(pc.utf8_rtrim(text, "%"))
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    text, sign = _without_currency(text)
    if (gapped := _matches(text, _THOUSANDS_GAP)).any():
        text = pc.if_else(gapped, pc.replace_substring_regex(text, GAP, ""), text)

    decimal, thousands = _matches(text, _DECIMAL_COMMA), _matches(text, _THOUSANDS_COMMA)
    surely_decimal, surely_thousands = (decimal & ~thousands).any(), (thousands & ~decimal).any()
    if sign in _WITH_THOUSANDS_COMMAS and thousands.any():
        surely_thousands = np.True_
    decimal_comma = bool(decimal.any() and not surely_thousands) and (
        bool(surely_decimal) or comma_is_decimal
    )
    if decimal_comma:
        points = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
        # 1.250 means 1250 only if another cell, such as 1.250,5, uses points to group thousands.
        grouped = _matches(text, _THOUSANDS_POINT) & (decimal & _matches(text, r"\.")).any()
        text = pc.if_else(decimal | grouped, points, text)
    elif surely_thousands and not surely_decimal:
        text = pc.if_else(thousands, pc.replace_substring(text, ",", ""), text)

    good = _matches(text, _NUMBER)
    # Moving the exponent reads 87.3% as the same double as 0.873, which division would not.
    shifted = percent & ~_matches(text, "e|inf")
    text = pc.if_else(shifted, pc.utf8_replace_slice(text, 2**31, 2**31, "e-2"), text)
    values = _floats(pc.cast(pc.if_else(good, text, None), pa.float64()))
    return Numbers(
        values=np.where(percent & ~shifted, values / 100, values),
        bad=~good & ~missing,
        percent=bool((percent & good).any()),
        decimal_comma=decimal_comma,
    )


def _without_currency(text: pa.Array) -> tuple[pa.Array, str | None]:
    """Strip the first currency sign that occurs from all cells, and return them and the sign.

    Other signs stay and make their cells bad, since amounts in two currencies are not comparable.
    """
    has_sign = _matches(text, f"[{_CURRENCIES}]")
    if not has_sign.any():
        return text, None
    sign = next(each for each in text[int(has_sign.argmax())].as_py() if each in _CURRENCIES)
    amount = rf"^(-?)[{sign}]\s*(.+)$|^(.+?)\s*[{sign}]$"
    return pc.replace_substring_regex(text, amount, r"\1\2\3"), sign


def _floats(cells: pa.Array) -> Floats:
    return np.asarray(cells.to_numpy(zero_copy_only=False), dtype=np.float64)


def _bools(cells: pa.Array) -> Bools:
    return np.asarray(cells.to_numpy(zero_copy_only=False), dtype=bool)


def _matches(text: pa.Array, pattern: str) -> Bools:
    return _bools(pc.match_substring_regex(text, pattern))
