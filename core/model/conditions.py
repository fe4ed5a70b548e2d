"""Conditions that select samples or objects, such as `weather = rain`.

They are plain data, stored as JSON, and never evaluated as code.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.spelling import WORDS_FOR_NO_NUMBER, spelling_key

Value = str | int | float | None
NO_VALUE = "(no value)"
_MOST_VALUES_OFFERED = 200
_MOST_NUMBERS_OFFERED = 30
_JOINS_WORDS = re.compile(r"(?<=\w)(_|\.(?!\d))(?=\w)")


class Rows(Protocol):
    """The samples, objects or detections that a condition is tested on.

    A condition on a column that cannot be known for these rows holds for all of them.
    """

    def __len__(self) -> int: ...

    def column(self, name: str) -> pd.Series | None:
        """Return a column's value for each row, or None if it cannot be known for these rows."""

    def listed(self, samples: Sequence[str], objects: Sequence[str] | None) -> Bools:
        """Return a mask of the rows that a `Listed` condition with these ids and keys selects."""


class OneOf(msgspec.Struct, frozen=True, tag="one_of"):
    """The condition that a column holds one of some values.

    Attributes:
        column: The name of the column.
        values: The values to select. None selects an empty cell.
        negate: Whether to select every other row instead.
    """

    column: str
    values: Sequence[Value]
    negate: bool = False

    def holds(self, rows: Rows) -> Bools:
        """Return a mask of the rows that meet this condition."""
        if (cells := rows.column(self.column)) is None:
            return np.ones(len(rows), dtype=bool)
        given = [value for value in self.values if value is not None]
        if pd.api.types.is_numeric_dtype(cells):
            found = cells.isin(pd.to_numeric(pd.Series(given), errors="coerce").dropna())
            if any(spelling_key(str(value)) in WORDS_FOR_NO_NUMBER for value in given):
                found |= cells.isna()  # an import reads such a word as no value
        else:
            found = cells.isin(_as_spelt_in(cells, [value_text(value) for value in given]))
        if None in self.values:
            found |= cells.isna()
        return (~found if self.negate else found).to_numpy(dtype=bool)

    def __str__(self) -> str:
        shown = ", ".join(value_text(value) for value in self.values)
        if len(self.values) == 1:
            return f"{self.column} {'≠' if self.negate else '='} {shown}"
        return f"{self.column} {'not in' if self.negate else 'in'} ({shown})"


def _as_spelt_in(cells: pd.Series, values: list[str]) -> list[str]:
    """Return the values, plus the column's own spelling of any that it does not hold exactly.

    An import merges the spellings of a value, so a condition may name one that is gone.
    """
    present = cells.dropna().unique()
    lacking = {spelling_key(value) for value in set(values).difference(present)}
    if not lacking:
        return values
    return values + [each for each in present if spelling_key(str(each)) in lacking]


class Between(msgspec.Struct, frozen=True, tag="between"):
    """The condition that a column's number is at least `low` and below `high`.

    The upper end is excluded so that neighbouring ranges do not overlap.

    Attributes:
        column: The name of the column.
        low: The lower end, or None for no bound.
        high: The upper end, or None for no bound.
    """

    column: str
    low: float | None = None
    high: float | None = None

    def holds(self, rows: Rows) -> Bools:
        """Return a mask of the rows that meet this condition.

        Raises:
            SlicewiseError: If the column holds text, and none of it is a number.
        """
        if (cells := rows.column(self.column)) is None:
            return np.ones(len(rows), dtype=bool)
        if not pd.api.types.is_numeric_dtype(cells):
            has_values = cells.notna().any()
            cells = numbers_in(cells)
            if has_values and cells.isna().all():
                raise SlicewiseError(
                    f"Column {quoted(self.column)} holds text, so it has no range. "
                    "Choose its values."
                )
        numbers = cells.to_numpy(dtype=float, na_value=np.nan)
        low = -np.inf if self.low is None else self.low
        high = np.inf if self.high is None else self.high
        return (numbers >= low) & (numbers < high)

    def __str__(self) -> str:
        low, high = value_text(self.low), value_text(self.high)
        if self.low is None:
            return f"{self.column} has a value" if self.high is None else f"{self.column} < {high}"
        return f"{self.column} ≥ {low}" if self.high is None else f"{low} ≤ {self.column} < {high}"


def numbers_in(cells: pd.Series) -> pd.Series:
    """Convert a column of text to numbers, with NaN for each cell that is not a number."""
    return pd.to_numeric(cells.astype(object), errors="coerce")


class Listed(msgspec.Struct, frozen=True, tag="listed"):
    """The condition that a sample or an object is on a list.

    Attributes:
        samples: The ids of the samples.
        objects: If given, the keys of the objects in those samples to select.
    """

    samples: Sequence[str]
    objects: Sequence[str] | None = None

    def holds(self, rows: Rows) -> Bools:
        """Return a mask of the rows that meet this condition."""
        return rows.listed(self.samples, self.objects)

    def __str__(self) -> str:
        if self.objects is None:
            return counted(len(self.samples), "listed sample")
        return counted(len(self.objects), "listed object")


