"""Conditions that select samples or objects, such as `weather = rain`.

They are plain data, stored as JSON, and never evaluated as code.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from typing import Any, Protocol

import msgspec
import numpy as np
import pandas as pd

from slicewise.core.arrays import Bools
from slicewise.core.errors import SlicewiseError
from slicewise.core.messages import option_hint
from slicewise.core.model.periods import period_column
from slicewise.core.parallel import on_all_cores
from slicewise.core.phrases import counted, examples, quoted
from slicewise.core.spelling import WORDS_FOR_NO_NUMBER, spelling_key

Value = str | int | float | None
NO_VALUE = "(no value)"
_MOST_VALUES_OFFERED = 200
_MOST_NUMBERS_OFFERED = 30
_LONGEST_PHRASE = 200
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

    def near(self, region: "Region") -> Bools:
        """Return a mask of the rows that a region takes in by their embeddings."""

    def containing(self, column: str, phrase: str) -> Bools | None:
        """Return a mask of the rows whose text has a phrase, or None if that cannot be known."""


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
            texts = [value_text(value) for value in given]
            found = cells.isin(texts)
            if len(texts) > 1 or not found.any():  # a value may be spelt otherwise there
                found = cells.isin(_as_spelt_in(cells, texts))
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
    """The condition that a column's number or date is at least `low` and below `high`.

    The upper end is excluded so that neighbouring ranges do not overlap. A date is written like
    "2024-03-01", however the column spells it.

    Attributes:
        column: The name of the column.
        low: The lower end, or None for no bound.
        high: The upper end, or None for no bound.
    """

    column: str
    low: float | str | None = None
    high: float | str | None = None

    @property
    def is_of_dates(self) -> bool:
        """Whether its ends are dates."""
        return isinstance(self.low, str) or isinstance(self.high, str)

    def holds(self, rows: Rows) -> Bools:
        """Return a mask of the rows that meet this condition.

        Raises:
            SlicewiseError: If the column holds no numbers, or no dates, where the ends are such.
        """
        if self.is_of_dates:
            return self._holds_for_dates(rows)
        if (cells := rows.column(self.column)) is None:
            return np.ones(len(rows), dtype=bool)
        if not pd.api.types.is_numeric_dtype(cells):
            has_values = cells.notna().any()
            cells = numbers_in(cells)
            if has_values and cells.isna().all():
                raise SlicewiseError(
                    f"Column {quoted(self.column)} holds text, so it has no range. "
                    "Choose its values, or for dates give ends like 2024-03-01."
                )
        numbers = cells.to_numpy(dtype=float, na_value=np.nan)
        low = -np.inf if self.low is None else float(self.low)
        high = np.inf if self.high is None else float(self.high)
        return (numbers >= low) & (numbers < high)

    def _holds_for_dates(self, rows: Rows) -> Bools:
        if not all(is_date(end) for end in (self.low, self.high) if end is not None):
            raise SlicewiseError(f"In {self}, write each end as a date like 2024-03-01.")
        days = rows.column(period_column(self.column, "day"))
        assert days is not None
        inside = (days >= (self.low or "0")) & (days < (self.high or "9999"))
        return inside.to_numpy(dtype=bool)

    def __str__(self) -> str:
        low, high = value_text(self.low), value_text(self.high)
        if self.low is None:
            return f"{self.column} has a value" if self.high is None else f"{self.column} < {high}"
        return f"{self.column} ≥ {low}" if self.high is None else f"{low} ≤ {self.column} < {high}"


def is_date(end: object) -> bool:
    """Return whether the end of a range is a date as `Between` takes it.

    >>> is_date("2024-03-01"), is_date("2024-3-1"), is_date("2024-02-30")
    (True, False, False)
    """
    try:
        return isinstance(end, str) and date.fromisoformat(end).isoformat() == end
    except ValueError:
        return False


def numbers_in(cells: pd.Series) -> pd.Series:
    """Convert a column of text to numbers, with NaN for each cell that is not a number."""
    return pd.to_numeric(cells.astype(object), errors="coerce")


class Contains(msgspec.Struct, frozen=True, tag="contains"):
    """The condition that a column's text contains a word or a phrase, in any case.

    It must stand as whole words, so "refund" is not in "refunded". In a script that does not mark
    where words end, such as Chinese or Thai, it may stand anywhere.

    Attributes:
        column: The name of the column.
        words: A word or a phrase, or several of which the text must contain at least one.
        negate: Whether to select every other row instead.
    """

    column: str
    words: Sequence[str]
    negate: bool = False

    def __post_init__(self) -> None:
        words = [self.words] if isinstance(self.words, str) else list(self.words)
        msgspec.structs.force_setattr(self, "words", words)

    def holds(self, rows: Rows) -> Bools:
        """Return a mask of the rows that meet this condition.

        Raises:
            SlicewiseError: If the column holds numbers, or a word is empty or far too long.
        """
        if not self.words or not all(0 < len(w.strip()) <= _LONGEST_PHRASE for w in self.words):
            raise SlicewiseError(
                f"To search {quoted(self.column)}, give a word or a phrase of 1 to "
                f"{_LONGEST_PHRASE} characters."
            )
        found = np.zeros(len(rows), dtype=bool)
        for phrase in self.words:
            if (own := rows.containing(self.column, phrase)) is None:
                return np.ones(len(rows), dtype=bool)
            found |= own
        return ~found if self.negate else found

    def __str__(self) -> str:
        shown = ", ".join(f'"{each}"' for each in self.words)
        if len(self.words) == 1:
            return f"{self.column} {'lacks' if self.negate else 'contains'} {shown}"
        return f"{self.column} contains {'none' if self.negate else 'any'} of ({shown})"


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


class Region(Listed, frozen=True, kw_only=True, tag="region"):
    """The condition that a sample or an object was in a cluster of embeddings, or has joined it.

    Discovery makes these. A region keeps the members that it lists, whatever becomes of the
    embeddings. Any other sample joins if its vector lies in a ball around them.

    Attributes:
        name: The cluster's name, which says what its members have in common.
        centre: The centre of the ball, as little-endian 32-bit floats in Base64.
        radius: The radius of the ball.
        outside: The ids or keys of those that lay in the ball, and were in other clusters.
        distances: How far the first few members were from the centre. That shows whether later
            embeddings come from the same model.
    """

    name: str
    centre: str
    radius: float
    outside: Sequence[str] = ()
    distances: Sequence[float] = ()

    def holds(self, rows: Rows) -> Bools:
        """Return a mask of the rows that meet this condition."""
        return rows.listed(self.samples, self.objects) | rows.near(self)

    def __str__(self) -> str:
        kind = "cluster" if self.objects is None else "object cluster"
        return f'{kind} "{self.name}"'


class AllOf(msgspec.Struct, frozen=True, tag="all_of"):
    """The condition that all of several conditions hold.

    Attributes:
        parts: The conditions. With none, it selects every sample.
    """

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
    """The condition that at least one of several conditions holds.

    Attributes:
        parts: The conditions. With none, it selects no sample.
    """

    parts: "Sequence[Condition]"

    def holds(self, rows: Rows) -> Bools:
        """Return a mask of the rows that meet this condition."""
        found = np.zeros(len(rows), dtype=bool)
        for part in self.parts:
            found |= part.holds(rows)
        return found

    def __str__(self) -> str:
        return _joined(self.parts, " or ") or "no sample"


Condition = OneOf | Between | Contains | Listed | Region | AllOf | AnyOf


def all_of(parts: Sequence[Condition]) -> Condition:
    """Return the condition that all the parts hold. A single part is returned as it is."""
    return parts[0] if len(parts) == 1 else AllOf(list(parts))


def atoms(condition: Condition) -> Iterator[OneOf | Between | Contains | Listed]:
    """Yield the simple conditions in a condition, however deeply they are nested."""
    if isinstance(condition, AllOf | AnyOf):
        for part in condition.parts:
            yield from atoms(part)
    else:
        yield condition


def with_atoms(
    condition: Condition, change: Callable[[OneOf | Between | Contains | Listed], Condition]
) -> Condition:
    """Return a condition with each simple condition in it replaced by what `change` makes of it."""
    if isinstance(condition, AllOf | AnyOf):
        return type(condition)([with_atoms(part, change) for part in condition.parts])
    return change(condition)


def in_words(condition: Condition) -> str:
    """Describe a condition for readers, with spaces between the words of its columns' names.

    Values stay as they are. `str(condition)` gives the exact form that rules and commands use.

    >>> in_words(AllOf([OneOf("time_of_day", ["late_night"]), Between("object.area", high=9)]))
    'time of day = late_night and object area < 9'
    >>> in_words(Between("order_date", "2024-03-01"))
    'order date since March 2024'
    """
    if isinstance(condition, AllOf | AnyOf):
        word = " and " if isinstance(condition, AllOf) else " or "
        return _joined(condition.parts, word, in_words) or str(condition)
    if isinstance(condition, Listed):
        return str(condition)
    column = _JOINS_WORDS.sub(" ", condition.column)
    if isinstance(condition, Between) and condition.is_of_dates:
        ends = {"since": condition.low, "before": condition.high}
        words = (f"{word} {_date_in_words(end)}" for word, end in ends.items() if end)
        return f"{column} {' and '.join(words)}"
    return str(msgspec.structs.replace(condition, column=column))


def name_in_words(name: str, condition: Condition | None) -> str:
    """Return a slice's name for readers, without the dotted columns that rules and commands use.

    A name that the user gave, or that holds only the user's own columns, stays as it is.

    >>> name_in_words("object.size = small", OneOf("object.size", ["small"]))
    'object size = small'
    >>> name_in_words("Small things", OneOf("object.size", ["small"]))
    'Small things'
    """
    if condition is None or name != str(condition):
        return name
    columns = (getattr(each, "column", "") for each in atoms(condition))
    return in_words(condition) if any("." in each for each in columns) else name


def _date_in_words(end: float | str) -> str:
    day = date.fromisoformat(str(end))
    return f"{day:%B %Y}" if day.day == 1 else f"{day.day} {day:%B %Y}"


def _joined(parts: Sequence[Condition], word: str, text: Callable[[Condition], str] = str) -> str:
    """Join the parts, as `text` gives them, with brackets around any compound part."""

    def nested(part: Condition) -> bool:
        return isinstance(part, AllOf | AnyOf) and len(part.parts) > 1 and len(parts) > 1

    return word.join(f"({text(part)})" if nested(part) else text(part) for part in parts)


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
    found, columns = {}, [metadata[name] for name in metadata.columns]
    counts = on_all_cores(lambda cells: cells.nunique(dropna=False), columns, rows=len(metadata))
    for name, values in zip(metadata.columns, counts, strict=True):
        numeric = pd.api.types.is_numeric_dtype(metadata[name])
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
