"""Finding the columns that hold one score per class, such as prob_cat and prob_dog."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from slicewise.core.readers.columns.labels import Classes, distinct
from slicewise.core.readers.columns.numbers import parse_numbers
from slicewise.core.readers.columns.roles import (
    LABEL_NAMES,
    PREDICTION_NAMES,
    TRUTH_NAMES,
    is_role_name,
    named_like,
    plain_name,
)
from slicewise.core.readers.tables.table import UNNAMED_INDEX, Table

_WORD = r"(?:p|prob|probs|proba|probability|probabilities|scores?|conf|confidences?|logits?)"
_PREFIX = re.compile(rf"((?:.*[\W_])?{_WORD}(?:[\W_]+|(?=\d)))(.+?)(\)?|\]?)", re.IGNORECASE)
_SUFFIX = re.compile(rf"()(.+?)([\W_]+{_WORD})", re.IGNORECASE)
_ROWS_PROBED = 200
_WHOLE = 0.01  # probabilities that miss 1 by less leave no room for another class


def matching(pattern: str, columns: Iterable[str]) -> dict[str, str]:
    """Return the columns that fit a pattern, each with the class that its `*` stands for.

    >>> matching("p(*)", ["id", "p(cat)", "p(dog)"])
    {'p(cat)': 'cat', 'p(dog)': 'dog'}
    """
    before, _, after = pattern.partition("*")
    shape = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.IGNORECASE | re.DOTALL)
    return {column: found[1] for column in columns if (found := shape.fullmatch(column))}


def find_class(written: str, classes: Classes) -> str:
    """Return the known class that a header means, or else the header's text unchanged.

    Headers often spell `traffic light` as `traffic_light`.
    """
    if classes.find(written) is not None:
        return written
    alike = [name for name in classes.names if plain_name(name) == plain_name(written)]
    return alike[0] if len(alike) == 1 and not plain_name(written).isdigit() else written


def class_patterns(table: Table, columns: Sequence[str], classes: Classes) -> list[str]:
    """Return the patterns of column names, such as `prob_*`, that name the most known classes.

    Args:
        table: The model's file.
        columns: The columns that may hold scores.
        classes: The known classes.
    """
    known: dict[str, int] = defaultdict(int)
    worded: dict[str, int] = defaultdict(int)
    for column in _numeric_columns(table, [c for c in columns if c != UNNAMED_INDEX]):
        for pattern in _patterns_around_a_class(column, classes):
            known[pattern] += 1
        found = _PREFIX.fullmatch(column) or _SUFFIX.fullmatch(column)
        if found and not is_role_name(column):
            pattern = f"{found[1]}*{found[3]}"
            worded[pattern] += 1
            written = find_class(found[2], classes)
            known[pattern] += written != found[2]
    # One column that merely ends in a class's name, such as feature_1, is no score.
    fitting = {
        pattern: (count, pattern in worded)
        for pattern, count in known.items()
        if (count and pattern in worded) or count >= max(2, len(classes) - 1)
        if pattern in worded or are_probabilities(table, pattern, columns) or pattern == "*"
    }
    fitting = fitting or {pattern: (0, True) for pattern, count in worded.items() if count >= 2}
    return [pattern for pattern, fit in fitting.items() if fit == max(fitting.values())]


def class_columns(
    table: Table, pattern: str, columns: Sequence[str], classes: Classes
) -> dict[str, str]:
    """Return each class column with its class, those that the ground truth never uses too.

    Args:
        table: The model's file.
        pattern: The columns' names, with `*` for the class.
        columns: The columns that may hold scores.
        classes: The known classes.
    """
    named = {c: find_class(name, classes) for c, name in matching(pattern, columns).items()}
    known = {column: name for column, name in named.items() if classes.find(name) is not None}
    others = _numeric_columns(table, [c for c in named if c not in known and c != UNNAMED_INDEX])
    if re.search(r"[^\W\d_]\*", pattern):  # p* takes in p7, and not patient_age
        others = [column for column in others if named[column][0].isdigit()]
    if pattern != "*" and len(known) > 1:
        error = _row_sum_error(table, list(known))
        has_room_for_more = error > _WHOLE
        if not has_room_for_more:
            others = [c for c in others if _first_numbers(table, c).mean() < _WHOLE]
    if pattern == "*":
        # With bare names, only the row sums can tell a further class from metadata.
        others = [
            c
            for c in others
            if 0 <= _first_numbers(table, c).min() <= _first_numbers(table, c).max() <= 1
        ]
        if _row_sum_error(table, [*known, *others]) >= _row_sum_error(table, list(known)):
            others = []
    return {column: name for column, name in named.items() if column in known or column in others}


def has_class_columns(table: Table) -> bool:
    """Return whether a table seems to have a column of scores for each class."""
    labels = named_like(table.columns, (*TRUTH_NAMES, *LABEL_NAMES))
    classes = Classes(distinct(table.text(labels[0]))[0] if labels else [])
    numeric = _numeric_columns(table, [c for c in table.columns if not is_role_name(c)])
    return bool(class_patterns(table, list(table.columns), classes)) or (
        len(numeric) > 1 and _row_sum_error(table, numeric) < 0.02
    )


def _patterns_around_a_class(column: str, classes: Classes) -> set[str]:
    """Return the patterns made by putting `*` in place of a known class in a column's name."""
    cuts = [0, *(gap.end() for gap in re.finditer(r"[\W_]+|[a-z](?=\d)", column))]
    ends = [len(column), *(gap.start() for gap in re.finditer(r"[\W_]+", column))]
    return {
        f"{column[:start]}*{column[end:]}"
        for start in cuts[:8]
        for end in ends[:8]
        if start < end and classes.find(column[start:end]) is not None
    }


def _first_numbers(table: Table, column: str) -> np.ndarray:
    """Return a column's first rows as numbers, with 0 for what is missing or infinite."""
    cells = table.columns[column][:_ROWS_PROBED]
    return np.nan_to_num(parse_numbers(cells, comma_is_decimal=True).values, posinf=0, neginf=0)


def _numeric_columns(table: Table, columns: Iterable[str]) -> list[str]:
    def mostly_numbers(column: str) -> bool:
        cells = table.columns[column][:_ROWS_PROBED]
        return bool(parse_numbers(cells, comma_is_decimal=True).bad.mean() <= 0.5)

    return [column for column in columns if mostly_numbers(column)]


def _row_sum_error(table: Table, columns: Sequence[str]) -> float:
    """Return the mean distance from 1 of these columns' sums, over the first rows."""
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.abs(sum(_first_numbers(table, column) for column in columns) - 1).mean())


def are_probabilities(table: Table, pattern: str, columns: Sequence[str]) -> bool:
    """Return whether those of `columns` that fit `pattern` look like class probabilities.

    They must sum to 1. A one-hot feature, such as sex_0 and sex_1, does that too, so they must also
    hold fractions or be named like predictions.
    """
    own = _numeric_columns(table, matching(pattern, columns))
    is_soft = any((_first_numbers(table, column) % 1).any() for column in own)
    is_named = bool(named_like([pattern.replace("*", "")], PREDICTION_NAMES))
    return (is_soft or is_named) and _row_sum_error(table, own) < 0.05


def names_a_class(table: Table, patterns: Iterable[str], classes: Classes) -> bool:
    """Return whether any column that fits one of the patterns is for a known class."""
    written = [name for each in patterns for name in matching(each, table.columns).values()]
    return any(classes.find(find_class(name, classes)) is not None for name in written)