class AllOf(msgspec.Struct, frozen=True, tag="all_of"):
    """The condition that all of `parts` hold. With no parts, it selects every sample."""

    parts: "Sequence[Condition]"

    def holds(self, rows: Rows) -> Bools:
        """Return a mask of the rows that meet this condition."""
        found = np.ones(len(rows), dtype=bool)
        for part in self.parts:
            found &= part.holds(rows)
        return found

    def __str__(self) -> str:
        return _joined(self.parts, " and ") or "every sample"


class AnyOf(msgspec.Struct, frozen=True, tag="any_of"):
    """The condition that at least one of `parts` holds. With no parts, it selects no sample."""

    parts: "Sequence[Condition]"

    def holds(self, rows: Rows) -> Bools:
        """Return a mask of the rows that meet this condition."""
        found = np.zeros(len(rows), dtype=bool)
        for part in self.parts:
            found |= part.holds(rows)
        return found

    def __str__(self) -> str:
        return _joined(self.parts, " or ") or "no sample"


Condition = OneOf | Between | Listed | AllOf | AnyOf


def all_of(parts: Sequence[Condition]) -> Condition:
    """Return the condition that all the parts hold. A single part is returned as it is."""
    return parts[0] if len(parts) == 1 else AllOf(list(parts))


def atoms(condition: Condition) -> Iterator[OneOf | Between | Listed]:
    """Yield the simple conditions in a condition, however deeply they are nested."""
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.parts:
            yield from atoms(part)
    else:
        yield condition


def in_words(condition: Condition) -> str:
    """Describe a condition for readers, with spaces between the words of its columns' names.

    Values stay as they are. `str(condition)` gives the exact form that rules and commands use.

    >>> in_words(AllOf([OneOf("time_of_day", ["late_night"]), Between("object.area", high=9)]))
    'time of day = late_night and object area < 9'
    """

    def spaced(part: Condition) -> Condition:
        if isinstance(part, AllOf | AnyOf):
            return type(part)([spaced(each) for each in part.parts])
        if isinstance(part, Listed):
            return part
        return msgspec.structs.replace(part, column=_JOINS_WORDS.sub(" ", part.column))

    return str(spaced(condition))


def _joined(parts: Sequence[Condition], word: str) -> str:
    """Join the parts with a word, with brackets around any compound part."""

    def nested(part: Condition) -> bool:
        return isinstance(part, AllOf | AnyOf) and len(part.parts) > 1 and len(parts) > 1

    return word.join(f"({part})" if nested(part) else str(part) for part in parts)


def key_of(condition: Condition) -> bytes:
    """Return a condition as JSON bytes, which can be the key of a cache."""
    return msgspec.json.encode(condition, enc_hook=plain_value)


def from_key(key: bytes) -> Condition:
    """Return the condition that `key_of` encoded."""
    return from_json(msgspec.json.decode(key))


def to_json(condition: Condition) -> dict[str, Any]:
    """Return a condition as plain JSON, for storage."""
    return msgspec.json.decode(key_of(condition), type=dict[str, Any])


def from_json(stored: dict[str, Any]) -> Condition:
    """Return the condition that `to_json` encoded."""
    condition: Condition = msgspec.convert(stored, Condition)
    return condition


def column_of(metadata: pd.DataFrame, name: str) -> pd.Series:
    """Return a column of the metadata by name.

    Raises:
        SlicewiseError: If there is no such column.
    """
    if name not in metadata.columns:
        raise unknown_column(name, metadata.columns)
    return metadata[name]


def unknown_column(name: str, columns: Iterable[str]) -> SlicewiseError:
    """Return the error for a column that is not among `columns`, which lists those that are."""
    known = examples(columns, most=30)
    remedy = (
        f"The columns are {known}."
        if known
        else "Add a metadata file" + option_hint("--metadata") + "."
    )
    return SlicewiseError(f"The samples have no column {quoted(name)}. " + remedy)


def sliceable_columns(metadata: pd.DataFrame) -> dict[str, int]:
    """Return the columns that suit a slice for each value, each with its number of values."""
    found = {}
    for name in metadata.columns:
        numeric = pd.api.types.is_numeric_dtype(metadata[name])
        values = metadata[name].nunique(dropna=False)
        most = _MOST_NUMBERS_OFFERED if numeric else _MOST_VALUES_OFFERED
        if 1 < values <= most and values < len(metadata):
            found[name] = values
    return found


def plain_value(cell: Any) -> Value:
    """Convert a table's cell to a plain Python value: None if missing, and an int if whole."""
    if pd.isna(cell):
        return None
    value: Value = cell.item() if isinstance(cell, np.generic) else cell
    return int(value) if isinstance(value, float) and value.is_integer() else value


def value_text(value: Value) -> str:
    """Return a value as it is shown in the name of a condition."""
    if type(value) is str:
        return value
    return NO_VALUE if value is None else str(plain_value(value))
