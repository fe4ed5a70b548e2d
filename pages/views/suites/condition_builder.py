"""A form that builds a condition from rows, each with a column, a test and values."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from slicewise.core.model.conditions import (
    AllOf,
    AnyOf,
    Between,
    Condition,
    Contains,
    Listed,
    OneOf,
    Region,
    Value,
    plain_value,
    value_text,
)
from slicewise.core.model.periods import PERIODS, period_column

_IS, _IS_NOT, _BETWEEN = "is one of", "is none of", "is in the range"
_DATED = "is in the period"
_CONTAINS, _LACKS = "contains", "lacks"
_MOST_VALUES_LISTED = 1000
_MOST_NUMBERS_AS_VALUES = 12


def build_condition(
    columns: Mapping[str, pd.Series],
    dates: pd.DataFrame,
    texts: Collection[str],
    key: str,
    start: Condition | None,
) -> Condition | None:
    """Draw the form, and return the condition that it describes.

    Args:
        columns: The values of each column that can be tested, by name.
        dates: The days in those of them that hold dates.
        texts: The names of those that hold free text, which is usually tested for words.
        key: A prefix for the widgets' keys.
        start: The condition to fill the form with at first, if any.

    Returns:
        The condition, or None while any row is unfinished.
    """
    parts = list(start.parts) if isinstance(start, AllOf | AnyOf) else [start]
    rows: dict[int, Condition | None] = st.session_state.setdefault(
        f"{key}-rows", dict(enumerate(parts or [None]))
    )
    built: list[Condition | None] = []
    for position, (number, earlier) in enumerate(list(rows.items())):
        *cells, last = st.columns([3, 2.2, 5, 0.6], vertical_alignment="bottom")
        if isinstance(earlier, AllOf | AnyOf | Listed) or _is_derived(earlier, columns):
            cells[2].text(_in_full(earlier))  # made elsewhere; it can be kept or removed
            built.append(earlier)
        else:
            built.append(
                _row(columns, dates, texts, cells, f"{key}-{number}", earlier, position + 1)
            )
        last.button(
            "",
            icon=":material/close:",
            key=f"{key}-{number}-remove",
            help="Remove this condition",
            type="tertiary",
            disabled=len(rows) == 1,
            on_click=rows.__delitem__,
            args=(number,),
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        added = (max(rows) + 1, None)
        st.button("Add a condition", icon=":material/add:", on_click=rows.__setitem__, args=added)
        joint = len(rows) > 1 and st.radio(
            "Samples must meet",
            ["all conditions (and)", "any condition (or)"],
            index=int(isinstance(start, AnyOf)),
            key=f"{key}-joint",
            horizontal=True,
            label_visibility="collapsed",
        )
    finished = [part for part in built if part is not None]
    if len(finished) < len(built):
        return None
    if not joint:
        return finished[0]
    return AnyOf(finished) if joint.startswith("any") else AllOf(finished)


def _in_full(part: Condition | None) -> str:
    """Describe a part of a condition that the form cannot edit."""
    if not isinstance(part, Region):
        return str(part)
    return f"{part}: {Listed(part.samples, part.objects)}, and new ones that are like them"


def _is_derived(part: OneOf | Between | Contains | None, columns: Mapping[str, pd.Series]) -> bool:
    """Return whether a condition is on a date's periods, which the form does not offer."""
    names = {period_column(name, period) for name in columns for period in PERIODS}
    return part is not None and part.column in names


