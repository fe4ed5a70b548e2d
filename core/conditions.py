"""Conditions on samples and objects. They are data, stored as JSON, and never evaluated as code."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools
from slicewise.core.errors import SlicewiseError
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.spelling import WORDS_FOR_NO_NUMBER, spelling_key

Value = str | int | float | None
NO_VALUE = "(no value)"
_MOST_VALUES_OFFERED = 200
_MOST_NUMBERS_OFFERED = 30
_JOINS_WORDS = re.compile(r"(?<=\w)(_|\.(?!\d))(?=\w)")


class Rows(Protocol):
    """Samples, objects or detections. What cannot be known of them is taken to hold."""

    def __len__(self) -> int: ...

    def column(self, name: str) -> pd.Series | None: ...

    def listed(self, samples: Sequence[str], objects: Sequence[str] | None) -> Bools: ...


class OneOf(msgspec.Struct, frozen=True, tag="one_of"):
    """The column holds one of `values`. None stands for an empty cell."""

    column: str
    values: Sequence[Value]
    negate: bool = False

    def holds(self, rows: Rows) -> Bools:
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
    """Let a value that the column lacks stand for its other spellings, which an import merges."""
    present = cells.dropna().unique()
    lacking = {spelling_key(value) for value in set(values).difference(present)}
    return values + [each for each in present if lacking and spelling_key(str(each)) in lacking]


class Between(msgspec.Struct, frozen=True, tag="between"):
    """The column's number is at least `low` and below `high`, so that ranges tile."""

    column: str
    low: float | None = None
    high: float | None = None

    def holds(self, rows: Rows) -> Bools:
        if (cells := rows.column(self.column)) is None:
            return np.ones(len(rows), dtype=bool)
        if not pd.api.types.is_numeric_dtype(cells):
            has_values, cells = cells.notna().any(), numbers_in(cells)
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
    """Return a column of text as numbers, with no value for each cell that is none."""
    return pd.to_numeric(cells.astype(object), errors="coerce")


class Listed(msgspec.Struct, frozen=True, tag="listed"):
    """The samples with these ids; or, of what is in them, the objects with these keys."""

    samples: Sequence[str]
    objects: Sequence[str] | None = None

    def holds(self, rows: Rows) -> Bools:
        return rows.listed(self.samples, self.objects)

    def __str__(self) -> str:
        if self.objects is None:
            return counted(len(self.samples), "listed sample")
        return counted(len(self.objects), "listed object")


class AllOf(msgspec.Struct, frozen=True, tag="all_of"):
    """Every part holds. With no parts, that is every sample."""

    parts: "Sequence[Condition]"

    def holds(self, rows: Rows) -> Bools:
        found = np.ones(len(rows), dtype=bool)
        for part in self.parts:
            found &= part.holds(rows)
        return found

    def __str__(self) -> str:
        return _joined(self.parts, " and ") or "every sample"


class AnyOf(msgspec.Struct, frozen=True, tag="any_of"):
    """At least one part holds."""

    parts: "Sequence[Condition]"

    def holds(self, rows: Rows) -> Bools:
        found = np.zeros(len(rows), dtype=bool)
        for part in self.parts:
            found |= part.holds(rows)
        return found

    def __str__(self) -> str:
        return _joined(self.parts, " or ") or "no sample"


Condition = OneOf | Between | Listed | AllOf | AnyOf


def all_of(parts: Sequence[Condition]) -> Condition:
    return parts[0] if len(parts) == 1 else AllOf(list(parts))


def atoms(condition: Condition) -> Iterator[OneOf | Between | Listed]:
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.parts:
            yield from atoms(part)
    else:
        yield condition


def in_words(condition: Condition) -> str:
    """For readers, where `str` is for rules and commands. Values stay as they are.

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
    def nested(part: Condition) -> bool:
        return isinstance(part, AllOf | AnyOf) and len(part.parts) > 1 and len(parts) > 1

    return word.join(f"({part})" if nested(part) else str(part) for part in parts)


def key_of(condition: Condition) -> bytes:
    """A form that can key a cache."""
    return msgspec.json.encode(condition, enc_hook=plain_value)


def from_key(key: bytes) -> Condition:
    return from_json(msgspec.json.decode(key))


def to_json(condition: Condition) -> dict[str, Any]:
    return msgspec.json.decode(key_of(condition), type=dict[str, Any])


def from_json(stored: dict[str, Any]) -> Condition:
    condition: Condition = msgspec.convert(stored, Condition)
    return condition


def column_of(metadata: pd.DataFrame, name: str) -> pd.Series:
    if name not in metadata.columns:
        raise unknown_column(name, metadata.columns)
    return metadata[name]


def unknown_column(name: str, columns: Iterable[str]) -> SlicewiseError:
    known = examples(columns, most=30)
    remedy = f"The columns are {known}." if known else "Add a metadata file (--metadata)."
    return SlicewiseError(f"The samples have no column {quoted(name)}. {remedy}")


def sliceable_columns(metadata: pd.DataFrame) -> dict[str, int]:
    """Return the columns whose values each make a useful slice, with how many they have."""
    found = {}
    for name in metadata.columns:
        numeric = pd.api.types.is_numeric_dtype(metadata[name])
        values = metadata[name].nunique(dropna=False)
        most = _MOST_NUMBERS_OFFERED if numeric else _MOST_VALUES_OFFERED
        if 1 < values <= most and values < len(metadata):
            found[name] = values
    return found


def plain_value(cell: Any) -> Value:
    """Turn a cell of a frame into the value that JSON and conditions use."""
    if pd.isna(cell):
        return None
    value: Value = cell.item() if isinstance(cell, np.generic) else cell
    return int(value) if isinstance(value, float) and value.is_integer() else value


def value_text(value: Value) -> str:
    if type(value) is str:
        return value
    return NO_VALUE if value is None else str(plain_value(value))