def _row(
    columns: Mapping[str, pd.Series],
    dates: pd.DataFrame,
    texts: Collection[str],
    cells: list[DeltaGenerator],
    key: str,
    earlier: OneOf | Between | Contains | None,
    position: int,
) -> Condition | None:
    """Draw one row of the form, and return its condition, or None if it is unfinished."""
    names = list(columns)
    known = earlier is not None and earlier.column in names
    column = cells[0].selectbox(
        f"Column {position}",
        names,
        names.index(earlier.column) if earlier and known else None,
        key=f"{key}-column",
    )
    if column is None:
        return None
    values, key = columns[column], f"{key}-{column}"
    earlier = earlier if earlier and earlier.column == column else None
    tests, usual = [_IS, _IS_NOT], _IS
    if pd.api.types.is_numeric_dtype(values):
        tests.append(_BETWEEN)
        usual = _BETWEEN if values.nunique() > _MOST_NUMBERS_AS_VALUES else _IS
    else:
        tests += [_CONTAINS, _LACKS]
        usual = _CONTAINS if column in texts else _IS
    if column in dates:
        tests, usual = [*tests, _DATED], _DATED
    if isinstance(earlier, Between):
        usual = _DATED if earlier.is_of_dates else _BETWEEN
    elif isinstance(earlier, Contains):
        usual = _LACKS if earlier.negate else _CONTAINS
    elif earlier is not None:
        usual = _IS_NOT if earlier.negate else _IS
    index = tests.index(usual) if usual in tests else 0
    test = cells[1].selectbox(f"Test {position}", tests, index, key=f"{key}-test")
    ends = None
    if isinstance(earlier, Between) and earlier.is_of_dates == (test == _DATED):
        ends = earlier
    with cells[2]:
        if test == _DATED:
            return _date_range(dates[column], column, key, ends)
        if test == _BETWEEN:
            return _range(values, column, key, ends)
        if test in (_CONTAINS, _LACKS):
            words = _words(key, earlier.words if isinstance(earlier, Contains) else [], position)
            return Contains(column, words, negate=test == _LACKS) if words else None
        chosen = _values(
            values, key, earlier.values if isinstance(earlier, OneOf) else [], position
        )
    return OneOf(column, chosen, negate=test == _IS_NOT) if chosen else None


def _words(key: str, earlier: Sequence[str], position: int) -> list[str]:
    """Draw a box for words and phrases, and return those that were entered."""
    entered = st.multiselect(
        f"Words {position}",
        earlier,
        earlier,
        key=f"{key}-words",
        accept_new_options=True,
        placeholder="Type a word or a phrase, and press Enter",
        help="Whole words, in any case, so refund is not found in refunded. With several, a text "
        "must contain any one of them, or lack them all.",
    )
    return [each.strip() for each in entered if each.strip()]


def _range(values: pd.Series, column: str, key: str, earlier: Between | None) -> Between | None:
    """Draw the two ends of a range, and return its condition, or None if both are empty."""
    left, right = st.columns(2)
    low = left.number_input(
        "At least",
        value=float(earlier.low) if earlier and earlier.low is not None else None,
        key=f"{key}-low",
        format="%g",
        placeholder=f"Lowest: {values.min():g}",
    )
    high = right.number_input(
        "And below",
        value=float(earlier.high) if earlier and earlier.high is not None else None,
        key=f"{key}-high",
        format="%g",
        placeholder=f"Highest: {values.max():g}",
    )
    return None if low is None and high is None else Between(column, low, high)


def _date_range(days: pd.Series, column: str, key: str, earlier: Between | None) -> Between | None:
    """Draw the two ends of a range of dates, and return its condition, or None without any."""
    saved = (earlier.low, earlier.high) if earlier else (None, None)
    starts = [date.fromisoformat(str(end)) if end else None for end in saved]
    known = [days.min().date(), days.max().date() + timedelta(1), *filter(None, starts)]
    chosen = [
        cell.date_input(label, start, min(known), max(known), f"{key}-{label}", format="YYYY-MM-DD")
        for cell, label, start in zip(st.columns(2), ("Since", "And before"), starts, strict=True)
    ]
    low, high = (None if day is None else day.isoformat() for day in chosen)
    return Between(column, low, high) if low or high else None


def _values(values: pd.Series, key: str, earlier: Sequence[Value], position: int) -> list[Value]:
    """Draw a multiselect of a column's most common values, and return those chosen."""
    counts = values.value_counts(dropna=False)
    common = counts[counts > 0].head(_MOST_VALUES_LISTED).sort_index()
    listed = {value_text(v): v for v in [*map(plain_value, common.index), *earlier]}
    chosen = st.multiselect(
        f"Values {position}",
        list(listed),
        [value_text(value) for value in earlier],
        key=f"{key}-values",
        accept_new_options=len(common) == _MOST_VALUES_LISTED,
    )
    return [listed.get(text, text) for text in chosen]
